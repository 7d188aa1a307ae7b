/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-selection.h"

#include "base/tpu-error.h"
#include "tpu-class-values.h"

#include <string.h>

/* In pixels: a box of just the limit is within it, whatever was rounded on the way. */
#define ROUNDING 0.01f

struct _TpuSelection {
  TpuClassFilter *classes;        /* (nullable) */
  GArray *values[TPU_N_CRITERIA]; /* (nullable): TpuClassValue, for thresholds and sizes */
  TpuZones *areas;
  guint width, height; /* of the frame that pixels refer to; 0 until it is resolved */
};

const gchar *
tpu_criterion_get_name (TpuCriterion criterion)
{
  static const gchar *const names[TPU_N_CRITERIA] = { "classes", "class-thresholds", "min-size",
                                                      "max-size", "ignore-areas" };

  return names[criterion];
}

TpuSelection *
tpu_selection_parse (const gchar *const texts[TPU_N_CRITERIA], GError **error)
{
  g_autoptr (TpuSelection) self = g_atomic_rc_box_new0 (TpuSelection);
  const gchar *classes = texts[TPU_CRITERION_CLASSES];

  self->classes = tpu_class_filter_new (classes);
  if (!self->classes && classes && classes[strspn (classes, " \t\r\n")]) {
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                         "classes= names no class. Give labels or class numbers, as in "
                         "'person,car', or leave it empty.");
    return NULL;
  }
  for (TpuCriterion i = TPU_CRITERION_THRESHOLDS; i <= TPU_CRITERION_MAX_SIZE; i++) {
    self->values[i] =
        i == TPU_CRITERION_THRESHOLDS
            ? tpu_class_values_parse_scores (tpu_criterion_get_name (i), texts[i], error)
            : tpu_class_values_parse_sizes (tpu_criterion_get_name (i), texts[i], error);
    if (!self->values[i])
      return NULL;
  }
  if (!(self->areas = tpu_zones_parse (texts[TPU_CRITERION_AREAS], error))) {
    g_prefix_error (error, "%s= is wrong. ", tpu_criterion_get_name (TPU_CRITERION_AREAS));
    return NULL;
  }
  return g_steal_pointer (&self);
}

TpuSelection *
tpu_selection_resolve (TpuSelection *selection, guint width, guint height)
{
  TpuSelection *self = g_atomic_rc_box_new0 (TpuSelection);

  self->classes = selection->classes ? tpu_class_filter_ref (selection->classes) : NULL;
  for (guint i = 0; i < TPU_N_CRITERIA; i++)
    self->values[i] = selection->values[i] ? g_array_ref (selection->values[i]) : NULL;
  self->areas = tpu_zones_resolve (selection->areas, width, height);
  self->width = width;
  self->height = height;
  return self;
}

TpuSelection *
tpu_selection_ref (TpuSelection *selection)
{
  return g_atomic_rc_box_acquire (selection);
}

static void
selection_clear (gpointer data)
{
  TpuSelection *self = data;

  g_clear_pointer (&self->classes, tpu_class_filter_unref);
  for (guint i = 0; i < TPU_N_CRITERIA; i++)
    g_clear_pointer (&self->values[i], g_array_unref);
  g_clear_pointer (&self->areas, tpu_zones_unref);
}

void
tpu_selection_unref (TpuSelection *selection)
{
  g_atomic_rc_box_release_full (selection, selection_clear);
}

gboolean
tpu_selection_has (const TpuSelection *selection, TpuCriterion criterion)
{
  if (criterion == TPU_CRITERION_CLASSES)
    return selection->classes && !tpu_selection_wants_class (selection, &(TpuClass){ .index = -1 });
  if (criterion == TPU_CRITERION_AREAS)
    return tpu_zones_get_count (selection->areas) > 0;
  return selection->values[criterion]->len > 0;
}

const TpuClassFilter *
tpu_selection_get_classes (const TpuSelection *selection, TpuCriterion criterion, guint index)
{
  const GArray *values = selection->values[criterion];

  if (criterion == TPU_CRITERION_CLASSES)
    return index == 0 && tpu_selection_has (selection, criterion) ? selection->classes : NULL;
  return values && index < values->len ? g_array_index (values, TpuClassValue, index).classes
                                       : NULL;
}

static gfloat
to_pixels (TpuLength length, guint side, gfloat unlimited)
{
  gfloat pixels = length.pixels + length.fraction * side;

  return pixels > 0 ? pixels : unlimited;
}

