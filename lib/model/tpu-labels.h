/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Lists of class names, and how they line up with a model's classes. */

#pragma once

#include "tpu-model-limits.h"

#include <glib.h>

G_BEGIN_DECLS

#define TPU_MAX_LABEL_SIZE 1024

typedef struct {
  gchar *origin;      /* for messages: "'coco.txt'", "the model's metadata" */
  GPtrArray *names;   /* owned strings, by row or id; NULL in the gaps */
  GPtrArray *by_line; /* (nullable): the same strings, with a gap for each blank line */
  gboolean numbered;  /* the file gave the ids */
} TpuLabels;

/* What a model's class 0 is. */
typedef enum {
  TPU_BACKGROUND_NONE,   /* a class like the others */
  TPU_BACKGROUND_FIRST,  /* the background */
  TPU_BACKGROUND_LIKELY, /* the background, if a list is one name short */
} TpuBackground;

void tpu_labels_free (TpuLabels *labels);

/* Returns: the rows or ids of @labels, and 0 for NULL */
guint tpu_labels_count (const TpuLabels *labels);

/* Whether @name is one of the usual names for "no object". */
gboolean tpu_label_is_background (const gchar *name);

/**
 * tpu_labels_fit:
 * @n_classes: the model's, counting its background; 0 if it does not tell
 * @remark: (out) (transfer full) (nullable): what had to be assumed
 * @error: gives both counts
 *
 * Returns: (transfer container) (nullable): the names in @labels by the model's class, with NULL in
 *   the gaps
 */
GPtrArray *tpu_labels_fit (const TpuLabels *labels, guint n_classes, TpuBackground background,
                           gchar **remark, GError **error);

/* As tpu_labels_fit(), where class n is known to be row or id n + @offset. Never fails. */
GPtrArray *tpu_labels_shift (const TpuLabels *labels, gint offset);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuLabels, tpu_labels_free)

G_END_DECLS
