/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-trails.h"

#include "result/tpu-timeline.h"

#include <string.h>

/* In nanoseconds. */
#define LENGTH G_GINT64_CONSTANT (2000000000)
#define SPACING (LENGTH / (TPU_TRAIL_POINTS - 2))
/* Only timestamps that hardly advance could gather more. */
#define MAX_TRAILS 4096

typedef struct {
  gint64 time;
  TpuPoint place; /* in fractions of the frame, whose size may change */
} Mark;

typedef struct {
  guint64 track;
  guint count;
  Mark marks[TPU_TRAIL_POINTS];
} Trail;

struct _TpuTrails {
  GHashTable *trails; /* by track */
  TpuTimeline timeline;
  guint width, height;
};

TpuTrails *
tpu_trails_new (void)
{
  TpuTrails *trails = g_new0 (TpuTrails, 1);

  trails->trails = g_hash_table_new_full (g_int64_hash, g_int64_equal, NULL, g_free);
  return trails;
}

void
tpu_trails_free (TpuTrails *trails)
{
  g_hash_table_unref (trails->trails);
  g_free (trails);
}

void
tpu_trails_clear (TpuTrails *trails)
{
  g_hash_table_remove_all (trails->trails);
}

/* Leaves room for one more mark. Returns: whether none is left */
static gboolean
forget_old (gpointer track, gpointer data, gpointer now)
{
  gint64 oldest = *(gint64 *) now - LENGTH;
  Trail *trail = data;
  guint old = trail->count == TPU_TRAIL_POINTS;

  while (old < trail->count && trail->marks[old].time < oldest)
    old++;
  trail->count -= old;
  memmove (trail->marks, trail->marks + old, trail->count * sizeof (Mark));
  return trail->count == 0;
}

static void
add_mark (TpuTrails *trails, guint64 track, Mark mark)
{
  Trail *trail = g_hash_table_lookup (trails->trails, &track);

  if (!trail) {
    if (g_hash_table_size (trails->trails) >= MAX_TRAILS)
      return;
    trail = g_new0 (Trail, 1);
    trail->track = track;
    g_hash_table_insert (trails->trails, &trail->track, trail);
  }
  /* The last mark moves with the object until it is far enough from the one before. */
  if (trail->count == TPU_TRAIL_POINTS ||
      (trail->count >= 2 &&
       trail->marks[trail->count - 1].time - trail->marks[trail->count - 2].time < SPACING))
    trail->count--;
  trail->marks[trail->count++] = mark;
}

void
tpu_trails_update (TpuTrails *trails, const TpuResults *results, guint64 pts, gint64 frame_time)
{
  tpu_timeline_advance (&trails->timeline, pts, frame_time);
  trails->width = results->width;
  trails->height = results->height;
  g_hash_table_foreach_remove (trails->trails, forget_old, &trails->timeline.now);
  for (guint i = 0; i < results->objects->len; i++) {
    const TpuObject *object = &g_array_index (results->objects, TpuObject, i);
    TpuPoint point = tpu_box_get_anchor (&object->box, TPU_BOX_POINT_CENTER);

    if (object->track)
      add_mark (
          trails, object->track,
          (Mark){ trails->timeline.now, { point.x / trails->width, point.y / trails->height } });
  }
}

guint
tpu_trails_get (const TpuTrails *trails, guint64 track, TpuPoint points[TPU_TRAIL_POINTS])
{
  const Trail *trail = g_hash_table_lookup (trails->trails, &track);

  for (guint i = 0; trail && i < trail->count; i++)
    points[i] = (TpuPoint){ trail->marks[i].place.x * trails->width,
                            trail->marks[i].place.y * trails->height };
  return trail ? trail->count : 0;
}
