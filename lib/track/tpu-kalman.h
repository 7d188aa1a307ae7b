/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A box that moves at a steady rate: a Kalman filter in continuous time, so that frames may come at
 * any intervals. Its noise is in proportion to the box, so it suits any frame size. The state stays
 * at the last sighting; looking ahead changes nothing. Times are nanoseconds. */

#pragma once

#include "result/tpu-results.h"

G_BEGIN_DECLS

/* Where a box lies along one axis. */
typedef struct {
  gfloat centre, length;
  /* Whether the frame's edge cuts off either end, so that the object may be longer. */
  gboolean is_cut_before, is_cut_after;
} TpuStretch;

typedef struct {
  TpuStretch x, y;
} TpuExtent;

TpuExtent tpu_extent_from_box (const TpuBox *box, guint frame_width, guint frame_height);

static inline TpuBox
tpu_extent_to_box (const TpuExtent *extent)
{
  return (TpuBox){ extent->x.centre - extent->x.length / 2, extent->y.centre - extent->y.length / 2,
                   extent->x.length, extent->y.length };
}

/* Returns: @stretch, made as long as @length where it is cut off and shorter */
static inline TpuStretch
tpu_stretch_complete (TpuStretch stretch, gfloat length)
{
  if ((stretch.is_cut_before || stretch.is_cut_after) && length > stretch.length) {
    stretch.centre +=
        (stretch.is_cut_after - stretch.is_cut_before) * (length - stretch.length) / 2;
    stretch.length = length;
  }
  return stretch;
}

typedef struct {
  gint64 time;
  TpuExtent extent;
  TpuPoint rate; /* of the centre, in pixels a second */
  /* These are in sizes of the box, and hold for both axes. */
  gfloat variance, covariance, rate_variance;
  gfloat length_variance;
} TpuKalman;

/* Where the next sighting should be. */
typedef struct {
  TpuExtent extent;
  /* Of that sighting, in sizes of the box. */
  gfloat variance, length_variance;
} TpuGuess;

void tpu_kalman_init (TpuKalman *filter, const TpuExtent *seen, gint64 time);

/* @swerve is 0, or how many sizes of the box @seen is off its course; the rate so far then counts
 * for little. */
void tpu_kalman_update (TpuKalman *filter, const TpuExtent *seen, gint64 time, gfloat swerve);

/* Gives a box that was not seen at @time the correction that the others got from the @drift of the
 * picture. */
void tpu_kalman_drift (TpuKalman *filter, TpuPoint drift, gint64 time);

TpuGuess tpu_kalman_predict (const TpuKalman *filter, gint64 time);

/* Follows the frame to another size. */
void tpu_kalman_scale (TpuKalman *filter, gfloat scale_x, gfloat scale_y);

G_END_DECLS
