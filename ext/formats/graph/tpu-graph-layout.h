/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Rules for the operators that arrange, repeat or join elements. */

#pragma once

#include "tpu-graph-axis.h"

G_BEGIN_DECLS

TpuGraphRule tpu_graph_follow_shape;
TpuGraphRule tpu_graph_follow_fill;
TpuGraphRule tpu_graph_follow_range;
TpuGraphRule tpu_graph_follow_reshape;
TpuGraphRule tpu_graph_follow_flatten;
TpuGraphRule tpu_graph_follow_squeeze;
TpuGraphRule tpu_graph_follow_unsqueeze;
TpuGraphRule tpu_graph_follow_transpose;
TpuGraphRule tpu_graph_follow_expand;
TpuGraphRule tpu_graph_follow_tile;
TpuGraphRule tpu_graph_follow_concat;
TpuGraphRule tpu_graph_follow_pack;

G_END_DECLS
