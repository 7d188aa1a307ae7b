/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpurecorddebug.h"

GST_DEBUG_CATEGORY (gst_tpu_record_debug);

void
gst_tpu_record_debug_init (void)
{
  GST_DEBUG_CATEGORY_INIT (gst_tpu_record_debug, "tpurecord", 0, "Snapshots and clips");
}
