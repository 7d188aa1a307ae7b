/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-values.h"

#include "base/tpu-error.h"
#include "base/tpu-json-writer.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define HALF_INFINITY 0x7c00
/* The usual types are converted this many values at a time, in loops that become vectors. */
#define BLOCK 256

static gdouble
from_half (guint16 half)
{
  gint exponent = half >> 10 & 0x1f, fraction = half & 0x3ff;
  gdouble size = exponent == 0x1f ? (fraction ? NAN : INFINITY)
                 : exponent == 0  ? ldexp (fraction, -24)
                                  : ldexp (fraction + 0x400, exponent - 25);

  return half & 0x8000 ? -size : size;
}

static guint16
to_half (gdouble value)
{
  guint16 sign = signbit (value) ? 0x8000 : 0;
  gdouble size = fabs (value);
  gint exponent;

  if (!(size < 0x1p16))
    return sign | HALF_INFINITY | (isnan (size) ? 0x200 : 0);
  /* A fraction that rounds up carries into the exponent. */
  exponent = size < 0x1p-14 ? -14 : ilogb (size);
  return sign | (((exponent + 14) << 10) + lrint (ldexp (size, 10 - exponent)));
}

/* A uint64 comes with its own bits. */
static inline gint64
get_integer (const TpuTensor *tensor, gsize at)
{
  switch (tensor->layer.type) {
    case TPU_TYPE_BOOL:
      return ((const guint8 *) tensor->data)[at] != 0;
    case TPU_TYPE_UINT8:
      return ((const guint8 *) tensor->data)[at];
    case TPU_TYPE_INT8:
      return ((const gint8 *) tensor->data)[at];
    case TPU_TYPE_UINT16:
      return ((const guint16 *) tensor->data)[at];
    case TPU_TYPE_INT16:
      return ((const gint16 *) tensor->data)[at];
    case TPU_TYPE_UINT32:
      return ((const guint32 *) tensor->data)[at];
    case TPU_TYPE_INT32:
      return ((const gint32 *) tensor->data)[at];
    default:
      return ((const gint64 *) tensor->data)[at];
  }
}

static void
set_integer (TpuTensor *tensor, gsize at, guint64 bits)
{
  switch (tpu_data_type_size (tensor->layer.type)) {
    case 1:
      ((guint8 *) tensor->data)[at] = bits;
      break;
    case 2:
      ((guint16 *) tensor->data)[at] = bits;
      break;
    case 4:
      ((guint32 *) tensor->data)[at] = bits;
      break;
    default:
      ((guint64 *) tensor->data)[at] = bits;
  }
}

gdouble
tpu_values_get (const TpuTensor *tensor, const TpuLayer *layer, gsize at)
{
  switch (layer->type) {
    case TPU_TYPE_FLOAT16:
      return from_half (((const guint16 *) tensor->data)[at]);
    case TPU_TYPE_FLOAT32:
      return ((const gfloat *) tensor->data)[at];
    case TPU_TYPE_FLOAT64:
      return ((const gdouble *) tensor->data)[at];
    case TPU_TYPE_UINT64:
      return (gdouble) ((const guint64 *) tensor->data)[at];
    default:
      if (tpu_layer_is_quantised (layer))
        return ((gdouble) get_integer (tensor, at) - layer->zero_point) * layer->scale;
      return (gdouble) get_integer (tensor, at);
  }
}

static gdouble
get_real (const TpuTensor *tensor, gsize at)
{
  return tpu_values_get (tensor, &tensor->layer, at);
}

static guint64
get_highest (TpuDataType type)
{
  if (type == TPU_TYPE_BOOL)
    return 1;
  return G_MAXUINT64 >> (64 - 8 * tpu_data_type_size (type) + tpu_data_type_is_signed (type));
}

static gint64
get_lowest (TpuDataType type)
{
  return tpu_data_type_is_signed (type) ? -(gint64) get_highest (type) - 1 : 0;
}

/* Returns: FALSE if @tensor has nothing to stand for @value */
static gboolean
set_real (TpuTensor *tensor, gsize at, gdouble value)
{
  const TpuLayer *layer = &tensor->layer;
  gdouble low, high;

  switch (layer->type) {
    case TPU_TYPE_FLOAT16:
      ((guint16 *) tensor->data)[at] = to_half (value);
      return TRUE;
    case TPU_TYPE_FLOAT32:
      ((gfloat *) tensor->data)[at] = value;
      return TRUE;
    case TPU_TYPE_FLOAT64:
      ((gdouble *) tensor->data)[at] = value;
      return TRUE;
    default:
      break;
  }
  low = (gdouble) get_lowest (layer->type);
  high = (gdouble) get_highest (layer->type);
  if (tpu_layer_is_quantised (layer)) {
    value = (gdouble) nearbyintf ((gfloat) value / layer->scale) + layer->zero_point;
    value = CLAMP (value, low, high);
  }
  if (!(value >= low && value < high + 1 && value == floor (value)))
    return FALSE;
  set_integer (tensor, at, value < 0 ? (guint64) (gint64) value : (guint64) value);
  return TRUE;
}

