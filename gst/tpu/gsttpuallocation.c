/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What the elements ask of those that allocate their frames. */

#include "gsttpuelements.h"

void
gst_tpu_answer_allocation (GstQuery *query, const GstVideoInfo *info, guint held)
{
  if (gst_query_get_n_allocation_pools (query) == 0)
    gst_query_add_allocation_pool (query, NULL, info->size, 0, 0);
  for (guint i = 0; i < gst_query_get_n_allocation_pools (query); i++) {
    g_autoptr (GstBufferPool) pool = NULL;
    guint size, min, max;

    gst_query_parse_nth_allocation_pool (query, i, &pool, &size, &min, &max);
    /* A pool that cannot grow so far is better not offered. */
    if (max > 0 && max < min + held) {
      gst_clear_object (&pool);
      max = 0;
    }
    gst_query_set_nth_allocation_pool (query, i, pool, size, min + held, max);
  }
}
