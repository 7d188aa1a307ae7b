/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What tpuconvert tells the next tpuinfer about a frame. */

#pragma once

#include "regions/tpu-region-settings.h"
#include "regions/tpu-view.h"

G_BEGIN_DECLS

/* What the user asked for, and the tensors if they have been made ahead. */
typedef struct {
  TpuInputSettings settings;
  TpuTurn turn;
  gboolean is_turn_given;     /* by the user; otherwise each element finds it from the tags */
  TpuRegionSettings *regions; /* (owned) (nullable): NULL for the whole frame and no zones */
  GPtrArray *tensors;         /* (owned) (nullable): TpuTensor */
  GArray *views;              /* (owned) (nullable): the TpuView that each was made from */
} TpuFramePlan;

static inline TpuRegionMode
tpu_frame_plan_get_mode (const TpuFramePlan *plan)
{
  return plan->regions ? plan->regions->options.mode : TPU_REGIONS_FRAME;
}

/* Returns: a copy of @plan with references of its own */
TpuFramePlan tpu_frame_plan_copy (const TpuFramePlan *plan);
void tpu_frame_plan_clear (TpuFramePlan *plan);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TpuFramePlan, tpu_frame_plan_clear)

G_END_DECLS
