/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpupaddebug.h"

GST_DEBUG_CATEGORY (gst_tpu_pad_debug);

void
gst_tpu_pad_debug_init (void)
{
  GST_DEBUG_CATEGORY_INIT (gst_tpu_pad_debug, "tpupad", 0,
                           "Memory, copies and orientation on the pads of gst-tpu's elements");
}
