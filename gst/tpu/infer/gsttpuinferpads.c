/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpuinferpads.h"

#include "shared/gsttpuplacement.h"

#include "base/tpu-clock.h"
#include "base/tpu-error.h"
#include "gst/tpu/gsttpu-private.h"
#include "gst/tpu/gsttpuframeless.h"
#include "gst/tpu/gsttputensorview.h"
#include "gst/tpu/gsttpuvideo-private.h"
#include "gsttpuinferdebug.h"

#define HOLDERS_QUERY "GstTpuFrameHolders"

static void
announce_latency (GstTpuInfer *self)
{
  gint64 capacity;
  GstClockTime latency = gst_tpu_stream_get_latency (self->stream, &capacity);
  gboolean changed;

  GST_OBJECT_LOCK (self);
  changed = self->is_started && self->settings.is_live && latency != self->latency;
  self->latency = latency;
  GST_OBJECT_UNLOCK (self);

  if (changed) {
    GST_INFO_OBJECT (self, "The latency changes to %" GST_TIME_FORMAT, GST_TIME_ARGS (latency));
    gst_element_post_message (GST_ELEMENT (self), gst_message_new_latency (GST_OBJECT (self)));
  }
}

static guint
count_wanted_buffers (GstTpuInfer *self)
{
  guint count = gst_tpu_stream_count_buffers (self->stream);

  return MIN (count, GST_TPU_MOST_BUFFERS);
}

void
gst_tpu_infer_apply_settings (GstTpuInfer *self)
{
  gboolean needs_buffers;

  GST_OBJECT_LOCK (self);
  self->settings.skip = self->when_busy == GST_TPU_BUSY_SKIP ||
                        (self->when_busy == GST_TPU_BUSY_AUTO && self->settings.is_live);
  self->settings.is_sync = self->mode == GST_TPU_MODE_SYNC;
  gst_tpu_stream_set_settings (self->stream, &self->settings);
  needs_buffers = self->n_buffers > 0 && count_wanted_buffers (self) > self->n_buffers;
  if (needs_buffers)
    self->n_buffers = 0;
  GST_OBJECT_UNLOCK (self);

  if (needs_buffers)
    gst_pad_push_event (self->sinkpad, gst_event_new_reconfigure ());
  announce_latency (self);
}

static void
set_live (GstTpuInfer *self, gboolean is_live)
{
  GST_OBJECT_LOCK (self);
  self->settings.is_live = is_live;
  GST_OBJECT_UNLOCK (self);
  gst_tpu_infer_apply_settings (self);
}

static gboolean
get_live (GstTpuInfer *self)
{
  gboolean is_live;

  GST_OBJECT_LOCK (self);
  is_live = self->settings.is_live;
  GST_OBJECT_UNLOCK (self);
  return is_live;
}

/* Each tpuinfer adds itself to this query and passes it on. None answers, so that it goes down
 * every branch of a tee. */
static void
add_holder (GstQuery *query)
{
  const GstStructure *structure =
      GST_QUERY_TYPE (query) == GST_QUERY_CUSTOM ? gst_query_get_structure (query) : NULL;
  guint count;

  if (structure && gst_structure_has_name (structure, HOLDERS_QUERY) &&
      gst_structure_get_uint (structure, "count", &count))
    gst_structure_set (gst_query_writable_structure (query), "count", G_TYPE_UINT, count + 1, NULL);
}

static guint
count_other_holders (GstTpuInfer *self)
{
  g_autoptr (GstQuery) query = gst_query_new_custom (
      GST_QUERY_CUSTOM, gst_structure_new (HOLDERS_QUERY, "count", G_TYPE_UINT, 0, NULL));
  guint count = 0;

  gst_pad_peer_query (self->sinkpad, query);
  gst_pad_peer_query (self->srcpad, query);
  gst_structure_get_uint (gst_query_get_structure (query), "count", &count);
  return count;
}

static void
set_pool_size (GstTpuInfer *self, guint size)
{
  guint sharers = size > 0 ? count_other_holders (self) : 0;

  self->pool_size = size;
  GST_OBJECT_LOCK (self);
  self->settings.pool_size = size;
  self->settings.pool_sharers = sharers;
  GST_OBJECT_UNLOCK (self);
  gst_tpu_infer_apply_settings (self);
}

