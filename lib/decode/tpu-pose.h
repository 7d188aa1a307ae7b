/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Models that are shown one face, hand or body, and give its points but no box. */

#pragma once

#include "tpu-decoding.h"

G_BEGIN_DECLS

/* Sets what all such models share, for one with @n_keypoints. */
void tpu_pose_plan (TpuPlan *plan, guint n_keypoints);

/**
 * tpu_pose_add:
 * @points: as many as the plan has, in pixels of the input. A score is NAN if the model gives none.
 * @score: that of the whole; or NAN for the mean of the points', where the model gives a pose
 *   whether or not anyone is there
 *
 * Adds an object with @points, in a box around the confident ones.
 *
 * Returns: (transfer none) (nullable): that object, unless it is under the threshold or unwanted
 */
TpuObject *tpu_pose_add (TpuDecoding *decoding, const TpuKeypoint *points, gfloat score);

G_END_DECLS
