/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-graph.h"

#include <math.h>

#define MAX_SPENT (256 << 20)

TpuGraph *
tpu_graph_new (TpuDataType index_type, gboolean can_gather)
{
  TpuGraph *graph = g_new (TpuGraph, 1);

  *graph = (TpuGraph){
    .nodes = g_ptr_array_new (),
    .values = g_ptr_array_new (),
    .outputs = g_ptr_array_new (),
    .memory = g_ptr_array_new_with_free_func (g_free),
    .lists = g_ptr_array_new_with_free_func ((GDestroyNotify) g_ptr_array_unref),
    .index_type = index_type,
    .can_gather = can_gather,
  };
  return graph;
}

void
tpu_graph_free (TpuGraph *graph)
{
  g_ptr_array_unref (graph->nodes);
  g_ptr_array_unref (graph->values);
  g_ptr_array_unref (graph->outputs);
  g_ptr_array_unref (graph->memory);
  g_ptr_array_unref (graph->lists);
  g_free (graph);
}

gpointer
tpu_graph_allocate (TpuGraph *graph, gsize size)
{
  gpointer memory = g_malloc0 (MAX (size, 1));

  g_ptr_array_add (graph->memory, memory);
  graph->spent += size;
  return memory;
}

gboolean
tpu_graph_is_overspent (const TpuGraph *graph)
{
  return graph->spent > MAX_SPENT;
}

TpuGraphNode *
tpu_graph_add_node (TpuGraph *graph, TpuGraphOp op, const gchar *name, gsize id)
{
  TpuGraphNode *node = tpu_graph_allocate (graph, sizeof *node);

  *node = (TpuGraphNode){ name, g_ptr_array_new (), g_ptr_array_new (), id, .op = op, .step = 1 };
  g_ptr_array_add (graph->lists, node->inputs);
  g_ptr_array_add (graph->lists, node->outputs);
  g_ptr_array_add (graph->nodes, node);
  return node;
}

TpuGraphValue *
tpu_graph_add_value (TpuGraph *graph)
{
  TpuGraphValue *value = tpu_graph_allocate (graph, sizeof *value);

  g_ptr_array_add (graph->values, value);
  return value;
}

gboolean
tpu_graph_set_axes (TpuGraphValue *value, const TpuGraphAxis *axes, guint rank)
{
  gint64 count = 1;

  if (rank > TPU_MAX_RANK)
    return FALSE;
  for (guint i = 0; i < rank; i++) {
    if (axes[i].was < 0 || axes[i].was > G_MAXINT32 || (count *= MAX (axes[i].was, 1)) > G_MAXINT32)
      return FALSE;
  }
  for (guint i = 0; i < rank; i++)
    value->axes[i] = axes[i];
  value->rank = rank;
  return value->has_shape = TRUE;
}

gboolean
tpu_graph_set_shape (TpuGraphValue *value, const TpuShape *shape)
{
  TpuGraphAxis axes[TPU_MAX_RANK];

  for (guint i = 0; i < shape->rank; i++)
    axes[i] = (TpuGraphAxis){ .was = shape->dims[i], .size = shape->dims[i] };
  return tpu_graph_set_axes (value, axes, shape->rank);
}

void
tpu_graph_set_data (TpuGraph *graph, TpuGraphValue *value, TpuDataType type, const guint8 *data,
                    gsize size)
{
  gsize count = tpu_graph_count (value), width = tpu_data_type_size (type);
  gdouble *numbers;

  value->is_constant = TRUE;
  value->type = type;
  if (!value->has_shape || size != count * width)
    return;
  value->data = data;
  if (count > TPU_GRAPH_MAX_NUMBERS ||
      (type != TPU_TYPE_FLOAT32 && type != TPU_TYPE_INT32 && type != TPU_TYPE_INT64))
    return;

  value->numbers = numbers = tpu_graph_allocate (graph, count * sizeof *numbers);
  for (gsize i = 0; i < count; i++) {
    guint64 bits = 0;
    union {
      gint32 whole;
      gfloat real;
    } narrow;

    memcpy (&bits, data + i * width, width);
    bits = GUINT64_FROM_LE (bits);
    narrow.whole = (gint32) bits;
    if (type == TPU_TYPE_FLOAT32)
      numbers[i] = narrow.real;
    else
      numbers[i] = (gdouble) (type == TPU_TYPE_INT32 ? narrow.whole : (gint64) bits);
  }
}

