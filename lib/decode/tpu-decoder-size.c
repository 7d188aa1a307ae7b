/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Which size of input suits a picture, and the decoder for a model at such a size. */

#include "base/tpu-error.h"
#include "convert/tpu-convert.h"
#include "tpu-decoder-private.h"

#include <math.h>

/* Regions that share one input without bars may differ this much in shape. */
#define MOST_STRETCH 1.1

/* A family with any of these flags runs only at the size that it was opened with. */
#define KEEPS_ITS_SIZE (TPU_FAMILY_RAW | TPU_FAMILY_OWN | TPU_FAMILY_WHOLE_PICTURE)

gboolean
tpu_decoder_can_cut (const TpuDecoder *decoder)
{
  /* Anchors are fractions of the size that they were made for. */
  return decoder->input.spec.fit == TPU_FIT_LETTERBOX && !decoder->plan.anchors &&
         !tpu_decoder_is (decoder, KEEPS_ITS_SIZE);
}

TpuSize
tpu_decoder_get_size (const TpuDecoder *decoder)
{
  return (TpuSize){ decoder->input.width, decoder->input.height };
}

TpuSize
tpu_decoder_round_size (const TpuDecoder *decoder, TpuSize size, guint stride)
{
  return (TpuSize){ MIN ((size.width + stride - 1) / stride * stride, decoder->input.width),
                    MIN ((size.height + stride - 1) / stride * stride, decoder->input.height) };
}

/* Each picture keeps the scale that it has in the whole input, and only bars are left out. */
static TpuSize
cut_bars (const TpuDecoder *decoder, const TpuConvertSpec *spec, const GArray *pictures)
{
  TpuSize needed = { 0, 0 };

  for (guint i = 0; i < pictures->len; i++) {
    TpuSize picture = g_array_index (pictures, TpuSize, i);
    TpuRect target =
        tpu_convert_place (spec, &(TpuRect){ 0, 0, picture.width, picture.height }).target;

    needed = (TpuSize){ MAX (needed.width, target.width), MAX (needed.height, target.height) };
  }
  return tpu_decoder_round_size (decoder, needed, TPU_USUAL_STRIDE);
}

/* Returns: (transfer none) (nullable): the publisher's rule, unless a size is fixed or stated */
static const TpuShapeRule *
find_rule (const TpuDecoder *decoder)
{
  const TpuFacts *facts = decoder->facts;

  if (!decoder->input.both_free || facts->size_described ||
      tpu_decoder_is (decoder, KEEPS_ITS_SIZE))
    return NULL;
  if (facts->shape.short_side)
    return &facts->shape;
  return !facts->width && decoder->plan.convention.shape.short_side
             ? &decoder->plan.convention.shape
             : NULL;
}

static gboolean
have_one_shape (const GArray *pictures)
{
  const TpuSize *list = (const TpuSize *) pictures->data;

  for (guint i = 1; i < pictures->len; i++) {
    gdouble stretch = (gdouble) list[i].width * list[0].height / list[i].height / list[0].width;

    if (fabs (log (stretch)) > log (MOST_STRETCH))
      return FALSE;
  }
  return TRUE;
}

TpuSize
tpu_decoder_choose_size (const TpuDecoder *decoder, const TpuInputSettings *settings,
                         const GArray *pictures)
{
  const TpuShapeRule *rule = find_rule (decoder);
  TpuConvertSpec spec;

  tpu_decoder_get_spec (decoder, settings, &spec);
  if (spec.fit == TPU_FIT_LETTERBOX && tpu_decoder_can_cut (decoder))
    return cut_bars (decoder, &spec, pictures);
  if (rule && spec.fit == TPU_FIT_STRETCH && !(settings && settings->fit) &&
      have_one_shape (pictures))
    return tpu_shape_rule_apply (rule, g_array_index (pictures, TpuSize, 0));
  return tpu_decoder_get_size (decoder);
}

TpuLayer
tpu_decoder_get_input_at (const TpuDecoder *decoder, TpuSize size)
{
  TpuInput input = decoder->input;

  tpu_input_set_size (&input, size.width, size.height);
  return input.layer;
}

TpuDecoder *
tpu_decoder_new_at (TpuDecoder *original, TpuSize size, const TpuDecoderSource *source,
                    GError **error)
{
  g_autoptr (TpuDecoder) self = g_atomic_rc_box_new0 (TpuDecoder);
  const TpuPlan *known = &original->plan;
  TpuFacts facts = *original->facts;
  TpuPlan *plan = &self->plan;

  self->original = g_atomic_rc_box_acquire (original);
  self->model = original->model;
  self->family = original->family;
  self->module = original->module;
  self->facts = original->facts;
  self->labels = original->labels;
  self->keypoint_names = original->keypoint_names;
  self->n_labels = original->n_labels;
  self->alphabet = original->alphabet;
  self->input = original->input;
  tpu_input_set_size (&self->input, size.width, size.height);
  self->input.spec.width = size.width;
  self->input.spec.height = size.height;

  /* The family finds its layers and grids anew, but must not come to other conclusions. */
  facts.activation = known->activation;
  if (!tpu_decoder_recognise (self, source, &facts, original->family->name, error))
    return NULL;
  if (plan->n_classes != known->n_classes || plan->n_keypoints != known->n_keypoints ||
      plan->activation != known->activation) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_DECODER, "Its outputs mean something else at %ux%u.",
                 size.width, size.height);
    return NULL;
  }
  plan->threshold = known->threshold;
  plan->iou_threshold = known->iou_threshold;
  plan->top_k = known->top_k;
  plan->box_format = known->box_format;
  plan->box_units = known->box_units;
  /* A rewritten graph still divides by the size that it was exported for. */
  if (!original->input.any_size)
    plan->ratio_size = tpu_decoder_get_size (original);
  return g_steal_pointer (&self);
}
