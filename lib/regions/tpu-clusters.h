/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* From the cells that have changed to a few regions that cover them. */

#pragma once

#include "result/tpu-results.h"
#include "tpu-motion.h"

G_BEGIN_DECLS

/**
 * tpu_clusters_find:
 * @map: stretched over @bounds
 * @least_width: with @least_height, the model's input in pixels of the frame. No region is smaller
 *   or of another shape unless @bounds is, since that would not save any time.
 *
 * Returns: (transfer full): up to @most TpuBox within @bounds; none if no cell is marked
 */
GArray *tpu_clusters_find (const TpuMotionMap *map, const TpuBox *bounds, gfloat least_width,
                           gfloat least_height, guint most);

G_END_DECLS
