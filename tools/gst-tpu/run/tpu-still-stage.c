/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-still-stage.h"

#include "base/tpu-error.h"

#include <gst/video/video.h>

/* A pad of ours that feeds an element, in the place of the one that a video would come from. */
typedef struct {
  GMutex lock; /* held while pushing */
  GstElement *element;
  GstPad *pad, *displaced;
  const gchar *areas; /* the element's property whose pixels are tied to its first frame's size */
  guint width, height;
  gchar *complaint; /* (nullable): the last error of the elements fed, under the stage's lock */
} Inlet;

/* A picture that a thread is waiting for. The buffer's offset is the address of this. */
typedef struct {
  GCond changed;
  GstBuffer *inferred;
} Ticket;

struct _TpuStillStage {
  TpuPlayerElements *elements;
  GstBus *bus;
  Inlet to_infer, to_draw;
  gulong infer_probe, draw_probe;
  guint interval;   /* that of videos; it would skip whole pictures */
  GstBuffer *drawn; /* under the lock of @to_draw */

  GMutex lock;
  GList *tickets;
  guint n_errors;
};

static gboolean
answer_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  if (GST_QUERY_TYPE (query) != GST_QUERY_LATENCY)
    return gst_pad_query_default (pad, parent, query);
  gst_query_set_latency (query, FALSE, 0, GST_CLOCK_TIME_NONE);
  return TRUE;
}

/* Each picture is a stream, so that the elements carry nothing over from the one before. */
static void
inlet_start_stream (Inlet *inlet)
{
  gst_pad_push_event (inlet->pad, gst_event_new_stream_start ("picture"));
}

static void
inlet_open (Inlet *inlet, GstElement *element, const gchar *areas)
{
  g_autoptr (GstPad) sink = gst_element_get_static_pad (element, "sink");

  *inlet = (Inlet){ .element = element,
                    .pad = gst_object_ref_sink (gst_pad_new ("pictures", GST_PAD_SRC)),
                    .displaced = gst_pad_get_peer (sink),
                    .areas = areas };
  g_mutex_init (&inlet->lock);
  gst_pad_unlink (inlet->displaced, sink);
  gst_pad_set_query_function (inlet->pad, answer_query);
  gst_pad_set_active (inlet->pad, TRUE);
  gst_pad_link_full (inlet->pad, sink, GST_PAD_LINK_CHECK_NOTHING);
  gst_element_set_state (element, GST_STATE_PLAYING);
  inlet_start_stream (inlet);
}

static void
inlet_close (Inlet *inlet)
{
  g_autoptr (GstPad) sink = gst_pad_get_peer (inlet->pad);

  gst_element_set_state (inlet->element, GST_STATE_NULL);
  gst_pad_unlink (inlet->pad, sink);
  gst_pad_link_full (inlet->displaced, sink, GST_PAD_LINK_CHECK_NOTHING);
  gst_pad_set_active (inlet->pad, FALSE);
  gst_object_unref (inlet->pad);
  gst_object_unref (inlet->displaced);
  g_mutex_clear (&inlet->lock);
  g_free (inlet->complaint);
}

static void
inlet_set_size (Inlet *inlet, guint width, guint height)
{
  g_autoptr (GstCaps) caps = gst_caps_new_simple (
      "video/x-raw", "format", G_TYPE_STRING, "RGB", "width", G_TYPE_INT, width, "height",
      G_TYPE_INT, height, "framerate", GST_TYPE_FRACTION, 0, 1, NULL);
  g_autofree gchar *areas = NULL;
  GstSegment segment;

  /* Areas are in each picture's own pixels. The element would scale them, unless they are new. */
  g_object_get (inlet->element, inlet->areas, &areas, NULL);
  if (areas)
    g_object_set (inlet->element, inlet->areas, NULL, inlet->areas, areas, NULL);
  gst_pad_push_event (inlet->pad, gst_event_new_caps (caps));
  gst_segment_init (&segment, GST_FORMAT_TIME);
  if (inlet->width == 0)
    gst_pad_push_event (inlet->pad, gst_event_new_segment (&segment));
  inlet->width = width;
  inlet->height = height;
}

/* With the inlet's lock held. Takes @picture. */
static GstFlowReturn
inlet_push (Inlet *inlet, GstBuffer *picture)
{
  const GstVideoMeta *shape = gst_buffer_get_video_meta (picture);
  GstFlowReturn flow;

  if (shape->width != inlet->width || shape->height != inlet->height)
    inlet_set_size (inlet, shape->width, shape->height);
  flow = gst_pad_push (inlet->pad, picture);
  inlet_start_stream (inlet);
  return flow;
}

/* Takes all that leaves tpuinfer, so that one picture's failure further on cannot stop the next. */
static GstPadProbeReturn
on_inferred (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  TpuStillStage *self = user_data;
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = NULL;

  if (info->type & GST_PAD_PROBE_TYPE_BUFFER) {
    locker = g_mutex_locker_new (&self->lock);
    for (const GList *link = self->tickets; link; link = link->next) {
      Ticket *ticket = link->data;

      if ((guintptr) ticket == GST_BUFFER_OFFSET (info->data)) {
        ticket->inferred = info->data;
        g_cond_signal (&ticket->changed);
        return GST_PAD_PROBE_HANDLED;
      }
    }
  }
  gst_mini_object_unref (info->data);
  return GST_PAD_PROBE_HANDLED;
}

static GstPadProbeReturn
on_drawn (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  ((TpuStillStage *) user_data)->drawn = info->data;
  return GST_PAD_PROBE_HANDLED;
}

