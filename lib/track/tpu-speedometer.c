/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-speedometer.h"

#include <string.h>

/* In nanoseconds: how far back the samples reach, and how close they may be. */
#define WINDOW 1000000000
#define SPACING 95000000
/* Where inferences are rare, this many samples are kept however old they are. */
#define FEWEST_SAMPLES 2
/* An edge of a box that is within this many pixels of the frame's may be cut off by it. */
#define BORDER 2

/* The velocities of some stretches, each axis sorted by itself. */
typedef struct {
  gfloat x[TPU_SPEED_SAMPLES / 2], y[TPU_SPEED_SAMPLES / 2];
  guint count;
} Velocities;

static void
insert_sorted (gfloat *values, guint count, gfloat value)
{
  for (; count > 0 && values[count - 1] > value; count--)
    values[count] = values[count - 1];
  values[count] = value;
}

static void
add_velocity (Velocities *all, TpuPoint from, TpuPoint to, gfloat seconds)
{
  insert_sorted (all->x, all->count, (to.x - from.x) / seconds);
  insert_sorted (all->y, all->count++, (to.y - from.y) / seconds);
}

static gboolean
get_median (const Velocities *all, TpuPoint *median)
{
  guint low = (all->count - 1) / 2, high = all->count / 2;

  *median = all->count == 0
                ? (TpuPoint){ 0, 0 }
                : (TpuPoint){ (all->x[low] + all->x[high]) / 2, (all->y[low] + all->y[high]) / 2 };
  return all->count > 0;
}

/* Returns: how far a box has moved along one axis, at @share of its size. An edge that the frame
 * cuts off stays in place, so then the other edge tells. */
static gfloat
get_shift (gfloat from, gfloat from_size, gfloat to, gfloat to_size, guint frame_size, gfloat share)
{
  gboolean is_low_cut = MIN (from, to) < BORDER;
  gboolean is_high_cut = MAX (from + from_size, to + to_size) > (gfloat) frame_size - BORDER;

  if (is_low_cut != is_high_cut)
    share = is_low_cut;
  return to - from + share * (to_size - from_size);
}

void
tpu_speedometer_add (TpuSpeedometer *meter, const TpuTimedBox *sighting, guint width, guint height,
                     const TpuGround *ground, TpuMovement *movement)
{
  TpuTimedBox *samples = meter->samples;
  Velocities in_frame = { 0 }, on_ground = { 0 };
  guint n_old = meter->count == TPU_SPEED_SAMPLES;

  if (meter->count > 0 && sighting->time - samples[meter->count - 1].time < SPACING)
    return;
  while (meter->count - n_old >= FEWEST_SAMPLES && sighting->time - samples[n_old].time > WINDOW)
    n_old++;
  meter->count -= n_old;
  memmove (samples, samples + n_old, meter->count * sizeof *samples);
  samples[meter->count++] = *sighting;

  /* Each sample is in one stretch at most, so a bad one spoils no more than that. */
  for (guint i = 0, j = (meter->count + 1) / 2; j < meter->count; i++, j++) {
    const TpuBox *a = &samples[i].box, *b = &samples[j].box;
    gfloat seconds = (samples[j].time - samples[i].time) * 1e-9f;
    gfloat dx = get_shift (a->x, a->width, b->x, b->width, width, 0.5f);
    TpuPoint foot = { a->x + a->width / 2, a->y + a->height }, from, to;

    add_velocity (&in_frame, (TpuPoint){ 0, 0 },
                  (TpuPoint){ dx, get_shift (a->y, a->height, b->y, b->height, height, 0.5f) },
                  seconds);
    /* Without its feet in view, an object's place on the ground is not known. */
    if (ground && MAX (foot.y, b->y + b->height) <= (gfloat) height - BORDER &&
        tpu_ground_locate (ground, foot, &from) &&
        tpu_ground_locate (ground, (TpuPoint){ foot.x + dx, b->y + b->height }, &to))
      add_velocity (&on_ground, from, to, seconds);
  }
  movement->has_velocity = get_median (&in_frame, &movement->velocity);
  movement->has_ground_velocity = get_median (&on_ground, &movement->ground_velocity);
}

void
tpu_speedometer_scale (TpuSpeedometer *meter, const TpuTransform *scaling)
{
  for (guint i = 0; i < meter->count; i++)
    meter->samples[i].box = tpu_transform_box (scaling, &meter->samples[i].box);
}
