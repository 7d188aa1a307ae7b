/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The time of day that tpumeta gives a frame. */

#pragma once

#include <gst/base/gstbasetransform.h>

G_BEGIN_DECLS

/* For @element's streaming thread. Returns: microseconds since 1970, by the frame's own clock if it
 * has one; else when it was captured if it @is_live, or the present */
gint64 gst_tpu_get_capture_time (GstBaseTransform *element, GstBuffer *buffer, gboolean is_live);

G_END_DECLS
