/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The YuNet face detector: class, objectness, box and landmark layers at each of three strides. */

#include "decode/tpu-family.h"
#include "decode/tpu-head.h"

#define N_LEVELS 3

static const struct {
  const gchar *prefix;
  TpuPart part;
  guint columns;
} parts[] = {
  { "cls", TPU_PART_SCORE, 1 },
  { "obj", TPU_PART_OBJECTNESS, 1 },
  { "bbox", TPU_PART_BOX, 4 },
  { "kps", TPU_PART_KEYPOINTS, 2 * G_N_ELEMENTS (tpu_face_keypoints) },
};

/* A converter may drop the names. Class and objectness are only multiplied, so may be swapped. */
static gboolean
find_layer (const TpuProbe *probe, TpuSection *section, guint index)
{
  g_autofree gchar *name = g_strdup_printf ("%s_%u", parts[index].prefix, section->stride);
  gint named = tpu_layers_find (probe->outputs, name);
  TpuField *field = &section->parts[parts[index].part];

  for (guint i = 0; i < probe->outputs->len; i++) {
    if ((named >= 0 ? (gint) i == named : probe->outputs->len == N_LEVELS * G_N_ELEMENTS (parts)) &&
        tpu_field_init (field, probe, i, section->rows) && field->width == parts[index].columns &&
        (parts[index].part != TPU_PART_OBJECTNESS || i != section->parts[TPU_PART_SCORE].layer))
      return TRUE;
  }
  return FALSE;
}

static gboolean
match (TpuProbe *probe, TpuPlan *plan)
{
  TpuHead *head = plan->state;

  for (guint stride = 8; head->n_sections < N_LEVELS; stride *= 2) {
    TpuSection *section = &head->sections[head->n_sections++];

    *section = tpu_section_of_map (probe, stride);
    for (guint i = 0; i < G_N_ELEMENTS (parts); i++) {
      if (!find_layer (probe, section, i))
        return FALSE;
    }
  }
  head->coding = TPU_CODING_EXPONENTIAL;
  head->takes_root = TRUE;
  plan->activation = TPU_ACTIVATION_NONE;
  plan->convention = (TpuConvention){
    .fit = TPU_FIT_LETTERBOX, .top_left = TRUE, .order = TPU_ORDER_BGR, .side = 640
  };
  tpu_plan_normalise (plan, 0, 1);
  plan->keypoint_names = tpu_face_keypoints;
  plan->box_units = TPU_UNITS_PIXELS;
  plan->threshold = 0.5f;
  plan->iou_threshold = 0.3f;
  return tpu_head_finish (head, probe, plan);
}

const TpuFamily tpu_family_yunet = {
  .name = "yunet",
  .about = "YuNet faces: cls, obj, bbox and kps layers at strides 8, 16 and 32",
  .tasks = TPU_TASK_DETECT,
  .state_size = sizeof (TpuHead),
  .match = match,
  .decode = tpu_head_decode,
};
