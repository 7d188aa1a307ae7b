/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* idle=keyframes. While nothing moves, only key frames reach the decoder, and the packets since the
 * last one are held. When a key frame differs, or a packet is larger than those of a still scene,
 * the held ones are decoded after all. */

#pragma once

#include "gsttpupacketdecoder.h"

#include "result/tpu-zones.h"

G_BEGIN_DECLS

/* A camera whose key frames are further apart is decoded in full. */
#define GST_TPU_LONGEST_HOLD (10 * GST_SECOND)

typedef struct _GstTpuIdleGate GstTpuIdleGate;

/* @decoder and @ignored (nullable) must outlive it. @calm is how long nothing must have moved. */
GstTpuIdleGate *gst_tpu_idle_gate_new (GstTpuPacketDecoder *decoder, GstClockTime calm,
                                       TpuZones *ignored);
void gst_tpu_idle_gate_free (GstTpuIdleGate *gate);

/* As gst_tpu_packet_decoder_push(). */
gboolean gst_tpu_idle_gate_push (GstTpuIdleGate *gate, GstCaps *caps, GstBuffer *packet,
                                 GError **error);

/* Decodes what is held, as at the end of a stream, where no key frame will tell of movement. */
gboolean gst_tpu_idle_gate_wake (GstTpuIdleGate *gate, GError **error);

/* For each decoded frame, on whichever thread. Returns: whether it is to be sent on; if not, it was
 * sent before or will be decoded again */
gboolean gst_tpu_idle_gate_admit (GstTpuIdleGate *gate, GstBuffer *frame, const GstVideoInfo *info);

gboolean gst_tpu_idle_gate_is_idle (GstTpuIdleGate *gate);

/* Returns: the longest that a packet may be held, by the key frames so far */
GstClockTime gst_tpu_idle_gate_get_delay (GstTpuIdleGate *gate);

G_END_DECLS
