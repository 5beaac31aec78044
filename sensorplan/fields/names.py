"""The names of the fields, in the order in which arrays stack them."""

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
