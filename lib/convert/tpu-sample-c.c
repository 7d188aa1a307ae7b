/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-sampler.h"

#define FRACTION ((1 << TPU_POSITION_BITS) - 1)

/* Blends the sample at @top with the one that is @down bytes on. @share has 15 bits. */
static inline gint
blend_down (const guint8 *top, gssize down, gint share, TpuSampleType type)
{
  const gint upper = tpu_sample_read (top, type), lower = tpu_sample_read (top + down, type);

  return upper + (((lower - upper) * share + (1 << 14)) >> 15);
}

TPU_TEMPLATE void
sample (gint16 *const *rows, const TpuSampler *shared, TpuPosition start, TpuPosition step,
        guint first, guint end, TpuSampleType type)
{
  const TpuPosition low = shared->first, high = shared->last;

  for (guint i = first; i < end; i++) {
    const TpuPosition at = tpu_position_advance (start, step, i);
    const gint x = CLAMP (at.x, low.x, high.x), y = CLAMP (at.y, low.y, high.y);
    const guint8 *corner = shared->samples + (gssize) (y >> TPU_POSITION_BITS) * shared->stride +
                           (gsize) (x >> TPU_POSITION_BITS) * shared->step;
    const gssize right = x < high.x ? shared->step : 0, down = y < high.y ? shared->stride : 0;
    const gint right_share = (x & FRACTION) >> (TPU_POSITION_BITS - TPU_WEIGHT_BITS);
    const gint down_share = (y & FRACTION) >> 1;

    for (guint c = 0; c < shared->n_components; c++) {
      const guint8 *top = corner + shared->deltas[c];
      const gint sum = blend_down (top, down, down_share, type) * (TPU_WEIGHT_ONE - right_share) +
                       blend_down (top + right, down, down_share, type) * right_share;

      rows[c][i] = ((sum + 2048) >> 12) - 32768;
    }
  }
}

void
tpu_sample_c (gint16 *const *rows, const TpuSampler *sampler, TpuPosition start, TpuPosition step,
              guint first, guint end)
{
  if (sampler->type == TPU_SAMPLE_8)
    sample (rows, sampler, start, step, first, end, TPU_SAMPLE_8);
  else
    sample (rows, sampler, start, step, first, end, sampler->type);
}
