/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The shapes that results are drawn with. Coordinates are the canvas's pixels. */

#pragma once

#include "result/tpu-zones.h"
#include "tpu-canvas.h"

G_BEGIN_DECLS

/* Draws the edge of @box, @line pixels wide, within it. */
void tpu_draw_frame (const TpuCanvas *canvas, const TpuBox *box, gint line, TpuColor color);

/* Joins each of @points to the next. */
void tpu_draw_path (const TpuCanvas *canvas, const TpuPoint *points, guint count, gint line,
                    TpuColor color);

/* Draws each keypoint that the model is sure of, and the bones between those of a body. */
void tpu_draw_skeleton (const TpuCanvas *canvas, const TpuKeypoint *points, guint count, gint line,
                        TpuColor color);

/* Tints the pixels within @bounds whose cell in @mask holds @value. */
void tpu_draw_mask (const TpuCanvas *canvas, const TpuMask *mask, guint8 value,
                    const TpuBox *bounds, TpuColor color);

G_END_DECLS
