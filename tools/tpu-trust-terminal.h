/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* How keygen, sign, verify and seal talk to their user: passwords in, and reports out. */

#pragma once

#include "tpu-commands.h"

G_BEGIN_DECLS

#define TPU_DEFAULT_SECRET_KEY "gst-tpu.key"

/* Whether there is a terminal to ask for a password on. */
gboolean tpu_password_can_ask (void);

/**
 * tpu_password_read:
 * @path: (nullable): a file or pipe whose first line it is; "-" is standard input, NULL the
 * terminal
 * @is_new: it may not be empty, and is typed twice
 *
 * Returns: (transfer full) (nullable): wiped when it is freed
 */
GBytes *tpu_password_read (const gchar *path, gboolean is_new, GError **error);

/* Says @fault. Returns: TPU_EXIT_USAGE */
gint tpu_report_usage (const gchar *fault);

/* Says @error, and with @json prints it as an object too. Returns: TPU_EXIT_FAILED */
gint tpu_report_failure (const GError *error, gboolean json);

/* Adds a member for a file's name, or other text that may not be UTF-8. */
void tpu_report_add_name (JsonBuilder *json, const gchar *key, const gchar *name);

/* Drops the command's name from @words, and the signatures that a shell's * brings along.
 * Returns: (transfer container): the files */
GPtrArray *tpu_report_list_files (GStrv words);

G_END_DECLS
