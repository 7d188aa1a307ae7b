/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The config.json, and the image processor's settings, of a Hugging Face repository. */

#include "tpu-fact-sources.h"

#include "base/tpu-error.h"
#include "base/tpu-text.h"
#include "tpu-label-file.h"

#include <math.h>
#include <string.h>

/* What a class of image processor does about the keys that a file leaves out. */
typedef struct {
  const gchar *name; /* part of the class's name, or of the model's type */
  gboolean normalise, imagenet, bgr;
  gboolean short_side; /* a bare `size` is the short side, not both */
  gdouble crop_pct;    /* above 0 if the class crops by that key */
  guint long_side;     /* the most, unless the file gives another */
  guint multiple;      /* sides are rounded down to it */
  gdouble enlargement; /* above 0 if the class scales by this much more than `size` */
} Processor;

static const Processor processors[] = {
  { .name = "rtdetr", .imagenet = TRUE },
  { .name = "rt_detr", .imagenet = TRUE },
  { .name = "detr", .normalise = TRUE, .imagenet = TRUE, .short_side = TRUE, .long_side = 1333 },
  { .name = "yolos",
    .normalise = TRUE,
    .imagenet = TRUE,
    .short_side = TRUE,
    .long_side = 1333,
    .multiple = 16 },
  { .name = "segformer", .normalise = TRUE, .imagenet = TRUE },
  { .name = "mobilevit", .bgr = TRUE, .short_side = TRUE },
  { .name = "mobilenet", .normalise = TRUE, .short_side = TRUE },
  { .name = "clip", .normalise = TRUE, .short_side = TRUE },
  { .name = "levit",
    .normalise = TRUE,
    .imagenet = TRUE,
    .short_side = TRUE,
    .enlargement = 256 / 224.0 },
  { .name = "convnext", .normalise = TRUE, .short_side = TRUE, .crop_pct = 0.875 },
  { .name = "", .normalise = TRUE },
};

/* ConvNeXt's processor stretches, and does not crop, from this size up. */
#define CROP_PCT_BELOW 384

static gboolean
refuse (const gchar *path, const gchar *fault, GError **error)
{
  g_autofree gchar *shown = g_filename_display_name (path);

  g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
               "Cannot use '%s', which lies beside the model: %s. Download it again, or move it "
               "away.",
               shown, fault);
  return FALSE;
}

/* Returns: (transfer full) (nullable): file @name beside the model, or above its onnx/ folder */
static gchar *
find_file (const TpuTrust *trust, const gchar *model_path, const gchar *name)
{
  g_autofree gchar *absolute = g_canonicalize_filename (model_path, NULL);
  g_autofree gchar *folder = g_path_get_dirname (absolute);
  g_autofree gchar *path = g_build_filename (folder, name, NULL);
  g_autofree gchar *parent = g_path_get_dirname (folder);
  g_autofree gchar *above = g_build_filename (parent, name, NULL);
  gchar *found = tpu_trust_find_file (trust, path);

  if (!found && g_str_has_suffix (folder, G_DIR_SEPARATOR_S "onnx"))
    return tpu_trust_find_file (trust, above);
  return found;
}

static JsonNode *
load (const TpuTrust *trust, const gchar *path, GError **error)
{
  g_autofree gchar *text = tpu_trust_read_text (trust, path, "Hugging Face file", error);
  g_autoptr (GError) cause = NULL;
  JsonNode *tree = text ? tpu_tree_from_json (text, &cause) : NULL;

  if (cause)
    refuse (path, cause->message, error);
  return tree;
}

static gint
read_side (JsonNode *node)
{
  return MAX (tpu_tree_count (node, G_MAXINT), 0);
}

/* Reads a number, [height, width], or a map of the two. Returns: whether there is a size */
static gboolean
read_size (JsonNode *node, guint *width, guint *height)
{
  *width = *height = read_side (node);
  if (tpu_tree_length (node) >= 2) {
    *height = read_side (tpu_tree_at (node, tpu_tree_length (node) - 2));
    *width = read_side (tpu_tree_at (node, tpu_tree_length (node) - 1));
  } else if (tpu_tree_get (node, "height")) {
    *height = read_side (tpu_tree_get (node, "height"));
    *width = read_side (tpu_tree_get (node, "width"));
  }
  return *width > 0 && *height > 0;
}

/* Reads one number or three, in units of @unit, over @values. */
static void
read_channels (JsonNode *node, gdouble unit, gdouble values[3])
{
  for (guint i = 0; i < 3; i++) {
    JsonNode *value = tpu_tree_at (node, tpu_tree_length (node) == 3 ? i : 0);

    values[i] = tpu_tree_number (value ? value : node, values[i]) / unit;
  }
}

static void
set_crop (TpuFacts *facts, gdouble fraction)
{
  facts->input.fit = TPU_FIT_CROP;
  facts->crop_fraction =
      (TpuStatedNumber){ TRUE, fraction >= TPU_MIN_CROP_FRACTION && fraction < 1 ? fraction : 1 };
}

/* With max_height and max_width the picture keeps its shape, and is padded after normalisation, so
 * with the mean. Returns: whether there are such keys */
