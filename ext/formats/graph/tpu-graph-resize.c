/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-graph-resize.h"

#include "tpu-graph-fold.h"
#include "tpu-graph-indices.h"
#include "tpu-graph-layout.h"
#include "tpu-graph-maths.h"
#include "tpu-graph-slices.h"
#include "tpu-graph-windows.h"

#define ANY 4096

/* An operator that @moves only copies elements of its first operand, so positions stay positions.
 */
static const struct {
  TpuGraphRule *follow;
  guint16 n_operands, n_outputs;
  gboolean moves;
} rules[TPU_N_OPS] = {
  [TPU_OP_COPY] = { tpu_graph_follow_same, 1, 1, TRUE },
  [TPU_OP_CAST] = { tpu_graph_follow_same, 1, 1, TRUE },
  [TPU_OP_CONVERT] = { tpu_graph_follow_same, 1, 1, FALSE },
  [TPU_OP_FLOOR] = { tpu_graph_follow_same, 1, 1, TRUE },
  [TPU_OP_UNARY] = { tpu_graph_follow_same, 1, 1, FALSE },
  [TPU_OP_CHANNELWISE] = { tpu_graph_follow_channelwise, 1, 1, FALSE },
  [TPU_OP_DYNAMIC_QUANTISE] = { tpu_graph_follow_same, 1, 3, FALSE },
  [TPU_OP_ADD] = { tpu_graph_follow_broadcast, ANY, 1, FALSE },
  [TPU_OP_SUBTRACT] = { tpu_graph_follow_broadcast, ANY, 1, FALSE },
  [TPU_OP_MULTIPLY] = { tpu_graph_follow_broadcast, ANY, 1, FALSE },
  [TPU_OP_DIVIDE] = { tpu_graph_follow_broadcast, ANY, 1, FALSE },
  [TPU_OP_MODULO] = { tpu_graph_follow_broadcast, ANY, 1, FALSE },
  [TPU_OP_EQUAL] = { tpu_graph_follow_broadcast, ANY, 1, FALSE },
  [TPU_OP_WHERE] = { tpu_graph_follow_broadcast, ANY, 1, FALSE },
  [TPU_OP_BROADCAST] = { tpu_graph_follow_broadcast, ANY, 1, FALSE },
  [TPU_OP_MATMUL] = { tpu_graph_follow_matmul, 2, 1, FALSE },
  [TPU_OP_DENSE] = { tpu_graph_follow_dense, 2, 1, FALSE },
  [TPU_OP_REDUCE] = { tpu_graph_follow_reduce, 1, 1, FALSE },
  [TPU_OP_SUM] = { tpu_graph_follow_reduce, 1, 1, FALSE },
  [TPU_OP_GLOBAL_POOL] = { tpu_graph_follow_reduce, 1, 1, FALSE },
  [TPU_OP_CONVOLVE] = { tpu_graph_follow_window, 2, 1, FALSE },
  [TPU_OP_DEPTHWISE] = { tpu_graph_follow_window, 2, 1, FALSE },
  [TPU_OP_POOL] = { tpu_graph_follow_window, 1, 1, FALSE },
  [TPU_OP_DECONVOLVE] = { tpu_graph_follow_deconvolution, 1, 1, FALSE },
  [TPU_OP_PAD] = { tpu_graph_follow_pad, 1, 1, FALSE },
  [TPU_OP_RESIZE] = { tpu_graph_follow_resize, 1, 1, FALSE },
  [TPU_OP_SPACE_TO_DEPTH] = { tpu_graph_follow_blocks, 1, 1, FALSE },
  [TPU_OP_DEPTH_TO_SPACE] = { tpu_graph_follow_blocks, 1, 1, FALSE },
  [TPU_OP_SHAPE] = { tpu_graph_follow_shape, 1, 1, FALSE },
  [TPU_OP_FILL] = { tpu_graph_follow_fill, 0, 1, FALSE },
  [TPU_OP_RANGE] = { tpu_graph_follow_range, 3, 1, FALSE },
  [TPU_OP_RESHAPE] = { tpu_graph_follow_reshape, 1, 1, TRUE },
  [TPU_OP_FLATTEN] = { tpu_graph_follow_flatten, 1, 1, TRUE },
  [TPU_OP_SQUEEZE] = { tpu_graph_follow_squeeze, 1, 1, TRUE },
  [TPU_OP_UNSQUEEZE] = { tpu_graph_follow_unsqueeze, 1, 1, TRUE },
  [TPU_OP_TRANSPOSE] = { tpu_graph_follow_transpose, 1, 1, TRUE },
  [TPU_OP_EXPAND] = { tpu_graph_follow_expand, 1, 1, TRUE },
  [TPU_OP_TILE] = { tpu_graph_follow_tile, 1, 1, TRUE },
  [TPU_OP_CONCAT] = { tpu_graph_follow_concat, ANY, 1, FALSE },
  [TPU_OP_PACK] = { tpu_graph_follow_pack, ANY, 1, FALSE },
  [TPU_OP_UNPACK] = { tpu_graph_follow_unpack, 1, ANY, TRUE },
  [TPU_OP_SPLIT] = { tpu_graph_follow_split, 1, ANY, TRUE },
  [TPU_OP_SLICE] = { tpu_graph_follow_slice, 1, 1, TRUE },
  [TPU_OP_SIZED_SLICE] = { tpu_graph_follow_sized_slice, 1, 1, TRUE },
  [TPU_OP_STRIDED_SLICE] = { tpu_graph_follow_strided_slice, 1, 1, TRUE },
  [TPU_OP_TOP_K] = { tpu_graph_follow_top_k, 1, 2, FALSE },
  [TPU_OP_ARG_MAX] = { tpu_graph_follow_arg_max, 1, 1, FALSE },
  [TPU_OP_NON_ZERO] = { tpu_graph_follow_non_zero, 1, 1, FALSE },
  [TPU_OP_SUPPRESS] = { tpu_graph_follow_suppress, 2, 1, FALSE },
  [TPU_OP_GATHER] = { tpu_graph_follow_gather, 1, 1, TRUE },
  [TPU_OP_GATHER_ELEMENTS] = { tpu_graph_follow_gather, 1, 1, TRUE },
  [TPU_OP_GATHER_ND] = { tpu_graph_follow_gather_nd, 1, 1, TRUE },
};

