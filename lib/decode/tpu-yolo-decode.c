/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-yolo.h"

/* Keypoints that all lie within this distance of the origin are fractions of the input. */
#define RATIO_REACH 4

static void
add_keypoints (const TpuDecoding *decoding, const TpuYoloHead *head, const TpuTable *table,
               guint row, TpuObject *object)
{
  guint end = head->columns - head->prototypes.count, size = head->keypoint_size;
  guint first = end - decoding->plan->n_keypoints * size;
  gboolean ratios = decoding->ratios;

  /* Some exporters normalise the boxes alone. */
  for (guint column = first; ratios && column < end; column += size)
    ratios = !(tpu_table_get (table, row, column) > RATIO_REACH);
  for (guint column = first; column < end; column += size)
    tpu_decoding_set_keypoint (
        decoding, object, (column - first) / size,
        tpu_table_get (table, row, column) * (ratios ? decoding->results->width : 1),
        tpu_table_get (table, row, column + 1) * (ratios ? decoding->results->height : 1),
        size > 2 ? tpu_table_get (table, row, column + 2) : NAN);
}

void
tpu_yolo_add_objects (TpuDecoding *decoding, const TpuYoloHead *head, const TpuTable *table)
{
  const TpuPrototypes *prototypes = &head->prototypes;

  tpu_decoding_add_objects (decoding);
  for (guint i = 0; i < decoding->candidates->len; i++) {
    gfloat weights[TPU_MAX_PROTOTYPES];
    guint row;
    TpuObject *object = tpu_decoding_get_object (decoding, i, &row);

    if (!object)
      continue;
    add_keypoints (decoding, head, table, row, object);
    for (guint k = 0; k < prototypes->count; k++)
      weights[k] = tpu_table_get (table, row, head->columns - prototypes->count + k);
    if (prototypes->width > 0)
      tpu_instance_mask_add (decoding, prototypes, weights, object);
  }
}

static TpuBox
read_raw_box (const TpuYoloHead *head, const TpuTable *table, guint row)
{
  TpuCell cell = tpu_grid_locate (&head->grid, row);

  return tpu_box_from_centre ((tpu_table_get (table, row, 0) + cell.x) * cell.stride,
                              (tpu_table_get (table, row, 1) + cell.y) * cell.stride,
                              expf (tpu_table_get (table, row, 2)) * cell.stride,
                              expf (tpu_table_get (table, row, 3)) * cell.stride);
}

/* Capped, so that a coarsely quantised factor cannot lift a product over the threshold. */
static gfloat
to_factor (gfloat value, TpuActivation activation)
{
  if (activation == TPU_ACTIVATION_SIGMOID)
    return tpu_sigmoid (value);
  return value > 1 && isfinite (value) ? 1 : value;
}

void
tpu_yolo_decode (TpuDecoding *decoding, gconstpointer state)
{
  const TpuYoloHead *head = state;
  const TpuPlan *plan = decoding->plan;
  TpuTable table = tpu_table_of (decoding->outputs[head->layer], head->columns, head->planar);
  gboolean objectness = head->first_class > 4;
  TpuScan scan;
  guint row;

  /* A product reaches the threshold only if the objectness does. */
  tpu_scan_init (&scan, &table, 4, objectness ? 1 : plan->n_classes,
                 tpu_decoding_raw_threshold (decoding, plan->activation));
  while (tpu_scan_next (&scan, &row)) {
    gfloat score;
    guint best = objectness
                     ? tpu_table_best (&table, row, head->first_class, plan->n_classes, &score)
                     : tpu_scan_best (&scan, &score);

    score = to_factor (score, plan->activation);
    if (objectness)
      score *= to_factor (tpu_table_get (&table, row, 4), plan->activation);
    if (score >= decoding->threshold)
      tpu_decoding_propose (decoding, row, best, score,
                            head->raw ? read_raw_box (head, &table, row)
                                      : tpu_decoding_read_box (decoding, &table, row, 0));
  }
  tpu_yolo_add_objects (decoding, head, &table);
}
