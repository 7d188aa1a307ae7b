/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-verdicts.h"

#include "base/tpu-cache.h"
#include "decode/tpu-workings.h"

#include <string.h>

gchar *
tpu_verdict_describe_model (const TpuVisionModel *model)
{
  TpuDevice *device = tpu_model_get_devices (model->model)->pdata[0];
  const gchar *precision = tpu_model_get_precision (model->model);
  g_autofree gchar *outputs = tpu_layers_to_string (model->outputs), *input = NULL;
  TpuConvertSpec spec;

  tpu_decoder_get_spec (model->decoder, NULL, &spec);
  input = g_base64_encode ((const guchar *) &spec, sizeof spec);
  return g_strdup_printf (
      "%s %s %s %s %d %s %s", tpu_model_get_backend_name (model->model), tpu_device_get_id (device),
      precision ? precision : "", tpu_decoder_get_family (model->decoder),
      tpu_decoder_get_workings (model->decoder).plan->box_units, input, outputs);
}

gchar *
tpu_verdict_make_path (const TpuSource *source, const TpuModelSettings *settings,
                       const gchar *question)
{
  g_autofree gchar *folder = NULL;
  g_autoptr (GString) detail = g_string_new (question);

  if (settings->is_guarded || !source->bytes)
    return NULL;
  folder = settings->cache_dir ? g_strdup (settings->cache_dir) : tpu_cache_make_usual_folder ();
  for (guint i = 0; settings->outputs && settings->outputs[i]; i++)
    g_string_append_printf (detail, "\n%s", settings->outputs[i]);
  return folder && *folder ? tpu_cache_make_path (folder, source->bytes, source->side_files,
                                                  detail->str, "verdict")
                           : NULL;
}

gchar *
tpu_verdict_recall (const gchar *path)
{
  g_autoptr (GBytes) answer = path ? tpu_cache_read (G_LOG_DOMAIN, path) : NULL;

  return answer ? g_strndup (g_bytes_get_data (answer, NULL), g_bytes_get_size (answer)) : NULL;
}

void
tpu_verdict_keep (const gchar *path, const gchar *answer)
{
  g_autoptr (GBytes) content = g_bytes_new (answer, strlen (answer));

  if (path)
    tpu_cache_write (G_LOG_DOMAIN, path, content);
}
