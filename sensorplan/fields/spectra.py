"""One-dimensional spectra, in which an under-resolved or noisy field shows at the highest wavenumbers."""

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from sensorplan.fields.names import Planes


def power_spectrum(planes: Planes, *, axis: int, periodic: bool) -> NDArray[np.float64]:
    """The variance in each mode from the first up, of each of (field, z, x), along axis -2 or -1."""
    lines = np.moveaxis(planes - planes.mean(axis=(-2, -1), keepdims=True), axis, -1)
    points = lines.shape[-1]
    if not periodic:
        window = np.hanning(points + 2)[1:-1]
        lines = lines * (window / np.sqrt(np.mean(window**2)))
    power = np.abs(scipy.fft.rfft(lines, norm="forward")[..., 1 : (points + 1) // 2]) ** 2
    return 2 * power.mean(axis=-2, dtype=np.float64)
