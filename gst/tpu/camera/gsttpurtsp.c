/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpurtsp.h"

#include <gst/rtsp/gstrtspmessage.h>

/* Only packets that are out of order wait for this long. */
#define JITTER_MILLISECONDS 200
#define TEARDOWN_TIME (200 * G_TIME_SPAN_MILLISECOND)

struct _GstTpuRtsp {
  GstElement *source;
  GstClockTime timeout;
  GstTpuCpuMeter *meter;
  GstPadProbeCallback on_end;
  gpointer user_data;
  gchar *withheld_user; /* (nullable): rtspsrc's thread */
  GMutex lock;
  GCond cond;
  GThread *stopper;     /* (nullable): the thread that is in gst_tpu_rtsp_stop() */
  gboolean is_answered; /* PLAY was granted or has failed */
  gboolean is_ready, is_closed, has_video, has_packets;
};

/* Sound and metadata are not asked for, so they cost nothing. */
static gboolean
on_select_stream (GstElement *source, guint number, GstCaps *caps, GstTpuRtsp *self)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  const gchar *media = gst_structure_get_string (gst_caps_get_structure (caps, 0), "media");

  if (self->has_video || g_strcmp0 (media, "video") != 0)
    return FALSE;
  self->has_video = TRUE;
  return TRUE;
}

/* rtspsrc sends a refused request seven more times, which locks accounts, and logs it with the
 * refused authorization. A request that still has that header is such a repeat. This removes the
 * header and the user, without whom rtspsrc gives up at the next refusal. That leaves one repeat,
 * which a digest that has gone stale needs. */
static void
limit_retries (GstTpuRtsp *self, GstRTSPMessage *request)
{
  if (self->withheld_user)
    g_object_set (self->source, "user-id", self->withheld_user, NULL);
  g_clear_pointer (&self->withheld_user, g_free);
  if (gst_rtsp_message_remove_header (request, GST_RTSP_HDR_AUTHORIZATION, -1) == GST_RTSP_OK) {
    g_object_get (self->source, "user-id", &self->withheld_user, NULL);
    g_object_set (self->source, "user-id", NULL, NULL);
  }
}

/* Holds back the PAUSE that rtspsrc sends on its way to READY, which many cameras never answer.
 * rtspsrc's thread belongs to no pad, so this is also where its CPU time begins to be counted. */
static gboolean
on_before_send (GstElement *source, GstRTSPMessage *request, GstTpuRtsp *self)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  limit_retries (self, request);
  if (!self->stopper)
    gst_tpu_cpu_meter_enter (self->meter);
  return !self->stopper || self->is_ready;
}

/* A jitter buffer that has an EOS waits for its timers to end. In GStreamer 1.22 it waits for ever
 * if it is stopped meanwhile, so it never gets one. */
static GstPadProbeReturn
on_event (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  GstTpuRtsp *self = data;

  if (GST_EVENT_TYPE (GST_PAD_PROBE_INFO_EVENT (info)) != GST_EVENT_EOS)
    return GST_PAD_PROBE_OK;
  self->on_end (pad, info, self->user_data);
  return GST_PAD_PROBE_DROP;
}

static void
on_jitter_buffer (GstElement *manager, GstElement *buffer, guint session, guint ssrc,
                  GstTpuRtsp *self)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (buffer, "sink");

  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, on_event, self, NULL);
  g_mutex_lock (&self->lock);
  self->has_packets = TRUE;
  g_mutex_unlock (&self->lock);
}

static void
on_manager (GstElement *source, GstElement *manager, GstTpuRtsp *self)
{
  if (g_signal_lookup ("new-jitterbuffer", G_OBJECT_TYPE (manager)))
    g_signal_connect (manager, "new-jitterbuffer", G_CALLBACK (on_jitter_buffer), self);
}

/* Nothing interrupts rtspsrc in the middle of a message, which is where a pulled cable leaves it.
 * It can be stopped only when this time has run out. */
static void
limit_reading (GstTpuRtsp *self, GstClockTime time)
{
  g_object_set (self->source, "tcp-timeout", (guint64) GST_TIME_AS_USECONDS (time), NULL);
}

