/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-decoder.h"

#include "base/tpu-error.h"
#include "families/tpu-own.h"
#include "model/tpu-alphabet.h"
#include "model/tpu-facts-gather.h"
#include "model/tpu-label-file.h"
#include "tpu-decoder-private.h"
#include "tpu-preprocess.h"
#include "tpu-workings.h"

static const gchar *const coco_keypoints[TPU_COCO_KEYPOINTS] = {
  "nose",           "left_eye",   "right_eye",   "left_ear",   "right_ear",   "left_shoulder",
  "right_shoulder", "left_elbow", "right_elbow", "left_wrist", "right_wrist", "left_hip",
  "right_hip",      "left_knee",  "right_knee",  "left_ankle", "right_ankle",
};

/* Refuses a damaged normalisation, since a guess at it would silently give wrong results. */
static gboolean
check_normalisation (const TpuMaterials *from, GError **error)
{
  if (!from->facts->normalisation_damaged || from->facts->description_path ||
      tpu_unless_auto (from->source->preprocess))
    return TRUE;
  g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
               "The metadata of '%s' is damaged, so its normalisation is not known. Export the "
               "model again, set preprocess, or state mean and std in a description.",
               from->source->path);
  return FALSE;
}

static gboolean
check_layer_names (const TpuMaterials *from, GError **error)
{
  const GArray *outputs = from->source->signature->outputs;

  for (TpuRole role = 0; role < TPU_N_ROLES; role++) {
    const gchar *name = from->facts->layers[role];
    g_autofree gchar *layers = NULL;

    if (!from->facts->layers_described[role] || tpu_layers_find (outputs, name) >= 0)
      continue;
    layers = tpu_layers_to_string (outputs);
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                 "The description names the layer '%s', but the outputs are %s. Use one of those.",
                 name, layers);
    return FALSE;
  }
  return TRUE;
}

/* Refuses 8-bit outputs whose scale is needed but unknown, since a server does not tell it. */
static gboolean
check_scales (const TpuDecoder *self, const TpuMaterials *from, GError **error)
{
  if (!from->source->is_remote || tpu_decoder_is (self, TPU_FAMILY_ASSUMES_SCALE))
    return TRUE;
  for (guint i = 0; self->outputs && i < self->outputs->len; i++) {
    const TpuLayer *layer = &g_array_index (self->outputs, TpuLayer, i);
    g_autofree gchar *text = NULL;

    if ((layer->type != TPU_TYPE_UINT8 && layer->type != TPU_TYPE_INT8) || layer->scale > 0)
      continue;
    text = g_strdup_printf (
        "The output '%s' is %s, and a server does not tell its scale. Set "
        "options=quantisation=%s:SCALE:ZERO-POINT, as gst-tpu inspect shows them for "
        "the model's file, or to 1:0 if it holds plain numbers.",
        layer->name, tpu_data_type_name (layer->type), layer->name);
    /* A single channel needs the scale, to tell a probability from a class number. */
    if (!tpu_decoder_is (self, TPU_FAMILY_RANKS_CHANNELS) || self->plan.n_classes == 0) {
      g_set_error_literal (error, TPU_ERROR, TPU_ERROR_SETTINGS, text);
      return FALSE;
    }
    tpu_notes_add (self->plan.notes, FALSE, "%s", text);
  }
  return TRUE;
}

/* Whether @labels are COCO's. "stop sign" is the first class whose number differs between the lists
 * of 80 and of 90. */
static gboolean
has_coco_names (const GPtrArray *labels)
{
  for (guint i = 0; i < labels->len; i++) {
    if (labels->pdata[i] && g_str_match_string ("stop sign", labels->pdata[i], FALSE))
      return TRUE;
  }
  return FALSE;
}

/* Refuses fitted labels that may well put the wrong name on a class. */
static gboolean
check_label_numbering (const TpuPlan *plan, const GPtrArray *names, const gchar *remark,
                       GError **error)
{
  const gchar *first = names->len > 0 ? names->pdata[0] : NULL;

  if (plan->coco_mismatch && has_coco_names (names)) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_LABELS,
                 "The labels are COCO's, and would be wrong from 'stop sign' on: %s, or set "
                 "label-offset in a description to use this one as it is.",
                 plan->coco_mismatch);
    return FALSE;
  }
  /* Nothing tells whether the list lacks the background row, or the model its background. */
  if (remark && first && !tpu_label_is_background (first) &&
      (plan->background == TPU_BACKGROUND_FIRST ||
       (plan->n_classes == 0 && plan->background == TPU_BACKGROUND_LIKELY))) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_LABELS,
                 "The labels start with '%s', but class 0 of such a model is usually the "
                 "background, so every name may be off by one. In a description, set "
                 "label-offset=-1 if class 1 is '%s', or label-offset=0 if class 0 is.",
                 first, first);
    return FALSE;
  }
  return TRUE;
}

