/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-mock-spot.h"

#include <string.h>

void
mock_find_spot (const guint8 *pixels, gint width, gint height, gfloat *row)
{
  static const gfloat face[5][2] = {
    { 0.35f, 0.45f }, { 0.65f, 0.45f }, { 0.5f, 0.65f }, { 0.4f, 0.8f }, { 0.6f, 0.8f },
  };
  gint left = width, top = height, right = 0, bottom = 0;

  for (gint y = 0; y < height; y++) {
    for (gint x = 0; x < width; x++, pixels += 3) {
      if (pixels[0] + pixels[1] + pixels[2] <= 3 * MOCK_BRIGHT)
        continue;
      left = MIN (left, x);
      top = MIN (top, y);
      right = MAX (right, x + 1);
      bottom = y + 1;
    }
  }
  memset (row, 0, MOCK_SPOT_COLUMNS * sizeof *row);
  if (bottom == 0)
    return;
  /* Half a turn leaves the box where it is, and gives it corners. */
  memcpy (row, (gfloat[]){ left, top, right, bottom, 0.9f, G_PI }, 6 * sizeof *row);
  for (guint i = 0; i < G_N_ELEMENTS (face); i++) {
    row[6 + 3 * i] = left + face[i][0] * (right - left);
    row[7 + 3 * i] = top + face[i][1] * (bottom - top);
    row[8 + 3 * i] = 1;
  }
}
