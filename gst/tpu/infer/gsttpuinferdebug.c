/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpuinferdebug.h"

GST_DEBUG_CATEGORY (gst_tpu_infer_debug);

void
gst_tpu_infer_debug_init (void)
{
  GST_DEBUG_CATEGORY_INIT (gst_tpu_infer_debug, "tpuinfer", 0, "Loading, skipping and inference");
}
