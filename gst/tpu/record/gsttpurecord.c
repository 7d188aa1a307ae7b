/* SPDX-License-Identifier: LGPL-2.1-or-later */

/**
 * SECTION:element-tpurecord
 *
 * Keeps a snapshot and a clip for each event of tputrack, and names both files in the event. The
 * video passes through untouched. From tpucamerasrc, a clip is the camera's own packets.
 *
 * |[
 * gst-launch-1.0 tpucamerasrc uri=rtsp://door ! tpuinfer model=yolov8n.onnx ! \
 *     tputrack lines="gate: 0,50% 100%,50%" ! tpurecord location=events ! tpumeta ! fakesink
 * ]|
 */

#include "gsttpualbum.h"
#include "gsttpufootage.h"
#include "gsttpurecorddebug.h"
#include "gsttpurecordsettings.h"
#include "shared/gsttpuallocation.h"
#include "shared/gsttpufeatures.h"
#include "shared/gsttpumessages.h"
#include "shared/gsttpuorientation.h"
#include "shared/gsttpuproperties.h"
#include "shared/gsttpurecording.h"
#include "shared/gsttputemplates.h"

#include "base/tpu-error.h"
#include "gst/tpu/gsttpu-private.h"
#include "gst/tpu/gsttpuframeless.h"
#include "gst/tpu/gsttpuupstream.h"
#include "gst/tpu/gsttpuvideo-private.h"

GST_DEBUG_CATEGORY (gst_tpu_record_debug);

/* A frame that is more than this before the last one starts a new timeline. */
#define LONGEST_STEP_BACK ((gint64) GST_SECOND)

#define GST_TYPE_TPU_RECORD (gst_tpu_record_get_type ())
G_DECLARE_FINAL_TYPE (GstTpuRecord, gst_tpu_record, GST, TPU_RECORD, GstBaseTransform)

struct _GstTpuRecord {
  GstBaseTransform parent;

  GstTpuRecordSettings settings; /* under the object lock; read when the element starts */

  /* The streaming thread. */
  GstTpuWriter *writer;
  GstTpuReel *reel;
  GstTpuFootage *footage;
  GstTpuAlbum *album;
  GstVideoInfo info;
  gint64 now;      /* the running time of the last frame or gap; -1 before the first */
  gint64 last_end; /* where a frame without a timestamp goes */
  GstTpuOrientation orientation;
  guint kinds; /* a bit for each TpuTrackEventKind that the user chose; 0 for the default */
  gboolean checked_tracker;
};

G_DEFINE_TYPE (GstTpuRecord, gst_tpu_record, GST_TYPE_BASE_TRANSFORM);
GST_ELEMENT_REGISTER_DEFINE_WITH_CODE (tpurecord, "tpurecord", GST_RANK_NONE, GST_TYPE_TPU_RECORD,
                                       GST_DEBUG_CATEGORY_INIT (gst_tpu_record_debug, "tpurecord",
                                                                0, "Snapshots and clips"));

static void
gst_tpu_record_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GST_OBJECT_LOCK (object);
  gst_tpu_store_value (gst_tpu_record_settings_find (&GST_TPU_RECORD (object)->settings, id),
                       value);
  GST_OBJECT_UNLOCK (object);
}

static void
gst_tpu_record_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GST_OBJECT_LOCK (object);
  gst_tpu_load_value (gst_tpu_record_settings_find (&GST_TPU_RECORD (object)->settings, id), value);
  GST_OBJECT_UNLOCK (object);
}

static GstStateChangeReturn
gst_tpu_record_change_state (GstElement *element, GstStateChange transition)
{
  GstTpuRecord *self = GST_TPU_RECORD (element);

  if (transition == GST_STATE_CHANGE_NULL_TO_READY) {
    g_auto (GstTpuRecordSettings) settings =
        gst_tpu_record_settings_copy (&self->settings, element);
    g_autoptr (GError) error = NULL;

    if (!gst_tpu_record_settings_check (&settings, &self->kinds, &error)) {
      gst_tpu_post (element, GST_MESSAGE_ERROR, error, NULL);
      return GST_STATE_CHANGE_FAILURE;
    }
  }
  return GST_ELEMENT_CLASS (gst_tpu_record_parent_class)->change_state (element, transition);
}

