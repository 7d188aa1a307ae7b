/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-path.h"

#include <math.h>
#include <unistd.h>

/* The margin is at least this many pixels, since even a small box trembles by whole ones. */
#define LEAST_MARGIN 2
/* A line that ends within this share of the frame from its edge reaches it, as a zone does. */
#define EDGE_SHARE 0.01f
/* A track that stays in the next zone for this many nanoseconds has left the last one, if it is
 * further from that than this share of the margin. */
#define HANDOVER_TIME 1000000000
#define HANDOVER_SHARE (1 / 3.f)

/* A stay in a zone. It is counted, or `has_entered`, once it has lasted for the enter time and the
 * track is on the margin of no other zone. */
typedef struct {
  GRefString *name;
  guint epoch;   /* of its count: a zone may be removed, and another given its name */
  TpuClass what; /* (owned): as it entered, and so as it will leave */
  gint64 since, last_in, last_near;
  gboolean has_entered, has_loitered;
  gboolean was_held_up; /* by the margin of another zone, at the last step */

  /* Of the current step. */
  guint index;
  gboolean is_in, is_clear;
} Visit;

typedef struct {
  GRefString *name;
  gint crossings;     /* inwards, less those outwards, since it came near */
  gboolean was_clear; /* it came from somewhere, and did not begin on the line */
} Passage;

static void
release_name (gpointer item)
{
  g_ref_string_release (*(GRefString **) item);
}

static void
visit_clear (gpointer item)
{
  release_name (item);
  tpu_class_clear (&((Visit *) item)->what);
}

/* Inserts @item into @list, which is made when it is first needed. The list takes what @item owns.
 */
static void
insert (GArray **list, guint index, gconstpointer item, guint size, GDestroyNotify clear)
{
  if (!*list) {
    *list = g_array_new (FALSE, FALSE, size);
    g_array_set_clear_func (*list, clear);
  }
  g_array_insert_vals (*list, index, item, 1);
}

static guint
get_length (const GArray *list)
{
  return list ? list->len : 0;
}

static Visit *
get_visit (const TpuPath *path, guint index)
{
  return &g_array_index (path->visits, Visit, index);
}

void
tpu_path_describe (const TpuPath *path, gint64 age, TpuObject *object)
{
  object->movement = path->movement;
  object->movement.age = age;
  /* What is left of a stationary object's speed is the trembling of its box. */
  if (path->movement.is_stationary)
    object->movement.velocity = object->movement.ground_velocity = (TpuPoint){ 0, 0 };
  g_clear_pointer (&object->dwells, g_array_unref);
  object->dwells = path->dwells ? g_array_ref (path->dwells) : NULL;
}

/* Returns: (transfer full): a random UUID. GLib's own would repeat after each restart of an
 * application that seeds GLib's generator. */
static GRefString *
make_id (void)
{
  guint16 r[8];
  gchar id[37];

  if (getentropy (r, sizeof r) != 0)
    g_error ("The system gives no random numbers");
  g_snprintf (id, sizeof id, "%04x%04x-%04x-4%03x-%04x-%04x%04x%04x", r[0], r[1], r[2],
              r[3] & 0xfff, (r[4] & 0x3fff) | 0x8000, r[5], r[6], r[7]);
  return g_ref_string_new (id);
}

static void
report (const TpuPath *path, const TpuMoment *moment, TpuTrackEvent event)
{
  const TpuObject *seen = moment->object;

  event.id = make_id ();
  event.track = moment->track;
  event.object = tpu_object_copy (&(TpuObject){ .what = seen->what,
                                                .box = seen->box,
                                                .has_corners = seen->has_corners,
                                                .corners = seen->corners,
                                                .attributes = seen->attributes,
                                                .track = moment->track });
  tpu_path_describe (path, moment->time - moment->born, &event.object);
  /* The list takes what the event owns. */
  g_array_append_val (moment->events, event);
  if (event.name)
    g_ref_string_acquire (event.name);
}

/* Zones */

static void
list_dwells (TpuPath *path, const TpuMoment *moment)
{
  g_clear_pointer (&path->dwells, g_array_unref);
  for (guint i = 0; i < get_length (path->visits); i++) {
    const Visit *visit = get_visit (path, i);

    if (visit->has_entered)
      insert (&path->dwells, get_length (path->dwells),
              &(TpuDwell){ g_ref_string_acquire (visit->name), visit->since - moment->born },
              sizeof (TpuDwell), release_name);
  }
}

/* Returns: the index of the zone of @visit, or -1 if that is gone */
static gint
find_zone (const TpuCounter *counter, const Visit *visit)
{
  gint index = tpu_counter_find (counter, visit->name, FALSE);

  return index >= 0 && tpu_counter_get_epoch (counter, index) == visit->epoch ? index : -1;
}

