/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-targets.h"

#include "model/tpu-labels.h"

static gboolean
has_label (const TpuInference *model, const TpuClassFilter *name)
{
  for (guint i = 0; i < tpu_label_set_get_size (model->labels); i++) {
    const gchar *label = tpu_label_set_get (model->labels, i);

    if (label && !(model->scope.gives == TPU_GIVES_PLACES && tpu_label_is_background (label)) &&
        tpu_class_filter_admits (name, &(TpuClass){ .index = -1, .label = label }))
      return TRUE;
  }
  return FALSE;
}

static gboolean
has_number (const TpuScope *scope, const TpuClassFilter *name)
{
  return tpu_class_filter_admits_number (name, scope->first_class,
                                         scope->n_classes > 0 ? scope->n_classes : G_MAXUINT);
}

/* Returns: whether any model can give @name */
static gboolean
match_name (const TpuClassFilter *name, const TpuInference *models, guint n_models,
            gboolean for_hiding, gboolean *can_match)
{
  const TpuClass unlabelled = { .index = G_MAXINT };
  gboolean is_all = tpu_class_filter_admits (name, &unlabelled);
  gboolean is_word = tpu_class_filter_is_unsure (name, &unlabelled);
  gboolean is_placed = FALSE, is_classified = FALSE;

  for (guint i = 0; i < n_models; i++) {
    const TpuInference *model = &models[i];

    if (model->scope.gives == TPU_GIVES_PLACES &&
        (is_all || (for_hiding && is_word && tpu_label_set_get_size (model->labels) == 0) ||
         has_number (&model->scope, name) || has_label (model, name)))
      is_placed = can_match[i] = TRUE;
  }
  for (guint i = 0; for_hiding && !is_all && i < n_models; i++) {
    const TpuInference *model = &models[i];

    if (model->scope.gives == TPU_GIVES_CLASSES &&
        (has_label (model, name) || (!is_placed && has_number (&model->scope, name))))
      is_classified = can_match[i] = TRUE;
  }
  return is_placed || is_classified;
}

TpuTargets
tpu_targets_find (const TpuClassFilter *filter, const TpuInference *models, guint n_models,
                  gboolean for_hiding, gboolean *can_match)
{
  const GPtrArray *names = tpu_class_filter_get_names (filter);
  g_autofree gboolean *unused = g_new (gboolean, n_models);
  TpuTargets targets = { .n_names = names->len };

  for (guint i = 0; i < names->len; i++) {
    g_autoptr (TpuClassFilter) name = tpu_class_filter_new (names->pdata[i]);

    if (!match_name (name, models, n_models, for_hiding, can_match ? can_match : unused) &&
        targets.n_unmatched++ == 0)
      targets.unmatched = names->pdata[i];
  }
  return targets;
}

gboolean
tpu_targets_are_open (const TpuInference *models, guint n_models)
{
  for (guint i = 0; i < n_models; i++) {
    if (models[i].scope.is_open)
      return TRUE;
  }
  return n_models == 0 || models[0].scope.crops;
}
