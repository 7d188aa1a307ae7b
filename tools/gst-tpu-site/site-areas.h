/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The one thing that the page can change: zones, lines and ignored areas. */

#pragma once

#include <gio/gio.h>

/* Reads @json, a list of [NAME, [[X, Y], ...]] in shares of the frame.
 * Returns: (transfer full) (nullable): the same as the value of a property */
gchar *site_read_areas (const gchar *json, gsize size, gboolean are_lines, GError **error);
