/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-graph-layout.h"

#include <math.h>

#define SCATTERS "would mix the cells that are kept with those that are not"

/* A shape becomes a constant with the file's sizes. All that is computed from it is then as it was,
 * and is changed or cut where it is used, like any constant of a simplified export. */
const gchar *
tpu_graph_follow_shape (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in, TpuGraphValue *out)
{
  gint64 sizes[TPU_MAX_RANK];
  guint count = 0;

  for (gint64 i = 0; i < in->rank; i++) {
    if ((node->axis < 0 ? i - in->rank : i) >= node->axis &&
        (node->end_axis < 0 ? i - in->rank : i) < node->end_axis)
      sizes[count++] = in->axes[i].was;
  }
  tpu_graph_set_list (graph, out, sizes, count);
  return NULL;
}

/* Returns: the rank of the shape that is input @position of @node, or -1 */
static gint
read_shape (const TpuGraphNode *node, guint position, TpuGraphAxis axes[TPU_MAX_RANK])
{
  gint64 sizes[TPU_GRAPH_MAX_NUMBERS];
  gint rank = tpu_graph_read_list (tpu_graph_input (node, position), sizes);

  if (rank > TPU_MAX_RANK)
    return -1;
  for (gint i = 0; i < rank; i++)
    axes[i] = tpu_axis_whole (sizes[i]);
  return rank;
}

const gchar *
tpu_graph_follow_fill (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in, TpuGraphValue *out)
{
  TpuGraphAxis axes[TPU_MAX_RANK];
  gint rank = read_shape (node, 0, axes);

  return rank < 0 ? TPU_GRAPH_COMPUTED : tpu_graph_conclude (out, axes, rank);
}

const gchar *
tpu_graph_follow_range (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in, TpuGraphValue *out)
{
  const TpuGraphValue *end = tpu_graph_operand (node, 1), *step = tpu_graph_operand (node, 2);

  for (guint i = 0; i < 3; i++) {
    if (!tpu_graph_operand (node, i)->numbers || tpu_graph_count (tpu_graph_operand (node, i)) != 1)
      return TPU_GRAPH_COMPUTED;
  }

  gdouble count = *step->numbers != 0 ? ceil ((*end->numbers - *in->numbers) / *step->numbers) : 0;
  if (!(count >= 1 && count <= G_MAXINT32))
    return TPU_GRAPH_MISFIT;

  TpuGraphAxis axis = tpu_axis_whole ((gint64) count);
  return tpu_graph_conclude (out, &axis, 1);
}

/* Finds the axis, @was long, that @parts make when they are flattened. */
static gboolean
join (TpuGraph *graph, const TpuGraphAxis *parts, guint n_parts, gint64 was, TpuGraphAxis *joined)
{
  gint64 filled = 1;
  guint8 *kept;

  if (n_parts == 2 && !tpu_axis_is_cut (&parts[0]) && parts[1].banded &&
      parts[1].banded->was == was) {
    *joined = *parts[1].banded;
    return TRUE;
  }
  if (was > TPU_AXIS_MAX_CUT)
    return FALSE;

  kept = tpu_graph_allocate (graph, was);
  kept[0] = 1;
  for (guint i = n_parts; i-- > 0; filled *= parts[i].was) {
    if (parts[i].banded)
      return FALSE;
    for (gint64 j = 1; j < parts[i].was; j++) {
      if (!parts[i].kept || parts[i].kept[j])
        memcpy (kept + j * filled, kept, filled);
    }
    if (parts[i].kept && !parts[i].kept[0])
      memset (kept, 0, filled);
  }
  *joined = tpu_axis_from_kept (kept, was);
  return TRUE;
}

/* Fills in @to, which span the same @was elements as @from. */
static gboolean
regroup (TpuGraph *graph, const TpuGraphAxis *from, guint n_from, TpuGraphAxis *to, guint n_to,
         gint64 was)
{
  gboolean is_cut = FALSE;
  TpuGraphAxis joined = from[0];

  for (guint i = 0; i < n_from; i++)
    is_cut |= tpu_axis_is_cut (&from[i]);
  if (!is_cut)
    return TRUE;
  if (n_from > 1 && !join (graph, from, n_from, was, &joined))
    return FALSE;
  if (n_to == 1)
    to[0] = joined;
  if (n_to == 1 || tpu_axis_split (graph, &joined, to, n_to))
    return TRUE;

  /* What remains is area attention, which makes a few long bands of the cells. */
  if (n_to != 2 || !joined.kept || to[0].was >= to[1].was || joined.size % to[0].was != 0)
    return FALSE;
  to[0] = tpu_axis_whole (to[0].was);
  to[1] =
      (TpuGraphAxis){ to[1].was, joined.size / to[0].was, NULL,
                      memcpy (tpu_graph_allocate (graph, sizeof joined), &joined, sizeof joined) };
  return TRUE;
}

/* Returns: how many of @axes are longer than 1. They go to @longer. */
static guint
list_longer (const TpuGraphAxis *axes, guint rank, TpuGraphAxis *longer)
{
  guint count = 0;

  for (guint i = 0; i < rank; i++) {
    if (axes[i].was > 1)
      longer[count++] = axes[i];
  }
  return count;
}

