/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-litert-share.h"

/* These declare the first members of TensorFlow Lite's structures. */

typedef struct {
  gint size;
  gint data[];
} IntArray;

typedef struct {
  TfLiteDelegate *delegate;
  const IntArray *replaced;
} Partition;

typedef struct {
  gpointer tensors[4], user_data;
  const Partition *partition; /* if @delegate is set */
  gconstpointer custom_data;
  gint custom_size;
  TfLiteDelegate *delegate;
} Node;

struct _TfLiteContext {
  gsize n_tensors;
  gint (*get_plan) (TfLiteContext *context, IntArray **plan);
  gpointer unused[5];
  gint (*get_node) (TfLiteContext *context, gint index, Node **node, gpointer *registration);
};

static gboolean
is_own (const TpuLiteRtShare *share, const TfLiteContext *graph, gint operator_index)
{
  return graph != share->main_graph || operator_index < share->n_own;
}

/* LiteRT calls this for each subgraph, in order. Returns: 0, or TensorFlow Lite's error code */
static gint
count (TfLiteContext *context, TfLiteDelegate *counter)
{
  TpuLiteRtShare *share = counter->data;
  IntArray *plan;
  gint status = context->get_plan (context, &plan);

  if (!share->main_graph)
    share->main_graph = context;
  for (gint i = 0; status == 0 && i < plan->size; i++) {
    gpointer registration;
    Node *node;

    if ((status = context->get_node (context, plan->data[i], &node, &registration)) != 0)
      break;
    if (!node->delegate)
      share->left += is_own (share, context, plan->data[i]);
    for (gint j = 0; node->delegate && j < node->partition->replaced->size; j++)
      share->taken += is_own (share, context, node->partition->replaced->data[j]);
  }
  return status;
}

void
tpu_litert_share_init (TpuLiteRtShare *share, guint n_own, gboolean is_resized)
{
  *share =
      (TpuLiteRtShare){ .n_own = (gint) n_own,
                        .counter = { share, count,
                                     .flags = is_resized ? 0 : TFLITE_ALLOWS_DYNAMIC_TENSORS } };
}
