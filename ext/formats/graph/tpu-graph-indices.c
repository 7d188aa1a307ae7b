/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-graph-indices.h"

/* A position along a cut axis has another number in the new graph. It is right as long as it is
 * only used to look up a tensor that is cut in the same way. */
static const TpuAxis *
get_indexed (const TpuAxis *axis)
{
  return tpu_axis_is_cut (axis) ? axis : NULL;
}

const gchar *
tpu_graph_follow_top_k (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in, TpuGraphValue *out)
{
  TpuGraphValue *positions = tpu_graph_output (node, 1);
  gint64 k[TPU_GRAPH_MAX_NUMBERS];
  TpuAxis axes[TPU_MAX_RANK];
  guint along;

  if (!positions || !tpu_axis_find (node->axis, in->rank, &along) ||
      tpu_graph_read_list (tpu_graph_input (node, 1), k) != 1)
    return TPU_GRAPH_COMPUTED;
  if (k[0] > in->axes[along].size)
    return "picks more cells than would remain";
  memcpy (axes, in->axes, sizeof axes);
  axes[along] = tpu_axis_whole (k[0]);
  positions->indexes = get_indexed (&in->axes[along]);
  tpu_graph_conclude (positions, axes, in->rank);
  return tpu_graph_conclude (out, axes, in->rank);
}

const gchar *
tpu_graph_follow_arg_max (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in,
                          TpuGraphValue *out)
{
  TpuAxis axes[TPU_MAX_RANK];
  guint along, rank = 0;

  if (!tpu_axis_find (node->axis, in->rank, &along))
    return TPU_GRAPH_COMPUTED;
  for (guint i = 0; i < in->rank; i++) {
    if (i != along || node->keeps_axes)
      axes[rank++] = i == along ? tpu_axis_whole (1) : in->axes[i];
  }
  out->indexes = get_indexed (&in->axes[along]);
  return tpu_graph_conclude (out, axes, rank);
}

const gchar *
tpu_graph_follow_non_zero (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in,
                           TpuGraphValue *out)
{
  if (in->rank != 1)
    return "gives positions along several axes";
  out->indexes = get_indexed (&in->axes[0]);
  return NULL;
}

/* Sees that the table, the first operand, is cut along @along as its positions are. */
static const gchar *
fit_table (TpuGraph *graph, TpuGraphNode *node, guint along)
{
  const TpuGraphValue *table = tpu_graph_operand (node, 0),
                      *positions = tpu_graph_operand (node, 1);
  TpuAxis axes[TPU_MAX_RANK];

  if (!positions->indexes)
    return tpu_axis_is_cut (&table->axes[along]) ? "reads cells by their numbers in the file"
                                                 : NULL;
  memcpy (axes, table->axes, sizeof axes);
  axes[along] = *positions->indexes;
  return tpu_graph_fit_operand (graph, node, 0, axes);
}

const gchar *
tpu_graph_follow_gather (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in, TpuGraphValue *out)
{
  const TpuGraphValue *positions = tpu_graph_operand (node, 1);
  TpuAxis axes[2 * TPU_MAX_RANK];
  guint along, rank = 0;
  const gchar *reason;

  if (!positions || !tpu_axis_find (node->axis, in->rank, &along))
    return TPU_GRAPH_MISFIT;
  if ((reason = fit_table (graph, node, along)))
    return reason;

  if (node->op == TPU_OP_GATHER && positions->has_shape) {
    for (guint i = 0; i < in->rank; i++) {
      if (i != along)
        axes[rank++] = in->axes[i];
      for (guint j = 0; i == along && j < positions->rank; j++)
        axes[rank++] = positions->axes[j];
    }
    return tpu_graph_conclude (out, axes, rank);
  }

  gboolean is_paired = node->op == TPU_OP_GATHER_ELEMENTS && positions->rank == in->rank;
  for (guint i = 0; i < in->rank; i++) {
    if (i != along &&
        (tpu_axis_is_cut (&in->axes[i]) || (is_paired && tpu_axis_is_cut (&positions->axes[i]))) &&
        !(is_paired && tpu_axis_equal (&in->axes[i], &positions->axes[i])))
      return TPU_GRAPH_NEEDS_ALL;
  }
  if (is_paired)
    return tpu_graph_conclude (out, positions->axes, positions->rank);
  return tpu_graph_is_cut (positions) ? TPU_GRAPH_MISFIT : NULL;
}

