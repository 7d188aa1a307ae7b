/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Keeps the counts of a stream's zones and lines, in all and for each class. For one thread at a
 * time. */

#pragma once

#include "result/tpu-zones.h"

G_BEGIN_DECLS

#define TPU_MAX_IDLE_COUNTS 4096
/* At each zone or line. Further classes are only in its sums. */
#define TPU_MAX_COUNTED_CLASSES 256

typedef struct _TpuCounter TpuCounter;

TpuCounter *tpu_counter_new (void);
void tpu_counter_free (TpuCounter *counter);

/* Both are in pixels, and may be NULL. Counts stay with their names, and those of a name that
 * goes are kept for its return, for the latest %TPU_MAX_IDLE_COUNTS names. */
void tpu_counter_set_places (TpuCounter *counter, TpuZones *zones, TpuZones *lines);

/* Returns: (transfer none) (nullable) */
const TpuZones *tpu_counter_get_places (const TpuCounter *counter, gboolean of_lines);

/* Returns: the index of a count, or -1. Those of the zones come first, in their order. */
gint tpu_counter_find (const TpuCounter *counter, const gchar *name, gboolean is_line);

/* Returns: a number that tells this zone from an earlier one of the same name */
guint tpu_counter_get_epoch (const TpuCounter *counter, guint index);

/* Adds the numbers of @more to count @index, and to that of the class @what there.
 * Returns: (transfer none): count @index */
const TpuCount *tpu_counter_add (TpuCounter *counter, guint index, const TpuClass *what,
                                 const TpuCount *more);

/* Sets each `inside` and `stationary` to 0, so that they can be counted afresh. */
void tpu_counter_clear_inside (TpuCounter *counter);

/* Adds a TpuCount for each zone, then for each line, in the place of any of the same name. */
void tpu_counter_put_counts (const TpuCounter *counter, GArray *counts);

/* The next three change `in` and `out`. Tracks that are inside a zone stay there. */
void tpu_counter_reset (TpuCounter *counter);

/* The zone or line of @total need not be there yet. */
void tpu_counter_set_total (TpuCounter *counter, const TpuCount *total);

/* Makes all totals those of @from. */
void tpu_counter_copy_totals (TpuCounter *counter, const TpuCounter *from);

/* Brings up to date each TpuCount in @counts whose name @counter knows. */
void tpu_counter_refresh (const TpuCounter *counter, GArray *counts);

G_END_DECLS