static gboolean
fit_labels (TpuDecoder *self, const TpuMaterials *from, GError **error)
{
  const TpuPlan *plan = &self->plan;
  gboolean own = from->labels == from->facts->labels;
  g_autoptr (GError) cause = NULL;
  g_autoptr (GPtrArray) names = NULL;
  g_autofree gchar *remark = NULL;

  if (tpu_decoder_is (self, TPU_FAMILY_SPELLS)) {
    self->labels =
        tpu_label_set_new ((const gchar *const *) self->alphabet->pdata, self->alphabet->len);
    return TRUE;
  }
  if (from->labels_error) {
    g_propagate_error (error, g_error_copy (from->labels_error));
    return FALSE;
  }
  if (!from->labels)
    return TRUE;
  if (from->facts->label_offset.stated || tpu_decoder_is (self, TPU_FAMILY_CLASSLESS)) {
    names = tpu_labels_shift (from->labels, from->facts->label_offset.value);
    self->labels = tpu_label_set_new ((const gchar *const *) names->pdata, names->len);
    return TRUE;
  }
  names = tpu_labels_fit (from->labels, plan->n_classes, plan->background, &remark, &cause);
  /* A model's own list has its numbering, whatever the first name is. */
  if (names && !own && !check_label_numbering (plan, names, remark, error))
    return FALSE;
  if (names)
    self->labels = tpu_label_set_new ((const gchar *const *) names->pdata, names->len);
  if (remark)
    tpu_notes_add (plan->notes, FALSE, "%s", remark);
  if (cause && own) {
    /* The user did not choose these, and the results are of use without names. */
    tpu_notes_add (plan->notes, TRUE, "No labels are used. %s", cause->message);
  } else if (cause) {
    g_propagate_error (error, g_steal_pointer (&cause));
    return FALSE;
  }
  return TRUE;
}

static void
name_keypoints (TpuDecoder *self, const TpuFacts *facts)
{
  const gchar *const *names = self->plan.keypoint_names;
  guint count = self->plan.n_keypoints;

  if (self->outputs && facts->n_keypoints > 0 && facts->n_keypoints != count)
    tpu_notes_add (self->plan.notes, TRUE,
                   "The description or the metadata states %u keypoints, but decoder=%s finds %u. "
                   "Correct keypoints in a description.",
                   facts->n_keypoints, self->family->name, count);
  if (facts->keypoint_names && facts->keypoint_names->len == count)
    names = (const gchar *const *) facts->keypoint_names->pdata;
  else if (!names && count == G_N_ELEMENTS (coco_keypoints))
    names = coco_keypoints;
  self->keypoint_names = g_ptr_array_new ();
  for (guint i = 0; names && i < count; i++)
    g_ptr_array_add (self->keypoint_names, (gpointer) g_intern_string (names[i]));
}

/* Lets what the model's files state override the family's defaults. */
static void
apply_facts (TpuPlan *plan, const TpuFacts *facts)
{
  if (facts->threshold.stated)
    plan->threshold = facts->threshold.value;
  if (facts->iou_threshold.stated)
    plan->iou_threshold = facts->iou_threshold.value;
  if (facts->top_k.stated)
    plan->top_k = facts->top_k.value;
  if (facts->box_format)
    plan->box_format = facts->box_format;
  if (facts->box_units)
    plan->box_units = facts->box_units;
  for (guint i = 0; i < facts->warnings->len; i++)
    tpu_notes_add (plan->notes, TRUE, "%s", (const gchar *) facts->warnings->pdata[i]);
}

TpuDecoder *
tpu_decoder_new (const TpuDecoderSource *source, GError **error)
{
  g_autoptr (TpuFacts) facts =
      tpu_facts_gather (source->trust, source->is_remote ? NULL : source->path, source->bytes,
                        source->signature, source->description, error);
  g_autofree gchar *shown_path = g_filename_display_name (source->path);
  TpuDecoderSource shown = *source;
  g_autoptr (TpuDecoder) self = g_atomic_rc_box_new0 (TpuDecoder);
  g_autoptr (TpuLabels) given = NULL;
  g_autoptr (GError) cause = NULL;
  GHashTable *properties = source->signature->properties;
  const gchar *labels_path;
  TpuMaterials from;

  /* From here on the path is only quoted, and a message must be UTF-8. */
  shown.path = shown_path;
  if (!facts || !tpu_input_init (&self->input, &shown, facts, error))
    return NULL;
  labels_path = source->labels ? source->labels : facts->labels_path;
  if (labels_path)
    given = tpu_labels_read (source->trust, labels_path, &self->alphabet, &cause);
  else if (properties)
    self->alphabet = tpu_alphabet_parse (g_hash_table_lookup (properties, "character"));
  if (cause && !self->alphabet) {
    g_propagate_error (error, g_steal_pointer (&cause));
    return NULL;
  }

  from = (TpuMaterials){ &shown, facts, given ? given : facts->labels,
                         tpu_unless_auto (source->family), cause };
  self->n_labels = tpu_labels_count (from.labels);
  if (!tpu_family_load_module (&shown, facts, from.family != NULL, &self->module, error))
    return NULL;
  if (!from.family && !self->module)
    from.family = tpu_unless_auto (facts->family);
  if (!check_normalisation (&from, error) || !check_layer_names (&from, error) ||
      !tpu_decoder_choose_family (self, &from, error) || !check_scales (self, &from, error) ||
      !fit_labels (self, &from, error))
    return NULL;

  self->model = source->name;
  name_keypoints (self, facts);
  apply_facts (&self->plan, facts);
  if (!tpu_preprocess_settle (&self->input, &shown, facts, &self->plan, error))
    return NULL;
  /* A guessed normalisation is not refused here, since whoever decodes raw tensors must know the
   * model. A note says what was assumed. */
  if (tpu_decoder_is (self, TPU_FAMILY_RAW))
    self->input.is_guess = FALSE;
  self->facts = g_steal_pointer (&facts);
  return g_steal_pointer (&self);
}

