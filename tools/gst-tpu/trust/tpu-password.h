/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The password of a secret key, from a terminal or a file. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Whether there is a terminal to ask for a password on. */
gboolean tpu_password_can_ask (void);

/**
 * tpu_password_read:
 * @path: (nullable): a file whose first line it is; "-" is standard input, and NULL the terminal
 * @is_new: it may not be empty, and is typed twice
 *
 * Returns: (transfer full) (nullable): wiped when it is freed
 */
GBytes *tpu_password_read (const gchar *path, gboolean is_new, GError **error);

G_END_DECLS
