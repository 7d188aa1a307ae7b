/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Specialises an instruction set's scaling for the usual filters, so that their loops unroll. To be
 * included after its templates, scale_coarse_with() and scale_fine_with(). */

#pragma once

#include "tpu-kernels.h"

#define DEFINE_SCALE(name, template, ...)                                                          \
  static void name (gint16 *const *rows, const guint8 *source, const TpuRowFilter *filter,         \
                    TpuFetch fetch)                                                                \
  {                                                                                                \
    template(rows, source, filter, fetch, __VA_ARGS__);                                            \
  }

/* For 1 to 4 windows, and for any number. */
#define DEFINE_COARSE(name, n_pairs, n_components)                                                 \
  DEFINE_SCALE (name##_1, scale_coarse_with, n_pairs, n_components, 1)                             \
  DEFINE_SCALE (name##_2, scale_coarse_with, n_pairs, n_components, 2)                             \
  DEFINE_SCALE (name##_3, scale_coarse_with, n_pairs, n_components, 3)                             \
  DEFINE_SCALE (name##_4, scale_coarse_with, n_pairs, n_components, 4)                             \
  DEFINE_SCALE (name##_n, scale_coarse_with, n_pairs, n_components, filter->n_windows)             \
  static const TpuScaleFunc name[] = { name##_1, name##_2, name##_3, name##_4, name##_n };

DEFINE_COARSE (short_1, 1, 1)
DEFINE_COARSE (short_2, 1, 2)
DEFINE_COARSE (short_3, 1, 3)
DEFINE_COARSE (long_1, filter->n_pairs, 1)
DEFINE_COARSE (long_2, filter->n_pairs, 2)
DEFINE_COARSE (long_3, filter->n_pairs, 3)

/* No format interleaves three wide components. */
DEFINE_SCALE (narrow_1, scale_fine_with, FALSE, 1)
DEFINE_SCALE (narrow_2, scale_fine_with, FALSE, 2)
DEFINE_SCALE (narrow_3, scale_fine_with, FALSE, 3)
DEFINE_SCALE (wide_1, scale_fine_with, TRUE, 1)
DEFINE_SCALE (wide_2, scale_fine_with, TRUE, 2)

static inline TpuScaleFunc
choose_variant (const TpuRowFilter *filter)
{
  static const TpuScaleFunc *const coarse[2][3] = { { short_1, short_2, short_3 },
                                                    { long_1, long_2, long_3 } };
  static const TpuScaleFunc fine[2][3] = { { narrow_1, narrow_2, narrow_3 }, { wide_1, wide_2 } };

  g_return_val_if_fail (filter->n_components >= 1 && filter->n_components <= 3, NULL);
  if (filter->coarse)
    return coarse[filter->n_pairs > 1][filter->n_components - 1]
                 [CLAMP (filter->n_windows, 1, 5) - 1];
  return fine[filter->sample_type != TPU_SAMPLE_8][filter->n_components - 1];
}
