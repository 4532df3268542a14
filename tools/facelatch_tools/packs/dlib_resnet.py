"""Converts dlib's face network, ResNet-29, from its own file to ONNX.

The file lists layers from the input on. Each is a length-prefixed name, and then its parameters as
one tensor. The file does not hold the wiring, which dlib's face recognition example gives.
"""

import io
import re
from collections.abc import Iterator

import numpy as np

from facelatch.frame import Array
from facelatch_tools.packs.onnx_graph import INPUT, Graph

_SIDE_PX = 150
_MEAN_RGB = np.array([122.782, 117.001, 104.298]).reshape(3, 1, 1)
# Each stage's channels and residual blocks. Every stage but the first begins by halving the size.
_STAGES = ((32, 3), (64, 4), (128, 3), (256, 3), (256, 1))


def resnet_to_onnx(data: bytes) -> bytes:
    """The model takes RGB from 0 to 255."""
    graph, parameters = Graph(), _parameters(data)

    def convolve(flow: str, inputs: int, outputs: int, kernel: int, stride: int) -> str:
        """With the affine layer that follows it folded in."""
        weights, bias = np.split(next(parameters), [-outputs])
        gain, shift = np.split(next(parameters), 2)
        weights = weights.reshape(outputs, inputs, kernel, kernel) * gain.reshape(-1, 1, 1, 1)
        geometry = {"strides": [stride] * 2, "pads": [kernel // 2 if stride == 1 else 0] * 4}
        return graph.apply("Conv", flow, weights, bias * gain + shift, **geometry)

    def padded(flow: str, channels: int, pixels: int) -> str:
        """dlib adds tensors of unlike sizes as if the smaller had zeros at its far ends."""
        return graph.apply("Pad", flow, np.array([0, 0, 0, 0, 0, channels, pixels, pixels]))

    flow = graph.apply("Div", graph.apply("Sub", INPUT, _MEAN_RGB), 256.0)
    flow = graph.apply("Relu", convolve(flow, 3, 32, 7, 2))
    flow = graph.apply("MaxPool", flow, kernel_shape=[3, 3], strides=[2, 2])
    channels, side = 32, 35
    for stage, (outputs, blocks) in enumerate(_STAGES):
        for block in range(blocks):
            halves = stage > 0 and block == 0
            branch = graph.apply("Relu", convolve(flow, channels, outputs, 3, 1 + halves))
            branch = convolve(branch, outputs, outputs, 3, 1)
            if halves:
                flow = graph.apply("AveragePool", flow, kernel_shape=[2, 2], strides=[2, 2])
                flow, branch = padded(flow, outputs - channels, 0), padded(branch, 0, 1 - side % 2)
                channels, side = outputs, side // 2
            flow = graph.apply("Relu", graph.apply("Add", flow, branch))
    flow = graph.apply("Flatten", graph.apply("GlobalAveragePool", flow))
    flow = graph.apply("MatMul", flow, next(parameters).reshape(256, -1))
    return graph.encode({INPUT: [1, 3, _SIDE_PX, _SIDE_PX]}, flow)


def _parameters(data: bytes) -> Iterator[Array]:
    file = io.BytesIO(data)
    names = re.compile(rb"\x01\x05con_4|\x01\x07affine_|\x01\x04fc_2")
    while layer := names.search(data, file.tell()):
        file.seek(layer.end())
        if layer[0].endswith(b"fc_2"):
            _integers(file, 2)  # its outputs and inputs
        _version, *shape = _integers(file, 5)
        yield np.frombuffer(file.read(4 * int(np.prod(shape))), "<f4")


def _integers(file: io.BytesIO, count: int) -> list[int]:
    """Each is a byte that gives its length, and then that many, least first."""
    return [int.from_bytes(file.read(file.read(1)[0]), "little") for _ in range(count)]
