/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Reads untrusted JSON into json-glib's tree, and takes values out of such a tree. */

#pragma once

#include <json-glib/json-glib.h>

G_BEGIN_DECLS

#define TPU_MAX_TREE_DEPTH 32
#define TPU_MAX_TREE_VALUES 1000000

/* Why text past those limits is refused. */
#define TPU_TREE_TOO_DEEP "it nests more than " G_STRINGIFY (TPU_MAX_TREE_DEPTH) " levels deep"
#define TPU_TREE_TOO_MANY "it has more than " G_STRINGIFY (TPU_MAX_TREE_VALUES) " values"

/* @text must be UTF-8. The error says where the fault is, but names no file.
 * Returns: (transfer full) (nullable): an object, a list, or a null for blank text */
JsonNode *tpu_tree_from_json (const gchar *text, GError **error);

/* The same for any bytes, where the fault is of no use to the user.
 * Returns: (transfer full) (nullable) */
JsonNode *tpu_tree_from_json_bytes (gconstpointer data, gsize size);

/* The getters accept NULL, and a node of any kind. */

/* Returns: (transfer none) (nullable): NULL for a null too */
JsonNode *tpu_tree_get (JsonNode *node, const gchar *key);
JsonNode *tpu_tree_at (JsonNode *node, guint index);

/* Returns: the elements of an array, and 0 for anything else */
guint tpu_tree_length (JsonNode *node);

/* Returns: (transfer none): "" for anything but a string */
const gchar *tpu_tree_string (JsonNode *node);

/* These also read a string that spells the value. YAML has only strings, and servers that are
 * built on Protocol Buffers put wide integers in quotes. */
gint64 tpu_tree_integer (JsonNode *node, gint64 fallback);
gdouble tpu_tree_number (JsonNode *node, gdouble fallback);
gboolean tpu_tree_boolean (JsonNode *node, gboolean fallback);

/* Returns: a whole number from 0 to @most, or -1 */
gint tpu_tree_count (JsonNode *node, gint most);

G_END_DECLS
