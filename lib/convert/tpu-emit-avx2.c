/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-kernels.h"

#include "tpu-avx2.h"

/* With these bits above it, a level is the float 2^23 + level. */
#define FLOAT_HIGH 0x4b00
#define FLOAT_BIAS 0x1p23f

/* The inputs and a TpuColourMatrix. */
typedef struct {
  const gint16 *rows[3][2];
  __m256i weights[2][2], gains[3][3], offset;
} Mixer;

/* A TpuValueMap. Vector i is for channel i, or, of interleaved ones, begins with channel 2i % 3. */
typedef struct {
  __m256 mean[3], gain[3];
  __m256 bias[3]; /* FLOAT_BIAS times the gain */
  __m256 zero_point, min, max;
  __m256i zero_byte;
} VectorMap;

TPU_TEMPLATE void
mixer_init (Mixer *mixer, const TpuBlend inputs[3], const TpuColourMatrix *matrix)
{
  TPU_UNROLL
  for (guint k = 0; k < 3; k++) {
    TPU_UNROLL
    for (guint i = 0; i < 2; i++) {
      mixer->rows[k][i] = inputs[k].rows[i];
      mixer->weights[k > 0][i] = _mm256_set1_epi16 (2 * inputs[k].weights[i]);
    }
    TPU_UNROLL
    for (guint c = 0; c < 3; c++)
      mixer->gains[c][k] = _mm256_set1_epi16 (matrix->gains[c][k]);
  }
  mixer->offset = _mm256_set1_epi16 (matrix->offset);
}

/* Sets the @levels of the block at @x, which are yet to be clipped. */
TPU_TEMPLATE void
mix (__m256i levels[3], const Mixer *mixer, gsize x, TpuMatrixShape shape)
{
  __m256i samples[3], base;

  TPU_UNROLL
  for (guint k = 0; k < 3; k++) {
    samples[k] = _mm256_add_epi16 (
        _mm256_mulhrs_epi16 (load (mixer->rows[k][0] + x), mixer->weights[k > 0][0]),
        _mm256_mulhrs_epi16 (load (mixer->rows[k][1] + x), mixer->weights[k > 0][1]));
  }
  base = _mm256_add_epi16 (_mm256_mulhrs_epi16 (samples[0], mixer->gains[0][0]), mixer->offset);

  TPU_UNROLL
  for (guint c = 0; c < 3; c++) {
    __m256i second = _mm256_mulhrs_epi16 (samples[1], mixer->gains[c][1]);
    __m256i third = _mm256_mulhrs_epi16 (samples[2], mixer->gains[c][2]);

    /* Each half fits 16 bits, and a sum that does not is clipped anyway. */
    if (shape == TPU_MATRIX_DIAGONAL)
      levels[c] =
          _mm256_add_epi16 (_mm256_mulhrs_epi16 (samples[c], mixer->gains[0][0]), mixer->offset);
    else if (shape == TPU_MATRIX_GREY || c == 1)
      levels[c] = _mm256_adds_epi16 (base, _mm256_add_epi16 (second, third));
    else
      levels[c] = _mm256_adds_epi16 (base, c == 0 ? third : second);
  }
}

static inline __m256i
shuffle_words (__m256i value, gint a, gint b, gint c, gint d, gint e, gint f, gint g, gint h)
{
  __m128i words = _mm_setr_epi16 (a, b, c, d, e, f, g, h);
  __m128i bytes =
      _mm_add_epi16 (_mm_mullo_epi16 (words, _mm_set1_epi16 (0x202)), _mm_set1_epi16 (0x100));

  return _mm256_shuffle_epi8 (value, _mm256_broadcastsi128_si256 (bytes));
}

static inline void
interleave (__m256i levels[3])
{
  /* Channel c of pixel i goes to word (3 * i + c) % 8 of some lane, and no two share one. */
  __m256i a = shuffle_words (levels[0], 0, 3, 6, 1, 4, 7, 2, 5);
  __m256i b = shuffle_words (levels[1], 5, 0, 3, 6, 1, 4, 7, 2);
  __m256i c = shuffle_words (levels[2], 2, 5, 0, 3, 6, 1, 4, 7);
  __m256i head = _mm256_blend_epi16 (_mm256_blend_epi16 (a, b, 0x92), c, 0x24);
  __m256i middle = _mm256_blend_epi16 (_mm256_blend_epi16 (c, a, 0x92), b, 0x24);
  __m256i tail = _mm256_blend_epi16 (_mm256_blend_epi16 (b, c, 0x92), a, 0x24);

  levels[0] = _mm256_permute2x128_si256 (head, middle, 0x20);
  levels[1] = _mm256_blend_epi32 (tail, head, 0xf0);
  levels[2] = _mm256_permute2x128_si256 (middle, tail, 0x31);
}

