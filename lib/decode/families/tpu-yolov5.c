/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* YOLOv5, v6 and v7: each row is a centre, a size, an objectness and the classes. */

#include "decode/tpu-family.h"
#include "decode/tpu-yolo.h"

static gboolean
match (TpuProbe *probe, TpuPlan *plan)
{
  plan->iou_threshold = 0.45f;
  return tpu_yolo_match (probe, plan, TPU_YOLO_V5);
}

const TpuFamily tpu_family_yolov5 = {
  .name = "yolov5",
  .about = "YOLOv5, v6 and v7, with masks or keypoints too: rows of 5 + classes",
  .tasks = TPU_TASK_DETECT | TPU_TASK_POSE | TPU_TASK_INSTANCES,
  .state_size = sizeof (TpuHead),
  .match = match,
  .decode = tpu_head_decode,
};
