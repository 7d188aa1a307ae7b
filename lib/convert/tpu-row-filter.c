/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-row-filter.h"

#include <string.h>

/* The error of 8-bit weights grows with their number. */
#define MAX_COARSE_TAPS 8

/* Picks are bytes, and further windows would hold mostly samples that have no weight. */
#define MAX_COARSE_WINDOWS 12

/* An axis's spans and weights, with the last repeated to the end of its block. */
typedef struct {
  TpuSpan *spans;
  gint16 *weights; /* [pixel][max_taps] */
  gsize max_taps;
  guint one;
  gint origin; /* the byte of sample 0 */
  guint step;
} Taps;

/* Returns: the bytes from the first component to the end of the last */
static guint
get_pixel_size (const TpuRowFilter *filter)
{
  return filter->deltas[filter->n_components - 1] + tpu_sample_type_size (filter->sample_type);
}

static void
find_taps (Taps *taps, TpuRowFilter *filter, const TpuAxis *axis)
{
  gsize n_pixels = filter->n_blocks * TPU_BLOCK, max_taps = tpu_axis_get_max_taps (axis);

  taps->max_taps = max_taps;
  taps->one =
      filter->sample_type == TPU_SAMPLE_8 && max_taps <= MAX_COARSE_TAPS ? 256 : TPU_WEIGHT_ONE;
  taps->spans = tpu_scratch_reserve (&filter->span_memory,
                                     n_pixels * (sizeof (TpuSpan) + max_taps * sizeof (gint16)));
  taps->weights = (gpointer) (taps->spans + n_pixels);
  filter->n_pairs = (tpu_axis_get_spans (axis, taps->one, taps->spans, taps->weights) + 1) / 2;

  for (gsize i = axis->n_outputs; i < n_pixels; i++) {
    taps->spans[i] = taps->spans[i - 1];
    memcpy (taps->weights + i * max_taps, taps->weights + (i - 1) * max_taps,
            max_taps * sizeof (gint16));
  }
}

static guint
count_coarse_windows (const TpuRowFilter *filter, const Taps *taps)
{
  guint widest = 0;

  for (gsize i = 0; i < filter->n_blocks * TPU_BLOCK; i += TPU_HALF_BLOCK)
    widest = MAX (widest, taps->spans[i + TPU_HALF_BLOCK - 1].first - taps->spans[i].first);
  return ((widest + 1) * taps->step + get_pixel_size (filter) + TPU_WINDOW - 1) / TPU_WINDOW;
}

/* Returns: where the weight of @tap of @pixel belongs in a table */
static inline gsize
locate_weight (gsize n_pairs, gsize pixel, gsize tap)
{
  return ((pixel / TPU_BLOCK * n_pairs + tap / 2) * TPU_BLOCK + pixel % TPU_BLOCK) * 2 + tap % 2;
}

static void
setup_coarse (TpuRowFilter *filter, const Taps *shared)
{
  const Taps taps = *shared; /* which the stores cannot alias */
  gsize n_pixels = filter->n_blocks * TPU_BLOCK, n_pairs = filter->n_pairs,
        size = n_pixels * n_pairs * 2;
  guint32 *starts =
      tpu_scratch_reserve (&filter->start_memory, 2 * filter->n_blocks * sizeof (guint32));
  guint8 *picks = tpu_scratch_reserve (&filter->offset_memory, 2 * n_pixels);
  guint8 *weights = tpu_scratch_reserve (&filter->weight_memory, size);

  for (gsize start = 0; start < n_pixels; start += TPU_HALF_BLOCK) {
    guint first = taps.spans[start].first;
    guint8 *pair = weights + locate_weight (n_pairs, start, 0);

    starts[start / TPU_HALF_BLOCK] = taps.origin + first * taps.step;
    for (gsize i = start; i < start + TPU_HALF_BLOCK; i++, pair += 2) {
      /* 256 does not fit a byte, so a lone sample is taken twice at half the weight. */
      gboolean lone = taps.spans[i].count == 1;
      guint pick = (taps.spans[i].first - first) * taps.step;

      picks[2 * i] = pick;
      picks[2 * i + 1] = lone ? pick : pick + taps.step;
      pair[0] = lone ? 128 : taps.weights[i * taps.max_taps];
      pair[1] = lone ? 128 : taps.weights[i * taps.max_taps + 1];
    }
  }
  for (gsize tap = 2; tap < 2 * n_pairs; tap++) {
    for (gsize i = 0; i < n_pixels; i++)
      weights[locate_weight (n_pairs, i, tap)] =
          tap < taps.max_taps ? taps.weights[i * taps.max_taps + tap] : 0;
  }

  filter->starts = starts;
  filter->picks = picks;
  filter->coarse_weights = weights;
  filter->reach = starts[2 * filter->n_blocks - 1] + filter->n_windows * TPU_WINDOW;
}

