/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The inner loops of a conversion. Plain C is their definition, and any other version gives the
 * same bits.
 *
 * Rows of gint16 are aligned to 32 bytes and hold whole blocks of samples, as (sample - 128) * 256
 * with deeper ones as fractions. The colour matrix makes levels of them, which are 0..255 times
 * TPU_LEVEL_ONE. A kernel that is given a TpuFetch takes one step of it for each whole block. */

#pragma once

#include "runtime/tpu-layer.h"
#include "tpu-prefetcher.h"
#include "tpu-row-filter.h"

G_BEGIN_DECLS

#define TPU_LEVEL_ONE 64
#define TPU_LEVEL_MAX (255 * TPU_LEVEL_ONE)
#define TPU_MATRIX_ONE 8192

/* The bytes that are squashed at a time, and the most rows. */
#define TPU_SQUASH_BLOCK 64
#define TPU_SQUASH_ROWS 32

/* For functions whose constant arguments pick a specialised loop. Under a sanitizer, so many copies
 * would take a minute to compile. */
#if defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__)
#define TPU_TEMPLATE static inline __attribute__ ((always_inline))
#define TPU_UNROLL _Pragma ("GCC unroll 4")
#else
#define TPU_TEMPLATE static __attribute__ ((noinline))
#define TPU_UNROLL
#endif

typedef enum {
  TPU_CPU_AVX2 = 1 << 0, /* with F16C and FMA */
  TPU_CPU_NEON = 1 << 1, /* of AArch64 */
} TpuCpuFlags;

/* Rows of a frame's bytes to be averaged, an even number of them. The weights add up to 256. */
typedef struct {
  const guint8 *rows[TPU_SQUASH_ROWS];
  guint8 weights[TPU_SQUASH_ROWS];
  guint n_rows;
} TpuStack;

/* Two rows of samples to be mixed. The weights are above 0 and add up to TPU_WEIGHT_ONE. */
typedef struct {
  const gint16 *rows[2];
  gint16 weights[2];
} TpuBlend;

/* Which gains a matrix has. */
typedef enum {
  TPU_MATRIX_YUV,      /* one gain for input 0; none at [0][1] and [2][2] */
  TPU_MATRIX_DIAGONAL, /* one gain, from each input to its own channel */
  TPU_MATRIX_GREY,     /* a single channel, with any gains */
} TpuMatrixShape;

/* From samples to levels. */
typedef struct {
  TpuMatrixShape shape;
  guint components[3]; /* of the frame, that is each input */
  gint16 gains[3][3];  /* [channel][input], times TPU_MATRIX_ONE */
  gint16 offset;       /* levels */
} TpuColourMatrix;

static inline guint
tpu_colour_matrix_count_channels (const TpuColourMatrix *matrix)
{
  return matrix->shape == TPU_MATRIX_GREY ? 1 : 3;
}

/* From levels to a tensor's values. Channel c is (level - mean[c]) * gain[c]; an integer type
 * rounds that, adds @zero_point and keeps within @min and @max. */
typedef struct {
  gfloat mean[3], gain[3];
  gfloat zero_point, min, max;
  gboolean only_scales;  /* the means are zero, and the gains ordinary positive numbers */
  gboolean keeps_pixels; /* 0..255 is spread over an 8-bit type, one to one */
} TpuValueMap;

/* How a row of a tensor is made. */
typedef struct {
  TpuColourMatrix matrix;
  TpuValueMap map;
  TpuDataType type;
  gsize plane_size; /* bytes from a channel to the next; 0 if there are three, interleaved */
  guint n_blocks;
} TpuOutput;

/* Scales @source, which has the filter's reach, into a row for each of the filter's components. */
typedef void (*TpuScaleFunc) (gint16 *const *rows, const guint8 *source, const TpuRowFilter *filter,
                              TpuFetch fetch);

/* Blends each input's two rows, applies the matrix, clips, and writes values. The last two inputs
 * have the same weights. @tensor need only be aligned to an element. */
typedef void (*TpuEmitFunc) (guint8 *tensor, const TpuBlend inputs[3], const TpuOutput *output,
                             TpuFetch fetch);

typedef struct {
  /* Writes the rounded @mean of @stack, and copies its last row to @last. Reads and writes exactly
   * @n bytes of each row, a block at least. The outputs are not among the inputs. It takes a
   * step of @fetch for each two rows of a block, which is as much as it reads. */
  void (*squash) (guint8 *mean, guint8 *last, const TpuStack *stack, gsize n, TpuFetch fetch);

  /* Returns: the kernel for @filter, to which it may add tables of its own */
  TpuScaleFunc (*choose_scale) (TpuRowFilter *filter);

  /* Adds two weighted rows to @sums. */
  void (*accumulate) (gint32 *sums, const gint16 *const rows[2], const gint16 weights[2],
                      guint n_blocks);
  /* Rounds @sums, whose weights came to TPU_WEIGHT_ONE, into @row, and zeroes them. */
  void (*drain) (gint16 *row, gint32 *sums, guint n_blocks);

  /* Returns: (nullable): the kernel for @output's type and map; NULL if no picture has that type */
  TpuEmitFunc (*choose_emit) (const TpuOutput *output);
} TpuKernels;

/* Returns: what this CPU has, of what this build has kernels for */
TpuCpuFlags tpu_cpu_get_flags (void);

void tpu_kernels_init (TpuKernels *kernels, TpuCpuFlags cpu);

void tpu_scale_init_c (TpuKernels *kernels);
void tpu_scale_init_avx2 (TpuKernels *kernels);
void tpu_scale_init_neon (TpuKernels *kernels);
TpuEmitFunc tpu_emit_choose_c (const TpuOutput *output);
TpuEmitFunc tpu_emit_choose_avx2 (const TpuOutput *output);
TpuEmitFunc tpu_emit_choose_neon (const TpuOutput *output);

G_END_DECLS
