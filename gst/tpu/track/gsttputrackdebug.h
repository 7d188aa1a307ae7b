/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

GST_DEBUG_CATEGORY_EXTERN (gst_tpu_track_debug);
#define GST_CAT_DEFAULT gst_tpu_track_debug

void gst_tpu_track_debug_init (void);

G_END_DECLS
