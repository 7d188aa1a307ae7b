/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A recorder's own copy of a frame. Holding the frame itself would starve its source's pool. */

#pragma once

#include <gst/video/video.h>

G_BEGIN_DECLS

/* Reference-counted. Once it has been handed to another thread, only that thread reads it. */
typedef struct {
  GstBuffer *pixels; /* (nullable): gone once there is @jpeg */
  GstCaps *caps;
  GBytes *jpeg; /* (nullable) */
  gssize *account;
  gsize cost;
  GstVideoOrientationMethod turn; /* makes it upright */
} GstTpuPicture;

/* A frame as it passes the recorder. It owns nothing. */
typedef struct {
  GstBuffer *buffer;
  const GstVideoInfo *info;
  GstVideoOrientationMethod turn;
} GstTpuPassingFrame;

/**
 * gst_tpu_picture_new:
 * @account: (nullable): an atomic count of bytes, which includes the picture's while that lives
 *
 * Returns: (transfer full) (nullable): the visible part of @frame; %NULL if it cannot be read
 */
GstTpuPicture *gst_tpu_picture_new (const GstTpuPassingFrame *frame, gssize *account);
GstTpuPicture *gst_tpu_picture_ref (GstTpuPicture *picture);
void gst_tpu_picture_unref (GstTpuPicture *picture);

/* Encodes it the first time. Returns: (transfer none) (nullable): upright, with square pixels */
GBytes *gst_tpu_picture_get_jpeg (GstTpuPicture *picture, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstTpuPicture, gst_tpu_picture_unref)

G_END_DECLS
