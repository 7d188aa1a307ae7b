/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Files in a cache folder, each with a checksum beside it.
 *
 * A file is replaced by renaming, so processes need no lock: at worst a reader pairs a file with
 * another's checksum, and rebuilds. Failures are logged and cost only time. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* What the usual folder is cut back to. A folder that the user names has no limit. */
#define TPU_CACHE_MOST_BYTES (G_GINT64_CONSTANT (1) << 30)
#define TPU_CACHE_MOST_FILES 2000

/* Returns: (transfer full) (nullable): the usual folder, under XDG_CACHE_HOME; NULL if it is
 * missing and cannot be made */
gchar *tpu_cache_make_usual_folder (void);

/**
 * tpu_cache_make_path:
 * @side_files: (nullable): name to GBytes
 * @detail: all else that the content depends on
 *
 * Returns: (transfer full): a path in @folder that is particular to these, this release and the CPU
 */
gchar *tpu_cache_make_path (const gchar *folder, GBytes *model, GHashTable *side_files,
                            const gchar *detail, const gchar *extension);

/* These two log in @domain, that of their caller.
 * Returns: (transfer full) (nullable): a copy in memory, unless the file is absent or damaged */
GBytes *tpu_cache_read (const gchar *domain, const gchar *path);

/* In the usual folder, this also removes the files that have not been used for longest. */
void tpu_cache_write (const gchar *domain, const gchar *path, GBytes *content);

G_END_DECLS
