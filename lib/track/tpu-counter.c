/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-counter.h"

struct _TpuCounter {
  TpuZones *zones, *lines;
  GArray *counts;
  guint epoch;    /* rises when the places change */
  GArray *epochs; /* guint, beside @counts: when each began */
  GArray *idle;   /* TpuCount: the totals of names that are not among the places, oldest first */
};

typedef struct {
  GRefString *name;
  guint epoch; /* of its count: a zone may be removed, and another given its name */
  gint64 since;
} Visit;

typedef struct {
  GRefString *name;
  gint crossings;     /* inwards, less those outwards, since it came near */
  gboolean was_clear; /* it came from somewhere, and did not begin on the line */
} Passage;

TpuCounter *
tpu_counter_new (void)
{
  TpuCounter *counter = g_new0 (TpuCounter, 1);

  counter->counts = tpu_counts_new ();
  counter->epochs = g_array_new (FALSE, FALSE, sizeof (guint));
  counter->idle = tpu_counts_new ();
  return counter;
}

void
tpu_counter_free (TpuCounter *counter)
{
  g_clear_pointer (&counter->zones, tpu_zones_unref);
  g_clear_pointer (&counter->lines, tpu_zones_unref);
  g_array_unref (counter->counts);
  g_array_unref (counter->epochs);
  g_array_unref (counter->idle);
  g_free (counter);
}

static void
release_name (gpointer item)
{
  g_ref_string_release (*(GRefString **) item);
}

/* Returns: (transfer full): a list of Visit or of Passage. Each starts with a name that it owns. */
static GArray *
named_list_new (guint item_size)
{
  GArray *list = g_array_new (FALSE, FALSE, item_size);

  g_array_set_clear_func (list, release_name);
  return list;
}

static void
replace_zones (TpuZones **field, TpuZones *zones)
{
  if (zones)
    tpu_zones_ref (zones);
  g_clear_pointer (field, tpu_zones_unref);
  *field = zones;
}

/* Returns: the count that a new zone or line starts with */
static TpuCount
take_idle (TpuCounter *counter, GRefString *name, gboolean is_line)
{
  gint index = tpu_counts_find (counter->idle, name, is_line);
  TpuCount count = { .name = name, .is_line = is_line };

  if (index >= 0) {
    count = g_array_index (counter->idle, TpuCount, index);
    count.name = name;
    g_array_remove_index (counter->idle, index);
  }
  return count;
}

/* Keeps the totals of the zones and lines in @before that have gone. */
static void
keep_idle (TpuCounter *counter, const GArray *before)
{
  for (guint i = 0; i < before->len; i++) {
    TpuCount count = g_array_index (before, TpuCount, i);

    if ((!count.in && !count.out) ||
        tpu_counts_find (counter->counts, count.name, count.is_line) >= 0)
      continue;
    /* Whoever was in the zone has left with it. */
    count.out += count.inside;
    count.inside = 0;
    tpu_counts_add (counter->idle, &count, 1);
  }
  if (counter->idle->len > TPU_MAX_IDLE_COUNTS)
    g_array_remove_range (counter->idle, 0, counter->idle->len - TPU_MAX_IDLE_COUNTS);
}

void
tpu_counter_set_places (TpuCounter *counter, TpuZones *zones, TpuZones *lines)
{
  g_autoptr (GArray) counts = NULL, epochs = NULL;

  if (zones == counter->zones && lines == counter->lines)
    return;
  replace_zones (&counter->zones, zones);
  replace_zones (&counter->lines, lines);
  counts = counter->counts;
  epochs = counter->epochs;
  counter->counts = tpu_counts_new ();
  counter->epochs = g_array_new (FALSE, FALSE, sizeof (guint));
  counter->epoch++;

  for (gboolean is_line = FALSE; is_line <= TRUE; is_line++) {
    const TpuZones *places = is_line ? lines : zones;

    for (guint i = 0; i < tpu_zones_get_count (places); i++) {
      GRefString *name = tpu_zones_get_name (places, i);
      gint old = tpu_counts_find (counts, name, is_line);
      TpuCount count =
          old < 0 ? take_idle (counter, name, is_line) : g_array_index (counts, TpuCount, old);

      tpu_counts_add (counter->counts, &count, 1);
      g_array_append_vals (counter->epochs,
                           old < 0 ? &counter->epoch : &g_array_index (epochs, guint, old), 1);
    }
  }
  keep_idle (counter, counts);
}

static void
report (const TpuMoment *moment, TpuTrackEvent event)
{
  event.track = moment->track;
  event.what = moment->what;
  tpu_track_events_add (moment->events, &event, 1);
}

