/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-onnx-graph.h"

#include "base/tpu-onnx-schema.h"
#include "formats/graph/tpu-graph-resize.h"
#include "tpu-onnx-file.h"
#include "tpu-onnx-operators.h"

/* Without raw bytes, a tensor has its elements in @field. */
static const struct {
  guint code, field;
} types[] = {
  [TPU_TYPE_FLOAT32] = { 1, ONNX_TENSOR_FLOATS },   [TPU_TYPE_FLOAT16] = { 10, ONNX_TENSOR_INTS },
  [TPU_TYPE_FLOAT64] = { 11, ONNX_TENSOR_DOUBLES }, [TPU_TYPE_UINT8] = { 2, ONNX_TENSOR_INTS },
  [TPU_TYPE_INT8] = { 3, ONNX_TENSOR_INTS },        [TPU_TYPE_UINT16] = { 4, ONNX_TENSOR_INTS },
  [TPU_TYPE_INT16] = { 5, ONNX_TENSOR_INTS },       [TPU_TYPE_UINT32] = { 12, ONNX_TENSOR_ULONGS },
  [TPU_TYPE_INT32] = { 6, ONNX_TENSOR_INTS },       [TPU_TYPE_UINT64] = { 13, ONNX_TENSOR_ULONGS },
  [TPU_TYPE_INT64] = { 7, ONNX_TENSOR_LONGS },      [TPU_TYPE_BOOL] = { 9, ONNX_TENSOR_INTS },
};

guint
tpu_onnx_get_type_code (TpuDataType type)
{
  return types[type].code;
}

/* @type becomes one whose numbers are not followed, if there is none for @code. */
static gboolean
find_type (gint64 code, TpuDataType *type)
{
  for (guint i = 0; i < G_N_ELEMENTS (types); i++) {
    if (types[i].code == code) {
      *type = i;
      return TRUE;
    }
  }
  *type = TPU_TYPE_BOOL;
  return FALSE;
}

TpuGraphValue *
tpu_onnx_graph_find (const TpuOnnxGraph *onnx, TpuProto name)
{
  g_autoptr (GBytes) key = g_bytes_new_static (name.data, name.size);

  return g_hash_table_lookup (onnx->values, key);
}

/* Returns: (nullable): nothing if @name is taken */
static TpuGraphValue *
add_value (TpuOnnxGraph *onnx, TpuProto name)
{
  TpuGraphValue *value = tpu_graph_add_value (onnx->graph);

  value->id = g_array_append_val (onnx->names, name)->len;
  if (tpu_graph_is_overspent (onnx->graph))
    return NULL;
  return g_hash_table_insert (onnx->values, g_bytes_new_static (name.data, name.size), value)
             ? value
             : NULL;
}

/* Returns: the elements in the field @number of @message, as raw bytes */
static TpuProto
unpack (TpuGraph *graph, TpuProto message, guint number, TpuDataType type)
{
  g_autoptr (GByteArray) raw = g_byte_array_new ();
  TpuProto bytes;
  guint64 value;

  while (tpu_proto_take (&message, number, &bytes)) {
    if (type == TPU_TYPE_FLOAT32 || type == TPU_TYPE_FLOAT64) {
      g_byte_array_append (raw, bytes.data, bytes.size);
      continue;
    }
    while (tpu_proto_take_varint (&bytes, &value)) {
      value = GUINT64_TO_LE (value);
      g_byte_array_append (raw, (const guint8 *) &value, tpu_data_type_size (type));
    }
  }

  guint8 *copy = tpu_graph_allocate (graph, raw->len);
  return (TpuProto){ raw->len > 0 ? memcpy (copy, raw->data, raw->len) : copy, raw->len };
}

