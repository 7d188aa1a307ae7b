/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "tpu-graph.h"

G_BEGIN_DECLS

/**
 * tpu_graph_resize:
 * @input: (nullable): the picture, one of the values of @graph
 * @shape: its new shape, which is nowhere larger
 *
 * Changes @graph to take the top left corner of its input, and marks the nodes and values that its
 * outputs need. The cells that remain keep their order, anchors and strides. No number is scaled,
 * so a result that the graph divides by its size is still divided by the file's.
 *
 * Returns: FALSE, with the reason, if that cannot be proved right. @graph is then of no use.
 */
gboolean tpu_graph_resize (TpuGraph *graph, TpuGraphValue *input, const TpuShape *shape,
                           GError **error);

/* Sets @error to the reason why a graph keeps its size. Returns: FALSE */
gboolean tpu_graph_refuse (GError **error, const gchar *reason);

#define TPU_GRAPH_DAMAGED "its graph is damaged, or out of order"
#define TPU_GRAPH_MISDECLARED "it declares other shapes than its operators give"

G_END_DECLS
