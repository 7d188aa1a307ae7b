/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Where a model comes from: a file's bytes with their side files, or an address. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Has either @bytes or @address, and owns nothing. Bytes are never taken for an address, so a file
 * cannot send frames to a server. */
typedef struct {
  const gchar *name;      /* for messages, so without an address's secrets */
  GBytes *bytes;          /* (nullable) */
  GHashTable *side_files; /* (nullable): name to GBytes; the model keeps a reference */
  const gchar *address;   /* (nullable) */
} TpuSource;

/* Whether @text (nullable), which a user typed for a model, is an address that an installed back
 * end reads. Safe from any thread. */
gboolean tpu_source_is_address (const gchar *text);

/* Whether two sources have the same bytes and side files, or the same address. */
gboolean tpu_source_has_same_content (const TpuSource *a, const TpuSource *b);

G_END_DECLS
