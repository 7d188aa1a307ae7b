/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttputensorgroup.h"

#include <gst/gst.h>
#include <math.h>

#define SSD "ssd-mobilenet-v1-variant-1-out"
#define YOLO_MASKS "yolo-v8-segmentation-out"
#define ULTRAFACE "ultra-lightweight-face-detection-rfb-320-v1-variant-1-out"

#if GST_CHECK_VERSION(1, 28, 0)
#define SSD_ID(now, before) now
#else
#define SSD_ID(now, before) "Gst.Model.ObjectDetector." before
#endif

static gboolean
is_floats (const TpuTensor *tensor, guint rank)
{
  const TpuShape *shape = &tensor->layer.shape;

  return tensor->layer.type == TPU_TYPE_FLOAT32 && shape->rank == rank &&
         (rank == 1 || shape->dims[0] == 1 || shape->dims[0] == TPU_DIM_FREE);
}

static gboolean
is_table (const TpuTensor *tensor, gint64 columns)
{
  return is_floats (tensor, 3) && tensor->layer.shape.dims[2] == columns;
}

static gboolean
is_yolo_head (const TpuTensor *tensor)
{
  const gint64 *dims = tensor->layer.shape.dims;

  return is_floats (tensor, 3) && (dims[1] > 4 || dims[1] == TPU_DIM_FREE) &&
         (dims[2] > dims[1] || dims[2] == TPU_DIM_FREE);
}

static gboolean
match_yolo (TpuTensorGroup *group, TpuTensor *const *outputs, guint count)
{
  guint head = count == 2 && is_floats (outputs[0], 4);

  if (count > 2 || !is_yolo_head (outputs[head]) ||
      (count == 2 && !is_floats (outputs[1 - head], 4)))
    return FALSE;
  group->id = count == 1 ? "yolo-v8-out" : YOLO_MASKS;
  group->tensor_ids[head] = count == 1 ? group->id : YOLO_MASKS "-detections";
  group->tensor_ids[1 - head] = YOLO_MASKS "-protos";
  group->is_column_major = TRUE;
  return TRUE;
}

static gboolean
are_probabilities (const TpuTensor *tensor)
{
  const gfloat *values = tensor->data;
  gfloat sum = 0;

  for (gsize i = 0; i < tensor->size / sizeof *values; i++)
    sum += values[i] >= 0 ? values[i] : INFINITY;
  return fabsf (sum - 1) < 0.01f;
}

static gboolean
match_classifier (TpuTensorGroup *group, TpuTensor *const *outputs, guint count)
{
  const TpuLayer *layer = &outputs[0]->layer;

  if (count != 1 || layer->shape.rank < 1 || layer->shape.rank > 2 ||
      (layer->shape.rank == 2 && layer->shape.dims[0] > 1))
    return FALSE;
  if (layer->type == TPU_TYPE_FLOAT32)
    group->id = are_probabilities (outputs[0]) ? TPU_GROUP_PROBABILITIES : TPU_GROUP_LOGITS;
  /* Upstream knows no quantisation, and divides bytes by 255. */
  else if (layer->type == TPU_TYPE_UINT8 && layer->zero_point == 0 &&
           fabsf (layer->scale * 255 - 1) < 0.01f)
    group->id = TPU_GROUP_PROBABILITIES;
  group->tensor_ids[0] = group->id;
  return group->id != NULL;
}

static gboolean
has_fraction (const TpuTensor *tensor)
{
  const gfloat *values = tensor->data;

  for (gsize i = 0; i < tensor->size / sizeof *values; i++) {
    if (values[i] > 0 && values[i] < 1)
      return TRUE;
  }
  return FALSE;
}

static gboolean
match_ssd (TpuTensorGroup *group, TpuTensor *const *outputs, guint count)
{
  guint boxes = 0, number = 3, lists[TPU_GROUP_MAX_TENSORS] = { 1, 2 };
  guint n_boxes = 0, n_numbers = 0, n_lists = 0, n_open = 0, scores;

  for (guint i = 0; i < count; i++) {
    if (is_table (outputs[i], 4)) {
      boxes = i;
      n_boxes++;
    } else if (is_floats (outputs[i], 1)) {
      number = i;
      n_numbers++;
    } else if (is_floats (outputs[i], 2)) {
      lists[n_lists++] = i;
    } else {
      /* A TFLite file gives no shape for what its post-processing operator makes. */
      n_open += is_floats (outputs[i], 0) && !outputs[i]->data;
    }
  }
  if (n_open != 4 && (n_boxes != 1 || n_numbers != 1 || n_lists != 2))
    return FALSE;

  /* Classes are whole numbers. Failing that: TensorFlow 1 gives boxes first and then classes. */
  scores = has_fraction (outputs[lists[0]]) != has_fraction (outputs[lists[1]])
               ? has_fraction (outputs[lists[1]])
               : boxes == 0;
  group->id = SSD;
  group->tensor_ids[boxes] = SSD_ID (SSD "-boxes", "Boxes");
  group->tensor_ids[number] = SSD_ID ("generic-variant-1-out-count", "NumDetections");
  group->tensor_ids[lists[scores]] = SSD_ID (SSD "-scores", "Scores");
  group->tensor_ids[lists[1 - scores]] = SSD_ID (SSD "-classes", "Classes");
  group->shapes[boxes] = (TpuShape){ 3, { 1, 0, 4 } };
  group->shapes[number] = (TpuShape){ 1, { 1 } };
  group->shapes[lists[0]] = group->shapes[lists[1]] = (TpuShape){ 2, { 1, 0 } };
  return TRUE;
}

static gboolean
match_ultraface (TpuTensorGroup *group, TpuTensor *const *outputs, guint count)
{
  guint boxes = !is_table (outputs[0], 4);

  if (count != 2 || !is_table (outputs[boxes], 4) || !is_table (outputs[1 - boxes], 2))
    return FALSE;
  group->id = ULTRAFACE;
  group->tensor_ids[boxes] = SSD "-boxes";
  group->tensor_ids[1 - boxes] = ULTRAFACE "-scores";
  return TRUE;
}

TpuTensorGroup
tpu_tensor_group_find (const gchar *family, TpuTensor *const *outputs, guint count)
{
  static const struct {
    const gchar *family;
    gboolean (*match) (TpuTensorGroup *group, TpuTensor *const *outputs, guint count);
  } kinds[] = { { "classification", match_classifier },
                { "ssd", match_ssd },
                { "ultraface", match_ultraface },
                { "yolov8", match_yolo } };
  TpuTensorGroup group = { 0 };

  if (count == 0 || count > TPU_GROUP_MAX_TENSORS)
    return group;
  for (guint i = 0; i < count; i++) {
    group.shapes[i] = outputs[i]->layer.shape;
    for (guint d = 0; d < group.shapes[i].rank; d++)
      group.shapes[i].dims[d] = MAX (group.shapes[i].dims[d], 1);
  }
  for (guint i = 0; i < G_N_ELEMENTS (kinds); i++) {
    if ((g_str_equal (family, "none") || g_str_equal (family, kinds[i].family)) &&
        kinds[i].match (&group, outputs, count))
      break;
  }
  return group;
}
