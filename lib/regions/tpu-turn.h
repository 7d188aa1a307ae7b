/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The eight ways to turn and mirror a picture. */

#pragma once

#include "result/tpu-results.h"

G_BEGIN_DECLS

TpuTurn tpu_turn_invert (TpuTurn turn);

/* Returns: the one turn that does @first and then @second */
TpuTurn tpu_turn_chain (TpuTurn first, TpuTurn second);

/* Returns: where @box, in a picture of @width by @height, lies once that is turned */
TpuBox tpu_turn_box (TpuTurn turn, const TpuBox *box, gfloat width, gfloat height);

/* Writes @from, a grid of @width by @height cells without padding, turned, to @to. */
void tpu_turn_grid (TpuTurn turn, const guint8 *from, guint8 *to, guint width, guint height,
                    gsize cell_size);

/* Turns the frame of @results, which are not shared, and all that is in it. */
void tpu_turn_results (TpuTurn turn, TpuResults *results);

G_END_DECLS
