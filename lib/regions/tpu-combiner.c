/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-combiner.h"

#include "result/tpu-ballot.h"
#include "tpu-rect.h"
#include "tpu-stitcher.h"

/* An earlier object of which a region shows this much is there only if it was found again. */
#define SHOWN_AGAIN 0.75f

#define KIND(name) (1u << TPU_ATTRIBUTE_##name)

typedef struct {
  guint64 track;       /* the key */
  TpuAttributes *said; /* (nullable): the last answer, with the classes that won the vote */
  GArray *ballots;     /* (nullable): for tpu_ballots_vote() */
  gint64 seen;
} Track;

struct _TpuCombiner {
  guint epoch;
  GHashTable *tracks;
  TpuResults *scene; /* (nullable): regions=motion; the objects as they were last seen */
};

static void
track_free (gpointer data)
{
  Track *track = data;

  tpu_attributes_unref (track->said);
  g_clear_pointer (&track->ballots, g_array_unref);
  g_free (track);
}

TpuCombiner *
tpu_combiner_new (void)
{
  TpuCombiner *combiner = g_new0 (TpuCombiner, 1);

  combiner->tracks = g_hash_table_new_full (g_int64_hash, g_int64_equal, track_free, NULL);
  return combiner;
}

void
tpu_combiner_free (TpuCombiner *combiner)
{
  g_hash_table_unref (combiner->tracks);
  g_clear_pointer (&combiner->scene, tpu_results_unref);
  g_free (combiner);
}

/* Returns: FALSE if @chosen is from before what is remembered */
static gboolean
enter_epoch (TpuCombiner *combiner, const TpuRegionSet *chosen)
{
  if (chosen->epoch > combiner->epoch) {
    combiner->epoch = chosen->epoch;
    g_hash_table_remove_all (combiner->tracks);
    g_clear_pointer (&combiner->scene, tpu_results_unref);
  }
  return chosen->epoch == combiner->epoch;
}

static const TpuRegion *
get_region (const TpuRegionSet *chosen, guint index)
{
  return &g_array_index (chosen->regions, TpuRegion, index);
}

/* Adds to @list the attributes in @said whose KIND() is among @kinds. */
static void
add_kinds (TpuAttributes **list, const TpuAttributes *said, guint kinds)
{
  for (guint i = 0; i < tpu_attributes_get_length (said); i++) {
    if (kinds >> said->at[i]->kind & 1)
      tpu_attributes_add (list, tpu_attribute_ref (said->at[i]));
  }
}

/* Gives @object what a model said of its whole crop. Segments go into the frame's map instead. */
static void
classify (TpuObject *object, const TpuAttributes *said)
{
  add_kinds (&object->attributes, said, ~KIND (SEGMENTS));
}

/* Returns: (transfer full): a TpuSighting for each region */
static GArray *
list_sightings (const TpuRegionSet *chosen, GPtrArray *found)
{
  GArray *sightings = g_array_new (FALSE, FALSE, sizeof (TpuSighting));

  for (guint i = 0; i < found->len; i++) {
    TpuSighting sighting = { found->pdata[i], tpu_rect_to_box (&get_region (chosen, i)->rect),
                             FALSE };

    g_array_append_val (sightings, sighting);
  }
  return sightings;
}

static void
remember (TpuCombiner *combiner, guint64 id, const TpuResults *found, gint64 time)
{
  Track *track = g_hash_table_lookup (combiner->tracks, &id);

  if (!track) {
    track = g_memdup2 (&(Track){ .track = id }, sizeof *track);
    g_hash_table_add (combiner->tracks, track);
  }
  tpu_attributes_unref (track->said);
  track->said = tpu_attributes_ref (found->attributes);
  track->seen = time;
  tpu_ballots_vote (&track->ballots, &track->said, NULL);
}

static void
add_crop (TpuCombiner *combiner, const TpuRegionSet *chosen, const TpuRegion *region,
          TpuResults *found, TpuResults *results, gboolean is_late)
{
  if (chosen->is_classifier && region->track) {
    remember (combiner, region->track, found, chosen->time);
  } else if (!is_late) {
    classify (&g_array_index (results->objects, TpuObject, region->index), found->attributes);
  }
  for (guint i = 0; i < found->objects->len; i++) {
    TpuObject child = tpu_object_copy (&g_array_index (found->objects, TpuObject, i));

    child.has_parent = !is_late;
    child.parent = is_late ? 0 : region->index;
    tpu_results_add_object (results, &child);
  }
}