/* Not through a double, which has only 53 bits. */
static gboolean
copy_integer (const TpuTensor *from, TpuTensor *to, gsize at)
{
  gint64 value = get_integer (from, at);

  set_integer (to, at, value);
  if (value < 0 && tpu_data_type_is_signed (from->layer.type))
    return value >= get_lowest (to->layer.type);
  return (guint64) value <= get_highest (to->layer.type);
}

static gsize
count_values (const TpuTensor *tensor)
{
  return tensor->size / tpu_data_type_size (tensor->layer.type);
}

gboolean
tpu_layer_is_quantised (const TpuLayer *layer)
{
  return !tpu_data_type_is_float (layer->type) && layer->scale > 0 && isfinite (layer->scale);
}

static gboolean
is_plain_integer (const TpuLayer *layer)
{
  return !tpu_data_type_is_float (layer->type) && !tpu_layer_is_quantised (layer);
}

gboolean
tpu_values_can_take (const TpuLayer *layer, TpuDataType type)
{
  return type == layer->type || tpu_data_type_is_float (type) || is_plain_integer (layer);
}

static gboolean
has_bytes (const TpuLayer *layer)
{
  return (layer->type == TPU_TYPE_INT8 || layer->type == TPU_TYPE_UINT8) &&
         layer->zero_point >= G_MININT16 && layer->zero_point <= G_MAXINT16;
}

/* Returns: (nullable): a block of the values of @tensor, as get_real() has them but rounded, in
 * place or in @floats; NULL if its type is not a usual one */
static const gfloat *
get_block (const TpuTensor *tensor, gsize at, gfloat *restrict floats)
{
  const TpuLayer *layer = &tensor->layer;

  if (layer->type == TPU_TYPE_FLOAT32)
    return (const gfloat *) tensor->data + at;
  if (layer->type == TPU_TYPE_FLOAT64) {
    const gdouble *doubles = (const gdouble *) tensor->data + at;

    for (gsize i = 0; i < BLOCK; i++)
      floats[i] = (gfloat) doubles[i];
  } else if (has_bytes (layer)) {
    /* A signed byte with its top bit flipped is an unsigned one, 128 higher. */
    const guint8 *bytes = (const guint8 *) tensor->data + at;
    guint8 flip = layer->type == TPU_TYPE_INT8 ? 128 : 0;
    gfloat scale = tpu_layer_is_quantised (layer) ? layer->scale : 1;
    gint zero = flip + (tpu_layer_is_quantised (layer) ? (gint) layer->zero_point : 0);

    for (gsize i = 0; i < BLOCK; i++)
      floats[i] = (gfloat) ((guint8) (bytes[i] ^ flip) - zero) * scale;
  } else {
    return NULL;
  }
  return floats;
}

/* Does what set_real() would for a block of @floats.
 * Returns: FALSE if the type is not a usual one, or a value is far out of range or not a number */
static gboolean
set_block (TpuTensor *tensor, gsize at, const gfloat *floats)
{
  /* A sum with this is rounded to a whole number, halves to even, which its lowest bits hold. */
  const union {
    gfloat real;
    guint32 bits;
  } rounder = { 0x1.8p23f };
  const TpuLayer *layer = &tensor->layer;
  const gint16 lowest = layer->type == TPU_TYPE_INT8 ? G_MININT8 : 0, highest = lowest + 255;
  const gfloat scale = layer->scale;
  const guint32 offset = rounder.bits - (guint32) layer->zero_point;
  guint32 all = 0;
  guint8 bytes[BLOCK];

  if (layer->type == TPU_TYPE_FLOAT32) {
    memcpy ((gfloat *) tensor->data + at, floats, BLOCK * sizeof *floats);
    return TRUE;
  }
  if (!has_bytes (layer) || !tpu_layer_is_quantised (layer))
    return FALSE;
  for (gsize i = 0; i < BLOCK; i++) {
    gfloat sum = floats[i] / scale + rounder.real;
    guint32 level;
    gint16 narrow;

    memcpy (&level, &sum, sizeof level);
    level -= offset;
    all |= level - G_MININT16;
    narrow = (gint16) level;
    narrow = MAX (narrow, lowest);
    bytes[i] = (guint8) MIN (narrow, highest);
  }
  memcpy ((guint8 *) tensor->data + at, bytes, BLOCK);
  return all <= G_MAXUINT16;
}

