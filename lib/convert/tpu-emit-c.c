/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-kernels.h"

#include <math.h>
#include <string.h>

/* The rounding multiplication that SSSE3 and NEON both have. */
static inline gint16
multiply_q15 (gint16 a, gint16 b)
{
  return (a * b + (1 << 14)) >> 15;
}

static void
colour (gint16 levels[restrict 3][TPU_BLOCK], const TpuBlend inputs[3],
        const TpuColourMatrix *matrix, gsize x)
{
  gint16 samples[3][TPU_BLOCK];

  for (guint k = 0; k < 3; k++) {
    const TpuBlend *blend = &inputs[k];

    for (gsize i = 0; i < TPU_BLOCK; i++) {
      samples[k][i] = multiply_q15 (blend->rows[0][x + i], 2 * blend->weights[0]) +
                      multiply_q15 (blend->rows[1][x + i], 2 * blend->weights[1]);
    }
  }
  for (guint c = 0; c < tpu_colour_matrix_count_channels (matrix); c++) {
    const gint16 *gains = matrix->gains[c];

    for (gsize i = 0; i < TPU_BLOCK; i++) {
      gint level = multiply_q15 (samples[0][i], gains[0]) + multiply_q15 (samples[1][i], gains[1]) +
                   multiply_q15 (samples[2][i], gains[2]) + matrix->offset;

      levels[c][i] = CLAMP (level, 0, TPU_LEVEL_MAX);
    }
  }
}

static inline gfloat
to_float (gint16 level, const TpuValueMap *map, guint channel)
{
  return (level - map->mean[channel]) * map->gain[channel];
}

/* Rounds to the nearest, and halves to even. */
static inline guint16
to_half (gint16 level, const TpuValueMap *map, guint channel)
{
  gfloat value = to_float (level, map, channel);
  guint16 sign = signbit (value) ? 0x8000 : 0;
  gfloat size = fabsf (value);
  guint32 bits;

  if (isnan (size))
    return sign | 0x7e00;
  if (size >= 0x1p16f)
    return sign | 0x7c00;
  if (size < 0x1p-14f)
    return sign | (guint16) lrintf (size * 0x1p24f);
  memcpy (&bits, &size, sizeof bits);
  bits -= (127 - 15) << 23;
  return sign | (bits + 0xfff + (bits >> 13 & 1)) >> 13;
}

static inline gint32
to_integer (gint16 level, const TpuValueMap *map, guint channel)
{
  gfloat value = roundf (to_float (level, map, channel)) + map->zero_point;

  /* In this order, a NaN becomes the minimum. */
  value = MAX (value, map->min);
  return (gint32) MIN (value, map->max);
}

static inline guint8
to_pixel (gint16 level, const TpuValueMap *map, guint channel)
{
  return (level + TPU_LEVEL_ONE / 2) / TPU_LEVEL_ONE + (gint) map->zero_point;
}

#define DEFINE_EMIT(name, Element, convert)                                                        \
  static void name (guint8 *tensor, const TpuBlend inputs[3], const TpuOutput *shared,             \
                    TpuFetch fetch)                                                                \
  {                                                                                                \
    const TpuOutput output = *shared; /* which the stores cannot alias */                          \
    guint n_channels = tpu_colour_matrix_count_channels (&output.matrix);                          \
    gint16 levels[3][TPU_BLOCK];                                                                   \
                                                                                                   \
    for (gsize x = 0; x < output.n_blocks * TPU_BLOCK; x += TPU_BLOCK) {                           \
      tpu_fetch_step (&fetch);                                                                     \
      colour (levels, inputs, &output.matrix, x);                                                  \
      for (guint c = 0; c < n_channels; c++) {                                                     \
        if (output.plane_size > 0) {                                                               \
          for (gsize i = 0; i < TPU_BLOCK; i++)                                                    \
            ((Element *) (tensor + c * output.plane_size))[x + i] =                                \
                convert (levels[c][i], &output.map, c);                                            \
        } else {                                                                                   \
          for (gsize i = 0; i < TPU_BLOCK; i++)                                                    \
            ((Element *) tensor)[3 * (x + i) + c] = convert (levels[c][i], &output.map, c);        \
        }                                                                                          \
      }                                                                                            \
    }                                                                                              \
  }

DEFINE_EMIT (emit_float, gfloat, to_float)
DEFINE_EMIT (emit_half, guint16, to_half)
DEFINE_EMIT (emit_8, guint8, to_integer)
DEFINE_EMIT (emit_16, guint16, to_integer)
DEFINE_EMIT (emit_32, gint32, to_integer)
DEFINE_EMIT (emit_pixels, guint8, to_pixel)

TpuEmitFunc
tpu_emit_choose_c (const TpuOutput *output)
{
  static const TpuEmitFunc kernels[TPU_TYPE_BOOL + 1] = {
    [TPU_TYPE_FLOAT32] = emit_float, [TPU_TYPE_FLOAT16] = emit_half, [TPU_TYPE_UINT8] = emit_8,
    [TPU_TYPE_INT8] = emit_8,        [TPU_TYPE_UINT16] = emit_16,    [TPU_TYPE_INT16] = emit_16,
    [TPU_TYPE_INT32] = emit_32,
  };

  return output->map.keeps_pixels ? emit_pixels : kernels[output->type];
}
