/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-tflite-follow.h"

#include "tpu-tflite-operator.h"

#define PADDING_SAME 0

/* Each name has a space on both sides. SHAPE is left out: converters keep it only where a size is
 * free, and that size must not become a constant. */
static const struct {
  const gchar *names;
  TpuGraphOp op;
  guint first;
} operators[] = {
  { " DEQUANTIZE QUANTIZE ", TPU_OP_CONVERT, 0 },
  { " CAST ", TPU_OP_CAST, 0 },
  { " FLOOR ", TPU_OP_FLOOR, 0 },
  { " ABS CEIL COS ELU EXP GELU HARD_SWISH L2_NORMALIZATION LEAKY_RELU LOG LOG_SOFTMAX LOGICAL_NOT "
    "LOGISTIC NEG RELU RELU_0_TO_1 RELU_N1_TO_1 RELU6 ROUND RSQRT SIGN SIN SOFTMAX SQRT SQUARE "
    "TANH ",
    TPU_OP_UNARY, 0 },
  { " ADD ", TPU_OP_ADD, 0 },
  { " DIV FLOOR_DIV ", TPU_OP_DIVIDE, 0 },
  { " FLOOR_MOD ", TPU_OP_MODULO, 0 },
  { " ADD_N ATAN2 EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL LOGICAL_AND LOGICAL_OR MAXIMUM "
    "MINIMUM "
    "MUL NOT_EQUAL POW PRELU SELECT SELECT_V2 SQUARED_DIFFERENCE SUB ",
    TPU_OP_BROADCAST, 0 },
  { " BATCH_MATMUL ", TPU_OP_MATMUL, 0 },
  { " FULLY_CONNECTED ", TPU_OP_DENSE, 0 },
  { " MEAN REDUCE_MAX REDUCE_MIN ", TPU_OP_REDUCE, 0 },
  { " REDUCE_PROD SUM ", TPU_OP_SUM, 0 },
  { " CONV_2D ", TPU_OP_CONVOLVE, 0 },
  { " DEPTHWISE_CONV_2D ", TPU_OP_DEPTHWISE, 0 },
  { " AVERAGE_POOL_2D MAX_POOL_2D ", TPU_OP_POOL, 0 },
  { " TRANSPOSE_CONV ", TPU_OP_DECONVOLVE, 2 },
  { " MIRROR_PAD PAD PADV2 ", TPU_OP_PAD, 0 },
  { " RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR ", TPU_OP_RESIZE, 0 },
  { " SPACE_TO_DEPTH ", TPU_OP_SPACE_TO_DEPTH, 0 },
  { " DEPTH_TO_SPACE ", TPU_OP_DEPTH_TO_SPACE, 0 },
  { " RESHAPE ", TPU_OP_RESHAPE, 0 },
  { " SQUEEZE ", TPU_OP_SQUEEZE, 0 },
  { " EXPAND_DIMS ", TPU_OP_UNSQUEEZE, 0 },
  { " TRANSPOSE ", TPU_OP_TRANSPOSE, 0 },
  { " BROADCAST_TO ", TPU_OP_EXPAND, 0 },
  { " TILE ", TPU_OP_TILE, 0 },
  { " CONCATENATION ", TPU_OP_CONCAT, 0 },
  { " PACK ", TPU_OP_PACK, 0 },
  { " UNPACK ", TPU_OP_UNPACK, 0 },
  { " SPLIT ", TPU_OP_SPLIT, 1 },
  { " SPLIT_V ", TPU_OP_SPLIT, 0 },
  { " SLICE ", TPU_OP_SIZED_SLICE, 0 },
  { " STRIDED_SLICE ", TPU_OP_STRIDED_SLICE, 0 },
  { " TOPK_V2 ", TPU_OP_TOP_K, 0 },
  { " ARG_MAX ARG_MIN ", TPU_OP_ARG_MAX, 0 },
  { " WHERE ", TPU_OP_NON_ZERO, 0 },
  { " GATHER ", TPU_OP_GATHER, 0 },
  { " GATHER_ND ", TPU_OP_GATHER_ND, 0 },
};

static gint64
get_integer (TpuFlatTable options, guint field, guint fallback)
{
  return (gint32) tpu_flat_uint (options, field, 4, fallback);
}

static gboolean
get_flag (TpuFlatTable options, guint field)
{
  return tpu_flat_uint (options, field, 1, 0) != 0;
}

