/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-head.h"

/* Keypoints that all lie within this distance of the origin are fractions of the input. */
#define RATIO_REACH 4

/* One section of one frame's outputs. */
typedef struct {
  TpuDecoding *decoding;
  const TpuHead *head;
  const TpuSection *section;
  TpuTable parts[TPU_N_PARTS]; /* of equal length; without columns if the part is absent */
} Rows;

static TpuTable
get_table (const TpuDecoding *decoding, const TpuField *field, guint rows)
{
  return tpu_field_cut (
      field, tpu_table_of (decoding->outputs[field->layer], field->columns, field->planar), rows);
}

static gboolean
has (const Rows *rows, TpuPart part)
{
  return rows->parts[part].columns > 0;
}

static gfloat
get (const Rows *rows, TpuPart part, guint row, guint column)
{
  return tpu_table_get (&rows->parts[part], row, column);
}

/* Returns: how many of @length rows the model says are real */
static guint
count_real (const Rows *rows, guint length)
{
  if (rows->head->count.width > 0) {
    const TpuTable counts = get_table (rows->decoding, &rows->head->count, 0);
    const gfloat count = counts.rows > 0 ? roundf (tpu_table_get (&counts, 0, 0)) : 0;

    if (!(count >= length))
      length = count > 0 ? (guint) count : 0;
  }
  for (guint row = 0; has (rows, TPU_PART_IMAGE) && row < length; row++) {
    if (get (rows, TPU_PART_IMAGE, row, 0) < 0)
      return row;
  }
  return length;
}

static void
rows_init (Rows *rows, TpuDecoding *decoding, const TpuHead *head, guint index)
{
  TpuTable *score = &rows->parts[TPU_PART_SCORE], *class = &rows->parts[TPU_PART_CLASS];
  guint length = G_MAXUINT;

  *rows = (Rows){ .decoding = decoding, .head = head, .section = &head->sections[index] };
  for (TpuPart part = 0; part < TPU_N_PARTS; part++) {
    if (rows->section->parts[part].width == 0)
      continue;
    rows->parts[part] = get_table (decoding, &rows->section->parts[part], rows->section->rows);
    length = MIN (length, rows->parts[part].rows);
  }
  length = count_real (rows, length);
  for (TpuPart part = 0; part < TPU_N_PARTS; part++)
    rows->parts[part].rows = length;

  if (head->order_is_open && tpu_table_is_whole (score, 0) &&
      !(tpu_table_is_whole (class, 0) && tpu_table_is_within (score, 0, 1, -1, 1))) {
    const TpuTable other = *score;

    *score = *class;
    *class = other;
  }
}

/* Returns: the top left of the cell of @row, in cells */
static TpuPoint
get_cell (const Rows *rows, guint row)
{
  const guint line = row / rows->section->across;

  return (TpuPoint){ row % rows->section->across, line };
}

/* Returns: the distance to @side. With bins it is their mean number, weighted by a softmax. */
static gfloat
read_distance (const Rows *rows, guint row, guint side)
{
  const guint bins = rows->head->bins;
  gfloat highest, sum = 0, weighted = 0;

  if (bins <= 1)
    return get (rows, TPU_PART_BOX, row, side);
  tpu_table_best (&rows->parts[TPU_PART_BOX], row, side * bins, bins, &highest);
  for (guint bin = 0; bin < bins; bin++) {
    const gfloat weight = expf (get (rows, TPU_PART_BOX, row, side * bins + bin) - highest);

    sum += weight;
    weighted += weight * bin;
  }
  return weighted / sum;
}

/* The distances run along the sides of the box, which is turned by @angle. */
static TpuBox
read_distances (const Rows *rows, guint row, gfloat angle)
{
  const gfloat stride = rows->section->stride, offset = rows->head->cell_offset;
  const TpuPoint cell = get_cell (rows, row);
  gfloat sides[4], x, y;

  for (guint i = 0; i < 4; i++)
    sides[i] = read_distance (rows, row, i) * (rows->head->distances_in_pixels ? 1 : stride);
  x = (sides[2] - sides[0]) / 2;
  y = (sides[3] - sides[1]) / 2;
  return tpu_box_from_centre ((cell.x + offset) * stride + x * cosf (angle) - y * sinf (angle),
                              (cell.y + offset) * stride + x * sinf (angle) + y * cosf (angle),
                              sides[0] + sides[2], sides[1] + sides[3]);
}

