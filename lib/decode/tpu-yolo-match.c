/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Tells the YOLO heads apart. Shapes go only so far, so most of this reads a trial run: a dense
 * head gives a box for every cell, even for noise. */

#include "tpu-yolo.h"

/* COCO's. */
#define USUAL_CLASSES 80

/* A step of the quantisation above this leaves scores a handful of values. */
#define COARSE_STEP 0.2f

/* Statistics are taken over about this many rows. */
#define SAMPLED_ROWS 512

static gboolean
find_grid (const TpuProbe *probe, guint count, TpuGrid *grid)
{
  static const struct {
    guint finest, levels, per_cell;
  } pyramids[] = { { 8, 3, 1 }, { 8, 4, 1 }, { 4, 4, 1 }, { 4, 5, 1 }, { 8, 3, 3 },
                   { 8, 4, 3 }, { 4, 4, 3 }, { 4, 5, 3 }, { 16, 2, 3 } };

  for (guint i = 0; i < G_N_ELEMENTS (pyramids); i++) {
    *grid = (TpuGrid){ .width = probe->width, .height = probe->height };
    for (guint level = 0; level < pyramids[i].levels; level++)
      grid->levels[level] = (TpuLevel){ pyramids[i].finest << level, pyramids[i].per_cell };
    if (tpu_grid_count (grid) == count)
      return TRUE;
  }
  *grid = (TpuGrid){ 0 };
  return FALSE;
}

/* Prototypes have the input's shape, at a half, a quarter or an eighth of its size, or at all. */
static gboolean
read_prototypes (TpuProbe *probe, guint index, TpuPrototypes *prototypes)
{
  const gint64 *dims = tpu_probe_layer (probe, index)->shape.dims;

  for (guint i = 0; i < 8 && dims[0] == 1; i++) {
    gboolean planar = i < 4 ? probe->planar : !probe->planar;
    guint stride = 1U << (i % 4);

    *prototypes = (TpuPrototypes){ index, planar, dims[planar ? 1 : 3], dims[planar ? 3 : 2],
                                   dims[planar ? 2 : 1] };
    if (prototypes->width == (probe->width + stride - 1) / stride &&
        prototypes->height == (probe->height + stride - 1) / stride && prototypes->count > 0 &&
        tpu_probe_allows (probe, prototypes->count, TPU_MAX_PROTOTYPES, "prototypes of masks"))
      return TRUE;
  }
  return FALSE;
}

gboolean
tpu_yolo_find_head (TpuProbe *probe, TpuYoloHead *head)
{
  guint n_heads = 0, n_maps = 0, outer = 0, inner = 0;
  gboolean outer_fits, inner_fits;

  for (guint i = 0; i < probe->outputs->len; i++) {
    guint rank = tpu_probe_layer (probe, i)->shape.rank;

    /* Some exports keep the maps that the head was decoded from. */
    if (rank == 5) {
      n_maps++;
    } else if (rank <= 3 && tpu_probe_is_matrix (probe, i, &outer, &inner)) {
      head->layer = i;
      n_heads++;
    } else if (rank != 4 || head->prototypes.count > 0 ||
               !read_prototypes (probe, i, &head->prototypes)) {
      return FALSE;
    }
  }
  if (n_heads == 0 && n_maps > 1)
    probe->hint = "They look like a YOLO's raw maps, which need anchors that the file does not "
                  "have: export it with its detection layer (--grid).";
  if (n_heads != 1)
    return FALSE;

  outer_fits = find_grid (probe, outer, &head->grid);
  inner_fits = find_grid (probe, inner, &head->grid);
  head->planar = outer_fits != inner_fits ? inner_fits : inner >= outer;
  head->rows = head->planar ? inner : outer;
  head->columns = head->planar ? outer : inner;
  find_grid (probe, head->rows, &head->grid);
  return TRUE;
}

static guint
sampling_step (const TpuTable *sample)
{
  return (sample->rows / SAMPLED_ROWS) | 1;
}

