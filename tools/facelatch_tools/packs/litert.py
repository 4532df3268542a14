"""Writes a chain of convolutions as a LiteRT model in floats."""

from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from facelatch.frame import Array
from facelatch_tools.packs.convolutions import Convolution

_OPERATOR = schema.BuiltinOperator


def write_litert(side: int, layers: list[Convolution]) -> bytes:
    model = _Model()
    first = flow = model.tensor([1, side, side, 3])
    for layer in layers:
        flow = _convolve(model, flow, layer)
        if layer.slopes is not None:
            slopes = model.constant(layer.slopes.reshape(1, 1, -1))
            flow = model.apply(_OPERATOR.PRELU, [flow, slopes], model.shape(flow))
    return model.encode(first, flow)


def _convolve(model: "_Model", flow: int, layer: Convolution) -> int:
    _, side, _, channels = model.shape(flow)
    options = schema.DepthwiseConv2DOptionsT() if layer.depthwise else schema.Conv2DOptionsT()
    options.strideH = options.strideW = layer.stride
    options.depthMultiplier = 1
    options.padding = schema.Padding.VALID
    if layer.padding and layer.stride == 1:
        options.padding = schema.Padding.SAME
    elif layer.padding:  # with a stride, LiteRT's own padding is on the other side
        amounts = np.array([(0, 0), *[(layer.padding,) * 2] * 2, (0, 0)], np.int32)
        padded = [1, *[side + 2 * layer.padding] * 2, channels]
        flow = model.apply(_OPERATOR.PAD, [flow, model.constant(amounts)], padded)

    outputs, _, kernel, _ = layer.weights.shape
    shape = [1, *[(side + 2 * layer.padding - kernel) // layer.stride + 1] * 2, outputs]
    code = _OPERATOR.DEPTHWISE_CONV_2D if layer.depthwise else _OPERATOR.CONV_2D
    order = (1, 2, 3, 0) if layer.depthwise else (0, 2, 3, 1)
    floats = (part.astype(np.float32) for part in (layer.weights.transpose(order), layer.bias))
    return model.apply(code, [flow, *map(model.constant, floats)], shape, options)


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

    def constant(self, values: Array) -> int:
        self._model.buffers.append(buffer_of(values))
        kind = getattr(schema.TensorType, values.dtype.name.upper())
        return self.tensor(list(values.shape), type=kind, buffer=len(self._model.buffers) - 1)

    def apply(self, code: int, inputs: list[int], shape: list[int], options: Any = None) -> int:
        codes, output = self._model.operatorCodes, self.tensor(shape)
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


def buffer_of(values: Array) -> Any:
    return schema.BufferT(data=np.frombuffer(values.tobytes(), np.uint8))


def encode(model: Any) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
