/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Detectors whose rows are decoded boxes with their scores, in one layer or in several. The three
 * families read the same layouts when they are named, and differ in which they recognise. */

#include "decode/tpu-family.h"
#include "decode/tpu-rows.h"
#include "decode/tpu-yolo.h"

typedef enum {
  KIND_BOXES,
  KIND_SSD,
  KIND_END_TO_END,
} Kind;

static const TpuField *
get_part (const TpuPlan *plan, TpuPart part)
{
  return &((const TpuHead *) plan->state)->sections[0].parts[part];
}

/* EfficientDet's own graph has no names, but unlike TensorFlow Lite's operator it gives pixels. */
static gboolean
gives_pixels (TpuProbe *probe, const TpuPlan *plan)
{
  TpuTable boxes;

  return tpu_field_sample (get_part (plan, TPU_PART_BOX), probe, 0, &boxes) &&
         !tpu_table_is_within (&boxes, 0, 4, -2, 3);
}

/* TensorFlow's own graphs add 1 to every class, to those of the padding too. */
static gboolean
counts_from_one (TpuProbe *probe, const TpuPlan *plan)
{
  guint layer = get_part (plan, TPU_PART_CLASS)->layer;
  const TpuLayer *declared = &g_array_index (probe->source->signature->outputs, TpuLayer, layer);
  TpuTable sample;

  if (probe->facts->counts_from_zero ||
      (tpu_shape_is_fixed (&declared->shape) && tpu_probe_size (probe, layer) == 1))
    return FALSE;
  if (!tpu_probe_is_called (probe, layer, "detection_classes") &&
      (probe->planar || !gives_pixels (probe, plan)))
    return FALSE;
  return !tpu_probe_sample (probe, layer, 1, FALSE, &sample) ||
         tpu_table_is_within (&sample, 0, 1, 0.5f + tpu_table_step (&sample), INFINITY);
}

static void
plan_separate (TpuProbe *probe, TpuPlan *plan)
{
  const guint boxes = get_part (plan, TPU_PART_BOX)->layer;
  const gboolean tensorflow =
      !probe->planar || tpu_probe_is_called (probe, boxes, "detection_|partitioned");
  /* torchvision's outputs have no batch dimension, and its class 0 is the background. */
  const gboolean torchvision = !tensorflow && tpu_probe_layer (probe, boxes)->shape.rank == 2;

  plan->box_format = tensorflow ? TPU_BOX_YXYX : TPU_BOX_XYXY;
  if (counts_from_one (probe, plan)) {
    plan->background = TPU_BACKGROUND_FIRST;
    tpu_plan_normalise (plan, 0, 1);
  } else if (tensorflow) {
    tpu_plan_normalise (plan, 127.5f, 127.5f);
  } else if (torchvision) {
    plan->background = TPU_BACKGROUND_FIRST;
    /* Masks that cover only their box come from Detectron and its ports, which normalise in other
     * ways. */
    plan->convention.varies = ((const TpuHead *) plan->state)->masks.covers_box;
  }

  if (!tensorflow && !probe->facts->box_format)
    tpu_notes_add (plan->notes, FALSE,
                   "The model does not state the order of its corners: assumed box-format=xyxy. "
                   "Set box-format in a description to change it.");
  /* COCO's short list has 80 names, or 81 with a background row. */
  if (plan->n_classes == 0 && (probe->n_labels == 80 || probe->n_labels == 81) &&
      (tensorflow || torchvision))
    plan->coco_mismatch = "TensorFlow's and torchvision's COCO models count 90 classes, with gaps. "
                          "Set labels= to a list that keeps the gaps";
}

static void
plan_yolo (TpuProbe *probe, TpuPlan *plan)
{
  const TpuLayer *layer = tpu_probe_layer (probe, get_part (plan, TPU_PART_BOX)->layer);

  tpu_yolo_plan (plan);
  /* YOLO-NAS's pose models take BGR, unless the export has a step that swaps the channels. */
  plan->convention.varies = get_part (plan, TPU_PART_IMAGE)->width > 0 && plan->n_keypoints > 0 &&
                            get_part (plan, TPU_PART_CLASS)->width == 0;
  if (probe->outputs->len - (get_part (plan, TPU_PART_WEIGHTS)->width > 0) == 1 &&
      !tpu_data_type_is_float (layer->type))
    tpu_yolo_check_step (plan, layer->scale);
  if ((probe->n_labels == 90 || probe->n_labels == 91) && !probe->facts->labels &&
      plan->n_classes == 0)
    plan->coco_mismatch = "YOLO's COCO models count 80 classes, without gaps. Set labels= to the "
                          "list of 80";
}

