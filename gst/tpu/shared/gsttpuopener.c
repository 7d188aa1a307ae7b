/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpuopener.h"

#include "base/tpu-error.h"
#include "store/tpu-address.h"

#define GST_CAT_DEFAULT (opener->category)

void
gst_tpu_models_clear (GstTpuModels *models)
{
  g_clear_pointer (&models->primary, tpu_vision_model_unref);
  g_clear_pointer (&models->fallback, tpu_vision_model_unref);
  g_clear_pointer (&models->probe, tpu_model_unref);
}

static void
log_model (const GstTpuOpener *opener, const TpuVisionModel *model)
{
  const GPtrArray *devices = model->model ? tpu_model_get_devices (model->model) : NULL;

  GST_INFO_OBJECT (opener->element, "'%s' is of the family %s", model->name,
                   tpu_decoder_get_family (model->decoder));
  for (guint i = 0; devices && i < devices->len; i++)
    GST_INFO_OBJECT (opener->element, "'%s' runs on %s, with the back end %s", model->name,
                     tpu_device_get_id (devices->pdata[i]),
                     tpu_model_get_backend_name (model->model));
}

TpuVisionModel *
gst_tpu_opener_open_one (const GstTpuOpener *opener, const TpuModelConfig *config,
                         const TpuModelSettings *runtime, GError **error)
{
  g_autofree gchar *shown = tpu_address_show_if_uri (config->model);
  TpuVisionModel *model;

  GST_INFO_OBJECT (opener->element, "Loading %s", GST_STR_NULL (shown));
  model = opener->only_reads ? tpu_vision_model_read_input (config, runtime, error)
                             : tpu_vision_model_open (config, runtime, error);
  if (model && g_atomic_int_get (&opener->needs_normalisation) &&
      !tpu_decoder_check_input (model->decoder, NULL, error))
    g_clear_pointer (&model, tpu_vision_model_unref);
  if (model)
    log_model (opener, model);
  return model;
}

static TpuVisionModel *
open_fallback (const GstTpuOpener *opener, const TpuModelConfig *primary,
               const TpuModelSettings *runtime, GError **error)
{
  g_auto (TpuModelConfig)
      config = { .model = g_strdup (primary->fallback_model), .device = g_strdup (TPU_DEVICE_CPU) };
  TpuVisionModel *fallback;

  tpu_model_config_copy (&config, primary, TPU_SETTING_OWN);
  if (!(fallback = gst_tpu_opener_open_one (opener, &config, runtime, error)))
    g_prefix_error (error, "The fallback-model cannot be used. ");
  return fallback;
}

/* Whether @error says that this machine lacks the device or its library, or that the device refuses
 * the model. Unlike a stick or a server, that is not waited for. */
static gboolean
is_lasting_absence (const TpuModelConfig *config, const GError *error)
{
  return !tpu_source_is_address (config->model) &&
         (g_error_matches (error, TPU_ERROR, TPU_ERROR_DEVICE) ||
          g_error_matches (error, TPU_ERROR, TPU_ERROR_BACKEND));
}

gboolean
gst_tpu_opener_open_all (const GstTpuOpener *opener, const TpuModelConfig *config,
                         const TpuModelSettings *runtime, gboolean is_swap, GstTpuModels *models,
                         GError **absence, GError **error)
{
  gboolean has_fallback = config->fallback_model && *config->fallback_model;
  g_autoptr (GError) cause = NULL;

  if (opener->only_reads && !(config->model && *config->model))
    return TRUE;
  models->primary = gst_tpu_opener_open_one (opener, config, runtime, &cause);
  if (!models->primary && !(has_fallback && !is_swap && is_lasting_absence (config, cause))) {
    if (!has_fallback || !g_error_matches (cause, TPU_ERROR, TPU_ERROR_UNAVAILABLE)) {
      g_propagate_error (error, g_steal_pointer (&cause));
      return FALSE;
    }
    if (!(models->probe = tpu_vision_model_open_probe (config, runtime, error)))
      return FALSE;
  }
  if (has_fallback && !(models->fallback = open_fallback (opener, config, runtime, error)))
    return FALSE;
  *absence = g_steal_pointer (&cause);
  return TRUE;
}
