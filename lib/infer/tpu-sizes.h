/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A vision model at another size of input. Both functions block while that loads and is checked,
 * and return (transfer full) (nullable) a vision model with a queue of its own, of @priority. */

#pragma once

#include "tpu-vision-model.h"

G_BEGIN_DECLS

/* Opens @model at exactly @size. */
TpuVisionModel *tpu_vision_model_resize (TpuVisionModel *model, TpuSize size, guint priority,
                                         GError **error);

/* Opens @model at @size, from tpu_decoder_choose_size(), or else at the next larger one that its
 * stride divides. After NULL, @model has to keep its own size. */
TpuVisionModel *tpu_vision_model_fit (TpuVisionModel *model, TpuSize size, guint priority,
                                      GError **error);

G_END_DECLS