/* Reads a centre that is relative to its cell, and a size that is relative to its anchor. */
static TpuBox
read_offsets (const Rows *rows, guint row)
{
  const TpuSection *section = rows->section;
  const gboolean has_logits = rows->decoding->plan->activation == TPU_ACTIVATION_SIGMOID;
  const TpuPoint cell = get_cell (rows, row);
  gfloat centre[2], size[2];

  for (guint axis = 0; axis < 2; axis++) {
    gfloat offset = get (rows, TPU_PART_BOX, row, axis);
    gfloat scale = get (rows, TPU_PART_BOX, row, 2 + axis);

    if (has_logits && section->anchor[0] > 0)
      offset = tpu_sigmoid (offset);
    if (rows->head->coding == TPU_CODING_SQUARED) {
      offset = 2 * offset - 0.5f;
      scale = 2 * (has_logits ? tpu_sigmoid (scale) : scale);
      scale *= scale;
    } else {
      scale = expf (scale);
    }
    centre[axis] = ((axis ? cell.y : cell.x) + offset) * section->stride;
    size[axis] = scale * (section->anchor[0] > 0 ? section->anchor[axis] : section->stride);
  }
  return tpu_box_from_centre (centre[0], centre[1], size[0], size[1]);
}

static gfloat
read_angle (const Rows *rows, guint row)
{
  const TpuActivation activation = rows->head->angle_activation;
  const gfloat value = get (rows, TPU_PART_ANGLE, row, 0);

  return activation ? (tpu_activate (activation, NULL, 0, value) - 0.25f) * (gfloat) G_PI : value;
}

static void
propose_row (const Rows *rows, guint row, gfloat class_index, gfloat score)
{
  TpuDecoding *decoding = rows->decoding;
  const guint place = row * TPU_MAX_SECTIONS + (rows->section - rows->head->sections);
  const gfloat angle = has (rows, TPU_PART_ANGLE) ? read_angle (rows, row) : 0;
  TpuQuad corners;
  TpuBox box;

  if (rows->head->coding == TPU_CODING_NONE)
    box = tpu_decoding_read_box (decoding, &rows->parts[TPU_PART_BOX], row, 0);
  else if (rows->head->coding == TPU_CODING_DISTANCES)
    box = read_distances (rows, row, angle);
  else
    box = read_offsets (rows, row);
  if (!has (rows, TPU_PART_ANGLE)) {
    tpu_decoding_propose (decoding, place, class_index, score, box);
    return;
  }
  /* A box in fractions must be turned in pixels, where both axes have one scale. */
  if (tpu_decoding_is_in_ratios (decoding, &box)) {
    const TpuTransform to_pixels = tpu_decoding_from_ratios (decoding);
    TpuTransform back = TPU_TRANSFORM_IDENTITY;

    tpu_transform_invert (&to_pixels, &back);
    box = tpu_transform_box (&to_pixels, &box);
    corners = tpu_quad_from_box (&box, angle);
    corners = tpu_quad_transform (&corners, &back);
  } else {
    corners = tpu_quad_from_box (&box, angle);
  }
  tpu_decoding_propose_corners (decoding, place, class_index, score, &corners);
}

/* Returns: @value of @part as a probability. What quantisation rounded to above 1 is 1, so that it
 * cannot lift a product over the threshold. */
static gfloat
to_factor (const Rows *rows, TpuPart part, guint row, gfloat value)
{
  const TpuTable *table = &rows->parts[part];
  const TpuActivation activation = rows->decoding->plan->activation;

  if (activation != TPU_ACTIVATION_SOFTMAX || part == TPU_PART_SCORES)
    value = tpu_activate (activation, table, row, value);
  return value > 1 &&
                 (rows->head->is_coarse ? isfinite (value) : value <= 1 + tpu_table_step (table))
             ? 1
             : value;
}

static void
propose_rows (const Rows *rows)
{
  const TpuDecoding *decoding = rows->decoding;
  const TpuHead *head = rows->head;
  const TpuPart scores = has (rows, TPU_PART_SCORES) ? TPU_PART_SCORES : TPU_PART_SCORE;
  const TpuTable *table = &rows->parts[scores];
  const guint first = head->first_class, count = table->columns - first;
  const gboolean objectness = has (rows, TPU_PART_OBJECTNESS);
  const gfloat least = head->takes_root
                           ? decoding->threshold * decoding->threshold
                           : tpu_decoding_raw_threshold (decoding, decoding->plan->activation);
  TpuScan scan;
  guint row;

  /* A product reaches the threshold only if the objectness does. */
  if (objectness)
    tpu_scan_init (&scan, &rows->parts[TPU_PART_OBJECTNESS], 0, 1, least);
  else
    tpu_scan_init (&scan, table, first, count, least);
  while (tpu_scan_next (&scan, &row)) {
    gfloat score;
    const guint best = first + (objectness ? tpu_table_best (table, row, first, count, &score)
                                           : tpu_scan_best (&scan, &score));

    score = to_factor (rows, scores, row, score);
    if (objectness)
      score *= to_factor (rows, TPU_PART_OBJECTNESS, row, get (rows, TPU_PART_OBJECTNESS, row, 0));
    if (head->takes_root)
      score = sqrtf (score);
    if (score >= decoding->threshold)
      propose_row (rows, row,
                   has (rows, TPU_PART_CLASS) ? get (rows, TPU_PART_CLASS, row, 0) : best, score);
  }
}

