/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-onnx-weights.h"

#include "base/tpu-error.h"
#include "base/tpu-onnx-tensors.h"
#include "store/tpu-file.h"

#include <glib/gstdio.h>
#include <stdlib.h>
#include <string.h>

/* A length is written before its message is, so each takes as many bytes as the largest would. */
#define LENGTH_SIZE 5
#define WIRE_DELIMITED 2

typedef struct {
  TpuTrust *trust;
  const gchar *path;
  GHashTable *paths; /* a location, to the path of its file */
  GHashTable *files; /* a location, to the GBytes of its file */
  guint8 *data;      /* NULL while the size is being measured */
  guint64 size;
} Joint;

static gboolean
is_inside (const gchar *file, const gchar *folder)
{
  return folder && g_str_has_prefix (file, folder) &&
         (file[strlen (folder)] == G_DIR_SEPARATOR || g_str_has_suffix (folder, G_DIR_SEPARATOR_S));
}

static gboolean
refuse_location (const gchar *location, GError **error)
{
  g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
               "Its weights file '%s' is not inside the model's folder, and is not read. Copy the "
               "file itself there, and have the model name it by a relative path without '..'.",
               location);
  return FALSE;
}

/* A model that is a link has two folders: the link's and the file's. In Hugging Face's cache, the
 * model and its weights are both links into one folder of blobs.
 * Returns: (transfer full) (nullable): the path of the file at @location */
static gchar *
find_file (const Joint *joint, const gchar *location, GError **error)
{
  g_auto (GStrv) parts = g_strsplit (location, G_DIR_SEPARATOR_S, 0);
  g_autofree gchar *folder = g_path_get_dirname (joint->path);
  g_autofree gchar *real_folder = realpath (folder, NULL);
  g_autofree gchar *target = realpath (joint->path, NULL);
  g_autofree gchar *target_folder = g_path_get_dirname (target ? target : joint->path);
  g_autofree gchar *by_link = g_build_filename (folder, location, NULL);
  g_autofree gchar *by_target = g_build_filename (target_folder, location, NULL);
  g_autofree gchar *found = NULL, *real = NULL;

  if (!*location || g_path_is_absolute (location) ||
      g_strv_contains ((const gchar *const *) parts, "..")) {
    refuse_location (location, error);
    return NULL;
  }
  if (!(found = tpu_trust_find_weights (joint->trust, by_link)) &&
      !(found = tpu_trust_find_weights (joint->trust, by_target))) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_NOT_FOUND,
                 "Its weights are in '%s', which is missing. Copy that file into the model's "
                 "folder, under that name.",
                 location);
    return NULL;
  }
  if ((real = realpath (found, NULL)) && !is_inside (real, real_folder) &&
      !is_inside (real, target_folder)) {
    refuse_location (location, error);
    return NULL;
  }
  return g_steal_pointer (&found);
}

/* Returns: (transfer full) (nullable): what the external data of @tensor gives for @key */
static gchar *
get_entry (TpuProto tensor, const gchar *key)
{
  TpuProto entry;

  while (tpu_proto_take (&tensor, ONNX_TENSOR_EXTERNAL_DATA, &entry)) {
    if (tpu_proto_equal (tpu_proto_get (entry, ONNX_ENTRY_KEY), tpu_proto_from_string (key)))
      return tpu_proto_to_string (tpu_proto_get (entry, ONNX_ENTRY_VALUE));
  }
  return NULL;
}

/* Returns: (transfer full) */
static gchar *
get_location (TpuProto tensor)
{
  gchar *location = get_entry (tensor, "location");

  return location ? location : g_strdup ("");
}

static gboolean
check_size (const Joint *joint, GError **error)
{
  if (joint->size <= TPU_MAX_MODEL_SIZE)
    return TRUE;
  g_set_error_literal (error, TPU_ERROR, TPU_ERROR_LIMIT,
                       "With its weights it is over the limit of 2 GiB. Use a smaller or a "
                       "quantised model.");
  return FALSE;
}

/* Finds the files that @message names and adds up their sizes, so that a model which is too large
 * is refused before any of them is read. */
static gboolean
list_files (Joint *joint, TpuProto message, TpuOnnxMessage kind, GError **error)
{
  g_autofree gchar *location = NULL;
  TpuProtoField field;
  TpuOnnxMessage child;
  GStatBuf status;
  gchar *path;

  for (TpuProto rest = message; tpu_proto_take_field (&rest, &field);) {
    if (tpu_onnx_leads_to_tensors (kind, &field, &child) &&
        !list_files (joint, field.bytes, child, error))
      return FALSE;
  }
  if (kind != TPU_ONNX_TENSOR || !tpu_onnx_tensor_is_external (message))
    return TRUE;
  location = get_location (message);
  if (g_hash_table_contains (joint->paths, location))
    return TRUE;
  if (!(path = find_file (joint, location, error)))
    return FALSE;
  g_hash_table_insert (joint->paths, g_steal_pointer (&location), path);
  joint->size += g_stat (path, &status) == 0 ? status.st_size : 0;
  return check_size (joint, error);
}

/* Reads the number that @tensor gives for @key, if it gives one, over @value. */
static gboolean
read_count (TpuProto tensor, const gchar *key, guint64 most, guint64 *value)
{
  g_autofree gchar *text = get_entry (tensor, key);

  return !text || g_ascii_string_to_unsigned (text, 10, 0, most, value, NULL);
}

