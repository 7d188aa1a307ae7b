/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttputensorview.h"

#include "gsttputensorgroup.h"
#include "runtime/tpu-layer.h"

#if defined(HAVE_ANALYTICS) && GST_CHECK_VERSION(1, 26, 0)
#include <gst/analytics/analytics.h>
#define HAVE_TENSOR_META
#endif

#if defined(HAVE_TENSOR_META) && GST_CHECK_VERSION(1, 28, 0)

static GstCaps *
describe_tensor (const TpuTensorGroup *group, guint index, const TpuLayer *layer)
{
  GstCaps *caps = gst_caps_new_simple ("tensor/strided", "tensor-id", G_TYPE_STRING,
                                       group->tensor_ids[index], "dims-order", G_TYPE_STRING,
                                       group->is_column_major ? "col-major" : "row-major", "type",
                                       G_TYPE_STRING, tpu_data_type_name (layer->type), NULL);
  g_auto (GValue) dims = G_VALUE_INIT, dim = G_VALUE_INIT;

  g_value_init (&dims, GST_TYPE_ARRAY);
  g_value_init (&dim, G_TYPE_INT);
  for (guint i = 0; i < group->shapes[index].rank; i++) {
    g_value_set_int (&dim, (gint) group->shapes[index].dims[i]);
    gst_value_array_append_value (&dims, &dim);
  }
  gst_caps_set_value (caps, "dims", &dims);
  return caps;
}

/* Returns: (transfer full) (nullable): @caps with @group among their tensors; NULL if it was */
static GstEvent *
announce (const GstCaps *caps, const TpuTensorGroup *group, TpuTensor *const *outputs, guint count)
{
  const GValue *field = gst_structure_get_value (gst_caps_get_structure (caps, 0), "tensors");
  const GstStructure *old =
      field && GST_VALUE_HOLDS_STRUCTURE (field) ? gst_value_get_structure (field) : NULL;
  const GValue *old_list = old ? gst_structure_get_value (old, group->id) : NULL;
  g_autoptr (GstStructure) groups = NULL;
  g_auto (GValue) list = G_VALUE_INIT;
  g_autoptr (GstCaps) complete = NULL;

  g_value_init (&list, GST_TYPE_UNIQUE_LIST);
  for (guint i = 0; i < count; i++) {
    GValue item = G_VALUE_INIT;

    g_value_take_boxed (g_value_init (&item, GST_TYPE_CAPS),
                        describe_tensor (group, i, &outputs[i]->layer));
    gst_value_unique_list_append_and_take_value (&list, &item);
  }
  if (old_list && gst_value_compare (old_list, &list) == GST_VALUE_EQUAL)
    return NULL;

  groups = old ? gst_structure_copy (old) : gst_structure_new_empty ("tensorgroups");
  /* Only a frame tells which of the two a model gives. */
  if (g_str_equal (group->id, TPU_GROUP_LOGITS) || g_str_equal (group->id, TPU_GROUP_PROBABILITIES))
    gst_structure_remove_fields (groups, TPU_GROUP_LOGITS, TPU_GROUP_PROBABILITIES, NULL);
  gst_structure_set_value (groups, group->id, &list);
  complete = gst_caps_copy (caps);
  gst_caps_set_simple (complete, "tensors", GST_TYPE_STRUCTURE, groups, NULL);
  return gst_event_new_caps (complete);
}

static void
update_caps (GstPad *srcpad, const TpuTensorGroup *group, TpuTensor *const *outputs, guint count)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (srcpad);
  GstEvent *event = caps && group->id ? announce (caps, group, outputs, count) : NULL;

  if (event)
    gst_pad_push_event (srcpad, event);
}

GstEvent *
tpu_tensor_view_complete_event (GstEvent *event, const TpuVisionModel *model)
{
  TpuTensor layers[TPU_GROUP_MAX_TENSORS], *outputs[TPU_GROUP_MAX_TENSORS];
  guint count = model->outputs->len;
  TpuTensorGroup group;
  GstEvent *complete;
  GstCaps *caps;

  if (GST_EVENT_TYPE (event) != GST_EVENT_CAPS || count > TPU_GROUP_MAX_TENSORS)
    return event;
  for (guint i = 0; i < count; i++) {
    layers[i] = (TpuTensor){ .layer = g_array_index (model->outputs, TpuLayer, i) };
    outputs[i] = &layers[i];
  }
  group = tpu_tensor_group_find (tpu_decoder_get_family (model->decoder), outputs, count);
  gst_event_parse_caps (event, &caps);
  complete = group.id ? announce (caps, &group, outputs, count) : NULL;
  if (!complete)
    return event;
  gst_event_set_seqnum (complete, gst_event_get_seqnum (event));
  gst_event_unref (event);
  return complete;
}

/* Returns: (transfer full) */
static GstCaps *
strip_tensors (const GstCaps *caps)
{
  GstCaps *plain = gst_caps_copy (caps);

  for (guint i = 0; i < gst_caps_get_size (plain); i++)
    gst_structure_remove_field (gst_caps_get_structure (plain, i), "tensors");
  return plain;
}

