/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-vision-model.h"

#include "base/tpu-error.h"
#include "runtime/tpu-model-reshape.h"
#include "store/tpu-address.h"
#include "tpu-engine.h"
#include "tpu-model-file.h"
#include "tpu-precedent.h"
#include "tpu-sizes.h"
#include "tpu-trial.h"
#include "tpu-variants.h"
#include "tpu-verdicts.h"

#include <gio/gio.h>
#include <string.h>

static const gchar *
unless_empty (const gchar *text)
{
  return text && *text ? text : NULL;
}

/* Returns: (transfer full): the names between the commas of @list (nullable), without spaces around
 * them and without empty ones */
static GStrv
split_names (const gchar *list)
{
  g_autoptr (GStrvBuilder) names = g_strv_builder_new ();
  g_autofree gchar *valid = g_utf8_make_valid (list ? list : "", -1);
  g_auto (GStrv) words = g_strsplit (valid, ",", 0);

  for (gchar **word = words; *word; word++) {
    if (*g_strstrip (*word))
      g_strv_builder_add (names, *word);
  }
  return g_strv_builder_end (names);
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

static gboolean
is_decoder (const TpuModelConfig *config, const gchar *name)
{
  return config->decoder && g_ascii_strcasecmp (config->decoder, name) == 0;
}

/* Returns: @given (nullable) with what @config says of the runtime, whose texts it borrows */
static TpuModelSettings
complete_runtime (const TpuModelConfig *config, const TpuModelSettings *given)
{
  TpuModelSettings runtime = given ? *given : (TpuModelSettings){ 0 };

  runtime.devices = config->device;
  runtime.backend = config->backend;
  runtime.options = config->options;
  runtime.cache_dir = config->cache_dir;
  runtime.instances = config->instances;
  runtime.threads = config->threads;
  runtime.input_threads = config->input_threads;
  runtime.output_threads = config->output_threads;
  runtime.gives_tensors |= is_decoder (config, "none") || is_decoder (config, "signal") ||
                           is_decoder (config, "signal-whole");
  return runtime;
}

/* What one opening of a vision model works from. */
typedef struct {
  const TpuModelConfig *config;
  const TpuModelFile *file;
  TpuSource source;
  GStrv outputs;
  TpuInputSize input_size;
} Opening;

static gboolean
load (TpuVisionModel *self, const Opening *from, const TpuModelSettings *runtime, GError **error)
{
  tpu_vision_model_unload (self);
  if (!(self->model = tpu_model_open_source (&from->source, runtime, error)) ||
      !(self->queue = tpu_queue_new (self->model, runtime->priority, error)))
    return FALSE;
  self->outputs = choose_outputs (tpu_model_get_signature (self->model)->outputs, from->outputs,
                                  from->source.name, error);
  return self->outputs != NULL;
}

/* @memory: (nullable): see TpuTrial */
static void
choose_decoder (TpuVisionModel *self, const Opening *from, GCancellable *cancellable,
                const gchar *memory, GError **problem)
{
  const TpuModelFile *file = from->file;
  TpuSignature signature = *tpu_model_get_signature (self->model);
  g_auto (TpuTrial) trial = { self, .cancellable = cancellable, .memory = memory };

  signature.outputs = self->outputs;
  self->decoder = tpu_decoder_new (
      &(TpuDecoderSource){
          .path = file->path,
          .is_remote = file->address != NULL,
          .trust = file->trust,
          .name = self->name,
          .bytes = file->bytes,
          .signature = &signature,
          .trial = tpu_trial_run,
          .trial_data = &trial,
          .constants = self->constants,
          .labels = unless_empty (from->config->labels),
          .description = unless_empty (from->config->description),
          .family = from->config->decoder,
          .module = is_decoder (from->config, "none") ? NULL
                                                      : unless_empty (from->config->decoder_module),
          .size = from->input_size.size,
          .preprocess = from->config->preprocess,
      },
      problem);

  /* A server or a stick may work a moment later, and would then be decoded by a guess. */
  if (self->decoder && trial.failure &&
      (file->address || g_error_matches (trial.failure, TPU_ERROR, TPU_ERROR_UNAVAILABLE))) {
    g_clear_pointer (&self->decoder, tpu_decoder_free);
    g_propagate_error (problem, g_steal_pointer (&trial.failure));
  }
}

/* Returns: (transfer full): a TpuLayer for each input, in the shape that the decoder gives it */
static GArray *
list_inputs (const TpuVisionModel *self)
{
  GArray *inputs = g_array_copy (tpu_model_get_signature (self->model)->inputs);

  for (guint i = 0; i <= self->constants->len; i++) {
    const TpuLayer *sized = i < self->constants->len
                                ? &((TpuTensor *) self->constants->pdata[i])->layer
                                : tpu_decoder_get_input (self->decoder);

    g_array_index (inputs, TpuLayer, tpu_layers_find (inputs, sized->name)).shape = sized->shape;
  }
  return inputs;
}

/* Moves @self, which has its decoder, to @engine if that loads the model and agrees. A failure may
 * pass, so only a comparison that came to an end is remembered. */
static gboolean
try_engine (TpuVisionModel *self, const Opening *from, TpuModelSettings runtime,
            const TpuEngine *engine, GError **error)
{
  g_autofree gchar *own = tpu_verdict_describe_model (self);
  g_autofree gchar *question =
      g_strjoin (" ", engine->backend, engine->options, engine->versions, own, NULL);
  g_autofree gchar *verdict = tpu_verdict_make_path (&from->source, &runtime, question);
  g_autofree gchar *difference = tpu_verdict_recall (verdict);
  gboolean is_quantised = g_strcmp0 (tpu_model_get_precision (self->model), "int8") == 0;
  TpuVisionModel other = { .constants = self->constants };
  gboolean ok = TRUE;

  runtime.backend = engine->backend;
  runtime.options = engine->options;
  if (!difference && (ok = load (&other, from, &runtime, error) &&
                           (difference = tpu_trial_compare (self, &other, is_quantised,
                                                            runtime.cancellable, error))))
    tpu_verdict_keep (verdict, difference);
  if (ok && *difference &&
      !(engine->is_demanded && g_str_equal (difference, TPU_VARIANTS_NO_EVIDENCE))) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' gives other results through %s than through %s: %s. Set backend=auto and "
                 "device=cpu.",
                 from->source.name, engine->backend, tpu_model_get_backend_name (self->model),
                 difference);
    ok = FALSE;
  }
  if (!ok || (!other.model && !load (&other, from, &runtime, error))) {
    tpu_vision_model_unload (&other);
    return FALSE;
  }
  tpu_vision_model_unload (self);
  self->model = other.model;
  self->queue = other.queue;
  self->outputs = other.outputs;
  self->has_faster_engine = !engine->is_demanded;
  return TRUE;
}

