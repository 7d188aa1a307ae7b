/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-tflite-check.h"

#include <string.h>

/* A table whose vtable lies before the file reads as one with no fields, but would gain some once
 * a rewrite has put its own tables in front. */
static gboolean
is_table (TpuFlatTable table)
{
  gint32 distance;

  if (!table.data)
    return FALSE;
  memcpy (&distance, table.data + table.at, sizeof distance);
  return GINT32_FROM_LE (distance) <= (gint64) table.at;
}

static gboolean
are_tables (TpuFlatVector list)
{
  for (guint i = 0; i < list.length; i++) {
    if (!is_table (tpu_flat_table_at (list, i)))
      return FALSE;
  }
  return TRUE;
}

static gboolean
is_tensor_sound (const TpuTfliteGraph *graph, TpuFlatTable tensor)
{
  TpuShape shape, signature;
  gsize size;

  if (!is_table (tensor) || tpu_flat_uint (tensor, TENSOR_BUFFER, 4, 0) >= graph->buffers.length ||
      !tpu_tflite_read_shape (tensor, TENSOR_SHAPE, &shape) ||
      !tpu_tflite_read_shape (tensor, TENSOR_SHAPE_SIGNATURE, &signature))
    return FALSE;

  for (guint i = 0; i < signature.rank; i++) {
    if (signature.dims[i] < TPU_DIM_FREE)
      return FALSE;
  }
  return tpu_tflite_get_size (TPU_TYPE_UINT8, &shape, &size);
}

static gboolean
are_tensors (const TpuTfliteGraph *graph, TpuFlatVector list, gboolean optional)
{
  for (guint i = 0; i < list.length; i++) {
    guint index = tpu_tflite_get_index (list, i);
    if (index >= graph->tensors.length && !(optional && index == TPU_TFLITE_NO_TENSOR))
      return FALSE;
  }
  return TRUE;
}

static gboolean
is_operator_sound (const TpuTfliteGraph *graph, TpuFlatTable op)
{
  return is_table (op) && tpu_flat_uint (op, OPERATOR_CODE, 4, 0) < graph->codes.length &&
         are_tensors (graph, tpu_flat_vector (op, OPERATOR_INPUTS, 4), TRUE) &&
         are_tensors (graph, tpu_flat_vector (op, OPERATOR_OUTPUTS, 4), FALSE) &&
         are_tensors (graph, tpu_flat_vector (op, OPERATOR_INTERMEDIATES, 4), FALSE);
}

/* Whether no tensor in @list has a source yet. @has_source then notes that they have. */
static gboolean
claim_tensors (const TpuTfliteGraph *graph, TpuFlatVector list, guint8 *has_source)
{
  for (guint i = 0; i < list.length; i++) {
    if (has_source[tpu_tflite_get_index (list, i)]++ ||
        tpu_tflite_is_constant (graph, tpu_tflite_get_tensor (graph, list, i)))
      return FALSE;
  }
  return TRUE;
}

static gsize
count_elements (TpuFlatTable tensor)
{
  TpuShape shape;
  gsize count;

  tpu_tflite_read_shape (tensor, TENSOR_SHAPE, &shape);
  return tpu_tflite_get_size (TPU_TYPE_UINT8, &shape, &count) ? count : 0;
}

/* XNNPACK unpacks weights as it loads, and reads as many as the result's shape says. */
static gboolean
overruns_weights (const TpuTfliteGraph *graph, TpuFlatTable op)
{
  TpuFlatTable input = tpu_tflite_get_tensor (graph, tpu_flat_vector (op, OPERATOR_INPUTS, 4), 0);
  TpuFlatTable output = tpu_tflite_get_tensor (graph, tpu_flat_vector (op, OPERATOR_OUTPUTS, 4), 0);

  return tpu_tflite_get_builtin (graph, op) == OP_DEQUANTIZE &&
         tpu_tflite_is_constant (graph, input) && count_elements (output) > count_elements (input);
}

