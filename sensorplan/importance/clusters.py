"""Connected regions of a plane, joined across periodic edges, and their sizes."""

from dataclasses import dataclass

import numpy as np
import scipy.ndimage
import scipy.sparse.csgraph
from numpy.typing import NDArray

from sensorplan.fields.grid import Grid
from sensorplan.fields.names import Planes

Integers = NDArray[np.int64]
_WITHIN_PLANES = np.zeros((3, 3, 3), bool)
_WITHIN_PLANES[1] = scipy.ndimage.generate_binary_structure(2, 1)


@dataclass(frozen=True, kw_only=True)
class Clusters:
    """One entry a cluster. Sizes are in grid points."""

    mask: Integers
    """Which of the masks it was found in."""
    area: Integers
    length: Integers
    width: Integers
    cut: NDArray[np.bool_]
    """Touches an edge that is not periodic, so that its true size is unknown."""
    points: Integers
    owners: Integers
    """The flat position in the plane of every clustered point, and the cluster that it belongs to."""

    def mean_of(self, plane: Planes) -> NDArray[np.float64]:
        return np.bincount(self.owners, plane.ravel()[self.points], len(self.area)) / self.area


def find_clusters(masks: NDArray[np.bool_], grid: Grid, *, smallest_area_plus: float) -> Clusters:
    """The 4-connected clusters of each of `masks`, (mask, z, x), from a given area up."""
    labels, count = scipy.ndimage.label(masks, _WITHIN_PLANES)
    positions = np.flatnonzero(masks)
    owners = _joined_across_edges(labels, count, grid)[labels.ravel()[positions]]
    areas = np.bincount(owners)
    kept = (areas > 0) & (areas * (grid.dx_plus * grid.dz_plus) >= smallest_area_plus * (1 - 1e-9))
    positions, owners = positions[kept[owners]], (np.cumsum(kept) - 1)[owners[kept[owners]]]

    mask_of_point, points = np.divmod(positions, grid.nz * grid.nx)
    mask, cut, extents = np.zeros(kept.sum(), np.int64), np.zeros(kept.sum(), bool), []
    mask[owners] = mask_of_point
    for lines, size, periodic in zip(
        np.divmod(points, grid.nx), grid.shape, (grid.periodic_z, grid.periodic_x), strict=True
    ):
        # A connected region covers an unbroken run of lines, so their number is its extent, across an edge too.
        occupied = np.sort(owners * size + lines)
        extents.append(np.bincount(occupied[np.diff(occupied, prepend=-1) > 0] // size, minlength=len(mask)))
        if not periodic:
            cut[owners[(lines == 0) | (lines == size - 1)]] = True
    return Clusters(
        mask=mask, area=areas[kept], width=extents[0], length=extents[1], cut=cut, points=points, owners=owners
    )


def _joined_across_edges(labels: Integers, count: int, grid: Grid) -> Integers:
    """For each label, a number shared by all that touch it through a periodic edge."""
    pairs = np.zeros((2, 0), np.int64)
    for axis, periodic in ((1, grid.periodic_z), (2, grid.periodic_x)):
        if periodic:
            facing = np.stack([np.take(labels, edge, axis).ravel() for edge in (0, -1)])
            pairs = np.hstack([pairs, facing[:, facing.all(axis=0)]])
    links = scipy.sparse.coo_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(count + 1, count + 1))
    return scipy.sparse.csgraph.connected_components(links, directed=False)[1].astype(np.int64)