static void
find_liveness (GstTpuInfer *self)
{
  g_autoptr (GstQuery) query = gst_query_new_latency ();
  gboolean is_live;

  self->knows_liveness = gst_pad_peer_query (self->sinkpad, query);
  if (self->knows_liveness) {
    gst_query_parse_latency (query, &is_live, NULL, NULL);
    set_live (self, is_live);
  }
}

/* Returns: @buffer's running time; GST_CLOCK_TIME_NONE if it has none */
static GstClockTime
get_running_time (GstTpuInfer *self, GstBuffer *buffer)
{
  if (self->segment.format != GST_FORMAT_TIME)
    return GST_CLOCK_TIME_NONE;
  return gst_segment_to_running_time (&self->segment, GST_FORMAT_TIME, GST_BUFFER_PTS (buffer));
}

/* Returns: how long ago, by the pipeline's clock, @buffer was captured; 0 if that is not known */
static GstClockTime
get_age (GstTpuInfer *self, GstBuffer *buffer)
{
  GstClockTime now = gst_element_get_current_running_time (GST_ELEMENT (self));
  GstClockTime time = get_running_time (self, buffer);

  return GST_CLOCK_TIME_IS_VALID (now) && time < now ? now - time : 0;
}

static void
hold_until_due (GstTpuInfer *self, GstBuffer *buffer, GstTpuLoan *loan)
{
  GstClockTime age = get_age (self, buffer), latency;

  GST_OBJECT_LOCK (self);
  latency = self->sink_latency;
  GST_OBJECT_UNLOCK (self);
  if (GST_CLOCK_TIME_IS_VALID (latency) && latency > age)
    gst_tpu_due_loans_add (&self->due_loans, loan, latency - age);
}

/* Replaces @buffer with a copy if its source cannot spare it. Frames under DMA-BUF caps cannot be
 * copied, so the stream holds fewer of them. Returns: (transfer full) (nullable): its loan */
static GstTpuLoan *
borrow_or_copy (GstTpuInfer *self, GstBuffer **buffer)
{
  GstTpuOrigin origin = gst_tpu_find_origin (*buffer);
  guint asked = self->n_asked > 0 ? self->n_asked : GST_TPU_MOST_BUFFERS;
  gboolean can_wait;
  GstBuffer *copy;
  GstTpuLoan *loan;

  gst_tpu_due_loans_expire (&self->due_loans);
  if (!origin.loan)
    return NULL;
  if (self->is_dma_buf) {
    if (origin.is_pooled && self->pool_size != MIN (origin.n_buffers, asked))
      set_pool_size (self, MIN (origin.n_buffers, asked));
    return gst_tpu_loan_hold (origin.loan);
  }

  GST_OBJECT_LOCK (self);
  can_wait = !self->settings.is_live && !self->settings.skip;
  GST_OBJECT_UNLOCK (self);
  /* A file loses nothing by waiting, and is only worth copying to get past a limit. */
  if (can_wait && (origin.can_grow || !origin.is_pooled))
    return NULL;
  if ((loan = gst_tpu_origin_borrow (&origin, asked))) {
    hold_until_due (self, *buffer, loan);
    return loan;
  }
  if (!(copy = gst_tpu_video_pad_copy_frame (self->srcpad, *buffer, &self->info)))
    return gst_tpu_loan_hold (origin.loan);
  GST_LOG_OBJECT (self, "Copied a frame, as its source has only %u buffers", origin.n_buffers);
  gst_buffer_unref (*buffer);
  *buffer = copy;
  return NULL;
}

/* An unlinked pad may be linked later, so it goes on being offered frames. */
static gboolean
stops_frames (GstFlowReturn flow)
{
  return flow < GST_FLOW_OK && flow != GST_FLOW_NOT_LINKED;
}

/* Whether frames may flow again after @event, where @flow had stopped them. Elements that are
 * being stopped refuse a segment, and the frame after it would come back as an error. */
static gboolean
is_fresh_start (GstEvent *event, GstFlowReturn flow)
{
  return GST_EVENT_TYPE (event) == GST_EVENT_STREAM_START ||
         (flow != GST_FLOW_FLUSHING && (GST_EVENT_TYPE (event) == GST_EVENT_CAPS ||
                                        GST_EVENT_TYPE (event) == GST_EVENT_SEGMENT));
}

static void
reset_flow (GstTpuInfer *self)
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

