/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The background is what each cell looked like when it last changed, following slow drift. So a
 * thing that stops is background at once, and a slow one adds up until it shows. */

#include "tpu-motion.h"

#include "base/tpu-clock.h"

#include <math.h>

#define MOST_CELLS_ACROSS 192
#define LEAST_CELL_SIZE 4
/* A changed cell stays marked for this long, which covers a walker's pauses. */
#define HOLD (300 * TPU_MILLISECOND)
#define DRIFT_TIME (10.0f * TPU_SECOND)
/* When the light changes by more than this share, the background is learnt anew. */
#define MOST_GAIN 0.2f
/* This is added to each level, or noise would swamp the gain of a dark cell. */
#define BLACK 16.0f
/* A change must pass five standard deviations of the noise, which is this many median ones. */
#define NOISE_FACTOR 7.4f
/* The noise may rise by this much a frame, so a large thing that moves is not taken for it. */
#define MOST_NOISE_RISE 0.5f
/* A cell without a changed neighbour must be this many times past the threshold. */
#define LONE_FACTOR 2.5f
#define N_BINS 256
/* Medians are taken over one cell in this many. */
#define SAMPLING 7

struct _TpuMotion {
  TpuConverter *converter;
  TpuConvertSpec spec; /* two samples across and two down for each cell */
  guint columns, rows;
  guint8 *samples;
  gfloat *levels, *background;
  guint8 *changes; /* 0; 1 past the threshold; 2 far past it */
  gint64 *held_until;
  guint8 *marks;
  gfloat noise; /* the median deviation from the background */
  gint64 time;  /* negative before the first picture */
};

TpuMotion *
tpu_motion_new (guint width, guint height)
{
  TpuMotion *motion = g_new0 (TpuMotion, 1);
  guint size =
      MAX ((MAX (width, height) + MOST_CELLS_ACROSS - 1) / MOST_CELLS_ACROSS, LEAST_CELL_SIZE);
  gsize count;

  motion->columns = MAX (width / size, 1);
  motion->rows = MAX (height / size, 1);
  count = (gsize) motion->columns * motion->rows;
  motion->converter = tpu_converter_new ();
  motion->spec = (TpuConvertSpec){ .width = 2 * motion->columns,
                                   .height = 2 * motion->rows,
                                   .channels = 1,
                                   .type = TPU_TYPE_UINT8,
                                   .fit = TPU_FIT_STRETCH,
                                   .filter = TPU_FILTER_BILINEAR,
                                   .order = TPU_ORDER_RGB,
                                   .std = { 1, 1, 1 } };
  motion->samples = g_new (guint8, 4 * count);
  motion->levels = g_new (gfloat, count);
  motion->background = g_new (gfloat, count);
  motion->changes = g_new (guint8, count);
  motion->held_until = g_new0 (gint64, count);
  motion->marks = g_new (guint8, count);
  motion->time = -1;
  return motion;
}

void
tpu_motion_read_all_pixels (TpuMotion *motion)
{
  motion->spec.filter = TPU_FILTER_AREA;
}

void
tpu_motion_free (TpuMotion *motion)
{
  tpu_converter_free (motion->converter);
  g_free (motion->samples);
  g_free (motion->levels);
  g_free (motion->background);
  g_free (motion->changes);
  g_free (motion->held_until);
  g_free (motion->marks);
  g_free (motion);
}

static void
read_levels (TpuMotion *motion, const TpuImage *image, const TpuRect *region)
{
  const TpuPlacement placement = tpu_convert_place (&motion->spec, region);
  gsize columns = motion->columns;

  tpu_converter_run (motion->converter, image, &motion->spec, &placement, motion->samples);
  for (gsize y = 0; y < motion->rows; y++) {
    const guint8 *upper = motion->samples + 4 * y * columns, *lower = upper + 2 * columns;
    gfloat *levels = motion->levels + y * columns;

    for (gsize x = 0; x < columns; x++)
      levels[x] = BLACK + (upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]) / 4.f;
  }
}

