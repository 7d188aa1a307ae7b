/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The folder of recordings: their names, and the one way in which they are written.
 *
 * A name is DAY/TIME-WORDS-RANDOMCHECK.EXTENSION. The check is a hash of the rest and of the
 * recorder's stream id, so a recorder knows its own files after a restart without a list that a
 * crash or a full disk could spoil. A file that was renamed or moved is no longer its own. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Never changes, so it is safe from any thread. */
typedef struct {
  gchar *path;  /* absolute */
  gchar *owner; /* the stream id, or "" */
} GstTpuFolder;

/* Creates the folder if it is absent. A full disk is no error here, as it may have room later.
 * Returns: (transfer full) (nullable) */
GstTpuFolder *gst_tpu_folder_new (const gchar *location, const gchar *owner, GError **error);
void gst_tpu_folder_free (GstTpuFolder *folder);

/* @label (nullable) may be any text. Returns: (transfer full): a new name, relative to the folder,
 * which needs no escaping in a URL or a shell */
GRefString *gst_tpu_folder_make_name (const GstTpuFolder *folder, const gchar *label,
                                      const gchar *extension);

/* Whether @name was made by a folder with this owner. */
gboolean gst_tpu_folder_owns (const GstTpuFolder *folder, const gchar *name);

/**
 * gst_tpu_folder_write:
 * @replaces: whether @name is that of an earlier call. If not, a file of that name is an error.
 *
 * Makes the file @name appear with all of @data in it, or not at all.
 *
 * Returns: a descriptor for the caller to close, or -1. Until then no recorder deletes the file.
 */
gint gst_tpu_folder_write (const GstTpuFolder *folder, const gchar *name, gconstpointer data,
                           gsize size, gboolean replaces, GError **error);

/* Adds all of @data to the file @name, which is open as @fd, or else takes back the part. */
gboolean gst_tpu_folder_append (const GstTpuFolder *folder, const gchar *name, gint fd,
                                gconstpointer data, gsize size, GError **error);

/* Waits until what was added to @fd would survive a power cut. */
gboolean gst_tpu_folder_sync (const GstTpuFolder *folder, const gchar *name, gint fd,
                              GError **error);

G_END_DECLS
