/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Rules for the operators that work on neighbouring rows and columns. */

#pragma once

#include "tpu-graph-axis.h"

G_BEGIN_DECLS

TpuGraphRule tpu_graph_follow_window;
TpuGraphRule tpu_graph_follow_deconvolution;
TpuGraphRule tpu_graph_follow_pad;
TpuGraphRule tpu_graph_follow_resize;
TpuGraphRule tpu_graph_follow_blocks;

G_END_DECLS
