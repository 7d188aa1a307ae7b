/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-kernels.h"

#include "tpu-avx2.h"

static void
squash (guint8 *mean, guint8 *last, const TpuStack *stack, gsize n, TpuFetch fetch)
{
  const __m256i sign = _mm256_set1_epi8 (-128), unit = _mm256_set1_epi16 (32768 / 256);
  __m256i weights[TPU_SQUASH_ROWS / 2];
  guint n_pairs = stack->n_rows / 2;

  for (gsize pair = 0; pair < n_pairs; pair++)
    weights[pair] =
        _mm256_set1_epi16 (stack->weights[2 * pair] | stack->weights[2 * pair + 1] << 8);

  for (gsize end = TPU_SQUASH_BLOCK; end < n + TPU_SQUASH_BLOCK; end += TPU_SQUASH_BLOCK) {
    gsize x = MIN (end, n) - TPU_SQUASH_BLOCK;
    __m256i sums[2][2] = { 0 }, bytes[2] = { 0 };

    for (gsize pair = 0; pair < n_pairs; pair++) {
      const __m256i_u *top = (gconstpointer) (stack->rows[2 * pair] + x);
      const __m256i_u *bottom = (gconstpointer) (stack->rows[2 * pair + 1] + x);

      if (end <= n)
        tpu_fetch_step (&fetch);
      TPU_UNROLL
      for (guint i = 0; i < 2; i++) {
        __m256i a = _mm256_xor_si256 (_mm256_loadu_si256 (top + i), sign), b;

        bytes[i] = _mm256_loadu_si256 (bottom + i);
        b = _mm256_xor_si256 (bytes[i], sign);
        sums[i][0] = _mm256_add_epi16 (
            sums[i][0], _mm256_maddubs_epi16 (weights[pair], _mm256_unpacklo_epi8 (a, b)));
        sums[i][1] = _mm256_add_epi16 (
            sums[i][1], _mm256_maddubs_epi16 (weights[pair], _mm256_unpackhi_epi8 (a, b)));
      }
    }
    TPU_UNROLL
    for (guint i = 0; i < 2; i++) {
      __m256i centred = _mm256_packs_epi16 (_mm256_mulhrs_epi16 (sums[i][0], unit),
                                            _mm256_mulhrs_epi16 (sums[i][1], unit));

      _mm256_storeu_si256 ((__m256i_u *) (mean + x) + i, _mm256_xor_si256 (centred, sign));
      _mm256_storeu_si256 ((__m256i_u *) (last + x) + i, bytes[i]);
    }
  }
}

/* Loads a window for each half of a block. */
static inline __m256i
load_windows (const guint8 *low, const guint8 *high)
{
  return _mm256_loadu2_m128i ((gconstpointer) high, (gconstpointer) low);
}

/* A shuffle reaches one window, so a coarse filter's picks become one for each window and
 * component, as [block][window][component]. */
static void
expand_picks (TpuRowFilter *filter)
{
  gsize n_shuffles = filter->n_blocks * filter->n_windows * filter->n_components;
  __m256i *shuffles = tpu_scratch_reserve (&filter->shuffle_memory, n_shuffles * sizeof (__m256i));

  filter->shuffles = (gpointer) shuffles;
  for (gsize block = 0; block < filter->n_blocks; block++) {
    __m256i picks = load (filter->picks + block * 2 * TPU_BLOCK);

    for (guint w = 0; w < filter->n_windows; w++) {
      for (guint c = 0; c < filter->n_components; c++) {
        __m256i moved =
            _mm256_add_epi8 (picks, _mm256_set1_epi8 (filter->deltas[c] - w * TPU_WINDOW));

        /* Sets the top bit of all but 0..15. */
        *shuffles++ = _mm256_adds_epu8 (moved, _mm256_set1_epi8 (128 - TPU_WINDOW));
      }
    }
  }
}

