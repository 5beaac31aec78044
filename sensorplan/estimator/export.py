"""Keras to ONNX, checked against Keras, with the model card inside."""

import logging
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx

from sensorplan.common.errors import InputError, require_extra
from sensorplan.common.files import write_bytes
from sensorplan.estimator.backend import keras
from sensorplan.estimator.card import METADATA_KEY, ModelCard
from sensorplan.estimator.runtime import IR_VERSION, OPSET, open_session
from sensorplan.fields.names import OUTPUTS

TOLERANCE = 1e-3


def load_keras(path: Path) -> keras.Model:
    if not path.is_file():
        raise InputError(f"{path} does not exist. Give the model.keras file that `sensorplan train` wrote.")
    try:
        return keras.saving.load_model(path, compile=False)
    except (ValueError, TypeError, OSError, KeyError, zipfile.BadZipFile):
        raise InputError(f"{path} is truncated or not a Keras 3 model of standard layers. Save it again.") from None


def export_onnx(model: keras.Model, card: ModelCard, path: Path) -> float:
    """Write `model` (wall units, channels last) with channels first. Returns its difference from Keras."""
    wall = _probe(card)
    _check_fit(model, wall, card)
    graph, difference = convert_checked(model, wall)
    onnx.helper.set_model_props(graph, {METADATA_KEY: card.model_dump_json()})
    write_bytes(path, graph.SerializeToString())
    return difference


def convert_checked(model: keras.Model, probe: np.ndarray) -> tuple[onnx.ModelProto, float]:
    """The graph, and its difference from Keras on `probe`, relative to the output's fluctuations."""
    graph, expected = _convert(model, probe.shape[1]), _run_keras(model, probe)
    (found,) = open_session(graph.SerializeToString(), "cpu").run(None, {"wall": probe})
    fluctuation = expected - expected.mean(axis=(0, 2, 3), keepdims=True)
    round_off = 1e-3 * np.linalg.norm(expected) + 1e-30
    difference = float(np.linalg.norm(found - expected) / (np.linalg.norm(fluctuation) + round_off))
    if not difference <= TOLERANCE:
        raise RuntimeError(f"The ONNX graph differs from Keras by {difference:.1e}, so nothing was written.")
    return graph, difference


def _probe(card: ModelCard) -> np.ndarray:
    """Random wall fields, with every axis a different length."""
    scales = [card.scales[name] for name in card.inputs]
    noise = np.random.default_rng(0).standard_normal((2, 2 * card.halo.z + 9, 2 * card.halo.x + 14, len(scales)))
    wall = 0.1 * noise * [scale.rms for scale in scales] + [scale.mean for scale in scales]
    return np.ascontiguousarray(wall.transpose(0, 3, 1, 2), np.float32)


def _run_keras(model: keras.Model, wall: np.ndarray) -> np.ndarray:
    velocity = keras.ops.convert_to_numpy(model(wall.transpose(0, 2, 3, 1), training=False))
    return np.asarray(velocity).transpose(0, 3, 1, 2)


def _check_fit(model: keras.Model, wall: np.ndarray, card: ModelCard) -> None:
    shape = (len(wall), len(OUTPUTS), wall.shape[2] - 2 * card.halo.z, wall.shape[3] - 2 * card.halo.x)
    try:
        fits = _run_keras(model, wall).shape == shape
    except ValueError:
        fits = False
    if not fits:
        raise InputError(
            f"The Keras model does not fit its card, which says {len(card.inputs)} inputs of any size, 3 outputs "
            f"and a halo of {card.halo.x} x {card.halo.z}. Give the card that was written with it."
        )


def _convert(model: keras.Model, inputs: int) -> onnx.ModelProto:
    require_extra("train", "tensorflow", "tf2onnx", needed_for="Export to ONNX")
    import tensorflow as tf
    import tf2onnx

    logging.getLogger("tf2onnx").setLevel(logging.ERROR)
    signature = [tf.TensorSpec((None, inputs, None, None), tf.float32, name="wall")]

    @tf.function(input_signature=signature, autograph=False)
    def channels_first(wall: tf.Tensor) -> dict[str, tf.Tensor]:
        velocity = model(tf.transpose(wall, (0, 2, 3, 1)), training=False)
        return {"velocity": tf.transpose(velocity, (0, 3, 1, 2))}

    with _native_logs_hidden():
        graph, _ = tf2onnx.convert.from_function(channels_first, input_signature=signature, opset=OPSET)
    graph.ir_version = IR_VERSION
    return graph


@contextmanager
def _native_logs_hidden() -> Iterator[None]:
    """TensorFlow's graph optimiser writes to standard error whatever the log level."""
    kept = os.dup(2)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(kept, 2)
            os.close(kept)
