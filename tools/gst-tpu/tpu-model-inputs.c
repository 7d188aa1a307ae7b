/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-model-inputs.h"

#include "feed/tpu-bindings.h"
#include "feed/tpu-values.h"

/* Returns: (transfer none) (nullable): @layer as tpuinfer would give it, a size for a picture
 * included */
static const TpuLayer *
find_usual (const TpuVisionModel *loaded, const TpuLayer *layer)
{
  if (loaded->decoder && tpu_decoder_get_input (loaded->decoder)->name == layer->name)
    return tpu_decoder_get_input (loaded->decoder);
  for (guint i = 0; loaded->decoder && i < loaded->constants->len; i++) {
    if (((TpuTensor *) loaded->constants->pdata[i])->layer.name == layer->name)
      return &((TpuTensor *) loaded->constants->pdata[i])->layer;
  }
  return NULL;
}

GPtrArray *
tpu_model_make_inputs (const TpuVisionModel *loaded, const gchar *const *shapes, GRand *rng,
                       GError **error)
{
  g_autoptr (GArray) bindings =
      tpu_bindings_new (tpu_model_get_signature (loaded->model)->inputs, TRUE);
  g_autoptr (GPtrArray) inputs = g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_tensor_unref);

  if (!tpu_bindings_read_shapes (bindings, shapes, error))
    return NULL;
  for (guint i = 0; i < bindings->len; i++) {
    TpuBinding *binding = &g_array_index (bindings, TpuBinding, i);
    const TpuLayer *usual = find_usual (loaded, &binding->layer);
    TpuTensor *tensor;

    if (usual && !tpu_binding_require_shape (binding, NULL))
      binding->layer = *usual;
    if (!tpu_binding_require_shape (binding, error) ||
        !(tensor = tpu_tensor_new (NULL, &binding->layer, NULL, error)))
      return NULL;
    tpu_values_randomise (tensor, rng);
    g_ptr_array_add (inputs, tensor);
  }
  return g_steal_pointer (&inputs);
}