static void
enter (TpuPath *path, const TpuMoment *moment, Visit *visit)
{
  const TpuCount *count = tpu_counter_add (moment->counter, visit->index, &moment->object->what,
                                           &(TpuCount){ .in = 1 });

  visit->what = tpu_class_copy (&moment->object->what);
  visit->has_entered = TRUE;
  list_dwells (path, moment);
  report (path, moment,
          (TpuTrackEvent){ .kind = TPU_TRACK_ENTER, .name = visit->name, .count = count->in });
}

/* Ends visit number @index, at @time, with an event if it has entered. */
static void
leave (TpuPath *path, const TpuMoment *moment, guint index, gint64 time)
{
  Visit *visit = get_visit (path, index);

  if (visit->has_entered) {
    const TpuCount *count =
        tpu_counter_add (moment->counter, visit->index, &visit->what, &(TpuCount){ .out = 1 });

    visit->has_entered = FALSE;
    list_dwells (path, moment);
    report (path, moment,
            (TpuTrackEvent){ .kind = TPU_TRACK_LEAVE,
                             .name = visit->name,
                             .count = count->out,
                             .duration = time - visit->since });
  }
  g_array_remove_index (path->visits, index);
}

static void
locate_visit (Visit *visit, const TpuPath *path, const TpuMoment *moment, gfloat margin)
{
  const TpuOutline *zone =
      tpu_zones_get_outline (tpu_counter_get_places (moment->counter, FALSE), visit->index);
  gfloat distance;

  visit->is_in = tpu_outline_holds (zone, path->course.point, moment->width, moment->height);
  distance = visit->is_in ? 0 : tpu_outline_get_distance (zone, TRUE, path->course.point);
  visit->is_clear = distance > margin;
  if (visit->is_in)
    visit->last_in = moment->time;
  if (distance <= margin * HANDOVER_SHARE)
    visit->last_near = moment->time;
}

/* Begins a visit to zone @index if the step ends in it, or goes through it. */
static void
begin_visit (TpuPath *path, const TpuMoment *moment, guint index, gfloat margin)
{
  const TpuOutline *zone =
      tpu_zones_get_outline (tpu_counter_get_places (moment->counter, FALSE), index);
  const gdouble step = moment->time - path->counted_time;
  guint place = get_length (path->visits);
  gfloat first, last;
  Visit visit;

  if (tpu_outline_holds (zone, path->course.point, moment->width, moment->height))
    first = last = 1;
  else if (!tpu_outline_find_cuts (zone, path->counted, path->course.point, &first, &last))
    return;
  visit = (Visit){ .name = g_ref_string_acquire (zone->name),
                   .epoch = tpu_counter_get_epoch (moment->counter, index),
                   .since = path->counted_time + (gint64) (first * step),
                   .last_in = path->counted_time + (gint64) (last * step),
                   .index = index };
  locate_visit (&visit, path, moment, margin);
  while (place > 0 && get_visit (path, place - 1)->since > visit.since)
    place--;
  insert (&path->visits, place, &visit, sizeof visit, visit_clear);
}

/* Brings the visits up to date with the step. Returns: whether it ends in a zone not yet entered */
static gboolean
locate_visits (TpuPath *path, const TpuMoment *moment, gfloat margin)
{
  gboolean is_in_next = FALSE;
  guint64 visited = 0;

  G_STATIC_ASSERT (TPU_MAX_ZONES <= 64);
  for (guint i = get_length (path->visits); i-- > 0;) {
    Visit *visit = get_visit (path, i);
    gint index = find_zone (moment->counter, visit);

    if (index < 0) {
      g_array_remove_index (path->visits, i);
      list_dwells (path, moment);
      continue;
    }
    visit->index = index;
    visited |= G_GUINT64_CONSTANT (1) << index;
    locate_visit (visit, path, moment, margin);
  }
  for (guint i = 0; i < tpu_zones_get_count (tpu_counter_get_places (moment->counter, FALSE));
       i++) {
    if (!(visited >> i & 1))
      begin_visit (path, moment, i, margin);
  }
  for (guint i = 0; i < get_length (path->visits); i++)
    is_in_next |= get_visit (path, i)->is_in && !get_visit (path, i)->has_entered;
  return is_in_next;
}

