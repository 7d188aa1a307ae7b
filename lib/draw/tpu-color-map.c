/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The canvas paints one colour at a time. So each colour of the scale is painted in turn, as
 * strongly as makes the layers add up to a blend of the two that a value lies between. */

#include "tpu-color-map.h"

#include <math.h>
#include <string.h>

#define OPACITY 0.7f
/* Even, so that no two bands share a chroma sample. */
#define BAND_ROWS 16
/* Values become the levels below this one, which stands for none. */
#define NO_LEVEL 255

#define N_COLORS 4
static const TpuColor scale[N_COLORS] = { 0x100880, 0xb02890, 0xf88838, 0xf0f820 };

/* The cover of each colour, for each level. */
typedef struct {
  guint8 of[N_COLORS][NO_LEVEL + 1];
} Covers;

static void
find_covers (Covers *covers)
{
  memset (covers, 0, sizeof *covers);
  for (guint level = 0; level < NO_LEVEL; level++) {
    gfloat place = (gfloat) level * (N_COLORS - 1) / NO_LEVEL;
    guint lower = (guint) place;
    gfloat upper_cover = OPACITY * (place - lower);

    covers->of[lower][level] = lroundf (255 * (OPACITY - upper_cover) / (1 - upper_cover));
    covers->of[lower + 1][level] = lroundf (255 * upper_cover);
  }
}

static guint
find_cell (gint pixel, gfloat start, gfloat length, guint count)
{
  return CLAMP ((pixel + 0.5f - start) * count / length, 0, count - 1);
}

/* Writes the level of each pixel of @band. Each takes its nearest cell, since a blend would bring
 * in cells from what is left out. */
static void
find_levels (const TpuMap *map, const TpuStencil *band, const guint *columns, guint8 *levels)
{
  const gfloat *cells = g_bytes_get_data (map->cells, NULL);
  const gdouble gain = map->max > map->min ? (NO_LEVEL - 1) / ((gdouble) map->max - map->min) : 0;

  for (gint y = 0; y < band->height; y++, levels += band->width) {
    gsize row = find_cell (band->y + y, map->area.y, map->area.height, map->height);

    for (gint x = 0; x < band->width; x++) {
      gdouble value = cells[row * map->width + columns[x]];

      levels[x] = isfinite (value) ? (guint8) ((value - map->min) * gain) : NO_LEVEL;
    }
  }
}

static void
leave_out (const TpuStencil *band, const TpuBox *box, guint8 *levels)
{
  gint left = CLAMP (floorf (box->x) - band->x, 0, band->width);
  gint right = CLAMP (ceilf (box->x + box->width) - band->x, left, band->width);
  gint bottom = CLAMP (ceilf (box->y + box->height) - band->y, 0, band->height);

  for (gint y = CLAMP (floorf (box->y) - band->y, 0, band->height); y < bottom; y++)
    memset (levels + (gsize) y * band->width + left, NO_LEVEL, right - left);
}

static void
paint_levels (const TpuCanvas *canvas, TpuStencil band, const Covers *covers, const guint8 *levels,
              guint8 *alpha)
{
  band.alpha = alpha;
  for (guint color = 0; color < N_COLORS; color++) {
    guint any = 0;

    for (gint i = 0; i < band.width * band.height; i++)
      any |= alpha[i] = covers->of[color][levels[i]];
    if (any)
      tpu_canvas_paint (canvas, &band, scale[color]);
  }
}

void
tpu_draw_color_map (const TpuCanvas *canvas, const TpuMap *map, const TpuBox *bounds,
                    const GArray *left_out)
{
  const TpuBox within = tpu_box_intersect (bounds, &map->area);
  const TpuBox shown =
      tpu_box_intersect (&within, &(TpuBox){ 0, 0, canvas->width, canvas->height });
  g_autofree guint *columns = NULL;
  g_autofree guint8 *levels = NULL, *alpha = NULL;
  TpuStencil band = { 0 };
  Covers covers;
  gint bottom;

  if (!(shown.width >= 1 && shown.height >= 1))
    return;
  band.x = lroundf (shown.x);
  band.stride = band.width = lroundf (shown.x + shown.width) - band.x;
  bottom = lroundf (shown.y + shown.height);
  columns = g_new (guint, band.width);
  levels = g_malloc_n (band.width, BAND_ROWS);
  alpha = g_malloc_n (band.width, BAND_ROWS);
  for (gint x = 0; x < band.width; x++)
    columns[x] = find_cell (band.x + x, map->area.x, map->area.width, map->width);
  find_covers (&covers);

  for (band.y = lroundf (shown.y); band.y < bottom; band.y += band.height) {
    band.height = MIN (BAND_ROWS - band.y % BAND_ROWS, bottom - band.y);
    find_levels (map, &band, columns, levels);
    for (guint i = 0; left_out && i < left_out->len; i++)
      leave_out (&band, &g_array_index (left_out, TpuBox, i), levels);
    paint_levels (canvas, band, &covers, levels, alpha);
  }
}
