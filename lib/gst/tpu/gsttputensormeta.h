/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/**
 * GstTpuTensorMeta:
 *
 * One raw tensor: a model's input from `tpuconvert model=`, or an output from
 * `tpuinfer attach-tensors=true`. A buffer may have many, and they survive as a #GstTpuMeta does.
 * Like that, it is a boxed type whose copies outlive the buffer.
 */
typedef struct _GstTpuTensorMeta GstTpuTensorMeta;

#define GST_TYPE_TPU_TENSOR_META (gst_tpu_tensor_meta_get_type ())
GType gst_tpu_tensor_meta_get_type (void);

#define GST_TPU_TENSOR_META_API_TYPE (gst_tpu_tensor_meta_api_get_type ())
GType gst_tpu_tensor_meta_api_get_type (void);

/**
 * gst_buffer_get_tpu_tensor_meta:
 * @model: (nullable): the model's name, or %NULL for any
 * @name: the layer's name
 *
 * Returns: (transfer none) (nullable): the first that matches
 */
GstTpuTensorMeta *gst_buffer_get_tpu_tensor_meta (GstBuffer *buffer, const gchar *model,
                                                  const gchar *name);

/**
 * gst_buffer_get_nth_tpu_tensor_meta:
 *
 * Returns: (transfer none) (nullable): the tensors in the order they were added; %NULL past the
 * last
 */
GstTpuTensorMeta *gst_buffer_get_nth_tpu_tensor_meta (GstBuffer *buffer, guint index);

const gchar *gst_tpu_tensor_meta_get_model (const GstTpuTensorMeta *meta);
const gchar *gst_tpu_tensor_meta_get_name (const GstTpuTensorMeta *meta);
gboolean gst_tpu_tensor_meta_is_input (const GstTpuTensorMeta *meta);

/**
 * gst_tpu_tensor_meta_get_region:
 * @x: (out):
 * @y: (out):
 * @width: (out):
 * @height: (out):
 *
 * Gives the part of the frame that the model saw, such as an object's crop or a tile, in pixels of
 * the frame as it entered the element that attached the tensor.
 */
void gst_tpu_tensor_meta_get_region (const GstTpuTensorMeta *meta, gfloat *x, gfloat *y,
                                     gfloat *width, gfloat *height);

/**
 * gst_tpu_tensor_meta_get_picture:
 * @x: (out):
 * @y: (out):
 * @width: (out):
 * @height: (out):
 *
 * Gives the pixels of the model's input that show that region. The rest are letterbox bars.
 */
void gst_tpu_tensor_meta_get_picture (const GstTpuTensorMeta *meta, gfloat *x, gfloat *y,
                                      gfloat *width, gfloat *height);

/**
 * gst_tpu_tensor_meta_get_data_type:
 *
 * Returns: NumPy's name for it, such as "float32" or "uint8"
 */
const gchar *gst_tpu_tensor_meta_get_data_type (const GstTpuTensorMeta *meta);

/**
 * gst_tpu_tensor_meta_get_shape:
 * @rank: (out):
 *
 * Returns: (transfer none) (array length=rank): the dimensions, row-major
 */
const gint64 *gst_tpu_tensor_meta_get_shape (const GstTpuTensorMeta *meta, guint *rank);

/**
 * gst_tpu_tensor_meta_get_quantization:
 * @scale: (out):
 * @zero_point: (out):
 *
 * A real value is (stored - @zero_point) * @scale.
 *
 * Returns: %FALSE if the tensor is not quantised
 */
gboolean gst_tpu_tensor_meta_get_quantization (const GstTpuTensorMeta *meta, gfloat *scale,
                                               gint *zero_point);

/**
 * gst_tpu_tensor_meta_get_data:
 *
 * Returns: (transfer full): the values, not copied; they outlive the buffer
 */
GBytes *gst_tpu_tensor_meta_get_data (const GstTpuTensorMeta *meta);

G_END_DECLS
