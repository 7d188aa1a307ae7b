/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-graph-maths.h"

const gchar *
tpu_graph_follow_same (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in, TpuGraphValue *out)
{
  for (guint i = 1; i < node->outputs->len; i++)
    tpu_graph_set_axes (tpu_graph_output (node, i), NULL, 0);
  return tpu_graph_conclude (out, in->axes, in->rank);
}

const gchar *
tpu_graph_follow_channelwise (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in,
                              TpuGraphValue *out)
{
  const TpuGraphValue *parameters = tpu_graph_input (node, 1);
  guint axis;

  if (!parameters || !parameters->has_shape)
    return TPU_GRAPH_COMPUTED;
  if (tpu_graph_count (parameters) > 1 &&
      (parameters->rank > 1 || !tpu_axis_find (node->axis, in->rank, &axis) ||
       tpu_axis_is_cut (&in->axes[axis])))
    return "has a parameter for each row or column";
  return tpu_graph_conclude (out, in->axes, in->rank);
}

/* Widens the @rank @axes to take in the @count @others, with their ends in line. */
static gboolean
broadcast (TpuGraphAxis *axes, guint rank, const TpuGraphAxis *others, guint count)
{
  axes += rank - count;
  for (guint i = 0; i < count; i++) {
    if (others[i].was == 1)
      continue;
    if (axes[i].was > 1 && axes[i].was != others[i].was)
      return FALSE;
    if (!tpu_axis_is_cut (&axes[i]))
      axes[i] = others[i];
  }
  return TRUE;
}

/* Fits all but the last @spared axes of an operand to the end of the @rank @axes. */
static const gchar *
fit_broadcast (TpuGraph *graph, TpuGraphNode *node, guint index, const TpuGraphAxis *axes,
               guint rank, guint spared)
{
  const TpuGraphValue *value = tpu_graph_operand (node, index);
  TpuGraphAxis wanted[TPU_MAX_RANK];
  guint count = value->rank - spared;

  for (guint i = 0; i < value->rank; i++)
    wanted[i] = i >= count || value->axes[i].was == 1 ? value->axes[i] : axes[rank - count + i];
  return tpu_graph_fit_operand (graph, node, index, wanted);
}

/* Broadcasts the first @count operands, but for the last @spared axes of each. */
static const gchar *
broadcast_operands (TpuGraph *graph, TpuGraphNode *node, guint count, guint spared,
                    TpuGraphAxis *axes, guint *rank)
{
  const gchar *reason = NULL;

  *rank = 0;
  for (guint i = 0; i < count; i++)
    *rank = MAX (*rank, tpu_graph_operand (node, i)->rank - spared);
  for (guint i = 0; i < *rank; i++)
    axes[i] = tpu_axis_whole (1);
  for (guint i = 0; i < count; i++) {
    const TpuGraphValue *value = tpu_graph_operand (node, i);

    if (!broadcast (axes, *rank, value->axes, value->rank - spared))
      return TPU_GRAPH_MISFIT;
  }
  for (guint i = 0; i < count && !reason; i++)
    reason = fit_broadcast (graph, node, i, axes, *rank, spared);
  return reason;
}

const gchar *
tpu_graph_follow_broadcast (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in,
                            TpuGraphValue *out)
{
  /* A quantised operator has two operands, and then the scale of its result. */
  guint count = node->step > 1 ? 2 : node->inputs->len, rank;
  TpuGraphAxis axes[TPU_MAX_RANK];
  const gchar *reason = broadcast_operands (graph, node, count, 0, axes, &rank);

  return reason ? reason : tpu_graph_conclude (out, axes, rank);
}

const gchar *
tpu_graph_follow_matmul (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in, TpuGraphValue *out)
{
  const TpuGraphValue *other = tpu_graph_operand (node, 1);
  guint flip = node->transposes[0], other_flip = node->transposes[1], rank;
  TpuGraphAxis axes[TPU_MAX_RANK];
  const gchar *reason;

  if (in->rank < 2 || other->rank < 2)
    return TPU_GRAPH_MISFIT;
  /* Attention sums over the cells of two tensors. Weights for each cell need all the cells. */
  if (!tpu_axis_equal (&in->axes[in->rank - 1 - flip], &other->axes[other->rank - 2 + other_flip]))
    return TPU_GRAPH_NEEDS_ALL;
  if ((reason = broadcast_operands (graph, node, 2, 2, axes, &rank)))
    return reason;
  axes[rank] = in->axes[in->rank - 2 + flip];
  axes[rank + 1] = other->axes[other->rank - 1 - other_flip];
  return tpu_graph_conclude (out, axes, rank + 2);
}

const gchar *
tpu_graph_follow_dense (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in, TpuGraphValue *out)
{
  const TpuGraphValue *weights = tpu_graph_operand (node, 1);
  TpuGraphAxis axes[TPU_MAX_RANK];

  if (in->rank < 1 || weights->rank != 2 ||
      !tpu_axis_equal (&in->axes[in->rank - 1], &weights->axes[1]))
    return TPU_GRAPH_NEEDS_ALL;
  memcpy (axes, in->axes, sizeof axes);
  axes[in->rank - 1] = weights->axes[0];
  if (node->keeps_axes || in->rank == 2)
    return tpu_graph_conclude (out, axes, in->rank);

  /* The result has one axis for all of the others. */
  axes[0] = tpu_axis_whole (1);
  for (guint i = 0; i + 1 < in->rank; i++) {
    if (axes[0].was == 1)
      axes[0] = in->axes[i];
    else if (in->axes[i].was > 1 && (tpu_axis_is_cut (axes) || tpu_axis_is_cut (&in->axes[i])))
      return TPU_GRAPH_NEEDS_ALL;
    else if (in->axes[i].was != 1)
      axes[0] = tpu_axis_whole (axes[0].was * in->axes[i].was);
  }
  axes[1] = weights->axes[0];
  return tpu_graph_conclude (out, axes, 2);
}

const gchar *
tpu_graph_follow_reduce (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in, TpuGraphValue *out)
{
  const TpuGraphValue *list = tpu_graph_input (node, 1);
  TpuGraphAxis axes[TPU_MAX_RANK];
  guint chosen = G_MAXUINT, rank = 0;

  if (node->op == TPU_OP_GLOBAL_POOL)
    chosen = ~3U;
  else if (list && (!tpu_axis_choose (list, in->rank, &chosen) || chosen == 0))
    return TPU_GRAPH_COMPUTED;
  for (guint i = 0; i < in->rank; i++) {
    if (!(chosen & 1U << i))
      axes[rank++] = in->axes[i];
    else if (node->op == TPU_OP_SUM && tpu_axis_is_cut (&in->axes[i]))
      return TPU_GRAPH_NEEDS_ALL;
    else if (node->keeps_axes)
      axes[rank++] = tpu_axis_whole (1);
  }
  return tpu_graph_conclude (out, axes, rank);
}
