/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tpuinfer's pads. The sink pad puts frames and serialized events into the stream, and the source
 * pad's task pushes them on in the same order. */

#include "gsttpuinfer.h"

#include "gst/tpu/gsttpu-private.h"
#include "gst/tpu/gsttputensorview.h"
#include "gst/tpu/gsttpuvideo-private.h"
#include "runtime/tpu-error.h"

#define GST_CAT_DEFAULT gst_tpu_infer_debug

#define HOLDERS_QUERY "GstTpuFrameHolders"

static void
announce_latency (GstTpuInfer *self)
{
  gint64 capacity;
  GstClockTime latency = tpu_stream_get_latency (self->stream, &capacity);
  gboolean changed;

  GST_OBJECT_LOCK (self);
  changed = self->is_started && self->settings.is_live && latency != self->latency;
  self->latency = latency;
  GST_OBJECT_UNLOCK (self);

  if (changed) {
    GST_INFO_OBJECT (self, "latency is now %" GST_TIME_FORMAT, GST_TIME_ARGS (latency));
    gst_element_post_message (GST_ELEMENT (self), gst_message_new_latency (GST_OBJECT (self)));
  }
}

void
gst_tpu_infer_apply_settings (GstTpuInfer *self)
{
  gboolean needs_buffers;

  GST_OBJECT_LOCK (self);
  self->settings.skip = self->when_busy == GST_TPU_BUSY_SKIP ||
                        (self->when_busy == GST_TPU_BUSY_AUTO && self->settings.is_live);
  self->settings.is_sync = self->mode == GST_TPU_MODE_SYNC;
  tpu_stream_set_settings (self->stream, &self->settings);
  needs_buffers = self->n_buffers > 0 && tpu_stream_count_buffers (self->stream) > self->n_buffers;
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

  GST_OBJECT_LOCK (self);
  self->settings.pool_size = size;
  self->settings.pool_sharers = sharers;
  GST_OBJECT_UNLOCK (self);
  gst_tpu_infer_apply_settings (self);
}

static void
forget_pool (GstTpuInfer *self)
{
  self->pool = NULL;
  set_pool_size (self, 0);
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

/* Buffers without a pool tell nothing: v4l2src sends copies when it runs low. */
static void
follow_pool (GstTpuInfer *self, GstBuffer *buffer)
{
  g_autoptr (GstStructure) config = NULL;
  GstParentBufferMeta *parent;
  guint size = 0;

  while (!buffer->pool && (parent = gst_buffer_get_parent_buffer_meta (buffer)))
    buffer = parent->buffer;
  if (!buffer->pool || buffer->pool == self->pool)
    return;
  self->pool = buffer->pool;
  config = gst_buffer_pool_get_config (buffer->pool);
  gst_buffer_pool_config_get_params (config, NULL, NULL, NULL, &size);
  GST_INFO_OBJECT (self, "the source has at most %u buffers (0 = any number)", size);
  set_pool_size (self, size);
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

/* Returns: FALSE if @task shows that no frame will ever work */
static gboolean
report_task (GstTpuInfer *self, const TpuTask *task)
{
  g_autoptr (GError) error = NULL;

  if (self->trace && !tpu_trace_add_task (self->trace, GST_OBJECT_NAME (self), task, &error))
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_WARNING, error, "The profile ends here.");
  if (tpu_task_was_cancelled (task))
    return TRUE;

  if (g_error_matches (task->error, TPU_ERROR, TPU_ERROR_DECODER) ||
      g_error_matches (task->error, TPU_ERROR, TPU_ERROR_LABELS) ||
      g_error_matches (task->error, TPU_ERROR, TPU_ERROR_MODEL) ||
      g_error_matches (task->error, TPU_ERROR, TPU_ERROR_REQUEST)) {
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_ERROR, task->error, NULL);
    return FALSE;
  }
  if (task->error && !self->is_failing)
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_WARNING, task->error,
                  "Until a frame works again, frames pass marked as failed.");
  self->is_failing = task->error != NULL;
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
attach_tensors (GstTpuInfer *self, GstBuffer *buffer, const TpuTask *task)
{
  tpu_buffer_add_tensors (buffer, task->model, task->tensors, FALSE, task->views, &task->area);
  tpu_tensor_view_write (self->srcpad, buffer, task);
}

static GstFlowReturn
push_frame (GstTpuInfer *self, const TpuStreamOutput *output)
{
  g_autoptr (GstBuffer) buffer = output->item;
  GstFlowReturn flow = g_atomic_int_get (&self->flow);

  if (stops_frames (flow))
    return flow;
  for (guint i = 0; i < output->tasks->len; i++) {
    if (!report_task (self, output->tasks->pdata[i]))
      return GST_FLOW_ERROR;
  }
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
  if (output->task && output->task->tensors)
    attach_tensors (self, buffer, output->task);
  return gst_pad_push (self->srcpad, g_steal_pointer (&buffer));
}

