/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpupackets.h"

#define FEED g_quark_from_static_string ("tpu-packet-feed")

/* About what GStreamer's own structures add to each packet. */
#define PACKET_OVERHEAD 512

/* Reference-counted, since a tap may outlive the camera. */
struct _GstTpuPacketFeed {
  GMutex lock;  /* comes before that of a tap */
  GSList *taps; /* lock */
  gint n_taps;  /* atomic */
};

struct _GstTpuPacketTap {
  GstTpuPacketFeed *feed; /* (owned) (nullable) */

  GMutex lock; /* for the rest */
  GQueue packets;
  gsize cost;
  gboolean is_flowing;
};

void
gst_tpu_packet_free (GstTpuPacket *packet)
{
  gst_buffer_unref (packet->buffer);
  gst_caps_unref (packet->caps);
  g_free (packet);
}

static void
feed_clear (gpointer feed)
{
  g_mutex_clear (&((GstTpuPacketFeed *) feed)->lock);
}

static void
feed_unref (gpointer feed)
{
  g_atomic_rc_box_release_full (feed, feed_clear);
}

GstTpuPacketFeed *
gst_tpu_packet_feed_new (GstElement *camera)
{
  GstTpuPacketFeed *feed = g_atomic_rc_box_new0 (GstTpuPacketFeed);

  g_mutex_init (&feed->lock);
  g_object_set_qdata_full (G_OBJECT (camera), FEED, feed, feed_unref);
  return feed;
}

GstTpuPacketFeed *
gst_tpu_packet_feed_find (GstElement *element)
{
  return g_object_get_qdata (G_OBJECT (element), FEED);
}

void
gst_tpu_packet_feed_push (GstTpuPacketFeed *feed, GstCaps *caps, GstBuffer *buffer,
                          GstClockTime time)
{
  if (g_atomic_int_get (&feed->n_taps) == 0)
    return;
  g_mutex_lock (&feed->lock);
  for (const GSList *link = feed->taps; link; link = link->next)
    gst_tpu_packet_tap_push (link->data, caps, buffer, time);
  g_mutex_unlock (&feed->lock);
}

GstTpuPacketTap *
gst_tpu_packet_tap_new (GstTpuPacketFeed *feed)
{
  GstTpuPacketTap *tap = g_new0 (GstTpuPacketTap, 1);

  g_mutex_init (&tap->lock);
  if (feed) {
    tap->feed = g_atomic_rc_box_acquire (feed);
    g_mutex_lock (&feed->lock);
    feed->taps = g_slist_prepend (feed->taps, tap);
    g_atomic_int_inc (&feed->n_taps);
    g_mutex_unlock (&feed->lock);
  }
  return tap;
}

void
gst_tpu_packet_tap_free (GstTpuPacketTap *tap)
{
  if (tap->feed) {
    g_mutex_lock (&tap->feed->lock);
    tap->feed->taps = g_slist_remove (tap->feed->taps, tap);
    g_atomic_int_add (&tap->feed->n_taps, -1);
    g_mutex_unlock (&tap->feed->lock);
    feed_unref (tap->feed);
  }
  g_queue_clear_full (&tap->packets, (GDestroyNotify) gst_tpu_packet_free);
  g_mutex_clear (&tap->lock);
  g_free (tap);
}

/* The bytes are copied, since a device has few buffers, and a depayloader's may be small parts of
 * large blocks. Returns: (transfer full) (nullable): NULL for a codec that clips do not hold */
static GstTpuPacket *
packet_new (GstCaps *caps, GstBuffer *buffer, GstClockTime time)
{
  const gchar *codec = gst_structure_get_name (gst_caps_get_structure (caps, 0));
  const gboolean is_jpeg = g_str_equal (codec, "image/jpeg");
  GstTpuPacket *packet;
  gpointer data;
  gsize size;

  if (!is_jpeg && !g_str_equal (codec, "video/x-h264") && !g_str_equal (codec, "video/x-h265"))
    return NULL;
  gst_buffer_extract_dup (buffer, 0, gst_buffer_get_size (buffer), &data, &size);
  packet = g_new (GstTpuPacket, 1);
  *packet = (GstTpuPacket){
    .buffer = gst_buffer_new_wrapped (data, size),
    .caps = gst_caps_ref (caps),
    .time = (gint64) time,
    .cost = size + PACKET_OVERHEAD,
    .is_key = is_jpeg || !GST_BUFFER_FLAG_IS_SET (buffer, GST_BUFFER_FLAG_DELTA_UNIT),
  };
  return packet;
}

void
gst_tpu_packet_tap_push (GstTpuPacketTap *tap, GstCaps *caps, GstBuffer *buffer, GstClockTime time)
{
  GstTpuPacket *packet;

  if (!caps || !GST_CLOCK_TIME_IS_VALID (time) || gst_buffer_get_size (buffer) == 0)
    return;
  packet = packet_new (caps, buffer, time);
  g_mutex_lock (&tap->lock);
  tap->is_flowing = packet != NULL;
  if (packet) {
    g_queue_push_tail (&tap->packets, packet);
    tap->cost += packet->cost;
  }
  while (tap->cost > GST_TPU_MOST_PACKET_BYTES && tap->packets.length > 1) {
    GstTpuPacket *oldest = g_queue_pop_head (&tap->packets);

    tap->cost -= oldest->cost;
    gst_tpu_packet_free (oldest);
    ((GstTpuPacket *) g_queue_peek_head (&tap->packets))->follows_loss = TRUE;
  }
  g_mutex_unlock (&tap->lock);
}

gboolean
gst_tpu_packet_tap_is_flowing (GstTpuPacketTap *tap)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&tap->lock);

  return tap->is_flowing;
}

GstTpuPacket *
gst_tpu_packet_tap_pop (GstTpuPacketTap *tap, gint64 time)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&tap->lock);
  const GstTpuPacket *next = g_queue_peek_head (&tap->packets);

  if (!next || next->time > time)
    return NULL;
  tap->cost -= next->cost;
  return g_queue_pop_head (&tap->packets);
}
