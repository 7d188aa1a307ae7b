# SPDX-License-Identifier: LGPL-2.1-or-later
"""Writes small TensorFlow Lite graphs."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import numpy as np
import numpy.typing as npt
from flatbuffer_tables import Table, serialize

# -1 is a free dimension.
Shape = Sequence[int]

_TENSOR_TYPES = {
    "float32": 0,
    "float16": 1,
    "int32": 2,
    "uint8": 3,
    "int64": 4,
    "bool": 6,
    "int16": 7,
    "complex64": 8,
    "int8": 9,
    "float64": 10,
    "uint64": 12,
    "uint32": 15,
    "uint16": 16,
}


class Op(IntEnum):
    """The schema's BuiltinOperator."""

    ADD = 0
    CONV_2D = 3
    DEQUANTIZE = 6
    MUL = 18
    RESHAPE = 22
    CUSTOM = 32
    GATHER = 36
    MEAN = 40
    LESS = 58
    GREATER = 61
    REDUCE_MAX = 82
    GATHER_ND = 107
    WHERE = 109
    QUANTIZE = 114
    WHILE = 119


class Options(IntEnum):
    """The schema's BuiltinOptions."""

    CONV_2D = 1
    ADD = 11
    GATHER = 23
    REDUCER = 27
    WHILE = 93


class TfliteGraph:
    """A graph under construction. Tensors go by the numbers that the methods return."""

    def __init__(self, parent: "TfliteGraph | None" = None) -> None:
        """With a `parent` this is a further subgraph of its file, such as the body of a loop."""
        self._buffers: list[Table] = parent._buffers if parent else [{}]
        self._codes: list[Table] = parent._codes if parent else []
        self._graphs: list[TfliteGraph] = parent._graphs if parent else []
        self._tensors: list[Table] = []
        self._operators: list[Table] = []
        self._inputs: list[int] = []
        self.outputs: list[int] = []
        self._signatures: list[Table] = []
        self._metadata: list[Table] = []
        self.index = len(self._graphs)
        self.version = 3
        self._graphs.append(self)

    def tensor(
        self,
        name: str,
        dtype: npt.DTypeLike,
        shape: Shape,
        quantisation: tuple[float, int] | None = None,
    ) -> int:
        """`quantisation` is the scale and the zero point."""
        tensor: Table = {
            0: np.array([1 if size < 0 else size for size in shape], np.int32),
            1: np.int8(_TENSOR_TYPES[np.dtype(dtype).name]),
            3: name,
        }
        if -1 in shape:
            tensor[7] = np.array(shape, np.int32)
        self._tensors.append(tensor)
        if quantisation:
            self.quantise(len(self._tensors) - 1, *quantisation)
        return len(self._tensors) - 1

    def quantise(self, tensor: int, scale: float, zero_point: int) -> None:
        self._tensors[tensor][4] = {
            2: np.array([scale], np.float32),
            3: np.array([zero_point], np.int64),
        }

    def input(self, *tensor: Any) -> int:
        """Takes the arguments of tensor()."""
        self._inputs.append(self.tensor(*tensor))
        return self._inputs[-1]

    def output(self, *tensor: Any) -> int:
        """Takes the arguments of tensor()."""
        self.outputs.append(self.tensor(*tensor))
        return self.outputs[-1]

    def variable(self, *tensor: Any) -> int:
        """Takes the arguments of tensor()."""
        index = self.tensor(*tensor)
        self._tensors[index][5] = np.uint8(1)
        return index

    def constant(self, values: npt.ArrayLike, dtype: npt.DTypeLike) -> int:
        array = np.asarray(values, dtype)
        index = self.tensor(f"constant{len(self._buffers)}", dtype, array.shape)
        self._tensors[index][2] = np.uint32(len(self._buffers))
        self._buffers.append({0: np.frombuffer(array.tobytes(), np.uint8)})
        return index

    def op(
        self,
        code: int | str,
        inputs: Sequence[int],
        outputs: Sequence[int],
        options: tuple[Options, Table] | bytes | None = None,
        version: int = 1,
    ) -> None:
        """A string names a custom operator, whose options are bytes."""
        builtin = Op.CUSTOM if isinstance(code, str) else code
        entry: Table = {0: np.int8(min(builtin, 127)), 2: np.int32(version), 3: np.int32(builtin)}
        if isinstance(code, str):
            entry[1] = code
        if entry not in self._codes:
            self._codes.append(entry)
        operator: Table = {
            0: np.uint32(self._codes.index(entry)),
            1: np.array(inputs, np.int32),
            2: np.array(outputs, np.int32),
        }
        if isinstance(options, bytes):
            operator[5] = np.frombuffer(options, np.uint8)
        elif options:
            operator[3], operator[4] = np.uint8(options[0]), options[1]
        self._operators.append(operator)

    def signature(self, inputs: dict[str, int], outputs: dict[str, int]) -> None:
        """Gives the layers a second set of names, as TensorFlow 2's converter does."""

        def entries(tensors: dict[str, int]) -> list[Table]:
            return [{0: name, 1: np.uint32(index)} for name, index in sorted(tensors.items())]

        self._signatures.append({0: entries(inputs), 1: entries(outputs), 2: "serving_default"})

    def state_unit_range(self) -> None:
        """As OnnxGraph's, with the fields of metadata_schema.fbs."""
        normalisation: Table = {0: np.zeros(1, np.float32), 1: np.full(1, 255, np.float32)}
        content = serialize({3: [{2: [{4: [{0: np.uint8(1), 1: normalisation}]}]}]}, b"M001")
        self._metadata.append({0: "TFLITE_METADATA", 1: np.uint32(len(self._buffers))})
        self._buffers.append({0: np.frombuffer(content, np.uint8)})

    def serialize(self, weights_at: int = 0) -> bytes:
        """With `weights_at`, the weights follow the FlatBuffer from that offset on."""
        buffers, tail = self._buffers, b""
        if weights_at:
            buffers = [{}]
            for buffer in self._buffers[1:]:
                buffers.append({1: np.uint64(weights_at + len(tail)), 2: np.uint64(buffer[0].size)})
                tail += buffer[0].tobytes() + bytes(-buffer[0].size % 16)
        subgraphs: list[Table] = [
            {
                0: graph._tensors,
                1: np.array(graph._inputs, np.int32),
                2: np.array(graph.outputs, np.int32),
                3: graph._operators,
            }
            for graph in self._graphs
        ]
        model: Table = {
            0: np.uint32(self.version),
            1: self._codes,
            2: subgraphs,
            4: buffers,
            6: self._metadata,
            7: self._signatures,
        }
        return serialize(model, b"TFL3").ljust(weights_at, b"\0") + tail
