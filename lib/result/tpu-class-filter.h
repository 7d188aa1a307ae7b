/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The classes that a user chose, by label or by number. Immutable and reference-counted, so any
 * thread may use it. */

#pragma once

#include "tpu-results.h"

G_BEGIN_DECLS

typedef struct _TpuClassFilter TpuClassFilter;

/**
 * tpu_class_filter_new:
 * @text: (nullable): labels in any letter case, class numbers or "all", with commas, semicolons or
 *   line ends between them
 *
 * Returns: (transfer full) (nullable): %NULL if @text names nothing
 */
TpuClassFilter *tpu_class_filter_new (const gchar *text);
TpuClassFilter *tpu_class_filter_ref (TpuClassFilter *filter);
void tpu_class_filter_unref (TpuClassFilter *filter);

/* Returns: (transfer none): what @filter was made from, interned */
const gchar *tpu_class_filter_get_text (const TpuClassFilter *filter);

/* Returns: (transfer none): the text of each item of the list */
const GPtrArray *tpu_class_filter_get_names (const TpuClassFilter *filter);

/* Whether @filter names a class number from @first to below @end. */
gboolean tpu_class_filter_admits_number (const TpuClassFilter *filter, guint first, guint end);

gboolean tpu_class_filter_admits (const TpuClassFilter *filter, const TpuClass *what);

/* Whether @what is not admitted, but lacks the label or the number that would rule it out. */
gboolean tpu_class_filter_is_unsure (const TpuClassFilter *filter, const TpuClass *what);

/* Whether @what is admitted, or may be for all that is known of it. */
static inline gboolean
tpu_class_filter_may_admit (const TpuClassFilter *filter, const TpuClass *what)
{
  return tpu_class_filter_admits (filter, what) || tpu_class_filter_is_unsure (filter, what);
}

/* Whether @filter (nullable) names labels, and is unsure of an object or a segment of @results. */
gboolean tpu_class_filter_lacks_labels (const TpuClassFilter *filter, const TpuResults *results);

/* Returns: (transfer none) (nullable): a name in @filter that is no label of the models behind
 * @results; NULL too if none of them has labels. It reads all labels, so is not for every frame. */
const gchar *tpu_class_filter_find_stranger (const TpuClassFilter *filter,
                                             const TpuResults *results);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuClassFilter, tpu_class_filter_unref)

G_END_DECLS
