"""Whether a plane is periodic, from how it goes on across its edges."""

from dataclasses import replace

import numpy as np

from sensorplan.common.errors import InputError
from sensorplan.fields.conversion.regridding import Axis

_REPEATED = 0.1
_SMOOTH = 1.6
_BROKEN = 2.5
"""The step across the edge, in rms steps between neighbours."""


def with_edges(axis: Axis, planes: np.ndarray, letter: str, *, periodic: bool | None) -> Axis:
    """`planes` has `axis` last. A periodic axis that repeats its first point loses the last."""
    step, jump = (
        float(np.sqrt(np.mean(np.square(each)))) for each in (np.diff(planes), planes[..., -1] - planes[..., 0])
    )
    repeats = jump < _REPEATED * step
    if periodic is None:
        # On a very coarse grid neighbours are as unlike as the two edges, and nothing can be told.
        periodic = repeats or (jump < _SMOOTH * step and jump < 0.9 * planes.std())
    elif periodic and jump > _BROKEN * step:
        raise InputError(
            f"The wall fields jump at the edges in {letter}, by {jump / step:.2g} times the step between neighbours. "
            f"Leave {letter} out of --periodic or, if the flow is periodic, check --axes and that the files are whole."
        )
    return replace(axis, periodic=periodic, count=axis.count - (periodic and repeats))
