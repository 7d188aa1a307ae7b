/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* YOLOv8 and its successors: each cell has a centre, a size and the classes. */

#include "decode/tpu-family.h"
#include "decode/tpu-yolo.h"

static gboolean
match (TpuProbe *probe, TpuPlan *plan)
{
  plan->iou_threshold = 0.7f;
  return tpu_yolo_match (probe, plan, TPU_YOLO_V8);
}

const TpuFamily tpu_family_yolov8 = {
  .name = "yolov8",
  .about = "YOLOv8, v9, 11 and later, with masks, keypoints or angles: 4 + classes for each cell",
  .tasks = TPU_TASK_DETECT | TPU_TASK_POSE | TPU_TASK_INSTANCES | TPU_TASK_ORIENTED,
  .state_size = sizeof (TpuHead),
  .match = match,
  .decode = tpu_head_decode,
};
