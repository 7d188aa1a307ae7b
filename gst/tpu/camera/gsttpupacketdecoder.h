/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Decodes packets with the best of GStreamer's decoders that works, hardware ones included, into
 * frames that the elements after a pad can take. For one thread at a time. */

#pragma once

#include "gsttpucpumeter.h"

#include <gst/video/video.h>

G_BEGIN_DECLS

typedef struct _GstTpuPacketDecoder GstTpuPacketDecoder;

/* Called in order, on the caller's thread or on a hardware decoder's own. */
typedef struct {
  void (*caps) (GstCaps *caps, gpointer user_data);
  void (*frame) (GstBuffer *frame /* (transfer full) */, const GstVideoInfo *info,
                 gpointer user_data);
} GstTpuDecoderCallbacks;

/* The decoder's queries go to the peer of @pad. All arguments must outlive the result. */
GstTpuPacketDecoder *gst_tpu_packet_decoder_new (GstPad *pad, GstTpuCpuMeter *meter,
                                                 const GstTpuDecoderCallbacks *callbacks,
                                                 gpointer user_data);
void gst_tpu_packet_decoder_free (GstTpuPacketDecoder *decoder);

/* @caps and @packet are (transfer none). Fails when no decoder is left that could go on. */
gboolean gst_tpu_packet_decoder_push (GstTpuPacketDecoder *decoder, GstCaps *caps,
                                      GstBuffer *packet, GError **error);

/* Hands out every frame that the decoder still has. The next packet must be a key frame, and may be
 * an earlier one. */
void gst_tpu_packet_decoder_drain (GstTpuPacketDecoder *decoder);

/* Returns: (transfer none) (nullable): the interned name of the element that decodes */
const gchar *gst_tpu_packet_decoder_get_name (GstTpuPacketDecoder *decoder);

G_END_DECLS
