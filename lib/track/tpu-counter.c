/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-counter.h"

struct _TpuCounter {
  TpuZones *zones, *lines;
  GArray *counts;
  guint epoch;    /* rises when the places change */
  GArray *epochs; /* guint, beside @counts: when each began */
  GArray *idle;   /* TpuCount: the totals of names that are not among the places, oldest first */
  gint number;    /* of the last class without a label */
  gchar number_text[16];
};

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
replace_zones (TpuZones **field, TpuZones *zones)
{
  if (zones)
    tpu_zones_ref (zones);
  g_clear_pointer (field, tpu_zones_unref);
  *field = zones;
}

/* Calls @change for @count and for each of its classes. */
static void
change_count (TpuCount *count, void (*change) (TpuCount *))
{
  change (count);
  for (guint i = 0; count->classes && i < count->classes->len; i++)
    change (&g_array_index (count->classes, TpuCount, i));
}

static void
change_counts (GArray *counts, void (*change) (TpuCount *))
{
  for (guint i = 0; i < counts->len; i++)
    change_count (&g_array_index (counts, TpuCount, i), change);
}

static void
zero_totals (TpuCount *count)
{
  count->in = count->out = 0;
}

static void
zero_inside (TpuCount *count)
{
  count->inside = count->stationary = 0;
}

static void
let_all_out (TpuCount *count)
{
  count->out += count->open;
  count->open = 0;
  zero_inside (count);
}

/* Adds the count of a new zone or line, with the totals that its name had before. */
static void
add_count (TpuCounter *counter, GRefString *name, gboolean is_line)
{
  gint index = tpu_counts_find (counter->idle, name, is_line);

  if (index < 0) {
    tpu_counts_add (counter->counts, &(TpuCount){ .name = name, .is_line = is_line }, 1);
    return;
  }
  tpu_counts_add (counter->counts, &g_array_index (counter->idle, TpuCount, index), 1);
  g_array_remove_index (counter->idle, index);
}

/* Keeps the totals of the zones and lines in @before that have gone. */
static void
keep_idle (TpuCounter *counter, GArray *before)
{
  for (guint i = 0; i < before->len; i++) {
    TpuCount *count = &g_array_index (before, TpuCount, i);

    if ((!count->in && !count->out) ||
        tpu_counts_find (counter->counts, count->name, count->is_line) >= 0)
      continue;
    /* Whoever was in the zone has left with it. */
    change_count (count, let_all_out);
    tpu_counts_add (counter->idle, count, 1);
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

      if (old < 0)
        add_count (counter, name, is_line);
      else
        tpu_counts_add (counter->counts, &g_array_index (counts, TpuCount, old), 1);
      g_array_append_vals (counter->epochs,
                           old < 0 ? &counter->epoch : &g_array_index (epochs, guint, old), 1);
    }
  }
  keep_idle (counter, counts);
}

const TpuZones *
tpu_counter_get_places (const TpuCounter *counter, gboolean of_lines)
{
  return of_lines ? counter->lines : counter->zones;
}

gint
tpu_counter_find (const TpuCounter *counter, const gchar *name, gboolean is_line)
{
  return tpu_counts_find (counter->counts, name, is_line);
}

guint
tpu_counter_get_epoch (const TpuCounter *counter, guint index)
{
  return g_array_index (counter->epochs, guint, index);
}

/* Returns: (nullable): the count of the class @name at @place; NULL if there are too many */
static TpuCount *
get_class_count (TpuCount *place, const gchar *name)
{
  gint index;

  if (!place->classes)
    place->classes = tpu_counts_new ();
  index = tpu_counts_find (place->classes, name, place->is_line);
  if (index < 0 && place->classes->len < TPU_MAX_COUNTED_CLASSES) {
    TpuCount count = { .name = g_ref_string_new (name), .is_line = place->is_line };

    index = place->classes->len;
    g_array_append_val (place->classes, count);
  }
  return index < 0 ? NULL : &g_array_index (place->classes, TpuCount, index);
}

/* Returns: (transfer none): valid until the next call. This runs for each object in each zone, so
 * the text of the last number is kept. */
static const gchar *
get_class_name (TpuCounter *counter, const TpuClass *what)
{
  if (what->label)
    return what->label;
  if (!counter->number_text[0] || counter->number != what->index)
    g_snprintf (counter->number_text, sizeof counter->number_text, "%d", what->index);
  counter->number = what->index;
  return counter->number_text;
}

static void
add_numbers (TpuCount *count, const TpuCount *more)
{
  count->in += more->in;
  count->out += more->out;
  count->open += count->is_line ? 0 : more->in - more->out;
  count->inside += more->inside;
  count->stationary += more->stationary;
}

const TpuCount *
tpu_counter_add (TpuCounter *counter, guint index, const TpuClass *what, const TpuCount *more)
{
  TpuCount *place = &g_array_index (counter->counts, TpuCount, index), *of_class;

  add_numbers (place, more);
  if ((of_class = get_class_count (place, get_class_name (counter, what))))
    add_numbers (of_class, more);
  return place;
}

void
tpu_counter_clear_inside (TpuCounter *counter)
{
  change_counts (counter->counts, zero_inside);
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

void
tpu_counter_reset (TpuCounter *counter)
{
  change_counts (counter->counts, zero_totals);
  change_counts (counter->idle, zero_totals);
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

  if (!count) {
    tpu_counts_add (counter->idle, &(TpuCount){ .name = total->name, .is_line = total->is_line },
                    1);
    count = &g_array_index (counter->idle, TpuCount, counter->idle->len - 1);
  }
  change_count (count, zero_totals);
  count->in = total->in;
  count->out = total->out;
  for (guint i = 0; total->classes && i < total->classes->len; i++) {
    const TpuCount *given = &g_array_index (total->classes, TpuCount, i);
    TpuCount *of_class = get_class_count (count, given->name);

    if (of_class) {
      of_class->in = given->in;
      of_class->out = given->out;
    }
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
  const guint length = counts->len;

  /* Counts own their classes, so fresh copies are appended and the stale ones removed. */
  for (guint i = 0; i < length; i++) {
    const TpuCount stale = g_array_index (counts, TpuCount, i);
    const TpuCount *count = find_total (counter, &stale);

    tpu_counts_add (counts, count ? count : &stale, 1);
  }
  if (length > 0)
    g_array_remove_range (counts, 0, length);
}
