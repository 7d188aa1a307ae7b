/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Reads the graphs of a TensorFlow Lite file in place. What is not there reads as absent. */

#pragma once

#include "tpu-flatbuffer.h"
#include "tpu-tflite-schema.h"

G_BEGIN_DECLS

#define TPU_TFLITE_NO_TENSOR G_MAXUINT32 /* an optional input that is left out */

/* One subgraph, and the lists that it refers to. */
typedef struct {
  TpuFlatVector codes, buffers;
  TpuFlatVector tensors, inputs, outputs, operators;
} TpuTfliteGraph;

/* Returns: the root table, which borrows from @file; without data if that is no TFLite file */
TpuFlatTable tpu_tflite_get_model (GBytes *file);

TpuTfliteGraph tpu_tflite_get_graph (TpuFlatTable model, guint index);

/* Whether the file of @graph, or the file @bytes, has a code for the custom operator @name. */
gboolean tpu_tflite_has_code (const TpuTfliteGraph *graph, const gchar *name);
gboolean tpu_tflite_declares_operator (GBytes *bytes, const gchar *name);

/* @list holds the indices of tensors. */
guint tpu_tflite_get_index (TpuFlatVector list, guint position);
TpuFlatTable tpu_tflite_get_tensor (const TpuTfliteGraph *graph, TpuFlatVector list,
                                    guint position);

/* Returns: the built-in operator that @code, an entry of a graph's codes, stands for */
guint tpu_tflite_read_code (TpuFlatTable code);
guint tpu_tflite_get_builtin (const TpuTfliteGraph *graph, TpuFlatTable op);

/* Returns: (transfer none): "" for a built-in operator */
const gchar *tpu_tflite_get_custom_name (const TpuTfliteGraph *graph, TpuFlatTable op);

gboolean tpu_tflite_is_constant (const TpuTfliteGraph *graph, TpuFlatTable tensor);

G_END_DECLS
