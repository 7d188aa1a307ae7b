/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A model of a scene's background, on a coarse grid of luma, which tells what has changed. */

#pragma once

#include "convert/tpu-convert.h"

G_BEGIN_DECLS

/* For one thread at a time. */
typedef struct _TpuMotion TpuMotion;

/* A byte for each cell, in rows, which is 1 where the picture has just changed. */
typedef struct {
  guint8 *cells;
  guint columns, rows;
} TpuMotionMap;

/* Returns: (transfer full): a model for pictures of @width by @height, which has seen none */
TpuMotion *tpu_motion_new (guint width, guint height);
void tpu_motion_free (TpuMotion *motion);

/* Has each cell be the mean of all its pixels, not of a few. That takes longer, but an encoder's
 * changing errors at sharp edges are not taken for movement. Call it before the first update. */
void tpu_motion_read_all_pixels (TpuMotion *motion);

/**
 * tpu_motion_update:
 * @region: the picture's place in @image
 * @threshold: the least change of brightness, of 255; noise raises it
 * @time: nanoseconds; it only rises
 * @map: (out): the caller's to change, until the next call
 *
 * Returns: %FALSE, without @map, if this is another scene: the first, or one in another light
 */
gboolean tpu_motion_update (TpuMotion *motion, const TpuImage *image, const TpuRect *region,
                            guint threshold, gint64 time, TpuMotionMap *map);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuMotion, tpu_motion_free)

G_END_DECLS
