/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Takes single pictures through the elements of a TpuPlayer, many at once, and without the changes
 * of state that a video needs. No video may play while a stage exists. */

#pragma once

#include "tpu-player-elements.h"

G_BEGIN_DECLS

typedef struct _TpuStillStage TpuStillStage;

/* @elements must be stopped, and outlive the stage. Returns: (transfer full) */
TpuStillStage *tpu_still_stage_new (TpuPlayerElements *elements);

/* No thread may be in the calls below. The elements are left stopped. */
void tpu_still_stage_free (TpuStillStage *stage);

/* These two block, and are safe from any thread. A picture is RGB, and has a GstVideoMeta. A
 * failure is a TPU_ERROR_READ, since other pictures may still work. Returns: (transfer full)
 * (nullable): @picture with its results, and then with them drawn on it */
GstBuffer *tpu_still_stage_infer (TpuStillStage *stage, GstBuffer *picture, GError **error);
/* Takes @picture. */
GstBuffer *tpu_still_stage_draw (TpuStillStage *stage, GstBuffer *picture, GError **error);

G_END_DECLS
