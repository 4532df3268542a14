"""Writes a chain of convolutions as an ONNX model, in 8 bits or in floats."""

from itertools import pairwise
from typing import Any

import numpy as np

from facelatch_tools.packs.convolutions import Convolution
from facelatch_tools.packs.onnx_graph import INPUT, Graph
from facelatch_tools.packs.quantization import FLOAT_LAYERS, Quantized, activation_scale, quantized

_ZERO = np.uint8(128)
# On x86 without VNNI, ONNX Runtime adds pairs of products in 16 bits, which larger levels overflow.
_TOP_DENSE_LEVEL = 63


def write_float_onnx(side: int, layers: list[Convolution]) -> bytes:
    """The larger layers' weights are stored in 8 bits, and expanded when it is loaded."""
    graph, flow = Graph(), INPUT
    for number, layer in enumerate(layers):
        weights: Any = layer.weights
        if number >= FLOAT_LAYERS and not layer.depthwise:
            stored = quantized(layer, layers[number - 1])
            weights = graph.apply("DequantizeLinear", stored.levels, stored.scales, axis=0)
        flow = _float_layer(graph, flow, layer, weights)
    return graph.encode({INPUT: [1, 3, side, side]}, flow)


def write_int8_onnx(side: int, layers: list[Convolution]) -> bytes:
    graph, flow = Graph(), INPUT
    for layer in layers[:FLOAT_LAYERS]:
        flow = _float_layer(graph, flow, layer, layer.weights)
    flow = graph.apply("QuantizeLinear", flow, activation_scale(layers[FLOAT_LAYERS - 1]), _ZERO)
    for before, layer in pairwise(layers[FLOAT_LAYERS - 1 :]):
        kept = quantized(layer, before, 127 if layer.depthwise else _TOP_DENSE_LEVEL)
        scales = activation_scale(before), (scale := activation_scale(layer))
        flow = _int8_convolution(graph, flow, kept, scales, _geometry(layer))
        if layer.slopes is not None:
            # There is no 8-bit PReLU. It is the larger of x and slope * x, for slopes up to 1.
            if layer.slopes.max() > 1:
                raise ValueError("a PReLU's slope is over 1")
            signs, sizes = np.sign(layer.slopes), np.maximum(np.abs(layer.slopes), 1e-4)
            levels = (signs * 127).astype(np.int8).reshape(-1, 1, 1, 1)
            slopes = Quantized(levels, sizes / 127, np.zeros(len(sizes), np.int32), sizes)
            sloped = _int8_convolution(graph, flow, slopes, (scale, scale), {"group": len(sizes)})
            flow = graph.apply("Max", flow, sloped)
    flow = graph.apply("DequantizeLinear", flow, scale, _ZERO)
    return graph.encode({INPUT: [1, 3, side, side]}, flow)


def _float_layer(graph: Graph, flow: str, layer: Convolution, weights: Any) -> str:
    flow = graph.apply("Conv", flow, weights, layer.bias, **_geometry(layer))
    if layer.slopes is None:
        return flow
    # ONNX Runtime's own PReLU would take longer than all the convolutions.
    parts = (flow, layer.slopes), (graph.apply("Relu", flow), 1 - layer.slopes)
    scaled = (
        graph.apply("Conv", part, gains.reshape(-1, 1, 1, 1), group=len(gains))
        for part, gains in parts
    )
    return graph.apply("Add", *scaled)


def _int8_convolution(
    graph: Graph, flow: str, kept: Quantized, scales: tuple[float, float], geometry: dict[str, Any]
) -> str:
    """`scales` are the input's and the output's."""
    weights = kept.levels, kept.scales, np.zeros(len(kept.scales), np.int8)
    given = flow, scales[0], _ZERO, *weights, scales[1], _ZERO, kept.bias_levels
    return graph.apply("QLinearConv", *given, **geometry)


def _geometry(layer: Convolution) -> dict[str, object]:
    groups = len(layer.weights) if layer.depthwise else 1
    return {"strides": [layer.stride] * 2, "pads": [layer.padding] * 4, "group": groups}
