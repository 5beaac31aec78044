"""Exact solutions, on the whole-array path that the GPU also takes, in double precision."""

import numpy as np
import pytest
from scipy.optimize import brentq

from sensorplan.dns.arrays import Arrays
from sensorplan.dns.basis import Basis, Quadrature
from sensorplan.dns.cpu import CpuArrays
from sensorplan.dns.probes import Probes
from sensorplan.dns.setup import Setup
from sensorplan.dns.solver import Solver, State
from sensorplan.dns.start import noisy_state

DEPTH = 60.0
SETUP = Setup(re_tau=DEPTH, length_plus=400, width_plus=150, nx=12, nz=8, modes=20, time_step_plus=0.05)
QUADRATURE = Quadrature(depth=DEPTH, planes=SETUP.planes)
ODD, EVEN = (Basis(QUADRATURE, modes=SETUP.modes, odd=odd) for odd in (True, False))
KZ, KX = SETUP.wavenumbers()
OBLIQUE = 1 * SETUP.spectral_shape[1] + 2
K = np.hypot(KX[OBLIQUE], KZ[OBLIQUE])
Y = QUADRATURE.y


def rest():
    return State(*np.zeros((2, SETUP.modes, KX.size), complex), np.zeros((SETUP.modes, 2)))


def advance(state, time, *, time_step=0.05, force=1 / DEPTH):
    solver = Solver(SETUP, Arrays(np, SETUP, real=np.float64), state)
    solver.force = force
    solver.set_time_step(time_step)
    for _ in range(round(time / time_step)):
        solver.step()
    return solver


def wave(amplitude):
    grid = SETUP.grid
    z, x = grid.dz_plus * np.arange(grid.nz)[:, None], grid.dx_plus * np.arange(grid.nx)
    return 2 * np.real(amplitude * np.exp(1j * (KX[OBLIQUE] * x + KZ[OBLIQUE] * z)))


def assert_close(found, expected, tolerance):
    assert np.abs(found - expected).max() <= tolerance * np.abs(expected).max()


def test_a_stokes_mode_of_vorticity_decays_in_place_with_its_wall_shear():
    m, size, time = np.pi / (2 * DEPTH), 1e-8, 10
    state = rest()
    state.g[:, OBLIQUE] = EVEN.projection() @ (size * np.sin(m * Y))
    fields = Probes(advance(state, time, force=0), [15]).fields(time)
    g = size * np.exp(-(m**2 + K**2) * time)
    assert_close(fields["u"][0], wave(-1j * KZ[OBLIQUE] / K**2 * g * np.sin(15 * m)), 1e-4)
    assert_close(fields["tau_z"], wave(1j * KX[OBLIQUE] / K**2 * g * m), 1e-4)


def test_a_stokes_mode_of_v_decays_with_its_wall_pressure_and_shear():
    # v = sin(m s) / sin(m h) - sinh(k s) / sinh(k h) with s = h - y, and no slip fixes m.
    m = brentq(lambda m: m / np.tan(m * DEPTH) - K / np.tanh(K * DEPTH), 1.01 * np.pi / DEPTH, 1.5 * np.pi / DEPTH)
    rate, size, time = m**2 + K**2, 1e-8, 10

    def shape(y):
        return np.sin(m * (DEPTH - y)) / np.sin(m * DEPTH) - np.sinh(K * (DEPTH - y)) / np.sinh(K * DEPTH)

    state = rest()
    state.v[:, OBLIQUE] = ODD.projection() @ (size * shape(Y))
    fields = Probes(advance(state, time, force=0), [15]).fields(time)
    left = size * np.exp(-rate * time)
    assert_close(fields["v"][0], wave(left * shape(15)), 1e-4)
    # The multiplier lags by a sixth of a step, which turns its phase by 0.002 in the moving frame.
    assert_close(fields["tau_x"], wave(-1j * KX[OBLIQUE] / K**2 * rate * left), 5e-3)
    assert_close(fields["p"], wave(rate * left / (K * np.tanh(K * DEPTH))), 5e-3)


def test_the_force_drives_the_laminar_parabola_with_unit_wall_shear():
    heights = np.array([5, 30, DEPTH])
    fields = Probes(advance(rest(), 30_000, time_step=100), heights).fields(0)
    assert_close(fields["u"][:, 0, 0], heights - heights**2 / (2 * DEPTH), 1e-6)
    assert_close(fields["tau_x"], np.ones(SETUP.grid.shape), 1e-6)


@pytest.fixture(scope="module")
def stirred():
    return advance(noisy_state(SETUP, np.random.default_rng(0)), 10).state


def test_a_stirred_flow_keeps_continuity_and_no_slip(stirred):
    fields = Probes(advance(stirred, 1), [0, 19.999, 20, 20.001, DEPTH]).fields(1)
    u, v, w = fields["u"], fields["v"], fields["w"]

    def slope(plane, axis, spacing):
        k = 2j * np.pi * np.fft.fftfreq(plane.shape[axis], spacing)
        return np.fft.ifft(np.fft.fft(plane, axis=axis) * np.expand_dims(k, 1 - axis), axis=axis).real

    assert_close(slope(u[2], 1, SETUP.grid.dx_plus) + slope(w[2], 0, SETUP.grid.dz_plus), (v[1] - v[3]) / 0.002, 1e-6)
    assert max(np.abs(plane).max() for plane in (u[0], v[0], w[0], v[-1])) < 1e-9


def test_the_time_scheme_is_of_second_order_or_better(stirred):
    exact = advance(stirred, 2, time_step=0.0125).state.g
    coarse, fine = (np.linalg.norm(advance(stirred, 2, time_step=step).state.g - exact) for step in (0.2, 0.1))
    assert 1.9 < np.log2(coarse / fine) < 3.1


def test_a_held_bulk_speed_needs_the_force_that_balances_the_wall_shear(stirred):
    solver = advance(stirred, 0)
    solver.held_bulk_speed = speed = solver.bulk_speed
    for _ in range(20):
        solver.step()
    assert solver.bulk_speed == pytest.approx(speed, rel=1e-12)
    assert Probes(solver, [15]).fields(0)["tau_x"].mean() == pytest.approx(solver.force * DEPTH, rel=1e-3)


def test_the_threaded_cpu_path_equals_the_whole_array_path():
    setup = SETUP.with_changes(nx=72, nz=60, length_plus=900, width_plus=400)
    start, results = noisy_state(setup, np.random.default_rng(1)), []
    for arrays in (Arrays(np, setup, real=np.float64), CpuArrays(setup, threads=2)):
        solver = Solver(setup, arrays, start)
        for _ in range(4):
            solver.step()
        results.append(Probes(solver, [15]).fields(0.2))
    for name, expected in results[0].items():
        assert_close(results[1][name], expected, 1e-3)
