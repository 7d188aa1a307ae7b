/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Results as GstAnalyticsRelationMeta, both ways. Built only where GStreamer has that library.
 * gsttpuview-private.h has the terms. Not installed. */

#pragma once

#include "gsttpumatcher.h"

#include <gst/analytics/analytics.h>

G_BEGIN_DECLS

/* Adds the new detections of @buffer to @results, which are in its pixels, and the new classes and
 * tracks of any detection to its object. */
void tpu_analytics_read (GstBuffer *buffer, TpuResults *results);

/**
 * tpu_analytics_write:
 * @ids: (out caller-allocates): the id of each object's detection
 * @adopt: whether @results account for the new mtds
 */
void tpu_analytics_write (GstBuffer *buffer, const TpuResults *results, guint *ids, gboolean adopt);

/* Returns: (transfer full): the kind of each mtd, by id */
TpuViewKind *tpu_analytics_get_kinds (GstAnalyticsRelationMeta *meta);

/* Notes that the mtds of @meta with an id below @n_others are of @kinds, and the rest are views. */
void tpu_analytics_set_kinds (GstAnalyticsRelationMeta *meta, const TpuViewKind *kinds,
                              guint n_others);

/* Returns: the object that mtd @id is the detection of, as tpu_matcher_take() does */
gint tpu_analytics_find_object (GstAnalyticsRelationMeta *meta, guint id, TpuMatcher *matcher,
                                gboolean imported);

/* Returns: the id of @tracking, as an object's track */
guint64 tpu_analytics_get_track (GstAnalyticsMtd *tracking);

/* Adds the segments of @results, and the mask of each object. @ids has their detections. */
void tpu_analytics_add_masks (GstAnalyticsRelationMeta *meta, const TpuResults *results,
                              const guint *ids);

G_END_DECLS
