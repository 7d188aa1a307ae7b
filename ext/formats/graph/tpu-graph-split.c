/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Each score is followed back through a sigmoid to its logit. The trunk must give all logits, and
 * whatever is needed only after them goes into the tail, such as the whole branch for the boxes. */

#include "tpu-graph-split.h"

#include "tpu-graph-resize.h"

#define MOST_ELEMENTS (32 << 20)

static gboolean
is_on_way_to_logits (TpuStepKind kind)
{
  return kind == TPU_STEP_VIEW || kind == TPU_STEP_CONCAT || kind == TPU_STEP_SIGMOID;
}

static void
add_all (GHashTable *set, const GPtrArray *values)
{
  for (guint i = 0; i < values->len; i++)
    g_hash_table_add (set, values->pdata[i]);
}

static gboolean
has_any (GHashTable *set, const GPtrArray *values)
{
  for (guint i = 0; i < values->len; i++) {
    if (values->pdata[i] && g_hash_table_contains (set, values->pdata[i]))
      return TRUE;
  }
  return FALSE;
}

/* Makes steps of the nodes that @output needs and the values in @whole do not. With
 * @stops_at_logits, it takes just the nodes that may lie between a logit and @output, even if
 * others need them too. Returns: (transfer none) (nullable): the step of @output */
static const TpuStep *
make_steps (TpuSteps *steps, const TpuGraph *graph, TpuGraphValue *output, const GPtrArray *whole,
            gboolean stops_at_logits)
{
  g_autoptr (GHashTable) in_trunk = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) in_tail = g_hash_table_new (NULL, NULL);
  g_autoptr (GPtrArray) nodes = g_ptr_array_new ();

  add_all (in_trunk, whole);
  g_hash_table_add (in_tail, output);
  for (guint i = graph->nodes->len; i-- > 0;) {
    TpuGraphNode *node = graph->nodes->pdata[i];
    const gboolean is_whole = has_any (in_trunk, node->outputs);
    TpuStepKind kind;

    if (!is_whole && !has_any (in_tail, node->outputs))
      continue;
    if (!is_whole && tpu_steps_can_add (node, &kind) &&
        (!stops_at_logits || is_on_way_to_logits (kind))) {
      add_all (in_tail, node->inputs);
      g_ptr_array_add (nodes, node);
    } else if (!stops_at_logits) {
      add_all (in_trunk, node->inputs);
    }
  }
  for (guint i = nodes->len; i-- > 0;) {
    if (!tpu_steps_add (steps, nodes->pdata[i]))
      return NULL;
  }
  return nodes->len > 0 ? tpu_steps_get (steps, output) : NULL;
}

/* Fills the tail's logits, and appends the value of each to @values. */
static gboolean
find_logits (TpuStepTail *tail, const TpuGraph *graph, TpuGraphValue *output,
             const TpuScores *scores, GPtrArray *values)
{
  g_autoptr (GPtrArray) none = g_ptr_array_new ();
  g_auto (TpuSteps) steps = { 0 };
  g_autofree guint32 **tables = NULL;
  gint64 total = 0;
  const TpuStep *last;

  tpu_steps_init (&steps);
  if (!(last = make_steps (&steps, graph, output, none, TRUE)))
    return FALSE;
  tables = g_new0 (guint32 *, steps.given->len);
  for (guint column = scores->first; column < scores->first + scores->count; column++) {
    for (guint row = 0; row < tail->n_rows; row++) {
      guint index = row * tail->row_stride + column * tail->column_stride;
      const TpuStep *step = tpu_step_trace (last, &index);

      if (step->kind != TPU_STEP_SIGMOID ||
          (step = tpu_step_trace (step->operands->step, &index))->kind != TPU_STEP_GIVEN)
        return FALSE;
      if (!tables[step->input]) {
        TpuLogits logits = { .count = tpu_graph_count (steps.given->pdata[step->input]) };

        if ((total += logits.count) > MOST_ELEMENTS)
          return FALSE;
        tables[step->input] = logits.rows = g_new (guint32, logits.count);
        memset (logits.rows, 0xff, logits.count * sizeof *logits.rows);
        g_array_append_val (tail->logits, logits);
        g_ptr_array_add (values, steps.given->pdata[step->input]);
      }
      if (tables[step->input][index] != TPU_NO_ROW)
        return FALSE;
      tables[step->input][index] = row;
    }
  }
  return TRUE;
}