/* The decoder chooses the sizes of free inputs, and may need trial runs for that. A device that
 * compiles must know the sizes first, and another engine must agree with the file's own. For both,
 * the decoder is chosen on the CPU. A model that the CPU cannot load goes to the device as it is.
 */
static gboolean
load_and_choose (TpuVisionModel *self, const Opening *from, TpuModelSettings runtime,
                 GError **problem, GError **error)
{
  TpuModelSettings on_cpu = {
    .devices = TPU_DEVICE_CPU,
    .instances = 1,
    .threads = 1,
    .cache_dir = runtime.cache_dir,
    .outputs = runtime.outputs,
    .priority = runtime.priority,
    .is_guarded = runtime.is_guarded,
  };
  g_autoptr (GArray) engines = tpu_engine_list_checked (&from->source, &runtime);
  g_autoptr (GError) undecoded = NULL;
  g_autoptr (GArray) inputs = NULL;
  gboolean wants_inputs, is_loaded = engines->len > 0 && load (self, from, &on_cpu, NULL);

  on_cpu.backend = runtime.backend;
  runtime.backend = tpu_engine_get_backend (&from->source, &runtime);
  wants_inputs = tpu_model_wants_inputs (&from->source, &runtime);
  if (is_loaded || (wants_inputs && load (self, from, &on_cpu, NULL))) {
    g_autofree gchar *memory =
        engines->len > 0 ? tpu_verdict_make_path (&from->source, &runtime,
                                                  tpu_model_get_backend_name (self->model))
                         : NULL;

    choose_decoder (self, from, runtime.cancellable, memory, &undecoded);
    if (self->decoder && !runtime.inputs && !runtime.keeps_shapes) {
      inputs = list_inputs (self);
      runtime.inputs = inputs;
    }
  }
  for (guint i = 0; self->decoder && i < engines->len; i++) {
    const TpuEngine *engine = &g_array_index (engines, TpuEngine, i);
    g_autoptr (GError) cause = NULL;

    if (engine->is_demanded)
      return try_engine (self, from, runtime, engine, error);
    if (try_engine (self, from, runtime, engine, &cause))
      return TRUE;
    g_info ("%s with %s is passed over. %s", engine->backend, engine->options, cause->message);
  }
  if (!load (self, from, &runtime, error)) {
    if (undecoded && wants_inputs)
      g_prefix_error (error, "%s Without its size: ", undecoded->message);
    return FALSE;
  }
  if (undecoded)
    g_propagate_error (problem, g_steal_pointer (&undecoded));
  else if (!self->decoder)
    choose_decoder (self, from, runtime.cancellable, NULL, problem);
  return TRUE;
}

/* Returns: (transfer full) (nullable): @self at the size that the user gave, if any. A free input
 * has that size already. */
