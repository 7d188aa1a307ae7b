/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Detectors that give a map for each stride, and leave the decoding of its cells to their user. */

#include "decode/tpu-family.h"
#include "decode/tpu-maps.h"
#include "decode/tpu-yolo.h"
#include "model/tpu-presets.h"

#include <string.h>

/* Distances that are further than this on average are not counted in strides. */
#define MOST_STRIDES 12

/* Takes the layout from the description, and else from the shapes and a trial run. */
static gboolean
find_parts (TpuProbe *probe, TpuPyramid *pyramid, TpuHead *head, TpuPart *parts, guint *keypoints)
{
  const TpuHeadFacts *stated = &probe->facts->head;

  head->prototypes = pyramid->prototypes;
  if (stated->n_anchors % pyramid->n_levels != 0) {
    probe->hint = "The description's anchors cannot be shared equally among the maps.";
    return FALSE;
  }
  if (stated->n_anchors > 0) {
    pyramid->n_anchors = stated->n_anchors / pyramid->n_levels;
    head->coding = TPU_CODING_SQUARED;
  }
  if (stated->columns[0]) {
    memcpy (parts, stated->columns, sizeof stated->columns);
    head->bins = stated->bins;
    head->coding = head->coding ? head->coding : TPU_CODING_DISTANCES;
  } else if (!tpu_maps_guess (probe, pyramid, head, parts, keypoints)) {
    return FALSE;
  }
  if (stated->coding)
    head->coding = stated->coding;
  /* One layer that joins all strides and has no bins is taken to hold decoded boxes, which other
   * families read, unless the description says otherwise. */
  if (pyramid->runs[0][0].spans && head->bins <= 1 && !stated->coding && !stated->n_anchors)
    return FALSE;
  return (head->coding == TPU_CODING_DISTANCES || head->bins <= 1) &&
         (head->coding != TPU_CODING_SQUARED || stated->n_anchors > 0) &&
         pyramid->n_levels * pyramid->n_anchors <= TPU_MAX_SECTIONS;
}

static gboolean
make_sections (TpuProbe *probe, TpuPlan *plan, TpuPyramid *pyramid)
{
  const TpuHeadFacts *stated = &probe->facts->head;
  TpuPart parts[TPU_MAX_PARTS + 1] = { TPU_PART_NONE };
  TpuHead *head = plan->state;
  guint keypoints = 0;

  if (!find_parts (probe, pyramid, head, parts, &keypoints))
    return FALSE;
  for (guint i = 0; i < pyramid->n_levels * pyramid->n_anchors; i++) {
    TpuSection *section = &head->sections[head->n_sections++];
    TpuField runs[TPU_MAX_RUNS];

    if (!tpu_pyramid_cut (pyramid, probe, i / pyramid->n_anchors, i % pyramid->n_anchors, section,
                          runs) ||
        !tpu_head_lay_out (head, section, probe, runs, pyramid->n_runs, parts, keypoints))
      return FALSE;
    if (i < stated->n_anchors)
      memcpy (section->anchor, stated->anchors + (gsize) 2 * i, sizeof section->anchor);
  }
  return tpu_head_finish (head, probe, plan);
}

/* Tells probabilities from logits, which must be the same in every map. */
static gboolean
find_activation (TpuProbe *probe, TpuPlan *plan)
{
  const TpuHead *head = plan->state;
  TpuLook first = TPU_LOOK_VALUES;

  for (guint i = 0; !plan->activation && i < head->n_sections; i++) {
    const TpuField *parts = head->sections[i].parts;
    const TpuPart part = parts[TPU_PART_OBJECTNESS].width ? TPU_PART_OBJECTNESS
                         : parts[TPU_PART_SCORE].width    ? TPU_PART_SCORE
                                                          : TPU_PART_SCORES;
    const TpuLook look = tpu_maps_look (probe, &parts[part], head->sections[i].rows);

    first = i == 0 ? look : first;
    if (first == TPU_LOOK_VALUES ||
        (look == TPU_LOOK_PROBABILITIES) != (first == TPU_LOOK_PROBABILITIES)) {
      probe->hint = "If they are a detector's raw maps, its scores are not clear: give "
                    "activation=sigmoid or activation=none in a description, and perhaps columns.";
      return FALSE;
    }
  }
  if (!plan->activation)
    plan->activation = first == TPU_LOOK_LOGITS ? TPU_ACTIVATION_SIGMOID : TPU_ACTIVATION_NONE;
  return TRUE;
}

static gboolean
are_in_strides (TpuProbe *probe, const TpuSection *section)
{
  TpuTable sample;

  return !(tpu_field_sample (&section->parts[TPU_PART_BOX], probe, section->rows, &sample) &&
           tpu_table_get_mean (&sample, 0) > MOST_STRIDES);
}

