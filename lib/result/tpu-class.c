/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-class.h"

#include <string.h>

/* One block of memory: the text of the labels follows @names. */
struct _TpuLabelSet {
  guint count;
  gboolean is_of_one_class; /* made by tpu_class_new() */
  const gchar *names[];
};

TpuLabelSet *
tpu_label_set_new (const gchar *const *names, guint count)
{
  gsize size = sizeof (TpuLabelSet) + count * sizeof (gchar *);
  TpuLabelSet *set;
  gchar *text;

  for (guint i = 0; i < count; i++)
    size += names[i] ? strlen (names[i]) + 1 : 0;
  set = g_atomic_rc_box_alloc0 (size);
  set->count = count;
  text = (gchar *) (set->names + count);
  for (guint i = 0; i < count; i++) {
    if (names[i]) {
      set->names[i] = text;
      text = g_stpcpy (text, names[i]) + 1;
    }
  }
  return set;
}

TpuLabelSet *
tpu_label_set_ref (TpuLabelSet *set)
{
  return set ? g_atomic_rc_box_acquire (set) : NULL;
}

void
tpu_label_set_unref (TpuLabelSet *set)
{
  if (set)
    g_atomic_rc_box_release (set);
}

guint
tpu_label_set_get_size (const TpuLabelSet *set)
{
  return set ? set->count : 0;
}

const gchar *
tpu_label_set_get (const TpuLabelSet *set, guint index)
{
  return index < tpu_label_set_get_size (set) ? set->names[index] : NULL;
}

TpuClass
tpu_class_new (const gchar *model, gint index, const gchar *label, gfloat score)
{
  g_autofree const gchar *valid = label ? g_utf8_make_valid (label, -1) : NULL;
  TpuClass what = { .model = model, .index = index, .score = score };

  if (valid) {
    what.labels = tpu_label_set_new (&valid, 1);
    what.labels->is_of_one_class = TRUE;
    what.label = what.labels->names[0];
  }
  return what;
}

TpuClass
tpu_class_copy (const TpuClass *what)
{
  tpu_label_set_ref (what->labels);
  return *what;
}

void
tpu_class_clear (TpuClass *what)
{
  what->label = NULL;
  g_clear_pointer (&what->labels, tpu_label_set_unref);
}

gboolean
tpu_class_has_own_label (const TpuClass *what)
{
  return what->labels && what->labels->is_of_one_class;
}

gint
tpu_class_compare (gconstpointer a, gconstpointer b)
{
  gfloat first = ((const TpuClass *) a)->score, second = ((const TpuClass *) b)->score;

  return (first < second) - (first > second);
}