/* Returns: the least or the greatest width and height for @what, in pixels */
static TpuPoint
get_limit (const TpuSelection *self, TpuCriterion criterion, const TpuClass *what)
{
  const TpuClassValue *size = tpu_class_values_find (self->values[criterion], what);
  gfloat unlimited = criterion == TPU_CRITERION_MIN_SIZE ? 0 : G_MAXFLOAT;

  if (!size)
    return (TpuPoint){ unlimited, unlimited };
  return (TpuPoint){ to_pixels (size->width, self->width, unlimited),
                     to_pixels (size->height, self->height, unlimited) };
}

/* The class is the one called @name (nullable), or else any that has no size of its own. */
static gboolean
check_sizes (const TpuSelection *self, const gchar *name, GError **error)
{
  const TpuClass what = { .index = -1, .label = name };
  TpuPoint least = get_limit (self, TPU_CRITERION_MIN_SIZE, &what);
  TpuPoint most = get_limit (self, TPU_CRITERION_MAX_SIZE, &what);

  if (least.x <= MIN (most.x, self->width) && least.y <= MIN (most.y, self->height))
    return TRUE;
  g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
               "min-size= asks for %.0fx%.0f pixels, but max-size= and the frame allow only "
               "%.0fx%.0f, so no %s would ever be reported. Lower the one, or raise the other.",
               least.x, least.y, MIN (most.x, self->width), MIN (most.y, self->height),
               name ? name : "object");
  return FALSE;
}

gboolean
tpu_selection_check_frame (const TpuSelection *selection, GError **error)
{
  const TpuClassFilter *classes;

  for (TpuCriterion size = TPU_CRITERION_MIN_SIZE; size <= TPU_CRITERION_MAX_SIZE; size++) {
    for (guint i = 0; (classes = tpu_selection_get_classes (selection, size, i)); i++) {
      const GPtrArray *names = tpu_class_filter_get_names (classes);

      for (guint j = 0; j < names->len; j++) {
        if (!check_sizes (selection, names->pdata[j], error))
          return FALSE;
      }
    }
  }
  return check_sizes (selection, NULL, error) &&
         tpu_zones_check_frame (selection->areas, selection->width, selection->height, error);
}

gboolean
tpu_selection_wants_class (const TpuSelection *selection, const TpuClass *what)
{
  return !selection || !selection->classes || tpu_class_filter_admits (selection->classes, what);
}

gfloat
tpu_selection_get_threshold (const TpuSelection *selection, const TpuClass *what, gfloat usual)
{
  const TpuClassValue *own =
      selection ? tpu_class_values_find (selection->values[TPU_CRITERION_THRESHOLDS], what) : NULL;

  return own ? own->score : usual;
}

gfloat
tpu_selection_get_lowest_threshold (const TpuSelection *selection, gfloat usual)
{
  const GArray *values = selection ? selection->values[TPU_CRITERION_THRESHOLDS] : NULL;

  for (guint i = 0; values && i < values->len; i++)
    usual = MIN (usual, g_array_index (values, TpuClassValue, i).score);
  return usual;
}

gboolean
tpu_selection_wants_box (const TpuSelection *selection, const TpuClass *what, const TpuBox *box)
{
  TpuPoint least, most;
  TpuBox pixels;

  if (!selection)
    return TRUE;
  pixels = (TpuBox){ box->x * selection->width, box->y * selection->height,
                     box->width * selection->width, box->height * selection->height };
  least = get_limit (selection, TPU_CRITERION_MIN_SIZE, what);
  most = get_limit (selection, TPU_CRITERION_MAX_SIZE, what);
  if (pixels.width + ROUNDING < least.x || pixels.height + ROUNDING < least.y ||
      pixels.width - ROUNDING > most.x || pixels.height - ROUNDING > most.y)
    return FALSE;
  for (guint i = 0; i < tpu_zones_get_count (selection->areas); i++) {
    if (tpu_outline_holds (tpu_zones_get_outline (selection->areas, i),
                           tpu_box_get_anchor (&pixels, TPU_BOX_POINT_CENTER), selection->width,
                           selection->height))
      return FALSE;
  }
  return TRUE;
}

void
tpu_selection_apply (const TpuSelection *selection, TpuResults *results, guint first)
{
  GArray *objects = results->objects;

  if (!selection)
    return;
  for (guint i = objects->len; i-- > first;) {
    const TpuObject *object = &g_array_index (objects, TpuObject, i);
    const TpuFinding finding = tpu_results_make_finding (results, &object->what, &object->box);

    if (!tpu_selection_wants_class (selection, &object->what) ||
        !tpu_selection_wants_box (selection, &object->what, &finding.box))
      g_array_remove_index (objects, i);
  }
  for (guint i = first; i < objects->len; i++)
    g_array_index (objects, TpuObject, i).id = i;
}
