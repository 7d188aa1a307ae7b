/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-sizes.h"

#include "base/tpu-error.h"
#include "decode/tpu-workings.h"
#include "runtime/tpu-model-reshape.h"
#include "tpu-cut-check.h"
#include "tpu-precedent.h"
#include "tpu-trial.h"
#include "tpu-verdicts.h"

#include <string.h>

/* The coarsest stride in use is that of a feature pyramid's seventh level. */
#define LARGEST_STRIDE 128

/* With @scores (nullable), the model is split into a trunk and a tail. */
static gboolean
load (TpuVisionModel *self, const TpuVisionModel *from, TpuSize size, const TpuScores *scores,
      guint priority, GError **error)
{
  const TpuLayer picture = tpu_decoder_get_input_at (from->decoder, size);
  g_autoptr (GArray) inputs = g_array_copy (tpu_model_get_signature (from->model)->inputs);
  const GArray *outputs;

  g_array_index (inputs, TpuLayer, tpu_layers_find (inputs, picture.name)).shape = picture.shape;
  self->model = scores ? tpu_model_split (from->model, inputs, scores, priority, &self->tail, error)
                       : tpu_model_reshape (from->model, inputs, priority, error);
  if (!self->model || !(self->queue = tpu_queue_new (self->model, priority, error)))
    return FALSE;
  outputs = tpu_model_get_signature (self->model)->outputs;
  self->outputs = g_array_copy (from->outputs);
  for (guint i = 0; i < self->outputs->len; i++) {
    TpuLayer *layer = &g_array_index (self->outputs, TpuLayer, i);
    const gint index = tpu_layers_find (outputs, layer->name);

    if (index >= 0)
      *layer = g_array_index (outputs, TpuLayer, index);
    else if (self->tail)
      *layer = self->tail->output;
  }
  return TRUE;
}

/* A model that claims to take any size may have been traced for one, and fail at all others. */
static gboolean
try_blank_picture (TpuTrial *trial, GError **error)
{
  const TpuDecoder *decoder = trial->model->decoder;
  const TpuSize size = tpu_decoder_get_size (decoder);
  g_autoptr (TpuTensor) input = tpu_tensor_new (NULL, tpu_decoder_get_input (decoder), NULL, error);
  g_autoptr (GPtrArray) outputs = NULL;
  g_autoptr (TpuResults) results = NULL;

  if (!input)
    return FALSE;
  memset (input->data, 0, input->size);
  if ((outputs = tpu_trial_run (input, trial, error)))
    results = tpu_decoder_decode (
        decoder, (TpuTensor *const *) outputs->pdata, &(TpuBox){ 0, 0, size.width, size.height },
        &(TpuDecodeSettings){ .threshold = 1, .iou_threshold = 1 }, error);
  return results != NULL;
}

/* Returns: (transfer full) (nullable): as tpu_cut_check() */
static gchar *
compare (TpuVisionModel *self, const TpuVisionModel *from, guint priority, GError **error)
{
  /* The queue of @from may be busy with frames, which a trial would have to wait for. */
  g_autoptr (TpuQueue) queue = tpu_queue_new (from->model, priority, error);
  TpuVisionModel aside = *from;
  g_auto (TpuTrial) whole = { .model = &aside }, cut = { .model = self };

  if (!(aside.queue = queue))
    return NULL;
  return tpu_cut_check (from->decoder, &(TpuVariant){ tpu_trial_run, &whole }, self->decoder,
                        &(TpuVariant){ tpu_trial_run, &cut }, error);
}

/* Returns: (transfer full) (nullable): as tpu_verdict_make_path(), for @what of @from at @size */
static gchar *
make_verdict_path (const gchar *what, const TpuVisionModel *from, TpuSize size)
{
  g_autofree gchar *model = tpu_verdict_describe_model (from);
  g_autofree gchar *question =
      g_strdup_printf ("%s at %ux%u %s", what, size.width, size.height, model);
  TpuModelSettings settings;
  TpuSource source;

  tpu_model_get_origin (from->model, &source, &settings);
  return tpu_verdict_make_path (&source, &settings, question);
}

static gboolean
check_cut (TpuVisionModel *self, const TpuVisionModel *from, guint priority, GError **error)
{
  g_autofree gchar *verdict = make_verdict_path ("cut", from, tpu_decoder_get_size (self->decoder));
  g_autofree gchar *difference = tpu_verdict_recall (verdict);

  if (!difference) {
    if (!(difference = compare (self, from, priority, error)))
      return FALSE;
    tpu_verdict_keep (verdict, difference);
  }
  if (*difference)
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_MODEL, difference);
  return !*difference;
}