static gboolean
read_padding (TpuFacts *facts, JsonNode *tree)
{
  const TpuInputSettings *input = &facts->input;
  JsonNode *size = tpu_tree_get (tree, "size");
  guint width = read_side (tpu_tree_get (size, "max_width"));
  guint height = read_side (tpu_tree_get (size, "max_height"));

  if (width == 0 || height == 0)
    return FALSE;
  if (!read_size (tpu_tree_get (tree, "pad_size"), &facts->width, &facts->height)) {
    facts->width = width;
    facts->height = height;
  }
  facts->input.fit = TPU_FIT_LETTERBOX;
  facts->align = TPU_ALIGN_TOP_LEFT;
  facts->pad = (TpuStatedNumber){
    TRUE, roundf (CLAMP ((input->mean[0] + input->mean[1] + input->mean[2]) / 3, 0, 255))
  };
  return TRUE;
}

static void
read_geometry (TpuFacts *facts, JsonNode *tree, const Processor *processor)
{
  JsonNode *size = tpu_tree_get (tree, "size"), *crop = tpu_tree_get (tree, "crop_size");
  guint side = read_side (tpu_tree_get (size, "shortest_edge")), width, height;
  gdouble crop_pct = tpu_tree_number (tpu_tree_get (tree, "crop_pct"), processor->crop_pct);

  if (side == 0 && (processor->short_side || crop_pct > 0))
    side = read_side (size);
  if (side > 0)
    facts->width = facts->height = side;
  else if (!read_size (size, &facts->width, &facts->height))
    return;

  if (tpu_tree_boolean (tpu_tree_get (tree, "do_center_crop"), side > 0) && crop_pct <= 0 &&
      read_size (crop, &width, &height)) {
    gdouble scale = side > 0 && processor->enlargement > 0 ? processor->enlargement : 1;

    set_crop (facts, MIN (width, height) / (scale * MIN (facts->width, facts->height)));
    facts->width = width;
    facts->height = height;
  } else if (side > 0 && crop_pct > 0 && side < CROP_PCT_BELOW) {
    set_crop (facts, crop_pct);
  } else if (side > 0 && crop_pct <= 0) {
    guint most = read_side (tpu_tree_get (size, "longest_edge"));

    most = most ? most : (guint) read_side (tpu_tree_get (tree, "max_size"));
    facts->shape = (TpuShapeRule){ side, most ? most : processor->long_side, processor->multiple,
                                   .rounds_down = TRUE };
  } else {
    facts->input.fit = TPU_FIT_STRETCH;
  }
}

static const Processor *
find_processor (JsonNode *tree, JsonNode *config)
{
  JsonNode *type = tpu_tree_get (tree, "image_processor_type");
  const Processor *processor = processors;
  g_autofree gchar *name = NULL;

  if (!type)
    type = tpu_tree_get (tree, "feature_extractor_type");
  name = g_ascii_strdown (tpu_tree_string (type ? type : tpu_tree_get (config, "model_type")), -1);
  while (!strstr (name, processor->name))
    processor++;
  return processor;
}

static gboolean
read_preprocessor (TpuFacts *facts, JsonNode *tree, JsonNode *config)
{
  const Processor *processor = find_processor (tree, config);
  gboolean normalise = tpu_tree_boolean (tpu_tree_get (tree, "do_normalize"), processor->normalise);
  gboolean bgr =
      tpu_tree_boolean (tpu_tree_get (tree, "do_flip_channel_order"),
                        tpu_tree_boolean (tpu_tree_get (tree, "do_flip_channels"), processor->bgr));
  gdouble mean[3] = { 0.485, 0.456, 0.406 }, std[3] = { 0.229, 0.224, 0.225 }, unit = 1;

  if (tpu_tree_boolean (tpu_tree_get (tree, "do_rescale"), TRUE))
    unit = tpu_tree_number (tpu_tree_get (tree, "rescale_factor"), 1 / 255.0);
  for (guint i = 0; i < 3 && !(normalise && processor->imagenet); i++) {
    mean[i] = normalise ? 0.5 : 0;
    std[i] = normalise ? 0.5 : 1;
  }
  read_channels (normalise ? tpu_tree_get (tree, "image_mean") : NULL, unit, mean);
  read_channels (normalise ? tpu_tree_get (tree, "image_std") : NULL, unit, std);
  /* EfficientNet's processor may subtract 1 first, and divide by the deviation a second time. */
  for (guint i = 0; i < 3; i++) {
    if (tpu_tree_boolean (tpu_tree_get (tree, "rescale_offset"), FALSE))
      mean[i] += 1 / unit;
    if (tpu_tree_boolean (tpu_tree_get (tree, "include_top"), FALSE))
      std[i] *= std[i] * unit;
  }
  if (!tpu_facts_set_normalisation (facts, mean, std))
    return FALSE;
  if (!read_padding (facts, tree))
    read_geometry (facts, tree, processor);
  facts->input.order = bgr ? TPU_ORDER_BGR : TPU_ORDER_RGB;
  return TRUE;
}

