/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Painting, obscuring and the shapes, against formulas for one sample at a time, in every format.
 */

#include "../convert/tpu-test-frame.h"
#include "draw/tpu-shapes.h"

#include <math.h>
#include <string.h>

#define SIDE 90
#define CELLS 6

/* A frame to draw on, and an equal one for the formulas. */
typedef struct {
  Frame *got, *want;
  TpuCanvas canvas;
  TpuStencil stencil;
  guint8 *alpha;
  GRand *rng;
  guint seed;
} Trial;

static Frame *
make_frame (guint seed)
{
  g_autoptr (GRand) rng = g_rand_new_with_seed (seed);
  guint width = g_rand_int_range (rng, 1, SIDE),
        height = g_rand_int_range (rng, 1, seed % 50 == 0 ? 2000 : SIDE);

  return frame_new (seed % TPU_N_PIXEL_FORMATS, width, height, seed % 5 * 2, seed % 7 == 0, rng);
}

static void
trial_init (Trial *trial, guint seed)
{
  Frame *frame = make_frame (seed);
  const GstVideoFormatInfo *info = frame->info;
  const TpuImage *image = &frame->image;
  GRand *rng = g_rand_new_with_seed (~seed);
  TpuStencil stencil = { .x = g_rand_int_range (rng, -9, image->width),
                         .y = g_rand_int_range (rng, -9, image->height / 2 + 1) };
  guint8 *alpha = NULL;

  stencil.width = g_rand_int_range (rng, 1, SIDE);
  stencil.height = g_rand_int_range (rng, 1, image->height + 9);
  stencil.stride = stencil.width + seed % 3;
  if (g_rand_boolean (rng)) {
    gsize size = (stencil.height - 1) * stencil.stride + stencil.width;

    stencil.alpha = alpha = g_malloc (size);
    for (gsize i = 0; i < size; i++)
      alpha[i] = i > 0 && g_rand_int_range (rng, 0, 20) ? alpha[i - 1]
                                                        : g_rand_int (rng) * g_rand_boolean (rng);
  }
  *trial = (Trial){ frame,
                    make_frame (seed),
                    { .width = image->width,
                      .height = image->height,
                      .n_components = MIN (info->n_components, 3),
                      .depth = info->depth[0],
                      .shift = info->shift[0],
                      .low_byte = info->depth[0] > 8 && !GST_VIDEO_FORMAT_INFO_IS_LE (info),
                      .is_rgb = TRUE, /* so that a colour's bytes are the components' values */
                      .full_range = TRUE },
                    stencil,
                    alpha,
                    rng,
                    seed };
  for (guint c = 0; c < trial->canvas.n_components; c++) {
    /* GStreamer 1.22 gives the offset of P010's last component in words. */
    guint offset = GST_ROUND_UP_N (info->poffset[c], info->bits > 8 ? 2 : 1);

    trial->canvas.components[c] =
        (TpuComponent){ (guint8 *) image->planes[info->plane[c]] + offset,
                        image->strides[info->plane[c]], info->pixel_stride[c], info->w_sub[c],
                        info->h_sub[c] };
  }
  /* A sample of ten bits has zeros in the rest of its word. */
  for (guint c = 0; info->depth[0] == 10 && c < 3; c++) {
    for (guint y = 0; y <= (image->height - 1) >> info->h_sub[c]; y++) {
      for (guint x = 0; x <= (image->width - 1) >> info->w_sub[c]; x++) {
        guint value = g_rand_int_range (rng, 0, 1024);

        frame_set (trial->got, c, x, y, value);
        frame_set (trial->want, c, x, y, value);
      }
    }
  }
}

/* Compares every byte, also those between samples and between rows. */
static void
trial_finish (Trial *trial)
{
  for (guint i = 0; i < 3 && trial->got->memory[i]; i++) {
    fail_unless (memcmp (trial->got->memory[i]->data, trial->want->memory[i]->data,
                         trial->got->memory[i]->size) == 0,
                 "seed %u, %s: plane %u differs", trial->seed, trial->got->info->name, i);
  }
  frame_free (trial->got);
  frame_free (trial->want);
  g_rand_free (trial->rng);
  g_free (trial->alpha);
}

