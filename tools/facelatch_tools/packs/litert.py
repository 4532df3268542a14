"""Writes a chain of convolutions as a LiteRT model with 8-bit weights and activations."""

from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from facelatch.frame import Array
from facelatch_tools.packs.convolutions import Convolution
from facelatch_tools.packs.quantization import FLOAT_LAYERS, activation_scale, quantized

_OPERATOR = schema.BuiltinOperator


def write_litert(side: int, layers: list[Convolution]) -> bytes:
    model = _Model()
    first = flow = model.tensor([1, side, side, 3])
    for number, layer in enumerate(layers):
        flow = _convolve(model, flow, layer, layers[number - 1] if number >= FLOAT_LAYERS else None)
        if layer.slopes is not None:  # in floats, as LiteRT's own 8-bit PReLU is very slow
            slopes = model.constant(layer.slopes.reshape(1, 1, -1))
            flow = model.apply(_OPERATOR.PRELU, [flow, slopes], model.shape(flow))
    return model.encode(first, flow)


def _convolve(model: "_Model", flow: int, layer: Convolution, before: Convolution | None) -> int:
    """It takes and gives floats, and works in 8 bits if it is told of the layer `before`."""
    scale = activation_scale(before) if before else None
    _, side, _, channels = model.shape(flow)
    if scale:
        flow = model.apply(_OPERATOR.QUANTIZE, [flow], model.shape(flow), scale)
    options = schema.DepthwiseConv2DOptionsT() if layer.depthwise else schema.Conv2DOptionsT()
    options.strideH = options.strideW = layer.stride
    options.depthMultiplier = 1
    options.padding = schema.Padding.VALID
    if layer.padding and layer.stride == 1:
        options.padding = schema.Padding.SAME
    elif layer.padding:  # with a stride, LiteRT's own padding is on the other side
        amounts = np.array([(0, 0), *[(layer.padding,) * 2] * 2, (0, 0)], np.int32)
        padded = [1, *[side + 2 * layer.padding] * 2, channels]
        flow = model.apply(_OPERATOR.PAD, [flow, model.constant(amounts)], padded, scale)

    outputs, _, kernel, _ = layer.weights.shape
    shape = [1, *[(side + 2 * layer.padding - kernel) // layer.stride + 1] * 2, outputs]
    code = _OPERATOR.DEPTHWISE_CONV_2D if layer.depthwise else _OPERATOR.CONV_2D
    order = (1, 2, 3, 0) if layer.depthwise else (0, 2, 3, 1)
    if not before:
        floats = (part.astype(np.float32) for part in (layer.weights.transpose(order), layer.bias))
        return model.apply(code, [flow, *map(model.constant, floats)], shape, None, options)
    kept = quantized(layer, before)
    weights = model.constant(kept.levels.transpose(order), kept.scales, order.index(0))
    inputs = [flow, weights, model.constant(kept.bias_levels, kept.bias_scales)]
    flow = model.apply(code, inputs, shape, activation_scale(layer), options)
    return model.apply(_OPERATOR.DEQUANTIZE, [flow], shape)


class _Model:
    """A LiteRT flatbuffer under construction. Tensors are known by their numbers."""

    def __init__(self) -> None:
        self._graph = schema.SubGraphT(tensors=[], operators=[])
        self._model = schema.ModelT(
            version=3, operatorCodes=[], subgraphs=[self._graph], buffers=[schema.BufferT()]
        )

    def shape(self, tensor: int) -> list[int]:
        return list(self._graph.tensors[tensor].shape)

    def tensor(self, shape: list[int], **fields: Any) -> int:
        self._graph.tensors.append(schema.TensorT(shape=shape, **fields))
        return len(self._graph.tensors) - 1

    def constant(self, values: Array, scales: Array | None = None, axis: int = 0) -> int:
        self._model.buffers.append(schema.BufferT(data=np.frombuffer(values.tobytes(), np.uint8)))
        return self.tensor(
            list(values.shape),
            type=getattr(schema.TensorType, values.dtype.name.upper()),
            buffer=len(self._model.buffers) - 1,
            quantization=None if scales is None else _scaled(scales.tolist(), axis),
        )

    def apply(
        self,
        code: int,
        inputs: list[int],
        shape: list[int],
        scale: float | None = None,
        options: Any = None,
    ) -> int:
        """The output is in 8 bits if it has a `scale`."""
        in_8_bits = {"type": schema.TensorType.INT8, "quantization": _scaled([scale])}
        codes, output = self._model.operatorCodes, self.tensor(shape, **in_8_bits if scale else {})
        codes.append(schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code))
        operator = schema.OperatorT(opcodeIndex=len(codes) - 1, inputs=inputs, outputs=[output])
        if options:
            kind = type(options).__name__.removesuffix("T")
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
            operator.builtinOptions = options
        self._graph.operators.append(operator)
        return output

    def encode(self, first: int, last: int) -> bytes:
        self._graph.inputs, self._graph.outputs = [first], [last]
        return encode(self._model)


def encode(model: Any) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def first_output_only(data: bytes) -> bytes:
    """Drop the layers that only a model's other outputs need."""
    model = schema.ModelT.InitFromPackedBuf(data, 0)
    graph = model.subgraphs[0]
    graph.outputs, needed, kept = graph.outputs[:1], {graph.outputs[0]}, []
    for operator in reversed(graph.operators):
        if needed.intersection(operator.outputs):
            needed.update(operator.inputs)
            kept.append(operator)
    graph.operators = kept[::-1]
    return encode(model)


def _scaled(scales: list[Any], axis: int = 0) -> Any:
    zeros = [0] * len(scales)
    return schema.QuantizationParametersT(scale=scales, zeroPoint=zeros, quantizedDimension=axis)
