/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Where one object is believed to be, from its last three boxes. One bad box does not move that
 * point, so it cannot make the object cross a line or enter a zone. */

#pragma once

#include "tpu-speedometer.h"

#include "result/tpu-zones.h"

G_BEGIN_DECLS

/* Starts zeroed. */
typedef struct {
  TpuTimedBox latest[3]; /* newest first */
  guint n_latest;
  TpuPoint point; /* where the object's anchor is believed to be */
} TpuCourse;

/* Takes in a later @sighting. Returns: whether the course starts there, as it does at the first
 * sighting, and again if the first proves to have been a bad box */
gboolean tpu_course_add (TpuCourse *course, const TpuTimedBox *sighting, TpuBoxPoint anchor);

/* Whether there have been only two boxes, of which one may be bad. The third tells which. */
gboolean tpu_course_is_in_doubt (const TpuCourse *course);

/* No later box can confirm the last one. This moves the point to that box if it goes on the way
 * that the object was going, or is the second of two that are alike. */
void tpu_course_finish (TpuCourse *course, TpuBoxPoint anchor);

/* Follows the frame to another size. */
void tpu_course_scale (TpuCourse *course, const TpuTransform *scaling);

G_END_DECLS
