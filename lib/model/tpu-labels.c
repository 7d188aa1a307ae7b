/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-label-forms.h"

#include "runtime/tpu-error.h"
#include "store/tpu-seal.h"
#include "tpu-text.h"

#include <string.h>

/* Returns: the position of @word in @words, counted from 1, or 0 */
static guint
find_word (const gchar *const *words, const gchar *word)
{
  g_autofree gchar *key = g_strdelimit (g_ascii_strdown (word, -1), " -", '_');

  for (guint i = 0; words[i]; i++) {
    if (g_str_equal (words[i], key))
      return i + 1;
  }
  return 0;
}

gboolean
tpu_label_is_background (const gchar *name)
{
  static const gchar *const words[] = { "background", "_background_", "__background__", "bg",
                                        "unlabeled",  "unlabelled",   "dummy",          NULL };

  return name && find_word (words, name) > 0;
}

guint
tpu_label_rank_name_key (const gchar *key)
{
  static const gchar *const words[] = { "classes",     "labels",        "names",
                                        "category",    "class",         "label_name",
                                        "labelname",   "label",         "name",
                                        "classname",   "category_name", "class_name",
                                        "displayname", "display_name",  NULL };

  return find_word (words, key);
}

gboolean
tpu_label_is_id_key (const gchar *key)
{
  static const gchar *const words[] = { "id",          "index",       "idx",
                                        "class_id",    "classid",     "label_id",
                                        "class_index", "category_id", NULL };

  return find_word (words, key) > 0;
}

static void
reading_clear (gpointer data)
{
  g_ptr_array_unref (((TpuLabelReading *) data)->names);
}

static TpuLabels *
labels_new (gchar *origin)
{
  TpuLabels *labels = g_new (TpuLabels, 1);

  labels->origin = origin;
  labels->readings = g_array_new (FALSE, FALSE, sizeof (TpuLabelReading));
  g_array_set_clear_func (labels->readings, reading_clear);
  return labels;
}

void
tpu_labels_free (TpuLabels *labels)
{
  g_array_unref (labels->readings);
  g_free (labels->origin);
  g_free (labels);
}

guint
tpu_labels_count (const TpuLabels *labels)
{
  return labels && labels->readings->len > 0
             ? g_array_index (labels->readings, TpuLabelReading, 0).names->len
             : 0;
}

TpuLabelReading *
tpu_labels_add_reading (TpuLabels *labels, gboolean numbered, const gchar *remark)
{
  TpuLabelReading reading = { g_ptr_array_new_with_free_func (g_free), numbered, remark };

  g_array_append_val (labels->readings, reading);
  return &g_array_index (labels->readings, TpuLabelReading, labels->readings->len - 1);
}

/* "n01440764 tench" is "tench". */
static const gchar *
skip_synset (const gchar *name)
{
  gsize gap =
      name[0] == 'n' && strspn (name + 1, "0123456789") == 8 ? strspn (name + 9, " \t:") : 0;

  return gap > 0 ? name + 9 + gap : name;
}

static gboolean
has_control (const gchar *name)
{
  while (*name == '\t' || !g_ascii_iscntrl (*name))
    name++;
  return *name != '\0';
}

gboolean
tpu_label_reading_set (TpuLabelReading *reading, guint id, const gchar *name, GError **error)
{
  static const gchar *const gaps[] = { "", "n/a", "???", NULL };
  g_autofree gchar *stripped = g_strstrip (g_strdup (name));
  const gchar *clean = skip_synset (stripped);
  const gchar *fault = NULL;

  if (id >= TPU_MAX_CLASSES)
    fault = "is past the limit of " G_STRINGIFY (TPU_MAX_CLASSES) " classes";
  else if (strlen (clean) > TPU_MAX_LABEL_SIZE)
    fault = "has a name of over " G_STRINGIFY (TPU_MAX_LABEL_SIZE) " bytes";
  else if (!g_utf8_validate (clean, -1, NULL))
    fault = "has a name that is not UTF-8";
  else if (has_control (clean))
    fault = "has a control character in its name";
  else if (id < reading->names->len && reading->names->pdata[id])
    fault = "is named twice";
  if (fault) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_LABELS, "class %u %s", id, fault);
    return FALSE;
  }

  if (id >= reading->names->len)
    g_ptr_array_set_size (reading->names, (gint) id + 1);
  if (!find_word (gaps, clean))
    reading->names->pdata[id] = g_strdup (clean);
  return TRUE;
}

/* Takes @labels and @cause. */
static TpuLabels *
finish (TpuLabels *labels, GError *cause, GError **error)
{
  for (guint i = 0; !cause && i < tpu_labels_count (labels); i++) {
    if (g_array_index (labels->readings, TpuLabelReading, 0).names->pdata[i])
      return labels;
  }
  g_set_error (error, TPU_ERROR, TPU_ERROR_LABELS,
               "Cannot read the labels in %s: %s. Correct it, or give a file with one name on "
               "each line.",
               labels->origin, cause ? cause->message : "it has no names");
  g_clear_error (&cause);
  tpu_labels_free (labels);
  return NULL;
}

TpuLabels *
tpu_labels_from_tree (JsonNode *node, const gchar *origin, GError **error)
{
  TpuLabels *labels = labels_new (g_strdup (origin));
  GError *cause = NULL;

  tpu_labels_add_tree (labels, node, &cause);
  return finish (labels, cause, error);
}

static gboolean
has_line (const gchar *text, const gchar *pattern)
{
  return g_regex_match_simple (pattern, text, G_REGEX_MULTILINE, 0);
}

/* A .txt file in brackets is as often printed by Python as it is JSON. */
static JsonNode *
parse_brackets (const gchar *text, gboolean is_json, GError **error)
{
  JsonNode *tree = tpu_tree_from_json (text, is_json ? error : NULL);

  return tree || is_json ? tree : tpu_tree_from_python (text, error);
}

TpuLabels *
tpu_labels_parse (const gchar *text, const gchar *name, GError **error)
{
  g_autofree gchar *shown = g_filename_display_name (name);
  g_autofree gchar *lower = g_ascii_strdown (name, -1);
  g_autofree gchar *body = g_strstrip (g_strdup (text));
  TpuLabels *labels = labels_new (g_strdup_printf ("'%s'", shown));
  gboolean is_json = g_str_has_suffix (lower, ".json");
  g_autoptr (JsonNode) tree = NULL;
  GError *cause = NULL;

  if (is_json || *body == '{' || (*body == '[' && g_str_has_suffix (body, "]")))
    tree = parse_brackets (text, is_json, &cause);
  else if (has_line (text, "^[ \\t]*+item[ \\t:]*+\\n?[ \\t]*+\\{"))
    tpu_labels_add_pbtxt (labels, text, &cause);
  else if (g_str_has_suffix (lower, ".yaml") || g_str_has_suffix (lower, ".yml") ||
           has_line (text, "^names[ \\t]*:"))
    tree = tpu_tree_from_yaml (text, &cause);
  else
    tpu_labels_add_lines (labels, text, g_str_has_suffix (lower, ".csv"), &cause);
  if (tree)
    tpu_labels_add_tree (labels, tree, &cause);
  return finish (labels, cause, error);
}

TpuLabels *
tpu_labels_read (const TpuTrust *trust, const gchar *path, GError **error)
{
  g_autofree gchar *text = tpu_text_read (trust, path, "label file", error);
  g_autofree gchar *name = tpu_seal_strip_suffix (path);

  return text ? tpu_labels_parse (text, name, error) : NULL;
}
