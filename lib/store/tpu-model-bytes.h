/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A model's file in memory, once for all who use it. Safe from any thread. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* As tpu_file_read(), but while an earlier result is held and the file has not been touched since,
 * gives the same memory again. */
GBytes *tpu_model_bytes_read (const gchar *path, const gchar *what, GError **error);

G_END_DECLS