static TpuVisionModel *
apply_input_size (TpuVisionModel *self, const Opening *from, guint priority, GError **error)
{
  const TpuSize wanted = from->input_size.size;
  g_autoptr (GError) cause = NULL;
  TpuVisionModel *resized;
  TpuSize own;

  self->follows_picture = from->input_size.follows_picture && tpu_model_is_local (self->model);
  if (!self->decoder || wanted.width == 0)
    return tpu_vision_model_ref (self);
  own = tpu_decoder_get_size (self->decoder);
  if (tpu_size_equal (wanted, own))
    return tpu_vision_model_ref (self);
  if (!(resized = tpu_vision_model_resize (self, wanted, priority, &cause)))
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                 "'%s' is made for %ux%u, and cannot run at input-size=%ux%u. %s Set "
                 "input-size=auto, or export the model for that size.",
                 from->source.name, own.width, own.height, wanted.width, wanted.height,
                 cause->message);
  return resized;
}

/* With @only_reads, the result may be a twin that has no model. */
static TpuVisionModel *
open_or_follow (const TpuModelConfig *config, const TpuModelSettings *given, gboolean only_reads,
                GError **problem, GError **error)
{
  g_autoptr (TpuVisionModel) self = g_atomic_rc_box_new0 (TpuVisionModel);
  g_auto (TpuModelFile) file = { 0 };
  g_autoptr (TpuPrecedent) draft = NULL;
  g_autofree gchar *shown = NULL;
  g_auto (GStrv) outputs = split_names (config->outputs);
  TpuModelSettings runtime = complete_runtime (config, given);
  Opening from = { config, &file, .outputs = outputs };
  TpuVisionModel *opened;

  if (!tpu_input_size_parse (config->input_size, &from.input_size, error) ||
      !tpu_model_file_read (&file, config, error))
    return NULL;
  shown = g_filename_display_name (file.path);
  self->name = file.name;
  self->constants = g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_tensor_unref);
  /* A cache entry has no signature, and holds weights in the clear. */
  runtime.is_guarded |= tpu_trust_is_guarded (file.trust);
  if (runtime.is_guarded && unless_empty (runtime.cache_dir))
    g_message ("cache-dir is not used for '%s', which is verified or sealed", shown);
  runtime.outputs = (const gchar *const *) outputs;
  from.source =
      (TpuSource){ shown, file.address ? NULL : file.bytes, file.side_files, file.address };
  draft = tpu_precedent_new (&from.source, config, &runtime, only_reads);
  if ((opened = tpu_precedent_follow (draft, file.trust, runtime.priority)))
    return opened;
  if (!load_and_choose (self, &from, runtime, problem, error))
    return NULL;
  opened = apply_input_size (self, &from, runtime.priority, error);
  return tpu_precedent_set (draft, opened, file.trust);
}

TpuVisionModel *
tpu_vision_model_open_any (const TpuModelConfig *config, const TpuModelSettings *given,
                           GError **problem, GError **error)
{
  return open_or_follow (config, given, FALSE, problem, error);
}

TpuVisionModel *
tpu_vision_model_open (const TpuModelConfig *config, const TpuModelSettings *runtime,
                       GError **error)
{
  g_autoptr (TpuVisionModel) self = tpu_vision_model_open_any (config, runtime, error, error);

  return self && self->decoder ? g_steal_pointer (&self) : NULL;
}

TpuVisionModel *
tpu_vision_model_read_input (const TpuModelConfig *config, const TpuModelSettings *runtime,
                             GError **error)
{
  TpuModelSettings detached = complete_runtime (config, runtime);
  TpuModelConfig least = *config;
  g_autoptr (GError) problem = NULL;
  g_autoptr (TpuVisionModel) first = NULL;
  TpuVisionModel *self = NULL;

  detached.detached = detached.gives_tensors = TRUE;
  least.instances = least.threads = 1;
  if (!(first = open_or_follow (&least, &detached, TRUE, &problem, error)))
    return NULL;
  least.decoder = "none";
  if (!problem)
    self = g_steal_pointer (&first);
  else if (g_error_matches (problem, TPU_ERROR, TPU_ERROR_DECODER))
    self = open_or_follow (&least, &detached, TRUE, error, error);
  else
    g_propagate_error (error, g_steal_pointer (&problem));
  if (self && !self->decoder)
    g_clear_pointer (&self, tpu_vision_model_unref);
  if (self && !self->precedent)
    tpu_vision_model_unload (self);
  return self;
}

TpuModel *
tpu_vision_model_open_probe (const TpuModelConfig *config, const TpuModelSettings *runtime,
                             GError **error)
{
  TpuModelSettings patient = complete_runtime (config, runtime);
  g_autoptr (TpuVisionModel) self = NULL;

  patient.detached = patient.is_patient = TRUE;
  if (tpu_source_is_address (config->model)) {
    g_autofree gchar *shown = tpu_address_show (config->model);

    return tpu_model_open_source (&(TpuSource){ shown, .address = config->model }, &patient, error);
  }
  if (!(self = tpu_vision_model_open_any (config, &patient, NULL, error)))
    return NULL;
  tpu_model_attach (self->model, NULL);
  return tpu_model_ref (self->model);
}