static gboolean
gst_tpu_record_start (GstBaseTransform *transform)
{
  GstTpuRecord *self = GST_TPU_RECORD (transform);
  GstElement *element = GST_ELEMENT (self);
  g_auto (GstTpuRecordSettings) settings = gst_tpu_record_settings_copy (&self->settings, element);
  g_autoptr (GError) error = NULL;
  GstTpuFolder *folder = NULL;

  if (!settings.location)
    g_set_error_literal (&error, TPU_ERROR, TPU_ERROR_SETTINGS,
                         "There is nowhere to record to. Set location= to a folder.");
  else if (gst_tpu_record_settings_check (&settings, &self->kinds, &error))
    folder = gst_tpu_folder_new (settings.location, settings.stream_id, &error);
  if (!folder) {
    gst_tpu_post (element, GST_MESSAGE_ERROR, error, NULL);
    return FALSE;
  }
  self->writer = gst_tpu_writer_new (element, folder, &settings.limits);
  self->album = gst_tpu_album_new (self->writer);
  self->reel = gst_tpu_reel_new (element, self->writer, settings.pre_roll, settings.post_roll);
  self->footage = gst_tpu_footage_new (transform->sinkpad, self->reel, settings.encoder);
  self->now = -1;
  self->last_end = 0;
  self->checked_tracker = FALSE;
  return TRUE;
}

/* Closes every file with what there is, since the timeline ends. */
static void
close_files (GstTpuRecord *self)
{
  gst_tpu_footage_drain (self->footage);
  gst_tpu_reel_clear (self->reel);
  gst_tpu_album_clear (self->album);
  self->now = -1;
  self->last_end = 0;
}

static gboolean
gst_tpu_record_stop (GstBaseTransform *transform)
{
  GstTpuRecord *self = GST_TPU_RECORD (transform);

  if (!self->writer)
    return TRUE;
  close_files (self);
  g_clear_pointer (&self->footage, gst_tpu_footage_free);
  g_clear_pointer (&self->reel, gst_tpu_reel_free);
  g_clear_pointer (&self->album, gst_tpu_album_free);
  g_clear_pointer (&self->writer, gst_tpu_writer_free);
  return TRUE;
}

static gboolean
gst_tpu_record_set_caps (GstBaseTransform *transform, GstCaps *caps, GstCaps *same)
{
  return tpu_video_info_from_caps (&GST_TPU_RECORD (transform)->info, caps);
}

static void
send_news (GstTpuRecord *self)
{
  GstPad *pad = GST_BASE_TRANSFORM_SRC_PAD (self);
  GstEvent *event;

  while ((event = gst_tpu_writer_pop_event (self->writer)))
    gst_pad_push_event (pad, event);
}

/* Moves on to @frame, or to a gap if that is NULL. */
static void
advance (GstTpuRecord *self, const GstTpuPassingFrame *frame, GstClockTime pts)
{
  const GstSegment *segment = &GST_BASE_TRANSFORM (self)->segment;
  const GstClockTime time = segment->format == GST_FORMAT_TIME
                                ? gst_segment_to_running_time (segment, GST_FORMAT_TIME, pts)
                                : GST_CLOCK_TIME_NONE;
  const gint64 frame_time = tpu_video_get_frame_time (&self->info);
  const gint64 now = time < G_MAXINT64 / 2 ? (gint64) time : self->last_end;

  /* A gap may have run ahead of the frames that follow it. */
  if (frame && now < self->last_end - frame_time - LONGEST_STEP_BACK)
    close_files (self);
  if (frame)
    self->last_end = now + (frame_time > 0 ? frame_time : (gint64) GST_SECOND / 25);
  self->now = now;
  gst_tpu_footage_advance (self->footage, frame, now);
  gst_tpu_reel_advance (self->reel, now, frame == NULL);
  send_news (self);
}

