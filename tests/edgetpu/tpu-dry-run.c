/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-dry-run.h"

#include "formats/tflite/tpu-tflite-tensor.h"
#include "tpu-coral-binding.h"

#include <math.h>

#define MAX_MEMORY (1 << 20)

static gsize
measure_layers (const GArray *layers)
{
  gsize total = 0;

  for (guint i = 0; i < layers->len; i++) {
    const TpuCoralLayer *layer = &g_array_index (layers, TpuCoralLayer, i);

    g_assert_true (g_utf8_validate (layer->layer.name, -1, NULL) && isfinite (layer->layer.scale));
    g_assert_cmpuint (layer->actual_size, <=, layer->layer.padded_size);
    total += layer->layer.padded_size;
  }
  return total;
}

static gsize
measure (const TpuCoralExecutable *executable)
{
  return executable ? measure_layers (executable->inputs) + measure_layers (executable->outputs) +
                          executable->scratch_size
                    : 0;
}

/* Returns: (transfer full): zeroes for tensor @index, with no byte to spare */
static gpointer
tensor_new (const GArray *layers, guint index, gsize *size)
{
  const TpuLayer *layer = &g_array_index (layers, TpuLayer, index);

  g_assert_true (tpu_tflite_get_size (layer->type, &layer->shape, size));
  return g_malloc0 (*size);
}

static void
transfer_all (const GArray *transfers)
{
  for (guint i = 0; transfers && i < transfers->len; i++) {
    const TpuCoralTransfer *transfer = &g_array_index (transfers, TpuCoralTransfer, i);

    if (transfer->step->size > 0 && transfer->step->is_read)
      memset (transfer->data, 0xff, transfer->step->size);
    else
      g_free (g_memdup2 (transfer->data, transfer->step->size));
  }
}

static void
run (const TpuCoralBinding *binding)
{
  g_autoptr (TpuCoralProgram) program = tpu_coral_program_new (binding->package);
  g_autoptr (GPtrArray) inputs = g_ptr_array_new_with_free_func (g_free);
  gsize size;

  for (guint i = 0; i < binding->package->inference->inputs->len; i++) {
    g_ptr_array_add (inputs, tensor_new (binding->inputs, binding->sources[i], &size));
    tpu_coral_program_set_input (program, i, inputs->pdata[i], size);
  }
  transfer_all (tpu_coral_program_get_caching (program));
  transfer_all (tpu_coral_program_get_inference (program));
  for (guint i = 0; i < binding->outputs->len; i++) {
    g_autofree gpointer data = tensor_new (binding->outputs, i, &size);

    tpu_coral_binding_get_output (binding, program, i, data);
  }
}

gboolean
coral_dry_run (GBytes *file, GError **error)
{
  g_autoptr (TpuCoralPackage) package = tpu_coral_package_new (file, "model", error);
  gboolean is_small =
      package && measure (package->inference) + measure (package->caching) <= MAX_MEMORY;
  TpuCoralBinding binding = { 0 };
  gboolean ok = package && tpu_coral_package_check (package, "model", error) &&
                tpu_coral_binding_init (&binding, package, "model", error);

  if (ok && is_small)
    run (&binding);
  tpu_coral_binding_clear (&binding);
  return ok;
}
