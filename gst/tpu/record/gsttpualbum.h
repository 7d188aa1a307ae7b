/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The best picture of each track, and the snapshots that are made of them. A snapshot is written at
 * its event, and once more when it is closed if a better picture has come. For the streaming thread
 * alone. */

#pragma once

#include "gsttpuwriter.h"

#include "result/tpu-results.h"

G_BEGIN_DECLS

typedef struct _GstTpuAlbum GstTpuAlbum;

/* @writer outlives it. Returns: (transfer full) */
GstTpuAlbum *gst_tpu_album_new (GstTpuWriter *writer);
void gst_tpu_album_free (GstTpuAlbum *album);

/* Closes all snapshots, and forgets all pictures. */
void gst_tpu_album_clear (GstTpuAlbum *album);

/* Copies @frame if it is the best yet of any track in its @results. @now is its running time. */
void gst_tpu_album_look (GstTpuAlbum *album, const GstTpuPassingFrame *frame,
                         const TpuResults *results, gint64 now);

/* @frame (nullable) serves if the track has no picture.
 * Returns: (transfer full) (nullable): the name of a new snapshot for @event */
GRefString *gst_tpu_album_mark (GstTpuAlbum *album, const GstTpuPassingFrame *frame,
                                const TpuTrackEvent *event, gint64 now);

/* Comes last for each frame or gap. Closes the snapshots of the tracks that end in @results
 * (nullable), and those that have waited long enough. */
void gst_tpu_album_advance (GstTpuAlbum *album, const TpuResults *results, gint64 now);

G_END_DECLS
