/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-player-parts.h"

#include <gst/tag/tag.h>
#include <string.h>

/* EXIF has at most 64 KiB, and little comes before it. */
#define HEAD_SIZE (128 << 10)
#define DATA_KEY "tpu-source"

/* Four bytes for each pixel of the largest frame. */
#define MAX_PICTURE_SIZE (1 << 30)

typedef struct {
  TpuVideoFoundFunc found;
  gpointer user_data;

  gint has_container, n_streams; /* atomic */

  GMutex lock;
  gboolean has_type, has_video;
  TpuCopyKind kind;
  GByteArray *head; /* of a JPEG file */
  guint32 tail;     /* its last four bytes so far */
} Source;

static void
source_free (gpointer data)
{
  Source *source = data;

  g_byte_array_unref (source->head);
  g_mutex_clear (&source->lock);
  g_free (source);
}

/* Returns: (transfer full) (nullable) */
static GstTagList *
read_exif (const guint8 *data, gsize size)
{
  static const gchar name[] = "Exif\0";

  for (gsize at = 2, length; at + 4 <= size && data[at] == 0xff; at += 2 + length) {
    g_autoptr (GstBuffer) buffer = NULL;

    length = data[at + 2] << 8 | data[at + 3];
    if (data[at + 1] != 0xe1 || length <= 2 + sizeof name || at + 2 + length > size ||
        memcmp (data + at + 4, name, sizeof name) != 0)
      continue;
    buffer = gst_buffer_new_memdup (data + at + 4 + sizeof name, length - 2 - sizeof name);
    return gst_tag_list_from_exif_buffer_with_tiff_header (buffer);
  }
  return NULL;
}

/* jpegdec does not read EXIF, and GStreamer 1.22 does not plug jpegparse in. */
static const gchar *
find_turn (const GByteArray *head)
{
  static const gchar *const turns[][2] = {
    { "rotate-90", "90r" },         { "rotate-180", "180" },       { "rotate-270", "90l" },
    { "flip-rotate-0", "horiz" },   { "flip-rotate-90", "ur-ll" }, { "flip-rotate-180", "vert" },
    { "flip-rotate-270", "ul-lr" },
  };
  g_autoptr (GstTagList) tags = read_exif (head->data, head->len);
  g_autofree gchar *orientation = NULL;

  if (!tags || !gst_tag_list_get_string (tags, GST_TAG_IMAGE_ORIENTATION, &orientation))
    return NULL;
  for (guint i = 0; i < G_N_ELEMENTS (turns); i++) {
    if (g_str_equal (orientation, turns[i][0]))
      return turns[i][1];
  }
  return NULL;
}

/* jpegdec loops for ever on two start markers in a row, so the second becomes padding. */
static void
blank_second_starts (GstBuffer *buffer, guint32 *tail)
{
  GstMapInfo map;

  if (!gst_buffer_map (buffer, &map, GST_MAP_READWRITE))
    return;
  for (gsize i = 0; i < map.size; i++) {
    *tail = *tail << 8 | map.data[i];
    if (*tail == 0xffd8ffd8)
      map.data[i] = 0xff;
  }
  gst_buffer_unmap (buffer, &map);
}

static GstPadProbeReturn
on_coded_buffer (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  Source *source = user_data;
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&source->lock);
  gsize have = source->head->len;
  gsize size = MIN (gst_buffer_get_size (info->data), HEAD_SIZE - have);

  if (source->kind != TPU_COPY_JPEG)
    return GST_PAD_PROBE_REMOVE;
  info->data = gst_buffer_make_writable (info->data);
  blank_second_starts (info->data, &source->tail);
  g_byte_array_set_size (source->head, have + size);
  gst_buffer_extract (info->data, 0, source->head->data + have, size);
  return GST_PAD_PROBE_OK;
}

/* libav's decoders of BMP and TIFF need the whole file in one buffer, and no parser makes that. */
static GstPadProbeReturn
gather_picture (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  GByteArray *file = user_data;
  gsize have = file->len;

  if (info->type & GST_PAD_PROBE_TYPE_BUFFER) {
    gsize size = MIN (gst_buffer_get_size (info->data), MAX_PICTURE_SIZE - have);

    g_byte_array_set_size (file, have + size);
    gst_buffer_extract (info->data, 0, file->data + have, size);
    return GST_PAD_PROBE_DROP;
  }
  if (GST_EVENT_TYPE (info->data) == GST_EVENT_EOS && have > 0) {
    GstBuffer *whole = gst_buffer_new_wrapped (g_byte_array_steal (file, NULL), have);

    gst_pad_remove_probe (pad, info->id);
    gst_pad_chain (pad, whole);
  }
  return GST_PAD_PROBE_OK;
}

