/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpucamera.h"

#include "gsttpucameradebug.h"
#include "gsttpucameraoutput.h"
#include "gsttpuidlegate.h"
#include "gsttpureceiver.h"
#include "shared/gsttpumessages.h"

#include "base/tpu-clock.h"

/* The latency that the element reports, which allows for the network's jitter and for decoding. */
#define LATENCY (300 * GST_MSECOND)
#define GAP_INTERVAL (250 * GST_MSECOND)
/* A camera that answers in this time starts the pipeline with its own caps. */
#define FIRST_GAP (2 * GST_SECOND)
#define FIRST_RETRY (250 * GST_MSECOND)
/* A connection that ends sooner does not start the back-off afresh. */
#define LEAST_GOOD_CONNECTION GST_SECOND
/* A file of one picture ends at once, and must not keep a core busy. */
#define SHORTEST_LOOP (200 * GST_MSECOND)
/* Cameras lock an account after a few wrong passwords, so those are tried less often. */
#define REFUSED_RETRY_FACTOR 6
/* How long packets may come without giving a picture, beyond the timeout. */
#define PICTURE_PATIENCE (30 * GST_SECOND)
/* Held frames leave this many times faster than they came, so that tpuinfer has time for them. */
#define CATCH_UP_SPEED 2

struct _GstTpuCamera {
  GstPad *pad;
  GstTpuCameraStatus *status;
  GstTpuCameraAddress *address;
  TpuZones *ignored;
  GstTpuCameraSettings settings;
  GstTpuPacketFeed *feed;
  GThread *thread;
  GstTpuCameraOutput output;

  /* Under the lock. */
  GMutex lock;
  GCond cond;
  GstTpuPacketQueue *queue; /* (nullable): the present connection's */
  GstClockTime hold_latency, pipeline_latency;
  gint64 last_frame; /* when the present connection last gave one; 0 if it has not */
  guint32 end_seqnum;
  gboolean is_playing, is_ending, is_stopping;

  /* The camera's thread. The decoder's callbacks read the first three. */
  GstTpuReceiver *receiver;
  GstTpuPacketDecoder *decoder;
  GstTpuIdleGate *gate; /* (nullable) */
  gint64 next_gap, retry_wait;
  gboolean try_udp;

  GstClockTime last_pts; /* the thread that the frames come on */
};

/* Also waits while the element is paused. Returns: %FALSE, at once, if the stream is to end */
static gboolean
wait_until (GstTpuCamera *self, gint64 time)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  while (!self->is_ending && (!self->is_playing || tpu_now () < time))
    tpu_cond_wait_until (&self->cond, &self->lock, self->is_playing ? time : G_MAXINT64);
  return !self->is_ending;
}

static gint64
get_last_frame (GstTpuCamera *self)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  return self->last_frame;
}

static void
set_last_frame (GstTpuCamera *self, gint64 time)
{
  g_mutex_lock (&self->lock);
  self->last_frame = time;
  g_mutex_unlock (&self->lock);
}

static gboolean
is_stopping (GstTpuCamera *self)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  return self->is_stopping;
}

static void
on_caps (GstCaps *caps, gpointer user_data)
{
  gst_tpu_camera_output_set_caps (&((GstTpuCamera *) user_data)->output, caps);
}

static void
on_frame (GstBuffer *frame, const GstVideoInfo *info, gpointer user_data)
{
  GstTpuCamera *self = user_data;
  GstClockTime pts = GST_BUFFER_PTS (frame);
  gint64 last_frame = get_last_frame (self);
  g_autofree gchar *orientation = NULL;
  gboolean was_decoding;

  if (self->gate && !gst_tpu_idle_gate_admit (self->gate, frame, info)) {
    gst_buffer_unref (frame);
    return;
  }
  was_decoding = gst_tpu_cpu_meter_leave (self->status->decoding);
  if (!last_frame && (orientation = gst_tpu_receiver_get_orientation (self->receiver)))
    gst_tpu_camera_output_set_orientation (&self->output, orientation);
  if (self->gate && last_frame && pts > self->last_pts && pts - self->last_pts < GST_SECOND)
    wait_until (self, last_frame + (gint64) (pts - self->last_pts) / CATCH_UP_SPEED);
  self->last_pts = pts;
  set_last_frame (self, tpu_now ());
  gst_tpu_camera_status_count_frame (self->status, info,
                                     gst_tpu_packet_decoder_get_name (self->decoder));
  gst_tpu_camera_output_push (&self->output, frame);
  if (was_decoding)
    gst_tpu_cpu_meter_enter (self->status->decoding);
}