static gboolean
find_units (TpuProbe *probe, TpuHead *head)
{
  const TpuSection *section = head->sections;
  const TpuField *points = &section->parts[TPU_PART_KEYPOINTS],
                 *angle = &section->parts[TPU_PART_ANGLE];
  TpuTable sample;

  /* Rockchip's pose models decode the keypoints, and join those of all strides. */
  head->keypoints_decoded =
      points->width > 0 && points->layer != section->parts[TPU_PART_BOX].layer &&
      points->layer == head->sections[head->n_sections - 1].parts[TPU_PART_KEYPOINTS].layer &&
      tpu_field_sample (points, probe, 0, &sample) &&
      !tpu_table_is_within (&sample, 0, 1, -INFINITY, MOST_STRIDES);
  if (angle->width > 0 && head->bins > 1)
    head->angle_activation = tpu_maps_look (probe, angle, section->rows) == TPU_LOOK_PROBABILITIES
                                 ? TPU_ACTIVATION_NONE
                                 : TPU_ACTIVATION_SIGMOID;
  head->distances_in_pixels = probe->facts->box_units == TPU_UNITS_PIXELS;
  if (probe->facts->box_units == TPU_UNITS_RATIO) {
    probe->hint = "Raw maps cannot have box-units=ratio. Remove it from the description.";
    return FALSE;
  }
  if (head->coding != TPU_CODING_DISTANCES || head->bins > 1 || head->distances_in_pixels ||
      are_in_strides (probe, section))
    return TRUE;
  probe->hint = "They look like raw maps with distances in pixels, as RTMDet's: if so, give "
                "box-units=pixels and cell-offset=0 in a description.";
  return FALSE;
}

static void
plan_scrfd (TpuPlan *plan)
{
  plan->convention.fit = TPU_FIT_LETTERBOX;
  plan->convention.top_left = TRUE;
  plan->convention.firm = TRUE;
  plan->convention.side = 640;
  tpu_plan_normalise (plan, 127.5f, 128);
  plan->threshold = 0.5f;
  plan->iou_threshold = 0.4f;
  if (plan->n_keypoints == G_N_ELEMENTS (tpu_face_keypoints))
    plan->keypoint_names = tpu_face_keypoints;
}

static void
plan_nanodet (TpuPlan *plan, gboolean is_plus)
{
  const TpuPreset *imagenet = tpu_preset_get (TPU_PRESET_IMAGENET);

  plan->convention.fit = is_plus ? TPU_FIT_STRETCH : TPU_FIT_LETTERBOX;
  plan->convention.order = TPU_ORDER_BGR;
  plan->convention.firm = TRUE;
  for (guint i = 0; i < 3; i++) {
    plan->convention.mean[i] = imagenet->mean[2 - i];
    plan->convention.std[i] = imagenet->std[2 - i];
  }
  plan->threshold = 0.35f;
  plan->iou_threshold = 0.6f;
}

/* The layout tells whose model it is. Returns: where in its cell that model's distances start */
static gfloat
plan_publisher (const TpuProbe *probe, TpuPlan *plan, const TpuPyramid *pyramid)
{
  const TpuHead *head = plan->state;
  const TpuField *parts = head->sections[0].parts;
  const gboolean is_joined = parts[TPU_PART_BOX].layer == parts[TPU_PART_SCORES].layer;

  plan->iou_threshold = 0.45f;
  if (head->sections[0].anchor[0] > 0) {
    tpu_yolo_plan (plan);
    return 0;
  }
  if (head->coding == TPU_CODING_EXPONENTIAL) {
    tpu_yolox_plan (plan);
    return 0;
  }
  if (head->distances_in_pixels || (head->bins > 1 && head->bins != 8 && head->bins < 16)) {
    plan->convention.varies = TRUE;
    plan->threshold = 0.4f;
  } else if (head->bins <= 1 && plan->n_classes == 1 &&
             (pyramid->n_anchors == 2 || pyramid->n_levels == 5)) {
    plan_scrfd (plan);
    return 0;
  } else if (head->bins <= 1 || head->bins >= 16) {
    tpu_yolo_plan (plan);
    plan->iou_threshold = parts[TPU_PART_ANGLE].width ? TPU_YOLO_TURNED_OVERLAP : 0.7f;
  } else if (!is_joined && (pyramid->n_levels == 4 ||
                            tpu_probe_is_called (probe, parts[TPU_PART_BOX].layer, ".tmp_"))) {
    tpu_picodet_plan (plan);
  } else {
    plan_nanodet (plan, pyramid->n_levels == 4);
    return pyramid->n_levels == 4 ? 0 : 0.5f;
  }
  return 0.5f;
}

static gboolean
match (TpuProbe *probe, TpuPlan *plan)
{
  const TpuStatedNumber *offset = &probe->facts->head.cell_offset;
  TpuHead *head = plan->state;
  TpuPyramid pyramid;

  if (!tpu_pyramid_find (&pyramid, probe) || !make_sections (probe, plan, &pyramid) ||
      !find_activation (probe, plan) || !find_units (probe, head))
    return FALSE;
  head->cell_offset = plan_publisher (probe, plan, &pyramid);
  if (offset->stated)
    head->cell_offset = offset->value;
  plan->box_units = TPU_UNITS_PIXELS;
  return TRUE;
}

const TpuFamily tpu_family_raw_maps = {
  .name = "raw-maps",
  .about = "A map for each stride: YOLOs cut for Rockchip or Hailo, NanoDet, PicoDet and SCRFD",
  .tasks = TPU_TASK_DETECT | TPU_TASK_POSE | TPU_TASK_INSTANCES | TPU_TASK_ORIENTED,
  .state_size = sizeof (TpuHead),
  .match = match,
  .decode = tpu_head_decode,
};
