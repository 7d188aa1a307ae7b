/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-tflite-bindable.h"

/* Whether @op may settle its outputs' sizes only as it runs. Sizes come as integers, so any
 * operator that reads computed ones may, unless it is known to take them as data. */
static gboolean
may_resize (const TpuTfliteGraph *graph, TpuFlatTable op)
{
  TpuFlatVector inputs = tpu_flat_vector (op, OPERATOR_INPUTS, 4);
  guint first_size = 0;

  switch (tpu_tflite_get_builtin (graph, op)) {
    case OP_RANGE:
    case OP_UNIQUE:
    case OP_WHERE:
      return TRUE;
    case OP_ADD:
    case OP_CAST:
    case OP_CONCATENATION:
    case OP_DIV:
    case OP_FLOOR_DIV:
    case OP_FLOOR_MOD:
    case OP_GATHER:
    case OP_GATHER_ND:
    case OP_MUL:
    case OP_PACK:
    case OP_SUB:
    case OP_UNPACK:
      return FALSE;
    case OP_EXPAND_DIMS:
    case OP_RESHAPE:
    case OP_SLICE:
    case OP_STRIDED_SLICE:
    case OP_TILE:
      first_size = 1;
      break;
    default:
      break;
  }

  for (guint i = first_size; i < inputs.length; i++) {
    TpuFlatTable tensor = tpu_tflite_get_tensor (graph, inputs, i);
    guint type = tpu_flat_uint (tensor, TENSOR_TYPE, 1, 0);

    if ((type == TFLITE_INT32 || type == TFLITE_INT64) && !tpu_tflite_is_constant (graph, tensor))
      return TRUE;
  }
  return FALSE;
}

/* Whether each output is written by an operator, under a name that LiteRT can tell it by. */
static gboolean
are_outputs_distinct (const TpuTfliteGraph *graph, const GArray *layers)
{
  for (guint i = 0; i < graph->outputs.length; i++) {
    TpuFlatTable tensor = tpu_tflite_get_tensor (graph, graph->outputs, i);

    if (tpu_tflite_is_constant (graph, tensor) ||
        !g_str_equal (tpu_flat_string (tensor, TENSOR_NAME),
                      g_array_index (layers, TpuLayer, i).name))
      return FALSE;
    for (guint j = 0; j < graph->inputs.length; j++) {
      if (tpu_tflite_get_index (graph->inputs, j) == tpu_tflite_get_index (graph->outputs, i))
        return FALSE;
    }
  }
  return TRUE;
}

/* Whether @map gives each of @list a name of its own. */
static gboolean
is_mapped (TpuFlatVector map, TpuFlatVector list)
{
  g_autoptr (GHashTable) names = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint i = 0; map.length == list.length && i < list.length; i++) {
    for (guint j = 0; j < map.length; j++) {
      TpuFlatTable entry = tpu_flat_table_at (map, j);

      if (tpu_flat_uint (entry, TENSOR_MAP_INDEX, 4, 0) == tpu_tflite_get_index (list, i)) {
        g_hash_table_add (names, (gpointer) tpu_flat_string (entry, TENSOR_MAP_NAME));
        break;
      }
    }
  }
  return g_hash_table_size (names) == list.length && !g_hash_table_contains (names, "");
}

/* LiteRT runs a file by its first signature if it has one, and trusts that to be complete. */
static gboolean
is_signature_plain (TpuFlatTable model, const TpuTfliteGraph *graph)
{
  TpuFlatVector signatures = tpu_flat_vector (model, MODEL_SIGNATURES, 4);
  TpuFlatTable first = tpu_flat_table_at (signatures, 0);

  return signatures.length == 0 ||
         (signatures.length == 1 && *tpu_flat_string (first, SIGNATURE_KEY) &&
          tpu_flat_uint (first, SIGNATURE_SUBGRAPH, 4, 0) == 0 &&
          is_mapped (tpu_flat_vector (first, SIGNATURE_INPUTS, 4), graph->inputs) &&
          is_mapped (tpu_flat_vector (first, SIGNATURE_OUTPUTS, 4), graph->outputs));
}

gboolean
tpu_tflite_outputs_are_bindable (TpuFlatTable model, const TpuTfliteGraph *graph,
                                 const GArray *outputs)
{
  /* Further subgraphs are the bodies of loops and branches, which may give any size. */
  if (tpu_flat_vector (model, MODEL_SUBGRAPHS, 4).length > 1)
    return FALSE;

  for (guint i = 0; i < graph->operators.length; i++) {
    if (may_resize (graph, tpu_flat_table_at (graph->operators, i)))
      return FALSE;
  }
  return are_outputs_distinct (graph, outputs) && is_signature_plain (model, graph);
}
