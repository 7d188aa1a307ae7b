/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* One use of a decoder, on one run's outputs. */

#include "base/tpu-error.h"
#include "tpu-decoder-private.h"
#include "tpu-head.h"
#include "tpu-workings.h"

/* A back end, and above all a server, may give other shapes than it gave at first. */
static gboolean
check_outputs (const TpuDecoder *self, TpuTensor *const *outputs, GError **error)
{
  for (guint i = 0; self->outputs && i < self->outputs->len; i++) {
    const TpuLayer *want = &g_array_index (self->outputs, TpuLayer, i), *got = &outputs[i]->layer;
    g_autofree gchar *before = NULL, *now = NULL;

    if (self->plan.varying || tpu_shape_equal (&want->shape, &got->shape))
      continue;
    before = tpu_shape_to_string (&want->shape);
    now = tpu_layer_to_string (got);
    g_set_error (error, TPU_ERROR, TPU_ERROR_DECODER,
                 "Output %s was %s when decoder=%s was chosen, and that needs it to stay so. Set "
                 "another decoder, or leave the layer out with outputs=.",
                 now, before, self->family->name);
    return FALSE;
  }
  return TRUE;
}

static gfloat
get_threshold (const TpuDecoder *decoder, const TpuDecodeSettings *settings)
{
  return settings->threshold >= 0 ? settings->threshold : decoder->plan.threshold;
}

gfloat
tpu_decoder_get_lowest_threshold (const TpuDecoder *decoder, const TpuDecodeSettings *settings)
{
  return tpu_selection_get_lowest_threshold (settings->selection,
                                             get_threshold (decoder, settings));
}

gboolean
tpu_decoder_find_scores (const TpuDecoder *decoder, const GArray *outputs, TpuScores *scores)
{
  return decoder->family->decode == tpu_head_decode &&
         tpu_head_find_scores (&decoder->plan, outputs, scores);
}

TpuResults *
tpu_decoder_decode (const TpuDecoder *decoder, TpuTensor *const *outputs, const TpuBox *picture,
                    const TpuDecodeSettings *settings, GError **error)
{
  const TpuPlan *plan = &decoder->plan;
  TpuDecoding decoding;

  if (!check_outputs (decoder, outputs, error))
    return NULL;
  decoding = (TpuDecoding){
    .plan = plan,
    .outputs = outputs,
    .n_outputs = decoder->outputs ? decoder->outputs->len : 0,
    .picture = *picture,
    .threshold = tpu_decoder_get_lowest_threshold (decoder, settings),
    .usual_threshold = get_threshold (decoder, settings),
    .selection = settings->selection,
    .to_fractions = settings->to_fractions,
    .propose = settings->propose,
    .propose_data = settings->propose_data,
    .lists_surplus = settings->lists_surplus,
    .iou_threshold = settings->iou_threshold >= 0 ? settings->iou_threshold : plan->iou_threshold,
    .top_k = MIN (settings->top_k > 0 ? settings->top_k : plan->top_k, TPU_MAX_RESULTS),
    .results = tpu_results_new (decoder->input.width, decoder->input.height),
    .model = settings->model ? settings->model : decoder->model,
    .labels = decoder->labels,
    .keypoint_names = decoder->keypoint_names,
    .candidates = g_array_new (FALSE, FALSE, sizeof (TpuCandidate)),
  };
  if (decoder->family->decode)
    decoder->family->decode (&decoding, plan->state);
  if (settings->lists_surplus)
    tpu_decoding_add_surplus (&decoding);
  g_array_unref (decoding.candidates);
  g_clear_pointer (&decoding.corners, g_array_unref);
  if (decoding.stray_score == 0 && !decoding.error)
    return decoding.results;
  if (decoding.error)
    g_propagate_error (error, decoding.error);
  else
    g_set_error (
        error, TPU_ERROR, TPU_ERROR_DECODER,
        "decoder=%s read a score of %.3g, which is above 1, so it has the outputs wrong. In a "
        "description, set activation=sigmoid if they are logits, or give their columns.",
        decoder->family->name, (gdouble) decoding.stray_score);
  tpu_results_unref (decoding.results);
  return NULL;
}
