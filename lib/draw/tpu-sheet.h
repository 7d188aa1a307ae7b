/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A frame that is being drawn on, and the text that is put on it. */

#pragma once

#include "tpu-lettering.h"

G_BEGIN_DECLS

/* A plate of this colour has white letters; all others have black ones. */
#define TPU_CAPTION_COLOR 0x202020

typedef struct {
  TpuLettering *lettering;
  const TpuCanvas *canvas;
  gint line;      /* the width of lines, in pixels */
  gint caption_y; /* where the next caption goes */
} TpuSheet;

/* Returns: the plate that @words need, at 0, 0 */
TpuStencil tpu_sheet_measure_plate (const TpuSheet *sheet, const gchar *const *words);

/**
 * tpu_sheet_draw_plate:
 * @words: (array zero-terminated=1): each is cached by itself, so one that changes often, such as a
 *   score, does not have the others rendered again
 *
 * Draws @words on a plate whose top is @y or, with @above, whose bottom is. The plate is moved as
 * need be to lie within the frame.
 *
 * Returns: its height
 */
gint tpu_sheet_draw_plate (const TpuSheet *sheet, const gchar *const *words, gint x, gint y,
                           gboolean above, TpuColor color);

G_END_DECLS
