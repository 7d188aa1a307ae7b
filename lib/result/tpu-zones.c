/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-zones-private.h"

#include "base/tpu-error.h"

#include <math.h>

/* A click at the frame's edge, or its last pixel, lies within this share of the frame from it. */
#define EDGE_SHARE 0.01f

typedef struct {
  TpuOutline outline;
  TpuPoint *fractions; /* (nullable): of the frame, to add to the outline's points */
} Zone;

struct _TpuZones {
  guint count;
  gboolean has_fractions;
  /* The frame that the pixels are of, or 0. The width is atomic, and is set last and read first. */
  gint tied_width, tied_height;
  Zone zones[TPU_MAX_ZONES];
};

TpuZones *
tpu_zones_new (void)
{
  return g_atomic_rc_box_new0 (TpuZones);
}

TpuZones *
tpu_zones_ref (TpuZones *zones)
{
  return g_atomic_rc_box_acquire (zones);
}

static void
zones_clear (gpointer data)
{
  TpuZones *zones = data;

  for (guint i = 0; i < zones->count; i++) {
    g_ref_string_release (zones->zones[i].outline.name);
    g_free ((gpointer) zones->zones[i].outline.points);
    g_free (zones->zones[i].fractions);
  }
}

void
tpu_zones_unref (TpuZones *zones)
{
  g_atomic_rc_box_release_full (zones, zones_clear);
}

/* Returns: (transfer none): the points of a new outline, to be filled */
static TpuPoint *
append_outline (TpuZones *zones, GRefString *name, guint count)
{
  TpuPoint *points = g_new (TpuPoint, count);

  g_assert (zones->count < TPU_MAX_ZONES);
  zones->zones[zones->count++].outline = (TpuOutline){ g_ref_string_acquire (name), count, points };
  return points;
}

void
tpu_zones_add (TpuZones *zones, const gchar *name, const TpuPlace *places, guint count)
{
  g_autoptr (GRefString) copy = g_ref_string_new (name);
  TpuPoint *points = append_outline (zones, copy, count), *fractions = g_new (TpuPoint, count);

  for (guint i = 0; i < count; i++) {
    points[i] = places[i].pixels;
    fractions[i] = places[i].fraction;
    zones->has_fractions |= fractions[i].x != 0 || fractions[i].y != 0;
  }
  zones->zones[zones->count - 1].fractions = fractions;
}

guint
tpu_zones_get_count (const TpuZones *zones)
{
  return zones ? zones->count : 0;
}

GRefString *
tpu_zones_get_name (const TpuZones *zones, guint index)
{
  return zones->zones[index].outline.name;
}

const TpuOutline *
tpu_zones_get_outline (const TpuZones *zones, guint index)
{
  g_assert (!zones->has_fractions);
  return &zones->zones[index].outline;
}

static gboolean
needs_scaling (const TpuZones *zones, guint width, guint height)
{
  guint tied_width = g_atomic_int_get (&zones->tied_width);

  return tied_width != 0 && (tied_width != width || (guint) zones->tied_height != height);
}

static TpuPoint
get_point (const TpuZones *zones, const Zone *zone, guint index, guint width, guint height)
{
  TpuPoint point = zone->outline.points[index];

  if (needs_scaling (zones, width, height)) {
    point.x = (gdouble) point.x * width / zones->tied_width;
    point.y = (gdouble) point.y * height / zones->tied_height;
  }
  if (zone->fractions) {
    point.x += zone->fractions[index].x * width;
    point.y += zone->fractions[index].y * height;
  }
  return point;
}

static void
get_extent (const TpuZones *zones, guint index, guint width, guint height, TpuPoint *least,
            TpuPoint *most)
{
  const Zone *zone = &zones->zones[index];

  *least = *most = get_point (zones, zone, 0, width, height);
  for (guint i = 1; i < zone->outline.n_points; i++) {
    TpuPoint point = get_point (zones, zone, i, width, height);

    *least = (TpuPoint){ MIN (least->x, point.x), MIN (least->y, point.y) };
    *most = (TpuPoint){ MAX (most->x, point.x), MAX (most->y, point.y) };
  }
}

