/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-clusters.h"

#include "tpu-rect.h"

#include <string.h>

/* Cells are first gathered in squares of this many a side, which bounds the pairs to compare. */
#define BLOCK 16
/* Only a part of a thing may have moved, so this share of the least region is added each side. */
#define MARGIN 0.1f

typedef struct {
  TpuBox bounds;
  gfloat width, height;
} Frame;

static TpuBox
add_margin (const Frame *frame, const TpuBox *box)
{
  gfloat x = MARGIN * frame->width, y = MARGIN * frame->height;

  return (TpuBox){ box->x - x, box->y - y, box->width + 2 * x, box->height + 2 * y };
}

/* Returns: the region that would show @moved */
static TpuBox
surround (const Frame *frame, const TpuBox *moved)
{
  const TpuBox *bounds = &frame->bounds;
  TpuBox grown = add_margin (frame, moved), box = tpu_box_intersect (&grown, bounds);
  gfloat scale = MAX (MAX (box.width / frame->width, box.height / frame->height), 1);
  gfloat width = MIN (frame->width * scale, bounds->width);
  gfloat height = MIN (frame->height * scale, bounds->height);

  return (TpuBox){
    CLAMP (box.x + (box.width - width) / 2, bounds->x, bounds->x + bounds->width - width),
    CLAMP (box.y + (box.height - height) / 2, bounds->y, bounds->y + bounds->height - height),
    width, height
  };
}

static void
add_block (GArray *boxes, const TpuMotionMap *map, const TpuBox *bounds, guint left, guint top)
{
  gfloat width = bounds->width / map->columns, height = bounds->height / map->rows;
  guint length = MIN (BLOCK, map->columns - left);
  TpuBox box = { 0 };

  for (guint y = top; y < MIN (top + BLOCK, map->rows); y++) {
    const guint8 *row = map->cells + y * map->columns;
    const guint8 *first = memchr (row + left, 1, length);
    TpuBox run;

    if (!first)
      continue;
    run =
        (TpuBox){ bounds->x + (first - row) * width, bounds->y + y * height,
                  ((const guint8 *) memrchr (row + left, 1, length) - first + 1) * width, height };
    box = box.width > 0 ? tpu_box_join (&box, &run) : run;
  }
  if (box.width > 0)
    g_array_append_val (boxes, box);
}

/* Returns: the area of one region for both, over that of one for each; 0 if they are one thing */
static gfloat
get_joining_cost (const Frame *frame, const TpuBox *a, const TpuBox *b)
{
  TpuBox both = tpu_box_join (a, b), near = add_margin (frame, a);

  if (tpu_box_area (tpu_box_intersect (&near, b)) > 0)
    return 0;
  return tpu_box_area (surround (frame, &both)) /
         (tpu_box_area (surround (frame, a)) + tpu_box_area (surround (frame, b)));
}

/* Joins the two that suit each other best, if that costs nothing or @must. */
static gboolean
join_two (const Frame *frame, GArray *boxes, gboolean must)
{
  TpuBox *list = (TpuBox *) boxes->data;
  gfloat least = must ? G_MAXFLOAT : 1;
  guint kept = 0, gone = 0;

  for (guint i = 0; i < boxes->len && least > 0; i++) {
    for (guint j = i + 1; j < boxes->len && least > 0; j++) {
      gfloat cost = get_joining_cost (frame, &list[i], &list[j]);

      if (cost <= least) {
        least = cost;
        kept = i;
        gone = j;
      }
    }
  }
  if (gone == 0)
    return FALSE;
  list[kept] = tpu_box_join (&list[kept], &list[gone]);
  g_array_remove_index (boxes, gone);
  return TRUE;
}

GArray *
tpu_clusters_find (const TpuMotionMap *map, const TpuBox *bounds, gfloat least_width,
                   gfloat least_height, guint most)
{
  const Frame frame = { *bounds, least_width, least_height };
  GArray *boxes = g_array_new (FALSE, FALSE, sizeof (TpuBox));
  TpuBox *list;

  for (guint top = 0; top < map->rows; top += BLOCK) {
    for (guint left = 0; left < map->columns; left += BLOCK)
      add_block (boxes, map, bounds, left, top);
  }
  list = (TpuBox *) boxes->data;
  for (; most == 1 && boxes->len > 1; g_array_set_size (boxes, boxes->len - 1))
    list[0] = tpu_box_join (&list[0], &list[boxes->len - 1]);
  while (join_two (&frame, boxes, boxes->len > most))
    continue;
  for (guint i = 0; i < boxes->len; i++)
    list[i] = surround (&frame, &list[i]);
  return boxes;
}