/* With the lock. */
static void
update_patience (GstTpuCamera *self)
{
  if (self->queue)
    gst_tpu_packet_queue_set_patience (self->queue, self->hold_latency + self->pipeline_latency);
}

static void
follow_gate (GstTpuCamera *self)
{
  GstElement *element = self->status->element;
  GstClockTime delay = gst_tpu_idle_gate_get_delay (self->gate);
  gboolean has_grown;

  gst_tpu_camera_status_set_idle (self->status, gst_tpu_idle_gate_is_idle (self->gate));
  g_mutex_lock (&self->lock);
  if ((has_grown = delay > self->hold_latency + LATENCY / 4)) {
    self->hold_latency = delay;
    update_patience (self);
  }
  g_mutex_unlock (&self->lock);
  if (has_grown)
    gst_element_post_message (element, gst_message_new_latency (GST_OBJECT (element)));
}

static gboolean
take_packet (GstTpuCamera *self, GstTpuArrivedPacket *packet, GError **error)
{
  GstClockTime time = gst_tpu_camera_output_map_time (&self->output, packet->captured);
  GstBuffer *buffer = packet->buffer = gst_buffer_make_writable (packet->buffer);
  gboolean ok;

  GST_BUFFER_PTS (buffer) = time;
  GST_BUFFER_DTS (buffer) = GST_CLOCK_TIME_NONE;
  gst_tpu_camera_status_count_packet (self->status, packet);
  gst_tpu_packet_feed_push (self->feed, packet->caps, buffer, time);
  gst_tpu_cpu_meter_enter (self->status->decoding);
  ok = self->gate ? gst_tpu_idle_gate_push (self->gate, packet->caps, buffer, error)
                  : gst_tpu_packet_decoder_push (self->decoder, packet->caps, buffer, error);
  gst_tpu_cpu_meter_leave (self->status->decoding);
  if (self->gate)
    follow_gate (self);
  return ok;
}

static void
pass_time (GstTpuCamera *self)
{
  if (tpu_now () < self->next_gap)
    return;
  self->next_gap = tpu_now () + GAP_INTERVAL;
  gst_tpu_camera_output_pass_time (&self->output);
}

static gboolean
is_file (GstTpuCamera *self)
{
  return self->address->kind == GST_TPU_CAMERA_FILE;
}

/* A camera whose cable is pulled says nothing at all. @last_packet is when one was last taken.
 * @waited is the time spent waiting for packets since the last frame. It leaves out a pause, and
 * the time for which downstream held that frame, since those are no fault of the camera. */
static gboolean
check_silence (GstTpuCamera *self, gint64 start, gint64 last_packet, gint64 waited, GError **error)
{
  gint64 heard = MAX (last_packet, gst_tpu_packet_queue_get_last_arrival (self->queue));
  gint64 now = tpu_now (), timeout = self->settings.timeout;
  const gchar *reason = NULL;

  if (!heard && now > start + 2 * timeout)
    reason = "It does not answer, or sends no video.";
  else if (heard && now > heard + timeout)
    reason = "It has fallen silent.";
  else if (waited > 2 * timeout + PICTURE_PATIENCE)
    reason = "Its packets give no picture. Have it send key frames more often.";
  if (reason)
    g_set_error_literal (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ, reason);
  return !reason;
}

