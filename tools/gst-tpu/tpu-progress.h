/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A long job on a terminal: one line on standard error that is written over, and Ctrl-C. For the
 * main thread. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Does nothing unless standard error is a terminal, and little if it has just been called. @share
 * is how much of the job is done, or negative if that is not known. */
void tpu_progress_show (gdouble share, const gchar *format, ...) G_GNUC_PRINTF (2, 3);
void tpu_progress_clear (void);

/* Says that results stream to standard output, so on a terminal they are the progress. */
void tpu_progress_give_way (void);

/* Lets the first SIGINT or SIGTERM ask for a clean end. The second kills. */
void tpu_progress_catch_interrupts (void);
gboolean tpu_progress_is_interrupted (void);

G_END_DECLS
