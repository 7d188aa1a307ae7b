/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The mock's detector that looks at the whole picture, and finds what is bright in it. */

#pragma once

#include <glib.h>

/* Corners in pixels, a score, an angle, and the five keypoints of a face with their scores. */
#define MOCK_SPOT_COLUMNS 21

/* A pixel is bright if the mean of its channels is above this. */
#define MOCK_BRIGHT 110

/* Sets @row to the box around the bright @pixels, which are packed RGB. Without any, it is zeros.
 */
void mock_find_spot (const guint8 *pixels, gint width, gint height, gfloat *row);
