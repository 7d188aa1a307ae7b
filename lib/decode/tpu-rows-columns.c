/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Tells which columns of a layer hold the box, the score and the class. A trial run rules most
 * orders out. Where it finds no object, the shape must be that of a publisher's layout. */

#include "tpu-rows.h"

#include "tpu-yolo.h"

/* A last dimension that is shorter than this is taken for the columns, and not for the rows. */
#define LEAST_TRANSPOSED_ROWS 100

#define BOX TPU_PART_BOX
#define SCORE TPU_PART_SCORE
#define CLASS TPU_PART_CLASS
#define IMAGE TPU_PART_IMAGE
#define ANGLE TPU_PART_ANGLE
#define KEYPOINTS TPU_PART_KEYPOINTS

typedef struct {
  TpuPart parts[5];
  guint rank; /* of the layer as its publisher gives it; 0 if nobody is known to */
  TpuRowsOrigin origin;
} Layout;

static const Layout layouts[] = {
  /* Ultralytics and DeepStream-Yolo. */
  { { BOX, SCORE, CLASS }, 3, TPU_ROWS_YOLO },
  { { BOX, SCORE, CLASS, TPU_PART_WEIGHTS }, 3, TPU_ROWS_YOLO },
  { { BOX, SCORE, CLASS, KEYPOINTS }, 3, TPU_ROWS_YOLO },
  { { BOX, SCORE, CLASS, ANGLE }, 3, TPU_ROWS_YOLO },
  /* YOLOv7, and YOLO-NAS without and with keypoints. */
  { { IMAGE, BOX, CLASS, SCORE }, 2, TPU_ROWS_YOLO },
  { { IMAGE, BOX, SCORE, CLASS }, 2, TPU_ROWS_YOLO },
  { { IMAGE, BOX, SCORE, KEYPOINTS }, 2, TPU_ROWS_YOLO },
  { { IMAGE, CLASS, SCORE, BOX }, 4, TPU_ROWS_CAFFE },
  { { CLASS, SCORE, BOX }, 2, TPU_ROWS_PADDLE },
  /* mmdeploy, which has another layer for the classes. */
  { { BOX, SCORE }, 3, TPU_ROWS_UNKNOWN },
  { { BOX, ANGLE, SCORE }, 3, TPU_ROWS_UNKNOWN },
  { { BOX, CLASS, SCORE }, 0, TPU_ROWS_UNKNOWN },
  { { SCORE, CLASS, BOX }, 0, TPU_ROWS_UNKNOWN },
  { { SCORE, BOX, CLASS }, 0, TPU_ROWS_UNKNOWN },
  { { CLASS, BOX, SCORE }, 0, TPU_ROWS_UNKNOWN },
  { { SCORE, BOX }, 0, TPU_ROWS_UNKNOWN },
  { { IMAGE, SCORE, CLASS, BOX }, 0, TPU_ROWS_UNKNOWN },
};

/* The outputs, before the columns of the main one are known. */
typedef struct {
  TpuProbe *probe;
  TpuHead *head;
  TpuRows *rows;
  TpuField runs[TPU_MAX_PARTS]; /* the layers that have the rows, in their order */
  guint n_runs;
  TpuField main;
  TpuSection beside;    /* the parts that have a layer of their own */
  gboolean has_objects; /* the trial gave something other than padding */
} Outputs;

/* Sorts the other layers, given that the rows are @length long. */
static gboolean
gather (Outputs *self, guint main, guint length)
{
  TpuProbe *probe = self->probe;
  TpuHead *head = self->head;

  *head = (TpuHead){ .n_sections = 1 };
  self->n_runs = 0;
  for (guint i = 0; i < probe->outputs->len; i++) {
    const gboolean is_single = i != main && tpu_probe_size (probe, i) == 1;

    if (is_single && (length != 1 || tpu_probe_is_called (probe, i, "num|count") ||
                      !tpu_probe_is_called (probe, i, "label|class|score"))) {
      head->count = (TpuField){ .layer = i, .columns = 1, .width = 1 };
    } else if (i != main && ((tpu_probe_is_called (probe, i, "mask") &&
                              tpu_rows_take_masks (probe, head, i, length)) ||
                             tpu_head_find_prototypes (probe, i, &head->prototypes) ||
                             tpu_probe_layer (probe, i)->shape.rank == 5)) {
      continue;
    } else if (self->n_runs == TPU_MAX_PARTS ||
               !tpu_field_init (&self->runs[self->n_runs++], probe, i, length)) {
      return FALSE;
    }
  }
  tpu_rows_set_length (self->rows, probe, head, length);
  return tpu_field_init (&self->main, probe, main, length);
}

