/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-clock.h"

#include <time.h>

gint64
tpu_now (void)
{
  struct timespec now;

  clock_gettime (CLOCK_MONOTONIC, &now);
  return now.tv_sec * TPU_SECOND + now.tv_nsec;
}

void
tpu_cond_wait_until (GCond *cond, GMutex *mutex, gint64 deadline)
{
  if (deadline == G_MAXINT64)
    g_cond_wait (cond, mutex);
  else
    g_cond_wait_until (cond, mutex, deadline / 1000 + 1);
}
