/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-sampler.h"

#include <arm_neon.h>
#include <string.h>

/* The pixels in a vector of words. */
#define LANES 4

static inline uint8x16_t
gather (const guint8 *base, int32x4_t offsets)
{
  guint32 a, b, c, d;

  memcpy (&a, base + vgetq_lane_s32 (offsets, 0), sizeof a);
  memcpy (&b, base + vgetq_lane_s32 (offsets, 1), sizeof b);
  memcpy (&c, base + vgetq_lane_s32 (offsets, 2), sizeof c);
  memcpy (&d, base + vgetq_lane_s32 (offsets, 3), sizeof d);
  return vreinterpretq_u8_u32 ((uint32x4_t){ a, b, c, d });
}

/* The first and the second words of half a block. */
typedef struct {
  uint8x16_t at[2][2]; /* [word][quarter of a block] */
} Words;

/* Returns: the left samples and the right ones, in TPU_WIDE_BITS bits */
TPU_TEMPLATE int16x8x2_t
pick (const Words *words, const TpuSampler *sampler, guint component, gboolean is_paired)
{
  const TpuWordRecipe recipe = tpu_sample_type_get_recipe (sampler->type);
  int16x8_t quarters[2];

  TPU_UNROLL
  for (guint q = 0; q < 2; q++) {
    uint8x16_t bytes = vqtbl1q_u8 (words->at[0][q], vld1q_u8 (sampler->shuffles[component][0]));
    uint16x8_t taps;

    if (!is_paired)
      bytes = vorrq_u8 (bytes,
                        vqtbl1q_u8 (words->at[1][q], vld1q_u8 (sampler->shuffles[component][1])));
    /* A recipe shifts only one way, and the mask of 10 bits suits those of 8 too. */
    taps = vshlq_u16 (vreinterpretq_u16_u8 (bytes),
                      vdupq_n_s16 ((gint) recipe.up - (gint) recipe.down));
    quarters[q] = vreinterpretq_s16_u16 (vandq_u16 (taps, vdupq_n_u16 (recipe.mask)));
  }
  return vuzpq_s16 (quarters[0], quarters[1]);
}

/* Returns: the fractions of eight positions */
static inline uint16x8_t
get_fractions (const uint32x4_t positions[2])
{
  return vuzp1q_u16 (vreinterpretq_u16_u32 (positions[0]), vreinterpretq_u16_u32 (positions[1]));
}

TPU_TEMPLATE void
sample_half (gint16 *const *rows, guint first, const TpuSampler *sampler, TpuPosition at,
             TpuPosition step, gboolean is_paired)
{
  uint32x4_t x[2], y[2];
  int16x8_t down_shares, right_shares, left_shares;
  Words upper, lower;

  TPU_UNROLL
  for (guint q = 0; q < 2; q++) {
    const uint32x4_t counts = vaddq_u32 ((uint32x4_t){ 0, 1, 2, 3 }, vdupq_n_u32 (q * LANES));
    int32x4_t offsets;

    x[q] = vmlaq_n_u32 (vdupq_n_u32 (at.x), counts, step.x);
    y[q] = vmlaq_n_u32 (vdupq_n_u32 (at.y), counts, step.y);
    offsets = vreinterpretq_s32_u32 (
        vmlaq_n_u32 (vmulq_n_u32 (vshrq_n_u32 (x[q], TPU_POSITION_BITS), sampler->step),
                     vshrq_n_u32 (y[q], TPU_POSITION_BITS), sampler->stride));
    tpu_sampler_prefetch (sampler->samples, sampler->ahead + (gssize) q * sampler->stride +
                                                vgetq_lane_s32 (offsets, 0));
    TPU_UNROLL
    for (guint k = 0; k <= !is_paired; k++) {
      const guint8 *top = sampler->samples + (gsize) k * TPU_SAMPLER_WORD;

      upper.at[k][q] = gather (top, offsets);
      lower.at[k][q] = gather (top + sampler->stride, offsets);
    }
  }
  down_shares = vreinterpretq_s16_u16 (vshrq_n_u16 (get_fractions (y), 1));
  right_shares =
      vreinterpretq_s16_u16 (vshrq_n_u16 (get_fractions (x), TPU_POSITION_BITS - TPU_WEIGHT_BITS));
  left_shares = vsubq_s16 (vdupq_n_s16 (TPU_WEIGHT_ONE), right_shares);

  for (guint c = 0; c < sampler->n_components; c++) {
    const int16x8x2_t above = pick (&upper, sampler, c, is_paired);
    const int16x8x2_t below = pick (&lower, sampler, c, is_paired);
    const int16x8_t left = vaddq_s16 (
        above.val[0], vqrdmulhq_s16 (vsubq_s16 (below.val[0], above.val[0]), down_shares));
    const int16x8_t right = vaddq_s16 (
        above.val[1], vqrdmulhq_s16 (vsubq_s16 (below.val[1], above.val[1]), down_shares));
    const int32x4_t low = vmlal_s16 (vmull_s16 (vget_low_s16 (left), vget_low_s16 (left_shares)),
                                     vget_low_s16 (right), vget_low_s16 (right_shares));
    const int32x4_t high = vmlal_high_s16 (vmull_high_s16 (left, left_shares), right, right_shares);

    vst1q_s16 (rows[c] + first, veorq_s16 (vrshrn_high_n_s32 (vrshrn_n_s32 (low, 12), high, 12),
                                           vdupq_n_s16 (G_MININT16)));
  }
}

void
tpu_sample_neon (gint16 *const *rows, const TpuSampler *sampler, TpuPosition start,
                 TpuPosition step, guint first, guint end)
{
  for (guint i = first; i < end; i += TPU_HALF_BLOCK) {
    if (sampler->is_paired)
      sample_half (rows, i, sampler, tpu_position_advance (start, step, i), step, TRUE);
    else
      sample_half (rows, i, sampler, tpu_position_advance (start, step, i), step, FALSE);
  }
}
