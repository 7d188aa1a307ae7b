/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-tflite-graph.h"

TpuFlatTable
tpu_tflite_get_model (GBytes *file)
{
  return tpu_flat_root (g_bytes_get_data (file, NULL), g_bytes_get_size (file), TFLITE_IDENTIFIER);
}

TpuTfliteGraph
tpu_tflite_get_graph (TpuFlatTable model, guint index)
{
  TpuFlatTable subgraph = tpu_flat_table_at (tpu_flat_vector (model, MODEL_SUBGRAPHS, 4), index);

  return (TpuTfliteGraph){
    .codes = tpu_flat_vector (model, MODEL_CODES, 4),
    .buffers = tpu_flat_vector (model, MODEL_BUFFERS, 4),
    .tensors = tpu_flat_vector (subgraph, SUBGRAPH_TENSORS, 4),
    .inputs = tpu_flat_vector (subgraph, SUBGRAPH_INPUTS, 4),
    .outputs = tpu_flat_vector (subgraph, SUBGRAPH_OUTPUTS, 4),
    .operators = tpu_flat_vector (subgraph, SUBGRAPH_OPERATORS, 4),
  };
}

guint
tpu_tflite_get_index (TpuFlatVector list, guint position)
{
  return tpu_flat_uint_at (list, position, TPU_TFLITE_NO_TENSOR);
}

TpuFlatTable
tpu_tflite_get_tensor (const TpuTfliteGraph *graph, TpuFlatVector list, guint position)
{
  return tpu_flat_table_at (graph->tensors, tpu_tflite_get_index (list, position));
}

static TpuFlatTable
get_code (const TpuTfliteGraph *graph, TpuFlatTable op)
{
  return tpu_flat_table_at (graph->codes, tpu_flat_uint (op, OPERATOR_CODE, 4, 0));
}

const gchar *
tpu_tflite_get_custom_name (const TpuTfliteGraph *graph, TpuFlatTable op)
{
  return tpu_flat_string (get_code (graph, op), CODE_CUSTOM);
}

guint
tpu_tflite_read_code (TpuFlatTable code)
{
  guint old = tpu_flat_uint (code, CODE_OLD_BUILTIN, 1, 0);
  guint builtin = tpu_flat_uint (code, CODE_BUILTIN, 4, 0);

  return MAX (old, builtin);
}

guint
tpu_tflite_get_builtin (const TpuTfliteGraph *graph, TpuFlatTable op)
{
  return tpu_tflite_read_code (get_code (graph, op));
}

gboolean
tpu_tflite_is_constant (const TpuTfliteGraph *graph, TpuFlatTable tensor)
{
  TpuFlatTable buffer =
      tpu_flat_table_at (graph->buffers, tpu_flat_uint (tensor, TENSOR_BUFFER, 4, 0));

  return tpu_flat_vector (buffer, BUFFER_DATA, 1).length > 0 ||
         tpu_flat_uint (buffer, BUFFER_OFFSET, 8, 0) > 1;
}

gboolean
tpu_tflite_has_code (const TpuTfliteGraph *graph, const gchar *name)
{
  for (guint i = 0; i < graph->codes.length; i++) {
    if (g_str_equal (tpu_flat_string (tpu_flat_table_at (graph->codes, i), CODE_CUSTOM), name))
      return TRUE;
  }
  return FALSE;
}

gboolean
tpu_tflite_declares_operator (GBytes *bytes, const gchar *name)
{
  TpuTfliteGraph graph = tpu_tflite_get_graph (tpu_tflite_get_model (bytes), 0);

  return tpu_tflite_has_code (&graph, name);
}
