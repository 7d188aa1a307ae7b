/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Poses of one subject in which each point is a peak: in a heat map, as HRNet and ViTPose give it,
 * or in a row of bins for x and another for y, which RTMPose calls SimCC. */

#include "decode/tpu-family.h"
#include "decode/tpu-pose.h"
#include "model/tpu-presets.h"

#include <string.h>

/* Heat stays near 0..1, so values far below are logits. */
#define LEAST_HEAT (-2)

typedef struct {
  guint width, height;
  gboolean planar;
  gboolean spans_corners; /* the first and last cells lie on the first and last pixels */
} HeatMaps;

static gboolean
read_heat_shape (const TpuProbe *probe, HeatMaps *self, guint *count)
{
  const TpuShape *shape = &tpu_probe_layer (probe, 0)->shape;

  for (guint i = 0; shape->rank == 4 && shape->dims[0] == 1 && i < 2; i++) {
    self->planar = probe->planar != (i > 0);
    self->height = shape->dims[self->planar ? 2 : 1];
    self->width = shape->dims[self->planar ? 3 : 2];
    *count = shape->dims[self->planar ? 1 : 3];
    if (tpu_probe_covers_input (probe, (TpuSize){ self->width, self->height }))
      return *count > 0;
  }
  return FALSE;
}

/* Whether maps that nothing calls a pose's are more like that than like a segmentation's. */
static gboolean
looks_like_heat (TpuProbe *probe, const HeatMaps *self, guint count)
{
  const gboolean is_upright = 3 * probe->height == 4 * probe->width && count > 1;
  gfloat sum = 0;
  TpuTable sample;

  if (probe->n_labels > 1 || tpu_probe_is_called (probe, 0, "seg|mask|logit") ||
      !(count == TPU_COCO_KEYPOINTS || is_upright) || probe->width != 4 * self->width ||
      !tpu_probe_sample (probe, 0, count, self->planar, &sample))
    return FALSE;
  for (guint i = 0; i < count; i++)
    sum += tpu_table_get (&sample, 0, i);
  return tpu_table_is_within (&sample, 0, count, -0.5f, 1.5f) && fabsf (sum - 1) > 0.05f;
}

static gboolean
match_heat (TpuProbe *probe, TpuPlan *plan)
{
  const TpuFacts *facts = probe->facts;
  HeatMaps *self = plan->state;
  TpuTable sample;
  guint count;

  if (probe->outputs->len == 0 || (probe->outputs->len > 1 && !probe->named) ||
      !read_heat_shape (probe, self, &count))
    return FALSE;
  if (!probe->named && facts->task != TPU_TASK_POSE && facts->n_keypoints != count &&
      !tpu_probe_is_called (probe, 0, "heatmap") && !looks_like_heat (probe, self, count))
    return FALSE;
  if (!plan->activation && tpu_probe_sample (probe, 0, count, self->planar, &sample) &&
      !tpu_table_is_within (&sample, 0, count, LEAST_HEAT, INFINITY))
    plan->activation = TPU_ACTIVATION_SIGMOID;

  self->spans_corners = facts->task_name && g_str_has_prefix (facts->task_name, "VitPose");
  tpu_plan_mark_read (plan, 0);
  tpu_pose_plan (plan, count);
  plan->convention.varies = TRUE;
  return tpu_probe_allows (probe, count, TPU_MAX_KEYPOINTS, "keypoints");
}

/* Returns: how far past the cell of @peak its top is. The logarithm of a Gaussian is a parabola. */
static gfloat
find_offset (gfloat before, gfloat peak, gfloat after)
{
  gfloat offset = logf (after / before) / (2 * logf (peak * peak / (before * after)));

  if (before > 0 && after > 0 && fabsf (offset) <= 0.5f)
    return offset;
  return after > before ? 0.25f : after < before ? -0.25f : 0;
}

static TpuKeypoint
find_peak (const HeatMaps *self, const gfloat *cells)
{
  guint best = 0, x, y;
  TpuKeypoint point;

  for (guint i = 1; i < self->width * self->height; i++)
    best = cells[i] > cells[best] ? i : best;
  x = best % self->width;
  y = best / self->width;
  point = (TpuKeypoint){ NULL, x, y, isnan (cells[best]) ? 0 : cells[best] };
  if (x > 0 && x + 1 < self->width)
    point.x += find_offset (cells[best - 1], cells[best], cells[best + 1]);
  if (y > 0 && y + 1 < self->height)
    point.y += find_offset (cells[best - self->width], cells[best], cells[best + self->width]);
  return point;
}

