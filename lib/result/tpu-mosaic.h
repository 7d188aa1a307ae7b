/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Joins the results of several cameras whose pictures are tiles of one frame. */

#pragma once

#include "tpu-results.h"

G_BEGIN_DECLS

/**
 * tpu_mosaic_join:
 * @others: the results of the first @n_tiles tiles
 * @tile: those of the next, in the same frame. They are not shared, and are changed: their tracks
 *   and models get numbers and names that @others do not use.
 *
 * Returns: (transfer full): the results of all
 */
TpuResults *tpu_mosaic_join (const TpuResults *others, guint n_tiles, TpuResults *tile);

G_END_DECLS
