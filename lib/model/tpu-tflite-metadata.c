/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a TFLite file states, in its graph and in its metadata. The field numbers here are those of
 * tflite-support's metadata_schema.fbs and MediaPipe's object_detector_metadata_schema.fbs. */

#include "tpu-fact-sources.h"

#include "base/tpu-tflite-graph.h"
#include "tpu-label-file.h"
#include "tpu-packed.h"

#include <string.h>

/* clang-format off */
enum { ENTRY_NAME, ENTRY_VALUE };

enum { META_SUBGRAPHS = 3 };
enum { META_INPUTS = 2, META_OUTPUTS = 3, META_CUSTOM = 9 };
enum { LAYER_NAME = 0, LAYER_CONTENT = 3, LAYER_UNITS = 4, LAYER_FILES = 6 };
enum { UNION_TYPE, UNION_VALUE };
enum { UNIT_NORMALISATION = 1, UNIT_CALIBRATION, UNIT_THRESHOLD };
enum { NORMALISATION_MEAN, NORMALISATION_STD };
enum { CONTENT_IMAGE = 2, CONTENT_BOX };
enum { BOX_INDEX, BOX_TYPE };
enum { BOX_CORNERS = 1, BOX_CORNER_AND_SIZE, BOX_CENTRE_AND_SIZE };
enum { FILE_NAME = 0, FILE_TYPE = 2 };
enum { FILE_AXIS_LABELS = 2, FILE_VALUE_LABELS };
enum { COLOUR_RGB = 1 };

enum { DETECTOR_ANCHORS = 1, DETECTOR_DECODING };
enum { DECODING_KEYPOINT_COLUMN = 3, DECODING_KEYPOINTS, DECODING_KEYPOINT_SIZE, DECODING_SCALES,
       DECODING_EXPONENTIAL = 10, DECODING_SIGMOID };
/* clang-format on */

/* Outputs after this many are not looked at. */
#define MAX_OUTPUTS 64

#define MAX_ANCHORS 1048576

static TpuFlatVector
tables (TpuFlatTable table, guint field)
{
  return tpu_flat_vector (table, field, 4);
}

/* Returns: the first of @list whose first field is @name */
static TpuFlatTable
find_named (TpuFlatVector list, const gchar *name)
{
  for (guint i = 0; i < list.length; i++) {
    TpuFlatTable entry = tpu_flat_table_at (list, i);

    if (g_str_equal (tpu_flat_string (entry, ENTRY_NAME), name))
      return entry;
  }
  return (TpuFlatTable){ 0 };
}

/* Returns: the value of the union in @holder, if it is of @type */
static TpuFlatTable
union_value (TpuFlatTable holder, guint type)
{
  return tpu_flat_uint (holder, UNION_TYPE, 1, 0) == type ? tpu_flat_table (holder, UNION_VALUE)
                                                          : (TpuFlatTable){ 0 };
}

static TpuFlatTable
find_unit (TpuFlatTable layer, guint type)
{
  TpuFlatVector units = tables (layer, LAYER_UNITS);
  TpuFlatTable unit = { 0 };

  for (guint i = 0; i < units.length && !unit.data; i++)
    unit = union_value (tpu_flat_table_at (units, i), type);
  return unit;
}

/* Gives @role to tensor @index, if that is one of the graph's outputs. */
static void
set_role (TpuFacts *facts, const TpuTfliteGraph *graph, TpuRole role, guint index)
{
  TpuFlatTable tensor = tpu_flat_table_at (graph->tensors, index);

  for (guint i = 0; tensor.data && i < MIN (graph->outputs.length, MAX_OUTPUTS); i++) {
    if (tpu_tflite_get_index (graph->outputs, i) == index)
      tpu_facts_set_text (&facts->layers[role], tpu_flat_string (tensor, TENSOR_NAME));
  }
}

/* Converters reorder a graph's outputs, and metadata is often written for the wrong order, but the
 * operator's own order is fixed. */
static void
read_post_process (TpuFacts *facts, const TpuTfliteGraph *graph)
{
  for (guint i = 0; i < graph->operators.length; i++) {
    TpuFlatTable step = tpu_flat_table_at (graph->operators, i);
    TpuFlatVector outputs = tpu_flat_vector (step, OPERATOR_OUTPUTS, 4);
    guint64 n_classes;

    if (!g_str_equal (tpu_tflite_get_custom_name (graph, step), TFLITE_SSD_OPERATOR))
      continue;
    for (TpuRole role = 0; role < TPU_N_ROLES; role++)
      set_role (facts, graph, role, tpu_tflite_get_index (outputs, role));
    n_classes = tpu_flex_lookup (tpu_flat_vector (step, OPERATOR_CUSTOM_OPTIONS, 1), "num_classes");
    facts->n_classes = n_classes <= TPU_MAX_CLASSES ? n_classes : 0;
    facts->counts_from_zero = TRUE;
    facts->box_format = TPU_BOX_YXYX;
    return;
  }
}

