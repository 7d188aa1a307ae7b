/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Rules for the operators that find positions, or look them up, as an end-to-end head does. */

#pragma once

#include "tpu-graph-axis.h"

G_BEGIN_DECLS

#define TPU_GRAPH_COUNTS_CELLS "computes with the numbers of cells"

TpuGraphRule tpu_graph_follow_top_k;
TpuGraphRule tpu_graph_follow_arg_max;
TpuGraphRule tpu_graph_follow_non_zero;
TpuGraphRule tpu_graph_follow_suppress;
TpuGraphRule tpu_graph_follow_gather;
TpuGraphRule tpu_graph_follow_gather_nd;

/* For an addition, division or remainder whose first operand holds positions. */
TpuGraphRule tpu_graph_follow_index_sum;

/* For a concatenation with positions among its operands. It leaves the axes to the usual rule. */
TpuGraphRule tpu_graph_follow_index_row;

/* For a lookup or slice that takes columns from a table of positions. */
TpuGraphRule tpu_graph_follow_index_columns;

G_END_DECLS
