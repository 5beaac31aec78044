"""One model of an array: where its channels are, what each senses, and which samples it uses."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from sensorplan.common.records import Record

DEFAULT_NOISE = 0.05


class Response(Record):
    """How the channels of one quantity sense it, in wall units."""

    noise: float = DEFAULT_NOISE
    """White, as a share of the quantity's rms."""
    size_x_plus: float = 0.0
    size_z_plus: float = 0.0
    lower_corner_plus: float | None = None
    upper_corner_plus: float | None = None
    """Of first-order filters, as f nu / u_tau^2."""
    common_noise: float = 0.0
    """The same in all channels at one instant, like a fan's, as a share of the rms."""
    outer_noise: float = 0.0
    """Large-scale fluctuations that the DNS lacks, as a share of its rms."""


@dataclass(frozen=True)
class Points:
    """A list of channels. Positions are (z, x) in wall units; the target is their bounding box plus `margin`."""

    positions: NDArray[np.float64]
    quantities: NDArray[np.str_]
    ids: tuple[str, ...] = ()
    margin: tuple[float, float] = (0.0, 0.0)

    def select(self, chosen: NDArray[np.bool_]) -> "Points":
        ids = tuple(np.array(self.ids)[chosen].tolist()) if self.ids else ()
        return replace(self, positions=self.positions[chosen], quantities=self.quantities[chosen], ids=ids)

    @property
    def bounds(self) -> NDArray[np.float64]:
        """The target's first and last corner."""
        return np.stack([self.positions.min(axis=0) - self.margin, self.positions.max(axis=0) + self.margin])


@dataclass(frozen=True, kw_only=True)
class Lattice:
    """Every quantity at every site. Staggering moves every other row across the flow by half a pitch."""

    pitch_x: float
    pitch_z: float
    staggered: bool = False
    count: tuple[int, int] | None = None
    """Sites in x and z; None for an endless lattice."""

    def points(self, quantities: tuple[str, ...], count: tuple[int, int], *, named: bool = False) -> Points:
        along, across = (index.ravel() for index in np.indices(count))
        z = (across + self.staggered * (along % 2) / 2) * self.pitch_z
        ids = (f"{name}-{i + 1}-{j + 1}" for name in quantities for i, j in zip(along, across, strict=True))
        return Points(
            np.tile(np.stack([z, along * self.pitch_x], axis=1), (len(quantities), 1)),
            np.repeat(quantities, z.size),
            tuple(ids) if named else (),
            margin=(self.pitch_z / 2, self.pitch_x / 2),
        )


@dataclass(frozen=True)
class Array:
    geometry: Lattice | Points
    responses: dict[str, Response]
    lags: tuple[int, ...] = (0,)
    """The samples used, in intervals of the statistics: negative for history, positive for look-ahead."""
    dead_share: float = 0.0
    dead_ids: frozenset[str] = field(default_factory=frozenset)

    @property
    def quantities(self) -> tuple[str, ...]:
        return tuple(self.responses)
