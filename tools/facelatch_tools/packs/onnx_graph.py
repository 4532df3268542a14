"""An ONNX graph under construction. Tensors are known by their names."""

from functools import partial
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

INPUT = "pixels"


class Graph:
    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def apply(self, operator: str, *inputs: Any, **options: Any) -> str:
        """An input is a tensor's name, or a constant."""
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        output = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **options))
        return output

    def apply_for_two(self, operator: str, *inputs: Any, **options: Any) -> tuple[str, str]:
        """For an operator with two outputs."""
        first = self.apply(operator, *inputs, **options)
        self._nodes[-1].output.append(second := f"{first}_second")
        return first, second

    def encode(self, inputs: dict[str, list[int]], output: str) -> bytes:
        """It takes floats of the given shapes, and gives one row."""
        floats = partial(helper.make_tensor_value_info, elem_type=TensorProto.FLOAT)
        given = [floats(name, shape=shape) for name, shape in inputs.items()]
        last = floats(self.apply("Flatten", output), shape=[1, "length"])
        graph = helper.make_graph(self._nodes, "facelatch", given, [last], self._constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
        model = helper.make_model(graph, opset_imports=versions, ir_version=8)
        return bytes(model.SerializeToString())

    def _constant(self, values: Any) -> str:
        values = np.asarray(values)
        values = values.astype(np.float32) if values.dtype == np.float64 else values
        self._constants.append(numpy_helper.from_array(values, f"constant_{len(self._constants)}"))
        return str(self._constants[-1].name)
