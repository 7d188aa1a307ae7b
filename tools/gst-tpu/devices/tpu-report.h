/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The text of the self-test's report. Its owner sends it to strangers, so it names no private
 * folder and no server. A process has one report, and any thread may add to it. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Keeps the lines for tpu_report_take(), where they would be printed. Until then, what a
 * library prints goes to standard error, since it would spoil the JSON. */
void tpu_report_gather (void);

/* Returns: (transfer full): the lines that were gathered */
gchar *tpu_report_take (void);

/* Has the report say "server1" for the first @host, which may end in a port, and so on. */
void tpu_report_hide_server (const gchar *host);

/* Returns: (transfer full) (nullable): @text (nullable) without what is private */
gchar *tpu_report_clean (const gchar *text);

/* Adds one line, cleaned. */
void tpu_report_say (const gchar *format, ...) G_GNUC_PRINTF (1, 2);

/* Adds what the back end called @name logs, until tpu_report_end_log(). */
void tpu_report_begin_log (const gchar *name);
void tpu_report_end_log (void);

G_END_DECLS
