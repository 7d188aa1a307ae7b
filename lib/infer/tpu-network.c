/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-network.h"

#include "runtime/tpu-error.h"
#include "tpu-names.h"
#include "tpu-network-file.h"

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
tpu_network_add_picture (const TpuNetwork *network, TpuRequest *request, const gchar *name,
                         TpuTensor *picture, GError **error)
{
  for (guint i = 0; i < network->constants->len; i++) {
    TpuTensor *constant = network->constants->pdata[i];

    if (!tpu_request_add_input (request, constant->layer.name, constant, error))
      return FALSE;
  }
  return tpu_request_add_input (request, name, picture, error);
}

typedef struct {
  TpuNetwork *network;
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
  TpuQueue *queue = trial->network->queue;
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
  TpuNetwork *network = trial->network;
  g_autoptr (TpuRequest) request = tpu_network_new_request (network);

  g_clear_error (&trial->failure);
  if (!tpu_network_add_picture (network, request, input->layer.name, input, error))
    return NULL;
  if (tpu_queue_submit (network->queue, request, note_failure, trial, &trial->failure))
    wait_for_trial (trial);
  if (trial->failure) {
    g_propagate_error (error, g_error_copy (trial->failure));
    return NULL;
  }
  return tpu_network_get_outputs (network, request);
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

TpuNetwork *
tpu_network_open_any (const TpuNetworkSettings *settings, GError **problem, GError **error)
{
  g_autoptr (TpuNetwork) network = g_atomic_rc_box_new0 (TpuNetwork);
  g_auto (TpuNetworkFile) file = { 0 };
  g_autofree gchar *shown = NULL;
  g_auto (GStrv) outputs = tpu_names_split (settings->outputs);
  TpuModelSettings runtime = settings->runtime;
  Trial trial = { network, runtime.cancellable, NULL };
  TpuSignature signature;

  if (!tpu_network_file_read (&file, settings, error))
    return NULL;
  shown = g_filename_display_name (file.path);
  network->name = file.name;
  /* A cache entry has no signature, and holds weights in the clear. */
  runtime.shuns_cache |= tpu_trust_is_guarded (file.trust);
  if (runtime.shuns_cache && unless_empty (runtime.cache_dir))
    g_message ("cache-dir is not used for '%s', which is verified or sealed", shown);
  runtime.outputs = (const gchar *const *) outputs;
  if (!(network->model = tpu_model_open (file.bytes, shown, &runtime, error)) ||
      !(network->queue = tpu_queue_new (network->model, settings->runtime.priority, error)))
    return NULL;

  signature = *tpu_model_get_signature (network->model);
  if (!(network->outputs = choose_outputs (signature.outputs, outputs, shown, error)))
    return NULL;
  signature.outputs = network->outputs;
  network->constants = g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_tensor_unref);
  network->decoder = tpu_decoder_new (
      &(TpuDecoderSource){
          .path = file.path,
          .is_remote = tpu_network_is_remote (settings->model),
          .trust = file.trust,
          .name = network->name,
          .bytes = file.bytes,
          .signature = &signature,
          .trial = run_trial,
          .trial_data = &trial,
          .constants = network->constants,
          .labels = unless_empty (settings->labels),
          .description = unless_empty (settings->description),
          .family = settings->decoder,
      },
      problem);

  /* A server or a stick may work a moment later, and would then be decoded by a guess. */
  if (network->decoder && trial.failure &&
      (tpu_network_is_remote (settings->model) ||
       g_error_matches (trial.failure, TPU_ERROR, TPU_ERROR_UNAVAILABLE))) {
    g_clear_pointer (&network->decoder, tpu_decoder_free);
    g_propagate_error (problem, g_steal_pointer (&trial.failure));
  }
  g_clear_error (&trial.failure);
  if (network->decoder)
    network->labels = join_labels (tpu_decoder_get_labels (network->decoder));
  return g_steal_pointer (&network);
}

TpuNetwork *
tpu_network_open (const TpuNetworkSettings *settings, GError **error)
{
  g_autoptr (TpuNetwork) network = tpu_network_open_any (settings, error, error);

  return network && network->decoder ? g_steal_pointer (&network) : NULL;
}

TpuDecoder *
tpu_network_read_input (const gchar *model, const gchar *description, const gchar *trusted_key,
                        const gchar *key_file, const gchar **name, GError **error)
{
  TpuNetworkSettings settings = { model, .description = description, .trusted_key = trusted_key,
                                  .key_file = key_file,
                                  .runtime = { .instances = 1, .threads = 1, .detached = TRUE } };
  g_autoptr (GError) problem = NULL;
  g_autoptr (TpuNetwork) network = tpu_network_open_any (&settings, &problem, error);
  g_autoptr (TpuNetwork) raw = NULL;

  if (!network)
    return NULL;
  if (g_error_matches (problem, TPU_ERROR, TPU_ERROR_DECODER)) {
    settings.decoder = "none";
    if (!(raw = tpu_network_open (&settings, error)))
      return NULL;
  } else if (problem) {
    g_propagate_error (error, g_steal_pointer (&problem));
    return NULL;
  }
  *name = network->name;
  return raw ? g_steal_pointer (&raw->decoder) : g_steal_pointer (&network->decoder);
}

TpuNetwork *
tpu_network_ref (TpuNetwork *network)
{
  return g_atomic_rc_box_acquire (network);
}

static void
network_clear (gpointer data)
{
  TpuNetwork *network = data;

  g_clear_pointer (&network->queue, tpu_queue_free);
  g_clear_pointer (&network->decoder, tpu_decoder_free);
  g_clear_pointer (&network->constants, g_ptr_array_unref);
  g_clear_pointer (&network->outputs, g_array_unref);
  g_clear_pointer (&network->model, tpu_model_unref);
}

void
tpu_network_unref (TpuNetwork *network)
{
  g_atomic_rc_box_release_full (network, network_clear);
}

TpuRequest *
tpu_network_new_request (TpuNetwork *network)
{
  TpuRequest *request = tpu_request_new (network->model);

  for (guint i = 0; i < network->outputs->len; i++)
    tpu_request_add_output (request, g_array_index (network->outputs, TpuLayer, i).name, NULL,
                            NULL);
  return request;
}

GPtrArray *
tpu_network_get_outputs (TpuNetwork *network, TpuRequest *request)
{
  GPtrArray *tensors =
      g_ptr_array_new_full (network->outputs->len, (GDestroyNotify) tpu_tensor_unref);

  for (guint i = 0; i < network->outputs->len; i++) {
    const gchar *name = g_array_index (network->outputs, TpuLayer, i).name;

    g_ptr_array_add (tensors, tpu_tensor_ref (tpu_request_get_output (request, name, 0)));
  }
  return tensors;
}