/* The options give the padding, the strides, and later the dilations or a pool's kernel. Each pair
 * has the width first. */
static void
read_windows (TpuGraphNode *node, TpuFlatTable options)
{
  guint dilations = node->op == TPU_OP_DEPTHWISE ? 6 : 5;
  gboolean dilates = node->op == TPU_OP_CONVOLVE || node->op == TPU_OP_DEPTHWISE;

  if (tpu_flat_uint (options, 0, 1, PADDING_SAME) == PADDING_SAME)
    node->padding = TPU_PADDING_SAME_UPPER;
  for (guint i = 0; i < 2; i++) {
    node->windows[i] = (TpuGraphWindow){
      .kernel = node->op == TPU_OP_POOL ? get_integer (options, 4 - i, 0) : 0,
      .stride = get_integer (options, 2 - i, 0),
      .dilation = dilates ? get_integer (options, dilations - i, 1) : 1,
    };
  }
}

/* Makes the list that @options start with the second input of @node. */
static void
read_list_option (TpuGraph *graph, TpuGraphNode *node, TpuFlatTable options)
{
  TpuShape list;

  if (tpu_tflite_read_shape (options, 0, &list))
    tpu_graph_set_input (node, 1, tpu_graph_add_list (graph, list.dims, list.rank));
  else
    node->op = TPU_OP_UNKNOWN;
}

static void
read_axis_input (TpuGraphNode *node, guint position)
{
  gint64 list[TPU_GRAPH_MAX_NUMBERS];

  if (tpu_graph_read_list (tpu_graph_input (node, position), list) == 1)
    node->axis = list[0];
  else
    node->op = TPU_OP_UNKNOWN;
}

/* The numbers are the places of the fields in each operator's table of options. */
static void
read_options (TpuGraph *graph, TpuGraphNode *node, TpuFlatTable options)
{
  switch (node->op) {
    case TPU_OP_CONVOLVE:
    case TPU_OP_DEPTHWISE:
    case TPU_OP_POOL:
    case TPU_OP_DECONVOLVE:
      read_windows (node, options);
      break;
    case TPU_OP_MATMUL:
      node->transposes[0] = get_flag (options, 0);
      node->transposes[1] = get_flag (options, 1);
      break;
    case TPU_OP_DENSE:
    case TPU_OP_REDUCE:
    case TPU_OP_SUM:
      node->keeps_axes = get_flag (options, node->op == TPU_OP_DENSE ? 2 : 0);
      break;
    case TPU_OP_RESIZE:
      node->aligns_corners =
          get_flag (options, g_str_equal (node->name, "RESIZE_BILINEAR") ? 2 : 0);
      break;
    case TPU_OP_SPACE_TO_DEPTH:
    case TPU_OP_DEPTH_TO_SPACE:
      node->factor = get_integer (options, 0, 0);
      break;
    case TPU_OP_RESHAPE:
    case TPU_OP_SQUEEZE:
      if (!tpu_graph_input (node, 1))
        read_list_option (graph, node, options);
      break;
    case TPU_OP_CONCAT:
    case TPU_OP_GATHER:
      node->axis = get_integer (options, 0, 0);
      if (node->op == TPU_OP_GATHER && get_integer (options, 1, 0) != 0)
        node->op = TPU_OP_UNKNOWN;
      break;
    case TPU_OP_PACK:
    case TPU_OP_UNPACK:
      node->axis = get_integer (options, 1, 0);
      break;
    case TPU_OP_SPLIT:
      read_axis_input (node, node->first == 1 ? 0 : 2);
      break;
    case TPU_OP_ARG_MAX:
      read_axis_input (node, 1);
      break;
    case TPU_OP_STRIDED_SLICE:
      node->start_mask = get_integer (options, 0, 0);
      node->end_mask = get_integer (options, 1, 0);
      node->ellipsis_mask = get_integer (options, 2, 0);
      node->new_axis_mask = get_integer (options, 3, 0);
      node->shrink_mask = get_integer (options, 4, 0);
      if (get_flag (options, 5))
        node->op = TPU_OP_UNKNOWN;
      break;
    default:
      node->axis = -1;
  }
}

