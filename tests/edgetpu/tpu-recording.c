/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-recording.h"

#include "tpu-coral-operator.h"

/* Fields of the package, by their position in their table. */
enum {
  PACKAGE_MULTI = 1,
  MULTI_EXECUTABLES = 0,
  EXECUTABLE_CHUNKS = 5,
  CHUNK_INSTRUCTIONS = 0,
  CHUNK_FIELDS = 1,
  FIELD_BIT = 1,
};

GPtrArray *
recording_read (const gchar *path, GError **error)
{
  g_autoptr (GPtrArray) records =
      g_ptr_array_new_with_free_func ((GDestroyNotify) json_object_unref);
  g_autofree gchar *text = NULL;
  g_auto (GStrv) lines = NULL;

  if (!g_file_get_contents (path, &text, NULL, error))
    return NULL;
  lines = g_strsplit (g_strchomp (text), "\n", 0);
  for (guint i = 0; lines[i]; i++) {
    g_autoptr (JsonNode) node = json_from_string (lines[i], NULL);

    if (!node || !JSON_NODE_HOLDS_OBJECT (node)) {
      g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "line %u is not a JSON object", i + 1);
      return NULL;
    }
    g_ptr_array_add (records, json_node_dup_object (node));
  }
  return g_steal_pointer (&records);
}

gint64
record_get_int (JsonObject *record, const gchar *key)
{
  JsonNode *node = json_object_get_member (record, key);

  return node && JSON_NODE_HOLDS_VALUE (node) ? json_node_get_int (node) : 0;
}

const gchar *
record_get_text (JsonObject *record, const gchar *key)
{
  JsonNode *node = json_object_get_member (record, key);

  return node && json_node_get_value_type (node) == G_TYPE_STRING ? json_node_get_string (node)
                                                                  : "";
}

GList *
record_get_list (JsonObject *record, const gchar *key)
{
  JsonNode *node = json_object_get_member (record, key);

  return node && JSON_NODE_HOLDS_ARRAY (node) ? json_array_get_elements (json_node_get_array (node))
                                              : NULL;
}

gboolean
record_has (JsonObject *record, const gchar *key, const gchar *text)
{
  return g_str_equal (record_get_text (record, key), text);
}

gsize
record_get_bytes (JsonObject *record, const gchar *key, guint8 *data, gsize size)
{
  const gchar *hex = record_get_text (record, key);
  gsize count = 0;

  for (; count < size && g_ascii_isxdigit (hex[0]) && g_ascii_isxdigit (hex[1]); hex += 2)
    data[count++] = g_ascii_xdigit_value (hex[0]) << 4 | g_ascii_xdigit_value (hex[1]);
  return count;
}

gboolean
record_matches (JsonObject *record, const guint8 *data, gsize size)
{
  g_autofree gchar *digest = g_compute_checksum_for_data (G_CHECKSUM_SHA256, data, size);
  g_autofree guint8 *recorded = NULL;

  if (json_object_has_member (record, "sha256"))
    return record_has (record, "sha256", digest);
  recorded = g_malloc (size + 1);
  return record_get_bytes (record, "data", recorded, size + 1) == size &&
         (size == 0 || memcmp (recorded, data, size) == 0);
}

/* Returns: whether any of the 32 bits from @first on was set */
static gboolean
clear_field (guint8 *data, gsize size, guint64 first)
{
  gboolean was_filled = FALSE;

  for (guint64 bit = first; bit < first + 32 && bit / 8 < size; bit++) {
    was_filled |= data[bit / 8] >> bit % 8 & 1;
    data[bit / 8] &= ~(1U << bit % 8);
  }
  return was_filled;
}

static gboolean
is_recorded_chunk (JsonObject *record, TpuFlatTable chunk, const guint8 *data, gsize size)
{
  TpuFlatVector fields = tpu_flat_vector (chunk, CHUNK_FIELDS, 4);
  g_autofree guint8 *cleared = NULL;

  if (tpu_flat_vector (chunk, CHUNK_INSTRUCTIONS, 1).length != size)
    return FALSE;
  cleared = g_memdup2 (data, size);
  for (guint i = 0; i < fields.length; i++) {
    if (!clear_field (cleared, size,
                      tpu_flat_uint (tpu_flat_table_at (fields, i), FIELD_BIT, 4, 0)))
      return FALSE;
  }
  return record_matches (record, cleared, size);
}

/* Reads the file itself: the driver's idea of the fields is what is being checked. */
gboolean
record_matches_instructions (JsonObject *record, TpuFlatTable op, const guint8 *data, gsize size)
{
  TpuFlatTable root = tpu_flat_nested (tpu_coral_operator_get_package (op), NULL);
  TpuFlatTable multi = tpu_flat_nested (tpu_flat_vector (root, PACKAGE_MULTI, 1), NULL);
  TpuFlatVector strings = tpu_flat_vector (multi, MULTI_EXECUTABLES, 4);

  for (guint i = 0; i < strings.length; i++) {
    TpuFlatTable string = tpu_flat_table_at (strings, i);
    TpuFlatTable executable =
        tpu_flat_root (string.data + string.at + 4, string.size - string.at - 4, NULL);
    TpuFlatVector chunks = tpu_flat_vector (executable, EXECUTABLE_CHUNKS, 4);

    for (guint chunk = 0; chunk < chunks.length; chunk++) {
      if (is_recorded_chunk (record, tpu_flat_table_at (chunks, chunk), data, size))
        return TRUE;
    }
  }
  return FALSE;
}

void
recording_fill_pattern (guint32 seed, gsize offset, guint8 *data, gsize size)
{
  for (gsize i = 0; i < size; i++) {
    guint32 x = (guint32) (offset + i + 1) * 0x9e3779b1U + seed * 0x85ebca6bU;

    x = (x ^ x >> 15) * 0x2c1b3c6dU;
    data[i] = (x ^ x >> 13) >> 16;
  }
}
