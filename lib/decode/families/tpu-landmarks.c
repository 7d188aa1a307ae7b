/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* MediaPipe's landmark models: x, y and z in pixels for each point of one face, hand or body, and
 * whether there is one. */

#include "decode/tpu-family.h"
#include "decode/tpu-instance-mask.h"
#include "decode/tpu-pose.h"
#include "decode/tpu-values.h"

#include <string.h>

#define MAX_LAYERS 16
/* A body's point moves to the centre of the heat within this many cells, if there is enough. */
#define HEAT_REACH 3
#define LEAST_HEAT 0.5f

static const gchar *const hand_names[] = {
  "wrist",     "thumb_cmc", "thumb_mcp",  "thumb_ip",   "thumb_tip",  "index_mcp",  "index_pip",
  "index_dip", "index_tip", "middle_mcp", "middle_pip", "middle_dip", "middle_tip", "ring_mcp",
  "ring_pip",  "ring_dip",  "ring_tip",   "pinky_mcp",  "pinky_pip",  "pinky_dip",  "pinky_tip",
};

static const gchar *const body_names[] = {
  "nose",        "left_eye_inner",  "left_eye",         "left_eye_outer", "right_eye_inner",
  "right_eye",   "right_eye_outer", "left_ear",         "right_ear",      "mouth_left",
  "mouth_right", "left_shoulder",   "right_shoulder",   "left_elbow",     "right_elbow",
  "left_wrist",  "right_wrist",     "left_pinky",       "right_pinky",    "left_index",
  "right_index", "left_thumb",      "right_thumb",      "left_hip",       "right_hip",
  "left_knee",   "right_knee",      "left_ankle",       "right_ankle",    "left_heel",
  "right_heel",  "left_foot_index", "right_foot_index",
};

typedef struct {
  guint rows, columns; /* a fourth column is the logit of the point's visibility */
  guint n_keypoints;   /* the rows after these only serve to place the next crop */
  gboolean is_face;    /* its presence is a logit, and it is stretched */
  const gchar *const *names;
} Layout;

static const Layout layouts[] = {
  { 468, 3, 468, TRUE, NULL },
  { 478, 3, 478, TRUE, NULL },
  { 21, 3, G_N_ELEMENTS (hand_names), FALSE, hand_names },
  { 39, 5, G_N_ELEMENTS (body_names), FALSE, body_names },
};

typedef struct {
  const Layout *layout;
  gint points, presence, heat; /* layers; -1 for none */
  guint heat_side;
  TpuRowMasks mask;
  gboolean is_values[MAX_LAYERS]; /* such as a hand's side, and the points in metres */
} Landmarks;

/* Converters shuffle the outputs, but keep TensorFlow's names, which are numbered in order.
 * Returns: the first layer that is a vector of @size, or -1 */
static gint
find_first (const TpuProbe *probe, guint size)
{
  gint found = -1;

  for (guint i = 0; i < probe->outputs->len; i++) {
    const gchar *name = tpu_probe_layer (probe, i)->name;

    if (tpu_probe_size (probe, i) == size && tpu_probe_is_vector (probe, i) &&
        (found < 0 || (g_str_has_prefix (name, "Identity") &&
                       strcmp (name, tpu_probe_layer (probe, found)->name) < 0)))
      found = (gint) i;
  }
  return found;
}

/* Whether output @index is heat maps, as [1,side,side,rows]. */
static gboolean
is_heat (const TpuProbe *probe, guint index, const Layout *layout)
{
  const TpuShape *shape = &tpu_probe_layer (probe, index)->shape;

  return shape->rank == 4 && shape->dims[0] == 1 && shape->dims[1] == shape->dims[2] &&
         shape->dims[3] == layout->rows;
}

static void
sort_other_layers (const TpuProbe *probe, TpuPlan *plan, Landmarks *self)
{
  self->heat = -1;
  for (guint i = 0; i < MIN (probe->outputs->len, MAX_LAYERS); i++) {
    TpuSize size;

    if (tpu_probe_is_vector (probe, i) && tpu_probe_size (probe, i) <= TPU_MAX_VALUES) {
      self->is_values[i] = (gint) i != self->points && (gint) i != self->presence;
    } else if (is_heat (probe, i, self->layout)) {
      self->heat = (gint) i;
      self->heat_side = tpu_probe_layer (probe, i)->shape.dims[1];
    } else if (tpu_probe_is_plane (probe, i, &size) && tpu_probe_covers_input (probe, size)) {
      self->mask = (TpuRowMasks){ .layer = i, .width = size.width, .height = size.height };
    } else {
      continue;
    }
    tpu_plan_mark_read (plan, i);
  }
}

