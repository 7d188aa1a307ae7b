/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-preparer.h"

#include "tpu-vision-model.h"

TpuPreparer *
tpu_preparer_new (const gchar *model, const gchar *description, const gchar *trusted_key,
                  const gchar *key_file, GError **error)
{
  TpuPreparer preparer;

  preparer.decoder = tpu_vision_model_read_input (model, description, trusted_key, key_file,
                                                  &preparer.name, error);
  if (!preparer.decoder)
    return NULL;
  preparer.chooser = tpu_chooser_new ();
  preparer.pool = tpu_tensor_pool_new ();
  return g_memdup2 (&preparer, sizeof preparer);
}

void
tpu_preparer_free (TpuPreparer *preparer)
{
  tpu_decoder_free (preparer->decoder);
  tpu_chooser_free (preparer->chooser);
  tpu_tensor_pool_unref (preparer->pool);
  g_free (preparer);
}

gboolean
tpu_preparer_run (TpuPreparer *preparer, TpuFrame *frame, TpuFramePlan *plan, GError **error)
{
  g_autoptr (TpuRegionSet) choice =
      tpu_frame_choose (frame, preparer->chooser, preparer->decoder, TRUE);

  plan->views = tpu_frame_get_views (frame, choice, preparer->decoder);
  plan->tensors = tpu_frame_convert (frame, plan->views, tpu_decoder_get_input (preparer->decoder),
                                     preparer->pool, error);
  return plan->tensors != NULL;
}
