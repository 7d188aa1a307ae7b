/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Paints on a frame in its own pixel format, touching only the pixels that change. All calls clip.
 */

#pragma once

#include "result/tpu-results.h"

G_BEGIN_DECLS

/* The samples of Y, U and V, or of R, G and B. */
typedef struct {
  guint8 *data; /* the first of the canvas */
  gint stride, step;
  guint shift_x, shift_y; /* the subsampling, as powers of two */
} TpuComponent;

typedef struct {
  gint width, height;
  guint n_components; /* 3, or 1 for grey */
  TpuComponent components[3];
  guint depth, shift; /* bits of a sample; above 8 it is a 16-bit word, moved up by @shift */
  guint low_byte;     /* of such a word: 0, or 1 if it is big-endian */
  gboolean is_rgb, full_range;
  gfloat kr, kb;
} TpuCanvas;

/* 0xRRGGBB */
typedef guint32 TpuColor;

/* How much of each pixel of a rectangle is covered, from 0 to 255. */
typedef struct {
  gint x, y, width, height;
  const guint8 *alpha; /* (nullable): all of it */
  gint stride;
} TpuStencil;

void tpu_canvas_paint (const TpuCanvas *canvas, const TpuStencil *stencil, TpuColor color);

/* Replaces what @stencil covers at all by the means of @cells blocks along its longer side: flat,
 * or with @smooth blended into each other. Either way no finer detail is left. */
void tpu_canvas_obscure (const TpuCanvas *canvas, const TpuStencil *stencil, guint cells,
                         gboolean smooth);

G_END_DECLS