/* The frame gets each class with the best score that any region gave it. */
static void
add_best_classes (TpuResults *results, const gchar *model, GPtrArray *found)
{
  g_autoptr (GArray) all = g_array_new (FALSE, FALSE, sizeof (TpuClass));
  g_autoptr (GHashTable) listed = g_hash_table_new (NULL, NULL);
  TpuClass *sorted;
  guint n_kept = 0;

  for (guint i = 0; i < found->len; i++) {
    guint count;
    const TpuClass *classes = tpu_attributes_get_last (((TpuResults *) found->pdata[i])->attributes,
                                                       TPU_ATTRIBUTE_CLASSES, &count);

    g_array_append_vals (all, classes, count);
  }
  g_array_sort (all, tpu_class_compare);
  sorted = (TpuClass *) all->data;
  for (guint i = 0; i < all->len; i++) {
    if (g_hash_table_add (listed, GINT_TO_POINTER (sorted[i].index)))
      sorted[n_kept++] = sorted[i];
  }
  if (n_kept > 0)
    tpu_attributes_add (&results->attributes,
                        tpu_attribute_new (TPU_ATTRIBUTE_CLASSES, model, sorted, n_kept));
}

/* A zone that is classified is listed as an object, to have somewhere for its classes. */
static void
add_zones (TpuResults *results, const TpuRegionSet *chosen, const gchar *model, GPtrArray *found)
{
  const TpuZones *zones = chosen->settings->zones;

  for (guint i = 0; i < found->len; i++) {
    guint index = get_region (chosen, i)->index;
    TpuObject object = {
      .what = tpu_class_new (model, index, tpu_zones_get_name (zones, index), 1),
      .box = tpu_zones_get_bounds (zones, index, results->width, results->height),
    };

    classify (&object, ((TpuResults *) found->pdata[i])->attributes);
    tpu_results_add_object (results, &object);
  }
}

/* Returns: (transfer full): the objects of @scene that no region of @chosen shows anew */
static TpuResults *
keep_unseen (const TpuResults *scene, const TpuRegionSet *chosen)
{
  TpuResults *kept = tpu_results_new (scene->width, scene->height);

  for (guint i = 0; i < scene->objects->len; i++) {
    const TpuObject *object = &g_array_index (scene->objects, TpuObject, i);
    gboolean is_shown = FALSE;

    for (guint j = 0; j < chosen->regions->len; j++) {
      const TpuBox shown = tpu_rect_to_box (&get_region (chosen, j)->rect);

      is_shown |= tpu_box_area (tpu_box_intersect (&object->box, &shown)) >=
                  SHOWN_AGAIN * tpu_box_area (object->box);
    }
    if (!is_shown) {
      TpuObject copy = tpu_object_copy (object);

      tpu_results_add_object (kept, &copy);
    }
  }
  return kept;
}

static void
drop_outside (TpuResults *results, TpuZones *zones)
{
  GArray *objects = results->objects;

  tpu_zones_mark_objects (zones, results);
  for (guint i = objects->len; i-- > 0;) {
    if (!g_array_index (objects, TpuObject, i).zones)
      g_array_remove_index (objects, i);
  }
  for (guint i = 0; i < objects->len; i++)
    g_array_index (objects, TpuObject, i).id = i;
}

/* Returns: (transfer full): the results of regions that are all views of one frame */
static TpuResults *
merge_views (TpuCombiner *combiner, const TpuRegionSet *chosen, const gchar *model,
             GPtrArray *found)
{
  const TpuResults *first = found->pdata[0];
  const TpuBox bounds = tpu_rect_to_box (&chosen->visible);
  TpuRegionMode mode = chosen->settings->options.mode;
  TpuResults *merged = tpu_results_new (first->width, first->height);
  g_autoptr (GArray) sightings = list_sightings (chosen, found);
  g_autoptr (TpuResults) unseen = NULL;

  add_best_classes (merged, model, found);
  /* A map lies over its own region, so the frame gets each one. Of the other kinds that are not
   * merged, it gets only what was said of the whole picture. */
  for (guint i = 0; i < found->len; i++) {
    gboolean is_whole = i == 0 && (found->len == 1 || mode == TPU_REGIONS_TILES);

    add_kinds (&merged->attributes, ((TpuResults *) found->pdata[i])->attributes,
               is_whole ? ~(KIND (CLASSES) | KIND (SEGMENTS)) : KIND (MAP));
  }
  tpu_stitch_segments (merged, (TpuSighting *) sightings->data, sightings->len, &bounds);

  if (combiner->scene) {
    unseen = keep_unseen (combiner->scene, chosen);
    g_array_append_vals (sightings, (&(TpuSighting){ unseen, bounds, TRUE }), 1);
  }
  tpu_seams_merge (merged, (TpuSighting *) sightings->data, sightings->len, &bounds);

  if (mode == TPU_REGIONS_ZONES) {
    drop_outside (merged, chosen->settings->zones);
    if (chosen->is_classifier)
      add_zones (merged, chosen, model, found);
  } else if (mode == TPU_REGIONS_MOTION) {
    g_clear_pointer (&combiner->scene, tpu_results_unref);
    combiner->scene = tpu_results_ref (merged);
  }
  return merged;
}