/* Returns: the index of the zone of @visit, or -1 if that is gone */
static gint
find_zone (const TpuCounter *counter, const Visit *visit)
{
  gint index = tpu_counts_find (counter->counts, visit->name, FALSE);

  return index >= 0 && g_array_index (counter->epochs, guint, index) == visit->epoch ? index : -1;
}

static void
leave (TpuCounter *counter, const Visit *visit, guint index, const TpuMoment *moment)
{
  TpuCount *count = &g_array_index (counter->counts, TpuCount, index);

  count->inside--;
  report (moment, (TpuTrackEvent){ .kind = TPU_TRACK_LEAVE,
                                   .name = visit->name,
                                   .count = ++count->out,
                                   .duration = moment->time - visit->since });
}

static void
enter (TpuCounter *counter, TpuTrackPath *path, guint index, const TpuMoment *moment)
{
  TpuCount *count = &g_array_index (counter->counts, TpuCount, index);
  Visit visit = { g_ref_string_acquire (count->name), g_array_index (counter->epochs, guint, index),
                  moment->time };

  if (!path->visits)
    path->visits = named_list_new (sizeof (Visit));
  g_array_append_val (path->visits, visit);
  count->inside++;
  report (moment,
          (TpuTrackEvent){ .kind = TPU_TRACK_ENTER, .name = count->name, .count = ++count->in });
}

static void
visit_zones (TpuCounter *counter, TpuTrackPath *path, const TpuMoment *moment, TpuPoint point,
             gfloat margin)
{
  guint64 visited = 0;

  G_STATIC_ASSERT (TPU_MAX_ZONES <= 64);
  for (guint i = path->visits ? path->visits->len : 0; i-- > 0;) {
    const Visit *visit = &g_array_index (path->visits, Visit, i);
    gint index = find_zone (counter, visit);

    if (index >= 0) {
      const TpuOutline *zone = tpu_zones_get_outline (counter->zones, index);

      visited |= G_GUINT64_CONSTANT (1) << index;
      if (tpu_outline_contains (zone, point) ||
          tpu_outline_get_distance (zone, TRUE, point) <= margin)
        continue;
      leave (counter, visit, index, moment);
    }
    g_array_remove_index (path->visits, i);
  }
  for (guint i = 0; i < tpu_zones_get_count (counter->zones); i++) {
    if (!(visited >> i & 1) &&
        tpu_outline_contains (tpu_zones_get_outline (counter->zones, i), point))
      enter (counter, path, i, moment);
  }
}

/* Whether @point is on the right hand of one who goes from @a to @b. On the way itself it is not.
 */
static gboolean
is_right_of (TpuPoint a, TpuPoint b, TpuPoint point)
{
  return ((gdouble) b.x - a.x) * ((gdouble) point.y - a.y) >
         ((gdouble) b.y - a.y) * ((gdouble) point.x - a.x);
}

/* Returns: how often the step from @from to @to crosses @line inwards, less how often outwards */
static gint
count_crossings (const TpuOutline *line, TpuPoint from, TpuPoint to)
{
  gint crossings = 0;

  for (guint i = 1; i < line->n_points; i++) {
    TpuPoint a = line->points[i - 1], b = line->points[i];
    gint change = is_right_of (a, b, to) - is_right_of (a, b, from);

    if (change != 0 && is_right_of (from, to, a) != is_right_of (from, to, b))
      crossings += change;
  }
  return crossings;
}

static void
cross (TpuCounter *counter, const Passage *passage, const TpuMoment *moment)
{
  gint index = passage->crossings ? tpu_counts_find (counter->counts, passage->name, TRUE) : -1;
  TpuCount *count;

  if (index < 0)
    return;
  count = &g_array_index (counter->counts, TpuCount, index);
  report (moment, (TpuTrackEvent){ .kind = TPU_TRACK_CROSS,
                                   .name = count->name,
                                   .is_in = passage->crossings > 0,
                                   .count = passage->crossings > 0 ? ++count->in : ++count->out });
}

/* Returns: the passage of @path at the line @name, taken out of it, or a new one. It borrows
 * @name. */
static Passage
take_passage (TpuTrackPath *path, GRefString *name)
{
  for (guint i = 0; path->passages && i < path->passages->len; i++) {
    Passage passage = g_array_index (path->passages, Passage, i);

    if (g_str_equal (passage.name, name)) {
      passage.name = name;
      g_array_remove_index_fast (path->passages, i);
      return passage;
    }
  }
  return (Passage){ name, 0, path->has_moved };
}

