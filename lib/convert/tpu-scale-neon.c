/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-kernels.h"

#include <arm_neon.h>

static void
squash (guint8 *mean, guint8 *last, const TpuStack *stack, gsize n, TpuFetch fetch)
{
  guint n_rows = stack->n_rows;

  for (gsize end = TPU_SQUASH_BLOCK; end < n + TPU_SQUASH_BLOCK; end += TPU_SQUASH_BLOCK) {
    gsize x = MIN (end, n) - TPU_SQUASH_BLOCK;
    uint16x8_t sums[4][2] = { 0 };
    uint8x16_t bytes[4] = { 0 };

    for (gsize row = 0; row < n_rows; row++) {
      const guint8 *source = stack->rows[row] + x;
      uint8x16_t weight = vld1q_dup_u8 (stack->weights + row);

      if (end <= n && row % 2 == 0)
        tpu_fetch_step (&fetch);
      TPU_UNROLL
      for (gsize i = 0; i < 4; i++) {
        bytes[i] = vld1q_u8 (source + 16 * i);
        sums[i][0] = vmlal_u8 (sums[i][0], vget_low_u8 (bytes[i]), vget_low_u8 (weight));
        sums[i][1] = vmlal_high_u8 (sums[i][1], bytes[i], weight);
      }
    }
    TPU_UNROLL
    for (gsize i = 0; i < 4; i++) {
      vst1q_u8 (mean + x + 16 * i, vrshrn_high_n_u16 (vrshrn_n_u16 (sums[i][0], 8), sums[i][1], 8));
      vst1q_u8 (last + x + 16 * i, bytes[i]);
    }
  }
}

/* Stores half a block of samples times 256, less the 128 that centres them. */
static inline void
store_samples (gint16 *row, uint16x8_t samples)
{
  vst1q_s16 (row, vreinterpretq_s16_u16 (veorq_u16 (samples, vdupq_n_u16 (0x8000))));
}

/* Looks up each component's @picks in windows that follow one another from @source. */
TPU_TEMPLATE void
look_up (uint8x16_t *pairs, const uint8x16_t *picks, gsize n_components, const guint8 *source,
         gsize n_windows)
{
  TPU_UNROLL
  for (gsize c = 0; c < n_components; c++) {
    if (n_windows == 1)
      pairs[c] = vqtbl1q_u8 (vld1q_u8 (source), picks[c]);
    else if (n_windows == 2)
      pairs[c] = vqtbl2q_u8 (vld1q_u8_x2 (source), picks[c]);
    else if (n_windows == 3)
      pairs[c] = vqtbl3q_u8 (vld1q_u8_x3 (source), picks[c]);
    else
      pairs[c] = vqtbl4q_u8 (vld1q_u8_x4 (source), picks[c]);
  }
  for (gsize w = 4; w < n_windows; w++) {
    uint8x16_t bytes = vld1q_u8 (source + w * TPU_WINDOW), start = vdupq_n_u8 (w * TPU_WINDOW);

    TPU_UNROLL
    for (gsize c = 0; c < n_components; c++)
      pairs[c] = vqtbx1q_u8 (pairs[c], bytes, vsubq_u8 (picks[c], start));
  }
}