static GstBusSyncReply
on_message (GstBus *bus, GstMessage *message, gpointer user_data)
{
  TpuStillStage *self = user_data;
  Inlet *inlet =
      message->src == (GstObject *) self->elements->overlay ? &self->to_draw : &self->to_infer;

  if (message->type != GST_MESSAGE_ERROR)
    return GST_BUS_PASS;
  g_mutex_lock (&self->lock);
  g_free (inlet->complaint);
  inlet->complaint = tpu_message_get_text (message);
  self->n_errors++;
  for (const GList *link = self->tickets; link; link = link->next)
    g_cond_signal (&((Ticket *) link->data)->changed);
  g_mutex_unlock (&self->lock);
  return GST_BUS_PASS;
}

static gulong
add_probe (TpuStillStage *self, GstElement *element, GstPadProbeType type, GstPadProbeCallback take)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (element, "src");

  return gst_pad_add_probe (pad, type, take, self, NULL);
}

static void
remove_probe (GstElement *element, gulong probe)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (element, "src");

  gst_pad_remove_probe (pad, probe);
}

TpuStillStage *
tpu_still_stage_new (TpuPlayerElements *elements)
{
  TpuStillStage *self = g_new0 (TpuStillStage, 1);

  g_mutex_init (&self->lock);
  self->elements = elements;
  self->bus = gst_element_get_bus (elements->pipeline);
  /* A pipeline that has stopped throws its messages away. */
  gst_bus_set_flushing (self->bus, FALSE);
  gst_bus_set_sync_handler (self->bus, on_message, self, NULL);
  g_object_get (elements->infer, "interval", &self->interval, NULL);
  g_object_set (elements->infer, "interval", MIN (self->interval, 1), NULL);
  self->infer_probe =
      add_probe (self, elements->infer, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, on_inferred);
  inlet_open (&self->to_infer, elements->convert, "zones");
  if (elements->overlay) {
    self->draw_probe = add_probe (self, elements->overlay, GST_PAD_PROBE_TYPE_BUFFER, on_drawn);
    inlet_open (&self->to_draw, elements->overlay, "hide-areas");
  }
  return self;
}

static void
drain (TpuStillStage *self)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (self->elements->infer, "sink");
  g_autoptr (GstQuery) query = gst_query_new_drain ();

  gst_pad_query (pad, query);
}

void
tpu_still_stage_free (TpuStillStage *stage)
{
  TpuPlayerElements *elements = stage->elements;

  drain (stage);
  gst_bus_set_sync_handler (stage->bus, NULL, NULL, NULL);
  inlet_close (&stage->to_infer);
  remove_probe (elements->infer, stage->infer_probe);
  if (elements->overlay) {
    inlet_close (&stage->to_draw);
    remove_probe (elements->overlay, stage->draw_probe);
  }
  g_object_set (elements->infer, "interval", stage->interval, NULL);
  tpu_player_elements_reset (elements);
  /* The errors have been told, and a video must not take them for its own. */
  gst_bus_set_flushing (stage->bus, TRUE);
  gst_object_unref (stage->bus);
  g_mutex_clear (&stage->lock);
  g_free (stage);
}

static void
set_error (TpuStillStage *self, const Inlet *inlet, GError **error)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  g_set_error_literal (error, TPU_ERROR, TPU_ERROR_READ,
                       inlet->complaint ? inlet->complaint : "An element has refused it.");
}

/* An error does not say which picture it is about, and may have cost others their turn. So each
 * picture that has no result goes again, alone. */
static void
retry_alone (TpuStillStage *self, GstBuffer *picture, const Ticket *ticket, GError **error)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->to_infer.lock);

  drain (self);
  if (ticket->inferred)
    return;
  inlet_push (&self->to_infer, gst_buffer_copy (picture));
  drain (self);
  if (!ticket->inferred)
    set_error (self, &self->to_infer, error);
}

GstBuffer *
tpu_still_stage_infer (TpuStillStage *stage, GstBuffer *picture, GError **error)
{
  Ticket ticket = { 0 };
  gboolean is_in, is_out;
  guint n_errors;

  g_cond_init (&ticket.changed);
  GST_BUFFER_OFFSET (picture) = (guintptr) &ticket;
  g_mutex_lock (&stage->lock);
  stage->tickets = g_list_prepend (stage->tickets, &ticket);
  n_errors = stage->n_errors;
  g_mutex_unlock (&stage->lock);

  g_mutex_lock (&stage->to_infer.lock);
  is_in = inlet_push (&stage->to_infer, gst_buffer_copy (picture)) == GST_FLOW_OK;
  g_mutex_unlock (&stage->to_infer.lock);

  g_mutex_lock (&stage->lock);
  while (is_in && !ticket.inferred && stage->n_errors == n_errors)
    g_cond_wait (&ticket.changed, &stage->lock);
  is_out = ticket.inferred != NULL;
  g_mutex_unlock (&stage->lock);
  if (!is_out)
    retry_alone (stage, picture, &ticket, error);

  g_mutex_lock (&stage->lock);
  stage->tickets = g_list_remove (stage->tickets, &ticket);
  g_mutex_unlock (&stage->lock);
  g_cond_clear (&ticket.changed);
  return ticket.inferred;
}

GstBuffer *
tpu_still_stage_draw (TpuStillStage *stage, GstBuffer *picture, GError **error)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&stage->to_draw.lock);

  inlet_push (&stage->to_draw, picture);
  if (!stage->drawn)
    set_error (stage, &stage->to_draw, error);
  return g_steal_pointer (&stage->drawn);
}
