/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-sampler.h"

#include "tpu-avx2.h"

#include <string.h>

/* The pixels whose offsets are worked out before any of them is loaded. */
#define CHUNK 128

/* A TpuSampler's shuffles and its recipe. */
typedef struct {
  __m256i shuffles[3][2], mask;
  __m128i up, down;
} Picker;

static inline __m256i
spread_word (const guint8 *bytes)
{
  gint32 word;

  memcpy (&word, bytes, sizeof word);
  return _mm256_set1_epi32 (word);
}

static inline __m256i
spread_two_words (const guint8 *bytes)
{
  gint64 words;

  memcpy (&words, bytes, sizeof words);
  return _mm256_set1_epi64x (words);
}

/* Loads the first word at each of eight offsets and, unless @is_paired, the second too. Loads and
 * blends beat the gather instruction on AMD's CPUs, and on Intel's with recent microcode. */
TPU_TEMPLATE void
gather (__m256i words[2], const guint8 *base, const gint32 *at, gboolean is_paired)
{
#define MIX(spread, a, b, mask)                                                                    \
  _mm256_blend_epi32 (spread (base + at[a]), spread (base + at[b]), mask)
  if (is_paired) {
    words[0] = _mm256_blend_epi32 (
        _mm256_blend_epi32 (MIX (spread_word, 0, 1, 0xaa), MIX (spread_word, 2, 3, 0xaa), 0xcc),
        _mm256_blend_epi32 (MIX (spread_word, 4, 5, 0xaa), MIX (spread_word, 6, 7, 0xaa), 0xcc),
        0xf0);
  } else {
    const __m256 early = _mm256_castsi256_ps (_mm256_blend_epi32 (
        MIX (spread_two_words, 0, 1, 0xcc), MIX (spread_two_words, 4, 5, 0xcc), 0xf0));
    const __m256 late = _mm256_castsi256_ps (_mm256_blend_epi32 (
        MIX (spread_two_words, 2, 3, 0xcc), MIX (spread_two_words, 6, 7, 0xcc), 0xf0));

    words[0] = _mm256_castps_si256 (_mm256_shuffle_ps (early, late, _MM_SHUFFLE (2, 0, 2, 0)));
    words[1] = _mm256_castps_si256 (_mm256_shuffle_ps (early, late, _MM_SHUFFLE (3, 1, 3, 1)));
  }
#undef MIX
}

/* Returns: the left and the right sample of each pixel, in TPU_WIDE_BITS bits */
TPU_TEMPLATE __m256i
pick (const __m256i words[2], const Picker *picker, guint component, gboolean is_paired,
      gboolean is_wide)
{
  __m256i taps = _mm256_shuffle_epi8 (words[0], picker->shuffles[component][0]);

  if (!is_paired)
    taps = _mm256_or_si256 (taps, _mm256_shuffle_epi8 (words[1], picker->shuffles[component][1]));
  if (!is_wide)
    return _mm256_srli_epi16 (taps, 16 - TPU_WIDE_BITS);
  return _mm256_and_si256 (_mm256_srl_epi16 (_mm256_sll_epi16 (taps, picker->up), picker->down),
                           picker->mask);
}

/* Returns: each number's low 16 bits, in both of its halves */
static inline __m256i
repeat_fraction (__m256i positions)
{
  return _mm256_shuffle_epi8 (positions, _mm256_broadcastsi128_si256 (_mm_setr_epi8 (
                                             0, 1, 0, 1, 4, 5, 4, 5, 8, 9, 8, 9, 12, 13, 12, 13)));
}

/* Where each pixel of a chunk is, and how its four samples are weighted. */
typedef struct {
  _Alignas(32) gint32 offsets[CHUNK];
  gint32 weights[CHUNK], down_shares[CHUNK]; /* a pair of 16-bit numbers each */
} Chunk;