TpuBox
tpu_zones_get_bounds (const TpuZones *zones, guint index, guint frame_width, guint frame_height)
{
  TpuPoint least, most;
  gfloat x, y;

  get_extent (zones, index, frame_width, frame_height, &least, &most);
  x = CLAMP (least.x, 0, frame_width);
  y = CLAMP (least.y, 0, frame_height);
  return (TpuBox){ x, y, CLAMP (most.x, x, frame_width) - x, CLAMP (most.y, y, frame_height) - y };
}

gboolean
tpu_zones_check_frame (const TpuZones *zones, guint frame_width, guint frame_height, GError **error)
{
  for (guint i = 0; i < tpu_zones_get_count (zones); i++) {
    TpuPoint least, most;

    get_extent (zones, i, frame_width, frame_height, &least, &most);
    if (most.x > 0 && most.y > 0 && least.x < frame_width && least.y < frame_height)
      continue;
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                 "'%s' lies outside the frame, which is %ux%u. Give it in this frame's pixels, or "
                 "in percentages, which fit any size.",
                 tpu_zones_get_name (zones, i), frame_width, frame_height);
    return FALSE;
  }
  return TRUE;
}

void
tpu_zones_tie (TpuZones *zones, guint frame_width, guint frame_height)
{
  if (!zones || g_atomic_int_get (&zones->tied_width) != 0 ||
      !tpu_zones_check_frame (zones, frame_width, frame_height, NULL))
    return;
  zones->tied_height = frame_height;
  g_atomic_int_set (&zones->tied_width, frame_width);
}

TpuZones *
tpu_zones_resolve (TpuZones *zones, guint frame_width, guint frame_height)
{
  TpuZones *resolved;

  if (!zones->has_fractions && !needs_scaling (zones, frame_width, frame_height))
    return tpu_zones_ref (zones);
  resolved = tpu_zones_new ();
  for (guint i = 0; i < zones->count; i++) {
    const Zone *zone = &zones->zones[i];
    TpuPoint *points = append_outline (resolved, zone->outline.name, zone->outline.n_points);

    for (guint j = 0; j < zone->outline.n_points; j++)
      points[j] = get_point (zones, zone, j, frame_width, frame_height);
  }
  return resolved;
}

static gboolean
has_name (const TpuZones *zones, const gchar *name)
{
  for (guint i = 0; i < zones->count; i++) {
    if (g_str_equal (zones->zones[i].outline.name, name))
      return TRUE;
  }
  return FALSE;
}

static void
append_mapped (TpuZones *zones, const TpuOutline *outline, const TpuTransform *transform)
{
  TpuPoint *points = append_outline (zones, outline->name, outline->n_points);

  for (guint i = 0; i < outline->n_points; i++)
    points[i] = tpu_transform_point (transform, outline->points[i]);
}

TpuZones *
tpu_zones_merge (TpuZones *zones, TpuZones *more, const TpuTransform *transform)
{
  guint kept[TPU_MAX_ZONES], n_kept = 0;
  TpuZones *merged;

  if (tpu_zones_get_count (more) == 0)
    return zones ? tpu_zones_ref (zones) : NULL;
  for (guint i = tpu_zones_get_count (zones); i-- > 0 && n_kept + more->count < TPU_MAX_ZONES;) {
    if (!has_name (more, tpu_zones_get_name (zones, i)))
      kept[n_kept++] = i;
  }
  if (n_kept == 0 && tpu_transform_is_identity (transform))
    return tpu_zones_ref (more);

  merged = tpu_zones_new ();
  while (n_kept > 0)
    append_mapped (merged, tpu_zones_get_outline (zones, kept[--n_kept]), &TPU_TRANSFORM_IDENTITY);
  for (guint i = 0; i < more->count; i++)
    append_mapped (merged, tpu_zones_get_outline (more, i), transform);
  return merged;
}

gboolean
tpu_outline_contains (const TpuOutline *zone, TpuPoint point)
{
  gboolean inside = FALSE;

  for (guint i = 0, j = zone->n_points - 1; i < zone->n_points; j = i++) {
    TpuPoint a = zone->points[i], b = zone->points[j];

    if ((a.y > point.y) != (b.y > point.y) &&
        point.x < a.x + (point.y - a.y) / (b.y - a.y) * (b.x - a.x))
      inside = !inside;
  }
  return inside;
}

