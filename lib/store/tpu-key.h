/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The secret in a key file, which seals models and authenticates checkpoints. Each purpose has a
 * subkey of its own. Immutable, so safe from any thread. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

#define TPU_KEY_SIZE 32
#define TPU_KEY_TAG_SIZE 32

typedef struct _TpuKey TpuKey;

/* Starts libsodium. Whatever makes a key of any kind calls it. */
void tpu_key_init_library (void);

/**
 * tpu_key_parse:
 * @bytes: 32 bytes, or those as hexadecimal or base64 text, perhaps among lines that start with #
 * @name: the file, for messages, which never quote its content
 *
 * Returns: (transfer full) (nullable)
 */
TpuKey *tpu_key_parse (GBytes *bytes, const gchar *name, GError **error);

/* tpu_file_read_secret(), then tpu_key_parse(). Returns: (transfer full) (nullable) */
TpuKey *tpu_key_read (const gchar *path, GError **error);

/* Returns: (transfer full): the content of a new key file, wiped when it is freed */
GBytes *tpu_key_generate (void);

/* Wipes it. */
void tpu_key_free (TpuKey *key);

/* @purpose is part of a stored format, such as "checkpoint". The caller wipes @subkey. */
void tpu_key_derive (const TpuKey *key, const gchar *purpose, guint8 subkey[TPU_KEY_SIZE]);

/* Returns: (transfer full): 64 hexadecimal digits that only a holder of @key can make for @data */
gchar *tpu_key_authenticate (const TpuKey *key, const gchar *purpose, gconstpointer data,
                             gsize size);

/* Whether @tag (nullable) is what tpu_key_authenticate() gives. Compares in constant time. */
gboolean tpu_key_check (const TpuKey *key, const gchar *purpose, gconstpointer data, gsize size,
                        const gchar *tag);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuKey, tpu_key_free)

G_END_DECLS