TPU_TEMPLATE void
scale_coarse_with (gint16 *const *rows, const guint8 *source, const TpuRowFilter *filter,
                   TpuFetch fetch, gsize n_pairs, gsize n_components, gsize n_windows)
{
  const guint32 *starts = filter->starts;
  const guint8 *first_picks = filter->picks, *weights = filter->coarse_weights;
  gsize n = filter->n_blocks * TPU_BLOCK, pair_step = filter->pair_step;
  uint8x16_t deltas[3];
  gint16 *out[3];

  TPU_UNROLL
  for (gsize c = 0; c < n_components; c++) {
    out[c] = rows[c];
    deltas[c] = vdupq_n_u8 (c == 0 ? 0 : filter->deltas[c]);
  }
  for (gsize x = 0; x < n; x += TPU_BLOCK, weights += n_pairs * 2 * TPU_BLOCK) {
    tpu_fetch_step (&fetch);
    TPU_UNROLL
    for (gsize half = 0; half < 2; half++, first_picks += TPU_BLOCK) {
      const guint8 *samples = source + *starts++;
      uint8x16_t picks[3], pairs[3];
      uint16x8_t sums[3][2] = { 0 };

      TPU_UNROLL
      for (gsize c = 0; c < n_components; c++)
        picks[c] = vaddq_u8 (vld1q_u8 (first_picks), deltas[c]);
      for (gsize pair = 0; pair < n_pairs; pair++, samples += pair_step) {
        uint8x16_t weight = vld1q_u8 (weights + (2 * pair + half) * TPU_BLOCK);

        look_up (pairs, picks, n_components, samples, n_windows);
        TPU_UNROLL
        for (gsize c = 0; c < n_components; c++) {
          sums[c][0] =
              vaddq_u16 (sums[c][0], vmull_u8 (vget_low_u8 (pairs[c]), vget_low_u8 (weight)));
          sums[c][1] = vaddq_u16 (sums[c][1], vmull_high_u8 (pairs[c], weight));
        }
      }
      TPU_UNROLL
      for (gsize c = 0; c < n_components; c++)
        store_samples (out[c] + x + half * TPU_HALF_BLOCK, vpaddq_u16 (sums[c][0], sums[c][1]));
    }
  }
}

/* Collects the 8 pairs of half a block, once for each of @n_deltas bytes within a pixel. */
TPU_TEMPLATE void
gather (uint8x16_t *pairs, const uint8x16_t *deltas, gsize n_deltas, const guint8 *source,
        const guint32 *starts, const guint8 *shuffles, gsize n_windows)
{
  TPU_UNROLL
  for (gsize d = 0; d < n_deltas; d++)
    pairs[d] = vdupq_n_u8 (0);

  for (gsize w = 0; w < n_windows; w++) {
    uint8x16_t bytes = vld1q_u8 (source + starts[2 * w]),
               shuffle = vld1q_u8 (shuffles + 2 * w * TPU_WINDOW);

    TPU_UNROLL
    for (gsize d = 0; d < n_deltas; d++)
      pairs[d] = vqtbx1q_u8 (pairs[d], bytes, vaddq_u8 (shuffle, deltas[d]));
  }
}

/* Adds 8 weighted pairs to @sums, which keep the two of a pair apart. */
TPU_TEMPLATE void
weigh_pairs (uint32x4_t sums[4], uint8x16_t low, uint8x16_t high, const gint16 *weights,
             int16x8_t shift, uint16x8_t mask, gboolean wide)
{
  TPU_UNROLL
  for (gsize i = 0; i < 2; i++) {
    uint16x8_t weight = vreinterpretq_u16_s16 (vld1q_s16 (weights + 8 * i));
    uint16x8_t words =
        vreinterpretq_u16_u8 (i == 0 ? vzip1q_u8 (low, high) : vzip2q_u8 (low, high));

    if (wide)
      words = vandq_u16 (vshlq_u16 (words, shift), mask);
    sums[2 * i] = vmlal_u16 (sums[2 * i], vget_low_u16 (words), vget_low_u16 (weight));
    sums[2 * i + 1] = vmlal_high_u16 (sums[2 * i + 1], words, weight);
  }
}

