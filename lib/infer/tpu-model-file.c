/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-model-file.h"

#include "base/tpu-error.h"
#include "model/tpu-model-folder.h"
#include "store/tpu-address.h"
#include "store/tpu-seal.h"

#include <string.h>

gboolean
tpu_vision_model_is_remote (const gchar *model)
{
  return model && (g_ascii_strncasecmp (model, "kserve://", strlen ("kserve://")) == 0 ||
                   g_ascii_strncasecmp (model, "kserves://", strlen ("kserves://")) == 0);
}

/* The first segment of the path. It is shown whole, since it reaches results only once a server has
 * answered to it as a model's name. The back end says what is wrong with a URI that has none. */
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
  return tpu_vision_model_is_remote (path) ? name_remote (path) : name_file (path, is_folder);
}

/* ONNX Runtime's providers have options that load engines and libraries from files, and others that
 * save the model. We pass options on unread, so their names are all there is to go by. */
static gboolean
check_options (const gchar *options, GError **error)
{
  g_autoptr (GRegex) regex = g_regex_new ("(?:^|,)\\s*([^,=]*(?:cache|config|context|dir|dump|file("
                                          "?<!profile)|folder|path|save)[^,=]*)=",
                                          G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;
  g_autofree gchar *name = NULL;

  if (!options || !g_regex_match (regex, options, 0, &match))
    return TRUE;
  name = g_match_info_fetch (match, 1);
  g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
               "The option '%s' could make the back end read files that are not verified, or write "
               "the model out. Leave it out for a model that is verified or sealed.",
               name);
  return FALSE;
}

/* The runtime would take it for the model on that server, and send frames there. */
static gboolean
check_is_no_uri (const TpuModelFile *file, GError **error)
{
  gsize size;
  const gchar *data = g_bytes_get_data (file->bytes, &size);
  g_autofree gchar *start = g_strndup (data, MIN (size, strlen ("kserves://")));
  g_autofree gchar *shown = g_filename_display_name (file->path);

  if (!tpu_vision_model_is_remote (start))
    return TRUE;
  g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
               "'%s' holds a server's URI, and is not a model. Set model= to the URI itself.",
               shown);
  return FALSE;
}

static gboolean
take_uri (TpuModelFile *file, const TpuModelConfig *config, GError **error)
{
  file->path = tpu_address_show (config->model);
  file->name = name_remote (config->model);
  file->bytes = g_bytes_new (config->model, strlen (config->model));
  if (!config->trusted_key)
    return TRUE;
  g_set_error (
      error, TPU_ERROR, TPU_ERROR_UNTRUSTED,
      "The model '%s' is refused: it runs on a server, so no signature can show what it "
      "is. Use a model file, or leave trusted-key out and check the server with kserves://.",
      file->path);
  return FALSE;
}

gboolean
tpu_model_file_read (TpuModelFile *file, const TpuModelConfig *config, GError **error)
{
  if (!config->model || !*config->model) {
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                         "No model is set. Set model= to an .onnx or .tflite file.");
    return FALSE;
  }
  if (!(file->trust = tpu_trust_new (config->trusted_key, config->key_file, error)))
    return FALSE;
  if (tpu_vision_model_is_remote (config->model))
    return take_uri (file, config, error);

  if (!(file->path = tpu_model_folder_find (config->model, error)) ||
      !(file->bytes = tpu_trust_read_model (file->trust, file->path, error)))
    return FALSE;
  file->name = name_file (config->model, !g_str_equal (file->path, config->model));
  return check_is_no_uri (file, error) &&
         (!tpu_trust_is_guarded (file->trust) || check_options (config->options, error));
}

void
tpu_model_file_clear (TpuModelFile *file)
{
  g_clear_pointer (&file->path, g_free);
  g_clear_pointer (&file->bytes, g_bytes_unref);
  g_clear_pointer (&file->trust, tpu_trust_free);
}
