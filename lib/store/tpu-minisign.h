/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Public keys and signatures in minisign's format: https://jedisct1.github.io/minisign/ */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

#define TPU_SIGNATURE_SUFFIX ".minisig"
#define TPU_TRUSTED_COMMENT "trusted comment: "

/* Both are laid out as they are stored. */
typedef struct {
  guint8 algorithm[2];
  guint8 id[8];
  guint8 key[32];
} TpuPublicKey;

typedef struct {
  guint8 algorithm[2]; /* "ED" signs the file's BLAKE2b-512, and the older "Ed" the file itself */
  guint8 id[8];
  guint8 value[64];
} TpuFileSignature;

/* Returns: (transfer full): the id of a key, as minisign shows it */
gchar *tpu_minisign_format_id (const guint8 id[8]);

/**
 * tpu_minisign_parse_keys:
 * @bytes: one or more public key files, joined; their comments may be left out
 * @name: the file, for messages, which never quote its content
 *
 * Returns: (transfer full) (nullable): one TpuPublicKey or more
 */
GArray *tpu_minisign_parse_keys (GBytes *bytes, const gchar *name, GError **error);

/* @key: the text of a public key, or else the path of its file. Returns: as above */
GArray *tpu_minisign_read_keys (const gchar *key, GError **error);

/**
 * tpu_minisign_verify:
 * @signature: the content of a signature file
 * @name: the file that @data came from, for messages
 * @signer: (out) (optional) (transfer none): the one of @keys that signed
 *
 * Returns: (transfer full) (nullable): the trusted comment, which may not be UTF-8
 */
gchar *tpu_minisign_verify (const GArray *keys, GBytes *data, GBytes *signature, const gchar *name,
                            const TpuPublicKey **signer, GError **error);

/* As tpu_minisign_verify(), with the signature that lies beside @path. */
gchar *tpu_minisign_verify_file (const GArray *keys, GBytes *data, const gchar *path,
                                 const TpuPublicKey **signer, GError **error);

/* Returns: (transfer full): what @signature's value signs, for a file that holds @data */
GBytes *tpu_minisign_make_message (const TpuFileSignature *signature, GBytes *data);

/* Returns: (transfer full): what a signature file's last line signs */
GBytes *tpu_minisign_make_comment_message (const TpuFileSignature *signature, const gchar *comment,
                                           gsize length);

G_END_DECLS
