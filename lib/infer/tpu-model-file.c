/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-model-file.h"

#include "base/tpu-error.h"
#include "model/tpu-model-folder.h"
#include "model/tpu-onnx-weights.h"
#include "runtime/tpu-resolve.h"
#include "store/tpu-address.h"
#include "store/tpu-seal.h"

#include <string.h>

/* A remote model's name is the first segment of its path. That holds no secret if a server has
 * answered to it, and only then does it reach results.
 * The back end says what is wrong with a URI that has none. */
static const gchar *
name_remote (const gchar *uri)
{
  const gchar *slash = strchr (strstr (uri, "://") + strlen ("://"), '/');
  g_autofree gchar *escaped = slash ? g_strndup (slash + 1, strcspn (slash + 1, "/")) : NULL;
  g_autofree gchar *plain = g_uri_unescape_string (escaped, NULL);
  g_autofree gchar *name = g_utf8_make_valid (plain ? plain : escaped ? escaped : "", -1);

  return g_intern_string (name);
}

static const gchar *
name_file (const gchar *path, gboolean is_folder)
{
  g_autofree gchar *clear = is_folder ? g_strdup (path) : tpu_seal_strip_suffix (path);
  g_autofree gchar *whole = g_canonicalize_filename (clear, NULL);
  g_autofree gchar *name = g_filename_display_basename (whole);
  gchar *dot = strrchr (name, '.');

  if (!is_folder && dot && dot != name)
    *dot = '\0';
  return g_intern_string (name);
}

const gchar *
tpu_vision_model_make_name (const gchar *path, gboolean is_folder)
{
  return tpu_source_is_address (path) ? name_remote (path) : name_file (path, is_folder);
}

static gboolean
take_uri (TpuModelFile *file, const TpuModelConfig *config, GError **error)
{
  file->path = tpu_address_show (config->model);
  file->name = name_remote (config->model);
  file->address = config->model;
  file->bytes = g_bytes_new_static ("", 0);
  if (!config->trusted_key)
    return TRUE;
  g_set_error (error, TPU_ERROR, TPU_ERROR_UNTRUSTED,
               "The model '%s' is refused: it runs on a server, so no signature can show what it "
               "is. Use a model file, or leave trusted-key out and reach the server over TLS.",
               file->path);
  return FALSE;
}

/* No back end reads @model as an address. If it is a URI all the same, the runtime's explanation is
 * of more use than being told that there is no such file. */
static gboolean
check_is_path (const gchar *model, GError **error)
{
  g_autoptr (GPtrArray) readers = NULL;
  g_autofree gchar *shown = NULL;

  if (!strstr (model, "://") || !g_uri_peek_scheme (model) ||
      g_file_test (model, G_FILE_TEST_EXISTS))
    return TRUE;
  shown = tpu_address_show (model);
  readers = tpu_resolve_readers (&(TpuSource){ shown, .address = model }, error);
  return readers != NULL;
}

/* Reads the .bin half of a model in OpenVINO's format. If there is none, the back end says so. */
static gboolean
read_weights (TpuModelFile *file, GError **error)
{
  g_autofree gchar *plain = tpu_model_name_weights (file->path);
  g_autofree gchar *path = plain ? tpu_trust_find_weights (file->trust, plain) : NULL;
  GBytes *weights = path ? tpu_trust_read_weights (file->trust, path, error) : NULL;

  if (!weights)
    return path == NULL;
  file->side_files =
      g_hash_table_new_full (g_str_hash, g_str_equal, NULL, (GDestroyNotify) g_bytes_unref);
  g_hash_table_insert (file->side_files, (gpointer) ".bin", weights);
  return TRUE;
}

gboolean
tpu_model_file_read (TpuModelFile *file, const TpuModelConfig *config, GError **error)
{
  g_autoptr (GBytes) stored = NULL;

  if (!config->model || !*config->model) {
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                         "No model is set. Set model= to an .onnx or .tflite file.");
    return FALSE;
  }
  if (!(file->trust = tpu_trust_new (config->trusted_key, config->key_file, error)))
    return FALSE;
  if (tpu_source_is_address (config->model))
    return take_uri (file, config, error);

  if (!check_is_path (config->model, error) ||
      !(file->path = tpu_model_folder_find (config->model, error)) ||
      !(stored = tpu_trust_read_model (file->trust, file->path, error)) ||
      !(file->bytes = tpu_onnx_join_weights (file->trust, file->path, stored, error)) ||
      !read_weights (file, error))
    return FALSE;
  file->name = name_file (config->model, !g_str_equal (file->path, config->model));
  return TRUE;
}

void
tpu_model_file_clear (TpuModelFile *file)
{
  g_clear_pointer (&file->path, g_free);
  g_clear_pointer (&file->bytes, g_bytes_unref);
  g_clear_pointer (&file->side_files, g_hash_table_unref);
  g_clear_pointer (&file->trust, tpu_trust_free);
}