/* Finds the layer with the boxes, which is the first that is wide enough, and its rows. */
static gboolean
find_rows (Outputs *self)
{
  TpuProbe *probe = self->probe;
  const gint stated = tpu_probe_find_role (probe, TPU_ROLE_BOXES);

  for (guint i = 0; i < probe->outputs->len; i++) {
    guint outer, inner;
    TpuGrid grid;

    if ((stated >= 0 && stated != (gint) i) || !tpu_probe_is_matrix (probe, i, &outer, &inner))
      continue;
    if (outer >= 4 && outer < inner &&
        (tpu_grid_find (&grid, probe->width, probe->height, inner) ||
         (inner >= LEAST_TRANSPOSED_ROWS && outer < LEAST_TRANSPOSED_ROWS)))
      outer = inner;
    if (gather (self, i, outer) && self->main.width >= (probe->facts->head.columns[0] ? 4 : 5))
      return TRUE;
  }
  return FALSE;
}

/* Gives a part to each layer but the main one. */
static gboolean
name_other_runs (Outputs *self)
{
  for (const TpuField *run = self->runs; run < self->runs + self->n_runs; run++) {
    const TpuPart part = run->width == 1 ? CLASS : KEYPOINTS;

    if (run->layer == self->main.layer)
      continue;
    if (self->beside.parts[part].width > 0 ||
        (part == KEYPOINTS && !tpu_probe_is_called (self->probe, run->layer, "keypoint|kpt")))
      return FALSE;
    self->beside.parts[part] = *run;
  }
  return TRUE;
}

/* Returns: how many rows of @sample come before one whose first column ends the list */
static guint
count_until_end (const TpuTable *sample)
{
  guint row = 0;

  while (row < sample->rows && tpu_table_get (sample, row, 0) != -1)
    row++;
  return row;
}

/* Whether the last of six columns is a class number. A dense YOLO of one or two classes has six
 * columns too, but its last is a score. */
static gboolean
is_chosen_class (const TpuTable *boxes, const TpuTable *score, const TpuTable *class)
{
  return tpu_yolo_are_corners (boxes) || !tpu_table_is_within (class, 0, 1, -1, 1) ||
         (tpu_table_step (class) == 0 && !tpu_table_is_whole (score, 0) &&
          tpu_table_get (score, score->rows - 1, 0) > 0 &&
          !tpu_table_is_within (class, 0, 1, 1, 1));
}

/* Whether the trial's values can be what @section takes them for. */
static gboolean
suits_values (const Outputs *self, const TpuSection *section)
{
  const TpuFacts *facts = self->probe->facts;
  const TpuField *parts = section->parts;
  TpuTable tables[TPU_N_PARTS];

  for (TpuPart part = 0; part < TPU_N_PARTS; part++) {
    if (parts[part].width > 0 && !tpu_field_sample (&parts[part], self->probe, 0, &tables[part]))
      return TRUE;
  }
  if (parts[IMAGE].width > 0) {
    const guint length = count_until_end (&tables[IMAGE]);

    for (TpuPart part = 0; part < TPU_N_PARTS; part++)
      tables[part].rows = length;
    if (!tpu_table_is_within (&tables[IMAGE], 0, 1, 0, 0))
      return FALSE;
  }
  if ((parts[CLASS].width > 0 &&
       (!tpu_table_is_whole (&tables[CLASS], 0) ||
        !tpu_table_is_within (&tables[CLASS], 0, 1, -1, TPU_MAX_CLASSES))) ||
      (!facts->activation && !tpu_table_is_within (&tables[SCORE], 0, 1, -1, 1.01f)) ||
      (parts[ANGLE].width > 0 && !tpu_table_is_within (&tables[ANGLE], 0, 1, -G_PI, G_PI)))
    return FALSE;
  if (self->rows->is_dense && self->n_runs == 1 && !self->probe->named)
    return self->has_objects && parts[CLASS].width > 0 && self->main.width == 6 &&
           is_chosen_class (&tables[BOX], &tables[SCORE], &tables[CLASS]);
  return self->rows->is_dense || parts[ANGLE].width > 0 || facts->box_format ||
         tpu_yolo_are_corners (&tables[BOX]);
}

/* Whether @layout fills the main layer, and adds up with the others. It is then in @section. */
static gboolean
suits_shapes (const Outputs *self, const Layout *layout, TpuSection *section)
{
  const TpuFacts *facts = self->probe->facts;
  const guint n_points = facts->n_keypoints ? facts->n_keypoints : TPU_COCO_KEYPOINTS;
  const TpuField *parts = section->parts;
  guint points;

  *section = (TpuSection){ 0 };
  if (!tpu_head_lay_out (self->head, section, self->probe, &self->main, 1, layout->parts, 0) ||
      (parts[TPU_PART_WEIGHTS].width > 0) != (self->head->prototypes.count > 0))
    return FALSE;
  points = parts[KEYPOINTS].width;
  if (points > 0 && points != 3 * n_points && points != 2 * facts->n_keypoints)
    return FALSE;
  if (facts->task && (parts[ANGLE].width > 0) != (facts->task == TPU_TASK_ORIENTED))
    return FALSE;
  for (TpuPart part = 0; part < TPU_N_PARTS; part++) {
    if (self->beside.parts[part].width > 0 && parts[part].width > 0)
      return FALSE;
    if (self->beside.parts[part].width > 0)
      section->parts[part] = self->beside.parts[part];
  }
  return TRUE;
}