static gboolean
match (TpuProbe *probe, TpuPlan *plan)
{
  Landmarks *self = plan->state;

  self->presence = find_first (probe, 1);
  self->points = -1;
  for (guint i = 0; self->points < 0 && i < G_N_ELEMENTS (layouts); i++) {
    self->layout = &layouts[i];
    self->points = find_first (probe, layouts[i].rows * layouts[i].columns);
  }
  if (self->points < 0 || self->presence < 0 || (!probe->named && probe->width != probe->height))
    return FALSE;

  sort_other_layers (probe, plan, self);
  tpu_pose_plan (plan, self->layout->n_keypoints);
  if (self->layout->is_face)
    plan->convention.fit = TPU_FIT_STRETCH;
  plan->keypoint_names = self->layout->names;
  plan->threshold = 0.5f;
  return TRUE;
}

static void
refine (const TpuDecoding *decoding, const Landmarks *self, guint index, TpuKeypoint *point)
{
  const TpuTable heat = tpu_table_of (decoding->outputs[self->heat], self->layout->rows, FALSE);
  const gint side = (gint) self->heat_side;
  const TpuPoint scale = { (gfloat) side / decoding->results->width,
                           (gfloat) side / decoding->results->height };
  const TpuPoint cell = { point->x * scale.x, point->y * scale.y };
  TpuPoint moment = { 0, 0 };
  gfloat sum = 0, most = 0;

  if (!(cell.x >= 0 && cell.x < side && cell.y >= 0 && cell.y < side))
    return;
  for (gint y = MAX ((gint) cell.y - HEAT_REACH, 0); y <= cell.y + HEAT_REACH && y < side; y++) {
    for (gint x = MAX ((gint) cell.x - HEAT_REACH, 0); x <= cell.x + HEAT_REACH && x < side; x++) {
      gfloat weight = tpu_sigmoid (tpu_table_get (&heat, y * side + x, index));

      moment = (TpuPoint){ moment.x + x * weight, moment.y + y * weight };
      sum += weight;
      most = MAX (most, weight);
    }
  }
  if (most >= LEAST_HEAT) {
    point->x = moment.x / sum / scale.x;
    point->y = moment.y / sum / scale.y;
  }
}

/* The points leave out the top of the head and the edges of the body, so the box grows to hold the
 * mask. */
static void
add_mask (const TpuDecoding *decoding, const TpuRowMasks *mask, TpuObject *object)
{
  const TpuTable table = tpu_table_of (decoding->outputs[mask->layer], mask->width, FALSE);
  const gfloat width = (gfloat) decoding->results->width / mask->width;
  const gfloat height = (gfloat) decoding->results->height / mask->height;
  g_autofree gfloat *logits = g_new (gfloat, mask->width);

  for (guint y = 0; y < mask->height; y++) {
    tpu_table_read_row (&table, y, 0, mask->width, logits);
    for (guint x = 0; x < mask->width; x++) {
      if (logits[x] > 0)
        object->box =
            tpu_box_join (&object->box, &(TpuBox){ x * width, y * height, width, height });
    }
  }
  tpu_instance_mask_add_row (decoding, mask, 0, object);
}

static void
decode (TpuDecoding *decoding, gconstpointer state)
{
  const Landmarks *self = state;
  const Layout *layout = self->layout;
  const TpuTable table = tpu_table_of (decoding->outputs[self->points], layout->columns, FALSE);
  const TpuTable flag = tpu_table_of (decoding->outputs[self->presence], 1, FALSE);
  const gfloat presence = tpu_table_get (&flag, 0, 0);
  g_autofree TpuKeypoint *points = g_new (TpuKeypoint, layout->n_keypoints);
  TpuAttribute *depths;
  TpuObject *object;

  if (isnan (presence))
    return;
  for (guint i = 0; i < layout->n_keypoints; i++) {
    points[i] =
        (TpuKeypoint){ NULL, tpu_table_get (&table, i, 0), tpu_table_get (&table, i, 1),
                       layout->columns > 3 ? tpu_sigmoid (tpu_table_get (&table, i, 3)) : NAN };
    if (self->heat >= 0)
      refine (decoding, self, i, &points[i]);
  }
  object = tpu_pose_add (decoding, points, layout->is_face ? tpu_sigmoid (presence) : presence);
  if (!object)
    return;

  depths = tpu_attribute_new_values (decoding->model, "z", NULL, layout->n_keypoints);
  tpu_table_read (&table, 0, layout->n_keypoints, 2, depths->items);
  tpu_attributes_add (&object->attributes, depths);
  for (guint i = 0; i < MAX_LAYERS; i++) {
    if (self->is_values[i])
      tpu_values_add (decoding, i, &object->attributes);
  }
  if (self->mask.width > 0)
    add_mask (decoding, &self->mask, object);
}

const TpuFamily tpu_family_landmarks = {
  .name = "landmarks",
  .about = "MediaPipe's face, hand and pose landmarks: a vector of points, and their presence",
  .tasks = TPU_TASK_POSE,
  .state_size = sizeof (Landmarks),
  .match = match,
  .decode = decode,
};
