/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-kalman.h"

#include <math.h>

/* No motion is trusted for longer, in seconds. */
#define HORIZON 3.f

/* Standard deviations, in sizes of the box and in seconds. */
typedef struct {
  gfloat sighting;     /* of the detector's error */
  gfloat wander;       /* of the value, after a second */
  gfloat acceleration; /* of the rate, after a second */
  gfloat first_rate;
} Noise;

static const Noise place_noise = { 0.06f, 0.1f, 0.5f, 2.f };
static const Noise size_noise = { 0.1f, 0.2f, 0.1f, 0.2f };

static inline gfloat
square (gfloat value)
{
  return value * value;
}

static gfloat
get_size (gfloat width, gfloat height)
{
  return sqrtf (MAX (width * height, 1));
}

static TpuKalmanAxis
start_axis (gfloat value, const Noise *noise, gfloat size)
{
  return (TpuKalmanAxis){ value, 0, square (noise->sighting * size), 0,
                          square (noise->first_rate * size) };
}

void
tpu_kalman_init (TpuKalman *filter, const TpuBox *box)
{
  gfloat size = get_size (box->width, box->height);

  filter->x = start_axis (box->x + box->width / 2, &place_noise, size);
  filter->y = start_axis (box->y + box->height / 2, &place_noise, size);
  filter->width = start_axis (box->width, &size_noise, size);
  filter->height = start_axis (box->height, &size_noise, size);
}

static inline TpuKalmanAxis
advance (const TpuKalmanAxis *axis, const Noise *noise, gfloat size, gfloat t)
{
  gfloat push = square (noise->acceleration * size) * t;

  return (TpuKalmanAxis){
    axis->value + axis->rate * t,
    axis->rate,
    axis->variance + t * (2 * axis->covariance + t * (axis->rate_variance + push / 3) +
                          square (noise->wander * size)),
    axis->covariance + t * (axis->rate_variance + push / 2),
    axis->rate_variance + push,
  };
}

static inline void
correct (TpuKalmanAxis *axis, const Noise *noise, gfloat size, gfloat t, gfloat seen)
{
  TpuKalmanAxis ahead = advance (axis, noise, size, t);
  gfloat total = ahead.variance + square (noise->sighting * size);
  gfloat gain = ahead.variance / total, rate_gain = ahead.covariance / total;

  *axis = (TpuKalmanAxis){
    ahead.value + gain * (seen - ahead.value),
    ahead.rate + rate_gain * (seen - ahead.value),
    ahead.variance * (1 - gain),
    ahead.covariance * (1 - gain),
    MAX (ahead.rate_variance - rate_gain * ahead.covariance, 0),
  };
}

void
tpu_kalman_update (TpuKalman *filter, const TpuBox *box, gfloat seconds, gboolean has_swerved)
{
  gfloat size = get_size (box->width, box->height), t = CLAMP (seconds, 1e-4f, HORIZON);
  gfloat x = box->x + box->width / 2, y = box->y + box->height / 2;

  if (has_swerved) {
    filter->x.rate_variance += square ((x - filter->x.value) / t - filter->x.rate);
    filter->y.rate_variance += square ((y - filter->y.value) / t - filter->y.rate);
  }
  correct (&filter->x, &place_noise, size, t, x);
  correct (&filter->y, &place_noise, size, t, y);
  correct (&filter->width, &size_noise, size, t, box->width);
  correct (&filter->height, &size_noise, size, t, box->height);
}

/* A box that shrinks as it goes behind something must not vanish. */
static gfloat
predict_length (const TpuKalmanAxis *axis, gfloat t)
{
  gfloat length = MAX (axis->value, 1);

  return CLAMP (length + axis->rate * t, length * 0.7f, length * 1.5f);
}

TpuBox
tpu_kalman_predict (const TpuKalman *filter, gfloat seconds)
{
  gfloat t = CLAMP (seconds, 0, HORIZON);
  gfloat width = predict_length (&filter->width, t), height = predict_length (&filter->height, t);

  return (TpuBox){ filter->x.value + filter->x.rate * t - width / 2,
                   filter->y.value + filter->y.rate * t - height / 2, width, height };
}

gfloat
tpu_kalman_get_spread (const TpuKalman *filter, gfloat seconds)
{
  gfloat size = get_size (filter->width.value, filter->height.value);
  gfloat t = CLAMP (seconds, 0, HORIZON);

  return sqrtf (MAX (advance (&filter->x, &place_noise, size, t).variance,
                     advance (&filter->y, &place_noise, size, t).variance));
}

static void
scale_axis (TpuKalmanAxis *axis, gfloat scale)
{
  *axis =
      (TpuKalmanAxis){ axis->value * scale, axis->rate * scale, axis->variance * square (scale),
                       axis->covariance * square (scale), axis->rate_variance * square (scale) };
}

void
tpu_kalman_scale (TpuKalman *filter, gfloat scale_x, gfloat scale_y)
{
  scale_axis (&filter->x, scale_x);
  scale_axis (&filter->width, scale_x);
  scale_axis (&filter->y, scale_y);
  scale_axis (&filter->height, scale_y);
}
