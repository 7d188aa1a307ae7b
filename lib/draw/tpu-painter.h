/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Draws a frame's results on it, sized to be legible at any frame size. For one thread at a time.
 */

#pragma once

#include "result/tpu-class-filter.h"
#include "tpu-screens.h"
#include "tpu-trails.h"

G_BEGIN_DECLS

typedef enum {
  TPU_HIDE_BLUR,
  TPU_HIDE_PIXELATE,
} TpuHideMethod;

typedef struct {
  const gchar *font; /* (nullable): a Pango description */
  gboolean boxes, labels, keypoints, masks, timing;
  gboolean ids, trails, zones, counts;
  const TpuClassFilter *hide; /* (nullable): the classes that get no mask or skeleton */
  TpuHideMethod hide_method;
  const GArray *hidden_boxes; /* (nullable): the TpuBox to make unrecognisable */
  const TpuScreens *screens;  /* the fixed areas to make so */
} TpuStyle;

typedef struct _TpuPainter TpuPainter;

TpuPainter *tpu_painter_new (void);
void tpu_painter_free (TpuPainter *painter);

/* Whether tpu_painter_draw() could change a pixel. */
gboolean tpu_painter_has_work (const TpuStyle *style, const TpuResults *results);

/* @results are in the pixels of @canvas. */
void tpu_painter_draw (TpuPainter *painter, const TpuCanvas *canvas, const TpuStyle *style,
                       const TpuResults *results, const TpuTrails *trails);

G_END_DECLS
