/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Finds the object that a region or a detection stands for, though a scaler or a tracker may have
 * moved one of the two a little. Not installed. */

#pragma once

#include "gsttpuview-private.h"

G_BEGIN_DECLS

typedef struct _TpuMatcher TpuMatcher;

/* @results must outlive it. Objects that are added to them later are never found. */
TpuMatcher *tpu_matcher_new (const TpuResults *results);
void tpu_matcher_free (TpuMatcher *matcher);

/**
 * tpu_matcher_take:
 * @imported: whether to look only at what other elements saw in this frame
 *
 * Returns: the id of the object with @label that overlaps @box most, or -1. Each is found once.
 */
gint tpu_matcher_take (TpuMatcher *matcher, GQuark label, const TpuBox *box, gboolean imported);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuMatcher, tpu_matcher_free)

G_END_DECLS
