/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Draws zones and lines, with their names and counts. */

#pragma once

#include "result/tpu-results.h"
#include "tpu-sheet.h"

G_BEGIN_DECLS

/* Draws the edge of each zone, and each line with an arrow that points the way in. */
void tpu_draw_places (const TpuSheet *sheet, const TpuResults *results);

/* Writes beside each its name and, @with_counts, its counts. */
void tpu_draw_place_names (const TpuSheet *sheet, const TpuResults *results, gboolean with_counts);

G_END_DECLS
