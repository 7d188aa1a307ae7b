/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Writes one clip as fragmented MP4. The file only ever grows by whole fragments, so it plays
 * whenever the writing stops. One thread at a time. */

#pragma once

#include "gsttpufolder.h"

#include <gst/gst.h>

G_BEGIN_DECLS

/* The most video that waits in memory for its fragment to be written. */
#define GST_TPU_FRAGMENT_TIME ((gint64) (200 * GST_MSECOND))

typedef struct _GstTpuMuxer GstTpuMuxer;

/**
 * gst_tpu_muxer_new:
 * @folder: outlives the muxer, as @name and @grown do
 * @caps: those of all its packets
 * @grown: an atomic count, to which it adds the bytes that it writes
 *
 * Returns: (transfer full) (nullable): a muxer whose file appears with its first fragment
 */
GstTpuMuxer *gst_tpu_muxer_new (const GstTpuFolder *folder, const gchar *name, GstCaps *caps,
                                gssize *grown, GError **error);
void gst_tpu_muxer_free (GstTpuMuxer *muxer);

/* @buffer: (transfer full): has both timestamps. After an error, the muxer can only be freed. */
gboolean gst_tpu_muxer_push (GstTpuMuxer *muxer, GstBuffer *buffer, GError **error);

/* Writes the rest, and waits until it is on the disk. */
gboolean gst_tpu_muxer_finish (GstTpuMuxer *muxer, GError **error);

G_END_DECLS
