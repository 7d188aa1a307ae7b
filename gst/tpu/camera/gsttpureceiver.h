/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* One connection to a camera, which fills a queue with its video packets. Its elements are in a
 * pipeline of their own, so the application sees neither their errors nor their passwords. */

#pragma once

#include "gsttpucameraaddress.h"
#include "gsttpucpumeter.h"
#include "gsttpupacketqueue.h"

G_BEGIN_DECLS

typedef struct _GstTpuReceiver GstTpuReceiver;

/* The reason with which the queue ends when the stream has simply ended. */
#define GST_TPU_RECEIVER_ENDED (g_quark_from_static_string ("gst-tpu-receiver-ended"))

/* Starts to connect. Any failure ends @queue, with a reason that is safe to show. RTSP uses TCP
 * unless @try_udp. All arguments must outlive the receiver. */
GstTpuReceiver *gst_tpu_receiver_new (const GstTpuCameraAddress *address, gboolean try_udp,
                                      GstClockTime timeout, GstTpuPacketQueue *queue,
                                      GstTpuCpuMeter *meter);

/* Closes the queue and the connection. */
void gst_tpu_receiver_free (GstTpuReceiver *receiver);

/* Returns: whether an RTSP camera has offered video, whether or not any came */
gboolean gst_tpu_receiver_was_offered_video (GstTpuReceiver *receiver);

/* Returns: (transfer full) (nullable): the stream's image-orientation tag */
gchar *gst_tpu_receiver_get_orientation (GstTpuReceiver *receiver);

G_END_DECLS
