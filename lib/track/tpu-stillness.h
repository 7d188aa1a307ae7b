/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Tells whether one object stands still, though its box trembles or is partly covered. */

#pragma once

#include "result/tpu-results.h"

G_BEGIN_DECLS

/* Starts zeroed. */
typedef struct {
  TpuBox spot; /* where it has been @since */
  gint64 since;
  gboolean was_off; /* the last box was not on the spot */
  gboolean is_stationary;
} TpuStillness;

/* Takes in @box, seen at @time. The object is stationary once it has been on one spot for @wait
 * nanoseconds, and until two boxes in a row are off it. */
void tpu_stillness_update (TpuStillness *stillness, const TpuBox *box, gint64 time, gint64 wait);

G_END_DECLS