TPU_TEMPLATE void
scale_fine_with (gint16 *const *rows, const guint8 *source, const TpuRowFilter *shared,
                 TpuFetch fetch, gboolean wide, gsize n_components)
{
  const TpuRowFilter filter = *shared; /* which the stores cannot alias */
  const gsize size = wide ? 2 : 1;
  const TpuWordRecipe recipe = tpu_sample_type_get_recipe (filter.sample_type);
  const int16x8_t shift = vdupq_n_s16 ((gint) recipe.up - (gint) recipe.down);
  const uint16x8_t mask = vdupq_n_u16 (recipe.mask);
  uint8x16_t deltas[4], pairs[4];

  TPU_UNROLL
  for (gsize d = 0; d < n_components * size; d++)
    deltas[d] = vdupq_n_u8 (filter.deltas[d / size] + (d % size ^ recipe.low_byte));

  for (gsize x = 0; x < filter.n_blocks * TPU_BLOCK; x += TPU_HALF_BLOCK) {
    gsize block = x / TPU_BLOCK, half = x / TPU_HALF_BLOCK % 2,
          load = 2 * block * filter.n_windows + half;
    const gint16 *weights = filter.fine_weights + (2 * block * filter.n_pairs + half) * TPU_BLOCK;
    uint32x4_t sums[3][4] = { 0 };

    if (half == 0)
      tpu_fetch_step (&fetch);
    for (gsize pair = 0; pair < filter.n_pairs; pair++, weights += 2 * TPU_BLOCK) {
      gather (pairs, deltas, n_components * size, source + pair * filter.pair_step,
              filter.starts + load, filter.shuffles + load * TPU_WINDOW, filter.n_windows);
      TPU_UNROLL
      for (gsize c = 0; c < n_components; c++)
        weigh_pairs (sums[c], pairs[c * size], wide ? pairs[2 * c + 1] : vdupq_n_u8 (0), weights,
                     shift, mask, wide);
    }
    TPU_UNROLL
    for (gsize c = 0; c < n_components; c++) {
      uint32x4_t low = vpaddq_u32 (sums[c][0], sums[c][1]),
                 high = vpaddq_u32 (sums[c][2], sums[c][3]);

      store_samples (rows[c] + x, wide ? vrshrn_high_n_u32 (vrshrn_n_u32 (low, 12), high, 12)
                                       : vrshrn_high_n_u32 (vrshrn_n_u32 (low, 6), high, 6));
    }
  }
}

#include "tpu-scale-variants.h"

static TpuScaleFunc
choose_scale (TpuRowFilter *filter)
{
  return choose_variant (filter);
}

static void
accumulate (gint32 *sums, const gint16 *const rows[2], const gint16 weights[2], guint n_blocks)
{
  const gint16 *top = rows[0], *bottom = rows[1];
  gint16 top_weight = weights[0], bottom_weight = weights[1];

  for (gsize x = 0; x < n_blocks * TPU_BLOCK; x += TPU_HALF_BLOCK) {
    int16x8_t a = vld1q_s16 (top + x), b = vld1q_s16 (bottom + x);
    int32x4_t low = vmlal_n_s16 (vld1q_s32 (sums + x), vget_low_s16 (a), top_weight);
    int32x4_t high = vmlal_high_n_s16 (vld1q_s32 (sums + x + 4), a, top_weight);

    vst1q_s32 (sums + x, vmlal_n_s16 (low, vget_low_s16 (b), bottom_weight));
    vst1q_s32 (sums + x + 4, vmlal_high_n_s16 (high, b, bottom_weight));
  }
}

static void
drain (gint16 *row, gint32 *sums, guint n_blocks)
{
  for (gsize x = 0; x < n_blocks * TPU_BLOCK; x += TPU_HALF_BLOCK) {
    int16x4_t low = vrshrn_n_s32 (vld1q_s32 (sums + x), TPU_WEIGHT_BITS);

    vst1q_s16 (row + x, vrshrn_high_n_s32 (low, vld1q_s32 (sums + x + 4), TPU_WEIGHT_BITS));
    vst1q_s32 (sums + x, vdupq_n_s32 (0));
    vst1q_s32 (sums + x + 4, vdupq_n_s32 (0));
  }
}

void
tpu_scale_init_neon (TpuKernels *kernels)
{
  kernels->squash = squash;
  kernels->choose_scale = choose_scale;
  kernels->accumulate = accumulate;
  kernels->drain = drain;
}
