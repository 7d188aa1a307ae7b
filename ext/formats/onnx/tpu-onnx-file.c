/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-onnx-file.h"

#include "base/tpu-onnx-tensors.h"

#include <math.h>

#define ELEMENT_FLOAT 1
#define IR_WITH_PLAIN_WEIGHTS 4 /* before it they had to be inputs, and are constant even so */
#define MAX_LAYOUT_OPS 8        /* between a layer and the operator that gives its scale */

/* Where an operator takes the scale of its first input, and of its output; 0 if it has none. The
 * zero point comes next. */
static const struct {
  const gchar *op_type;
  guint input_scale;
  guint output_scale;
} quantised_ops[] = {
  { "DequantizeLinear", 1, 0 }, { "QuantizeLinear", 0, 1 }, { "QLinearConv", 1, 6 },
  { "QLinearMatMul", 1, 6 },    { "QLinearSoftmax", 1, 3 }, { "QLinearSigmoid", 1, 3 },
};

/* These move values about and change none. */
static const gchar *const layout_ops[] = {
  "Identity", "Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze", NULL,
};

TpuProto
tpu_onnx_file_get_graph (GBytes *file)
{
  return tpu_proto_get (tpu_proto_from_bytes (file), ONNX_MODEL_GRAPH);
}

TpuProto
tpu_onnx_get_shape (TpuProto value)
{
  TpuProto tensor = tpu_proto_get (tpu_proto_get (value, ONNX_VALUE_TYPE), ONNX_TYPE_TENSOR);

  return tpu_proto_get (tensor, ONNX_TYPE_TENSOR_SHAPE);
}

guint
tpu_onnx_file_probe (GBytes *file)
{
  TpuProto model = tpu_proto_from_bytes (file);
  TpuProtoField first;
  guint64 key;

  /* The format has no magic number, but writers put the fields in order, a small version first. */
  if (!tpu_proto_take_field (&model, &first) || first.number != ONNX_MODEL_IR_VERSION ||
      first.value == 0 || first.value > 127)
    return 0;
  if (!tpu_proto_take_varint (&model, &key))
    return 10;
  return key >> 3 > ONNX_MODEL_IR_VERSION && key >> 3 <= ONNX_MODEL_OPSET ? 50 : 0;
}

gboolean
tpu_onnx_file_check (GBytes *file, const gchar *name, GError **error)
{
  TpuProto model = tpu_proto_from_bytes (file);
  TpuOnnxSurvey findings = tpu_onnx_survey (model);

  if (findings.is_too_deep) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_LIMIT,
                 "'%s' nests its loops and branches more than %d deep, which ONNX Runtime cannot "
                 "read. Export it with a flatter graph.",
                 name, TPU_ONNX_MAX_NESTING / 3 - 1);
    return FALSE;
  }
  if (!findings.is_whole || !tpu_proto_get (model, ONNX_MODEL_GRAPH).data ||
      !tpu_proto_get (model, ONNX_MODEL_OPSET).data) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' is truncated or damaged: its %" G_GSIZE_FORMAT " bytes are not a whole ONNX "
                 "model. Download or export it again.",
                 name, model.size);
    return FALSE;
  }

  if (findings.external.data) {
    TpuProto entry = tpu_proto_find (findings.external, ONNX_TENSOR_EXTERNAL_DATA, ONNX_ENTRY_KEY,
                                     tpu_proto_from_string ("location"));
    g_autofree gchar *location = tpu_proto_to_string (tpu_proto_get (entry, ONNX_ENTRY_VALUE));

    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' keeps weights as external data in '%s', which was not read with it. "
                 "Join them with onnx.save(onnx.load(MODEL), NEW_MODEL) in Python.",
                 name, location);
    return FALSE;
  }
  return TRUE;
}

gint64
tpu_onnx_file_get_ir_version (GBytes *file)
{
  return tpu_proto_get_int (tpu_proto_from_bytes (file), ONNX_MODEL_IR_VERSION);
}

