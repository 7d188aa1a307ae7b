/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Turns operators into steps. Their layouts and the names of their activations are ONNX's. */

#include "tpu-tail-steps.h"

#include "tpu-graph-axis.h"

/* This also bounds how deep a run recurses. */
#define MOST_COST 256
#define MOST_NUMBERS (64 << 20)

static const struct {
  const gchar *name;
  TpuGraphOp op;
  TpuStepKind kind;
  guint n_operands; /* 0 for all of the inputs */
} kinds[] = {
  { NULL, TPU_OP_COPY, TPU_STEP_VIEW, 1 },
  { NULL, TPU_OP_RESHAPE, TPU_STEP_VIEW, 1 },
  { NULL, TPU_OP_FLATTEN, TPU_STEP_VIEW, 1 },
  { NULL, TPU_OP_SQUEEZE, TPU_STEP_VIEW, 1 },
  { NULL, TPU_OP_UNSQUEEZE, TPU_STEP_VIEW, 1 },
  { NULL, TPU_OP_TRANSPOSE, TPU_STEP_VIEW, 1 },
  { NULL, TPU_OP_SPLIT, TPU_STEP_VIEW, 1 },
  { NULL, TPU_OP_SLICE, TPU_STEP_VIEW, 1 },
  { "Concat", TPU_OP_CONCAT, TPU_STEP_CONCAT, 0 },
  { "Sigmoid", TPU_OP_UNARY, TPU_STEP_SIGMOID, 1 },
  { "Relu", TPU_OP_UNARY, TPU_STEP_RELU, 1 },
  { "Softmax", TPU_OP_UNARY, TPU_STEP_SOFTMAX, 1 },
  { NULL, TPU_OP_ADD, TPU_STEP_ADD, 2 },
  { NULL, TPU_OP_SUBTRACT, TPU_STEP_SUBTRACT, 2 },
  { NULL, TPU_OP_MULTIPLY, TPU_STEP_MULTIPLY, 2 },
  { NULL, TPU_OP_DIVIDE, TPU_STEP_DIVIDE, 2 },
  { "Pow", TPU_OP_BROADCAST, TPU_STEP_POWER, 2 },
  { "Conv", TPU_OP_CONVOLVE, TPU_STEP_CONVOLVE, 1 },
};

static void
step_free (gpointer data)
{
  TpuStep *step = data;

  g_free (step->operands);
  g_free (step->numbers);
  g_free (step);
}

void
tpu_steps_init (TpuSteps *steps)
{
  *steps = (TpuSteps){ .steps = g_ptr_array_new_with_free_func (step_free),
                       .by_value = g_hash_table_new (NULL, NULL),
                       .given = g_ptr_array_new () };
}

void
tpu_steps_clear (TpuSteps *steps)
{
  g_clear_pointer (&steps->steps, g_ptr_array_unref);
  g_clear_pointer (&steps->by_value, g_hash_table_unref);
  g_clear_pointer (&steps->given, g_ptr_array_unref);
}

static gboolean
has_floats (const TpuGraphValue *value)
{
  return value && value->data && value->type == TPU_TYPE_FLOAT32;
}

static gboolean
has_elements (const TpuGraphValue *value)
{
  return value && value->has_shape && tpu_graph_count (value) > 0;
}

static gboolean
is_plain_convolution (const TpuGraphNode *node)
{
  const TpuGraphValue *in = tpu_graph_input (node, 0), *out = tpu_graph_output (node, 0);
  const TpuGraphValue *weights = tpu_graph_input (node, 1), *bias = tpu_graph_input (node, 2);

  for (guint i = 0; i < 2; i++) {
    if (node->windows[i].stride != 1 || node->windows[i].dilation != 1 ||
        node->windows[i].before < 0)
      return FALSE;
  }
  return node->inputs->len <= 3 && node->factor == 1 && node->padding == TPU_PADDING_GIVEN &&
         in->rank == 4 && out->rank == 4 && in->axes[0].size == 1 && has_floats (weights) &&
         weights->rank == 4 && weights->axes[0].size == out->axes[1].size &&
         weights->axes[1].size == in->axes[1].size &&
         (!bias || (has_floats (bias) && tpu_graph_count (bias) == out->axes[1].size));
}

static guint
count_operands (const TpuGraphNode *node, TpuStepKind *kind)
{
  for (guint i = 0; i < G_N_ELEMENTS (kinds); i++) {
    if (kinds[i].op == node->op && (!kinds[i].name || g_str_equal (kinds[i].name, node->name))) {
      *kind = kinds[i].kind;
      return kinds[i].n_operands ? kinds[i].n_operands : node->inputs->len;
    }
  }
  return 0;
}

