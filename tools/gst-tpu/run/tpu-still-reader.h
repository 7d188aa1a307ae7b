/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Makes an upright frame of a picture's file, no larger than the run needs it. */

#pragma once

#include "pictures/tpu-picture-codec.h"
#include "tpu-player-elements.h"

G_BEGIN_DECLS

typedef struct _TpuStillReader TpuStillReader;

typedef struct {
  GstBuffer *frame;    /* (owned) */
  guint width, height; /* of the whole upright picture, which may be larger than @frame */
  gsize cost;          /* the memory that it counts for */
  guint n_pages;
  TpuCopyKind kind;
  gboolean is_foreign; /* it was not read because it is no picture that libvips reads */
} TpuStill;

/* All three must outlive the reader. Returns: (transfer full) */
TpuStillReader *tpu_still_reader_new (const TpuPictureCodec *codec,
                                      const TpuPlayerSettings *settings,
                                      const TpuPlayerElements *elements);
void tpu_still_reader_free (TpuStillReader *reader);

/* Reads @bytes or, if that is NULL, the file @path. Safe from any thread. It waits while the frames
 * that it has made take too much memory. A failure is a TPU_ERROR_READ. */
gboolean tpu_still_reader_read (TpuStillReader *reader, const gchar *path, GBytes *bytes,
                                TpuStill *still, GError **error);

/* Tells the reader that the caller is done with the pixels of @still, which was read. */
void tpu_still_reader_release (TpuStillReader *reader, const TpuStill *still);

/* Refuses a picture, or a video's frame, that the elements would not take. */
gboolean tpu_still_check_size (guint width, guint height, GError **error);

G_END_DECLS
