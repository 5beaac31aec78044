import builders
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensorplan.estimator import crops, networks
from sensorplan.estimator.backend import keras
from sensorplan.estimator.soap import Soap
from sensorplan.estimator.split import split_in_time
from sensorplan.fields.dataset import Dataset
from sensorplan.fields.grid import Halo


def test_the_papers_network_has_its_published_size():
    network = networks.build_network("paper", builders.INPUTS, seed=0)
    assert sum(weight.numpy().size for weight in network.trainable_weights) == 1_264_131
    assert networks.halo_of(network) == (7, 7)


def test_soap_solves_an_ill_conditioned_problem_that_stalls_adam():
    random = np.random.default_rng(0)
    rotation = np.linalg.qr(random.standard_normal((12, 12)))[0]
    inputs = (random.standard_normal((256, 12)) * np.geomspace(1, 0.01, 12) @ rotation).astype(np.float32)
    targets, losses = inputs @ random.standard_normal((12, 12)).astype(np.float32), []
    for optimiser in (keras.optimizers.Adam(0.05), Soap(0.05)):
        model = keras.Sequential(
            [keras.Input((12,)), keras.layers.Dense(12, use_bias=False, kernel_initializer="zeros")]
        )
        model.compile(optimizer=optimiser, loss="mse")
        for step in range(1, 301):
            optimiser.learning_rate = 0.05 * (1 - step / 301)
            model.train_on_batch(inputs, targets)
            if isinstance(optimiser, Soap):
                optimiser.after_step(step)
        losses.append(np.mean((inputs @ model.get_weights()[0] - targets) ** 2))
    assert losses[1] < losses[0] / 10


@given(st.integers(2, 3000), st.floats(0.1, 500))
def test_validation_comes_last_and_after_a_gap(count, interval):
    training, validation = split_in_time(interval * np.arange(count))
    assert training[0] == 0 and training[-1] < validation[0] and validation[-1] in (count - 1, validation[0])
    assert (validation[0] - training[-1]) * interval >= 99.99 or validation[0] - len(training) == count // 10


def sampler(path, indices):
    scales = builders.card((1, 2)).scales
    return crops.CropSampler(Dataset(path), indices, height=15, scales=scales, halo=Halo(1, 2), crop=8, seed=[0])


def test_crops_line_up_and_mirroring_flips_tau_z_and_w_together(tmp_path):
    data = builders.made_up_data(periodic="")
    ramp = (1 + data.z / 100).broadcast_like(data.tau_z)
    data = data.assign(tau_z=0.2 * ramp, w=ramp.broadcast_like(data.w))
    wall, velocity = sampler(builders.store(data, tmp_path / "a.nc"), [0, 1]).batch(40)
    np.testing.assert_allclose(velocity, wall[:, 1:-1, 2:-2][..., [1, 0, 2]], atol=1e-5)
    # A mirror image of a rising positive ramp is negative, and rises too.
    assert np.all(np.diff(wall[..., 2], axis=1) > 0)
    assert 10 < np.sum(wall[:, 0, 0, 2] < 0) < 30


def test_a_small_pool_comes_to_see_every_snapshot(tmp_path, monkeypatch):
    data = builders.made_up_data(snapshots=6)
    data["tau_x"][:] = 1 + 0.4 * np.arange(6)[:, None, None]
    monkeypatch.setattr(crops, "POOL_BYTES", 2 * 6 * 30 * 36 * 4)
    source, seen = sampler(builders.store(data, tmp_path / "a.nc"), range(5)), set()
    for _ in range(5):
        levels = set(source.batch(20)[0][:, 0, 0, 1].round().tolist())
        assert len(levels) <= 2
        seen |= levels
        source.renew()
    assert sorted(seen) == pytest.approx([0, 1, 2, 3, 4])