gboolean
tpu_graph_refuse (GError **error, const gchar *reason)
{
  g_set_error_literal (error, TPU_ERROR, TPU_ERROR_MODEL, reason);
  return FALSE;
}

static gboolean
is_gather (const TpuGraphNode *node)
{
  return node->op == TPU_OP_GATHER || node->op == TPU_OP_GATHER_ELEMENTS ||
         node->op == TPU_OP_GATHER_ND;
}

static guint
count_operands (const TpuGraphNode *node)
{
  if (rules[node->op].n_operands != ANY)
    return rules[node->op].n_operands;
  if (node->step > 1 && node->op != TPU_OP_CONCAT)
    return 2;
  return node->inputs->len > node->first ? (node->inputs->len - node->first - 1) / node->step + 1
                                         : 1;
}

static const gchar *
apply_rule (TpuGraph *graph, TpuGraphNode *node)
{
  guint count = count_operands (node);

  if (!rules[node->op].follow)
    return "is not known to work at another size";
  if (node->outputs->len > rules[node->op].n_outputs ||
      g_ptr_array_find (node->outputs, NULL, NULL))
    return TPU_GRAPH_MISFIT;
  for (guint i = 0; i < count; i++) {
    if (!tpu_graph_operand (node, i) || !tpu_graph_operand (node, i)->has_shape)
      return "reads a tensor whose shape is not known";
  }
  for (guint i = 0; i < node->inputs->len; i++) {
    gboolean is_operand = i >= node->first && (i - node->first) % node->step == 0 &&
                          (i - node->first) / node->step < count + is_gather (node);

    if (!is_operand && tpu_graph_is_cut (tpu_graph_input (node, i)))
      return TPU_GRAPH_NEEDS_ALL;
  }
  return rules[node->op].follow (graph, node, tpu_graph_operand (node, 0),
                                 tpu_graph_output (node, 0));
}

/* Whether input @position of @node may hold positions along a cut axis, as @value does. */
static gboolean
takes_positions (const TpuGraphNode *node, guint position, const TpuGraphValue *value)
{
  if (node->op == TPU_OP_SHAPE)
    return TRUE;
  if (value->positions.n_columns)
    return node->op == TPU_OP_GATHER_ND ? position == 1 : node->op == TPU_OP_CAST;
  if (is_gather (node) && position == 1)
    return !value->positions.is_shifted;
  return node->op == TPU_OP_CONCAT || (rules[node->op].moves && position == node->first);
}

static gboolean
is_zero (const TpuGraphValue *value)
{
  return value && value->positions.is_zero && !value->positions.along;
}

/* PyTorch looks up table[batch, cell] at batch * cells + cell, which in a batch of one is the cell.
 * Returns: whether @node is that product or that sum */
