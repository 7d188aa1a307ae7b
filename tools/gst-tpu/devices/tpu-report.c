/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-report.h"

#include "tpu-commands.h"
#include "tpu-secrets.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Some libraries log each operator of a model. */
#define MOST_LOG_LINES 50

/* These match the folders of a path, up to its last slash. A path in quotes may be relative, and
 * may have spaces. The system's own folders stay, since they tell which library was loaded, and
 * so does that part of a server's address. */
#define NOT_THE_SYSTEMS "(?!/(?:usr|lib|lib64|dev|sys|proc|versions)/)"
#define QUOTED_FOLDERS                                                                             \
  "(?<!\\w)(['\"])\\K" NOT_THE_SYSTEMS "(?:(?!\\1|://).)*/(?=(?:(?!\\1)[^/])*\\1)"
#define BARE_FOLDERS "(?<![\\w/.:*-])" NOT_THE_SYSTEMS "(?:~|\\.\\.?)?/[^\\s'\",]*/"

G_LOCK_DEFINE_STATIC (report);
static GString *gathered;
static gint real_output;
static GPtrArray *servers;

static gchar *log_domain;
static guint log_handler;
static gint n_log_lines;

void
tpu_report_gather (void)
{
  gathered = g_string_new (NULL);
  real_output = fcntl (STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  if (real_output >= 0)
    dup2 (STDERR_FILENO, STDOUT_FILENO);
}

gchar *
tpu_report_take (void)
{
  gchar *text;

  fflush (stdout);
  if (real_output >= 0) {
    dup2 (real_output, STDOUT_FILENO);
    close (real_output);
  }
  G_LOCK (report);
  text = g_strdup (gathered->str);
  g_string_truncate (gathered, 0);
  G_UNLOCK (report);
  return text;
}

void
tpu_report_hide_server (const gchar *host)
{
  if (!servers)
    servers = g_ptr_array_new ();
  g_ptr_array_add (servers, g_strdup (host));
}

static void
replace (gchar **text, const gchar *pattern, const gchar *with)
{
  g_autoptr (GRegex) regex = g_regex_new (pattern, G_REGEX_CASELESS, 0, NULL);
  g_autofree gchar *before = *text;

  *text = g_regex_replace_literal (regex, before, -1, 0, with, 0, NULL);
}

/* Libraries name a server with its port, or without it and its brackets. */
static void
replace_server (gchar **text, guint index, gboolean with_port)
{
  const gchar *whole = servers->pdata[index];
  const gchar *host = with_port || *whole != '[' ? whole : whole + 1;
  gsize length = with_port ? strlen (host) : strcspn (host, host == whole ? ":" : "]");
  g_autofree gchar *escaped = g_regex_escape_string (host, (gint) length);
  g_autofree gchar *pattern = g_strdup_printf ("(?<![\\w.-])%s(?![\\w-]|://)", escaped);
  g_autofree gchar *name = g_strdup_printf ("server%u", index + 1);

  if (length > 0)
    replace (text, pattern, name);
}

gchar *
tpu_report_clean (const gchar *text)
{
  g_autofree gchar *hidden = text ? tpu_secrets_hide (text) : NULL;
  gchar *clean = hidden ? g_utf8_make_valid (hidden, -1) : NULL;
  guint n_servers = servers ? servers->len : 0;

  if (!clean)
    return NULL;
  replace (&clean, QUOTED_FOLDERS, ".../");
  replace (&clean, BARE_FOLDERS, ".../");
  /* Servers may differ only in their ports, so those names go first. */
  for (guint i = 0; i < n_servers; i++)
    replace_server (&clean, i, TRUE);
  for (guint i = 0; i < n_servers; i++)
    replace_server (&clean, i, FALSE);
  return clean;
}

void
tpu_report_say (const gchar *format, ...)
{
  g_autofree gchar *whole = NULL, *line = NULL;
  va_list args;

  va_start (args, format);
  whole = g_strdup_vprintf (format, args);
  va_end (args);
  line = tpu_report_clean (whole);
  G_LOCK (report);
  if (gathered) {
    g_string_append_printf (gathered, "%s\n", line);
  } else {
    tpu_command_print ("%s", line);
    /* A driver may yet crash the process. */
    fflush (stdout);
  }
  G_UNLOCK (report);
}

static void
on_log (const gchar *domain, GLogLevelFlags level, const gchar *message, gpointer user_data)
{
  gint before = g_atomic_int_add (&n_log_lines, 1);

  if (before < MOST_LOG_LINES)
    tpu_report_say ("  driver: %s", message);
  else if (before == MOST_LOG_LINES)
    tpu_report_say ("  The rest of the driver's log is left out.");
}

void
tpu_report_begin_log (const gchar *name)
{
  g_atomic_int_set (&n_log_lines, 0);
  log_domain = g_strconcat ("tpu-", name, NULL);
  log_handler =
      g_log_set_handler (log_domain, G_LOG_LEVEL_MESSAGE | G_LOG_LEVEL_INFO, on_log, NULL);
}

void
tpu_report_end_log (void)
{
  g_log_remove_handler (log_domain, log_handler);
  g_clear_pointer (&log_domain, g_free);
}
