/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The debug category of tpucamerasrc's files. */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

GST_DEBUG_CATEGORY_EXTERN (gst_tpu_camera_debug);
#define GST_CAT_DEFAULT gst_tpu_camera_debug

G_END_DECLS
