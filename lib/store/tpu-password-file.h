/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A password that is kept in a file of its own. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* A byte order mark and line ends around it are dropped. Returns: (transfer full) (nullable) */
gchar *tpu_password_file_read (const gchar *path, GError **error);

G_END_DECLS
