/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-graph-fold.h"

#include <math.h>

/* Returns: element @index of an input, which is a list or a scalar; NAN if there is none */
static gdouble
get (const TpuGraphNode *node, guint position, gdouble index)
{
  const TpuGraphValue *value = tpu_graph_input (node, position);

  if (!value)
    return NAN;

  gdouble count = (gdouble) tpu_graph_count (value);
  if (count == 1)
    return value->numbers[0];
  index += index < 0 ? count : 0;
  return index >= 0 && index < count ? value->numbers[(gint) index] : NAN;
}

static gdouble
get_joined (const TpuGraphNode *node, gint64 index)
{
  const TpuGraphValue *value;

  for (guint i = 0; (value = tpu_graph_input (node, i)); i++) {
    if (index < tpu_graph_count (value))
      return value->numbers[index];
    index -= tpu_graph_count (value);
  }
  return NAN;
}

static gdouble
get_sliced (const TpuGraphNode *node, guint steps, gdouble index)
{
  gdouble count = (gdouble) tpu_graph_count (tpu_graph_input (node, 0));
  gdouble start = node->start_mask ? 0 : get (node, 1, 0);

  if (tpu_graph_input (node, steps) && get (node, steps, 0) != 1)
    return NAN;
  return get (node, 0, (start < 0 ? MAX (start + count, 0) : start) + index);
}

/* Returns: element @index of the output, or NAN */
static gdouble
compute (const TpuGraphNode *node, gint index)
{
  gdouble a = get (node, 0, index), b = get (node, 1, index);

  switch (node->op) {
    case TPU_OP_COPY:
    case TPU_OP_CAST:
    case TPU_OP_RESHAPE:
    case TPU_OP_FLATTEN:
    case TPU_OP_SQUEEZE:
    case TPU_OP_UNSQUEEZE:
    case TPU_OP_EXPAND:
      return a;
    case TPU_OP_FLOOR:
      return floor (a);
    case TPU_OP_ADD:
      return a + b;
    case TPU_OP_SUBTRACT:
      return a - b;
    case TPU_OP_MULTIPLY:
      return a * b;
    /* The formats round negative numbers in different ways. */
    case TPU_OP_DIVIDE:
      return a >= 0 && b > 0 ? a / b : NAN;
    case TPU_OP_MODULO:
      return a >= 0 && b > 0 ? fmod (a, b) : NAN;
    case TPU_OP_EQUAL:
      return a == b;
    case TPU_OP_WHERE:
      return a != 0 ? b : get (node, 2, index);
    case TPU_OP_FILL:
      return b;
    case TPU_OP_GATHER:
      return get (node, 0, b);
    case TPU_OP_CONCAT:
    case TPU_OP_PACK:
      return get_joined (node, index);
    case TPU_OP_SLICE:
      return get_sliced (node, 4, index);
    case TPU_OP_SIZED_SLICE:
    case TPU_OP_STRIDED_SLICE:
      return get_sliced (node, 3, index);
    default:
      return NAN;
  }
}

static TpuDataType
get_type (const TpuGraphNode *node)
{
  if (node->op == TPU_OP_CAST)
    return node->type;
  if (node->op == TPU_OP_EQUAL)
    return TPU_TYPE_INT32;

  const TpuGraphValue *value =
      tpu_graph_input (node, node->op == TPU_OP_WHERE || node->op == TPU_OP_FILL);
  return value ? value->type : TPU_TYPE_BOOL;
}

void
tpu_graph_fold (TpuGraph *graph, const TpuGraphNode *node)
{
  TpuGraphValue *out = tpu_graph_output (node, 0);
  TpuDataType type = get_type (node);
  gint64 count = tpu_graph_count (out);
  gdouble numbers[TPU_GRAPH_MAX_NUMBERS];

  if (!out->has_shape || out->numbers || out->rank > 1 || count > TPU_GRAPH_MAX_NUMBERS ||
      node->step > 1 || !tpu_graph_input (node, 0) ||
      (type != TPU_TYPE_FLOAT32 && type != TPU_TYPE_INT32 && type != TPU_TYPE_INT64))
    return;
  for (guint i = 0; i < node->inputs->len; i++) {
    const TpuGraphValue *value = tpu_graph_input (node, i);

    if (value && (!value->numbers || value->rank > 1))
      return;
  }

  for (gint i = 0; i < count; i++) {
    gdouble number = compute (node, i);

    if (!(fabs (number) <= (gdouble) G_MAXINT64))
      return;
    numbers[i] = type == TPU_TYPE_FLOAT32 ? (gfloat) number : trunc (number);
  }
  out->type = type;
  out->numbers = memcpy (tpu_graph_allocate (graph, count * sizeof *numbers), numbers,
                         count * sizeof *numbers);
}
