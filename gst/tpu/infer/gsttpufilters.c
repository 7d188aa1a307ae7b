/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpufilters.h"

#include "gsttpuinferdebug.h"
#include "shared/gsttpumessages.h"
#include "shared/gsttpuproperties.h"

#include "base/tpu-error.h"
#include "regions/tpu-targets.h"

struct _GstTpuFilters {
  GstElement *element;

  /* Under the object lock. */
  gchar *texts[TPU_N_CRITERIA];
  TpuSelection *parsed; /* from @texts; NULL unless started */
  gboolean has_new_pixels;

  /* The pushing thread. */
  TpuSelection *source;   /* (nullable): the value of @parsed that @resolved was made from */
  TpuSelection *resolved; /* (nullable): NULL if it would want everything */
  guint width, height;    /* of the frame that pixels refer to; 0 for the next one */
  gconstpointer decoder;  /* the last that was checked, and only to be compared */
  TpuLabelSet *labels;    /* (nullable): of that decoder */
  gboolean has_passed;    /* a frame has gone on since the start */
};

void
gst_tpu_filters_install_properties (GObjectClass *klass, guint first_id)
{
  static const gchar *const words[TPU_N_CRITERIA][2] = {
    [TPU_CRITERION_CLASSES] = { "Classes", "Labels or class numbers to report, with commas "
                                           "between; by default all" },
    [TPU_CRITERION_THRESHOLDS] = { "Class thresholds",
                                   "The least score to report for some classes, as in "
                                   "'person: 0.6; car, truck: 0.4'" },
    [TPU_CRITERION_MIN_SIZE] = { "Minimum size",
                                 "The least width and height of a box to report, as in '20x40', "
                                 "'5%' or 'person: 20x40; car: 5%'" },
    [TPU_CRITERION_MAX_SIZE] = { "Maximum size", "The greatest width and height of a box to "
                                                 "report, written as min-size is" },
    [TPU_CRITERION_AREAS] = { "Areas to ignore",
                              "Rectangles or polygons, written as zones are; an object whose "
                              "centre is in one is not reported" },
  };

  for (TpuCriterion i = 0; i < TPU_N_CRITERIA; i++)
    g_object_class_install_property (klass, first_id + i,
                                     g_param_spec_string (tpu_criterion_get_name (i), words[i][0],
                                                          words[i][1], NULL,
                                                          GST_TPU_PARAM_PLAYING));
}

GstTpuFilters *
gst_tpu_filters_new (GstElement *element)
{
  GstTpuFilters *filters = g_new0 (GstTpuFilters, 1);

  filters->element = element;
  return filters;
}

void
gst_tpu_filters_free (GstTpuFilters *filters)
{
  gst_tpu_filters_stop (filters);
  for (guint i = 0; i < TPU_N_CRITERIA; i++)
    g_free (filters->texts[i]);
  g_free (filters);
}

/* With the object lock held. Leaves @parsed as it is if the texts are wrong. */
static gboolean
parse (GstTpuFilters *self, GError **error)
{
  TpuSelection *parsed = tpu_selection_parse ((const gchar *const *) self->texts, error);

  if (!parsed)
    return FALSE;
  g_clear_pointer (&self->parsed, tpu_selection_unref);
  self->parsed = parsed;
  return TRUE;
}

void
gst_tpu_filters_set (GstTpuFilters *filters, TpuCriterion criterion, const GValue *value)
{
  g_autoptr (GError) error = NULL;
  g_autofree gchar *old = NULL;

  GST_OBJECT_LOCK (filters->element);
  old = filters->texts[criterion];
  filters->texts[criterion] = g_value_dup_string (value);
  if (filters->parsed && !parse (filters, &error)) {
    g_free (filters->texts[criterion]);
    filters->texts[criterion] = g_steal_pointer (&old);
  } else if (criterion >= TPU_CRITERION_MIN_SIZE) {
    filters->has_new_pixels |= g_strcmp0 (old, filters->texts[criterion]) != 0;
  }
  GST_OBJECT_UNLOCK (filters->element);
  if (error)
    gst_tpu_post (filters->element, GST_MESSAGE_WARNING, error, "The old value stays.");
}

void
gst_tpu_filters_get (GstTpuFilters *filters, TpuCriterion criterion, GValue *value)
{
  GST_OBJECT_LOCK (filters->element);
  g_value_set_string (value, filters->texts[criterion]);
  GST_OBJECT_UNLOCK (filters->element);
}

/* Fails if @model cannot give all of the classes that @criterion names. Unless @is_strict, one of
 * `classes` is enough. */
static gboolean
check_names (const TpuSelection *selection, TpuCriterion criterion, const TpuVisionModel *model,
             gboolean is_strict, GError **error)
{
  const TpuInference giver = { .labels = tpu_decoder_get_labels (model->decoder),
                               .scope = tpu_decoder_get_scope (model->decoder) };
  const TpuClassFilter *classes;

  for (guint i = 0; (classes = tpu_selection_get_classes (selection, criterion, i)); i++) {
    /* tpu_targets_find() looks at a classifier's classes only when it is asked as for hiding. */
    const TpuTargets targets =
        tpu_targets_find (classes, &giver, 1, giver.scope.gives == TPU_GIVES_CLASSES, NULL);

    if (!targets.unmatched ||
        (!is_strict && criterion == TPU_CRITERION_CLASSES && targets.n_unmatched < targets.n_names))
      continue;
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                 "%s= names '%s', but '%s' cannot find that. Name a label or a class number that "
                 "gst-tpu inspect --json lists; if it lists no labels, set labels=.",
                 tpu_criterion_get_name (criterion), targets.unmatched, model->name);
    return FALSE;
  }
  return TRUE;
}

