/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttputimestamper.h"

#include <string.h>

/* A millisecond, which lies between two packets that have no frame time to go by. */
#define STEP G_GINT64_CONSTANT (1000000)

gint64
gst_tpu_timestamper_next (GstTpuTimestamper *timestamper, gint64 time)
{
  guint at = timestamper->n_unused++;
  gint64 next = timestamper->has_last ? timestamper->last + STEP : time - timestamper->depth * STEP;

  if (timestamper->has_last && time < timestamper->last &&
      timestamper->depth < GST_TPU_DEEPEST_REORDERING)
    timestamper->depth++;
  for (; at > 0 && timestamper->unused[at - 1] > time; at--)
    timestamper->unused[at] = timestamper->unused[at - 1];
  timestamper->unused[at] = time;
  if (timestamper->n_unused > timestamper->depth) {
    next = MAX (next, timestamper->unused[0]);
    memmove (timestamper->unused, timestamper->unused + 1,
             --timestamper->n_unused * sizeof *timestamper->unused);
  }
  timestamper->has_last = TRUE;
  return timestamper->last = next;
}
