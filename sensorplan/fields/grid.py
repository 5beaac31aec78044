"""A uniform grid on the wall, and the borders that convolutions need on it."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from pydantic.dataclasses import dataclass

from sensorplan.fields.names import Planes


class Halo(NamedTuple):
    """The points that a network consumes on each side."""

    z: int
    x: int


@dataclass(frozen=True, kw_only=True)
class Grid:
    nz: int
    nx: int
    dz_plus: float
    dx_plus: float
    periodic_z: bool
    periodic_x: bool

    @property
    def shape(self) -> tuple[int, int]:
        return self.nz, self.nx

    def wrap_width(self, halo: Halo) -> Halo:
        """The part of `halo` that periodic edges supply."""
        return Halo(z=halo.z * self.periodic_z, x=halo.x * self.periodic_x)

    def border(self, halo: Halo) -> Halo:
        """The part of `halo` that is lost at other edges."""
        return Halo(z=halo.z * (not self.periodic_z), x=halo.x * (not self.periodic_x))

    def interior(self, halo: Halo) -> Self:
        """The grid on which a network with this halo gives estimates."""
        border = self.border(halo)
        return replace(self, nz=self.nz - 2 * border.z, nx=self.nx - 2 * border.x)


def wrap(planes: Planes, width: Halo) -> Planes:
    """Extend planes periodically by `width` on each side."""
    leading = [(0, 0)] * (planes.ndim - 2)
    return np.pad(planes, [*leading, (width.z, width.z), (width.x, width.x)], mode="wrap")


def fold(planes: Planes, width: Halo) -> Planes:
    """The transpose of `wrap`: add each margin onto the points that it copies."""
    for axis, margin in ((-2, width.z), (-1, width.x)):
        if margin:
            wrapped = np.moveaxis(planes, axis, 0)
            core = wrapped[margin:-margin].copy(order="K")
            core[:margin] += wrapped[-margin:]
            core[-margin:] += wrapped[:margin]
            planes = np.moveaxis(core, 0, axis)
    return planes


def trim(planes: Planes, width: Halo) -> Planes:
    """Drop `width` from each side."""
    nz, nx = planes.shape[-2:]
    return planes[..., width.z : nz - width.z, width.x : nx - width.x]
