/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Unlike the background of regions=motion, a baseline follows neither drift nor the light, and it
 * sees colour: a change that is missed there costs time, but here it would show a face. */

#include "tpu-baseline.h"

#include "base/tpu-vector.h"

#include <math.h>

#define MOST_CELLS_ACROSS 240
#define LEAST_CELL_SIZE 4
/* The change in a cell's red, green or blue that counts, of 255. Noise raises it to the most. */
#define LEAST_THRESHOLD 4
#define MOST_THRESHOLD 16
/* Four and a half standard deviations, in median deviations. */
#define NOISE_FACTOR 6.7f
/* Noise is measured in one cell of this many. */
#define SAMPLING 7
/* Cells around a change. The edge of a thing may have the colour of its background. */
#define MARGIN 3
/* With more separate doubts than this, the whole frame is in doubt. */
#define MOST_PATCHES 256

enum {
  CELL_SAME,
  CELL_FAINT, /* past the threshold: it has changed if a neighbour has too */
  CELL_CHANGED,
  CELL_UNSEEN,
};

struct _TpuBaseline {
  gint columns, rows;
  guint8 *colours; /* as in TpuThumbnail */
  guint8 *is_seen;
  guint8 *states;
};

/* Cells, half-open. */
typedef struct {
  gint left, top, right, bottom;
} Patch;

TpuThumbnail *
tpu_thumbnail_new (TpuConverter *converter, const TpuImage *image, const TpuRect *area)
{
  guint size = MAX ((MAX (area->width, area->height) + MOST_CELLS_ACROSS - 1) / MOST_CELLS_ACROSS,
                    LEAST_CELL_SIZE);
  const TpuConvertSpec spec = { .width = MAX (area->width / size, 1),
                                .height = MAX (area->height / size, 1),
                                .channels = 3,
                                .type = TPU_TYPE_UINT8,
                                .fit = TPU_FIT_STRETCH,
                                .filter = TPU_FILTER_AREA,
                                .order = TPU_ORDER_RGB,
                                .std = { 1, 1, 1 } };
  const TpuPlacement placement = tpu_convert_place (&spec, area);
  TpuThumbnail *thumbnail =
      g_rc_box_alloc (sizeof *thumbnail + (gsize) 3 * spec.width * spec.height);

  thumbnail->columns = spec.width;
  thumbnail->rows = spec.height;
  tpu_converter_run (converter, image, &spec, &placement, thumbnail->cells);
  return thumbnail;
}

TpuBaseline *
tpu_baseline_new (const TpuThumbnail *like)
{
  gsize count = (gsize) like->columns * like->rows;
  TpuBaseline *baseline = g_new (TpuBaseline, 1);

  *baseline = (TpuBaseline){ like->columns, like->rows, g_malloc0 (3 * count), g_malloc0 (count),
                             g_malloc0 (count) };
  return baseline;
}

void
tpu_baseline_free (TpuBaseline *baseline)
{
  g_free (baseline->colours);
  g_free (baseline->is_seen);
  g_free (baseline->states);
  g_free (baseline);
}

/* Returns: the cells whose middle is in @box; at least one */
static Patch
find_cells (const TpuBaseline *baseline, const TpuBox *box)
{
  gfloat columns = baseline->columns, rows = baseline->rows;
  gfloat left = CLAMP (roundf (box->x * columns), 0, columns - 1);
  gfloat top = CLAMP (roundf (box->y * rows), 0, rows - 1);

  return (Patch){ left, top, CLAMP (roundf ((box->x + box->width) * columns), left + 1, columns),
                  CLAMP (roundf ((box->y + box->height) * rows), top + 1, rows) };
}

static inline gsize
locate (const TpuBaseline *baseline, gint x, gint y)
{
  return (gsize) y * baseline->columns + x;
}

void
tpu_baseline_learn (TpuBaseline *baseline, const TpuThumbnail *frame, const TpuBox *box)
{
  const Patch patch = find_cells (baseline, box);
  gsize count = patch.right - patch.left;

  for (gint y = patch.top; y < patch.bottom; y++) {
    gsize first = locate (baseline, patch.left, y);

    memcpy (baseline->colours + 3 * first, frame->cells + 3 * first, 3 * count);
    memset (baseline->is_seen + first, TRUE, count);
  }
}

