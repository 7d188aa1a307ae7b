/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "tpu-tail-run.h"

G_BEGIN_DECLS

/**
 * tpu_graph_split:
 * @graph: after tpu_graph_resize() to its own size, which follows its shapes
 * @output: (nullable): the output that @scores are in, which holds floats
 *
 * Leaves in @graph the trunk: all that the scores' logits and the other outputs depend on. It has
 * the given values of the tail's steps as outputs, in the place of @output.
 *
 * Returns: (transfer full) (nullable): the tail, whose layers the caller has yet to fill in; or
 * NULL, with the reason, and @graph is then of no use
 */
TpuStepTail *tpu_graph_split (TpuGraph *graph, TpuGraphValue *output, const TpuScores *scores,
                              GError **error);

G_END_DECLS
