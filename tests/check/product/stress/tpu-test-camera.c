/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-test-camera.h"

#define FRAME_RATE 200
#define FRAME_TIME (GST_SECOND / FRAME_RATE)

struct _TestCamera {
  GstPushSrc parent;
  const TestSubject *subject;
  gsize most_size;
  GstBufferPool *pool; /* (nullable) */

  /* Under the object lock. */
  GCond changed;
  guint n_wanted;
  gboolean is_idle, is_flushing;

  /* The streaming thread. */
  GRand *faults;
  GstVideoInfo info;
  guint64 n_made;
  GstClockTime time;
  gboolean has_segment;
};

G_DEFINE_TYPE (TestCamera, test_camera, GST_TYPE_PUSH_SRC)

TestCamera *
test_camera_new (const TestSubject *subject, gboolean is_live, guint pool_size, GRand *faults)
{
  TestCamera *self = g_object_new (TEST_TYPE_CAMERA, NULL);

  gst_base_src_set_live (GST_BASE_SRC (self), is_live);
  self->subject = subject;
  self->most_size = (gsize) 4 * (subject->most_side + 16) * subject->most_side;
  self->faults = faults;
  if (pool_size > 0) {
    GstStructure *config;

    self->pool = gst_buffer_pool_new ();
    config = gst_buffer_pool_get_config (self->pool);
    gst_buffer_pool_config_set_params (config, NULL, self->most_size, pool_size, pool_size);
    gst_buffer_pool_set_config (self->pool, config);
    gst_buffer_pool_set_active (self->pool, TRUE);
  }
  return self;
}

void
test_camera_request (TestCamera *self, guint count)
{
  GST_OBJECT_LOCK (self);
  self->n_wanted += count;
  g_cond_broadcast (&self->changed);
  GST_OBJECT_UNLOCK (self);
}

void
test_camera_wait (TestCamera *self)
{
  GST_OBJECT_LOCK (self);
  while (self->n_wanted > 0 || !self->is_idle)
    g_cond_wait (&self->changed, GST_OBJECT_GET_LOCK (self));
  GST_OBJECT_UNLOCK (self);
}

guint
roll_fault (GRand *faults, guint range)
{
  return faults ? g_rand_int_range (faults, 0, (gint32) range) : 0;
}

static guint
roll (TestCamera *self, guint range)
{
  return roll_fault (self->faults, range);
}

static guint
choose_side (TestCamera *self)
{
  const TestSubject *subject = self->subject;

  return subject->most_side - roll (self, subject->most_side - subject->least_side + 1);
}

static gboolean
negotiate (GstBaseSrc *source)
{
  TestCamera *self = TEST_CAMERA (source);
  g_auto (GStrv) formats = g_strsplit (self->subject->formats, " ", 0);
  const gchar *format = formats[roll (self, g_strv_length (formats))];
  guint width = choose_side (self), height = choose_side (self);
  g_autoptr (GstCaps) caps = NULL;

  gst_video_info_set_format (&self->info, gst_video_format_from_string (format), width, height);
  self->info.colorimetry.range = GST_VIDEO_COLOR_RANGE_0_255;
  self->info.fps_n = roll (self, 4) == 1 ? 0 : FRAME_RATE;
  caps = gst_video_info_to_caps (&self->info);
  return gst_base_src_set_caps (source, caps);
}

static gboolean
decide_allocation (GstBaseSrc *source, GstQuery *query)
{
  while (gst_query_get_n_allocation_pools (query) > 0)
    gst_query_remove_nth_allocation_pool (query, 0);
  return TRUE;
}

static void
send_something_else (TestCamera *self)
{
  GstPad *pad = GST_BASE_SRC_PAD (self);
  g_autoptr (GstQuery) drain = NULL;

  switch (roll (self, 40)) {
    case 1:
      gst_pad_mark_reconfigure (pad);
      break;
    case 2:
      gst_pad_push_event (pad, gst_event_new_gap (self->time, FRAME_TIME));
      self->time += FRAME_TIME;
      break;
    case 3:
      gst_pad_push_event (pad, gst_event_new_segment (&GST_BASE_SRC (self)->segment));
      break;
    case 4:
      drain = gst_query_new_drain ();
      gst_pad_peer_query (pad, drain);
      break;
    default:
      break;
  }
}

static void
spoil_times (TestCamera *self, GstBuffer *frame)
{
  switch (roll (self, 30)) {
    case 1:
      GST_BUFFER_PTS (frame) = GST_CLOCK_TIME_NONE;
      break;
    case 2:
      GST_BUFFER_DURATION (frame) = roll (self, 2) ? 0 : GST_CLOCK_TIME_NONE;
      break;
    case 3:
      self->time /= 2;
      break;
    case 4:
      self->time -= FRAME_TIME;
      break;
    case 5:
      self->time += 3600 * GST_SECOND;
      GST_BUFFER_FLAG_SET (frame, GST_BUFFER_FLAG_DISCONT);
      break;
    case 6:
      GST_BUFFER_FLAG_SET (frame, GST_BUFFER_FLAG_GAP);
      break;
    default:
      break;
  }
}

