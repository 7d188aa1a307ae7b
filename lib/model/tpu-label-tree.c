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
    JsonNode *text = NULL;
    guint best = 0;

    name = NULL;
    json_object_iter_init (&iter, json_node_get_object (entry));
    while (json_object_iter_next (&iter, &key, &value)) {
      guint rank = tpu_label_rank_name_key (key);

      if (tpu_label_is_id_key (key))
        *id = tpu_tree_count (value, G_MAXINT);
      if (*tpu_tree_string (value) && (!text || rank > 0))
        text = value;
      if (rank > best) {
        best = rank;
        name = value;
      }
    }
    /* A "label" or a "class" that is a number is the id of the text beside it. */
    if (*id < 0 && text && name && JSON_NODE_HOLDS_VALUE (name) &&
        json_node_get_value_type (name) == G_TYPE_INT64) {
      *id = tpu_tree_count (name, G_MAXINT);
      name = text;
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
  TpuLabelReading *reading = tpu_labels_add_reading (labels, FALSE, NULL);

  for (guint i = 0; i < tpu_tree_length (list); i++) {
    gint id = -1;
    g_autofree gchar *name = read_entry (tpu_tree_at (list, i), &id);

    if (i == 0)
      reading->numbered = id >= 0;
    if (!name || reading->numbered != (id >= 0)) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_LABELS, "entry %u %s", i + 1,
                   name ? "and the first do not both have an id" : "has no name");
      return FALSE;
    }
    if (!tpu_label_reading_set (reading, id >= 0 ? (guint) id : i, name, error))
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
  TpuLabelReading *reading = tpu_labels_add_reading (labels, TRUE, NULL);
  gboolean inverted = is_inverted (map);
  JsonObjectIter iter;
  JsonNode *value;
  const gchar *key;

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
    if (!tpu_label_reading_set (reading, id, name, error))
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