void
tpu_baseline_forget (TpuBaseline *baseline, const TpuBox *box)
{
  const Patch patch = find_cells (baseline, box);

  for (gint y = patch.top; y < patch.bottom; y++)
    memset (baseline->is_seen + locate (baseline, patch.left, y), FALSE, patch.right - patch.left);
}

static inline gint
measure_change (const TpuBaseline *baseline, const TpuThumbnail *frame, gsize sample)
{
  return ABS (frame->cells[sample] - baseline->colours[sample]);
}

/* Returns: the threshold for a channel in which @bins count the @n changes of each size */
static guint8
find_threshold (const guint *bins, guint n)
{
  guint below = 0, bin = 0;
  gfloat median;

  while (2 * (below + bins[bin]) < n)
    below += bins[bin++];
  median = bin - 0.5f + (n / 2.f - below) / MAX (bins[bin], 1);
  return CLAMP (lroundf (NOISE_FACTOR * median), LEAST_THRESHOLD, MOST_THRESHOLD);
}

/* Red, green and blue each have a threshold, since their noise differs in YUV video. The three are
 * repeated for TPU_VECTOR cells. */
static void
find_thresholds (const TpuBaseline *baseline, const TpuThumbnail *frame, guint8 *thresholds)
{
  gsize count = locate (baseline, 0, baseline->rows);
  guint bins[3][G_MAXUINT8 + 1] = { 0 }, n = 0;

  for (gsize i = 0; i < count; i += SAMPLING) {
    if (!baseline->is_seen[i])
      continue;
    for (guint channel = 0; channel < 3; channel++)
      bins[channel][measure_change (baseline, frame, 3 * i + channel)]++;
    n++;
  }
  for (guint i = 0; i < 3 * TPU_VECTOR; i++)
    thresholds[i] = i < 3 ? find_threshold (bins[i], n) : thresholds[i - 3];
}

static gboolean
has_changed_neighbour (const TpuBaseline *baseline, gint column, gint row)
{
  for (gint y = MAX (row - 1, 0); y < MIN (row + 2, baseline->rows); y++) {
    for (gint x = MAX (column - 1, 0); x < MIN (column + 2, baseline->columns); x++) {
      guint8 state = baseline->states[locate (baseline, x, y)];

      if ((x != column || y != row) && (state == CELL_FAINT || state == CELL_CHANGED))
        return TRUE;
    }
  }
  return FALSE;
}

/* Returns: whether any of the TPU_VECTOR cells from @first is unseen, or past @thresholds, which
 * has one for each of their samples */
static inline gboolean
may_differ (const TpuBaseline *baseline, const TpuThumbnail *frame, gsize first,
            const guint8 *thresholds)
{
  TpuBytes any = (TpuBytes) (tpu_bytes_load (baseline->is_seen + first) == 0);

  for (gsize i = 0; i < 3 * TPU_VECTOR; i += TPU_VECTOR) {
    TpuBytes a = tpu_bytes_load (frame->cells + 3 * first + i);
    TpuBytes b = tpu_bytes_load (baseline->colours + 3 * first + i);

    any |= (TpuBytes) (tpu_bytes_select ((TpuBytes) (a > b), a - b, b - a) >
                       tpu_bytes_load (thresholds + i));
  }
  return tpu_bytes_any (any);
}

static inline guint8
judge_cell (const TpuBaseline *baseline, const TpuThumbnail *frame, gsize cell,
            const guint8 *thresholds)
{
  gboolean is_past = FALSE, is_far_past = FALSE;

  for (guint channel = 0; channel < 3; channel++) {
    gint change = measure_change (baseline, frame, 3 * cell + channel);

    is_past |= change > thresholds[channel];
    is_far_past |= change > 2 * thresholds[channel];
  }
  return baseline->is_seen[cell] ? is_past + is_far_past : CELL_UNSEEN;
}

void
tpu_baseline_compare (TpuBaseline *baseline, const TpuThumbnail *frame)
{
  gsize count = locate (baseline, 0, baseline->rows);
  guint8 *states = memset (baseline->states, CELL_SAME, count), thresholds[3 * TPU_VECTOR];

  find_thresholds (baseline, frame, thresholds);
  for (gsize first = 0; first < count; first += TPU_VECTOR) {
    if (first + TPU_VECTOR <= count && !may_differ (baseline, frame, first, thresholds))
      continue;
    for (gsize i = first; i < MIN (first + TPU_VECTOR, count); i++)
      states[i] = judge_cell (baseline, frame, i, thresholds);
  }
  for (guint8 *faint = states; (faint = memchr (faint, CELL_FAINT, states + count - faint));) {
    gint i = faint - states;

    *faint = has_changed_neighbour (baseline, i % baseline->columns, i / baseline->columns)
                 ? CELL_CHANGED
                 : CELL_SAME;
  }
}

