/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Offers a graph to a GPU or a delegate first, then to the counter of its share, and last to
 * XNNPACK. LiteRT goes by the order in which an environment's accelerators were registered. */

#pragma once

#include "tpu-litert-api.h"
#include "tpu-litert-share.h"

G_BEGIN_DECLS

/* @gpu_folder: (nullable): has LiteRT's library for the GPU, which is then first in line.
 * Returns: (nullable): an environment that lasts as long as the process */
LiteRtEnvironment *tpu_litert_chain_new (const gchar *gpu_folder, GError **error);

/* Compiles in such an environment. @delegate and @counter, each nullable, must outlive the result.
 * Returns: (transfer full) (nullable) */
LiteRtCompiled *tpu_litert_chain_compile (LiteRtEnvironment *chain, LiteRtModel *model,
                                          LiteRtOptions *options, TfLiteDelegate *delegate,
                                          TfLiteDelegate *counter);

G_END_DECLS
