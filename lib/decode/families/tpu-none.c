/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* For an application that decodes the tensors itself. */

#include "decode/tpu-family.h"

static gboolean
match (TpuProbe *probe, TpuPlan *plan)
{
  plan->convention.varies = TRUE;
  if (probe->facts->ultralytics) {
    plan->convention.fit = probe->facts->transformer ? TPU_FIT_STRETCH : TPU_FIT_LETTERBOX;
    plan->convention.pad = 114;
  }
  return probe->named;
}

const TpuFamily tpu_family_none = {
  .name = "none",
  .about = "No decoding, for use with attach-tensors",
  .flags = TPU_FAMILY_RAW | TPU_FAMILY_CLASSLESS,
  .match = match,
};
