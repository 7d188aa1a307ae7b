/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Rules for the operators that take fixed parts of a tensor. */

#pragma once

#include "tpu-graph-axis.h"

G_BEGIN_DECLS

TpuGraphRule tpu_graph_follow_unpack;
TpuGraphRule tpu_graph_follow_split;
TpuGraphRule tpu_graph_follow_slice;
TpuGraphRule tpu_graph_follow_sized_slice;
TpuGraphRule tpu_graph_follow_strided_slice;

G_END_DECLS
