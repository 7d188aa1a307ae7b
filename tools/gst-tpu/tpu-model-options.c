/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-model-options.h"

#include "model/tpu-model-folder.h"
#include "store/tpu-file.h"
#include "tpu-commands.h"

#include <glib/gstdio.h>
#include <string.h>

GOptionEntry
tpu_model_count_option (gchar **text, const gchar *name)
{
  const TpuSetting *setting = tpu_setting_find (name);

  return (GOptionEntry) TPU_TEXT_OPTION (setting->name, *text, setting->help, setting->value);
}

GOptionEntry
tpu_model_option (TpuModelConfig *config, const gchar *name)
{
  return tpu_model_count_option (&TPU_CONFIG_TEXT (config, tpu_setting_find (name)), name);
}

gboolean
tpu_model_parse_count (TpuModelConfig *config, const gchar *name, const gchar *text, GError **error)
{
  const TpuSetting *setting = tpu_setting_find (name);

  return tpu_command_parse_count (name, text, 0, setting->most, &TPU_CONFIG_COUNT (config, setting),
                                  error);
}

void
tpu_model_list_option_files (const TpuModelConfig *config, TpuFileSet *read)
{
  g_auto (GStrv) items = g_strsplit (config->options ? config->options : "", ",", 0);

  for (gchar **item = items; *item; item++) {
    gchar *equals = strchr (*item, '=');

    if (equals && g_file_test (g_strstrip (equals + 1), G_FILE_TEST_IS_REGULAR))
      tpu_file_set_add (read, equals + 1);
  }
}

void
tpu_model_identify (const TpuModelConfig *config, TpuDigest *digest)
{
  g_autofree gchar *path = tpu_model_folder_find (config->model, NULL);
  GStatBuf status;

  if (tpu_source_is_address (config->model) || !path)
    tpu_digest_add_text (digest, "%s", config->model);
  /* One that is too large is about to be refused, and that must not wait for its digest. */
  else if (g_stat (path, &status) == 0 && (guint64) status.st_size <= TPU_MAX_MODEL_SIZE)
    tpu_digest_add_file (digest, path);
}
