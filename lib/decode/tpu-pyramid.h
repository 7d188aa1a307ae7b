/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Sorts the outputs of a detector that was cut before its decoding by their strides. */

#pragma once

#include "tpu-head.h"

G_BEGIN_DECLS

#define TPU_MAX_RUNS 6

/* The rows of one output at one stride. */
typedef struct {
  TpuField field;
  guint blocks;   /* above 1 where anchors follow each other in rows, and not in columns */
  gboolean spans; /* the output has the other strides too */
} TpuMapPart;

typedef struct {
  TpuMapPart runs[TPU_MAX_LEVELS]
                 [TPU_MAX_RUNS]; /* each level has the same widths, in the same order */
  guint n_levels, n_runs;
  guint finest;    /* the first level's stride, which doubles with each */
  guint n_anchors; /* in each cell, as far as the shapes tell */
  TpuPrototypes prototypes;
} TpuPyramid;

/* Returns: FALSE unless every output is a map, or several joined, or the prototypes of masks */
gboolean tpu_pyramid_find (TpuPyramid *pyramid, TpuProbe *probe);

/* Starts @section for @anchor of @level, and fills @runs with that anchor's columns.
 * Returns: FALSE if the columns cannot be shared among the pyramid's anchors */
gboolean tpu_pyramid_cut (const TpuPyramid *pyramid, const TpuProbe *probe, guint level,
                          guint anchor, TpuSection *section, TpuField runs[TPU_MAX_RUNS]);

G_END_DECLS
