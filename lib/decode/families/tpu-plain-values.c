/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Plain numbers: an age, the angles of a head, or whatever each of a model's heads gives. */

#include "decode/tpu-family.h"
#include "decode/tpu-values.h"

static gboolean
match (TpuProbe *probe, TpuPlan *plan)
{
  for (guint i = 0; i < probe->outputs->len; i++) {
    if (!probe->named &&
        (!tpu_probe_is_vector (probe, i) || tpu_probe_size (probe, i) > TPU_MAX_VALUES))
      return FALSE;
    if (!tpu_probe_allows (probe, tpu_probe_size (probe, i), TPU_MAX_VALUES, "values in a layer"))
      return FALSE;
  }
  plan->fallback = plan->convention.varies = TRUE;
  if (!probe->named)
    tpu_notes_add (plan->notes, FALSE,
                   "Nothing tells what the outputs mean, so they are reported as plain values. For "
                   "classes, set labels or decoder=classification, and choose one layer with "
                   "outputs=.");
  /* Labels show that the user expects classes. */
  return probe->outputs->len > 0 && (probe->named || probe->n_labels == 0);
}

static void
decode (TpuDecoding *decoding, gconstpointer state)
{
  for (guint i = 0; i < decoding->n_outputs; i++)
    tpu_values_add (decoding, i, &decoding->results->attributes);
}

const TpuFamily tpu_family_values = {
  .name = "values",
  .about = "Regressors, and models with several heads: each layer's plain numbers",
  .tasks = TPU_TASK_OTHER,
  .flags = TPU_FAMILY_WHOLE_PICTURE | TPU_FAMILY_CLASSLESS,
  .match = match,
  .decode = decode,
};