static GstVideoMeta *
get_video_meta (GstBuffer *frame, const GstVideoInfo *info)
{
  GstVideoMeta *meta = gst_buffer_get_video_meta (frame);

  return meta ? meta
              : gst_buffer_add_video_meta (frame, 0, GST_VIDEO_INFO_FORMAT (info), info->width,
                                           info->height);
}

static void
spoil_picture (TestCamera *self, GstBuffer *frame)
{
  switch (roll (self, 60)) {
    case 1:
      gst_buffer_set_size (frame, self->info.size / 8);
      break;
    case 2:
      gst_buffer_remove_all_memory (frame);
      break;
    case 3:
      get_video_meta (frame, &self->info)->format = GST_VIDEO_FORMAT_UYVY;
      break;
    case 4:
      get_video_meta (frame, &self->info)->offset[0] = gst_buffer_get_size (frame);
      break;
    default:
      return;
  }
  GST_BUFFER_FLAG_SET (frame, TEST_FLAG_UNREADABLE);
}

static GstFlowReturn
create (GstPushSrc *source, GstBuffer **frame)
{
  TestCamera *self = TEST_CAMERA (source);
  gboolean is_flushing;
  GstFlowReturn flow;

  GST_OBJECT_LOCK (self);
  while (!(is_flushing = self->is_flushing) && self->n_wanted == 0) {
    self->is_idle = TRUE;
    g_cond_broadcast (&self->changed);
    g_cond_wait (&self->changed, GST_OBJECT_GET_LOCK (self));
  }
  self->is_idle = FALSE;
  self->n_wanted -= !is_flushing;
  GST_OBJECT_UNLOCK (self);
  if (is_flushing)
    return GST_FLOW_FLUSHING;

  if (self->has_segment)
    send_something_else (self);
  if (!self->pool)
    *frame = gst_buffer_new_allocate (NULL, self->most_size, NULL);
  else if ((flow = gst_buffer_pool_acquire_buffer (self->pool, frame, NULL)) != GST_FLOW_OK)
    return flow;
  self->has_segment = TRUE;

  self->subject->film (*frame, &self->info, self->n_made++, self->faults);
  GST_BUFFER_PTS (*frame) = self->time;
  GST_BUFFER_DURATION (*frame) = FRAME_TIME;
  self->time += FRAME_TIME;
  spoil_times (self, *frame);
  spoil_picture (self, *frame);
  return GST_FLOW_OK;
}

static gboolean
set_flushing (GstBaseSrc *source, gboolean is_flushing)
{
  TestCamera *self = TEST_CAMERA (source);

  GST_OBJECT_LOCK (self);
  self->is_flushing = is_flushing;
  if (is_flushing)
    self->n_wanted = 0;
  g_cond_broadcast (&self->changed);
  GST_OBJECT_UNLOCK (self);
  if (self->pool)
    gst_buffer_pool_set_flushing (self->pool, is_flushing);
  return TRUE;
}

static gboolean
unlock (GstBaseSrc *source)
{
  return set_flushing (source, TRUE);
}

static gboolean
unlock_stop (GstBaseSrc *source)
{
  return set_flushing (source, FALSE);
}

static gboolean
is_seekable (GstBaseSrc *source)
{
  return TRUE;
}

static gboolean
do_seek (GstBaseSrc *source, GstSegment *segment)
{
  TestCamera *self = TEST_CAMERA (source);

  self->time = segment->time = segment->start;
  self->has_segment = FALSE;
  return TRUE;
}

static void
finalize (GObject *object)
{
  TestCamera *self = TEST_CAMERA (object);

  if (self->pool)
    gst_buffer_pool_set_active (self->pool, FALSE);
  gst_clear_object (&self->pool);
  g_clear_pointer (&self->faults, g_rand_free);
  g_cond_clear (&self->changed);
  G_OBJECT_CLASS (test_camera_parent_class)->finalize (object);
}

static void
test_camera_init (TestCamera *self)
{
  g_cond_init (&self->changed);
  gst_base_src_set_format (GST_BASE_SRC (self), GST_FORMAT_TIME);
}

static void
test_camera_class_init (TestCameraClass *klass)
{
  static GstStaticPadTemplate template =
      GST_STATIC_PAD_TEMPLATE ("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS ("video/x-raw"));
  GstBaseSrcClass *source_class = GST_BASE_SRC_CLASS (klass);

  G_OBJECT_CLASS (klass)->finalize = finalize;
  gst_element_class_add_static_pad_template (GST_ELEMENT_CLASS (klass), &template);
  source_class->negotiate = negotiate;
  source_class->decide_allocation = decide_allocation;
  source_class->unlock = unlock;
  source_class->unlock_stop = unlock_stop;
  source_class->is_seekable = is_seekable;
  source_class->do_seek = do_seek;
  GST_PUSH_SRC_CLASS (klass)->create = create;
}
