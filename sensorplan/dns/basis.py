"""Legendre-Galerkin bases across the channel, in which viscosity is diagonal.

The free surface is a plane of symmetry, so a field is an odd or an even polynomial of 1 - y/h.
"""

import numpy as np
import scipy.linalg
from numpy.polynomial import legendre
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


class Quadrature:
    """The positive half of a Gauss rule, as heights above the wall."""

    def __init__(self, *, depth: float, planes: int) -> None:
        nodes, weights = legendre.leggauss(2 * planes)
        self.depth = depth
        self.y = depth * (1 - nodes[planes:][::-1])
        self.weights = depth * weights[planes:][::-1]


class Basis:
    """Orthonormal eigenfunctions of d2/dy2 of one parity that vanish at the wall, smoothest first."""

    def __init__(self, quadrature: Quadrature, *, modes: int, odd: bool) -> None:
        self._quadrature = quadrature
        degrees = 2 * np.arange(modes + 1) + odd
        self._series = np.zeros((degrees[-1] + 1, modes))
        self._series[degrees[:-1], np.arange(modes)] = 1
        self._series[degrees[1:], np.arange(modes)] = -1
        mass = self.projection() @ self.values(quadrature.y)
        stiffness = self.projection(1) @ self.values(quadrature.y, 1)
        rates, vectors = scipy.linalg.eigh(stiffness, mass)
        self._series = self._series @ vectors
        self.eigenvalues = -rates

        # The one polynomial of this parity and degree that is 1 at the wall and orthogonal to the basis.
        self._wall_series = np.zeros(degrees[-1] + 1)
        self._wall_series[degrees] = (2 * degrees + 1) / np.sum(2 * degrees + 1)
        self.wall_function_norm = quadrature.depth / np.sum(2 * degrees + 1)

    def values(self, y: ArrayLike, derivative: int = 0) -> Floats:
        """The functions or their derivatives, as (height, mode)."""
        return self._evaluate(self._series, y, derivative).T

    def projection(self, derivative: int = 0) -> Floats:
        """The integral against each function or derivative, as (mode, plane)."""
        return self.values(self._quadrature.y, derivative).T * self._quadrature.weights

    def wall_projection(self, derivative: int = 0) -> Floats:
        """The integral against the wall function, by which the weak form gives wall gradients."""
        return self._evaluate(self._wall_series, self._quadrature.y, derivative) * self._quadrature.weights

    def _evaluate(self, series: Floats, y: ArrayLike, derivative: int) -> Floats:
        depth = self._quadrature.depth
        return legendre.legval(1 - np.asarray(y, float) / depth, legendre.legder(series, derivative, -1 / depth))
