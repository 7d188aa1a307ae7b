/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* How painting and obscuring reach the samples of a canvas. */

#pragma once

#include "tpu-canvas.h"

G_BEGIN_DECLS

/* The most bytes from a sample to the next. */
#define TPU_MAX_STEP 4

/* Half-open, in pixels or in samples. */
typedef struct {
  gint left, top, right, bottom;
} TpuBounds;

/* Components that are interleaved at one resolution, and so are worked on together. A row may have
 * other bytes between theirs, which must keep their values. */
typedef struct {
  TpuComponent first; /* in memory */
  guint n_components;
  guint components[3]; /* their numbers in the canvas */
  guint offsets[3];    /* in bytes from the first */
  gint size;           /* the bytes from the first to the end of the last */
} TpuWeave;

/* Returns: how many of @weaves hold the components of @canvas */
static inline guint
tpu_canvas_get_weaves (const TpuCanvas *canvas, TpuWeave weaves[3])
{
  guint count = 0;

  for (guint i = 0; i < canvas->n_components; i++) {
    const TpuComponent *component = &canvas->components[i];
    TpuWeave *weave = &weaves[MAX (count, 1) - 1];

    if (count == 0 || weave->first.step != component->step ||
        ABS ((gintptr) weave->first.data - (gintptr) component->data) >= component->step)
      *(weave = &weaves[count++]) = (TpuWeave){ .first = *component };
    weave->first.data = MIN (weave->first.data, component->data);
    weave->components[weave->n_components++] = i;
  }
  for (TpuWeave *weave = weaves; weave < weaves + count; weave++) {
    for (guint i = 0; i < weave->n_components; i++) {
      weave->offsets[i] = canvas->components[weave->components[i]].data - weave->first.data;
      weave->size = MAX (weave->size, (gint) weave->offsets[i] + (canvas->depth > 8 ? 2 : 1));
    }
  }
  return count;
}

static inline guint8 *
tpu_weave_locate (const TpuWeave *weave, gint x, gint y)
{
  return weave->first.data + (gssize) y * weave->first.stride + (gssize) x * weave->first.step;
}

/* Returns: the bytes from the start of a sample to the end of the last of @count */
static inline gint
tpu_weave_measure (const TpuWeave *weave, gint count)
{
  return (count - 1) * weave->first.step + weave->size;
}

/* Returns: every sample that one of @pixels shares */
static inline TpuBounds
tpu_weave_get_samples (const TpuWeave *weave, const TpuBounds *pixels)
{
  guint shift_x = weave->first.shift_x, shift_y = weave->first.shift_y;

  return (TpuBounds){ pixels->left >> shift_x, pixels->top >> shift_y,
                      ((pixels->right - 1) >> shift_x) + 1, ((pixels->bottom - 1) >> shift_y) + 1 };
}

/* Returns: whether any of @stencil lies on @canvas, as its @pixels */
static inline gboolean
tpu_canvas_clip (const TpuCanvas *canvas, const TpuStencil *stencil, TpuBounds *pixels)
{
  *pixels = (TpuBounds){ MAX (stencil->x, 0), MAX (stencil->y, 0),
                         MIN (stencil->x + stencil->width, canvas->width),
                         MIN (stencil->y + stencil->height, canvas->height) };
  return pixels->left < pixels->right && pixels->top < pixels->bottom;
}

static inline guint
tpu_canvas_load (const TpuCanvas *canvas, const guint8 *sample)
{
  if (canvas->depth == 8)
    return *sample;
  return (guint) (sample[canvas->low_byte] | sample[1 - canvas->low_byte] << 8) >> canvas->shift;
}

static inline void
tpu_canvas_store (const TpuCanvas *canvas, guint8 *sample, guint value)
{
  sample[canvas->low_byte] = value << canvas->shift;
  if (canvas->depth > 8)
    sample[1 - canvas->low_byte] = value << canvas->shift >> 8;
}

G_END_DECLS
