/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-onnx-operators.h"

#include "base/tpu-onnx-schema.h"

/* Each name has a space on both sides. Those that start with QLinear are mostly ONNX Runtime's. */
static const struct {
  const gchar *names;
  TpuGraphOp op;
  guint first, step;
  gint axis; /* without the attribute */
} operators[] = {
  { " Constant ", TPU_OP_CONSTANT, 0, 1, 0 },
  { " Identity Dropout ", TPU_OP_COPY, 0, 1, 0 },
  { " Cast ", TPU_OP_CAST, 0, 1, 0 },
  { " Floor ", TPU_OP_FLOOR, 0, 1, 0 },
  { " Abs Acos Asin Atan Ceil Celu Clip Cos Cosh Elu Erf Exp FastGelu Gelu HardSigmoid HardSwish "
    "IsInf IsNaN LeakyRelu Log LogSoftmax LpNormalization LRN Mish Neg Not QLinearLeakyRelu "
    "QLinearSigmoid QLinearSoftmax QuickGelu Reciprocal Relu Round Selu Sigmoid Sign Sin Sinh "
    "Softmax Softplus Softsign Sqrt Swish Tan Tanh ThresholdedRelu ",
    TPU_OP_UNARY, 0, 1, 0 },
  { " BatchNormalization DequantizeLinear GroupNormalization InstanceNormalization QuantizeLinear ",
    TPU_OP_CHANNELWISE, 0, 1, 1 },
  { " LayerNormalization RMSNormalization ", TPU_OP_CHANNELWISE, 0, 1, -1 },
  { " DynamicQuantizeLinear ", TPU_OP_DYNAMIC_QUANTISE, 0, 1, 0 },
  { " Add ", TPU_OP_ADD, 0, 1, 0 },
  { " Sub ", TPU_OP_SUBTRACT, 0, 1, 0 },
  { " Mul ", TPU_OP_MULTIPLY, 0, 1, 0 },
  { " Div ", TPU_OP_DIVIDE, 0, 1, 0 },
  { " Mod ", TPU_OP_MODULO, 0, 1, 0 },
  { " Equal ", TPU_OP_EQUAL, 0, 1, 0 },
  { " Where ", TPU_OP_WHERE, 0, 1, 0 },
  { " And Greater GreaterOrEqual Less LessOrEqual Max Mean Min Or Pow PRelu Sum Xor ",
    TPU_OP_BROADCAST, 0, 1, 0 },
  { " QLinearAdd QLinearMul ", TPU_OP_BROADCAST, 0, 3, 0 },
  { " Gemm MatMul MatMulInteger ", TPU_OP_MATMUL, 0, 1, 0 },
  { " QGemm QLinearMatMul ", TPU_OP_MATMUL, 0, 3, 0 },
  { " ReduceMax ReduceMean ReduceMin ", TPU_OP_REDUCE, 0, 1, 0 },
  { " ReduceL1 ReduceL2 ReduceProd ReduceSum ReduceSumSquare ", TPU_OP_SUM, 0, 1, 0 },
  { " GlobalAveragePool GlobalMaxPool QLinearGlobalAveragePool ", TPU_OP_GLOBAL_POOL, 0, 1, 0 },
  { " Conv ConvInteger ", TPU_OP_CONVOLVE, 0, 1, 0 },
  { " QLinearConv ", TPU_OP_CONVOLVE, 0, 3, 0 },
  { " AveragePool MaxPool QLinearAveragePool ", TPU_OP_POOL, 0, 1, 0 },
  { " ConvTranspose ", TPU_OP_DECONVOLVE, 0, 1, 0 },
  { " Pad ", TPU_OP_PAD, 0, 1, 0 },
  { " Resize Upsample ", TPU_OP_RESIZE, 0, 1, 0 },
  { " SpaceToDepth ", TPU_OP_SPACE_TO_DEPTH, 0, 1, 0 },
  { " DepthToSpace ", TPU_OP_DEPTH_TO_SPACE, 0, 1, 0 },
  { " Shape ", TPU_OP_SHAPE, 0, 1, 0 },
  { " ConstantOfShape ", TPU_OP_FILL, 0, 1, 0 },
  { " Range ", TPU_OP_RANGE, 0, 1, 0 },
  { " Reshape ", TPU_OP_RESHAPE, 0, 1, 0 },
  { " Flatten ", TPU_OP_FLATTEN, 0, 1, 1 },
  { " Squeeze ", TPU_OP_SQUEEZE, 0, 1, 0 },
  { " Unsqueeze ", TPU_OP_UNSQUEEZE, 0, 1, 0 },
  { " Transpose ", TPU_OP_TRANSPOSE, 0, 1, 0 },
  { " Expand ", TPU_OP_EXPAND, 0, 1, 0 },
  { " Tile ", TPU_OP_TILE, 0, 1, 0 },
  { " Concat ", TPU_OP_CONCAT, 0, 1, 0 },
  { " QLinearConcat ", TPU_OP_CONCAT, 2, 3, 0 },
  { " Split ", TPU_OP_SPLIT, 0, 1, 0 },
  { " Slice ", TPU_OP_SLICE, 0, 1, 0 },
  { " TopK ", TPU_OP_TOP_K, 0, 1, -1 },
  { " ArgMax ArgMin ", TPU_OP_ARG_MAX, 0, 1, 0 },
  { " NonZero ", TPU_OP_NON_ZERO, 0, 1, 0 },
  { " NonMaxSuppression ", TPU_OP_SUPPRESS, 0, 1, 0 },
  { " Gather ", TPU_OP_GATHER, 0, 1, 0 },
  { " GatherElements ", TPU_OP_GATHER_ELEMENTS, 0, 1, 0 },
  { " GatherND ", TPU_OP_GATHER_ND, 0, 1, 0 },
};