static gboolean
follow_zero (const TpuGraphNode *node, TpuGraphValue *out)
{
  const TpuGraphValue *first = tpu_graph_input (node, 0), *second = tpu_graph_input (node, 1);
  const TpuGraphValue *other = is_zero (first) ? second : first;

  if (!other || (!is_zero (first) && !is_zero (second)) || tpu_graph_is_cut (other))
    return FALSE;
  if (node->op == TPU_OP_MULTIPLY && other->numbers)
    out->positions.is_zero = TRUE;
  else if (node->op == TPU_OP_ADD && other->positions.n_columns == 0)
    out->positions = other->positions;
  else
    return FALSE;
  return TRUE;
}

/* Returns: (nullable): why @node would not be right at the new size */
static const gchar *
follow (TpuGraph *graph, TpuGraphNode *node)
{
  TpuGraphValue *in = tpu_graph_operand (node, 0), *out = tpu_graph_output (node, 0);
  gboolean is_constant = TRUE, is_affected = FALSE, has_positions = FALSE;
  const gchar *reason;

  if (!out)
    return TPU_GRAPH_MISFIT;
  if (node->op == TPU_OP_CONSTANT || follow_zero (node, out))
    return NULL;
  if (in && in->positions.n_columns && (node->op == TPU_OP_GATHER || node->op == TPU_OP_SLICE))
    return tpu_graph_follow_index_columns (graph, node, in, out);
  if (in && in->positions.along &&
      (node->op == TPU_OP_ADD || node->op == TPU_OP_DIVIDE || node->op == TPU_OP_MODULO))
    return tpu_graph_follow_index_sum (graph, node, in, out);

  for (guint i = 0; i < node->inputs->len; i++) {
    const TpuGraphValue *value = tpu_graph_input (node, i);

    if (!value)
      continue;
    if (value->positions.along && !takes_positions (node, i, value))
      return TPU_GRAPH_COUNTS_CELLS;
    has_positions |= value->positions.along != NULL;
    is_constant &= value->is_constant;
    is_affected |= tpu_graph_is_cut (value) || (value->positions.along && i != node->first);
  }
  if (has_positions && node->op == TPU_OP_CONCAT &&
      (reason = tpu_graph_follow_index_row (graph, node, in, out)))
    return reason;

  /* A node that the size does not reach runs as it did, whether or not it is understood. */
  if ((reason = apply_rule (graph, node)) && is_affected)
    return reason;
  for (guint i = 0; i < node->outputs->len; i++) {
    TpuGraphValue *value = tpu_graph_output (node, i);

    if (!value)
      continue;
    value->is_constant |= is_constant;
    if (rules[node->op].moves && in)
      value->positions = in->positions;
    if (reason) {
      value->has_shape = FALSE;
      value->rank = 0;
    }
  }
  tpu_graph_fold (graph, node);
  return NULL;
}

static gboolean
cut_input (TpuGraph *graph, TpuGraphValue *input, const TpuShape *shape, GError **error)
{
  if (!input || input->maker || input->is_constant || !input->has_shape ||
      input->rank != shape->rank)
    return tpu_graph_refuse (error, "it has no input of that name and rank with a fixed size");
  for (guint i = 0; i < shape->rank; i++) {
    if (!tpu_axis_from_start (graph, input->axes[i].was, shape->dims[i], &input->axes[i]))
      return tpu_graph_refuse (error, "an input of fixed size can only be made smaller");
  }
  return TRUE;
}

gboolean
tpu_graph_resize (TpuGraph *graph, TpuGraphValue *input, const TpuShape *shape, GError **error)
{
  if (!cut_input (graph, input, shape, error))
    return FALSE;

  /* The list is made anew, since a rule may add nodes before the one that it follows. */
  g_autoptr (GPtrArray) nodes = g_steal_pointer (&graph->nodes);
  graph->nodes = g_ptr_array_new ();
  for (guint i = 0; i < nodes->len; i++) {
    TpuGraphNode *node = nodes->pdata[i];
    const gchar *reason = tpu_graph_is_overspent (graph)
                              ? "is past the limit of what can be followed"
                              : follow (graph, node);

    if (reason) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL, "its operator %u (%s) %s", i, node->name,
                   reason);
      return FALSE;
    }
    g_ptr_array_add (graph->nodes, node);
  }

  for (guint i = 0; i < graph->outputs->len; i++) {
    const TpuGraphValue *output = graph->outputs->pdata[i];
    gboolean is_banded = FALSE;

    for (guint j = 0; j < output->rank; j++)
      is_banded |= output->axes[j].banded != NULL;
    if (output->positions.along || output->is_constant || is_banded)
      return tpu_graph_refuse (error, "one of its outputs describes the cells of the file's size");
  }

  tpu_graph_mark_needed (graph);
  return input->is_needed || tpu_graph_refuse (error, "its outputs do not depend on the picture");
}
