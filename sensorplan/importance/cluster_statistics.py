"""What one snapshot adds to the statistics of clusters, and its rows of the cluster table."""

from itertools import product

import numpy as np

from sensorplan.fields.grid import Grid
from sensorplan.fields.names import OUTPUTS
from sensorplan.importance import definitions as d
from sensorplan.importance.clusters import Clusters, find_clusters
from sensorplan.importance.snapshot import Explained
from sensorplan.importance.tally import Tally, count_cells

MEASURES = (
    *("area_plus2", "length_plus", "width_plus", "aspect_ratio"),
    *("mean_importance", "mean_input", "mean_u", "mean_v", "mean_w"),
)
ROW = np.dtype(
    [("output", "u1"), ("input", "u1"), ("decile", "u1"), ("cut_by_edge", "?"), *((name, "f4") for name in MEASURES)]
)
"""Decile 1 is the most important. Inputs and velocities are in standard deviations about their means."""

_TOP_SHARES = sorted({variant.top_share for variant in d.VARIANTS} - {d.STANDARD.top_share})
_MASK_OF_SHARE = {d.STANDARD.top_share: 0} | {share: d.DECILES + n for n, share in enumerate(_TOP_SHARES)}
_SMALLEST_AREA = min(variant.smallest_area_plus for variant in d.VARIANTS)


def tally_clusters(snapshot: Explained) -> tuple[Tally, np.ndarray]:
    pairs = (len(OUTPUTS), len(snapshot.card.inputs))
    sizes = np.zeros((len(d.VARIANTS), *pairs, 2, d.LARGEST_SIZE_POINTS + 1), np.int64)
    tables = []
    for output, source in product(*map(range, pairs)):
        rank = snapshot.rank[output, source]
        deciles = (rank * d.DECILES + 1e-9).astype(np.uint8) == np.arange(d.DECILES, dtype=np.uint8)[:, None, None]
        masks = np.concatenate([deciles, [rank < share for share in _TOP_SHARES]]) & snapshot.ranked[output, source]
        clusters = find_clusters(masks, snapshot.output_grid, smallest_area_plus=_SMALLEST_AREA)
        rows = _describe(clusters, snapshot, output, source)
        for counts, variant in zip(sizes[:, output, source], d.VARIANTS, strict=True):
            chosen = (clusters.mask == _MASK_OF_SHARE[variant.top_share]) & ~clusters.cut
            chosen &= rows["area_plus2"] >= variant.smallest_area_plus
            for axis, points in enumerate((clusters.length, clusters.width)):
                counts[axis] = count_cells(counts[axis].shape, np.minimum(points[chosen], d.LARGEST_SIZE_POINTS))
        tables.append(rows[(clusters.mask < d.DECILES) & (rows["area_plus2"] >= d.SMALLEST_AREA_PLUS)])
    table = np.concatenate(tables)
    return Tally(sizes=sizes, **_histograms(table, pairs, snapshot.grid)), table


def _describe(clusters: Clusters, snapshot: Explained, output: int, source: int) -> np.ndarray:
    grid, rows = snapshot.output_grid, np.zeros(len(clusters.area), ROW)
    rows["output"], rows["input"], rows["decile"], rows["cut_by_edge"] = output, source, clusters.mask + 1, clusters.cut
    rows["area_plus2"] = clusters.area * grid.dx_plus * grid.dz_plus
    rows["length_plus"], rows["width_plus"] = clusters.length * grid.dx_plus, clusters.width * grid.dz_plus
    rows["aspect_ratio"] = rows["length_plus"] / rows["width_plus"]
    rows["mean_importance"] = clusters.mean_of(snapshot.importance[output, source])
    rows["mean_input"] = clusters.mean_of(snapshot.standard_wall[source])
    for name, velocity in zip(OUTPUTS, snapshot.standard_velocity, strict=True):
        rows[f"mean_{name}"] = clusters.mean_of(velocity)
    return rows


def _histograms(table: np.ndarray, pairs: tuple[int, int], grid: Grid) -> dict[str, np.ndarray]:
    def by_pair(rows: np.ndarray, shape: tuple[int, ...], *indices: np.ndarray) -> np.ndarray:
        return count_cells((*pairs, *shape), rows["output"], rows["input"], *indices)

    top = table[table["decile"] == 1]
    whole_top = top[~top["cut_by_edge"]]
    sides = np.stack([whole_top["length_plus"], whole_top["width_plus"]])
    in_paper_range = ((sides >= d.PAPER_SIZES_PLUS[0]) & (sides <= d.PAPER_SIZES_PLUS[1])).all(axis=0)
    histograms = {
        "by_decile": by_pair(table, (d.DECILES,), table["decile"] - 1),
        "top_input_magnitude": by_pair(top, (d.MAGNITUDE_BINS.count,), d.MAGNITUDE_BINS.index(abs(top["mean_input"]))),
        "top_by_sign_of_u_and_v": by_pair(
            top, (2, 2), (top["mean_u"] > 0).astype(int), (top["mean_v"] > 0).astype(int)
        ),
        "top_in_paper_range": by_pair(whole_top, (2,), in_paper_range.astype(int)),
    }
    extremes = table[np.isin(table["decile"], (1, d.DECILES)) & ~table["cut_by_edge"]]
    derived = {
        "mean_velocity": np.choose(extremes["output"], [extremes[f"mean_{name}"] for name in OUTPUTS]),
        "length_points": extremes["length_plus"] / grid.dx_plus,
        "width_points": extremes["width_plus"] / grid.dz_plus,
    }
    for name, bins in d.CLUSTER_BINS.items():
        histograms[f"joint_{name}"] = by_pair(
            extremes,
            (2, bins.count, d.CLUSTER_IMPORTANCE_BINS.count),
            (extremes["decile"] > 1).astype(int),
            bins.index(derived[name] if name in derived else extremes[name]),
            d.CLUSTER_IMPORTANCE_BINS.index(extremes["mean_importance"]),
        )
    return histograms