static const struct {
  const gchar *name;
  TpuGraphOp op;
  guint position;
} settings[] = {
  { "axes", TPU_OP_REDUCE, 1 },    { "axes", TPU_OP_SUM, 1 },       { "axes", TPU_OP_SQUEEZE, 1 },
  { "axes", TPU_OP_UNSQUEEZE, 1 }, { "perm", TPU_OP_TRANSPOSE, 1 }, { "split", TPU_OP_SPLIT, 1 },
  { "starts", TPU_OP_SLICE, 1 },   { "ends", TPU_OP_SLICE, 2 },     { "axes", TPU_OP_SLICE, 3 },
  { "pads", TPU_OP_PAD, 1 },       { "k", TPU_OP_TOP_K, 1 },
};

/* If one of these attributes is a list, or a number other than 0, no rule can follow its operator.
 */
static const gchar *const unknown_attributes[] = {
  "batch_dims", "block_size", "broadcast", "channels_last", "output_shape",
};

GArray *
tpu_onnx_read_integers (TpuProto message, guint number)
{
  GArray *list = g_array_new (FALSE, FALSE, sizeof (gint64));
  TpuProto bytes;
  guint64 value;

  while (tpu_proto_take (&message, number, &bytes)) {
    while (tpu_proto_take_varint (&bytes, &value))
      g_array_append_val (list, value);
  }
  return list;
}

TpuProto
tpu_onnx_find_attribute (TpuProto node, const gchar *name)
{
  return tpu_proto_find (node, ONNX_NODE_ATTRIBUTE, ONNX_ATTRIBUTE_NAME,
                         tpu_proto_from_string (name));
}

gboolean
tpu_onnx_has_subgraph (TpuProto node)
{
  TpuProto attribute;

  while (tpu_proto_take (&node, ONNX_NODE_ATTRIBUTE, &attribute)) {
    if (tpu_proto_get (attribute, ONNX_ATTRIBUTE_GRAPH).data ||
        tpu_proto_get (attribute, ONNX_ATTRIBUTE_GRAPHS).data)
      return TRUE;
  }
  return FALSE;
}

guint
tpu_onnx_find_setting (const TpuGraphNode *node, TpuProto attribute)
{
  for (guint i = 0; i < G_N_ELEMENTS (settings); i++) {
    if (settings[i].op == node->op &&
        tpu_proto_is (tpu_proto_get (attribute, ONNX_ATTRIBUTE_NAME), settings[i].name))
      return settings[i].position;
  }
  return 0;
}

static gint64
get_integer (TpuProto node, const gchar *name, gint64 fallback)
{
  TpuProto attribute = tpu_onnx_find_attribute (node, name);

  return attribute.data ? tpu_proto_get_int (attribute, ONNX_ATTRIBUTE_INT) : fallback;
}

/* A list of paddings has those in front, and then in its second half those behind. */
static gint64
get_element (TpuProto node, const gchar *name, guint index, gboolean of_second_half,
             gint64 fallback)
{
  g_autoptr (GArray) list =
      tpu_onnx_read_integers (tpu_onnx_find_attribute (node, name), ONNX_ATTRIBUTE_INTS);

  index += of_second_half ? list->len / 2 : 0;
  return index < list->len ? CLAMP (g_array_index (list, gint64, index), G_MININT32, G_MAXINT32)
                           : fallback;
}

static TpuProto
get_text (TpuProto node, const gchar *name)
{
  return tpu_proto_get (tpu_onnx_find_attribute (node, name), ONNX_ATTRIBUTE_STRING);
}

