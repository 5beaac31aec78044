import builders
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensorplan.importance.clusters import find_clusters
from sensorplan.importance.example import outline
from sensorplan.importance.tally import Bins, Tally


def sizes(mask, periodic="x z", smallest=0):
    found = find_clusters(mask[None], builders.grid(*mask.shape, periodic=periodic), smallest_area_plus=smallest)
    return sorted(
        zip(found.length.tolist(), found.width.tolist(), found.area.tolist(), found.cut.tolist(), strict=True)
    )


def test_known_shapes_on_a_non_square_grid():
    mask = np.zeros((20, 31), bool)
    mask[3:7, 5:12] = True
    mask[10:16, 20] = mask[15, 20:29] = True
    mask[7, 12] = True  # touches the rectangle at a corner only
    assert sizes(mask) == [(1, 1, 1, False), (7, 4, 28, False), (9, 6, 14, False)]
    assert sizes(mask, smallest=14 * 72) == [(7, 4, 28, False), (9, 6, 14, False)]
    assert sizes(mask, smallest=14 * 72 + 1) == [(7, 4, 28, False)]


def test_a_cluster_across_a_corner_is_one_where_periodic_and_cut_where_not():
    mask = np.zeros((20, 31), bool)
    mask[:5, :8] = True
    mask = np.roll(mask, (-2, -3), axis=(0, 1))
    assert sizes(mask) == [(8, 5, 40, False)]
    assert sizes(mask, "z") == [(3, 5, 15, True), (5, 5, 25, True)]
    assert [area for _, _, area, cut in sizes(mask, "") if cut] == [6, 9, 10, 15]


def test_means_and_outlines_of_a_rectangle():
    mask, grid = np.zeros((20, 31), bool), builders.grid(20, 31)
    mask[3:7, 5:12] = True
    found = find_clusters(mask[None], grid, smallest_area_plus=900)
    assert found.mean_of(np.tile(np.arange(31.0), (20, 1))).tolist() == [8]
    assert outline(mask, grid, grid.shape).bounds == (4.5 * 12, 2.5 * 6, 11.5 * 12, 6.5 * 6)


@given(st.integers(0, 99), st.integers(0, 16), st.integers(0, 22))
def test_periodic_sizes_do_not_depend_on_where_the_edge_is(seed, z, x):
    mask = builders.smooth_noise(np.random.default_rng(seed), (17, 23)) > 0.6
    assert sizes(np.roll(mask, (z, x), axis=(0, 1))) == sizes(mask)
    assert sum(area for _, _, area, _ in sizes(mask)) == mask.sum()


def test_quantiles_from_bins_match_numpy():
    values, bins = np.random.default_rng(0).lognormal(size=100_000), Bins(1e-2, 1e3, 50, logarithmic=True)
    counts = np.bincount(bins.index(values), minlength=bins.count)
    assert bins.quantile(counts, 0.99) == pytest.approx(np.quantile(values, 0.99), rel=0.02)


def test_tallies_add_counts_and_keep_maxima():
    tally = Tally(count=np.array([1, 2]), largest=np.array(5))
    tally.merge({"count": np.array([3, 4]), "largest": np.array(2), "new": np.array(1)})
    assert {name: values.tolist() for name, values in tally.items()} == {"count": [4, 6], "largest": 5, "new": 1}
