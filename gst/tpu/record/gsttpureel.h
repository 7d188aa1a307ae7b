/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The last seconds of encoded video, and the clips that are being cut from them. Times are running
 * times. For the streaming thread alone. */

#pragma once

#include "gsttpuwriter.h"
#include "shared/gsttpupackets.h"

G_BEGIN_DECLS

typedef struct _GstTpuReel GstTpuReel;

/* @element posts its warnings. @writer outlives it. Returns: (transfer full) */
GstTpuReel *gst_tpu_reel_new (GstElement *element, GstTpuWriter *writer, gint64 pre_roll,
                              gint64 post_roll);

/* Closes its clips. */
void gst_tpu_reel_free (GstTpuReel *reel);

/* Takes the next @packet (transfer full), in decoding order. */
void gst_tpu_reel_add (GstTpuReel *reel, GstTpuPacket *packet);

/* Closes the clips that no event after @now can join, and forgets the packets that none can need.
 * @is_gap: whether there is no frame at @now, so that no more packets may be on their way */
void gst_tpu_reel_advance (GstTpuReel *reel, gint64 now, gboolean is_gap);

/* Returns: (transfer none) (nullable): the name of the clip that holds an event at @now */
GRefString *gst_tpu_reel_mark (GstTpuReel *reel, gint64 now);

/* Forgets all packets, as those from @now on cannot go into one file with them. A clip that is not
 * over goes on in a new file. */
void gst_tpu_reel_cut (GstTpuReel *reel, gint64 now);

/* Closes all clips as they are, and forgets all packets. */
void gst_tpu_reel_clear (GstTpuReel *reel);

G_END_DECLS
