/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-test-viewer.h"

#include "tpu-test-chance.h"
#include "tpu-test-film.h"
#include "tpu-test-ledger.h"
#include "tpu-test-line.h"

/* What has happened since the pipeline last stopped. */
typedef struct {
  guint n_sent, n_arrived;
  guint index; /* in the film, of the next frame of this connection */
  GstClockTime least_sent, least_arrived;
  gboolean was_flushed, is_told_to_end, has_ended;
} Run;

struct _Viewer {
  GstElement *pipeline, *camera;
  gboolean is_file, may_idle;

  GMutex lock;
  GCond changed;
  Run run;
  guint64 counted_before; /* the frames that `stats` had when the run began */
  gboolean is_stopping;
};

#define LOCK(viewer)                                                                               \
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&(viewer)->lock)

guint64
viewer_get_count (Viewer *viewer, const gchar *name)
{
  g_autoptr (GstStructure) stats = NULL;
  guint64 count = 0;

  g_object_get (viewer->camera, "stats", &stats, NULL);
  g_assert_true (gst_structure_get_uint64 (stats, name, &count));
  return count;
}

static void
check_time (GstBuffer *frame, GstClockTime *least)
{
  g_assert_true (GST_BUFFER_PTS_IS_VALID (frame));
  g_assert_cmpuint (GST_BUFFER_PTS (frame), >=, *least);
  *least = GST_BUFFER_PTS (frame) + 1;
}

static GstPadProbeReturn
on_sent (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  Viewer *self = user_data;
  gboolean may_skip = self->may_idle || viewer_get_count (self, "dropped") > 0;
  const Spot spot = film_find_spot (pad, info->data);
  LOCK (self);

  /* Each connection starts the film again. A frame that follows an event which was refused does not
   * come here, so the place in the film is lost in a flush or a stop. */
  if (self->run.was_flushed || self->is_stopping) {
    self->run.index = 0;
    may_skip = TRUE;
  } else if (GST_BUFFER_IS_DISCONT (info->data)) {
    self->run.index = 0;
  } else {
    g_assert_cmpuint (self->run.n_sent, >, 0);
  }
  while (may_skip && film_get_spot (self->run.index).x < spot.x)
    self->run.index++;
  g_assert_cmpuint (self->run.index, <, FILM_LENGTH);
  g_assert_cmpint (spot.x, ==, film_get_spot (self->run.index).x);
  check_time (info->data, &self->run.least_sent);
  self->run.index++;
  self->run.n_sent++;
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn
on_inferred (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  const Spot spot = film_find_spot (pad, info->data);
  const GstTpuMeta *meta = gst_buffer_get_tpu_meta (info->data);

  if (get_own_inference (info->data).status == GST_TPU_STATUS_DONE)
    g_assert_true (spot_check_object (&spot, gst_tpu_meta_get_object (meta, 0)));
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn
on_arrived (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  Viewer *self = user_data;
  LOCK (self);

  check_time (info->data, &self->run.least_arrived);
  self->run.n_arrived++;
  g_cond_broadcast (&self->changed);
  return GST_PAD_PROBE_OK;
}

static void
check_end (Viewer *self)
{
  if (!self->run.is_told_to_end) {
    g_assert_true (self->is_file);
    g_assert_cmpuint (self->run.n_sent, ==, FILM_LENGTH);
  }
  if (!self->run.was_flushed) {
    g_assert_cmpuint (self->run.n_arrived, ==, self->run.n_sent);
    g_assert_cmpuint (viewer_get_count (self, "frames") - self->counted_before, ==,
                      self->run.n_sent);
  }
  self->run.has_ended = TRUE;
  g_cond_broadcast (&self->changed);
}

static GstBusSyncReply
on_message (GstBus *bus, GstMessage *message, gpointer user_data)
{
  Viewer *self = user_data;
  g_autoptr (GError) error = NULL;
  g_autofree gchar *details = NULL;
  LOCK (self);

  ledger_hear (message);
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR) {
    gst_message_parse_error (message, &error, &details);
    g_error ("%s %s", error->message, GST_STR_NULL (details));
  }
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_EOS && !self->is_stopping)
    check_end (self);
  gst_message_unref (message);
  return GST_BUS_DROP;
}

