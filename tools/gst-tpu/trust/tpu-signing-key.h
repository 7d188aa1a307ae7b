/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A secret key in minisign's format, which makes signatures. One thread at a time. */

#pragma once

#include "store/tpu-minisign.h"

G_BEGIN_DECLS

/* What minisign reads: a longer line makes it fail. */
#define TPU_MAX_COMMENT_LENGTH 8000

typedef struct _TpuSigningKey TpuSigningKey;

/* Returns: (transfer full): a new key, not locked */
TpuSigningKey *tpu_signing_key_generate (void);

/* @name: the file, for messages. Returns: (transfer full) (nullable): a key that may be locked */
TpuSigningKey *tpu_signing_key_parse (GBytes *bytes, const gchar *name, GError **error);

/* Wipes it. */
void tpu_signing_key_free (TpuSigningKey *key);

gboolean tpu_signing_key_is_locked (const TpuSigningKey *key);

/* Each takes seconds and 1 GiB of memory, as in minisign. A failure changes nothing. */
gboolean tpu_signing_key_lock (TpuSigningKey *key, GBytes *password, GError **error);
gboolean tpu_signing_key_unlock (TpuSigningKey *key, GBytes *password, GError **error);

/* Returns: (transfer full): the content of the key's file, wiped when it is freed */
GBytes *tpu_signing_key_save (const TpuSigningKey *key);

/* The rest need a key that is not locked. */
void tpu_signing_key_get_public (const TpuSigningKey *key, TpuPublicKey *public_key);

/* Returns: (transfer full) (nullable): the content of a signature file */
gchar *tpu_signing_key_sign (const TpuSigningKey *key, GBytes *data, const gchar *trusted_comment,
                             GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuSigningKey, tpu_signing_key_free)

G_END_DECLS
