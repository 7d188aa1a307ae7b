/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* One map of a frame's segments from those of several views. */

#pragma once

#include "tpu-seams.h"

G_BEGIN_DECLS

/* Adds a segment to @results for each class in @sightings, with its share of @bounds. Where views
 * overlap, a class covers the background, and a later view's an earlier one's. */
void tpu_stitch_segments (TpuResults *results, const TpuSighting *sightings, guint count,
                          const TpuBox *bounds);

G_END_DECLS
