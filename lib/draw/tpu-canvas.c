/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-canvas.h"

#include <math.h>

#define MAX_CELLS 32

/* Half-open, in pixels or in the samples of one component. */
typedef struct {
  gint left, top, right, bottom;
} Bounds;

static inline guint8 *
locate (const TpuComponent *component, gint x, gint y)
{
  return component->data + (gssize) y * component->stride + (gssize) x * component->step;
}

static inline guint
load (const TpuCanvas *canvas, const guint8 *sample)
{
  if (canvas->depth == 8)
    return *sample;
  return (guint) (sample[canvas->low_byte] | sample[1 - canvas->low_byte] << 8) >> canvas->shift;
}

static inline void
store (const TpuCanvas *canvas, guint8 *sample, guint value)
{
  sample[canvas->low_byte] = value << canvas->shift;
  if (canvas->depth > 8)
    sample[1 - canvas->low_byte] = value << canvas->shift >> 8;
}

static gboolean
clip (const TpuCanvas *canvas, gint x, gint y, gint width, gint height, Bounds *pixels)
{
  *pixels = (Bounds){ MAX (x, 0), MAX (y, 0), MIN (x + width, canvas->width),
                      MIN (y + height, canvas->height) };
  return pixels->left < pixels->right && pixels->top < pixels->bottom;
}

/* Returns: every sample that one of @pixels shares */
static Bounds
get_samples (const TpuComponent *component, const Bounds *pixels)
{
  return (Bounds){ pixels->left >> component->shift_x, pixels->top >> component->shift_y,
                   ((pixels->right - 1) >> component->shift_x) + 1,
                   ((pixels->bottom - 1) >> component->shift_y) + 1 };
}

static guint
encode (const TpuCanvas *canvas, TpuColor color, guint component)
{
  const gfloat rgb[] = { color >> 16 & 0xff, color >> 8 & 0xff, color & 0xff };
  gfloat luma = canvas->kr * rgb[0] + (1 - canvas->kr - canvas->kb) * rgb[1] + canvas->kb * rgb[2];
  gfloat value = canvas->is_rgb ? rgb[component] : luma;

  if (!canvas->is_rgb && component > 0) {
    value =
        component == 1 ? (rgb[2] - luma) / (1 - canvas->kb) : (rgb[0] - luma) / (1 - canvas->kr);
    value = 128 + value / 2 * (canvas->full_range ? 1 : 224 / 255.f);
  } else if (!canvas->full_range) {
    value = 16 + value * 219 / 255;
  }
  return (guint) CLAMP (value + 0.5f, 0, 255) << (canvas->depth - 8);
}

/* Returns: the mean cover of the pixels that share sample @x, @y */
static inline guint
get_cover (const TpuStencil *stencil, const Bounds *pixels, const TpuComponent *component, gint x,
           gint y)
{
  gint left = MAX (x << component->shift_x, pixels->left);
  gint right = MIN ((x + 1) << component->shift_x, pixels->right);
  gint top = MAX (y << component->shift_y, pixels->top);
  gint bottom = MIN ((y + 1) << component->shift_y, pixels->bottom);
  guint sum = stencil->alpha ? 0 : 255 * (right - left) * (bottom - top);

  for (gint row = top; stencil->alpha && row < bottom; row++) {
    for (gint column = left; column < right; column++)
      sum += stencil->alpha[(gssize) (row - stencil->y) * stencil->stride + column - stencil->x];
  }
  return sum >> (component->shift_x + component->shift_y);
}

static inline void
blend (const TpuCanvas *canvas, guint8 *sample, guint value, guint cover)
{
  if (cover == 255)
    store (canvas, sample, value);
  else if (cover > 0)
    store (canvas, sample, (load (canvas, sample) * (255 - cover) + value * cover + 127) / 255);
}

/* The structures come by value, or each sample stored would have them read again. */
static void
paint_component (TpuCanvas canvas, TpuComponent component, TpuStencil stencil, Bounds pixels,
                 guint value)
{
  const Bounds samples = get_samples (&component, &pixels);
  gboolean is_subsampled = component.shift_x > 0 || component.shift_y > 0;

  for (gint y = samples.top; y < samples.bottom; y++) {
    guint8 *sample = locate (&component, samples.left, y);

    if (is_subsampled) {
      for (gint x = samples.left; x < samples.right; x++, sample += component.step)
        blend (&canvas, sample, value, get_cover (&stencil, &pixels, &component, x, y));
    } else if (stencil.alpha) {
      const guint8 *alpha = stencil.alpha + (gssize) (y - stencil.y) * stencil.stride;

      for (gint x = samples.left; x < samples.right; x++, sample += component.step)
        blend (&canvas, sample, value, alpha[x - stencil.x]);
    } else {
      for (gint x = samples.left; x < samples.right; x++, sample += component.step)
        store (&canvas, sample, value);
    }
  }
}

