"""Means and rms values of fields, in one pass."""

import numpy as np
from numpy.typing import NDArray

from sensorplan.fields.names import Planes


def is_constant(variance: NDArray[np.float64], mean: NDArray[np.float64]) -> NDArray[np.bool_]:
    """A constant field leaves round-off, which must not pass for a signal."""
    return variance <= 1e-12 * mean**2


class Moments:
    """Running mean and variance of each channel."""

    def __init__(self, channels: int) -> None:
        self._points = 0
        self._sums = np.zeros((2, channels))

    def add(self, planes: Planes) -> None:
        """Take in one snapshot, (channel, z, x)."""
        values = planes.astype(np.float64)
        self._points += planes.shape[-2] * planes.shape[-1]
        self._sums += [values.sum(axis=(-2, -1)), np.square(values).sum(axis=(-2, -1))]

    @property
    def mean(self) -> NDArray[np.float64]:
        return self._sums[0] / self._points

    @property
    def variance(self) -> NDArray[np.float64]:
        variance = self._sums[1] / self._points - self.mean**2
        return np.where(is_constant(variance, self.mean), 0.0, variance)

    @property
    def rms(self) -> NDArray[np.float64]:
        return np.sqrt(self.variance)