static void
read_input (TpuFacts *facts, TpuFlatTable layer)
{
  TpuFlatTable image = union_value (tpu_flat_table (layer, LAYER_CONTENT), CONTENT_IMAGE);
  TpuFlatTable unit = find_unit (layer, UNIT_NORMALISATION);
  TpuFlatVector means = tpu_flat_vector (unit, NORMALISATION_MEAN, 4);
  TpuFlatVector stds = tpu_flat_vector (unit, NORMALISATION_STD, 4);
  gdouble mean[3], std[3];

  if (tpu_flat_uint (image, 0, 1, 0) == COLOUR_RGB)
    facts->input.order = TPU_ORDER_RGB;
  for (guint i = 0; i < 3; i++) {
    mean[i] = tpu_flat_float_at (means, means.length == 3 ? i : 0);
    std[i] = tpu_flat_float_at (stds, stds.length == 3 ? i : 0);
  }
  if (unit.data && !tpu_facts_set_normalisation (facts, mean, std))
    facts->normalisation_damaged = TRUE;
}

static void
read_box_format (TpuFacts *facts, TpuFlatTable layer)
{
  TpuFlatTable box = union_value (tpu_flat_table (layer, LAYER_CONTENT), CONTENT_BOX);
  guint type = tpu_flat_uint (box, BOX_TYPE, 1, 0);
  gboolean y_first = tpu_flat_uint_at (tpu_flat_vector (box, BOX_INDEX, 4), 0, 0) == 1;

  if (type >= BOX_CORNERS && type <= BOX_CENTRE_AND_SIZE)
    facts->box_format = TPU_BOX_XYXY + 2 * (type - BOX_CORNERS) + y_first;
}

/* Returns: whether @layer names a label file */
static gboolean
read_labels (TpuFacts *facts, GBytes *model, TpuFlatTable layer)
{
  TpuFlatVector files = tables (layer, LAYER_FILES);

  for (guint i = 0; i < files.length; i++) {
    TpuFlatTable file = tpu_flat_table_at (files, i);
    guint type = tpu_flat_uint (file, FILE_TYPE, 1, 0);
    const gchar *name = tpu_flat_string (file, FILE_NAME);
    g_autoptr (GError) cause = NULL;
    g_autofree gchar *text = NULL;
    TpuLabels *labels;

    /* Ultralytics lists its own metadata as the labels. */
    if ((type != FILE_AXIS_LABELS && type != FILE_VALUE_LABELS) ||
        g_str_equal (name, "temp_meta.txt") || g_str_equal (name, "meta.txt"))
      continue;
    text = tpu_packed_read_text (model, name, &cause);
    if (!text && !cause)
      tpu_facts_warn (facts,
                      "The model's metadata names the label file '%s', which is not packed in "
                      "it. Set labels=.",
                      name);
    labels = text ? tpu_labels_parse (text, name, &cause) : NULL;
    tpu_facts_take_labels (facts, labels, cause);
    return TRUE;
  }
  return FALSE;
}

static void
read_outputs (TpuFacts *facts, GBytes *model, const TpuTfliteGraph *graph, TpuFlatVector layers)
{
  static const gchar *const roles[] = { "location", "category", "score", "number of detections" };
  static const gchar *const embeddings[] = { "feature", "embedding", NULL };
  gboolean names_labels = FALSE;

  for (guint i = 0; i < MIN (layers.length, MAX_OUTPUTS); i++) {
    TpuFlatTable layer = tpu_flat_table_at (layers, i);
    gfloat threshold = tpu_flat_float (find_unit (layer, UNIT_THRESHOLD), 0, 0);

    for (TpuRole role = 0; layers.length > 1 && role < TPU_N_ROLES; role++) {
      if (g_str_equal (tpu_flat_string (layer, LAYER_NAME), roles[role]))
        set_role (facts, graph, role, tpu_tflite_get_index (graph->outputs, i));
    }
    if (layers.length == 1 && g_strv_contains (embeddings, tpu_flat_string (layer, LAYER_NAME)))
      facts->task = TPU_TASK_EMBED;
    /* A model with two outputs gives raw boxes, whatever format its metadata states. */
    if (layers.length > 2)
      read_box_format (facts, layer);
    if (!names_labels)
      names_labels = read_labels (facts, model, layer);
    /* The metadata's threshold is for calibrated scores, and would cut raw ones in the wrong place.
     */
    if (find_unit (layer, UNIT_CALIBRATION).data)
      tpu_facts_warn (facts, "The score calibration in the model's metadata is not applied. "
                             "Choose a threshold for its raw scores.");
    else if (threshold > 0 && threshold <= 1)
      facts->threshold = (TpuStatedNumber){ TRUE, threshold };
  }
}