static gboolean
is_ssd_operator (const TpuTfliteGraph *graph, TpuFlatTable op)
{
  return g_str_equal (tpu_tflite_get_custom_name (graph, op), TFLITE_SSD_OPERATOR);
}

/* LiteRT reads this operator's options without checking them. */
static gboolean
has_broken_options (const TpuTfliteGraph *graph, TpuFlatTable op)
{
  static const gchar *const counts[] = { "max_detections", "max_classes_per_detection",
                                         "num_classes" };
  TpuFlatVector options = tpu_flat_vector (op, OPERATOR_CUSTOM_OPTIONS, 1);

  if (!is_ssd_operator (graph, op) || tpu_flat_uint (op, OPERATOR_CUSTOM_OPTIONS_OFFSET, 8, 0) > 1)
    return FALSE;

  for (guint i = 0; i < G_N_ELEMENTS (counts); i++) {
    guint64 count = tpu_flex_lookup (options, counts[i]);
    if (count == 0 || count > G_MAXINT32)
      return TRUE;
  }
  return FALSE;
}

/* Returns: (transfer full) (nullable): what is wrong */
static gchar *
find_graph_damage (const TpuTfliteGraph *graph)
{
  if (!are_tensors (graph, graph->inputs, FALSE) || !are_tensors (graph, graph->outputs, FALSE))
    return g_strdup ("an input or output is not among its tensors");

  for (guint i = 0; i < graph->tensors.length; i++) {
    if (!is_tensor_sound (graph, tpu_flat_table_at (graph->tensors, i)))
      return g_strdup_printf ("tensor %u has an impossible shape or no data", i);
  }

  g_autofree guint8 *has_source = g_malloc0 (graph->tensors.length + 1);
  for (guint i = 0; i < graph->inputs.length; i++)
    has_source[tpu_tflite_get_index (graph->inputs, i)] = TRUE;

  for (guint i = 0; i < graph->operators.length; i++) {
    TpuFlatTable op = tpu_flat_table_at (graph->operators, i);

    if (!is_operator_sound (graph, op))
      return g_strdup_printf ("operator %u refers to what is not in the file", i);
    if (!claim_tensors (graph, tpu_flat_vector (op, OPERATOR_OUTPUTS, 4), has_source))
      return g_strdup_printf ("operator %u overwrites a tensor", i);
    if (has_broken_options (graph, op))
      return g_strdup_printf ("operator %u has unreadable options", i);
    if (overruns_weights (graph, op))
      return g_strdup_printf ("operator %u needs more weights than it is given", i);
  }
  return NULL;
}

/* Tables may share a list, so a small file could take the square of its size to go through. */
static gboolean
lists_outgrow_file (TpuFlatTable model)
{
  gint64 room = (gint64) model.size;

  for (guint i = 0; room >= 0 && i < tpu_flat_vector (model, MODEL_SUBGRAPHS, 4).length; i++) {
    TpuTfliteGraph graph = tpu_tflite_get_graph (model, i);

    room -= (gint64) graph.tensors.length + graph.inputs.length + graph.outputs.length +
            graph.operators.length;
    for (guint j = 0; room >= 0 && j < graph.operators.length; j++) {
      TpuFlatTable op = tpu_flat_table_at (graph.operators, j);

      room -= tpu_flat_vector (op, OPERATOR_INPUTS, 4).length;
      room -= tpu_flat_vector (op, OPERATOR_OUTPUTS, 4).length;
      room -= tpu_flat_vector (op, OPERATOR_INTERMEDIATES, 4).length;
      if (is_ssd_operator (&graph, op))
        room -= tpu_flat_vector (op, OPERATOR_CUSTOM_OPTIONS, 1).length;
    }
  }
  return room < 0;
}