GHashTable *
tpu_onnx_file_list_weights (GBytes *file)
{
  GHashTable *names = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  TpuProto graph = tpu_onnx_file_get_graph (file), tensor;

  while (tpu_proto_take (&graph, ONNX_GRAPH_INITIALIZER, &tensor))
    g_hash_table_add (names, tpu_proto_to_string (tpu_proto_get (tensor, ONNX_TENSOR_NAME)));
  return names;
}

GBytes *
tpu_onnx_file_drop_weight_inputs (GBytes *file)
{
  TpuProto model = tpu_proto_from_bytes (file);
  TpuProto graph = tpu_proto_get (model, ONNX_MODEL_GRAPH);
  g_autoptr (GHashTable) weights = tpu_onnx_file_list_weights (file);
  guint8 *copy = NULL;
  TpuProtoField field;

  if (tpu_onnx_file_get_ir_version (file) < IR_WITH_PLAIN_WEIGHTS)
    return g_bytes_ref (file);

  for (const guint8 *key = graph.data; tpu_proto_take_field (&graph, &field); key = graph.data) {
    if (field.number != ONNX_GRAPH_INPUT)
      continue;

    g_autofree gchar *name = tpu_proto_to_string (tpu_proto_get (field.bytes, ONNX_VALUE_NAME));

    /* Renumbering the field makes the input a mere note of the weight's type, and moves nothing. */
    if (g_hash_table_contains (weights, name)) {
      copy = copy ? copy : g_memdup2 (model.data, model.size);
      copy[key - model.data] += (ONNX_GRAPH_VALUE_INFO - ONNX_GRAPH_INPUT) << 3;
    }
  }
  return copy ? g_bytes_new_take (copy, model.size) : g_bytes_ref (file);
}

gint64
tpu_onnx_file_get_opset (GBytes *file, const gchar *domain)
{
  TpuProto model = tpu_proto_from_bytes (file);
  TpuProto opset;

  while (tpu_proto_take (&model, ONNX_MODEL_OPSET, &opset)) {
    if (tpu_proto_is (tpu_proto_get (opset, ONNX_OPSET_DOMAIN), domain) ||
        (tpu_proto_is (tpu_proto_get (opset, ONNX_OPSET_DOMAIN), "") &&
         g_str_equal (domain, "ai.onnx")))
      return tpu_proto_get_int (opset, ONNX_OPSET_VERSION);
  }
  return 0;
}

void
tpu_onnx_file_get_properties (GBytes *file, GHashTable *properties)
{
  TpuProto model = tpu_proto_from_bytes (file);
  TpuProto entry;

  while (tpu_proto_take (&model, ONNX_MODEL_METADATA, &entry)) {
    g_hash_table_insert (properties, tpu_proto_to_string (tpu_proto_get (entry, ONNX_ENTRY_KEY)),
                         tpu_proto_to_string (tpu_proto_get (entry, ONNX_ENTRY_VALUE)));
  }
}

gboolean
tpu_onnx_file_has_shape (GBytes *file, const gchar *name, gboolean is_input)
{
  TpuProto graph = tpu_onnx_file_get_graph (file);
  TpuProto value = tpu_proto_find (graph, is_input ? ONNX_GRAPH_INPUT : ONNX_GRAPH_OUTPUT,
                                   ONNX_VALUE_NAME, tpu_proto_from_string (name));

  return tpu_onnx_get_shape (value).data != NULL;
}

/* Returns: the constant called @name, if it has one element */
static TpuProto
find_scalar (TpuProto graph, TpuProto name)
{
  TpuProto tensor = tpu_proto_find (graph, ONNX_GRAPH_INITIALIZER, ONNX_TENSOR_NAME, name);

  if (!tensor.data) {
    TpuProto node = tpu_proto_find (graph, ONNX_GRAPH_NODE, ONNX_NODE_OUTPUT, name);
    if (tpu_proto_is (tpu_proto_get (node, ONNX_NODE_OP_TYPE), "Constant"))
      tensor = tpu_proto_get (tpu_proto_get (node, ONNX_NODE_ATTRIBUTE), ONNX_ATTRIBUTE_TENSOR);
  }
  return tpu_proto_get_int (tensor, ONNX_TENSOR_DIMS) <= 1 ? tensor : (TpuProto){ 0 };
}