static void
read_tensor (TpuGraph *graph, TpuProto tensor, TpuGraphValue *value)
{
  g_autoptr (GArray) dims = tpu_onnx_read_integers (tensor, ONNX_TENSOR_DIMS);
  TpuProto data = tpu_proto_get (tensor, ONNX_TENSOR_RAW);
  TpuShape shape = { dims->len, { 0 } };
  TpuDataType type;

  value->is_constant = TRUE;
  if (dims->len > TPU_MAX_RANK)
    return;
  for (guint i = 0; i < dims->len; i++)
    shape.dims[i] = g_array_index (dims, gint64, i);
  tpu_graph_set_shape (value, &shape);
  if (!find_type (tpu_proto_get_int (tensor, ONNX_TENSOR_TYPE), &type))
    return;
  if (!data.data)
    data = unpack (graph, tensor, types[type].field, type);
  tpu_graph_set_data (graph, value, type, data.data, data.size);
}

/* Reads the value that a Constant gives, or that a ConstantOfShape repeats. */
static void
read_constant (TpuGraph *graph, TpuProto node, TpuGraphValue *value)
{
  static const struct {
    const gchar *name;
    guint field, rank;
    TpuDataType type;
  } forms[] = {
    { "value_int", ONNX_ATTRIBUTE_INT, 0, TPU_TYPE_INT64 },
    { "value_ints", ONNX_ATTRIBUTE_INTS, 1, TPU_TYPE_INT64 },
    { "value_float", ONNX_ATTRIBUTE_FLOAT, 0, TPU_TYPE_FLOAT32 },
    { "value_floats", ONNX_ATTRIBUTE_FLOATS, 1, TPU_TYPE_FLOAT32 },
  };
  TpuProto attribute = tpu_onnx_find_attribute (node, "value");

  value->is_constant = TRUE;
  if (attribute.data) {
    read_tensor (graph, tpu_proto_get (attribute, ONNX_ATTRIBUTE_TENSOR), value);
    return;
  }
  for (guint i = 0; i < G_N_ELEMENTS (forms); i++) {
    if ((attribute = tpu_onnx_find_attribute (node, forms[i].name)).data) {
      TpuProto data = unpack (graph, attribute, forms[i].field, forms[i].type);
      gint64 count = (gint64) (data.size / tpu_data_type_size (forms[i].type));

      tpu_graph_set_shape (value, &(TpuShape){ forms[i].rank, { count } });
      tpu_graph_set_data (graph, value, forms[i].type, data.data, data.size);
      return;
    }
  }
}

static void
read_input (TpuProto input, TpuGraphValue *value)
{
  TpuProto dims = tpu_onnx_get_shape (input), dim;
  TpuShape shape = { 0 };

  while (tpu_proto_take (&dims, ONNX_SHAPE_DIM, &dim)) {
    if (shape.rank == TPU_MAX_RANK ||
        (shape.dims[shape.rank++] = tpu_proto_get_int (dim, ONNX_DIM_VALUE)) < 1)
      return;
  }
  if (dims.data)
    tpu_graph_set_shape (value, &shape);
}

/* An attribute may stand for an input. If @message has that input too, nothing would show that it
 * is still read, and the value would be left out of the new file. */
static gboolean
has_own_inputs (const TpuOnnxGraph *onnx, const TpuGraphNode *node, TpuProto message)
{
  TpuProto name;

  for (guint i = 0; tpu_proto_take (&message, ONNX_NODE_INPUT, &name); i++) {
    if (name.size > 0 && tpu_graph_input (node, i) != tpu_onnx_graph_find (onnx, name))
      return FALSE;
  }
  return TRUE;
}

