/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The name by which a URI is known in results, messages, checkpoints and the names of files. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Where a part of the path or query is hidden, a tag follows that keeps two channels of one host
 * apart. It is made with a key that is kept in the user's state folder, so it is the same in every
 * run, and no use for guessing a password. One thread at a time.
 *
 * @taken has the URI for each name so far, and frees both. Returns: (transfer full): UTF-8 */
gchar *tpu_source_name_new (const gchar *uri, GHashTable *taken);

/* Returns: (transfer full): @name in letters, digits, dots and dashes, for a file's name */
gchar *tpu_source_name_to_stem (const gchar *name);

/* What a checkpoint without `uri-names` knows @uri by. It may hold a password, so it is only ever
 * compared. Returns: (transfer full) */
gchar *tpu_source_name_new_unsafe (const gchar *uri);

G_END_DECLS