static gboolean
attaches_tensors (GstTpuInfer *self)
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

  if (stops_frames (flow))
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
  announce_latency (self);

  if (!gst_buffer_is_writable (buffer)) {
    g_autoptr (GstBuffer) shared = buffer;

    buffer = tpu_buffer_share (shared);
  }
  tpu_buffer_set_plan (buffer, NULL);
  if (output->has_all)
    tpu_buffer_set_results (buffer, output->results);
  else
    tpu_buffer_add_results (buffer, output->results);
  if (output->newest && output->newest->tensors)
    attach_tensors (self, buffer, output->newest);
  return gst_pad_push (self->srcpad, g_steal_pointer (&buffer));
}

/* Takes @event. Returns: (transfer full): it, with the tensors that its caps must name */
static GstEvent *
complete_event (GstTpuInfer *self, GstEvent *event)
{
  g_autoptr (TpuVisionModel) model = NULL;

  if (GST_EVENT_TYPE (event) == GST_EVENT_CAPS && attaches_tensors (self))
    model = gst_tpu_stream_get_model (self->stream);
  return model ? tpu_tensor_view_complete_event (event, model) : event;
}

static void
push_event (GstTpuInfer *self, GstEvent *event)
{
  GstFlowReturn flow = g_atomic_int_get (&self->flow);

  if (is_fresh_start (event, flow))
    reset_flow (self);
  /* Upstream sent its last frame before it could hear of this, so nobody else would say so. */
  if (GST_EVENT_TYPE (event) == GST_EVENT_EOS && !g_atomic_int_get (&self->flow_known) &&
      (flow == GST_FLOW_NOT_NEGOTIATED || flow == GST_FLOW_NOT_LINKED))
    GST_ELEMENT_FLOW_ERROR (self, flow);
  gst_pad_push_event (self->srcpad, complete_event (self, event));
}

/* Sends what no frame has carried, ahead of the event that ends their stream. */
static void
finish_stream (GstTpuInfer *self, const GstTpuOutput *output)
{
  if (stops_frames (g_atomic_int_get (&self->flow)) || !report_requests (self, output))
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
  if (self->is_failing && !self->has_worked && !get_live (self))
    GST_ELEMENT_ERROR (self, STREAM, FAILED,
                       ("Every frame failed, so there are no results. The warning before this "
                        "gives the cause."),
                       (NULL));
}

static void
src_loop (gpointer data)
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

/* Whether QoS says that @buffer cannot reach the sink in time. */
static gboolean
is_too_late (GstTpuInfer *self, GstBuffer *buffer)
{
  GstClockTime time = get_running_time (self, buffer);
  gboolean is_late;

  GST_OBJECT_LOCK (self);
  is_late = self->settings.skip && GST_CLOCK_TIME_IS_VALID (time) && time < self->earliest;
  GST_OBJECT_UNLOCK (self);
  return is_late;
}

static GstFlowReturn
tell_flow (GstTpuInfer *self)
{
  GstFlowReturn flow = g_atomic_int_get (&self->flow);

  g_atomic_int_set (&self->flow_known, flow != GST_FLOW_OK);
  return flow;
}

/* Returns: FALSE if flushing */
static gboolean
drain_if_sync (GstTpuInfer *self)
{
  gboolean is_sync;

  GST_OBJECT_LOCK (self);
  is_sync = self->mode == GST_TPU_MODE_SYNC;
  GST_OBJECT_UNLOCK (self);
  return !is_sync || gst_tpu_stream_drain (self->stream, FALSE);
}

/* Whether a tpuconvert with a model of its own has made the input, and so has checked how. */
static gboolean
is_converted (const TpuFrame *frame, const TpuDecoder *decoder)
{
  const GPtrArray *made = frame->plan.tensors;

  return made && (made->len == 0 || tpu_shape_equal (&((TpuTensor *) made->pdata[0])->layer.shape,
                                                     &tpu_decoder_get_input (decoder)->shape));
}

/* Only a frame tells all that decides the size: beside its caps, its crop, turn and regions. */
static void
bind_size (GstTpuInfer *self, TpuVisionModel *model, TpuFrame *frame)
{
  GstTpuStreamSettings settings;
  TpuSize size;

  GST_OBJECT_LOCK (self);
  settings = self->settings;
  GST_OBJECT_UNLOCK (self);
  size = model->follows_picture && !settings.keep_tensors
             ? tpu_frame_choose_size (frame, model->decoder)
             : tpu_decoder_get_size (model->decoder);
  gst_tpu_stream_set_size (
      self->stream, model,
      gst_tpu_sizer_bind (self->sizer, model, size, settings.priority, !settings.skip));
}

