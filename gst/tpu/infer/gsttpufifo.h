/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The order of a stream's entries: whether there is room for another, and when the oldest may
 * leave. Plain data, under the stream's lock. */

#pragma once

#include "gsttpuentry.h"

G_BEGIN_DECLS

/* Start it zeroed. The fields are read-only. */
typedef struct {
  GQueue entries;  /* the GstTpuEntry of each frame and event that has yet to leave */
  GQueue overdue;  /* those whose frame has left, and whose request is yet to be reported */
  guint n_frames;  /* in @entries */
  guint n_running; /* requests, in both lists */
} GstTpuFifo;

gboolean gst_tpu_fifo_is_full (const GstTpuFifo *fifo, const GstTpuPacing *pacing,
                               gboolean for_frame);

/* Takes @entry. */
void gst_tpu_fifo_push (GstTpuFifo *fifo, GstTpuEntry *entry);

/* Takes in that the request of @entry has ended. */
void gst_tpu_fifo_finish (GstTpuFifo *fifo, GstTpuEntry *entry);

/* Brings each deadline forward, to @deadline and to @longest after the entry's arrival. */
void gst_tpu_fifo_hurry (GstTpuFifo *fifo, gint64 deadline, gint64 longest);

/* Returns: when the oldest entry may leave: 0 if now, and G_MAXINT64 if only a change can tell */
gint64 gst_tpu_fifo_get_leaving_time (const GstTpuFifo *fifo, const GstTpuPacing *pacing);

/**
 * gst_tpu_fifo_pop:
 * @finished: takes each entry that the FIFO is done with, oldest first. Those are the overdue ones
 *   whose request has ended, if a frame or an end leaves; and the one that leaves, unless it
 * becomes overdue.
 * @n_abandoned: (out): how many requests an end leaves behind
 *
 * Returns: (transfer none): the entry that leaves
 */
GstTpuEntry *gst_tpu_fifo_pop (GstTpuFifo *fifo, GPtrArray *finished, guint *n_abandoned);

/* Returns: (transfer container): each entry whose request has not ended */
GPtrArray *gst_tpu_fifo_list_running (const GstTpuFifo *fifo);

G_END_DECLS
