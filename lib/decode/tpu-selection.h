/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Which of a model's results the user wants: by class, score, size and place. Immutable and
 * reference-counted, so any thread may use it. docs/filters.md has the syntax. */

#pragma once

#include "result/tpu-class-filter.h"
#include "result/tpu-zones.h"

G_BEGIN_DECLS

typedef enum {
  TPU_CRITERION_CLASSES,
  TPU_CRITERION_THRESHOLDS,
  TPU_CRITERION_MIN_SIZE, /* this and those after it are about boxes */
  TPU_CRITERION_MAX_SIZE,
  TPU_CRITERION_AREAS,
  TPU_N_CRITERIA,
} TpuCriterion;

typedef struct _TpuSelection TpuSelection;

/* Returns: (transfer none): the name of the property, and of the option, that gives @criterion */
const gchar *tpu_criterion_get_name (TpuCriterion criterion);

/* @texts has the value of each criterion, or NULL. Returns: (transfer full) (nullable): NULL, with
 * a %TPU_ERROR that shows the right form, if one is wrong */
TpuSelection *tpu_selection_parse (const gchar *const texts[TPU_N_CRITERIA], GError **error);

/* Returns: (transfer full): @selection, with its pixels taken as those of a frame of this size.
 * Only such a selection can judge boxes. */
TpuSelection *tpu_selection_resolve (TpuSelection *selection, guint width, guint height);

TpuSelection *tpu_selection_ref (TpuSelection *selection);
void tpu_selection_unref (TpuSelection *selection);

/* Whether @criterion was given. */
gboolean tpu_selection_has (const TpuSelection *selection, TpuCriterion criterion);

/* Returns: (transfer none) (nullable): list @index of the classes that @criterion names; NULL after
 * the last */
const TpuClassFilter *tpu_selection_get_classes (const TpuSelection *selection,
                                                 TpuCriterion criterion, guint index);

/* Fails, saying why, if an area lies outside the frame that @selection was resolved for, or if its
 * sizes leave no object there. */
gboolean tpu_selection_check_frame (const TpuSelection *selection, GError **error);

/* The rest accept NULL for @selection, which wants everything. */

gboolean tpu_selection_wants_class (const TpuSelection *selection, const TpuClass *what);

/* Returns: the least score to report for the class of @what; @usual unless it has its own */
gfloat tpu_selection_get_threshold (const TpuSelection *selection, const TpuClass *what,
                                    gfloat usual);

/* Returns: the lowest of @usual and the classes' thresholds */
gfloat tpu_selection_get_lowest_threshold (const TpuSelection *selection, gfloat usual);

/* Whether the size and the place of @box, in fractions of the frame, are wanted for @what. */
gboolean tpu_selection_wants_box (const TpuSelection *selection, const TpuClass *what,
                                  const TpuBox *box);

/* Removes the objects from number @first on whose class or box is not wanted. None of those may be
 * a parent. */
void tpu_selection_apply (const TpuSelection *selection, TpuResults *results, guint first);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuSelection, tpu_selection_unref)

G_END_DECLS
