/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-facts-gather.h"

#include "store/tpu-seal.h"
#include "tpu-fact-sources.h"
#include "tpu-model-folder.h"

#include <string.h>

gchar *
tpu_facts_find_beside (const TpuTrust *trust, const gchar *model_path, const gchar *suffix)
{
  g_autofree gchar *clear = model_path ? tpu_seal_strip_suffix (model_path) : NULL;
  const gchar *dot = clear ? strrchr (clear, '.') : NULL;
  g_autofree gchar *stem =
      dot && !strchr (dot, G_DIR_SEPARATOR) ? g_strndup (clear, dot - clear) : NULL;
  const gchar *bases[] = { model_path, clear, stem, NULL };

  for (guint i = 0; bases[i]; i++) {
    g_autofree gchar *path = g_strconcat (bases[i], suffix, NULL);
    gchar *found = tpu_trust_find_file (trust, path);

    if (found)
      return found;
  }
  return NULL;
}

/* OpenVINO's format has its metadata in the model's folder. Returns: (transfer full) (nullable) */
static gchar *
find_folder_metadata (const TpuTrust *trust, const gchar *model_path)
{
  g_autofree gchar *weights = model_path ? tpu_model_name_weights (model_path) : NULL;
  g_autofree gchar *folder = weights ? g_path_get_dirname (weights) : NULL;
  g_autofree gchar *path = folder ? g_build_filename (folder, "metadata.yaml", NULL) : NULL;

  return path ? tpu_trust_find_file (trust, path) : NULL;
}

TpuFacts *
tpu_facts_gather (const TpuTrust *trust, const gchar *path, GBytes *model,
                  const TpuSignature *signature, const gchar *description, GError **error)
{
  g_autoptr (TpuFacts) facts = g_new0 (TpuFacts, 1);
  g_autofree gchar *modelinfo = tpu_facts_find_beside (trust, path, ".modelinfo");
  g_autofree gchar *metadata = find_folder_metadata (trust, path);
  gboolean has_metadata;

  facts->warnings = g_ptr_array_new_with_free_func (g_free);
  facts->description_path =
      description ? g_strdup (description) : tpu_facts_find_beside (trust, path, ".description");

  has_metadata = tpu_facts_read_tflite (facts, model);
  has_metadata |= tpu_facts_read_ultralytics (facts, model, signature->properties);
  if (metadata && !tpu_facts_read_ultralytics_file (facts, trust, metadata, error))
    return NULL;
  if (path && !has_metadata && !metadata &&
      !tpu_facts_read_hugging_face (facts, trust, path, error))
    return NULL;
  if (modelinfo && !tpu_facts_read_modelinfo (facts, trust, modelinfo, signature, error))
    return NULL;
  if (facts->description_path &&
      !tpu_facts_read_description (facts, trust, facts->description_path, error))
    return NULL;
  return g_steal_pointer (&facts);
}
