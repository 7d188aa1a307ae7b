/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* How a camera's encoded packets reach recorders. They go beside the pipeline and not on its
 * frames, since frames may be dropped on the way, or never be decoded. The camera has a feed, and
 * each recorder has a tap on it. Safe from any thread. */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* The most bytes of packets that wait in any one place. */
#define GST_TPU_MOST_PACKET_BYTES ((gsize) 64 << 20)

/* One encoded picture. Whoever takes it from a tap owns it. */
typedef struct {
  GstBuffer *buffer; /* (owned): belongs to no pool */
  GstCaps *caps;     /* (owned) */
  gint64 time;       /* the running time of its frame */
  gsize cost;        /* the bytes of memory that it takes */
  gboolean is_key;
  gboolean follows_loss; /* the packet before it was dropped */
} GstTpuPacket;

void gst_tpu_packet_free (GstTpuPacket *packet);

typedef struct _GstTpuPacketFeed GstTpuPacketFeed;
typedef struct _GstTpuPacketTap GstTpuPacketTap;

/* Returns: (transfer none): a feed that lasts as long as @camera */
GstTpuPacketFeed *gst_tpu_packet_feed_new (GstElement *camera);

/* Returns: (transfer none) (nullable): the feed of @element, if that is a camera */
GstTpuPacketFeed *gst_tpu_packet_feed_find (GstElement *element);

/**
 * gst_tpu_packet_feed_push:
 * @caps: (transfer none): those of @buffer, which may be of any kind, raw video included
 * @buffer: (transfer none): one whole picture. A key frame can be decoded with @caps alone.
 * @time: the running time that its frame has on the camera's source pad
 *
 * Takes each packet once, in decoding order. Never blocks, and does nothing without a tap.
 */
void gst_tpu_packet_feed_push (GstTpuPacketFeed *feed, GstCaps *caps, GstBuffer *buffer,
                               GstClockTime time);

/* Returns: (transfer full): a queue of all that @feed gets from here on. Without a @feed, its owner
 * fills it. When it is full, it drops its oldest packets. */
GstTpuPacketTap *gst_tpu_packet_tap_new (GstTpuPacketFeed *feed);
void gst_tpu_packet_tap_free (GstTpuPacketTap *tap);

/* As gst_tpu_packet_feed_push(), for one tap. */
void gst_tpu_packet_tap_push (GstTpuPacketTap *tap, GstCaps *caps, GstBuffer *buffer,
                              GstClockTime time);

/* Whether the last picture was H.264, H.265 or JPEG. No others are queued. */
gboolean gst_tpu_packet_tap_is_flowing (GstTpuPacketTap *tap);

/* Returns: (transfer full) (nullable): the next packet, unless it is later than @time */
GstTpuPacket *gst_tpu_packet_tap_pop (GstTpuPacketTap *tap, gint64 time);

G_END_DECLS
