/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-agreement.h"

#include "feed/tpu-values.h"

#include <math.h>

/* A device may be this many times as far from the CPU as the worst nudge moved the CPU. Other
 * kernels round with a bias that no nudge shows: LiteRT's own two sets are nearly four such moves
 * apart on an int8 YOLOv8n. */
#define NUDGE_FACTOR 5
#define FREE_STEPS 2

typedef struct {
  gdouble slack;    /* so much of each value's difference is not counted */
  gdouble relative; /* of the channel's own size */
  gboolean counts;  /* the values are such as indexes, so they are either equal or not */
} Tolerance;

/* Sums of squares over one channel. */
typedef struct {
  gdouble size, difference, moves[TPU_N_NUDGES];
} Channel;

static Tolerance
choose_tolerance (const TpuLayer *layer, gboolean is_fp32)
{
  if (tpu_layer_is_quantised (layer))
    return (Tolerance){ (FREE_STEPS + 0.01) * layer->scale, .relative = 0.02 };
  /* A tenth in the root of the squares is one value in a hundred. */
  if (!tpu_data_type_is_float (layer->type))
    return (Tolerance){ .relative = 0.1, .counts = TRUE };
  if (is_fp32 && layer->type != TPU_TYPE_FLOAT16)
    return (Tolerance){ 1e-5, .relative = 0.001 };
  return (Tolerance){ 1e-3, .relative = 0.02 };
}

/* The channels lie along the shortest axis, if there are two axes or more. Each is judged by
 * itself, so that a box's pixels do not drown a score. */
static gsize
find_channels (const TpuShape *shape, gsize *stride)
{
  gsize count = G_MAXSIZE, after = 1;

  *stride = 1;
  for (guint i = shape->rank; i-- > 0; after *= shape->dims[i]) {
    if (shape->dims[i] > 1 && (gsize) shape->dims[i] < count) {
      count = shape->dims[i];
      *stride = after;
    }
  }
  return count < after ? count : 1;
}

static gdouble
get_distance (gdouble a, gdouble b)
{
  if (a == b || (isnan (a) && isnan (b)))
    return 0;
  return isfinite (a - b) ? fabs (a - b) : INFINITY;
}

/* A float layer may hold values that were quantised inside the model. Its step then shows as the
 * least that any value moves, and in other layers that is next to nothing. */
static gdouble
find_step (const TpuExpectation *expected, gsize count)
{
  const TpuLayer *layer = &expected->exact->layer;
  gdouble step = INFINITY;

  for (gsize at = 0; at < count; at++) {
    gdouble exact = tpu_values_get (expected->exact, layer, at);

    for (guint i = 0; i < TPU_N_NUDGES; i++) {
      gdouble move = get_distance (exact, tpu_values_get (expected->nudged[i], layer, at));

      step = move > 0 ? MIN (step, move) : step;
    }
  }
  return isfinite (step) ? step : 0;
}

static gdouble
square (const Tolerance *tolerance, gdouble distance)
{
  return tolerance->counts ? distance > 0 : distance * distance;
}

static gdouble
get_share (const Channel *channel, const Tolerance *tolerance)
{
  gdouble move = 0, allowed;

  for (guint i = 0; i < TPU_N_NUDGES; i++)
    move = MAX (move, channel->moves[i]);
  allowed = tolerance->relative * sqrt (channel->size) + NUDGE_FACTOR * sqrt (move);
  if (channel->difference == 0 || isinf (allowed))
    return 0;
  return allowed > 0 ? sqrt (channel->difference) / allowed : INFINITY;
}

TpuDifference
tpu_agreement_measure (const TpuExpectation *expected, const TpuTensor *actual, gboolean is_fp32)
{
  /* Servers do not tell a layer's scale, so @actual is read with the CPU's too. */
  const TpuLayer *layer = &expected->exact->layer;
  gsize count = expected->exact->size / tpu_data_type_size (layer->type), stride;
  gsize n_channels = find_channels (&layer->shape, &stride);
  gboolean has_shape = tpu_shape_equal (&layer->shape, &actual->layer.shape), is_steady = TRUE;
  g_autofree Channel *channels = g_new0 (Channel, n_channels);
  Tolerance tolerance = choose_tolerance (layer, is_fp32);
  TpuDifference difference = { 0 };

  /* Where a nudge changes how many things the CPU finds, no value has a known partner. */
  for (guint i = 0; i < TPU_N_NUDGES; i++)
    is_steady &= tpu_shape_equal (&layer->shape, &expected->nudged[i]->layer.shape);
  if (!is_steady)
    return difference;
  if (!has_shape)
    return (TpuDifference){ INFINITY, INFINITY };

  if (tpu_data_type_is_float (layer->type))
    tolerance.slack += FREE_STEPS * find_step (expected, count);
  for (gsize at = 0; at < count; at++) {
    Channel *channel = &channels[at / stride % n_channels];
    gdouble exact = tpu_values_get (expected->exact, layer, at);
    gdouble distance = get_distance (exact, tpu_values_get (actual, layer, at));

    difference.largest = MAX (difference.largest, distance);
    channel->size += tolerance.counts ? 1 : isfinite (exact) ? exact * exact : 0;
    channel->difference += square (&tolerance, MAX (distance - tolerance.slack, 0));
    for (guint i = 0; i < TPU_N_NUDGES; i++)
      channel->moves[i] += square (
          &tolerance, get_distance (exact, tpu_values_get (expected->nudged[i], layer, at)));
  }
  for (gsize i = 0; i < n_channels; i++)
    difference.share = MAX (difference.share, get_share (&channels[i], &tolerance));
  return difference;
}