TPU_TEMPLATE void
scale_coarse_with (gint16 *const *rows, const guint8 *source, const TpuRowFilter *filter,
                   TpuFetch fetch, gsize n_pairs, gsize n_components, gsize n_windows)
{
  const guint32 *starts = filter->starts;
  const __m256i *shuffles = (gconstpointer) filter->shuffles;
  const __m256i *weights = (gconstpointer) filter->coarse_weights;
  gsize n = filter->n_blocks * TPU_BLOCK, pair_step = filter->pair_step;
  gint16 *out[3];

  TPU_UNROLL
  for (guint c = 0; c < n_components; c++)
    out[c] = rows[c];

  for (gsize x = 0; x < n; x += TPU_BLOCK, starts += 2) {
    gsize low = starts[0], high = starts[1];
    __m256i sums[3] = { 0 };

    tpu_fetch_step (&fetch);
    for (gsize pair = 0; pair < n_pairs; pair++, low += pair_step, high += pair_step) {
      __m256i pairs[3] = { 0 }, weight = *weights++;

      TPU_UNROLL
      for (gsize w = 0; w < n_windows; w++) {
        __m256i bytes =
            load_windows (source + low + w * TPU_WINDOW, source + high + w * TPU_WINDOW);

        TPU_UNROLL
        for (guint c = 0; c < n_components; c++)
          pairs[c] = _mm256_or_si256 (pairs[c],
                                      _mm256_shuffle_epi8 (bytes, shuffles[w * n_components + c]));
      }
      /* The samples are the signed operand, which leaves all eight bits to the weights. */
      TPU_UNROLL
      for (guint c = 0; c < n_components; c++) {
        __m256i centred = _mm256_xor_si256 (pairs[c], _mm256_set1_epi8 (-128));

        sums[c] = _mm256_add_epi16 (sums[c], _mm256_maddubs_epi16 (weight, centred));
      }
    }
    TPU_UNROLL
    for (guint c = 0; c < n_components; c++)
      store (out[c] + x, sums[c]);
    shuffles += n_windows * n_components;
  }
}

/* Collects the 16 pairs of a block, once for each of @n_deltas bytes within a pixel. */
TPU_TEMPLATE void
gather (__m256i *pairs, const __m256i *deltas, guint n_deltas, const guint8 *source,
        const guint32 *windows, const guint8 *shuffles, guint n_windows)
{
  TPU_UNROLL
  for (guint d = 0; d < n_deltas; d++)
    pairs[d] = _mm256_setzero_si256 ();

  for (gsize w = 0; w < n_windows; w++) {
    __m256i bytes = load_windows (source + windows[2 * w], source + windows[2 * w + 1]);
    __m256i shuffle = load (shuffles + w * 2 * TPU_WINDOW);

    TPU_UNROLL
    for (guint d = 0; d < n_deltas; d++) {
      __m256i moved = _mm256_add_epi8 (shuffle, deltas[d]);

      pairs[d] = _mm256_or_si256 (pairs[d], _mm256_shuffle_epi8 (bytes, moved));
    }
  }
}

