/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpurepeats.h"

#include "regions/tpu-rect.h"

#include <math.h>

/* How far an object may have moved between two results, in its own widths and heights. */
#define REACH 1.5f

static gfloat
get_distance (const TpuBox *a, const TpuBox *b)
{
  return hypotf ((a->x + a->width / 2 - b->x - b->width / 2) / MAX (a->width, 1),
                 (a->y + a->height / 2 - b->y - b->height / 2) / MAX (a->height, 1));
}

void
gst_tpu_add_unrepeated (TpuResults *results, guint first, const TpuResults *older)
{
  guint end = results->objects->len;
  g_autofree gboolean *is_taken = g_new0 (gboolean, end);

  for (guint i = 0; i < older->objects->len; i++) {
    const TpuObject *object = &g_array_index (older->objects, TpuObject, i);
    gfloat least = REACH;
    guint repeat = end;

    for (guint j = first; j < end; j++) {
      const TpuObject *newer = &g_array_index (results->objects, TpuObject, j);
      gfloat distance = get_distance (&object->box, &newer->box);

      if (!is_taken[j] && newer->what.index == object->what.index && distance < least) {
        least = distance;
        repeat = j;
      }
    }
    if (repeat < end) {
      is_taken[repeat] = TRUE;
    } else {
      TpuObject copy = tpu_object_copy (object);

      tpu_results_add_object (results, &copy);
    }
  }
}