static gboolean
needs_gathering (Source *source, GstElementFactory *decoder)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&source->lock);

  return source->kind == TPU_COPY_PNG && g_str_has_prefix (GST_OBJECT_NAME (decoder), "avdec_");
}

static void
on_type (GstElement *finder, guint probability, GstCaps *caps, Source *source)
{
  const gchar *type = gst_structure_get_name (gst_caps_get_structure (caps, 0));
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&source->lock);

  if (!source->has_type && g_str_has_prefix (type, "image/") && !g_str_equal (type, "image/gif"))
    source->kind = g_str_equal (type, "image/jpeg") ? TPU_COPY_JPEG : TPU_COPY_PNG;
  source->has_type = TRUE;
}

static void
on_element (GstBin *bin, GstBin *parent, GstElement *element, Source *source)
{
  GstElementFactory *factory = gst_element_get_factory (element);
  g_autoptr (GstPad) pad = gst_element_get_static_pad (element, "sink");

  if (factory && g_str_equal (GST_OBJECT_NAME (factory), "typefind"))
    g_signal_connect (element, "have-type", G_CALLBACK (on_type), source);
  if (factory && gst_element_factory_list_is_type (factory, GST_ELEMENT_FACTORY_TYPE_DEMUXER))
    g_atomic_int_set (&source->has_container, TRUE);
  if (!factory || !pad ||
      !gst_element_factory_list_is_type (factory, GST_ELEMENT_FACTORY_TYPE_DECODER))
    return;
  if (needs_gathering (source, factory))
    gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
                       gather_picture, g_byte_array_new (), (GDestroyNotify) g_byte_array_unref);
  else
    gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, on_coded_buffer, source, NULL);
}

static gboolean
on_stream (GstElement *bin, GstPad *pad, GstCaps *caps, gpointer user_data)
{
  return gst_caps_get_size (caps) == 0 ||
         !g_str_has_prefix (gst_structure_get_name (gst_caps_get_structure (caps, 0)), "audio/");
}

static void
on_pad (GstElement *bin, GstPad *pad, Source *source)
{
  g_autoptr (GstCaps) caps = gst_pad_query_caps (pad, NULL);
  const gchar *turn;
  TpuCopyKind kind;
  gboolean is_first;

  g_atomic_int_inc (&source->n_streams);
  if (gst_caps_get_size (caps) == 0 ||
      !gst_structure_has_name (gst_caps_get_structure (caps, 0), "video/x-raw"))
    return;
  g_mutex_lock (&source->lock);
  is_first = !source->has_video;
  source->has_video = TRUE;
  kind = source->kind;
  turn = find_turn (source->head);
  g_mutex_unlock (&source->lock);
  if (is_first)
    source->found (pad, kind, turn, source->user_data);
}

static void
on_no_more_pads (GstElement *bin, Source *source)
{
  gboolean has_video;

  g_mutex_lock (&source->lock);
  has_video = source->has_video;
  g_mutex_unlock (&source->lock);
  if (!has_video)
    gst_element_post_message (bin, gst_message_new_application (
                                       GST_OBJECT (bin), gst_structure_new_empty (TPU_NO_VIDEO)));
}

GstElement *
tpu_source_new (const gchar *uri, TpuVideoFoundFunc found, gpointer user_data)
{
  GstElement *bin = gst_element_factory_make_full ("uridecodebin", "uri", uri, NULL);
  Source *source;

  if (!bin)
    return NULL;
  source = g_new (Source, 1);
  *source = (Source){ found, user_data, .kind = TPU_COPY_VIDEO, .head = g_byte_array_new () };
  g_mutex_init (&source->lock);
  g_object_set_data_full (G_OBJECT (bin), DATA_KEY, source, source_free);
  g_signal_connect (bin, "deep-element-added", G_CALLBACK (on_element), source);
  g_signal_connect (bin, "autoplug-continue", G_CALLBACK (on_stream), source);
  g_signal_connect (bin, "pad-added", G_CALLBACK (on_pad), source);
  g_signal_connect (bin, "no-more-pads", G_CALLBACK (on_no_more_pads), source);
  return bin;
}

gboolean
tpu_source_has_video_alone (GstElement *source)
{
  Source *self = g_object_get_data (G_OBJECT (source), DATA_KEY);

  return g_atomic_int_get (&self->has_container) && g_atomic_int_get (&self->n_streams) == 1;
}

gboolean
tpu_source_may_go_on (GstElement *source)
{
  Source *self = g_object_get_data (G_OBJECT (source), DATA_KEY);
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  return self->has_video || (self->has_type && self->kind == TPU_COPY_VIDEO);
}
