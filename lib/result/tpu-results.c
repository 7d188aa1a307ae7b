/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-results.h"

#include "tpu-zones.h"

#include <math.h>

void
tpu_object_clear (TpuObject *object)
{
  tpu_class_clear (&object->what);
  g_clear_pointer (&object->attributes, tpu_attributes_unref);
  g_clear_pointer (&object->zones, g_array_unref);
  g_clear_pointer (&object->dwells, g_array_unref);
}

void
tpu_inference_clear (TpuInference *inference)
{
  g_clear_pointer (&inference->labels, tpu_label_set_unref);
  g_clear_pointer (&inference->events, g_array_unref);
  g_clear_pointer (&inference->findings, g_array_unref);
}

static GArray *
list_new (guint item_size, GDestroyNotify clear)
{
  GArray *list = g_array_new (FALSE, FALSE, item_size);

  g_array_set_clear_func (list, clear);
  return list;
}

static void
finding_clear (gpointer data)
{
  tpu_class_clear (&((TpuFinding *) data)->what);
}

GArray *
tpu_findings_new (guint reserved)
{
  GArray *list = g_array_sized_new (FALSE, FALSE, sizeof (TpuFinding), reserved);

  g_array_set_clear_func (list, finding_clear);
  return list;
}

void
tpu_findings_add (GArray *list, const TpuFinding *findings, guint count)
{
  for (guint i = 0; i < count; i++)
    tpu_label_set_ref (findings[i].what.labels);
  g_array_append_vals (list, findings, count);
}

GArray *
tpu_findings_unshare (GArray **address)
{
  g_autoptr (GArray) shared = *address;

  *address = tpu_findings_new (0);
  if (shared)
    tpu_findings_add (*address, (const TpuFinding *) shared->data, shared->len);
  return *address;
}

static void
track_event_clear (gpointer data)
{
  TpuTrackEvent *event = data;

  tpu_object_clear (&event->object);
  g_clear_pointer (&event->id, g_ref_string_release);
  g_clear_pointer (&event->name, g_ref_string_release);
  g_clear_pointer (&event->snapshot, g_ref_string_release);
  g_clear_pointer (&event->clip, g_ref_string_release);
}

GArray *
tpu_track_events_new (void)
{
  return list_new (sizeof (TpuTrackEvent), track_event_clear);
}

void
tpu_track_events_add (GArray *list, const TpuTrackEvent *events, guint count)
{
  for (guint i = 0; i < count; i++) {
    GRefString *texts[] = { events[i].id, events[i].name, events[i].snapshot, events[i].clip };

    tpu_object_copy (&events[i].object);
    for (guint j = 0; j < G_N_ELEMENTS (texts); j++) {
      if (texts[j])
        g_ref_string_acquire (texts[j]);
    }
  }
  g_array_append_vals (list, events, count);
}

static void
count_clear (gpointer data)
{
  TpuCount *count = data;

  g_ref_string_release (count->name);
  g_clear_pointer (&count->classes, g_array_unref);
}

GArray *
tpu_counts_new (void)
{
  return list_new (sizeof (TpuCount), count_clear);
}

void
tpu_counts_add (GArray *list, const TpuCount *counts, guint count)
{
  for (guint i = 0; i < count; i++) {
    TpuCount copy = counts[i];

    g_ref_string_acquire (copy.name);
    if (copy.classes) {
      copy.classes = tpu_counts_new ();
      tpu_counts_add (copy.classes, (TpuCount *) counts[i].classes->data, counts[i].classes->len);
    }
    g_array_append_val (list, copy);
  }
}

gint
tpu_counts_find (const GArray *list, const gchar *name, gboolean is_line)
{
  for (guint i = 0; i < list->len; i++) {
    const TpuCount *count = &g_array_index (list, TpuCount, i);

    if (count->is_line == is_line && g_str_equal (count->name, name))
      return i;
  }
  return -1;
}

TpuResults *
tpu_results_new (guint width, guint height)
{
  TpuResults *results = g_atomic_rc_box_new (TpuResults);

  *results = (TpuResults){
    .width = width,
    .height = height,
    .pixel_aspect = 1,
    .objects = list_new (sizeof (TpuObject), (GDestroyNotify) tpu_object_clear),
    .inferences = list_new (sizeof (TpuInference), (GDestroyNotify) tpu_inference_clear),
    .events = tpu_track_events_new (),
    .counts = tpu_counts_new (),
  };
  return results;
}

