/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The key file in which a user states what a model does not. docs/descriptions.md is its
 * specification: keys may be added, but within a version none may go or change its meaning. */

#include "tpu-fact-sources.h"

#include "base/tpu-error.h"
#include "base/tpu-text.h"

#include <math.h>
#include <string.h>

#define VERSION 1

typedef enum {
  KIND_VERSION,
  KIND_COUNT,     /* guint */
  KIND_WHOLE,     /* TpuStatedNumber */
  KIND_NUMBER,    /* TpuStatedNumber */
  KIND_CHOICE,    /* an enum, in the order of @choices */
  KIND_CHANNELS,  /* gfloat[3] */
  KIND_TEXT,      /* gchar * */
  KIND_KEYPOINTS, /* a count, or names */
  KIND_COLUMNS,   /* TpuPart, several in the order of @choices */
  KIND_ANCHORS,   /* sizes, or a name for some */
} Kind;

typedef struct {
  const gchar *group, *name;
  Kind kind;
  glong offset;
  gdouble low, high;
  const gchar *choices;
} Key;

#define AT(member) .offset = G_STRUCT_OFFSET (TpuFacts, member)

static const Key keys[] = {
  { "description", "version", KIND_VERSION, .low = VERSION, .high = VERSION },
  { "input", "width", KIND_COUNT, AT (width), .low = 1, .high = TPU_MAX_INPUT_SIDE },
  { "input", "height", KIND_COUNT, AT (height), .low = 1, .high = TPU_MAX_INPUT_SIDE },
  { "input", "layout", KIND_CHOICE, AT (layout), .choices = "auto, nchw, nhwc" },
  { "input", "fit", KIND_CHOICE, AT (input.fit), .choices = "auto, stretch, letterbox, crop" },
  { "input", "align", KIND_CHOICE, AT (align), .choices = "auto, center, top-left" },
  { "input", "pad", KIND_WHOLE, AT (pad), .high = 255 },
  { "input", "crop-fraction", KIND_NUMBER, AT (crop_fraction), .low = TPU_MIN_CROP_FRACTION,
    .high = 1 },
  { "input", "filter", KIND_CHOICE, AT (input.filter), .choices = "auto, bilinear, area" },
  { "input", "order", KIND_CHOICE, AT (input.order), .choices = "auto, rgb, bgr" },
  { "input", "mean", KIND_CHANNELS, AT (input.mean), .low = -G_MAXFLOAT },
  { "input", "std", KIND_CHANNELS, AT (input.std), .low = G_MINFLOAT },
  { "output", "decoder", KIND_TEXT, AT (family) },
  { "output", "decoder-module", KIND_TEXT, AT (module_name) },
  { "output", "labels", KIND_TEXT, AT (labels_path) },
  { "output", "label-offset", KIND_WHOLE, AT (label_offset), .low = -1000, .high = 1000 },
  { "output", "threshold", KIND_NUMBER, AT (threshold), .high = 1 },
  { "output", "iou-threshold", KIND_NUMBER, AT (iou_threshold), .high = 1 },
  { "output", "top-k", KIND_WHOLE, AT (top_k), .low = 1, .high = TPU_MAX_RESULTS },
  { "output", "activation", KIND_CHOICE, AT (activation),
    .choices = "auto, none, sigmoid, softmax" },
  { "output", "box-format", KIND_CHOICE, AT (box_format),
    .choices = "auto, xyxy, yxyx, xywh, yxhw, cxcywh, cycxhw" },
  { "output", "box-units", KIND_CHOICE, AT (box_units), .choices = "auto, pixels, ratio" },
  { "output", "keypoints", KIND_KEYPOINTS, AT (n_keypoints), .high = TPU_MAX_KEYPOINTS },
  { "output", "columns", KIND_COLUMNS, AT (head.columns),
    .choices = "auto, box, score, class, scores, objectness, angle, keypoints, mask-weights, "
               "image, skip" },
  { "output", "box-coding", KIND_CHOICE, AT (head.coding),
    .choices = "auto, distances, exponential, squared" },
  { "output", "bins", KIND_COUNT, AT (head.bins), .low = 1, .high = 64 },
  { "output", "cell-offset", KIND_NUMBER, AT (head.cell_offset), .high = 1 },
  { "output", "anchors", KIND_ANCHORS, AT (head), .low = 0.01, .high = TPU_MAX_INPUT_SIDE },
  { "output", "blank", KIND_CHOICE, AT (blank), .choices = "auto, first, last" },
  { "output", "repeats", KIND_CHOICE, AT (repeats), .choices = "auto, merge, keep" },
  { "layers", "boxes", KIND_TEXT, AT (layers[TPU_ROLE_BOXES]) },
  { "layers", "classes", KIND_TEXT, AT (layers[TPU_ROLE_CLASSES]) },
  { "layers", "scores", KIND_TEXT, AT (layers[TPU_ROLE_SCORES]) },
  { "layers", "count", KIND_TEXT, AT (layers[TPU_ROLE_COUNT]) },
};

