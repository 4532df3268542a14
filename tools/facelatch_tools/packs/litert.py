"""Writes a chain of convolutions as a LiteRT model that multiplies in 8 bits.

The dense convolutions, which are nearly all of the work, get 8-bit weights. LiteRT then brings
each one's input to 8 bits as it runs, so no calibration pictures are needed. The depthwise ones
and the PReLUs stay in floats: LiteRT has no fast 8-bit PReLU.
"""

from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from facelatch.frame import Array
from facelatch_tools.packs.convolutions import Convolution

_OPERATOR = schema.BuiltinOperator
_TYPES = {"float32": "FLOAT32", "int8": "INT8", "int32": "INT32"}


def write_litert(side: int, layers: list[Convolution]) -> bytes:
    model = _Model()
    first = flow = model.tensor([1, side, side, 3])
    for number, layer in enumerate(layers):
        outputs, inputs, kernel, _ = layer.weights.shape
        options = schema.DepthwiseConv2DOptionsT() if layer.depthwise else schema.Conv2DOptionsT()
        options.strideH = options.strideW = layer.stride
        options.depthMultiplier = 1
        options.padding = schema.Padding.VALID
        if layer.padding and layer.stride == 1:
            options.padding = schema.Padding.SAME
        elif layer.padding:  # with a stride, LiteRT's own padding is on the other side
            amounts = np.array([(0, 0), *[(layer.padding,) * 2] * 2, (0, 0)], np.int32)
            padded = [1, *[side + 2 * layer.padding] * 2, outputs if layer.depthwise else inputs]
            flow = model.apply(_OPERATOR.PAD, [flow, model.constant(amounts)], padded)
        side = (side + 2 * layer.padding - kernel) // layer.stride + 1
        weights = layer.weights.astype(np.float32).transpose(0, 2, 3, 1)
        if layer.depthwise:
            code, kept = _OPERATOR.DEPTHWISE_CONV_2D, model.constant(weights.swapaxes(0, 3))
        else:  # the first layer is small, and sees the pixels themselves
            code, kept = _OPERATOR.CONV_2D, (model.quantized if number else model.constant)(weights)
        shape, bias = [1, side, side, outputs], model.constant(layer.bias.astype(np.float32))
        flow = model.apply(code, [flow, kept, bias], shape, options)
        if layer.slopes is not None:
            slopes = model.constant(layer.slopes.reshape(1, 1, -1))
            flow = model.apply(_OPERATOR.PRELU, [flow, slopes], shape)
    return model.encode(first, flow)


class _Model:
    """A LiteRT flatbuffer under construction. Tensors are known by their numbers."""

    def __init__(self) -> None:
        self._graph = schema.SubGraphT(tensors=[], operators=[])
        self._model = schema.ModelT(
            version=3, operatorCodes=[], subgraphs=[self._graph], buffers=[schema.BufferT()]
        )

    def tensor(self, shape: list[int], **fields: Any) -> int:
        self._graph.tensors.append(schema.TensorT(shape=shape, **fields))
        return len(self._graph.tensors) - 1

    def constant(self, values: Array, **fields: Any) -> int:
        self._model.buffers.append(schema.BufferT(data=np.frombuffer(values.tobytes(), np.uint8)))
        kind, buffer = _TYPES[values.dtype.name], len(self._model.buffers) - 1
        shape = list(values.shape)
        return self.tensor(shape, type=getattr(schema.TensorType, kind), buffer=buffer, **fields)

    def quantized(self, weights: Array) -> int:
        """With a scale for each output channel."""
        scales = np.maximum(np.abs(weights).max(axis=(1, 2, 3)), 1e-6) / 127
        levels = np.rint(weights / scales.reshape(-1, 1, 1, 1)).astype(np.int8)
        how = schema.QuantizationParametersT(scale=scales.tolist(), zeroPoint=[0] * len(scales))
        return self.constant(levels, quantization=how)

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
        builder = flatbuffers.Builder()
        builder.Finish(self._model.Pack(builder), b"TFL3")
        return bytes(builder.Output())
