# SPDX-License-Identifier: LGPL-2.1-or-later
"""Writes tiny Edge TPU packages. Their instructions are noise: only the emulator runs them."""

import hashlib
import struct
from collections.abc import Sequence
from enum import IntEnum

import numpy as np
import numpy.typing as npt
from flatbuffer_tables import Table, serialize

OPERATOR = "edgetpu-custom-op"
PARAMETERS_SIZE = 96
SCRATCH_SIZE = 2048


class Target(IntEnum):
    OUTPUT = 0
    INPUT = 1
    PARAMETERS = 2
    SCRATCH = 3


class Kind(IntEnum):
    STAND_ALONE = 0
    CACHING = 1
    EXECUTION_ONLY = 2


class DataType(IntEnum):
    UINT8 = 0
    UINT16 = 1
    FLOAT32 = 5
    INT8 = 8
    INT16 = 9


INSTRUCTIONS: Table = {0: np.uint8(2), 1: {0: np.int32(0)}}
INTERRUPT: Table = {0: np.uint8(3), 1: {0: np.int16(0)}}
FENCE: Table = {0: np.uint8(4), 1: {}}


def _bytes(data: bytes) -> npt.NDArray[np.uint8]:
    return np.frombuffer(data, np.uint8)


def ints(*values: int) -> npt.NDArray[np.int32]:
    return np.array(values, np.int32)


def box(*ranges: tuple[int, int]) -> Table:
    """Each range is the first and the last position in one dimension."""
    return {0: np.array([first | last << 32 for first, last in ranges], np.int64)}


def layer(name: str, extent: Sequence[int], size: int, data_type: int = DataType.UINT8) -> Table:
    """`extent` is y, x and z, and `size` the padded one."""
    y, x, z = (np.int32(value) for value in extent)
    numerics = {0: np.int32(0), 1: np.float32(1 / 256)}
    return {0: name, 1: np.int32(size), 2: y, 3: x, 4: z, 5: numerics, 6: np.int16(data_type)}


def laid_out(layout: Table) -> Table:
    """The fields that give a layer its tiles or slices."""
    return {7: np.uint8(1), 8: layout}


def move(target: Target, size: int, name: str = "", offset: int = 0, element: int = 0) -> Table:
    meta = {0: np.int16(target), 1: np.int32(element), 2: name}
    data = {0: meta, 1: np.int32(offset), 2: np.int32(size)}
    return {0: np.uint8(1), 1: data, 2: np.int16(target == Target.OUTPUT)}


def whole(target: Target, moved: Table, element: int = 0) -> Table:
    return move(target, int(moved[1]) * int(moved.get(9, 1)), moved[0], element=element)


def hints(*middle: Table) -> Table:
    return {0: [INSTRUCTIONS, *middle, INTERRUPT], 1: np.uint8(1)}


def address_field(bit: int, half: int) -> Table:
    return {0: {0: np.int16(Target.PARAMETERS), 3: np.int16(half)}, 1: np.int32(bit)}


def executable(
    name: str, kind: Kind, token: int, inputs: Sequence[Table] = (), outputs: Sequence[Table] = ()
) -> Table:
    """It sends its parameters if it has any, then each input, and reads each output."""
    instructions = bytes(16) + hashlib.sha256(f"{name}{kind}".encode()).digest()
    moves = [whole(Target.INPUT, each) for each in inputs]
    moves += [whole(Target.OUTPUT, each) for each in outputs]
    if kind != Kind.EXECUTION_ONLY:
        moves.insert(0, move(Target.PARAMETERS, PARAMETERS_SIZE))
    return {
        3: np.int32(1),
        4: np.int32(SCRATCH_SIZE),
        5: [{0: _bytes(instructions), 1: [address_field(6, 0), address_field(70, 1)]}],
        6: _bytes(bytes(range(PARAMETERS_SIZE))),
        7: hints(*moves),
        8: list(inputs),
        9: list(outputs),
        10: "beagle",
        13: np.int16(kind),
        14: np.uint64(token),
    }


def options(executables: Sequence[Table | bytes], fields: Table | None = None) -> bytes:
    """The operator's FlexBuffers map, whose key "4" is the package. `fields` replace its own."""
    written = [e if isinstance(e, bytes) else serialize(e, b"EXEC") for e in executables]
    multi = serialize({0: [_bytes(each) for each in written]}, b"MULT")
    package = serialize({0: np.int32(13), 1: _bytes(multi)} | (fields or {}), b"DWN1")

    # Offsets lead backwards, and all numbers here have four bytes.
    head = b"4\0\0\0" + struct.pack("<I", len(package)) + package + bytes(4 - len(package) % 4)
    keys = len(head) + 4
    string_type, map_type = 5 << 2 | 2, 9 << 2 | 2
    tail = struct.pack("<IIIIIIB3xI", 1, keys, 4, 4, 1, keys + 16 - 8, string_type, 8)
    return head + tail + bytes([map_type, 4])
