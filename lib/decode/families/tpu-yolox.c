/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* YOLOX: YOLOv5's columns, but one row for each cell, and boxes that are usually left raw. */

#include "decode/tpu-family.h"
#include "decode/tpu-yolo.h"

static gboolean
match (TpuProbe *probe, TpuPlan *plan)
{
  if (!tpu_yolo_match (probe, plan, TPU_YOLO_X))
    return FALSE;
  tpu_yolox_plan (plan);
  return TRUE;
}

const TpuFamily tpu_family_yolox = {
  .name = "yolox",
  .about = "YOLOX: a row of 5 + classes for each cell",
  .tasks = TPU_TASK_DETECT,
  .state_size = sizeof (TpuHead),
  .match = match,
  .decode = tpu_head_decode,
};
