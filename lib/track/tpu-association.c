/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-association.h"

#include "result/tpu-box-index.h"

#include <math.h>

#define SURE_SCORE 0.5f
#define LEAST_OVERLAP 0.2f
#define LEAST_WEAK_OVERLAP 0.3f
/* A detector wavers between car and truck, but then the box stays. */
#define LEAST_OTHER_CLASS_OVERLAP 0.6f
/* By distance: how far to look, in standard deviations and in sizes of the box. */
#define REACH_SPREADS 2.5f
#define REACH_SIZES 0.5f
#define FIRST_REACH_SIZES 1.5f
#define LEAST_LIKENESS 0.5f
/* Past this spread, in sizes of the box, overlap alone would favour whoever stepped into its place.
 */
#define VAGUE_SPREAD 0.2f
/* A track that is not confirmed keeps its object only from one that hardly fits. */
#define NEW_TRACK_WEIGHT 0.1f

typedef enum {
  PASS_SURE,     /* sure detections, and all tracks */
  PASS_WEAK,     /* the other detections, and confirmed tracks */
  PASS_NEW,      /* those that could start a track, and tracks that are not confirmed yet */
  PASS_DISTANCE, /* whatever is left */
} Pass;

static gboolean
has_detection (Pass pass, const TpuDetection *detection, gfloat threshold)
{
  gfloat score = detection->object->what.score;

  if (detection->forecast != TPU_UNASSIGNED)
    return FALSE;
  if (pass == PASS_SURE || pass == PASS_WEAK)
    return (score >= MAX (threshold, SURE_SCORE)) == (pass == PASS_SURE);
  return score >= threshold;
}

static gboolean
has_forecast (Pass pass, const TpuForecast *forecast)
{
  if (forecast->is_taken)
    return FALSE;
  if (pass == PASS_DISTANCE)
    return forecast->misses <= (forecast->is_confirmed ? 1 : 0);
  return pass == PASS_SURE || forecast->is_confirmed == (pass == PASS_WEAK);
}

/* Returns: 0 unless distance counts */
static gfloat
get_reach (Pass pass, const TpuForecast *forecast)
{
  gfloat size = sqrtf (forecast->box.width * forecast->box.height);

  if (pass != PASS_DISTANCE && !(forecast->misses == 0 && forecast->spread > VAGUE_SPREAD * size))
    return 0;
  return REACH_SPREADS * forecast->spread +
         (forecast->hits > 1 ? REACH_SIZES : FIRST_REACH_SIZES) * size;
}

/* Other elements' objects have labels, but no class numbers. */
static gboolean
is_same_class (const TpuClass *a, const TpuClass *b)
{
  return a->index == b->index && (a->label == b->label || g_strcmp0 (a->label, b->label) == 0);
}

static gfloat
rate_by_distance (const TpuBox *a, const TpuBox *b, gfloat reach)
{
  gfloat dx = a->x - b->x + (a->width - b->width) / 2;
  gfloat dy = a->y - b->y + (a->height - b->height) / 2;
  gfloat nearness = 1 - sqrtf (dx * dx + dy * dy) / reach;
  gfloat likeness = tpu_box_overlap (&(TpuBox){ 0, 0, a->width, a->height },
                                     &(TpuBox){ 0, 0, b->width, b->height });

  return nearness > 0 && likeness >= LEAST_LIKENESS ? likeness * likeness * nearness : 0;
}

/* Returns: the worth of the pair, which is impossible unless that is above 0 */
static gfloat
rate (Pass pass, const TpuObject *object, const TpuForecast *forecast)
{
  gfloat worth = tpu_box_overlap (&object->box, &forecast->box), reach = get_reach (pass, forecast);

  if (!is_same_class (&object->what, &forecast->what))
    return worth - LEAST_OTHER_CLASS_OVERLAP;
  worth = MAX (worth - (pass == PASS_WEAK ? LEAST_WEAK_OVERLAP : LEAST_OVERLAP), 0);
  if (pass == PASS_SURE && !forecast->is_confirmed)
    worth *= NEW_TRACK_WEIGHT;
  if (reach > 0 && pass != PASS_WEAK)
    worth += rate_by_distance (&object->box, &forecast->box, reach);
  return worth;
}

/* Returns: (transfer full): the tracks that take part in @pass, each over all that it can reach */
static TpuBoxIndex *
index_forecasts (Pass pass, const TpuForecast *forecasts, guint count, const TpuBox *frame)
{
  TpuBoxIndex *index = tpu_box_index_new (frame, count);

  for (guint i = 0; i < count; i++) {
    const TpuBox *box = &forecasts[i].box;
    gfloat reach;

    if (!has_forecast (pass, &forecasts[i]))
      continue;
    reach = get_reach (pass, &forecasts[i]);
    tpu_box_index_add (index, i,
                       &(TpuBox){ box->x - reach, box->y - reach, box->width + 2 * reach,
                                  box->height + 2 * reach });
  }
  return index;
}

void
tpu_associate (TpuDetection *detections, guint n_detections, TpuForecast *forecasts,
               guint n_forecasts, gfloat threshold, const TpuBox *frame)
{
  g_autoptr (GArray) pairs = g_array_sized_new (FALSE, FALSE, sizeof (TpuPair), 2 * n_detections);
  g_autofree guint *chosen = g_new (guint, n_detections);

  for (guint i = 0; i < n_detections; i++)
    detections[i].forecast = TPU_UNASSIGNED;
  for (Pass pass = PASS_SURE; pass <= PASS_DISTANCE; pass++) {
    g_autoptr (TpuBoxIndex) index = NULL;

    g_array_set_size (pairs, 0);
    for (guint row = 0; row < n_detections; row++) {
      const TpuObject *object = detections[row].object;
      const guint *near;
      guint n_near;

      if (!has_detection (pass, &detections[row], threshold))
        continue;
      if (!index)
        index = index_forecasts (pass, forecasts, n_forecasts, frame);
      near = tpu_box_index_find (index, &object->box, &n_near);
      for (guint i = 0; i < n_near; i++) {
        TpuPair pair = { row, near[i], rate (pass, object, &forecasts[near[i]]) };

        if (pair.worth > 0)
          g_array_append_val (pairs, pair);
      }
    }
    if (pairs->len == 0)
      continue;

    tpu_assign ((TpuPair *) pairs->data, pairs->len, n_detections, n_forecasts, chosen);
    for (guint row = 0; row < n_detections; row++) {
      if (chosen[row] == TPU_UNASSIGNED)
        continue;
      detections[row].forecast = chosen[row];
      detections[row].has_swerved = pass == PASS_DISTANCE;
      forecasts[chosen[row]].is_taken = TRUE;
    }
  }
}