/* Returns: the mean distance between two columns; from 0 if @other is -1 */
static gfloat
mean_distance (const TpuTable *sample, guint column, gint other)
{
  guint step = sampling_step (sample), count = 0;
  gfloat sum = 0;

  for (guint row = 0; row < sample->rows; row += step, count++)
    sum += fabsf (tpu_table_get (sample, row, column) -
                  (other < 0 ? 0 : tpu_table_get (sample, row, other)));
  return sum / MAX (count, 1);
}

/* Whether the centres of the first boxes, those of one anchor at the finest level, move down with
 * their cells. */
static gboolean
follows_grid (const TpuTable *sample, const TpuGrid *grid)
{
  TpuGrid finest = { grid->width, grid->height, { { grid->levels[0].stride, 1 } } };
  guint count = MIN (tpu_grid_count (&finest), sample->rows);
  gfloat halves[2] = { 0, 0 };

  for (guint row = 0; row < count; row++)
    halves[2 * row >= count] += tpu_table_get (sample, row, 1);
  return halves[1] - halves[0] > 0.15f * count && halves[1] > 2 * halves[0];
}

/* Keypoints lie around their box's centre, and scores do not. Returns: their first column */
static guint
find_keypoints (const TpuTable *sample, guint first, guint end, guint *size)
{
  gfloat near_x = mean_distance (sample, 0, -1) / 2, near_y = mean_distance (sample, 1, -1) / 2;

  for (guint column = MAX (first, end - MIN (end, 3 * TPU_MAX_KEYPOINTS)); column + 2 <= end;
       column++) {
    guint length = end - column;

    if (!(mean_distance (sample, column, 0) < near_x) ||
        !(mean_distance (sample, column + 1, 1) < near_y))
      continue;
    *size = length % 3 == 0 ? 3 : 2;
    if (length % 6 == 0 &&
        mean_distance (sample, column + 2, 0) < mean_distance (sample, column + 3, 0))
      *size = 2;
    return length % *size == 0 && length / *size <= TPU_MAX_KEYPOINTS ? column : end;
  }
  return end;
}

/* What is known of a head before its kind is. */
typedef struct {
  TpuTable sample;
  gboolean sampled;
  gboolean decoded; /* every row has a box at its cell */
  guint end;        /* the column after the classes */
} Evidence;

static gboolean
split_columns (const TpuProbe *probe, TpuPlan *plan, TpuYoloHead *head, Evidence *evidence)
{
  const TpuFacts *facts = probe->facts;
  guint n_names = facts->n_classes ? facts->n_classes : probe->n_labels, end, length = 0;

  /* The weights of masks are there even when `outputs` leaves the prototypes out. */
  if (facts->task == TPU_TASK_INSTANCES && head->prototypes.count == 0 && facts->n_classes > 0 &&
      head->columns > 4 + facts->n_classes)
    head->prototypes.count = MIN (head->columns - 4 - facts->n_classes, TPU_MAX_PROTOTYPES);
  if (head->columns < 5 + head->prototypes.count || head->columns > TPU_MAX_CLASSES)
    return FALSE;
  end = head->columns - head->prototypes.count;
  head->keypoint_size = facts->keypoint_size ? facts->keypoint_size : 3;
  if (facts->n_keypoints > 0) {
    if (facts->n_keypoints > TPU_MAX_KEYPOINTS || head->keypoint_size < 2 ||
        head->keypoint_size > 3)
      return FALSE;
    if (!facts->keypoint_size && end < 4 + MAX (n_names, 1) + 3 * facts->n_keypoints)
      head->keypoint_size = 2;
    length = facts->n_keypoints * head->keypoint_size;
  } else if (n_names + 4 == end || n_names + 5 == end) {
    length = 0;
  } else if (evidence->decoded) {
    length = end - find_keypoints (&evidence->sample, 5, end, &head->keypoint_size);
  } else if (end == 5 + 3 * TPU_COCO_KEYPOINTS && n_names <= 1) {
    length = 3 * TPU_COCO_KEYPOINTS;
  }
  if (end < 5 + length)
    return FALSE;
  plan->n_keypoints = length / head->keypoint_size;
  evidence->end = end - length;
  return TRUE;
}