static gboolean
read_number (const Key *key, const gchar *text, gdouble *number)
{
  return tpu_text_to_number (text, number) && *number >= key->low && *number <= key->high &&
         (key->kind == KIND_NUMBER || key->kind == KIND_ANCHORS || *number == floor (*number));
}

static gboolean
read_choice (const Key *key, const gchar *text, guint *choice)
{
  g_auto (GStrv) choices = g_strsplit (key->choices, ", ", 0);

  for (guint i = 0; choices[i]; i++) {
    if (g_ascii_strcasecmp (text, choices[i]) == 0) {
      /* "auto" leaves what the metadata says. */
      *choice = i > 0 ? i : *choice;
      return TRUE;
    }
  }
  return FALSE;
}

static gboolean
read_count_or_names (TpuFacts *facts, const gchar *text)
{
  g_auto (GStrv) names = g_strsplit (text, ",", TPU_MAX_KEYPOINTS + 1);

  g_clear_pointer (&facts->keypoint_names, g_ptr_array_unref);
  if (!strchr (text, ',') && !g_unichar_isalpha (g_utf8_get_char (text)))
    return tpu_text_to_count (text, TPU_MAX_KEYPOINTS, &facts->n_keypoints) &&
           facts->n_keypoints > 0;

  facts->n_keypoints = g_strv_length (names);
  facts->keypoint_names = g_ptr_array_new ();
  for (guint i = 0; names[i]; i++) {
    if (i == TPU_MAX_KEYPOINTS || !*g_strstrip (names[i]))
      return FALSE;
    g_ptr_array_add (facts->keypoint_names, (gpointer) g_intern_string (names[i]));
  }
  return TRUE;
}

static gboolean
read_keypoints (TpuFacts *facts, const gchar *text)
{
  guint in_metadata = facts->n_keypoints;

  if (!read_count_or_names (facts, text))
    return FALSE;
  /* The metadata's number of values for each keypoint holds only with its own keypoint count. */
  if (facts->n_keypoints != in_metadata)
    facts->keypoint_size = 0;
  return TRUE;
}

/* Each part but "skip" may come once. */
static gboolean
read_columns (const Key *key, const gchar *text, TpuPart *parts)
{
  g_auto (GStrv) words = g_strsplit (text, ",", TPU_MAX_PARTS + 1);
  guint seen = 0;

  for (guint i = 0; words[i]; i++) {
    guint part = TPU_PART_NONE;

    if (i == TPU_MAX_PARTS || !read_choice (key, g_strstrip (words[i]), &part) ||
        (seen & 1U << part))
      return FALSE;
    if (part == TPU_PART_NONE)
      return i == 0 && !words[1];
    seen |= part == TPU_PART_SKIP ? 0 : 1U << part;
    parts[i] = part;
  }
  return (seen & 1U << TPU_PART_BOX) &&
         !(seen & 1U << TPU_PART_SCORE) != !(seen & 1U << TPU_PART_SCORES);
}

