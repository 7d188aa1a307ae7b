/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-plan.h"

#include "model/tpu-presets.h"

#include <string.h>

void
tpu_plan_init (TpuPlan *plan, const TpuFacts *facts, gsize state_size)
{
  *plan = (TpuPlan){
    .convention = { .fit = TPU_FIT_STRETCH, .order = TPU_ORDER_RGB },
    .iou_threshold = 1,
    .top_k = 300,
    .n_classes = facts->n_classes,
    .activation = facts->activation,
    .state = g_malloc0 (state_size),
    .notes = tpu_notes_new (),
  };
  tpu_plan_normalise (plan, 0, 255);
}

void
tpu_plan_clear (TpuPlan *plan)
{
  g_clear_pointer (&plan->state, g_free);
  g_clear_pointer (&plan->anchors, g_array_unref);
  g_clear_pointer (&plan->notes, g_ptr_array_unref);
}

void
tpu_plan_mark_read (TpuPlan *plan, guint layer)
{
  if (plan->unread == 0)
    plan->unread = G_MAXUINT64;
  if (layer < 8 * sizeof plan->unread - 1)
    plan->unread &= ~(G_GUINT64_CONSTANT (1) << layer);
}

void
tpu_plan_normalise (TpuPlan *plan, gfloat mean, gfloat std)
{
  for (guint i = 0; i < 3; i++) {
    plan->convention.mean[i] = mean;
    plan->convention.std[i] = std;
  }
}

void
tpu_plan_normalise_as_imagenet (TpuPlan *plan)
{
  const TpuPreset *imagenet = tpu_preset_get (TPU_PRESET_IMAGENET);

  memcpy (plan->convention.mean, imagenet->mean, sizeof imagenet->mean);
  memcpy (plan->convention.std, imagenet->std, sizeof imagenet->std);
}

static void
note_free (gpointer data)
{
  g_free (((TpuNote *) data)->text);
  g_free (data);
}

GPtrArray *
tpu_notes_new (void)
{
  return g_ptr_array_new_with_free_func (note_free);
}

void
tpu_notes_add (GPtrArray *notes, gboolean warning, const gchar *format, ...)
{
  TpuNote *note = g_new (TpuNote, 1);
  va_list args;

  va_start (args, format);
  *note = (TpuNote){ warning, g_strdup_vprintf (format, args) };
  va_end (args);
  g_ptr_array_add (notes, note);
}
