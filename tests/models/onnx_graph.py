# SPDX-License-Identifier: LGPL-2.1-or-later
"""Writes small ONNX graphs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
from onnx import helper, numpy_helper

# A string names a free dimension, and None leaves it unnamed.
Shape = Sequence[int | str | None]


def _value_info(name: str, dtype: npt.DTypeLike, shape: Shape | None) -> Any:
    element_type = numpy_helper.from_array(np.empty(0, dtype)).data_type
    return helper.make_tensor_value_info(name, element_type, shape)


class OnnxGraph:
    """A graph under construction. Values are referred to by the names that the methods return."""

    def __init__(self, name: str = "graph") -> None:
        self.proto = helper.make_graph([], name, [], [])
        self.properties: dict[str, str] = {}
        # Stated, so that the files are the same with any version of the onnx package.
        self.ir_version = 7
        self.opsets = {"": 13}

    def input(self, name: str, dtype: npt.DTypeLike, shape: Shape | None) -> str:
        """A shape of None leaves even the rank open."""
        self.proto.input.append(_value_info(name, dtype, shape))
        return name

    def state_unit_range(self) -> None:
        """A float classifier, embedder or segmenter that states no range is refused."""
        self.properties["Image.NominalPixelRange"] = "Normalized_0_1"

    def constant(self, values: npt.ArrayLike, dtype: npt.DTypeLike) -> str:
        name = f"{self.proto.name}/constant{len(self.proto.initializer)}"
        self.proto.initializer.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def op(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        """Adds an operator with one result."""
        name = f"{self.proto.name}/{op_type}{len(self.proto.node)}"
        self.proto.node.append(helper.make_node(op_type, inputs, [name], name, **attributes))
        return name

    def output(self, name: str, value: str, dtype: npt.DTypeLike, shape: Shape | None) -> str:
        """Makes `value` an output. From here on it goes by `name`."""
        if not any(value in node.output for node in self.proto.node):
            value = self.op("Identity", value)
        for node in self.proto.node:
            for names in (node.input, node.output):
                names[:] = [name if other == value else other for other in names]
        self.proto.output.append(_value_info(name, dtype, shape))
        return name

    def serialize(self) -> bytes:
        model = onnx.ModelProto(ir_version=self.ir_version, graph=self.proto)
        for domain, version in self.opsets.items():
            model.opset_import.append(helper.make_opsetid(domain, version))
        helper.set_model_props(model, self.properties)
        return bytes(model.SerializeToString())
