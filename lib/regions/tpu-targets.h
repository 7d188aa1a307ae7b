/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Which models can give the classes that a user has named. */

#pragma once

#include "result/tpu-class-filter.h"

G_BEGIN_DECLS

typedef struct {
  guint n_names;
  guint n_unmatched;      /* the names that no model can give */
  const gchar *unmatched; /* (nullable): the first of those; it belongs to the filter */
} TpuTargets;

/**
 * tpu_targets_find:
 * @models: an inference, of any status, for each of @n_models
 * @for_hiding: a model without labels may give any label, and a classifier's classes count. Its
 *   numbers do only where no model that gives places has them, and "all" never.
 * @can_match: (array length=n_models) (nullable): is set for each model that can give a name, and
 *   left alone for the others
 *
 * This reads all labels, so is not for every frame.
 */
TpuTargets tpu_targets_find (const TpuClassFilter *filter, const TpuInference *models,
                             guint n_models, gboolean for_hiding, gboolean *can_match);

/* Whether classes may come that none of @models lists, from another element or from zones. */
gboolean tpu_targets_are_open (const TpuInference *models, guint n_models);

G_END_DECLS