static gboolean
check_model (const TpuSelection *selection, const TpuVisionModel *model, gboolean is_strict,
             GError **error)
{
  const TpuScope scope = tpu_decoder_get_scope (model->decoder);
  const gboolean has_boxes = tpu_decoder_gives_boxes (model->decoder);

  for (TpuCriterion i = 0; i < TPU_N_CRITERIA; i++) {
    const gchar *lack = NULL;

    if (!tpu_selection_has (selection, i))
      continue;
    if (scope.is_open || scope.gives == TPU_GIVES_NOTHING)
      lack = "classes";
    else if (!has_boxes && i >= TPU_CRITERION_MIN_SIZE)
      lack = "boxes";
    else if (!has_boxes && i == TPU_CRITERION_THRESHOLDS && scope.gives == TPU_GIVES_PLACES)
      lack = "score for each class";
    if (lack) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                   "%s= can have no effect, since '%s' gives no %s with decoder=%s. Leave it "
                   "empty, or set it on a detector.",
                   tpu_criterion_get_name (i), model->name, lack,
                   tpu_decoder_get_family (model->decoder));
      return FALSE;
    }
    if (!check_names (selection, i, model, is_strict, error))
      return FALSE;
  }
  return TRUE;
}

gboolean
gst_tpu_filters_start (GstTpuFilters *filters, const TpuVisionModel *model, GError **error)
{
  g_autoptr (TpuSelection) parsed = NULL;

  GST_OBJECT_LOCK (filters->element);
  if (parse (filters, error))
    parsed = tpu_selection_ref (filters->parsed);
  GST_OBJECT_UNLOCK (filters->element);
  return parsed && (!model || check_model (parsed, model, FALSE, error));
}

void
gst_tpu_filters_stop (GstTpuFilters *filters)
{
  GST_OBJECT_LOCK (filters->element);
  g_clear_pointer (&filters->parsed, tpu_selection_unref);
  GST_OBJECT_UNLOCK (filters->element);
  g_clear_pointer (&filters->source, tpu_selection_unref);
  g_clear_pointer (&filters->resolved, tpu_selection_unref);
  g_clear_pointer (&filters->labels, tpu_label_set_unref);
  gst_tpu_filters_start_afresh (filters);
}

void
gst_tpu_filters_start_afresh (GstTpuFilters *filters)
{
  filters->has_passed = FALSE;
  filters->width = filters->height = 0;
}

/* Takes in the properties and the frame's size. Returns: whether @resolved has changed */
static gboolean
resolve (GstTpuFilters *self, guint width, guint height)
{
  gboolean is_new, is_empty = TRUE;

  GST_OBJECT_LOCK (self->element);
  if (self->has_new_pixels)
    self->width = self->height = 0;
  self->has_new_pixels = FALSE;
  is_new = self->parsed != self->source || self->width == 0;
  if (is_new) {
    g_clear_pointer (&self->source, tpu_selection_unref);
    self->source = tpu_selection_ref (self->parsed);
  }
  GST_OBJECT_UNLOCK (self->element);
  if (!is_new)
    return FALSE;

  if (self->width == 0) {
    self->width = width;
    self->height = height;
  }
  for (TpuCriterion i = 0; i < TPU_N_CRITERIA; i++)
    is_empty &= !tpu_selection_has (self->source, i);
  g_clear_pointer (&self->resolved, tpu_selection_unref);
  if (!is_empty) {
    GST_INFO_OBJECT (self->element, "Results are filtered, in pixels of %ux%u", self->width,
                     self->height);
    self->resolved = tpu_selection_resolve (self->source, self->width, self->height);
  }
  return TRUE;
}

/* Pictures have no frame rate. Each has a size of its own, and one that is too small for a filter
 * does not show that the filter is wrong. */
static gboolean
gets_pictures (GstTpuFilters *self)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (self->element, "sink");
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  gint frames, seconds;

  return caps &&
         gst_structure_get_fraction (gst_caps_get_structure (caps, 0), "framerate", &frames,
                                     &seconds) &&
         frames == 0;
}

/* Returns: FALSE if it has posted an error */
static gboolean
check (GstTpuFilters *self, const TpuVisionModel *model)
{
  g_autoptr (GError) error = NULL;

  if (!self->has_passed &&
      (!check_model (self->resolved, model, FALSE, &error) ||
       (!gets_pictures (self) && !tpu_selection_check_frame (self->resolved, &error)))) {
    gst_tpu_post (self->element, GST_MESSAGE_ERROR, error, NULL);
    return FALSE;
  }
  if (!check_model (self->resolved, model, TRUE, &error) ||
      !tpu_selection_check_frame (self->resolved, &error))
    gst_tpu_post (self->element, GST_MESSAGE_WARNING, error, NULL);
  return TRUE;
}

gboolean
gst_tpu_filters_prepare (GstTpuFilters *filters, const TpuVisionModel *model, guint width,
                         guint height, TpuSelection **selection)
{
  TpuLabelSet *labels = tpu_decoder_get_labels (model->decoder);

  if (resolve (filters, width, height) || !filters->has_passed ||
      model->decoder != filters->decoder || labels != filters->labels) {
    filters->decoder = model->decoder;
    tpu_label_set_unref (filters->labels);
    filters->labels = tpu_label_set_ref (labels);
    if (filters->resolved && !check (filters, model))
      return FALSE;
  }
  filters->has_passed = TRUE;
  *selection = filters->resolved;
  return TRUE;
}
