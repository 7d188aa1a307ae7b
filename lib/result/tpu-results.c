/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-results.h"

#include "tpu-zones.h"

#include <math.h>

/* Shapes that differ by less than this are one shape, rounded to whole pixels. */
#define SAME_SHAPE 0.005f

void
tpu_object_clear (TpuObject *object)
{
  g_clear_pointer (&object->keypoints, g_array_unref);
  g_clear_pointer (&object->mask.cells, g_bytes_unref);
  g_clear_pointer (&object->classes, g_array_unref);
  g_clear_pointer (&object->embedding, g_array_unref);
  g_clear_pointer (&object->zones, g_array_unref);
}

static void
segment_clear (gpointer data)
{
  g_clear_pointer (&((TpuSegment *) data)->mask.cells, g_bytes_unref);
}

void
tpu_inference_clear (TpuInference *inference)
{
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

TpuResults *
tpu_results_new (guint width, guint height)
{
  TpuResults *results = g_atomic_rc_box_new (TpuResults);

  *results = (TpuResults){
    .width = width,
    .height = height,
    .pixel_aspect = 1,
    .objects = list_new (sizeof (TpuObject), (GDestroyNotify) tpu_object_clear),
    .classes = list_new (sizeof (TpuClass), NULL),
    .segments = list_new (sizeof (TpuSegment), segment_clear),
    .embedding = list_new (sizeof (gfloat), NULL),
    .inferences = list_new (sizeof (TpuInference), (GDestroyNotify) tpu_inference_clear),
    .events = list_new (sizeof (TpuTrackEvent), NULL),
    .counts = list_new (sizeof (TpuCount), NULL),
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
  g_array_unref (results->classes);
  g_array_unref (results->segments);
  g_array_unref (results->embedding);
  g_array_unref (results->inferences);
  g_array_unref (results->events);
  g_array_unref (results->counts);
  g_clear_pointer (&results->upstream, g_array_unref);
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

static TpuBox
map_box (const TpuBox *box, const TpuBox *source, const TpuBox *target)
{
  gfloat scale_x = target->width / source->width, scale_y = target->height / source->height;

  return (TpuBox){ target->x + (box->x - source->x) * scale_x,
                   target->y + (box->y - source->y) * scale_y, box->width * scale_x,
                   box->height * scale_y };
}

static TpuMask
map_mask (TpuMask mask, const TpuBox *source, const TpuBox *target)
{
  if (mask.cells) {
    g_bytes_ref (mask.cells);
    mask.area = map_box (&mask.area, source, target);
  }
  return mask;
}

static GArray *
map_keypoints (GArray *keypoints, const TpuBox *source, const TpuBox *target)
{
  GArray *mapped = keypoints ? g_array_copy (keypoints) : NULL;

  for (guint i = 0; mapped && i < mapped->len; i++) {
    TpuKeypoint *point = &g_array_index (mapped, TpuKeypoint, i);
    TpuBox place = map_box (&(TpuBox){ point->x, point->y, 0, 0 }, source, target);

    point->x = place.x;
    point->y = place.y;
  }
  return mapped;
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

  return (TpuFinding){ .what = *what, .box = map_box (box, &frame, &(TpuBox){ 0, 0, 1, 1 }) };
}

TpuInference
tpu_inference_copy (const TpuInference *inference)
{
  share_list (inference->events);
  share_list (inference->findings);
  return *inference;
}

TpuObject
tpu_object_map (const TpuObject *object, const TpuBox *source, const TpuBox *target)
{
  TpuObject copy = *object;

  copy.box = map_box (&object->box, source, target);
  copy.keypoints = map_keypoints (object->keypoints, source, target);
  copy.mask = map_mask (object->mask, source, target);
  copy.classes = share_list (object->classes);
  copy.embedding = share_list (object->embedding);
  copy.zones = share_list (object->zones);
  return copy;
}

static void
merge_objects (TpuResults *results, const TpuResults *from, const TpuBox *source,
               const TpuBox *target)
{
  g_autofree guint *new_ids = g_new (guint, from->objects->len);

  for (guint i = 0; i < from->objects->len; i++) {
    TpuObject object =
        tpu_object_map (&g_array_index (from->objects, TpuObject, i), source, target);
    TpuBox box = object.box;

    new_ids[i] = G_MAXUINT;
    object.box = tpu_box_intersect (&box, target);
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

static void
merge_zones (TpuZones **zones, TpuZones *more, const TpuBox *source, const TpuBox *target)
{
  g_autoptr (TpuZones) before = *zones;

  *zones = tpu_zones_merge (before, more, source, target);
}

void
tpu_results_merge (TpuResults *results, const TpuResults *from, const TpuBox *source,
                   const TpuBox *target)
{
  merge_objects (results, from, source, target);
  for (guint i = 0; i < from->segments->len; i++) {
    TpuSegment segment = g_array_index (from->segments, TpuSegment, i);

    segment.mask = map_mask (segment.mask, source, target);
    g_array_append_val (results->segments, segment);
  }
  for (guint i = 0; i < from->inferences->len; i++) {
    TpuInference inference =
        tpu_inference_copy (&g_array_index (from->inferences, TpuInference, i));

    g_array_append_val (results->inferences, inference);
  }
  g_array_append_vals (results->classes, from->classes->data, from->classes->len);
  g_array_append_vals (results->events, from->events->data, from->events->len);
  g_array_append_vals (results->counts, from->counts->data, from->counts->len);
  merge_zones (&results->zones, from->zones, source, target);
  merge_zones (&results->lines, from->lines, source, target);
  if (!results->upstream)
    results->upstream = share_list (from->upstream);
  if (from->last_track)
    tpu_share_last_track (&results->last_track, from->last_track);
  if (from->embedding->len > 0) {
    g_array_set_size (results->embedding, 0);
    g_array_append_vals (results->embedding, from->embedding->data, from->embedding->len);
  }
}

gboolean
tpu_is_same_shape (gfloat first, gfloat second)
{
  return fabsf (first / second - 1) <= SAME_SHAPE;
}

TpuBox
tpu_results_find_picture (const TpuResults *results, const TpuResults *from)
{
  TpuBox source = { 0, 0, from->width, from->height };
  TpuBox target = { 0, 0, results->width, results->height };
  gfloat wider = (source.width * from->pixel_aspect / source.height) /
                 (target.width * results->pixel_aspect / target.height);

  if (tpu_is_same_shape (wider, 1))
    return target;
  if (wider > 1)
    target.height /= wider;
  else
    target.width *= wider;
  target.x = (results->width - target.width) / 2;
  target.y = (results->height - target.height) / 2;
  return target;
}

void
tpu_results_merge_scaled (TpuResults *results, const TpuResults *from)
{
  TpuBox target = tpu_results_find_picture (results, from);

  tpu_results_merge (results, from, &(TpuBox){ 0, 0, from->width, from->height }, &target);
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

/* How much of cell @index, one of @count across @start and @length, lies between @low and @high. */
static gfloat
cell_length_within (guint index, guint count, gfloat start, gfloat length, gfloat low, gfloat high)
{
  gfloat from = start + length * index / count, to = from + length / count;

  return MAX (MIN (to, high) - MAX (from, low), 0);
}

gfloat
tpu_object_get_mask_area (const TpuObject *object)
{
  const TpuMask *mask = &object->mask;
  const TpuBox *box = &object->box;
  g_autofree gfloat *widths = g_new (gfloat, mask->width);
  const guint8 *cells;
  gfloat area = 0;

  if (!mask->cells)
    return 0;
  cells = g_bytes_get_data (mask->cells, NULL);
  for (guint x = 0; x < mask->width; x++)
    widths[x] = cell_length_within (x, mask->width, mask->area.x, mask->area.width, box->x,
                                    box->x + box->width);
  for (guint y = 0; y < mask->height; y++, cells += mask->width) {
    gfloat width = 0;

    for (guint x = 0; x < mask->width; x++)
      width += cells[x] ? widths[x] : 0;
    area += width * cell_length_within (y, mask->height, mask->area.y, mask->area.height, box->y,
                                        box->y + box->height);
  }
  return area;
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

const gchar *
tpu_status_name (TpuStatus status)
{
  static const gchar *const names[] = { "done", "skipped", "late", "failed" };

  return names[status];
}

const gchar *
tpu_track_event_name (TpuTrackEventKind kind)
{
  static const gchar *const names[] = { "appear", "end", "enter", "leave", "cross" };

  return names[kind];
}
