/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpuinfertask.h"

#include "base/tpu-error.h"
#include "gst/tpu/gsttpu-private.h"
#include "gst/tpu/gsttpuframeless.h"
#include "gst/tpu/gsttputensorview.h"
#include "gst/tpu/gsttpuvideo-private.h"
#include "gsttpuinferdebug.h"
#include "gsttpuinfersource.h"

gboolean
gst_tpu_infer_stops_frames (GstFlowReturn flow)
{
  return flow < GST_FLOW_OK && flow != GST_FLOW_NOT_LINKED;
}

gboolean
gst_tpu_infer_is_fresh_start (GstEvent *event, GstFlowReturn flow)
{
  return GST_EVENT_TYPE (event) == GST_EVENT_STREAM_START ||
         (flow != GST_FLOW_FLUSHING && (GST_EVENT_TYPE (event) == GST_EVENT_CAPS ||
                                        GST_EVENT_TYPE (event) == GST_EVENT_SEGMENT));
}

void
gst_tpu_infer_reset_flow (GstTpuInfer *self)
{
  g_atomic_int_set (&self->flow, GST_FLOW_OK);
  g_atomic_int_set (&self->flow_known, FALSE);
}

/* Returns: FALSE if @request shows that no frame will ever work */
static gboolean
report_request (GstTpuInfer *self, const TpuFrameRequest *request)
{
  g_autoptr (GError) error = NULL;

  if (self->trace &&
      !gst_tpu_trace_add_request (self->trace, GST_OBJECT_NAME (self), request, &error))
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_WARNING, error, "The profile ends here.");
  if (tpu_frame_request_was_cancelled (request))
    return TRUE;

  if (g_error_matches (request->error, TPU_ERROR, TPU_ERROR_DECODER) ||
      g_error_matches (request->error, TPU_ERROR, TPU_ERROR_LABELS) ||
      g_error_matches (request->error, TPU_ERROR, TPU_ERROR_MODEL) ||
      g_error_matches (request->error, TPU_ERROR, TPU_ERROR_REQUEST)) {
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_ERROR, request->error, NULL);
    return FALSE;
  }
  if (request->error && !self->is_failing)
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_WARNING, request->error,
                  "Until a frame works again, frames pass marked as failed.");
  self->is_failing = request->error != NULL;
  self->has_worked |= !request->error;
  return TRUE;
}

static gboolean
report_requests (GstTpuInfer *self, const GstTpuOutput *output)
{
  for (guint i = 0; i < output->finished->len; i++) {
    const GstTpuEntry *entry = output->finished->pdata[i];

    if (entry->request && !report_request (self, entry->request))
      return FALSE;
  }
  return TRUE;
}

gboolean
gst_tpu_infer_attaches_tensors (GstTpuInfer *self)
{
  gboolean attaches;

  GST_OBJECT_LOCK (self);
  attaches = self->settings.keep_tensors;
  GST_OBJECT_UNLOCK (self);
  return attaches;
}

static void
attach_tensors (GstTpuInfer *self, GstBuffer *buffer, const TpuFrameRequest *request)
{
  tpu_buffer_add_tensors (buffer, request->name, request->tensors, FALSE, request->views,
                          &request->area);
  /* Upstream's decoders would take what was found in a crop for the whole frame's. */
  if (!request->regions || tpu_region_set_is_whole (request->regions))
    tpu_tensor_view_write (self->srcpad, buffer, request->model, request->tensors);
}

static void
warn_if_starving (GstTpuInfer *self)
{
  if (gst_tpu_stream_began_starving (self->stream))
    GST_ELEMENT_WARNING (self, RESOURCE, BUSY,
                         ("This stream is starving: streams with a lower priority number leave it "
                          "less than a tenth of the device's time. Raise their interval, give "
                          "them a lighter model, or give this one the same priority."),
                         (NULL));
}

