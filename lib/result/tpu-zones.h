/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Named parts of a frame, or named lines across it. They are reference-counted, and any thread
 * may use them. docs/tracking.md has the syntax:
 *
 *   door: 100,50,200,400; yard: 0,50% 100%,50% 100%,100% 0,100%
 *
 * An object is in a zone when the centre of its box is. */

#pragma once

#include "tpu-results.h"

G_BEGIN_DECLS

#define TPU_MAX_ZONES 64
#define TPU_MAX_ZONE_POINTS 64

/* The point of an object that has to be in a zone, or to cross a line. */
typedef enum {
  TPU_BOX_POINT_CENTER,
  TPU_BOX_POINT_BOTTOM, /* the middle of its lower edge: where it stands */
} TpuBoxPoint;

/* A zone's corners in order, or the points that a line runs through, in pixels. */
typedef struct {
  GRefString *name; /* unique in its set */
  guint n_points;
  const TpuPoint *points;
} TpuOutline;

/**
 * tpu_zones_parse:
 * @text: (nullable): the value of a `zones` property; a blank one gives a set of none
 *
 * Returns: (transfer full) (nullable): %NULL, with a %TPU_ERROR, if @text is wrong or ambiguous
 */
TpuZones *tpu_zones_parse (const gchar *text, GError **error);

/* As tpu_zones_parse(), for a `lines` property: each runs through two points or more. */
TpuZones *tpu_zones_parse_lines (const gchar *text, GError **error);

TpuZones *tpu_zones_ref (TpuZones *zones);
void tpu_zones_unref (TpuZones *zones);

/* @zones may be NULL, which has none. */
guint tpu_zones_get_count (const TpuZones *zones);

/* Returns: (transfer none) */
GRefString *tpu_zones_get_name (const TpuZones *zones, guint index);

/* Returns: the box around zone @index, clipped to the frame; of no size if it lies outside */
TpuBox tpu_zones_get_bounds (const TpuZones *zones, guint index, guint frame_width,
                             guint frame_height);

/* Fails, saying which, if a zone or line lies wholly outside a frame of this size. */
gboolean tpu_zones_check_frame (const TpuZones *zones, guint frame_width, guint frame_height,
                                GError **error);

/* Makes the pixels of @zones (nullable) those of a frame of this size, so that they are scaled for
 * any other. Only the first size that has room for them all counts. */
void tpu_zones_tie (TpuZones *zones, guint frame_width, guint frame_height);

/* Sets the `zones` of each object in @results, and remembers @zones there for later elements. */
void tpu_zones_mark_objects (TpuZones *zones, TpuResults *results);

/* Sets the `zones` of each object by those that @results already have. */
void tpu_results_mark_zones (TpuResults *results, TpuBoxPoint anchor);

TpuPoint tpu_box_get_anchor (const TpuBox *box, TpuBoxPoint anchor);

/* Returns: (transfer full): @zones in the pixels of a frame of this size */
TpuZones *tpu_zones_resolve (TpuZones *zones, guint frame_width, guint frame_height);

/* The rest is for zones in pixels: those on results, and those from tpu_zones_resolve(). */

/* Returns: (transfer none): valid as long as @zones is */
const TpuOutline *tpu_zones_get_outline (const TpuZones *zones, guint index);

/* Returns: (transfer full) (nullable): the outlines of @zones (nullable), then those of @more
 * (nullable), which replace any of the same name. Those of @more are moved by @transform.
 * Past %TPU_MAX_ZONES, the first are left out. */
TpuZones *tpu_zones_merge (TpuZones *zones, TpuZones *more, const TpuTransform *transform);

gboolean tpu_outline_contains (const TpuOutline *zone, TpuPoint point);

/* As tpu_outline_contains(), but a zone that stops just short of the frame's edge reaches it. */
gboolean tpu_outline_holds (const TpuOutline *zone, TpuPoint point, guint frame_width,
                            guint frame_height);

/* Whether the straight way from @from to @to cuts the edge of @zone. If so, @first and @last are
 * where, as shares of the way. */
gboolean tpu_outline_find_cuts (const TpuOutline *zone, TpuPoint from, TpuPoint to, gfloat *first,
                                gfloat *last);

/* Returns: how far @point is from the edge of a zone, which @is_closed, or from a line */
gfloat tpu_outline_get_distance (const TpuOutline *outline, gboolean is_closed, TpuPoint point);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuZones, tpu_zones_unref)

G_END_DECLS
