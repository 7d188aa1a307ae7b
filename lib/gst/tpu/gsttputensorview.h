/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A model's outputs for upstream's tensor decoders: a GstTensorMeta from GStreamer 1.26, and the
 * caps field `tensors` from 1.28. With an older one these change nothing. Not installed. */

#pragma once

#include "infer/tpu-vision-model.h"

#include <gst/gst.h>

G_BEGIN_DECLS

/* Answers a caps or accept-caps query on @sinkpad without the `tensors` that downstream asks for,
 * which are ours to add. Returns: FALSE if @query is left to the caller */
gboolean tpu_tensor_view_answer_query (GstPad *sinkpad, GstQuery *query);

/* Takes @event. Returns: (transfer full): it, or if it has caps, those with @model's outputs */
GstEvent *tpu_tensor_view_complete_event (GstEvent *event, const TpuVisionModel *model);

/* Adds @outputs, the TpuTensors of @model for a whole frame, to the writable @buffer that is
 * about to leave by @srcpad. New caps go ahead of it if the present ones describe other tensors. */
void tpu_tensor_view_write (GstPad *srcpad, GstBuffer *buffer, const TpuVisionModel *model,
                            const GPtrArray *outputs);

G_END_DECLS
