/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Tells the YOLO heads apart. Shapes go only so far, so most of this reads a trial run: a dense
 * head gives a box for every cell, even for noise. */

#include "tpu-yolo.h"

/* COCO's. */
#define USUAL_CLASSES 80

/* Statistics are taken over about this many rows. */
#define SAMPLED_ROWS 512

static gboolean
find_grid (const TpuProbe *probe, guint count, TpuGrid *grid)
{
  return tpu_grid_find (grid, probe->width, probe->height, count);
}

gboolean
tpu_yolo_find_head (TpuProbe *probe, TpuYoloHead *head)
{
  guint n_heads = 0, outer = 0, inner = 0;
  gboolean outer_fits, inner_fits;

  for (guint i = 0; i < probe->outputs->len; i++) {
    guint rank = tpu_probe_layer (probe, i)->shape.rank;

    /* Some exports keep the maps that the head was decoded from. */
    if (rank == 5)
      continue;
    if (rank <= 3 && tpu_probe_is_matrix (probe, i, &outer, &inner)) {
      head->layer = i;
      n_heads++;
    } else if (head->prototypes.count > 0 ||
               !tpu_head_find_prototypes (probe, i, &head->prototypes)) {
      return FALSE;
    }
  }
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

/* Keypoints lie around their box's centre, and scores do not.
 * Returns: the first column of the keypoints, or @end if there are none */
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
  gboolean decoded;               /* every row has a box at its cell */
  gboolean raw;                   /* boxes are relative to their cells */
  gboolean turned;                /* the last column is an angle */
  guint first, end;               /* the columns of the classes */
  guint keypoints, keypoint_size; /* their columns, in all and for each */
  gboolean keypoints_first;       /* they come before the classes */
} Evidence;

/* Returns: the columns after the objectness that are pairs of x and y, as in YOLOv5-face */
static guint
count_leading_keypoints (const Evidence *evidence, guint end)
{
  const TpuTable *sample = &evidence->sample;
  guint column = 5;

  for (; evidence->sampled && !evidence->raw && column + 1 < end; column++) {
    gdouble centres = 0, distances = 0;

    for (guint row = 0; row < sample->rows; row++) {
      gfloat centre = tpu_table_get (sample, row, (column - 5) % 2);

      centres += centre;
      distances += fabsf (tpu_table_get (sample, row, column) - centre);
    }
    if (!(distances < centres / 4) || column == 5 + 2 * TPU_MAX_KEYPOINTS)
      break;
  }
  /* A single pair may be the first of the keypoints of a head without objectness. */
  return column >= 9 ? (column - 5) / 2 * 2 : 0;
}

/* Whether the last column is an angle. On the background, scores are near 0 and an angle is not. */
static gboolean
ends_with_angle (const TpuProbe *probe, const TpuYoloHead *head, const Evidence *evidence)
{
  const TpuTable *sample = &evidence->sample;
  const guint last = head->columns - 1;

  if (probe->facts->task)
    return probe->facts->task == TPU_TASK_ORIENTED;
  if (!evidence->decoded || !head->planar || last < 5 || probe->n_labels == head->columns - 4 ||
      probe->facts->activation == TPU_ACTIVATION_SIGMOID ||
      !(mean_distance (sample, last, -1) > 0.1f) ||
      !tpu_table_is_within (sample, last, 1, -G_PI / 2, G_PI))
    return FALSE;
  for (guint column = 4; column < last; column++) {
    if (!(mean_distance (sample, column, -1) < 0.05f))
      return FALSE;
  }
  return TRUE;
}

