/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The user's options for one server. */

#pragma once

#include "tpu-kserve-metadata.h"

G_BEGIN_DECLS

typedef struct {
  gchar *token_file, *ca_file; /* (nullable) */
  gchar *quantisation;         /* (nullable) */
  guint timeout_ms;
  gboolean assumes_binary;
  gboolean allows_plain_token; /* over unencrypted HTTP to another machine */
} TpuKserveOptions;

/* @options starts zeroed, and is to be cleared even after an error. */
gboolean tpu_kserve_options_read (TpuKserveOptions *options, GHashTable *given, gboolean uses_tls,
                                  GError **error);
void tpu_kserve_options_clear (TpuKserveOptions *options);

/* Reads the file anew. Returns: (transfer full) (nullable): a token that is safe in a header */
gchar *tpu_kserve_options_read_token (const TpuKserveOptions *options, GError **error);

/* Gives the layers of @signature the scales that the protocol has no place for. */
gboolean tpu_kserve_options_quantise (const TpuKserveOptions *options, TpuSignature *signature,
                                      GError **error);

G_END_DECLS
