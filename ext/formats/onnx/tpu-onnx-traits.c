/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-onnx-traits.h"

#include "base/tpu-onnx-schema.h"
#include "base/tpu-protobuf.h"
#include "tpu-onnx-file.h"

#define DIM_SYMBOL 2

static TpuProto
get_graph (GBytes *file)
{
  return tpu_proto_get ((TpuProto){ g_bytes_get_data (file, NULL), g_bytes_get_size (file) },
                        ONNX_MODEL_GRAPH);
}

gboolean
tpu_onnx_has_operator (GBytes *file, const gchar *pattern)
{
  TpuProto node;

  for (TpuProto rest = get_graph (file); tpu_proto_take (&rest, ONNX_GRAPH_NODE, &node);) {
    g_autofree gchar *type = tpu_proto_to_string (tpu_proto_get (node, ONNX_NODE_OP_TYPE));

    if (g_pattern_match_simple (pattern, type))
      return TRUE;
  }
  return FALSE;
}

gboolean
tpu_onnx_is_quantised (GBytes *file)
{
  return tpu_onnx_has_operator (file, "*QuantizeLinear") ||
         tpu_onnx_has_operator (file, "QLinear*");
}

/* Ultralytics unrolls the NMS of an nms=True export for the batch size that it is exported with. A
 * dynamic one takes more, and finds nothing in the rest. */
guint
tpu_onnx_find_batch_limit (GHashTable *properties)
{
  const gchar *args = g_hash_table_lookup (properties, "args");
  const gchar *batch = g_hash_table_lookup (properties, "batch");
  guint64 limit = 1;

  if (!args ||
      !g_regex_match_simple ("['\"]nms['\"]\\s*:\\s*true", args, G_REGEX_CASELESS | G_REGEX_RAW, 0))
    return 0;
  if (batch)
    g_ascii_string_to_unsigned (batch, 10, 1, G_MAXINT, &limit, NULL);
  return limit;
}

/* Returns: the name of the first dimension of the input or output @value, if no other has it */
static TpuProto
get_leading_symbol (TpuProto value)
{
  TpuProto tensor = tpu_proto_get (tpu_proto_get (value, ONNX_VALUE_TYPE), ONNX_TYPE_TENSOR);
  TpuProto dims = tpu_proto_get (tensor, ONNX_TYPE_TENSOR_SHAPE), dim, symbol = { 0 };

  if (tpu_proto_take (&dims, ONNX_SHAPE_DIM, &dim))
    symbol = tpu_proto_get (dim, DIM_SYMBOL);
  while (tpu_proto_take (&dims, ONNX_SHAPE_DIM, &dim)) {
    if (tpu_proto_equal (symbol, tpu_proto_get (dim, DIM_SYMBOL)))
      return (TpuProto){ 0 };
  }
  return symbol;
}

/* Those layers are batched that lead with @batch. */
static gboolean
list_side (GBytes *file, const gchar *name, gboolean is_input, TpuProto batch, GArray *layers,
           GError **error)
{
  TpuProto rest = get_graph (file), value;

  while (tpu_proto_take (&rest, is_input ? ONNX_GRAPH_INPUT : ONNX_GRAPH_OUTPUT, &value)) {
    g_autofree gchar *own = tpu_proto_to_string (tpu_proto_get (value, ONNX_VALUE_NAME));
    TpuLayer layer = {
      .name = g_intern_string (own),
      .batched = batch.size > 0 && tpu_proto_equal (batch, get_leading_symbol (value)),
    };

    if (!tpu_check_layer_count (layers->len + 1, is_input, name, error))
      return FALSE;
    tpu_onnx_file_get_quantisation (file, is_input, &layer);
    g_array_append_val (layers, layer);
  }
  return TRUE;
}

/* A free first dimension may count detections. It is the batch if an output leads with it too. */
gboolean
tpu_onnx_list_layers (GBytes *file, const gchar *name, GArray *inputs, GArray *outputs,
                      GError **error)
{
  TpuProto batch = get_leading_symbol (tpu_proto_get (get_graph (file), ONNX_GRAPH_INPUT));
  gboolean is_batched = FALSE;

  if (!list_side (file, name, FALSE, batch, outputs, error))
    return FALSE;
  for (guint i = 0; i < outputs->len; i++)
    is_batched |= g_array_index (outputs, TpuLayer, i).batched;
  return list_side (file, name, TRUE, is_batched ? batch : (TpuProto){ 0 }, inputs, error);
}
