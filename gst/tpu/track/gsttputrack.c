/* SPDX-License-Identifier: LGPL-2.1-or-later */

/**
 * SECTION:element-tputrack
 *
 * Gives objects stable ids, and carries them over the frames that tpuinfer skipped. It reports
 * tracks that appear and end, that enter and leave zones and that cross lines, and counts them.
 * tpumeta delivers all that, and tpuoverlay draws it.
 *
 * |[
 * gst-launch-1.0 v4l2src ! tpuinfer model=yolov8n.onnx interval=3 ! \
 *     tputrack classes=person lines="door: 0,50% 100%,50%" ! tpuoverlay ! autovideosink
 * ]|
 */

#include "gsttputrackdebug.h"
#include "gsttputracksettings.h"
#include "gsttputrackstream.h"
#include "gsttputracktotals.h"
#include "shared/gsttpufeatures.h"
#include "shared/gsttpumessages.h"
#include "shared/gsttpuproperties.h"
#include "shared/gsttputemplates.h"

#include "gst/tpu/gsttpu-private.h"
#include "gst/tpu/gsttpucounts.h"

GST_DEBUG_CATEGORY (gst_tpu_track_debug);

#define GST_TYPE_TPU_TRACK (gst_tpu_track_get_type ())
G_DECLARE_FINAL_TYPE (GstTpuTrack, gst_tpu_track, GST, TPU_TRACK, GstBaseTransform)

G_DEFINE_TYPE (GstTpuTrack, gst_tpu_track, GST_TYPE_BASE_TRANSFORM);
GST_ELEMENT_REGISTER_DEFINE_WITH_CODE (tputrack, "tputrack", GST_RANK_NONE, GST_TYPE_TPU_TRACK,
                                       GST_DEBUG_CATEGORY_INIT (gst_tpu_track_debug, "tputrack", 0,
                                                                "Tracks, zones and counts"));

static void
gst_tpu_track_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstTpuTrack *self = GST_TPU_TRACK (object);

  if (id == PROP_COUNTS) {
    gst_tpu_track_preset_counts (self, g_value_get_boxed (value));
    return;
  }
  GST_OBJECT_LOCK (self);
  gst_tpu_store_value (gst_tpu_track_find_field (self, id), value);
  self->changed[id] = TRUE;
  GST_OBJECT_UNLOCK (self);
}

static void
gst_tpu_track_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstTpuTrack *self = GST_TPU_TRACK (object);

  if (id == PROP_COUNTS) {
    g_mutex_lock (&self->lock);
    g_value_take_boxed (value, tpu_counts_to_structure (self->counts));
    g_mutex_unlock (&self->lock);
    return;
  }
  GST_OBJECT_LOCK (self);
  gst_tpu_load_value (gst_tpu_track_find_field (self, id), value);
  GST_OBJECT_UNLOCK (self);
}

static gboolean
gst_tpu_track_stop (GstBaseTransform *transform)
{
  GstTpuTrack *self = GST_TPU_TRACK (transform);

  /* A pad that is no longer active still takes queries, and those release the frame. */
  GST_PAD_STREAM_LOCK (transform->sinkpad);
  gst_tpu_track_abandon_stream (self);
  GST_PAD_STREAM_UNLOCK (transform->sinkpad);
  gst_tpu_class_check_clear (&self->class_check);
  g_clear_pointer (&self->filter, tpu_class_filter_unref);
  g_clear_pointer (&self->parsed_zones, tpu_zones_unref);
  g_clear_pointer (&self->parsed_lines, tpu_zones_unref);
  g_clear_pointer (&self->parsed_ground, tpu_ground_free);
  return TRUE;
}

static gboolean
gst_tpu_track_start (GstBaseTransform *transform)
{
  GstTpuTrack *self = GST_TPU_TRACK (transform);
  g_autoptr (GError) error = NULL;

  g_mutex_lock (&self->lock);
  /* A run on a file is complete in itself, while a camera is started again to reconnect. */
  if (self->is_file) {
    GST_INFO_OBJECT (self, "The last stream was a file, so the totals start again");
    tpu_counter_copy_totals (tpu_tracker_get_counter (self->tracker), self->at_start);
    gst_tpu_track_refresh_counts (self);
    tpu_tracker_free (self->tracker);
    self->tracker = tpu_tracker_new ();
    tpu_counter_copy_totals (tpu_tracker_get_counter (self->tracker), self->at_start);
  }
  error = self->preset_error ? g_error_copy (self->preset_error) : NULL;
  g_mutex_unlock (&self->lock);
  self->is_file = self->has_sought = self->warned_of_limit = FALSE;

  GST_OBJECT_LOCK (self);
  self->changed[PROP_CLASSES] = self->changed[PROP_ZONES] = self->changed[PROP_LINES] = TRUE;
  self->changed[PROP_GROUND] = TRUE;
  GST_OBJECT_UNLOCK (self);
  if (error)
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_ERROR, error, NULL);
  if (error || !gst_tpu_track_update_places (self, PROP_ZONES, GST_MESSAGE_ERROR) ||
      !gst_tpu_track_update_places (self, PROP_LINES, GST_MESSAGE_ERROR) ||
      !gst_tpu_track_update_ground (self, GST_MESSAGE_ERROR)) {
    gst_tpu_track_stop (transform);
    return FALSE;
  }
  return TRUE;
}

static void
gst_tpu_track_finalize (GObject *object)
{
  GstTpuTrack *self = GST_TPU_TRACK (object);

  g_free (self->classes);
  g_free (self->zones);
  g_free (self->lines);
  g_free (self->ground);
  tpu_tracker_free (self->tracker);
  tpu_counter_free (self->at_start);
  tpu_counter_free (self->at_stream);
  g_array_unref (self->counts);
  g_clear_pointer (&self->presets, g_array_unref);
  g_clear_error (&self->preset_error);
  g_mutex_clear (&self->lock);
  G_OBJECT_CLASS (gst_tpu_track_parent_class)->finalize (object);
}

static void
gst_tpu_track_init (GstTpuTrack *self)
{
  g_mutex_init (&self->lock);
  self->tracker = tpu_tracker_new ();
  self->at_start = tpu_counter_new ();
  self->at_stream = tpu_counter_new ();
  self->counts = tpu_counts_new ();
  self->last_pts = GST_CLOCK_TIME_NONE;
}

static void
gst_tpu_track_class_init (GstTpuTrackClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS (klass);

  object_class->set_property = gst_tpu_track_set_property;
  object_class->get_property = gst_tpu_track_get_property;
  object_class->finalize = gst_tpu_track_finalize;
  gst_tpu_track_install_properties (object_class);

  /**
   * GstTpuTrack::reset-counts:
   *
   * Sets every `in` and `out` to 0, between two frames. Tracks go on. Any thread may emit it.
   *
   * Returns: (transfer full): the value that #GstTpuTrack:counts had until then
   */
  g_signal_new_class_handler (
      "reset-counts", G_TYPE_FROM_CLASS (klass), G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION,
      G_CALLBACK (gst_tpu_track_reset_counts), NULL, NULL, NULL, GST_TYPE_STRUCTURE, 0);

  gst_tpu_add_video_templates (GST_ELEMENT_CLASS (klass));
  gst_element_class_set_static_metadata (
      GST_ELEMENT_CLASS (klass), "Object tracker", "Filter/Analyzer/Video",
      "Gives objects stable ids, and counts them in zones and across lines", GST_TPU_AUTHOR);

  transform_class->start = gst_tpu_track_start;
  transform_class->stop = gst_tpu_track_stop;
  gst_tpu_track_install_stream (transform_class);
}
