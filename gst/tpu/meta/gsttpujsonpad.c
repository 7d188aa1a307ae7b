/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpujsonpad.h"

#include <gst/base/gstdataqueue.h>

#define MAX_ITEMS 256

struct _GstTpuJsonPad {
  GstPad parent;
  GstDataQueue *queue;
  gint flow;       /* atomic: of the last push */
  gint n_segments; /* atomic: those in the queue, which may undo a flow of EOS */

  GMutex lock; /* keeps a flush from starting the task of a pad that is being deactivated */
  gboolean is_active;

  /* The video's streaming thread. */
  gboolean has_started, has_segment;
  guint group;
};

G_DEFINE_TYPE (GstTpuJsonPad, gst_tpu_json_pad, GST_TYPE_PAD);

static void
item_free (gpointer data)
{
  gst_clear_mini_object (&((GstDataQueueItem *) data)->object);
  g_free (data);
}

/* Takes @object. */
static void
enqueue (GstTpuJsonPad *self, gpointer object)
{
  GstDataQueueItem *item = g_new (GstDataQueueItem, 1);

  *item = (GstDataQueueItem){ .object = object, .visible = TRUE, .destroy = item_free };
  if (!gst_data_queue_push (self->queue, item))
    item_free (item);
}

static void
loop (gpointer data)
{
  GstTpuJsonPad *self = data;
  GstDataQueueItem *item;
  gpointer object;

  if (!gst_data_queue_pop (self->queue, &item)) {
    gst_pad_pause_task (GST_PAD (self));
    return;
  }
  object = g_steal_pointer (&item->object);
  item_free (item);
  if (GST_IS_BUFFER (object)) {
    g_atomic_int_set (&self->flow, gst_pad_push (GST_PAD (self), object));
    return;
  }
  if (GST_EVENT_TYPE (object) == GST_EVENT_SEGMENT) {
    g_atomic_int_compare_and_exchange (&self->flow, GST_FLOW_EOS, GST_FLOW_OK);
    g_atomic_int_add (&self->n_segments, -1);
  }
  gst_pad_push_event (GST_PAD (self), object);
}

/* The pad may have been requested in mid-stream, and a flush may have dropped any of these. */
static void
send_preamble (GstTpuJsonPad *self, const GstSegment *segment)
{
  if (!self->has_started) {
    g_autoptr (GstElement) element = gst_pad_get_parent_element (GST_PAD (self));
    g_autoptr (GstCaps) caps = gst_pad_get_pad_template_caps (GST_PAD (self));
    g_autofree gchar *id =
        element ? gst_pad_create_stream_id (GST_PAD (self), element, "json") : NULL;
    GstEvent *start = gst_event_new_stream_start (id ? id : "json");

    gst_event_set_group_id (start, self->group);
    enqueue (self, start);
    enqueue (self, gst_event_new_caps (caps));
  }
  if (!self->has_segment && segment->format != GST_FORMAT_UNDEFINED) {
    g_atomic_int_inc (&self->n_segments);
    enqueue (self, gst_event_new_segment (segment));
  }
  self->has_started = self->has_segment = TRUE;
}

GstFlowReturn
gst_tpu_json_pad_send_line (GstTpuJsonPad *self, const GString *line, GstBuffer *frame,
                            const GstSegment *segment)
{
  GstFlowReturn flow;
  gboolean is_current;

  send_preamble (self, segment);
  is_current = g_atomic_int_get (&self->n_segments) == 0;
  flow = g_atomic_int_get (&self->flow);
  if (line->len > 0) {
    GstBuffer *buffer = gst_buffer_new_memdup (line->str, line->len);

    GST_BUFFER_PTS (buffer) = GST_BUFFER_PTS (frame);
    GST_BUFFER_DURATION (buffer) = GST_BUFFER_DURATION (frame);
    enqueue (self, buffer);
  } else {
    enqueue (self, gst_event_new_gap (GST_BUFFER_PTS_IS_VALID (frame) ? GST_BUFFER_PTS (frame)
                                                                      : segment->start,
                                      GST_BUFFER_DURATION (frame)));
  }
  return flow <= GST_FLOW_NOT_NEGOTIATED || (flow == GST_FLOW_EOS && is_current) ? flow
                                                                                 : GST_FLOW_OK;
}