static void
visit_zones (TpuPath *path, const TpuMoment *moment, gfloat margin)
{
  const gboolean is_in_next = locate_visits (path, moment, margin);
  const TpuPathSettings *settings = moment->settings;
  gboolean has_left = FALSE, is_held_up = FALSE;

  for (guint i = get_length (path->visits); i-- > 0;) {
    const Visit *visit = get_visit (path, i);

    if (!visit->has_entered || visit->is_in)
      continue;
    if (visit->is_clear || (is_in_next && moment->time - visit->last_near >= HANDOVER_TIME)) {
      leave (path, moment, i, moment->time);
      has_left = TRUE;
    } else {
      is_held_up = TRUE;
    }
  }

  /* On the margin of one zone it enters no other, or it would be in two that do not overlap. */
  for (guint i = 0; i < get_length (path->visits);) {
    Visit *visit = get_visit (path, i);
    gboolean has_turned_back = visit->was_held_up && !has_left && !visit->is_in;
    gboolean has_passed = !visit->is_in && (visit->is_clear || is_in_next);

    visit->was_held_up = is_held_up;
    if (!visit->has_entered && !is_held_up) {
      if (!has_turned_back && (visit->is_in || has_passed) &&
          visit->last_in - visit->since >= settings->enter_time)
        enter (path, moment, visit);
      if (has_turned_back || has_passed) {
        leave (path, moment, i, visit->last_in);
        continue;
      }
    }
    if (visit->has_entered && !visit->has_loitered && settings->loiter_time > 0 &&
        visit->last_in - visit->since >= settings->loiter_time) {
      visit->has_loitered = TRUE;
      report (path, moment,
              (TpuTrackEvent){ .kind = TPU_TRACK_LOITER,
                               .name = visit->name,
                               .duration = visit->last_in - visit->since });
    }
    i++;
  }
}

void
tpu_path_count_inside (const TpuPath *path, TpuCounter *counter, const TpuClass *what)
{
  for (guint i = 0; i < get_length (path->visits); i++) {
    const Visit *visit = get_visit (path, i);
    gint index = visit->has_entered ? find_zone (counter, visit) : -1;

    if (index >= 0)
      tpu_counter_add (counter, index, what,
                       &(TpuCount){ .inside = 1, .stationary = path->movement.is_stationary });
  }
}

/* Lines */

/* Whether @point is on the right hand of one who goes from @a to @b. On the way itself it is not.
 */
static gboolean
is_right_of (TpuPoint a, TpuPoint b, TpuPoint point)
{
  return ((gdouble) b.x - a.x) * ((gdouble) point.y - a.y) >
         ((gdouble) b.y - a.y) * ((gdouble) point.x - a.x);
}

/* Returns: the @end of a line that comes from @before, moved on over the frame's edge if it is
 * near that. Otherwise feet that the edge cuts off would go round a line drawn to the last pixel.
 */
static TpuPoint
reach_edge (TpuPoint end, TpuPoint before, const TpuMoment *moment)
{
  const gfloat border_x = EDGE_SHARE * moment->width + 1,
               border_y = EDGE_SHARE * moment->height + 1;
  gfloat share;

  if (end.x > border_x && end.x < moment->width - border_x && end.y > border_y &&
      end.y < moment->height - border_y)
    return end;
  share = 2 * MAX (border_x, border_y) / MAX (hypotf (end.x - before.x, end.y - before.y), 1);
  return (TpuPoint){ end.x + share * (end.x - before.x), end.y + share * (end.y - before.y) };
}

/* Returns: how often the step from @from to @to crosses @line inwards, less how often outwards */
static gint
count_crossings (const TpuOutline *line, TpuPoint from, TpuPoint to, const TpuMoment *moment)
{
  const TpuPoint *points = line->points;
  const guint last = line->n_points - 1;
  /* The ends of a ring would overlap if they were moved on. */
  const gboolean is_open = points[0].x != points[last].x || points[0].y != points[last].y;
  gint crossings = 0;

  for (guint i = 1; i < line->n_points; i++) {
    TpuPoint a = is_open && i == 1 ? reach_edge (points[0], points[1], moment) : points[i - 1];
    TpuPoint b = is_open && i == last ? reach_edge (points[i], points[i - 1], moment) : points[i];
    gint change = is_right_of (a, b, to) - is_right_of (a, b, from);

    if (change != 0 && is_right_of (from, to, a) != is_right_of (from, to, b))
      crossings += change;
  }
  return crossings;
}

static void
cross (const TpuPath *path, const TpuMoment *moment, const Passage *passage)
{
  gint index = passage->crossings ? tpu_counter_find (moment->counter, passage->name, TRUE) : -1;
  const gboolean is_in = passage->crossings > 0;
  const TpuCount *count;

  if (index < 0)
    return;
  count = tpu_counter_add (moment->counter, index, &moment->object->what,
                           &(TpuCount){ .in = is_in, .out = !is_in });
  report (path, moment,
          (TpuTrackEvent){ .kind = TPU_TRACK_CROSS,
                           .name = count->name,
                           .is_in = is_in,
                           .count = is_in ? count->in : count->out });
}

