/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-vision-model.h"

#include "base/tpu-error.h"
#include "tpu-model-file.h"
#include "tpu-names.h"

#include <gio/gio.h>

static const gchar *
unless_empty (const gchar *text)
{
  return text && *text ? text : NULL;
}

/* Returns: (transfer full) (nullable): the layers in @names, in the model's order */
static GArray *
choose_outputs (GArray *all, GStrv names, const gchar *path, GError **error)
{
  g_autoptr (GArray) chosen = g_array_new (FALSE, FALSE, sizeof (TpuLayer));

  for (gchar **word = names; *word; word++) {
    if (tpu_layers_find (all, *word) < 0) {
      g_autofree gchar *layers = tpu_layers_to_string (all);

      g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                   "'%s' has no output '%s'. Set outputs= to some of: %s.", path, *word, layers);
      return NULL;
    }
  }
  for (guint i = 0; i < all->len; i++) {
    const TpuLayer *layer = &g_array_index (all, TpuLayer, i);

    if (g_strv_contains ((const gchar *const *) names, layer->name))
      g_array_append_vals (chosen, layer, 1);
  }
  return g_array_ref (chosen->len > 0 ? chosen : all);
}

gboolean
tpu_vision_model_add_picture (const TpuVisionModel *vision, TpuRequest *request, const gchar *name,
                              TpuTensor *picture, GError **error)
{
  for (guint i = 0; i < vision->constants->len; i++) {
    TpuTensor *constant = vision->constants->pdata[i];

    if (!tpu_request_add_input (request, constant->layer.name, constant, error))
      return FALSE;
  }
  return tpu_request_add_input (request, name, picture, error);
}

typedef struct {
  TpuVisionModel *vision;
  GCancellable *cancellable; /* (nullable) */
  GError *failure;           /* of the last run */
} Trial;

static void
note_failure (TpuRequest *request, const GError *error, gpointer user_data)
{
  Trial *trial = user_data;

  trial->failure = error ? g_error_copy (error) : NULL;
}

static void
cancel_trial (GCancellable *cancellable, TpuQueue *queue)
{
  tpu_queue_cancel (queue);
}

static void
wait_for_trial (const Trial *trial)
{
  TpuQueue *queue = trial->vision->queue;
  gulong handler = 0;

  if (trial->cancellable)
    handler = g_cancellable_connect (trial->cancellable, G_CALLBACK (cancel_trial), queue, NULL);
  tpu_queue_sync (queue);
  g_cancellable_disconnect (trial->cancellable, handler);
}

static GPtrArray *
run_trial (TpuTensor *input, gpointer user_data, GError **error)
{
  Trial *trial = user_data;
  TpuVisionModel *vision = trial->vision;
  g_autoptr (TpuRequest) request = tpu_vision_model_new_request (vision);

  g_clear_error (&trial->failure);
  if (!tpu_vision_model_add_picture (vision, request, input->layer.name, input, error))
    return NULL;
  if (tpu_queue_submit (vision->queue, request, note_failure, trial, &trial->failure))
    wait_for_trial (trial);
  if (trial->failure) {
    g_propagate_error (error, g_error_copy (trial->failure));
    return NULL;
  }
  return tpu_vision_model_get_outputs (vision, request);
}

static const gchar *
join_labels (const GPtrArray *labels)
{
  g_autoptr (GString) text = g_string_new (NULL);

  for (guint i = 0; labels && i < labels->len; i++) {
    if (labels->pdata[i])
      g_string_append_printf (text, "%s\n", (const gchar *) labels->pdata[i]);
  }
  return g_intern_string (unless_empty (text->str));
}

