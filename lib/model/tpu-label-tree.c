/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Labels in JSON, YAML or a Python literal. */

#include "tpu-label-forms.h"

#include "base/tpu-error.h"
#include "base/tpu-text.h"

/* An entry is a name, [synset, name], or a map with a name and perhaps an @id.
 * Returns: (transfer full) (nullable): its name */
static gchar *
read_entry (JsonNode *entry, gint *id)
{
  JsonNode *name = entry;

  if (!entry || JSON_NODE_HOLDS_NULL (entry))
    return g_strdup ("");
  if (JSON_NODE_HOLDS_ARRAY (entry)) {
    name = tpu_tree_length (entry) == 2 ? tpu_tree_at (entry, 1) : NULL;
  } else if (JSON_NODE_HOLDS_OBJECT (entry)) {
    JsonObjectIter iter;
    JsonNode *value;
    const gchar *key;
    guint best = 0;

    name = NULL;
    json_object_iter_init (&iter, json_node_get_object (entry));
    while (json_object_iter_next (&iter, &key, &value)) {
      guint rank = tpu_label_rank_name_key (key);
      gboolean is_text = *tpu_tree_string (value) != '\0';

      /* A "label" or a "class" that is a number is the id of the text beside it. */
      if (tpu_label_is_id_key (key) || (rank > 0 && !is_text && *id < 0)) {
        *id = tpu_tree_count (value, G_MAXINT);
      } else if (rank > best) {
        best = rank;
        name = value;
      }
    }
  }
  if (!name || !JSON_NODE_HOLDS_VALUE (name))
    return NULL;
  if (json_node_get_value_type (name) == G_TYPE_STRING)
    return json_node_dup_string (name);
  return json_to_string (name, FALSE);
}

static gboolean
add_list (TpuLabels *labels, JsonNode *list, GError **error)
{
  for (guint i = 0; i < tpu_tree_length (list); i++) {
    gint id = -1;
    g_autofree gchar *name = read_entry (tpu_tree_at (list, i), &id);

    if (i == 0)
      labels->numbered = id >= 0;
    if (!name || labels->numbered != (id >= 0)) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_LABELS, "entry %u %s", i + 1,
                   name ? "and the first do not both have an id" : "has no name");
      return FALSE;
    }
    if (!tpu_labels_set (labels->names, id >= 0 ? (guint) id : i, name, error))
      return FALSE;
  }
  return TRUE;
}

/* Whether the map leads from names to ids, as a training script's class_to_idx does. */
static gboolean
is_inverted (JsonObject *map)
{
  gboolean named_keys = FALSE;
  JsonObjectIter iter;
  JsonNode *value;
  const gchar *key;
  guint id;

  json_object_iter_init (&iter, map);
  while (json_object_iter_next (&iter, &key, &value)) {
    if (tpu_tree_count (value, G_MAXINT) < 0)
      return FALSE;
    named_keys |= !tpu_text_to_count (key, G_MAXINT, &id);
  }
  return named_keys;
}

static gboolean
add_map (TpuLabels *labels, JsonObject *map, GError **error)
{
  gboolean inverted = is_inverted (map);
  JsonObjectIter iter;
  JsonNode *value;
  const gchar *key;

  labels->numbered = TRUE;
  json_object_iter_init_ordered (&iter, map);
  while (json_object_iter_next_ordered (&iter, &key, &value)) {
    gint inner_id = -1;
    g_autofree gchar *name = inverted ? g_strdup (key) : read_entry (value, &inner_id);
    guint id = tpu_tree_count (value, G_MAXINT);

    if (!inverted && (!name || !tpu_text_to_count (key, G_MAXINT, &id))) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_LABELS,
                   "'%s' is not a class's id with its name, and there is no list called 'names', "
                   "'labels' or 'id2label'",
                   key);
      return FALSE;
    }
    if (!tpu_labels_set (labels->names, id, name, error))
      return FALSE;
  }
  return TRUE;
}

gboolean
tpu_labels_add_tree (TpuLabels *labels, JsonNode *node, GError **error)
{
  static const gchar *const keys[] = { "names",       "id2label",    "labels",     "classes",
                                       "class_names", "label_names", "categories", "label2id" };

  for (guint i = 0; i < G_N_ELEMENTS (keys); i++) {
    JsonNode *member = tpu_tree_get (node, keys[i]);

    if (member && !JSON_NODE_HOLDS_VALUE (member)) {
      node = member;
      break;
    }
  }
  if (JSON_NODE_HOLDS_OBJECT (node))
    return add_map (labels, json_node_get_object (node), error);
  return add_list (labels, node, error);
}