gboolean
tpu_steps_can_add (const TpuGraphNode *node, TpuStepKind *kind)
{
  const guint count = count_operands (node, kind);
  gint64 list[TPU_GRAPH_MAX_NUMBERS];
  guint along;

  if (count == 0)
    return FALSE;
  for (guint i = 0; i < node->outputs->len; i++) {
    if (!has_elements (tpu_graph_output (node, i)) || tpu_graph_output (node, i)->is_constant)
      return FALSE;
  }
  for (guint i = 0; i < count; i++) {
    const TpuGraphValue *value = tpu_graph_input (node, i);

    if (!has_elements (value) || (value->data ? !has_floats (value) : !value->maker))
      return FALSE;
  }
  for (gint i = node->op == TPU_OP_SLICE ? tpu_graph_read_list (tpu_graph_input (node, 4), list)
                                         : 0;
       i-- > 0;) {
    if (list[i] != 1)
      return FALSE;
  }
  /* An axis of 0 is also what a softmax without one is read as. */
  if (*kind == TPU_STEP_SOFTMAX)
    return node->axis != 0 && tpu_axis_find (node->axis, tpu_graph_input (node, 0)->rank, &along);
  if (*kind == TPU_STEP_CONVOLVE)
    return is_plain_convolution (node);
  return *kind == TPU_STEP_VIEW || count == node->inputs->len;
}

static gfloat
read_float (const TpuGraphValue *value, gsize index)
{
  guint32 bits;
  gfloat number;

  memcpy (&bits, value->data + index * sizeof bits, sizeof bits);
  bits = GUINT32_FROM_LE (bits);
  memcpy (&number, &bits, sizeof number);
  return number;
}

static TpuStep *
add_step (TpuSteps *steps, const TpuGraphValue *value, TpuStepKind kind)
{
  TpuStep *step = g_new0 (TpuStep, 1);

  step->kind = kind;
  step->cost = 1;
  g_ptr_array_add (steps->steps, step);
  g_hash_table_insert (steps->by_value, (gpointer) value, step);
  return step;
}

const TpuStep *
tpu_steps_get (TpuSteps *steps, TpuGraphValue *value)
{
  TpuStep *step = g_hash_table_lookup (steps->by_value, value);

  if (step)
    return step;
  step = add_step (steps, value, value->data ? TPU_STEP_CONSTANT : TPU_STEP_GIVEN);
  if (value->data) {
    const gsize count = tpu_graph_count (value);

    step->numbers = g_new (gfloat, count);
    for (gsize i = 0; i < count; i++)
      step->numbers[i] = read_float (value, i);
  } else {
    step->input = steps->given->len;
    g_ptr_array_add (steps->given, value);
  }
  return step;
}

/* Returns: how far apart the neighbours along @axis of @value lie */
static guint
get_stride (const TpuGraphValue *value, guint axis)
{
  guint stride = 1;

  while (++axis < value->rank)
    stride *= value->axes[axis].size;
  return stride;
}

/* Adds the next axis outwards. Axes that continue each other become one, which saves divisions. */
static void
add_axis (TpuOperand *operand, guint size, guint stride)
{
  const guint last = operand->rank - 1;

  if (size == 1)
    return;
  if (operand->rank > 0 && stride == operand->sizes[last] * operand->strides[last]) {
    operand->sizes[last] *= size;
  } else {
    operand->sizes[operand->rank] = size;
    operand->strides[operand->rank++] = stride;
  }
}

/* Returns: the element of its operand at which output @position of a slice or a split starts */
static guint
find_start (const TpuGraphNode *node, guint position)
{
  const TpuGraphValue *in = tpu_graph_input (node, 0);
  gint64 starts[TPU_GRAPH_MAX_NUMBERS], axes[TPU_GRAPH_MAX_NUMBERS];
  guint offset = 0, along = 0;
  gboolean has_axes;

  if (node->op == TPU_OP_SPLIT) {
    tpu_axis_find (node->axis, in->rank, &along);
    while (position-- > 0)
      offset += tpu_graph_output (node, position)->axes[along].size;
    return offset * get_stride (in, along);
  }
  has_axes = tpu_graph_read_list (tpu_graph_input (node, 3), axes) > 0;
  for (gint i = tpu_graph_read_list (tpu_graph_input (node, 1), starts); i-- > 0;) {
    tpu_axis_find (has_axes ? axes[i] : i, in->rank, &along);
    offset +=
        MAX (starts[i] + (starts[i] < 0 ? in->axes[along].size : 0), 0) * get_stride (in, along);
  }
  return offset;
}

