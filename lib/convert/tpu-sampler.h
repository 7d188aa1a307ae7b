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
  gssize ahead;       /* bytes from a pixel to what a line a little later will read */
  gboolean is_paired; /* the word at a sample holds the next sample too; else two words do */
  /* [component][word]: shuffles that make two 16-bit numbers, the left and the right sample, of
   * each of four words. An index with its top bit set gives zero. */
  guint8 shuffles[3][2][4 * TPU_SAMPLER_WORD];
} TpuSampler;

/* Writes the pixels from @first to below @end of a row for each component, as tpu-kernels.h has
 * rows. Pixel i is taken at @start plus i times @step. A vector kernel takes only whole halves of
 * blocks, which lie within what it may load. */
typedef void (*TpuSampleFunc) (gint16 *const *rows, const TpuSampler *sampler, TpuPosition start,
                               TpuPosition step, guint first, guint end);

void tpu_sample_c (gint16 *const *rows, const TpuSampler *sampler, TpuPosition start,
                   TpuPosition step, guint first, guint end);
void tpu_sample_avx2 (gint16 *const *rows, const TpuSampler *sampler, TpuPosition start,
                      TpuPosition step, guint first, guint end);
void tpu_sample_neon (gint16 *const *rows, const TpuSampler *sampler, TpuPosition start,
                      TpuPosition step, guint first, guint end);

static inline TpuPosition
tpu_position_advance (TpuPosition start, TpuPosition step, gint64 count)
{
  return (TpuPosition){ start.x + count * step.x, start.y + count * step.y };
}

/* The address may lie outside the frame, so it is worked out as a number. */
static inline void
tpu_sampler_prefetch (const guint8 *base, gssize offset)
{
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch ((gconstpointer) ((guintptr) base + offset));
}

G_END_DECLS
