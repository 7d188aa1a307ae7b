/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What the files of GstTpuEditor share. Not installed. */

#pragma once

#include "gsttpu-private.h"

G_BEGIN_DECLS

/* In bytes: a label, or the name of a model, a keypoint or values. */
#define TPU_LONGEST_NAME 1024

struct _GstTpuEditor {
  GObject parent;
  const gchar *model;   /* interned */
  TpuResults *attached; /* (owned) (nullable): what the buffer had, to notice a change */
  GstVideoInfo info;
  GstTpuMeta before; /* owns its results, which never change */
  /* (owned) (nullable): the results with the changes, made at the first change. A removed object
   * keeps its place, with an empty box. */
  TpuResults *results;
  GHashTable *changed; /* the ids of the objects that have a new box or class */
  guint n_removed;
  gboolean has_searched;
};

/* Returns: (transfer none): the results to be changed */
TpuResults *tpu_editor_get_results (GstTpuEditor *editor);

/* Returns: (transfer none) (nullable): object @id, to be changed */
TpuObject *tpu_editor_find_object (GstTpuEditor *editor, gint id, GError **error);

/* Each of these returns whether an argument is good. @what names it in the message. */
gboolean tpu_editor_check_text (const gchar *what, const gchar *text, gsize longest,
                                GError **error);
gboolean tpu_editor_check_score (gfloat score, GError **error);
gboolean tpu_editor_check_class (const gchar *label, gint index, gfloat score, GError **error);
gboolean tpu_editor_check_point (gfloat x, gfloat y, GError **error);
gboolean tpu_editor_check_box (const TpuBox *box, GError **error);

/* Sets @error. Returns: FALSE */
gboolean tpu_editor_refuse (GError **error, GstTpuEditorError code, const gchar *format, ...)
    G_GNUC_PRINTF (3, 4);

G_END_DECLS
