"""DeepSHAP of the three mean squared errors, compiled into one ONNX graph.

The reference is uniform and no convolution is padded, so the reference's activations are one constant a
channel. The backward pass is then convolutions and products. docs/method.md derives each rule.
"""

from collections import defaultdict
from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
import onnx

from sensorplan.estimator.layers import INPUT, Convolution, Crop, Floats, Layers, Relu, Silu, Sum, sources
from sensorplan.estimator.runtime import IR_VERSION, OPSET
from sensorplan.fields.names import OUTPUTS

_DEAD_CHANNEL = 1e-20
_SHORT_SECANT = 1e-3


def reference_activations(layers: Layers, reference: Floats) -> dict[str, Floats]:
    values = {INPUT: reference.astype(float).ravel()}
    for name, layer in layers.items():
        match layer:
            case Convolution(source, kernel, bias):
                values[name] = kernel.sum(axis=(2, 3)) @ values[source] + bias
            case Relu(source):
                values[name] = np.maximum(values[source], 0)
            case Silu(source):
                values[name] = values[source] * _sigmoid(values[source])
            case Crop(source):
                values[name] = values[source]
            case Sum(left, right):
                values[name] = values[left] + values[right]
    return values


def compile_graph(
    layers: Layers, at_reference: dict[str, Floats], *, wall_shape: tuple[int, int], truth_shape: tuple[int, int]
) -> bytes:
    """A graph from `wall` and `truth` to the estimate and each output's multipliers of the summed squared error."""
    builder = _Builder()
    slopes = _forward(builder, layers, at_reference)
    estimate = next(reversed(layers))
    # (y - t)^2 - (y_ref - t)^2 = (y + y_ref - 2 t) (y - y_ref)
    estimate_miss = builder.node("Sub", estimate, "truth")
    reference_miss = builder.node("Sub", builder.per_channel(at_reference[estimate]), "truth")
    through_error = builder.node("Add", estimate_miss, reference_miss)
    multipliers = [
        _backward(builder, layers, at_reference, slopes, builder.node("Mul", through_error, builder.per_channel(only)))
        for only in np.eye(len(OUTPUTS))
    ]
    inputs = {INPUT: (1, len(at_reference[INPUT]), *wall_shape), "truth": (1, len(OUTPUTS), *truth_shape)}
    return builder.serialised(inputs, outputs=[estimate, builder.node("Concat", *multipliers, axis=0)])


class _Builder:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def node(self, operator: str, *inputs: str, name: str | None = None, **attributes: Any) -> str:
        name = name or f"deepshap/{len(self._nodes)}"
        self._nodes.append(onnx.helper.make_node(operator, inputs, [name], **attributes))
        return name

    def constant(self, values: Floats) -> str:
        name = f"deepshap/constant{len(self._constants)}"
        self._constants.append(onnx.numpy_helper.from_array(np.asarray(values, np.float32), name))
        return name

    def per_channel(self, values: Floats) -> str:
        return self.constant(values[None, :, None, None])

    def shift(self, source: str, *, channels: int, z: int, x: int, grow: bool = False, name: str | None = None) -> str:
        """Crop, or pad with zeros. As a convolution it keeps onnxruntime's blocked layout, which Slice would undo."""
        kernel = np.zeros((channels, 1, 2 * z + 1, 2 * x + 1))
        kernel[:, :, z, x] = 1
        return self.node(
            "Conv", source, self.constant(kernel), group=channels, pads=[2 * z * grow, 2 * x * grow] * 2, name=name
        )

    def serialised(self, inputs: Mapping[str, tuple[int, ...]], *, outputs: list[str]) -> bytes:
        describe = onnx.helper.make_tensor_value_info
        graph = onnx.helper.make_graph(
            self._nodes,
            "deepshap",
            [describe(name, onnx.TensorProto.FLOAT, shape) for name, shape in inputs.items()],
            [describe(name, onnx.TensorProto.FLOAT, None) for name in outputs],
            self._constants,
        )
        opsets = [onnx.helper.make_opsetid("", OPSET)]
        return onnx.helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION).SerializeToString()


