/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The way in for one model and then its side files. Each is read once, verified, and unsealed, so
 * what is verified is what runs. One thread at a time.
 *
 * Everywhere, a NULL TpuTrust has no keys: it asks for no signature, and opens no seal. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef struct _TpuTrust TpuTrust;

/**
 * tpu_trust_new:
 * @trusted_key: (nullable): a public key's text, or the path of its file
 * @key_file: (nullable): a path
 *
 * Returns: (transfer full) (nullable)
 */
TpuTrust *tpu_trust_new (const gchar *trusted_key, const gchar *key_file, GError **error);

/* Wipes the key. */
void tpu_trust_free (TpuTrust *trust);

/* Both are as tpu_file_read(). A refusal is TPU_ERROR_UNTRUSTED. */
GBytes *tpu_trust_read_model (TpuTrust *trust, const gchar *path, GError **error);
GBytes *tpu_trust_read_side_file (const TpuTrust *trust, const gchar *path, const gchar *what,
                                  GError **error);

/* tpu_trust_read_side_file(), then tpu_text_from_bytes(). Returns: (transfer full) (nullable) */
gchar *tpu_trust_read_text (const TpuTrust *trust, const gchar *path, const gchar *what,
                            GError **error);

/* Returns: (transfer full) (nullable): @path, or else its sealed twin, if that side file exists or
 * the model was signed together with it */
gchar *tpu_trust_find_file (const TpuTrust *trust, const gchar *path);

/* As tpu_trust_find_file() and tpu_trust_read_side_file(), for a file of weights. It may be as
 * large as a model, and has to be sealed if the model is. @trust may not be NULL. */
gchar *tpu_trust_find_weights (const TpuTrust *trust, const gchar *path);
GBytes *tpu_trust_read_weights (TpuTrust *trust, const gchar *path, GError **error);

/* Returns: (transfer full): what @trust has found out so far about side files, present or not */
GPtrArray *tpu_trust_get_journal (const TpuTrust *trust);

/* Looks for the side files in another's @journal, and reads them. Returns: whether all is as then
 */
gboolean tpu_trust_repeats (TpuTrust *trust, const GPtrArray *journal);

/* Whether the model that was read was verified or sealed, so that no cache may stand in for it. */
gboolean tpu_trust_is_guarded (const TpuTrust *trust);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuTrust, tpu_trust_free)

G_END_DECLS
