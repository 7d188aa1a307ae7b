/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpupacketqueue.h"

#include "gsttpupacketclock.h"
#include "shared/gsttpupackets.h"

#include "base/tpu-clock.h"

#define PATIENCE (2 * GST_SECOND)
/* A stored stream is read this far ahead, so that HLS fetches a segment before it is needed. */
#define READ_AHEAD (10 * GST_SECOND)

struct _GstTpuPacketQueue {
  GMutex lock;
  GCond cond;
  GQueue packets;
  GstTpuPacketClock clock;
  GError *end;
  gsize size;
  gint64 patience;
  guint n_dropped;
  gboolean may_drop, needs_key, is_closed;
};

void
gst_tpu_arrived_packet_free (GstTpuArrivedPacket *packet)
{
  gst_caps_unref (packet->caps);
  gst_buffer_unref (packet->buffer);
  g_free (packet);
}

GstTpuPacketQueue *
gst_tpu_packet_queue_new (gboolean may_drop)
{
  GstTpuPacketQueue *queue = g_new0 (GstTpuPacketQueue, 1);

  g_mutex_init (&queue->lock);
  g_cond_init (&queue->cond);
  queue->may_drop = may_drop;
  queue->needs_key = TRUE;
  return queue;
}

void
gst_tpu_packet_queue_free (GstTpuPacketQueue *queue)
{
  g_queue_clear_full (&queue->packets, (GDestroyNotify) gst_tpu_arrived_packet_free);
  g_clear_error (&queue->end);
  g_mutex_clear (&queue->lock);
  g_cond_clear (&queue->cond);
  g_free (queue);
}

void
gst_tpu_packet_queue_set_patience (GstTpuPacketQueue *queue, GstClockTime patience)
{
  g_mutex_lock (&queue->lock);
  queue->patience = (gint64) patience;
  g_mutex_unlock (&queue->lock);
}

static gboolean
is_key (GstBuffer *buffer)
{
  return !GST_BUFFER_FLAG_IS_SET (buffer, GST_BUFFER_FLAG_DELTA_UNIT);
}

static GstTpuArrivedPacket *
take_head (GstTpuPacketQueue *self)
{
  GstTpuArrivedPacket *packet = g_queue_pop_head (&self->packets);

  self->size -= gst_buffer_get_size (packet->buffer);
  return packet;
}

/* Drops old packets a whole group at a time, since the rest of a group could not be decoded. */
static void
drop_stale (GstTpuPacketQueue *self, gboolean is_key_next)
{
  gint64 oldest = tpu_now () - PATIENCE - self->patience;
  GstTpuArrivedPacket *head;

  while ((head = g_queue_peek_head (&self->packets)) &&
         (self->size > GST_TPU_MOST_PACKET_BYTES || (is_key_next && head->due < oldest))) {
    do {
      gst_tpu_arrived_packet_free (take_head (self));
      self->n_dropped++;
    } while ((head = g_queue_peek_head (&self->packets)) && !is_key (head->buffer));
    self->needs_key = !head;
  }
}

void
gst_tpu_packet_queue_push (GstTpuPacketQueue *queue, GstCaps *caps, GstBuffer *buffer,
                           gboolean is_stored)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&queue->lock);
  GstClockTime pts = GST_BUFFER_PTS (buffer), dts = GST_BUFFER_DTS (buffer);
  gint64 now = tpu_now (), captured, due;
  GstTpuArrivedPacket *packet;

  captured = gst_tpu_packet_clock_map (&queue->clock, GST_CLOCK_TIME_IS_VALID (pts) ? pts : dts,
                                       GST_BUFFER_DURATION (buffer), now, is_stored);
  due =
      is_stored ? captured - (dts < pts && pts - dts < GST_SECOND ? (gint64) (pts - dts) : 0) : now;
  while (is_stored && !queue->is_closed && queue->packets.length > 0 &&
         (due > tpu_now () + READ_AHEAD || queue->size > GST_TPU_MOST_PACKET_BYTES / 2))
    g_cond_wait (&queue->cond, &queue->lock);
  if (queue->may_drop)
    drop_stale (queue, is_key (buffer));
  if (queue->is_closed || queue->end || (queue->needs_key && !is_key (buffer)))
    return;

  queue->needs_key = FALSE;
  packet = g_new (GstTpuArrivedPacket, 1);
  *packet = (GstTpuArrivedPacket){ gst_caps_ref (caps), gst_buffer_ref (buffer), captured, due, 0 };
  queue->size += gst_buffer_get_size (buffer);
  g_queue_push_tail (&queue->packets, packet);
  if (queue->packets.length == 1)
    g_cond_broadcast (&queue->cond);
}

void
gst_tpu_packet_queue_end (GstTpuPacketQueue *queue, GError *reason)
{
  g_mutex_lock (&queue->lock);
  if (queue->end)
    g_error_free (reason);
  else
    queue->end = reason;
  g_cond_broadcast (&queue->cond);
  g_mutex_unlock (&queue->lock);
}

void
gst_tpu_packet_queue_close (GstTpuPacketQueue *queue)
{
  g_mutex_lock (&queue->lock);
  queue->is_closed = TRUE;
  g_cond_broadcast (&queue->cond);
  g_mutex_unlock (&queue->lock);
}

GstTpuArrivedPacket *
gst_tpu_packet_queue_pop (GstTpuPacketQueue *queue, GstClockTime timeout, GError **error)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&queue->lock);
  gint64 end = tpu_now () + (gint64) timeout;

  while (!queue->is_closed) {
    GstTpuArrivedPacket *head = g_queue_peek_head (&queue->packets);
    gint64 now = tpu_now ();

    if (head && head->due <= now) {
      head->n_dropped = queue->n_dropped;
      queue->n_dropped = 0;
      g_cond_broadcast (&queue->cond);
      return take_head (queue);
    }
    if (!head && queue->end) {
      g_propagate_error (error, g_error_copy (queue->end));
      break;
    }
    if (now >= end)
      break;
    tpu_cond_wait_until (&queue->cond, &queue->lock, head ? MIN (head->due, end) : end);
  }
  return NULL;
}

gint64
gst_tpu_packet_queue_get_last_arrival (GstTpuPacketQueue *queue)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&queue->lock);

  return queue->clock.last_arrival;
}
