/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Finds the box that suppresses a candidate, without comparing it with all that were kept. */

#pragma once

#include "result/tpu-results.h"

G_BEGIN_DECLS

typedef struct {
  /*< private >*/
  gfloat threshold;
  gfloat scale[2]; /* from pixels to bands, across and down */
  guint count;
  GArray *groups;
} TpuSuppressor;

/* Boxes must be finite, and are found quickest within @width and @height. */
void tpu_suppressor_init (TpuSuppressor *suppressor, guint width, guint height, gfloat threshold);
void tpu_suppressor_clear (TpuSuppressor *suppressor);

/* Boxes are numbered from 0 as they are added. @corners (nullable) must outlive @suppressor. */
void tpu_suppressor_add (TpuSuppressor *suppressor, const TpuBox *box, const TpuQuad *corners,
                         guint class_index);

/* Returns: the first box of @class_index that overlaps @box by more than the threshold, or -1.
 * Where both have @corners, those are compared. */
gint tpu_suppressor_find (const TpuSuppressor *suppressor, const TpuBox *box,
                          const TpuQuad *corners, guint class_index);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TpuSuppressor, tpu_suppressor_clear)

G_END_DECLS
