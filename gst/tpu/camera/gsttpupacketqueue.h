/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A camera's packets, on their way from the thread that receives them to the one that decodes them.
 * Each leaves when it is due, which is what plays a file in time. Safe from any thread. */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

typedef struct _GstTpuPacketQueue GstTpuPacketQueue;

/* Times are those of tpu_now(). */
typedef struct {
  GstCaps *caps;
  GstBuffer *buffer;
  gint64 captured, due;
  guint n_dropped; /* just before this one */
} GstTpuArrivedPacket;

void gst_tpu_arrived_packet_free (GstTpuArrivedPacket *packet);

/* A queue that @may_drop gives up packets that have waited too long, up to a key frame. */
GstTpuPacketQueue *gst_tpu_packet_queue_new (gboolean may_drop);
void gst_tpu_packet_queue_free (GstTpuPacketQueue *queue);

/* Adds to how long a packet may wait. */
void gst_tpu_packet_queue_set_patience (GstTpuPacketQueue *queue, GstClockTime patience);

/* @caps and @buffer are (transfer none). Blocks only if the stream @is_stored and far ahead. */
void gst_tpu_packet_queue_push (GstTpuPacketQueue *queue, GstCaps *caps, GstBuffer *buffer,
                                gboolean is_stored);

/* No more packets come, because of @reason (transfer full). The first reason stands. */
void gst_tpu_packet_queue_end (GstTpuPacketQueue *queue, GError *reason);

/* From here on nothing waits. */
void gst_tpu_packet_queue_close (GstTpuPacketQueue *queue);

/* The first packet is a key frame. Returns: (transfer full) (nullable): %NULL after @timeout, when
 * closed, or with @error after the last packet */
GstTpuArrivedPacket *gst_tpu_packet_queue_pop (GstTpuPacketQueue *queue, GstClockTime timeout,
                                               GError **error);

/* Returns: when a packet last arrived, even one that was of no use; 0 if none has */
gint64 gst_tpu_packet_queue_get_last_arrival (GstTpuPacketQueue *queue);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstTpuArrivedPacket, gst_tpu_arrived_packet_free)

G_END_DECLS
