/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-graph-axis.h"

/* The most conversions that are followed between a stored constant and its use, as when it is
 * quantised and then dequantised. */
#define MAX_CONVERSIONS 4

TpuGraphAxis
tpu_axis_whole (gint64 length)
{
  return (TpuGraphAxis){ .was = length, .size = length };
}

TpuGraphAxis
tpu_axis_from_kept (const guint8 *kept, gint64 was)
{
  TpuGraphAxis axis = { .was = was, .kept = kept };

  axis.size = tpu_axis_count_before (&axis, was);
  return axis.size == was ? tpu_axis_whole (was) : axis;
}

gboolean
tpu_axis_from_start (TpuGraph *graph, gint64 was, gint64 size, TpuGraphAxis *axis)
{
  if (size < 1 || size > was || was > TPU_AXIS_MAX_CUT)
    return FALSE;
  *axis = size == was ? tpu_axis_whole (was)
                      : tpu_axis_from_kept (memset (tpu_graph_allocate (graph, was), 1, size), was);
  return TRUE;
}

gboolean
tpu_axis_is_cut (const TpuGraphAxis *axis)
{
  return axis->size != axis->was;
}

gboolean
tpu_axis_is_start (const TpuGraphAxis *axis)
{
  return !axis->banded && tpu_axis_count_before (axis, axis->size) == axis->size;
}

gboolean
tpu_axis_equal (const TpuGraphAxis *a, const TpuGraphAxis *b)
{
  if (a->was != b->was || a->size != b->size || !a->banded != !b->banded)
    return FALSE;
  if (a->banded) {
    a = a->banded;
    b = b->banded;
  }
  return a->was == b->was && (a->kept == b->kept || memcmp (a->kept, b->kept, a->was) == 0);
}

gint64
tpu_axis_count_before (const TpuGraphAxis *axis, gint64 position)
{
  gint64 count = 0;

  if (!axis->kept)
    return position;
  for (gint64 i = 0; i < position; i++)
    count += axis->kept[i];
  return count;
}

gboolean
tpu_axis_split (TpuGraph *graph, const TpuGraphAxis *axis, TpuGraphAxis *parts, guint n_parts)
{
  gint64 inner = axis->was, count = 1;

  if (!axis->kept)
    return FALSE;
  for (guint i = 0; i < n_parts; i++) {
    gint64 was = parts[i].was;
    guint8 *kept = tpu_graph_allocate (graph, was);

    inner /= was;
    for (gint64 at = 0, position = 0; at < axis->was; at += inner) {
      kept[position] |= inner == 1 ? axis->kept[at] : memchr (axis->kept + at, 1, inner) != NULL;
      position = position + 1 < was ? position + 1 : 0;
    }
    parts[i] = tpu_axis_from_kept (kept, was);
    count *= parts[i].size;
  }
  /* The parts together select all that is kept, so with an equal count they select nothing else. */
  return count == axis->size;
}

gboolean
tpu_axis_find (gint64 index, guint rank, guint *position)
{
  *position = (guint) (index < 0 ? index + rank : index);
  return index >= -(gint64) rank && index < rank;
}

gboolean
tpu_axis_choose (const TpuGraphValue *list, guint rank, guint *chosen)
{
  gint64 indices[TPU_GRAPH_MAX_NUMBERS];
  gint count = tpu_graph_read_list (list, indices);
  guint position;

  *chosen = 0;
  for (gint i = 0; i < count; i++) {
    if (!tpu_axis_find (indices[i], rank, &position) || *chosen & 1U << position)
      return FALSE;
    *chosen |= 1U << position;
  }
  return count >= 0;
}

const gchar *
tpu_graph_conclude (TpuGraphValue *out, const TpuGraphAxis *axes, guint rank)
{
  for (guint i = 0; i < MIN (rank, TPU_MAX_RANK); i++) {
    if (axes[i].size < 1)
      return "would give an empty tensor";
  }
  return tpu_graph_set_axes (out, axes, rank) ? NULL : "gives too large a tensor";
}

void
tpu_graph_replace_list (TpuGraph *graph, TpuGraphNode *node, guint position, const gint64 *list,
                        guint length)
{
  tpu_graph_set_input (node, position, tpu_graph_add_list (graph, list, length));
  node->is_changed = TRUE;
}

void
tpu_graph_replace_sizes (TpuGraph *graph, TpuGraphNode *node, guint position,
                         const TpuGraphAxis *axes, guint rank)
{
  gint64 sizes[TPU_GRAPH_MAX_NUMBERS];
  gboolean is_cut = FALSE;

  for (guint i = 0; i < rank; i++) {
    sizes[i] = axes[i].size;
    is_cut |= tpu_axis_is_cut (&axes[i]);
  }
  if (is_cut)
    tpu_graph_replace_list (graph, node, position, sizes, rank);
}

