/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Writes a model's outputs, step by step, to a file for each layer. */

#pragma once

#include "tpu-output-file.h"

G_BEGIN_DECLS

typedef enum {
  TPU_FORMAT_BIN,
  TPU_FORMAT_NPY,
  TPU_FORMAT_JSON,
  TPU_N_FORMATS,
} TpuFormat;

/* Returns: (transfer none): "bin", "npy" or "json", which also ends its files' names */
const gchar *tpu_format_name (TpuFormat format);

/* What has been written for one layer. The fields are read-only. */
typedef struct {
  TpuLayer layer; /* as it is written, with the first tensor's shape */
  gchar *path;
  gboolean varies; /* later ones had other shapes */
} TpuWritten;

typedef struct _TpuTensorWriter TpuTensorWriter;

/**
 * tpu_tensor_writer_new:
 * @layers: TpuLayer, in the types that will be written
 * @n_steps: how many are to come in all, or TPU_COUNT_UNKNOWN
 * @inputs: as for tpu_output_file_open(), like @checkpoint, from whose position it goes on
 *
 * Returns: (transfer full) (nullable)
 */
TpuTensorWriter *tpu_tensor_writer_new (const gchar *folder, TpuFormat format, const GArray *layers,
                                        guint64 n_steps, TpuFileSet *inputs,
                                        TpuCheckpoint *checkpoint, GError **error);
void tpu_tensor_writer_free (TpuTensorWriter *writer);

/* @tensors has a TpuTensor for each layer. */
gboolean tpu_tensor_writer_write (TpuTensorWriter *writer, const GPtrArray *tensors,
                                  GError **error);

/* Makes whole files of the steps that were written. With a checkpoint, only after the last. */
gboolean tpu_tensor_writer_finish (TpuTensorWriter *writer, GError **error);

/* As tpu_output_file_record(). */
gboolean tpu_tensor_writer_record (TpuTensorWriter *writer, GError **error);

/* Returns: (transfer none) */
const TpuWritten *tpu_tensor_writer_get_written (const TpuTensorWriter *writer, guint layer);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuTensorWriter, tpu_tensor_writer_free)

G_END_DECLS
