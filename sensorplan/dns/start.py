"""States to start from: a noisy mean profile, and a large box tiled from a small turbulent one."""

import numpy as np

from sensorplan.dns.arrays import from_grid, to_grid
from sensorplan.dns.basis import Basis, Floats, Quadrature
from sensorplan.dns.setup import Setup, bulk_speed
from sensorplan.dns.solver import State

_SMALLEST_SEED_BOX_PLUS = (550.0, 275.0)
_KARMAN = 0.41


def seed_setup(setup: Setup) -> Setup:
    """A box that tiles this one, large enough to stay turbulent and as wide as the channel is deep."""

    def tiles(points: int, side: float, smallest: float) -> int:
        most = int(side / max(smallest, setup.re_tau))
        return max(count for count in range(1, max(most, 1) + 1) if points % (4 * count) == 0)

    along = tiles(setup.nx, setup.length_plus, _SMALLEST_SEED_BOX_PLUS[0])
    across = tiles(setup.nz, setup.width_plus, _SMALLEST_SEED_BOX_PLUS[1])
    return setup.with_changes(
        nx=setup.nx // along,
        nz=setup.nz // across,
        length_plus=setup.length_plus / along,
        width_plus=setup.width_plus / across,
    )


def noisy_state(setup: Setup, random: np.random.Generator) -> State:
    """Reichardt's mean profile, with eddies strong enough to break down at once."""
    quadrature = Quadrature(depth=setup.re_tau, planes=setup.planes)
    odd, even = (Basis(quadrature, modes=setup.modes, odd=parity) for parity in (True, False))
    y, eta = quadrature.y, quadrature.y / setup.re_tau
    outer = 1.5 * (2 - eta) / (1 + 2 * (1 - eta) ** 2)
    profile = np.log1p(_KARMAN * y * outer) / _KARMAN + 7.8 * (1 - np.exp(-y / 11) - y / 11 * np.exp(-y / 3))
    profile *= bulk_speed(setup.re_tau) * setup.re_tau / (quadrature.weights @ profile)

    def eddies(envelope: Floats, rms: float, basis: Basis) -> np.ndarray:
        shapes = envelope[:, None] * np.cos(np.pi * np.sqrt(eta)[:, None] * np.arange(4))
        noise = np.stack([_smooth_noise(setup, random, length=250, width=90) for _ in range(4)])
        return basis.projection() @ (rms / np.sqrt(2) * shapes) @ from_grid(np, noise, setup)

    v = eddies(np.tanh(y / 40) ** 2 * (1 - eta), 1.2, odd)
    g = eddies(np.tanh(y / 15) * (1 - 0.7 * eta), 0.08, even)
    return State(v, g, even.projection() @ np.stack([profile, 0 * profile], axis=1))


def tiled_state(small: State, seed: Setup, setup: Setup, random: np.random.Generator) -> State:
    """Repeat a small box, warped and modulated so that the copies soon forget each other."""
    shift = 0.2 * seed.width_plus * _smooth_noise(setup, random, length=2 * seed.length_plus, width=4 * seed.width_plus)
    gain = 1 + 0.2 * _smooth_noise(setup, random, length=seed.length_plus, width=seed.width_plus)
    # Reading from a grid four times finer in z keeps the interpolation error small.
    fine = 4 * seed.nz
    position = 4 * (np.arange(setup.nz)[:, None] + shift / setup.grid.dz_plus)
    below, columns = np.floor(position).astype(int), np.arange(setup.nx) % seed.nx
    share = position - below

    def tile(spectrum: np.ndarray) -> np.ndarray:
        plane = to_grid(np, spectrum, seed, (fine, seed.nx))
        warped = (1 - share) * plane[below % fine, columns] + share * plane[(below + 1) % fine, columns]
        tiled = from_grid(np, gain * warped, setup).astype(np.complex64)
        tiled[0] = 0
        return tiled

    return State(np.stack([tile(mode) for mode in small.v]), np.stack([tile(mode) for mode in small.g]), small.mean)


def _smooth_noise(setup: Setup, random: np.random.Generator, *, length: float, width: float) -> Floats:
    """A periodic field of zero mean and unit rms, with little in wavelengths below `length` and `width`."""
    kz, kx = setup.wavenumbers()
    length, width = min(length, setup.length_plus), min(width, setup.width_plus)
    envelope = np.exp(-((kx * length) ** 2 + (kz * width) ** 2) / (2 * np.pi) ** 2)
    envelope[0] = 0
    white = from_grid(np, random.standard_normal(setup.grid.shape), setup)
    noise = to_grid(np, envelope * white, setup, setup.grid.shape)
    return noise / noise.std()
