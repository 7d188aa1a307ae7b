/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-kernels.h"

#include <arm_neon.h>

/* The inputs and a TpuColourMatrix. */
typedef struct {
  const gint16 *rows[3][2];
  int16x8_t weights[2][2], gains[3][3], offset;
} Mixer;

/* A TpuValueMap. */
typedef struct {
  float32x4_t mean[3], gain[3];
  float32x4_t zero_point, min, max;
  uint8x8_t zero_byte;
} VectorMap;

TPU_TEMPLATE void
mixer_init (Mixer *mixer, const TpuBlend inputs[3], const TpuColourMatrix *matrix)
{
  TPU_UNROLL
  for (guint k = 0; k < 3; k++) {
    TPU_UNROLL
    for (guint i = 0; i < 2; i++) {
      mixer->rows[k][i] = inputs[k].rows[i];
      mixer->weights[k > 0][i] = vdupq_n_s16 (2 * inputs[k].weights[i]);
    }
    TPU_UNROLL
    for (guint c = 0; c < 3; c++)
      mixer->gains[c][k] = vdupq_n_s16 (matrix->gains[c][k]);
  }
  mixer->offset = vdupq_n_s16 (matrix->offset);
}

/* Sets the @levels of the half block at @x, which are yet to be clipped. */
TPU_TEMPLATE void
mix (int16x8_t levels[3], const Mixer *mixer, gsize x, TpuMatrixShape shape)
{
  int16x8_t samples[3], base;

  TPU_UNROLL
  for (guint k = 0; k < 3; k++) {
    samples[k] =
        vaddq_s16 (vqrdmulhq_s16 (vld1q_s16 (mixer->rows[k][0] + x), mixer->weights[k > 0][0]),
                   vqrdmulhq_s16 (vld1q_s16 (mixer->rows[k][1] + x), mixer->weights[k > 0][1]));
  }
  base = vaddq_s16 (vqrdmulhq_s16 (samples[0], mixer->gains[0][0]), mixer->offset);

  TPU_UNROLL
  for (guint c = 0; c < 3; c++) {
    int16x8_t second = vqrdmulhq_s16 (samples[1], mixer->gains[c][1]);
    int16x8_t third = vqrdmulhq_s16 (samples[2], mixer->gains[c][2]);

    /* Each half fits 16 bits, and a sum that does not is clipped anyway. */
    if (shape == TPU_MATRIX_DIAGONAL)
      levels[c] = vaddq_s16 (vqrdmulhq_s16 (samples[c], mixer->gains[0][0]), mixer->offset);
    else if (shape == TPU_MATRIX_GREY || c == 1)
      levels[c] = vqaddq_s16 (base, vaddq_s16 (second, third));
    else
      levels[c] = vqaddq_s16 (base, c == 0 ? third : second);
  }
}

TPU_TEMPLATE void
vector_map_init (VectorMap *vectors, const TpuValueMap *map, gboolean shortcut)
{
  TPU_UNROLL
  for (guint c = 0; c < 3; c++) {
    vectors->mean[c] = vdupq_n_f32 (map->mean[c]);
    vectors->gain[c] = vdupq_n_f32 (map->gain[c]);
  }
  vectors->zero_point = vdupq_n_f32 (map->zero_point);
  vectors->min = vdupq_n_f32 (map->min);
  vectors->max = vdupq_n_f32 (map->max);
  vectors->zero_byte = vdup_n_u8 (shortcut ? (gint) map->zero_point : 0);
}

/* Returns: the bits of four elements of channel @c, from the low or the @high of clipped @levels */
TPU_TEMPLATE uint32x4_t
to_words (int16x8_t levels, gboolean high, const VectorMap *map, guint c, TpuDataType type,
          gboolean only_scales)
{
  float32x4_t value =
      vcvtq_f32_s32 (high ? vmovl_high_s16 (levels) : vmovl_s16 (vget_low_s16 (levels)));

  value = vmulq_f32 (only_scales ? value : vsubq_f32 (value, map->mean[c]), map->gain[c]);
  if (type == TPU_TYPE_FLOAT32 || type == TPU_TYPE_FLOAT16)
    return vreinterpretq_u32_f32 (value);
  /* This maximum turns a NaN into the other operand. */
  value = vmaxnmq_f32 (vaddq_f32 (vrndaq_f32 (value), map->zero_point), map->min);
  return vreinterpretq_u32_s32 (vcvtq_s32_f32 (vminq_f32 (value, map->max)));
}

