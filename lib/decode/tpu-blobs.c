/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-blobs.h"

#include <math.h>

/* The cells of one row, from @left up to @right. */
typedef struct {
  gint y, left, right;
} Run;

typedef struct {
  const gfloat *cells;
  gint width, height;
  gfloat cut;
  gint bottom;    /* the row after the present patch's last */
  guint8 *taken;  /* for each cell */
  Run *rows;      /* how far the present patch reaches in each row; empty outside it */
  GArray *queue;  /* Run: those whose neighbours have yet to be looked at */
  GArray *points; /* TpuPoint: the present patch's hull */
} Search;

static inline gboolean
is_free (const Search *search, gint x, gint y)
{
  gsize at = (gsize) y * search->width + x;

  return search->cells[at] > search->cut && !search->taken[at];
}

/* Adds the run that the free cell @x, @y lies in to the patch. */
static void
take_run (Search *search, gint x, gint y)
{
  Run run = { y, x, x }, *row = &search->rows[y];

  while (run.left > 0 && is_free (search, run.left - 1, y))
    run.left--;
  for (run.right = run.left; run.right < search->width && is_free (search, run.right, y);)
    search->taken[(gsize) y * search->width + run.right++] = TRUE;
  *row = row->right ? (Run){ y, MIN (row->left, run.left), MAX (row->right, run.right) } : run;
  search->bottom = MAX (search->bottom, y + 1);
  g_array_append_val (search->queue, run);
}

static void
take_patch (Search *search, gint x, gint top)
{
  search->bottom = top;
  take_run (search, x, top);
  while (search->queue->len > 0) {
    const Run run = g_array_index (search->queue, Run, search->queue->len - 1);

    g_array_set_size (search->queue, search->queue->len - 1);
    for (gint y = run.y - 1; y <= run.y + 1 && y < search->height; y += 2) {
      for (x = MAX (run.left - 1, 0); y >= 0 && x < MIN (run.right + 1, search->width); x++) {
        if (is_free (search, x, y))
          take_run (search, x, y);
      }
    }
  }
}

/* Adds @point to a clockwise hull, and drops those before it, after @first, that it puts inside. */
static void
extend_hull (GArray *hull, guint first, TpuPoint point)
{
  for (; hull->len >= first + 2; g_array_set_size (hull, hull->len - 1)) {
    const TpuPoint *a = &g_array_index (hull, TpuPoint, hull->len - 2), *b = a + 1;

    if ((b->x - a->x) * (point.y - b->y) > (b->y - a->y) * (point.x - b->x))
      break;
  }
  g_array_append_val (hull, point);
}

/* Goes down the right side of the patch, and up the left, through the outer corners of its cells.
 */
static void
find_hull (Search *search, gint top)
{
  const Run *rows = search->rows;
  const gint last = search->bottom - 1;
  guint n_right;

  g_array_set_size (search->points, 0);
  for (gint y = top; y <= last + 1; y++)
    extend_hull (search->points, 0,
                 (TpuPoint){ MAX (rows[MAX (y - 1, top)].right, rows[MIN (y, last)].right), y });
  n_right = search->points->len;
  for (gint y = last + 1; y >= top; y--)
    extend_hull (search->points, n_right,
                 (TpuPoint){ MIN (rows[MAX (y - 1, top)].left, rows[MIN (y, last)].left), y });
}

