/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Writes the graph that tpu_graph_resize() or tpu_graph_split() leaves. What has not changed is
 * copied as it is. */

#include "tpu-onnx-resize.h"

#include "base/tpu-onnx-schema.h"
#include "formats/graph/tpu-graph-resize.h"
#include "formats/graph/tpu-graph-split.h"
#include "tpu-onnx-file.h"
#include "tpu-onnx-graph.h"
#include "tpu-onnx-operators.h"
#include "tpu-onnx-traits.h"
#include "tpu-onnx-write.h"

/* Kinds of attribute. */
#define KIND_INT 2
#define KIND_TENSOR 4
#define KIND_INTS 7

/* The field of a declared tensor that has the type of its elements. */
#define TENSOR_ELEMENT 1

static void
write_text (GByteArray *out, guint number, const gchar *text)
{
  tpu_onnx_write_bytes (out, number, tpu_proto_from_string (text));
}

/* A new value is given a name when it is first written. @value: (nullable) */
static void
write_name (TpuOnnxGraph *onnx, GByteArray *out, guint number, TpuGraphValue *value)
{
  for (guint count = onnx->names->len; value && value->id == 0; count++) {
    gchar *text = g_strdup_printf ("gst-tpu/%u", count);
    TpuProto name = tpu_proto_from_string (text);

    g_ptr_array_add (onnx->graph->memory, text);
    if (!tpu_onnx_graph_find (onnx, name)) {
      value->id = g_array_append_val (onnx->names, name)->len;
      g_hash_table_insert (onnx->values, g_bytes_new_static (name.data, name.size), value);
    }
  }
  tpu_onnx_write_bytes (
      out, number, value ? g_array_index (onnx->names, TpuProto, value->id - 1) : (TpuProto){ 0 });
}

static GByteArray *
start_attribute (TpuProto name, guint kind)
{
  GByteArray *attribute = g_byte_array_new ();

  tpu_onnx_write_bytes (attribute, ONNX_ATTRIBUTE_NAME, name);
  tpu_onnx_write_number (attribute, ONNX_ATTRIBUTE_KIND, kind);
  return attribute;
}

/* A new constant is written as a node, because in old files an initialiser would have to be an
 * input too. */
static GByteArray *
write_constant (TpuOnnxGraph *onnx, TpuGraphValue *value)
{
  GByteArray *node = g_byte_array_new (), *tensor = g_byte_array_new ();
  GByteArray *attribute = start_attribute (tpu_proto_from_string ("value"), KIND_TENSOR);
  gsize size = tpu_graph_count_kept (value) * tpu_data_type_size (value->type);

  for (guint i = 0; i < value->rank; i++)
    tpu_onnx_write_number (tensor, ONNX_TENSOR_DIMS, value->axes[i].size);
  tpu_onnx_write_number (tensor, ONNX_TENSOR_TYPE, tpu_onnx_get_type_code (value->type));
  tpu_onnx_write_bytes (tensor, ONNX_TENSOR_RAW, (TpuProto){ value->data, size });
  tpu_onnx_write_message (attribute, ONNX_ATTRIBUTE_TENSOR, tensor);

  write_name (onnx, node, ONNX_NODE_OUTPUT, value);
  write_text (node, ONNX_NODE_OP_TYPE, "Constant");
  tpu_onnx_write_message (node, ONNX_NODE_ATTRIBUTE, attribute);
  return node;
}

static GByteArray *
write_setting (TpuProto old, const TpuGraphValue *value)
{
  GByteArray *attribute = start_attribute (tpu_proto_get (old, ONNX_ATTRIBUTE_NAME), KIND_INTS);
  gint64 list[TPU_GRAPH_MAX_NUMBERS];
  gint count = tpu_graph_read_list (value, list);

  for (gint i = 0; i < count; i++)
    tpu_onnx_write_number (attribute, ONNX_ATTRIBUTE_INTS, list[i]);
  return attribute;
}

