/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Carries the totals of a tputrack from one run to the next, as text. They stay with their names,
 * so a zone or line that is removed and comes back has them again. */

#pragma once

#include <gst/gst.h>

/* Returns: (transfer full): the totals of @track, and those in @saved (nullable) that it lacks */
gchar *site_totals_merge (GstElement *track, const gchar *saved);

/* Gives each of @areas (nullable) that @track does not count yet its totals in @saved (nullable),
 * or else zeros. So they are listed even before the camera's first frame. */
void site_totals_restore (GstElement *track, const gchar *saved, const gchar *areas,
                          gboolean are_lines);
