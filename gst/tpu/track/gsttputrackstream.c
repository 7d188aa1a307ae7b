/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttputrackstream.h"

#include "gsttputrackdebug.h"
#include "gsttputracksettings.h"
#include "gsttputracktotals.h"
#include "shared/gsttpuallocation.h"
#include "shared/gsttpumessages.h"
#include "shared/gsttpuplacement.h"
#include "shared/gsttpupresence.h"

#include "gst/tpu/gsttpu-private.h"
#include "gst/tpu/gsttpuframeless.h"
#include "gst/tpu/gsttpuupstream.h"
#include "gst/tpu/gsttpuvideo-private.h"

static GstBaseTransformClass *parent_class;

static void
log_events (GstTpuTrack *self, const TpuResults *results, guint first)
{
  static const gchar *const verbs[] = {
    [TPU_TRACK_APPEAR] = "appears", [TPU_TRACK_END] = "ends",
    [TPU_TRACK_ENTER] = "enters ",  [TPU_TRACK_LEAVE] = "leaves ",
    [TPU_TRACK_CROSS] = "crosses ", [TPU_TRACK_STOP] = "stops",
    [TPU_TRACK_MOVE] = "moves off", [TPU_TRACK_LOITER] = "loiters in ",
  };

  for (guint i = first; i < results->events->len; i++) {
    const TpuTrackEvent *event = &g_array_index (results->events, TpuTrackEvent, i);

    GST_DEBUG_OBJECT (self, "Track %" G_GUINT64_FORMAT " (class %d, score %.2f) %s%s%s",
                      event->track, event->object.what.index, event->object.what.score,
                      verbs[event->kind], event->name ? event->name : "",
                      event->kind != TPU_TRACK_CROSS ? ""
                      : event->is_in                 ? " in"
                                                     : " out");
  }
}

/* @results (nullable) get the events; without them the next frame does. */
static void
end_tracks (GstTpuTrack *self, TpuResults *results)
{
  guint n_earlier = results ? results->events->len : 0;

  g_mutex_lock (&self->lock);
  tpu_tracker_finish (self->tracker, results);
  gst_tpu_track_refresh_counts (self);
  g_mutex_unlock (&self->lock);
  if (results)
    log_events (self, results, n_earlier);
}

void
gst_tpu_track_abandon_stream (GstTpuTrack *self)
{
  gst_clear_buffer (&self->held);
  g_clear_pointer (&self->frameless, tpu_results_unref);
  end_tracks (self, NULL);
}

/* A source may be unable to answer at first, and is then asked again. */
static void
check_source (GstTpuTrack *self)
{
  self->is_live = FALSE;
  self->checked_source = tpu_pad_query_live (GST_BASE_TRANSFORM_SINK_PAD (self), &self->is_live);
  self->is_file &= !self->is_live;
}

static gboolean
gst_tpu_track_set_caps (GstBaseTransform *transform, GstCaps *caps, GstCaps *same)
{
  GstTpuTrack *self = (GstTpuTrack *) transform;

  self->checked_places = FALSE;
  check_source (self);
  return tpu_video_info_from_caps (&self->info, caps);
}

static void
track (GstTpuTrack *self, TpuResults *results, GstClockTime pts)
{
  TpuTrackSettings settings = gst_tpu_track_update_settings (self);
  g_autoptr (GError) error = NULL;
  guint n_given = results->objects->len, n_earlier = results->events->len;
  gboolean has_room;

  g_mutex_lock (&self->lock);
  /* What is played again must not count twice. */
  if (self->has_sought && !(GST_CLOCK_TIME_IS_VALID (pts) && pts > self->last_pts)) {
    GST_INFO_OBJECT (self, "After a seek back, the totals return to those at the stream's start");
    tpu_counter_copy_totals (tpu_tracker_get_counter (self->tracker), self->at_stream);
  }
  has_room = tpu_tracker_update (self->tracker, &settings, results, pts,
                                 tpu_video_get_frame_time (&self->info));
  tpu_counts_add (g_array_set_size (self->counts, 0), (TpuCount *) results->counts->data,
                  results->counts->len);
  error = gst_tpu_track_check_presets (self);
  g_mutex_unlock (&self->lock);
  self->has_sought = FALSE;
  self->last_pts = pts;
  GST_LOG_OBJECT (self, "Frame at %" GST_TIME_FORMAT ": %u objects came, and %u go on",
                  GST_TIME_ARGS (pts), n_given, results->objects->len);
  log_events (self, results, n_earlier);

  if (error)
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_WARNING, error, NULL);
  if (!has_room)
    gst_tpu_warn_once (GST_ELEMENT (self), &self->warned_of_limit,
                       "There are " G_STRINGIFY (
                           TPU_MAX_TRACKS) " tracks, so further objects get none. "
                                           "Raise threshold=, lower max-age=, or choose classes=.");
}