/* The task is not running. */
static gboolean
start_if_active (GstTpuJsonPad *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  if (!self->is_active)
    return FALSE;
  gst_data_queue_flush (self->queue);
  gst_data_queue_set_flushing (self->queue, FALSE);
  g_atomic_int_set (&self->flow, GST_FLOW_OK);
  g_atomic_int_set (&self->n_segments, 0);
  self->has_started = gst_pad_has_current_caps (GST_PAD (self));
  self->has_segment = FALSE;
  return gst_pad_start_task (GST_PAD (self), loop, self, NULL);
}

void
gst_tpu_json_pad_follow_event (GstTpuJsonPad *self, GstEvent *event, const GstSegment *segment)
{
  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_FLUSH_START:
      gst_pad_push_event (GST_PAD (self), gst_event_ref (event));
      gst_data_queue_set_flushing (self->queue, TRUE);
      gst_pad_pause_task (GST_PAD (self));
      break;
    case GST_EVENT_FLUSH_STOP:
      gst_data_queue_set_flushing (self->queue, TRUE);
      gst_pad_pause_task (GST_PAD (self));
      gst_pad_push_event (GST_PAD (self), gst_event_ref (event));
      start_if_active (self);
      break;
    case GST_EVENT_STREAM_START:
      if (!gst_event_parse_group_id (event, &self->group))
        self->group = gst_util_group_id_next ();
      self->has_started = self->has_segment = FALSE;
      break;
    case GST_EVENT_SEGMENT:
      self->has_segment = FALSE;
      break;
    case GST_EVENT_GAP:
    case GST_EVENT_SEGMENT_DONE:
    case GST_EVENT_EOS:
      send_preamble (self, segment);
      enqueue (self, gst_event_ref (event));
      break;
    default:
      break;
  }
}

static gboolean
activate_mode (GstPad *pad, GstObject *parent, GstPadMode mode, gboolean active)
{
  GstTpuJsonPad *self = GST_TPU_JSON_PAD (pad);

  if (mode != GST_PAD_MODE_PUSH)
    return FALSE;
  g_mutex_lock (&self->lock);
  self->is_active = active;
  g_mutex_unlock (&self->lock);
  if (active)
    return start_if_active (self);
  gst_data_queue_set_flushing (self->queue, TRUE);
  return gst_pad_stop_task (pad);
}

/* A sink for text has no say in the video's rate or format. */
static gboolean
handle_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  if (GST_EVENT_TYPE (event) != GST_EVENT_QOS && GST_EVENT_TYPE (event) != GST_EVENT_RECONFIGURE)
    return gst_pad_event_default (pad, parent, event);
  gst_event_unref (event);
  return TRUE;
}

static gboolean
is_full (GstDataQueue *queue, guint visible, guint bytes, guint64 time, gpointer user_data)
{
  return visible >= MAX_ITEMS;
}

GstPad *
gst_tpu_json_pad_new (GstPadTemplate *template)
{
  return g_object_new (GST_TYPE_TPU_JSON_PAD, "name", template->name_template, "direction",
                       GST_PAD_SRC, "template", template, NULL);
}

static void
gst_tpu_json_pad_finalize (GObject *object)
{
  g_object_unref (GST_TPU_JSON_PAD (object)->queue);
  g_mutex_clear (&GST_TPU_JSON_PAD (object)->lock);
  G_OBJECT_CLASS (gst_tpu_json_pad_parent_class)->finalize (object);
}

static void
gst_tpu_json_pad_init (GstTpuJsonPad *self)
{
  g_mutex_init (&self->lock);
  self->queue = gst_data_queue_new (is_full, NULL, NULL, NULL);
  self->group = gst_util_group_id_next ();
  gst_data_queue_set_flushing (self->queue, TRUE);
  gst_pad_use_fixed_caps (GST_PAD (self));
  gst_pad_set_activatemode_function (GST_PAD (self), activate_mode);
  gst_pad_set_event_function (GST_PAD (self), handle_event);
}

static void
gst_tpu_json_pad_class_init (GstTpuJsonPadClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = gst_tpu_json_pad_finalize;
}
