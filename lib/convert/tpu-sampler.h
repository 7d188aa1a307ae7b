/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The inner loop of a warp: bilinear samples of one plane, along a line at any angle. Plain C is
 * its definition, and any other version gives the same bits. */

#pragma once

#include "tpu-kernels.h"

G_BEGIN_DECLS

/* Positions count samples, with this many bits of fraction. Sample n is at exactly n. */
#define TPU_POSITION_BITS 16

/* The vector kernels load words of this many bytes. */
#define TPU_SAMPLER_WORD 4

typedef struct {
  gint64 x, y;
} TpuPosition;

/* One group of a frame's components. */
typedef struct {
  const guint8 *samples; /* the first component of the plane's first sample */
  gint stride;
  guint step; /* bytes from a sample to the next */
  guint n_components;
  guint deltas[3]; /* bytes from the first component to each */
  TpuSampleType type;
  TpuPosition first, last; /* of the samples that may be read; a line past them repeats them */

  /* The rest is for the vector kernels. From @first to below @end, they may load whole words. */
  TpuPosition end;
  gboolean is_paired; /* the word at a sample holds the next sample too */
  /* [component][word]: shuffles that make two 16-bit numbers, the left and the right sample, of
   * each of four words. An index with its top bit set gives zero. */
  guint8 shuffles[3][2][4 * TPU_SAMPLER_WORD];
} TpuSampler;

/* Writes a row of @n_blocks for each component, as tpu-kernels.h has rows. Pixel i is taken at
 * @start plus i times @step. */
typedef void (*TpuSampleFunc) (gint16 *const *rows, const TpuSampler *sampler, TpuPosition start,
                               TpuPosition step, guint n_blocks);

void tpu_sample_c (gint16 *const *rows, const TpuSampler *sampler, TpuPosition start,
                   TpuPosition step, guint n_blocks);
void tpu_sample_avx2 (gint16 *const *rows, const TpuSampler *sampler, TpuPosition start,
                      TpuPosition step, guint n_blocks);
void tpu_sample_neon (gint16 *const *rows, const TpuSampler *sampler, TpuPosition start,
                      TpuPosition step, guint n_blocks);

/* As tpu_sample_c(), for the @count pixels from number @first. */
void tpu_sample_some (gint16 *const *rows, const TpuSampler *sampler, TpuPosition start,
                      TpuPosition step, guint first, guint count);

static inline TpuPosition
tpu_position_advance (TpuPosition start, TpuPosition step, gint64 count)
{
  return (TpuPosition){ start.x + count * step.x, start.y + count * step.y };
}

/* Whether a vector kernel may take the half block that starts at @from. */
static inline gboolean
tpu_sampler_is_inside (const TpuSampler *sampler, TpuPosition from, TpuPosition step)
{
  const TpuPosition to = tpu_position_advance (from, step, TPU_HALF_BLOCK - 1);

  return MIN (from.x, to.x) >= sampler->first.x && MAX (from.x, to.x) < sampler->end.x &&
         MIN (from.y, to.y) >= sampler->first.y && MAX (from.y, to.y) < sampler->end.y;
}

G_END_DECLS
