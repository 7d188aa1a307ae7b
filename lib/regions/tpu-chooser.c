/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-chooser.h"

#include "result/tpu-timeline.h"
#include "tpu-clusters.h"
#include "tpu-rect.h"

#include <string.h>

#define NEVER G_MININT64

typedef struct {
  guint64 track; /* the key */
  gint64 asked, seen;
} Track;

struct _TpuChooser {
  TpuRegionSettings *settings; /* NULL after a reset */
  TpuRect visible;
  guint epoch;
  TpuTimeline timeline;

  GHashTable *tracks;

  TpuMotion *motion;
  gint64 refreshed; /* when the whole frame was last chosen */
  GArray *owed;     /* TpuRegion: taken back */
};

TpuRegionSet *
tpu_region_set_ref (TpuRegionSet *chosen)
{
  return g_atomic_rc_box_acquire (chosen);
}

static void
region_set_clear (gpointer data)
{
  TpuRegionSet *chosen = data;

  tpu_region_settings_unref (chosen->settings);
  g_array_unref (chosen->regions);
}

void
tpu_region_set_unref (TpuRegionSet *chosen)
{
  g_atomic_rc_box_release_full (chosen, region_set_clear);
}

TpuChooser *
tpu_chooser_new (void)
{
  TpuChooser *chooser = g_new0 (TpuChooser, 1);

  chooser->tracks = g_hash_table_new_full (g_int64_hash, g_int64_equal, NULL, g_free);
  chooser->owed = g_array_new (FALSE, FALSE, sizeof (TpuRegion));
  tpu_chooser_reset (chooser);
  return chooser;
}

void
tpu_chooser_free (TpuChooser *chooser)
{
  tpu_chooser_reset (chooser);
  g_hash_table_unref (chooser->tracks);
  g_array_unref (chooser->owed);
  g_free (chooser);
}

void
tpu_chooser_reset (TpuChooser *chooser)
{
  g_clear_pointer (&chooser->settings, tpu_region_settings_unref);
  g_clear_pointer (&chooser->motion, tpu_motion_free);
  g_hash_table_remove_all (chooser->tracks);
  g_array_set_size (chooser->owed, 0);
  chooser->refreshed = NEVER;
  chooser->timeline.has_pts = FALSE;
  chooser->epoch++;
}

/* Returns: (transfer none) */
static TpuRegion *
add_region (TpuRegionSet *chosen, const TpuBox *box, guint index, guint64 track)
{
  TpuRegion region = { tpu_rect_from_box (box, &chosen->visible), index, .track = track };

  g_array_append_val (chosen->regions, region);
  return &g_array_index (chosen->regions, TpuRegion, chosen->regions->len - 1);
}

static void
add_whole (TpuRegionSet *chosen)
{
  const TpuBox box = tpu_rect_to_box (&chosen->visible);

  add_region (chosen, &box, 0, 0);
}

static gboolean
is_visible (const TpuRegionSet *chosen, const TpuBox *box)
{
  const TpuBox visible = tpu_rect_to_box (&chosen->visible);

  return tpu_box_area (tpu_box_intersect (box, &visible)) > 0;
}

static gboolean
is_stale (const TpuRegionSet *chosen, gint64 since)
{
  gint64 refresh = chosen->settings->options.refresh;

  return since == NEVER || (refresh >= 0 && chosen->time - since >= refresh);
}

/* @zones is in pixels, or NULL for the whole frame. */
static gboolean
is_in_any (const TpuZones *zones, TpuPoint point)
{
  for (guint i = 0; i < tpu_zones_get_count (zones); i++) {
    if (tpu_outline_contains (tpu_zones_get_outline (zones, i), point))
      return TRUE;
  }
  return zones == NULL;
}

/* Returns: (transfer full) (nullable) */
static TpuZones *
resolve_zones (const TpuRegionSet *chosen, const TpuScene *scene)
{
  TpuZones *zones = chosen->settings->zones;

  return zones ? tpu_zones_resolve (zones, scene->area.width, scene->area.height) : NULL;
}

static void
choose_tiles (TpuRegionSet *chosen)
{
  const TpuRegionSettings *settings = chosen->settings;
  const TpuRect *visible = &chosen->visible;
  gfloat step = 1 - settings->options.overlap;
  gfloat width = visible->width / (1 + (settings->columns - 1) * step);
  gfloat height = visible->height / (1 + (settings->rows - 1) * step);

  add_whole (chosen);
  for (guint row = 0; settings->columns * settings->rows > 1 && row < settings->rows; row++) {
    for (guint column = 0; column < settings->columns; column++)
      add_region (chosen,
                  &(TpuBox){ visible->x + column * step * width, visible->y + row * step * height,
                             width, height },
                  0, 0);
  }
}

