/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-onnx-write.h"

#define WIRE_VARINT 0
#define WIRE_DELIMITED 2

static void
write_varint (GByteArray *out, guint64 value)
{
  do {
    guint8 byte = (value & 0x7f) | (value > 0x7f ? 0x80 : 0);

    g_byte_array_append (out, &byte, 1);
  } while (value >>= 7);
}

void
tpu_onnx_write_number (GByteArray *out, guint64 number, guint64 value)
{
  write_varint (out, number << 3 | WIRE_VARINT);
  write_varint (out, value);
}

void
tpu_onnx_write_bytes (GByteArray *out, guint64 number, TpuProto bytes)
{
  write_varint (out, number << 3 | WIRE_DELIMITED);
  write_varint (out, bytes.size);
  g_byte_array_append (out, bytes.data, bytes.size);
}

void
tpu_onnx_write_message (GByteArray *out, guint64 number, GByteArray *message)
{
  tpu_onnx_write_bytes (out, number, (TpuProto){ message->data, message->len });
  g_byte_array_unref (message);
}

GByteArray *
tpu_onnx_replace_child (TpuProto parent, TpuProto child, GByteArray *content)
{
  GByteArray *out = g_byte_array_sized_new (parent.size - child.size + content->len);
  TpuProto rest = parent;
  const guint8 *key = rest.data;
  TpuProtoField field = { 0 };

  while (tpu_proto_take_field (&rest, &field) && field.bytes.data != child.data)
    key = rest.data;
  g_byte_array_append (out, parent.data, key - parent.data);
  tpu_onnx_write_message (out, field.number, content);
  g_byte_array_append (out, rest.data, rest.size);
  return out;
}
