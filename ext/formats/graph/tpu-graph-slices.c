/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-graph-slices.h"

/* Narrows @axis to the positions from @start up to @end, @step apart. Those count as in Python, and
 * are changed to the positions in the new graph. */
static const gchar *
take_range (TpuGraph *graph, TpuGraphAxis *axis, gint64 *start, gint64 *end, gint64 step)
{
  gint64 low = step < 0 ? -1 : 0, high = axis->was + low;
  gint64 first = *start + (*start < 0 ? axis->was : 0), last = *end + (*end < 0 ? axis->was : 0);

  if (step == 0)
    return TPU_GRAPH_MISFIT;
  first = CLAMP (first, low, high);
  last = CLAMP (last, low, high);

  gint64 count = (last - first + step + (step < 0 ? 1 : -1)) / step;
  if (!tpu_axis_is_cut (axis) || count < 1) {
    *axis = tpu_axis_whole (count);
    return NULL;
  }
  if (step == 1 && count == axis->was) {
    *start = 0;
    *end = axis->size;
    return NULL;
  }
  if (step < 0 || axis->banded || (step > 1 && !tpu_axis_is_start (axis)))
    return TPU_GRAPH_NEEDS_ALL;

  guint8 *kept = tpu_graph_allocate (graph, count);
  for (gint64 i = 0; i < count; i++)
    kept[i] = axis->kept[first + i * step];
  *start = tpu_axis_count_before (axis, first);
  *end = tpu_axis_count_before (axis, last);
  *axis = tpu_axis_from_kept (kept, count);
  return NULL;
}

const gchar *
tpu_graph_follow_unpack (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in, TpuGraphValue *out)
{
  TpuGraphAxis axes[TPU_MAX_RANK];
  const gchar *reason = NULL;
  guint along;

  if (!tpu_axis_find (node->axis, in->rank, &along) || tpu_axis_is_cut (&in->axes[along]))
    return TPU_GRAPH_NEEDS_ALL;
  for (guint i = 0; i + 1 < in->rank; i++)
    axes[i] = in->axes[i + (i >= along)];
  for (guint i = 0; i < node->outputs->len && !reason; i++)
    reason = tpu_graph_conclude (tpu_graph_output (node, i), axes, in->rank - 1);
  return reason;
}

/* Finds the length in the file of each of the @count parts of @was. @list: (nullable) */
static gboolean
read_parts (const TpuGraphValue *list, gint64 was, guint count, gint64 *lengths)
{
  gint64 rest = was, *open = NULL;

  if (list && tpu_graph_read_list (list, lengths) != (gint) count)
    return FALSE;
  for (guint i = 0; i < count; i++) {
    if (!list)
      lengths[i] = MIN ((was + count - 1) / count, rest);
    if (lengths[i] == -1 && !open)
      open = &lengths[i];
    else if (lengths[i] < 0 || (rest -= lengths[i]) < 0)
      return FALSE;
  }
  if (open)
    *open = rest;
  return open || rest == 0;
}

const gchar *
tpu_graph_follow_split (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in, TpuGraphValue *out)
{
  /* TFLite's even split has the axis first, and no sizes. */
  const TpuGraphValue *list = node->first == 0 ? tpu_graph_input (node, 1) : NULL;
  guint count = node->outputs->len, along;
  g_autofree gint64 *lengths = g_new (gint64, MAX (count, TPU_GRAPH_MAX_NUMBERS));
  g_autofree TpuGraphAxis *parts = g_new (TpuGraphAxis, count);
  TpuGraphAxis axes[TPU_MAX_RANK];
  gint64 at = 0;

  if (!tpu_axis_find (node->axis, in->rank, &along) ||
      !read_parts (list, in->axes[along].was, count, lengths))
    return TPU_GRAPH_COMPUTED;
  for (guint i = 0; i < count; at += lengths[i++]) {
    gint64 start = at, end = at + lengths[i];
    const gchar *reason;

    memcpy (axes, in->axes, sizeof axes);
    if ((reason = take_range (graph, &axes[along], &start, &end, 1)) ||
        (reason = tpu_graph_conclude (tpu_graph_output (node, i), axes, in->rank)))
      return reason;
    parts[i] = axes[along];
    if (!list && tpu_axis_is_cut (&in->axes[along]) && parts[i].size != parts[0].size)
      return "would give parts of different sizes";
  }
  if (list)
    tpu_graph_replace_sizes (graph, node, 1, parts, count);
  return NULL;
}

/* The lists that follow the operand of a slice. */
typedef struct {
  gint64 lists[4][TPU_GRAPH_MAX_NUMBERS];
  gint length;
} Settings;

static gboolean
read_settings (const TpuGraphNode *node, guint n_required, Settings *settings)
{
  settings->length = tpu_graph_read_list (tpu_graph_input (node, 1), settings->lists[0]);
  for (guint i = 1; i < G_N_ELEMENTS (settings->lists); i++) {
    const TpuGraphValue *list = tpu_graph_input (node, 1 + i);

    if ((list || i < n_required) &&
        tpu_graph_read_list (list, settings->lists[i]) != settings->length)
      return FALSE;
  }
  return settings->length >= 0 && settings->length <= TPU_MAX_RANK;
}