/* Returns: the columns before @end that are keypoints, or more than @end if they cannot be */
static guint
count_trailing_keypoints (const TpuProbe *probe, Evidence *evidence, guint end)
{
  const TpuFacts *facts = probe->facts;
  guint n_names = facts->n_classes ? facts->n_classes : probe->n_labels;

  evidence->keypoint_size = facts->keypoint_size ? facts->keypoint_size : 3;
  if (facts->n_keypoints > 0) {
    if (!facts->keypoint_size && end < 4 + MAX (n_names, 1) + 3 * facts->n_keypoints)
      evidence->keypoint_size = 2;
    return facts->n_keypoints * evidence->keypoint_size;
  }
  if (n_names + 4 == end || n_names + 5 == end)
    return 0;
  if (evidence->decoded)
    return end - find_keypoints (&evidence->sample, 5, end, &evidence->keypoint_size);
  return end == 5 + 3 * TPU_COCO_KEYPOINTS && n_names <= 1 ? 3 * TPU_COCO_KEYPOINTS : 0;
}

static gboolean
split_columns (const TpuProbe *probe, TpuYoloHead *head, Evidence *evidence)
{
  const TpuFacts *facts = probe->facts;
  guint end;

  /* The weights of masks are there even when `outputs` leaves the prototypes out. */
  if (facts->task == TPU_TASK_INSTANCES && head->prototypes.count == 0 && facts->n_classes > 0 &&
      head->columns > 4 + facts->n_classes)
    head->prototypes.count = MIN (head->columns - 4 - facts->n_classes, TPU_MAX_PROTOTYPES);
  if (head->columns < 5 + head->prototypes.count || head->columns > TPU_MAX_CLASSES)
    return FALSE;
  evidence->turned = head->prototypes.count == 0 && ends_with_angle (probe, head, evidence);
  end = head->columns - head->prototypes.count - evidence->turned;
  if (head->grid.levels[0].per_cell == 3 && evidence->first == 5)
    evidence->keypoints = count_leading_keypoints (evidence, end);
  evidence->keypoints_first = evidence->keypoints > 0;
  if (evidence->keypoints_first) {
    evidence->keypoint_size = 2;
    evidence->first += evidence->keypoints;
    evidence->end = end;
  } else {
    evidence->keypoints = count_trailing_keypoints (probe, evidence, end);
    evidence->end = end - MIN (evidence->keypoints, end);
  }
  return evidence->end > evidence->first;
}

/* Whether the class scores stay high on the background. They do in a head with an objectness, since
 * only that column is trained to fall there. */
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
  TpuYoloKind with_objectness = evidence->raw ? TPU_YOLO_X : TPU_YOLO_X | TPU_YOLO_V5;

  if (evidence->end == 5)
    return TPU_YOLO_V8;
  if (evidence->sampled && evidence->raw && !tpu_table_is_within (sample, 0, 4, 0, 1))
    return TPU_YOLO_X;
  /* YOLOv6 fills the column with ones. */
  if (evidence->decoded && tpu_table_is_within (sample, 4, 1, 0.999f, 1) &&
      tpu_table_step (sample) < TPU_YOLO_COARSE_STEP)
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
are_scores (const TpuPlan *plan, const Evidence *evidence)
{
  const TpuTable *sample = &evidence->sample;

  return !evidence->sampled || plan->activation ||
         (tpu_table_is_within (sample, 4, 1, -0.1f, 1.1f) &&
          tpu_table_is_within (sample, evidence->first, evidence->end - evidence->first, -0.1f,
                               1.1f));
}

static gboolean
recognise (TpuProbe *probe, TpuPlan *plan, const TpuYoloHead *head, const Evidence *evidence,
           TpuYoloKind kind)
{
  const TpuFacts *facts = probe->facts;
  guint per_cell = head->grid.levels[0].per_cell;

  /* The rows may be final objects, or have a class number. A family that reads those then wins. */
  plan->weak = per_cell == 0 || facts->end_to_end || (head->columns == 6 && !facts->ultralytics);
  if (facts->ultralytics)
    return kind == TPU_YOLO_V8 && (per_cell == 1 || evidence->end == 4 + facts->n_classes);
  if (per_cell == 0 || !are_scores (plan, evidence))
    return FALSE;
  return kind & (per_cell == 3 ? TPU_YOLO_V5 : guess_kinds (probe, head, evidence));
}

/* Whether the family that the user named may be used. The name settles what the outputs leave open,
 * but is refused where they contradict it. */