/* Returns: what takes the values of the keypoints in @row to pixels */
static TpuTransform
get_keypoint_transform (const Rows *rows, guint row)
{
  const TpuHead *head = rows->head;
  const TpuSection *section = rows->section;
  const gdouble stride = section->stride;
  gboolean ratios = rows->decoding->ratios;
  TpuPoint cell;

  if (head->coding == TPU_CODING_NONE || head->keypoints_decoded) {
    /* Some exporters normalise the boxes alone. */
    for (guint i = 0; ratios && i < rows->decoding->plan->n_keypoints; i++)
      ratios = !(get (rows, TPU_PART_KEYPOINTS, row, i * head->keypoint_size) > RATIO_REACH);
    return ratios ? tpu_decoding_from_ratios (rows->decoding) : TPU_TRANSFORM_IDENTITY;
  }
  cell = get_cell (rows, row);
  if (section->anchor[0] > 0)
    return (TpuTransform){ section->anchor[0], 0, cell.x * stride, 0, section->anchor[1],
                           cell.y * stride };
  /* YOLOv8 counts in two strides from the cell's corner, and the others as their boxes do. */
  if (head->bins > 1)
    return (TpuTransform){ 2 * stride, 0, cell.x * stride, 0, 2 * stride, cell.y * stride };
  return (TpuTransform){ stride, 0,      (cell.x + head->cell_offset) * stride,
                         0,      stride, (cell.y + head->cell_offset) * stride };
}

static void
add_keypoints (const Rows *rows, guint row, TpuObject *object)
{
  const TpuHead *head = rows->head;
  const TpuTransform to_pixels = get_keypoint_transform (rows, row);
  const gboolean has_logits = head->coding != TPU_CODING_NONE && !head->keypoints_decoded;

  for (guint i = 0; i < rows->decoding->plan->n_keypoints; i++) {
    gfloat values[3] = { 0, 0, NAN };
    TpuPoint point;

    tpu_table_read_row (&rows->parts[TPU_PART_KEYPOINTS], row, i * head->keypoint_size,
                        head->keypoint_size, values);
    point = tpu_transform_point (&to_pixels, (TpuPoint){ values[0], values[1] });
    tpu_decoding_set_keypoint (rows->decoding, object, i, point.x, point.y,
                               has_logits ? tpu_sigmoid (values[2]) : values[2]);
  }
}

static void
add_attributes (const Rows *rows, guint row, TpuObject *object)
{
  const TpuHead *head = rows->head;
  gfloat weights[TPU_MAX_PROTOTYPES];

  if (has (rows, TPU_PART_KEYPOINTS))
    add_keypoints (rows, row, object);
  if (has (rows, TPU_PART_WEIGHTS) && head->prototypes.width > 0) {
    tpu_table_read_row (&rows->parts[TPU_PART_WEIGHTS], row, 0, head->prototypes.count, weights);
    tpu_instance_mask_add (rows->decoding, &head->prototypes, weights, object);
  } else if (head->masks.width > 0) {
    tpu_instance_mask_add_row (rows->decoding, &head->masks, row, object);
  }
}

void
tpu_head_decode (TpuDecoding *decoding, gconstpointer state)
{
  const TpuHead *head = state;
  Rows sections[TPU_MAX_SECTIONS];

  for (guint i = 0; i < head->n_sections; i++) {
    rows_init (&sections[i], decoding, head, i);
    propose_rows (&sections[i]);
  }
  tpu_decoding_add_objects (decoding);
  for (guint i = 0; i < decoding->candidates->len; i++) {
    guint place;
    TpuObject *object = tpu_decoding_get_object (decoding, i, &place);

    if (object)
      add_attributes (&sections[place % TPU_MAX_SECTIONS], place / TPU_MAX_SECTIONS, object);
  }
}