GstTpuRtsp *
gst_tpu_rtsp_new (GstElement *source, gboolean use_tcp, GstClockTime timeout, GstTpuCpuMeter *meter,
                  GstPadProbeCallback on_end, gpointer user_data)
{
  GstTpuRtsp *self = g_new0 (GstTpuRtsp, 1);

  self->source = source;
  self->timeout = timeout;
  self->meter = meter;
  self->on_end = on_end;
  self->user_data = user_data;
  g_mutex_init (&self->lock);
  g_cond_init (&self->cond);
  g_object_set (source, "latency", JITTER_MILLISECONDS, "add-reference-timestamp-meta", TRUE,
                "teardown-timeout", (guint64) 0, NULL);
  /* The camera's thread chooses between UDP and TCP, so rtspsrc must not start afresh by itself. */
  g_object_set (source, "timeout", (guint64) 0, NULL);
  limit_reading (self, 2 * timeout + GST_SECOND / 2);
  /* The jitter buffer would take B frames for jitter. The packet clock follows drift instead. */
  gst_util_set_object_arg (G_OBJECT (source), "buffer-mode", "none");
  if (use_tcp)
    gst_util_set_object_arg (G_OBJECT (source), "protocols", "tcp");
  g_signal_connect (source, "new-manager", G_CALLBACK (on_manager), self);
  g_signal_connect (source, "select-stream", G_CALLBACK (on_select_stream), self);
  g_signal_connect (source, "before-send", G_CALLBACK (on_before_send), self);
  return self;
}

void
gst_tpu_rtsp_free (GstTpuRtsp *rtsp)
{
  g_mutex_clear (&rtsp->lock);
  g_cond_clear (&rtsp->cond);
  g_free (rtsp->withheld_user);
  g_free (rtsp);
}

void
gst_tpu_rtsp_follow (GstTpuRtsp *rtsp, GstMessage *message)
{
  g_autofree gchar *command = NULL;
  GstProgressType type;
  gboolean is_answer;

  if (GST_MESSAGE_TYPE (message) != GST_MESSAGE_PROGRESS)
    return;
  gst_message_parse_progress (message, &type, &command, NULL);
  if (type == GST_PROGRESS_TYPE_START || type == GST_PROGRESS_TYPE_CONTINUE)
    return;
  is_answer = g_str_equal (command, "request") && type != GST_PROGRESS_TYPE_CANCELED;
  if (is_answer)
    limit_reading (rtsp, rtsp->timeout + GST_SECOND / 2);
  g_mutex_lock (&rtsp->lock);
  while (rtsp->stopper && rtsp->stopper != g_thread_self () && !rtsp->is_ready)
    g_cond_wait (&rtsp->cond, &rtsp->lock);
  rtsp->is_answered |= is_answer;
  rtsp->is_closed |= g_str_equal (command, "close");
  g_cond_broadcast (&rtsp->cond);
  g_mutex_unlock (&rtsp->lock);
}

gboolean
gst_tpu_rtsp_has_video (GstTpuRtsp *rtsp)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&rtsp->lock);

  return rtsp->has_video;
}

/* Of rtspsrc's changes of state, only the last interrupts and joins its thread, and closes the
 * connection. It does no harm when it comes again in its turn. */
static void
abort_source (GstElement *source, GstElement *pipeline)
{
  gst_element_set_locked_state (source, TRUE);
  gst_element_set_state (pipeline, GST_STATE_READY);
  GST_STATE_LOCK (source);
  GST_ELEMENT_GET_CLASS (source)->change_state (source, GST_STATE_CHANGE_READY_TO_NULL);
  GST_STATE_UNLOCK (source);
  gst_element_set_state (source, GST_STATE_NULL);
}

void
gst_tpu_rtsp_stop (GstTpuRtsp *rtsp, GstElement *pipeline)
{
  gboolean is_flowing;
  gint64 end;

  g_mutex_lock (&rtsp->lock);
  if ((is_flowing = rtsp->is_answered && rtsp->has_packets))
    rtsp->stopper = g_thread_self ();
  g_mutex_unlock (&rtsp->lock);
  if (!is_flowing) {
    abort_source (rtsp->source, pipeline);
    return;
  }
  gst_element_set_state (pipeline, GST_STATE_READY);

  end = g_get_monotonic_time () + TEARDOWN_TIME;
  g_mutex_lock (&rtsp->lock);
  rtsp->is_ready = TRUE;
  g_cond_broadcast (&rtsp->cond);
  while (!rtsp->is_closed && g_cond_wait_until (&rtsp->cond, &rtsp->lock, end)) {
  }
  g_mutex_unlock (&rtsp->lock);
}
