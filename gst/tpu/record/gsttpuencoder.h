/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Encodes the frames that reach a recorder, on a thread of its own, for when a camera's packets
 * cannot be used. It runs all the time, since seconds of raw frames would not fit in memory. */

#pragma once

#include "gsttpupicture.h"
#include "shared/gsttpupackets.h"

G_BEGIN_DECLS

typedef struct _GstTpuEncoder GstTpuEncoder;

/* Whether @description, which a user gave, is of elements that can stand where an encoder does. */
gboolean gst_tpu_encoder_check (const gchar *description, GError **error);

/**
 * gst_tpu_encoder_new:
 * @element: posts its warnings
 * @description: (nullable): the encoder, as for gst-launch; %NULL for the best that is installed
 * @tap: gets the packets, and outlives the encoder
 *
 * Returns: (transfer full): an encoder for frames of one size
 */
GstTpuEncoder *gst_tpu_encoder_new (GstElement *element, const gchar *description,
                                    GstTpuPacketTap *tap);

/* Waits until the last frame's packet is in the tap. */
void gst_tpu_encoder_free (GstTpuEncoder *encoder);

/* Copies @frame. If the encoder is behind, it is left out unless @may_wait. */
void gst_tpu_encoder_push (GstTpuEncoder *encoder, const GstTpuPassingFrame *frame, gint64 time,
                           gboolean may_wait);

G_END_DECLS
