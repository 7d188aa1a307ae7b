/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-head.h"

const gchar *const tpu_face_keypoints[5] = { "right_eye", "left_eye", "nose", "right_mouth",
                                             "left_mouth" };

TpuSection
tpu_section_of_map (const TpuProbe *probe, guint stride)
{
  const guint across = tpu_grid_cells (probe->width, stride);

  return (TpuSection){ .rows = across * tpu_grid_cells (probe->height, stride),
                       .stride = stride,
                       .across = across };
}

gboolean
tpu_field_init (TpuField *field, const TpuProbe *probe, guint layer, guint rows)
{
  const TpuShape *shape = &tpu_probe_layer (probe, layer)->shape;
  const guint size = tpu_probe_size (probe, layer);
  gint64 columns = 1;
  guint axis = 0;

  while (axis < shape->rank && shape->dims[axis] == 1 && rows != 1)
    axis++;
  *field = (TpuField){ .layer = layer };
  if (rows == 1 || (axis < shape->rank && shape->dims[axis] == rows)) {
    for (axis += rows != 1; axis < shape->rank && columns <= TPU_MAX_CLASSES; axis++)
      columns *= shape->dims[axis];
  } else if (rows > 0 && shape->rank > 0 && shape->dims[shape->rank - 1] == rows) {
    field->planar = TRUE;
    columns = size / rows;
  } else {
    return FALSE;
  }
  if (columns < 1 || columns > TPU_MAX_CLASSES)
    return FALSE;
  field->columns = field->width = columns;
  return TRUE;
}

TpuTable
tpu_field_cut (const TpuField *field, TpuTable whole, guint rows)
{
  TpuTable part = whole;

  part.columns = field->width;
  part.rows = whole.rows - MIN (field->first_row, whole.rows);
  if (part.rows > 0)
    part.data = (const guint8 *) whole.data +
                (field->first_row * whole.row_step + field->first * whole.column_step) *
                    tpu_data_type_size (whole.type);
  if (rows > 0)
    part.rows = MIN (part.rows, rows);
  return part;
}

gboolean
tpu_field_sample (const TpuField *field, TpuProbe *probe, guint rows, TpuTable *table)
{
  if (!tpu_probe_sample (probe, field->layer, field->columns, field->planar, table))
    return FALSE;
  *table = tpu_field_cut (field, *table, rows);
  return TRUE;
}

/* @widths has the number of columns of each part. A part with 0 takes all that the others leave. */
static gboolean
place_parts (TpuSection *section, const TpuField *runs, guint n_runs, const TpuPart *parts,
             const guint widths[TPU_N_PARTS])
{
  guint run = 0, used = 0;
  gint64 rest = 0;

  for (guint i = 0; i < n_runs; i++)
    rest += runs[i].width;
  for (const TpuPart *part = parts; *part; part++)
    rest -= widths[*part];
  for (const TpuPart *part = parts; *part; part++) {
    const gint64 width = widths[*part] ? widths[*part] : rest;
    TpuField *field = &section->parts[*part];

    if (run == n_runs || width <= 0 || used + width > runs[run].width)
      return FALSE;
    rest = widths[*part] ? rest : 0;
    *field = runs[run];
    field->first += used;
    field->width = width;
    used += width;
    if (used == runs[run].width) {
      run++;
      used = 0;
    }
  }
  return run == n_runs;
}

static gint
find_part (const TpuPart *parts, TpuPart wanted)
{
  for (gint i = 0; parts[i]; i++) {
    if (parts[i] == wanted)
      return i;
  }
  return -1;
}

gboolean
tpu_head_lay_out (TpuHead *head, TpuSection *section, const TpuProbe *probe, const TpuField *runs,
                  guint n_runs, const TpuPart *parts, guint keypoints)
{
  const TpuFacts *facts = probe->facts;
  const gint points_at = find_part (parts, TPU_PART_KEYPOINTS);
  const gint scores_at = find_part (parts, TPU_PART_SCORES);
  const guint n_classes = facts->n_classes ? facts->n_classes : probe->n_labels;
  guint widths[TPU_N_PARTS], usual_size;

  for (guint i = 0; i < TPU_N_PARTS; i++)
    widths[i] = 1;
  widths[TPU_PART_BOX] = 4 * MAX (head->bins, 1);
  widths[TPU_PART_SCORES] = 0;
  widths[TPU_PART_WEIGHTS] = head->prototypes.count;
  widths[TPU_PART_KEYPOINTS] = keypoints;
  if (keypoints > 0 || points_at < 0 || scores_at < 0)
    return place_parts (section, runs, n_runs, parts, widths);

  /* Scores and keypoints share what is left. Points that come before the scores, as in YOLOv5-face,
   * usually have no score of their own. The other size is taken only if the classes then fit. */
  usual_size = facts->keypoint_size ? facts->keypoint_size : points_at < scores_at ? 2 : 3;
  for (guint attempt = 0; attempt < 3; attempt++) {
    widths[TPU_PART_KEYPOINTS] = facts->n_keypoints * (attempt == 1 ? usual_size : 5 - usual_size);
    if (place_parts (section, runs, n_runs, parts, widths) &&
        (attempt > 0 || section->parts[TPU_PART_SCORES].width == n_classes))
      return TRUE;
  }
  return FALSE;
}