static gboolean
is_chosen (const GstTpuRecord *self, const TpuResults *results, const TpuTrackEvent *event)
{
  if (self->kinds)
    return (self->kinds & (1U << event->kind)) != 0;
  return event->kind == TPU_TRACK_CROSS || event->kind == TPU_TRACK_ENTER ||
         (event->kind == TPU_TRACK_APPEAR && results->counts->len == 0);
}

static void
replace_name (GRefString **field, GRefString *name)
{
  g_clear_pointer (field, g_ref_string_release);
  *field = name;
}

/* @frame is NULL for results that came without one.
 * Returns: (transfer full) (nullable): a copy of @results in which events name their files; NULL if
 * none of them is recorded */
static TpuResults *
record_events (GstTpuRecord *self, const GstTpuPassingFrame *frame, const TpuResults *results)
{
  TpuResults *named = NULL;

  for (guint i = 0; i < results->events->len; i++) {
    TpuTrackEvent *event = &g_array_index (results->events, TpuTrackEvent, i);
    GRefString *clip;

    if (!is_chosen (self, results, event))
      continue;
    if (!named) {
      named = tpu_results_new (results->width, results->height);
      named->pixel_aspect = results->pixel_aspect;
      tpu_results_merge_scaled (named, results);
    }
    event = &g_array_index (named->events, TpuTrackEvent, i);
    replace_name (&event->snapshot, gst_tpu_album_mark (self->album, frame, event, self->now));
    clip = gst_tpu_reel_mark (self->reel, self->now);
    replace_name (&event->clip, clip ? g_ref_string_acquire (clip) : NULL);
  }
  return named;
}

static GstVideoOrientationMethod
find_turn (GstTpuRecord *self)
{
  const TpuTurn turn =
      gst_tpu_orientation_get_turn (&self->orientation, GST_BASE_TRANSFORM_SINK_PAD (self));
  GstVideoOrientationMethod method = GST_VIDEO_ORIENTATION_IDENTITY;

  while (gst_tpu_turn_from_method (method) != turn)
    method++;
  return method;
}

static gboolean
is_tracker_or_source (GstElement *element)
{
  return g_str_equal (tpu_element_get_kind (element), "tputrack") || element->numsinkpads == 0;
}

/* Warns only where the way from the source has no fork, and so is known to have no tputrack. */
static void
check_tracker (GstTpuRecord *self)
{
  g_autoptr (GstElement) found =
      tpu_pad_search_upstream (GST_BASE_TRANSFORM_SINK_PAD (self), is_tracker_or_source);

  if (found && found->numsinkpads == 0)
    gst_tpu_warn_once (GST_ELEMENT (self), &self->checked_tracker,
                       "No tputrack comes before tpurecord, so there are no events to record. Put "
                       "one after tpuinfer.");
  self->checked_tracker = TRUE;
}

static GstFlowReturn
gst_tpu_record_transform_ip (GstBaseTransform *transform, GstBuffer *buffer)
{
  GstTpuRecord *self = GST_TPU_RECORD (transform);
  const GstTpuPassingFrame frame = { buffer, &self->info, find_turn (self) };
  const TpuFrameShape shape = tpu_frame_shape_from_info (&self->info);
  g_autoptr (TpuResults) named = NULL;
  TpuGeometry geometry;
  const TpuResults *results = tpu_buffer_get_geometry (buffer, &shape, &geometry);

  if (!self->checked_tracker)
    check_tracker (self);
  advance (self, &frame, GST_BUFFER_PTS (buffer));
  if (results) {
    gst_tpu_album_look (self->album, &frame, results, self->now);
    named = record_events (self, &frame, results);
  }
  gst_tpu_album_advance (self->album, results, self->now);
  if (named)
    tpu_buffer_store_results (buffer, named, &geometry);
  return GST_FLOW_OK;
}

