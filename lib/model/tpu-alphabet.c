/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-alphabet.h"

#include "tpu-model-limits.h"
#include "tpu-yaml.h"

#include <string.h>

static void
add_characters (GPtrArray *entries, const gchar *text)
{
  for (; *text && entries->len <= TPU_MAX_CLASSES; text = g_utf8_next_char (text))
    g_ptr_array_add (entries, g_utf8_substring (text, 0, 1));
}

/* An empty line is a space that an editor has stripped, or at the top the blank. */
static void
add_lines (GPtrArray *entries, const gchar *text)
{
  g_autofree gchar *copy = g_strdup (text);
  gchar *rest = copy, *line;
  guint n_kept = 0;

  while ((line = strsep (&rest, "\n")) && entries->len <= TPU_MAX_CLASSES) {
    line[strcspn (line, "\r")] = '\0';
    g_ptr_array_add (entries, g_strdup (*line || entries->len == 0 ? line : " "));
    n_kept = *line ? entries->len : n_kept;
  }
  g_ptr_array_set_size (entries, (gint) n_kept);
  if (n_kept == 1) {
    g_autofree gchar *only = g_ptr_array_steal_index (entries, 0);

    add_characters (entries, only);
  }
}

/* Returns: (transfer full) (nullable): @text as a tree, if it is written as one */
static JsonNode *
parse_tree (const gchar *text)
{
  JsonNode *tree;

  if (g_regex_match_simple ("^ *(alphabet|character_dict):", text, G_REGEX_MULTILINE, 0))
    return tpu_tree_from_yaml (text, NULL);
  if (!g_regex_match_simple ("\\A\\s*+\\[\\s*+['\"].*\\]\\s*+\\z", text, G_REGEX_DOTALL, 0))
    return NULL;
  tree = tpu_tree_from_json (text, NULL);
  return tree ? tree : tpu_tree_from_python (text, NULL);
}

static void
add_tree (GPtrArray *entries, JsonNode *tree)
{
  JsonNode *list = tpu_tree_get (tpu_tree_get (tree, "PostProcess"), "character_dict");

  add_characters (entries, tpu_tree_string (tpu_tree_get (tree, "alphabet")));
  list = list ? list : tree;
  for (guint i = 0; i < tpu_tree_length (list); i++)
    g_ptr_array_add (entries, g_strdup (tpu_tree_string (tpu_tree_at (list, i))));
}

GPtrArray *
tpu_alphabet_parse (const gchar *text)
{
  g_autoptr (GPtrArray) entries = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (JsonNode) tree = NULL;
  guint n_single = 0;

  if (!text || !g_utf8_validate (text, -1, NULL))
    return NULL;
  if ((tree = parse_tree (text)))
    add_tree (entries, tree);
  else
    add_lines (entries, text);
  for (guint i = 0; i < entries->len; i++)
    n_single += g_utf8_strlen (entries->pdata[i], -1) == 1;
  return 2 * n_single > entries->len && entries->len <= TPU_MAX_CLASSES ? g_steal_pointer (&entries)
                                                                        : NULL;
}
