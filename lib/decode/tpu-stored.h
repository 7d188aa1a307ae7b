/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A table's elements as they are stored. Loops over them are written once, for a @type that is a
 * constant where they are inlined, and without branches, so that they are vectorised for each. */

#pragma once

#include "tpu-table.h"

#include <string.h>

#define SPECIALISED static inline __attribute__ ((always_inline))

/* Calls @function with the type of @table as a constant, where that is a usual one. */
#define SPECIALISE(function, table, ...)                                                           \
  ((table)->type == TPU_TYPE_FLOAT32   ? (function) (TPU_TYPE_FLOAT32, table, __VA_ARGS__)         \
   : (table)->type == TPU_TYPE_UINT8   ? (function) (TPU_TYPE_UINT8, table, __VA_ARGS__)           \
   : (table)->type == TPU_TYPE_INT8    ? (function) (TPU_TYPE_INT8, table, __VA_ARGS__)            \
   : (table)->type == TPU_TYPE_FLOAT16 ? (function) (TPU_TYPE_FLOAT16, table, __VA_ARGS__)         \
                                       : (function) ((table)->type, table, __VA_ARGS__))

#define HALF_INFINITY 0x7c00

static inline gfloat
half_to_float (guint16 half)
{
  guint32 bits = (guint32) (half & 0x7fff) << 13;
  gfloat value;

  if ((half & HALF_INFINITY) == HALF_INFINITY)
    bits |= 0x7f800000;
  bits |= (guint32) (half & 0x8000) << 16;
  memcpy (&value, &bits, sizeof value);
  /* Corrects the exponent's bias, for subnormals too. */
  return value * 0x1p112f;
}

/* Turns a half's bits into an integer that sorts as the number does, and back. */
static inline gint16
half_order (gint16 bits)
{
  return (gint16) (bits ^ (bits < 0 ? 0x7fff : 0));
}

SPECIALISED gfloat
stored_at (TpuDataType type, gconstpointer data, gsize at)
{
  switch (type) {
    case TPU_TYPE_FLOAT32:
      return ((const gfloat *) data)[at];
    case TPU_TYPE_FLOAT16:
      return half_to_float (((const guint16 *) data)[at]);
    case TPU_TYPE_FLOAT64:
      return ((const gdouble *) data)[at];
    case TPU_TYPE_INT8:
      return ((const gint8 *) data)[at];
    case TPU_TYPE_UINT16:
      return ((const guint16 *) data)[at];
    case TPU_TYPE_INT16:
      return ((const gint16 *) data)[at];
    case TPU_TYPE_UINT32:
      return ((const guint32 *) data)[at];
    case TPU_TYPE_INT32:
      return ((const gint32 *) data)[at];
    case TPU_TYPE_UINT64:
      return ((const guint64 *) data)[at];
    case TPU_TYPE_INT64:
      return ((const gint64 *) data)[at];
    default:
      return ((const guint8 *) data)[at];
  }
}

static inline gfloat
dequantise (const TpuTable *table, gfloat stored)
{
  return (stored - table->zero_point) * table->scale;
}

static inline gsize
position (const TpuTable *table, guint row, guint column)
{
  return row * table->row_step + column * table->column_step;
}

/* Sixteen bytes, which every CPU that we tune for can compare at once. */
#define VECTOR_SIZE 16
typedef gfloat Floats __attribute__ ((vector_size (VECTOR_SIZE)));
typedef guint8 Bytes __attribute__ ((vector_size (VECTOR_SIZE)));
typedef gint8 SignedBytes __attribute__ ((vector_size (VECTOR_SIZE)));
typedef guint64 Flags __attribute__ ((vector_size (VECTOR_SIZE)));

/* Returns: how many elements any_reaches() needs at least, or 0 if it does not take @type */
SPECIALISED gsize
count_lanes (TpuDataType type)
{
  if (type == TPU_TYPE_FLOAT32)
    return VECTOR_SIZE / sizeof (gfloat);
  return type == TPU_TYPE_UINT8 || type == TPU_TYPE_INT8 ? VECTOR_SIZE : 0;
}

SPECIALISED Flags
compare_vector (TpuDataType type, const guint8 *data, gfloat bound, gboolean or_equal)
{
  Bytes bytes;

  memcpy (&bytes, data, sizeof bytes);
  if (type == TPU_TYPE_FLOAT32)
    return (Flags) (or_equal ? (Floats) bytes >= bound : (Floats) bytes > bound);
  if (type == TPU_TYPE_UINT8)
    return (Flags) (or_equal ? bytes >= (guint8) bound : bytes > (guint8) bound);
  return (Flags) (or_equal ? (SignedBytes) bytes >= (gint8) bound
                           : (SignedBytes) bytes > (gint8) bound);
}

/* Whether any of @count neighbours from @at is above a stored value. Compilers vectorise a loop
 * this short poorly, since they may not let the last vector overlap the one before. */
SPECIALISED gboolean
any_reaches (TpuDataType type, gconstpointer data, gsize at, gsize count, gfloat bound,
             gboolean or_equal)
{
  const gsize size = type == TPU_TYPE_FLOAT32 ? sizeof (gfloat) : 1;
  const guint8 *next = (const guint8 *) data + at * size, *last = next + count * size - VECTOR_SIZE;
  Flags flags = compare_vector (type, last, bound, or_equal);

#pragma GCC unroll 4
  for (; next < last; next += VECTOR_SIZE)
    flags |= compare_vector (type, next, bound, or_equal);
  return (flags[0] | flags[1]) != 0;
}
