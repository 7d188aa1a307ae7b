/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a TensorFlow Lite file says of its first subgraph. Any bytes are safe to give. */

#pragma once

#include "tpu-tflite-tensor.h"

G_BEGIN_DECLS

typedef struct {
  GArray *inputs;  /* TpuLayer */
  GArray *outputs; /* TpuLayer; the shapes are the converter's guess */
  guint n_operators;
  gboolean outputs_bindable; /* see tpu_tflite_outputs_are_bindable() */
} TpuTfliteFile;

/* See TpuBackend.probe. */
guint tpu_tflite_file_probe (GBytes *bytes);

/* Whether the graph computes mostly in integers, and does not only store its weights in them. */
gboolean tpu_tflite_file_is_quantised (GBytes *bytes);

/* Checks @bytes first. Clear @file whatever this returns. */
gboolean tpu_tflite_file_read (TpuTfliteFile *file, GBytes *bytes, const gchar *name,
                               GError **error);

void tpu_tflite_file_clear (TpuTfliteFile *file);

/* Appends the TpuLayer of each input or output of @graph, whose file has been checked. */
gboolean tpu_tflite_read_layers (const TpuTfliteGraph *graph, gboolean is_input, GArray *layers,
                                 const gchar *name, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TpuTfliteFile, tpu_tflite_file_clear)

G_END_DECLS
