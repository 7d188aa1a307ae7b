/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpucameradebug.h"

GST_DEBUG_CATEGORY (gst_tpu_camera_debug);

void
gst_tpu_camera_debug_init (void)
{
  GST_DEBUG_CATEGORY_INIT (gst_tpu_camera_debug, "tpucamerasrc", 0, "Cameras");
}
