/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Poses of one subject in which each point is a peak: in a heat map, as HRNet and ViTPose give it,
 * or in a row of bins for x and another for y, which RTMPose calls SimCC. */

#include "decode/tpu-family.h"
#include "decode/tpu-pose.h"

/* Heat stays near 0..1, so values far below are logits. */
#define LEAST_HEAT (-2)

typedef struct {
  TpuMapShape map;
  gboolean spans_corners; /* the first and last cells lie on the first and last pixels */
} HeatMaps;

static gboolean
read_heat_shape (const TpuProbe *probe, TpuMapShape *map)
{
  for (guint i = 0; i < 2; i++) {
    *map = tpu_probe_read_map (probe, 0, probe->planar != (i > 0));
    if (tpu_probe_covers_input (probe, (TpuSize){ map->width, map->height }))
      return map->channels > 0;
  }
  return FALSE;
}

/* Whether the maps look more like a pose's than a segmentation's, when nothing says which they are.
 */
static gboolean
looks_like_heat (TpuProbe *probe, const TpuMapShape *map)
{
  const guint count = map->channels;
  const gboolean is_upright = 3 * probe->height == 4 * probe->width && count > 1;
  gfloat sum = 0;
  TpuTable sample;

  if (probe->n_labels > 1 || tpu_probe_is_called (probe, 0, "seg|mask|logit") ||
      !(count == TPU_COCO_KEYPOINTS || is_upright) || probe->width != 4 * map->width ||
      !tpu_probe_sample (probe, 0, count, map->planar, &sample))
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
  guint count;

  if (probe->outputs->len == 0 || (probe->outputs->len > 1 && !probe->named) ||
      !read_heat_shape (probe, &self->map))
    return FALSE;
  count = self->map.channels;
  if (!probe->named && facts->task != TPU_TASK_POSE && facts->n_keypoints != count &&
      !tpu_probe_is_called (probe, 0, "heatmap") && !looks_like_heat (probe, &self->map))
    return FALSE;
  if (!plan->activation && tpu_probe_exceeds (probe, 0, LEAST_HEAT, INFINITY))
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
find_peak (const TpuMapShape *map, const gfloat *cells)
{
  guint best = 0, x, y;
  TpuKeypoint point;

  for (guint i = 1; i < map->width * map->height; i++)
    best = cells[i] > cells[best] ? i : best;
  x = best % map->width;
  y = best / map->width;
  point = (TpuKeypoint){ NULL, x, y, isnan (cells[best]) ? 0 : cells[best] };
  if (x > 0 && x + 1 < map->width)
    point.x += find_offset (cells[best - 1], cells[best], cells[best + 1]);
  if (y > 0 && y + 1 < map->height)
    point.y += find_offset (cells[best - map->width], cells[best], cells[best + map->width]);
  return point;
}

static void
decode_heat (TpuDecoding *decoding, gconstpointer state)
{
  const HeatMaps *self = state;
  const guint count = decoding->plan->n_keypoints, end = self->spans_corners;
  const TpuTable table = tpu_table_of (decoding->outputs[0], count, self->map.planar);
  g_autofree TpuKeypoint *points = g_new (TpuKeypoint, count);
  g_autofree gfloat *cells = g_new (gfloat, table.rows);

  for (guint i = 0; i < count; i++) {
    tpu_table_read (&table, 0, table.rows, i, cells);
    points[i] = find_peak (&self->map, cells);
    points[i].x *= (gfloat) (decoding->results->width - end) / (self->map.width - end);
    points[i].y *= (gfloat) (decoding->results->height - end) / (self->map.height - end);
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
  tpu_plan_normalise_as_imagenet (plan);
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