/* Writes the type, the domain and the attributes of a changed node. Its name is left out, since a
 * copy must not share it. Returns: how many inputs it has in the file */
static guint
write_operator (GByteArray *out, const TpuGraphNode *node, TpuProto message)
{
  guint n_inputs = 0, position;
  TpuProtoField field;

  while (tpu_proto_take_field (&message, &field)) {
    if (field.number == ONNX_NODE_ATTRIBUTE &&
        (position = tpu_onnx_find_setting (node, field.bytes)))
      tpu_onnx_write_message (out, field.number,
                              write_setting (field.bytes, tpu_graph_input (node, position)));
    else if (field.number == ONNX_NODE_ATTRIBUTE || field.number == ONNX_NODE_OP_TYPE ||
             field.number == ONNX_NODE_DOMAIN)
      tpu_onnx_write_bytes (out, field.number, field.bytes);
    n_inputs += field.number == ONNX_NODE_INPUT;
  }
  return n_inputs;
}

static void
write_node (TpuOnnxGraph *onnx, GByteArray *graph, const TpuGraphNode *node)
{
  TpuProto message =
      node->id ? g_array_index (onnx->nodes, TpuProto, node->id - 1) : (TpuProto){ 0 };
  guint n_inputs = node->inputs->len;

  if (!node->is_changed) {
    tpu_onnx_write_bytes (graph, ONNX_GRAPH_NODE, message);
    return;
  }

  GByteArray *out = g_byte_array_new ();
  if (node->id) {
    n_inputs = write_operator (out, node, message);
  } else {
    GByteArray *axis = start_attribute (tpu_proto_from_string ("axis"), KIND_INT);

    write_text (out, ONNX_NODE_OP_TYPE, node->name);
    tpu_onnx_write_number (axis, ONNX_ATTRIBUTE_INT, node->axis);
    tpu_onnx_write_message (out, ONNX_NODE_ATTRIBUTE, axis);
  }
  for (guint i = 0; i < n_inputs; i++) {
    TpuGraphValue *value = tpu_graph_input (node, i);

    if (value && value->id == 0 && value->data)
      tpu_onnx_write_message (graph, ONNX_GRAPH_NODE, write_constant (onnx, value));
    write_name (onnx, out, ONNX_NODE_INPUT, value);
  }
  for (guint i = 0; i < node->outputs->len; i++)
    write_name (onnx, out, ONNX_NODE_OUTPUT, tpu_graph_output (node, i));
  tpu_onnx_write_message (graph, ONNX_GRAPH_NODE, out);
}

static void
write_dimension (GByteArray *shape, gint64 size)
{
  GByteArray *dimension = g_byte_array_new ();

  tpu_onnx_write_number (dimension, ONNX_DIM_VALUE, size);
  tpu_onnx_write_message (shape, ONNX_SHAPE_DIM, dimension);
}

/* Writes @declared, an input or output, with the new sizes of @value.
 * Returns: FALSE if the file's sizes are not those that were worked out */
static gboolean
write_layer (GByteArray *graph, guint number, TpuProto declared, const TpuGraphValue *value)
{
  TpuProto type = tpu_proto_get (declared, ONNX_VALUE_TYPE);
  TpuProto tensor = tpu_proto_get (type, ONNX_TYPE_TENSOR);
  TpuProto shape = tpu_proto_get (tensor, ONNX_TYPE_TENSOR_SHAPE), dims = shape, dim;
  g_autoptr (GByteArray) out = g_byte_array_new ();
  guint rank = 0;

  if (!shape.data || !tpu_graph_is_cut (value)) {
    tpu_onnx_write_bytes (graph, number, declared);
    return TRUE;
  }
  for (; tpu_proto_take (&dims, ONNX_SHAPE_DIM, &dim); rank++) {
    gint64 was = tpu_proto_get_int (dim, ONNX_DIM_VALUE);

    if (rank == value->rank || (was > 0 && was != value->axes[rank].was))
      return FALSE;
    write_dimension (out, value->axes[rank].size);
  }

  GByteArray *content = tpu_onnx_replace_child (tensor, shape, g_steal_pointer (&out));
  content = tpu_onnx_replace_child (type, tensor, content);
  tpu_onnx_write_message (graph, number, tpu_onnx_replace_child (declared, type, content));
  return rank == value->rank;
}