/* Sets how output @position of @node reads @in. */
static void
map_operand (TpuOperand *operand, const TpuGraphNode *node, const TpuGraphValue *in, guint position)
{
  const TpuGraphValue *out = tpu_graph_output (node, position);
  const gboolean is_part = node->op == TPU_OP_SLICE || node->op == TPU_OP_SPLIT;
  gint64 order[TPU_GRAPH_MAX_NUMBERS];
  const gboolean has_order =
      node->op == TPU_OP_TRANSPOSE && tpu_graph_read_list (tpu_graph_input (node, 1), order) > 0;

  if (node->op != TPU_OP_TRANSPOSE && tpu_graph_count (in) == tpu_graph_count (out)) {
    add_axis (operand, tpu_graph_count (out), 1);
    return;
  }
  operand->offset = is_part ? find_start (node, position) : 0;
  for (guint axis = out->rank; axis-- > 0;) {
    /* An operand that is broadcast may lack the first axes. */
    guint along = axis + in->rank - out->rank;

    if (node->op == TPU_OP_TRANSPOSE)
      tpu_axis_find (has_order ? order[axis] : out->rank - 1 - axis, in->rank, &along);
    add_axis (operand, out->axes[axis].size,
              along < in->rank && in->axes[along].size > 1 ? get_stride (in, along) : 0);
  }
}

/* Returns: the number of the first of the lines that @count elements make */
static guint
reserve_lines (TpuSteps *steps, gsize count, guint length)
{
  const gsize first = steps->n_lines;

  steps->n_lines += count / length;
  steps->n_numbers += count;
  return first;
}

static void
read_convolution (TpuSteps *steps, TpuStep *step, const TpuGraphNode *node)
{
  const TpuGraphValue *in = tpu_graph_input (node, 0), *weights = tpu_graph_input (node, 1);
  const TpuGraphValue *bias = tpu_graph_input (node, 2);
  const gsize depth = in->axes[1].size, taps = weights->axes[2].size * weights->axes[3].size;
  const gsize block_size = (1 + taps * depth) * TPU_STEP_BLOCK;

  step->across = tpu_graph_output (node, 0)->axes[3].size;
  for (guint i = 0; i < 2; i++) {
    step->input_size[i] = in->axes[2 + i].size;
    step->kernel[i] = weights->axes[2 + i].size;
    step->padding[i] = node->windows[i].before;
  }
  step->first_input_line = reserve_lines (steps, tpu_graph_count (in), depth);
  step->numbers =
      g_new0 (gfloat, (step->length + TPU_STEP_BLOCK - 1) / TPU_STEP_BLOCK * block_size);
  for (gsize channel = 0, from = 0; channel < step->length; channel++) {
    gfloat *to = step->numbers + channel / TPU_STEP_BLOCK * block_size + channel % TPU_STEP_BLOCK;

    *to = bias ? read_float (bias, channel) : 0;
    for (gsize i = 0; i < depth; i++) {
      for (gsize tap = 0; tap < taps; tap++)
        to[(1 + tap * depth + i) * TPU_STEP_BLOCK] = read_float (weights, from++);
    }
  }
}

static gboolean
add_output (TpuSteps *steps, const TpuGraphNode *node, guint position)
{
  const TpuGraphValue *out = tpu_graph_output (node, position);
  TpuStepKind kind = TPU_STEP_VIEW;
  const guint count = count_operands (node, &kind);
  const gboolean has_lines = kind == TPU_STEP_SOFTMAX || kind == TPU_STEP_CONVOLVE;
  TpuStep *step = add_step (steps, out, kind);
  guint along = 0;

  if (has_lines || kind == TPU_STEP_CONCAT) {
    tpu_axis_find (kind == TPU_STEP_CONVOLVE ? 1 : node->axis, out->rank, &along);
    step->length = out->axes[along].size;
    step->inner = get_stride (out, along);
  }
  step->operands = g_new0 (TpuOperand, count);
  for (guint i = 0; i < count; i++) {
    TpuGraphValue *in = tpu_graph_input (node, i);
    TpuOperand *operand = &step->operands[i];

    operand->step = tpu_steps_get (steps, in);
    if (step->length > 0)
      operand->length = in->axes[along].size;
    else
      map_operand (operand, node, in, position);
    step->cost = kind == TPU_STEP_CONCAT ? MAX (step->cost, operand->step->cost + 1)
                                         : step->cost + operand->step->cost;
  }
  if (has_lines)
    step->first_line = reserve_lines (steps, tpu_graph_count (out), step->length);
  if (kind == TPU_STEP_CONVOLVE)
    read_convolution (steps, step, node);
  return step->cost <= MOST_COST && steps->n_numbers <= MOST_NUMBERS;
}

gboolean
tpu_steps_add (TpuSteps *steps, const TpuGraphNode *node)
{
  for (guint i = 0; i < node->outputs->len; i++) {
    if (!add_output (steps, node, i))
      return FALSE;
  }
  return TRUE;
}
