/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpupreparer.h"

GstTpuPreparer *
gst_tpu_preparer_new (TpuVisionModel *model)
{
  GstTpuPreparer preparer = { tpu_vision_model_ref (model), tpu_chooser_new (),
                              tpu_tensor_pool_new () };

  return g_memdup2 (&preparer, sizeof preparer);
}

void
gst_tpu_preparer_free (GstTpuPreparer *preparer)
{
  tpu_vision_model_unref (preparer->model);
  tpu_chooser_free (preparer->chooser);
  tpu_tensor_pool_unref (preparer->pool);
  g_free (preparer);
}

gboolean
gst_tpu_preparer_run (GstTpuPreparer *preparer, TpuFrame *frame, TpuFramePlan *plan, GError **error)
{
  g_autoptr (TpuRegionSet) chosen =
      tpu_frame_choose (frame, preparer->chooser, preparer->model->decoder, TRUE);

  plan->views = tpu_frame_get_views (frame, chosen, preparer->model->decoder);
  plan->tensors = tpu_frame_convert (
      frame, plan->views, tpu_decoder_get_input (preparer->model->decoder), preparer->pool, error);
  return plan->tensors != NULL;
}
