"""Write an ONNX graph as expressions."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from .cpu import session_options

OPSET = 17
_IR_VERSION = 8

Operand = str | float | Sequence[int] | np.ndarray
"""A tensor's name, or a constant: whole numbers in a list are indices, and anything else is float32."""


def folded(serialised: bytes, shape: Sequence[int] = ()) -> onnx.ModelProto:
    """With all arithmetic on weights done, and that on sizes too if the input's shape is given.

    ONNX Runtime's basic level does this, and leaves only standard operators.
    """
    with TemporaryDirectory() as folder:
        options = session_options(shape)
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(Path(folder, "folded.onnx"))
        onnxruntime.InferenceSession(serialised, options, ["CPUExecutionProvider"])
        model = onnx.load(options.optimized_model_filepath)
    del model.opset_import[:]
    model.opset_import.append(helper.make_opsetid("", OPSET))
    return model


class GraphBuilder:
    def __init__(self) -> None:
        self._graph = onnx.GraphProto(name="frame")

    def input(self, name: str, dtype: type, shape: Sequence[int]) -> str:
        self._graph.input.append(_described(name, dtype, shape))
        return name

    def output(self, name: str, dtype: type, shape: Sequence[int], value: str) -> None:
        next(node for node in self._graph.node if node.output[0] == value).output[0] = name
        self._graph.output.append(_described(name, dtype, shape))

    def __call__(self, operator: str, *operands: Operand, **attributes: Any) -> str:
        inputs = [operand if isinstance(operand, str) else self._constant(operand) for operand in operands]
        name = f"{operator}_{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def real(self, value: str) -> str:
        return self("Cast", value, to=TensorProto.FLOAT)

    def total(self, value: str) -> str:
        """Over the last axis, which is kept."""
        return self("ReduceSum", value, [-1])

    def every(self, *conditions: str) -> str:
        return conditions[0] if len(conditions) == 1 else self("And", conditions[0], self.every(*conditions[1:]))

    def _constant(self, value: Operand, dtype: type | None = None) -> str:
        array = np.atleast_1d(np.asarray(value, dtype or (np.int64 if isinstance(value, list) else np.float32)))
        name = f"constant_{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def network(self, serialised: bytes, inputs: dict[str, str], shape: Sequence[int], half: bool) -> str:
        """Add a model's network and return its logits, as float32.

        With `half` it runs in FP16 after its first layer with weights. That one standardises, by taking
        small differences of numbers that may not even fit in FP16.
        """
        graph = folded(serialised, shape).graph
        weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        names, unstandardised = {**inputs, "": ""}, set(inputs)
        for node in graph.node:
            early = not half or not unstandardised.isdisjoint(node.input)
            operands = []
            for place, name in enumerate(node.input):
                if name not in weights:
                    operands.append(names[name])
                    continue
                # Resize takes its scales as float32 whatever it resizes.
                halved = not early and weights[name].dtype == np.float32 and not (node.op_type == "Resize" and place)
                operands.append(self._constant(weights[name], np.float16 if halved else weights[name].dtype.type))
            (output,) = node.output
            names[output] = self(
                node.op_type, *operands, **{a.name: helper.get_attribute_value(a) for a in node.attribute}
            )
            if half and early and node.op_type in ("Conv", "Gemm", "MatMul"):
                names[output] = self("Cast", names[output], to=TensorProto.FLOAT16)
            elif early:
                unstandardised.add(output)
        return self.real(names["logits"])

    def serialised(self) -> bytes:
        model = helper.make_model(self._graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=_IR_VERSION)
        return model.SerializeToString()


def _described(name: str, dtype: type, shape: Sequence[int]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
