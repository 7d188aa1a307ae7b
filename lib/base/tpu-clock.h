/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The one clock of all timestamps and deadlines. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

#define TPU_MILLISECOND G_GINT64_CONSTANT (1000000)
#define TPU_SECOND G_GINT64_CONSTANT (1000000000)

/* Returns: nanoseconds of CLOCK_MONOTONIC */
gint64 tpu_now (void);

/* As g_cond_wait(), but no longer than until tpu_now() is @deadline. G_MAXINT64 is for ever. */
void tpu_cond_wait_until (GCond *cond, GMutex *mutex, gint64 deadline);

G_END_DECLS
