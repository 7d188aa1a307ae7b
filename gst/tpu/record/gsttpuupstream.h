/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a recorder learns by going back through the pipeline. */

#pragma once

#include "shared/gsttpupackets.h"

G_BEGIN_DECLS

/* Returns: (transfer full) (nullable): the element with a packet feed whose pictures reach
 * @sinkpad, if every element on the way is known to leave what they show as it is */
GstElement *gst_tpu_find_unchanged_camera (GstPad *sinkpad);

/* Whether the way from a source to @sinkpad is plain to see, and has no tputrack. */
gboolean gst_tpu_lacks_tracker (GstPad *sinkpad);

G_END_DECLS