/* Attaches @results, unless the frame came without any and they are still empty. */
static void
publish (GstBuffer *buffer, TpuResults *results, gboolean had_objects)
{
  if (had_objects || tpu_buffer_get_results (buffer) || results->events->len > 0 ||
      results->counts->len > 0)
    tpu_buffer_set_results (buffer, results);
}

/* Whether the frameless @results say only that the tracks have ended with the stream, so that
 * tpumeta need write no line for them. That matters to an application that pushes frames at its own
 * pace, and expects one line for each. A crossing or an inference is news to it, and gets a line.
 */
static gboolean
is_implied (GstTpuTrack *self, const TpuResults *results)
{
  for (guint i = 0; i < results->events->len; i++) {
    if (g_array_index (results->events, TpuTrackEvent, i).kind == TPU_TRACK_CROSS)
      return FALSE;
  }
  return !self->is_live && !self->is_file && results->inferences->len == 0;
}

/* Sends on the frame or the frameless results that wait. */
static GstFlowReturn
release (GstTpuTrack *self)
{
  g_autoptr (TpuResults) results = g_steal_pointer (&self->frameless);
  GstPad *pad = GST_BASE_TRANSFORM_SRC_PAD (self);

  if (results && (results->events->len > 0 || results->inferences->len > 0))
    gst_pad_push_event (pad, tpu_event_new_frameless (results, is_implied (self, results)));
  return self->held ? gst_pad_push (pad, g_steal_pointer (&self->held)) : GST_FLOW_OK;
}

static TpuResults *
new_results (GstTpuTrack *self)
{
  TpuResults *results = tpu_results_new (self->info.width, self->info.height);

  results->pixel_aspect = tpu_video_get_pixel_aspect (&self->info);
  return results;
}

static void
take_frameless (GstTpuTrack *self, const TpuResults *upstream)
{
  GstClockTime pts = self->last_pts;

  release (self);
  self->frameless = new_results (self);
  tpu_results_merge_scaled (self->frameless, upstream);
  if (GST_CLOCK_TIME_IS_VALID (pts))
    pts += MAX (tpu_video_get_frame_time (&self->info), 1);
  /* Without an inference they are an earlier tracker's events, and no model has looked. */
  if (upstream->inferences->len > 0)
    track (self, self->frameless, pts);
}

/* Ends the tracks, and sends their events on with what waits, or else by themselves. */
static void
finish_stream (GstTpuTrack *self)
{
  GstFlowReturn flow;

  if (self->held) {
    g_autoptr (TpuResults) results = tpu_buffer_collect_results (self->held, &self->info);

    end_tracks (self, results);
    publish (self->held, results, FALSE);
  } else {
    if (!self->frameless)
      self->frameless = new_results (self);
    end_tracks (self, self->frameless);
  }

  /* No later frame can return this failure to the source, so the error is posted here. */
  flow = release (self);
  if (flow == GST_FLOW_NOT_NEGOTIATED || flow == GST_FLOW_NOT_LINKED)
    GST_ELEMENT_FLOW_ERROR (self, flow);
}

static void
start_stream (GstTpuTrack *self, GstEvent *event)
{
  g_autofree gchar *before = gst_pad_get_stream_id (GST_BASE_TRANSFORM_SINK_PAD (self));
  const gchar *id;

  /* Some demuxers announce their stream again after a seek. */
  gst_event_parse_stream_start (event, &id);
  if (self->has_sought && g_strcmp0 (before, id) == 0)
    return;
  GST_DEBUG_OBJECT (self, "A new stream ends all tracks");
  if (self->held || self->frameless)
    finish_stream (self);
  else
    end_tracks (self, NULL);

  g_mutex_lock (&self->lock);
  /* A camera's stream cannot be played again, so what it counted is kept through a restart. */
  if (!self->is_file)
    tpu_counter_copy_totals (self->at_start, tpu_tracker_get_counter (self->tracker));
  tpu_counter_copy_totals (self->at_stream, tpu_tracker_get_counter (self->tracker));
  g_mutex_unlock (&self->lock);
  self->has_sought = self->checked_source = self->is_file = FALSE;
}