/* The lists must have one type, so all of them are written. */
static void
write_settings (TpuGraph *graph, TpuGraphNode *node, const Settings *settings)
{
  for (guint i = 0; i < G_N_ELEMENTS (settings->lists); i++) {
    if (tpu_graph_input (node, 1 + i))
      tpu_graph_replace_list (graph, node, 1 + i, settings->lists[i], settings->length);
  }
}

const gchar *
tpu_graph_follow_slice (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in, TpuGraphValue *out)
{
  TpuGraphAxis axes[TPU_MAX_RANK];
  gboolean is_cut = FALSE;
  guint along, seen = 0;
  Settings settings;

  if (!read_settings (node, 2, &settings))
    return TPU_GRAPH_COMPUTED;
  memcpy (axes, in->axes, sizeof axes);
  for (gint i = 0; i < settings.length; i++) {
    const gchar *reason;

    if (!tpu_axis_find (tpu_graph_input (node, 3) ? settings.lists[2][i] : i, in->rank, &along) ||
        seen & 1U << along)
      return TPU_GRAPH_MISFIT;
    seen |= 1U << along;
    is_cut |= tpu_axis_is_cut (&axes[along]);
    if ((reason = take_range (graph, &axes[along], &settings.lists[0][i], &settings.lists[1][i],
                              tpu_graph_input (node, 4) ? settings.lists[3][i] : 1)))
      return reason;
  }
  if (is_cut)
    write_settings (graph, node, &settings);
  return tpu_graph_conclude (out, axes, in->rank);
}

const gchar *
tpu_graph_follow_sized_slice (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in,
                              TpuGraphValue *out)
{
  TpuGraphAxis axes[TPU_MAX_RANK];
  Settings settings;

  if (!read_settings (node, 2, &settings) || settings.length != (gint) in->rank)
    return TPU_GRAPH_COMPUTED;
  for (guint i = 0; i < in->rank; i++) {
    gint64 *start = &settings.lists[0][i], *size = &settings.lists[1][i];
    gint64 end = *size == -1 ? in->axes[i].was : *start + *size;
    const gchar *reason;

    axes[i] = in->axes[i];
    if (*start < 0 || end < *start || end > axes[i].was)
      return TPU_GRAPH_MISFIT;
    if ((reason = take_range (graph, &axes[i], start, &end, 1)))
      return reason;
    if (*size != -1)
      *size = axes[i].size;
  }
  if (tpu_graph_is_cut (in))
    write_settings (graph, node, &settings);
  return tpu_graph_conclude (out, axes, in->rank);
}

/* Applies entry @index of a strided slice to @axis. */
static const gchar *
take_masked_range (TpuGraph *graph, const TpuGraphNode *node, Settings *settings, gint index,
                   TpuGraphAxis *axis)
{
  gint64 *start = &settings->lists[0][index], *end = &settings->lists[1][index];
  gint64 step = settings->lists[2][index];

  if (node->start_mask & 1U << index)
    *start = step < 0 ? -1 : 0;
  if (node->end_mask & 1U << index)
    *end = step < 0 ? -axis->was - 1 : axis->was;
  return take_range (graph, axis, start, end, step);
}

const gchar *
tpu_graph_follow_strided_slice (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in,
                                TpuGraphValue *out)
{
  TpuGraphAxis axes[2 * TPU_MAX_RANK];
  guint rank = 0, taken = 0, named = 0;
  const gchar *reason = NULL;
  Settings settings;

  if (!read_settings (node, 3, &settings))
    return TPU_GRAPH_COMPUTED;
  for (gint i = 0; i < settings.length; i++)
    named += !((node->ellipsis_mask | node->new_axis_mask) & 1U << i);
  if (named > in->rank || node->ellipsis_mask & (node->ellipsis_mask - 1))
    return TPU_GRAPH_MISFIT;

  for (gint i = 0; i < settings.length && !reason; i++) {
    if (node->ellipsis_mask & 1U << i) {
      for (guint j = named; j < in->rank; j++)
        axes[rank++] = in->axes[taken++];
    } else if (node->new_axis_mask & 1U << i) {
      axes[rank++] = tpu_axis_whole (1);
    } else if (node->shrink_mask & 1U << i) {
      reason = tpu_axis_is_cut (&in->axes[taken++]) ? TPU_GRAPH_NEEDS_ALL : NULL;
    } else {
      axes[rank] = in->axes[taken++];
      reason = take_masked_range (graph, node, &settings, i, &axes[rank++]);
    }
  }
  while (taken < in->rank)
    axes[rank++] = in->axes[taken++];
  if (!reason && tpu_graph_is_cut (in))
    write_settings (graph, node, &settings);
  return reason ? reason : tpu_graph_conclude (out, axes, rank);
}
