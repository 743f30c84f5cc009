"""Writes ONNX graphs that every supported onnxruntime loads."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import AttributeProto, NodeProto, TensorProto, helper, numpy_helper

ML_DOMAIN = "ai.onnx.ml"
_OPERATOR_SETS = {"": 17, ML_DOMAIN: 3}
_IR_VERSION = 8


class GraphWriter:
    """Adds one node per call, and returns the name of its result. Numbers and arrays become constants.

    The last digit of onnxruntime's own ReduceSum, Elu, Softplus and Sqrt can depend on a row's place in its batch, so
    there are methods to use instead.
    """

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def __call__(self, operator: str, *inputs: str | float | np.ndarray, domain: str = "", **attributes: Any) -> str:
        result = f"{operator}_{len(self._nodes)}"
        # onnxruntime 1.19 refuses a graph in which it has fused unnamed nodes twice.
        node = helper.make_node(operator, [self._name(value) for value in inputs], [result], result, domain=domain)
        node.attribute.extend(_attribute(name, value) for name, value in attributes.items())
        self._nodes.append(node)
        return result

    def affine(self, x: str, weights: np.ndarray, bias: np.ndarray) -> str:
        return self("Gemm", x, weights, bias)

    def row_sums(self, x: str, width: int, factor: float = 1.0) -> str:
        """(n, 1)."""
        return self("MatMul", x, np.full((width, 1), factor))

    def elu(self, x: str) -> str:
        """By exp(x) - 1 = 2 t / (1 - t), where t = tanh(x / 2)."""
        half = self("Tanh", self("Mul", self("Min", x, 0.0), 0.5))
        return self("Add", self("Relu", x), self("Div", self("Add", half, half), self("Sub", 1.0, half)))

    def softplus(self, x: str) -> str:
        excess = self("Log", self("Add", self._double(1.0), self("Exp", self("Neg", self("Abs", self._double(x))))))
        return self("Add", self("Relu", x), self("Cast", excess, to=TensorProto.FLOAT))

    def sqrt(self, x: str) -> str:
        return self("Cast", self("Sqrt", self._double(x)), to=TensorProto.FLOAT)

    def columns(self, x: str, start: int, stop: int) -> str:
        return self("Slice", x, np.array([start]), np.array([stop]), np.array([1]))

    def vector(self, column: str) -> str:
        """From (n, 1) to (n,)."""
        return self("Squeeze", column, np.array([1]))

    def serialise(self, name: str, inputs: Mapping[str, int], outputs: Mapping[str, tuple[str, int | None]]) -> bytes:
        """`inputs` gives each name's width; `outputs` each name's node and width, which is None for a vector."""
        renames = [helper.make_node("Identity", [node], [output]) for output, (node, _) in outputs.items()]
        graph = helper.make_graph(
            self._nodes + renames,
            name,
            [_rows_of(name, width) for name, width in inputs.items()],
            [_rows_of(name, width) for name, (_, width) in outputs.items()],
            self._constants,
        )
        operator_sets = [helper.make_opsetid(*entry) for entry in _OPERATOR_SETS.items()]
        model = helper.make_model(graph, opset_imports=operator_sets, ir_version=_IR_VERSION, producer_name="ueba")
        return model.SerializeToString()

    def _double(self, value: str | float) -> str:
        return self("Cast", value, to=TensorProto.DOUBLE)

    def _name(self, value: str | float | np.ndarray) -> str:
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self._constants.append(numpy_helper.from_array(array, f"constant_{len(self._constants)}"))
        return self._constants[-1].name


def _rows_of(name: str, width: int | None) -> Any:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows"] if width is None else ["rows", width])


def _attribute(name: str, value: Any) -> AttributeProto:
    if not isinstance(value, np.ndarray):
        return helper.make_attribute(name, value)
    # make_attribute would check the type of each of a forest's nodes.
    kind = {"f": "floats", "i": "ints", "S": "strings"}[value.dtype.kind]
    return AttributeProto(name=name, type=getattr(AttributeProto, kind.upper()), **{kind: value.tolist()})