TpuVisionModel *
tpu_vision_model_open_any (const TpuVisionModelSettings *settings, GError **problem, GError **error)
{
  g_autoptr (TpuVisionModel) vision = g_atomic_rc_box_new0 (TpuVisionModel);
  g_auto (TpuModelFile) file = { 0 };
  g_autofree gchar *shown = NULL;
  g_auto (GStrv) outputs = tpu_names_split (settings->outputs);
  TpuModelSettings runtime = settings->runtime;
  Trial trial = { vision, runtime.cancellable, NULL };
  TpuSignature signature;

  if (!tpu_model_file_read (&file, settings, error))
    return NULL;
  shown = g_filename_display_name (file.path);
  vision->name = file.name;
  /* A cache entry has no signature, and holds weights in the clear. */
  runtime.shuns_cache |= tpu_trust_is_guarded (file.trust);
  if (runtime.shuns_cache && unless_empty (runtime.cache_dir))
    g_message ("cache-dir is not used for '%s', which is verified or sealed", shown);
  runtime.outputs = (const gchar *const *) outputs;
  if (!(vision->model = tpu_model_open (file.bytes, shown, &runtime, error)) ||
      !(vision->queue = tpu_queue_new (vision->model, settings->runtime.priority, error)))
    return NULL;

  signature = *tpu_model_get_signature (vision->model);
  if (!(vision->outputs = choose_outputs (signature.outputs, outputs, shown, error)))
    return NULL;
  signature.outputs = vision->outputs;
  vision->constants = g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_tensor_unref);
  vision->decoder = tpu_decoder_new (
      &(TpuDecoderSource){
          .path = file.path,
          .is_remote = tpu_vision_model_is_remote (settings->model),
          .trust = file.trust,
          .name = vision->name,
          .bytes = file.bytes,
          .signature = &signature,
          .trial = run_trial,
          .trial_data = &trial,
          .constants = vision->constants,
          .labels = unless_empty (settings->labels),
          .description = unless_empty (settings->description),
          .family = settings->decoder,
      },
      problem);

  /* A server or a stick may work a moment later, and would then be decoded by a guess. */
  if (vision->decoder && trial.failure &&
      (tpu_vision_model_is_remote (settings->model) ||
       g_error_matches (trial.failure, TPU_ERROR, TPU_ERROR_UNAVAILABLE))) {
    g_clear_pointer (&vision->decoder, tpu_decoder_free);
    g_propagate_error (problem, g_steal_pointer (&trial.failure));
  }
  g_clear_error (&trial.failure);
  if (vision->decoder)
    vision->labels = join_labels (tpu_decoder_get_labels (vision->decoder));
  return g_steal_pointer (&vision);
}

TpuVisionModel *
tpu_vision_model_open (const TpuVisionModelSettings *settings, GError **error)
{
  g_autoptr (TpuVisionModel) vision = tpu_vision_model_open_any (settings, error, error);

  return vision && vision->decoder ? g_steal_pointer (&vision) : NULL;
}

TpuDecoder *
tpu_vision_model_read_input (const gchar *model, const gchar *description, const gchar *trusted_key,
                             const gchar *key_file, const gchar **name, GError **error)
{
  TpuVisionModelSettings settings = {
    model, .description = description, .trusted_key = trusted_key, .key_file = key_file,
    .runtime = { .instances = 1, .threads = 1, .detached = TRUE }
  };
  g_autoptr (GError) problem = NULL;
  g_autoptr (TpuVisionModel) vision = tpu_vision_model_open_any (&settings, &problem, error);
  g_autoptr (TpuVisionModel) raw = NULL;

  if (!vision)
    return NULL;
  if (g_error_matches (problem, TPU_ERROR, TPU_ERROR_DECODER)) {
    settings.decoder = "none";
    if (!(raw = tpu_vision_model_open (&settings, error)))
      return NULL;
  } else if (problem) {
    g_propagate_error (error, g_steal_pointer (&problem));
    return NULL;
  }
  *name = vision->name;
  return raw ? g_steal_pointer (&raw->decoder) : g_steal_pointer (&vision->decoder);
}

TpuVisionModel *
tpu_vision_model_ref (TpuVisionModel *vision)
{
  return g_atomic_rc_box_acquire (vision);
}

static void
vision_clear (gpointer data)
{
  TpuVisionModel *vision = data;

  g_clear_pointer (&vision->queue, tpu_queue_free);
  g_clear_pointer (&vision->decoder, tpu_decoder_free);
  g_clear_pointer (&vision->constants, g_ptr_array_unref);
  g_clear_pointer (&vision->outputs, g_array_unref);
  g_clear_pointer (&vision->model, tpu_model_unref);
}

void
tpu_vision_model_unref (TpuVisionModel *vision)
{
  g_atomic_rc_box_release_full (vision, vision_clear);
}

TpuRequest *
tpu_vision_model_new_request (TpuVisionModel *vision)
{
  TpuRequest *request = tpu_request_new (vision->model);

  for (guint i = 0; i < vision->outputs->len; i++)
    tpu_request_add_output (request, g_array_index (vision->outputs, TpuLayer, i).name, NULL, NULL);
  return request;
}

GPtrArray *
tpu_vision_model_get_outputs (TpuVisionModel *vision, TpuRequest *request)
{
  GPtrArray *tensors =
      g_ptr_array_new_full (vision->outputs->len, (GDestroyNotify) tpu_tensor_unref);

  for (guint i = 0; i < vision->outputs->len; i++) {
    const gchar *name = g_array_index (vision->outputs, TpuLayer, i).name;

    g_ptr_array_add (tensors, tpu_tensor_ref (tpu_request_get_output (request, name, 0)));
  }
  return tensors;
}
