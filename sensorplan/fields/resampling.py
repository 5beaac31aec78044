"""Moving planes to another grid spacing: by Fourier series along periodic axes, cosine series along others."""

from dataclasses import replace

import numpy as np
import scipy.fft

from sensorplan.fields.grid import Grid
from sensorplan.fields.names import Planes

SPACING_TOLERANCE = 0.01


def nearest_grid(grid: Grid, *, dz_plus: float, dx_plus: float) -> Grid:
    """The grid over the same area whose spacings are closest to the given ones."""

    def points(count: int, spacing: float, wanted: float) -> int:
        return count if abs(spacing / wanted - 1) <= SPACING_TOLERANCE else max(1, round(count * spacing / wanted))

    nz, nx = points(grid.nz, grid.dz_plus, dz_plus), points(grid.nx, grid.dx_plus, dx_plus)
    return replace(grid, nz=nz, nx=nx, dz_plus=grid.dz_plus * (grid.nz / nz), dx_plus=grid.dx_plus * (grid.nx / nx))


def origin_shift(source: Grid, target: Grid) -> tuple[float, float]:
    """How far the first point moves in z and x: cosine series keep the cells' outer edge, not their centre."""
    return (
        0.0 if source.periodic_z else (target.dz_plus - source.dz_plus) / 2,
        0.0 if source.periodic_x else (target.dx_plus - source.dx_plus) / 2,
    )


def resample(planes: Planes, source: Grid, target: Grid) -> Planes:
    """Scales that the target cannot hold are dropped, not aliased."""
    for axis, count, periodic in ((-2, target.nz, source.periodic_z), (-1, target.nx, source.periodic_x)):
        if planes.shape[axis] != count:
            planes = (_fourier if periodic else _cosine)(planes, count, axis)
    return planes


def _fourier(planes: Planes, count: int, axis: int) -> Planes:
    shared_modes = (min(planes.shape[axis], count) + 1) // 2
    spectrum = np.take(scipy.fft.rfft(planes, axis=axis, norm="forward"), range(shared_modes), axis=axis)
    return scipy.fft.irfft(spectrum, count, axis=axis, norm="forward")


def _cosine(planes: Planes, count: int, axis: int) -> Planes:
    return scipy.fft.idct(scipy.fft.dct(planes, axis=axis, norm="forward"), n=count, axis=axis, norm="forward")