/* With @scores (nullable), the model is split, and it is for the caller to check it. */
static TpuVisionModel *
open_at (TpuVisionModel *from, TpuSize size, const TpuScores *scores, guint priority,
         GError **error)
{
  g_autoptr (TpuVisionModel) self = g_atomic_rc_box_new0 (TpuVisionModel);
  g_autofree gchar *memory = scores ? make_verdict_path ("trial", from, size) : NULL;
  g_auto (TpuTrial) trial = { .model = self, .memory = memory };
  TpuSignature signature;

  self->name = from->name;
  self->has_faster_engine = from->has_faster_engine;
  self->constants = g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_tensor_unref);
  if (!load (self, from, size, scores, priority, error))
    return NULL;
  signature = *tpu_model_get_signature (self->model);
  signature.outputs = self->outputs;
  self->decoder = tpu_decoder_new_at (from->decoder, size,
                                      &(TpuDecoderSource){ .path = self->name,
                                                           .name = self->name,
                                                           .signature = &signature,
                                                           .trial = tpu_trial_run,
                                                           .trial_data = &trial,
                                                           .constants = self->constants },
                                      error);
  if (!self->decoder)
    return NULL;
  if (scores)
    return g_steal_pointer (&self);
  if (tpu_decoder_can_cut (from->decoder) ? !check_cut (self, from, priority, error)
                                          : !trial.has_worked && !try_blank_picture (&trial, error))
    return NULL;
  return g_steal_pointer (&self);
}

/* As open_at(), but splits the model if that gives the same results. Only a check needs the model
 * in one piece, so with a good verdict in the cache that is never loaded. */
static TpuVisionModel *
open_fastest (TpuVisionModel *from, TpuSize size, guint priority, GError **error)
{
  g_autofree gchar *verdict = NULL, *difference = NULL;
  g_autoptr (TpuVisionModel) whole = NULL, split = NULL;
  g_autoptr (GError) cause = NULL;
  TpuScores scores;

  if (!tpu_decoder_can_cut (from->decoder) || !tpu_model_may_split (from->model) ||
      !tpu_decoder_find_scores (from->decoder, from->outputs, &scores))
    return open_at (from, size, NULL, priority, error);
  verdict = make_verdict_path ("split", from, size);
  difference = tpu_verdict_recall (verdict);
  if (!difference && !(whole = open_at (from, size, NULL, priority, error)))
    return NULL;
  if ((!difference || !*difference) && (split = open_at (from, size, &scores, priority, &cause)) &&
      !difference && (difference = tpu_trial_compare (whole, split, FALSE, NULL, &cause)))
    tpu_verdict_keep (verdict, difference);
  if (split && difference && !*difference) {
    g_info ("'%s' takes its last steps only where a score passes", from->name);
    return g_steal_pointer (&split);
  }
  g_info ("'%s' takes its last steps at every cell: %s", from->name,
          cause ? cause->message : difference);
  return whole ? g_steal_pointer (&whole) : open_at (from, size, NULL, priority, error);
}

TpuVisionModel *
tpu_vision_model_resize (TpuVisionModel *model, TpuSize size, guint priority, GError **error)
{
  const TpuSize own = tpu_decoder_get_size (model->decoder);

  if (!tpu_decoder_can_cut (model->decoder))
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                         "Only a decoded detector that letterboxes can be cut.");
  else if (size.width > own.width || size.height > own.height)
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_SETTINGS, "It can only be made smaller.");
  else
    return open_at (model, size, NULL, priority, error);
  return NULL;
}

/* No file states its stride in a way to rely on. A size that the stride does not divide is refused
 * by the rewriting or by the trial, so the strides are tried in turn. */
static TpuVisionModel *
open_fitting (TpuVisionModel *model, TpuSize size, guint priority, GError **error)
{
  TpuVisionModel *sized = open_fastest (model, size, priority, error);

  if (sized || !tpu_decoder_can_cut (model->decoder))
    return sized;
  for (guint stride = 2 * TPU_USUAL_STRIDE; !sized && stride <= LARGEST_STRIDE; stride *= 2) {
    TpuSize larger = tpu_decoder_round_size (model->decoder, size, stride);

    if (!tpu_size_equal (larger, size) &&
        !tpu_size_equal (larger, tpu_decoder_get_size (model->decoder)))
      sized = open_fastest (model, larger, priority, NULL);
    size = larger;
  }
  if (sized)
    g_clear_error (error);
  return sized;
}

/* Cameras that start together want one size at the same moment. They take turns, so that the first
 * loads and checks it, and the others follow its precedent. */
static struct {
  GMutex lock;
  GCond ended;
  GList *names; /* one for each model and size that is being opened */
} fittings;

TpuVisionModel *
tpu_vision_model_fit (TpuVisionModel *model, TpuSize size, guint priority, GError **error)
{
  g_autoptr (TpuPrecedent) draft = tpu_precedent_new_for_size (model, size);
  /* An urgent stream does not wait for the trial runs of one in the background. */
  g_autofree gchar *name = g_strdup_printf ("%p %ux%u %d", (gpointer) model->model, size.width,
                                            size.height, priority == 0);
  TpuVisionModel *sized;

  g_mutex_lock (&fittings.lock);
  while (g_list_find_custom (fittings.names, name, (GCompareFunc) strcmp))
    g_cond_wait (&fittings.ended, &fittings.lock);
  fittings.names = g_list_prepend (fittings.names, name);
  g_mutex_unlock (&fittings.lock);

  if (!(sized = tpu_precedent_follow (draft, NULL, priority)))
    sized = tpu_precedent_set (draft, open_fitting (model, size, priority, error), NULL);

  g_mutex_lock (&fittings.lock);
  fittings.names = g_list_remove (fittings.names, name);
  g_cond_broadcast (&fittings.ended);
  g_mutex_unlock (&fittings.lock);
  return sized;
}
