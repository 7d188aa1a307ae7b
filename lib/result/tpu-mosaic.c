/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-mosaic.h"

/* Each camera's tracker counts from 1, so a tile's tracks start at a multiple of this. Twenty-one
 * tiles fit the 31 bits of a region's track. */
#define TRACKS_PER_TILE G_GUINT64_CONSTANT (100000000)

/* A tracker and an overlay tell by a model's name whether it has skipped a frame, and each camera's
 * model skips its own. Returns: (transfer full): the new name of each model in @tile */
static GHashTable *
choose_names (const TpuResults *others, const TpuResults *tile)
{
  g_autoptr (TpuResults) taken = tpu_results_new (0, 0);
  GHashTable *names = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < others->inferences->len; i++) {
    TpuInference named = { .model = g_array_index (others->inferences, TpuInference, i).model };

    g_array_append_val (taken->inferences, named);
  }
  for (guint i = 0; i < tile->inferences->len; i++) {
    const gchar *model = g_array_index (tile->inferences, TpuInference, i).model;
    TpuInference named = { .model = tpu_results_find_free_name (taken, model) };

    if (g_hash_table_contains (names, model))
      continue;
    g_hash_table_insert (names, (gpointer) model, (gpointer) named.model);
    g_array_append_val (taken->inferences, named);
  }
  return names;
}

static void
rename_model (const gchar **model, GHashTable *names)
{
  const gchar *name = g_hash_table_lookup (names, *model);

  if (name)
    *model = name;
}

static void
rename_attributes (TpuAttributes **list, GHashTable *names)
{
  g_autoptr (TpuAttributes) shared = g_steal_pointer (list);

  for (guint i = 0; i < tpu_attributes_get_length (shared); i++) {
    TpuAttribute *copy = tpu_attribute_copy (shared->at[i]);

    rename_model (&copy->model, names);
    for (guint j = 0; j < copy->length && copy->kind == TPU_ATTRIBUTE_CLASSES; j++)
      ((TpuClass *) copy->items)[j].model = copy->model;
    for (guint j = 0; j < copy->length && copy->kind == TPU_ATTRIBUTE_SEGMENTS; j++)
      ((TpuSegment *) copy->items)[j].what.model = copy->model;
    tpu_attributes_add (list, copy);
  }
}

TpuResults *
tpu_mosaic_join (const TpuResults *others, guint n_tiles, TpuResults *tile)
{
  const TpuBox whole = { 0, 0, tile->width, tile->height };
  const guint64 first_track = n_tiles * TRACKS_PER_TILE;
  g_autoptr (GHashTable) names = choose_names (others, tile);
  TpuResults *all = tpu_results_new (tile->width, tile->height);

  for (guint i = 0; i < tile->objects->len; i++) {
    TpuObject *object = &g_array_index (tile->objects, TpuObject, i);

    rename_model (&object->what.model, names);
    rename_attributes (&object->attributes, names);
    object->track += object->track ? first_track : 0;
  }
  for (guint i = 0; i < tile->events->len; i++) {
    TpuTrackEvent *event = &g_array_index (tile->events, TpuTrackEvent, i);

    rename_model (&event->object.what.model, names);
    rename_attributes (&event->object.attributes, names);
    event->object.track += first_track;
    event->track += first_track;
  }
  for (guint i = 0; i < tile->inferences->len; i++)
    rename_model (&g_array_index (tile->inferences, TpuInference, i).model, names);
  rename_attributes (&tile->attributes, names);

  all->pixel_aspect = tile->pixel_aspect;
  tpu_results_merge (all, others, &TPU_TRANSFORM_IDENTITY, &whole);
  tpu_results_merge (all, tile, &TPU_TRANSFORM_IDENTITY, &whole);
  return all;
}