static gboolean
find_weights (Joint *joint, TpuProto tensor, TpuProto *weights, GError **error)
{
  g_autofree gchar *location = get_location (tensor), *name = NULL;
  GBytes *file = g_hash_table_lookup (joint->files, location);
  guint64 offset = 0, length;
  gboolean fits;

  if (!file) {
    const gchar *path = g_hash_table_lookup (joint->paths, location);

    if (!(file = tpu_trust_read_weights (joint->trust, path, error)))
      return FALSE;
    g_hash_table_insert (joint->files, g_strdup (location), file);
  }
  fits = read_count (tensor, "offset", g_bytes_get_size (file), &offset);
  length = g_bytes_get_size (file) - offset;
  if (fits && read_count (tensor, "length", length, &length)) {
    const guint8 *data = g_bytes_get_data (file, NULL);

    *weights = (TpuProto){ length > 0 ? data + offset : NULL, length };
    return TRUE;
  }
  name = tpu_proto_to_string (tpu_proto_get (tensor, ONNX_TENSOR_NAME));
  g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
               "The weights '%s' do not lie within the %" G_GSIZE_FORMAT " bytes of '%s', which is "
               "truncated or belongs to another export. Copy or export both files again.",
               name, g_bytes_get_size (file), location);
  return FALSE;
}

static void
put (Joint *joint, const guint8 *data, gsize size)
{
  if (joint->data && size > 0)
    memcpy (joint->data + joint->size, data, size);
  joint->size += size;
}

static void
set_padded_varint (Joint *joint, guint64 at, guint64 value)
{
  for (guint i = 0; joint->data && i < LENGTH_SIZE; i++)
    joint->data[at + i] = (value >> 7 * i & 0x7f) | (i + 1 < LENGTH_SIZE ? 0x80 : 0);
}

/* Starts the field @number, which is below 32. Returns: where its content starts */
static guint64
begin_field (Joint *joint, guint number)
{
  const guint key = number << 3 | WIRE_DELIMITED;

  put (joint, (const guint8[]){ key, 1 }, key < 0x80 ? 1 : 2);
  return joint->size += LENGTH_SIZE;
}

static void
end_field (Joint *joint, guint64 start)
{
  set_padded_varint (joint, start - LENGTH_SIZE, joint->size - start);
}

static gboolean
put_message (Joint *joint, TpuProto message, TpuOnnxMessage kind, GError **error)
{
  const gboolean is_external = kind == TPU_ONNX_TENSOR && tpu_onnx_tensor_is_external (message);
  TpuProto rest = message, weights;
  TpuProtoField field;
  TpuOnnxMessage child;
  guint64 start;

  for (const guint8 *key = rest.data; tpu_proto_take_field (&rest, &field); key = rest.data) {
    if (tpu_onnx_leads_to_tensors (kind, &field, &child)) {
      start = begin_field (joint, field.number);
      if (!put_message (joint, field.bytes, child, error))
        return FALSE;
      end_field (joint, start);
    } else if (!is_external ||
               (field.number != ONNX_TENSOR_EXTERNAL_DATA && field.number != ONNX_TENSOR_LOCATION &&
                field.number != ONNX_TENSOR_RAW)) {
      put (joint, key, rest.data - key);
    }
  }
  if (!is_external)
    return TRUE;
  if (!find_weights (joint, message, &weights, error))
    return FALSE;
  start = begin_field (joint, ONNX_TENSOR_RAW);
  put (joint, weights.data, weights.size);
  end_field (joint, start);
  return check_size (joint, error);
}

static GBytes *
join (Joint *joint, TpuProto model, GError **error)
{
  joint->size = model.size;
  if (!list_files (joint, model, TPU_ONNX_MODEL, error))
    return NULL;
  joint->size = 0;
  if (!put_message (joint, model, TPU_ONNX_MODEL, error))
    return NULL;
  if (!(joint->data = g_try_malloc (joint->size))) {
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_READ,
                         "There is no memory for its weights. Free some, or use a larger machine.");
    return NULL;
  }
  /* Every file has been read by now, so this pass cannot fail. */
  joint->size = 0;
  put_message (joint, model, TPU_ONNX_MODEL, NULL);
  return g_bytes_new_take (joint->data, joint->size);
}

GBytes *
tpu_onnx_join_weights (TpuTrust *trust, const gchar *path, GBytes *model, GError **error)
{
  const TpuProto whole = { g_bytes_get_data (model, NULL), g_bytes_get_size (model) };
  const TpuOnnxSurvey survey = tpu_onnx_survey (whole);
  g_autoptr (GHashTable) paths = NULL, files = NULL;
  g_autofree gchar *shown = NULL;
  GBytes *joined;

  /* The back end says what is wrong with a damaged file. */
  if (!survey.is_whole || !survey.external.data)
    return g_bytes_ref (model);
  paths = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  files = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) g_bytes_unref);
  shown = g_filename_display_name (path);
  if (!(joined = join (&(Joint){ trust, path, paths, .files = files }, whole, error)))
    g_prefix_error (error, "Cannot load '%s'. ", shown);
  return joined;
}
