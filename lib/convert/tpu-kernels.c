/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* To add an instruction set, write tpu-scale-NAME.c, tpu-sample-NAME.c and tpu-emit-NAME.c, and
 * give them their own flags in meson.build. Then overwrite entries of TpuKernels from
 * tpu_kernels_init(), and pick the sampler in tpu_warper_new(). */

#include "tpu-kernels.h"

#ifdef HAVE_AVX2
#include <cpuid.h>
#endif

TpuCpuFlags
tpu_cpu_get_flags (void)
{
  TpuCpuFlags flags = 0;

#ifdef HAVE_AVX2
  guint eax, ebx, ecx, edx;

  /* The builtin also asks whether the kernel saves the registers, but Clang's lacks F16C. */
  if (__builtin_cpu_supports ("avx2") && __builtin_cpu_supports ("fma") &&
      __get_cpuid (1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C))
    flags |= TPU_CPU_AVX2;
#endif
#ifdef HAVE_NEON
  flags |= TPU_CPU_NEON; /* which every AArch64 has */
#endif
  return flags;
}

void
tpu_kernels_init (TpuKernels *kernels, TpuCpuFlags cpu)
{
  tpu_scale_init_c (kernels);
  kernels->choose_emit = tpu_emit_choose_c;
#ifdef HAVE_AVX2
  if (cpu & TPU_CPU_AVX2) {
    tpu_scale_init_avx2 (kernels);
    kernels->choose_emit = tpu_emit_choose_avx2;
  }
#endif
#ifdef HAVE_NEON
  if (cpu & TPU_CPU_NEON) {
    tpu_scale_init_neon (kernels);
    kernels->choose_emit = tpu_emit_choose_neon;
  }
#endif
}
