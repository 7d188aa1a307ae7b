/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-frame-plan.h"

TpuFramePlan
tpu_frame_plan_copy (const TpuFramePlan *plan)
{
  if (plan->regions)
    tpu_region_settings_ref (plan->regions);
  if (plan->tensors)
    g_ptr_array_ref (plan->tensors);
  if (plan->views)
    g_array_ref (plan->views);
  return *plan;
}

void
tpu_frame_plan_clear (TpuFramePlan *plan)
{
  g_clear_pointer (&plan->regions, tpu_region_settings_unref);
  g_clear_pointer (&plan->tensors, g_ptr_array_unref);
  g_clear_pointer (&plan->views, g_array_unref);
}
