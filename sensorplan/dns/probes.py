"""Wall fields and velocity planes from the solver's state, in the wall's frame."""

from collections.abc import Sequence

import numpy as np

from sensorplan.dns import kernels
from sensorplan.dns.arrays import to_grid
from sensorplan.dns.kernels import Array
from sensorplan.dns.setup import FRAME_SPEED
from sensorplan.dns.solver import Solver
from sensorplan.fields.names import INPUTS, OUTPUTS, Planes


class Probes:
    """Wall gradients come from the weak form: derivatives of the expansion would speckle them."""

    def __init__(self, solver: Solver, heights: Sequence[float]) -> None:
        self._solver, put = solver, solver.arrays.put
        odd, even, quadrature = solver.odd, solver.even, solver.quadrature
        kz, self._kx = solver.setup.wavenumbers()
        k = np.hypot(self._kx, kz)
        k[0] = 1  # the plane mean, which is set apart
        self._kx_k2, self._kz_k2 = put(self._kx / k**2), put(kz / k**2)
        self._v_at, self._slope_at = put(odd.values(heights)), put(odd.values(heights, 1))
        self._g_at, self._mean_at = put(even.values(heights)), even.values(heights)

        scale = solver.arrays.transform_scale
        self._flux_of_state = -even.wall_projection(1) @ even.values(quadrature.y, 1)
        self._flux_of_g, self._flux_of_r = even.wall_projection() / scale, even.wall_projection(1) / scale

        # cosh(k (h - y)) / (k sinh(k h)) and its slope, by exponentials that cannot overflow.
        y, depth, weights = quadrature.y[:, None], quadrature.depth, quadrature.weights[:, None] / scale
        direct, mirrored, norm = np.exp(-k * y), np.exp(-k * (2 * depth - y)), -np.expm1(-2 * k * depth)
        self._pressure_of_t = put(-weights * (direct + mirrored) / (k * norm))
        self._pressure_of_s = put(2 * weights * (direct - mirrored) / norm)
        self._pressure_of_curvature = put(-1 / (k * np.tanh(k * depth)))

    def fields(self, time: float) -> dict[str, Planes]:
        """Wall fields as (z, x) and velocities as (y, z, x), `time` after the frames coincided."""
        solver, arrays = self._solver, self._solver.arrays
        shift = arrays.put(np.exp(-1j * self._kx * FRAME_SPEED * time))
        spectra = zip(INPUTS + OUTPUTS, self._wall_spectra() + self._velocity_spectra(), strict=True)
        shape = solver.setup.grid.shape
        return {name: arrays.get(to_grid(arrays.xp, each * shift, solver.setup, shape)) for name, each in spectra}

    def _wall_spectra(self) -> tuple[Array, ...]:
        solver, put = self._solver, self._solver.arrays.put
        solver.update_sources()
        t, s, g, r = solver.sources
        p = (self._pressure_of_t * t + self._pressure_of_s * s).sum(axis=0)
        p += self._pressure_of_curvature * solver.wall_curvature
        p[0] = 0
        g_slope = put(self._flux_of_state) @ solver.g + put(self._flux_of_g) @ g + put(self._flux_of_r) @ r
        mean = self._flux_of_state @ solver.mean + self._flux_of_r @ solver.arrays.get(solver.mean_stresses)
        mean[0] += solver.force * solver.even.wall_projection().sum()
        tau_x, tau_z = self._horizontal(solver.wall_curvature[None], g_slope[None], mean[None])
        return p, tau_x[0], tau_z[0]

    def _velocity_spectra(self) -> tuple[Array, ...]:
        solver = self._solver
        u, w = self._horizontal(self._slope_at @ solver.v, self._g_at @ solver.g, self._mean_at @ solver.mean)
        return u, self._v_at @ solver.v, w

    def _horizontal(self, slope: Array, g: Array, mean: np.ndarray) -> tuple[Array, Array]:
        arrays = self._solver.arrays
        u, w = arrays.xp.empty_like(g), arrays.xp.empty_like(g)
        arrays.run(kernels.horizontal_velocity, u, w, slope, g, self._kx_k2, self._kz_k2)
        u[:, 0], w[:, 0] = arrays.put(mean.T)
        return u, w