/* Returns with @error when the camera has gone, and without it when the stream is to end. */
static void
decode_packets (GstTpuCamera *self, GError **error)
{
  gint64 start = tpu_now (), last_packet = 0, last_frame = 0, waited = 0;

  while (gst_tpu_camera_output_get_flow (&self->output) == GST_FLOW_OK && wait_until (self, 0)) {
    const gint64 before = tpu_now ();
    g_autoptr (GstTpuArrivedPacket) packet =
        gst_tpu_packet_queue_pop (self->queue, GAP_INTERVAL, error);

    waited += tpu_now () - before;
    if (*error || (packet && !take_packet (self, packet, error)))
      return;
    if (packet)
      last_packet = tpu_now ();
    if (get_last_frame (self) != last_frame) {
      last_frame = get_last_frame (self);
      waited = 0;
    }
    if (!is_file (self) && !check_silence (self, start, last_packet, waited, error))
      return;
    if (!last_packet)
      pass_time (self);
  }
}

static void
connect_camera (GstTpuCamera *self)
{
  static const GstTpuDecoderCallbacks callbacks = { on_caps, on_frame };

  /* A file that is being replaced leaves the last password in use. */
  gst_tpu_camera_address_refresh (self->address, NULL);
  g_mutex_lock (&self->lock);
  self->queue = gst_tpu_packet_queue_new (!is_file (self));
  self->last_frame = 0;
  update_patience (self);
  g_mutex_unlock (&self->lock);
  self->decoder = gst_tpu_packet_decoder_new (self->pad, self->status->decoding, &callbacks, self);
  if (self->settings.idle == GST_TPU_IDLE_KEYFRAMES)
    self->gate = gst_tpu_idle_gate_new (self->decoder, self->settings.idle_after, self->ignored);
  self->receiver = gst_tpu_receiver_new (self->address, self->try_udp, self->settings.timeout,
                                         self->queue, self->status->receiving);
}

static void
finish_decoding (GstTpuCamera *self)
{
  if (!is_stopping (self)) {
    gst_tpu_cpu_meter_enter (self->status->decoding);
    if (self->gate)
      gst_tpu_idle_gate_wake (self->gate, NULL);
    gst_tpu_packet_decoder_drain (self->decoder);
    gst_tpu_cpu_meter_leave (self->status->decoding);
  }
  gst_tpu_packet_decoder_free (self->decoder);
  g_clear_pointer (&self->gate, gst_tpu_idle_gate_free);
}

static void
disconnect_camera (GstTpuCamera *self)
{
  /* TCP loses nothing, so UDP is only for a camera that offers video and then sends none. */
  self->try_udp = !self->try_udp && gst_tpu_receiver_was_offered_video (self->receiver) &&
                  !gst_tpu_packet_queue_get_last_arrival (self->queue);
  g_clear_pointer (&self->receiver, gst_tpu_receiver_free);
  g_mutex_lock (&self->lock);
  g_clear_pointer (&self->queue, gst_tpu_packet_queue_free);
  g_mutex_unlock (&self->lock);
}

static void
wait_to_retry (GstTpuCamera *self, const GError *reason, gboolean was_good)
{
  gint64 most = self->settings.retry_interval, wait, end;

  self->retry_wait = MIN (was_good ? FIRST_RETRY : MAX (2 * self->retry_wait, FIRST_RETRY), most);
  wait = g_error_matches (reason, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_AUTHORIZED)
             ? REFUSED_RETRY_FACTOR * most
             : self->retry_wait;
  GST_DEBUG_OBJECT (self->status->element, "Trying again in %" GST_TIME_FORMAT ": %s",
                    GST_TIME_ARGS (wait), reason->message);
  end = tpu_now () + wait;
  self->next_gap = MIN (self->next_gap, tpu_now () + GAP_INTERVAL);
  while (wait_until (self, MIN (end, self->next_gap)) && tpu_now () < end)
    pass_time (self);
}

