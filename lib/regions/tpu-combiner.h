/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Makes one frame's results of what was found in its regions, and of what still holds from earlier
 * frames: the classes of a track, and the objects where nothing has moved. */

#pragma once

#include "tpu-chooser.h"

G_BEGIN_DECLS

/* For one thread at a time. */
typedef struct _TpuCombiner TpuCombiner;

TpuCombiner *tpu_combiner_new (void);
void tpu_combiner_free (TpuCombiner *combiner);

/**
 * tpu_combiner_add:
 * @model: interned
 * @found: a TpuResults for each region of @chosen, in pixels of the frame
 * @results: where they go. For regions=objects it has the objects that @chosen was made from,
 *   unless @is_late.
 * @is_late: @results are those of a later frame than @chosen
 */
void tpu_combiner_add (TpuCombiner *combiner, const TpuRegionSet *chosen, const gchar *model,
                       GPtrArray *found, TpuResults *results, gboolean is_late);

/* For every frame, inferred or not, after any tpu_combiner_add(): gives tracks their classes,
 * objects their zones, and the frame's own inference, the last in @results, its `skip`. */
void tpu_combiner_finish (TpuCombiner *combiner, const TpuRegionSet *chosen, TpuResults *results);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuCombiner, tpu_combiner_free)

G_END_DECLS