/* LiteRT checks the FlatBuffer's offsets, but not that what they lead to agrees. */
static gchar *
find_damage (TpuFlatTable model)
{
  TpuTfliteGraph graph = tpu_tflite_get_graph (model, 0);
  gchar *damage = NULL;

  if (graph.tensors.length == 0 || graph.outputs.length == 0 || graph.buffers.length == 0 ||
      !are_tables (graph.codes) || !are_tables (tpu_flat_vector (model, MODEL_SUBGRAPHS, 4)))
    return g_strdup ("its graph is missing");
  if (lists_outgrow_file (model))
    return g_strdup ("its lists have more entries than it has bytes");

  for (guint i = 0; i < graph.buffers.length; i++) {
    TpuFlatTable buffer = tpu_flat_table_at (graph.buffers, i);
    guint64 offset = tpu_flat_uint (buffer, BUFFER_OFFSET, 8, 0);

    if (!is_table (buffer) || offset > model.size ||
        tpu_flat_uint (buffer, BUFFER_SIZE, 8, 0) > model.size - offset)
      return g_strdup ("some of its weights are missing");
  }
  for (guint i = 0; !damage && i < tpu_flat_vector (model, MODEL_SUBGRAPHS, 4).length; i++) {
    graph = tpu_tflite_get_graph (model, i);
    damage = find_graph_damage (&graph);
  }
  return damage;
}

gboolean
tpu_tflite_check (GBytes *bytes, const gchar *name, GError **error)
{
  TpuFlatTable model = tpu_tflite_get_model (bytes);
  g_autofree gchar *damage = find_damage (model);
  guint version = tpu_flat_uint (model, MODEL_VERSION, 4, 0);

  if (damage) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' (%" G_GSIZE_FORMAT " bytes) is truncated or damaged: %s. Download or export "
                 "it again.",
                 name, g_bytes_get_size (bytes), damage);
    return FALSE;
  }
  if (version != TFLITE_SCHEMA_VERSION) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' has schema version %u, but LiteRT reads version %d. Export the model for "
                 "that version, or upgrade gst-tpu and LiteRT.",
                 name, version, TFLITE_SCHEMA_VERSION);
    return FALSE;
  }
  if (tpu_flat_vector (model, MODEL_EXTERNAL_BUFFERS, 4).length > 0) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' keeps weights in other files, but a model must be one file. Export it with "
                 "its weights inside.",
                 name);
    return FALSE;
  }
  return TRUE;
}

gboolean
tpu_tflite_check_is_for_cpu (GBytes *bytes, const gchar *name, GError **error)
{
  if (!tpu_tflite_declares_operator (bytes, TFLITE_EDGETPU_OPERATOR))
    return TRUE;
  g_set_error (
      error, TPU_ERROR, TPU_ERROR_DEVICE,
      "'%s' is compiled for a Coral Edge TPU. For the USB stick, install gst-tpu's edgetpu "
      "back end and libusb-1.0, and set device=auto. For another Coral, set "
      "device=delegate:0 and options=library=libedgetpu.so.1. Or use the uncompiled file, usually "
      "the one without '_edgetpu' in its name.",
      name);
  return FALSE;
}

gboolean
tpu_tflite_check_is_stateless (GBytes *bytes, const gchar *name, GError **error)
{
  TpuFlatTable model = tpu_tflite_get_model (bytes);

  for (guint i = 0; i < tpu_flat_vector (model, MODEL_SUBGRAPHS, 4).length; i++) {
    TpuFlatVector tensors = tpu_tflite_get_graph (model, i).tensors;

    for (guint j = 0; j < tensors.length; j++) {
      if (!tpu_flat_uint (tpu_flat_table_at (tensors, j), TENSOR_IS_VARIABLE, 1, 0))
        continue;
      g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                   "'%s' keeps state in a variable tensor, as a fused LSTM does, and LiteRT has "
                   "none. Export the model with its state as inputs and outputs.",
                   name);
      return FALSE;
    }
  }
  return TRUE;
}
