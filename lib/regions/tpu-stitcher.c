/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-stitcher.h"

#include "tpu-rect.h"

#define MOST_CELLS_ACROSS 1024

typedef struct {
  TpuBox bounds;
  guint width, height;
  guint8 *cells;
  TpuClass classes[G_MAXUINT8 + 1]; /* by value, from 1 */
  guint n_classes;
} Stitcher;

/* Returns: (nullable) */
static const TpuMask *
get_map (const TpuSighting *sighting)
{
  const TpuSegment *segments =
      tpu_attributes_get_last (sighting->found->attributes, TPU_ATTRIBUTE_SEGMENTS, NULL);

  return segments ? &segments->mask : NULL;
}

/* Returns: 0 if there is no room for another class */
static guint8
find_value (Stitcher *stitcher, const TpuClass *what)
{
  for (guint value = 1; value <= stitcher->n_classes; value++) {
    if (stitcher->classes[value].index == what->index)
      return value;
  }
  if (stitcher->n_classes == G_MAXUINT8)
    return 0;
  stitcher->classes[++stitcher->n_classes] = *what;
  return stitcher->n_classes;
}

static guint
find_cell (gfloat position, gfloat start, gfloat length, guint count)
{
  return CLAMP ((position - start) * count / length, 0, count - 1);
}

static void
paint (Stitcher *stitcher, const TpuSighting *sighting)
{
  const TpuBox *bounds = &stitcher->bounds, *shown = &sighting->shown;
  guint n_segments;
  const TpuSegment *segments =
      tpu_attributes_get_last (sighting->found->attributes, TPU_ATTRIBUTE_SEGMENTS, &n_segments);
  const TpuMask *map = &segments->mask;
  const guint8 *from = g_bytes_get_data (map->cells, NULL);
  gfloat width = bounds->width / stitcher->width, height = bounds->height / stitcher->height;
  TpuRect part =
      tpu_rect_from_box (&(TpuBox){ (shown->x - bounds->x) / width, (shown->y - bounds->y) / height,
                                    shown->width / width, shown->height / height },
                         &(TpuRect){ 0, 0, stitcher->width, stitcher->height });
  guint8 values[G_MAXUINT8 + 1] = { 0 };

  for (guint i = 0; i < n_segments; i++)
    values[segments[i].value] = find_value (stitcher, &segments[i].what);
  for (guint y = part.y; y < part.y + part.height; y++) {
    const guint8 *row = from + map->width * find_cell (bounds->y + (y + 0.5f) * height, map->area.y,
                                                       map->area.height, map->height);

    for (guint x = part.x; x < part.x + part.width; x++) {
      guint8 value = values[row[find_cell (bounds->x + (x + 0.5f) * width, map->area.x,
                                           map->area.width, map->width)]];

      if (value)
        stitcher->cells[y * stitcher->width + x] = value;
    }
  }
}

static gint
compare_shares (gconstpointer a, gconstpointer b)
{
  return tpu_class_compare (&((const TpuSegment *) a)->what, &((const TpuSegment *) b)->what);
}

static void
add_segments (TpuResults *results, Stitcher *stitcher)
{
  gsize size = (gsize) stitcher->width * stitcher->height;
  g_autoptr (GBytes) cells = g_bytes_new_take (stitcher->cells, size);
  g_autoptr (GArray) segments = g_array_new (FALSE, FALSE, sizeof (TpuSegment));
  guint counts[G_MAXUINT8 + 1] = { 0 };

  for (gsize i = 0; i < size; i++)
    counts[stitcher->cells[i]]++;
  for (guint value = 1; value <= stitcher->n_classes; value++) {
    TpuSegment segment = { stitcher->classes[value],
                           { cells, stitcher->width, stitcher->height, stitcher->bounds },
                           value };

    if (counts[value] == 0)
      continue;
    segment.what.score = (gfloat) counts[value] / size;
    g_array_append_val (segments, segment);
  }
  g_array_sort (segments, compare_shares);
  tpu_attributes_add (&results->attributes,
                      tpu_attribute_new (TPU_ATTRIBUTE_SEGMENTS, stitcher->classes[1].model,
                                         segments->data, segments->len));
}

void
tpu_stitch_segments (TpuResults *results, const TpuSighting *sightings, guint count,
                     const TpuBox *bounds)
{
  gfloat across = 0, down = 0;
  g_autofree Stitcher *stitcher = NULL;

  /* The joined map is as fine as that of the finest view. */
  for (guint i = 0; i < count; i++) {
    const TpuMask *map = get_map (&sightings[i]);

    if (map) {
      across = MAX (across, map->width * bounds->width / map->area.width);
      down = MAX (down, map->height * bounds->height / map->area.height);
    }
  }
  if (across == 0)
    return;

  stitcher = g_new0 (Stitcher, 1);
  stitcher->bounds = *bounds;
  stitcher->width = CLAMP (across, 1, MIN (bounds->width, MOST_CELLS_ACROSS));
  stitcher->height = CLAMP (down, 1, MIN (bounds->height, MOST_CELLS_ACROSS));
  stitcher->cells = g_malloc0_n (stitcher->width, stitcher->height);
  for (guint i = 0; i < count; i++) {
    if (get_map (&sightings[i]))
      paint (stitcher, &sightings[i]);
  }
  add_segments (results, stitcher);
}