/* Gives @out the elements of @in along @axes, which come whole and are cut to match. */
static const gchar *
rearrange (TpuGraph *graph, const TpuGraphValue *in, TpuGraphAxis *axes, guint rank,
           TpuGraphValue *out)
{
  TpuGraphAxis from[TPU_MAX_RANK] = { 0 }, to[TPU_MAX_RANK] = { 0 };
  guint n_from = list_longer (in->axes, in->rank, from);

  if (tpu_graph_conclude (out, axes, rank) || tpu_graph_count (out) != tpu_graph_count (in))
    return TPU_GRAPH_MISFIT;
  list_longer (axes, rank, to);

  for (guint i = 0, j = 0; i < n_from;) {
    guint first_from = i, first_to = j;
    gint64 taken = from[i++].was, given = to[j++].was;

    while (taken != given) {
      if (taken < given)
        taken *= from[i++].was;
      else
        given *= to[j++].was;
    }
    if (!regroup (graph, from + first_from, i - first_from, to + first_to, j - first_to, taken))
      return SCATTERS;
  }
  for (guint i = 0, j = 0; i < rank; i++) {
    if (axes[i].was > 1)
      axes[i] = to[j++];
  }
  return tpu_graph_conclude (out, axes, rank);
}

const gchar *
tpu_graph_follow_reshape (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in,
                          TpuGraphValue *out)
{
  TpuGraphAxis axes[TPU_MAX_RANK], *open = NULL;
  gint rank = read_shape (node, 1, axes);
  gint64 rest = tpu_graph_count (in);
  const gchar *reason;

  if (rank < 0)
    return TPU_GRAPH_COMPUTED;
  for (guint i = 0; i < (guint) rank; i++) {
    if (axes[i].was == 0 && i < in->rank)
      axes[i] = tpu_axis_whole (in->axes[i].was);
    if (axes[i].was > 0)
      rest /= axes[i].was;
    else if (axes[i].was == -1)
      open = &axes[i];
  }
  if (open)
    *open = tpu_axis_whole (rest);
  if ((reason = rearrange (graph, in, axes, rank, out)))
    return reason;

  /* An open length stays open, since it may be that of a batch. */
  if (open && !tpu_axis_is_cut (open))
    *open = tpu_axis_whole (-1);
  tpu_graph_replace_sizes (graph, node, 1, axes, rank);
  return NULL;
}

const gchar *
tpu_graph_follow_flatten (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in,
                          TpuGraphValue *out)
{
  gint64 lengths[2] = { 1, 1 };
  guint border = in->rank;

  if (node->axis != in->rank && !tpu_axis_find (node->axis, in->rank, &border))
    return TPU_GRAPH_MISFIT;
  for (guint i = 0; i < in->rank; i++)
    lengths[i >= border] *= in->axes[i].was;

  TpuGraphAxis axes[2] = { tpu_axis_whole (lengths[0]), tpu_axis_whole (lengths[1]) };
  const gchar *reason = rearrange (graph, in, axes, 2, out);
  return reason || !axes[1].banded ? reason : SCATTERS;
}

const gchar *
tpu_graph_follow_squeeze (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in,
                          TpuGraphValue *out)
{
  const TpuGraphValue *list = tpu_graph_input (node, 1);
  TpuGraphAxis axes[TPU_MAX_RANK];
  guint chosen = 0, rank = 0;

  if (list && !tpu_axis_choose (list, in->rank, &chosen))
    return TPU_GRAPH_COMPUTED;
  for (guint i = 0; i < in->rank; i++) {
    if (chosen ? !(chosen & 1U << i) : in->axes[i].size != 1)
      axes[rank++] = in->axes[i];
    else if (in->axes[i].was != 1)
      return TPU_GRAPH_MISFIT;
  }
  return tpu_graph_conclude (out, axes, rank);
}

/* Puts @added at the @chosen places among the axes of @in. */
static const gchar *
insert_axes (const TpuGraphValue *in, guint chosen, TpuGraphAxis added, guint rank,
             TpuGraphValue *out)
{
  TpuGraphAxis axes[TPU_MAX_RANK];

  for (guint i = 0, j = 0; i < rank; i++)
    axes[i] = chosen & 1U << i ? added : in->axes[j++];
  return tpu_graph_conclude (out, axes, rank);
}

const gchar *
tpu_graph_follow_unsqueeze (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in,
                            TpuGraphValue *out)
{
  const TpuGraphValue *list = tpu_graph_input (node, 1);
  gint64 rank = list ? in->rank + tpu_graph_count (list) : 0;
  guint chosen;

  if (rank > TPU_MAX_RANK || !tpu_axis_choose (list, rank, &chosen))
    return TPU_GRAPH_COMPUTED;
  return insert_axes (in, chosen, tpu_axis_whole (1), rank, out);
}

