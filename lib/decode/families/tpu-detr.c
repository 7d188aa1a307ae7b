/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Detection transformers: each query gives a centre and a size in 0..1, and needs no NMS. */

#include "decode/tpu-family.h"
#include "decode/tpu-yolo.h"

/* The usual numbers of queries, for a model that does not say that it is a DETR. */
#define MIN_QUERIES 100
#define MAX_QUERIES 1000

#define COCO_IDS 91

typedef struct {
  guint boxes, box_columns; /* layers, and their widths */
  guint scores, score_columns;
  guint first_score, n_scores;
  gboolean chosen; /* the scores are one score and a class */
} Detr;

/* DETR and YOLOS end with a class for "no object", which wins most queries on noise. */
static gboolean
has_no_object_class (TpuProbe *probe, const Detr *self)
{
  guint wins = 0;
  TpuTable sample;
  gfloat value;

  if (!tpu_probe_sample (probe, self->scores, self->score_columns, FALSE, &sample))
    return probe->n_labels + 1 == self->score_columns;
  for (guint row = 0; row < sample.rows; row++)
    wins += tpu_table_best (&sample, row, 0, sample.columns, &value) + 1 == sample.columns &&
            tpu_activate (TPU_ACTIVATION_SOFTMAX, &sample, row, value) > 0.5f &&
            (value > 0 || probe->n_labels + 1 == self->score_columns);
  return sample.columns > 1 && 2 * wins > sample.rows;
}

/* Hugging Face's exports: logits, and boxes. */
static gboolean
match_logits (TpuProbe *probe, TpuPlan *plan, Detr *self, guint rows)
{
  gboolean is_rf_detr = tpu_probe_is_called (probe, self->boxes, "dets");
  TpuTable boxes;

  if (!probe->named && !probe->facts->transformer &&
      !tpu_probe_is_called (probe, self->boxes, "pred_boxes") &&
      !(rows >= MIN_QUERIES && rows <= MAX_QUERIES && !probe->facts->coding.anchors &&
        tpu_probe_sample (probe, self->boxes, 4, FALSE, &boxes) &&
        tpu_table_is_within (&boxes, 0, 4, -0.1f, 1.5f) &&
        tpu_probe_exceeds (probe, self->scores, 0, INFINITY)))
    return FALSE;

  if (!plan->activation) {
    gboolean softmax = has_no_object_class (probe, self);

    plan->activation = softmax ? TPU_ACTIVATION_SOFTMAX : TPU_ACTIVATION_SIGMOID;
    tpu_notes_add (plan->notes, FALSE,
                   "The model does not state which DETR it is: assumed activation=%s. Set "
                   "activation in a description to change it.",
                   softmax ? "softmax" : "sigmoid");
  }
  self->n_scores = self->score_columns - (plan->activation == TPU_ACTIVATION_SOFTMAX);
  /* RF-DETR's head has one column more than its data set has classes. */
  if (is_rf_detr && self->n_scores != COCO_IDS && probe->n_labels > 0 &&
      probe->n_labels + 1 == self->n_scores)
    self->n_scores--;
  /* Their publishers scale with Pillow, which averages the pixels of a picture that it shrinks. */
  plan->convention.filter = TPU_FILTER_AREA;
  /* A list may name "no object" too. With COCO's own ids, class 0 is unused. */
  plan->n_classes = probe->n_labels == self->score_columns ? self->score_columns : self->n_scores;
  if (self->n_scores == COCO_IDS)
    plan->background = TPU_BACKGROUND_FIRST;
  /* The original DETR, with its softmax, is trained on any shape, and its successors on squares. */
  if (plan->activation == TPU_ACTIVATION_SOFTMAX)
    plan->convention.shape = (TpuShapeRule){ .short_side = 800, .long_side = 1333 };
  /* Of the successors, only RF-DETR is normalised as the original is. */
  if (plan->activation == TPU_ACTIVATION_SOFTMAX || is_rf_detr)
    tpu_plan_normalise_as_imagenet (plan);
  return self->n_scores > 0;
}

