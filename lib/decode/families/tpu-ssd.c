/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Detectors that do their own post-processing, and give boxes, classes, scores and a count. */

#include "decode/tpu-family.h"

typedef struct {
  gint layers[TPU_N_ROLES]; /* -1 if there is none */
} Ssd;

static gboolean
is_taken (const Ssd *self, guint layer)
{
  for (TpuRole role = 0; role < TPU_N_ROLES; role++) {
    if (self->layers[role] == (gint) layer)
      return TRUE;
  }
  return FALSE;
}

static gboolean
suits (const TpuProbe *probe, const Ssd *self, TpuRole role, guint layer)
{
  guint rows, columns;

  if (role == TPU_ROLE_BOXES)
    return tpu_probe_is_matrix (probe, layer, &rows, &columns) && columns == 4;
  if (role == TPU_ROLE_COUNT)
    return tpu_probe_size (probe, layer) == 1;
  return tpu_probe_size (probe, layer) == tpu_probe_size (probe, self->layers[TPU_ROLE_BOXES]) / 4;
}

/* Fills @role with a free layer that suits it and is called one of @words, or else anything. Of
 * several, boxes have the most dimensions and a count has the fewest. */
static void
fill_role (const TpuProbe *probe, Ssd *self, TpuRole role, const gchar *words)
{
  gint found = -1, best = 0;

  for (guint i = 0; self->layers[role] < 0 && i < probe->outputs->len; i++) {
    gint rank = (gint) tpu_probe_layer (probe, i)->shape.rank;
    gint merit = role == TPU_ROLE_BOXES ? rank : role == TPU_ROLE_COUNT ? -rank : 0;

    if (is_taken (self, i) || !suits (probe, self, role, i) ||
        tpu_probe_is_called (probe, i, "raw_|anchor") ||
        (words && !tpu_probe_is_called (probe, i, words)) || (found >= 0 && merit <= best))
      continue;
    found = (gint) i;
    best = merit;
  }
  if (found >= 0)
    self->layers[role] = found;
}

/* Returns: above 0 if @layer can only hold classes, below 0 if only scores */
static gint
judge_values (TpuProbe *probe, guint layer)
{
  const TpuLayer *declared = tpu_probe_layer (probe, layer);
  TpuTable sample;

  if (!tpu_data_type_is_float (declared->type) && !(declared->scale > 0))
    return 1;
  if (!tpu_probe_sample (probe, layer, 1, FALSE, &sample))
    return 0;
  if (!tpu_table_is_within (&sample, 0, 1, 0, 1))
    return 1;
  return tpu_table_is_whole (&sample, 0) ? 0 : -1;
}

/* Classes and scores have one shape, so they go by their values, and then by their order. */
static void
order_unnamed (TpuProbe *probe, TpuPlan *plan, Ssd *self)
{
  gint first = self->layers[TPU_ROLE_CLASSES], second = self->layers[TPU_ROLE_SCORES];
  gint verdict = judge_values (probe, first) - judge_values (probe, second);

  /* TensorFlow 1 gives boxes, classes, scores, count; 2 gives scores, boxes, count, classes. */
  if (verdict < 0 || (verdict == 0 && first < self->layers[TPU_ROLE_BOXES])) {
    self->layers[TPU_ROLE_CLASSES] = second;
    self->layers[TPU_ROLE_SCORES] = first;
  }
  if (verdict == 0)
    tpu_notes_add (plan->notes, FALSE,
                   "The model does not state which output is which: assumed classes=%s and "
                   "scores=%s. Set them under [layers] in a description to change it.",
                   tpu_probe_layer (probe, self->layers[TPU_ROLE_CLASSES])->name,
                   tpu_probe_layer (probe, self->layers[TPU_ROLE_SCORES])->name);
}

static gboolean
find_layers (TpuProbe *probe, TpuPlan *plan, Ssd *self)
{
  gboolean few = probe->outputs->len <= TPU_N_ROLES, unnamed;
  gint *layers = self->layers;

  for (TpuRole role = 0; role < TPU_N_ROLES; role++)
    layers[role] = tpu_probe_find_role (probe, role);
  fill_role (probe, self, TPU_ROLE_BOXES, "box|location");
  if (few)
    fill_role (probe, self, TPU_ROLE_BOXES, NULL);
  if (layers[TPU_ROLE_BOXES] < 0)
    return FALSE;
  fill_role (probe, self, TPU_ROLE_COUNT, "num|count");
  fill_role (probe, self, TPU_ROLE_SCORES, "score|conf");
  fill_role (probe, self, TPU_ROLE_CLASSES, "class|label|categor");

  unnamed = layers[TPU_ROLE_CLASSES] < 0 && layers[TPU_ROLE_SCORES] < 0;
  if (probe->outputs->len == TPU_N_ROLES)
    fill_role (probe, self, TPU_ROLE_COUNT, NULL);
  if (few) {
    fill_role (probe, self, TPU_ROLE_CLASSES, NULL);
    fill_role (probe, self, TPU_ROLE_SCORES, NULL);
  }
  for (TpuRole role = 0; role < TPU_N_ROLES; role++) {
    if (layers[role] < 0 ? role != TPU_ROLE_COUNT : !suits (probe, self, role, layers[role]))
      return FALSE;
  }
  if (unnamed)
    order_unnamed (probe, plan, self);
  return TRUE;
}

