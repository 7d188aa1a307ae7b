/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tpumeta's "json" pad. It pushes from a thread of its own, so that a sink on it and a sink on the
 * video can both preroll with no queue in the pipeline. */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

#define GST_TPU_JSON_CAPS "application/x-ndjson"

#define GST_TYPE_TPU_JSON_PAD (gst_tpu_json_pad_get_type ())
G_DECLARE_FINAL_TYPE (GstTpuJsonPad, gst_tpu_json_pad, GST, TPU_JSON_PAD, GstPad)

/* Returns: (transfer floating) */
GstPad *gst_tpu_json_pad_new (GstPadTemplate *template);

/* Sends @line with the timestamps of @frame, which lies in @segment. An empty one goes as a gap, on
 * which a sink can preroll. Blocks while downstream is far behind.
 * Returns: GST_FLOW_OK, unless downstream has failed or wants no more of this segment */
GstFlowReturn gst_tpu_json_pad_send_line (GstTpuJsonPad *self, const GString *line,
                                          GstBuffer *frame, const GstSegment *segment);

/* Passes on the video's @event (transfer none) if it concerns the lines too. @segment is the one
 * before it. */
void gst_tpu_json_pad_follow_event (GstTpuJsonPad *self, GstEvent *event,
                                    const GstSegment *segment);

G_END_DECLS
