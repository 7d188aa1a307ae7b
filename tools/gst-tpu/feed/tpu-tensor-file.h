/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* One raw or .npy file of tensors for a layer, read a tensor at a time. */

#pragma once

#include "runtime/tpu-tensor.h"

#include <stdio.h>

G_BEGIN_DECLS

/* How many tensors a pipe of raw values has. */
#define TPU_COUNT_UNKNOWN G_MAXUINT64

typedef struct _TpuTensorFile TpuTensorFile;

/**
 * tpu_tensor_file_new:
 * @stream: (transfer full): at its start; a pipe, or memory from fmemopen(), will do
 * @name: for messages
 * @layer: its free dimensions are taken from the file
 * @raw_type: that of the values, unless the file is a .npy
 *
 * Returns: (transfer full) (nullable)
 */
TpuTensorFile *tpu_tensor_file_new (FILE *stream, const gchar *name, const TpuLayer *layer,
                                    TpuDataType raw_type, GError **error);
void tpu_tensor_file_free (TpuTensorFile *file);

guint64 tpu_tensor_file_get_count (const TpuTensorFile *file);

/* Whether a raw file for a quantised layer reads very much like float32. */
gboolean tpu_tensor_file_looks_like_floats (const TpuTensorFile *file);

/* Makes tensor @index the next. Not for a pipe. */
gboolean tpu_tensor_file_seek (TpuTensorFile *file, guint64 index, GError **error);

/* @tensor (transfer full) gets the next one in the layer's own type, or NULL at the end. */
gboolean tpu_tensor_file_read (TpuTensorFile *file, TpuTensorPool *pool, TpuTensor **tensor,
                               GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuTensorFile, tpu_tensor_file_free)

G_END_DECLS
