/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-player-parts.h"

#include "base/tpu-error.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define USUAL_FRAME_TIME (GST_SECOND / 25)

/* I420, which all players open, needs even sizes. */
#define TO_MP4(encoder)                                                                            \
  "videoconvert ! videoscale ! video/x-raw,format=I420,width=[2,16384,2],height=[2,16384,2] ! "    \
  "queue ! " encoder " ! mp4mux"

/* For each kind, the best first. */
static const struct {
  TpuCopyKind kind;
  const gchar *line;
} encoders[] = {
  { TPU_COPY_PNG, "videoconvert ! pngenc" }, /* for the pictures that libvips does not read */
  { TPU_COPY_VIDEO, TO_MP4 ("x264enc speed-preset=veryfast pass=qual quantizer=20 bitrate=50000") },
  { TPU_COPY_VIDEO, TO_MP4 ("openh264enc bitrate=8000000 ! h264parse") },
  { TPU_COPY_VIDEO, TO_MP4 ("vp9enc deadline=1 cpu-used=8 target-bitrate=8000000") },
};

/* Returns: (transfer full) (nullable): the path of the draft of @path, where nothing is in the way
 */
static gchar *
prepare_draft (const gchar *path, GError **error)
{
  g_autofree gchar *folder = g_path_get_dirname (path);
  gchar *draft = tpu_folder_make (folder, error) ? tpu_get_draft_path (path) : NULL;

  if (draft)
    unlink (draft);
  return draft;
}

gboolean
tpu_copy_write (const gchar *path, GBytes *file, GError **error)
{
  g_autofree gchar *draft = prepare_draft (path, error);
  const gsize size = g_bytes_get_size (file);
  FILE *stream = draft ? fopen (draft, "wxe") : NULL;
  gboolean is_written = stream && fwrite (g_bytes_get_data (file, NULL), 1, size, stream) == size;

  return draft &&
         ((stream && fclose (stream) == 0 && is_written) || tpu_set_write_error (error, path));
}

/* An MP4 needs times that rise, and motion JPEG has none. */
static GstPadProbeReturn
supply_time (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  GstClockTime *last = user_data, time = GST_BUFFER_PTS (info->data);

  if (!GST_CLOCK_TIME_IS_VALID (time) || (GST_CLOCK_TIME_IS_VALID (*last) && time <= *last)) {
    info->data = gst_buffer_make_writable (info->data);
    time = GST_CLOCK_TIME_IS_VALID (*last) ? *last + USUAL_FRAME_TIME : 0;
    GST_BUFFER_PTS (info->data) = time;
    GST_BUFFER_DURATION (info->data) = USUAL_FRAME_TIME;
  }
  *last = time;
  return GST_PAD_PROBE_OK;
}

GstElement *
tpu_copy_sink_new (const gchar *path, TpuCopyKind kind, GError **error)
{
  g_autofree gchar *draft = prepare_draft (path, error);
  const GstClockTime no_time = GST_CLOCK_TIME_NONE;

  if (!draft)
    return NULL;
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
    gst_pad_add_probe (bin->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, supply_time,
                       g_memdup2 (&no_time, sizeof no_time), g_free);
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
