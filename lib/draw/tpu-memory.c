/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-memory.h"

#include "result/tpu-zones.h"

typedef struct {
  TpuResults *results; /* of one model */
  gint64 time;
} Memo;

struct _TpuMemory {
  GHashTable *memos; /* by the model's interned name */
};

static void
memo_free (gpointer data)
{
  tpu_results_unref (((Memo *) data)->results);
  g_free (data);
}

TpuMemory *
tpu_memory_new (void)
{
  TpuMemory *memory = g_new (TpuMemory, 1);

  memory->memos = g_hash_table_new_full (NULL, NULL, NULL, memo_free);
  return memory;
}

void
tpu_memory_free (TpuMemory *memory)
{
  g_hash_table_unref (memory->memos);
  g_free (memory);
}

void
tpu_memory_clear (TpuMemory *memory)
{
  g_hash_table_remove_all (memory->memos);
}

/* Removes the objects of @results, and the attributes of its frame, that are not from @model. */
static void
keep_model (TpuResults *results, const gchar *model)
{
  for (guint i = results->objects->len; i-- > 0;) {
    if (g_array_index (results->objects, TpuObject, i).what.model != model)
      g_array_remove_index (results->objects, i);
  }
  for (guint i = tpu_attributes_get_length (results->attributes); i-- > 0;) {
    if (results->attributes->at[i]->model != model)
      tpu_attributes_remove (&results->attributes, i);
  }
}

static void
remember (TpuMemory *memory, const TpuResults *results, const gchar *model, gint64 time)
{
  Memo *memo = g_new (Memo, 1);

  *memo = (Memo){ tpu_results_new (results->width, results->height), time };
  tpu_results_merge_scaled (memo->results, results);
  keep_model (memo->results, model);
  g_array_set_size (memo->results->inferences, 0);
  g_array_set_size (memo->results->events, 0);
  g_array_set_size (memo->results->counts, 0);
  g_clear_pointer (&memo->results->zones, tpu_zones_unref);
  g_clear_pointer (&memo->results->lines, tpu_zones_unref);
  /* Hiding takes this list as proof that the frame itself was searched. */
  g_clear_pointer (&memo->results->upstream, g_array_unref);
  g_hash_table_insert (memory->memos, (gpointer) model, memo);
}

/* Where an object has a track, the tracker says where it is now, and whether it is still there. */
static void
recall (TpuResults *shown, const Memo *memo)
{
  guint known = shown->objects->len;

  tpu_results_merge_scaled (shown, memo->results);
  for (guint i = shown->objects->len; i-- > known;) {
    if (g_array_index (shown->objects, TpuObject, i).track)
      g_array_remove_index (shown->objects, i);
  }
}

void
tpu_memory_complete (TpuMemory *memory, TpuResults *shown, const TpuResults *results, gint64 time,
                     gint64 hold)
{
  g_autoptr (GHashTable) covered = g_hash_table_new (NULL, NULL);
  const TpuInference *inferences = (const TpuInference *) results->inferences->data;

  tpu_results_merge_scaled (shown, results);
  for (guint i = 0; i < results->inferences->len; i++) {
    if ((inferences[i].status == TPU_STATUS_DONE || inferences[i].status == TPU_STATUS_LATE ||
         inferences[i].skip == TPU_SKIP_EMPTY) &&
        g_hash_table_add (covered, (gpointer) inferences[i].model))
      remember (memory, results, inferences[i].model, time);
  }
  for (guint i = 0; i < results->inferences->len; i++) {
    Memo *memo = g_hash_table_lookup (memory->memos, inferences[i].model);

    if (!g_hash_table_add (covered, (gpointer) inferences[i].model))
      continue;
    if (memo && inferences[i].skip == TPU_SKIP_STILL)
      memo->time = time;
    if (memo && (hold < 0 || ABS (time - memo->time) < hold))
      recall (shown, memo);
  }
}