static gboolean
read_anchors (const Key *key, const gchar *text, TpuHeadFacts *head)
{
  g_auto (GStrv) words = NULL;
  guint count = 0;

  if (g_ascii_strcasecmp (text, "auto") == 0)
    return TRUE;
  if (g_ascii_strcasecmp (text, "yolov5") == 0)
    text = "10,13,16,30,33,23,30,61,62,45,59,119,116,90,156,198,373,326";
  else if (g_ascii_strcasecmp (text, "yolov7") == 0)
    text = "12,16,19,36,40,28,36,75,76,55,72,146,142,110,192,243,459,401";
  words = g_strsplit (text, ",", G_N_ELEMENTS (head->anchors) + 1);
  for (; words[count]; count++) {
    gdouble number;

    if (count == G_N_ELEMENTS (head->anchors) ||
        !read_number (key, g_strstrip (words[count]), &number))
      return FALSE;
    head->anchors[count] = number;
  }
  head->n_anchors = count / 2;
  return count > 0 && count % 2 == 0;
}

static gboolean
read_value (TpuFacts *facts, const Key *key, const gchar *text)
{
  gpointer field = G_STRUCT_MEMBER_P (facts, key->offset);
  gdouble number;

  switch (key->kind) {
    case KIND_CHOICE:
      return read_choice (key, text, field);
    case KIND_CHANNELS:
      facts->input.has_mean |= field == facts->input.mean;
      facts->input.has_std |= field == facts->input.std;
      facts->normalisation_described = TRUE;
      return tpu_text_to_channels (text, key->low, field);
    case KIND_TEXT:
      for (TpuRole role = 0; role < TPU_N_ROLES; role++)
        facts->layers_described[role] |= field == &facts->layers[role];
      tpu_facts_set_text (field, text);
      return *text != '\0';
    case KIND_KEYPOINTS:
      return read_keypoints (facts, text);
    case KIND_COLUMNS:
      return read_columns (key, text, field);
    case KIND_ANCHORS:
      return read_anchors (key, text, field);
    default:
      break;
  }
  if (!read_number (key, text, &number))
    return FALSE;
  if (key->kind == KIND_COUNT) {
    *(guint *) field = number;
    facts->size_described |= field == &facts->width || field == &facts->height;
  } else if (key->kind != KIND_VERSION) {
    *(TpuStatedNumber *) field = (TpuStatedNumber){ TRUE, number };
  }
  return TRUE;
}

/* Returns: (transfer full): what @key takes */
static gchar *
describe_values (const Key *key)
{
  gchar low[G_ASCII_DTOSTR_BUF_SIZE], high[G_ASCII_DTOSTR_BUF_SIZE];

  switch (key->kind) {
    case KIND_VERSION:
      return g_strdup ("version=" G_STRINGIFY (VERSION) ", or upgrade gst-tpu for a later one");
    case KIND_CHOICE:
      return g_strconcat ("one of ", key->choices, NULL);
    case KIND_CHANNELS:
      return g_strconcat ("one number", key->low > 0 ? " above 0" : "",
                          ", or three with commas between, as in 58.4,57.1,57.4", NULL);
    case KIND_TEXT:
      return g_strdup ("a name");
    case KIND_COLUMNS:
      return g_strconcat ("box, and score or scores, with any others that the rows have, each once "
                          "and with commas between. The words are ",
                          strchr (key->choices, ' ') + 1, NULL);
    case KIND_ANCHORS:
      return g_strdup_printf (
          "yolov5, yolov7, or up to %d pairs of a width and a height in pixels, "
          "with commas between all numbers",
          TPU_MAX_ANCHOR_SIZES);
    case KIND_KEYPOINTS:
      return g_strdup_printf ("a count from 1 to %d, or names with commas between",
                              TPU_MAX_KEYPOINTS);
    default:
      return g_strdup_printf ("a %s from %s to %s",
                              key->kind == KIND_NUMBER ? "number, with a decimal point,"
                                                       : "whole number",
                              g_ascii_formatd (low, sizeof low, "%g", key->low),
                              g_ascii_formatd (high, sizeof high, "%g", key->high));
  }
}

