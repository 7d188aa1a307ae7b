/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The tensors for one input, from a file, a pipe, or the files of a folder in turn. */

#pragma once

#include "tpu-digest.h"
#include "tpu-paths.h"
#include "tpu-tensor-file.h"

G_BEGIN_DECLS

typedef struct _TpuFeed TpuFeed;

/**
 * tpu_feed_open:
 * @path: "-" is standard input
 * @layer: as for tpu_tensor_file_new(), like @raw_type
 * @inputs: gets the feed's files and its folder
 *
 * Checks the size, type and shape of every file before any is run.
 *
 * Returns: (transfer full) (nullable)
 */
TpuFeed *tpu_feed_open (const gchar *path, const TpuLayer *layer, TpuDataType raw_type,
                        TpuFileSet *inputs, GError **error);
void tpu_feed_free (TpuFeed *feed);

/* Returns: perhaps TPU_COUNT_UNKNOWN */
guint64 tpu_feed_get_count (const TpuFeed *feed);

/* As tpu_tensor_file_looks_like_floats(), of the first file. */
gboolean tpu_feed_looks_like_floats (const TpuFeed *feed);

/* Adds all of the feed's content. Fails for a pipe. */
gboolean tpu_feed_identify (const TpuFeed *feed, TpuDigest *digest, GError **error);

/* Passes over the first @count tensors, before any is read. */
gboolean tpu_feed_skip (TpuFeed *feed, guint64 count, GError **error);

/* As tpu_tensor_file_read(). */
gboolean tpu_feed_read (TpuFeed *feed, TpuTensorPool *pool, TpuTensor **tensor, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuFeed, tpu_feed_free)

G_END_DECLS
