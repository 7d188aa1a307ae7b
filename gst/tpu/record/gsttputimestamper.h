/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Gives packets the decoding times that MP4 needs. RTP carries none, and they are not the frames'
 * own times where a camera sends B-frames. A packet's decoding time is the earliest frame time that
 * has not been used yet, some packets late: as many as the stream reorders. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

#define GST_TPU_DEEPEST_REORDERING 8

/* A plain value. All zero is the start of a stream. */
typedef struct {
  gint64 unused[GST_TPU_DEEPEST_REORDERING + 1]; /* frame times, in order */
  gint64 last;                                   /* the last decoding time */
  guint n_unused;
  guint depth; /* grows as the stream shows the need, unless it is known from the start */
  gboolean has_last;
} GstTpuTimestamper;

/* Returns: the decoding time of the next packet, whose frame is at @time. It is always later than
 * the one before, and is later than @time only when the depth has just proved too small. */
gint64 gst_tpu_timestamper_next (GstTpuTimestamper *timestamper, gint64 time);

G_END_DECLS
