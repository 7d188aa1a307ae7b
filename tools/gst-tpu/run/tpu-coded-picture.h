/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What the first bytes of an H.264 or H.265 picture say of how others depend on it. */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* How a stream's packets are laid out. It is all zero for another codec. */
typedef struct {
  gboolean is_h264, is_h265;
  guint length_size; /* of the number before each NAL unit; 0 where start codes part them */
} TpuCodedLayout;

/* It is all zero where nothing is known. */
typedef struct {
  gboolean is_unreferenced; /* no picture of its layer or a lower one refers to it */
  gboolean is_open_key;     /* a key frame whose numbering goes on from the pictures before it */
  guint layer;
} TpuCodedPicture;

TpuCodedLayout tpu_coded_layout_from_caps (const GstCaps *caps);

/* @data is one packet, and may be anything. @is_key is what the container says of it. */
TpuCodedPicture tpu_coded_picture_read (const TpuCodedLayout *layout, const guint8 *data,
                                        gsize size, gboolean is_key);

G_END_DECLS