TPU_TEMPLATE void
scale_fine_with (gint16 *const *rows, const guint8 *source, const TpuRowFilter *shared,
                 TpuFetch fetch, gboolean wide, guint n_components)
{
  const TpuRowFilter filter = *shared; /* which the stores cannot alias */
  const gsize n_windows = filter.n_windows;
  const guint32 *windows = filter.starts;
  const guint8 *shuffles = filter.shuffles;
  const gint16 *weights = filter.fine_weights;
  const guint size = wide ? 2 : 1, shift = wide ? 12 : 6;
  const TpuWordRecipe recipe = tpu_sample_type_get_recipe (filter.sample_type);
  const __m128i up = _mm_cvtsi32_si128 ((gint) recipe.up),
                down = _mm_cvtsi32_si128 ((gint) recipe.down);
  __m256i deltas[4], pairs[4], sums[3][2];

  TPU_UNROLL
  for (guint d = 0; d < n_components * size; d++)
    deltas[d] = _mm256_set1_epi8 (filter.deltas[d / size] + (d % size ^ recipe.low_byte));

  for (gsize x = 0; x < filter.n_blocks * TPU_BLOCK; x += TPU_BLOCK) {
    tpu_fetch_step (&fetch);
    TPU_UNROLL
    for (guint c = 0; c < n_components; c++)
      sums[c][0] = sums[c][1] = _mm256_set1_epi32 ((1 << (shift - 1)) - (32768 << shift));

    for (gsize pair = 0; pair < filter.n_pairs; pair++) {
      /* Unpacking stays within lanes: pixels 0..3 and 8..11, then 4..7 and 12..15. */
      __m256i weight[2] = {
        _mm256_loadu2_m128i ((gconstpointer) (weights + 16), (gconstpointer) weights),
        _mm256_loadu2_m128i ((gconstpointer) (weights + 24), (gconstpointer) (weights + 8)),
      };

      gather (pairs, deltas, n_components * size, source + pair * filter.pair_step, windows,
              shuffles, n_windows);
      TPU_UNROLL
      for (guint c = 0; c < n_components; c++) {
        __m256i high = wide ? pairs[2 * c + 1] : _mm256_setzero_si256 ();
        __m256i words[2] = { _mm256_unpacklo_epi8 (pairs[c * size], high),
                             _mm256_unpackhi_epi8 (pairs[c * size], high) };

        TPU_UNROLL
        for (guint i = 0; i < 2; i++) {
          if (wide) {
            words[i] = _mm256_and_si256 (_mm256_srl_epi16 (_mm256_sll_epi16 (words[i], up), down),
                                         _mm256_set1_epi16 ((gint16) recipe.mask));
          }
          sums[c][i] = _mm256_add_epi32 (sums[c][i], _mm256_madd_epi16 (words[i], weight[i]));
        }
      }
      weights += TPU_BLOCK * 2;
    }

    TPU_UNROLL
    for (guint c = 0; c < n_components; c++) {
      store (rows[c] + x, _mm256_packs_epi32 (_mm256_srai_epi32 (sums[c][0], shift),
                                              _mm256_srai_epi32 (sums[c][1], shift)));
    }
    windows += n_windows * 2;
    shuffles += n_windows * 2 * TPU_WINDOW;
  }
}

#include "tpu-scale-variants.h"

static TpuScaleFunc
choose_scale (TpuRowFilter *filter)
{
  if (filter->coarse)
    expand_picks (filter);
  return choose_variant (filter);
}

static void
accumulate (gint32 *sums, const gint16 *const rows[2], const gint16 weights[2], guint n_blocks)
{
  const gint16 *top = rows[0], *bottom = rows[1];
  __m256i weight = _mm256_set1_epi32 (weights[0] | weights[1] << 16);

  for (gsize x = 0; x < n_blocks * TPU_BLOCK; x += TPU_BLOCK) {
    __m256i a = swap_middle_quarters (load (top + x));
    __m256i b = swap_middle_quarters (load (bottom + x));
    __m256i low = _mm256_madd_epi16 (_mm256_unpacklo_epi16 (a, b), weight);
    __m256i high = _mm256_madd_epi16 (_mm256_unpackhi_epi16 (a, b), weight);

    store (sums + x, _mm256_add_epi32 (load (sums + x), low));
    store (sums + x + 8, _mm256_add_epi32 (load (sums + x + 8), high));
  }
}

static void
drain (gint16 *row, gint32 *sums, guint n_blocks)
{
  const __m256i half = _mm256_set1_epi32 (TPU_WEIGHT_ONE / 2);

  for (gsize x = 0; x < n_blocks * TPU_BLOCK; x += TPU_BLOCK) {
    __m256i low = _mm256_srai_epi32 (_mm256_add_epi32 (load (sums + x), half), TPU_WEIGHT_BITS);
    __m256i high =
        _mm256_srai_epi32 (_mm256_add_epi32 (load (sums + x + 8), half), TPU_WEIGHT_BITS);

    store (row + x, swap_middle_quarters (_mm256_packs_epi32 (low, high)));
    store (sums + x, _mm256_setzero_si256 ());
    store (sums + x + 8, _mm256_setzero_si256 ());
  }
}

void
tpu_scale_init_avx2 (TpuKernels *kernels)
{
  kernels->squash = squash;
  kernels->choose_scale = choose_scale;
  kernels->accumulate = accumulate;
  kernels->drain = drain;
}
