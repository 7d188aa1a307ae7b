/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-pose.h"

/* The box holds the points that score this much, and this much more on each side. */
#define SEEN 0.2f
#define MARGIN 0.1f
/* As a fraction of the input. */
#define LEAST_SIDE 0.01f

void
tpu_pose_plan (TpuPlan *plan, guint n_keypoints)
{
  plan->convention.fit = TPU_FIT_LETTERBOX;
  plan->n_classes = 1;
  plan->n_keypoints = n_keypoints;
  plan->keypoints_saturate = TRUE;
  plan->box_units = TPU_UNITS_PIXELS;
  plan->threshold = SEEN;
}

TpuObject *
tpu_pose_add (TpuDecoding *decoding, const TpuKeypoint *points, gfloat score)
{
  const guint count = decoding->plan->n_keypoints;
  TpuPoint low = { INFINITY, INFINITY }, high = { -INFINITY, -INFINITY };
  TpuPoint unit = { 1, 1 }, input = { decoding->results->width, decoding->results->height };
  TpuObject *object;
  gfloat sum = 0;
  guint row;

  for (const TpuKeypoint *point = points; point < points + count; point++) {
    /* The peaks of heat maps are not bounded. */
    sum += point->score > 0 ? MIN (point->score, 1) : 0;
    if (point->score < MIN (SEEN, decoding->threshold))
      continue;
    low = (TpuPoint){ fminf (low.x, point->x), fminf (low.y, point->y) };
    high = (TpuPoint){ fmaxf (high.x, point->x), fmaxf (high.y, point->y) };
  }
  if (decoding->plan->box_units == TPU_UNITS_RATIO)
    unit = input;
  tpu_decoding_propose (
      decoding, 0, 0, isnan (score) ? sum / count : score,
      tpu_box_from_centre ((low.x + high.x) / 2 / unit.x, (low.y + high.y) / 2 / unit.y,
                           MAX ((high.x - low.x) * (1 + 2 * MARGIN), LEAST_SIDE * input.x) / unit.x,
                           MAX ((high.y - low.y) * (1 + 2 * MARGIN), LEAST_SIDE * input.y) /
                               unit.y));
  tpu_decoding_add_objects (decoding);

  object = decoding->candidates->len > 0 ? tpu_decoding_get_object (decoding, 0, &row) : NULL;
  for (guint i = 0; object && i < count; i++)
    tpu_decoding_set_keypoint (decoding, object, i, points[i].x, points[i].y, points[i].score);
  return object;
}
