/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-player-parts.h"

#include "base/tpu-error.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* I420, which all players open, needs even sizes. */
#define TO_MP4(encoder)                                                                            \
  "videoconvert ! videoscale ! video/x-raw,format=I420,width=[2,16384,2],height=[2,16384,2] ! "    \
  "queue ! " encoder " ! mp4mux"

/* For each kind, the best first. */
static const struct {
  TpuCopyKind kind;
  const gchar *line;
} encoders[] = {
  { TPU_COPY_PNG, "videoconvert ! pngenc" },
  { TPU_COPY_JPEG, "videoconvert ! jpegenc quality=90" },
  { TPU_COPY_VIDEO, TO_MP4 ("x264enc speed-preset=veryfast pass=qual quantizer=20 bitrate=50000") },
  { TPU_COPY_VIDEO, TO_MP4 ("openh264enc bitrate=8000000 ! h264parse") },
  { TPU_COPY_VIDEO, TO_MP4 ("vp9enc deadline=1 cpu-used=8 target-bitrate=8000000") },
};

GstElement *
tpu_copy_sink_new (const gchar *path, TpuCopyKind kind, GError **error)
{
  g_autofree gchar *folder = g_path_get_dirname (path), *draft = tpu_get_draft_path (path);

  if (!tpu_folder_make (folder, error))
    return NULL;
  unlink (draft);
  for (guint i = 0; i < G_N_ELEMENTS (encoders); i++) {
    g_autofree gchar *line =
        g_strconcat (encoders[i].line, " ! filesink name=file async=false", NULL);
    g_autoptr (GError) cause = NULL;
    g_autoptr (GstElement) file = NULL;
    GstElement *bin;

    if (encoders[i].kind != kind || !(bin = gst_parse_bin_from_description_full (
                                          line, TRUE, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &cause)))
      continue;
    file = gst_bin_get_by_name (GST_BIN (bin), "file");
    g_object_set (file, "location", draft, NULL);
    return bin;
  }
  g_set_error (error, TPU_ERROR, TPU_ERROR_BACKEND,
               "There is no encoder for '%s'. Install GStreamer's good and ugly plugins.", path);
  return NULL;
}

gboolean
tpu_copy_keep (const gchar *path, TpuCopyKind kind, gboolean is_durable, GError **error)
{
  g_autofree gchar *draft = tpu_get_draft_path (path);
  gboolean ok;
  gint fd;

  /* The place was free when the run began. */
  if (!tpu_copy_may_replace (path, kind)) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_WRITE,
                 "Cannot write the copy '%s': another file has taken its place. Give the copies a "
                 "folder of their own.",
                 path);
    return FALSE;
  }
  fd = open (draft, O_RDWR | O_CLOEXEC);
  ok = (fd >= 0 && tpu_copy_mark (fd, kind) && (!is_durable || fsync (fd) == 0) &&
        rename (draft, path) == 0 && (!is_durable || tpu_folder_sync_entry (path))) ||
       tpu_set_write_error (error, path);
  if (fd >= 0)
    close (fd);
  return ok;
}

void
tpu_copy_discard (const gchar *path)
{
  g_autofree gchar *draft = tpu_get_draft_path (path);

  unlink (draft);
}
