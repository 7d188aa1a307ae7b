/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The conventions of the YOLOs and their kin, and the checks that their families share. */

#include "tpu-yolo.h"

void
tpu_yolo_plan (TpuPlan *plan)
{
  plan->convention.fit = TPU_FIT_LETTERBOX;
  plan->convention.pad = 114;
  plan->convention.firm = TRUE;
  plan->convention.side = 640;
  plan->threshold = 0.25f;
}

void
tpu_yolox_plan (TpuPlan *plan)
{
  tpu_yolo_plan (plan);
  plan->convention.top_left = TRUE;
  plan->convention.order = TPU_ORDER_BGR;
  tpu_plan_normalise (plan, 0, 1);
  plan->threshold = 0.3f;
  plan->iou_threshold = 0.45f;
}

void
tpu_picodet_plan (TpuPlan *plan)
{
  tpu_plan_normalise_as_imagenet (plan);
  plan->convention.firm = TRUE;
  plan->threshold = 0.4f;
  plan->iou_threshold = 0.5f;
}

void
tpu_yolo_check_step (TpuPlan *plan, gfloat step)
{
  gchar number[G_ASCII_DTOSTR_BUF_SIZE];

  if (!(step > TPU_YOLO_COARSE_STEP))
    return;
  ((TpuHead *) plan->state)->is_coarse = TRUE;
  plan->keypoints_saturate = TRUE;
  tpu_notes_add (plan->notes, TRUE,
                 "The export quantised boxes in pixels together with the scores, in steps of "
                 "%s, so scores are all or nothing and objects will be missed. Export the model "
                 "again with normalised boxes, or with its last layers left in float.",
                 g_ascii_formatd (number, sizeof number, "%.3g", step));
}

gboolean
tpu_yolo_are_corners (const TpuTable *sample)
{
  guint n_boxes = 0, n_inverted = 0;

  for (guint row = 0; row < sample->rows; row++) {
    gfloat width = tpu_table_get (sample, row, 2) - tpu_table_get (sample, row, 0);
    gfloat height = tpu_table_get (sample, row, 3) - tpu_table_get (sample, row, 1);

    n_boxes += width != 0 || height != 0;
    n_inverted += width < 0 || height < 0;
  }
  return 4 * n_inverted <= n_boxes;
}

gboolean
tpu_yolo_follows_grid (const TpuTable *sample, const TpuGrid *grid)
{
  TpuGrid finest = { grid->width, grid->height, { { grid->levels[0].stride, 1 } } };
  guint count = MIN (tpu_grid_count (&finest), sample->rows);
  gfloat halves[2] = { 0, 0 };

  for (guint row = 0; row < count; row++)
    halves[2 * row >= count] += tpu_table_get (sample, row, 1);
  return halves[1] - halves[0] > 0.15f * count && halves[1] > 2 * halves[0];
}
