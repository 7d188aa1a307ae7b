/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpu-private.h"
#include "gsttpumetaapi.h"

typedef struct {
  const gchar *model;
  TpuTensor *tensor;
  gboolean is_input;
  TpuBox region, picture;
} Content;

struct _GstTpuTensorMeta {
  GstMeta meta;
  Content content;
};

GType
gst_tpu_tensor_meta_api_get_type (void)
{
  static GType type;

  return tpu_meta_api_register (&type, "GstTpuTensorMetaAPI");
}

static gpointer
copy_boxed (gpointer data)
{
  GstTpuTensorMeta *meta = g_memdup2 (data, sizeof (GstTpuTensorMeta));

  tpu_tensor_ref (meta->content.tensor);
  return meta;
}

static void
free_boxed (gpointer data)
{
  tpu_tensor_unref (((GstTpuTensorMeta *) data)->content.tensor);
  g_free (data);
}

/* The boxed type needs another name, since the meta itself is registered as GstTpuTensorMeta. */
typedef GstTpuTensorMeta TpuTensorMeta;
G_DEFINE_BOXED_TYPE (TpuTensorMeta, gst_tpu_tensor_meta, copy_boxed, free_boxed);

static gboolean
meta_init (GstMeta *meta, gpointer params, GstBuffer *buffer)
{
  const Content *content = params;

  ((GstTpuTensorMeta *) meta)->content = *content;
  tpu_tensor_ref (content->tensor);
  return TRUE;
}

static void
meta_free (GstMeta *meta, GstBuffer *buffer)
{
  tpu_tensor_unref (((GstTpuTensorMeta *) meta)->content.tensor);
}

static gboolean
meta_transform (GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type, gpointer data)
{
  /* The region of a tensor is in the frame of one input, which a mixer's output does not tell. */
  return !tpu_move_is_matrix (type) &&
         gst_buffer_add_meta (to, meta->info, &((GstTpuTensorMeta *) meta)->content) != NULL;
}

void
tpu_buffer_add_tensors (GstBuffer *buffer, const gchar *model, const GPtrArray *tensors,
                        gboolean are_inputs, const GArray *views, const TpuRect *area)
{
  static const GstMetaInfo *info;

  if (g_once_init_enter (&info))
    g_once_init_leave (&info, gst_meta_register (GST_TPU_TENSOR_META_API_TYPE, "GstTpuTensorMeta",
                                                 sizeof (GstTpuTensorMeta), meta_init, meta_free,
                                                 meta_transform));
  for (guint i = 0; i < tensors->len; i++) {
    const TpuView *view = &g_array_index (views, TpuView, i / (tensors->len / views->len));
    Content content = { model, tensors->pdata[i], are_inputs, tpu_view_get_outer_box (view, area),
                        tpu_view_get_picture (view) };

    gst_buffer_add_meta (buffer, info, &content);
  }
}

GstTpuTensorMeta *
gst_buffer_get_tpu_tensor_meta (GstBuffer *buffer, const gchar *model, const gchar *name)
{
  GstTpuTensorMeta *meta;
  gpointer state = NULL;

  while ((meta = (GstTpuTensorMeta *) gst_buffer_iterate_meta_filtered (
              buffer, &state, GST_TPU_TENSOR_META_API_TYPE))) {
    if ((!model || g_str_equal (model, meta->content.model)) &&
        g_str_equal (name, meta->content.tensor->layer.name))
      break;
  }
  return meta;
}

GstTpuTensorMeta *
gst_buffer_get_nth_tpu_tensor_meta (GstBuffer *buffer, guint index)
{
  gpointer state = NULL;
  GstMeta *meta;

  do
    meta = gst_buffer_iterate_meta_filtered (buffer, &state, GST_TPU_TENSOR_META_API_TYPE);
  while (meta && index-- > 0);
  return (GstTpuTensorMeta *) meta;
}

const gchar *
gst_tpu_tensor_meta_get_model (const GstTpuTensorMeta *meta)
{
  g_return_val_if_fail (meta != NULL, NULL);
  return meta->content.model;
}

const gchar *
gst_tpu_tensor_meta_get_name (const GstTpuTensorMeta *meta)
{
  g_return_val_if_fail (meta != NULL, NULL);
  return meta->content.tensor->layer.name;
}

gboolean
gst_tpu_tensor_meta_is_input (const GstTpuTensorMeta *meta)
{
  g_return_val_if_fail (meta != NULL, FALSE);
  return meta->content.is_input;
}

void
gst_tpu_tensor_meta_get_region (const GstTpuTensorMeta *meta, gfloat *x, gfloat *y, gfloat *width,
                                gfloat *height)
{
  g_return_if_fail (meta != NULL);
  tpu_box_split (&meta->content.region, x, y, width, height);
}

void
gst_tpu_tensor_meta_get_picture (const GstTpuTensorMeta *meta, gfloat *x, gfloat *y, gfloat *width,
                                 gfloat *height)
{
  g_return_if_fail (meta != NULL);
  tpu_box_split (&meta->content.picture, x, y, width, height);
}

const gchar *
gst_tpu_tensor_meta_get_data_type (const GstTpuTensorMeta *meta)
{
  g_return_val_if_fail (meta != NULL, NULL);
  return tpu_data_type_name (meta->content.tensor->layer.type);
}

const gint64 *
gst_tpu_tensor_meta_get_shape (const GstTpuTensorMeta *meta, guint *rank)
{
  g_return_val_if_fail (meta != NULL, NULL);
  *rank = meta->content.tensor->layer.shape.rank;
  return meta->content.tensor->layer.shape.dims;
}

gboolean
gst_tpu_tensor_meta_get_quantization (const GstTpuTensorMeta *meta, gfloat *scale, gint *zero_point)
{
  g_return_val_if_fail (meta != NULL, FALSE);
  *scale = meta->content.tensor->layer.scale;
  *zero_point = meta->content.tensor->layer.zero_point;
  return *scale != 0;
}

GBytes *
gst_tpu_tensor_meta_get_data (const GstTpuTensorMeta *meta)
{
  TpuTensor *tensor;

  g_return_val_if_fail (meta != NULL, NULL);
  tensor = tpu_tensor_ref (meta->content.tensor);
  return g_bytes_new_with_free_func (tensor->data, tensor->size, (GDestroyNotify) tpu_tensor_unref,
                                     tensor);
}
