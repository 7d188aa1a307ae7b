/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* How a vision model is read, and where each fact came from. */

#pragma once

#include "infer/tpu-vision-model.h"

G_BEGIN_DECLS

/* A key of a description. */
typedef struct {
  const gchar *group, *key;
  gchar *value;        /* (nullable): as a description has it; NULL for a model's own labels */
  const gchar *origin; /* "file", "description", "option" or "assumed"; NULL with no labels */
  /* (nullable): why a saved description must not state it: that would change how values are
   * rounded, or make a fact of a guess */
  const gchar *reservation;
} TpuAccountEntry;

/* Returns: (transfer full): a TpuAccountEntry for each key that applies, group by group */
GArray *tpu_account_new (const TpuDecoder *decoder, const TpuModelConfig *config);

/* Returns: (transfer none) (nullable) */
const TpuAccountEntry *tpu_account_find (const GArray *account, const gchar *key);

/**
 * tpu_account_to_description:
 * @account: (nullable): without one, the result is a form to fill in
 * @folder: (nullable): where it will be saved; labels in or below it get a relative path
 *
 * Returns: (transfer full): a description with which the model is read as it is now
 */
gchar *tpu_account_to_description (const GArray *account, const gchar *folder);

G_END_DECLS
