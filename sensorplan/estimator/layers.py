"""An ONNX network read back as a short list of layers, with every scale and shift folded away."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import onnx
from numpy.typing import NDArray

from sensorplan.common.errors import InputError

Floats = NDArray[np.float64]
INPUT = "wall"


@dataclass(frozen=True)
class Convolution:
    """Unpadded, with a kernel of (output, input, z, x)."""

    source: str
    kernel: Floats
    bias: Floats


@dataclass(frozen=True)
class Relu:
    source: str


@dataclass(frozen=True)
class Silu:
    """A channel times its own sigmoid."""

    source: str


@dataclass(frozen=True)
class Crop:
    source: str
    z: int
    x: int


@dataclass(frozen=True)
class Sum:
    left: str
    right: str


Layer = Convolution | Relu | Silu | Crop | Sum
Layers = dict[str, Layer]
"""By the name of each layer's output, in running order. The last gives the velocity."""


def sources(layer: Layer) -> tuple[str, ...]:
    return (layer.left, layer.right) if isinstance(layer, Sum) else (layer.source,)


def read_layers(content: bytes, *, inputs: int) -> Layers:
    model = onnx.load_from_string(content)
    reader = _Reader(model.graph, inputs)
    for node in model.graph.node:
        reader.read(node)
    return _merge_pointwise(reader.layers)


class _Reader:
    def __init__(self, graph: onnx.GraphProto, inputs: int) -> None:
        self.layers: Layers = {}
        self._constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
        self._channels = {INPUT: inputs}
        self._output = graph.output[0].name
        self._sigmoids: dict[str, str] = {}

    def read(self, node: onnx.NodeProto) -> None:
        attributes = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
        varying = [name for name in node.input if name and name not in self._constants]
        fixed = [self._constants[name] for name in node.input if name in self._constants]
        layer: Layer
        gates = [self._sigmoids[name] for name in varying if name in self._sigmoids]
        match node.op_type, len(varying):
            case "Mul", 2 if len(gates) == 1 and gates[0] in varying:
                layer, varying = Silu(gates[0]), gates
            case _ if gates or (node.op_type == "Sigmoid" and node.output[0] == self._output):
                raise _refusal("Sigmoid", " other than in SiLU")
            case "Sigmoid", 1:
                self._sigmoids[node.output[0]] = varying[0]
                return
            case "Conv", 1:
                layer = _convolution(node, varying[0], fixed, attributes)
            case "Relu", 1:
                layer = Relu(varying[0])
            case "Add", 2:
                layer = Sum(*varying)
            case "Slice", 1:
                layer = _crop(node, varying[0], fixed)
            case "Add", 1:
                layer = self._affine(node, varying[0], scale=np.ones(1), shift=fixed[0])
            case "Mul", 1:
                layer = self._affine(node, varying[0], scale=fixed[0], shift=np.zeros(1))
            case _:
                raise _refusal(node.op_type, "")
        self.layers[node.output[0]] = layer
        channels = len(layer.kernel) if isinstance(layer, Convolution) else self._channels[varying[0]]
        self._channels[node.output[0]] = channels

    def _affine(self, node: onnx.NodeProto, source: str, *, scale: Floats, shift: Floats) -> Convolution:
        channels = self._channels[source]
        try:
            scale, shift = (np.broadcast_to(each, (1, channels, 1, 1)).ravel().astype(float) for each in (scale, shift))
        except ValueError:
            raise _refusal(node.op_type, " with a constant that varies over the plane") from None
        return Convolution(source, np.diag(scale)[:, :, None, None], shift)


def _convolution(node: onnx.NodeProto, source: str, fixed: list[Floats], attributes: dict) -> Convolution:
    if any(attributes.get("pads", ())) or attributes.get("auto_pad", b"VALID") not in (b"VALID", b"NOTSET"):
        raise _refusal(node.op_type, " with zero padding, which would make the reference non-uniform")
    if {*attributes.get("strides", ()), *attributes.get("dilations", ()), attributes.get("group", 1)} != {1}:
        raise _refusal(node.op_type, " with strides, dilation or groups")
    kernel = fixed[0].astype(float)
    return Convolution(source, kernel, fixed[1].astype(float) if len(fixed) > 1 else np.zeros(len(kernel)))


def _crop(node: onnx.NodeProto, source: str, fixed: list[Floats]) -> Crop:
    starts, ends, *rest = fixed
    axes = rest[0] if rest else range(len(starts))
    margins = {axis % 4: (start, max(0, -end)) for axis, start, end in zip(axes, starts, ends, strict=True)}
    z, x = (int(margins.pop(axis, (0, 0))[0]) if len(set(margins.get(axis, (0,)))) == 1 else -1 for axis in (2, 3))
    if min(z, x) < 0 or any(map(any, margins.values())) or (len(rest) > 1 and set(rest[1]) != {1}):
        raise _refusal(node.op_type, " other than as an even crop of the plane")
    return Crop(source, z, x)


def _refusal(operator: str, detail: str) -> InputError:
    return InputError(
        f"The model uses the operator {operator}{detail}, for which the explainer has no rule. Build it from "
        "unpadded convolutions, batch normalisation, ReLU, SiLU, crops and sums, as `sensorplan train` does."
    )


def _merge_pointwise(layers: Layers) -> Layers:
    """Join two convolutions in a row into one, where either is 1 x 1 and nothing else reads between them."""
    readers = Counter(source for layer in layers.values() for source in sources(layer))
    merged: Layers = {}
    for name, layer in layers.items():
        first = merged.get(sources(layer)[0])
        if (
            isinstance(layer, Convolution)
            and isinstance(first, Convolution)
            and readers[layer.source] == 1
            and (kernel := _composed(first.kernel, layer.kernel)) is not None
        ):
            del merged[layer.source]
            layer = replace(first, kernel=kernel, bias=layer.bias + layer.kernel.sum(axis=(2, 3)) @ first.bias)
        merged[name] = layer
    return merged


def _composed(first: Floats, second: Floats) -> Floats | None:
    if second.shape[2:] == (1, 1):
        return np.tensordot(second[:, :, 0, 0], first, axes=1)
    if first.shape[2:] == (1, 1):
        return np.einsum("omzx,mi->oizx", second, first[:, :, 0, 0])
    return None