/* Takes @event. Returns: (transfer full): it, with the tensors that its caps must name */
static GstEvent *
complete_event (GstTpuInfer *self, GstEvent *event)
{
  g_autoptr (TpuNetwork) network = NULL;

  if (GST_EVENT_TYPE (event) == GST_EVENT_CAPS && attaches_tensors (self))
    network = tpu_stream_get_network (self->stream);
  return network ? tpu_tensor_view_complete_event (event, network) : event;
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

static void
src_loop (gpointer data)
{
  GstTpuInfer *self = data;
  TpuStreamOutput output;

  if (!tpu_stream_pop (self->stream, &output)) {
    gst_pad_pause_task (self->srcpad);
    return;
  }
  if (output.results)
    g_atomic_int_set (&self->flow, push_frame (self, &output));
  else
    push_event (self, output.item);
  tpu_stream_release (self->stream, &output);
}

static gboolean
is_in_time (GstTpuInfer *self, GstBuffer *buffer)
{
  GstClockTime time = GST_CLOCK_TIME_NONE;
  gboolean is_late;

  if (self->segment.format == GST_FORMAT_TIME)
    time = gst_segment_to_running_time (&self->segment, GST_FORMAT_TIME, GST_BUFFER_PTS (buffer));
  GST_OBJECT_LOCK (self);
  is_late = self->settings.skip && GST_CLOCK_TIME_IS_VALID (time) && time < self->earliest;
  GST_OBJECT_UNLOCK (self);
  return !is_late;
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
  return !is_sync || tpu_stream_drain (self->stream, FALSE);
}

static GstFlowReturn
sink_chain (GstPad *pad, GstObject *parent, GstBuffer *item)
{
  GstTpuInfer *self = GST_TPU_INFER (parent);
  g_autoptr (GstBuffer) buffer = item;
  TpuFrame *frame;

  if (GST_VIDEO_INFO_FORMAT (&self->info) == GST_VIDEO_FORMAT_UNKNOWN)
    return GST_FLOW_NOT_NEGOTIATED;
  if (stops_frames (g_atomic_int_get (&self->flow)))
    return tell_flow (self);
  if (!tpu_stream_await_network (self->stream))
    return GST_FLOW_FLUSHING;
  if (!gst_tpu_infer_follow_device (self))
    return GST_FLOW_ERROR;
  if (!self->knows_liveness)
    find_liveness (self);
  follow_pool (self, buffer);

  frame = tpu_video_frame_new (buffer, &self->info);
  if (!frame->plan.is_turn_given)
    frame->plan.turn = gst_tpu_orientation_get_turn (&self->orientation, pad);
  if (g_atomic_int_compare_and_exchange (&self->needs_notes, TRUE, FALSE)) {
    g_autoptr (TpuNetwork) network = tpu_stream_get_network (self->stream);

    gst_tpu_post_notes (GST_ELEMENT (self), network->decoder, &frame->plan.settings);
  }
  if (!tpu_stream_push (self->stream, buffer, frame, is_in_time (self, buffer)))
    return GST_FLOW_FLUSHING;
  buffer = NULL;

  return drain_if_sync (self) ? tell_flow (self) : GST_FLOW_FLUSHING;
}

/* What describes the stream outlives a flush, and goes out with the next frame. */
static void
discard_item (gpointer item, gpointer user_data)
{
  GstTpuInfer *self = user_data; /* NULL at a stop */

  if (self && GST_IS_EVENT (item) && GST_EVENT_IS_STICKY (item) &&
      GST_EVENT_TYPE (item) != GST_EVENT_SEGMENT && GST_EVENT_TYPE (item) != GST_EVENT_EOS) {
    item = complete_event (self, item);
    gst_pad_store_sticky_event (self->srcpad, item);
  }
  gst_mini_object_unref (item);
}

static gboolean
start_streaming (GstTpuInfer *self)
{
  GST_OBJECT_LOCK (self);
  self->earliest = 0;
  GST_OBJECT_UNLOCK (self);
  gst_segment_init (&self->segment, GST_FORMAT_UNDEFINED);
  reset_flow (self);
  tpu_stream_set_flushing (self->stream, FALSE);
  return gst_pad_start_task (self->srcpad, src_loop, self, NULL);
}

static void
pause_streaming (GstTpuInfer *self)
{
  tpu_stream_set_flushing (self->stream, TRUE);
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
  tpu_stream_clear (self->stream, discard_item, self);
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
      tpu_stream_start_afresh (self->stream);
      break;
    case GST_EVENT_CAPS:
      gst_event_parse_caps (event, &caps);
      if (!tpu_video_info_from_caps (&self->info, caps))
        return FALSE;
      GST_OBJECT_LOCK (self);
      self->settings.frame_time = tpu_video_get_frame_time (&self->info);
      GST_OBJECT_UNLOCK (self);
      gst_tpu_infer_apply_settings (self);
      break;
    case GST_EVENT_SEGMENT:
      gst_event_copy_segment (event, &self->segment);
      GST_OBJECT_LOCK (self);
      self->earliest = 0;
      GST_OBJECT_UNLOCK (self);
      break;
    case GST_EVENT_EOS:
    case GST_EVENT_GAP:
    case GST_EVENT_SEGMENT_DONE:
      tpu_stream_stop_gathering (self->stream);
      break;
    default:
      break;
  }
  return TRUE;
}

