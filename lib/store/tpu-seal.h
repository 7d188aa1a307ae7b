/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A file that is encrypted and authenticated with a key file. docs/verified-models.md has the
 * format: whatever has been sealed must open for ever. Safe from any thread. */

#pragma once

#include "tpu-key.h"

G_BEGIN_DECLS

/* The suffix is only a custom, since a sealed file is known by its content. */
#define TPU_SEAL_SUFFIX ".sealed"

/* The bytes that sealing adds. */
#define TPU_SEAL_OVERHEAD 60

gboolean tpu_seal_detect (GBytes *bytes);

/* Returns: (transfer full) (nullable): NULL if there is no memory for it */
GBytes *tpu_seal_make (const TpuKey *key, GBytes *clear, GError **error);

/**
 * tpu_seal_open:
 * @key: (nullable): without one, the error asks for it
 * @name: the file, for messages
 *
 * Returns: (transfer full) (nullable): the content, never empty, and wiped when it is freed
 */
GBytes *tpu_seal_open (const TpuKey *key, GBytes *sealed, const gchar *name, GError **error);

/* Returns: (transfer full): @path without TPU_SEAL_SUFFIX */
gchar *tpu_seal_strip_suffix (const gchar *path);

G_END_DECLS