static void
read_detector (TpuFacts *facts, TpuFlatTable detector)
{
  TpuFlatTable fixed = tpu_flat_table (tpu_flat_table (detector, DETECTOR_ANCHORS), 0);
  TpuFlatTable decoding = tpu_flat_table (detector, DETECTOR_DECODING);
  TpuFlatVector anchors = tables (fixed, 0);
  TpuAnchorCoding *coding = &facts->coding;

  if (anchors.length == 0 || !decoding.data)
    return;
  if (anchors.length > MAX_ANCHORS) {
    tpu_facts_warn (facts,
                    "The model's %u anchors are over the limit of %d, so they are not used. Export "
                    "it for a smaller input.",
                    anchors.length, MAX_ANCHORS);
    return;
  }
  coding->anchors = g_array_sized_new (FALSE, FALSE, sizeof (TpuAnchor), anchors.length);
  for (guint i = 0; i < anchors.length; i++) {
    TpuFlatTable entry = tpu_flat_table_at (anchors, i);
    TpuAnchor anchor = { tpu_flat_float (entry, 0, 0), tpu_flat_float (entry, 1, 0),
                         tpu_flat_float (entry, 2, 0), tpu_flat_float (entry, 3, 0) };

    g_array_append_val (coding->anchors, anchor);
  }
  for (guint i = 0; i < 4; i++)
    coding->scale[i] = tpu_flat_float (decoding, DECODING_SCALES + i, 1);
  coding->y_first = TRUE;
  coding->exponential = tpu_flat_uint (decoding, DECODING_EXPONENTIAL, 1, FALSE) != 0;
  coding->keypoint_column = tpu_flat_uint (decoding, DECODING_KEYPOINT_COLUMN, 4, 0);
  facts->n_keypoints = tpu_flat_uint (decoding, DECODING_KEYPOINTS, 4, 0);
  facts->keypoint_size = tpu_flat_uint (decoding, DECODING_KEYPOINT_SIZE, 4, 2);
  facts->activation = tpu_flat_uint (decoding, DECODING_SIGMOID, 1, FALSE) ? TPU_ACTIVATION_SIGMOID
                                                                           : TPU_ACTIVATION_NONE;
  facts->task = TPU_TASK_DETECT;
}

/* A buffer's bytes are within the FlatBuffer, or in a large model after it. */
static TpuFlatTable
metadata_root (TpuFlatTable model, TpuFlatTable entry)
{
  TpuFlatTable buffer = tpu_flat_table_at (tables (model, MODEL_BUFFERS),
                                           tpu_flat_uint (entry, METADATA_BUFFER, 4, 0));
  guint64 offset = tpu_flat_uint (buffer, BUFFER_OFFSET, 8, 0);
  guint64 size = tpu_flat_uint (buffer, BUFFER_SIZE, 8, 0);

  if (offset > 1 && offset <= model.size && size <= model.size - offset)
    return tpu_flat_root (model.data + offset, size, "M001");
  return tpu_flat_nested (tpu_flat_vector (buffer, BUFFER_DATA, 1), "M001");
}

gboolean
tpu_facts_read_tflite (TpuFacts *facts, GBytes *model)
{
  TpuFlatTable root = tpu_tflite_get_model (model);
  TpuTfliteGraph graph = tpu_tflite_get_graph (root, 0);
  TpuFlatTable entry = find_named (tables (root, MODEL_METADATA), "TFLITE_METADATA");

  if (entry.data) {
    TpuFlatTable metadata = metadata_root (root, entry);
    TpuFlatTable about = tpu_flat_table_at (tables (metadata, META_SUBGRAPHS), 0);
    TpuFlatTable custom = find_named (tables (about, META_CUSTOM), "DETECTOR_METADATA");

    facts->normalisation_damaged = !metadata.data;
    read_input (facts, tpu_flat_table_at (tables (about, META_INPUTS), 0));
    read_outputs (facts, model, &graph, tables (about, META_OUTPUTS));
    read_detector (facts, tpu_flat_nested (tpu_flat_vector (custom, ENTRY_VALUE, 1), "V001"));
  }
  read_post_process (facts, &graph);
  return entry.data != NULL;
}
