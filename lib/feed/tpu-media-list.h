/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The pictures and videos that a run was given, in their order, and where their copies go. */

#pragma once

#include "tpu-digest.h"
#include "tpu-paths.h"

G_BEGIN_DECLS

typedef enum {
  TPU_COPY_PNG,
  TPU_COPY_JPEG,
  TPU_COPY_VIDEO,
  TPU_N_COPY_KINDS,
} TpuCopyKind;

/* The fields are read-only. */
typedef struct {
  gchar *name; /* UTF-8: the path as it was given; for one that is not UTF-8, its URI */
  gchar *uri;
  gchar *path;    /* (nullable): that of a local file */
  gchar *copy;    /* (nullable): the path of its copy, without an extension */
  gchar *problem; /* (nullable): why it cannot be read */
} TpuMedia;

/**
 * tpu_media_list_new:
 * @words: files, folders and URIs
 * @copy_folder: (nullable): is never searched. No two copies in it have one name, and none has
 *   that of a file in @read.
 * @read: gets the local files
 * @n_left_out: (out): the files in folders that are not named as pictures or videos are
 *
 * Returns: (transfer full) (nullable): of TpuMedia
 */
GPtrArray *tpu_media_list_new (const gchar *const *words, const gchar *copy_folder,
                               TpuFileSet *read, guint *n_left_out, GError **error);

/* Returns: (transfer full) */
gchar *tpu_media_get_copy_path (const TpuMedia *media, TpuCopyKind kind);

/* Adds the name and the content of @media, or of whatever copies of it there are. */
void tpu_media_identify (const TpuMedia *media, TpuDigest *digest);
void tpu_media_identify_copies (const TpuMedia *media, TpuDigest *digest);

/* Whether @media, which starts with a JPEG picture, is that alone, and no motion JPEG. */
gboolean tpu_media_is_photo (const TpuMedia *media);

G_END_DECLS
