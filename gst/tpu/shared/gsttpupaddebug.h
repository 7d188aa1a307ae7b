/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The debug category "tpupad", for the code that serves the pads of all the elements. */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

GST_DEBUG_CATEGORY_EXTERN (gst_tpu_pad_debug);

G_END_DECLS
