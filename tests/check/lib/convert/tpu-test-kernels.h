/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* This CPU's kernels against plain C, bit for bit. Of GLib it needs only an allocator, so that it
 * can be built for another CPU with no libraries of that CPU's. */

#pragma once

#include "convert/tpu-kernels.h"

/* Returns: (transfer none): the name of the kernels that @cpu picks */
static inline const gchar *
kernels_name (TpuCpuFlags cpu)
{
  return cpu & TPU_CPU_AVX2 ? "AVX2" : cpu & TPU_CPU_NEON ? "NEON" : "plain C";
}

typedef enum {
  KERNEL_SQUASH,
  KERNEL_SCALE,
  KERNEL_SUMS,
  KERNEL_EMIT,
  KERNEL_CONVERSION,
  KERNEL_WARP,
  N_KERNEL_CHECKS,
} KernelCheck;

const gchar *kernel_check_name (KernelCheck check);

/* Sets @digest from all that was computed; it is the same on every CPU.
 * Returns: the first seed on which the kernels differ, or -1 */
gint kernel_check_run (KernelCheck check, guint32 *digest);