/* Returns: (transfer full): @event (transfer full), with the names of files if it has results */
static GstEvent *
record_frameless (GstTpuRecord *self, GstEvent *event)
{
  gboolean is_implied;
  const TpuResults *results = tpu_event_parse_frameless (event, &is_implied);
  g_autoptr (TpuResults) named = NULL;

  if (!results || self->now < 0)
    return event;
  named = record_events (self, NULL, results);
  gst_tpu_album_advance (self->album, results, self->now);
  if (!named)
    return event;
  gst_event_unref (event);
  return tpu_event_new_frameless (named, FALSE);
}

static gboolean
gst_tpu_record_sink_event (GstBaseTransform *transform, GstEvent *event)
{
  GstTpuRecord *self = GST_TPU_RECORD (transform);
  const gboolean is_serialized = GST_EVENT_IS_SERIALIZED (event);
  GstClockTime pts;

  if (is_serialized)
    gst_tpu_orientation_follow (&self->orientation, event);
  /* The pad is active a moment before the element has started. */
  switch (is_serialized && self->writer ? GST_EVENT_TYPE (event) : GST_EVENT_UNKNOWN) {
    case GST_EVENT_GAP:
      gst_event_parse_gap (event, &pts, NULL);
      advance (self, NULL, pts);
      gst_tpu_album_advance (self->album, NULL, self->now);
      break;
    case GST_EVENT_FLUSH_STOP:
      close_files (self);
      break;
    case GST_EVENT_EOS:
      close_files (self);
      gst_tpu_writer_wait (self->writer);
      send_news (self);
      break;
    case GST_EVENT_CUSTOM_DOWNSTREAM_STICKY:
      if (gst_event_has_name (event, GST_TPU_HIDING_BEGINS)) {
        GST_INFO_OBJECT (self, "Forgetting the pictures from before tpuoverlay began to hide");
        gst_tpu_footage_discard (self->footage, self->now);
        gst_tpu_album_clear (self->album);
      }
      break;
    case GST_EVENT_CUSTOM_DOWNSTREAM:
      event = record_frameless (self, event);
      break;
    default:
      break;
  }
  return GST_BASE_TRANSFORM_CLASS (gst_tpu_record_parent_class)->sink_event (transform, event);
}

static void
gst_tpu_record_finalize (GObject *object)
{
  gst_tpu_record_settings_clear (&GST_TPU_RECORD (object)->settings);
  G_OBJECT_CLASS (gst_tpu_record_parent_class)->finalize (object);
}

static void
gst_tpu_record_init (GstTpuRecord *self)
{
}

static void
gst_tpu_record_class_init (GstTpuRecordClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS (klass);

  object_class->set_property = gst_tpu_record_set_property;
  object_class->get_property = gst_tpu_record_get_property;
  object_class->finalize = gst_tpu_record_finalize;
  gst_tpu_record_settings_install (object_class);

  GST_ELEMENT_CLASS (klass)->change_state = gst_tpu_record_change_state;
  gst_tpu_add_video_templates (GST_ELEMENT_CLASS (klass));
  gst_element_class_set_static_metadata (
      GST_ELEMENT_CLASS (klass), "Event recorder", "Filter/Analyzer/Video",
      "Keeps a snapshot and a clip for each event", GST_TPU_AUTHOR);

  transform_class->start = gst_tpu_record_start;
  transform_class->stop = gst_tpu_record_stop;
  transform_class->set_caps = gst_tpu_record_set_caps;
  transform_class->sink_event = gst_tpu_record_sink_event;
  transform_class->prepare_output_buffer = gst_tpu_prepare_in_place;
  transform_class->transform_ip = gst_tpu_record_transform_ip;
}
