/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-graph-windows.h"

#include <math.h>

#define NOT_A_PICTURE "works on cells that would lose their neighbours"

/* Far more than any real kernel, stride or padding, and small enough to multiply. */
#define MAX_SETTING (1 << 20)

static guint
get_first_spatial (const TpuGraphNode *node)
{
  return node->channels_last ? 1 : 2;
}

/* Copies the axes of @in, a batch of lines or pictures. Returns: (nullable): that of the channels
 */
static TpuGraphAxis *
start_axes (const TpuGraphNode *node, const TpuGraphValue *in, TpuGraphAxis axes[TPU_MAX_RANK])
{
  TpuGraphAxis *channels = &axes[node->channels_last ? 3 : 1];

  memcpy (axes, in->axes, sizeof in->axes);
  if (in->rank != 4 && (in->rank != 3 || node->channels_last))
    return NULL;
  return tpu_axis_is_cut (channels) ? NULL : channels;
}

/* Gives @axis the length @was in the file and @size in the new graph. It must have lost nothing but
 * its end. */
static const gchar *
stretch (TpuGraph *graph, TpuGraphAxis *axis, gint64 was, gint64 size)
{
  if (!tpu_axis_is_start (axis))
    return NOT_A_PICTURE;
  return tpu_axis_from_start (graph, was, size, axis) ? NULL : "does not fit so small an input";
}

static const gchar *
scale (TpuGraph *graph, TpuGraphAxis *axis, gint64 was)
{
  if (was == axis->was)
    return NULL;
  if (axis->was == 0 || was < 1 || was > G_MAXINT32)
    return TPU_GRAPH_MISFIT;
  if (axis->size * was % axis->was != 0)
    return "would give a part of a row or column";
  return stretch (graph, axis, was, axis->size * was / axis->was);
}

/* @weights: (nullable) */
static gboolean
read_window (const TpuGraphNode *node, const TpuGraphValue *weights, guint index,
             TpuGraphWindow *window)
{
  *window = node->windows[index];
  if (weights)
    window->kernel = weights->axes[get_first_spatial (node) + index].was;

  const gint64 settings[] = { window->kernel, window->stride, window->dilation, window->before,
                              window->after };
  for (guint i = 0; i < G_N_ELEMENTS (settings); i++) {
    if (settings[i] > MAX_SETTING || settings[i] < (i < 3 ? 1 : -MAX_SETTING))
      return FALSE;
  }
  return TRUE;
}

static gint64
get_reach (const TpuGraphWindow *window)
{
  return (window->kernel - 1) * window->dilation + 1;
}

/* Returns: how many places @window takes on @length positions, with @before of padding in front */
static gint64
count_places (const TpuGraphNode *node, const TpuGraphWindow *window, gint64 length, gint64 *before)
{
  gint64 stride = window->stride, count;

  if (node->padding != TPU_PADDING_GIVEN) {
    count = (length + stride - 1) / stride;
    gint64 padding = MAX ((count - 1) * stride + get_reach (window) - length, 0);
    *before = (padding + (node->padding == TPU_PADDING_SAME_LOWER)) / 2;
    return count;
  }

  gint64 room = length + window->before + window->after - get_reach (window);
  *before = window->before;
  count = (room + (node->rounds_up ? stride - 1 : 0)) / stride + 1;
  if (node->rounds_up && (count - 1) * stride >= length + window->before)
    count--;
  return room < 0 ? 0 : count;
}

static gboolean
weights_fit (const TpuGraphValue *weights, const TpuGraphValue *in)
{
  return weights->rank == in->rank && !tpu_graph_is_cut (weights);
}

const gchar *
tpu_graph_follow_window (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in, TpuGraphValue *out)
{
  const TpuGraphValue *weights = node->op == TPU_OP_POOL ? NULL : tpu_graph_operand (node, 1);
  TpuGraphAxis axes[TPU_MAX_RANK], *channels = start_axes (node, in, axes);
  const gchar *reason = NULL;

  if (!channels || (weights && !weights_fit (weights, in)))
    return TPU_GRAPH_NEEDS_ALL;
  if (weights)
    *channels = weights->axes[node->op == TPU_OP_DEPTHWISE ? in->rank - 1 : 0];

  for (guint i = 0; i < in->rank - 2 && !reason; i++) {
    TpuGraphAxis *axis = &axes[get_first_spatial (node) + i];
    TpuGraphWindow window;
    gint64 old_before, before;

    if (!read_window (node, weights, i, &window))
      return TPU_GRAPH_MISFIT;
    if (window.kernel == 1 && window.stride == 1 && window.before == 0 && window.after == 0)
      continue;

    gint64 was = count_places (node, &window, axis->was, &old_before);
    gint64 size = count_places (node, &window, axis->size, &before);
    reason = before == old_before ? stretch (graph, axis, was, size)
                                  : "would be padded otherwise, which shifts the picture";
  }
  return reason ? reason : tpu_graph_conclude (out, axes, in->rank);
}

/* The inputs of TFLite's operator are the shape of its result, the weights, and then the picture.
 */
