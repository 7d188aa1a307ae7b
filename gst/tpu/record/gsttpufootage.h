/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Brings a recorder's reel its packets: the camera's own where they show what the recorder is
 * shown, and else those of an encoder. For the streaming thread alone. */

#pragma once

#include "gsttpureel.h"

G_BEGIN_DECLS

typedef struct _GstTpuFootage GstTpuFootage;

/**
 * gst_tpu_footage_new:
 * @sinkpad: the recorder's, which outlives the footage, as @reel does
 * @encoder: (nullable): the user's choice, which rules the camera's packets out
 *
 * Returns: (transfer full): footage that follows the camera from here on, if that is linked
 */
GstTpuFootage *gst_tpu_footage_new (GstPad *sinkpad, GstTpuReel *reel, const gchar *encoder);
void gst_tpu_footage_free (GstTpuFootage *footage);

/* Takes note of @frame, or of a gap if that is NULL, and moves the packets up to @now to the reel.
 */
void gst_tpu_footage_advance (GstTpuFootage *footage, const GstTpuPassingFrame *frame, gint64 now);

/* Moves all packets to the reel, as no frame follows. */
void gst_tpu_footage_drain (GstTpuFootage *footage);

/* Drops the packets that are on their way, and cuts the reel at @now. */
void gst_tpu_footage_discard (GstTpuFootage *footage, gint64 now);

G_END_DECLS