static gboolean
read_node (TpuOnnxGraph *onnx, TpuProto message)
{
  gchar *op_type = tpu_proto_to_string (tpu_proto_get (message, ONNX_NODE_OP_TYPE));
  TpuGraphNode *node = tpu_graph_add_node (onnx->graph, TPU_OP_UNKNOWN, op_type,
                                           g_array_append_val (onnx->nodes, message)->len);
  TpuGraphValue *value;
  TpuProto rest, name;

  g_ptr_array_add (onnx->graph->memory, op_type);
  for (rest = message; tpu_proto_take (&rest, ONNX_NODE_INPUT, &name);) {
    value = name.size > 0 ? tpu_onnx_graph_find (onnx, name) : NULL;
    if (name.size > 0 && !value)
      return FALSE;
    g_ptr_array_add (node->inputs, value);
  }
  for (rest = message; tpu_proto_take (&rest, ONNX_NODE_OUTPUT, &name);) {
    value = name.size > 0 ? add_value (onnx, name) : NULL;
    if (name.size > 0 && !value)
      return FALSE;
    if (value)
      value->maker = node;
    g_ptr_array_add (node->outputs, value);
  }

  tpu_onnx_read_operator (onnx->graph, node, message);
  if (node->op == TPU_OP_CAST) {
    find_type (tpu_proto_get_int (tpu_onnx_find_attribute (message, "to"), ONNX_ATTRIBUTE_INT),
               &node->type);
  } else if (node->op == TPU_OP_CONSTANT && tpu_graph_output (node, 0)) {
    read_constant (onnx->graph, message, tpu_graph_output (node, 0));
  } else if (node->op == TPU_OP_FILL) {
    value = tpu_graph_add_value (onnx->graph);
    read_constant (onnx->graph, message, value);
    tpu_graph_set_input (node, 1, value);
  }
  return has_own_inputs (onnx, node, message) && !tpu_graph_is_overspent (onnx->graph);
}

static gboolean
read_values (TpuOnnxGraph *onnx, TpuProto message)
{
  TpuGraphValue *value;
  TpuProto rest, part;

  for (rest = message; tpu_proto_take (&rest, ONNX_GRAPH_INITIALIZER, &part);) {
    if (!(value = add_value (onnx, tpu_proto_get (part, ONNX_TENSOR_NAME))))
      return FALSE;
    read_tensor (onnx->graph, part, value);
  }
  for (rest = message; tpu_proto_take (&rest, ONNX_GRAPH_INPUT, &part);) {
    TpuProto name = tpu_proto_get (part, ONNX_VALUE_NAME);

    if (tpu_onnx_graph_find (onnx, name))
      continue;
    if (!(value = add_value (onnx, name)))
      return FALSE;
    read_input (part, value);
  }
  for (rest = message; tpu_proto_take (&rest, ONNX_GRAPH_NODE, &part);) {
    if (!read_node (onnx, part))
      return FALSE;
  }
  if (rest.size > 0)
    return FALSE;
  for (rest = message; tpu_proto_take (&rest, ONNX_GRAPH_OUTPUT, &part);) {
    if (!(value = tpu_onnx_graph_find (onnx, tpu_proto_get (part, ONNX_VALUE_NAME))))
      return FALSE;
    g_ptr_array_add (onnx->graph->outputs, value);
  }
  return onnx->graph->outputs->len > 0;
}

gboolean
tpu_onnx_graph_read (TpuOnnxGraph *onnx, TpuProto message, GError **error)
{
  TpuProto node;

  *onnx = (TpuOnnxGraph){
    tpu_graph_new (TPU_TYPE_INT64, TRUE),
    g_array_new (FALSE, FALSE, sizeof (TpuProto)),
    g_array_new (FALSE, FALSE, sizeof (TpuProto)),
    g_hash_table_new_full (g_bytes_hash, g_bytes_equal, (GDestroyNotify) g_bytes_unref, NULL),
  };
  for (TpuProto rest = message; tpu_proto_take (&rest, ONNX_GRAPH_NODE, &node);) {
    if (tpu_onnx_has_subgraph (node))
      return tpu_graph_refuse (error, "it has a loop or a branch");
  }
  return read_values (onnx, message) || tpu_graph_refuse (error, TPU_GRAPH_DAMAGED);
}

void
tpu_onnx_graph_clear (TpuOnnxGraph *onnx)
{
  g_clear_pointer (&onnx->graph, tpu_graph_free);
  g_clear_pointer (&onnx->nodes, g_array_unref);
  g_clear_pointer (&onnx->names, g_array_unref);
  g_clear_pointer (&onnx->values, g_hash_table_unref);
}