static gfloat
keep_off_edges (gfloat place, guint size)
{
  gfloat border = MIN (size * EDGE_SHARE + 1, size / 2.f);

  return CLAMP (place, border, size - border);
}

gboolean
tpu_outline_holds (const TpuOutline *zone, TpuPoint point, guint frame_width, guint frame_height)
{
  TpuPoint inner = { keep_off_edges (point.x, frame_width),
                     keep_off_edges (point.y, frame_height) };

  return tpu_outline_contains (zone, point) ||
         ((inner.x != point.x || inner.y != point.y) && tpu_outline_contains (zone, inner));
}

gboolean
tpu_outline_find_cuts (const TpuOutline *zone, TpuPoint from, TpuPoint to, gfloat *first,
                       gfloat *last)
{
  gfloat dx = to.x - from.x, dy = to.y - from.y;

  *first = 1;
  *last = 0;
  for (guint i = 0, j = zone->n_points - 1; i < zone->n_points; j = i++) {
    TpuPoint a = zone->points[i], b = zone->points[j];
    gfloat side_a = dx * (a.y - from.y) - dy * (a.x - from.x);
    gfloat side_b = dx * (b.y - from.y) - dy * (b.x - from.x), share;

    if ((side_a > 0) == (side_b > 0))
      continue;
    share = ((a.x - from.x) * (b.y - a.y) - (a.y - from.y) * (b.x - a.x)) / (side_b - side_a);
    if (share >= 0 && share <= 1) {
      *first = MIN (*first, share);
      *last = MAX (*last, share);
    }
  }
  return *first <= *last;
}

gfloat
tpu_outline_get_distance (const TpuOutline *outline, gboolean is_closed, TpuPoint point)
{
  gfloat least = G_MAXFLOAT;

  for (guint i = is_closed ? 0 : 1; i < outline->n_points; i++) {
    TpuPoint a = outline->points[i > 0 ? i - 1 : outline->n_points - 1], b = outline->points[i];
    gfloat dx = b.x - a.x, dy = b.y - a.y, x = point.x - a.x, y = point.y - a.y;
    gfloat length = dx * dx + dy * dy;
    gfloat along = length > 0 ? CLAMP ((x * dx + y * dy) / length, 0, 1) : 0;

    x -= along * dx;
    y -= along * dy;
    least = MIN (least, x * x + y * y);
  }
  return sqrtf (least);
}

TpuPoint
tpu_box_get_anchor (const TpuBox *box, TpuBoxPoint anchor)
{
  /* Just above the edge, or a box that the frame cuts off would be in no zone. */
  gfloat down = anchor == TPU_BOX_POINT_BOTTOM ? MAX (box->height - 0.5f, 0) : box->height / 2;

  return (TpuPoint){ box->x + box->width / 2, box->y + down };
}

static void
release_name (gpointer item)
{
  g_ref_string_release (*(GRefString **) item);
}

void
tpu_results_mark_zones (TpuResults *results, TpuBoxPoint anchor)
{
  for (guint i = 0; i < results->objects->len; i++) {
    TpuObject *object = &g_array_index (results->objects, TpuObject, i);
    TpuPoint point = tpu_box_get_anchor (&object->box, anchor);

    g_clear_pointer (&object->zones, g_array_unref);
    for (guint j = 0; j < tpu_zones_get_count (results->zones); j++) {
      const TpuOutline *zone = tpu_zones_get_outline (results->zones, j);

      if (!tpu_outline_holds (zone, point, results->width, results->height))
        continue;
      if (!object->zones) {
        object->zones = g_array_new (FALSE, FALSE, sizeof (GRefString *));
        g_array_set_clear_func (object->zones, release_name);
      }
      g_ref_string_acquire (zone->name);
      g_array_append_vals (object->zones, &zone->name, 1);
    }
  }
}

void
tpu_zones_mark_objects (TpuZones *zones, TpuResults *results)
{
  g_autoptr (TpuZones) resolved = tpu_zones_resolve (zones, results->width, results->height);
  g_autoptr (TpuZones) before = results->zones;

  results->zones = tpu_zones_merge (before, resolved, &TPU_TRANSFORM_IDENTITY);
  tpu_results_mark_zones (results, TPU_BOX_POINT_CENTER);
}
