/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-test-line.h"

/* A run is what lies between two flushes or starts. A frame's offsets say where it belongs. */
typedef struct {
  guint64 run, index;
} Place;

typedef struct {
  Line line;
  gboolean infers_all;
  gulong blocker;

  GMutex lock;
  GCond changed;
  Place entering, leaving; /* of the next frame */
  GstFlowReturn refusal;
  guint64 refused_run; /* the one that @refusal is for */
  gboolean is_stopping, has_refused, has_error, has_ended;
} Watch;

static GMutex lock;
static GCond freed;
static guint n_lines;
static Totals totals;

static GstPadProbeReturn
on_entering (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  Watch *self = user_data;
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  if (GST_IS_BUFFER (info->data)) {
    GST_BUFFER_OFFSET_END (info->data) = self->entering.run;
    GST_BUFFER_OFFSET (info->data) = self->entering.index++;
  } else if (GST_EVENT_TYPE (info->data) == GST_EVENT_FLUSH_STOP) {
    self->entering = (Place){ self->entering.run + 1, 0 };
    self->has_error = FALSE;
  }
  return GST_PAD_PROBE_OK;
}

/* The mock's first score is the frame's first byte. */
static void
check_tensors (GstBuffer *frame, guint8 tag)
{
  const GstTpuTensorMeta *meta;

  for (guint i = 0; (meta = gst_buffer_get_nth_tpu_tensor_meta (frame, i)); i++) {
    g_autoptr (GBytes) data = gst_tpu_tensor_meta_get_data (meta);

    if (g_str_equal (gst_tpu_tensor_meta_get_name (meta), "scores"))
      g_assert_cmpint (lroundf (*(const gfloat *) g_bytes_get_data (data, NULL) * 255), ==, tag);
  }
}

/* Not with fail_unless(), which writes to a file each time. */
static void
check_results (const Watch *self, GstBuffer *frame)
{
  const GstTpuMeta *meta = gst_buffer_get_tpu_meta (frame);
  const GstTpuObject *object;
  GstTpuInference inference, own = { 0 };
  guint8 tag = 0;
  guint count = 0;

  g_assert_nonnull (meta);
  g_mutex_lock (&lock);
  totals.frames++;
  for (; gst_tpu_meta_get_inference (meta, count, &inference); count++) {
    totals.inferences[inference.status]++;
    own = inference;
  }
  for (guint i = 0; (object = gst_tpu_meta_get_object (meta, i)); i++)
    totals.tracked += gst_tpu_object_get_track (object) > 0;
  g_mutex_unlock (&lock);

  g_assert_cmpuint (count, >, 0);
  g_assert_cmpuint (own.pts, ==, GST_BUFFER_PTS (frame));
  g_assert_cmpint (own.status, !=, GST_TPU_STATUS_LATE);
  if (self->infers_all)
    g_assert_cmpint (own.status, !=, GST_TPU_STATUS_SKIPPED);
  if (!GST_BUFFER_FLAG_IS_SET (frame, TEST_FLAG_UNREADABLE))
    gst_buffer_extract (frame, 0, &tag, 1);
  if (own.status == GST_TPU_STATUS_DONE) {
    g_assert_false (GST_BUFFER_FLAG_IS_SET (frame, TEST_FLAG_UNREADABLE));
    check_tensors (frame, tag);
  }
}

static GstPadProbeReturn
on_leaving (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  Watch *self = user_data;
  GstBuffer *frame = info->data;
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = NULL;

  check_results (self, frame);
  locker = g_mutex_locker_new (&self->lock);
  if (self->refusal != GST_FLOW_OK && GST_BUFFER_OFFSET_END (frame) == self->refused_run) {
    GST_PAD_PROBE_INFO_FLOW_RETURN (info) = self->refusal;
    gst_buffer_unref (frame);
    return GST_PAD_PROBE_HANDLED;
  }
  if (GST_BUFFER_OFFSET_END (frame) > self->leaving.run)
    self->leaving = (Place){ GST_BUFFER_OFFSET_END (frame), 0 };
  g_assert_cmpuint (GST_BUFFER_OFFSET_END (frame), ==, self->leaving.run);
  g_assert_cmpuint (GST_BUFFER_OFFSET (frame), ==, self->leaving.index);
  self->leaving.index++;
  g_cond_broadcast (&self->changed);
  return GST_PAD_PROBE_OK;
}