/* Only a file's frames are held: an application may wait for each before it sends the next. */
static GstFlowReturn
gst_tpu_track_generate_output (GstBaseTransform *transform, GstBuffer **output)
{
  GstTpuTrack *self = (GstTpuTrack *) transform;
  GstFlowReturn flow = parent_class->generate_output (transform, output);
  GstBuffer *frame = *output;

  if (flow != GST_FLOW_OK || !frame)
    return flow;
  if (!self->checked_source)
    check_source (self);
  if (!self->is_live && !self->is_file && tpu_pad_has_length (transform->sinkpad)) {
    GST_INFO_OBJECT (
        self,
        "The stream is a file, so each frame waits for the next, and the last one ends the tracks");
    self->is_file = TRUE;
  }
  /* The base class would mark the earlier frame as the discontinuity. */
  if (!self->is_file || self->frameless || GST_BUFFER_IS_DISCONT (frame))
    flow = release (self);
  if (self->is_file) {
    *output = self->held;
    self->held = frame;
  }
  return flow;
}

static gboolean
gst_tpu_track_sink_event (GstBaseTransform *transform, GstEvent *event)
{
  GstTpuTrack *self = (GstTpuTrack *) transform;
  const TpuResults *frameless = tpu_event_parse_frameless (event, NULL);

  if (frameless && self->info.width > 0) {
    take_frameless (self, frameless);
    gst_event_unref (event);
    return TRUE;
  }
  /* The ends of a lost camera's tracks cannot wait for a frame. */
  if (gst_tpu_event_is_away (transform->sinkpad, event) && self->info.width > 0)
    finish_stream (self);
  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_FLUSH_STOP:
      GST_DEBUG_OBJECT (self, "A flush ends all tracks");
      gst_tpu_track_abandon_stream (self);
      self->has_sought = self->is_file;
      break;
    case GST_EVENT_STREAM_START:
      start_stream (self, event);
      break;
    case GST_EVENT_STREAM_GROUP_DONE:
      /* A held frame cannot wait, but other streams may still have late results to come. */
      if (self->held)
        finish_stream (self);
      break;
    case GST_EVENT_EOS:
      finish_stream (self);
      break;
    case GST_EVENT_TAG:
      /* Parsers send their bit rate between the last frame and the end. */
      break;
    default:
      if (GST_EVENT_IS_SERIALIZED (event))
        release (self);
  }
  return parent_class->sink_event (transform, event);
}

static gboolean
gst_tpu_track_query (GstBaseTransform *transform, GstPadDirection direction, GstQuery *query)
{
  GstTpuTrack *self = (GstTpuTrack *) transform;

  if (direction == GST_PAD_SINK && GST_QUERY_IS_SERIALIZED (query))
    release (self);
  if (!parent_class->query (transform, direction, query))
    return FALSE;
  if (direction == GST_PAD_SINK && GST_QUERY_TYPE (query) == GST_QUERY_ALLOCATION && !self->is_live)
    gst_tpu_video_pad_ask_for_buffers (transform->srcpad, query, 1);
  return TRUE;
}

static GstFlowReturn
gst_tpu_track_transform_ip (GstBaseTransform *transform, GstBuffer *buffer)
{
  GstTpuTrack *self = (GstTpuTrack *) transform;
  g_autoptr (TpuResults) results = tpu_buffer_collect_results (buffer, &self->info);
  gboolean had_objects = results->objects->len > 0;

  if (!gst_tpu_require_place (transform->sinkpad, buffer, &self->info))
    return GST_FLOW_ERROR;
  track (self, results, GST_BUFFER_PTS (buffer));
  if (!gst_tpu_require_classes (GST_ELEMENT (self), &self->class_check, self->filter, results))
    return GST_FLOW_ERROR;
  gst_tpu_check_classes (GST_ELEMENT (self), &self->class_check, self->filter, results, "classes",
                         "not tracked");
  publish (buffer, results, had_objects);
  return GST_FLOW_OK;
}

void
gst_tpu_track_install_stream (GstBaseTransformClass *transform_class)
{
  parent_class = g_type_class_peek_parent (transform_class);
  transform_class->set_caps = gst_tpu_track_set_caps;
  transform_class->sink_event = gst_tpu_track_sink_event;
  transform_class->query = gst_tpu_track_query;
  transform_class->generate_output = gst_tpu_track_generate_output;
  transform_class->prepare_output_buffer = gst_tpu_prepare_in_place;
  transform_class->transform_ip = gst_tpu_track_transform_ip;
}