static guint
find_median (const guint *bins, guint count)
{
  guint bin = 0;

  for (guint below = bins[0]; 2 * below < count; below += bins[bin])
    bin++;
  return bin;
}

/* Returns: how much brighter than the background the picture is, from 0.75 to 1.25 */
static gfloat
find_gain (const TpuMotion *motion, guint count)
{
  const gfloat steps = 2 * N_BINS, middle = N_BINS / 2.0f;
  guint bins[N_BINS] = { 0 }, n = 0;

  for (guint i = 0; i < count; i += SAMPLING, n++) {
    gfloat bin = (motion->levels[i] / motion->background[i] - 1) * steps + middle + 0.5f;

    bins[(guint) CLAMP (bin, 0, N_BINS - 1)]++;
  }
  return 1 + (find_median (bins, n) - middle) / steps;
}

static gfloat
find_noise (const TpuMotion *motion, guint count, gfloat gain)
{
  const gfloat steps = 8;
  guint bins[N_BINS] = { 0 }, n = 0;

  for (guint i = 0; i < count; i += SAMPLING, n++)
    bins[(guint) MIN (fabsf (motion->levels[i] - gain * motion->background[i]) * steps,
                      N_BINS - 1)]++;
  return find_median (bins, n) / steps;
}

/* Returns: how many cells have changed. The background follows them, and @drift of the rest. */
static guint
compare (TpuMotion *motion, guint count, gfloat gain, gfloat threshold, gfloat drift)
{
  const gfloat *restrict levels = motion->levels;
  gfloat *restrict background = motion->background;
  guint8 *restrict changes = motion->changes;
  gfloat inverse = 1 / gain;
  guint n_changed = 0;

  for (guint i = 0; i < count; i++) {
    gfloat step = levels[i] * inverse - background[i], size = fabsf (step) * gain;
    gboolean has_changed = size > threshold;

    changes[i] = has_changed + (size > LONE_FACTOR * threshold);
    background[i] += step * (has_changed ? 1 : drift);
    n_changed += has_changed;
  }
  return n_changed;
}

static gboolean
has_changed_neighbour (const TpuMotion *motion, guint index)
{
  guint column = index % motion->columns, row = index / motion->columns;

  for (guint y = MAX (row, 1) - 1; y < MIN (row + 2, motion->rows); y++) {
    for (guint x = MAX (column, 1) - 1; x < MIN (column + 2, motion->columns); x++) {
      if ((x != column || y != row) && motion->changes[y * motion->columns + x])
        return TRUE;
    }
  }
  return FALSE;
}

static gboolean
start_again (TpuMotion *motion)
{
  gfloat *old = motion->background;

  motion->background = motion->levels;
  motion->levels = old;
  return FALSE;
}

gboolean
tpu_motion_update (TpuMotion *motion, const TpuImage *image, const TpuRect *region, guint threshold,
                   gint64 time, TpuMotionMap *map)
{
  guint count = motion->columns * motion->rows;
  gint64 last_time = motion->time;
  gfloat gain, noise;

  motion->time = time;
  read_levels (motion, image, region);
  if (last_time < 0)
    return start_again (motion);
  gain = find_gain (motion, count);
  if (fabsf (gain - 1) > MOST_GAIN)
    return start_again (motion);

  noise = find_noise (motion, count, gain);
  motion->noise = MIN (noise, motion->noise + MOST_NOISE_RISE);
  if (compare (motion, count, gain, MAX (threshold, NOISE_FACTOR * motion->noise),
               MIN ((time - last_time) / DRIFT_TIME, 1)) > count / 2)
    return start_again (motion);

  for (guint i = 0; i < count; i++) {
    if (motion->changes[i] && (motion->changes[i] > 1 || has_changed_neighbour (motion, i)))
      motion->held_until[i] = time + HOLD;
    motion->marks[i] = motion->held_until[i] > time;
  }
  *map = (TpuMotionMap){ motion->marks, motion->columns, motion->rows };
  return TRUE;
}
