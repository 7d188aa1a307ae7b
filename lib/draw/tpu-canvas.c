/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Paints in strips that are TPU_VECTOR samples wide, so that what depends only on the column is
 * worked out once for many rows. */

#include "tpu-brush.h"

/* The height of a strip, in samples. Its rows stay in the cache until the next strip needs them. */
#define STRIP_ROWS 32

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

void
tpu_brush_init (TpuBrush *brush, const TpuCanvas *canvas, TpuColor color)
{
  brush->canvas = canvas;
  brush->n_weaves = tpu_canvas_get_weaves (canvas, brush->weaves);
  for (guint w = 0; w < brush->n_weaves; w++) {
    const TpuWeave *weave = &brush->weaves[w];
    TpuInk *ink = &brush->inks[w];
    gint step = weave->first.step;

    *ink = (TpuInk){ .row_size = tpu_weave_measure (
                         weave, ((canvas->width - 1) >> weave->first.shift_x) + 1) };
    for (guint c = 0; c < weave->n_components; c++) {
      guint value = ink->values[c] = encode (canvas, color, weave->components[c]);

      for (gint at = weave->offsets[c]; at < TPU_VECTOR * step; at += step) {
        ((guint8 *) ink->pattern)[at] = value;
        ((guint8 *) ink->owned)[at] = 255;
      }
    }
  }
}

/* The part of a stencil that lies over one strip. */
typedef struct {
  TpuBytes inside[2];  /* 255 for each pixel, of twice TPU_VECTOR, that is to be painted */
  const guint8 *alpha; /* (nullable) */
  gssize origin;       /* where in @alpha the strip's first pixel would be, in row 0 */
  gssize stride, size; /* of @alpha */
  gint top, bottom;
  gboolean is_narrow; /* none of the second TPU_VECTOR pixels is inside */
} Strip;

/* Returns: 255 for each of the pixels from @x that is within @pixels */
static inline TpuBytes
find_inside (const TpuBounds *pixels, gint x)
{
  static const guint8 step[2 * TPU_VECTOR] = { 255, 255, 255, 255, 255, 255, 255, 255,
                                               255, 255, 255, 255, 255, 255, 255, 255 };

  return tpu_bytes_load (step + TPU_VECTOR - CLAMP (pixels->right - x, 0, TPU_VECTOR)) &
         ~tpu_bytes_load (step + TPU_VECTOR - CLAMP (pixels->left - x, 0, TPU_VECTOR));
}

/* Returns: the bytes of @alpha from @at, with zeros for those outside its @size */
G_NO_INLINE static TpuBytes
load_overhanging (const guint8 *alpha, gssize at, gssize size)
{
  guint8 bytes[TPU_VECTOR] = { 0 };
  gssize first = MAX (at, 0), end = MIN (at + TPU_VECTOR, size);

  if (first < end)
    memcpy (bytes + (first - at), alpha + first, end - first);
  return tpu_bytes_load (bytes);
}

/* Returns: the covers of the first or second @half of the strip's pixels in row @y */
TPU_INLINE TpuBytes
cover_pixels (const Strip *strip, guint half, gint y)
{
  gssize at = strip->origin + y * strip->stride + half * TPU_VECTOR;

  if (!strip->alpha || (half == 1 && strip->is_narrow))
    return strip->inside[half];
  if (G_UNLIKELY (at < 0 || at + TPU_VECTOR > strip->size))
    return strip->inside[half] & load_overhanging (strip->alpha, at, strip->size);
  return strip->inside[half] & tpu_bytes_load (strip->alpha + at);
}

/* Returns: for each sample in row @y, the mean cover of the pixels that share it. No format is
 * subsampled by more than two, or only vertically. */
TPU_INLINE TpuBytes
cover_samples (const Strip *strip, gint y, guint shift_x, guint shift_y)
{
  TpuWords first = { 0 }, second = { 0 };

  if (shift_x == 0)
    return cover_pixels (strip, 0, y);
  for (gint row = MAX (y << shift_y, strip->top); row < MIN ((y + 1) << shift_y, strip->bottom);
       row++) {
    TpuBytes a = cover_pixels (strip, 0, row), b = cover_pixels (strip, 1, row);

    first += tpu_bytes_get_low (a) + tpu_bytes_get_high (a);
    second += tpu_bytes_get_low (b) + tpu_bytes_get_high (b);
  }
  return tpu_bytes_narrow (first >> (1 + shift_y), second >> (1 + shift_y));
}

/* Repeats each of @covers for the @step bytes of its sample. */
TPU_INLINE void
spread_covers (TpuBytes spread[TPU_MAX_STEP], TpuBytes covers, gint step)
{
  TpuBytes pairs[2];

  if (step == 1) {
    spread[0] = covers;
  } else if (step == 2) {
    tpu_bytes_zip (spread, covers, covers, 1);
  } else if (step == 4) {
    tpu_bytes_zip (pairs, covers, covers, 1);
    tpu_bytes_zip (spread, pairs[0], pairs[0], 2);
    tpu_bytes_zip (spread + 2, pairs[1], pairs[1], 2);
  } else if (!tpu_bytes_any (covers ^ covers[0])) {
    spread[0] = spread[1] = spread[2] = covers;
  } else {
    /* SSE2 has no shuffle for threes, so fours are stored, each over the end of the last. */
    TpuBytes fours[TPU_MAX_STEP];

    tpu_bytes_zip (pairs, covers, covers, 1);
    tpu_bytes_zip (fours, pairs[0], pairs[0], 2);
    tpu_bytes_zip (fours + 2, pairs[1], pairs[1], 2);
#pragma GCC unroll 16
    for (gsize i = 0; i < TPU_VECTOR; i++)
      memcpy ((guint8 *) spread + 3 * i, (guint8 *) fours + 4 * i, 4);
  }
}