/* Declares @value, which holds floats, as an output. */
static void
write_new_output (TpuOnnxGraph *onnx, GByteArray *graph, TpuGraphValue *value)
{
  GByteArray *layer = g_byte_array_new (), *type = g_byte_array_new ();
  GByteArray *tensor = g_byte_array_new (), *shape = g_byte_array_new ();

  for (guint i = 0; i < value->rank; i++)
    write_dimension (shape, value->axes[i].size);
  tpu_onnx_write_number (tensor, TENSOR_ELEMENT, tpu_onnx_get_type_code (TPU_TYPE_FLOAT32));
  tpu_onnx_write_message (tensor, ONNX_TYPE_TENSOR_SHAPE, shape);
  tpu_onnx_write_message (type, ONNX_TYPE_TENSOR, tensor);
  write_name (onnx, layer, ONNX_VALUE_NAME, value);
  tpu_onnx_write_message (layer, ONNX_VALUE_TYPE, type);
  tpu_onnx_write_message (graph, ONNX_GRAPH_OUTPUT, layer);
}

/* Writes all that @message has beside its nodes, but not the values that are no longer needed. */
static gboolean
write_values (TpuOnnxGraph *onnx, GByteArray *graph, TpuProto message)
{
  g_autoptr (GPtrArray) undeclared = g_ptr_array_copy (onnx->graph->outputs, NULL, NULL);
  TpuProtoField field;

  for (const guint8 *key = message.data; tpu_proto_take_field (&message, &field);
       key = message.data) {
    gboolean is_layer = field.number == ONNX_GRAPH_INPUT || field.number == ONNX_GRAPH_OUTPUT;

    if (field.number == ONNX_GRAPH_NODE)
      continue;
    if (is_layer || field.number == ONNX_GRAPH_INITIALIZER ||
        field.number == ONNX_GRAPH_VALUE_INFO) {
      guint name = field.number == ONNX_GRAPH_INITIALIZER ? ONNX_TENSOR_NAME : ONNX_VALUE_NAME;
      TpuGraphValue *value = tpu_onnx_graph_find (onnx, tpu_proto_get (field.bytes, name));

      if (!value || (!value->is_needed && (value->is_constant || value->maker)))
        continue;
      if (field.number == ONNX_GRAPH_OUTPUT)
        g_ptr_array_remove (undeclared, value);
      if (is_layer && !write_layer (graph, field.number, field.bytes, value))
        return FALSE;
      if (is_layer || tpu_graph_is_cut (value))
        continue;
    }
    g_byte_array_append (graph, key, message.data - key);
  }
  for (guint i = 0; i < undeclared->len; i++)
    write_new_output (onnx, graph, undeclared->pdata[i]);
  return TRUE;
}

static gboolean
read_and_resize (TpuOnnxGraph *onnx, GBytes *file, const TpuLayer *input, GError **error)
{
  const TpuProto model = tpu_proto_from_bytes (file);

  /* A file with a second graph is refused, since Protocol Buffers would merge that into the first.
   */
  if (model.size > G_MAXINT32 || tpu_proto_get_nth (model, ONNX_MODEL_GRAPH, 1).data) {
    tpu_graph_refuse (error, TPU_GRAPH_DAMAGED);
    return FALSE;
  }
  return tpu_onnx_graph_read (onnx, tpu_proto_get (model, ONNX_MODEL_GRAPH), error) &&
         tpu_graph_resize (onnx->graph,
                           tpu_onnx_graph_find (onnx, tpu_proto_from_string (input->name)),
                           &input->shape, error);
}

