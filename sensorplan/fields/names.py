"""The names of the fields, in the order in which arrays stack them."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

INPUTS = ("p", "tau_x", "tau_z")
OUTPUTS = ("u", "v", "w")
ODD_IN_Z = ("tau_z", "w")
"""These change sign when the flow is mirrored in the span."""
HEIGHT_TOLERANCE = 0.05
"""Heights this close, relatively, count as the same."""

Planes = NDArray[np.float32]
"""Fields whose last two axes are z and x."""


def same_height(height: float, reference: float) -> bool:
    return abs(height / reference - 1) <= HEIGHT_TOLERANCE


def mirror_signs(names: Iterable[str]) -> NDArray[np.float32]:
    """What each field is multiplied by when the span is mirrored."""
    return np.array([-1 if name in ODD_IN_Z else 1 for name in names], np.float32)
