/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpucamerastatus.h"

#include "gsttpucameradebug.h"
#include "shared/gsttpumessages.h"

#include <string.h>

#define RATE_WINDOW (2 * GST_SECOND)

GstTpuCameraStatus *
gst_tpu_camera_status_new (GstElement *element)
{
  GstTpuCameraStatus *self = g_new0 (GstTpuCameraStatus, 1);

  self->element = element;
  self->receiving = gst_tpu_cpu_meter_new ();
  self->decoding = gst_tpu_cpu_meter_new ();
  return self;
}

void
gst_tpu_camera_status_free (GstTpuCameraStatus *status)
{
  gst_tpu_cpu_meter_free (status->receiving);
  gst_tpu_cpu_meter_free (status->decoding);
  g_clear_error (&status->reason);
  g_free (status->name);
  g_free (status);
}

GstStructure *
gst_tpu_camera_status_get_stats (GstTpuCameraStatus *status)
{
  static const gchar *const states[] = { "stopped", "connecting", "online", "offline" };
  GstClockTime receiving = gst_tpu_cpu_meter_read (status->receiving);
  GstClockTime decoding = gst_tpu_cpu_meter_read (status->decoding);
  GstStructure *stats;

  GST_OBJECT_LOCK (status->element);
  /* clang-format off */
  stats = gst_structure_new ("tpu-camera",
      "state", G_TYPE_STRING, states[status->state],
      "reason", G_TYPE_STRING, status->reason ? status->reason->message : "",
      "idle", G_TYPE_BOOLEAN, status->is_idle,
      "rate", G_TYPE_DOUBLE, status->rate,
      "bit-rate", G_TYPE_DOUBLE, status->bit_rate,
      "reconnections", G_TYPE_UINT64, status->n_reconnections,
      "failures", G_TYPE_UINT64, status->n_failures,
      "received", G_TYPE_UINT64, status->n_received,
      "dropped", G_TYPE_UINT64, status->n_dropped,
      "frames", G_TYPE_UINT64, status->n_frames,
      "width", G_TYPE_INT, status->width,
      "height", G_TYPE_INT, status->height,
      "codec", G_TYPE_STRING, status->codec ? status->codec : "",
      "decoder", G_TYPE_STRING, status->decoder ? status->decoder : "",
      "receive-cpu-time", G_TYPE_UINT64, receiving,
      "decode-cpu-time", G_TYPE_UINT64, decoding, NULL);
  /* clang-format on */
  GST_OBJECT_UNLOCK (status->element);
  return stats;
}

static void
post_stats (GstTpuCameraStatus *self)
{
  gst_element_post_message (
      self->element,
      gst_message_new_element (GST_OBJECT (self->element), gst_tpu_camera_status_get_stats (self)));
}

/* With the lock. */
static void
set_state (GstTpuCameraStatus *self, GstTpuCameraState state, const GError *reason)
{
  self->state = state;
  g_clear_error (&self->reason);
  self->reason = reason ? g_error_copy (reason) : NULL;
  if (state != GST_TPU_CAMERA_ONLINE) {
    self->rate = self->bit_rate = 0;
    self->window_start = 0;
    self->is_idle = FALSE;
  }
}

void
gst_tpu_camera_status_start (GstTpuCameraStatus *status, const gchar *name)
{
  GST_OBJECT_LOCK (status->element);
  g_free (status->name);
  status->name = g_strdup (name);
  status->has_been_online = FALSE;
  set_state (status, GST_TPU_CAMERA_CONNECTING, NULL);
  GST_OBJECT_UNLOCK (status->element);
  post_stats (status);
}

void
gst_tpu_camera_status_stop (GstTpuCameraStatus *status)
{
  GST_OBJECT_LOCK (status->element);
  set_state (status, GST_TPU_CAMERA_STOPPED, NULL);
  GST_OBJECT_UNLOCK (status->element);
  post_stats (status);
}

