/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-kernels.h"

#include <string.h>

static void
squash (guint8 *mean, guint8 *last, const TpuStack *stack, gsize n, TpuFetch fetch)
{
  for (gsize end = TPU_SQUASH_BLOCK; end < n + TPU_SQUASH_BLOCK; end += TPU_SQUASH_BLOCK) {
    gsize x = MIN (end, n) - TPU_SQUASH_BLOCK;
    guint16 sums[TPU_SQUASH_BLOCK] = { 0 };
    guint8 bytes[TPU_SQUASH_BLOCK];

    for (guint row = 0; row < stack->n_rows; row++) {
      if (end <= n && row % 2 == 0)
        tpu_fetch_step (&fetch);
      memcpy (bytes, stack->rows[row] + x, sizeof bytes);
      for (gsize i = 0; i < TPU_SQUASH_BLOCK; i++)
        sums[i] += bytes[i] * stack->weights[row];
    }
    memcpy (last + x, bytes, sizeof bytes);
    for (gsize i = 0; i < TPU_SQUASH_BLOCK; i++)
      mean[x + i] = (sums[i] + 128) >> 8;
  }
}

static void
scale_coarse (gint16 *const *rows, const guint8 *source, const TpuRowFilter *filter, TpuFetch fetch)
{
  for (gsize block = 0; block < filter->n_blocks; block++) {
    tpu_fetch_step (&fetch);
    for (gsize half = 0; half < 2; half++) {
      const guint8 *picks = filter->picks + (2 * block + half) * TPU_BLOCK;

      for (guint c = 0; c < filter->n_components; c++) {
        const guint8 *samples = source + filter->starts[2 * block + half] + filter->deltas[c];
        const guint8 *weights =
            filter->coarse_weights + (2 * block * filter->n_pairs + half) * TPU_BLOCK;
        gint16 *out = rows[c] + block * TPU_BLOCK + half * TPU_HALF_BLOCK;

        for (gsize i = 0; i < TPU_BLOCK; i += 2) {
          gint sum = samples[picks[i]] * weights[i] + samples[picks[i + 1]] * weights[i + 1];

          for (gsize pair = 1; pair < filter->n_pairs; pair++) {
            sum +=
                samples[pair * filter->pair_step + picks[i]] * weights[pair * 2 * TPU_BLOCK + i] +
                samples[pair * filter->pair_step + picks[i + 1]] *
                    weights[pair * 2 * TPU_BLOCK + i + 1];
          }
          out[i / 2] = sum - 32768;
        }
      }
    }
  }
}

static void
scale_fine (gint16 *const *rows, const guint8 *source, const TpuRowFilter *filter, TpuFetch fetch)
{
  for (guint c = 0; c < filter->n_components; c++) {
    for (guint i = 0; i < filter->n_blocks * TPU_BLOCK; i++) {
      const guint8 *samples = source + filter->deltas[c];
      const gint16 *weights =
          filter->fine_weights + (i / TPU_BLOCK * filter->n_pairs * TPU_BLOCK + i % TPU_BLOCK) * 2;
      gint sum = 0;

      if (c == 0 && i % TPU_BLOCK == 0)
        tpu_fetch_step (&fetch);
      for (guint pair = 0; pair < filter->n_pairs; pair++) {
        sum +=
            tpu_sample_read (samples + filter->offsets[2 * i], filter->sample_type) * weights[0] +
            tpu_sample_read (samples + filter->offsets[2 * i + 1], filter->sample_type) *
                weights[1];
        samples += filter->pair_step;
        weights += TPU_BLOCK * 2;
      }
      rows[c][i] = ((sum + 2048) >> 12) - 32768;
    }
  }
}

static TpuScaleFunc
choose_scale (TpuRowFilter *filter)
{
  return filter->coarse ? scale_coarse : scale_fine;
}

static void
accumulate (gint32 *sums, const gint16 *const rows[2], const gint16 weights[2], guint n_blocks)
{
  for (guint i = 0; i < n_blocks * TPU_BLOCK; i++)
    sums[i] += rows[0][i] * weights[0] + rows[1][i] * weights[1];
}

static void
drain (gint16 *row, gint32 *sums, guint n_blocks)
{
  for (guint i = 0; i < n_blocks * TPU_BLOCK; i++) {
    row[i] = (sums[i] + TPU_WEIGHT_ONE / 2) >> TPU_WEIGHT_BITS;
    sums[i] = 0;
  }
}

void
tpu_scale_init_c (TpuKernels *kernels)
{
  kernels->squash = squash;
  kernels->choose_scale = choose_scale;
  kernels->accumulate = accumulate;
  kernels->drain = drain;
}