const gchar *
tpu_graph_follow_deconvolution (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in,
                                TpuGraphValue *out)
{
  const TpuGraphValue *weights = tpu_graph_input (node, 1);
  TpuGraphAxis axes[TPU_MAX_RANK], *channels = start_axes (node, in, axes);
  gint64 shape[TPU_GRAPH_MAX_NUMBERS] = { 0 };
  const gchar *reason = NULL;

  if (!channels || !weights || !weights_fit (weights, in))
    return TPU_GRAPH_NEEDS_ALL;
  if (node->channels_last && tpu_graph_read_list (tpu_graph_input (node, 0), shape) != 4)
    return TPU_GRAPH_COMPUTED;
  *channels = tpu_axis_whole (
      node->channels_last ? shape[3] : weights->axes[1].was * CLAMP (node->factor, 0, MAX_SETTING));

  for (guint i = 0; i < in->rank - 2 && !reason; i++) {
    TpuGraphAxis *axis = &axes[get_first_spatial (node) + i];
    TpuGraphWindow window;

    if (!read_window (node, weights, i, &window))
      return TPU_GRAPH_MISFIT;

    gint64 was = node->channels_last ? shape[1 + i]
                                     : (axis->was - 1) * window.stride + get_reach (&window) -
                                           window.before - window.after;
    reason = stretch (graph, axis, was, was - (axis->was - axis->size) * window.stride);
  }
  if (!reason && node->channels_last)
    tpu_graph_replace_sizes (graph, node, 0, axes, 4);
  return reason ? reason : tpu_graph_conclude (out, axes, in->rank);
}

const gchar *
tpu_graph_follow_pad (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in, TpuGraphValue *out)
{
  gint64 amounts[TPU_GRAPH_MAX_NUMBERS];
  TpuGraphAxis axes[TPU_MAX_RANK];
  const gchar *reason = NULL;

  if (tpu_graph_read_list (tpu_graph_input (node, 1), amounts) != 2 * (gint) in->rank ||
      tpu_graph_input (node, 3))
    return TPU_GRAPH_COMPUTED;
  for (gsize i = 0; i < in->rank && !reason; i++) {
    gint64 before = amounts[node->channels_last ? 2 * i : i];
    gint64 after = amounts[node->channels_last ? 2 * i + 1 : in->rank + i];

    axes[i] = in->axes[i];
    if (before != 0 || after != 0)
      reason =
          stretch (graph, &axes[i], axes[i].was + before + after, axes[i].size + before + after);
  }
  return reason ? reason : tpu_graph_conclude (out, axes, in->rank);
}

static const gchar *
resize_by_scales (TpuGraph *graph, const TpuGraphValue *scales, TpuGraphAxis *axes, guint rank)
{
  if (!scales || !scales->numbers || tpu_graph_count (scales) != rank)
    return TPU_GRAPH_COMPUTED;
  for (guint i = 0; i < rank; i++) {
    gdouble factor = scales->numbers[i];
    const gchar *reason;

    if (!(factor > 0 && factor < MAX_SETTING))
      return TPU_GRAPH_MISFIT;
    if (factor != 1 &&
        (reason = stretch (graph, &axes[i], (gint64) (factor * (gdouble) axes[i].was),
                           (gint64) (factor * (gdouble) axes[i].size))))
      return reason;
  }
  return NULL;
}

const gchar *
tpu_graph_follow_resize (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in, TpuGraphValue *out)
{
  guint position = node->channels_last ? 1 : 3, first = node->channels_last ? 1 : 0;
  guint count = node->channels_last ? 2 : in->rank;
  const TpuGraphValue *list = tpu_graph_input (node, position);
  gint64 sizes[TPU_GRAPH_MAX_NUMBERS];
  TpuGraphAxis axes[TPU_MAX_RANK];
  const gchar *reason = NULL;

  memcpy (axes, in->axes, sizeof axes);
  if (node->aligns_corners && tpu_graph_is_cut (in))
    return "aligns the corners, so that every sample would move";
  if (!node->channels_last && (!list || tpu_graph_count (list) == 0)) {
    /* Before operator set 11 there is no region, and the scales come second. */
    list = tpu_graph_input (node, node->inputs->len == 2 ? 1 : 2);
    reason = resize_by_scales (graph, list, axes, in->rank);
  } else if (first + count > in->rank || tpu_graph_read_list (list, sizes) != (gint) count) {
    reason = TPU_GRAPH_COMPUTED;
  } else {
    for (guint i = 0; i < count && !reason; i++)
      reason = scale (graph, &axes[first + i], sizes[i]);
    tpu_graph_replace_sizes (graph, node, position, axes + first, count);
  }
  return reason ? reason : tpu_graph_conclude (out, axes, in->rank);
}

const gchar *
tpu_graph_follow_blocks (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in, TpuGraphValue *out)
{
  TpuGraphAxis axes[TPU_MAX_RANK], *channels = start_axes (node, in, axes);
  gboolean grows = node->op == TPU_OP_DEPTH_TO_SPACE;
  gint64 side = node->factor;
  const gchar *reason = NULL;

  if (!channels || in->rank != 4 || side < 1 || side > G_MAXINT16)
    return TPU_GRAPH_MISFIT;
  *channels = tpu_axis_whole (grows ? channels->was / side / side : channels->was * side * side);
  for (guint i = 0; i < 2 && !reason; i++) {
    TpuGraphAxis *axis = &axes[get_first_spatial (node) + i];

    reason = scale (graph, axis, grows ? axis->was * side : axis->was / side);
  }
  return reason ? reason : tpu_graph_conclude (out, axes, 4);
}
