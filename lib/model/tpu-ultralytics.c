/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The metadata of Ultralytics' exporters: Python literals among an ONNX model's properties, a
 * file packed in a TFLite model, or metadata.yaml beside an OpenVINO model. */

#include "tpu-fact-sources.h"

#include "base/tpu-error.h"
#include "base/tpu-tflite-graph.h"
#include "tpu-label-file.h"
#include "tpu-packed.h"
#include "tpu-yaml.h"

#include <string.h>

static JsonNode *
tree_from_properties (TpuFacts *facts, GHashTable *properties)
{
  static const gchar *const texts[] = { "task", "head", "end2end" };
  static const gchar *const literals[] = { "names", "imgsz", "kpt_shape", "kpt_names", "args" };
  g_autoptr (JsonObject) object = json_object_new ();
  const gchar *value;

  for (guint i = 0; i < G_N_ELEMENTS (texts); i++) {
    if ((value = g_hash_table_lookup (properties, texts[i])))
      json_object_set_string_member (object, texts[i], value);
  }
  for (guint i = 0; i < G_N_ELEMENTS (literals); i++) {
    g_autoptr (GError) cause = NULL;
    JsonNode *node;

    if (!(value = g_hash_table_lookup (properties, literals[i])))
      continue;
    if ((node = tpu_tree_from_python (value, &cause)))
      json_object_set_member (object, literals[i], node);
    else
      tpu_facts_warn (facts,
                      "'%s' in the model's metadata is not used (%s). State it in a description.",
                      literals[i], cause->message);
  }
  return json_node_init_object (json_node_alloc (), object);
}

static JsonNode *
tree_from_packed (TpuFacts *facts, GBytes *model)
{
  static const gchar *const names[] = { "metadata.json", "TFLITE_ULTRALYTICS_METADATA.json",
                                        "temp_meta.txt", "meta.txt" };

  for (guint i = 0; i < G_N_ELEMENTS (names); i++) {
    g_autoptr (GError) cause = NULL;
    g_autofree gchar *text = tpu_packed_read_text (model, names[i], &cause);
    g_autoptr (JsonNode) tree = NULL;

    if (text)
      tree = g_str_has_suffix (names[i], ".json") ? tpu_tree_from_json (text, &cause)
                                                  : tpu_tree_from_python (text, &cause);
    if (cause)
      tpu_facts_warn (facts, "The model's '%s' is not used (%s). Write a description instead.",
                      names[i], cause->message);
    /* A file with so common a name may be another tool's. */
    if (tpu_tree_get (tree, "names"))
      return g_steal_pointer (&tree);
  }
  return NULL;
}

static void
read_keypoints (TpuFacts *facts, JsonNode *tree)
{
  JsonNode *shape = tpu_tree_get (tree, "kpt_shape");
  JsonNode *names = tpu_tree_get (tpu_tree_get (tree, "kpt_names"), "0");
  gint count = tpu_tree_count (tpu_tree_at (shape, 0), TPU_MAX_KEYPOINTS);
  gint size = tpu_tree_count (tpu_tree_at (shape, 1), 3);

  if (count < 1 || size < 2) {
    if (shape)
      tpu_facts_warn (facts,
                      "'kpt_shape' in the model's metadata is not used: there can be 1 to %d "
                      "keypoints, of 2 or 3 values. State keypoints in a description.",
                      TPU_MAX_KEYPOINTS);
    return;
  }
  facts->n_keypoints = count;
  facts->keypoint_size = size;
  /* Where the data set has no names, the trainer numbers the points. */
  if (tpu_tree_length (names) != facts->n_keypoints ||
      g_str_equal (tpu_tree_string (tpu_tree_at (names, 0)), "0"))
    return;
  facts->keypoint_names = g_ptr_array_new ();
  for (gint i = 0; i < count; i++) {
    g_autofree gchar *name = g_utf8_make_valid (tpu_tree_string (tpu_tree_at (names, i)), -1);

    g_ptr_array_add (facts->keypoint_names, (gpointer) g_intern_string (name));
  }
}