TpuResults *
tpu_results_ref (TpuResults *results)
{
  return g_atomic_rc_box_acquire (results);
}

static void
results_clear (gpointer data)
{
  TpuResults *results = data;

  g_array_unref (results->objects);
  tpu_attributes_unref (results->attributes);
  g_array_unref (results->inferences);
  g_array_unref (results->events);
  g_array_unref (results->counts);
  g_clear_pointer (&results->upstream, g_array_unref);
  g_clear_pointer (&results->edited, g_array_unref);
  g_clear_pointer (&results->zones, tpu_zones_unref);
  g_clear_pointer (&results->lines, tpu_zones_unref);
  g_clear_pointer (&results->last_track, g_atomic_rc_box_release);
}

void
tpu_results_unref (TpuResults *results)
{
  g_atomic_rc_box_release_full (results, results_clear);
}

void
tpu_results_add_object (TpuResults *results, TpuObject *object)
{
  object->id = results->objects->len;
  g_array_append_vals (results->objects, object, 1);
}

static GArray *
share_list (GArray *list)
{
  return list ? g_array_ref (list) : NULL;
}

TpuFinding
tpu_results_make_finding (const TpuResults *results, const TpuClass *what, const TpuBox *box)
{
  const TpuBox frame = { 0, 0, results->width, results->height };
  const TpuTransform to_fractions = tpu_transform_from_boxes (&frame, &(TpuBox){ 0, 0, 1, 1 });

  return (TpuFinding){ .what = *what, .box = tpu_transform_box (&to_fractions, box) };
}

TpuInference
tpu_inference_copy (const TpuInference *inference)
{
  tpu_label_set_ref (inference->labels);
  share_list (inference->events);
  share_list (inference->findings);
  return *inference;
}

TpuObject
tpu_object_copy (const TpuObject *object)
{
  tpu_label_set_ref (object->what.labels);
  tpu_attributes_ref (object->attributes);
  share_list (object->zones);
  share_list (object->dwells);
  return *object;
}

TpuObject
tpu_object_transform (const TpuObject *object, const TpuTransform *transform)
{
  const TpuTransform linear = { transform->xx, transform->xy, 0, transform->yx, transform->yy, 0 };
  TpuObject copy = *object;

  copy.what = tpu_class_copy (&object->what);
  copy.box = tpu_transform_box (transform, &object->box);
  if (object->has_corners) {
    copy.corners = tpu_quad_transform (&object->corners, transform);
    /* A slanted transform makes the box around a box larger than the box around its corners. */
    if (tpu_transform_is_slanted (transform)) {
      const TpuBox around = tpu_quad_get_box (&copy.corners);

      copy.box = tpu_box_intersect (&copy.box, &around);
    }
  }
  copy.attributes = NULL;
  tpu_attributes_merge (&copy.attributes, object->attributes, transform);
  copy.zones = share_list (object->zones);
  copy.dwells = share_list (object->dwells);
  copy.movement.velocity = tpu_transform_point (&linear, object->movement.velocity);
  return copy;
}

TpuQuad
tpu_object_get_outline (const TpuObject *object)
{
  return object->has_corners ? object->corners : tpu_quad_from_box (&object->box, 0);
}

gfloat
tpu_object_overlap (const TpuObject *a, const TpuObject *b)
{
  const gfloat of_boxes = tpu_box_overlap (&a->box, &b->box);
  TpuQuad first, second;

  if (of_boxes <= 0 || (!a->has_corners && !b->has_corners))
    return of_boxes;
  first = tpu_object_get_outline (a);
  second = tpu_object_get_outline (b);
  return tpu_quad_overlap (&first, &second, NULL);
}

static void
merge_objects (TpuResults *results, const TpuResults *from, const TpuTransform *transform,
               const TpuBox *clip)
{
  g_autofree guint *new_ids = g_new (guint, from->objects->len);

  for (guint i = 0; i < from->objects->len; i++) {
    TpuObject object =
        tpu_object_transform (&g_array_index (from->objects, TpuObject, i), transform);
    TpuBox box = object.box;

    new_ids[i] = G_MAXUINT;
    object.box = tpu_box_intersect (&box, clip);
    if (!isfinite (box.x + box.y + box.width + box.height) || object.box.width <= 0 ||
        object.box.height <= 0) {
      tpu_object_clear (&object);
      continue;
    }
    object.has_parent =
        object.has_parent && object.parent < i && new_ids[object.parent] != G_MAXUINT;
    object.parent = object.has_parent ? new_ids[object.parent] : 0;
    tpu_results_add_object (results, &object);
    new_ids[i] = object.id;
  }
}

