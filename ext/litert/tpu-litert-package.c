/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-litert-package.h"

#include "formats/tflite/tpu-tflite-tensor.h"

static gint
package_prepare (gpointer user_data, gsize n_inputs, const LiteRtLayout *inputs, gsize n_outputs,
                 LiteRtLayout *outputs)
{
  const GArray *layers = ((TpuLiteRtPackage *) user_data)->signature->outputs;

  for (guint i = 0; i < MIN (n_outputs, layers->len); i++)
    outputs[i] = tpu_litert_make_layout (&g_array_index (layers, TpuLayer, i).shape);
  return LITERT_OK;
}

/* The operators before the package may have given its inputs other sizes than the file says. */
static gboolean
get_memory (const GArray *layers, LiteRtBuffer *const *buffers, gsize count, gpointer *memory,
            GError **error)
{
  for (guint i = 0; i < layers->len; i++) {
    const TpuLayer *layer = &g_array_index (layers, TpuLayer, i);
    gsize size = 0, wanted;

    if (i < count && !tpu_litert_get_memory (buffers[i], &memory[i], &size, error))
      return FALSE;
    if (!tpu_tflite_get_size (layer->type, &layer->shape, &wanted) || size != wanted) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                   "The graph gives %" G_GSIZE_FORMAT " bytes to its package's layer '%s', which "
                   "has %" G_GSIZE_FORMAT ". Compile the model again, with fixed sizes.",
                   size, layer->name, wanted);
      return FALSE;
    }
  }
  return TRUE;
}

static gint
package_run (gpointer user_data, gsize n_inputs, LiteRtBuffer *const *inputs, gsize n_outputs,
             LiteRtBuffer **outputs)
{
  TpuLiteRtPackage *package = user_data;
  const TpuSignature *signature = package->signature;
  g_autofree gpointer *from = g_new (gpointer, signature->inputs->len);
  g_autofree gpointer *to = g_new (gpointer, signature->outputs->len);

  if (package->run && !package->error &&
      get_memory (signature->inputs, inputs, n_inputs, from, &package->error) &&
      get_memory (signature->outputs, outputs, n_outputs, to, &package->error))
    tpu_host->run_package (package->run, from, to, &package->error);
  return LITERT_OK;
}

const LiteRtKernel tpu_litert_package_kernel = { tpu_litert_kernel_init, package_prepare,
                                                 package_run, tpu_litert_kernel_destroy };