/* Returns: (transfer full) */
static GstCaps *
query_allowed (GstPad *sinkpad, GstCaps *filter)
{
  g_autoptr (GstCaps) plain_filter = filter ? strip_tensors (filter) : NULL, plain = NULL;
  g_autoptr (GstQuery) query = gst_query_new_caps (plain_filter);
  GstCaps *allowed;

  if (!gst_pad_query_default (sinkpad, GST_OBJECT_PARENT (sinkpad), query))
    return gst_caps_new_empty ();
  gst_query_parse_caps_result (query, &allowed);
  plain = strip_tensors (allowed);
  return filter ? gst_caps_intersect_full (plain, filter, GST_CAPS_INTERSECT_FIRST)
                : g_steal_pointer (&plain);
}

gboolean
tpu_tensor_view_answer_query (GstPad *sinkpad, GstQuery *query)
{
  g_autoptr (GstCaps) allowed = NULL;
  GstCaps *caps;

  if (GST_QUERY_TYPE (query) == GST_QUERY_CAPS) {
    gst_query_parse_caps (query, &caps);
    allowed = query_allowed (sinkpad, caps);
    gst_query_set_caps_result (query, allowed);
  } else if (GST_QUERY_TYPE (query) == GST_QUERY_ACCEPT_CAPS) {
    gst_query_parse_accept_caps (query, &caps);
    allowed = query_allowed (sinkpad, caps);
    gst_query_set_accept_caps_result (query, !gst_caps_is_empty (allowed));
  }
  return allowed != NULL;
}

#else

GstEvent *
tpu_tensor_view_complete_event (GstEvent *event, const TpuVisionModel *model)
{
  return event;
}

gboolean
tpu_tensor_view_answer_query (GstPad *sinkpad, GstQuery *query)
{
  return FALSE;
}

#endif

#ifdef HAVE_TENSOR_META

/* Returns: (transfer full): the values of @output, not copied */
static GstTensor *
wrap_tensor (TpuTensor *output, const gchar *id, gboolean is_column_major)
{
  static const GstTensorDataType types[] = {
    [TPU_TYPE_FLOAT32] = GST_TENSOR_DATA_TYPE_FLOAT32,
    [TPU_TYPE_FLOAT16] = GST_TENSOR_DATA_TYPE_FLOAT16,
    [TPU_TYPE_FLOAT64] = GST_TENSOR_DATA_TYPE_FLOAT64,
    [TPU_TYPE_UINT8] = GST_TENSOR_DATA_TYPE_UINT8,
    [TPU_TYPE_INT8] = GST_TENSOR_DATA_TYPE_INT8,
    [TPU_TYPE_UINT16] = GST_TENSOR_DATA_TYPE_UINT16,
    [TPU_TYPE_INT16] = GST_TENSOR_DATA_TYPE_INT16,
    [TPU_TYPE_UINT32] = GST_TENSOR_DATA_TYPE_UINT32,
    [TPU_TYPE_INT32] = GST_TENSOR_DATA_TYPE_INT32,
    [TPU_TYPE_UINT64] = GST_TENSOR_DATA_TYPE_UINT64,
    [TPU_TYPE_INT64] = GST_TENSOR_DATA_TYPE_INT64,
    [TPU_TYPE_BOOL] = GST_TENSOR_DATA_TYPE_UINT8,
  };
  const TpuShape *shape = &output->layer.shape;
  GstTensor *tensor = gst_tensor_alloc (MAX (shape->rank, 1));

  /* By hand, since gst_tensor_new_simple() refuses a tensor with no values. */
  tensor->id = g_quark_from_string (id);
  tensor->layout = GST_TENSOR_LAYOUT_CONTIGUOUS;
  tensor->data_type = types[output->layer.type];
  tensor->dims_order =
      is_column_major ? GST_TENSOR_DIM_ORDER_COL_MAJOR : GST_TENSOR_DIM_ORDER_ROW_MAJOR;
  tensor->dims[0] = 1;
  for (guint i = 0; i < shape->rank; i++)
    tensor->dims[i] = shape->dims[i];
  tensor->data = output->size == 0
                     ? gst_buffer_new ()
                     : gst_buffer_new_wrapped_full (
                           GST_MEMORY_FLAG_READONLY, output->data, output->size, 0, output->size,
                           tpu_tensor_ref (output), (GDestroyNotify) tpu_tensor_unref);
  return tensor;
}

void
tpu_tensor_view_write (GstPad *srcpad, GstBuffer *buffer, const TpuVisionModel *model,
                       const GPtrArray *outputs)
{
  TpuTensor *const *items = (TpuTensor *const *) outputs->pdata;
  TpuTensorGroup group;
  GstTensor **tensors;

  group = tpu_tensor_group_find (tpu_decoder_get_family (model->decoder), items, outputs->len);
  tensors = g_new (GstTensor *, outputs->len);
  for (guint i = 0; i < outputs->len; i++)
    tensors[i] = wrap_tensor (items[i], group.id ? group.tensor_ids[i] : items[i]->layer.name,
                              group.is_column_major);
  gst_tensor_meta_set (gst_buffer_add_tensor_meta (buffer), outputs->len, tensors);
#if GST_CHECK_VERSION(1, 28, 0)
  update_caps (srcpad, &group, items, outputs->len);
#endif
}

#else

void
tpu_tensor_view_write (GstPad *srcpad, GstBuffer *buffer, const TpuVisionModel *model,
                       const GPtrArray *outputs)
{
}

#endif