TPU_TEMPLATE uint16x8_t
narrow (uint32x4_t low, uint32x4_t high, TpuDataType type)
{
  if (type == TPU_TYPE_FLOAT16)
    return vreinterpretq_u16_f16 (vcvt_high_f16_f32 (vcvt_f16_f32 (vreinterpretq_f32_u32 (low)),
                                                     vreinterpretq_f32_u32 (high)));
  return vuzp1q_u16 (vreinterpretq_u16_u32 (low), vreinterpretq_u16_u32 (high));
}

/* Writes half a block. @plane_size counts only if it is @planar. */
TPU_TEMPLATE void
store_levels (guint8 *out, const int16x8_t levels[3], const VectorMap *map, guint n_channels,
              gboolean planar, gsize plane_size, TpuDataType type, gsize size, gboolean shortcut)
{
  uint32x4x3_t low, high;
  uint16x8x3_t halves;
  uint8x8x3_t bytes;

  TPU_UNROLL
  for (guint c = 0; c < n_channels; c++) {
    int16x8_t clipped =
        vminq_s16 (vmaxq_s16 (levels[c], vdupq_n_s16 (0)), vdupq_n_s16 (TPU_LEVEL_MAX));
    guint8 *plane = out + c * plane_size;

    low.val[c] = to_words (clipped, FALSE, map, c, type, shortcut);
    high.val[c] = to_words (clipped, TRUE, map, c, type, shortcut);
    halves.val[c] = narrow (low.val[c], high.val[c], type);
    G_STATIC_ASSERT (TPU_LEVEL_ONE == 1 << 6);
    bytes.val[c] = shortcut ? vadd_u8 (vqrshrun_n_s16 (levels[c], 6), map->zero_byte)
                            : vmovn_u16 (halves.val[c]);

    if (planar && size == 4) {
      vst1q_u32 ((gpointer) plane, low.val[c]);
      vst1q_u32 ((gpointer) (plane + 16), high.val[c]);
    } else if (planar && size == 2) {
      vst1q_u16 ((gpointer) plane, halves.val[c]);
    } else if (planar) {
      vst1_u8 (plane, bytes.val[c]);
    }
  }

  if (!planar && size == 4) {
    vst3q_u32 ((gpointer) out, low);
    vst3q_u32 ((gpointer) (out + 48), high);
  } else if (!planar && size == 2) {
    vst3q_u16 ((gpointer) out, halves);
  } else if (!planar) {
    vst3_u8 (out, bytes);
  }
}

TPU_TEMPLATE void
emit_with (guint8 *out, const TpuBlend inputs[3], const TpuOutput *output, TpuFetch fetch,
           TpuMatrixShape shape, gboolean planar, TpuDataType type, gsize size, gboolean shortcut)
{
  const gsize n = output->n_blocks * TPU_BLOCK, plane_size = output->plane_size;
  VectorMap map;
  Mixer mixer;

  mixer_init (&mixer, inputs, &output->matrix);
  vector_map_init (&map, &output->map, shortcut);

  for (gsize x = 0; x < n; x += TPU_BLOCK) {
    int16x8_t levels[2][3];

    /* Both halves are loaded before either is stored, so that an in-order core overlaps them. */
    tpu_fetch_step (&fetch);
    mix (levels[0], &mixer, x, shape);
    mix (levels[1], &mixer, x + TPU_HALF_BLOCK, shape);
    TPU_UNROLL
    for (guint half = 0; half < 2; half++, out += TPU_HALF_BLOCK * size * (planar ? 1 : 3))
      store_levels (out, levels[half], &map, shape == TPU_MATRIX_GREY ? 1 : 3, planar, plane_size,
                    type, size, shortcut);
  }
}

#include "tpu-emit-variants.h"

TpuEmitFunc
tpu_emit_choose_neon (const TpuOutput *output)
{
  return choose_variant (output);
}
