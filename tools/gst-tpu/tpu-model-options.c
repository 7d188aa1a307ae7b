/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-model-options.h"

#include "model/tpu-model-folder.h"
#include "model/tpu-onnx-weights.h"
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

/* A model that cannot be read adds nothing, and is refused when it loads. */
static void
identify_weights (const TpuModelConfig *config, const gchar *path, TpuDigest *digest)
{
  g_autoptr (TpuTrust) trust = tpu_trust_new (config->trusted_key, config->key_file, NULL);
  g_autoptr (GBytes) stored = trust ? tpu_trust_read_model (trust, path, NULL) : NULL;
  g_autoptr (GBytes) joined = stored ? tpu_onnx_join_weights (trust, path, stored, NULL) : NULL;
  g_autofree gchar *sum = NULL;

  if (!joined || joined == stored)
    return;
  sum = g_compute_checksum_for_bytes (G_CHECKSUM_SHA256, joined);
  tpu_digest_add_text (digest, "%s", sum);
}

void
tpu_model_identify (const TpuModelConfig *config, TpuDigest *digest)
{
  g_autofree gchar *path = tpu_model_folder_find (config->model, NULL);
  GStatBuf status;

  if (tpu_source_is_address (config->model) || !path) {
    tpu_digest_add_text (digest, "%s", config->model);
  } else if (g_stat (path, &status) == 0 && (guint64) status.st_size <= TPU_MAX_MODEL_SIZE) {
    /* One that is too large is about to be refused, and that must not wait for its digest. */
    tpu_digest_add_file (digest, path);
    identify_weights (config, path, digest);
  }
}
