/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The debug category that all of tpumeta's files log to. */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

GST_DEBUG_CATEGORY_EXTERN (gst_tpu_meta_debug);
#define GST_CAT_DEFAULT gst_tpu_meta_debug

G_END_DECLS