static void
read_windows (TpuGraphNode *node, TpuProto message)
{
  TpuProto padding = get_text (message, "auto_pad");

  for (guint i = 0; i < 2; i++) {
    node->windows[i] = (TpuGraphWindow){
      .kernel = get_element (message, "kernel_shape", i, FALSE, 0),
      .stride = get_element (message, "strides", i, FALSE, 1),
      .dilation = get_element (message, "dilations", i, FALSE, 1),
      .before = get_element (message, "pads", i, FALSE, 0),
      .after = get_element (message, "pads", i, TRUE, 0) -
               get_element (message, "output_padding", i, FALSE, 0),
    };
  }
  if (tpu_proto_is (padding, "SAME_UPPER"))
    node->padding = TPU_PADDING_SAME_UPPER;
  else if (tpu_proto_is (padding, "SAME_LOWER"))
    node->padding = TPU_PADDING_SAME_LOWER;
  node->rounds_up = get_integer (message, "ceil_mode", 0) != 0;
  node->factor = get_integer (message, "group", 1);
}

static void
read_settings (TpuGraph *graph, TpuGraphNode *node, TpuProto message)
{
  TpuProto attribute;
  guint position;

  while (tpu_proto_take (&message, ONNX_NODE_ATTRIBUTE, &attribute)) {
    if ((position = tpu_onnx_find_setting (node, attribute))) {
      g_autoptr (GArray) list = tpu_onnx_read_integers (
          attribute, node->op == TPU_OP_TOP_K ? ONNX_ATTRIBUTE_INT : ONNX_ATTRIBUTE_INTS);

      tpu_graph_set_input (node, position,
                           tpu_graph_add_list (graph, (const gint64 *) list->data, list->len));
    }
  }
}

static gboolean
is_understood (const TpuGraphNode *node, TpuProto message)
{
  TpuProto domain = tpu_proto_get (message, ONNX_NODE_DOMAIN), attribute;

  if (domain.size > 0 && !tpu_proto_is (domain, "ai.onnx") &&
      !tpu_proto_is (domain, "com.microsoft"))
    return FALSE;
  for (TpuProto rest = message; tpu_proto_take (&rest, ONNX_NODE_ATTRIBUTE, &attribute);) {
    TpuProto name = tpu_proto_get (attribute, ONNX_ATTRIBUTE_NAME);

    for (guint i = 0; i < G_N_ELEMENTS (unknown_attributes); i++) {
      if (tpu_proto_is (name, unknown_attributes[i]) &&
          (tpu_proto_get_int (attribute, ONNX_ATTRIBUTE_INT) != 0 ||
           tpu_proto_get (attribute, ONNX_ATTRIBUTE_INTS).data))
        return FALSE;
    }
  }

  switch (node->op) {
    case TPU_OP_REDUCE:
    case TPU_OP_SUM:
      return tpu_graph_input (node, 1) || !get_integer (message, "noop_with_empty_axes", 0);
    case TPU_OP_DECONVOLVE:
      return node->padding == TPU_PADDING_GIVEN;
    case TPU_OP_RESIZE:
      return !tpu_onnx_find_attribute (message, "axes").data &&
             !tpu_proto_is (get_text (message, "coordinate_transformation_mode"),
                            "tf_crop_and_resize") &&
             !tpu_proto_is (get_text (message, "keep_aspect_ratio_policy"), "not_larger") &&
             !tpu_proto_is (get_text (message, "keep_aspect_ratio_policy"), "not_smaller");
    default:
      return TRUE;
  }
}

void
tpu_onnx_read_operator (TpuGraph *graph, TpuGraphNode *node, TpuProto message)
{
  g_autofree gchar *word = g_strconcat (" ", node->name, " ", NULL);

  for (guint i = 0; i < G_N_ELEMENTS (operators) && !node->op; i++) {
    if (strstr (operators[i].names, word)) {
      node->op = operators[i].op;
      node->first = operators[i].first;
      node->step = operators[i].step;
      node->axis = get_integer (message, "axis", operators[i].axis);
    }
  }

  switch (node->op) {
    case TPU_OP_CONVOLVE:
    case TPU_OP_POOL:
    case TPU_OP_DECONVOLVE:
      read_windows (node, message);
      break;
    case TPU_OP_MATMUL:
      node->transposes[0] = get_integer (message, "transA", 0) != 0;
      node->transposes[1] = get_integer (message, "transB", 0) != 0;
      break;
    case TPU_OP_RESIZE:
      node->aligns_corners =
          tpu_proto_is (get_text (message, "coordinate_transformation_mode"), "align_corners");
      break;
    case TPU_OP_SHAPE:
      node->axis = get_integer (message, "start", 0);
      node->end_axis = get_integer (message, "end", TPU_MAX_RANK);
      break;
    default:
      node->keeps_axes = get_integer (message, "keepdims", 1) != 0;
      node->factor = get_integer (message, "blocksize", 0);
  }
  read_settings (graph, node, message);
  if (!is_understood (node, message))
    node->op = TPU_OP_UNKNOWN;
}
