/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A vector of a FlatBuffer can be shortened where it is, so nothing else in the file moves. */

#include "tpu-tflite-prune.h"

#include "tpu-tflite-check.h"

static void
write_uint (guint8 *file, gsize at, guint32 value)
{
  value = GUINT32_TO_LE (value);
  memcpy (file + at, &value, sizeof value);
}

/* Leaves the elements of @vector that @kept marks. An offset counts from its own place. */
static void
shorten (guint8 *file, TpuFlatVector vector, const gboolean *kept, gboolean are_offsets)
{
  guint length = 0;

  for (guint i = 0; i < vector.length; i++) {
    if (!kept[i])
      continue;
    write_uint (file, vector.at + 4 * length,
                tpu_flat_uint_at (vector, i, 0) + (are_offsets ? 4 * (i - length) : 0));
    length++;
  }
  if (vector.length > 0)
    write_uint (file, vector.at - 4, length);
}

static void
mark_tensor (GHashTable *needed, TpuFlatVector list, guint position)
{
  g_hash_table_add (needed, GUINT_TO_POINTER (tpu_tflite_get_index (list, position)));
}

/* Operators come in the order that they run. One without outputs is there for its effect. */
static void
find_operators (const TpuTfliteGraph *graph, GHashTable *needed, gboolean *kept)
{
  for (guint i = graph->operators.length; i-- > 0;) {
    TpuFlatTable op = tpu_flat_table_at (graph->operators, i);
    TpuFlatVector inputs = tpu_flat_vector (op, OPERATOR_INPUTS, 4);
    TpuFlatVector outputs = tpu_flat_vector (op, OPERATOR_OUTPUTS, 4);

    kept[i] = outputs.length == 0;
    for (guint j = 0; j < outputs.length; j++)
      kept[i] |=
          g_hash_table_contains (needed, GUINT_TO_POINTER (tpu_tflite_get_index (outputs, j)));
    for (guint j = 0; kept[i] && j < inputs.length; j++)
      mark_tensor (needed, inputs, j);
  }
}

GBytes *
tpu_tflite_prune (GBytes *bytes, const gchar *const *outputs)
{
  TpuFlatTable model = tpu_tflite_get_model (bytes);
  TpuTfliteGraph graph = tpu_tflite_get_graph (model, 0);
  TpuFlatVector signatures = tpu_flat_vector (model, MODEL_SIGNATURES, 4);
  g_autoptr (GHashTable) needed = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) missing = g_hash_table_new (g_str_hash, g_str_equal);
  g_autofree gboolean *kept_outputs = g_new0 (gboolean, graph.outputs.length);
  g_autofree gboolean *kept_operators = g_new0 (gboolean, graph.operators.length);
  guint8 *file;

  for (const gchar *const *name = outputs; *name; name++)
    g_hash_table_add (missing, (gpointer) *name);
  for (guint i = 0; i < graph.outputs.length; i++) {
    kept_outputs[i] = g_hash_table_remove (
        missing, tpu_flat_string (tpu_tflite_get_tensor (&graph, graph.outputs, i), TENSOR_NAME));
    if (kept_outputs[i])
      mark_tensor (needed, graph.outputs, i);
  }
  if (g_hash_table_size (missing) > 0 || !tpu_tflite_check (bytes, "", NULL))
    return g_bytes_ref (bytes);
  find_operators (&graph, needed, kept_operators);

  file = g_memdup2 (model.data, model.size);
  shorten (file, graph.outputs, kept_outputs, FALSE);
  shorten (file, graph.operators, kept_operators, TRUE);
  /* The signatures are dropped, since they would still name the outputs that are gone. */
  if (signatures.length > 0)
    write_uint (file, signatures.at - 4, 0);
  return g_bytes_new_take (file, model.size);
}
