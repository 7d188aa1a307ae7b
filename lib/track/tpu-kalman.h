/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A box that moves and grows at a steady rate: a Kalman filter in continuous time, so that frames
 * may come at any intervals. Its noise is in proportion to the box, so it suits any frame size. The
 * state stays at the last sighting; looking ahead changes nothing. */

#pragma once

#include "result/tpu-results.h"

G_BEGIN_DECLS

/* The four measures of a box do not affect each other, so each has a filter of two states. */
typedef struct {
  gfloat value, rate;
  gfloat variance, covariance, rate_variance;
} TpuKalmanAxis;

typedef struct {
  TpuKalmanAxis x, y; /* of the centre */
  TpuKalmanAxis width, height;
} TpuKalman;

void tpu_kalman_init (TpuKalman *filter, const TpuBox *box);

/* Takes in @box, seen @seconds after the last. With @has_swerved, the rates so far count for
 * little. */
void tpu_kalman_update (TpuKalman *filter, const TpuBox *box, gfloat seconds, gboolean has_swerved);

/* Returns: where the box is @seconds after it was last seen */
TpuBox tpu_kalman_predict (const TpuKalman *filter, gfloat seconds);

/* Returns: the standard deviation of that box's centre, in pixels */
gfloat tpu_kalman_get_spread (const TpuKalman *filter, gfloat seconds);

/* Follows the frame to another size. */
void tpu_kalman_scale (TpuKalman *filter, gfloat scale_x, gfloat scale_y);

G_END_DECLS