static gboolean
allows_name (TpuProbe *probe, const TpuPlan *plan, const TpuYoloHead *head,
             const Evidence *evidence, TpuYoloKind kind)
{
  const TpuFacts *facts = probe->facts;
  const guint per_cell = head->grid.levels[0].per_cell;

  if (facts->end_to_end && per_cell == 0)
    probe->hint = "Their rows are final objects. Set decoder=auto.";
  else if (facts->ultralytics && kind != TPU_YOLO_V8 && evidence->end == 4 + facts->n_classes)
    probe->hint = "By the metadata's classes, they have no objectness. Set decoder=auto.";
  else if (per_cell == 3 && kind != TPU_YOLO_V5 && probe->n_labels + 4 != evidence->end)
    probe->hint = "They have three rows for each cell, as YOLOv5's do. Set decoder=auto.";
  else if (per_cell == 1 && kind != TPU_YOLO_X && evidence->sampled && evidence->raw &&
           !tpu_table_is_within (&evidence->sample, 0, 4, -0.1f, INFINITY))
    probe->hint = "Their boxes are relative to their cells, as YOLOX's are. Set decoder=auto.";
  else if (kind != TPU_YOLO_V8 && head->planar && evidence->decoded && per_cell == 1 &&
           evidence->end > 6 && probe->n_labels + 5 != evidence->end &&
           !classes_ignore_background (evidence) && mean_distance (&evidence->sample, 4, -1) < 0.5f)
    probe->hint = "They show no objectness. Set decoder=auto, or give columns in a description.";
  else if (!are_scores (plan, evidence) &&
           tpu_table_step (&evidence->sample) < TPU_YOLO_COARSE_STEP)
    probe->hint = "What would be scores is not within 0 and 1. Set decoder=auto, or give "
                  "activation or columns in a description.";
  else
    return TRUE;
  return FALSE;
}

/* Returns: the step between a head's values if it is quantised, even within a float output */
static gfloat
find_step (const TpuProbe *probe, const TpuYoloHead *head, const Evidence *evidence)
{
  const TpuLayer *layer = tpu_probe_layer (probe, head->layer);
  gdouble step = 0;
  const TpuTable sample = evidence->sample;

  if (!tpu_data_type_is_float (layer->type))
    return layer->scale;
  if (layer->type == TPU_TYPE_FLOAT16 || !evidence->decoded ||
      !tpu_table_is_within (&sample, 4, 1, 0, 0) || tpu_table_is_whole (&sample, 0))
    return 0;
  /* The step is the greatest common divisor of the centres, which Euclid's algorithm finds. */
  for (guint row = 0; row < sample.rows; row++) {
    gdouble other = fabsf (tpu_table_get (&sample, row, 0));

    if (step > 0)
      other = fabs (remainder (other, step));

    while (other > TPU_YOLO_COARSE_STEP / 4) {
      gdouble rest = fabs (remainder (step, other));

      step = other;
      other = rest;
    }
    if (step > 0 && step < TPU_YOLO_COARSE_STEP)
      return 0;
  }
  return step;
}

/* Tells the decoder where the parts are. Raw boxes need a section for each level. */
static gboolean
make_head (TpuProbe *probe, TpuPlan *plan, const TpuYoloHead *found, const Evidence *evidence,
           TpuYoloKind kind)
{
  TpuHead *head = plan->state;
  TpuField run = { found->layer, found->columns, found->planar, .width = found->columns };
  TpuPart parts[TPU_N_PARTS] = { TPU_PART_BOX };
  guint count = 1;

  if (kind != TPU_YOLO_V8)
    parts[count++] = TPU_PART_OBJECTNESS;
  if (evidence->keypoints_first)
    parts[count++] = TPU_PART_KEYPOINTS;
  parts[count++] = TPU_PART_SCORES;
  if (evidence->keypoints > 0 && !evidence->keypoints_first)
    parts[count++] = TPU_PART_KEYPOINTS;
  if (found->prototypes.count > 0 || evidence->turned)
    parts[count] = evidence->turned ? TPU_PART_ANGLE : TPU_PART_WEIGHTS;

  head->prototypes = found->prototypes;
  head->keypoint_size = evidence->keypoint_size;
  head->keypoints_decoded = TRUE;
  head->coding = evidence->raw && kind == TPU_YOLO_X ? TPU_CODING_EXPONENTIAL : TPU_CODING_NONE;
  do {
    const guint stride = found->grid.levels[head->n_sections].stride;
    TpuSection *section = &head->sections[head->n_sections++];

    if (head->coding)
      *section = tpu_section_of_map (probe, stride);
    if (!tpu_head_lay_out (head, section, probe, &run, 1, parts, evidence->keypoints))
      return FALSE;
    run.first_row += section->rows;
  } while (head->coding && run.first_row < found->rows);
  return tpu_head_finish (head, probe, plan);
}

