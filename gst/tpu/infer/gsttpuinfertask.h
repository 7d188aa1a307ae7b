/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The task of tpuinfer's source pad, which pushes frames and events on and reports their faults. */

#pragma once

#include "gsttpuinfer.h"

G_BEGIN_DECLS

/* An unlinked pad may be linked later, so it goes on being offered frames. */
gboolean gst_tpu_infer_stops_frames (GstFlowReturn flow);

/* Whether frames may flow again after @event, where @flow had stopped them. Elements that are
 * being stopped refuse a segment, and the frame after it would come back as an error. */
gboolean gst_tpu_infer_is_fresh_start (GstEvent *event, GstFlowReturn flow);

void gst_tpu_infer_reset_flow (GstTpuInfer *self);

gboolean gst_tpu_infer_attaches_tensors (GstTpuInfer *self);

/* Takes @event. Returns: (transfer full): it, with the tensors that its caps must name */
GstEvent *gst_tpu_infer_complete_event (GstTpuInfer *self, GstEvent *event);

void gst_tpu_infer_src_loop (gpointer data);

G_END_DECLS