void
tpu_canvas_paint (const TpuCanvas *canvas, const TpuStencil *stencil, TpuColor color)
{
  Bounds pixels;

  if (!clip (canvas, stencil->x, stencil->y, stencil->width, stencil->height, &pixels))
    return;
  for (guint i = 0; i < canvas->n_components; i++)
    paint_component (*canvas, canvas->components[i], *stencil, pixels, encode (canvas, color, i));
}

typedef struct {
  gint columns, rows;
  gfloat means[MAX_CELLS][MAX_CELLS];
} Grid;

/* The structures come by value, as in paint_component(). */
static void
average_cells (TpuCanvas canvas, TpuComponent component, Bounds samples, Grid *grid)
{
  gint width = samples.right - samples.left, height = samples.bottom - samples.top;

  for (gint row = 0; row < grid->rows; row++) {
    gint top = height * row / grid->rows, bottom = height * (row + 1) / grid->rows;

    for (gint column = 0; column < grid->columns; column++) {
      gint left = width * column / grid->columns, right = width * (column + 1) / grid->columns;
      guint64 sum = 0;

      for (gint y = top; y < bottom; y++) {
        const guint8 *sample = locate (&component, samples.left + left, samples.top + y);

        for (gint x = left; x < right; x++, sample += component.step)
          sum += load (&canvas, sample);
      }
      grid->means[row][column] = (gfloat) sum / MAX ((right - left) * (bottom - top), 1);
    }
  }
}

/* Returns: where sample @index of @length lies among the centres of @cells cells */
static inline gfloat
find_in_grid (gint index, gint length, gint cells, gboolean smooth)
{
  gfloat position = (index + 0.5f) * cells / length;

  return CLAMP (smooth ? position - 0.5f : floorf (position), 0, cells - 1);
}

/* Returns: (transfer full): each row of @grid, spread over @width samples. A half is added, so that
 * cutting off the fraction rounds. */
static gfloat *
spread_rows (const Grid *grid, gint width, gboolean smooth)
{
  gfloat *lines = g_new (gfloat, (gsize) grid->rows * width);

  for (gint x = 0; x < width; x++) {
    gfloat column = find_in_grid (x, width, grid->columns, smooth);
    gint before = (gint) column, after = MIN (before + 1, grid->columns - 1);

    for (gint row = 0; row < grid->rows; row++) {
      const gfloat *means = grid->means[row];

      lines[(gsize) row * width + x] =
          0.5f + means[before] + (means[after] - means[before]) * (column - before);
    }
  }
  return lines;
}

static void
spread_cells (TpuCanvas canvas, TpuComponent component, TpuStencil stencil, Bounds pixels,
              const Grid *grid, gboolean smooth)
{
  const Bounds samples = get_samples (&component, &pixels);
  gint width = samples.right - samples.left, height = samples.bottom - samples.top;
  g_autofree gfloat *lines = spread_rows (grid, width, smooth);

  for (gint y = 0; y < height; y++) {
    gfloat row = find_in_grid (y, height, grid->rows, smooth), share = row - floorf (row);
    const gfloat *above = lines + (gsize) row * width, *below = lines + (gsize) ceilf (row) * width;
    guint8 *sample = locate (&component, samples.left, samples.top + y);

    for (gint x = 0; x < width; x++, sample += component.step) {
      if (!stencil.alpha ||
          get_cover (&stencil, &pixels, &component, samples.left + x, samples.top + y))
        store (&canvas, sample, (gint) (above[x] + (below[x] - above[x]) * share));
    }
  }
}

void
tpu_canvas_obscure (const TpuCanvas *canvas, const TpuStencil *stencil, guint cells,
                    gboolean smooth)
{
  gint width = stencil->width, height = stencil->height;
  gint most = CLAMP (cells, 1, MAX_CELLS), longer = MAX (width, height);
  Bounds pixels;
  Grid grid;

  if (!clip (canvas, stencil->x, stencil->y, width, height, &pixels))
    return;
  for (guint i = 0; i < canvas->n_components; i++) {
    const TpuComponent *component = &canvas->components[i];
    Bounds samples = get_samples (component, &pixels);

    /* A cell of one sample would hide nothing. */
    grid.columns = MAX (MIN (most * width / longer, (samples.right - samples.left) / 3), 1);
    grid.rows = MAX (MIN (most * height / longer, (samples.bottom - samples.top) / 3), 1);
    average_cells (*canvas, *component, samples, &grid);
    spread_cells (*canvas, *component, *stencil, pixels, &grid, smooth);
  }
}
