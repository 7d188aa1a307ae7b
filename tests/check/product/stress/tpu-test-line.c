/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-test-line.h"

#include "tpu-test-ledger.h"

/* A frame's offsets say where it belongs. */
typedef struct {
  guint64 run, index;
} Place;

typedef struct {
  Line line;
  GstElement *meta;
  gboolean may_drop; /* unreadable frames, which then have no place */
  gulong blocker;

  GMutex lock;
  GCond changed;
  Place entering, leaving; /* of the next frame */
  GstFlowReturn refusal;
  guint64 refused_run; /* the one that @refusal is for */
  guint n_warnings;
  gboolean is_stopping, has_refused, has_error, has_ended;
} Watch;

static GMutex lock;
static GCond freed;
static guint n_lines;
static Totals totals;

static gboolean
has_place (const Watch *self, GstBuffer *frame)
{
  return !self->may_drop || !GST_BUFFER_FLAG_IS_SET (frame, TEST_FLAG_UNREADABLE);
}

static GstPadProbeReturn
on_entering (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  Watch *self = user_data;
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  if (GST_IS_BUFFER (info->data)) {
    GST_BUFFER_OFFSET_END (info->data) = self->entering.run;
    GST_BUFFER_OFFSET (info->data) = has_place (self, info->data) ? self->entering.index++ : 0;
  } else if (GST_EVENT_TYPE (info->data) == GST_EVENT_FLUSH_STOP) {
    self->entering = (Place){ self->entering.run + 1, 0 };
    self->has_error = FALSE;
  }
  return GST_PAD_PROBE_OK;
}

/* This does not use fail_unless(), which writes to a file each time. */
GstTpuInference
get_own_inference (GstBuffer *frame)
{
  const GstTpuMeta *meta = gst_buffer_get_tpu_meta (frame);
  GstTpuInference inference, own = { 0 };
  guint count = 0;

  g_assert_nonnull (meta);
  for (; gst_tpu_meta_get_inference (meta, count, &inference); count++)
    own = inference;
  g_assert_cmpuint (count, >, 0);
  g_assert_cmpuint (own.pts, ==, GST_BUFFER_PTS (frame));
  g_assert_cmpint (own.status, !=, GST_TPU_STATUS_LATE);
  if (own.status == GST_TPU_STATUS_DONE)
    g_assert_false (GST_BUFFER_FLAG_IS_SET (frame, TEST_FLAG_UNREADABLE));
  return own;
}

static void
count_results (GstBuffer *frame)
{
  const GstTpuStatus status = get_own_inference (frame).status;
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  const GstTpuObject *object;

  totals.frames++;
  totals.inferences[status]++;
  for (guint i = 0; (object = gst_tpu_meta_get_object (gst_buffer_get_tpu_meta (frame), i)); i++)
    totals.tracked += gst_tpu_object_get_track (object) > 0;
}

static GstPadProbeReturn
on_leaving (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  Watch *self = user_data;
  GstBuffer *frame = info->data;
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = NULL;

  count_results (frame);
  locker = g_mutex_locker_new (&self->lock);
  if (self->refusal != GST_FLOW_OK && GST_BUFFER_OFFSET_END (frame) == self->refused_run) {
    GST_PAD_PROBE_INFO_FLOW_RETURN (info) = self->refusal;
    gst_buffer_unref (frame);
    return GST_PAD_PROBE_HANDLED;
  }
  if (!has_place (self, frame))
    return GST_PAD_PROBE_OK;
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

  ledger_hear (message);
  if (gst_message_has_name (message, "tpu-model-changed")) {
    g_mutex_lock (&lock);
    totals.swaps++;
    g_mutex_unlock (&lock);
  }
  g_mutex_lock (&self->lock);
  self->n_warnings += GST_MESSAGE_TYPE (message) == GST_MESSAGE_WARNING;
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

static void
watch_clear (gpointer data)
{
  Watch *self = data;

  g_mutex_lock (&lock);
  g_cond_clear (&self->changed);
  g_mutex_clear (&self->lock);
  n_lines--;
  g_cond_broadcast (&freed);
  g_mutex_unlock (&lock);
}

static void
watch_release (gpointer self)
{
  g_atomic_rc_box_release_full (self, watch_clear);
}

static GstElement *
append (Watch *self, GstElement *previous, const gchar *name)
{
  g_autofree gchar *factory = g_strndup (name, strcspn (name, G_CSET_DIGITS));
  GstElement *element = gst_element_factory_make (factory, name);

  gst_bin_add (GST_BIN (self->line.pipeline), element);
  g_assert_true (
      gst_element_link_pads_full (previous, "src", element, "sink", GST_PAD_LINK_CHECK_NOTHING));
  /* Only tpuinfer posts from a thread that a stop does not wait for. */
  if (g_str_equal (factory, "tpuinfer"))
    g_object_set_data_full (G_OBJECT (element), "watch", g_atomic_rc_box_acquire (self),
                            watch_release);
  if (g_str_equal (name, "tpuinfer"))
    self->line.infer = element;
  self->may_drop |= g_str_equal (factory, "tpuoverlay");
  return element;
}

Line *
line_new (TestCamera *camera, const gchar *elements)
{
  g_auto (GStrv) names = g_strsplit (elements, " ", 0);
  Watch *self = g_atomic_rc_box_new0 (Watch);
  Line *line = &self->line;
  GstElement *last = GST_ELEMENT (camera), *sink;

  g_mutex_init (&self->lock);
  g_cond_init (&self->changed);
  line->pipeline = gst_object_ref_sink (gst_pipeline_new (NULL));
  line->camera = camera;
  gst_bin_add (GST_BIN (line->pipeline), last);
  for (gchar **name = names; *name; name++)
    last = append (self, last, *name);
  self->meta = last;
  sink = append (self, last, "fakesink");
  g_object_set (self->meta, "location", "/dev/null", NULL);
  /* A GstBin can stay in PAUSED for good if a seek overtakes its asynchronous change of state. */
  g_object_set (sink, "sync", FALSE, "async", FALSE, NULL);

  gst_pad_add_probe (GST_PAD_PEER (GST_BASE_SRC_PAD (camera)),
                     GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_FLUSH |
                         GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
                     on_entering, self, NULL);
  gst_pad_add_probe (sink->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, on_leaving, self, NULL);
  gst_bus_set_sync_handler (GST_ELEMENT_BUS (line->pipeline), on_message, self, NULL);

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
  for (const GList *link = GST_BIN_CHILDREN (pipeline); link; link = link->next)
    ledger_audit (link->data);
  gst_bus_set_sync_handler (GST_ELEMENT_BUS (pipeline), NULL, NULL, NULL);
  watch_release (line);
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

guint
line_wait_for_warnings (Line *line, guint count)
{
  Watch *self = (Watch *) line;
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  while (self->n_warnings < count)
    g_cond_wait (&self->changed, &self->lock);
  return self->n_warnings;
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
  GstPad *pad = self->meta->srcpads->data;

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

/* Asks for a frame too, which the first tpuinfer takes only once it has its model. */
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

/* With the lock held. */
static gboolean
is_empty (const Watch *self)
{
  return self->entering.index == 0 ||
         (self->leaving.run == self->entering.run && self->leaving.index == self->entering.index);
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