static void
pass_lines (TpuPath *path, const TpuMoment *moment, gfloat margin)
{
  const TpuZones *lines = tpu_counter_get_places (moment->counter, TRUE);
  g_autoptr (GArray) before = g_steal_pointer (&path->passages);

  for (guint i = 0; i < tpu_zones_get_count (lines); i++) {
    const TpuOutline *line = tpu_zones_get_outline (lines, i);
    Passage passage = { line->name, 0, path->has_counted };

    for (guint j = 0; j < get_length (before); j++) {
      if (g_str_equal (g_array_index (before, Passage, j).name, line->name))
        passage = g_array_index (before, Passage, j);
    }
    passage.crossings += count_crossings (line, path->counted, path->course.point, moment);
    if (tpu_outline_get_distance (line, FALSE, path->course.point) > margin) {
      cross (path, moment, &passage);
    } else {
      g_ref_string_acquire (passage.name);
      insert (&path->passages, get_length (path->passages), &passage, sizeof passage, release_name);
    }
  }
}

/* Sightings */

static gfloat
get_margin (const TpuMoment *moment)
{
  const TpuBox *box = &moment->object->box;
  const gfloat share = moment->settings->margin;

  return share > 0 ? MAX (share * sqrtf (box->width * box->height), LEAST_MARGIN) : 0;
}

static void
count_step (TpuPath *path, const TpuMoment *moment, gfloat zone_margin)
{
  visit_zones (path, moment, zone_margin);
  pass_lines (path, moment, get_margin (moment));
  path->has_counted = TRUE;
  path->counted = path->course.point;
  path->counted_time = moment->time;
}

void
tpu_path_see (TpuPath *path, const TpuMoment *moment)
{
  const gint64 still_since = path->stillness.since;
  const TpuTimedBox sighting = { moment->object->box, moment->time };

  if (tpu_course_add (&path->course, &sighting, moment->settings->anchor)) {
    path->counted = path->course.point;
    path->counted_time = moment->time;
  }
  tpu_stillness_update (&path->stillness, &moment->object->box, moment->time,
                        moment->settings->stationary_time);
  tpu_speedometer_add (&path->speedometer, &sighting, moment->width, moment->height,
                       moment->settings->ground, &path->movement);
  if (!moment->track)
    return;
  if (!path->has_appeared)
    report (path, moment, (TpuTrackEvent){ .kind = TPU_TRACK_APPEAR });
  if (path->stillness.is_stationary != path->movement.is_stationary) {
    path->movement.is_stationary = path->stillness.is_stationary;
    report (path, moment,
            (TpuTrackEvent){ .kind = path->movement.is_stationary ? TPU_TRACK_STOP : TPU_TRACK_MOVE,
                             .duration = moment->time - still_since });
  }
  if (!tpu_course_is_in_doubt (&path->course))
    count_step (path, moment, get_margin (moment));
  path->has_appeared = TRUE;
}

void
tpu_path_finish (TpuPath *path, const TpuMoment *moment)
{
  tpu_course_finish (&path->course, moment->settings->anchor);
  /* The margin is smaller here, since a person who steps through a door may be out of sight before
   * being clear of its zone. */
  count_step (path, moment, get_margin (moment) * HANDOVER_SHARE);
  for (guint i = 0; i < get_length (path->passages); i++) {
    if (g_array_index (path->passages, Passage, i).was_clear)
      cross (path, moment, &g_array_index (path->passages, Passage, i));
  }
  while (get_length (path->visits) > 0)
    leave (path, moment, 0, moment->time);
  report (path, moment,
          (TpuTrackEvent){ .kind = TPU_TRACK_END, .duration = moment->time - moment->born });
}

void
tpu_path_scale (TpuPath *path, gfloat scale_x, gfloat scale_y)
{
  const TpuTransform scaling = { .xx = scale_x, .yy = scale_y };

  tpu_course_scale (&path->course, &scaling);
  path->counted = tpu_transform_point (&scaling, path->counted);
  path->movement.velocity = tpu_transform_point (&scaling, path->movement.velocity);
  path->stillness.spot = tpu_transform_box (&scaling, &path->stillness.spot);
  tpu_speedometer_scale (&path->speedometer, &scaling);
}

void
tpu_path_clear (TpuPath *path)
{
  g_clear_pointer (&path->visits, g_array_unref);
  g_clear_pointer (&path->passages, g_array_unref);
  g_clear_pointer (&path->dwells, g_array_unref);
}