const gchar *
tpu_graph_follow_transpose (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in,
                            TpuGraphValue *out)
{
  const TpuGraphValue *list = tpu_graph_input (node, 1);
  gint64 order[TPU_GRAPH_MAX_NUMBERS];
  TpuGraphAxis axes[TPU_MAX_RANK];
  guint chosen;

  if (list && (tpu_graph_read_list (list, order) != (gint) in->rank ||
               !tpu_axis_choose (list, in->rank, &chosen)))
    return TPU_GRAPH_COMPUTED;
  for (guint i = 0; i < in->rank; i++)
    axes[i] = in->axes[list ? (order[i] + in->rank) % in->rank : in->rank - 1 - i];
  return tpu_graph_conclude (out, axes, in->rank);
}

const gchar *
tpu_graph_follow_expand (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in, TpuGraphValue *out)
{
  TpuGraphAxis wanted[TPU_MAX_RANK], axes[TPU_MAX_RANK];
  gint count = read_shape (node, 1, wanted);
  guint rank = MAX (count, (gint) in->rank);

  if (count < 0)
    return TPU_GRAPH_COMPUTED;
  for (guint i = 1; i <= rank; i++) {
    TpuGraphAxis own = i <= in->rank ? in->axes[in->rank - i] : tpu_axis_whole (1);
    TpuGraphAxis other = i <= (guint) count ? wanted[count - i] : tpu_axis_whole (1);

    if (own.was != 1 && other.was != 1 && own.was != other.was)
      return TPU_GRAPH_MISFIT;
    axes[rank - i] = own.was == 1 ? other : own;
  }
  tpu_graph_replace_sizes (graph, node, 1, axes, rank);
  return tpu_graph_conclude (out, axes, rank);
}

const gchar *
tpu_graph_follow_tile (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in, TpuGraphValue *out)
{
  TpuGraphAxis axes[TPU_MAX_RANK];
  gint rank = read_shape (node, 1, axes);

  if (rank < 0 || (guint) rank != in->rank)
    return TPU_GRAPH_COMPUTED;
  for (gint i = 0; i < rank; i++) {
    if (axes[i].was != 1 && tpu_axis_is_cut (&in->axes[i]))
      return TPU_GRAPH_NEEDS_ALL;
    axes[i] = axes[i].was == 1 ? in->axes[i] : tpu_axis_whole (axes[i].was * in->axes[i].was);
  }
  return tpu_graph_conclude (out, axes, in->rank);
}

/* Makes the operands agree on @axes, in all but the axis @along. */
static const gchar *
align_operands (TpuGraph *graph, TpuGraphNode *node, guint along, TpuGraphAxis axes[TPU_MAX_RANK])
{
  const TpuGraphValue *first = tpu_graph_operand (node, 0), *value;
  const gchar *reason = NULL;

  memcpy (axes, first->axes, sizeof first->axes);
  for (guint i = 0; (value = tpu_graph_operand (node, i)); i++) {
    if (value->rank != first->rank)
      return TPU_GRAPH_MISFIT;
    for (guint j = 0; j < value->rank; j++) {
      if (tpu_axis_is_cut (&value->axes[j]))
        axes[j] = value->axes[j];
    }
  }
  for (guint i = 0; !reason && (value = tpu_graph_operand (node, i)); i++) {
    if (along < value->rank)
      axes[along] = value->axes[along];
    reason = tpu_graph_fit_operand (graph, node, i, axes);
  }
  return reason;
}

const gchar *
tpu_graph_follow_concat (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in, TpuGraphValue *out)
{
  const TpuGraphValue *value;
  TpuGraphAxis axes[TPU_MAX_RANK];
  gint64 was = 0, size = 0;
  const gchar *reason;
  guint along;

  if (!tpu_axis_find (node->axis, in->rank, &along))
    return TPU_GRAPH_MISFIT;
  if ((reason = align_operands (graph, node, along, axes)))
    return reason;
  for (guint i = 0; (value = tpu_graph_operand (node, i)); i++) {
    if (value->axes[along].banded)
      return SCATTERS;
    was += value->axes[along].was;
    size += value->axes[along].size;
  }

  axes[along] = tpu_axis_whole (was);
  if (size != was) {
    if (was > TPU_AXIS_MAX_CUT)
      return TPU_GRAPH_MISFIT;

    guint8 *kept = memset (tpu_graph_allocate (graph, was), 1, was), *to = kept;
    for (guint i = 0; (value = tpu_graph_operand (node, i)); i++, to += value->axes[along].was) {
      if (value->axes[along].kept)
        memcpy (to, value->axes[along].kept, value->axes[along].was);
    }
    axes[along] = tpu_axis_from_kept (kept, was);
  }
  return tpu_graph_conclude (out, axes, in->rank);
}

const gchar *
tpu_graph_follow_pack (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in, TpuGraphValue *out)
{
  TpuGraphAxis axes[TPU_MAX_RANK];
  const gchar *reason;
  guint along;

  if (in->rank == TPU_MAX_RANK || !tpu_axis_find (node->axis, in->rank + 1, &along))
    return TPU_GRAPH_MISFIT;
  if ((reason = align_operands (graph, node, TPU_MAX_RANK, axes)))
    return reason;
  return insert_axes (tpu_graph_operand (node, 0), 1U << along, tpu_axis_whole (node->inputs->len),
                      in->rank + 1, out);
}
