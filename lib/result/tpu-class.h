/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A class that a model or an application gave to something, and the sets that hold the labels. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* The names of classes, by number. Immutable and reference-counted, so any thread may use it. */
typedef struct _TpuLabelSet TpuLabelSet;

/* Copies @names, which are UTF-8, with NULL for a class that has none. Returns: (transfer full) */
TpuLabelSet *tpu_label_set_new (const gchar *const *names, guint count);

/* Both accept NULL. */
TpuLabelSet *tpu_label_set_ref (TpuLabelSet *set);
void tpu_label_set_unref (TpuLabelSet *set);

/* @set may be NULL, which has no classes. */
guint tpu_label_set_get_size (const TpuLabelSet *set);

/* Returns: (transfer none) (nullable): the label of class @index, which lasts as long as @set */
const gchar *tpu_label_set_get (const TpuLabelSet *set, guint index);

/* A class that is part of results owns its reference to @labels. A plain copy of the structure only
 * borrows it. The fields are in the order of the JSON's, which initialisers follow. */
typedef struct {       // NOLINT(clang-analyzer-optin.performance.Padding)
  const gchar *model;  /* interned */
  gint index;          /* the model's own number for the class; negative if it has none */
  const gchar *label;  /* (nullable) */
  gfloat score;        /* 0..1 */
  TpuLabelSet *labels; /* (nullable): holds @label; NULL if that is never freed */
} TpuClass;

/* Returns: (transfer full): a class with its own copy of @label (nullable), made valid UTF-8.
 * @model is interned. */
TpuClass tpu_class_new (const gchar *model, gint index, const gchar *label, gfloat score);

/* Returns: (transfer full): @what, with a reference of its own */
TpuClass tpu_class_copy (const TpuClass *what);
void tpu_class_clear (TpuClass *what);

/* Whether @what is from tpu_class_new(). Such labels, unlike a model's, are unlimited in number. */
gboolean tpu_class_has_own_label (const TpuClass *what);

/* A GCompareFunc that puts the best TpuClass first. */
gint tpu_class_compare (gconstpointer a, gconstpointer b);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuLabelSet, tpu_label_set_unref)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TpuClass, tpu_class_clear)

G_END_DECLS