/* Binds the size, and says what is to be said of the model and the filters.
 * Returns: FALSE after an error */
static gboolean
prepare_frame (GstTpuInfer *self, GstTpuArrival *arrival)
{
  g_autoptr (TpuVisionModel) model = gst_tpu_stream_get_model (self->stream);
  TpuFrame *frame = arrival->frame;
  g_autoptr (GError) error = NULL;

  /* Only a frame tells whether a tpuconvert gives what the model does not. */
  if (!is_converted (frame, model->decoder) &&
      !gst_tpu_loader_check_input (self->loader, &frame->plan.settings, &error)) {
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_ERROR, error, NULL);
    return FALSE;
  }
  bind_size (self, model, frame);
  if (g_atomic_int_compare_and_exchange (&self->needs_notes, TRUE, FALSE))
    gst_tpu_post_notes (GST_ELEMENT (self), model->decoder, &frame->plan.settings);
  return gst_tpu_filters_prepare (self->filters, model, frame->area.width, frame->area.height,
                                  &arrival->selection);
}

static GstFlowReturn
sink_chain (GstPad *pad, GstObject *parent, GstBuffer *item)
{
  GstTpuInfer *self = (GstTpuInfer *) parent;
  g_autoptr (GstBuffer) buffer = item;
  g_autoptr (GstTpuLoan) loan = NULL;
  GstTpuArrival arrival;
  TpuFrame *frame;

  if (GST_VIDEO_INFO_FORMAT (&self->info) == GST_VIDEO_FORMAT_UNKNOWN)
    return GST_FLOW_NOT_NEGOTIATED;
  if (stops_frames (g_atomic_int_get (&self->flow)))
    return tell_flow (self);
  if (!gst_tpu_stream_await_model (self->stream))
    return GST_FLOW_FLUSHING;
  if (!gst_tpu_loader_follow_device (self->loader))
    return GST_FLOW_ERROR;
  if (!self->knows_liveness)
    find_liveness (self);
  if (tpu_buffer_plans_objects (buffer) && !gst_tpu_require_place (pad, buffer, &self->info))
    return GST_FLOW_ERROR;
  loan = borrow_or_copy (self, &buffer);

  frame = tpu_frame_new (buffer, &self->info);
  if (!frame->plan.is_turn_given)
    frame->plan.turn = gst_tpu_orientation_get_turn (&self->orientation, pad);
  arrival =
      (GstTpuArrival){ .frame = frame, .loan = loan, .is_too_late = is_too_late (self, buffer) };
  if (!prepare_frame (self, &arrival)) {
    tpu_frame_free (frame);
    return GST_FLOW_ERROR;
  }
  /* The timestamps of a file say nothing about when a frame was taken. */
  arrival.captured = tpu_now () - (get_live (self) ? (gint64) get_age (self, buffer) : 0);
  arrival.buffer = g_steal_pointer (&buffer);
  if (!gst_tpu_stream_push_frame (self->stream, &arrival))
    return GST_FLOW_FLUSHING;
  g_clear_pointer (&loan, gst_tpu_loan_release);

  return drain_if_sync (self) ? tell_flow (self) : GST_FLOW_FLUSHING;
}

/* Empties the stream. The events that describe it outlive the flush, and go out with the next
 * frame. */
static void
flush_stream (GstTpuInfer *self)
{
  g_autoptr (GList) events = gst_tpu_stream_clear (self->stream);

  for (const GList *link = events; link; link = link->next) {
    g_autoptr (GstEvent) event = link->data;

    if (GST_EVENT_IS_STICKY (event) && GST_EVENT_TYPE (event) != GST_EVENT_SEGMENT &&
        GST_EVENT_TYPE (event) != GST_EVENT_EOS) {
      event = complete_event (self, event);
      gst_pad_store_sticky_event (self->srcpad, event);
    }
  }
}

static gboolean
start_streaming (GstTpuInfer *self)
{
  GST_OBJECT_LOCK (self);
  self->earliest = 0;
  GST_OBJECT_UNLOCK (self);
  gst_segment_init (&self->segment, GST_FORMAT_UNDEFINED);
  reset_flow (self);
  gst_tpu_stream_set_flushing (self->stream, FALSE);
  return gst_pad_start_task (self->srcpad, src_loop, self, NULL);
}

static void
pause_streaming (GstTpuInfer *self)
{
  gst_tpu_stream_set_flushing (self->stream, TRUE);
  gst_pad_pause_task (self->srcpad);
}

