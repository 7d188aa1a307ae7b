/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Pauses a thread in the middle of code that has no means to, such as an inference library's,
 * or keeps it off some cores.
 *
 * A nice value would also put the thread behind other programs, and only a privileged process can
 * take one back. So a timer sends the thread SIGURG, and the handler waits. That signal is ignored
 * by default and debuggers pass it silently. Any SIGURG but ours goes on to the application's
 * handler.
 *
 * The other ways to give way fall short too. Affinity cannot free the only core, and admission
 * cannot stop a run that has begun. Cancelling loses the work, so a run that is longer than the gap
 * between urgent frames would never end.
 *
 * The thread may hold a lock that others need, such as malloc's. So it still runs for a moment
 * every TPU_PAUSE_LONGEST_MS. */

#pragma once

#include <glib.h>
#include <sched.h>

G_BEGIN_DECLS

#define TPU_PAUSE_LONGEST_MS 10

typedef struct _TpuPause TpuPause;

/* Returns: (transfer full) (nullable): the calling thread's, which that thread must free; NULL,
 * with the cause logged, if the system has no timer or file descriptor to spare */
TpuPause *tpu_pause_new (void);
void tpu_pause_free (TpuPause *self);

/* On its own thread, which pauses only while this is allowed. At first it is not. */
void tpu_pause_allow (TpuPause *self, gboolean is_allowed);

/* These two are for any thread, but one at a time. */
void tpu_pause_set (TpuPause *self, gboolean is_paused);

/* Keeps the thread off @cores, unless it has no others. An empty set gives it back its own mask. */
void tpu_pause_keep_off (TpuPause *self, const cpu_set_t *cores);

G_END_DECLS
