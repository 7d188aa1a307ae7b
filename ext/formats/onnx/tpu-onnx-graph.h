/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Reads an ONNX graph as a TpuGraph. Any bytes are safe to give. */

#pragma once

#include "base/tpu-protobuf.h"
#include "formats/graph/tpu-graph.h"

G_BEGIN_DECLS

/* The ids of the nodes and values of @graph count from 1 in @nodes and @names. */
typedef struct {
  TpuGraph *graph;
  GArray *nodes, *names; /* TpuProto */
  GHashTable *values;    /* by name */
} TpuOnnxGraph;

/* @message is borrowed. Clear @onnx whatever this returns. */
gboolean tpu_onnx_graph_read (TpuOnnxGraph *onnx, TpuProto message, GError **error);

void tpu_onnx_graph_clear (TpuOnnxGraph *onnx);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TpuOnnxGraph, tpu_onnx_graph_clear)

/* Returns: (transfer none) (nullable) */
TpuGraphValue *tpu_onnx_graph_find (const TpuOnnxGraph *onnx, TpuProto name);

/* Returns: the number that ONNX has for @type */
guint tpu_onnx_get_type_code (TpuDataType type);

G_END_DECLS
