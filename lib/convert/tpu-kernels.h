/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The inner loops of a conversion. Plain C is their definition, and any other version gives the
 * same bits.
 *
 * Rows of gint16 are aligned to 32 bytes and hold whole blocks. Before the colour matrix they hold
 * samples, as (sample - 128) * 256 with 10-bit ones divided by 4; after it, levels, which are
 * 0..255 times TPU_LEVEL_ONE. */

#pragma once

#include "runtime/tpu-layer.h"
#include "tpu-row-filter.h"

G_BEGIN_DECLS

#define TPU_LEVEL_ONE 64
#define TPU_LEVEL_MAX (255 * TPU_LEVEL_ONE)
#define TPU_MATRIX_ONE 8192

typedef enum {
  TPU_CPU_AVX2 = 1 << 0, /* with F16C */
  TPU_CPU_NEON = 1 << 1, /* of AArch64 */
} TpuCpuFlags;

/* Two rows of samples to be mixed. The weights are above 0 and add up to TPU_WEIGHT_ONE. */
typedef struct {
  const gint16 *rows[2];
  gint16 weights[2];
} TpuBlend;

/* From samples to levels. */
typedef struct {
  guint n_channels;
  gint16 gains[3][3]; /* [channel][component], times TPU_MATRIX_ONE */
  gint16 offsets[3];  /* levels */
} TpuColourMatrix;

/* From levels to a tensor's values. Element i is (level - mean[i % 3]) * gain[i % 3]; an integer
 * type rounds that, adds @zero_point and keeps within @min and @max. */
typedef struct {
  gfloat mean[3], gain[3];
  gfloat zero_point, min, max;
} TpuValueMap;

/* Scales @source, which has the filter's reach, into a row for each of the filter's components. */
typedef void (*TpuScaleFunc) (gint16 *const *rows, const guint8 *source,
                              const TpuRowFilter *filter);

/* Writes exactly @n elements. @tensor need only be aligned to one. */
typedef void (*TpuStoreFunc) (gpointer tensor, const gint16 *levels, const TpuValueMap *map,
                              gsize n);

typedef struct {
  TpuScaleFunc scale_coarse;
  TpuScaleFunc scale_fine;

  /* Adds two weighted rows to @sums. */
  void (*accumulate) (gint32 *sums, const gint16 *const rows[2], const gint16 weights[2],
                      guint n_blocks);
  /* Rounds @sums, whose weights came to TPU_WEIGHT_ONE, into @row, and zeroes them. */
  void (*drain) (gint16 *row, gint32 *sums, guint n_blocks);

  /* Blends each component's two rows, applies the matrix, and clips. */
  void (*colour) (gint16 *const levels[3], const TpuBlend blends[3], const TpuColourMatrix *matrix,
                  guint n_blocks);
  void (*interleave) (gint16 *packed, gint16 *const levels[3], guint n_blocks);

  /* By TpuDataType; NULL for a type that no picture has. */
  TpuStoreFunc store[TPU_TYPE_BOOL + 1];
  /* A shortcut for a map that tpu_value_map_keeps_pixels(). */
  TpuStoreFunc store_pixels;
} TpuKernels;

/* Returns: what this CPU has, of what this build has kernels for */
TpuCpuFlags tpu_cpu_get_flags (void);

/* Returns: (transfer none): the name of the kernels that @cpu picks */
const gchar *tpu_cpu_flags_name (TpuCpuFlags cpu);

void tpu_kernels_init (TpuKernels *kernels, TpuCpuFlags cpu);
void tpu_kernels_init_c (TpuKernels *kernels);
void tpu_kernels_init_avx2 (TpuKernels *kernels);

G_END_DECLS
