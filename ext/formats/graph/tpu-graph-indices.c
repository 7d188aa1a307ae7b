/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-graph-indices.h"

/* A position along a cut axis has another number in the new graph. It is right as long as it is
 * only used to look up a tensor that is cut in the same way. */
static const TpuGraphAxis *
get_indexed (const TpuGraphAxis *axis)
{
  return tpu_axis_is_cut (axis) ? axis : NULL;
}

const gchar *
tpu_graph_follow_top_k (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in, TpuGraphValue *out)
{
  TpuGraphValue *picks = tpu_graph_output (node, 1);
  gint64 k[TPU_GRAPH_MAX_NUMBERS];
  TpuGraphAxis axes[TPU_MAX_RANK];
  guint along;

  if (!picks || !tpu_axis_find (node->axis, in->rank, &along) ||
      tpu_graph_read_list (tpu_graph_input (node, 1), k) != 1)
    return TPU_GRAPH_COMPUTED;
  if (k[0] > in->axes[along].size)
    return "picks more cells than would remain";
  memcpy (axes, in->axes, sizeof axes);
  axes[along] = tpu_axis_whole (k[0]);
  picks->positions.along = get_indexed (&in->axes[along]);
  tpu_graph_conclude (picks, axes, in->rank);
  return tpu_graph_conclude (out, axes, in->rank);
}

const gchar *
tpu_graph_follow_arg_max (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in,
                          TpuGraphValue *out)
{
  TpuGraphAxis axes[TPU_MAX_RANK];
  guint along, rank = 0;

  if (!tpu_axis_find (node->axis, in->rank, &along))
    return TPU_GRAPH_COMPUTED;
  for (guint i = 0; i < in->rank; i++) {
    if (i != along || node->keeps_axes)
      axes[rank++] = i == along ? tpu_axis_whole (1) : in->axes[i];
  }
  out->positions.along = get_indexed (&in->axes[along]);
  return tpu_graph_conclude (out, axes, rank);
}

const gchar *
tpu_graph_follow_non_zero (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in,
                           TpuGraphValue *out)
{
  if (in->rank != 1)
    return "gives positions along several axes";
  out->positions.along = get_indexed (&in->axes[0]);
  return NULL;
}

const gchar *
tpu_graph_follow_suppress (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in,
                           TpuGraphValue *out)
{
  const TpuGraphValue *scores = tpu_graph_operand (node, 1);

  if (in->rank != 3 || scores->rank != 3 || !tpu_axis_equal (&in->axes[1], &scores->axes[2]) ||
      tpu_axis_is_cut (&scores->axes[0]) || tpu_axis_is_cut (&scores->axes[1]))
    return TPU_GRAPH_MISFIT;
  if (tpu_axis_is_cut (&in->axes[1]))
    out->positions = (TpuGraphPositions){ &in->axes[1], FALSE, 3, 2, in->axes[0].was == 1 };
  return NULL;
}

/* Makes sure that the table, which is the first operand, is cut along @along like the axis that the
 * positions count along. */
static const gchar *
fit_table (TpuGraph *graph, TpuGraphNode *node, guint along)
{
  const TpuGraphValue *table = tpu_graph_operand (node, 0), *picks = tpu_graph_operand (node, 1);
  TpuGraphAxis axes[TPU_MAX_RANK];

  if (!picks->positions.along)
    return tpu_axis_is_cut (&table->axes[along]) ? "reads cells by their numbers in the file"
                                                 : NULL;
  memcpy (axes, table->axes, sizeof axes);
  axes[along] = *picks->positions.along;
  return tpu_graph_fit_operand (graph, node, 0, axes);
}

const gchar *
tpu_graph_follow_gather (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in, TpuGraphValue *out)
{
  const TpuGraphValue *picks = tpu_graph_operand (node, 1);
  TpuGraphAxis axes[2 * TPU_MAX_RANK];
  guint along, rank = 0;
  const gchar *reason;

  if (!picks || !tpu_axis_find (node->axis, in->rank, &along))
    return TPU_GRAPH_MISFIT;
  if ((reason = fit_table (graph, node, along)))
    return reason;

  if (node->op == TPU_OP_GATHER && picks->has_shape) {
    for (guint i = 0; i < in->rank; i++) {
      if (i != along)
        axes[rank++] = in->axes[i];
      for (guint j = 0; i == along && j < picks->rank; j++)
        axes[rank++] = picks->axes[j];
    }
    return tpu_graph_conclude (out, axes, rank);
  }

  gboolean is_paired = node->op == TPU_OP_GATHER_ELEMENTS && picks->rank == in->rank;
  for (guint i = 0; i < in->rank; i++) {
    if (i != along &&
        (tpu_axis_is_cut (&in->axes[i]) || (is_paired && tpu_axis_is_cut (&picks->axes[i]))) &&
        !(is_paired && tpu_axis_equal (&in->axes[i], &picks->axes[i])))
      return TPU_GRAPH_NEEDS_ALL;
  }
  if (is_paired)
    return tpu_graph_conclude (out, picks->axes, picks->rank);
  return tpu_graph_is_cut (picks) ? TPU_GRAPH_MISFIT : NULL;
}

