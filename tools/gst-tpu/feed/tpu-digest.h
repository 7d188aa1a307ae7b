/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A running BLAKE2b-256, by which a checkpoint knows its model, inputs and outputs. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef struct _TpuDigest TpuDigest;

TpuDigest *tpu_digest_new (void);
void tpu_digest_free (TpuDigest *digest);

void tpu_digest_add (TpuDigest *digest, gconstpointer data, gsize size);

/* Adds a text and its end, so that two lists of texts never run together. */
void tpu_digest_add_text (TpuDigest *digest, const gchar *format, ...) G_GNUC_PRINTF (2, 3);

/* Adds up to @limit bytes from the start of @fd. Returns: how many, or -1 with errno set */
gint64 tpu_digest_add_fd (TpuDigest *digest, gint fd, guint64 limit);

/* Adds the content and size of a regular file. Returns: FALSE if there is none to read */
gboolean tpu_digest_add_file (TpuDigest *digest, const gchar *path);

/* More may be added afterwards. Returns: (transfer full): 64 hexadecimal digits */
gchar *tpu_digest_to_string (const TpuDigest *digest);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuDigest, tpu_digest_free)

G_END_DECLS
