/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Works on the pictures of a run, many at once, and hands them back in their order. Only one thread
 * may call it. */

#pragma once

#include "pictures/tpu-picture-codec.h"
#include "tpu-player-elements.h"

G_BEGIN_DECLS

typedef struct _TpuAlbum TpuAlbum;

/* What has come of one picture. */
typedef struct {
  const TpuMedia *media;
  GString *line; /* (nullable): its results */
  gchar *copy; /* (nullable): the path whose draft has been written, and is the caller's to keep */
  GError *error; /* (nullable): a TPU_ERROR_READ is a fault of this picture alone */
  TpuCopyKind kind;
  guint n_pages;
  gboolean is_foreign; /* it is no picture that libvips reads, and may be a video */
} TpuAlbumPage;

/* All three must outlive the album. Returns: (transfer full) */
TpuAlbum *tpu_album_new (const TpuPictureCodec *codec, const TpuPlayerSettings *settings,
                         TpuPlayerElements *elements);

/* Removes the drafts of the pictures that were not taken. */
void tpu_album_free (TpuAlbum *album);

/* Blocks until the picture at @index of @list is done, and starts on those that follow it. The
 * calls must go through the list in order. With @bytes (nullable), those are the picture. Returns:
 * (transfer full) */
TpuAlbumPage *tpu_album_take (TpuAlbum *album, const GPtrArray *list, guint index, GBytes *bytes);

/* Waits for the pictures in flight, and leaves the elements free for a video. */
void tpu_album_pause (TpuAlbum *album);

void tpu_album_page_free (TpuAlbumPage *page);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuAlbumPage, tpu_album_page_free)

G_END_DECLS
