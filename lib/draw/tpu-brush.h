/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A colour in a canvas's own format, for a shape that is painted in many pieces. */

#pragma once

#include "base/tpu-vector.h"
#include "tpu-samples.h"

G_BEGIN_DECLS

/* The colour for one weave. */
typedef struct {
  /* For TPU_VECTOR samples of 8 bits: the colour, and 255 in the bytes that belong to the weave. */
  TpuBytes pattern[TPU_MAX_STEP], owned[TPU_MAX_STEP];
  guint values[3];
  gint row_size; /* the bytes of a row that lie within the canvas */
} TpuInk;

typedef struct {
  TpuInk inks[3];
  TpuWeave weaves[3];
  const TpuCanvas *canvas;
  guint n_weaves;
} TpuBrush;

/* @canvas outlives @brush, which needs no clearing. */
void tpu_brush_init (TpuBrush *brush, const TpuCanvas *canvas, TpuColor color);

/* As tpu_canvas_paint(). */
void tpu_brush_paint (const TpuBrush *brush, const TpuStencil *stencil);

G_END_DECLS
