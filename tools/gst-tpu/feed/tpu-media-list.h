/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The pictures and videos that a run was given, in their order, and where their copies go. */

#pragma once

#include "tpu-copy-mark.h"
#include "tpu-digest.h"
#include "tpu-paths.h"

G_BEGIN_DECLS

/* The fields are read-only. */
typedef struct {
  /* Safe to show, and UTF-8: the path as it was given; for one that is not UTF-8, its URI; and for
   * a URI, tpu_source_name_new(). */
  gchar *name;
  gchar *uri;     /* may hold a password */
  gchar *path;    /* (nullable): that of a local file */
  gchar *stem;    /* where its copy would go in the folder, without an extension */
  gchar *copy;    /* (nullable): the path of its copy, without an extension */
  gchar *problem; /* (nullable): why it cannot be read */
} TpuMedia;

/**
 * tpu_media_list_new:
 * @words: files, folders and URIs
 * @copy_folder: (nullable): is never searched
 * @read: gets the local files
 * @n_left_out: (out): the files in folders that are not named as pictures or videos are
 *
 * Returns: (transfer full) (nullable): of TpuMedia
 */
GPtrArray *tpu_media_list_new (const gchar *const *words, const gchar *copy_folder,
                               TpuFileSet *read, guint *n_left_out, GError **error);

/* Gives each of @list a copy in @folder. No two have one name, and none replaces a file in @read or
 * one that is no copy. The first @n_unmarked are done, and a checkpoint without `uri-names` has
 * vouched for their copies, which have no mark and are named after the end of a URI's path. */
void tpu_media_list_place_copies (GPtrArray *list, const gchar *folder, TpuFileSet *read,
                                  guint n_unmarked);

/* Returns: (transfer full) */
gchar *tpu_media_get_copy_path (const TpuMedia *media, TpuCopyKind kind);

/* Adds the name and the content of @media, or of whatever copies of it there are. */
void tpu_media_identify (const TpuMedia *media, TpuDigest *digest);
void tpu_media_identify_copies (const TpuMedia *media, TpuDigest *digest);

/* As tpu_media_identify(), for comparing with a checkpoint without `uri-names`. */
void tpu_media_identify_unsafely (const TpuMedia *media, TpuDigest *digest);

/* Whether @media is a camera, a pipe or a device, whose frames cannot be had again. An HTTP address
 * is not known to be one, since it may be that of a file. */
gboolean tpu_media_is_fleeting (const TpuMedia *media);

/* Whether @media is a file whose name does not say that it is for GStreamer to read. */
gboolean tpu_media_may_be_picture (const TpuMedia *media);

/* Whether the name of @media says that it is a video of JPEG pictures. */
gboolean tpu_media_is_motion_jpeg (const TpuMedia *media);

G_END_DECLS