static gboolean
flush_start (GstTpuInfer *self, GstEvent *event)
{
  gboolean ok = gst_pad_push_event (self->srcpad, event);

  pause_streaming (self);
  return ok;
}

static gboolean
flush_stop (GstTpuInfer *self, GstEvent *event)
{
  gboolean ok;

  pause_streaming (self);
  ok = gst_pad_push_event (self->srcpad, event);
  flush_stream (self);
  g_mutex_lock (&self->task_lock);
  if (gst_pad_is_active (self->srcpad))
    start_streaming (self);
  g_mutex_unlock (&self->task_lock);
  return ok;
}

/* Returns: FALSE if @event has caps that cannot be read */
static gboolean
follow_event (GstTpuInfer *self, GstEvent *event)
{
  GstCaps *caps;

  gst_tpu_orientation_follow (&self->orientation, event);
  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_STREAM_START:
      self->knows_liveness = FALSE;
      /* A camera that comes back shows the same scene, but the next file shows another. */
      if (!get_live (self))
        gst_tpu_filters_start_afresh (self->filters);
      break;
    case GST_EVENT_CAPS:
      gst_event_parse_caps (event, &caps);
      if (!tpu_video_info_from_caps (&self->info, caps))
        return FALSE;
      self->is_dma_buf = tpu_video_caps_are_dma_buf (caps);
      GST_OBJECT_LOCK (self);
      self->settings.frame_time = tpu_video_get_frame_time (&self->info);
      GST_OBJECT_UNLOCK (self);
      set_pool_size (self, 0);
      break;
    case GST_EVENT_SEGMENT:
      gst_event_copy_segment (event, &self->segment);
      GST_OBJECT_LOCK (self);
      self->earliest = 0;
      GST_OBJECT_UNLOCK (self);
      break;
    default:
      break;
  }
  return TRUE;
}

/* This returns a flow, since FALSE for a sticky event that a flush overtakes would be an error. */
static GstFlowReturn
sink_event (GstPad *pad, GstObject *parent, GstEvent *item)
{
  GstTpuInfer *self = (GstTpuInfer *) parent;
  g_autoptr (GstEvent) event = item;
  GstFlowReturn flow;

  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_START)
    return flush_start (self, g_steal_pointer (&event)) ? GST_FLOW_OK : GST_FLOW_ERROR;
  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP)
    return flush_stop (self, g_steal_pointer (&event)) ? GST_FLOW_OK : GST_FLOW_ERROR;
  if (!GST_EVENT_IS_SERIALIZED (event))
    return gst_pad_event_default (pad, parent, g_steal_pointer (&event)) ? GST_FLOW_OK
                                                                         : GST_FLOW_ERROR;

  if (!gst_tpu_stream_await_model (self->stream))
    return GST_FLOW_FLUSHING;
  if (!follow_event (self, event))
    return GST_FLOW_NOT_NEGOTIATED;
  flow = g_atomic_int_get (&self->flow);
  if (is_fresh_start (event, flow) && stops_frames (flow) &&
      gst_tpu_stream_drain (self->stream, FALSE))
    reset_flow (self);
  if (!gst_tpu_stream_push_event (self->stream, g_steal_pointer (&event)))
    return GST_FLOW_FLUSHING;
  return drain_if_sync (self) ? GST_FLOW_OK : GST_FLOW_FLUSHING;
}

static void
answer_allocation (GstTpuInfer *self, GstQuery *query)
{
  guint wanted;

  if (!self->knows_liveness)
    find_liveness (self);
  set_pool_size (self, 0);
  wanted = count_wanted_buffers (self);
  GST_OBJECT_LOCK (self);
  self->n_buffers = wanted;
  GST_OBJECT_UNLOCK (self);

  gst_pad_peer_query (self->srcpad, query);
  self->n_asked = gst_tpu_video_pad_ask_for_buffers (self->srcpad, query, wanted);
}

static gboolean
sink_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstTpuInfer *self = (GstTpuInfer *) parent;
  gboolean is_allocation = GST_QUERY_TYPE (query) == GST_QUERY_ALLOCATION;

  add_holder (query);
  if (GST_QUERY_IS_SERIALIZED (query) &&
      !(gst_tpu_stream_await_model (self->stream) && gst_tpu_stream_drain (self->stream, TRUE)))
    return FALSE;
  if (is_allocation || GST_QUERY_TYPE (query) == GST_QUERY_DRAIN)
    gst_tpu_stream_let_go (self->stream);
  if (is_allocation) {
    answer_allocation (self, query);
    return TRUE;
  }
  if (attaches_tensors (self) && tpu_tensor_view_answer_query (pad, query))
    return TRUE;
  return gst_pad_query_default (pad, parent, query);
}