/* Returns: (transfer full) (nullable): @file with the graph of @onnx */
static GBytes *
write_model (TpuOnnxGraph *onnx, GBytes *file, GError **error)
{
  const TpuProto model = tpu_proto_from_bytes (file);
  TpuProto message = tpu_proto_get (model, ONNX_MODEL_GRAPH);
  g_autoptr (GByteArray) graph = g_byte_array_sized_new (message.size);

  /* Shapes that have become constants keep their names. */
  for (guint i = 0; i < onnx->graph->values->len; i++) {
    TpuGraphValue *value = onnx->graph->values->pdata[i];

    if (value->is_needed && value->is_new && value->id != 0)
      tpu_onnx_write_message (graph, ONNX_GRAPH_NODE, write_constant (onnx, value));
  }
  for (guint i = 0; i < onnx->graph->nodes->len; i++) {
    const TpuGraphNode *node = onnx->graph->nodes->pdata[i];

    if (node->is_needed)
      write_node (onnx, graph, node);
  }
  if (!write_values (onnx, graph, message)) {
    tpu_graph_refuse (error, TPU_GRAPH_MISDECLARED);
    return NULL;
  }
  return g_byte_array_free_to_bytes (
      tpu_onnx_replace_child (model, message, g_steal_pointer (&graph)));
}

GBytes *
tpu_onnx_resize (GBytes *file, const TpuLayer *input, GError **error)
{
  g_auto (TpuOnnxGraph) onnx = { 0 };

  return read_and_resize (&onnx, file, input, error) ? write_model (&onnx, file, error) : NULL;
}

static TpuLayer
describe (const TpuOnnxGraph *onnx, const TpuGraphValue *value)
{
  g_autofree gchar *name =
      tpu_proto_to_string (g_array_index (onnx->names, TpuProto, value->id - 1));
  TpuLayer layer = { g_intern_string (name), TPU_TYPE_FLOAT32, .shape.rank = value->rank };

  for (guint i = 0; i < value->rank; i++)
    layer.shape.dims[i] = value->axes[i].size;
  return layer;
}

/* Before operator set 13, a softmax spans all axes from its own to the last. */
static void
hide_old_softmaxes (const TpuGraph *graph)
{
  for (guint i = 0; i < graph->nodes->len; i++) {
    TpuGraphNode *node = graph->nodes->pdata[i];

    if (g_str_equal (node->name, "Softmax") && node->axis != -1 &&
        node->axis != tpu_graph_output (node, 0)->rank - 1)
      node->op = TPU_OP_UNKNOWN;
  }
}

GBytes *
tpu_onnx_split (GBytes *file, const TpuLayer *input, const TpuScores *scores, TpuTail **tail,
                GError **error)
{
  g_auto (TpuOnnxGraph) onnx = { 0 };
  TpuGraphValue *output;
  TpuStepTail *made;
  GBytes *trunk;

  if (tpu_onnx_is_quantised (file)) {
    tpu_graph_refuse (error, "it is quantised");
    return NULL;
  }
  if (!read_and_resize (&onnx, file, input, error))
    return NULL;
  /* The tail's steps are made for a graph at its own size. */
  if (tpu_graph_is_cut (tpu_onnx_graph_find (&onnx, tpu_proto_from_string (input->name)))) {
    tpu_graph_refuse (error, "its input has another size");
    return NULL;
  }
  if (tpu_onnx_file_get_opset (file, "ai.onnx") < 13)
    hide_old_softmaxes (onnx.graph);
  output = tpu_onnx_graph_find (&onnx, tpu_proto_from_string (scores->output));
  if (!(made = tpu_graph_split (onnx.graph, output, scores, error)))
    return NULL;
  if (!(trunk = write_model (&onnx, file, error))) {
    made->public.free (&made->public);
    return NULL;
  }
  made->public.output = describe (&onnx, output);
  for (guint i = 0; i < made->steps.given->len; i++) {
    const TpuLayer layer = describe (&onnx, made->steps.given->pdata[i]);

    g_array_append_val (made->public.inputs, layer);
  }
  *tail = &made->public;
  return trunk;
}