static void
choose_zones (TpuRegionSet *chosen, const TpuScene *scene)
{
  const TpuRegionSettings *settings = chosen->settings;

  for (guint i = 0; i < tpu_zones_get_count (settings->zones); i++) {
    TpuBox box = tpu_zones_get_bounds (settings->zones, i, scene->area.width, scene->area.height);
    TpuBox grown = tpu_box_grow (&box, settings->options.margin);

    if (is_visible (chosen, &box))
      add_region (chosen, &grown, i, 0);
  }
}

typedef struct {
  const TpuObject *object;
  Track *track; /* (nullable) */
  TpuAlignment alignment;
} Wanted;

/* Tracks that have waited longest go first, so that all get their turn; then the best. */
static gint
compare_wanted (gconstpointer a, gconstpointer b)
{
  const Wanted *first = a, *second = b;
  gint64 first_asked = first->track ? first->track->asked : NEVER;
  gint64 second_asked = second->track ? second->track->asked : NEVER;

  if (first_asked != second_asked)
    return first_asked < second_asked ? -1 : 1;
  return tpu_class_compare (&first->object->what, &second->object->what);
}

static Track *
see_track (TpuChooser *chooser, guint64 id)
{
  Track *track = g_hash_table_lookup (chooser->tracks, &id);

  if (!track) {
    track = g_memdup2 (&(Track){ .track = id, .asked = NEVER }, sizeof *track);
    g_hash_table_add (chooser->tracks, track);
  }
  track->seen = chooser->timeline.now;
  return track;
}

static gboolean
is_forgotten (gpointer key, gpointer track, gpointer chooser)
{
  return ((TpuChooser *) chooser)->timeline.now - ((Track *) track)->seen >= TPU_TRACK_MEMORY;
}

static gboolean
is_alone (const TpuScene *scene, const TpuRegion *region)
{
  const TpuBox shown = tpu_rect_to_box (&region->rect);

  for (guint i = 0; i < scene->known->objects->len; i++) {
    const TpuObject *other = &g_array_index (scene->known->objects, TpuObject, i);

    if (other->id != region->index && tpu_box_area (tpu_box_intersect (&other->box, &shown)) > 0)
      return FALSE;
  }
  return TRUE;
}

static void
choose_objects (TpuChooser *chooser, TpuRegionSet *chosen, const TpuScene *scene)
{
  const TpuRegionOptions *options = &chosen->settings->options;
  const TpuClassFilter *classes = chosen->settings->classes;
  g_autoptr (GArray) list = g_array_new (FALSE, FALSE, sizeof (Wanted));
  g_autoptr (TpuZones) zones = resolve_zones (chosen, scene);

  g_hash_table_foreach_remove (chooser->tracks, is_forgotten, chooser);
  for (guint i = 0; i < scene->known->objects->len; i++) {
    const TpuObject *object = &g_array_index (scene->known->objects, TpuObject, i);
    const TpuBox *box = &object->box;
    Wanted wanted = { .object = object };

    if (object->is_late || MIN (box->width, box->height) < options->min_size ||
        !is_visible (chosen, box) ||
        (classes && !tpu_class_filter_admits (classes, &object->what)) ||
        !is_in_any (zones, tpu_box_get_anchor (box, TPU_BOX_POINT_CENTER)))
      continue;
    if (object->track)
      wanted.track = see_track (chooser, object->track);
    /* An embedding of a face that is not aligned would look right, and match nobody. */
    if (!tpu_alignment_find (object, options->warp, &wanted.alignment))
      continue;
    if (!wanted.track || !scene->is_classifier || is_stale (chosen, wanted.track->asked))
      g_array_append_val (list, wanted);
  }

  if (list->len > options->max_regions) {
    chosen->n_dropped = list->len - options->max_regions;
    g_array_sort (list, compare_wanted);
    g_array_set_size (list, options->max_regions);
  }
  for (guint i = 0; i < list->len; i++) {
    const Wanted *wanted = &g_array_index (list, Wanted, i);
    TpuBox box = tpu_box_grow (&wanted->object->box, options->margin);
    TpuRegion *region = add_region (chosen, &box, wanted->object->id, wanted->object->track);

    if (wanted->track)
      wanted->track->asked = chooser->timeline.now;
    region->alignment = wanted->alignment;
    region->is_alone = region->alignment.kind != TPU_ALIGN_NONE && is_alone (scene, region);
  }
}

static void
unmark_outside (const TpuMotionMap *map, const TpuBox *bounds, const TpuZones *zones)
{
  for (guint i = 0; i < map->columns * map->rows; i++) {
    guint column = i % map->columns, row = i / map->columns;

    if (map->cells[i])
      map->cells[i] =
          is_in_any (zones, (TpuPoint){ bounds->x + (column + 0.5f) * bounds->width / map->columns,
                                        bounds->y + (row + 0.5f) * bounds->height / map->rows });
  }
}

