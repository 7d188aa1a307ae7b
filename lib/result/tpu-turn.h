/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Combining turns, and turning a grid of cells or pixels. */

#pragma once

#include "tpu-transform.h"

G_BEGIN_DECLS

TpuTurn tpu_turn_invert (TpuTurn turn);

/* Returns: the one turn that does @first and then @second */
TpuTurn tpu_turn_chain (TpuTurn first, TpuTurn second);

/* Writes @from, a grid of @width by @height cells without padding, turned, to @to. */
void tpu_turn_grid (TpuTurn turn, const guint8 *from, guint8 *to, guint width, guint height,
                    gsize cell_size);

/* The same, for rows that are the given numbers of bytes apart. */
void tpu_turn_rows (TpuTurn turn, const guint8 *from, gssize from_stride, guint8 *to,
                    gssize to_stride, guint width, guint height, gsize cell_size);

G_END_DECLS