const gchar *
tpu_graph_follow_gather_nd (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in,
                            TpuGraphValue *out)
{
  const TpuGraphValue *picks = tpu_graph_operand (node, 1);
  TpuGraphAxis axes[2 * TPU_MAX_RANK];
  const gchar *reason;
  guint rank = 0;

  if (!picks || tpu_graph_is_cut (picks))
    return TPU_GRAPH_MISFIT;

  /* The last axis of the positions runs over the first @depth axes of the table. */
  gint64 depth =
      picks->rank > 0 ? picks->axes[picks->rank - 1].was : MAX (picks->positions.n_columns, 1);
  guint along = picks->positions.column;
  if (along >= depth || depth > in->rank ||
      (picks->positions.along && !picks->positions.n_columns && depth > 1))
    return TPU_GRAPH_MISFIT;
  if ((reason = fit_table (graph, node, along)))
    return reason;
  for (guint i = 0; i < in->rank; i++) {
    if (i != along && tpu_axis_is_cut (&in->axes[i]) && (i < depth || picks->rank == 0))
      return TPU_GRAPH_NEEDS_ALL;
  }
  if (picks->rank == 0)
    return NULL;

  for (; rank + 1 < picks->rank; rank++)
    axes[rank] = picks->axes[rank];
  for (guint i = depth; i < in->rank; i++)
    axes[rank++] = in->axes[i];
  return tpu_graph_conclude (out, axes, rank);
}

/* A head takes the best of all cells and classes, and divides by the number of classes.
 * Returns: (nullable): the axis that the quotient counts along */
static const TpuGraphAxis *
divide (TpuGraph *graph, const TpuGraphAxis *axis, gint64 divisor)
{
  TpuGraphAxis *parts = tpu_graph_allocate (graph, 2 * sizeof *parts);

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

  if (in->positions.n_columns || node->step > 1 || tpu_graph_read_list (other, number) != 1)
    return TPU_GRAPH_COUNTS_CELLS;

  /* Converters make room for negative positions with (position + length) % length, which is the
   * position itself at any smaller length too. */
  if (*number == in->positions.along->was &&
      node->op == (in->positions.is_shifted ? TPU_OP_MODULO : TPU_OP_ADD)) {
    out->positions.along = in->positions.along;
    out->positions.is_shifted = !in->positions.is_shifted;
  } else {
    const TpuGraphAxis *quotient = divide (graph, in->positions.along, *number);

    if (!quotient || in->positions.is_shifted || node->op == TPU_OP_ADD)
      return TPU_GRAPH_COUNTS_CELLS;
    out->positions.along = node->op == TPU_OP_DIVIDE ? quotient : NULL;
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
  guint column = 0;
  guint along;

  for (guint i = 0; (value = tpu_graph_operand (node, i)); i++) {
    if (!tpu_axis_find (node->axis, value->rank, &along) || along + 1 != value->rank)
      return TPU_GRAPH_COUNTS_CELLS;
    if (value->positions.along) {
      if (out->positions.along || value->positions.is_shifted || value->axes[along].was != 1)
        return TPU_GRAPH_COUNTS_CELLS;
      out->positions.along = value->positions.along;
      out->positions.column = column;
    }
    if ((column += value->axes[along].was) > TPU_MAX_RANK)
      return TPU_GRAPH_COUNTS_CELLS;
  }
  out->positions.n_columns = column;
  return out->positions.along ? NULL : TPU_GRAPH_MISFIT;
}

/* Returns: how many of the @n_columns of a table @node takes, which go to @columns; or -1 */
static gint
list_columns (const TpuGraphNode *node, gint64 n_columns, gint64 columns[TPU_GRAPH_MAX_NUMBERS])
{
  gint64 ends[TPU_GRAPH_MAX_NUMBERS], axes[TPU_GRAPH_MAX_NUMBERS],
      steps[TPU_GRAPH_MAX_NUMBERS] = { 1 };
  gint count = tpu_graph_read_list (tpu_graph_input (node, 1), columns);

  if (node->op == TPU_OP_GATHER)
    return ABS (node->axis % 2) == 1 ? count : -1;
  if (count != 1 || tpu_graph_read_list (tpu_graph_input (node, 2), ends) != 1 ||
      tpu_graph_read_list (tpu_graph_input (node, 3), axes) != 1 || ABS (*axes) != 1 ||
      (tpu_graph_input (node, 4) && tpu_graph_read_list (tpu_graph_input (node, 4), steps) != 1) ||
      *columns < 0 || *ends <= *columns || *steps < 1)
    return -1;
  for (; columns[count - 1] + *steps < MIN (*ends, n_columns); count++)
    columns[count] = columns[count - 1] + *steps;
  return count;
}

const gchar *
tpu_graph_follow_index_columns (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in,
                                TpuGraphValue *out)
{
  gint64 columns[TPU_GRAPH_MAX_NUMBERS];
  gint count = list_columns (node, in->positions.n_columns, columns);

  /* Only a suppression gives columns whose rows are not counted, and it gives two axes. */
  if (count < 1 || count > TPU_MAX_RANK || in->has_shape || tpu_graph_input (node, 1)->rank > 1)
    return TPU_GRAPH_COUNTS_CELLS;
  for (gint i = 0; i < count; i++) {
    guint column;

    if (!tpu_axis_find (columns[i], in->positions.n_columns, &column))
      return TPU_GRAPH_MISFIT;
    if (column == in->positions.column) {
      if (out->positions.along)
        return TPU_GRAPH_COUNTS_CELLS;
      out->positions =
          (TpuGraphPositions){ in->positions.along, FALSE, count > 1 ? count : 0, i, FALSE };
    }
    out->positions.is_zero = count == 1 && column == 0 && in->positions.is_zero;
  }
  return NULL;
}