/* Returns: (transfer none): "h264" for video/x-h264, and "jpeg" for image/jpeg */
static const gchar *
name_codec (const GstCaps *caps)
{
  const gchar *type = gst_structure_get_name (gst_caps_get_structure (caps, 0));
  const gchar *name = strchr (type, '/') ? strchr (type, '/') + 1 : type;

  return g_intern_string (g_str_has_prefix (name, "x-") ? name + 2 : name);
}

void
gst_tpu_camera_status_count_packet (GstTpuCameraStatus *status, const GstTpuArrivedPacket *packet)
{
  gint64 span;

  GST_OBJECT_LOCK (status->element);
  status->n_received += 1 + packet->n_dropped;
  status->n_dropped += packet->n_dropped;
  status->window_packets += 1 + packet->n_dropped;
  status->window_bytes += gst_buffer_get_size (packet->buffer);
  span = packet->due - status->window_start;
  /* Until the first window is full, the packets so far give the rate. */
  if (status->window_start && (span >= RATE_WINDOW || (span >= RATE_WINDOW / 4 && !status->rate))) {
    status->rate = (gdouble) status->window_packets * GST_SECOND / span;
    status->bit_rate = 8.0 * status->window_bytes * GST_SECOND / span;
  }
  if (!status->window_start || span >= RATE_WINDOW) {
    status->codec = name_codec (packet->caps);
    status->window_start = packet->due;
    status->window_packets = status->window_bytes = 0;
  }
  GST_OBJECT_UNLOCK (status->element);
}

void
gst_tpu_camera_status_count_frame (GstTpuCameraStatus *status, const GstVideoInfo *info,
                                   const gchar *decoder)
{
  g_autoptr (GError) note = NULL;
  GstTpuCameraState before;

  GST_OBJECT_LOCK (status->element);
  status->n_frames++;
  status->width = info->width;
  status->height = info->height;
  status->decoder = decoder;
  if ((before = status->state) != GST_TPU_CAMERA_ONLINE) {
    status->n_reconnections += status->has_been_online;
    status->has_been_online = TRUE;
    set_state (status, GST_TPU_CAMERA_ONLINE, NULL);
    note = g_error_new (GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ,
                        "The camera %s is online, with %s at %dx%d.", status->name, status->codec,
                        info->width, info->height);
  }
  GST_OBJECT_UNLOCK (status->element);
  if (!note)
    return;
  if (before == GST_TPU_CAMERA_OFFLINE)
    gst_tpu_post_message_at (GST_TPU_HERE, status->element, GST_MESSAGE_INFO, note, NULL);
  else
    GST_INFO_OBJECT (status->element, "%s", note->message);
  post_stats (status);
}

void
gst_tpu_camera_status_set_idle (GstTpuCameraStatus *status, gboolean is_idle)
{
  gboolean has_changed;

  GST_OBJECT_LOCK (status->element);
  has_changed = status->is_idle != is_idle;
  status->is_idle = is_idle;
  GST_OBJECT_UNLOCK (status->element);
  if (has_changed) {
    GST_DEBUG_OBJECT (status->element, "Decoding %s", is_idle ? "key frames alone" : "every frame");
    post_stats (status);
  }
}

void
gst_tpu_camera_status_fail (GstTpuCameraStatus *status, const GError *reason)
{
  gboolean is_standard = reason->domain == GST_RESOURCE_ERROR ||
                         reason->domain == GST_STREAM_ERROR || reason->domain == GST_CORE_ERROR;
  g_autoptr (GError) warning = NULL;

  GST_OBJECT_LOCK (status->element);
  status->n_failures++;
  if (!status->reason || !g_str_equal (status->reason->message, reason->message))
    warning = g_error_new (is_standard ? reason->domain : GST_RESOURCE_ERROR,
                           is_standard ? reason->code : GST_RESOURCE_ERROR_READ,
                           "The camera %s is offline, and is tried again. %s", status->name,
                           reason->message);
  set_state (status, GST_TPU_CAMERA_OFFLINE, reason);
  GST_OBJECT_UNLOCK (status->element);
  if (!warning)
    return;
  gst_tpu_post_message_at (GST_TPU_HERE, status->element, GST_MESSAGE_WARNING, warning, NULL);
  post_stats (status);
}