void
tpu_combiner_add (TpuCombiner *combiner, const TpuRegionSet *chosen, const gchar *model,
                  GPtrArray *found, TpuResults *results, gboolean is_late)
{
  const TpuBox bounds = tpu_rect_to_box (&chosen->visible);
  TpuRegionMode mode = chosen->settings->options.mode;
  g_autoptr (TpuResults) merged = NULL;
  g_autoptr (GArray) sightings = NULL;

  if (!enter_epoch (combiner, chosen))
    return;
  if (mode != TPU_REGIONS_OBJECTS) {
    merged = mode == TPU_REGIONS_FRAME ? tpu_results_ref (found->pdata[0])
                                       : merge_views (combiner, chosen, model, found);
    tpu_results_merge_scaled (results, merged);
    return;
  }

  for (guint i = 0; i < found->len; i++)
    add_crop (combiner, chosen, get_region (chosen, i), found->pdata[i], results, is_late);
  sightings = list_sightings (chosen, found);
  tpu_stitch_segments (results, (TpuSighting *) sightings->data, sightings->len, &bounds);
}

static gboolean
is_forgotten (gpointer track, gpointer value, gpointer chosen)
{
  /* The chooser forgets a track first, so it asks again before the answer is gone from here. */
  return ((TpuRegionSet *) chosen)->time - ((Track *) track)->seen > 2 * TPU_TRACK_MEMORY;
}

/* A frame had no region although it was due. @earlier are its @count other inferences. */
static TpuSkip
explain_skip (const TpuRegionSet *chosen, const TpuInference *earlier, guint count)
{
  TpuSkip skip = TPU_SKIP_EMPTY;

  if (chosen->settings->options.mode == TPU_REGIONS_MOTION)
    return TPU_SKIP_STILL;
  if (chosen->settings->options.mode != TPU_REGIONS_OBJECTS)
    return TPU_SKIP_UNSEEN;
  /* Objects may be missing only because an earlier stage did not look. */
  for (const TpuInference *other = earlier; other < earlier + count; other++) {
    if (other->skip == TPU_SKIP_STILL)
      skip = TPU_SKIP_STILL;
    else if (other->status != TPU_STATUS_DONE && other->skip != TPU_SKIP_EMPTY)
      return TPU_SKIP_UNSEEN;
  }
  return skip;
}

/* The tracker comes before the reader, so its events would otherwise lack what was read. */
static void
add_texts_to_events (TpuCombiner *combiner, GArray *events)
{
  for (guint i = 0; i < events->len; i++) {
    TpuTrackEvent *event = &g_array_index (events, TpuTrackEvent, i);
    const Track *track = g_hash_table_lookup (combiner->tracks, &event->track);

    if (track)
      add_kinds (&event->object.attributes, track->said, KIND (TEXT));
  }
}

void
tpu_combiner_finish (TpuCombiner *combiner, const TpuRegionSet *chosen, TpuResults *results)
{
  TpuInference *inferences = (TpuInference *) results->inferences->data;
  guint own = results->inferences->len - 1;

  if (chosen->is_due && chosen->regions->len == 0)
    inferences[own].skip = explain_skip (chosen, inferences, own);
  enter_epoch (combiner, chosen);
  for (guint i = 0; i < results->objects->len; i++) {
    TpuObject *object = &g_array_index (results->objects, TpuObject, i);
    Track *track = g_hash_table_lookup (combiner->tracks, &object->track);

    if (track) {
      track->seen = chosen->time;
      classify (object, track->said);
    }
  }
  add_texts_to_events (combiner, results->events);
  g_hash_table_foreach_remove (combiner->tracks, is_forgotten, (gpointer) chosen);
  if (chosen->settings->zones)
    tpu_zones_mark_objects (chosen->settings->zones, results);
}
