/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The tables that scale one group of components along a row. */

#pragma once

#include "tpu-axis.h"
#include "tpu-pixel-layout.h"
#include "tpu-scratch.h"

G_BEGIN_DECLS

/* Kernels work on this many pixels at a time, and inner rows are padded to a multiple of it. */
#define TPU_BLOCK 16
#define TPU_HALF_BLOCK 8

/* What weights add up to, but for those of 8 bits. */
#define TPU_WEIGHT_BITS 14
#define TPU_WEIGHT_ONE (1 << TPU_WEIGHT_BITS)

/* The bytes that one shuffle can reach. */
#define TPU_WINDOW 16

/* Taps come in pairs. All zero is a filter that is yet to be set up. */
typedef struct {
  guint n_blocks;
  guint n_components;
  guint deltas[3]; /* bytes from the first component to each */
  TpuSampleType sample_type;
  guint n_pairs;
  guint pair_step; /* bytes from a pair to the next */
  gsize reach; /* a kernel may load this many bytes; those past the last sample have no weight */

  /* A short filter of 8-bit samples is coarse, unless its pixels are far apart. */
  gboolean coarse;
  guint n_windows; /* that each half of a block loads, for each pair */

  /* Where the loads start. A coarse filter's windows follow one another, so it has [block][half];
   * a fine one has [block][window][half]. */
  guint32 *starts;

  /* Coarse */
  guint8 *picks;          /* [pixel][2]: from the start to the first component's first pair */
  guint8 *coarse_weights; /* [block][pair][pixel][2], adding up to 256 */

  /* Fine */
  guint32 *offsets;     /* [pixel][2]: the bytes where the first component's first pair lies */
  gint16 *fine_weights; /* [block][pair][pixel][2] */
  /* [block][window][half][TPU_WINDOW]: @offsets again, as shuffles of the windows to be ORed; an
   * index with its top bit set gives zero. Those of a coarse filter are the kernels' to make. */
  guint8 *shuffles;

  TpuScratch span_memory, offset_memory, weight_memory, start_memory, shuffle_memory;
} TpuRowFilter;

/* The rows given to the kernels will lack their first @skipped bytes. */
void tpu_row_filter_setup (TpuRowFilter *filter, const TpuAxis *axis, const TpuSampleGroup *group,
                           TpuSampleType sample_type, guint skipped);
void tpu_row_filter_clear (TpuRowFilter *filter);

static inline guint
tpu_count_blocks (gsize n_pixels)
{
  return (n_pixels + TPU_BLOCK - 1) / TPU_BLOCK;
}

G_END_DECLS
