/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttputrackdebug.h"

GST_DEBUG_CATEGORY (gst_tpu_track_debug);

void
gst_tpu_track_debug_init (void)
{
  GST_DEBUG_CATEGORY_INIT (gst_tpu_track_debug, "tputrack", 0, "Tracks, zones and counts");
}
