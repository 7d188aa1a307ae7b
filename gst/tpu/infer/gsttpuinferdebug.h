/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The debug category of every file of tpuinfer. Only source files include this. */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

GST_DEBUG_CATEGORY_EXTERN (gst_tpu_infer_debug);
#define GST_CAT_DEFAULT gst_tpu_infer_debug

G_END_DECLS