static void
read_task (TpuFacts *facts, JsonNode *tree)
{
  static const struct {
    const gchar *name;
    TpuTask task;
  } tasks[] = {
    { "classify", TPU_TASK_CLASSIFY }, { "detect", TPU_TASK_DETECT },
    { "pose", TPU_TASK_POSE },         { "segment", TPU_TASK_INSTANCES },
    { "semantic", TPU_TASK_SEGMENT },  { "obb", TPU_TASK_ORIENTED },
    { "depth", TPU_TASK_MAP },
  };
  const gchar *name = tpu_tree_string (tpu_tree_get (tree, "task"));

  tpu_facts_set_text (&facts->task_name, name);
  facts->task = TPU_TASK_OTHER;
  for (guint i = 0; i < G_N_ELEMENTS (tasks); i++) {
    if (g_str_equal (name, tasks[i].name))
      facts->task = tasks[i].task;
  }
  facts->ultralytics = TRUE;
  facts->transformer = strstr (tpu_tree_string (tpu_tree_get (tree, "head")), "DETR") != NULL;
  facts->end_to_end = tpu_tree_boolean (tpu_tree_get (tree, "end2end"), FALSE) ||
                      tpu_tree_boolean (tpu_tree_get (tpu_tree_get (tree, "args"), "nms"), FALSE);

  tpu_facts_set_normalisation (facts, (gdouble[]){ 0, 0, 0 }, (gdouble[]){ 255, 255, 255 });
  facts->input.order = TPU_ORDER_RGB;
  if (facts->task == TPU_TASK_CLASSIFY) {
    facts->input.fit = TPU_FIT_CROP;
    /* Ultralytics scales the pictures for its classifiers with torchvision, which anti-aliases. */
    facts->input.filter = TPU_FILTER_AREA;
  } else if (facts->task == TPU_TASK_SEGMENT) {
    facts->input.fit = TPU_FIT_LETTERBOX;
  }
}

static void
read_tree (TpuFacts *facts, JsonNode *tree)
{
  g_autoptr (GError) cause = NULL;
  JsonNode *names, *size;
  TpuLabels *labels;
  gint height, width;

  if ((names = tpu_tree_get (tree, "names"))) {
    labels = tpu_labels_from_tree (names, "the model's metadata", &cause);
    facts->n_classes = tpu_labels_count (labels);
    tpu_facts_take_labels (facts, labels, cause);
  }

  size = tpu_tree_get (tree, "imgsz");
  height = tpu_tree_count (tpu_tree_length (size) ? tpu_tree_at (size, 0) : size, G_MAXINT);
  width = tpu_tree_length (size) > 1 ? tpu_tree_count (tpu_tree_at (size, 1), G_MAXINT) : height;
  if (width > 0 && height > 0) {
    facts->width = width;
    facts->height = height;
  }

  /* YOLOv5's exporter writes only the names, and its classifiers are normalised otherwise. */
  if (tpu_tree_get (tree, "task"))
    read_task (facts, tree);
  read_keypoints (facts, tree);
}

gboolean
tpu_facts_read_ultralytics (TpuFacts *facts, GBytes *model, GHashTable *properties)
{
  g_autoptr (JsonNode) tree = NULL;

  if (tpu_tflite_get_model (model).data)
    tree = tree_from_packed (facts, model);
  else if (properties && g_hash_table_contains (properties, "names"))
    tree = tree_from_properties (facts, properties);
  if (tree)
    read_tree (facts, tree);
  return tree != NULL;
}

gboolean
tpu_facts_read_ultralytics_file (TpuFacts *facts, const TpuTrust *trust, const gchar *path,
                                 GError **error)
{
  g_autofree gchar *text = tpu_trust_read_text (trust, path, "metadata file", error);
  g_autofree gchar *shown = g_filename_display_name (path);
  g_autoptr (GError) cause = NULL;
  g_autoptr (JsonNode) tree = text ? tpu_tree_from_yaml (text, &cause) : NULL;

  if (cause)
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' is damaged: %s. Export the model again, or remove that file and write a "
                 "description.",
                 shown, cause->message);
  if (tpu_tree_get (tree, "names"))
    read_tree (facts, tree);
  return text && !cause;
}