/* Whether the layers are just as the publisher of @layout gives them. */
static gboolean
is_as_published (const Outputs *self, const Layout *layout, const TpuSection *section)
{
  const TpuProbe *probe = self->probe;

  if (layout->rank != tpu_probe_layer (probe, self->main.layer)->shape.rank)
    return FALSE;
  if (layout->origin == TPU_ROWS_UNKNOWN)
    return self->n_runs > 1;
  if (layout->origin == TPU_ROWS_PADDLE)
    return self->head->count.width > 0;
  return section->parts[ANGLE].width == 0 || probe->facts->task == TPU_TASK_ORIENTED;
}

/* Returns: (transfer none) (nullable): the one layout that fits, which is then the head's */
static const Layout *
choose_layout (Outputs *self)
{
  const Layout *found = NULL;
  guint count = 0;

  for (const Layout *layout = layouts; layout < layouts + G_N_ELEMENTS (layouts); layout++) {
    TpuSection section;
    gboolean published;

    if (!suits_shapes (self, layout, &section) || !suits_values (self, &section))
      continue;
    published = is_as_published (self, layout, &section);
    /* An angle beside a score could be a second score, unless another layer has the classes. */
    if (!published && layout->parts[1] == ANGLE)
      continue;
    if (published || count++ == 0) {
      self->head->sections[0] = section;
      found = layout;
    }
    if (published)
      return found;
  }
  if (found && (self->has_objects ? count == 1 : self->probe->named))
    return found;
  /* If the user named the family, the first order that fits is taken, provided that some publisher
   * uses it. */
  if (found && self->probe->named && found->rank > 0)
    return found;
  if (found && self->rows->rows != 1 && !self->rows->is_dense)
    self->probe->hint = "If they are rows of boxes, their order is not known: give it in a "
                        "description, as in columns=box,score,class.";
  return NULL;
}

static gboolean
has_objects (const Outputs *self)
{
  TpuTable sample;

  if (!tpu_field_sample (&self->main, self->probe, 0, &sample))
    return FALSE;
  if (sample.columns == 7)
    sample.rows = count_until_end (&sample);
  return !tpu_table_is_within (&sample, 0, sample.columns, -1, 0);
}

/* Whether a lone row may be the scores of a classifier, or a few plain numbers. It is taken for a
 * box only if it has more than five columns and a value above 1. */
static gboolean
may_be_a_vector (const Outputs *self)
{
  TpuTable sample;

  return self->rows->rows == 1 && self->probe->outputs->len == 1 &&
         (self->main.width == 5 || !tpu_field_sample (&self->main, self->probe, 0, &sample) ||
          tpu_table_is_within (&sample, 0, sample.columns, -INFINITY, 1));
}

gboolean
tpu_rows_match_columns (TpuProbe *probe, TpuPlan *plan, TpuRows *rows)
{
  Outputs self = { .probe = probe, .head = plan->state, .rows = rows };
  const TpuFacts *facts = probe->facts;
  const Layout *layout;
  TpuField *parts = self.head->sections[0].parts;

  if (!find_rows (&self))
    return FALSE;
  if (facts->head.columns[0]) {
    probe->hint = "The description's columns do not fill the layers that have the rows. With both "
                  "scores and keypoints, give the number of keypoints too.";
    return tpu_head_lay_out (self.head, self.head->sections, probe, self.runs, self.n_runs,
                             facts->head.columns, 0);
  }
  if (!name_other_runs (&self) ||
      (!probe->named && (facts->transformer || may_be_a_vector (&self) ||
                         (self.main.planar && rows->grid.levels[0].stride && !facts->end_to_end))))
    return FALSE;
  self.has_objects = has_objects (&self);
  if (!(layout = choose_layout (&self)))
    return FALSE;

  rows->origin = layout->origin;
  /* YOLOv7 and YOLO-NAS have the same shape, and may both find nothing in a trial. */
  self.head->order_is_open =
      parts[IMAGE].width > 0 && parts[BOX].first == 1 && parts[CLASS].width > 0;
  if (self.head->order_is_open && !probe->planar && !facts->box_format &&
      tpu_probe_layer (probe, self.main.layer)->shape.rank == 3) {
    probe->hint = "They may be EfficientDet's, whose corners have y first: give box-format=yxyx or "
                  "box-format=xyxy in a description.";
    return FALSE;
  }
  return TRUE;
}