static void
clear_decoder (gpointer data)
{
  TpuDecoder *decoder = data;

  tpu_plan_clear (&decoder->plan);
  g_clear_pointer (&decoder->outputs, g_array_unref);
  if (decoder->original) {
    g_atomic_rc_box_release_full (decoder->original, clear_decoder);
    return;
  }
  g_free (decoder->module);
  tpu_label_set_unref (decoder->labels);
  g_clear_pointer (&decoder->alphabet, g_ptr_array_unref);
  g_clear_pointer (&decoder->keypoint_names, g_ptr_array_unref);
  g_clear_pointer (&decoder->facts, tpu_facts_free);
}

void
tpu_decoder_free (TpuDecoder *decoder)
{
  g_atomic_rc_box_release_full (decoder, clear_decoder);
}

TpuWorkings
tpu_decoder_get_workings (const TpuDecoder *decoder)
{
  return (TpuWorkings){ decoder->facts, &decoder->input, &decoder->plan };
}

const gchar *
tpu_decoder_get_family (const TpuDecoder *decoder)
{
  return decoder->family->name;
}

gboolean
tpu_decoder_judges_whole_picture (const TpuDecoder *decoder)
{
  return tpu_decoder_is (decoder, TPU_FAMILY_WHOLE_PICTURE);
}

gboolean
tpu_decoder_gives_boxes (const TpuDecoder *decoder)
{
  return !tpu_decoder_is (decoder, TPU_FAMILY_RAW | TPU_FAMILY_WHOLE_PICTURE | TPU_FAMILY_SEGMENTS);
}

gboolean
tpu_decoder_calls_application (const TpuDecoder *decoder)
{
  return tpu_decoder_is (decoder, TPU_FAMILY_SIGNAL);
}

const TpuLayer *
tpu_decoder_get_input (const TpuDecoder *decoder)
{
  return &decoder->input.layer;
}

TpuLabelSet *
tpu_decoder_get_labels (const TpuDecoder *decoder)
{
  return decoder->labels;
}

TpuScope
tpu_decoder_get_scope (const TpuDecoder *decoder)
{
  const TpuPlan *plan = &decoder->plan;
  guint n_labels = tpu_label_set_get_size (decoder->labels);
  const gchar *first = tpu_label_set_get (decoder->labels, 0);
  TpuScope scope = { .decoder = decoder->original ? decoder->original : decoder,
                     .n_classes = MAX (plan->n_classes, n_labels) };

  /* Another element may decode what is left undecoded here. */
  scope.is_open = tpu_decoder_is (decoder, TPU_FAMILY_RAW);
  if (tpu_decoder_is (decoder, TPU_FAMILY_CLASSLESS))
    scope.gives = TPU_GIVES_NOTHING;
  else if (tpu_decoder_is (decoder, TPU_FAMILY_WHOLE_PICTURE))
    scope.gives = TPU_GIVES_CLASSES;
  else if (plan->n_classes != 1)
    scope.first_class = plan->background == TPU_BACKGROUND_FIRST || tpu_label_is_background (first);
  return scope;
}

gboolean
tpu_decoder_check_input (const TpuDecoder *decoder, const TpuInputSettings *settings,
                         GError **error)
{
  if (tpu_input_check (&decoder->input, settings, error))
    return TRUE;
  g_prefix_error (error, "'%s' is refused. ", decoder->model);
  return FALSE;
}

void
tpu_decoder_get_spec (const TpuDecoder *decoder, const TpuInputSettings *settings,
                      TpuConvertSpec *spec)
{
  tpu_input_get_spec (&decoder->input, settings, spec);
}

gboolean
tpu_decoder_assumes_fit (const TpuDecoder *decoder)
{
  return decoder->input.fit_assumed;
}

GPtrArray *
tpu_decoder_get_notes (const TpuDecoder *decoder, const TpuInputSettings *settings)
{
  GPtrArray *notes = tpu_notes_new ();

  tpu_input_add_notes (&decoder->input, settings, notes);
  for (guint i = 0; i < decoder->plan.notes->len; i++) {
    const TpuNote *note = decoder->plan.notes->pdata[i];

    tpu_notes_add (notes, note->warning, "%s", note->text);
  }
  return notes;
}
