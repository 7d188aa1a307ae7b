/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-protobuf.h"

enum {
  WIRE_VARINT = 0,
  WIRE_FIXED64 = 1,
  WIRE_DELIMITED = 2,
  WIRE_FIXED32 = 5,
};

gboolean
tpu_proto_take_varint (TpuProto *bytes, guint64 *value)
{
  *value = 0;
  for (guint shift = 0; shift < 64 && bytes->size > 0; shift += 7) {
    guint8 byte = *bytes->data++;

    bytes->size--;
    *value |= (guint64) (byte & 0x7f) << shift;
    if (byte < 0x80)
      return TRUE;
  }
  return FALSE;
}

gboolean
tpu_proto_take_field (TpuProto *message, TpuProtoField *field)
{
  TpuProto rest = *message;
  guint64 key, size;

  if (!tpu_proto_take_varint (&rest, &key) || key >> 3 == 0)
    return FALSE;
  *field = (TpuProtoField){ .number = key >> 3 };

  switch (key & 7) {
    case WIRE_VARINT: {
      TpuProto after = rest;
      if (!tpu_proto_take_varint (&after, &field->value))
        return FALSE;
      size = rest.size - after.size;
      break;
    }
    case WIRE_FIXED64:
      size = 8;
      break;
    case WIRE_FIXED32:
      size = 4;
      break;
    case WIRE_DELIMITED:
      if (!tpu_proto_take_varint (&rest, &size))
        return FALSE;
      field->delimited = TRUE;
      break;
    default:
      return FALSE;
  }
  if (size > rest.size)
    return FALSE;

  field->bytes = (TpuProto){ rest.data, size };
  *message = (TpuProto){ rest.data + size, rest.size - size };
  return TRUE;
}

gboolean
tpu_proto_take (TpuProto *message, guint number, TpuProto *bytes)
{
  TpuProtoField field;

  while (tpu_proto_take_field (message, &field)) {
    if (field.number == number) {
      *bytes = field.bytes;
      return TRUE;
    }
  }
  return FALSE;
}

TpuProto
tpu_proto_get_nth (TpuProto message, guint number, guint index)
{
  TpuProto bytes;

  while (tpu_proto_take (&message, number, &bytes)) {
    if (index-- == 0)
      return bytes;
  }
  return (TpuProto){ 0 };
}

TpuProto
tpu_proto_get (TpuProto message, guint number)
{
  return tpu_proto_get_nth (message, number, 0);
}

gint64
tpu_proto_get_int (TpuProto message, guint number)
{
  TpuProto bytes = tpu_proto_get (message, number);
  guint64 value;

  return tpu_proto_take_varint (&bytes, &value) ? (gint64) value : 0;
}

TpuProto
tpu_proto_find (TpuProto parent, guint number, guint key, TpuProto name)
{
  TpuProto child;

  while (name.size > 0 && tpu_proto_take (&parent, number, &child)) {
    if (tpu_proto_equal (tpu_proto_get (child, key), name))
      return child;
  }
  return (TpuProto){ 0 };
}

gboolean
tpu_proto_equal (TpuProto a, TpuProto b)
{
  return a.size == b.size && (a.size == 0 || memcmp (a.data, b.data, a.size) == 0);
}

TpuProto
tpu_proto_from_string (const gchar *text)
{
  return (TpuProto){ (const guint8 *) text, strlen (text) };
}

TpuProto
tpu_proto_from_bytes (GBytes *bytes)
{
  return (TpuProto){ g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes) };
}

gboolean
tpu_proto_is (TpuProto bytes, const gchar *text)
{
  return tpu_proto_equal (bytes, tpu_proto_from_string (text));
}

gchar *
tpu_proto_to_string (TpuProto bytes)
{
  return bytes.size > 0 ? g_utf8_make_valid ((const gchar *) bytes.data, bytes.size)
                        : g_strdup ("");
}