/* Returns: (transfer full) (nullable): TpuBox; NULL where only the whole frame will do */
static GArray *
find_motion (TpuChooser *chooser, const TpuRegionSet *chosen, const TpuScene *scene)
{
  const TpuRegionOptions *options = &chosen->settings->options;
  const TpuBox bounds = tpu_rect_to_box (&chosen->visible);
  g_autoptr (TpuZones) zones = resolve_zones (chosen, scene);
  TpuRect picture = chosen->visible;
  TpuMotionMap map;

  picture.x += scene->area.x;
  picture.y += scene->area.y;
  if (!chooser->motion)
    chooser->motion = tpu_motion_new (picture.width, picture.height);
  if (!scene->image || !tpu_motion_update (chooser->motion, scene->image, &picture,
                                           options->motion_threshold, chosen->time, &map))
    return NULL;
  if (zones)
    unmark_outside (&map, &bounds, zones);
  return tpu_clusters_find (&map, &bounds, scene->input_width, scene->input_height,
                            options->max_regions);
}

static gboolean
shows_whole (const TpuRegionSet *chosen)
{
  return chosen->regions->len > 0 && memcmp (&g_array_index (chosen->regions, TpuRegion, 0).rect,
                                             &chosen->visible, sizeof chosen->visible) == 0;
}

gboolean
tpu_region_set_is_whole (const TpuRegionSet *chosen)
{
  return chosen->regions->len == 1 && shows_whole (chosen);
}

static void
choose_motion (TpuChooser *chooser, TpuRegionSet *chosen, const TpuScene *scene)
{
  g_autoptr (GArray) boxes = find_motion (chooser, chosen, scene);
  gboolean refreshes = !boxes || is_stale (chosen, chooser->refreshed);
  gfloat whole = tpu_box_area (tpu_rect_to_box (&chosen->visible));

  if (refreshes)
    add_whole (chosen);
  /* Regions that were taken back are owed only if their marks have run out meanwhile. */
  else if (boxes->len == 0)
    g_array_append_vals (chosen->regions, chooser->owed->data, chooser->owed->len);
  g_array_set_size (chooser->owed, 0);
  for (guint i = 0; boxes && i < boxes->len; i++) {
    const TpuBox *box = &g_array_index (boxes, TpuBox, i);

    /* A refresh keeps the small regions, or it would lose what only a closer look finds. */
    if (!refreshes || 2 * tpu_box_area (*box) < whole)
      add_region (chosen, box, 0, 0);
  }
  if (shows_whole (chosen))
    chooser->refreshed = chosen->time;
}

TpuRegionSet *
tpu_chooser_choose (TpuChooser *chooser, TpuRegionSettings *settings, const TpuScene *scene)
{
  TpuRegionSet *chosen = g_atomic_rc_box_new (TpuRegionSet);

  if (settings != chooser->settings ||
      memcmp (&scene->visible, &chooser->visible, sizeof scene->visible) != 0) {
    tpu_chooser_reset (chooser);
    chooser->settings = tpu_region_settings_ref (settings);
    chooser->visible = scene->visible;
  }
  tpu_timeline_advance (&chooser->timeline, scene->pts, scene->duration);
  *chosen = (TpuRegionSet){ .settings = tpu_region_settings_ref (settings),
                            .regions = g_array_new (FALSE, FALSE, sizeof (TpuRegion)),
                            .visible = scene->visible,
                            .is_due = scene->is_due,
                            .is_classifier = scene->is_classifier,
                            .time = chooser->timeline.now,
                            .epoch = chooser->epoch };
  if (!scene->is_due)
    return chosen;

  switch (settings->options.mode) {
    case TPU_REGIONS_FRAME:
      add_whole (chosen);
      break;
    case TPU_REGIONS_OBJECTS:
      choose_objects (chooser, chosen, scene);
      break;
    case TPU_REGIONS_TILES:
      choose_tiles (chosen);
      break;
    case TPU_REGIONS_ZONES:
      choose_zones (chosen, scene);
      break;
    case TPU_REGIONS_MOTION:
      choose_motion (chooser, chosen, scene);
      break;
  }
  return chosen;
}

void
tpu_chooser_take_back (TpuChooser *chooser, const TpuRegionSet *chosen)
{
  if (chosen->epoch != chooser->epoch)
    return;
  if (chosen->settings->options.mode == TPU_REGIONS_MOTION) {
    if (shows_whole (chosen))
      chooser->refreshed = NEVER;
    g_array_set_size (chooser->owed, 0);
    g_array_append_vals (chooser->owed, chosen->regions->data, chosen->regions->len);
  }
  for (guint i = 0; i < chosen->regions->len; i++) {
    Track *track =
        g_hash_table_lookup (chooser->tracks, &g_array_index (chosen->regions, TpuRegion, i).track);

    if (track)
      track->asked = NEVER;
  }
}
