/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-pause.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

/* How long a paused thread runs between two waits: 2% of the time. */
#define BREATH_NS 200000

/* Older versions of glibc have no public name for this field. */
#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

struct _TpuPause {
  timer_t timer; /* sends the signal to the thread */
  gint gate;     /* an eventfd, which is readable unless the thread is paused */
  gboolean is_paused;
  pid_t thread;
  cpu_set_t avoided;
  cpu_set_t own; /* its affinity mask from before it avoided any */
};

static GPrivate current;
static struct sigaction previous;

static void
signal_after (TpuPause *self, glong nanoseconds)
{
  timer_settime (self->timer, 0, &(struct itimerspec){ .it_value.tv_nsec = nanoseconds }, NULL);
}

static void
on_signal (gint number, siginfo_t *info, gpointer context)
{
  TpuPause *self = g_private_get (&current);
  gint saved_errno = errno;

  if (self && info->si_code == SI_TIMER) {
    if (poll (&(struct pollfd){ .fd = self->gate, .events = POLLIN }, 1, TPU_PAUSE_LONGEST_MS) <= 0)
      signal_after (self, BREATH_NS);
  } else if (previous.sa_handler != SIG_DFL && previous.sa_handler != SIG_IGN) {
    if (previous.sa_flags & SA_SIGINFO)
      previous.sa_sigaction (number, info, context);
    else
      previous.sa_handler (number);
  }
  errno = saved_errno;
}

static gpointer
install_handler (gpointer unused)
{
  /* Go needs SA_ONSTACK of every handler in its process. */
  const struct sigaction action = { .sa_sigaction = on_signal,
                                    .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK };

  /* GLib allocates the key at its first use, which a handler must not do. */
  g_private_get (&current);
  sigaction (SIGURG, NULL, &previous);
  sigaction (SIGURG, &action, NULL);
  return NULL;
}

TpuPause *
tpu_pause_new (void)
{
  static GOnce once = G_ONCE_INIT;
  struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGURG };
  g_autofree TpuPause *self = g_new0 (TpuPause, 1);

  g_once (&once, install_handler, NULL);
  event.sigev_notify_thread_id = self->thread = gettid ();
  self->gate = eventfd (1, EFD_CLOEXEC | EFD_NONBLOCK);
  if (self->gate < 0 || timer_create (CLOCK_MONOTONIC, &event, &self->timer) != 0) {
    g_message ("A background thread cannot be paused, so it will slow urgent streams down: %s. "
               "Raise the limits on open files and pending signals (ulimit -n and -i).",
               g_strerror (errno));
    if (self->gate >= 0)
      close (self->gate);
    return NULL;
  }
  tpu_pause_allow (self, FALSE);
  g_private_set (&current, self);
  return g_steal_pointer (&self);
}

void
tpu_pause_free (TpuPause *self)
{
  g_private_set (&current, NULL);
  timer_delete (self->timer);
  close (self->gate);
  g_free (self);
}

void
tpu_pause_allow (TpuPause *self, gboolean is_allowed)
{
  sigset_t signals;

  sigemptyset (&signals);
  sigaddset (&signals, SIGURG);
  pthread_sigmask (is_allowed ? SIG_UNBLOCK : SIG_BLOCK, &signals, NULL);
}

void
tpu_pause_set (TpuPause *self, gboolean is_paused)
{
  eventfd_t count;

  if (is_paused == self->is_paused)
    return;
  self->is_paused = is_paused;
  if (is_paused) {
    eventfd_read (self->gate, &count);
    signal_after (self, 1);
  } else {
    eventfd_write (self->gate, 1);
  }
}

void
tpu_pause_keep_off (TpuPause *self, const cpu_set_t *cores)
{
  cpu_set_t left;

  if (CPU_EQUAL (cores, &self->avoided))
    return;
  /* The mask is read each time, since an operator may change it while the process runs. */
  if (CPU_COUNT (&self->avoided) == 0 &&
      sched_getaffinity (self->thread, sizeof self->own, &self->own) != 0)
    return;
  self->avoided = *cores;
  CPU_XOR (&left, &self->own, cores);
  CPU_AND (&left, &left, &self->own);
  sched_setaffinity (self->thread, sizeof left, CPU_COUNT (&left) > 0 ? &left : &self->own);
}