static void
note_assumptions (const TpuFacts *facts, TpuPlan *plan, const TpuYoloHead *head,
                  const Evidence *evidence)
{
  if (plan->n_keypoints > 0 && facts->n_keypoints == 0)
    tpu_notes_add (plan->notes, FALSE,
                   "The model does not state what its %u columns are: assumed that the %u %s the "
                   "classes are %u keypoints. Set keypoints in a description to change it.",
                   head->columns, evidence->keypoints,
                   evidence->keypoints_first ? "before" : "after", plan->n_keypoints);
  if (evidence->turned && !facts->task)
    tpu_notes_add (plan->notes, FALSE,
                   "The model does not state what its %u columns are: assumed that the last is an "
                   "angle. Set columns in a description to change it.",
                   head->columns);
}

gboolean
tpu_yolo_match (TpuProbe *probe, TpuPlan *plan, TpuYoloKind kind)
{
  Evidence evidence = { .first = kind == TPU_YOLO_V8 ? 4 : 5 };
  TpuYoloHead head = { 0 };

  if (probe->facts->head.columns[0]) {
    probe->hint =
        probe->named ? "Only decoder=boxes and decoder=raw-maps read columns." : probe->hint;
    return FALSE;
  }
  if (!tpu_yolo_find_head (probe, &head) || tpu_probe_layer (probe, head.layer)->shape.rank != 3)
    return FALSE;
  /* Without a grid to go by, the names may tell which side has the columns. */
  if (!head.grid.levels[0].stride && probe->n_labels > 0 &&
      head.rows == probe->n_labels + evidence.first + head.prototypes.count) {
    guint columns = head.rows;

    head.rows = head.columns;
    head.columns = columns;
    head.planar = !head.planar;
  }
  if (head.columns < 5 || head.rows == 0)
    return FALSE;

  evidence.sampled =
      tpu_probe_sample (probe, head.layer, head.columns, head.planar, &evidence.sample);
  evidence.decoded = evidence.sampled && tpu_yolo_follows_grid (&evidence.sample, &head.grid);
  evidence.raw = head.grid.levels[0].per_cell == 1 && !evidence.decoded &&
                 (!evidence.sampled ||
                  tpu_table_is_within (&evidence.sample, 0, 2, -INFINITY, probe->width / 8.0f));
  if (!split_columns (probe, &head, &evidence) ||
      !(probe->named ? allows_name (probe, plan, &head, &evidence, kind)
                     : recognise (probe, plan, &head, &evidence, kind)) ||
      !make_head (probe, plan, &head, &evidence, kind))
    return FALSE;

  /* The third and fourth columns tell the format. In most cells a size is smaller than the centre's
   * coordinate, whereas a far corner is larger than the near one. */
  plan->box_format = evidence.decoded && !evidence.turned && tpu_yolo_are_corners (&evidence.sample)
                         ? TPU_BOX_XYXY
                         : TPU_BOX_CXCYWH;
  if (evidence.turned)
    plan->iou_threshold = TPU_YOLO_TURNED_OVERLAP;
  tpu_yolo_plan (plan);
  tpu_yolo_check_step (plan, find_step (probe, &head, &evidence));
  note_assumptions (probe->facts, plan, &head, &evidence);
  return TRUE;
}