/* Returns: in its upper bytes, the same as the division in blend_samples() */
static inline TpuWords
blend_words (TpuWords under, TpuWords over, TpuWords cover)
{
  TpuWords sum = under * (255 - cover) + over * cover + 128;

  return sum + (sum >> 8);
}

static inline void
blend_bytes (guint8 *bytes, TpuBytes over, TpuBytes cover)
{
  TpuBytes under = tpu_bytes_load (bytes);

  tpu_bytes_store (
      bytes, tpu_bytes_join (blend_words (tpu_bytes_get_low (under), tpu_bytes_get_low (over),
                                          tpu_bytes_get_low (cover)),
                             blend_words (tpu_bytes_get_high (under), tpu_bytes_get_high (over),
                                          tpu_bytes_get_high (cover))));
}

/* For deep samples, and for those so near the end of a row that a vector would pass it. */
G_NO_INLINE static void
blend_samples (const TpuBrush *brush, guint w, guint8 *samples, TpuBytes covers)
{
  const TpuCanvas canvas = *brush->canvas;
  const TpuWeave weave = brush->weaves[w];

  for (guint i = 0; i < TPU_VECTOR; i++) {
    for (guint c = 0; covers[i] && c < weave.n_components; c++) {
      guint8 *sample = samples + i * weave.first.step + weave.offsets[c];
      guint sum = tpu_canvas_load (&canvas, sample) * (255 - covers[i]) +
                  brush->inks[w].values[c] * covers[i];

      tpu_canvas_store (&canvas, sample, (sum + 127) / 255);
    }
  }
}

/* Paints @samples of weave @w, which are at most TPU_VECTOR wide. */
TPU_INLINE void
paint_strip (const TpuBrush *brush, guint w, const Strip *strip, TpuBounds samples, gint step,
             guint shift_x)
{
  const TpuWeave *weave = &brush->weaves[w];
  const TpuInk *ink = &brush->inks[w];
  const gssize stride = weave->first.stride;
  const guint shift_y = weave->first.shift_y;
  const gint n_vectors = ((samples.right - samples.left) * step + TPU_VECTOR - 1) / TPU_VECTOR;
  const gboolean has_room =
      brush->canvas->depth == 8 && samples.left * step + n_vectors * TPU_VECTOR <= ink->row_size;

  for (gint y = samples.top, end; y < samples.bottom; y = end) {
    TpuBytes covers = cover_samples (strip, y, shift_x, shift_y), spread[TPU_MAX_STEP];
    guint8 *row = tpu_weave_locate (weave, samples.left, y);

    /* The rows of a rectangle are all alike, except for those that its edges cut. */
    end = strip->alpha || y << shift_y < strip->top
              ? y + 1
              : CLAMP (strip->bottom >> shift_y, y + 1, samples.bottom);
    if (!tpu_bytes_any (covers))
      continue;
    if (!has_room) {
      for (gint i = 0; i < end - y; i++)
        blend_samples (brush, w, row + i * stride, covers);
      continue;
    }
    spread_covers (spread, covers, step);
#pragma GCC unroll 4
    for (gint v = 0; v < step; v++) {
      const TpuBytes over = ink->pattern[v], cover = spread[v] & ink->owned[v];
      gint n_rows = v < n_vectors ? end - y : 0;

      for (gint i = 0; i < n_rows; i++)
        blend_bytes (row + i * stride + v * TPU_VECTOR, over, cover);
    }
  }
}

TPU_INLINE void
paint_weave (const TpuBrush *brush, guint w, const TpuStencil *stencil, const TpuBounds *pixels,
             gint step, guint shift_x)
{
  const TpuBounds all = tpu_weave_get_samples (&brush->weaves[w], pixels);
  Strip strip = { .alpha = stencil->alpha,
                  .stride = stencil->stride,
                  .size = (gssize) (stencil->height - 1) * stencil->stride + stencil->width,
                  .top = pixels->top,
                  .bottom = pixels->bottom };

  for (gint top = all.top; top < all.bottom; top += STRIP_ROWS) {
    for (gint left = all.left; left < all.right; left += TPU_VECTOR) {
      gint x = left << shift_x;

      strip.inside[0] = find_inside (pixels, x);
      strip.inside[1] = find_inside (pixels, x + TPU_VECTOR);
      strip.is_narrow = pixels->right <= x + TPU_VECTOR;
      strip.origin = x - stencil->x - stencil->y * strip.stride;
      paint_strip (brush, w, &strip,
                   (TpuBounds){ left, top, MIN (left + TPU_VECTOR, all.right),
                                MIN (top + STRIP_ROWS, all.bottom) },
                   step, shift_x);
    }
  }
}

void
tpu_brush_paint (const TpuBrush *brush, const TpuStencil *stencil)
{
  TpuBounds pixels;

  if (!tpu_canvas_clip (brush->canvas, stencil, &pixels))
    return;
  for (guint w = 0; w < brush->n_weaves; w++) {
    const TpuComponent *first = &brush->weaves[w].first;

    if (first->step == 1)
      paint_weave (brush, w, stencil, &pixels, 1, first->shift_x);
    else if (first->step == 2)
      paint_weave (brush, w, stencil, &pixels, 2, first->shift_x);
    else if (first->step == 3)
      paint_weave (brush, w, stencil, &pixels, 3, 0);
    else
      paint_weave (brush, w, stencil, &pixels, 4, first->shift_x);
  }
}

void
tpu_canvas_paint (const TpuCanvas *canvas, const TpuStencil *stencil, TpuColor color)
{
  TpuBrush brush;

  tpu_brush_init (&brush, canvas, color);
  tpu_brush_paint (&brush, stencil);
}
