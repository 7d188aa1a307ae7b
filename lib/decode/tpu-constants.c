/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-constants.h"

/* Marks the pixels that are not padding, which here is all of them. */
static gboolean
is_mask (const TpuLayer *layer)
{
  return g_str_equal (layer->name, "pixel_mask") && layer->shape.rank == 3;
}

/* The width and height that boxes are scaled to. */
static gboolean
is_size (const TpuLayer *layer)
{
  return g_str_equal (layer->name, "orig_target_sizes") && layer->shape.rank == 2 &&
         layer->shape.dims[1] == 2;
}

/* PaddleDetection's: the picture's height and width, and how much it was scaled by. */
static gboolean
is_paddles (const TpuLayer *layer, const gchar *name)
{
  return g_str_equal (layer->name, name) && layer->shape.rank == 2 && layer->shape.dims[1] == 2;
}

gboolean
tpu_constant_is_known (const TpuLayer *layer)
{
  return (is_mask (layer) || is_size (layer) || is_paddles (layer, "im_shape") ||
          is_paddles (layer, "scale_factor")) &&
         (layer->type == TPU_TYPE_INT64 || layer->type == TPU_TYPE_INT32 ||
          layer->type == TPU_TYPE_FLOAT32);
}

static void
store (TpuTensor *tensor, gsize at, guint value)
{
  if (tensor->layer.type == TPU_TYPE_INT64)
    ((gint64 *) tensor->data)[at] = value;
  else if (tensor->layer.type == TPU_TYPE_INT32)
    ((gint32 *) tensor->data)[at] = (gint32) value;
  else
    ((gfloat *) tensor->data)[at] = value;
}

gboolean
tpu_constants_fill (GPtrArray *constants, const GArray *inputs, guint width, guint height,
                    GError **error)
{
  g_ptr_array_set_size (constants, 0);
  for (guint i = 0; i < inputs->len; i++) {
    const TpuLayer *layer = &g_array_index (inputs, TpuLayer, i);
    const gboolean ones = is_mask (layer) || is_paddles (layer, "scale_factor");
    const guint width_at = is_paddles (layer, "im_shape");
    TpuShape shape = layer->shape;
    TpuTensor *tensor;

    if (!tpu_constant_is_known (layer))
      continue;
    shape.dims[0] = 1;
    for (guint axis = 1; axis < shape.rank; axis++) {
      if (shape.dims[axis] < 0)
        shape.dims[axis] = axis == 1 ? height : width;
    }
    if (!(tensor = tpu_tensor_new (NULL, layer, &shape, error)))
      return FALSE;
    for (gsize at = 0; at < tensor->size / tpu_data_type_size (layer->type); at++)
      store (tensor, at, ones ? 1 : at == width_at ? width : height);
    g_ptr_array_add (constants, tensor);
  }
  return TRUE;
}