/* Returns: the total cover of the pixels that share a sample */
static guint
sum_cover (const Trial *trial, const TpuComponent *component, gint column, gint row)
{
  const TpuStencil *s = &trial->stencil;
  gint right = MIN (MIN ((column + 1) << component->shift_x, s->x + s->width), trial->canvas.width);
  gint bottom = MIN (MIN ((row + 1) << component->shift_y, s->y + s->height), trial->canvas.height);
  guint sum = 0;

  for (gint y = MAX (row << component->shift_y, s->y); y < bottom; y++) {
    for (gint x = MAX (column << component->shift_x, s->x); x < right; x++)
      sum += s->alpha ? s->alpha[(y - s->y) * s->stride + x - s->x] : 255;
  }
  return sum;
}

/* Paints the trial's stencil on the second frame. The first may differ by @slack levels of 255. */
static void
expect_paint (Trial *trial, TpuColor color, gint slack)
{
  const TpuCanvas *canvas = &trial->canvas;

  for (guint c = 0; c < canvas->n_components; c++) {
    const TpuComponent *at = &canvas->components[c];
    guint value = (color << 8 * MIN (c, 2) >> 16 & 0xff) << (canvas->depth - 8);

    for (gint y = 0; y <= (canvas->height - 1) >> at->shift_y; y++) {
      for (gint x = 0; x <= (canvas->width - 1) >> at->shift_x; x++) {
        guint cover = sum_cover (trial, at, x, y) >> (at->shift_x + at->shift_y);
        gint want = (frame_get (trial->want, c, x, y) * (255 - cover) + value * cover + 127) / 255;
        gint got = frame_get (trial->got, c, x, y);

        frame_set (trial->want, c, x, y,
                   ABS (got - want) <= slack << (canvas->depth - 8) ? got : want);
      }
    }
  }
}

GST_START_TEST (test_paint_blends_each_sample_by_its_cover)
{
  for (guint seed = 0; seed < 600; seed++) {
    TpuColor color = seed * 0x9e3779 & 0xffffff;
    Trial trial;

    trial_init (&trial, seed);
    tpu_canvas_paint (&trial.canvas, &trial.stencil, color);
    expect_paint (&trial, color, 0);
    trial_finish (&trial);
  }
}
GST_END_TEST;

static gdouble
find_place (gint index, gint length, gint cells, gboolean smooth)
{
  gdouble place = (index + 0.5) * cells / length;

  return CLAMP (smooth ? place - 0.5 : floor (place), 0, cells - 1);
}

static void
expect_means (Trial *trial, guint c, gboolean smooth)
{
  const TpuComponent *at = &trial->canvas.components[c];
  const TpuStencil *s = &trial->stencil;
  gint left = MAX (s->x, 0) >> at->shift_x, top = MAX (s->y, 0) >> at->shift_y;
  gint width = ((MIN (s->x + s->width, trial->canvas.width) - 1) >> at->shift_x) + 1 - left;
  gint height = ((MIN (s->y + s->height, trial->canvas.height) - 1) >> at->shift_y) + 1 - top;
  gint columns = MAX (MIN (CELLS * s->width / MAX (s->width, s->height), width / 3), 1);
  gint rows = MAX (MIN (CELLS * s->height / MAX (s->width, s->height), height / 3), 1);
  gdouble means[CELLS + 1][CELLS + 1] = { 0 }, slack = 1.5 * (1 << (trial->canvas.depth - 8));

  for (gint i = 0; width > 0 && height > 0 && i < rows * columns; i++) {
    gint x0 = width * (i % columns) / columns, x1 = width * (i % columns + 1) / columns;
    gint y0 = height * (i / columns) / rows, y1 = height * (i / columns + 1) / rows;

    for (gint n = 0, count = (x1 - x0) * (y1 - y0); n < count; n++)
      means[i / columns][i % columns] +=
          frame_get (trial->want, c, left + x0 + n % (x1 - x0), top + y0 + n / (x1 - x0)) /
          (gdouble) count;
  }
  for (gint y = 0; y < height; y++) {
    for (gint x = 0; x < width; x++) {
      gdouble u = find_place (x, width, columns, smooth), v = find_place (y, height, rows, smooth);
      const gdouble *a = &means[(gint) v][(gint) u], *b = &means[(gint) v + 1][(gint) u];
      gdouble above = a[0] + (a[1] - a[0]) * fmod (u, 1),
              below = b[0] + (b[1] - b[0]) * fmod (u, 1);
      gdouble want = above + (below - above) * fmod (v, 1);
      guint got = frame_get (trial->got, c, left + x, top + y);

      if (sum_cover (trial, at, left + x, top + y))
        frame_set (trial->want, c, left + x, top + y, fabs (got - want) <= slack ? got : want);
    }
  }
}