static gfloat
read_scale (TpuProto tensor)
{
  TpuProto bytes = tpu_proto_get (tensor, ONNX_TENSOR_RAW);
  guint32 bits;
  gfloat scale;

  if (!bytes.data)
    bytes = tpu_proto_get (tensor, ONNX_TENSOR_FLOATS);
  if (tpu_proto_get_int (tensor, ONNX_TENSOR_TYPE) != ELEMENT_FLOAT || bytes.size != sizeof bits)
    return 0;

  memcpy (&bits, bytes.data, sizeof bits);
  bits = GUINT32_FROM_LE (bits);
  memcpy (&scale, &bits, sizeof scale);
  return isfinite (scale) && scale > 0 ? scale : 0;
}

static gint32
read_zero_point (TpuProto tensor, TpuDataType type)
{
  TpuProto raw = tpu_proto_get (tensor, ONNX_TENSOR_RAW);
  guint32 bits = 0;

  if (!raw.data)
    return (gint32) tpu_proto_get_int (tensor, ONNX_TENSOR_INTS);

  memcpy (&bits, raw.data, MIN (raw.size, sizeof bits));
  bits = GUINT32_FROM_LE (bits);
  if (type == TPU_TYPE_INT8)
    return (gint8) bits;
  return type == TPU_TYPE_INT16 ? (gint16) bits : (gint32) bits;
}

static void
read_quantisation (TpuProto graph, TpuProto node, guint position, TpuLayer *layer)
{
  TpuProto zero_name = tpu_proto_get_nth (node, ONNX_NODE_INPUT, position + 1);
  TpuProto zero = find_scalar (graph, zero_name);
  gfloat scale =
      read_scale (find_scalar (graph, tpu_proto_get_nth (node, ONNX_NODE_INPUT, position)));

  /* A zero point that is left out is 0, but one that is computed is unknown. */
  if (scale > 0 && (zero.data || zero_name.size == 0)) {
    layer->scale = scale;
    layer->zero_point = read_zero_point (zero, layer->type);
  }
}

/* Returns: the operator that makes @value or, for an input, the first to use its elements */
static TpuProto
find_neighbour (TpuProto graph, TpuProto value, gboolean is_input)
{
  TpuProto node;

  while (tpu_proto_take (&graph, ONNX_GRAPH_NODE, &node)) {
    if (tpu_proto_equal (tpu_proto_get (node, is_input ? ONNX_NODE_INPUT : ONNX_NODE_OUTPUT),
                         value) &&
        !tpu_proto_is (tpu_proto_get (node, ONNX_NODE_OP_TYPE), "Shape"))
      return node;
  }
  return (TpuProto){ 0 };
}

void
tpu_onnx_file_get_quantisation (GBytes *file, gboolean is_input, TpuLayer *layer)
{
  TpuProto graph = tpu_onnx_file_get_graph (file);
  TpuProto value = tpu_proto_from_string (layer->name);

  for (guint step = 0; step <= MAX_LAYOUT_OPS; step++) {
    TpuProto node = find_neighbour (graph, value, is_input);
    g_autofree gchar *op_type = tpu_proto_to_string (tpu_proto_get (node, ONNX_NODE_OP_TYPE));

    for (guint i = 0; i < G_N_ELEMENTS (quantised_ops); i++) {
      guint position = is_input ? quantised_ops[i].input_scale : quantised_ops[i].output_scale;
      if (position > 0 && g_str_equal (op_type, quantised_ops[i].op_type))
        read_quantisation (graph, node, position, layer);
    }
    if (!g_strv_contains (layout_ops, op_type))
      return;
    value = tpu_proto_get (node, is_input ? ONNX_NODE_OUTPUT : ONNX_NODE_INPUT);
  }
}