static gboolean
count_keypoints (TpuHead *head, const TpuFacts *facts, TpuPlan *plan)
{
  const guint width = head->sections[0].parts[TPU_PART_KEYPOINTS].width;

  if (width == 2 * facts->n_keypoints || width == 3 * facts->n_keypoints)
    head->keypoint_size = width == 2 * facts->n_keypoints ? 2 : 3;
  else if (head->keypoint_size == 0)
    head->keypoint_size = width % 3 == 0 ? 3 : 2;
  plan->n_keypoints = width / head->keypoint_size;
  return width % head->keypoint_size == 0 && plan->n_keypoints <= TPU_MAX_KEYPOINTS;
}

gboolean
tpu_head_finish (TpuHead *head, const TpuProbe *probe, TpuPlan *plan)
{
  const TpuField *parts = head->sections[0].parts;

  for (guint i = 0; i < head->n_sections; i++) {
    for (TpuPart part = 0; part < TPU_N_PARTS; part++) {
      if (head->sections[i].parts[part].width > 0)
        tpu_plan_mark_read (plan, head->sections[i].parts[part].layer);
    }
  }
  if (head->count.width > 0)
    tpu_plan_mark_read (plan, head->count.layer);
  if (head->prototypes.width > 0 && parts[TPU_PART_WEIGHTS].width > 0)
    tpu_plan_mark_read (plan, head->prototypes.layer);
  if (head->masks.width > 0)
    tpu_plan_mark_read (plan, head->masks.layer);

  if (parts[TPU_PART_SCORES].width > 0)
    plan->n_classes = parts[TPU_PART_SCORES].width;
  else if (parts[TPU_PART_CLASS].width == 0)
    plan->n_classes = 1;
  return parts[TPU_PART_BOX].width > 0 && plan->n_classes <= TPU_MAX_CLASSES &&
         (parts[TPU_PART_SCORE].width > 0) != (parts[TPU_PART_SCORES].width > 0) &&
         parts[TPU_PART_WEIGHTS].width <= TPU_MAX_PROTOTYPES &&
         count_keypoints (head, probe->facts, plan);
}

gboolean
tpu_head_find_prototypes (TpuProbe *probe, guint layer, TpuPrototypes *prototypes)
{
  /* Four strides are tried in the input's layout, and then in the other. */
  for (guint i = 0; i < 8; i++) {
    const TpuMapShape map = tpu_probe_read_map (probe, layer, probe->planar == (i < 4));
    const guint stride = 1U << (i % 4);

    if (map.width == tpu_grid_cells (probe->width, stride) &&
        map.height == tpu_grid_cells (probe->height, stride) && map.channels > 0 &&
        tpu_probe_allows (probe, map.channels, TPU_MAX_PROTOTYPES, "prototypes of masks")) {
      *prototypes = (TpuPrototypes){ layer, map.planar, map.channels, map.width, map.height };
      return TRUE;
    }
  }
  return FALSE;
}

gboolean
tpu_head_find_scores (const TpuPlan *plan, const GArray *outputs, TpuScores *scores)
{
  const TpuHead *head = plan->state;
  const TpuField *parts = head->sections[0].parts;
  const TpuField *field =
      &parts[parts[TPU_PART_OBJECTNESS].width > 0 ? TPU_PART_OBJECTNESS : TPU_PART_SCORES];
  const TpuLayer *layer = &g_array_index (outputs, TpuLayer, field->layer);

  if (head->takes_root || head->count.width > 0 || plan->activation > TPU_ACTIVATION_NONE)
    return FALSE;
  for (guint i = 0; i < head->n_sections; i++) {
    if (head->sections[i].parts[TPU_PART_BOX].layer != field->layer)
      return FALSE;
  }
  *scores = (TpuScores){ layer->name, field->columns, field->first, field->width, field->planar };
  return field->width > 0 && layer->type == TPU_TYPE_FLOAT32;
}
