/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Shows a map of numbers as colours, from dark blue for its lowest to yellow for its highest. */

#pragma once

#include "tpu-canvas.h"

G_BEGIN_DECLS

/* Draws @map within @bounds, but for the TpuBox in @left_out (nullable). */
void tpu_draw_color_map (const TpuCanvas *canvas, const TpuMap *map, const TpuBox *bounds,
                         const GArray *left_out);

G_END_DECLS
