/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-places.h"

#include "tpu-shapes.h"

#include <math.h>

#define ZONE_COLOR 0xffffff
#define LINE_COLOR 0xffe000
/* In widths of a line. */
#define ARROW_LENGTH 9

static void
draw_arrow (const TpuSheet *sheet, const TpuOutline *line)
{
  TpuPoint a = line->points[line->n_points / 2 - 1], b = line->points[line->n_points / 2];
  TpuPoint foot = { (a.x + b.x) / 2, (a.y + b.y) / 2 }, along, tip, head[3];
  gfloat length = hypotf (b.x - a.x, b.y - a.y);

  if (length < 1)
    return;
  along = (TpuPoint){ (b.x - a.x) / length * ARROW_LENGTH * sheet->line,
                      (b.y - a.y) / length * ARROW_LENGTH * sheet->line };
  tip = (TpuPoint){ foot.x - along.y, foot.y + along.x };
  for (gint i = 0; i < 3; i++)
    head[i] = (TpuPoint){ tip.x + ((i - 1) * along.x + (i != 1) * along.y) / 3,
                          tip.y + ((i - 1) * along.y - (i != 1) * along.x) / 3 };
  tpu_draw_path (sheet->canvas, (TpuPoint[]){ foot, tip }, 2, sheet->line, LINE_COLOR);
  tpu_draw_path (sheet->canvas, head, 3, sheet->line, LINE_COLOR);
}

void
tpu_draw_places (const TpuSheet *sheet, const TpuResults *results)
{
  for (guint i = 0; i < tpu_zones_get_count (results->zones); i++) {
    const TpuOutline *zone = tpu_zones_get_outline (results->zones, i);
    const TpuPoint closing[] = { zone->points[zone->n_points - 1], zone->points[0] };

    tpu_draw_path (sheet->canvas, zone->points, zone->n_points, sheet->line, ZONE_COLOR);
    tpu_draw_path (sheet->canvas, closing, 2, sheet->line, ZONE_COLOR);
  }
  for (guint i = 0; i < tpu_zones_get_count (results->lines); i++) {
    const TpuOutline *line = tpu_zones_get_outline (results->lines, i);

    tpu_draw_path (sheet->canvas, line->points, line->n_points, sheet->line, LINE_COLOR);
    draw_arrow (sheet, line);
  }
}

/* Returns: (transfer full) (nullable) */
static gchar *
describe_count (const GArray *counts, const gchar *name, gboolean is_line)
{
  const gint index = tpu_counts_find (counts, name, is_line);
  const TpuCount *count;

  if (index < 0)
    return NULL;
  count = &g_array_index (counts, TpuCount, index);
  return is_line
             ? g_strdup_printf (": %" G_GUINT64_FORMAT " in, %" G_GUINT64_FORMAT " out", count->in,
                                count->out)
             : g_strdup_printf (": %u now, %" G_GUINT64_FORMAT " in all", count->inside, count->in);
}

void
tpu_draw_place_names (const TpuSheet *sheet, const TpuResults *results, gboolean with_counts)
{
  for (gboolean is_line = FALSE; is_line <= TRUE; is_line++) {
    const TpuZones *places = is_line ? results->lines : results->zones;

    for (guint i = 0; i < tpu_zones_get_count (places); i++) {
      const TpuOutline *place = tpu_zones_get_outline (places, i);
      g_autofree gchar *count =
          with_counts ? describe_count (results->counts, place->name, is_line) : NULL;

      tpu_sheet_draw_plate (sheet, (const gchar *[]){ place->name, count, NULL },
                            CLAMP (place->points[0].x, 0, sheet->canvas->width),
                            CLAMP (place->points[0].y, 0, sheet->canvas->height), TRUE,
                            is_line ? LINE_COLOR : ZONE_COLOR);
    }
  }
}
