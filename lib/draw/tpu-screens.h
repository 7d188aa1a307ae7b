/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The fixed areas to hide, as stencils for a frame. For one thread at a time. */

#pragma once

#include "result/tpu-zones.h"
#include "tpu-canvas.h"

G_BEGIN_DECLS

/* It starts zeroed. The fields are read-only. */
typedef struct {
  GArray *stencils; /* (nullable): TpuStencil; NULL if there are no areas */
  TpuZones *areas;  /* (nullable): what they were made from */
  guint width, height;
  guint first_width, first_height; /* of the first frame since @areas were given */
} TpuScreens;

void tpu_screens_clear (TpuScreens *screens);

/* Fits @screens to @areas (nullable) in a frame of this size. Once the size has changed, it is not
 * known which one pixels were meant for, so the areas are covered both as given and scaled.
 * Returns: FALSE if an area lies outside the first frame, in which case nothing may be shown */
gboolean tpu_screens_update (TpuScreens *screens, TpuZones *areas, guint width, guint height,
                             GError **error);

/* Whether a screen covers @point. */
gboolean tpu_screens_cover (const TpuScreens *screens, TpuPoint point);

G_END_DECLS