/* Covers the taps of half a block, @size bytes each, with as few windows as can be.
 * Returns: how many */
static guint
cover_half_block (const guint32 *offsets, guint size, guint32 starts[TPU_HALF_BLOCK],
                  guint8 window_of_pixel[TPU_HALF_BLOCK])
{
  guint n_windows = 0;

  for (guint i = 0; i < TPU_HALF_BLOCK; i++) {
    if (n_windows == 0 || offsets[2 * i + 1] + size > starts[n_windows - 1] + TPU_WINDOW)
      starts[n_windows++] = offsets[2 * i];
    window_of_pixel[i] = n_windows - 1;
  }
  return n_windows;
}

static void
setup_shuffles (TpuRowFilter *filter)
{
  guint size = get_pixel_size (filter);
  guint n_halves = filter->n_blocks * 2;
  guint32 starts[TPU_HALF_BLOCK];
  guint8 window_of_pixel[TPU_HALF_BLOCK];
  gsize n_loads;

  filter->n_windows = 1;
  for (guint half = 0; half < n_halves; half++) {
    guint n = cover_half_block (filter->offsets + half * TPU_BLOCK, size, starts, window_of_pixel);

    filter->n_windows = MAX (filter->n_windows, n);
  }

  n_loads = n_halves * filter->n_windows;
  filter->starts = tpu_scratch_reserve (&filter->start_memory, n_loads * sizeof (guint32));
  filter->shuffles = tpu_scratch_reserve (&filter->shuffle_memory, n_loads * TPU_WINDOW);
  memset (filter->shuffles, 0x80, n_loads * TPU_WINDOW);

  for (guint half = 0; half < n_halves; half++) {
    const guint32 *offsets = filter->offsets + half * TPU_BLOCK;
    guint n = cover_half_block (offsets, size, starts, window_of_pixel);
    guint first_load = half / 2 * filter->n_windows * 2 + half % 2;

    for (guint window = 0; window < filter->n_windows; window++)
      filter->starts[first_load + 2 * window] = starts[MIN (window, n - 1)];
    for (guint tap = 0; tap < TPU_BLOCK; tap++) {
      guint window = window_of_pixel[tap / 2];

      filter->shuffles[(first_load + 2 * window) * TPU_WINDOW + tap] =
          offsets[tap] - starts[window];
    }
  }
}

static void
setup_fine (TpuRowFilter *filter, const Taps *taps)
{
  gsize n_pixels = filter->n_blocks * TPU_BLOCK,
        size = n_pixels * filter->n_pairs * 2 * sizeof (gint16);
  guint gain = TPU_WEIGHT_ONE / taps->one;

  filter->offsets = tpu_scratch_reserve (&filter->offset_memory, 2 * n_pixels * sizeof (guint32));
  filter->fine_weights = memset (tpu_scratch_reserve (&filter->weight_memory, size), 0, size);
  for (gsize i = 0; i < n_pixels; i++) {
    filter->offsets[2 * i] = taps->origin + taps->spans[i].first * taps->step;
    filter->offsets[2 * i + 1] = filter->offsets[2 * i] + taps->step;
    for (gsize tap = 0; tap < taps->spans[i].count; tap++)
      filter->fine_weights[locate_weight (filter->n_pairs, i, tap)] =
          taps->weights[i * taps->max_taps + tap] * gain;
  }
  setup_shuffles (filter);
  filter->reach = filter->offsets[2 * (n_pixels - 1)] + TPU_WINDOW;
}

void
tpu_row_filter_setup (TpuRowFilter *filter, const TpuAxis *axis, const TpuSampleGroup *group,
                      TpuSampleType sample_type, guint skipped)
{
  Taps taps = { .origin = (gint) group->offsets[0] - (gint) skipped, .step = group->step };

  filter->n_blocks = tpu_count_blocks (axis->n_outputs);
  filter->n_components = group->n_components;
  for (guint c = 0; c < group->n_components; c++)
    filter->deltas[c] = group->offsets[c] - group->offsets[0];
  filter->sample_type = sample_type;
  filter->pair_step = 2 * group->step;

  find_taps (&taps, filter, axis);
  filter->n_windows = count_coarse_windows (filter, &taps);
  filter->coarse = taps.one == 256 && filter->n_windows <= MAX_COARSE_WINDOWS;
  if (filter->coarse)
    setup_coarse (filter, &taps);
  else
    setup_fine (filter, &taps);
  filter->reach += (filter->n_pairs - 1) * filter->pair_step;
}

void
tpu_row_filter_clear (TpuRowFilter *filter)
{
  tpu_scratch_clear (&filter->span_memory);
  tpu_scratch_clear (&filter->offset_memory);
  tpu_scratch_clear (&filter->weight_memory);
  tpu_scratch_clear (&filter->start_memory);
  tpu_scratch_clear (&filter->shuffle_memory);
}