GST_START_TEST (test_obscuring_leaves_only_the_means_of_the_cells)
{
  for (guint seed = 0; seed < 600; seed++) {
    Trial trial;
    gboolean smooth;

    trial_init (&trial, seed);
    smooth = g_rand_boolean (trial.rng);
    tpu_canvas_obscure (&trial.canvas, &trial.stencil, CELLS, smooth);
    for (guint c = 0; c < trial.canvas.n_components; c++)
      expect_means (&trial, c, smooth);
    trial_finish (&trial);
  }
}
GST_END_TEST;

/* Gives the trial a stencil of the whole canvas, to be filled in. */
static guint8 *
cover_canvas (Trial *trial)
{
  gint width = trial->canvas.width, height = trial->canvas.height;

  trial->alpha = g_realloc_n (trial->alpha, height, width);
  trial->stencil = (TpuStencil){ 0, 0, width, height, trial->alpha, width };
  return trial->alpha;
}

GST_START_TEST (test_a_stroke_covers_by_distance)
{
  for (guint seed = 0; seed < 300; seed++) {
    gint line = 1 + seed % 11;
    TpuPoint ends[2];
    gdouble dx, dy;
    guint8 *alpha;
    Trial trial;

    trial_init (&trial, seed);
    for (guint i = 0; i < 2; i++) {
      ends[i].x = g_rand_double_range (trial.rng, -20, SIDE);
      ends[i].y = g_rand_double_range (trial.rng, -20, SIDE);
    }
    /* Some are upright, some level or nearly so, and some are discs. */
    ends[1].x = seed % 5 == 1 ? ends[0].x : ends[1].x;
    ends[1].y = seed % 7 < 3 ? ends[0].y + seed % 7 * 0.7f : ends[1].y;
    dx = ends[1].x - ends[0].x;
    dy = ends[1].y - ends[0].y;
    alpha = cover_canvas (&trial);
    for (gint y = 0; y < trial.canvas.height; y++) {
      for (gint x = 0; x < trial.canvas.width; x++) {
        gdouble px = x + 0.5 - ends[0].x, py = y + 0.5 - ends[0].y;
        gdouble along = CLAMP ((px * dx + py * dy) / (dx * dx + dy * dy + 1e-9), 0, 1);

        *alpha++ = 255 * CLAMP (line / 2. + 0.5 - hypot (px - along * dx, py - along * dy), 0, 1);
      }
    }
    tpu_draw_path (&trial.canvas, ends, 2, line, 0xff8000);
    expect_paint (&trial, 0xff8000, 2);
    trial_finish (&trial);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_mask_is_cut_where_its_cells_blend_to_a_half)
{
  for (guint seed = 0; seed < 300; seed++) {
    /* With such sizes every weight is exact. */
    const gint count = 128 >> seed % 5, side = 64;
    guint8 *cells = g_malloc (count * count), *alpha;
    g_autoptr (GBytes) bytes = g_bytes_new_take (cells, count * count);
    const TpuMask mask = {
      .cells = bytes, .width = count, .height = count, .area = { 3, -5, side, side }
    };
    Trial trial;

    trial_init (&trial, seed);
    for (gint i = 0; i < count * count; i++)
      cells[i] = i > 0 && g_rand_int_range (trial.rng, 0, 4) ? cells[i - 1]
                                                             : g_rand_int_range (trial.rng, 0, 3);
    alpha = cover_canvas (&trial);
    for (gint y = 0; y < trial.canvas.height; y++) {
      for (gint x = 0; x < trial.canvas.width; x++) {
        gdouble u = find_place (x - 3, side, count, TRUE),
                v = find_place (y + 5, side, count, TRUE);
        gdouble share = 0;

        for (gint row = v; row < MIN (v + 1, count); row++) {
          for (gint column = u; column < MIN (u + 1, count); column++)
            share +=
                (cells[row * count + column] == 2) * (1 - fabs (column - u)) * (1 - fabs (row - v));
        }
        *alpha++ = x >= 3 && x < side + 3 && y < side - 5 && share >= 0.5 ? 110 : 0;
      }
    }
    tpu_draw_mask (&trial.canvas, &mask, 2, &mask.area, 0x20c0ff);
    expect_paint (&trial, 0x20c0ff, 0);
    trial_finish (&trial);
  }
}
GST_END_TEST;

TEST_SUITE (canvas, test_paint_blends_each_sample_by_its_cover,
            test_obscuring_leaves_only_the_means_of_the_cells, test_a_stroke_covers_by_distance,
            test_a_mask_is_cut_where_its_cells_blend_to_a_half);
