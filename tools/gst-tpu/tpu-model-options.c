/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-model-options.h"

#include "model/tpu-model-folder.h"
#include "store/tpu-file.h"

#include <glib/gstdio.h>
#include <string.h>

void
tpu_model_options_clear (TpuModelOptions *options)
{
  g_free (options->labels);
  g_free (options->description);
  g_free (options->decoder);
  g_free (options->outputs);
  g_free (options->options);
  g_free (options->cache_dir);
  g_free (options->trusted_key);
  g_free (options->key_file);
}

TpuVisionModelSettings
tpu_model_options_get_settings (const TpuModelOptions *options, const gchar *model)
{
  return (TpuVisionModelSettings){
    .model = model,
    .labels = options->labels,
    .description = options->description,
    .decoder = options->decoder,
    .outputs = options->outputs,
    .runtime = { .options = options->options, .cache_dir = options->cache_dir },
    .trusted_key = options->trusted_key,
    .key_file = options->key_file,
  };
}

void
tpu_model_list_option_files (const TpuModelOptions *options, TpuFileSet *read)
{
  g_auto (GStrv) items = g_strsplit (options->options ? options->options : "", ",", 0);

  for (gchar **item = items; *item; item++) {
    gchar *equals = strchr (*item, '=');

    if (equals && g_file_test (g_strstrip (equals + 1), G_FILE_TEST_IS_REGULAR))
      tpu_file_set_add (read, equals + 1);
  }
}

void
tpu_model_identify (const TpuVisionModelSettings *settings, TpuDigest *digest)
{
  g_autofree gchar *path = tpu_model_folder_find (settings->model, NULL);
  GStatBuf status;

  if (tpu_vision_model_is_remote (settings->model) || !path)
    tpu_digest_add_text (digest, "%s", settings->model);
  /* One that is too large is about to be refused, and that must not wait for its digest. */
  else if (g_stat (path, &status) == 0 && (guint64) status.st_size <= TPU_MAX_MODEL_SIZE)
    tpu_digest_add_file (digest, path);
}
