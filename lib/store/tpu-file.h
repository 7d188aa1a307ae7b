/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Reads a whole file, within a limit. Models and their side files come in through tpu-trust.h. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Neither Protocol Buffers nor FlatBuffers can hold a larger model. */
#define TPU_MAX_MODEL_SIZE ((gsize) G_MAXINT32)
#define TPU_MAX_SIDE_FILE_SIZE ((gsize) 16 << 20)
#define TPU_MAX_KEY_FILE_SIZE ((gsize) 64 << 10)

/**
 * tpu_file_read:
 * @what: the kind of file, for messages: "model", "label file"
 * @limit: the most bytes to accept
 * @error: TPU_ERROR_NOT_FOUND if nothing is at @path
 *
 * Returns: (transfer full) (nullable): a private copy of the whole file, never empty
 */
GBytes *tpu_file_read (const gchar *path, const gchar *what, gsize limit, GError **error);

/* As tpu_file_read(), for a key or a password. The copy is wiped when it is freed. A @path that is
 * not there is never quoted if it looks like a key itself. */
GBytes *tpu_file_read_secret (const gchar *path, const gchar *what, GError **error);

/* From here on, @func is given the path of each file that the functions above read, one call at a
 * time, on any thread. It is for a program that must not write over them. NULL ends that. */
typedef void (*TpuFileReadFunc) (const gchar *path, gpointer user_data);
void tpu_file_observe_reads (TpuFileReadFunc func, gpointer user_data);

G_END_DECLS