/* Not a plain event function: of a sticky event that a flush overtakes, FALSE would be an error. */
static GstFlowReturn
sink_event (GstPad *pad, GstObject *parent, GstEvent *item)
{
  GstTpuInfer *self = GST_TPU_INFER (parent);
  g_autoptr (GstEvent) event = item;
  GstFlowReturn flow;

  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_START)
    return flush_start (self, g_steal_pointer (&event)) ? GST_FLOW_OK : GST_FLOW_ERROR;
  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP)
    return flush_stop (self, g_steal_pointer (&event)) ? GST_FLOW_OK : GST_FLOW_ERROR;
  if (!GST_EVENT_IS_SERIALIZED (event))
    return gst_pad_event_default (pad, parent, g_steal_pointer (&event)) ? GST_FLOW_OK
                                                                         : GST_FLOW_ERROR;

  if (!tpu_stream_await_network (self->stream))
    return GST_FLOW_FLUSHING;
  if (!follow_event (self, event))
    return GST_FLOW_NOT_NEGOTIATED;
  flow = g_atomic_int_get (&self->flow);
  if (is_fresh_start (event, flow) && stops_frames (flow) && tpu_stream_drain (self->stream, FALSE))
    reset_flow (self);
  if (!tpu_stream_push (self->stream, event, NULL, FALSE))
    return GST_FLOW_FLUSHING;
  event = NULL;
  return drain_if_sync (self) ? GST_FLOW_OK : GST_FLOW_FLUSHING;
}

/* Asks for as many more buffers as are held here, so that a camera's pool never runs dry. */
static gboolean
answer_allocation (GstTpuInfer *self, GstQuery *query)
{
  GstVideoInfo info;
  GstCaps *caps;
  guint held;

  gst_query_parse_allocation (query, &caps, NULL);
  if (!caps || !tpu_video_info_from_caps (&info, caps))
    return FALSE;
  if (!self->knows_liveness)
    find_liveness (self);
  forget_pool (self);
  held = tpu_stream_count_buffers (self->stream);
  GST_OBJECT_LOCK (self);
  self->n_buffers = held;
  GST_OBJECT_UNLOCK (self);

  gst_pad_peer_query (self->srcpad, query);
  gst_tpu_answer_allocation (query, &info, held);
  return TRUE;
}

static gboolean
sink_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstTpuInfer *self = GST_TPU_INFER (parent);
  gboolean is_allocation = GST_QUERY_TYPE (query) == GST_QUERY_ALLOCATION;

  add_holder (query);
  if (GST_QUERY_IS_SERIALIZED (query) &&
      !(tpu_stream_await_network (self->stream) && tpu_stream_drain (self->stream, TRUE)))
    return FALSE;
  if (is_allocation || GST_QUERY_TYPE (query) == GST_QUERY_DRAIN)
    tpu_stream_let_go (self->stream);
  if (is_allocation)
    return answer_allocation (self, query);
  if (attaches_tensors (self) && tpu_tensor_view_answer_query (pad, query))
    return TRUE;
  return gst_pad_query_default (pad, parent, query);
}

static gboolean
src_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstTpuInfer *self = GST_TPU_INFER (parent);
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
  latency = tpu_stream_get_latency (self->stream, &capacity);
  gst_query_set_latency (query, is_live, min + latency,
                         GST_CLOCK_TIME_IS_VALID (max) ? max + capacity : max);
  return TRUE;
}

static gboolean
src_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstTpuInfer *self = GST_TPU_INFER (parent);
  GstClockTimeDiff lateness;
  gboolean infers_all;
  GstQOSType type;
  GstClockTime time;

  if (GST_EVENT_TYPE (event) == GST_EVENT_QOS) {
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
  GstTpuInfer *self = GST_TPU_INFER (parent);

  if (mode != GST_PAD_MODE_PUSH)
    return FALSE;
  if (active)
    return start_streaming (self);
  g_mutex_lock (&self->task_lock);
  tpu_stream_set_flushing (self->stream, TRUE);
  g_mutex_unlock (&self->task_lock);
  return gst_pad_stop_task (pad);
}

void
gst_tpu_infer_reset_pads (GstTpuInfer *self)
{
  tpu_stream_clear (self->stream, discard_item, NULL);
  gst_video_info_init (&self->info);
  self->orientation = (GstTpuOrientation){ 0 };
  self->knows_liveness = self->is_failing = FALSE;
  set_live (self, FALSE);
  forget_pool (self);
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