/* EfficientDet's own graph has no names, but unlike TensorFlow Lite's operator it gives pixels. */
static gboolean
gives_pixels (TpuProbe *probe, const Ssd *self)
{
  TpuTable boxes;

  return tpu_probe_sample (probe, self->layers[TPU_ROLE_BOXES], 4, FALSE, &boxes) &&
         !tpu_table_is_within (&boxes, 0, 4, -2, 3);
}

/* TensorFlow's own graphs add 1 to every class, to those of the padding too. */
static gboolean
counts_from_one (TpuProbe *probe, const Ssd *self)
{
  guint layer = self->layers[TPU_ROLE_CLASSES];
  const TpuLayer *declared = &g_array_index (probe->source->signature->outputs, TpuLayer, layer);
  TpuTable sample;

  if (probe->facts->counts_from_zero ||
      (tpu_shape_is_fixed (&declared->shape) && tpu_probe_size (probe, layer) == 1))
    return FALSE;
  if (!tpu_probe_is_called (probe, layer, "detection_classes") &&
      (probe->planar || !gives_pixels (probe, self)))
    return FALSE;
  return !tpu_probe_sample (probe, layer, 1, FALSE, &sample) ||
         tpu_table_is_within (&sample, 0, 1, 0.5f + tpu_table_step (&sample), INFINITY);
}

static gboolean
match (TpuProbe *probe, TpuPlan *plan)
{
  Ssd *self = plan->state;
  gboolean tensorflow, torchvision;

  if (!find_layers (probe, plan, self))
    return FALSE;
  tensorflow = !probe->planar ||
               tpu_probe_is_called (probe, self->layers[TPU_ROLE_BOXES], "detection_|partitioned");

  /* Its outputs have no batch dimension, and its class 0 is the background. */
  torchvision =
      !tensorflow && tpu_probe_layer (probe, self->layers[TPU_ROLE_BOXES])->shape.rank == 2;

  plan->varying = TRUE;
  plan->threshold = 0.4f;
  plan->convention.side = 640;
  plan->box_format = tensorflow ? TPU_BOX_YXYX : TPU_BOX_XYXY;
  if (counts_from_one (probe, self)) {
    plan->background = TPU_BACKGROUND_FIRST;
    tpu_plan_normalise (plan, 0, 1);
  } else if (tensorflow) {
    tpu_plan_normalise (plan, 127.5f, 127.5f);
  } else if (torchvision) {
    plan->background = TPU_BACKGROUND_FIRST;
  }

  if (!tensorflow && !probe->facts->box_format)
    tpu_notes_add (plan->notes, FALSE,
                   "The model does not state the order of its corners: assumed box-format=xyxy. "
                   "Set box-format in a description to change it.");
  /* With or without a background row. */
  if (plan->n_classes == 0 && (probe->n_labels == 80 || probe->n_labels == 81) &&
      (tensorflow || torchvision))
    plan->coco_mismatch = "TensorFlow's and torchvision's COCO models count 90 classes, with gaps. "
                          "Set labels= to a list that keeps the gaps";
  return TRUE;
}

static void
decode (TpuDecoding *decoding, gconstpointer state)
{
  const gint *layers = ((const Ssd *) state)->layers;
  TpuTable boxes = tpu_table_of (decoding->outputs[layers[TPU_ROLE_BOXES]], 4, FALSE);
  TpuTable classes = tpu_table_of (decoding->outputs[layers[TPU_ROLE_CLASSES]], 1, FALSE);
  TpuTable scores = tpu_table_of (decoding->outputs[layers[TPU_ROLE_SCORES]], 1, FALSE);
  TpuScan scan;
  guint row;

  scores.rows = MIN (scores.rows, MIN (boxes.rows, classes.rows));
  if (layers[TPU_ROLE_COUNT] >= 0) {
    TpuTable counts = tpu_table_of (decoding->outputs[layers[TPU_ROLE_COUNT]], 1, FALSE);
    gfloat count = counts.rows > 0 ? roundf (tpu_table_get (&counts, 0, 0)) : 0;

    if (!(count >= scores.rows))
      scores.rows = count > 0 ? (guint) count : 0;
  }
  tpu_scan_init (&scan, &scores, 0, 1, decoding->threshold);
  while (tpu_scan_next (&scan, &row))
    tpu_decoding_propose (decoding, row, tpu_table_get (&classes, row, 0),
                          tpu_table_get (&scores, row, 0),
                          tpu_decoding_read_box (decoding, &boxes, row, 0));
  tpu_decoding_add_objects (decoding);
}

const TpuFamily tpu_family_ssd = {
  .name = "ssd",
  .about = "SSD, EfficientDet and others with post-processing: boxes, classes, scores and a count",
  .tasks = TPU_TASK_DETECT,
  .state_size = sizeof (Ssd),
  .match = match,
  .decode = decode,
};