const gchar *
tpu_graph_follow_gather_nd (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in,
                            TpuGraphValue *out)
{
  const TpuGraphValue *positions = tpu_graph_operand (node, 1);
  TpuAxis axes[2 * TPU_MAX_RANK];
  const gchar *reason;
  guint rank = 0;

  if (!positions || tpu_graph_is_cut (positions))
    return TPU_GRAPH_MISFIT;

  /* The last axis of the positions runs over the first @depth axes of the table. */
  gint64 depth = positions->rank > 0 ? positions->axes[positions->rank - 1].was : 1;
  guint along = (guint) positions->column;
  if (along >= depth || depth > in->rank ||
      (positions->indexes && !positions->in_column && depth > 1))
    return TPU_GRAPH_MISFIT;
  if ((reason = fit_table (graph, node, along)))
    return reason;
  for (guint i = 0; i < in->rank; i++) {
    if (i != along && tpu_axis_is_cut (&in->axes[i]) && (i < depth || positions->rank == 0))
      return TPU_GRAPH_NEEDS_ALL;
  }
  if (positions->rank == 0)
    return NULL;

  for (; rank + 1 < positions->rank; rank++)
    axes[rank] = positions->axes[rank];
  for (guint i = depth; i < in->rank; i++)
    axes[rank++] = in->axes[i];
  return tpu_graph_conclude (out, axes, rank);
}

/* A head takes the best of all cells and classes, and divides by the number of classes.
 * Returns: (nullable): the axis that the quotient counts along */
static const TpuAxis *
divide (TpuGraph *graph, const TpuAxis *axis, gint64 divisor)
{
  TpuAxis *parts = tpu_graph_allocate (graph, 2 * sizeof *parts);

  if (divisor < 1 || axis->was % divisor != 0)
    return NULL;
  parts[0].was = axis->was / divisor;
  parts[1].was = divisor;
  return tpu_axis_split (graph, axis, parts, 2) && !tpu_axis_is_cut (&parts[1]) ? parts : NULL;
}

const gchar *
tpu_graph_follow_index_sum (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in,
                            TpuGraphValue *out)
{
  const TpuGraphValue *other = tpu_graph_input (node, 1);
  gint64 number[TPU_GRAPH_MAX_NUMBERS];

  if (in->in_column || node->step > 1 || tpu_graph_read_list (other, number) != 1)
    return TPU_GRAPH_COUNTS_CELLS;

  /* Converters make room for negative positions with (position + length) % length, which is the
   * position itself at any smaller length too. */
  if (*number == in->indexes->was && node->op == (in->is_shifted ? TPU_OP_MODULO : TPU_OP_ADD)) {
    out->indexes = in->indexes;
    out->is_shifted = !in->is_shifted;
  } else {
    const TpuAxis *quotient = divide (graph, in->indexes, *number);

    if (!quotient || in->is_shifted || node->op == TPU_OP_ADD)
      return TPU_GRAPH_COUNTS_CELLS;
    out->indexes = node->op == TPU_OP_DIVIDE ? quotient : NULL;
  }
  if (!in->has_shape)
    return NULL;
  return other->rank > in->rank ? TPU_GRAPH_MISFIT : tpu_graph_conclude (out, in->axes, in->rank);
}

/* Converters set positions beside constant ones, for a lookup along several axes. */
const gchar *
tpu_graph_follow_index_row (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in,
                            TpuGraphValue *out)
{
  const TpuGraphValue *value;
  gint64 column = 0;
  guint along;

  for (guint i = 0; (value = tpu_graph_operand (node, i)); i++) {
    if (!tpu_axis_find (node->axis, value->rank, &along) || along + 1 != value->rank)
      return TPU_GRAPH_COUNTS_CELLS;
    if (value->indexes) {
      if (out->indexes || value->is_shifted || value->axes[along].was != 1)
        return TPU_GRAPH_COUNTS_CELLS;
      out->indexes = value->indexes;
      out->in_column = TRUE;
      out->column = column;
    }
    column += value->axes[along].was;
  }
  return out->indexes ? NULL : TPU_GRAPH_MISFIT;
}
