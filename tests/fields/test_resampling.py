import builders
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensorplan.fields.grid import Halo, fold, wrap
from sensorplan.fields.resampling import nearest_grid, origin_shift, resample
from sensorplan.fields.spectra import power_spectrum


def waves(grid, origin=(0, 0)):
    z, x = origin[0] + grid.dz_plus * np.arange(grid.nz)[:, None], origin[1] + grid.dx_plus * np.arange(grid.nx)
    return (1 + np.sin(2 * np.pi * (3 * x / 720 + z / 240)) + np.cos(2 * np.pi * 2 * z / 240)).astype(np.float32)


@pytest.mark.parametrize("spacing", [(4.0, 9.0), (8.0, 16.0)])
@pytest.mark.parametrize(("periodic", "tolerance"), [("x z", 1e-5), ("", 5e-3)])
def test_waves_keep_their_place_on_another_grid(spacing, periodic, tolerance):
    source = builders.grid(round(240 / spacing[0]), round(720 / spacing[1]), *spacing, periodic)
    target = nearest_grid(source, dz_plus=6, dx_plus=12)
    error = resample(waves(source), source, target) - waves(target, origin_shift(source, target))
    assert target.shape == (40, 60)
    assert np.abs(error if periodic else error[7:-7, 7:-7]).max() < tolerance


def test_waves_too_short_for_the_target_are_dropped_not_aliased():
    source, target = builders.grid(8, 64), builders.grid(8, 32, dx=24)
    short = np.tile(np.cos(2 * np.pi * 30 * np.arange(64) / 64), (8, 1))
    assert np.abs(resample(short, source, target)).max() < 1e-9


@given(st.integers(0, 4), st.integers(0, 6))
def test_fold_is_the_transpose_of_wrap(z, x):
    random, width = np.random.default_rng(0), Halo(z, x)
    inner, outer = random.standard_normal((2, 9, 13)), random.standard_normal((2, 9 + 2 * z, 13 + 2 * x))
    assert np.vdot(wrap(inner, width), outer) == pytest.approx(np.vdot(inner, fold(outer, width)))


def test_a_wave_puts_its_variance_in_its_own_mode():
    planes = np.tile(2 * np.cos(2 * np.pi * 3 * np.arange(16) / 16), (1, 5, 1))
    np.testing.assert_allclose(power_spectrum(planes, axis=-1, periodic=True), [[0, 0, 2, 0, 0, 0, 0]], atol=1e-12)
