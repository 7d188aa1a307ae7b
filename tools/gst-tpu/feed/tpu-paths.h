/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The files that a run reads, and the names of those that it writes. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Returns: (transfer full) (nullable): the names in @folder that are not hidden, with 2 before 10,
 * in any locale */
GPtrArray *tpu_folder_list (const gchar *folder, GError **error);

/* Makes @folder and its parents if need be, so that they outlast a power cut. */
gboolean tpu_folder_make (const gchar *folder, GError **error);

/* Makes the entry of @path in its folder outlast a power cut. Returns: FALSE with errno set */
gboolean tpu_folder_sync_entry (const gchar *path);

/* Returns: (transfer full): where @path is written until it is whole. The name is hidden, so no run
 * takes it for an input, and fixed, so that however often one is killed, one draft is left. */
gchar *tpu_get_draft_path (const gchar *path);

/* Sets @error from errno. Returns: FALSE */
gboolean tpu_set_write_error (GError **error, const gchar *path);

/* Whether @path is a regular file that neither begins with @start, nor is a first part of it. */
gboolean tpu_file_is_foreign (const gchar *path, const gchar *start);

/* Files and folders, known again by whatever path or link leads to them. */
typedef struct _GHashTable TpuFileSet;

TpuFileSet *tpu_file_set_new (void);
void tpu_file_set_free (TpuFileSet *set);

/* @path: (nullable): "-" is standard input. Returns: whether it exists, and was not in @set */
gboolean tpu_file_set_add (TpuFileSet *set, const gchar *path);
gboolean tpu_file_set_contains (TpuFileSet *set, const gchar *path);

/* Returns: (transfer full): @name as one harmless part of a path, with room for a suffix */
gchar *tpu_name_make_safe (const gchar *name);

/* Returns: (transfer full): what names have in common that some file system takes for the same */
gchar *tpu_name_fold (const gchar *name);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuFileSet, tpu_file_set_free)

G_END_DECLS
