/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Prints which kernels this CPU runs, and a line for each check, for neon.py. */

#include "convert/tpu-kernels.h"
#include "tpu-test-kernels.h"

#include <stdio.h>

int
main (void)
{
  puts (kernels_name (tpu_cpu_get_flags ()));
  for (guint check = 0; check < N_KERNEL_CHECKS; check++) {
    guint32 digest;
    gint seed = kernel_check_run (check, &digest);

    printf ("%s %d %08x\n", kernel_check_name (check), seed, digest);
  }
  return 0;
}
