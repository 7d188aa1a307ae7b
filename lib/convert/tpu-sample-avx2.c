/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-sampler.h"

#include "tpu-avx2.h"

#include <string.h>

static inline __m256i
spread_word (const guint8 *bytes)
{
  gint32 word;

  memcpy (&word, bytes, sizeof word);
  return _mm256_set1_epi32 (word);
}

/* Loads and blends beat the gather instruction on AMD's CPUs, and on Intel's with recent microcode.
 */
TPU_TEMPLATE __m256i
gather (const guint8 *base, const gint32 *offsets)
{
#define PAIR(i)                                                                                    \
  _mm256_blend_epi32 (spread_word (base + offsets[i]), spread_word (base + offsets[(i) + 1]), 0xaa)
  return _mm256_blend_epi32 (_mm256_blend_epi32 (PAIR (0), PAIR (2), 0xcc),
                             _mm256_blend_epi32 (PAIR (4), PAIR (6), 0xcc), 0xf0);
#undef PAIR
}

/* Returns: the left and the right sample of each pixel, in TPU_WIDE_BITS bits */
TPU_TEMPLATE __m256i
pick (const __m256i words[2], const TpuSampler *sampler, guint component, gboolean is_paired,
      gboolean is_wide)
{
  const TpuWordRecipe recipe = tpu_sample_type_get_recipe (sampler->type);
  __m256i taps = _mm256_setzero_si256 ();

  TPU_UNROLL
  for (guint i = 0; i <= !is_paired; i++) {
    const __m128i shuffle = _mm_loadu_si128 ((gconstpointer) sampler->shuffles[component][i]);

    taps = _mm256_or_si256 (taps,
                            _mm256_shuffle_epi8 (words[i], _mm256_broadcastsi128_si256 (shuffle)));
  }
  if (!is_wide)
    return _mm256_srli_epi16 (taps, 16 - TPU_WIDE_BITS);
  taps = _mm256_sll_epi16 (taps, _mm_cvtsi32_si128 (recipe.up));
  taps = _mm256_srl_epi16 (taps, _mm_cvtsi32_si128 (recipe.down));
  return _mm256_and_si256 (taps, _mm256_set1_epi16 (recipe.mask));
}

/* Returns: each number's low 16 bits, in both of its halves */
static inline __m256i
repeat_fraction (__m256i positions)
{
  return _mm256_shuffle_epi8 (positions, _mm256_broadcastsi128_si256 (_mm_setr_epi8 (
                                             0, 1, 0, 1, 4, 5, 4, 5, 8, 9, 8, 9, 12, 13, 12, 13)));
}

TPU_TEMPLATE void
sample (gint16 *const *rows, const TpuSampler *sampler, TpuPosition start, TpuPosition step,
        guint n_blocks, guint n_components, gboolean is_paired, gboolean is_wide)
{
  const __m256i counts = _mm256_setr_epi32 (0, 1, 2, 3, 4, 5, 6, 7);
  const __m256i x_steps = _mm256_mullo_epi32 (counts, _mm256_set1_epi32 ((gint32) step.x));
  const __m256i y_steps = _mm256_mullo_epi32 (counts, _mm256_set1_epi32 ((gint32) step.y));
  const __m256i stride = _mm256_set1_epi32 (sampler->stride);
  const __m256i pitch = _mm256_set1_epi32 ((gint32) sampler->step << 16);
  const guint8 *top = sampler->samples;
  TpuPosition at = start;

  for (guint i = 0; i < n_blocks * TPU_BLOCK;
       i += TPU_HALF_BLOCK, at = tpu_position_advance (at, step, TPU_HALF_BLOCK)) {
    _Alignas(32) gint32 offsets[TPU_HALF_BLOCK];
    __m256i x, y, weights, down_shares, upper[2], lower[2];

    if (G_UNLIKELY (!tpu_sampler_is_inside (sampler, at, step))) {
      tpu_sample_some (rows, sampler, start, step, i, TPU_HALF_BLOCK);
      continue;
    }
    x = _mm256_add_epi32 (_mm256_set1_epi32 ((gint32) at.x), x_steps);
    y = _mm256_add_epi32 (_mm256_set1_epi32 ((gint32) at.y), y_steps);
    store (offsets,
           _mm256_add_epi32 (_mm256_mullo_epi32 (_mm256_srli_epi32 (y, TPU_POSITION_BITS), stride),
                             _mm256_madd_epi16 (x, pitch)));
    /* Or the compiler takes the offsets out of the vector one by one, which is slower. */
    __asm__("" : "+m"(offsets));
    TPU_UNROLL
    for (guint k = 0; k <= !is_paired; k++) {
      upper[k] = gather (top + (gsize) k * sampler->step, offsets);
      lower[k] = gather (top + (gsize) k * sampler->step + sampler->stride, offsets);
    }
    down_shares = _mm256_srli_epi16 (repeat_fraction (y), 1);
    weights = _mm256_srli_epi16 (repeat_fraction (x), TPU_POSITION_BITS - TPU_WEIGHT_BITS);
    weights = _mm256_abs_epi16 (_mm256_sub_epi16 (weights, _mm256_set1_epi32 (TPU_WEIGHT_ONE)));

    TPU_UNROLL
    for (guint c = 0; c < n_components; c++) {
      const __m256i above = pick (upper, sampler, c, is_paired, is_wide);
      const __m256i rise = _mm256_sub_epi16 (pick (lower, sampler, c, is_paired, is_wide), above);
      __m256i sums = _mm256_madd_epi16 (
          _mm256_add_epi16 (above, _mm256_mulhrs_epi16 (rise, down_shares)), weights);

      sums =
          _mm256_srai_epi32 (_mm256_add_epi32 (sums, _mm256_set1_epi32 (2048 - (32768 << 12))), 12);
      _mm_store_si128 (
          (gpointer) (rows[c] + i),
          _mm_packs_epi32 (_mm256_castsi256_si128 (sums), _mm256_extracti128_si256 (sums, 1)));
    }
  }
}

void
tpu_sample_avx2 (gint16 *const *rows, const TpuSampler *sampler, TpuPosition start,
                 TpuPosition step, guint n_blocks)
{
  const gboolean is_wide = sampler->type != TPU_SAMPLE_8;

  if (sampler->n_components == 3)
    sample (rows, sampler, start, step, n_blocks, 3, FALSE, FALSE);
  else if (!sampler->is_paired)
    sample (rows, sampler, start, step, n_blocks, 2, FALSE, is_wide);
  else if (sampler->n_components == 2)
    sample (rows, sampler, start, step, n_blocks, 2, TRUE, FALSE);
  else if (is_wide)
    sample (rows, sampler, start, step, n_blocks, 1, TRUE, TRUE);
  else
    sample (rows, sampler, start, step, n_blocks, 1, TRUE, FALSE);
}
