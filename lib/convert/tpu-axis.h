/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Which samples of a row or a column make each output pixel, and with what weights.
 *
 * An output is the mean of the samples under a box, each sample taken as a flat cell. A box one
 * sample wide is bilinear interpolation; one as wide as the output pixel is the area filter. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Positions are in samples, with sample n covering n to n + 1. */
typedef struct {
  gdouble start;     /* of the first output's box */
  gdouble step;      /* from a box to the next */
  gdouble box;       /* its width, at least 1 */
  guint first, last; /* the region's samples; a box that overhangs them sees them repeated */
  guint n_outputs;
} TpuAxis;

/* The samples with a weight in one output. */
typedef struct {
  guint first, count;
} TpuSpan;

/* Scales @size pixels from @origin to @n_outputs. @half is for subsampled chroma, and @cosited then
 * tells where it sits. */
TpuAxis tpu_axis_make (guint origin, guint size, guint n_outputs, gboolean half, gboolean cosited,
                       gboolean area);

/* Returns: a bound on the count of any span */
guint tpu_axis_get_max_taps (const TpuAxis *axis);

/* Writes the span's @weights, which add up to exactly @one, a power of two up to 16384. */
TpuSpan tpu_axis_get_span (const TpuAxis *axis, guint output, guint one, gint16 *weights);

/* The same for every output. @weights is [output][tpu_axis_get_max_taps()], and those after a
 * span's last are zero. Returns: the largest count */
guint tpu_axis_get_spans (const TpuAxis *axis, guint one, TpuSpan *spans, gint16 *weights);

G_END_DECLS
