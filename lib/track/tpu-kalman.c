/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-kalman.h"

#include <math.h>

/* No motion is trusted for longer, in seconds. */
#define HORIZON 3.f
/* A box that ends within this share of the frame from its edge is cut off by it. */
#define EDGE 0.005f

/* Standard deviations, in sizes of the box and in seconds. */
#define SIGHTING 0.08f    /* of the detector's error */
#define WANDER 0.08f      /* of the centre, after a second */
#define ACCELERATION 0.3f /* of its rate, after a second */
#define FIRST_RATE 2.f
#define LENGTH_SIGHTING 0.12f
#define LENGTH_WANDER 0.12f

/* About the gains of a filter that has settled. */
#define DRIFT_GAIN 0.25f
#define DRIFT_RATE_GAIN 0.6f

static inline gfloat
square (gfloat value)
{
  return value * value;
}

static TpuStretch
make_stretch (gfloat start, gfloat length, guint room)
{
  return (TpuStretch){ start + length / 2, MAX (length, 1), start <= EDGE * room,
                       start + length >= (1 - EDGE) * room };
}

TpuExtent
tpu_extent_from_box (const TpuBox *box, guint frame_width, guint frame_height)
{
  return (TpuExtent){ make_stretch (box->x, box->width, frame_width),
                      make_stretch (box->y, box->height, frame_height) };
}

void
tpu_kalman_init (TpuKalman *filter, const TpuExtent *seen, gint64 time)
{
  *filter = (TpuKalman){ .time = time,
                         .extent = *seen,
                         .variance = square (SIGHTING),
                         .rate_variance = square (FIRST_RATE),
                         .length_variance = square (LENGTH_SIGHTING) };
}

static gfloat
get_seconds (const TpuKalman *filter, gint64 time)
{
  return CLAMP ((time - filter->time) * 1e-9f, 0, HORIZON);
}

static inline void
advance (TpuKalman *filter, gfloat t)
{
  gfloat push = square (ACCELERATION) * t;

  filter->extent.x.centre += filter->rate.x * t;
  filter->extent.y.centre += filter->rate.y * t;
  filter->variance +=
      t * (2 * filter->covariance + t * (filter->rate_variance + push / 3) + square (WANDER));
  filter->covariance += t * (filter->rate_variance + push / 2);
  filter->rate_variance += push;
  filter->length_variance += t * square (LENGTH_WANDER);
}

/* Moves @stretch towards @seen, whose cuts it takes on. Returns: how far apart their centres were
 */
static inline gfloat
correct (TpuStretch *stretch, TpuStretch seen, gfloat gain, gfloat length_gain)
{
  const TpuStretch ahead = tpu_stretch_complete (*stretch, seen.length);
  gfloat error;

  *stretch = tpu_stretch_complete (seen, ahead.length);
  error = stretch->centre - ahead.centre;
  stretch->centre = ahead.centre + gain * error;
  stretch->length = ahead.length + length_gain * (stretch->length - ahead.length);
  return error;
}

void
tpu_kalman_update (TpuKalman *filter, const TpuExtent *seen, gint64 time, gfloat swerve)
{
  gfloat t = MAX (get_seconds (filter, time), 1e-4f);
  gfloat total, gain, rate_gain, length_gain;

  filter->rate_variance += square (swerve / t);
  advance (filter, t);
  total = filter->variance + square (SIGHTING);
  gain = filter->variance / total;
  rate_gain = filter->covariance / total;
  length_gain = filter->length_variance / (filter->length_variance + square (LENGTH_SIGHTING));

  filter->time = time;
  filter->rate.x += rate_gain * correct (&filter->extent.x, seen->x, gain, length_gain);
  filter->rate.y += rate_gain * correct (&filter->extent.y, seen->y, gain, length_gain);
  filter->rate_variance = MAX (filter->rate_variance - rate_gain * filter->covariance, 0);
  filter->variance = gain * square (SIGHTING);
  filter->covariance = rate_gain * square (SIGHTING);
  filter->length_variance *= 1 - length_gain;
}

void
tpu_kalman_drift (TpuKalman *filter, TpuPoint drift, gint64 time)
{
  /* The new rate holds from @time on, but the state is of the last sighting. */
  gfloat gain = DRIFT_GAIN - DRIFT_RATE_GAIN * get_seconds (filter, time);

  filter->extent.x.centre += gain * drift.x;
  filter->extent.y.centre += gain * drift.y;
  filter->rate.x += DRIFT_RATE_GAIN * drift.x;
  filter->rate.y += DRIFT_RATE_GAIN * drift.y;
}

TpuGuess
tpu_kalman_predict (const TpuKalman *filter, gint64 time)
{
  TpuKalman ahead = *filter;

  advance (&ahead, get_seconds (filter, time));
  return (TpuGuess){ ahead.extent, ahead.variance + square (SIGHTING),
                     ahead.length_variance + square (LENGTH_SIGHTING) };
}

void
tpu_kalman_scale (TpuKalman *filter, gfloat scale_x, gfloat scale_y)
{
  filter->extent.x.centre *= scale_x;
  filter->extent.x.length *= scale_x;
  filter->extent.y.centre *= scale_y;
  filter->extent.y.length *= scale_y;
  filter->rate.x *= scale_x;
  filter->rate.y *= scale_y;
}