static gboolean
convert_block (const TpuTensor *from, TpuTensor *to, gsize at)
{
  gfloat room[BLOCK];
  const gfloat *floats = get_block (from, at, room);

  return floats && set_block (to, at, floats);
}

TpuTensor *
tpu_values_convert (TpuTensorPool *pool, const TpuTensor *from, const TpuLayer *layer,
                    GError **error)
{
  g_autoptr (TpuTensor) to = tpu_tensor_new (pool, layer, &from->layer.shape, error);
  gboolean is_exact = is_plain_integer (&from->layer) && is_plain_integer (layer);
  gsize count = to ? count_values (to) : 0;

  for (gsize at = 0; at < count; at++) {
    gchar text[G_ASCII_DTOSTR_BUF_SIZE];

    if (at % BLOCK == 0 && at + BLOCK <= count && convert_block (from, to, at)) {
      at += BLOCK - 1;
      continue;
    }
    if (is_exact ? copy_integer (from, to, at) : set_real (to, at, get_real (from, at)))
      continue;
    g_set_error (error, TPU_ERROR, TPU_ERROR_REQUEST,
                 "value %" G_GSIZE_FORMAT
                 " is %s, which the %s layer '%s' cannot hold. Give values "
                 "of that type.",
                 at, g_ascii_formatd (text, sizeof text, "%.9g", get_real (from, at)),
                 tpu_data_type_name (layer->type), layer->name);
    return NULL;
  }
  return g_steal_pointer (&to);
}

TpuTensor *
tpu_values_dequantise (TpuTensorPool *pool, TpuTensor *tensor, GError **error)
{
  const TpuLayer real = { tensor->layer.name, .type = TPU_TYPE_FLOAT32 };

  return tpu_layer_is_quantised (&tensor->layer) ? tpu_values_convert (pool, tensor, &real, error)
                                                 : tpu_tensor_ref (tensor);
}

void
tpu_values_clear (TpuTensor *tensor)
{
  for (gsize at = 0, count = count_values (tensor); at < count; at++)
    set_real (tensor, at, 0);
}

void
tpu_values_randomise (TpuTensor *tensor, GRand *rng)
{
  const TpuLayer *layer = &tensor->layer;
  gboolean is_any = tpu_layer_is_quantised (layer) || layer->type == TPU_TYPE_UINT8 ||
                    layer->type == TPU_TYPE_INT8;

  for (gsize at = 0, count = count_values (tensor); at < count; at++) {
    guint32 bits = g_rand_int (rng);

    if (tpu_data_type_is_float (layer->type))
      set_real (tensor, at, bits * 0x1p-32);
    else
      set_integer (tensor, at, is_any ? bits : bits & 1);
  }
}

static void
add_integers (GString *json, const TpuTensor *tensor)
{
  for (gsize at = 0, count = count_values (tensor); at < count; at++) {
    if (tensor->layer.type == TPU_TYPE_UINT64)
      tpu_json_add_unsigned (json, NULL, get_integer (tensor, at));
    else
      tpu_json_add_integer (json, NULL, get_integer (tensor, at));
  }
}

static void
add_reals (GString *json, const TpuTensor *tensor)
{
  TpuDataType type = tensor->layer.type;

  for (gsize at = 0, count = count_values (tensor); at < count; at++) {
    gdouble real =
        type == TPU_TYPE_FLOAT32 ? ((const gfloat *) tensor->data)[at] : get_real (tensor, at);

    if (!isfinite (real))
      tpu_json_add_text (json, NULL, isnan (real) ? "NaN" : real > 0 ? "Infinity" : "-Infinity");
    else if (type == TPU_TYPE_FLOAT64)
      tpu_json_add_double (json, NULL, real);
    else
      tpu_json_add_float (json, NULL, (gfloat) real, FLT_DECIMAL_DIG);
  }
}

void
tpu_values_add_json (GString *json, const gchar *key, const TpuTensor *tensor)
{
  const TpuLayer *layer = &tensor->layer;

  tpu_json_begin_object (json, key);
  tpu_json_add_text (json, "type", tpu_data_type_name (layer->type));
  tpu_json_add_integers (json, "shape", layer->shape.dims, layer->shape.rank);
  if (tpu_layer_is_quantised (layer)) {
    tpu_json_add_float (json, "scale", layer->scale, FLT_DECIMAL_DIG);
    tpu_json_add_integer (json, "zero_point", layer->zero_point);
  }
  tpu_json_begin_list (json, "data");
  if (tpu_data_type_is_float (layer->type))
    add_reals (json, tensor);
  else
    add_integers (json, tensor);
  tpu_json_end_list (json);
  tpu_json_end_object (json);
}