/* Returns: (transfer full): the cure for a key that @group does not have */
static gchar *
describe_keys (const gchar *group, const gchar *name)
{
  g_autoptr (GString) list = g_string_new (NULL);

  for (const Key *key = keys; key < keys + G_N_ELEMENTS (keys); key++) {
    if (g_str_equal (key->name, name))
      return g_strdup_printf ("Move it to [%s]", key->group);
    if (g_str_equal (key->group, group))
      g_string_append_printf (list, "%s%s", list->len > 0 ? ", " : "", key->name);
  }
  return g_strconcat ("Use one of ", list->str, NULL);
}

/* @name: (nullable): NULL for the first of @group */
static const Key *
find_key (const gchar *group, const gchar *name)
{
  for (const Key *key = keys; key < keys + G_N_ELEMENTS (keys); key++) {
    if (g_str_equal (key->group, group) && (!name || g_str_equal (key->name, name)))
      return key;
  }
  return NULL;
}

static gboolean
read_key (TpuFacts *facts, GKeyFile *file, const gchar *group, const gchar *name, GError **error)
{
  g_autofree gchar *text = g_key_file_get_value (file, group, name, NULL);
  const Key *key = find_key (group, name);
  g_autofree gchar *cure = NULL;

  if (!key) {
    cure = describe_keys (group, name);
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS, "[%s] has no key '%s'. %s.", group, name,
                 cure);
  } else if (!text) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                 "there is no version. Start with the lines [description] and version=%d.",
                 VERSION);
  } else if (!read_value (facts, key, g_strstrip (text))) {
    cure = strpbrk (text, "#\"'") ? g_strdup ("the value alone, without quotes or a comment")
                                  : describe_values (key);
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS, "%s cannot be '%s'. Give %s.", name, text,
                 cure);
  } else {
    return TRUE;
  }
  return FALSE;
}

static gboolean
read_groups (TpuFacts *facts, GKeyFile *file, GError **error)
{
  g_auto (GStrv) groups = g_key_file_get_groups (file, NULL);
  gboolean has_version = g_key_file_has_key (file, "description", "version", NULL);

  /* The order gives the most useful error: a version that is too new comes before the unknown keys
   * that it brings, and a misspelt key before the version that then seems to be missing. */
  if (has_version && !read_key (facts, file, "description", "version", error))
    return FALSE;
  for (guint i = 0; groups[i]; i++) {
    g_auto (GStrv) names = g_key_file_get_keys (file, groups[i], NULL, NULL);

    if (!find_key (groups[i], NULL)) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                   "there can be no group [%s]. Use [description], [input], [output] or [layers].",
                   groups[i]);
      return FALSE;
    }
    for (guint j = 0; names[j]; j++) {
      if (!read_key (facts, file, groups[i], names[j], error))
        return FALSE;
      if (g_strv_contains ((const gchar *const *) names + j + 1, names[j])) {
        g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS, "%s comes twice. Remove one.", names[j]);
        return FALSE;
      }
    }
  }
  return has_version || read_key (facts, file, "description", "version", error);
}

gboolean
tpu_facts_read_description (TpuFacts *facts, const TpuTrust *trust, const gchar *path,
                            GError **error)
{
  g_autoptr (GKeyFile) file = tpu_facts_load_key_file (trust, path, "description", error);
  g_autofree gchar *shown = g_filename_display_name (path);

  if (!file)
    return FALSE;
  if (!read_groups (facts, file, error)) {
    g_prefix_error (error, "In the description '%s', ", shown);
    return FALSE;
  }
  if (facts->labels_path && !g_path_is_absolute (facts->labels_path)) {
    g_autofree gchar *folder = g_path_get_dirname (path), *relative = facts->labels_path;

    facts->labels_path = g_build_filename (folder, relative, NULL);
  }
  facts->description = g_steal_pointer (&file);
  return TRUE;
}