gboolean
tpu_baseline_doubts (const TpuBaseline *baseline, const TpuBox *box)
{
  /* A crop of @box is rounded to whole pixels, and so may lack the cells at its very edge. */
  gfloat pixel_x = 1.f / LEAST_CELL_SIZE / baseline->columns,
         pixel_y = 1.f / LEAST_CELL_SIZE / baseline->rows;
  const Patch patch =
      find_cells (baseline, &(TpuBox){ box->x + pixel_x, box->y + pixel_y, box->width - 2 * pixel_x,
                                       box->height - 2 * pixel_y });

  for (gint y = patch.top; y < patch.bottom; y++) {
    for (gint x = patch.left; x < patch.right; x++) {
      if (baseline->states[locate (baseline, x, y)] != CELL_SAME)
        return TRUE;
    }
  }
  return FALSE;
}

/* Joins @patch with all that it meets. So one box covers a whole thing, also where parts of it look
 * like the background, and its blocks are as coarse as the thing's own box would have them. */
static void
add_changed (GArray *patches, Patch patch)
{
  for (guint i = 0; i < patches->len;) {
    const Patch other = g_array_index (patches, Patch, i);

    if (other.left > patch.right || other.right < patch.left || other.top > patch.bottom ||
        other.bottom < patch.top) {
      i++;
      continue;
    }
    patch = (Patch){ MIN (patch.left, other.left), MIN (patch.top, other.top),
                     MAX (patch.right, other.right), MAX (patch.bottom, other.bottom) };
    g_array_remove_index_fast (patches, i);
    i = 0;
  }
  g_array_append_val (patches, patch);
}

/* Joins @patch only with one just like it in the row above, since what is unseen may surround what
 * is seen. */
static void
add_unseen (GArray *patches, Patch patch)
{
  for (guint i = 0; i < patches->len; i++) {
    Patch *other = &g_array_index (patches, Patch, i);

    if (other->left == patch.left && other->right == patch.right && other->bottom == patch.top) {
      other->bottom = patch.bottom;
      return;
    }
  }
  g_array_append_val (patches, patch);
}

void
tpu_baseline_list_doubts (const TpuBaseline *baseline, GArray *boxes)
{
  g_autoptr (GArray) changed = g_array_new (FALSE, FALSE, sizeof (Patch));
  g_autoptr (GArray) patches = g_array_new (FALSE, FALSE, sizeof (Patch));
  const TpuBox whole = { 0, 0, 1, 1 };
  gfloat columns = baseline->columns, rows = baseline->rows;

  for (gint y = 0; y < baseline->rows; y++) {
    const guint8 *states = baseline->states + locate (baseline, 0, y);

    for (gint x = 0, end = 0; x < baseline->columns; x = end) {
      while (end + TPU_VECTOR <= baseline->columns &&
             !tpu_bytes_any (tpu_bytes_load (states + end) ^ states[x]))
        end += TPU_VECTOR;
      while (end < baseline->columns && states[end] == states[x])
        end++;
      if (states[x] == CELL_UNSEEN)
        add_unseen (patches, (Patch){ x, y, end, y + 1 });
      else if (states[x] == CELL_CHANGED)
        add_changed (changed, (Patch){ x - MARGIN, y - MARGIN, end + MARGIN, y + 1 + MARGIN });
    }
    if (changed->len + patches->len > MOST_PATCHES) {
      g_array_append_val (boxes, whole);
      return;
    }
  }
  g_array_append_vals (patches, changed->data, changed->len);
  for (guint i = 0; i < patches->len; i++) {
    const Patch *patch = &g_array_index (patches, Patch, i);
    /* A cell counts as seen if its middle was, so half of it may not have been. */
    gfloat spare = i < patches->len - changed->len ? 0.5f : 0;
    TpuBox box = { (patch->left - spare) / columns, (patch->top - spare) / rows,
                   (patch->right - patch->left + 2 * spare) / columns,
                   (patch->bottom - patch->top + 2 * spare) / rows };

    box = tpu_box_intersect (&box, &whole);
    g_array_append_val (boxes, box);
  }
}
