/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* One camera's totals, which outlive its tputrack. They stay with their names, so a zone or line
 * that is removed and comes back has them again. For the main thread. */

#pragma once

#include <gst/gst.h>

typedef struct _SiteTotals SiteTotals;

/* @track must outlive them. @saved (nullable) is from site_totals_to_string().
 * Returns: (transfer full) */
SiteTotals *site_totals_new (GstElement *track, const gchar *saved);
void site_totals_free (SiteTotals *totals);

/* Says where the tputrack counts: in the @regions of a tpuconvert before it, and at its own @zones
 * and @lines. Each is (nullable). It is given the saved totals of those places. */
void site_totals_set_places (SiteTotals *totals, const gchar *regions, const gchar *zones,
                             const gchar *lines);

/* The tputrack's own `counts` learns of new places only with a frame, and an offline camera sends
 * none. Returns: (transfer full): a structure like that one, with exactly the present places */
GstStructure *site_totals_get_present (SiteTotals *totals);

/* Returns: (transfer full): the totals of every place, present or removed */
gchar *site_totals_to_string (SiteTotals *totals);