/* Dense rows have a box for every cell, even for noise, so their values tell the format. */
static TpuBoxFormat
find_format (TpuProbe *probe, const TpuPlan *plan, const TpuRows *rows)
{
  TpuTable boxes;

  if (get_part (plan, TPU_PART_ANGLE)->width > 0 ||
      (rows->is_dense && tpu_field_sample (get_part (plan, TPU_PART_BOX), probe, 0, &boxes) &&
       !tpu_yolo_are_corners (&boxes)))
    return TPU_BOX_CXCYWH;
  return TPU_BOX_XYXY;
}

static gboolean
match (TpuProbe *probe, TpuPlan *plan, Kind kind)
{
  const TpuHeadFacts *stated = &probe->facts->head;
  TpuHead *head = plan->state;
  TpuRows rows = { 0 };
  Kind found;

  head->n_sections = 1;
  if (stated->coding || stated->bins || stated->n_anchors)
    return FALSE;
  if (stated->columns[0] || !tpu_rows_match_layers (probe, plan, &rows)) {
    rows = (TpuRows){ 0 };
    plan->weak = FALSE;
    if (!tpu_rows_match_columns (probe, plan, &rows))
      return FALSE;
  }
  if (rows.origin == TPU_ROWS_SEPARATE)
    found = KIND_SSD;
  else
    found = rows.origin == TPU_ROWS_YOLO && !rows.is_dense ? KIND_END_TO_END : KIND_BOXES;
  if (!(probe->named || found == kind) || !tpu_head_finish (head, probe, plan))
    return FALSE;

  plan->varying = head->prototypes.count == 0 && !get_part (plan, TPU_PART_BOX)->planar &&
                  !get_part (plan, TPU_PART_SCORES)->planar;
  plan->threshold = 0.4f;
  plan->convention.side = 640;
  plan->box_format = find_format (probe, plan, &rows);
  if (rows.is_dense)
    plan->iou_threshold = get_part (plan, TPU_PART_ANGLE)->width ? TPU_YOLO_TURNED_OVERLAP : 0.45f;
  if (rows.origin == TPU_ROWS_SEPARATE)
    plan_separate (probe, plan);
  else if (rows.origin == TPU_ROWS_YOLO || kind == KIND_END_TO_END)
    plan_yolo (probe, plan);
  else if (rows.origin == TPU_ROWS_PADDLE && rows.grid.levels[3].stride == 64)
    tpu_picodet_plan (plan);
  else
    plan->convention.varies = TRUE;
  return TRUE;
}

static gboolean
match_boxes (TpuProbe *probe, TpuPlan *plan)
{
  return match (probe, plan, KIND_BOXES);
}

static gboolean
match_ssd (TpuProbe *probe, TpuPlan *plan)
{
  return match (probe, plan, KIND_SSD);
}

static gboolean
match_end_to_end (TpuProbe *probe, TpuPlan *plan)
{
  return match (probe, plan, KIND_END_TO_END);
}

#define TASKS (TPU_TASK_DETECT | TPU_TASK_POSE | TPU_TASK_INSTANCES | TPU_TASK_ORIENTED)

const TpuFamily tpu_family_boxes = {
  .name = "boxes",
  .about = "Any rows of boxes with scores: YOLO-NAS, DeepStream-Yolo, mmdeploy, Caffe, Paddle",
  .tasks = TASKS,
  .state_size = sizeof (TpuHead),
  .match = match_boxes,
  .decode = tpu_head_decode,
};

const TpuFamily tpu_family_ssd = {
  .name = "ssd",
  .about = "SSD, EfficientDet and others with post-processing: boxes, classes, scores and a count",
  .tasks = TASKS,
  .state_size = sizeof (TpuHead),
  .match = match_ssd,
  .decode = tpu_head_decode,
};

const TpuFamily tpu_family_yolo_end_to_end = {
  .name = "yolo-end-to-end",
  .about = "YOLOv10, YOLO26 and exports with NMS: rows of corners, score and class",
  .tasks = TASKS,
  .state_size = sizeof (TpuHead),
  .match = match_end_to_end,
  .decode = tpu_head_decode,
};