static void
decode_heat (TpuDecoding *decoding, gconstpointer state)
{
  const HeatMaps *self = state;
  const guint count = decoding->plan->n_keypoints, end = self->spans_corners;
  const TpuTable table = tpu_table_of (decoding->outputs[0], count, self->planar);
  g_autofree TpuKeypoint *points = g_new (TpuKeypoint, count);
  g_autofree gfloat *cells = g_new (gfloat, table.rows);

  for (guint i = 0; i < count; i++) {
    tpu_table_read (&table, 0, table.rows, i, cells);
    points[i] = find_peak (self, cells);
    points[i].x *= (gfloat) (decoding->results->width - end) / (self->width - end);
    points[i].y *= (gfloat) (decoding->results->height - end) / (self->height - end);
    if (decoding->plan->activation == TPU_ACTIVATION_SIGMOID)
      points[i].score = tpu_sigmoid (points[i].score);
  }
  tpu_pose_add (decoding, points, NAN);
}

const TpuFamily tpu_family_heat_maps = {
  .name = "heat-maps",
  .about = "Poses of one subject, such as HRNet's and ViTPose's: a heat map for each point",
  .tasks = TPU_TASK_POSE,
  .state_size = sizeof (HeatMaps),
  .match = match_heat,
  .decode = decode_heat,
};

/* For x, and then for y. */
typedef struct {
  guint layers[2], bins[2];
} SimCC;

/* Whether both layers have a row for each point, with as many bins for each pixel. */
static gboolean
read_bins (const TpuProbe *probe, SimCC *self, guint *count)
{
  guint rows;

  return tpu_probe_is_matrix (probe, self->layers[0], count, &self->bins[0]) &&
         tpu_probe_is_matrix (probe, self->layers[1], &rows, &self->bins[1]) && rows == *count &&
         rows > 1 && self->bins[0] >= probe->width &&
         (guint64) self->bins[0] * probe->height == (guint64) self->bins[1] * probe->width;
}

static gboolean
match_simcc (TpuProbe *probe, TpuPlan *plan)
{
  const TpuPreset *imagenet = tpu_preset_get (TPU_PRESET_IMAGENET);
  SimCC *self = plan->state;
  guint count;

  if (probe->outputs->len < 2 ||
      (probe->outputs->len > 2 && !probe->named && !tpu_probe_is_called (probe, 0, "simcc")))
    return FALSE;
  self->layers[0] =
      tpu_probe_is_called (probe, 0, "simcc_y") || tpu_probe_is_called (probe, 1, "simcc_x") ||
      (probe->width != probe->height &&
       (tpu_probe_size (probe, 0) > tpu_probe_size (probe, 1)) != (probe->width > probe->height));
  self->layers[1] = 1 - self->layers[0];
  if (!read_bins (probe, self, &count) || (!probe->named && self->bins[0] > 4 * probe->width))
    return FALSE;

  tpu_plan_mark_read (plan, 0);
  tpu_plan_mark_read (plan, 1);
  tpu_pose_plan (plan, count);
  memcpy (plan->convention.mean, imagenet->mean, sizeof imagenet->mean);
  memcpy (plan->convention.std, imagenet->std, sizeof imagenet->std);
  return tpu_probe_allows (probe, count, TPU_MAX_KEYPOINTS, "keypoints");
}

static void
decode_simcc (TpuDecoding *decoding, gconstpointer state)
{
  const SimCC *self = state;
  const TpuTable xs = tpu_table_of (decoding->outputs[self->layers[0]], self->bins[0], FALSE);
  const TpuTable ys = tpu_table_of (decoding->outputs[self->layers[1]], self->bins[1], FALSE);
  const gfloat step = (gfloat) decoding->results->width / xs.columns;
  g_autofree TpuKeypoint *points = g_new0 (TpuKeypoint, xs.rows);

  for (guint i = 0; i < xs.rows; i++) {
    gfloat x_score, y_score;

    points[i].x = step * tpu_table_best (&xs, i, 0, xs.columns, &x_score);
    points[i].y = step * tpu_table_best (&ys, i, 0, ys.columns, &y_score);
    points[i].score = fminf (tpu_activate (decoding->plan->activation, &xs, i, x_score),
                             tpu_activate (decoding->plan->activation, &ys, i, y_score));
  }
  tpu_pose_add (decoding, points, NAN);
}

const TpuFamily tpu_family_simcc = {
  .name = "simcc",
  .about = "RTMPose: for each point, a row of bins for x and another for y",
  .tasks = TPU_TASK_POSE,
  .state_size = sizeof (SimCC),
  .match = match_simcc,
  .decode = decode_simcc,
};