Viewer *
viewer_new (const gchar *uri, gboolean may_idle)
{
  Viewer *self = g_new0 (Viewer, 1);
  GstElement *sink;

  g_mutex_init (&self->lock);
  g_cond_init (&self->changed);
  self->is_file = !gst_uri_is_valid (uri);
  self->may_idle = may_idle;
  self->pipeline = element_new ("tpucamerasrc name=tpucamerasrc ! tpuinfer name=tpuinfer ! "
                                "tputrack name=tputrack ! tpurecord name=tpurecord ! "
                                "fakesink name=fakesink sync=false async=false");
  self->camera = get_element (self->pipeline, "tpucamerasrc");
  sink = get_element (self->pipeline, "fakesink");
  g_object_set (self->camera, "uri", uri, NULL);
  gst_util_set_object_arg (G_OBJECT (self->camera), "idle", may_idle ? "keyframes" : "decode");
  ledger_open (get_element (self->pipeline, "tpurecord"));
  gst_pad_add_probe (self->camera->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, on_sent, self, NULL);
  gst_pad_add_probe (get_element (self->pipeline, "tpuinfer")->srcpads->data,
                     GST_PAD_PROBE_TYPE_BUFFER, on_inferred, NULL, NULL);
  gst_pad_add_probe (sink->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, on_arrived, self, NULL);
  gst_bus_set_sync_handler (GST_ELEMENT_BUS (self->pipeline), on_message, self, NULL);
  return self;
}

void
viewer_free (Viewer *viewer)
{
  viewer_set_state (viewer, GST_STATE_NULL);
  ledger_audit (get_element (viewer->pipeline, "tpurecord"));
  gst_bus_set_sync_handler (GST_ELEMENT_BUS (viewer->pipeline), NULL, NULL, NULL);
  stop_and_wait_for_free (viewer->pipeline);
  g_cond_clear (&viewer->changed);
  g_mutex_clear (&viewer->lock);
  g_free (viewer);
}

GstElement *
viewer_get_pipeline (Viewer *viewer)
{
  return viewer->pipeline;
}

void
viewer_set_state (Viewer *viewer, GstState state)
{
  g_mutex_lock (&viewer->lock);
  viewer->is_stopping = state < GST_STATE_PAUSED;
  g_mutex_unlock (&viewer->lock);
  g_assert_cmpint (gst_element_set_state (viewer->pipeline, state), !=, GST_STATE_CHANGE_FAILURE);
  if (state >= GST_STATE_PAUSED)
    return;
  g_mutex_lock (&viewer->lock);
  viewer->run = (Run){ 0 };
  viewer->counted_before = viewer_get_count (viewer, "frames");
  g_mutex_unlock (&viewer->lock);
}

/* A flush takes the segment away, so whoever flushes sends that again, between two frames. */
void
viewer_flush (Viewer *viewer)
{
  GstPad *pad = viewer->camera->srcpads->data;
  g_autoptr (GstEvent) segment = gst_pad_get_sticky_event (pad, GST_EVENT_SEGMENT, 0);

  if (viewer->is_file || !segment)
    return;
  g_mutex_lock (&viewer->lock);
  viewer->run.was_flushed = TRUE;
  g_mutex_unlock (&viewer->lock);
  gst_pad_send_event (GST_PAD_PEER (pad), gst_event_new_flush_start ());
  GST_PAD_STREAM_LOCK (pad);
  gst_pad_send_event (GST_PAD_PEER (pad), gst_event_new_flush_stop (FALSE));
  gst_pad_send_event (GST_PAD_PEER (pad), g_steal_pointer (&segment));
  GST_PAD_STREAM_UNLOCK (pad);
}

/* Returns: whether the stream has ended, and has therefore been stopped */
static gboolean
wait_for_frames (Viewer *self, guint count)
{
  gboolean has_ended;
  guint before;

  g_mutex_lock (&self->lock);
  before = self->run.n_arrived;
  while (!(has_ended = self->run.has_ended) && self->run.n_arrived - before < count)
    g_cond_wait (&self->changed, &self->lock);
  g_mutex_unlock (&self->lock);
  if (has_ended)
    viewer_set_state (self, GST_STATE_READY);
  return has_ended;
}

void
viewer_watch (Viewer *viewer, guint count)
{
  viewer_set_state (viewer, GST_STATE_PLAYING);
  wait_for_frames (viewer, count);
}

void
viewer_finish (Viewer *viewer)
{
  viewer_set_state (viewer, GST_STATE_PLAYING);
  g_mutex_lock (&viewer->lock);
  viewer->run.is_told_to_end = TRUE;
  g_mutex_unlock (&viewer->lock);
  gst_element_send_event (viewer->pipeline, gst_event_new_eos ());
  wait_for_frames (viewer, G_MAXUINT);
}
