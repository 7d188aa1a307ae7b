/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "tpu-graph.h"

G_BEGIN_DECLS

/* Works out the numbers of the output of @node, which has its shape, if it is a short list made
 * from known ones. An export that was not simplified computes its shapes so. */
void tpu_graph_fold (TpuGraph *graph, const TpuGraphNode *node);

G_END_DECLS
