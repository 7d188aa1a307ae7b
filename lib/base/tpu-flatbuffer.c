/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-flatbuffer.h"

#include <string.h>

enum {
  FLEX_INT = 1,
  FLEX_UINT = 2,
  FLEX_STRING = 5,
  FLEX_MAP = 9,
};

/* Positions are 64 bits wide so that adding an offset cannot wrap, and a subtraction that does
 * lands far outside the buffer. Returns: 0 outside it */
static guint64
load (const guint8 *data, gsize size, guint64 at, guint64 width)
{
  guint64 value = 0;

  if (at > size || width > size - at || width > sizeof value)
    return 0;
  for (guint i = 0; i < width; i++)
    value |= (guint64) data[at + i] << (8 * i);
  return value;
}

static gfloat
float_from_bits (guint32 bits)
{
  gfloat value;

  memcpy (&value, &bits, sizeof value);
  return value;
}

/* Returns: where the offset at @at leads, or 0 */
static gsize
follow (const guint8 *data, gsize size, gsize at)
{
  guint64 offset = load (data, size, at, 4);

  return offset > 0 && at + offset + 4 <= size ? at + offset : 0;
}

static TpuFlatTable
table_from (const guint8 *data, gsize size, gsize at)
{
  gsize target = follow (data, size, at);

  return target ? (TpuFlatTable){ data, size, target } : (TpuFlatTable){ 0 };
}

/* Returns: where the @width bytes of @field are, or 0 */
static gsize
locate (TpuFlatTable table, guint field, guint width)
{
  guint64 vtable, slot = 4 + 2 * (guint64) field, offset;

  if (!table.data)
    return 0;
  vtable = (guint64) table.at - (gint32) load (table.data, table.size, table.at, 4);
  if (slot + 2 > load (table.data, table.size, vtable, 2))
    return 0;
  offset = load (table.data, table.size, vtable + slot, 2);
  return offset > 0 && table.at + offset + width <= table.size ? table.at + offset : 0;
}

TpuFlatTable
tpu_flat_root (gconstpointer data, gsize size, const gchar *identifier)
{
  if (size < 8 || (identifier && memcmp ((const guint8 *) data + 4, identifier, 4) != 0))
    return (TpuFlatTable){ 0 };
  return table_from (data, size, 0);
}

TpuFlatTable
tpu_flat_table (TpuFlatTable table, guint field)
{
  gsize at = locate (table, field, 4);

  return at ? table_from (table.data, table.size, at) : (TpuFlatTable){ 0 };
}

guint64
tpu_flat_uint (TpuFlatTable table, guint field, guint width, guint64 fallback)
{
  gsize at = locate (table, field, width);

  return at ? load (table.data, table.size, at, width) : fallback;
}

gfloat
tpu_flat_float (TpuFlatTable table, guint field, gfloat fallback)
{
  gsize at = locate (table, field, 4);

  return at ? float_from_bits (load (table.data, table.size, at, 4)) : fallback;
}

TpuFlatVector
tpu_flat_vector (TpuFlatTable table, guint field, guint stride)
{
  TpuFlatTable head = tpu_flat_table (table, field);
  guint64 length = head.data ? load (head.data, head.size, head.at, 4) : 0;

  if (length == 0 || length * stride > head.size - head.at - 4)
    return (TpuFlatVector){ 0 };
  return (TpuFlatVector){ head.data, head.size, head.at + 4, length, stride };
}

const gchar *
tpu_flat_string (TpuFlatTable table, guint field)
{
  TpuFlatVector text = tpu_flat_vector (table, field, 1);
  gsize end = text.at + text.length;

  return end < text.size && text.data[end] == '\0' ? (const gchar *) text.data + text.at : "";
}

TpuFlatTable
tpu_flat_table_at (TpuFlatVector vector, guint index)
{
  if (index >= vector.length)
    return (TpuFlatTable){ 0 };
  return table_from (vector.data, vector.size, vector.at + (gsize) index * vector.stride);
}

guint64
tpu_flat_uint_at (TpuFlatVector vector, guint index, guint64 fallback)
{
  if (index >= vector.length)
    return fallback;
  return load (vector.data, vector.size, vector.at + (gsize) index * vector.stride, vector.stride);
}

gfloat
tpu_flat_float_at (TpuFlatVector vector, guint index)
{
  return float_from_bits (tpu_flat_uint_at (vector, index, 0));
}

TpuFlatTable
tpu_flat_nested (TpuFlatVector bytes, const gchar *identifier)
{
  if (bytes.length == 0)
    return (TpuFlatTable){ 0 };
  return tpu_flat_root (bytes.data + bytes.at, bytes.length, identifier);
}

/* An entry of a FlexBuffers map. */
typedef struct {
  guint type;        /* 0 if it is absent */
  guint width;       /* of what an offset leads to */
  guint64 at, value; /* the number itself, or an offset backwards from @at */
} FlexEntry;

static FlexEntry
find_entry (TpuFlatVector bytes, const gchar *key)
{
  guint64 size = bytes.length, key_size = strlen (key) + 1;
  guint64 root, width, values, count, keys, key_width;
  const guint8 *data;

  /* The buffer ends with the root's offset, its type and width, and the width of that offset. */
  if (size < 3 || bytes.data[bytes.at + size - 2] >> 2 != FLEX_MAP)
    return (FlexEntry){ 0 };
  data = bytes.data + bytes.at;
  root = size - 2 - data[size - 1];
  width = 1U << (data[size - 2] & 3);
  values = root - load (data, size, root, data[size - 1]);

  /* Before the values are the offset of the keys, their width and the count; after them, types. */
  keys = values - 3 * width - load (data, size, values - 3 * width, width);
  key_width = load (data, size, values - 2 * width, width);
  count = load (data, size, values - width, width);
  for (guint64 i = 0; i < MIN (count, size); i++) {
    guint64 slot = keys + i * key_width, name = slot - load (data, size, slot, key_width);
    guint type = load (data, size, values + count * width + i, 1);
    guint64 at = values + i * width;

    if (name < size && key_size <= size - name && memcmp (data + name, key, key_size) == 0)
      return (FlexEntry){ type >> 2, 1U << (type & 3), at, load (data, size, at, width) };
  }
  return (FlexEntry){ 0 };
}

guint64
tpu_flex_lookup (TpuFlatVector bytes, const gchar *key)
{
  FlexEntry entry = find_entry (bytes, key);

  return entry.type == FLEX_INT || entry.type == FLEX_UINT ? entry.value : 0;
}

TpuFlatVector
tpu_flex_lookup_string (TpuFlatVector bytes, const gchar *key)
{
  FlexEntry entry = find_entry (bytes, key);
  guint64 start = entry.at - entry.value, length;

  if (entry.type != FLEX_STRING || start > bytes.length)
    return (TpuFlatVector){ 0 };
  length = load (bytes.data + bytes.at, bytes.length, start - entry.width, entry.width);
  if (length > bytes.length - start)
    return (TpuFlatVector){ 0 };
  return (TpuFlatVector){ bytes.data, bytes.size, bytes.at + start, length, 1 };
}
