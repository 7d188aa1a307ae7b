/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-stillness.h"

#include <math.h>

/* In sizes of the object: how far it may stray while it comes to rest, and once it has. */
#define STOPPING_RADIUS 0.2f
#define RESTING_RADIUS 0.3f
/* A box that shares less than this with the spot is no longer a part of the same object there. */
#define LEAST_OVERLAP 0.2f

/* Something that covers an object moves one edge of its box, while moving off moves both. */
static gfloat
get_sure_shift (gfloat from, gfloat from_size, gfloat to, gfloat to_size)
{
  return MIN (fabsf (to - from), fabsf (to + to_size - from - from_size));
}

static gboolean
is_off_spot (const TpuStillness *stillness, const TpuBox *box)
{
  const TpuBox *spot = &stillness->spot;
  const gfloat size = sqrtf (spot->width * spot->height);

  if (!stillness->is_stationary)
    return hypotf (box->x - spot->x + (box->width - spot->width) / 2,
                   box->y - spot->y + (box->height - spot->height) / 2) > STOPPING_RADIUS * size;
  return hypotf (get_sure_shift (spot->x, spot->width, box->x, box->width),
                 get_sure_shift (spot->y, spot->height, box->y, box->height)) >
             RESTING_RADIUS * size ||
         tpu_box_overlap (spot, box) < LEAST_OVERLAP;
}

void
tpu_stillness_update (TpuStillness *stillness, const TpuBox *box, gint64 time, gint64 wait)
{
  const gboolean is_off = is_off_spot (stillness, box);

  if (stillness->spot.width == 0 || (is_off && stillness->was_off)) {
    *stillness = (TpuStillness){ .spot = *box, .since = time };
    return;
  }
  stillness->was_off = is_off;
  stillness->is_stationary |= !is_off && time - stillness->since >= wait;
}