def _forward(builder: _Builder, layers: Layers, at_reference: dict[str, Floats]) -> dict[str, str]:
    """Add the network itself, and return the slope of each activation between the reference and the input."""
    slopes = {}
    for name, layer in layers.items():
        match layer:
            case Convolution(source, kernel, bias):
                builder.node("Conv", source, builder.constant(kernel), builder.constant(bias), name=name)
            case Crop(source, z, x):
                builder.shift(source, channels=len(at_reference[name]), z=z, x=x, name=name)
            case Sum(left, right):
                builder.node("Add", left, right, name=name)
            case Relu(source):
                builder.node("Relu", source, name=name)
                slopes[name] = _relu_slope(builder, source, at_reference[source])
            case Silu(source):
                slopes[name] = _silu_and_slope(builder, source, at_reference[source], name=name)
    return slopes


def _relu_slope(builder: _Builder, source: str, reference: Floats) -> str:
    """(relu(z) + relu(z_ref)) / (|z| + |z_ref|): the rescale rule, with no branch and no cancellation."""
    # Max with zero is relu(z) again, but on the plain layout that Abs and Div need anyway.
    positive = builder.node("Max", source, builder.constant(np.zeros(())))
    above = builder.node("Add", positive, builder.per_channel(np.maximum(reference, 0) + _DEAD_CHANNEL))
    below = builder.node("Add", builder.node("Abs", source), builder.per_channel(abs(reference) + 2 * _DEAD_CHANNEL))
    # Back to the blocked layout once, for all three backward passes.
    return builder.shift(builder.node("Div", above, below), channels=len(reference), z=0, x=0)


def _silu_and_slope(builder: _Builder, source: str, reference: Floats, *, name: str) -> str:
    """The secant dy / dz, as (dy dz + e y'_ref) / (dz^2 + e): it turns into the tangent where round-off would rule."""
    builder.node("Mul", source, builder.node("Sigmoid", source), name=name)
    gate = _sigmoid(reference)
    tangent = gate * (1 + reference * (1 - gate))
    run, rise = (
        builder.node("Sub", source, builder.per_channel(reference)),
        builder.node("Sub", name, builder.per_channel(reference * gate)),
    )
    above = builder.node("Add", builder.node("Mul", rise, run), builder.per_channel(_SHORT_SECANT**2 * tangent))
    below = builder.node("Add", builder.node("Mul", run, run), builder.constant(np.array(_SHORT_SECANT**2)))
    return builder.shift(builder.node("Div", above, below), channels=len(reference), z=0, x=0)


def _sigmoid(values: Floats) -> Floats:
    return (1 + np.tanh(values / 2)) / 2


def _backward(
    builder: _Builder, layers: Layers, at_reference: dict[str, Floats], slopes: dict[str, str], at_output: str
) -> str:
    arriving = defaultdict(list, {next(reversed(layers)): [at_output]})

    def total(name: str) -> str:
        return reduce(lambda left, right: builder.node("Add", left, right), arriving[name])

    for name, layer in reversed(layers.items()):
        multiplier = total(name)
        match layer:
            case Convolution(_, kernel):
                flipped = builder.constant(kernel.transpose(1, 0, 2, 3)[:, :, ::-1, ::-1])
                multiplier = builder.node("Conv", multiplier, flipped, pads=[side - 1 for side in kernel.shape[2:]] * 2)
            case Crop(_, z, x):
                multiplier = builder.shift(multiplier, channels=len(at_reference[name]), z=z, x=x, grow=True)
            case Relu() | Silu():
                multiplier = builder.node("Mul", multiplier, slopes[name])
        for source in sources(layer):
            arriving[source].append(multiplier)
    return total(INPUT)