/* An event stays even if its object is outside @clip, since the counts include it. */
static void
merge_events (TpuResults *results, const TpuResults *from, const TpuTransform *transform,
              const TpuBox *clip)
{
  for (guint i = 0; i < from->events->len; i++) {
    TpuTrackEvent event = g_array_index (from->events, TpuTrackEvent, i);

    event.object = tpu_object_transform (&event.object, transform);
    event.object.box = tpu_box_intersect (&event.object.box, clip);
    tpu_track_events_add (results->events, &event, 1);
    tpu_object_clear (&event.object);
  }
}

static void
merge_zones (TpuZones **zones, TpuZones *more, const TpuTransform *transform)
{
  g_autoptr (TpuZones) before = *zones;

  *zones = tpu_zones_merge (before, more, transform);
}

void
tpu_results_merge (TpuResults *results, const TpuResults *from, const TpuTransform *transform,
                   const TpuBox *clip)
{
  merge_objects (results, from, transform, clip);
  tpu_attributes_merge (&results->attributes, from->attributes, transform);
  for (guint i = 0; i < from->inferences->len; i++) {
    TpuInference inference =
        tpu_inference_copy (&g_array_index (from->inferences, TpuInference, i));

    g_array_append_val (results->inferences, inference);
  }
  merge_events (results, from, transform, clip);
  tpu_counts_add (results->counts, (TpuCount *) from->counts->data, from->counts->len);
  merge_zones (&results->zones, from->zones, transform);
  merge_zones (&results->lines, from->lines, transform);
  if (!results->upstream)
    results->upstream = share_list (from->upstream);
  if (!results->edited)
    results->edited = share_list (from->edited);
  if (from->last_track)
    tpu_share_last_track (&results->last_track, from->last_track);
}

void
tpu_results_merge_scaled (TpuResults *results, const TpuResults *from)
{
  const TpuBox target = { 0, 0, results->width, results->height };
  const TpuTransform scaling =
      tpu_transform_from_boxes (&(TpuBox){ 0, 0, from->width, from->height }, &target);

  tpu_results_merge (results, from, &scaling, &target);
}

static gboolean
has_model (const TpuResults *results, const gchar *model)
{
  for (guint i = 0; i < results->inferences->len; i++) {
    if (g_array_index (results->inferences, TpuInference, i).model == model)
      return TRUE;
  }
  return FALSE;
}

const gchar *
tpu_results_find_free_name (const TpuResults *results, const gchar *model)
{
  const gchar *name = model;

  for (guint number = 2; results && has_model (results, name); number++) {
    g_autofree gchar *text = g_strdup_printf ("%s-%u", model, number);

    name = g_intern_string (text);
  }
  return name;
}

void
tpu_share_last_track (gsize **field, gsize *box)
{
  gsize *old = *field;

  *field = g_atomic_rc_box_acquire (box);
  if (old)
    g_atomic_rc_box_release (old);
}

gfloat
tpu_box_overlap (const TpuBox *a, const TpuBox *b)
{
  TpuBox both = tpu_box_intersect (a, b);
  gfloat shared = both.width * both.height;

  if (both.width <= 0 || both.height <= 0)
    return 0;
  return shared / (a->width * a->height + b->width * b->height - shared);
}

/* It is rounded to a tenth first, so that no way of printing it shows 360. */
static gfloat
get_bearing (gfloat east, gfloat north)
{
  return east == 0 && north == 0
             ? 0
             : fmodf (roundf (atan2f (east, north) * 1800 / G_PI) + 3600, 3600) / 10;
}

gfloat
tpu_movement_get_heading (const TpuMovement *movement)
{
  return get_bearing (movement->velocity.x, -movement->velocity.y);
}

gfloat
tpu_movement_get_ground_heading (const TpuMovement *movement)
{
  return get_bearing (movement->ground_velocity.x, movement->ground_velocity.y);
}

const gchar *
tpu_status_name (TpuStatus status)
{
  static const gchar *const names[] = { "done", "skipped", "late", "failed" };

  return names[status];
}

const gchar *
tpu_track_event_name (TpuTrackEventKind kind)
{
  static const gchar *const names[] = { "appear", "end",  "enter", "leave",
                                        "cross",  "stop", "move",  "loiter" };

  return names[kind];
}