static void
pass_lines (TpuCounter *counter, TpuTrackPath *path, const TpuMoment *moment, TpuPoint point,
            gfloat margin)
{
  Passage near[TPU_MAX_ZONES];
  guint n_near = 0;

  for (guint i = 0; i < tpu_zones_get_count (counter->lines); i++) {
    const TpuOutline *line = tpu_zones_get_outline (counter->lines, i);
    Passage passage = take_passage (path, line->name);

    passage.crossings += count_crossings (line, path->point, point);
    if (tpu_outline_get_distance (line, FALSE, point) > margin)
      cross (counter, &passage, moment);
    else
      near[n_near++] = passage;
  }
  if (!path->passages && n_near > 0)
    path->passages = named_list_new (sizeof (Passage));
  for (guint i = 0; i < n_near; i++)
    g_ref_string_acquire (near[i].name);
  if (path->passages)
    g_array_append_vals (g_array_set_size (path->passages, 0), near, n_near);
}

void
tpu_counter_move (TpuCounter *counter, TpuTrackPath *path, const TpuMoment *moment, TpuPoint point,
                  gfloat margin)
{
  visit_zones (counter, path, moment, point, margin);
  pass_lines (counter, path, moment, point, margin);
  path->point = point;
  path->has_moved = TRUE;
}

void
tpu_counter_finish (TpuCounter *counter, TpuTrackPath *path, const TpuMoment *moment)
{
  /* One who steps through a door may be out of sight before being clear of the line. */
  for (guint i = 0; path->passages && i < path->passages->len; i++) {
    if (g_array_index (path->passages, Passage, i).was_clear)
      cross (counter, &g_array_index (path->passages, Passage, i), moment);
  }
  for (guint i = 0; path->visits && i < path->visits->len; i++) {
    const Visit *visit = &g_array_index (path->visits, Visit, i);
    gint index = find_zone (counter, visit);

    if (index >= 0)
      leave (counter, visit, index, moment);
  }
  g_clear_pointer (&path->passages, g_array_unref);
  g_clear_pointer (&path->visits, g_array_unref);
}

void
tpu_counter_put_counts (const TpuCounter *counter, GArray *counts)
{
  for (guint i = counts->len; i-- > 0;) {
    const TpuCount *count = &g_array_index (counts, TpuCount, i);

    if (tpu_counts_find (counter->counts, count->name, count->is_line) >= 0)
      g_array_remove_index (counts, i);
  }
  tpu_counts_add (counts, (TpuCount *) counter->counts->data, counter->counts->len);
}

static void
zero_totals (GArray *counts)
{
  for (guint i = 0; i < counts->len; i++) {
    TpuCount *count = &g_array_index (counts, TpuCount, i);

    count->in = count->out = 0;
  }
}

void
tpu_counter_reset (TpuCounter *counter)
{
  zero_totals (counter->counts);
  zero_totals (counter->idle);
}

/* Returns: (nullable): the count, in use or idle, that has the name of @like */
static TpuCount *
find_total (const TpuCounter *counter, const TpuCount *like)
{
  gint index = tpu_counts_find (counter->counts, like->name, like->is_line);

  if (index >= 0)
    return &g_array_index (counter->counts, TpuCount, index);
  index = tpu_counts_find (counter->idle, like->name, like->is_line);
  return index >= 0 ? &g_array_index (counter->idle, TpuCount, index) : NULL;
}

void
tpu_counter_set_total (TpuCounter *counter, const TpuCount *total)
{
  TpuCount *count = find_total (counter, total);

  if (count) {
    count->in = total->in;
    count->out = total->out;
  } else {
    tpu_counts_add (counter->idle,
                    &(TpuCount){ total->name, total->is_line, total->in, total->out, 0 }, 1);
  }
}

void
tpu_counter_copy_totals (TpuCounter *counter, const TpuCounter *from)
{
  tpu_counter_reset (counter);
  for (guint i = 0; i < from->counts->len; i++)
    tpu_counter_set_total (counter, &g_array_index (from->counts, TpuCount, i));
  for (guint i = 0; i < from->idle->len; i++)
    tpu_counter_set_total (counter, &g_array_index (from->idle, TpuCount, i));
}

void
tpu_counter_refresh (const TpuCounter *counter, GArray *counts)
{
  for (guint i = 0; i < counts->len; i++) {
    TpuCount *stale = &g_array_index (counts, TpuCount, i);
    const TpuCount *count = find_total (counter, stale);

    if (count)
      *stale = (TpuCount){ stale->name, count->is_line, count->in, count->out, count->inside };
  }
}