/* Reads what is known of a tensor that no operator writes. */
static void
read_source (TpuGraph *graph, const TpuTfliteGraph *file, TpuFlatTable tensor, TpuGraphValue *value)
{
  TpuFlatTable buffer =
      tpu_flat_table_at (file->buffers, tpu_flat_uint (tensor, TENSOR_BUFFER, 4, 0));
  TpuFlatVector data = tpu_flat_vector (buffer, BUFFER_DATA, 1);
  guint64 at = tpu_flat_uint (buffer, BUFFER_OFFSET, 8, 0),
          size = tpu_flat_uint (buffer, BUFFER_SIZE, 8, 0);
  TpuFlatTable quantisation = tpu_flat_table (tensor, TENSOR_QUANTISATION);
  TpuDataType type;
  TpuShape shape;

  if (tpu_tflite_read_shape (tensor, TENSOR_SHAPE, &shape))
    tpu_graph_set_shape (value, &shape);
  if (data.length > 0) {
    at = data.at;
    size = data.length;
  }
  value->is_constant = tpu_tflite_is_constant (file, tensor);

  /* A constant that is sparse, or has a scale for each channel, is not cut. */
  if (value->is_constant && at <= tensor.size && size <= tensor.size - at &&
      tpu_tflite_read_type (tensor, &type) && !tpu_flat_table (tensor, TENSOR_SPARSITY).data &&
      tpu_flat_vector (quantisation, QUANTISATION_SCALE, 4).length <= 1)
    tpu_graph_set_data (graph, value, type, tensor.data + at, size);
}

/* Appends to @to the values of the tensors in @list. @values has that of each tensor met so far.
 * @maker: (nullable): the node that writes them */
static gboolean
list_values (TpuGraph *graph, const TpuTfliteGraph *file, TpuGraphValue **values,
             TpuFlatVector list, TpuGraphNode *maker, GPtrArray *to)
{
  /* Operators may share a list, so this counts it each time. */
  graph->spent += list.length * sizeof (gpointer);
  for (guint i = 0; i < list.length; i++) {
    guint index = tpu_tflite_get_index (list, i);

    if (index == TPU_TFLITE_NO_TENSOR && !maker && to != graph->outputs) {
      g_ptr_array_add (to, NULL);
      continue;
    }
    if (index >= file->tensors.length || (maker && values[index]) || tpu_graph_is_overspent (graph))
      return FALSE;
    if (!values[index]) {
      values[index] = tpu_graph_add_value (graph);
      values[index]->id = (gsize) index + 1;
      values[index]->maker = maker;
      if (!maker)
        read_source (graph, file, tpu_flat_table_at (file->tensors, index), values[index]);
    }
    g_ptr_array_add (to, values[index]);
  }
  return TRUE;
}

static gboolean
read_node (TpuGraph *graph, const TpuTfliteGraph *file, TpuGraphValue **values, guint index)
{
  TpuFlatTable op = tpu_flat_table_at (file->operators, index);
  gchar *name = tpu_tflite_name_operator (tpu_tflite_get_builtin (file, op));
  TpuGraphNode *node =
      tpu_graph_add_node (graph, TPU_OP_UNKNOWN, name ? name : "?", (gsize) index + 1);
  g_autofree gchar *word = g_strconcat (" ", node->name, " ", NULL);

  g_ptr_array_add (graph->memory, name);
  if (!list_values (graph, file, values, tpu_flat_vector (op, OPERATOR_INPUTS, 4), NULL,
                    node->inputs) ||
      !list_values (graph, file, values, tpu_flat_vector (op, OPERATOR_OUTPUTS, 4), node,
                    node->outputs))
    return FALSE;

  for (guint i = 0; i < G_N_ELEMENTS (operators) && !node->op; i++) {
    if (strstr (operators[i].names, word)) {
      node->op = operators[i].op;
      node->first = operators[i].first;
    }
  }
  node->channels_last = TRUE;
  node->type = TPU_TYPE_BOOL;
  read_options (graph, node, tpu_flat_table (op, OPERATOR_OPTIONS));
  return !tpu_graph_is_overspent (graph);
}

TpuGraph *
tpu_tflite_follow (const TpuTfliteGraph *file)
{
  g_autoptr (TpuGraph) graph = tpu_graph_new (TPU_TYPE_INT32, FALSE);
  g_autofree TpuGraphValue **values = g_new0 (TpuGraphValue *, file->tensors.length);

  for (guint i = 0; i < file->operators.length; i++) {
    if (!read_node (graph, file, values, i))
      return NULL;
  }
  if (!list_values (graph, file, values, file->outputs, NULL, graph->outputs))
    return NULL;
  return g_steal_pointer (&graph);
}
