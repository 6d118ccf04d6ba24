"""An ONNX graph, written as one would write the formula."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

ML = "ai.onnx.ml"
OPSETS, IR_VERSION = {"": 20, ML: 3}, 9  # the first with regular expressions: onnxruntime 1.17
TYPES = {"f": onnx.TensorProto.FLOAT, "i": onnx.TensorProto.INT64, "b": onnx.TensorProto.BOOL}

Value = str  # a tensor's name


class Graph:
    def __init__(self, taken: list[str]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.prefix = "_"
        while any(name.startswith(self.prefix) for name in taken):
            self.prefix += "_"

    def __call__(self, operator: str, *inputs: Any, to_name: str = "", **attributes: Any) -> Value:
        """Add a node. An input that is no tensor's name is a constant, and a float a double."""
        names = [one if isinstance(one, Value) else self.constant(one) for one in inputs]
        output = to_name or f"{self.prefix}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def constant(self, values: Any) -> Value:
        name = f"{self.prefix}c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def single(self, value: Value, to_name: str = "") -> Value:
        return self("Cast", value, to=onnx.TensorProto.FLOAT, to_name=to_name)

    def double(self, value: Value) -> Value:
        return self("Cast", value, to=onnx.TensorProto.DOUBLE)

    def whole(self, value: Value) -> Value:
        return self("Cast", value, to=onnx.TensorProto.INT64)

    def affine(self, value: Value, matrix: Any, offset: Any) -> Value:
        product = self("MatMul", value, np.asarray(matrix, float))
        return self("Add", product, np.asarray(offset, float))

    def clip(self, value: Value, low: Any, high: Any) -> Value:
        return self("Min", self("Max", value, np.asarray(low, float)), np.asarray(high, float))

    def model(
        self, inputs: dict[str, str], outputs: dict[str, tuple[str, list[int]]]
    ) -> onnx.ModelProto:
        """Types are NumPy's kinds, and an output's shape is what follows its rows."""

        def declared(name: str, kind: str, shape: list[int]) -> onnx.ValueInfoProto:
            type_ = TYPES.get(kind, onnx.TensorProto.STRING)
            return helper.make_tensor_value_info(name, type_, ["rows", *shape])

        graph = helper.make_graph(
            self.nodes,
            "model",
            [declared(name, kind, [1]) for name, kind in inputs.items()],
            [declared(name, *form) for name, form in outputs.items()],
            self.constants,
        )
        opsets = [helper.make_opsetid(*pair) for pair in OPSETS.items()]
        return helper.make_model(
            graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="etabli"
        )
