/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Tells which layer has the boxes, the scores, the classes, their count and their masks. */

#include "tpu-rows.h"

#include "tpu-yolo.h"

/* More rows than this are candidates, unless something says that they are final. */
#define MOST_FINAL_ROWS 1000

/* A square map up to this size covers an object's box, and not the picture. */
#define LARGEST_BOX_MASK 64

typedef struct {
  gint layers[TPU_N_ROLES]; /* -1 if there is none */
  gint masks;
  guint rows;
} Roles;

static gboolean
is_taken (const Roles *roles, guint layer)
{
  for (TpuRole role = 0; role < TPU_N_ROLES; role++) {
    if (roles->layers[role] == (gint) layer)
      return TRUE;
  }
  return roles->masks == (gint) layer;
}

static gboolean
suits (const TpuProbe *probe, const Roles *roles, TpuRole role, guint layer)
{
  const TpuShape *shape = &tpu_probe_layer (probe, layer)->shape;
  TpuField field;

  if (role == TPU_ROLE_BOXES)
    return shape->rank >= 2 &&
           (shape->dims[shape->rank - 1] == 4 || shape->dims[shape->rank - 2] == 4) &&
           tpu_field_init (&field, probe, layer, tpu_probe_size (probe, layer) / 4) &&
           field.width == 4;
  if (role == TPU_ROLE_COUNT)
    return tpu_probe_size (probe, layer) == 1;
  return tpu_probe_size (probe, layer) == roles->rows;
}

/* Fills @role with a free layer that suits it and is called one of @words, or has any name if that
 * is NULL. Among several, the one with the most dimensions is taken for the boxes, and the one with
 * the fewest for the count. */