/* A head with objectness leaves the classes to guess, even where there is nothing. */
static gboolean
classes_ignore_background (const Evidence *evidence)
{
  const TpuTable *sample = &evidence->sample;
  guint count = 0;
  gfloat sum = 0, value;

  for (guint row = 0; row < sample->rows; row += sampling_step (sample), count++) {
    tpu_table_best (sample, row, 5, evidence->end - 5, &value);
    sum += value;
  }
  return sum > 0.05f * count;
}

/* Returns: the kinds that a head with one row for each cell may be */
static TpuYoloKind
guess_kinds (const TpuProbe *probe, const TpuYoloHead *head, const Evidence *evidence)
{
  const TpuTable *sample = &evidence->sample;
  guint n_names = probe->n_labels ? probe->n_labels : USUAL_CLASSES;
  TpuYoloKind with_objectness = head->raw ? TPU_YOLO_X : TPU_YOLO_X | TPU_YOLO_V5;

  if (evidence->end == 5)
    return TPU_YOLO_V8;
  if (evidence->sampled && head->raw && !tpu_table_is_within (sample, 0, 4, 0, 1))
    return TPU_YOLO_X;
  /* YOLOv6 fills the column with ones. */
  if (evidence->decoded && tpu_table_is_within (sample, 4, 1, 0.999f, 1) &&
      tpu_table_step (sample) < COARSE_STEP)
    return TPU_YOLO_V5;
  if (head->planar)
    return TPU_YOLO_V8;
  if (evidence->decoded && classes_ignore_background (evidence))
    return TPU_YOLO_X;
  if (evidence->end == 5 + n_names && !evidence->decoded)
    return with_objectness;
  if (evidence->end == 5 + n_names)
    return with_objectness | TPU_YOLO_V8;
  return evidence->end == 4 + n_names || evidence->decoded ? TPU_YOLO_V8
                                                           : with_objectness | TPU_YOLO_V8;
}

static gboolean
recognise (TpuProbe *probe, TpuPlan *plan, const TpuYoloHead *head, const Evidence *evidence,
           TpuYoloKind kind)
{
  const TpuFacts *facts = probe->facts;
  guint per_cell = head->grid.levels[0].per_cell;

  if (facts->ultralytics) {
    /* A rival that reads final objects knows better. */
    plan->weak = per_cell == 0 || facts->end_to_end;
    return kind == TPU_YOLO_V8 && (per_cell == 1 || evidence->end == 4 + facts->n_classes);
  }
  if (per_cell == 0 ||
      (evidence->sampled && !plan->activation &&
       !tpu_table_is_within (&evidence->sample, 4, evidence->end - 4, -0.1f, 1.1f)))
    return FALSE;
  return kind & (per_cell == 3 ? TPU_YOLO_V5 : guess_kinds (probe, head, evidence));
}

