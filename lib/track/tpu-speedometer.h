/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Measures how fast one object has moved over the last second, in the frame and on the ground. It
 * takes the median of several stretches, so one bad box does not show. */

#pragma once

#include "tpu-ground.h"

#include "result/tpu-results.h"

G_BEGIN_DECLS

#define TPU_SPEED_SAMPLES 10

typedef struct {
  TpuBox box;
  gint64 time;
} TpuTimedBox;

/* Starts zeroed. */
typedef struct {
  TpuTimedBox samples[TPU_SPEED_SAMPLES]; /* oldest first */
  guint count;
} TpuSpeedometer;

/* Takes in a later @sighting in a frame of this size, and updates the velocities of @movement.
 * @ground is nullable. */
void tpu_speedometer_add (TpuSpeedometer *meter, const TpuTimedBox *sighting, guint width,
                          guint height, const TpuGround *ground, TpuMovement *movement);

/* Follows the frame to another size. */
void tpu_speedometer_scale (TpuSpeedometer *meter, const TpuTransform *scaling);

G_END_DECLS
