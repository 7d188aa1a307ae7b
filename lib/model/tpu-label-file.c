/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-label-file.h"

#include "base/tpu-error.h"
#include "base/tpu-text.h"
#include "store/tpu-seal.h"
#include "tpu-alphabet.h"
#include "tpu-label-forms.h"
#include "tpu-yaml.h"

#include <string.h>

/* Returns: (transfer full) (nullable): the text of a string or a number; empty for null */
static gchar *
to_text (JsonNode *node)
{
  if (!node || JSON_NODE_HOLDS_NULL (node))
    return g_strdup ("");
  if (!JSON_NODE_HOLDS_VALUE (node))
    return NULL;
  return json_node_get_value_type (node) == G_TYPE_STRING ? json_node_dup_string (node)
                                                          : json_to_string (node, FALSE);
}

static void
offer_member (JsonObject *object, const gchar *key, JsonNode *value, gpointer entry)
{
  g_autofree gchar *text = to_text (value);

  if (text)
    tpu_label_entry_offer (entry, key, text);
}

/* An entry is a name, [synset, name], or an object. Any @key is its id, or else its name. */
static gboolean
add_node (TpuLabels *labels, guint position, const gchar *key, JsonNode *node, gboolean is_inverted,
          GError **error)
{
  TpuLabelEntry entry = { 0 };

  if (node && JSON_NODE_HOLDS_OBJECT (node))
    json_object_foreach_member (json_node_get_object (node), offer_member, &entry);
  else
    entry = (TpuLabelEntry){
      .name = to_text (tpu_tree_length (node) == 2 ? tpu_tree_at (node, 1) : node), .rank = 1
    };
  if (key) {
    g_free (entry.id);
    entry.id = g_strdup (key);
  }
  if (is_inverted)
    entry = (TpuLabelEntry){ entry.name, entry.id, entry.number, 1 };
  if (tpu_labels_add (labels, position, &entry, error))
    return TRUE;
  g_prefix_error (error, "entry %u: ", position + 1);
  return FALSE;
}

static gboolean
add_tree (TpuLabels *labels, JsonNode *node, GError **error)
{
  static const gchar *const lists[] = { "names",       "id2label",    "labels",     "classes",
                                        "class_names", "label_names", "categories", "label2id" };
  g_autoptr (GList) keys = NULL;
  const gchar *named = NULL;
  guint position = 0, id;

  for (guint i = 0; i < G_N_ELEMENTS (lists); i++) {
    JsonNode *member = tpu_tree_get (node, lists[i]);

    if (member && !JSON_NODE_HOLDS_VALUE (member)) {
      node = member;
      break;
    }
  }
  for (; position < tpu_tree_length (node); position++) {
    if (!add_node (labels, position, NULL, tpu_tree_at (node, position), FALSE, error))
      return FALSE;
  }
  keys =
      JSON_NODE_HOLDS_OBJECT (node) ? json_object_get_members (json_node_get_object (node)) : NULL;
  /* A training script's class_to_idx leads from names to ids. */
  for (GList *key = keys; key && !named; key = key->next)
    named = tpu_text_to_count (key->data, G_MAXINT, &id) ? NULL : key->data;
  for (GList *key = keys; key; key = key->next) {
    JsonNode *value = tpu_tree_get (node, key->data);

    if (named && tpu_tree_count (value, G_MAXINT) < 0) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_LABELS,
                   "'%s' is not a class's id with its name, and there is no list called 'names', "
                   "'labels' or 'id2label'",
                   named);
      return FALSE;
    }
    if (!add_node (labels, position++, key->data, value, named != NULL, error))
      return FALSE;
  }
  return TRUE;
}

/* TensorFlow's label map is in Protocol Buffers' text format. Nested keypoints have ids too. */
static gboolean
add_label_map (TpuLabels *labels, const gchar *text, GError **error)
{
  g_autoptr (GScanner) scanner = g_scanner_new (NULL);
  g_autofree gchar *key = NULL;
  TpuLabelEntry entry = { 0 };
  gint depth = 0, position = 0;
  GTokenType token;

  g_scanner_input_text (scanner, text, strlen (text));
  while ((token = g_scanner_get_next_token (scanner)) != G_TOKEN_EOF && token != G_TOKEN_ERROR) {
    g_autofree gchar *number =
        token == G_TOKEN_INT ? g_strdup_printf ("%lu", scanner->value.v_int) : NULL;

    depth += (token == G_TOKEN_LEFT_CURLY) - (token == G_TOKEN_RIGHT_CURLY);
    if (token == G_TOKEN_IDENTIFIER) {
      g_free (key);
      key = g_strdup (scanner->value.v_identifier);
    } else if (depth == 1 && key && (number || token == G_TOKEN_STRING)) {
      tpu_label_entry_offer (&entry, key, number ? number : scanner->value.v_string);
    } else if (depth <= 0 && token == G_TOKEN_RIGHT_CURLY &&
               !tpu_labels_add (labels, position++, &entry, error)) {
      g_prefix_error (error, "line %u: ", g_scanner_cur_line (scanner));
      return FALSE;
    }
  }
  if (depth == 0 && token == G_TOKEN_EOF)
    return TRUE;
  tpu_labels_add (labels, position, &entry, NULL);
  g_set_error (error, TPU_ERROR, TPU_ERROR_LABELS, "line %u: an item or a quotation is not closed",
               g_scanner_cur_line (scanner));
  return FALSE;
}

/* @origin: (transfer full) */
static TpuLabels *
labels_new (gchar *origin)
{
  const TpuLabels labels = { origin, .names = g_ptr_array_new_with_free_func (g_free) };

  return g_memdup2 (&labels, sizeof labels);
}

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
  TpuLabels *labels = labels_new (g_strdup (origin));
  GError *cause = NULL;

  add_tree (labels, node, &cause);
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
  TpuLabels *labels = labels_new (g_strdup_printf ("'%s'", shown));
  g_autoptr (JsonNode) tree = NULL;
  GError *cause = NULL;

  if (g_str_has_suffix (lower, ".json"))
    tree = tpu_tree_from_json (text, &cause);
  else if (has_line (
               text,
               "(?s)\\A\\s*+(\\w++ *+= *+)?(\\{|\\[.*\\]\\s*+\\z|\\(\\s*+['\"].*\\)\\s*+\\z)"))
    tree = parse_brackets (text, &cause);
  else if (has_line (text, "^[ \\t]*+item[ \\t:]*+\\n?[ \\t]*+\\{"))
    add_label_map (labels, text, &cause);
  else if (g_str_has_suffix (lower, ".yaml") || g_str_has_suffix (lower, ".yml") ||
           has_line (text, "^names[ \\t]*:"))
    tree = tpu_tree_from_yaml (text, &cause);
  else
    tpu_labels_add_lines (labels, text, g_str_has_suffix (lower, ".csv"), &cause);
  if (tree)
    add_tree (labels, tree, &cause);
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
