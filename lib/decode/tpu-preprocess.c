/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-preprocess.h"

#include "model/tpu-fingerprint.h"

#include <string.h>

/* A smaller input was trained on other pictures than ImageNet's, whatever its architecture. */
#define LEAST_PRETRAINED_SIDE 96

static void
apply_preset (TpuFacts *facts, const TpuPreset *preset, gboolean classifies)
{
  TpuInputSettings *input = &facts->input;

  memcpy (input->mean, preset->mean, sizeof input->mean);
  memcpy (input->std, preset->std, sizeof input->std);
  input->has_mean = input->has_std = TRUE;
  input->order = preset->order;
  facts->preset_given = TRUE;
  /* An integer input that cannot hold the preset's range takes the pixels as they are. */
  facts->normalisation_described = FALSE;
  if (preset->crop_fraction == 0 || !classifies)
    return;
  if (!input->filter)
    input->filter = TPU_FILTER_AREA;
  if (!input->fit) {
    input->fit = TPU_FIT_CROP;
    facts->preset_crops = TRUE;
    if (!facts->crop_fraction.stated)
      facts->crop_fraction = (TpuStatedNumber){ TRUE, preset->crop_fraction };
  }
}

static void
follow_exporter (TpuConvention *convention, const TpuPreset *preset, const TpuFacts *facts)
{
  memcpy (convention->mean, preset->mean, sizeof convention->mean);
  memcpy (convention->std, preset->std, sizeof convention->std);
  convention->order = preset->order;
  convention->varies = FALSE;
  if (preset->crop_fraction == 0)
    return;
  convention->filter = TPU_FILTER_AREA;
  if (convention->classifies && !facts->input.fit) {
    convention->fit = TPU_FIT_CROP;
    convention->crop_fraction = preset->crop_fraction;
  }
}

static gboolean
find_exporter (const TpuInput *input, const TpuDecoderSource *source, const TpuPlan *plan,
               TpuPreset *preset)
{
  GHashTable *properties = source->signature->properties;

  if (input->channels != 3)
    return FALSE;
  /* YOLOv5's exporter writes these two alone, and its classifiers keep the whole short side. */
  if (plan->convention.classifies && properties && g_hash_table_contains (properties, "names") &&
      g_hash_table_contains (properties, "stride")) {
    *preset = *tpu_preset_get (TPU_PRESET_IMAGENET);
    preset->name = "YOLOv5";
    preset->crop_fraction = 1;
    return TRUE;
  }
  return source->bytes && tpu_fingerprint_find (source->bytes, source->path, preset) &&
         (preset->crop_fraction == 0 || MAX (input->width, input->height) >= LEAST_PRETRAINED_SIDE);
}

gboolean
tpu_preprocess_settle (TpuInput *input, const TpuDecoderSource *source, TpuFacts *facts,
                       TpuPlan *plan, GError **error)
{
  TpuConvention *convention = &plan->convention;
  const TpuPreset *preset;
  TpuPreset exporter;

  if (!tpu_preset_find (source->preprocess, &preset, error))
    return FALSE;
  tpu_preset_read_onnx (source->signature->properties, &facts->input);
  if (preset) {
    apply_preset (facts, preset, convention->classifies);
  } else if (convention->varies && !facts->input.has_mean && !facts->input.has_std &&
             tpu_data_type_is_float (input->layer.type) &&
             find_exporter (input, source, plan, &exporter)) {
    follow_exporter (convention, &exporter, facts);
    tpu_notes_add (plan->notes, FALSE,
                   "The model looks like an export of %s, so the preprocessing that is usual there "
                   "is assumed. Set preprocess if it was trained otherwise.",
                   exporter.name);
  }
  tpu_input_prepare (input, facts, convention);
  return TRUE;
}