/* A short file may well have only unreadable frames, and then rightly ends with an error. */
static gboolean
is_file_of_failures (const Watch *self, const GError *error)
{
  return !gst_base_src_is_live (GST_BASE_SRC (self->line.camera)) &&
         g_str_has_prefix (error->message, "Every frame failed");
}

static GstBusSyncReply
on_message (GstBus *bus, GstMessage *message, gpointer user_data)
{
  Watch *self = user_data;
  g_autoptr (GError) error = NULL;
  g_autofree gchar *details = NULL;

  g_mutex_lock (&self->lock);
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR) {
    gst_message_parse_error (message, &error, &details);
    /* GStreamer makes an error of a sticky event that a stop overtakes within a transform. */
    if (!(self->has_refused || self->is_stopping || is_file_of_failures (self, error)) ||
        !g_error_matches (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED))
      g_error ("%s %s", error->message, GST_STR_NULL (details));
    self->has_error = TRUE;
  }
  self->has_ended |= GST_MESSAGE_TYPE (message) == GST_MESSAGE_EOS;
  g_cond_broadcast (&self->changed);
  g_mutex_unlock (&self->lock);
  gst_message_unref (message);
  return GST_BUS_DROP;
}

static GstElement *
append (Line *line, GstElement *previous, const gchar *factory)
{
  GstElement *element = gst_element_factory_make (factory, NULL);

  gst_bin_add (GST_BIN (line->pipeline), element);
  g_assert_true (
      gst_element_link_pads_full (previous, "src", element, "sink", GST_PAD_LINK_CHECK_NOTHING));
  return element;
}

static void
watch_free (gpointer data)
{
  Watch *self = data;

  g_mutex_lock (&lock);
  g_cond_clear (&self->changed);
  g_mutex_clear (&self->lock);
  g_free (self);
  n_lines--;
  g_cond_broadcast (&freed);
  g_mutex_unlock (&lock);
}

Line *
line_new (TestCamera *camera, gboolean infers_all)
{
  Watch *self = g_new0 (Watch, 1);
  Line *line = &self->line;
  GstElement *sink;

  self->infers_all = infers_all;
  g_mutex_init (&self->lock);
  g_cond_init (&self->changed);
  line->pipeline = gst_object_ref_sink (gst_pipeline_new (NULL));
  line->camera = camera;
  gst_bin_add (GST_BIN (line->pipeline), GST_ELEMENT (camera));
  line->convert = append (line, GST_ELEMENT (camera), "tpuconvert");
  line->infer = append (line, line->convert, "tpuinfer");
  line->track = append (line, line->infer, "tputrack");
  line->meta = append (line, line->track, "tpumeta");
  sink = append (line, line->meta, "fakesink");
  g_object_set (line->meta, "location", "/dev/null", NULL);
  /* A GstBin can stay in PAUSED for good if a seek overtakes its asynchronous change of state. */
  g_object_set (sink, "sync", FALSE, "async", FALSE, NULL);

  gst_pad_add_probe (line->convert->sinkpads->data,
                     GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_FLUSH |
                         GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
                     on_entering, self, NULL);
  gst_pad_add_probe (sink->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, on_leaving, self, NULL);
  gst_bus_set_sync_handler (GST_ELEMENT_BUS (line->pipeline), on_message, self, NULL);

  /* Only tpuinfer posts from a thread that a stop does not wait for. */
  g_object_set_data_full (G_OBJECT (line->infer), "watch", self, watch_free);
  g_mutex_lock (&lock);
  n_lines++;
  g_mutex_unlock (&lock);
  return line;
}