static void
fill_role (const TpuProbe *probe, Roles *roles, TpuRole role, const gchar *words)
{
  gint found = -1, best = 0;

  for (guint i = 0; roles->layers[role] < 0 && i < probe->outputs->len; i++) {
    gint rank = (gint) tpu_probe_layer (probe, i)->shape.rank;
    gint merit = role == TPU_ROLE_BOXES ? rank : role == TPU_ROLE_COUNT ? -rank : 0;

    if (is_taken (roles, i) || !suits (probe, roles, role, i) ||
        tpu_probe_is_called (probe, i, "raw_|anchor") ||
        (words && !tpu_probe_is_called (probe, i, words)) || (found >= 0 && merit <= best))
      continue;
    found = (gint) i;
    best = merit;
  }
  if (found >= 0)
    roles->layers[role] = found;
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
order_unnamed (TpuProbe *probe, TpuPlan *plan, Roles *roles)
{
  gint first = roles->layers[TPU_ROLE_CLASSES], second = roles->layers[TPU_ROLE_SCORES];
  gint verdict = judge_values (probe, first) - judge_values (probe, second);

  /* TensorFlow 1 gives boxes, classes, scores, count; 2 gives scores, boxes, count, classes. */
  if (verdict < 0 || (verdict == 0 && first < roles->layers[TPU_ROLE_BOXES])) {
    roles->layers[TPU_ROLE_CLASSES] = second;
    roles->layers[TPU_ROLE_SCORES] = first;
  }
  ((TpuHead *) plan->state)->order_is_open = verdict == 0;
  if (verdict == 0)
    tpu_notes_add (plan->notes, FALSE,
                   "The model does not state which output is which: assumed classes=%s and "
                   "scores=%s. Set them under [layers] in a description to change it.",
                   tpu_probe_layer (probe, roles->layers[TPU_ROLE_CLASSES])->name,
                   tpu_probe_layer (probe, roles->layers[TPU_ROLE_SCORES])->name);
}

void
tpu_rows_set_length (TpuRows *rows, const TpuProbe *probe, const TpuHead *head, guint length)
{
  rows->rows = length;
  /* A round number is a limit that an exporter was given, even if it happens to count a grid. */
  rows->is_dense =
      tpu_grid_find (&rows->grid, probe->width, probe->height, length) && length != 300;
  rows->is_dense = (rows->is_dense || length > MOST_FINAL_ROWS) && head->count.width == 0 &&
                   !probe->facts->end_to_end;
}

gboolean
tpu_rows_take_masks (TpuProbe *probe, TpuHead *head, guint layer, guint length)
{
  const TpuShape *shape = &tpu_probe_layer (probe, layer)->shape;
  const gint64 height = shape->rank >= 3 ? shape->dims[shape->rank - 2] : 0;
  const gint64 width = shape->rank >= 3 ? shape->dims[shape->rank - 1] : 0;

  if (width <= 4 || height <= 4 || width > TPU_MAX_INPUT_SIDE || height > TPU_MAX_INPUT_SIDE ||
      tpu_probe_size (probe, layer) != length * width * height ||
      tpu_probe_is_called (probe, layer, "score|feature"))
    return FALSE;
  head->masks = (TpuRowMasks){
    .layer = layer,
    .width = width,
    .height = height,
    .covers_box = width == height && width <= LARGEST_BOX_MASK && width != probe->width,
    .threshold = tpu_probe_exceeds (probe, layer, -0.01f, INFINITY) ? 0 : 0.5f,
  };
  return TRUE;
}

static gboolean
find_boxes (TpuProbe *probe, TpuHead *head, Roles *roles)
{
  gint *boxes = &roles->layers[TPU_ROLE_BOXES];

  for (TpuRole role = 0; role < TPU_N_ROLES; role++)
    roles->layers[role] = tpu_probe_find_role (probe, role);
  fill_role (probe, roles, TPU_ROLE_BOXES, "box|location");
  if (probe->outputs->len <= TPU_N_ROLES)
    fill_role (probe, roles, TPU_ROLE_BOXES, NULL);
  if (*boxes < 0 || !suits (probe, roles, TPU_ROLE_BOXES, *boxes))
    return FALSE;
  roles->rows = tpu_probe_size (probe, *boxes) / 4;
  for (guint i = 0; i < probe->outputs->len && roles->masks < 0; i++) {
    if (!is_taken (roles, i) && tpu_rows_take_masks (probe, head, i, roles->rows))
      roles->masks = (gint) i;
  }
  return tpu_field_init (&head->sections[0].parts[TPU_PART_BOX], probe, *boxes, roles->rows);
}

static gboolean
find_others (TpuProbe *probe, TpuPlan *plan, Roles *roles)
{
  const guint n_layers = probe->outputs->len - (roles->masks >= 0);
  gint *layers = roles->layers;
  gboolean unnamed;

  fill_role (probe, roles, TPU_ROLE_COUNT, "num|count");
  fill_role (probe, roles, TPU_ROLE_SCORES, "score|conf");
  fill_role (probe, roles, TPU_ROLE_CLASSES, "class|label|categor");

  unnamed = layers[TPU_ROLE_CLASSES] < 0 && layers[TPU_ROLE_SCORES] < 0;
  if (n_layers == TPU_N_ROLES)
    fill_role (probe, roles, TPU_ROLE_COUNT, NULL);
  if (n_layers <= TPU_N_ROLES) {
    fill_role (probe, roles, TPU_ROLE_CLASSES, NULL);
    fill_role (probe, roles, TPU_ROLE_SCORES, NULL);
  }
  for (TpuRole role = 0; role < TPU_N_ROLES; role++) {
    if (layers[role] < 0 ? role != TPU_ROLE_COUNT : !suits (probe, roles, role, layers[role]))
      return FALSE;
  }
  if (unnamed)
    order_unnamed (probe, plan, roles);
  return TRUE;
}

/* Tells the publisher from the two layers. Paddle transposes its scores but not its boxes, even for
 * one class. YOLO-NAS gives its boxes first. DAMO-YOLO gives its scores first, and does not take
 * pixels in 0..1. */
static TpuRowsOrigin
find_origin_of_pair (const TpuProbe *probe, const TpuRows *rows, const TpuField *boxes,
                     guint scores)
{
  const TpuShape *shape = &tpu_probe_layer (probe, scores)->shape;

  if (shape->rank == 3 && shape->dims[2] == rows->rows && !boxes->planar)
    return TPU_ROWS_PADDLE;
  return rows->grid.levels[0].stride && (boxes->planar || boxes->layer < scores) ? TPU_ROWS_YOLO
                                                                                 : TPU_ROWS_UNKNOWN;
}

/* Matches a layer of boxes beside one with a score for each class. Other families have such a pair
 * too, with raw boxes or with logits. So unless the user named the family, the rows must be dense,
 * with decoded boxes and with probabilities. */
static gboolean
match_pair (TpuProbe *probe, TpuPlan *plan, TpuRows *rows, guint layer)
{
  TpuHead *head = plan->state;
  TpuField *parts = head->sections[0].parts, *field = &parts[TPU_PART_SCORES];
  TpuTable boxes, scores;

  if (!tpu_field_init (field, probe, layer, rows->rows) || probe->facts->coding.anchors ||
      probe->facts->transformer)
    return FALSE;
  plan->weak = TRUE;
  rows->is_dense = TRUE;
  rows->origin = find_origin_of_pair (probe, rows, &parts[TPU_PART_BOX], layer);
  if (!tpu_field_sample (&parts[TPU_PART_BOX], probe, 0, &boxes) ||
      !tpu_field_sample (field, probe, 0, &scores))
    return probe->named;
  /* On noise, only the background can have most of the score. */
  if (scores.columns > 1 && tpu_table_get_mean (&scores, 0) > 0.5f) {
    head->first_class = 1;
    plan->background = TPU_BACKGROUND_FIRST;
  }
  if (!tpu_yolo_are_corners (&boxes) && !tpu_yolo_follows_grid (&boxes, &rows->grid) &&
      !probe->facts->box_format)
    return FALSE;
  if (!plan->activation && !tpu_table_is_within (&scores, 0, scores.columns, -0.01f, 1.01f))
    return FALSE;
  return probe->named || rows->grid.levels[0].stride ||
         (rows->rows > MOST_FINAL_ROWS && !tpu_table_is_within (&boxes, 0, 4, 0, 0));
}

static TpuField
get_column (gint layer)
{
  return (TpuField){ .layer = MAX (layer, 0), .columns = 1, .width = layer >= 0 };
}

gboolean
tpu_rows_match_layers (TpuProbe *probe, TpuPlan *plan, TpuRows *rows)
{
  TpuHead *head = plan->state;
  TpuField *parts = head->sections[0].parts;
  Roles roles = { .masks = -1 };
  gint boxes;

  if (!find_boxes (probe, head, &roles))
    return FALSE;
  boxes = roles.layers[TPU_ROLE_BOXES];
  if (probe->outputs->len == 2) {
    tpu_rows_set_length (rows, probe, head, roles.rows);
    return roles.masks < 0 && match_pair (probe, plan, rows, 1 - boxes);
  }
  if (!find_others (probe, plan, &roles))
    return FALSE;
  parts[TPU_PART_SCORE] = get_column (roles.layers[TPU_ROLE_SCORES]);
  parts[TPU_PART_CLASS] = get_column (roles.layers[TPU_ROLE_CLASSES]);
  head->count = get_column (roles.layers[TPU_ROLE_COUNT]);
  tpu_rows_set_length (rows, probe, head, roles.rows);

  /* torchvision's outputs have no batch dimension, and may have any number of rows. */
  rows->is_dense &= tpu_probe_layer (probe, boxes)->shape.rank > 2;
  /* These names are YOLO-NAS's, and those of YOLOs that end in TensorRT's suppression. */
  rows->origin =
      rows->is_dense || (head->count.width > 0 &&
                         tpu_probe_is_called (probe, head->count.layer, "num_predictions|num_dets"))
          ? TPU_ROWS_YOLO
          : TPU_ROWS_SEPARATE;
  return TRUE;
}