TPU_TEMPLATE void
spread_channels (__m256 vectors[3], const gfloat values[3], gboolean planar)
{
  TPU_UNROLL
  for (guint i = 0; i < 3; i++) {
    gfloat a = values[2 * i % 3], b = values[(2 * i + 1) % 3], c = values[(2 * i + 2) % 3];

    vectors[i] = planar ? _mm256_set1_ps (values[i]) : _mm256_setr_ps (a, b, c, a, b, c, a, b);
  }
}

TPU_TEMPLATE __m256i
to_integer (__m256 value, const VectorMap *map)
{
  /* roundf(): add the float just below a half, away from zero, and truncate. */
  __m256 nudge =
      _mm256_or_ps (_mm256_and_ps (value, _mm256_set1_ps (-0.0f)), _mm256_set1_ps (0x1.fffffep-2f));

  value = _mm256_round_ps (_mm256_add_ps (value, nudge), _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
  value = _mm256_add_ps (value, map->zero_point);
  return _mm256_cvtps_epi32 (_mm256_min_ps (_mm256_max_ps (value, map->min), map->max));
}

/* Stores 16 @levels, each half of them by the map's vector that @phases names. */
TPU_TEMPLATE void
store_values (guint8 *out, __m256i levels, const VectorMap *map, const guint phases[2],
              TpuDataType type, gboolean only_scales)
{
  const __m256i high = _mm256_set1_epi16 (only_scales ? FLOAT_HIGH : 0);
  __m256i ordered = swap_middle_quarters (levels), words;
  __m256i wide[2] = { _mm256_unpacklo_epi16 (ordered, high),
                      _mm256_unpackhi_epi16 (ordered, high) };

  TPU_UNROLL
  for (guint i = 0; i < 2; i++) {
    __m256 gain = map->gain[phases[i]];
    /* Fused, the bias cancels before anything is rounded. */
    __m256 value =
        only_scales ? _mm256_fmsub_ps (_mm256_castsi256_ps (wide[i]), gain, map->bias[phases[i]])
                    : _mm256_mul_ps (
                          _mm256_sub_ps (_mm256_cvtepi32_ps (wide[i]), map->mean[phases[i]]), gain);

    if (type == TPU_TYPE_FLOAT32)
      _mm256_storeu_ps ((gpointer) (out + 32 * i), value);
    else if (type == TPU_TYPE_FLOAT16)
      _mm_storeu_si128 ((gpointer) (out + 16 * i),
                        _mm256_cvtps_ph (value, _MM_FROUND_TO_NEAREST_INT));
    else if (type == TPU_TYPE_INT32)
      _mm256_storeu_si256 ((gpointer) (out + 32 * i), to_integer (value, map));
    else
      wide[i] = _mm256_and_si256 (to_integer (value, map),
                                  _mm256_set1_epi32 (type == TPU_TYPE_UINT8 ? 0xff : 0xffff));
  }

  words = swap_middle_quarters (_mm256_packus_epi32 (wide[0], wide[1]));
  if (type == TPU_TYPE_UINT16) {
    _mm256_storeu_si256 ((gpointer) out, words);
  } else if (type == TPU_TYPE_UINT8) {
    _mm_storeu_si128 ((gpointer) out, _mm_packus_epi16 (_mm256_castsi256_si128 (words),
                                                        _mm256_extracti128_si256 (words, 1)));
  }
}

/* Returns: in each lane, its 8 pixels of @a and then of @b. Packing clips them. */
static inline __m256i
to_pixels (__m256i a, __m256i b, const VectorMap *map)
{
  const __m256i unit = _mm256_set1_epi16 (32768 / TPU_LEVEL_ONE);

  return _mm256_add_epi8 (
      _mm256_packus_epi16 (_mm256_mulhrs_epi16 (a, unit), _mm256_mulhrs_epi16 (b, unit)),
      map->zero_byte);
}

static inline __m256i
shuffle_lanes (__m256i value, __m128i indices)
{
  return _mm256_shuffle_epi8 (value, _mm256_broadcastsi128_si256 (indices));
}

static inline void
store_packed_pixels (guint8 *out, const __m256i levels[3], const VectorMap *map)
{
  __m256i two = to_pixels (levels[0], levels[1], map),
          third = to_pixels (levels[2], levels[2], map);
  /* A lane makes 24 bytes: these are the first 16 and the last 16. */
  __m256i head = _mm256_or_si256 (
      shuffle_lanes (two, _mm_setr_epi8 (0, 8, -1, 1, 9, -1, 2, 10, -1, 3, 11, -1, 4, 12, -1, 5)),
      shuffle_lanes (third,
                     _mm_setr_epi8 (-1, -1, 0, -1, -1, 1, -1, -1, 2, -1, -1, 3, -1, -1, 4, -1)));
  __m256i tail = _mm256_or_si256 (
      shuffle_lanes (two,
                     _mm_setr_epi8 (-1, 3, 11, -1, 4, 12, -1, 5, 13, -1, 6, 14, -1, 7, 15, -1)),
      shuffle_lanes (third,
                     _mm_setr_epi8 (2, -1, -1, 3, -1, -1, 4, -1, -1, 5, -1, -1, 6, -1, -1, 7)));

  _mm256_storeu2_m128i ((gpointer) (out + 24), (gpointer) out, head);
  _mm256_storeu2_m128i ((gpointer) (out + 32), (gpointer) (out + 8), tail);
}

TPU_TEMPLATE void
emit_with (guint8 *out, const TpuBlend inputs[3], const TpuOutput *output, TpuFetch fetch,
           TpuMatrixShape shape, gboolean planar, TpuDataType type, gsize size, gboolean shortcut)
{
  const guint n_channels = shape == TPU_MATRIX_GREY ? 1 : 3;
  const gsize n = output->n_blocks * TPU_BLOCK,
              step = planar ? output->plane_size : TPU_BLOCK * size;
  const gboolean pixels = shortcut && type == TPU_TYPE_UINT8;
  VectorMap map = { .zero_point = _mm256_set1_ps (output->map.zero_point),
                    .min = _mm256_set1_ps (output->map.min),
                    .max = _mm256_set1_ps (output->map.max),
                    .zero_byte = _mm256_set1_epi8 (pixels ? output->map.zero_point : 0) };
  Mixer mixer;

  mixer_init (&mixer, inputs, &output->matrix);
  spread_channels (map.mean, output->map.mean, planar);
  spread_channels (map.gain, output->map.gain, planar);
  TPU_UNROLL
  for (guint i = 0; i < 3; i++)
    map.bias[i] = _mm256_mul_ps (map.gain[i], _mm256_set1_ps (FLOAT_BIAS));

  for (gsize x = 0; x < n; x += TPU_BLOCK, out += TPU_BLOCK * size * (planar ? 1 : 3)) {
    __m256i levels[3];

    tpu_fetch_step (&fetch);
    mix (levels, &mixer, x, shape);
    if (pixels && !planar) {
      store_packed_pixels (out, levels, &map);
      continue;
    }
    TPU_UNROLL
    for (guint c = 0; c < n_channels; c++)
      levels[c] = pixels ? levels[c]
                         : _mm256_min_epi16 (_mm256_max_epi16 (levels[c], _mm256_setzero_si256 ()),
                                             _mm256_set1_epi16 (TPU_LEVEL_MAX));
    if (!planar)
      interleave (levels);

    TPU_UNROLL
    for (guint c = 0; c < n_channels; c++) {
      const guint phases[2] = { planar ? c : 2 * c % 3, planar ? c : (2 * c + 1) % 3 };

      if (pixels) {
        _mm_storeu_si128 (
            (gpointer) (out + c * step),
            _mm256_castsi256_si128 (swap_middle_quarters (to_pixels (levels[c], levels[c], &map))));
      } else {
        store_values (out + c * step, levels[c], &map, phases, type, shortcut);
      }
    }
  }
}

#include "tpu-emit-variants.h"

TpuEmitFunc
tpu_emit_choose_avx2 (const TpuOutput *output)
{
  return choose_variant (output);
}