void
tpu_graph_set_list (TpuGraph *graph, TpuGraphValue *value, const gint64 *list, guint length)
{
  gsize width = tpu_data_type_size (graph->index_type);
  guint8 *data = tpu_graph_allocate (graph, length * width);

  for (guint i = 0; i < length; i++)
    memcpy (data + i * width, &(gint64){ GINT64_TO_LE (list[i]) }, width);
  tpu_graph_set_shape (value, &(TpuShape){ 1, { length } });
  tpu_graph_set_data (graph, value, graph->index_type, data, length * width);
  value->is_new = TRUE;
  value->maker = NULL;
}

TpuGraphValue *
tpu_graph_add_list (TpuGraph *graph, const gint64 *list, guint length)
{
  TpuGraphValue *value = tpu_graph_add_value (graph);

  tpu_graph_set_list (graph, value, list, length);
  return value;
}

gint64
tpu_graph_count (const TpuGraphValue *value)
{
  gint64 count = 1;

  for (guint i = 0; i < value->rank; i++)
    count *= value->axes[i].was;
  return count;
}

gint64
tpu_graph_count_kept (const TpuGraphValue *value)
{
  gint64 count = 1;

  for (guint i = 0; i < value->rank; i++)
    count *= value->axes[i].size;
  return count;
}

gboolean
tpu_graph_is_cut (const TpuGraphValue *value)
{
  for (guint i = 0; value && i < value->rank; i++) {
    if (value->axes[i].size != value->axes[i].was)
      return TRUE;
  }
  return FALSE;
}

TpuGraphValue *
tpu_graph_input (const TpuGraphNode *node, guint position)
{
  return position < node->inputs->len ? node->inputs->pdata[position] : NULL;
}

TpuGraphValue *
tpu_graph_operand (const TpuGraphNode *node, guint index)
{
  return tpu_graph_input (node, node->first + index * node->step);
}

TpuGraphValue *
tpu_graph_output (const TpuGraphNode *node, guint position)
{
  return position < node->outputs->len ? node->outputs->pdata[position] : NULL;
}

void
tpu_graph_set_input (TpuGraphNode *node, guint position, TpuGraphValue *value)
{
  if (position >= node->inputs->len)
    g_ptr_array_set_size (node->inputs, (gint) position + 1);
  node->inputs->pdata[position] = value;
}

gint
tpu_graph_read_list (const TpuGraphValue *value, gint64 list[TPU_GRAPH_MAX_NUMBERS])
{
  if (!value || !value->numbers)
    return -1;

  gint count = (gint) tpu_graph_count (value);
  for (gint i = 0; i < count; i++) {
    if (value->numbers[i] != floor (value->numbers[i]))
      return -1;
    list[i] = (gint64) CLAMP (value->numbers[i], -G_MAXINT32, G_MAXINT32);
  }
  return count;
}

static void
mark_needed (GPtrArray *values)
{
  for (guint i = 0; i < values->len; i++) {
    TpuGraphValue *value = values->pdata[i];

    if (value) {
      value->is_needed = TRUE;
      if (value->maker)
        value->maker->is_needed = TRUE;
    }
  }
}

void
tpu_graph_mark_needed (TpuGraph *graph)
{
  for (guint i = 0; i < graph->values->len; i++)
    ((TpuGraphValue *) graph->values->pdata[i])->is_needed = FALSE;
  for (guint i = 0; i < graph->nodes->len; i++)
    ((TpuGraphNode *) graph->nodes->pdata[i])->is_needed = FALSE;
  mark_needed (graph->outputs);
  for (guint i = graph->nodes->len; i-- > 0;) {
    const TpuGraphNode *node = graph->nodes->pdata[i];

    if (node->is_needed)
      mark_needed (node->inputs);
  }
}
