/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttputimestamper.h"

#include <string.h>

/* A millisecond, which lies between two packets that have no frame time to go by. */
#define STEP G_GINT64_CONSTANT (1000000)

gint64
gst_tpu_timestamper_next (GstTpuTimestamper *self, gint64 time)
{
  guint at = self->n_unused++;
  gint64 next = self->has_last ? self->last + STEP : time - self->depth * STEP;

  if (self->has_last && time < self->last && self->depth < GST_TPU_DEEPEST_REORDERING)
    self->depth++;
  for (; at > 0 && self->unused[at - 1] > time; at--)
    self->unused[at] = self->unused[at - 1];
  self->unused[at] = time;
  if (self->n_unused > self->depth) {
    next = MAX (next, self->unused[0]);
    memmove (self->unused, self->unused + 1, --self->n_unused * sizeof *self->unused);
  }
  self->has_last = TRUE;
  return self->last = next;
}