gboolean
tpu_yolo_match (TpuProbe *probe, TpuPlan *plan, TpuYoloKind kind)
{
  TpuYoloHead *head = plan->state;
  Evidence evidence = { 0 };

  if (!tpu_yolo_find_head (probe, head) || tpu_probe_layer (probe, head->layer)->shape.rank != 3)
    return FALSE;
  /* Without a grid to go by, the names may tell which side has the columns. */
  if (!head->grid.levels[0].stride && probe->n_labels > 0 &&
      head->rows == probe->n_labels + (kind == TPU_YOLO_V8 ? 4 : 5) + head->prototypes.count) {
    guint columns = head->rows;

    head->rows = head->columns;
    head->columns = columns;
    head->planar = !head->planar;
  }
  if (head->columns < 5 || head->rows == 0)
    return FALSE;

  evidence.sampled =
      tpu_probe_sample (probe, head->layer, head->columns, head->planar, &evidence.sample);
  evidence.decoded = evidence.sampled && follows_grid (&evidence.sample, &head->grid);
  head->raw = head->grid.levels[0].per_cell == 1 && !evidence.decoded &&
              (!evidence.sampled ||
               tpu_table_is_within (&evidence.sample, 0, 2, -INFINITY, probe->width / 8.0f));
  head->first_class = kind == TPU_YOLO_V8 ? 4 : 5;
  if (!split_columns (probe, plan, head, &evidence) || evidence.end <= head->first_class ||
      !(probe->named || recognise (probe, plan, head, &evidence, kind)))
    return FALSE;

  head->raw &= kind == TPU_YOLO_X;
  plan->n_classes = evidence.end - head->first_class;
  plan->box_format = TPU_BOX_CXCYWH;
  tpu_yolo_plan (probe, plan, head);
  if (plan->n_keypoints > 0 && probe->facts->n_keypoints == 0)
    tpu_notes_add (plan->notes, FALSE,
                   "The model does not state what its %u columns are: assumed that the last %u "
                   "are %u keypoints. Set keypoints in a description to change it.",
                   head->columns, plan->n_keypoints * head->keypoint_size, plan->n_keypoints);
  return TRUE;
}

/* Returns: the step between a head's values if it is quantised, even within a float output */
static gfloat
find_step (TpuProbe *probe, const TpuYoloHead *head)
{
  const TpuLayer *layer = tpu_probe_layer (probe, head->layer);
  gdouble step = 0;
  TpuTable sample;

  if (!tpu_data_type_is_float (layer->type))
    return layer->scale;
  if (head->first_class == 0 || layer->type == TPU_TYPE_FLOAT16 ||
      !tpu_probe_sample (probe, head->layer, head->columns, head->planar, &sample) ||
      !follows_grid (&sample, &head->grid) || !tpu_table_is_within (&sample, 4, 1, 0, 0) ||
      tpu_table_is_whole (&sample, 0))
    return 0;
  /* Euclid's algorithm, over the centres. */
  for (guint row = 0; row < sample.rows; row++) {
    gdouble other = fabsf (tpu_table_get (&sample, row, 0));

    if (step > 0)
      other = fabs (remainder (other, step));

    while (other > COARSE_STEP / 4) {
      gdouble rest = fabs (remainder (step, other));

      step = other;
      other = rest;
    }
    if (step > 0 && step < COARSE_STEP)
      return 0;
  }
  return step;
}

void
tpu_yolo_plan (TpuProbe *probe, TpuPlan *plan, const TpuYoloHead *head)
{
  gfloat step = find_step (probe, head);
  gchar number[G_ASCII_DTOSTR_BUF_SIZE];

  plan->convention.fit = TPU_FIT_LETTERBOX;
  plan->convention.pad = 114;
  plan->convention.firm = TRUE;
  plan->convention.side = 640;
  plan->threshold = 0.25f;
  if (step > COARSE_STEP)
    tpu_notes_add (plan->notes, TRUE,
                   "The export quantised boxes in pixels together with the scores, in steps of "
                   "%s, so scores are all or nothing and objects will be missed. Export the model "
                   "again with normalised boxes, or with its last layers left in float.",
                   g_ascii_formatd (number, sizeof number, "%.3g", step));
}

gboolean
tpu_yolo_are_corners (const TpuTable *sample)
{
  guint n_boxes = 0, n_inverted = 0;

  for (guint row = 0; row < sample->rows; row++) {
    gfloat width = tpu_table_get (sample, row, 2) - tpu_table_get (sample, row, 0);
    gfloat height = tpu_table_get (sample, row, 3) - tpu_table_get (sample, row, 1);

    n_boxes += width != 0 || height != 0;
    n_inverted += width < 0 || height < 0;
  }
  return 4 * n_inverted <= n_boxes;
}