/* Copies what @axes keep of @size bytes. Returns: the end of the copy */
static guint8 *
copy_kept (guint8 *to, const guint8 *from, gsize size, const TpuGraphAxis *axes, guint rank)
{
  if (rank == 0)
    return (guint8 *) memcpy (to, from, size) + size;

  size /= axes->was;
  for (gint64 i = 0; i < axes->was; i++) {
    if (!axes->kept || axes->kept[i])
      to = copy_kept (to, from + i * size, size, axes + 1, rank - 1);
  }
  return to;
}

static TpuGraphValue *
add_cut_value (TpuGraph *graph, const TpuGraphValue *like, const TpuGraphAxis *axes)
{
  TpuGraphValue *value = tpu_graph_add_value (graph);

  *value = (TpuGraphValue){ .is_constant = TRUE, .type = like->type, .like = like, .is_new = TRUE };
  tpu_graph_set_axes (value, axes, like->rank);
  return value;
}

static TpuGraphValue *
add_output (TpuGraph *graph, TpuGraphNode *node, const TpuGraphValue *like,
            const TpuGraphAxis *axes)
{
  TpuGraphValue *value = add_cut_value (graph, like, axes);

  g_ptr_array_add (node->outputs, value);
  node->is_changed = TRUE;
  value->maker = node;
  return value;
}

/* Cuts a constant that the graph computes, with a Gather for each axis. The inference library folds
 * those at load, together with the operators that compute @value. */
static TpuGraphValue *
add_gathers (TpuGraph *graph, TpuGraphValue *value, const TpuGraphAxis *axes)
{
  for (guint i = 0; i < value->rank; i++) {
    if (!axes[i].kept)
      continue;

    TpuGraphNode *node = tpu_graph_add_node (graph, TPU_OP_GATHER, "Gather", 0);
    g_autofree gint64 *positions = g_new (gint64, axes[i].size);
    guint count = 0;

    for (gint64 position = 0; position < axes[i].was; position++) {
      if (axes[i].kept[position])
        positions[count++] = position;
    }
    node->axis = i;
    g_ptr_array_add (node->inputs, value);
    g_ptr_array_add (node->inputs, tpu_graph_add_list (graph, positions, count));
    value = add_output (graph, node, value, axes);
  }
  return value;
}

/* Whether @node only changes the type of its first input, in the same way for every element. */
static gboolean
is_conversion (const TpuGraphNode *node)
{
  const TpuGraphValue *scale = tpu_graph_input (node, 1);

  if (node->op == TPU_OP_CHANNELWISE)
    return scale && scale->has_shape && tpu_graph_count (scale) == 1;
  return node->op == TPU_OP_CAST || node->op == TPU_OP_COPY || node->op == TPU_OP_CONVERT;
}

/* Returns: (nullable): a constant with what @axes keep of @value */
static TpuGraphValue *
cut_constant (TpuGraph *graph, TpuGraphValue *value, const TpuGraphAxis *axes, guint depth)
{
  TpuGraphNode *maker = value->maker;
  TpuGraphValue *cut;

  if (value->data) {
    gsize width = tpu_data_type_size (value->type);

    cut = add_cut_value (graph, value, axes);
    guint8 *data = tpu_graph_allocate (graph, tpu_graph_count_kept (cut) * width);
    copy_kept (data, value->data, tpu_graph_count (value) * width, axes, value->rank);
    cut->data = data;
    return cut;
  }
  if (!maker || !is_conversion (maker) || depth == MAX_CONVERSIONS)
    return graph->can_gather ? add_gathers (graph, value, axes) : NULL;

  /* A quantised constant stays quantised, so that the library fuses the same operators. */
  if (!(cut = cut_constant (graph, tpu_graph_input (maker, 0), axes, depth + 1)))
    return NULL;
  TpuGraphNode *copy = tpu_graph_add_node (graph, maker->op, maker->name, maker->id);
  g_ptr_array_extend (copy->inputs, maker->inputs, NULL, NULL);
  tpu_graph_set_input (copy, 0, cut);
  return add_output (graph, copy, value, axes);
}

const gchar *
tpu_graph_fit_operand (TpuGraph *graph, TpuGraphNode *node, guint index, const TpuGraphAxis *axes)
{
  TpuGraphValue *value = tpu_graph_operand (node, index);
  gboolean fits = TRUE, is_banded = FALSE;

  for (guint i = 0; i < value->rank; i++) {
    if (value->axes[i].was != axes[i].was || axes[i].was == 0)
      return TPU_GRAPH_MISFIT;
    fits &= tpu_axis_equal (&value->axes[i], &axes[i]);
    is_banded |= axes[i].banded != NULL;
  }
  if (fits)
    return NULL;
  if (!value->is_constant || is_banded)
    return "joins tensors that would keep different cells";
  if (tpu_graph_is_overspent (graph) || !(value = cut_constant (graph, value, axes, 0)))
    return "reads a constant that cannot be cut";
  tpu_graph_set_input (node, node->first + index * node->step, value);
  node->is_changed = TRUE;
  return NULL;
}
