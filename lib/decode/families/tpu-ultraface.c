/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Ultra-Light-Fast-Generic-Face-Detector, exported with or without the decoding of its boxes. */

#include "decode/tpu-anchors.h"
#include "decode/tpu-family.h"

static void
use_priors (TpuPlan *plan, TpuAnchorHead *head, const TpuGrid *grid)
{
  static const gfloat sides[][3] = { { 10, 16, 24 }, { 32, 48 }, { 64, 96 }, { 128, 192, 256 } };

  tpu_anchors_generate (plan, grid);
  for (guint i = 0; i < plan->anchors->len; i++) {
    TpuAnchor *anchor = &g_array_index (plan->anchors, TpuAnchor, i);
    TpuCell cell = tpu_grid_locate (grid, i);

    anchor->width = MIN (sides[cell.level][cell.anchor] / grid->width, 1);
    anchor->height = MIN (sides[cell.level][cell.anchor] / grid->height, 1);
  }
  head->coding = (TpuAnchorCoding){ .scale = { 10, 10, 5, 5 }, .exponential = TRUE };
}

/* Whether many of the boxes would be inside out as corners. */
static gboolean
are_offsets (const TpuTable *boxes)
{
  guint inverted = 0;

  for (guint row = 0; row < boxes->rows; row++)
    inverted += tpu_table_get (boxes, row, 2) < tpu_table_get (boxes, row, 0);
  return inverted > boxes->rows / 16;
}

static gboolean
match (TpuProbe *probe, TpuPlan *plan)
{
  TpuGrid grid = { probe->width, probe->height, { { 8, 3 }, { 16, 2 }, { 32, 2 }, { 64, 3 } } };
  TpuAnchorHead *head = plan->state;
  gboolean on_grid;
  TpuTable sample;
  guint rows;

  if (!tpu_probe_is_pair (probe, &head->boxes, &rows, &head->box_columns, &plan->n_classes) ||
      head->box_columns != 4 || plan->n_classes < 2)
    return FALSE;
  on_grid = rows == tpu_grid_count (&grid);
  if (!probe->named && (!on_grid || probe->facts->coding.anchors))
    return FALSE;

  if (on_grid && tpu_probe_sample (probe, head->boxes, 4, FALSE, &sample) && are_offsets (&sample))
    use_priors (plan, head, &grid);
  if (!plan->activation && tpu_probe_exceeds (probe, 1 - head->boxes, -0.01f, 1.01f))
    plan->activation = TPU_ACTIVATION_SOFTMAX;
  plan->background = TPU_BACKGROUND_FIRST;
  plan->box_format = TPU_BOX_XYXY;
  plan->threshold = 0.5f;
  plan->iou_threshold = 0.3f;
  plan->convention.firm = TRUE;
  tpu_plan_normalise (plan, 127, 128);
  return TRUE;
}

const TpuFamily tpu_family_ultraface = {
  .name = "ultraface",
  .about = "UltraFace: boxes, and scores that start with the background's",
  .tasks = TPU_TASK_DETECT,
  .state_size = sizeof (TpuAnchorHead),
  .match = match,
  .decode = tpu_anchors_decode,
};
