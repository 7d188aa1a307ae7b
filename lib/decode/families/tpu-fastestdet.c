/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* FastestDet: one map, whose channels are objectness, a raw box and the classes. */

#include "decode/tpu-family.h"
#include "decode/tpu-grid.h"

#define STRIDE 16
#define FIRST_CLASS 5

/* The score is objectness to this power, times the class's to the rest. */
#define OBJECTNESS_WEIGHT 0.6f

static gboolean
match (TpuProbe *probe, TpuPlan *plan)
{
  const guint width = tpu_grid_cells (probe->width, STRIDE);
  const guint height = tpu_grid_cells (probe->height, STRIDE);
  TpuMapShape *self = plan->state;

  if (probe->outputs->len != 1)
    return FALSE;
  *self = tpu_probe_read_map (probe, 0, TRUE);
  if (self->width != width || self->height != height)
    *self = tpu_probe_read_map (probe, 0, FALSE);
  if (self->width != width || self->height != height || self->channels <= FIRST_CLASS ||
      self->channels > TPU_MAX_CLASSES)
    return FALSE;
  plan->n_classes = self->channels - FIRST_CLASS;
  plan->convention.order = TPU_ORDER_BGR;
  plan->box_units = TPU_UNITS_RATIO;
  plan->threshold = 0.5f;
  plan->iou_threshold = 0.45f;
  /* A coarse segmentation, and the raw map of many a detector, have this shape too. */
  return probe->named;
}

static void
decode (TpuDecoding *decoding, gconstpointer state)
{
  const TpuMapShape *self = state;
  TpuTable map = tpu_table_of (decoding->outputs[0], self->channels, self->planar);
  TpuScan scan;
  guint cell;

  tpu_scan_init (&scan, &map, 0, 1, powf (decoding->threshold, 1 / OBJECTNESS_WEIGHT));
  while (tpu_scan_next (&scan, &cell)) {
    guint x = cell % self->width, y = cell / self->width;
    gfloat score;
    guint best = tpu_table_best (&map, cell, FIRST_CLASS, decoding->plan->n_classes, &score);

    score = powf (tpu_table_get (&map, cell, 0), OBJECTNESS_WEIGHT) *
            powf (score, 1 - OBJECTNESS_WEIGHT);
    tpu_decoding_propose (
        decoding, cell, best, score,
        tpu_box_from_centre ((x + tanhf (tpu_table_get (&map, cell, 1))) / self->width,
                             (y + tanhf (tpu_table_get (&map, cell, 2))) / self->height,
                             tpu_sigmoid (tpu_table_get (&map, cell, 3)),
                             tpu_sigmoid (tpu_table_get (&map, cell, 4))));
  }
  tpu_decoding_add_objects (decoding);
}

const TpuFamily tpu_family_fastestdet = {
  .name = "fastestdet",
  .about = "FastestDet: one map of 5 + classes channels at stride 16; never chosen by auto",
  .tasks = TPU_TASK_DETECT,
  .state_size = sizeof (TpuMapShape),
  .match = match,
  .decode = decode,
};
