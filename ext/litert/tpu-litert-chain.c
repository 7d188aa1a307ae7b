/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-litert-chain.h"

/* LiteRT asks for the delegates on the thread that compiles. */
static _Thread_local TfLiteDelegate *offered_delegate, *offered_counter;

static void
keep_delegate (gpointer delegate)
{
}

static gint
offer (TfLiteDelegate *delegate, gpointer *wrapper)
{
  *wrapper = NULL;
  return delegate ? tpu_litert.WrapDelegate (delegate, keep_delegate, wrapper) : LITERT_OK;
}

static gint
offer_delegate (gpointer runtime, LiteRtEnvironment *environment, LiteRtAccelerator *accelerator,
                LiteRtOptions *options, gpointer *wrapper)
{
  return offer (offered_delegate, wrapper);
}

static gint
offer_counter (gpointer runtime, LiteRtEnvironment *environment, LiteRtAccelerator *accelerator,
               LiteRtOptions *options, gpointer *wrapper)
{
  return offer (offered_counter, wrapper);
}

/* Each link of the chain is registered as the CPU's accelerator, so that LiteRT applies it to every
 * model. */
static gboolean
append (LiteRtEnvironment *chain, LiteRtDelegateFunc func)
{
  const LiteRtAcceleratorTable *cpu = *tpu_litert.xnnpack;
  LiteRtAccelerator *accelerator;

  return tpu_litert.CreateAccelerator (&accelerator) == LITERT_OK &&
         tpu_litert.SetAcceleratorGetName (accelerator, cpu->get_name) == LITERT_OK &&
         tpu_litert.SetAcceleratorGetHardwareSupport (accelerator, cpu->get_hardware) ==
             LITERT_OK &&
         tpu_litert.SetDelegateFunction (accelerator, func) == LITERT_OK &&
         tpu_litert.RegisterAccelerator (chain, accelerator, NULL, NULL) == LITERT_OK;
}

LiteRtEnvironment *
tpu_litert_chain_new (const gchar *gpu_folder, GError **error)
{
  LiteRtEnvironment *chain;

  if (tpu_litert.has_accelerator_calls && (*tpu_litert.xnnpack)->major_version == 1 &&
      (chain = tpu_litert_create_environment (gpu_folder ? LITERT_HARDWARE_GPU : 0, gpu_folder,
                                              NULL)) &&
      append (chain, offer_delegate) && append (chain, offer_counter) &&
      append (chain, (*tpu_litert.xnnpack)->create_delegate))
    return chain;
  g_set_error (error, TPU_ERROR, TPU_ERROR_BACKEND,
               "This LiteRT lacks the calls for a GPU or a delegate. Install the package "
               "gst-tpu-backend-litert, or run scripts/setup, and unset GST_TPU_LITERT_LIBRARY.");
  return NULL;
}

LiteRtCompiled *
tpu_litert_chain_compile (LiteRtEnvironment *chain, LiteRtModel *model, LiteRtOptions *options,
                          TfLiteDelegate *delegate, TfLiteDelegate *counter)
{
  LiteRtCompiled *compiled = NULL;

  offered_delegate = delegate;
  offered_counter = counter;
  return tpu_litert.CreateCompiledModel (chain, model, options, &compiled) == LITERT_OK ? compiled
                                                                                        : NULL;
}
