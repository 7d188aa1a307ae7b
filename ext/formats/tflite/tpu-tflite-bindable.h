/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "tpu-tflite-tensor.h"

G_BEGIN_DECLS

/* Whether LiteRT can write the outputs of @graph, the first in @model, to memory given before a
 * run: the inputs' shapes settle their sizes, and each is a tensor of its own. @outputs holds their
 * TpuLayers. In doubt the answer is no, which costs a copy. */
gboolean tpu_tflite_outputs_are_bindable (TpuFlatTable model, const TpuTfliteGraph *graph,
                                          const GArray *outputs);

G_END_DECLS