/* Ultralytics' exports: one layer, with the scores after the box. */
static gboolean
match_joined (TpuProbe *probe, TpuPlan *plan, Detr *self, guint rows)
{
  const TpuFacts *facts = probe->facts;
  guint columns = self->box_columns;
  TpuYoloHead head = { 0 };
  TpuTable sample;
  gboolean sampled = tpu_probe_sample (probe, 0, columns, FALSE, &sample);

  self->score_columns = columns;
  self->first_score = 4;
  self->chosen =
      columns == 6 && (sampled ? tpu_table_is_whole (&sample, 5) : facts->n_classes != 2);
  self->n_scores = self->chosen ? 1 : columns - 4;
  if (!self->chosen)
    plan->n_classes = self->n_scores;
  if (plan->activation != TPU_ACTIVATION_SIGMOID)
    plan->activation = TPU_ACTIVATION_NONE;
  if (facts->transformer)
    return TRUE;
  /* A YOLO's rows have this form too, but count a grid, or hold corners, or lie the other way. */
  if (probe->named)
    return !sampled || facts->box_format ||
           (tpu_table_is_within (&sample, 4, self->n_scores, -INFINITY,
                                 plan->activation == TPU_ACTIVATION_SIGMOID ? INFINITY : 1.01f) &&
            !(tpu_yolo_find_head (probe, &head) && head.grid.levels[0].stride &&
              head.rows > MAX_QUERIES) &&
            !(self->chosen && !tpu_table_is_within (&sample, 0, 4, 0, 0) &&
              tpu_yolo_are_corners (&sample)));

  if (rows < MIN_QUERIES || rows > MAX_QUERIES || facts->end_to_end ||
      !tpu_yolo_find_head (probe, &head) || head.grid.levels[0].stride)
    return FALSE;
  if (!sampled)
    return self->chosen && !facts->ultralytics;
  plan->weak = !facts->ultralytics;
  return tpu_table_is_within (&sample, 0, 4, 0, 1) && !tpu_table_is_within (&sample, 0, 4, 0, 0) &&
         (self->chosen ? !tpu_yolo_are_corners (&sample)
                       : tpu_table_is_within (&sample, 4, columns - 4, 0, 1));
}

static gboolean
match (TpuProbe *probe, TpuPlan *plan)
{
  Detr *self = plan->state;
  gint boxes = tpu_layers_find (probe->outputs, "pred_boxes");
  gint scores = tpu_layers_find (probe->outputs, "logits");
  guint rows, score_rows;

  plan->box_format = TPU_BOX_CXCYWH;
  plan->threshold = 0.5f;
  plan->convention.side = 640;
  if (probe->outputs->len == 1)
    return tpu_probe_layer (probe, 0)->shape.rank == 3 &&
           tpu_probe_is_matrix (probe, 0, &rows, &self->box_columns) && self->box_columns > 4 &&
           self->box_columns <= TPU_MAX_CLASSES && match_joined (probe, plan, self, rows);

  if (tpu_probe_is_pair (probe, &self->boxes, &rows, &self->box_columns, &self->score_columns)) {
    self->scores = 1 - self->boxes;
  } else if (boxes >= 0 && scores >= 0 &&
             tpu_probe_is_matrix (probe, boxes, &rows, &self->box_columns) &&
             tpu_probe_is_matrix (probe, scores, &score_rows, &self->score_columns) &&
             rows == score_rows && self->score_columns <= TPU_MAX_CLASSES) {
    self->boxes = boxes;
    self->scores = scores;
  } else {
    return FALSE;
  }
  tpu_plan_mark_read (plan, self->boxes);
  tpu_plan_mark_read (plan, self->scores);
  return self->box_columns == 4 && match_logits (probe, plan, self, rows);
}

static void
decode (TpuDecoding *decoding, gconstpointer state)
{
  const Detr *self = state;
  TpuActivation activation = decoding->plan->activation;
  TpuTable boxes = tpu_table_of (decoding->outputs[self->boxes], self->box_columns, FALSE);
  TpuTable scores = tpu_table_of (decoding->outputs[self->scores], self->score_columns, FALSE);
  guint count = self->n_scores, row;
  gfloat threshold = tpu_decoding_raw_threshold (decoding, activation), value;
  TpuScan scan;

  tpu_scan_init (&scan, &scores, self->first_score, count, threshold);
  while (tpu_scan_next (&scan, &row)) {
    TpuBox box = tpu_decoding_read_box (decoding, &boxes, row, 0);
    guint best = tpu_table_best (&scores, row, self->first_score, count, &value);
    /* Under a sigmoid, one query may stand for several classes. */
    gboolean all = activation == TPU_ACTIVATION_SIGMOID;

    for (guint i = all ? 0 : best; i < (all ? count : best + 1); i++) {
      value = tpu_table_get (&scores, row, self->first_score + i);
      if (value >= threshold)
        tpu_decoding_propose (decoding, row, self->chosen ? tpu_table_get (&scores, row, 5) : i,
                              tpu_activate (activation, &scores, row, value), box);
    }
  }
  tpu_decoding_add_objects (decoding);
}

const TpuFamily tpu_family_detr = {
  .name = "detr",
  .about = "DETR, RT-DETR, YOLOS and their kin: a box and the classes for each query",
  .tasks = TPU_TASK_DETECT,
  .state_size = sizeof (Detr),
  .match = match,
  .decode = decode,
};