static void
locate (Chunk *chunk, const TpuSampler *sampler, TpuPosition at, TpuPosition step, guint count)
{
  const __m256i counts = _mm256_setr_epi32 (0, 1, 2, 3, 4, 5, 6, 7);
  const __m256i x_step = _mm256_set1_epi32 ((gint32) step.x);
  const __m256i y_step = _mm256_set1_epi32 ((gint32) step.y);
  const __m256i stride = _mm256_set1_epi32 (sampler->stride);
  const __m256i pitch = _mm256_set1_epi32 ((gint32) sampler->step << 16);
  __m256i x =
      _mm256_add_epi32 (_mm256_set1_epi32 ((gint32) at.x), _mm256_mullo_epi32 (counts, x_step));
  __m256i y =
      _mm256_add_epi32 (_mm256_set1_epi32 ((gint32) at.y), _mm256_mullo_epi32 (counts, y_step));

  for (guint i = 0; i < count; i += TPU_HALF_BLOCK) {
    const __m256i right_shares =
        _mm256_srli_epi16 (repeat_fraction (x), TPU_POSITION_BITS - TPU_WEIGHT_BITS);

    store (chunk->offsets + i,
           _mm256_add_epi32 (_mm256_mullo_epi32 (_mm256_srli_epi32 (y, TPU_POSITION_BITS), stride),
                             _mm256_madd_epi16 (x, pitch)));
    store (chunk->weights + i,
           _mm256_abs_epi16 (_mm256_sub_epi16 (right_shares, _mm256_set1_epi32 (TPU_WEIGHT_ONE))));
    store (chunk->down_shares + i, _mm256_srli_epi16 (repeat_fraction (y), 1));
    x = _mm256_add_epi32 (x, _mm256_slli_epi32 (x_step, 3));
    y = _mm256_add_epi32 (y, _mm256_slli_epi32 (y_step, 3));
  }
}

TPU_TEMPLATE void
blend (gint16 *const *shared_rows, guint first, const TpuSampler *sampler, const Chunk *chunk,
       guint count, guint n_components, gboolean is_paired, gboolean is_wide)
{
  const TpuWordRecipe recipe = tpu_sample_type_get_recipe (sampler->type);
  const guint8 *top = sampler->samples, *bottom = top + sampler->stride;
  const gssize ahead = sampler->ahead;
  Picker picker;
  gint16 *rows[3];

  picker.mask = _mm256_set1_epi16 (recipe.mask);
  picker.up = _mm_cvtsi32_si128 (recipe.up);
  picker.down = _mm_cvtsi32_si128 (recipe.down);
  TPU_UNROLL
  for (guint c = 0; c < n_components; c++) {
    rows[c] = shared_rows[c] + first;
    TPU_UNROLL
    for (guint i = 0; i < 2; i++)
      picker.shuffles[c][i] =
          _mm256_broadcastsi128_si256 (_mm_loadu_si128 ((gconstpointer) sampler->shuffles[c][i]));
  }
  for (gsize i = 0; i < count; i += TPU_HALF_BLOCK) {
    __m256i upper[2], lower[2];

    tpu_sampler_prefetch (top, ahead + chunk->offsets[i]);
    tpu_sampler_prefetch (bottom, ahead + chunk->offsets[i]);
    gather (upper, top, chunk->offsets + i, is_paired);
    gather (lower, bottom, chunk->offsets + i, is_paired);
    TPU_UNROLL
    for (guint c = 0; c < n_components; c++) {
      const __m256i above = pick (upper, &picker, c, is_paired, is_wide);
      const __m256i rise = _mm256_sub_epi16 (pick (lower, &picker, c, is_paired, is_wide), above);
      __m256i sums = _mm256_madd_epi16 (
          _mm256_add_epi16 (above, _mm256_mulhrs_epi16 (rise, load (chunk->down_shares + i))),
          load (chunk->weights + i));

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
                 TpuPosition step, guint first, guint end)
{
  const gboolean is_wide = sampler->type != TPU_SAMPLE_8;
  Chunk chunk;

  for (; first < end; first += CHUNK) {
    const guint count = MIN (end - first, CHUNK);

    locate (&chunk, sampler, tpu_position_advance (start, step, first), step, count);
    if (sampler->n_components == 3)
      blend (rows, first, sampler, &chunk, count, 3, FALSE, FALSE);
    else if (!sampler->is_paired)
      blend (rows, first, sampler, &chunk, count, 2, FALSE, is_wide);
    else if (sampler->n_components == 2)
      blend (rows, first, sampler, &chunk, count, 2, TRUE, FALSE);
    else if (is_wide)
      blend (rows, first, sampler, &chunk, count, 1, TRUE, TRUE);
    else
      blend (rows, first, sampler, &chunk, count, 1, TRUE, FALSE);
  }
}
