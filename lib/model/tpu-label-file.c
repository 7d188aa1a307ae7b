/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-label-file.h"

#include "base/tpu-error.h"
#include "store/tpu-seal.h"
#include "tpu-alphabet.h"
#include "tpu-label-forms.h"
#include "tpu-yaml.h"

#include <string.h>

/* Returns: @labels, unless there is a @cause of failure or they hold no name. Takes both. */
static TpuLabels *
finish (TpuLabels *labels, GError *cause, GError **error)
{
  for (guint i = 0; !cause && i < tpu_labels_count (labels); i++) {
    if (labels->names->pdata[i])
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
  TpuLabels *labels = tpu_labels_new (g_strdup (origin));
  GError *cause = NULL;

  tpu_labels_add_tree (labels, node, &cause);
  return finish (labels, cause, error);
}

static gboolean
has_line (const gchar *text, const gchar *pattern)
{
  return g_regex_match_simple (pattern, text, G_REGEX_MULTILINE, 0);
}

/* A .txt file in brackets is as often pasted from Python, with its `classes =`, as it is JSON. */
static JsonNode *
parse_brackets (const gchar *text, GError **error)
{
  g_autofree gchar *literal = g_strchomp (g_strdup (strpbrk (text, "[{(")));
  JsonNode *tree;

  if (*literal == '(') {
    *literal = '[';
    literal[strlen (literal) - 1] = ']';
  }
  tree = tpu_tree_from_json (literal, NULL);
  return tree ? tree : tpu_tree_from_python (literal, error);
}

TpuLabels *
tpu_labels_parse (const gchar *text, const gchar *name, GError **error)
{
  g_autofree gchar *shown = g_filename_display_name (name);
  g_autofree gchar *lower = g_ascii_strdown (name, -1);
  TpuLabels *labels = tpu_labels_new (g_strdup_printf ("'%s'", shown));
  g_autoptr (JsonNode) tree = NULL;
  GError *cause = NULL;

  if (g_str_has_suffix (lower, ".json"))
    tree = tpu_tree_from_json (text, &cause);
  else if (has_line (
               text,
               "(?s)\\A\\s*+(\\w++ *+= *+)?(\\{|\\[.*\\]\\s*+\\z|\\(\\s*+['\"].*\\)\\s*+\\z)"))
    tree = parse_brackets (text, &cause);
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
tpu_labels_read (const TpuTrust *trust, const gchar *path, GPtrArray **alphabet, GError **error)
{
  g_autofree gchar *text = tpu_trust_read_text (trust, path, "label file", error);
  g_autofree gchar *name = tpu_seal_strip_suffix (path);

  if (alphabet)
    *alphabet = tpu_alphabet_parse (text);
  return text ? tpu_labels_parse (text, name, error) : NULL;
}
