/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Rules for the operators that compute element by element, or along whole axes. */

#pragma once

#include "tpu-graph-axis.h"

G_BEGIN_DECLS

TpuGraphRule tpu_graph_follow_same;
TpuGraphRule tpu_graph_follow_channelwise;
TpuGraphRule tpu_graph_follow_broadcast;
TpuGraphRule tpu_graph_follow_matmul;
TpuGraphRule tpu_graph_follow_dense;
TpuGraphRule tpu_graph_follow_reduce;

G_END_DECLS
