/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-inspect.h"

TpuLayerExtent
tpu_inspect_measure (const TpuLayer *layer)
{
  TpuLayerExtent extent = { -1, -1, -1, -1, -1, -1 };
  gsize size;

  if (layer->any_rank)
    return extent;
  tpu_layer_get_extent (layer, &extent.batch, &extent.y, &extent.x, &extent.z);
  if (!tpu_shape_get_size (&layer->shape, layer->type, &size))
    return extent;
  if (layer->device_type) {
    extent.y = layer->shape.dims[1];
    extent.x = layer->shape.dims[2];
    extent.z = layer->shape.dims[3];
    size *= layer->execution_count;
  }
  extent.actual_size = (gint64) size;
  extent.padded_size = (gint64) MAX (size, layer->padded_size);
  return extent;
}