void
line_free (Line *line)
{
  GstElement *pipeline = line->pipeline;

  line_set_state (line, GST_STATE_NULL);
  gst_bus_set_sync_handler (GST_ELEMENT_BUS (pipeline), NULL, NULL, NULL);
  /* Another thread may free the watch, and ThreadSanitizer does not see a GObject's count. */
  g_mutex_lock (&lock);
  g_mutex_unlock (&lock);
  gst_object_unref (pipeline);
}

void
lines_wait_for_free (void)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  while (n_lines > 0)
    g_cond_wait (&freed, &lock);
}

Totals
lines_get_totals (void)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  return totals;
}

void
line_set_state (Line *line, GstState state)
{
  Watch *self = (Watch *) line;
  GstStateChangeReturn result;

  g_mutex_lock (&self->lock);
  self->is_stopping = state < GST_STATE_PAUSED;
  g_mutex_unlock (&self->lock);
  result = gst_element_set_state (line->pipeline, state);

  g_mutex_lock (&self->lock);
  /* A bin fails a change during which a child posts an error. */
  g_assert_true (result != GST_STATE_CHANGE_FAILURE || self->has_refused || self->has_error);
  if (self->is_stopping) {
    self->entering = (Place){ self->entering.run + 1, 0 };
    self->is_stopping = self->has_refused = self->has_error = self->has_ended = FALSE;
  }
  g_mutex_unlock (&self->lock);
}

void
line_set_blocked (Line *line, gboolean is_blocked)
{
  Watch *self = (Watch *) line;
  GstPad *pad = line->meta->srcpads->data;

  if (is_blocked && !self->blocker) {
    self->blocker = gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BLOCK | GST_PAD_PROBE_TYPE_BUFFER,
                                       NULL, NULL, NULL);
  } else if (!is_blocked && self->blocker) {
    gst_pad_remove_probe (pad, self->blocker);
    self->blocker = 0;
  }
}

void
line_refuse (Line *line, GstFlowReturn flow)
{
  Watch *self = (Watch *) line;
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  self->refusal = flow;
  self->refused_run = self->entering.run;
  self->has_refused = TRUE;
}

static void
wait_for (Watch *self, const gboolean *flag)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  while (!*flag)
    g_cond_wait (&self->changed, &self->lock);
}

/* Asks for a frame too, so that one has entered in this run. */
static void
play (Watch *self)
{
  Line *line = &self->line;
  gboolean refuses;

  line_set_blocked (line, FALSE);
  line_set_state (line, GST_STATE_PLAYING);
  g_mutex_lock (&self->lock);
  refuses = self->refusal != GST_FLOW_OK && self->refused_run == self->entering.run;
  g_mutex_unlock (&self->lock);
  if (refuses) {
    test_camera_request (line->camera, G_MAXINT);
    wait_for (self, &self->has_error);
    line_set_state (line, GST_STATE_READY);
    line_set_state (line, GST_STATE_PLAYING);
  }
  test_camera_request (line->camera, 1);
  test_camera_wait (line->camera);
}

/* With the lock held, and after a frame has entered. */
static gboolean
is_empty (const Watch *self)
{
  return self->leaving.run == self->entering.run && self->leaving.index == self->entering.index;
}

void
line_settle (Line *line)
{
  Watch *self = (Watch *) line;

  play (self);
  g_mutex_lock (&self->lock);
  while (!is_empty (self))
    g_cond_wait (&self->changed, &self->lock);
  g_mutex_unlock (&self->lock);
}

void
line_finish (Line *line)
{
  Watch *self = (Watch *) line;

  play (self);
  g_mutex_lock (&self->lock);
  self->has_ended = FALSE;
  g_mutex_unlock (&self->lock);
  gst_element_send_event (GST_ELEMENT (line->camera), gst_event_new_eos ());
  wait_for (self, &self->has_ended);
  g_mutex_lock (&self->lock);
  g_assert_true (is_empty (self));
  g_mutex_unlock (&self->lock);
}
