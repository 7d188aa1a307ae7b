/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-axis.h"

#include <math.h>
#include <string.h>

TpuAxis
tpu_axis_make (guint origin, guint size, guint n_outputs, gboolean half, gboolean cosited,
               gboolean area)
{
  guint pitch = half ? 2 : 1;
  gdouble step = (gdouble) size / n_outputs / pitch;
  gdouble box = area ? MAX (step, 1) : 1;
  gdouble edge = (gdouble) origin / pitch + (half && cosited ? 0.25 : 0);

  return (TpuAxis){
    .start = edge + (step - box) / 2,
    .step = step,
    .box = box,
    .first = origin / pitch,
    .last = (origin + size - 1) / pitch,
    .n_outputs = n_outputs,
  };
}

guint
tpu_axis_get_max_taps (const TpuAxis *axis)
{
  return (guint) ceil (axis->box) + 1;
}

TpuSpan
tpu_axis_get_span (const TpuAxis *axis, guint output, guint one, gint16 *weights)
{
  gdouble start = axis->start + output * axis->step;
  gdouble density = one / axis->box;
  TpuSpan span = { (guint) CLAMP (start, axis->first, axis->last), 0 };
  guint given = 0;

  /* Rounding the running total, not each weight, keeps a flat picture flat. */
  for (guint sample = span.first; given < one; sample++) {
    gdouble covered = (sample + 1 - start) * density + 0.5;
    guint total = sample == axis->last ? one : (guint) MIN (covered, one);

    if (total == 0)
      span.first++;
    else
      weights[span.count++] = total - given;
    given = total;
  }
  return span;
}

/* For a box one sample wide, in integers: a crop's tables would else cost as much as its pixels. */
static guint
interpolate (const TpuAxis *axis, guint one, TpuSpan *spans, gint16 *weights)
{
  /* In weights, with 32 bits of fraction. */
  gint64 position = llrint ((axis->start * one + 0.5) * 0x1p32),
         step = llrint (axis->step * one * 0x1p32);
  gint first = axis->first * one, last = axis->last * one, any_share = 0;
  guint bits = g_bit_nth_lsf (one, -1), n = axis->n_outputs;

  for (gsize i = 0; i < n; i++, position += step) {
    gint rounded = CLAMP ((gint) (position >> 32), first, last), share = rounded & (one - 1);

    spans[i] = (TpuSpan){ rounded >> bits, share ? 2 : 1 };
    weights[2 * i] = one - share;
    weights[2 * i + 1] = share;
    any_share |= share;
  }
  return any_share ? 2 : 1;
}

guint
tpu_axis_get_spans (const TpuAxis *axis, guint one, TpuSpan *spans, gint16 *weights)
{
  gsize max_taps = tpu_axis_get_max_taps (axis);
  guint longest = 1;

  if (axis->box == 1)
    return interpolate (axis, one, spans, weights);
  memset (weights, 0, axis->n_outputs * max_taps * sizeof *weights);
  for (guint i = 0; i < axis->n_outputs; i++) {
    spans[i] = tpu_axis_get_span (axis, i, one, weights + i * max_taps);
    longest = MAX (longest, spans[i].count);
  }
  return longest;
}
