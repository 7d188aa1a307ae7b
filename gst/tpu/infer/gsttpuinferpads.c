/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpuinferpads.h"

#include "shared/gsttpuplacement.h"

#include "base/tpu-clock.h"
#include "base/tpu-error.h"
#include "gst/tpu/gsttpu-private.h"
#include "gst/tpu/gsttputensorview.h"
#include "gst/tpu/gsttpuvideo-private.h"
#include "gsttpuinferdebug.h"
#include "gsttpuinfersource.h"
#include "gsttpuinfertask.h"

/* Whether QoS says that @buffer cannot reach the sink in time. */
static gboolean
is_too_late (GstTpuInfer *self, GstBuffer *buffer)
{
  GstClockTime time = gst_tpu_infer_get_running_time (self, buffer);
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
  if (gst_tpu_infer_stops_frames (g_atomic_int_get (&self->flow)))
    return tell_flow (self);
  if (!gst_tpu_stream_await_model (self->stream))
    return GST_FLOW_FLUSHING;
  if (!gst_tpu_loader_follow_device (self->loader))
    return GST_FLOW_ERROR;
  if (!self->knows_liveness)
    gst_tpu_infer_find_liveness (self);
  if (tpu_buffer_plans_objects (buffer) && !gst_tpu_require_place (pad, buffer, &self->info))
    return GST_FLOW_ERROR;
  loan = gst_tpu_infer_borrow_or_copy (self, &buffer);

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
  arrival.captured =
      tpu_now () -
      (gst_tpu_infer_get_live (self) ? (gint64) gst_tpu_infer_get_age (self, buffer) : 0);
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
      event = gst_tpu_infer_complete_event (self, event);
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
  gst_tpu_infer_reset_flow (self);
  gst_tpu_stream_set_flushing (self->stream, FALSE);
  return gst_pad_start_task (self->srcpad, gst_tpu_infer_src_loop, self, NULL);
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
      if (!gst_tpu_infer_get_live (self))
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
      gst_tpu_infer_set_pool_size (self, 0);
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
  if (gst_tpu_infer_is_fresh_start (event, flow) && gst_tpu_infer_stops_frames (flow) &&
      gst_tpu_stream_drain (self->stream, FALSE))
    gst_tpu_infer_reset_flow (self);
  if (!gst_tpu_stream_push_event (self->stream, g_steal_pointer (&event)))
    return GST_FLOW_FLUSHING;
  return drain_if_sync (self) ? GST_FLOW_OK : GST_FLOW_FLUSHING;
}

static void
answer_allocation (GstTpuInfer *self, GstQuery *query)
{
  guint wanted;

  if (!self->knows_liveness)
    gst_tpu_infer_find_liveness (self);
  gst_tpu_infer_set_pool_size (self, 0);
  wanted = gst_tpu_infer_count_wanted_buffers (self);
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

  gst_tpu_infer_add_holder (query);
  if (GST_QUERY_IS_SERIALIZED (query) &&
      !(gst_tpu_stream_await_model (self->stream) && gst_tpu_stream_drain (self->stream, TRUE)))
    return FALSE;
  if (is_allocation || GST_QUERY_TYPE (query) == GST_QUERY_DRAIN)
    gst_tpu_stream_let_go (self->stream);
  if (is_allocation) {
    answer_allocation (self, query);
    return TRUE;
  }
  if (gst_tpu_infer_attaches_tensors (self) && tpu_tensor_view_answer_query (pad, query))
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

  gst_tpu_infer_add_holder (query);
  if (GST_QUERY_TYPE (query) != GST_QUERY_LATENCY)
    return gst_pad_query_default (pad, parent, query);
  if (!gst_pad_peer_query (self->sinkpad, query))
    return FALSE;

  gst_query_parse_latency (query, &is_live, &min, &max);
  gst_tpu_infer_set_live (self, is_live);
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
  gst_tpu_infer_set_live (self, FALSE);
  gst_tpu_infer_set_pool_size (self, 0);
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
