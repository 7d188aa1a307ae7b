/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* YOLOs whose rows are final objects, either by design or because the export added NMS. A row is
 * corners, score and class; YOLOv7's is batch index, corners, class and score. */

#include "decode/tpu-family.h"
#include "decode/tpu-yolo.h"

#define USUAL_COLUMNS 6
#define YOLOV7_COLUMNS 7
#define CLASS_COLUMN 5

/* More rows than this are a dense head, unless the metadata says otherwise. */
#define MAX_ROWS 1000

/* Fewer than this along the last dimension are taken for columns. */
#define MIN_TRANSPOSED_ROWS 100

static gboolean
fit_columns (const TpuFacts *facts, TpuPlan *plan, TpuYoloHead *head, guint columns)
{
  guint count = facts->n_keypoints ? facts->n_keypoints : TPU_COCO_KEYPOINTS;
  gint64 extra = (gint64) columns - USUAL_COLUMNS - head->prototypes.count;

  head->columns = columns;
  head->keypoint_size = facts->n_keypoints && extra == 2 * (gint64) count ? 2 : 3;
  plan->n_keypoints = extra > 0 ? count : 0;
  return count <= TPU_MAX_KEYPOINTS && extra == plan->n_keypoints * head->keypoint_size;
}

static gboolean
is_yolov7 (TpuProbe *probe, const TpuYoloHead *head)
{
  TpuTable sample;

  if (probe->named)
    return TRUE;
  /* A classifier of seven classes has the same shape. */
  return tpu_probe_sample (probe, head->layer, YOLOV7_COLUMNS, FALSE, &sample) &&
         tpu_table_is_within (&sample, 0, 1, 0, 0) && tpu_table_is_whole (&sample, CLASS_COLUMN) &&
         tpu_table_is_within (&sample, CLASS_COLUMN + 1, 1, 0, 1) &&
         (sample.rows != 1 || !tpu_table_is_within (&sample, 3, 2, -INFINITY, 1));
}

static gboolean
has_final_rows (TpuProbe *probe, const TpuYoloHead *head)
{
  TpuTable sample;

  if (probe->facts->transformer)
    return FALSE;
  if (probe->facts->end_to_end)
    return TRUE;
  if (tpu_probe_size (probe, head->layer) / head->columns > MAX_ROWS ||
      tpu_probe_layer (probe, head->layer)->shape.rank != 3)
    return FALSE;
  return !tpu_probe_sample (probe, head->layer, head->columns, head->planar, &sample) ||
         (tpu_table_is_whole (&sample, CLASS_COLUMN) &&
          tpu_table_is_within (&sample, 4, 1, -1, 1.01f) && tpu_yolo_are_corners (&sample));
}

static gboolean
match (TpuProbe *probe, TpuPlan *plan)
{
  TpuYoloHead *head = plan->state;
  guint outer, inner;

  if (!tpu_yolo_find_head (probe, head) ||
      !tpu_probe_is_matrix (probe, head->layer, &outer, &inner))
    return FALSE;
  head->planar = FALSE;
  if (inner == YOLOV7_COLUMNS && tpu_probe_layer (probe, head->layer)->shape.rank == 2) {
    head->columns = inner;
    head->box = 1;
    if (head->prototypes.count > 0 || !is_yolov7 (probe, head))
      return FALSE;
  } else {
    head->planar = !fit_columns (probe->facts, plan, head, inner);
    if (head->planar &&
        (!fit_columns (probe->facts, plan, head, outer) ||
         (!probe->named && (head->grid.levels[0].stride || inner < MIN_TRANSPOSED_ROWS))))
      return FALSE;
    if (!probe->named && !has_final_rows (probe, head))
      return FALSE;
  }
  plan->varying = head->prototypes.count == 0 && !head->planar;
  plan->box_format = TPU_BOX_XYXY;
  tpu_yolo_plan (probe, plan, head);
  if ((probe->n_labels == 90 || probe->n_labels == 91) && !probe->facts->labels)
    plan->coco_mismatch = "YOLO's COCO models count 80 classes, without gaps. Set labels= to the "
                          "list of 80";
  return TRUE;
}

static void
decode (TpuDecoding *decoding, gconstpointer state)
{
  const TpuYoloHead *head = state;
  TpuTable table = tpu_table_of (decoding->outputs[head->layer], head->columns, head->planar);
  guint score = head->box > 0 ? CLASS_COLUMN + 1 : CLASS_COLUMN - 1, row;
  TpuScan scan;

  tpu_scan_init (&scan, &table, score, 1, decoding->threshold);
  while (tpu_scan_next (&scan, &row))
    tpu_decoding_propose (decoding, row, tpu_table_get (&table, row, CLASS_COLUMN),
                          tpu_table_get (&table, row, score),
                          tpu_decoding_read_box (decoding, &table, row, head->box));
  tpu_yolo_add_objects (decoding, head, &table);
}

const TpuFamily tpu_family_yolo_end_to_end = {
  .name = "yolo-end-to-end",
  .about = "YOLOv10, YOLO26 and exports with NMS: rows of corners, score and class",
  .tasks = TPU_TASK_DETECT | TPU_TASK_POSE | TPU_TASK_INSTANCES,
  .state_size = sizeof (TpuYoloHead),
  .match = match,
  .decode = decode,
};
