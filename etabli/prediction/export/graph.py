"""A builder of ONNX graphs, in which each operator is written as a function call."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

ML = "ai.onnx.ml"
# These are the first versions that have regular expressions. They need onnxruntime 1.17.
OPSETS, IR_VERSION = {"": 20, ML: 3}, 9
TYPES = {"f": onnx.TensorProto.FLOAT, "i": onnx.TensorProto.INT64, "b": onnx.TensorProto.BOOL}

Value = str  # a tensor's name


class Graph:
    """An ONNX graph under construction. Its generated names avoid the `taken` ones."""

    def __init__(self, taken: list[str]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.prefix = "_"
        while any(name.startswith(self.prefix) for name in taken):
            self.prefix += "_"

    def __call__(self, operator: str, *inputs: Any, to_name: str = "", **attributes: Any) -> Value:
        """Add a node and return the name of its output.

        An input that is not a tensor's name becomes a constant. A Python float becomes a double.
        """
        names = [
            operand if isinstance(operand, Value) else self.constant(operand) for operand in inputs
        ]
        output = to_name or f"{self.prefix}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def constant(self, values: Any) -> Value:
        """Add a constant tensor and return its name."""
        name = f"{self.prefix}c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def single(self, value: Value, to_name: str = "") -> Value:
        """Cast a tensor to single precision."""
        return self("Cast", value, to=onnx.TensorProto.FLOAT, to_name=to_name)

    def double(self, value: Value) -> Value:
        """Cast a tensor to double precision."""
        return self("Cast", value, to=onnx.TensorProto.DOUBLE)

    def whole(self, value: Value) -> Value:
        """Cast a tensor to 64-bit integers."""
        return self("Cast", value, to=onnx.TensorProto.INT64)

    def affine(self, value: Value, matrix: Any, offset: Any) -> Value:
        """Add the nodes for `value @ matrix + offset`."""
        product = self("MatMul", value, np.asarray(matrix, float))
        return self("Add", product, np.asarray(offset, float))

    def clip(self, value: Value, low: Any, high: Any) -> Value:
        """Add the nodes that limit a tensor to the range from `low` to `high`."""
        return self("Min", self("Max", value, np.asarray(low, float)), np.asarray(high, float))

    def model(
        self, inputs: dict[str, str], outputs: dict[str, tuple[str, list[int]]]
    ) -> onnx.ModelProto:
        """Return the finished ONNX model, with these inputs and outputs.

        Types are given as NumPy's `dtype.kind`. An output's shape leaves out the first axis, the
        rows.
        """

        def declared(name: str, kind: str, shape: list[int]) -> onnx.ValueInfoProto:
            """Declare an input or output whose first axis is the rows."""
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