/* One connection, and the wait after it. Returns: whether to make another */
static gboolean
run_connection (GstTpuCamera *self)
{
  g_autoptr (GError) error = NULL;
  gint64 start = tpu_now ();
  gboolean is_away, loops;

  connect_camera (self);
  decode_packets (self, &error);
  finish_decoding (self);
  loops = self->settings.loop && is_file (self) && get_last_frame (self) && error &&
          error->domain == GST_TPU_RECEIVER_ENDED;
  is_away = error && !is_file (self);
  if (is_away || loops)
    gst_tpu_camera_output_go_away (&self->output);
  if (is_away) {
    gst_tpu_camera_status_fail (self->status, error);
  } else if (error && error->domain != GST_TPU_RECEIVER_ENDED) {
    gst_tpu_post_message_at (GST_TPU_HERE, self->status->element, GST_MESSAGE_ERROR, error, NULL);
  }
  disconnect_camera (self);
  if (is_away)
    wait_to_retry (self, error, get_last_frame (self) > start + LEAST_GOOD_CONNECTION);
  return is_away || (loops && wait_until (self, start + SHORTEST_LOOP));
}

static gpointer
run (gpointer data)
{
  GstTpuCamera *self = data;
  g_autofree gchar *name = gst_tpu_camera_address_get_name (self->address->location);
  GstFlowReturn flow;
  guint32 seqnum;

  if (!wait_until (self, 0) && is_stopping (self))
    return NULL;
  gst_tpu_camera_status_start (self->status, name);
  gst_tpu_camera_output_start (&self->output, self->pad);
  self->next_gap = tpu_now () + FIRST_GAP;
  while (wait_until (self, 0) && run_connection (self)) {
  }
  gst_tpu_camera_status_stop (self->status);
  if (is_stopping (self))
    return NULL;

  flow = gst_tpu_camera_output_get_flow (&self->output);
  if (flow == GST_FLOW_NOT_LINKED || flow < GST_FLOW_EOS)
    GST_ELEMENT_FLOW_ERROR (self->status->element, flow);
  g_mutex_lock (&self->lock);
  seqnum = self->end_seqnum;
  g_mutex_unlock (&self->lock);
  gst_tpu_camera_output_end (&self->output, seqnum);
  return NULL;
}

GstTpuCamera *
gst_tpu_camera_new (GstPad *pad, GstTpuCameraStatus *status, GstTpuPacketFeed *feed,
                    GstTpuCameraAddress *address, TpuZones *ignored,
                    const GstTpuCameraSettings *settings)
{
  GstTpuCamera *self = g_new0 (GstTpuCamera, 1);

  self->pad = pad;
  self->status = status;
  self->feed = feed;
  self->address = address;
  self->ignored = ignored;
  self->settings = *settings;
  g_mutex_init (&self->lock);
  g_cond_init (&self->cond);
  self->thread = g_thread_new ("tpu-camera", run, self);
  return self;
}

/* With the lock. */
static void
interrupt (GstTpuCamera *self)
{
  self->is_ending = TRUE;
  if (self->queue)
    gst_tpu_packet_queue_close (self->queue);
  g_cond_broadcast (&self->cond);
}

void
gst_tpu_camera_free (GstTpuCamera *camera)
{
  g_mutex_lock (&camera->lock);
  camera->is_stopping = TRUE;
  interrupt (camera);
  g_mutex_unlock (&camera->lock);
  g_thread_join (camera->thread);
  gst_tpu_camera_address_free (camera->address);
  g_clear_pointer (&camera->ignored, tpu_zones_unref);
  g_mutex_clear (&camera->lock);
  g_cond_clear (&camera->cond);
  g_free (camera);
}

void
gst_tpu_camera_set_playing (GstTpuCamera *camera, gboolean is_playing)
{
  g_mutex_lock (&camera->lock);
  camera->is_playing = is_playing;
  g_cond_broadcast (&camera->cond);
  g_mutex_unlock (&camera->lock);
}

void
gst_tpu_camera_end (GstTpuCamera *camera, guint32 seqnum)
{
  g_mutex_lock (&camera->lock);
  camera->end_seqnum = seqnum;
  interrupt (camera);
  g_mutex_unlock (&camera->lock);
}

GstClockTime
gst_tpu_camera_get_latency (GstTpuCamera *camera)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&camera->lock);

  return LATENCY + camera->hold_latency;
}

void
gst_tpu_camera_set_pipeline_latency (GstTpuCamera *camera, GstClockTime latency)
{
  g_mutex_lock (&camera->lock);
  camera->pipeline_latency = latency;
  update_patience (camera);
  g_mutex_unlock (&camera->lock);
}
