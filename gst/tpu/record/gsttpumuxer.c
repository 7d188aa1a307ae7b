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
    const guint32 size = GST_READ_UINT32_BE (bytes->data + at);

    if (size < BOX_HEADER || size > bytes->len - at)
      break;
    if (memcmp (bytes->data + at + 4, "mdat", 4) == 0)
      whole = at + size;
    at += size;
  }
  return whole;
}

static gboolean
write_pending (GstTpuMuxer *self, guint size, GError **error)
{
  const guint8 *data = self->pending->data;

  if (self->fd >= 0) {
    if (!gst_tpu_folder_append (self->folder, self->name, self->fd, data, size, error))
      return FALSE;
  } else if ((self->fd =
                  gst_tpu_folder_write (self->folder, self->name, data, size, FALSE, error)) < 0) {
    return FALSE;
  }
  g_atomic_pointer_add (self->grown, size);
  g_byte_array_remove_range (self->pending, 0, size);
  return TRUE;
}

static void
take_bytes (GstPad *pad, GstBuffer *buffer, gpointer data)
{
  GstTpuMuxer *self = data;
  const guint before = self->pending->len, size = gst_buffer_get_size (buffer);
  GError *error = NULL;
  guint whole;

  if (size == 0 || g_atomic_pointer_get (&self->error))
    return;
  g_byte_array_set_size (self->pending, before + size);
  gst_buffer_extract (buffer, 0, self->pending->data + before, size);
  whole = measure_fragments (self->pending);
  if (whole > 0 && !write_pending (self, whole, &error))
    g_atomic_pointer_set (&self->error, error);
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
  GstTpuMuxer *self = g_new (GstTpuMuxer, 1);

  *self = (GstTpuMuxer){ .folder = folder,
                         .name = name,
                         .caps = gst_caps_ref (caps),
                         .grown = grown,
                         .pending = g_byte_array_new (),
                         .fd = -1 };
  self->chain = gst_tpu_chain_new (description, take_bytes, self, error);
  if (!self->chain)
    g_clear_pointer (&self, gst_tpu_muxer_free);
  return self;
}

void
gst_tpu_muxer_free (GstTpuMuxer *self)
{
  g_clear_pointer (&self->chain, gst_tpu_chain_free);
  if (self->fd >= 0)
    close (self->fd);
  g_byte_array_unref (self->pending);
  g_clear_error (&self->error);
  gst_caps_unref (self->caps);
  g_free (self);
}

static gboolean
check_writing (GstTpuMuxer *self, GError **error)
{
  const GError *failure = g_atomic_pointer_get (&self->error);

  if (failure)
    g_propagate_error (error, g_error_copy (failure));
  return !failure;
}

gboolean
gst_tpu_muxer_push (GstTpuMuxer *self, GstBuffer *buffer, GError **error)
{
  return gst_tpu_chain_push (self->chain, self->caps, buffer, FALSE, error) &&
         check_writing (self, error);
}

gboolean
gst_tpu_muxer_finish (GstTpuMuxer *self, GError **error)
{
  if (!gst_tpu_chain_finish (self->chain, error) || !check_writing (self, error))
    return FALSE;
  if (self->fd < 0) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_FAILED, "The video for '%s' is damaged.", self->name);
    return FALSE;
  }
  return write_pending (self, self->pending->len, error) &&
         gst_tpu_folder_sync (self->folder, self->name, self->fd, error);
}
