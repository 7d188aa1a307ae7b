/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What the elements do about results that have been through other elements. */

#pragma once

#include "gst/tpu/gsttpugeometry.h"

G_BEGIN_DECLS

/* Makes @sink complete the geometry of each buffer from what the elements upstream are. If its
 * element attaches results, frameless ones are moved into its frame too. */
void gst_tpu_follow_geometry (GstPad *sink);

/* Whether the results of @geometry have been through a tpuoverlay on their way to @sink. */
gboolean gst_tpu_has_passed_overlay (GstPad *sink, const TpuGeometry *geometry);

/* Posts the error that results have lost their place on the way to @sink. */
void gst_tpu_post_lost_place (GstPad *sink);

/* For a frame without results. Returns: FALSE, after an error, if a mixer has dropped them */
gboolean gst_tpu_require_unmixed (GstPad *sink);

/* Returns: FALSE, after one of those errors, if the results of @buffer have been dropped, or cannot
 * be placed in a frame of @info */
gboolean gst_tpu_require_place (GstPad *sink, GstBuffer *buffer, const GstVideoInfo *info);

G_END_DECLS
