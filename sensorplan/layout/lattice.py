"""Ideal point sensors at the required pitches, on a patch of wall."""

import math

from sensorplan.common.errors import InputError
from sensorplan.common.records import Record
from sensorplan.layout.requirements import Requirement

PATCH_CLUSTERS = 2
MOST_SENSORS = 200_000


class Patch(Record):
    """A rectangle with its origin at a corner, lying in x, z > 0."""

    length_m: float
    width_m: float
    length_plus: float
    width_plus: float


class Sensor(Record):
    id: str
    quantity: str
    x_m: float
    z_m: float
    x_plus: float
    z_plus: float


def default_patch(required: dict[str, Requirement], viscous_length: float) -> Patch:
    """Twice the largest of the typical clusters each way, rounded up to ten wall units."""
    length, width = (
        10 * math.ceil(PATCH_CLUSTERS * max(sizes) / 10)
        for sizes in zip(
            *((each.along_x.cluster_plus, each.along_z.cluster_plus) for each in required.values()), strict=True
        )
    )
    return Patch(length_m=length * viscous_length, width_m=width * viscous_length, length_plus=length, width_plus=width)


def ideal_sensors(required: dict[str, Requirement], patch: Patch, viscous_length: float) -> tuple[Sensor, ...]:
    """One lattice a quantity, each offset by its own share of a pitch so that they interleave."""
    lattices = {}
    for number, (name, each) in enumerate(required.items()):
        offset = (number + 0.5) / len(required)
        lattices[name] = (
            _positions(patch.length_plus, each.along_x.pitch_plus, offset),
            _positions(patch.width_plus, each.along_z.pitch_plus, offset),
        )
    if (count := sum(len(xs) * len(zs) for xs, zs in lattices.values())) > MOST_SENSORS:
        raise InputError(f"The patch would hold {count:,} sensors; the limit is {MOST_SENSORS:,}. Raise --pitch-share.")
    return tuple(
        Sensor(
            id=f"{name}-{row * len(xs) + column + 1}",
            quantity=name,
            x_m=x * viscous_length,
            z_m=z * viscous_length,
            x_plus=x,
            z_plus=z,
        )
        for name, (xs, zs) in lattices.items()
        for row, z in enumerate(zs)
        for column, x in enumerate(xs)
    )


def _positions(side: float, pitch: float, offset: float) -> list[float]:
    return [(number + offset) * pitch for number in range(math.ceil(side / pitch - offset))]
