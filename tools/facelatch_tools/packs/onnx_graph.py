"""An ONNX graph under construction. Tensors are known by their names."""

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

    def encode(self, side_px: int, output: str) -> bytes:
        first = helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, [1, 3, side_px, side_px])
        flat = self.apply("Flatten", output)
        last = helper.make_tensor_value_info(flat, TensorProto.FLOAT, [1, "length"])
        graph = helper.make_graph(self._nodes, "embedder", [first], [last], self._constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        return bytes(model.SerializeToString())

    def _constant(self, values: Any) -> str:
        values = np.asarray(values)
        values = values.astype(np.float32) if values.dtype == np.float64 else values
        self._constants.append(numpy_helper.from_array(values, f"constant_{len(self._constants)}"))
        return str(self._constants[-1].name)
