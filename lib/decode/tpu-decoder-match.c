/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Chooses a model's family and, if the model leaves it free, the size of its input. */

#include "base/tpu-error.h"
#include "tpu-constants.h"
#include "tpu-decoder-private.h"

/* An input of any size is first tried at this one, which all usual strides divide. */
#define TRIAL_SIDE 640
/* A reader of text is tried at this size, which holds a line of some 60 characters. */
#define LINE_SIZE ((TpuSize){ 640, 48 })

gboolean
tpu_decoder_recognise (TpuDecoder *self, const TpuDecoderSource *source, const TpuFacts *facts,
                       const gchar *family, GError **error)
{
  g_auto (TpuProbe) probe = {
    .facts = facts,
    .input = &self->input.layer,
    .width = self->input.width,
    .height = self->input.height,
    .planar = self->input.planar,
    .n_labels = self->n_labels,
    .alphabet = self->alphabet,
    .source = source,
    .module = self->module,
  };

  tpu_plan_clear (&self->plan);
  g_clear_pointer (&self->outputs, g_array_unref);
  if (source->constants && !tpu_constants_fill (source->constants, source->signature->inputs,
                                                probe.width, probe.height, error))
    return FALSE;
  /* A family that reads no output must not depend on a trial run. */
  if (!tpu_decoder_is (self, TPU_FAMILY_RAW) && !tpu_probe_start (&probe, error))
    return FALSE;
  self->family = tpu_family_choose (&probe, family, &self->plan, error);
  self->outputs = g_steal_pointer (&probe.outputs);
  return self->family != NULL;
}

/* A model that the user decodes still needs the preprocessing of its real family. Only a local
 * model with a float input gets a trial run to find that family: a run on a server is costly, and
 * an integer input mostly takes pixels as they are. */
static void
borrow_convention (TpuDecoder *self, const TpuMaterials *from)
{
  TpuDecoder other = { .input = self->input,
                       .alphabet = self->alphabet,
                       .n_labels = self->n_labels };
  const gchar *family = tpu_unless_auto (from->facts->family);
  TpuDecoderSource source = *from->source;

  if (source.is_remote || !tpu_data_type_is_float (self->input.layer.type))
    source.trial = NULL;
  if (family && g_ascii_strcasecmp (family, self->family->name) == 0)
    family = NULL;
  if (tpu_decoder_recognise (&other, &source, from->facts, family, NULL))
    self->plan.convention = other.plan.convention;
  tpu_plan_clear (&other.plan);
  g_clear_pointer (&other.outputs, g_array_unref);
}

static gboolean
recognise (TpuDecoder *self, const TpuMaterials *from, GError **error)
{
  if (!tpu_decoder_recognise (self, from->source, from->facts, from->family, error))
    return FALSE;
  if (tpu_decoder_is (self, TPU_FAMILY_RAW | TPU_FAMILY_OWN))
    borrow_convention (self, from);
  return TRUE;
}

/* Whether the model is named as a reader, or has an alphabet, or takes a line of any length. */
static gboolean
may_read_text (const TpuDecoder *self, const TpuMaterials *from)
{
  const GArray *outputs = from->source->signature->outputs;

  if (from->family)
    return tpu_decoder_is (self, TPU_FAMILY_SPELLS);
  return outputs->len == 1 && g_array_index (outputs, TpuLayer, 0).shape.rank == 3 &&
         (self->alphabet || (self->input.height > 0 && self->input.height <= 64));
}

/* Chooses the family of a model whose size nothing states, and takes that family's usual size. */
static gboolean
recognise_any_size (TpuDecoder *self, const TpuMaterials *from, GError **error)
{
  guint width = self->input.width, height = self->input.height, side;
  g_autofree gchar *layer = tpu_layers_to_string (from->source->signature->inputs);
  g_autoptr (GError) cause = NULL;

  if (may_read_text (self, from)) {
    tpu_input_set_size (&self->input, width ? width : LINE_SIZE.width,
                        height ? height : LINE_SIZE.height);
    if (recognise (self, from, &cause) && tpu_decoder_is (self, TPU_FAMILY_SPELLS))
      return TRUE;
    if (cause && cause->code == TPU_ERROR_DECODER && (from->family || height > 0)) {
      g_propagate_error (error, g_steal_pointer (&cause));
      return FALSE;
    }
    g_clear_error (&cause);
  }
  tpu_input_set_size (&self->input, width ? width : TRIAL_SIDE, height ? height : TRIAL_SIDE);
  side = recognise (self, from, &cause) ? self->plan.convention.side : 0;
  if (side == 0) {
    g_set_error (error, TPU_ERROR, cause ? cause->code : TPU_ERROR_SETTINGS,
                 "The input of '%s', %s, has no fixed size, and nothing states one. Give it in a "
                 "description: a file with the lines [description], version=1, [input], width=224 "
                 "and height=224, say, named by description= or saved beside the model as "
                 "MODEL.description.%s%s",
                 from->source->path, layer, cause ? " " : "", cause ? cause->message : "");
    return FALSE;
  }
  tpu_input_set_size (&self->input, width ? width : side, height ? height : side);
  return side == TRIAL_SIDE || recognise (self, from, error);
}

gboolean
tpu_decoder_choose_family (TpuDecoder *self, const TpuMaterials *from, GError **error)
{
  gboolean sized = self->input.width > 0 && self->input.height > 0;

  if (from->family && !(self->family = tpu_family_find (from->family, error)))
    return FALSE;
  if (!(sized ? recognise (self, from, error) : recognise_any_size (self, from, error)))
    return FALSE;

  if (!sized && !(self->input.both_free && self->plan.convention.shape.short_side))
    tpu_notes_add (self->plan.notes, FALSE,
                   "The model takes pictures of any size: assumed %ux%u. Set input-size, or width "
                   "and height in a description, to change it.",
                   self->input.width, self->input.height);
  return TRUE;
}
