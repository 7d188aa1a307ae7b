/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Specialises an instruction set's emit_with() for each kind of tensor and each shape of matrix. To
 * be included after it. */

#pragma once

#include "tpu-kernels.h"

#define DEFINE_EMIT(name, ...)                                                                     \
  static void name (guint8 *tensor, const TpuBlend inputs[3], const TpuOutput *output,             \
                    TpuFetch fetch)                                                                \
  {                                                                                                \
    emit_with (tensor, inputs, output, fetch, __VA_ARGS__);                                        \
  }

/* @shortcut stands for the map's only_scales in float32, and for its keeps_pixels in uint8. */
#define DEFINE_EMITS(name, type, size, shortcut)                                                   \
  DEFINE_EMIT (name##_yuv, TPU_MATRIX_YUV, FALSE, type, size, shortcut)                            \
  DEFINE_EMIT (name##_yuv_planar, TPU_MATRIX_YUV, TRUE, type, size, shortcut)                      \
  DEFINE_EMIT (name##_diagonal, TPU_MATRIX_DIAGONAL, FALSE, type, size, shortcut)                  \
  DEFINE_EMIT (name##_diagonal_planar, TPU_MATRIX_DIAGONAL, TRUE, type, size, shortcut)            \
  DEFINE_EMIT (name##_grey, TPU_MATRIX_GREY, TRUE, type, size, shortcut)                           \
  static const TpuEmitFunc name[] = { name##_yuv,      name##_yuv_planar,                          \
                                      name##_diagonal, name##_diagonal_planar,                     \
                                      name##_grey,     name##_grey };

DEFINE_EMITS (emit_float32, TPU_TYPE_FLOAT32, 4, FALSE)
DEFINE_EMITS (emit_scaled, TPU_TYPE_FLOAT32, 4, TRUE)
DEFINE_EMITS (emit_float16, TPU_TYPE_FLOAT16, 2, FALSE)
DEFINE_EMITS (emit_pixels, TPU_TYPE_UINT8, 1, TRUE)
/* The map keeps a value within its type, so a signed one is stored as an unsigned one is. */
DEFINE_EMITS (emit_8, TPU_TYPE_UINT8, 1, FALSE)
DEFINE_EMITS (emit_16, TPU_TYPE_UINT16, 2, FALSE)
DEFINE_EMITS (emit_32, TPU_TYPE_INT32, 4, FALSE)

static inline TpuEmitFunc
choose_variant (const TpuOutput *output)
{
  static const TpuEmitFunc *const by_type[TPU_TYPE_BOOL + 1] = {
    [TPU_TYPE_FLOAT32] = emit_float32, [TPU_TYPE_FLOAT16] = emit_float16,
    [TPU_TYPE_UINT8] = emit_8,         [TPU_TYPE_INT8] = emit_8,
    [TPU_TYPE_UINT16] = emit_16,       [TPU_TYPE_INT16] = emit_16,
    [TPU_TYPE_INT32] = emit_32,
  };
  const TpuEmitFunc *variants = by_type[output->type];

  if (output->map.keeps_pixels)
    variants = emit_pixels;
  else if (output->type == TPU_TYPE_FLOAT32 && output->map.only_scales)
    variants = emit_scaled;
  return variants ? variants[2 * output->matrix.shape + (output->plane_size > 0)] : NULL;
}
