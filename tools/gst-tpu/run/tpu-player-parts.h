/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The two ends of a TpuPlayer's pipeline, which are made anew for each file. */

#pragma once

#include "feed/tpu-media-list.h"
#include "tpu-sifter.h"

#include <gst/gst.h>

G_BEGIN_DECLS

/* The name of the application message by which a source says that it has no video. */
#define TPU_NO_VIDEO "tpu-no-video"

/* The name of the application message by which a source hands over a whole file, in the GBytes of
 * its field "bytes", because it is one picture and libvips is to read it. */
#define TPU_PICTURE "tpu-picture"

/* Called once, on a streaming thread, before the first frame. */
typedef void (*TpuVideoFoundFunc) (GstPad *pad, TpuCopyKind kind, gpointer user_data);

/* @sifter (nullable) chooses the frames, and must outlive the source's streaming.
 * Returns: (transfer floating) (nullable): a bin that decodes the first video of @media, and no
 * sound */
GstElement *tpu_source_new (const TpuMedia *media, TpuSifter *sifter, TpuVideoFoundFunc found,
                            gpointer user_data);

/* Whether more frames may follow an error of @source. */
gboolean tpu_source_may_go_on (GstElement *source);

/* Whether @error, which @sender has posted, means that @source could not connect. The HTTP source
 * has no words of its own for that, and RTSP's are no help. */
gboolean tpu_source_is_unreachable (GstElement *source, GstObject *sender, const GError *error);

/* @next is the element that @source feeds. Returns: the nanoseconds that the file states, or 0 or
 * less */
gint64 tpu_source_get_length (GstElement *source, GstElement *next);

/* Whether @source has a container with one video and nothing else, so that the length that it
 * states is the video's. */
gboolean tpu_source_has_video_alone (GstElement *source);

/* Returns: (transfer floating) (nullable): a sink that encodes a draft of the file @path */
GstElement *tpu_copy_sink_new (const gchar *path, TpuCopyKind kind, GError **error);

/* Writes @file as the draft of @path. */
gboolean tpu_copy_write (const gchar *path, GBytes *file, GError **error);

/* Once it is whole, the draft takes the place of @path, or is removed. Only a copy is ever
 * replaced. */
gboolean tpu_copy_keep (const gchar *path, TpuCopyKind kind, gboolean is_durable, GError **error);
void tpu_copy_discard (const gchar *path);

G_END_DECLS
