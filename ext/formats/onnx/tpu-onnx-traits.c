/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-onnx-traits.h"

#include "base/tpu-onnx-schema.h"
#include "base/tpu-protobuf.h"
#include "tpu-onnx-file.h"

#define DIM_SYMBOL 2

gboolean
tpu_onnx_has_operator (GBytes *file, const gchar *pattern)
{
  TpuProto node;

  for (TpuProto rest = tpu_onnx_file_get_graph (file);
       tpu_proto_take (&rest, ONNX_GRAPH_NODE, &node);) {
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
  TpuProto dims = tpu_onnx_get_shape (value), dim, symbol = { 0 };

  if (tpu_proto_take (&dims, ONNX_SHAPE_DIM, &dim))
    symbol = tpu_proto_get (dim, DIM_SYMBOL);
  while (tpu_proto_take (&dims, ONNX_SHAPE_DIM, &dim)) {
    if (tpu_proto_equal (symbol, tpu_proto_get (dim, DIM_SYMBOL)))
      return (TpuProto){ 0 };
  }
  return symbol;
}

/* Returns: (transfer full): a TpuProto for each input or output, without the weights that old
 * exporters list among the inputs */
static GArray *
list_values (GBytes *file, gboolean is_input)
{
  g_autoptr (GHashTable) weights = is_input ? tpu_onnx_file_list_weights (file) : NULL;
  GArray *values = g_array_new (FALSE, FALSE, sizeof (TpuProto));
  TpuProto rest = tpu_onnx_file_get_graph (file), value;

  while (values->len <= TPU_MAX_LAYERS &&
         tpu_proto_take (&rest, is_input ? ONNX_GRAPH_INPUT : ONNX_GRAPH_OUTPUT, &value)) {
    g_autofree gchar *name = tpu_proto_to_string (tpu_proto_get (value, ONNX_VALUE_NAME));

    if (!weights || !g_hash_table_contains (weights, name))
      g_array_append_val (values, value);
  }
  return values;
}

/* Returns: whether any of @values is batched, which those are that lead with the symbol @batch */
static gboolean
add_layers (GBytes *file, const GArray *values, gboolean is_input, TpuProto batch, GArray *layers)
{
  gboolean is_batched = FALSE;

  for (guint i = 0; i < values->len; i++) {
    const TpuProto value = g_array_index (values, TpuProto, i);
    g_autofree gchar *name = tpu_proto_to_string (tpu_proto_get (value, ONNX_VALUE_NAME));
    TpuLayer layer = {
      .name = g_intern_string (name),
      .batched = batch.size > 0 && tpu_proto_equal (batch, get_leading_symbol (value)),
    };

    tpu_onnx_file_get_quantisation (file, is_input, &layer);
    g_array_append_val (layers, layer);
    is_batched |= layer.batched;
  }
  return is_batched;
}

/* A free first dimension may count detections. It is the batch if an output leads with it too. */
gboolean
tpu_onnx_list_layers (GBytes *file, const gchar *name, GArray *inputs, GArray *outputs,
                      GError **error)
{
  g_autoptr (GArray) taken = list_values (file, TRUE), given = list_values (file, FALSE);
  const TpuProto none = { 0 };
  const TpuProto batch =
      taken->len ? get_leading_symbol (g_array_index (taken, TpuProto, 0)) : none;

  if (!tpu_check_layer_count (given->len, FALSE, name, error) ||
      !tpu_check_layer_count (taken->len, TRUE, name, error))
    return FALSE;
  add_layers (file, taken, TRUE, add_layers (file, given, FALSE, batch, outputs) ? batch : none,
              inputs);
  return TRUE;
}
