# SPDX-License-Identifier: LGPL-2.1-or-later
"""Writes a FlatBuffer from nested dictionaries, with no generated code."""

import struct
from typing import Any

import flatbuffers
import numpy as np

# From a field's position in the schema to a NumPy scalar or vector, a string, a table or a list
# of tables.
Table = dict[int, Any]

_VECTOR_ALIGNMENT = 16


def _write(builder: Any, value: Any) -> int:
    if isinstance(value, str):
        return int(builder.CreateString(value))
    if isinstance(value, np.ndarray):
        builder.Prep(_VECTOR_ALIGNMENT, value.nbytes)
        return int(builder.CreateNumpyVector(value))
    if isinstance(value, list):
        offsets = [_write(builder, item) for item in value]
        builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            builder.PrependUOffsetTRelative(offset)
        return int(builder.EndVector())

    children = {
        slot: _write(builder, field)
        for slot, field in value.items()
        if not isinstance(field, np.generic)
    }
    builder.StartObject(max(value, default=-1) + 1)
    for slot, field in value.items():
        if slot in children:
            builder.PrependUOffsetTRelativeSlot(slot, children[slot], 0)
        else:
            getattr(builder, f"Prepend{field.dtype.name.capitalize()}")(field.item())
            builder.Slot(slot)
    return int(builder.EndObject())


def serialize(root: Table, identifier: bytes) -> bytes:
    builder = flatbuffers.Builder(1024)
    builder.Finish(_write(builder, root), identifier)
    return bytes(builder.Output())


def share_first_entry(buffer: bytes, *fields: int) -> bytes:
    """Makes every entry of a list of tables lead to its first.

    The list is the last of `fields`, each in the first table of the list before it.
    """
    data = bytearray(buffer)
    start = 0
    for field in fields:
        table = flatbuffers.table.Table(data, start + struct.unpack_from("<I", data, start)[0])
        start = table.Vector(table.Offset(4 + 2 * field))
    count, first = struct.unpack_from("<II", data, start - 4)
    for index in range(count):
        struct.pack_into("<I", data, start + 4 * index, first - 4 * index)
    return bytes(data)
