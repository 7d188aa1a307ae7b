/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Between our objects and upstream's, which have a label quark and a box of whole pixels. */

#include "gsttpuview-private.h"

#include <math.h>

/* A quark is never freed, and an application can set any number of labels. */
#define MOST_OWN_LABELS 4096

static void
round_span (gfloat start, gfloat length, guint limit, gint *first, gint *count)
{
  glong low = lroundf (start), high = lroundf (start + length);

  *first = (gint) CLAMP (low, 0, MAX ((glong) limit - 1, 0));
  *count = (gint) MAX (MIN (high, (glong) limit) - *first, 1);
}

TpuPixelBox
tpu_view_round_box (const TpuResults *results, const TpuBox *box)
{
  TpuPixelBox pixels;

  round_span (box->x, box->width, results->width, &pixels.x, &pixels.width);
  round_span (box->y, box->height, results->height, &pixels.y, &pixels.height);
  return pixels;
}

static GQuark
get_own_label (const TpuClass *what)
{
  static gint n_made;
  GQuark label = g_quark_try_string (what->label);

  if (label)
    return label;
  if (g_atomic_int_get (&n_made) >= MOST_OWN_LABELS)
    return g_quark_from_string (what->model);
  g_atomic_int_inc (&n_made);
  return g_quark_from_string (what->label);
}

GQuark
tpu_view_get_label (const TpuClass *what)
{
  gchar number[16];

  if (tpu_class_has_own_label (what))
    return get_own_label (what);
  if (what->label)
    return g_quark_from_string (what->label);
  g_snprintf (number, sizeof number, "%d", what->index);
  return g_quark_from_string (number);
}

static const gchar *
import_label (GQuark label)
{
  const gchar *text = g_quark_to_string (label);
  g_autofree gchar *valid = NULL;

  if (!text || g_utf8_validate (text, -1, NULL))
    return text;
  valid = g_utf8_make_valid (text, -1);
  return g_intern_string (valid);
}

TpuClass
tpu_view_import_class (GQuark label, gdouble score)
{
  return (TpuClass){ g_intern_static_string (TPU_UPSTREAM_MODEL), -1, import_label (label),
                     score >= 0 && score < 1 ? (gfloat) score : 1, NULL };
}

gboolean
tpu_view_is_imported (const TpuClass *what)
{
  return what->index < 0 && g_strcmp0 (what->model, TPU_UPSTREAM_MODEL) == 0;
}

TpuObject *
tpu_view_import_object (TpuResults *results, const TpuClass *what, const TpuBox *box)
{
  const TpuBox frame = { 0, 0, results->width, results->height };
  TpuObject object = { .what = *what, .box = tpu_box_intersect (box, &frame) };

  if (object.box.width <= 0 || object.box.height <= 0)
    return NULL;
  tpu_results_add_object (results, &object);
  return &g_array_index (results->objects, TpuObject, object.id);
}