static gboolean
src_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstTpuInfer *self = (GstTpuInfer *) parent;
  GstClockTime min, max;
  gint64 latency, capacity;
  gboolean is_live;

  add_holder (query);
  if (GST_QUERY_TYPE (query) != GST_QUERY_LATENCY)
    return gst_pad_query_default (pad, parent, query);
  if (!gst_pad_peer_query (self->sinkpad, query))
    return FALSE;

  gst_query_parse_latency (query, &is_live, &min, &max);
  set_live (self, is_live);
  latency = gst_tpu_stream_get_latency (self->stream, &capacity);
  gst_query_set_latency (query, is_live, min + latency,
                         GST_CLOCK_TIME_IS_VALID (max) ? max + capacity : max);
  return TRUE;
}

static gboolean
src_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstTpuInfer *self = (GstTpuInfer *) parent;
  GstClockTimeDiff lateness;
  gboolean infers_all;
  GstQOSType type;
  GstClockTime time;

  if (GST_EVENT_TYPE (event) == GST_EVENT_LATENCY) {
    GST_OBJECT_LOCK (self);
    gst_event_parse_latency (event, &self->sink_latency);
    GST_OBJECT_UNLOCK (self);
  } else if (GST_EVENT_TYPE (event) == GST_EVENT_QOS) {
    gst_event_parse_qos (event, &type, NULL, &lateness, &time);
    GST_OBJECT_LOCK (self);
    self->earliest = GST_CLOCK_TIME_IS_VALID (time) && lateness > 0 ? time + lateness : 0;
    infers_all = !self->settings.skip && !self->settings.is_live;
    GST_OBJECT_UNLOCK (self);

    /* A decoder would answer by dropping frames of the file, which then had no results. */
    if (infers_all && type != GST_QOS_TYPE_THROTTLE) {
      gst_event_unref (event);
      return TRUE;
    }
  }
  return gst_pad_event_default (pad, parent, event);
}

static gboolean
src_activate_mode (GstPad *pad, GstObject *parent, GstPadMode mode, gboolean active)
{
  GstTpuInfer *self = (GstTpuInfer *) parent;

  if (mode != GST_PAD_MODE_PUSH)
    return FALSE;
  if (active)
    return start_streaming (self);
  g_mutex_lock (&self->task_lock);
  gst_tpu_stream_set_flushing (self->stream, TRUE);
  g_mutex_unlock (&self->task_lock);
  return gst_pad_stop_task (pad);
}

void
gst_tpu_infer_reset_pads (GstTpuInfer *self)
{
  g_list_free_full (gst_tpu_stream_clear (self->stream), (GDestroyNotify) gst_event_unref);
  gst_tpu_sizer_clear (self->sizer);
  gst_video_info_init (&self->info);
  self->orientation = (GstTpuOrientation){ 0 };
  self->knows_liveness = self->is_failing = self->has_worked = FALSE;
  self->n_asked = 0;
  gst_tpu_due_loans_clear (&self->due_loans);
  GST_OBJECT_LOCK (self);
  self->sink_latency = 0;
  GST_OBJECT_UNLOCK (self);
  set_live (self, FALSE);
  set_pool_size (self, 0);
}

static GstPad *
add_pad (GstTpuInfer *self, const gchar *name)
{
  GstPad *pad =
      gst_pad_new_from_template (gst_element_get_pad_template (GST_ELEMENT (self), name), name);

  GST_PAD_SET_PROXY_CAPS (pad);
  gst_element_add_pad (GST_ELEMENT (self), pad);
  return pad;
}

void
gst_tpu_infer_add_pads (GstTpuInfer *self)
{
  self->sinkpad = add_pad (self, "sink");
  gst_pad_set_chain_function (self->sinkpad, sink_chain);
  gst_pad_set_event_full_function (self->sinkpad, sink_event);
  gst_pad_set_query_function (self->sinkpad, sink_query);

  self->srcpad = add_pad (self, "src");
  gst_pad_set_activatemode_function (self->srcpad, src_activate_mode);
  gst_pad_set_event_function (self->srcpad, src_event);
  gst_pad_set_query_function (self->srcpad, src_query);
}
