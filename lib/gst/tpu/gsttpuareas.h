/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/**
 * gst_tpu_parse_areas:
 * @text: (nullable): the value of a property such as `zones`, `lines` or `ignore-areas`
 * @are_lines: whether @text is of lines, rather than of rectangles and polygons
 * @width: of the frame that pixels in @text refer to
 * @height: of that frame
 * @error: return location for a #GError
 *
 * Reads zones or lines as the elements do, for an application that shows or edits them.
 *
 * Returns: (transfer full) (nullable): of the type `a(sa(dd))`, each one's name and points, in
 * shares of the frame's width and height; %NULL if @text is wrong
 */
GVariant *gst_tpu_parse_areas (const gchar *text, gboolean are_lines, guint width, guint height,
                               GError **error);

G_END_DECLS
