/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What each part of the picture looked like when a model last saw it, on a grid of small cells. A
 * part that differs from that may hold something that the model has not found.
 *
 * Boxes are in fractions of the frame. For one thread at a time. */

#pragma once

#include "convert/tpu-convert.h"
#include "result/tpu-results.h"

G_BEGIN_DECLS

/* The mean red, green and blue of each cell of one frame. A g_rc_box. */
typedef struct {
  guint columns, rows;
  guint8 cells[];
} TpuThumbnail;

/* Returns: (transfer full): the part @area of @image */
TpuThumbnail *tpu_thumbnail_new (TpuConverter *converter, const TpuImage *image,
                                 const TpuRect *area);

typedef struct _TpuBaseline TpuBaseline;

/* Returns: (transfer full): a baseline for frames of the size of @like, of which nothing is seen */
TpuBaseline *tpu_baseline_new (const TpuThumbnail *like);
void tpu_baseline_free (TpuBaseline *baseline);

/* Says that the model has seen @box of @frame. */
void tpu_baseline_learn (TpuBaseline *baseline, const TpuThumbnail *frame, const TpuBox *box);

/* Says that what the model saw in @box no longer counts. */
void tpu_baseline_forget (TpuBaseline *baseline, const TpuBox *box);

/* Finds the cells of @frame that are unseen or have changed, for the two functions below. */
void tpu_baseline_compare (TpuBaseline *baseline, const TpuThumbnail *frame);

/* Whether any such cell is in @box. */
gboolean tpu_baseline_doubts (const TpuBaseline *baseline, const TpuBox *box);

/* Appends to @boxes the TpuBox that cover all such cells, with a margin around the changes. */
void tpu_baseline_list_doubts (const TpuBaseline *baseline, GArray *boxes);

G_END_DECLS