/* Returns: the least rectangle around @hull that has a side in the direction @x, @y */
static TpuBlob
enclose (const GArray *hull, gfloat x, gfloat y)
{
  const gfloat length = hypotf (x, y);
  TpuPoint along = fabsf (x) >= fabsf (y) ? (TpuPoint){ x, y } : (TpuPoint){ y, -x };
  TpuPoint low = { INFINITY, INFINITY }, high = { -INFINITY, -INFINITY }, middle;

  along = (TpuPoint){ fabsf (along.x) / length, along.y / copysignf (length, along.x) };
  for (guint i = 0; i < hull->len; i++) {
    const TpuPoint *point = &g_array_index (hull, TpuPoint, i);
    gfloat across = point->x * along.x + point->y * along.y;
    gfloat down = point->y * along.x - point->x * along.y;

    low = (TpuPoint){ MIN (low.x, across), MIN (low.y, down) };
    high = (TpuPoint){ MAX (high.x, across), MAX (high.y, down) };
  }
  middle = (TpuPoint){ (low.x + high.x) / 2, (low.y + high.y) / 2 };
  return (TpuBlob){
    { middle.x * along.x - middle.y * along.y, middle.x * along.y + middle.y * along.x },
    along,
    high.x - low.x,
    high.y - low.y,
  };
}

/* The least rectangle around a hull has a side on one of its edges. */
static TpuBlob
enclose_tightly (const GArray *hull)
{
  const TpuPoint *points = (const TpuPoint *) hull->data;
  TpuBlob best = enclose (hull, 1, 0);

  for (guint i = 1; i < hull->len; i++) {
    TpuBlob blob = enclose (hull, points[i].x - points[i - 1].x, points[i].y - points[i - 1].y);

    if (blob.width * blob.height < best.width * best.height)
      best = blob;
  }
  return best;
}

GArray *
tpu_blobs_find (const gfloat *cells, guint width, guint height, gfloat cut, guint least_side)
{
  GArray *blobs = g_array_new (FALSE, FALSE, sizeof (TpuBlob));
  g_autoptr (GArray) queue = g_array_new (FALSE, FALSE, sizeof (Run));
  g_autoptr (GArray) points = g_array_new (FALSE, FALSE, sizeof (TpuPoint));
  g_autofree guint8 *taken = g_malloc0_n (width, height);
  g_autofree Run *rows = g_new0 (Run, height);
  Search search = { cells, (gint) width, (gint) height, cut, 0, taken, rows, queue, points };

  for (gint top = 0; top < search.height; top++) {
    for (gint x = 0; x < search.width; x++) {
      if (!is_free (&search, x, top))
        continue;
      take_patch (&search, x, top);
      if (search.bottom - top >= (gint) least_side) {
        TpuBlob blob;

        find_hull (&search, top);
        blob = enclose_tightly (points);
        if (MIN (blob.width, blob.height) >= least_side)
          g_array_append_val (blobs, blob);
      }
      for (gint y = top; y < search.bottom; y++)
        rows[y].right = 0;
    }
  }
  return blobs;
}

gfloat
tpu_blob_get_mean (const TpuBlob *blob, const gfloat *cells, guint width, guint height)
{
  const TpuQuad corners = tpu_blob_get_corners (blob, 0);
  const TpuBox box = tpu_quad_get_box (&corners);
  const guint right = MIN (ceilf (box.x + box.width), width);
  const guint bottom = MIN (ceilf (box.y + box.height), height);
  gdouble sum = 0;
  guint count = 0;

  for (guint y = MAX (box.y, 0); y < bottom; y++) {
    for (guint x = MAX (box.x, 0); x < right; x++) {
      const TpuPoint away = { x + 0.5f - blob->centre.x, y + 0.5f - blob->centre.y };

      if (2 * fabsf (away.x * blob->along.x + away.y * blob->along.y) <= blob->width &&
          2 * fabsf (away.y * blob->along.x - away.x * blob->along.y) <= blob->height) {
        sum += cells[(gsize) y * width + x];
        count++;
      }
    }
  }
  return sum / MAX (count, 1);
}

TpuQuad
tpu_blob_get_corners (const TpuBlob *blob, gfloat margin)
{
  const gfloat width = blob->width + 2 * margin, height = blob->height + 2 * margin;
  const TpuBox level = { blob->centre.x - width / 2, blob->centre.y - height / 2, width, height };

  return tpu_quad_from_box (&level, atan2f (blob->along.y, blob->along.x));
}
