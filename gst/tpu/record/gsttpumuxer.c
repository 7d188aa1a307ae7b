/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpumuxer.h"

#include "gsttpuchain.h"

#include "base/tpu-error.h"

#include <unistd.h>

#define BOX_HEADER 8

struct _GstTpuMuxer {
  const GstTpuFolder *folder;
  const gchar *name;
  GstCaps *caps;
  gssize *grown;
  GstTpuChain *chain;

  /* The muxing element's thread, until the chain has finished. */
  GByteArray *pending; /* what the element has made since the last whole fragment */
  GError *error;       /* (nullable): atomic, and set once */
  gint fd;             /* -1 until the first fragment */
};

/* Returns: the length of the MP4 boxes in @bytes up to the last whole one with pictures in it */
static guint
measure_fragments (const GByteArray *bytes)
{
  guint whole = 0;

  for (guint at = 0; bytes->len - at >= BOX_HEADER;) {
    guint32 size;

    memcpy (&size, bytes->data + at, sizeof size);
    size = GUINT32_FROM_BE (size);
    if (size < BOX_HEADER || size > bytes->len - at)
      break;
    if (memcmp (bytes->data + at + 4, "mdat", 4) == 0)
      whole = at + size;
    at += size;
  }
  return whole;
}

static gboolean
write_pending (GstTpuMuxer *muxer, guint size, GError **error)
{
  const guint8 *data = muxer->pending->data;

  if (muxer->fd >= 0) {
    if (!gst_tpu_folder_append (muxer->folder, muxer->name, muxer->fd, data, size, error))
      return FALSE;
  } else if ((muxer->fd = gst_tpu_folder_write (muxer->folder, muxer->name, data, size, FALSE,
                                                error)) < 0) {
    return FALSE;
  }
  g_atomic_pointer_add (muxer->grown, size);
  g_byte_array_remove_range (muxer->pending, 0, size);
  return TRUE;
}

static void
take_bytes (GstPad *pad, GstBuffer *buffer, gpointer data)
{
  GstTpuMuxer *muxer = data;
  const guint before = muxer->pending->len, size = gst_buffer_get_size (buffer);
  GError *error = NULL;
  guint whole;

  if (size == 0 || g_atomic_pointer_get (&muxer->error))
    return;
  g_byte_array_set_size (muxer->pending, before + size);
  gst_buffer_extract (buffer, 0, muxer->pending->data + before, size);
  whole = measure_fragments (muxer->pending);
  if (whole > 0 && !write_pending (muxer, whole, &error))
    g_atomic_pointer_set (&muxer->error, error);
}

/* Safari plays H.265 only as hvc1. mp4mux takes no JPEG, and qtmux writes the same boxes. */
static const gchar *
choose_elements (const GstCaps *caps)
{
  const GstStructure *codec = gst_caps_get_structure (caps, 0);

  if (gst_structure_has_name (codec, "video/x-h264"))
    return "h264parse ! video/x-h264,stream-format=avc ! mp4mux";
  if (gst_structure_has_name (codec, "video/x-h265"))
    return "h265parse ! video/x-h265,stream-format=hvc1 ! mp4mux";
  return "image/jpeg ! qtmux";
}

GstTpuMuxer *
gst_tpu_muxer_new (const GstTpuFolder *folder, const gchar *name, GstCaps *caps, gssize *grown,
                   GError **error)
{
  /* The element's own timescale follows the frame rate, which may be wrong or missing. */
  g_autofree gchar *description =
      g_strdup_printf ("%s streamable=true trak-timescale=90000 fragment-duration=%d",
                       choose_elements (caps), (gint) (GST_TPU_FRAGMENT_TIME / GST_MSECOND));
  GstTpuMuxer *muxer = g_new (GstTpuMuxer, 1);

  *muxer = (GstTpuMuxer){ .folder = folder,
                          .name = name,
                          .caps = gst_caps_ref (caps),
                          .grown = grown,
                          .pending = g_byte_array_new (),
                          .fd = -1 };
  muxer->chain = gst_tpu_chain_new (description, take_bytes, muxer, error);
  if (!muxer->chain)
    g_clear_pointer (&muxer, gst_tpu_muxer_free);
  return muxer;
}

void
gst_tpu_muxer_free (GstTpuMuxer *muxer)
{
  g_clear_pointer (&muxer->chain, gst_tpu_chain_free);
  if (muxer->fd >= 0)
    close (muxer->fd);
  g_byte_array_unref (muxer->pending);
  g_clear_error (&muxer->error);
  gst_caps_unref (muxer->caps);
  g_free (muxer);
}

static gboolean
check_writing (GstTpuMuxer *muxer, GError **error)
{
  const GError *failure = g_atomic_pointer_get (&muxer->error);

  if (failure)
    g_propagate_error (error, g_error_copy (failure));
  return !failure;
}

gboolean
gst_tpu_muxer_push (GstTpuMuxer *muxer, GstBuffer *buffer, GError **error)
{
  return gst_tpu_chain_push (muxer->chain, muxer->caps, buffer, FALSE, error) &&
         check_writing (muxer, error);
}

gboolean
gst_tpu_muxer_finish (GstTpuMuxer *muxer, GError **error)
{
  if (!gst_tpu_chain_finish (muxer->chain, error) || !check_writing (muxer, error))
    return FALSE;
  if (muxer->fd < 0) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_FAILED, "The video for '%s' is damaged.", muxer->name);
    return FALSE;
  }
  return write_pending (muxer, muxer->pending->len, error) &&
         gst_tpu_folder_sync (muxer->folder, muxer->name, muxer->fd, error);
}