static gboolean
read_timm (TpuFacts *facts, JsonNode *tree)
{
  gdouble mean[3] = { 0, 0, 0 }, std[3] = { 1, 1, 1 };

  read_channels (tpu_tree_get (tree, "mean"), 1 / 255.0, mean);
  read_channels (tpu_tree_get (tree, "std"), 1 / 255.0, std);
  read_size (tpu_tree_get (tree, "input_size"), &facts->width, &facts->height);
  if (g_str_equal (tpu_tree_string (tpu_tree_get (tree, "crop_mode")), "squash"))
    facts->input.fit = TPU_FIT_STRETCH;
  else
    set_crop (facts, tpu_tree_number (tpu_tree_get (tree, "crop_pct"), 1));
  facts->input.order = TPU_ORDER_RGB;
  return tpu_facts_set_normalisation (facts, mean, std);
}

static void
read_config (TpuFacts *facts, JsonNode *config)
{
  static const gchar *const with_no_object_class[] = { "detr", "yolos", "table-transformer", NULL };
  const gchar *architecture =
      tpu_tree_string (tpu_tree_at (tpu_tree_get (config, "architectures"), 0));
  JsonNode *names = tpu_tree_get (config, "id2label");

  if (strstr (architecture, "ForImageClassification")) {
    facts->task = TPU_TASK_CLASSIFY;
  } else if (strstr (architecture, "ForSemanticSegmentation")) {
    facts->task = TPU_TASK_SEGMENT;
  } else if (strstr (architecture, "ForObjectDetection")) {
    facts->task = TPU_TASK_DETECT;
    facts->transformer = TRUE;
    facts->activation = g_strv_contains (with_no_object_class,
                                         tpu_tree_string (tpu_tree_get (config, "model_type")))
                            ? TPU_ACTIVATION_SOFTMAX
                            : TPU_ACTIVATION_SIGMOID;
  } else if (strstr (architecture, "ForDepthEstimation")) {
    facts->task = TPU_TASK_MAP;
  } else if (strstr (architecture, "ForPoseEstimation")) {
    facts->task = TPU_TASK_POSE;
  } else if (strstr (architecture, "For")) {
    facts->task = TPU_TASK_OTHER;
  } else if (g_str_has_suffix (architecture, "Model")) {
    facts->task = TPU_TASK_EMBED;
  }
  if (facts->task)
    tpu_facts_set_text (&facts->task_name, architecture);
  if (g_str_has_prefix (tpu_tree_string (tpu_tree_get (config, "problem_type")), "multi_label"))
    facts->activation = TPU_ACTIVATION_SIGMOID;

  if (names || (names = tpu_tree_get (config, "label_names"))) {
    g_autoptr (GError) cause = NULL;
    TpuLabels *labels = tpu_labels_from_tree (names, "config.json", &cause);

    tpu_facts_take_labels (facts, labels, cause);
  }
}

gboolean
tpu_facts_read_hugging_face (TpuFacts *facts, const TpuTrust *trust, const gchar *model_path,
                             GError **error)
{
  g_autofree gchar *config_path = find_file (trust, model_path, "config.json");
  g_autofree gchar *path = find_file (trust, model_path, "preprocessor_config.json");
  g_autoptr (JsonNode) config = NULL, tree = NULL;
  g_autoptr (GError) cause = NULL;
  JsonNode *timm;

  if (path && !(tree = load (trust, path, error)))
    return FALSE;
  /* A processor for pictures and text, such as CLIP's, saves both in one file. */
  if (!path && (path = find_file (trust, model_path, "processor_config.json"))) {
    g_autoptr (JsonNode) both = load (trust, path, error);
    JsonNode *part = tpu_tree_get (both, "image_processor");

    if (!both)
      return FALSE;
    tree = part ? json_node_ref (part) : NULL;
  }
  /* A config.json without a preprocessor_config.json may belong to another program, so a broken one
   * is ignored. One that fails verification is an error, since it may be the model's own, tampered
   * with. */
  if (config_path && !(config = load (trust, config_path, &cause)) && cause &&
      (tree || g_error_matches (cause, TPU_ERROR, TPU_ERROR_UNTRUSTED))) {
    g_propagate_error (error, g_steal_pointer (&cause));
    return FALSE;
  }
  timm = tpu_tree_get (config, "pretrained_cfg");
  /* Optimum writes timm's settings at the top level. */
  if (!timm && tpu_tree_get (config, "architecture") && tpu_tree_get (config, "input_size") &&
      tpu_tree_get (config, "mean") && tpu_tree_get (config, "std"))
    timm = config;
  if (!tree && !timm && !tpu_tree_get (config, "id2label"))
    return TRUE;

  read_config (facts, config);
  if (!tree && !timm)
    return TRUE;
  /* Hugging Face scales with Pillow, which averages all source pixels when it shrinks a picture. */
  facts->input.filter = TPU_FILTER_AREA;
  if (timm ? read_timm (facts, timm) : read_preprocessor (facts, tree, config))
    return TRUE;
  return refuse (timm ? config_path : path, "its normalisation divides by 0", error);
}