/* Returns: a new value like @from, with only the @channels along @axis */
static TpuGraphValue *
take_channels (TpuGraph *graph, const TpuGraphValue *from, guint axis, const GArray *channels)
{
  TpuGraphValue *value = tpu_graph_add_value (graph);
  const gsize size = tpu_graph_count (from) / from->axes[axis].size * sizeof (gfloat);
  guint8 *data;

  tpu_graph_set_axes (value, from->axes, from->rank);
  value->axes[axis].was = value->axes[axis].size = channels->len;
  if (!from->data)
    return value;
  data = tpu_graph_allocate (graph, channels->len * size);
  for (guint i = 0; i < channels->len; i++)
    memcpy (data + i * size, from->data + g_array_index (channels, guint, i) * size, size);
  tpu_graph_set_data (graph, value, from->type, data, channels->len * size);
  return value;
}

/* One convolution may give boxes and classes too, as YOLOv5's gives 255 channels for 3 logits. The
 * trunk then gets a copy of it with only those channels.
 * Returns: the value that has @logits from now on */
static TpuGraphValue *
narrow (TpuGraph *graph, TpuGraphValue *value, TpuLogits *logits)
{
  g_autoptr (GArray) channels = g_array_new (FALSE, FALSE, sizeof (guint));
  const TpuGraphNode *maker = value->maker;
  TpuGraphValue *narrowed;
  TpuGraphNode *node;
  TpuStepKind kind;
  gsize cells;

  if (!tpu_steps_can_add (maker, &kind) || kind != TPU_STEP_CONVOLVE ||
      (tpu_graph_input (maker, 2) && tpu_graph_input (maker, 2)->rank != 1))
    return value;
  cells = logits->count / value->axes[1].size;
  for (guint channel = 0; channel < value->axes[1].size; channel++) {
    const guint32 *rows = logits->rows + channel * cells;
    gsize cell = 0;

    while (cell < cells && rows[cell] == TPU_NO_ROW)
      cell++;
    if (cell < cells) {
      memmove (logits->rows + channels->len * cells, rows, cells * sizeof *rows);
      g_array_append_val (channels, channel);
    }
  }
  if (channels->len == value->axes[1].size)
    return value;
  logits->count = channels->len * cells;
  logits->rows = g_renew (guint32, logits->rows, logits->count);

  node = tpu_graph_add_node (graph, TPU_OP_UNKNOWN, maker->name, maker->id);
  node->is_changed = TRUE;
  for (guint i = 0; i < maker->inputs->len; i++) {
    TpuGraphValue *input = tpu_graph_input (maker, i);

    g_ptr_array_add (node->inputs,
                     input && i > 0 ? take_channels (graph, input, 0, channels) : input);
  }
  g_ptr_array_add (node->outputs, narrowed = take_channels (graph, value, 1, channels));
  narrowed->maker = node;
  return narrowed;
}

/* Returns: (nullable): why the graph cannot be split */
static const gchar *
split (TpuStepTail *tail, TpuGraph *graph, TpuGraphValue *output, const TpuScores *scores)
{
  g_autoptr (GPtrArray) whole = g_ptr_array_new ();
  const gint64 count = output && output->has_shape ? tpu_graph_count (output) : 0;

  if (count == 0 || count > MOST_ELEMENTS || count % scores->n_columns != 0 ||
      !g_ptr_array_remove (graph->outputs, output))
    return "the shape of its output cannot be followed";
  tail->n_columns = scores->n_columns;
  tail->n_rows = count / scores->n_columns;
  tail->row_stride = scores->is_planar ? 1 : tail->n_columns;
  tail->column_stride = scores->is_planar ? tail->n_rows : 1;
  if (!find_logits (tail, graph, output, scores, whole))
    return "its scores do not come straight from a sigmoid";

  for (guint i = 0; i < whole->len; i++) {
    TpuLogits *logits = &g_array_index (tail->logits, TpuLogits, i);

    whole->pdata[i] = narrow (graph, whole->pdata[i], logits);
    logits->input = tpu_steps_get (&tail->steps, whole->pdata[i])->input;
  }
  g_ptr_array_extend (whole, graph->outputs, NULL, NULL);
  if (!(tail->last = make_steps (&tail->steps, graph, output, whole, FALSE)))
    return "its last operators are too many or too large";

  for (guint i = 0; i < tail->steps.given->len; i++) {
    if (!g_ptr_array_find (graph->outputs, tail->steps.given->pdata[i], NULL))
      g_ptr_array_add (graph->outputs, tail->steps.given->pdata[i]);
  }
  tpu_graph_mark_needed (graph);
  return NULL;
}

TpuStepTail *
tpu_graph_split (TpuGraph *graph, TpuGraphValue *output, const TpuScores *scores, GError **error)
{
  TpuStepTail *tail = tpu_step_tail_new ();
  const gchar *reason = split (tail, graph, output, scores);

  if (!reason)
    return tail;
  tpu_graph_refuse (error, reason);
  tail->public.free (&tail->public);
  return NULL;
}
