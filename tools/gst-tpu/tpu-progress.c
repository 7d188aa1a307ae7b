/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-progress.h"

#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define INTERVAL (100 * G_TIME_SPAN_MILLISECOND)
#define USUAL_WIDTH 80
#define ERASE "\r\033[K"

static gboolean is_off, is_shown;
static gint64 shown_at;
static volatile sig_atomic_t is_interrupted;

void
tpu_progress_show (gdouble share, const gchar *format, ...)
{
  g_autoptr (GString) line = NULL;
  g_autofree gchar *valid = NULL;
  struct winsize size;
  guint room;
  va_list args;

  if (is_off || (is_shown && g_get_monotonic_time () - shown_at < INTERVAL))
    return;
  if (ioctl (STDERR_FILENO, TIOCGWINSZ, &size) != 0 || g_strcmp0 (g_getenv ("TERM"), "dumb") == 0) {
    is_off = TRUE;
    return;
  }
  line = g_string_new (NULL);
  if (share >= 0)
    g_string_printf (line, "%3.0f%%  ", MIN (share, 1) * 100);
  va_start (args, format);
  g_string_append_vprintf (line, format, args);
  va_end (args);

  /* A line that wraps cannot be written over. */
  valid = g_utf8_make_valid (line->str, -1);
  room = (size.ws_col > 2 ? size.ws_col : USUAL_WIDTH) - 1;
  g_string_assign (line, ERASE);
  for (const gchar *at = valid; *at && room >= 2; at = g_utf8_next_char (at)) {
    gunichar c = g_utf8_get_char (at);

    g_string_append_unichar (line, g_unichar_iscntrl (c) ? ' ' : c);
    room -= g_unichar_iswide (c) ? 2 : 1;
  }
  fputs (line->str, stderr);
  is_shown = TRUE;
  shown_at = g_get_monotonic_time ();
}

void
tpu_progress_clear (void)
{
  if (is_shown)
    fputs (ERASE, stderr);
  is_shown = FALSE;
}

void
tpu_progress_give_way (void)
{
  tpu_progress_clear ();
  is_off |= isatty (STDOUT_FILENO);
}

static void
on_signal (gint number)
{
  is_interrupted = TRUE;
}

void
tpu_progress_catch_interrupts (void)
{
  const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESETHAND };

  sigaction (SIGINT, &action, NULL);
  sigaction (SIGTERM, &action, NULL);
}

gboolean
tpu_progress_is_interrupted (void)
{
  return is_interrupted;
}