static GstFlowReturn
push_frame (GstTpuInfer *self, const GstTpuOutput *output)
{
  g_autoptr (GstBuffer) buffer = output->buffer;
  GstFlowReturn flow = g_atomic_int_get (&self->flow);

  if (gst_tpu_infer_stops_frames (flow))
    return flow;
  if (!report_requests (self, output))
    return GST_FLOW_ERROR;
  warn_if_starving (self);
  if (output->outgrown_cap)
    GST_ELEMENT_WARNING (self, RESOURCE, SETTINGS,
                         ("A frame has more than %u objects to crop, so some are left out; `stats` "
                          "counts them. Raise max-regions on tpuconvert, or narrow its classes.",
                          output->outgrown_cap),
                         (NULL));
  gst_tpu_infer_announce_latency (self);

  buffer = tpu_buffer_make_writable (buffer);
  tpu_buffer_set_plan (buffer, NULL);
  if (output->has_all)
    tpu_buffer_set_results (buffer, output->results);
  else
    tpu_buffer_add_results (buffer, output->results);
  if (output->newest && output->newest->tensors)
    attach_tensors (self, buffer, output->newest);
  return gst_pad_push (self->srcpad, g_steal_pointer (&buffer));
}

GstEvent *
gst_tpu_infer_complete_event (GstTpuInfer *self, GstEvent *event)
{
  g_autoptr (TpuVisionModel) model = NULL;

  if (GST_EVENT_TYPE (event) == GST_EVENT_CAPS && gst_tpu_infer_attaches_tensors (self))
    model = gst_tpu_stream_get_model (self->stream);
  return model ? tpu_tensor_view_complete_event (event, model) : event;
}

static void
push_event (GstTpuInfer *self, GstEvent *event)
{
  GstFlowReturn flow = g_atomic_int_get (&self->flow);

  if (gst_tpu_infer_is_fresh_start (event, flow))
    gst_tpu_infer_reset_flow (self);
  /* Upstream sent its last frame before it could hear of this, so nobody else would say so. */
  if (GST_EVENT_TYPE (event) == GST_EVENT_EOS && !g_atomic_int_get (&self->flow_known) &&
      (flow == GST_FLOW_NOT_NEGOTIATED || flow == GST_FLOW_NOT_LINKED))
    GST_ELEMENT_FLOW_ERROR (self, flow);
  gst_pad_push_event (self->srcpad, gst_tpu_infer_complete_event (self, event));
}

/* Sends what no frame has carried, ahead of the event that ends their stream. */
static void
finish_stream (GstTpuInfer *self, const GstTpuOutput *output)
{
  if (gst_tpu_infer_stops_frames (g_atomic_int_get (&self->flow)) ||
      !report_requests (self, output))
    return;
  for (guint i = 0; i < output->frameless->len; i++)
    gst_pad_push_event (self->srcpad, tpu_event_new_frameless (output->frameless->pdata[i], FALSE));
  if (GST_EVENT_TYPE (output->event) != GST_EVENT_EOS)
    return;

  if (output->n_abandoned > 0)
    GST_ELEMENT_WARNING (self, RESOURCE, BUSY,
                         ("The stream has ended without the results of %u frames, for which the "
                          "device took too long. Check that it still works.",
                          output->n_abandoned),
                         (NULL));
  if (self->is_failing && !self->has_worked && !gst_tpu_infer_get_live (self))
    GST_ELEMENT_ERROR (self, STREAM, FAILED,
                       ("Every frame failed, so there are no results. The warning before this "
                        "gives the cause."),
                       (NULL));
}

void
gst_tpu_infer_src_loop (gpointer data)
{
  GstTpuInfer *self = data;
  GstTpuOutput output;

  if (!gst_tpu_stream_pop (self->stream, &output)) {
    gst_pad_pause_task (self->srcpad);
    return;
  }
  if (output.frameless)
    finish_stream (self, &output);
  if (output.buffer)
    g_atomic_int_set (&self->flow, push_frame (self, &output));
  else
    push_event (self, output.event);
  gst_tpu_stream_release (self->stream, &output);
}
