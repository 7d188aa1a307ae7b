/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-player-parts.h"

#include "base/tpu-error.h"
#include "tpu-still-reader.h"

#include <gst/video/video.h>
#include <string.h>

#define MOVIE_HEADER_SIZE 100
#define DATA_KEY "tpu-source"

/* Four bytes for each pixel of the largest frame. */
#define MAX_PICTURE_SIZE (1 << 30)

typedef struct {
  TpuVideoFoundFunc found;
  gpointer user_data;
  TpuSifter *sifter; /* (nullable) */
  GstElement *bin;   /* (unowned): which owns this */

  gint has_container, n_streams; /* atomic */

  GMutex lock;
  gint64 length; /* that of an MP4 whose demuxer has not been told it */
  gboolean has_type, has_video;
  gboolean is_motion_jpeg, is_local;
  TpuCopyKind kind;
} Source;

/* The pictures that libvips reads. Some can also follow each other as a video, and then the end of
 * one and the start of the next make a seam. */
static const struct {
  const gchar *type, *seam;
} pictures[] = {
  { "image/jpeg", "\xff\xd9\xff\xd8" },
  { "image/png", "IEND\xae\x42\x60\x82\x89PNG" },
  { "image/webp", NULL },
  { "image/tiff", NULL },
};

/* A file that is being held back until it is whole. */
typedef struct {
  GstElement *bin; /* (unowned): the source */
  GByteArray *file;
  const gchar *seam;     /* (nullable): it is a video after all if it has this */
  gboolean is_for_codec; /* it goes to libvips, and not on to a decoder */
} Gathering;

static void
source_free (gpointer data)
{
  Source *source = data;

  g_mutex_clear (&source->lock);
  g_free (source);
}

/* jpegdec loops for ever on two start markers in a row, so the second becomes padding. */
static GstPadProbeReturn
blank_second_starts (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  guint32 *tail = user_data;
  GstMapInfo map;

  info->data = gst_buffer_make_writable (info->data);
  if (!gst_buffer_map (info->data, &map, GST_MAP_READWRITE))
    return GST_PAD_PROBE_OK;
  for (gsize i = 0; i < map.size; i++) {
    *tail = *tail << 8 | map.data[i];
    if (*tail == 0xffd8ffd8)
      map.data[i] = 0xff;
  }
  gst_buffer_unmap (info->data, &map);
  return GST_PAD_PROBE_OK;
}

static void
note_length (Source *source, guint64 ticks, guint32 per_second)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&source->lock);

  /* A length of all ones is unknown. */
  if (per_second > 0 && ticks != G_MAXUINT32)
    source->length = (gint64) gst_util_uint64_scale (ticks, GST_SECOND, per_second);
}

/* An MP4 that was cut without re-encoding starts with frames that its edit list leaves out. qtdemux
 * counts those against the movie's length, and so ends at a key frame well before the end. If the
 * movie's header states no length, it goes by the edit list. */
static GstPadProbeReturn
blank_movie_length (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  Source *source = user_data;
  const guint8 *header, *edits = NULL;
  gsize at = 0, size = 0;
  GstMapInfo map;

  if (!gst_buffer_map (info->data, &map, GST_MAP_READ))
    return GST_PAD_PROBE_OK;
  header = memmem (map.data, map.size, "mvhd", 4);
  if (header)
    edits = memmem (header, map.data + map.size - header, "elst", 4);
  if (edits && edits - header > MOVIE_HEADER_SIZE) {
    /* The length follows the version, two times and the time scale. Version 1 has 64 bits. */
    size = header[4] == 1 ? 8 : 4;
    at = header - map.data + 4 + 4 + 2 * size + 4;
    note_length (
        source, size == 8 ? GST_READ_UINT64_BE (map.data + at) : GST_READ_UINT32_BE (map.data + at),
        GST_READ_UINT32_BE (map.data + at - 4));
  }
  gst_buffer_unmap (info->data, &map);
  if (size == 0)
    return GST_PAD_PROBE_OK;
  info->data = gst_buffer_make_writable (info->data);
  gst_buffer_memset (info->data, at, 0, size);
  return GST_PAD_PROBE_REMOVE;
}

/* Fails the buffer or the event of @info. The error comes from the source's own @bin, since
 * decodebin drops those of an element that it is still plugging in. */
static GstPadProbeReturn
refuse (GstElement *bin, GstPadProbeInfo *info, GError *error)
{
  gst_element_post_message (bin, gst_message_new_error (GST_OBJECT (bin), error, NULL));
  gst_mini_object_unref (info->data);
  GST_PAD_PROBE_INFO_FLOW_RETURN (info) = GST_FLOW_ERROR;
  return GST_PAD_PROBE_HANDLED;
}

/* A decoder allocates the frame that a header asks for, before any element can turn it down. */
static GstPadProbeReturn
check_frame_size (GstPad *pad, GstPadProbeInfo *info, gpointer bin)
{
  g_autoptr (GError) error = NULL;
  gint width = 0, height = 0;
  GstCaps *caps;

  if (GST_EVENT_TYPE (info->data) != GST_EVENT_CAPS)
    return GST_PAD_PROBE_OK;
  gst_event_parse_caps (info->data, &caps);
  gst_structure_get (gst_caps_get_structure (caps, 0), "width", G_TYPE_INT, &width, "height",
                     G_TYPE_INT, &height, NULL);
  if (tpu_still_check_size (width, height, &error))
    return GST_PAD_PROBE_OK;
  /* A decoder is not told that its caps were refused, unless it negotiates again on a closed pad.
   */
  if (GST_PAD_IS_SRC (pad) && GST_IS_VIDEO_DECODER (GST_OBJECT_PARENT (pad))) {
    gst_pad_set_active (pad, FALSE);
    gst_pad_mark_reconfigure (pad);
  }
  return refuse (bin, info, error);
}

static void
gathering_free (gpointer data)
{
  g_byte_array_unref (((Gathering *) data)->file);
  g_free (data);
}

static GstPadProbeReturn
gather_buffer (Gathering *gathering, GstPad *pad, GstPadProbeInfo *info)
{
  GByteArray *file = gathering->file;
  const gsize have = file->len, seam_size = gathering->seam ? strlen (gathering->seam) : 0;
  const gsize size = gst_buffer_get_size (info->data);
  const gsize from = have - MIN (have, seam_size);
  gsize total;
  guint8 *data;
  gint64 length;

  /* What may turn out to be a video can be of any length. */
  if (have + size > MAX_PICTURE_SIZE ||
      (have == 0 && !gathering->seam &&
       (GST_PAD_IS_SRC (pad) ? gst_pad_query_duration
                             : gst_pad_peer_query_duration) (pad, GST_FORMAT_BYTES, &length) &&
       length > MAX_PICTURE_SIZE)) {
    g_autoptr (GError) error = g_error_new_literal (
        TPU_ERROR, TPU_ERROR_READ,
        "It is over the limit of 1 GiB for a picture. Check that it is the right file.");

    return refuse (gathering->bin, info, error);
  }
  g_byte_array_set_size (file, have + size);
  gst_buffer_extract (info->data, 0, file->data + have, size);
  if (!gathering->seam || !memmem (file->data + from, file->len - from, gathering->seam, seam_size))
    return GST_PAD_PROBE_DROP;
  gst_buffer_unref (info->data);
  data = g_byte_array_steal (file, &total);
  info->data = gst_buffer_new_wrapped (data, total);
  return GST_PAD_PROBE_REMOVE;
}

static GstPadProbeReturn
gather (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  Gathering *gathering = user_data;
  const gsize size = gathering->file->len;
  g_autoptr (GBytes) whole = NULL;

  if (info->type & GST_PAD_PROBE_TYPE_BUFFER)
    return gather_buffer (gathering, pad, info);
  if (GST_EVENT_TYPE (info->data) != GST_EVENT_EOS || size == 0)
    return GST_PAD_PROBE_OK;
  whole = g_bytes_new_take (g_byte_array_steal (gathering->file, NULL), size);
  if (gathering->is_for_codec) {
    gst_element_post_message (
        GST_PAD_PARENT (pad),
        gst_message_new_application (
            GST_OBJECT (pad), gst_structure_new (TPU_PICTURE, "bytes", G_TYPE_BYTES, whole, NULL)));
    return GST_PAD_PROBE_DROP;
  }
  gst_pad_remove_probe (pad, info->id);
  gst_pad_chain (pad, gst_buffer_new_wrapped_bytes (whole));
  return GST_PAD_PROBE_OK;
}

static void
start_gathering (const Source *source, GstPad *pad, const gchar *seam, gboolean is_for_codec)
{
  Gathering *gathering = g_new (Gathering, 1);

  *gathering = (Gathering){ source->bin, g_byte_array_new (), seam, is_for_codec };
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, gather,
                     gathering, gathering_free);
}

/* libav's decoder of BMP needs the whole file in one buffer, and no parser makes that. */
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
  g_autoptr (GstPad) pad = gst_element_get_static_pad (finder, "src");
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&source->lock);
  guint i = 0;

  if (source->has_type)
    return;
  source->has_type = TRUE;
  while (i < G_N_ELEMENTS (pictures) && !g_str_equal (type, pictures[i].type))
    i++;
  if (i < G_N_ELEMENTS (pictures) && !source->is_motion_jpeg)
    start_gathering (source, pad, source->is_local ? NULL : pictures[i].seam, TRUE);
  else if (i == G_N_ELEMENTS (pictures) && g_str_has_prefix (type, "image/") &&
           !g_str_equal (type, "image/gif"))
    source->kind = TPU_COPY_PNG;
  if (g_str_equal (type, "image/jpeg"))
    gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, blank_second_starts, g_new0 (guint32, 1),
                       g_free);
}

static gboolean
watch_frame_size (GstElement *element, GstPad *pad, gpointer bin)
{
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, check_frame_size, bin, NULL);
  return TRUE;
}

static void
on_element (GstBin *bin, GstBin *parent, GstElement *element, Source *source)
{
  GstElementFactory *factory = gst_element_get_factory (element);
  g_autoptr (GstPad) pad = gst_element_get_static_pad (element, "sink");

  if (factory && gst_element_factory_list_is_type (factory, GST_ELEMENT_FACTORY_TYPE_DECODER |
                                                                GST_ELEMENT_FACTORY_TYPE_DEMUXER))
    gst_element_foreach_pad (element, watch_frame_size, source->bin);
  if (factory && g_str_equal (GST_OBJECT_NAME (factory), "typefind"))
    g_signal_connect (element, "have-type", G_CALLBACK (on_type), source);
  if (factory && gst_element_factory_list_is_type (factory, GST_ELEMENT_FACTORY_TYPE_DEMUXER))
    g_atomic_int_set (&source->has_container, TRUE);
  if (factory && g_str_equal (GST_OBJECT_NAME (factory), "qtdemux"))
    gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, blank_movie_length, source, NULL);
  if (!factory || !pad ||
      !gst_element_factory_list_is_type (factory, GST_ELEMENT_FACTORY_TYPE_DECODER))
    return;
  if (needs_gathering (source, factory))
    start_gathering (source, pad, NULL, FALSE);
  else if (source->sifter && source->is_local && GST_IS_VIDEO_DECODER (element))
    tpu_sifter_watch_packets (source->sifter, pad);
}

static gboolean
on_stream (GstElement *bin, GstPad *pad, GstCaps *caps, gpointer user_data)
{
  return gst_caps_get_size (caps) == 0 ||
         !g_str_has_prefix (gst_structure_get_name (gst_caps_get_structure (caps, 0)), "audio/");
}

/* Returns: (transfer full) (nullable): the sink of the decoder that is behind the ghost @pad */
static GstPad *
find_decoder (GstPad *pad)
{
  g_autoptr (GstPad) target =
      GST_IS_GHOST_PAD (pad) ? gst_ghost_pad_get_target (GST_GHOST_PAD (pad)) : NULL;
  g_autoptr (GstElement) element = gst_pad_get_parent_element (pad);

  if (target)
    return find_decoder (target);
  return GST_IS_VIDEO_DECODER (element) ? gst_element_get_static_pad (element, "sink") : NULL;
}

static void
on_pad (GstElement *bin, GstPad *pad, Source *source)
{
  g_autoptr (GstCaps) caps = gst_pad_query_caps (pad, NULL);
  g_autoptr (GstPad) decoder = find_decoder (pad);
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
  g_mutex_unlock (&source->lock);
  if (is_first && source->sifter)
    tpu_sifter_watch_frames (source->sifter, pad, decoder);
  if (is_first)
    source->found (pad, kind, source->user_data);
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
tpu_source_new (const TpuMedia *media, TpuSifter *sifter, TpuVideoFoundFunc found,
                gpointer user_data)
{
  GstElement *bin = gst_element_factory_make_full ("uridecodebin", "uri", media->uri, NULL);
  Source *source;

  if (!bin)
    return NULL;
  source = g_new (Source, 1);
  *source = (Source){ found,
                      user_data,
                      sifter,
                      bin,
                      .kind = TPU_COPY_VIDEO,
                      .is_motion_jpeg = tpu_media_is_motion_jpeg (media),
                      .is_local = media->path != NULL };
  g_mutex_init (&source->lock);
  g_object_set_data_full (G_OBJECT (bin), DATA_KEY, source, source_free);
  g_signal_connect (bin, "deep-element-added", G_CALLBACK (on_element), source);
  g_signal_connect (bin, "autoplug-continue", G_CALLBACK (on_stream), source);
  g_signal_connect (bin, "pad-added", G_CALLBACK (on_pad), source);
  g_signal_connect (bin, "no-more-pads", G_CALLBACK (on_no_more_pads), source);
  return bin;
}

gint64
tpu_source_get_length (GstElement *source, GstElement *next)
{
  Source *self = g_object_get_data (G_OBJECT (source), DATA_KEY);
  gint64 length = -1;

  if (gst_element_query_duration (next, GST_FORMAT_TIME, &length) && length > 0)
    return length;
  g_mutex_lock (&self->lock);
  length = self->length;
  g_mutex_unlock (&self->lock);
  return length;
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

gboolean
tpu_source_is_unreachable (GstElement *source, GstObject *sender, const GError *error)
{
  g_autofree gchar *uri = NULL;
  const gchar *scheme;

  g_object_get (source, "uri", &uri, NULL);
  scheme = g_uri_peek_scheme (uri);
  if (!scheme || !GST_OBJECT_FLAG_IS_SET (sender, GST_ELEMENT_FLAG_SOURCE) ||
      tpu_source_may_go_on (source))
    return FALSE;
  if (g_str_has_prefix (scheme, "http"))
    return g_error_matches (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED);
  return g_str_has_prefix (scheme, "rtsp") &&
         g_error_matches (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_OPEN_READ_WRITE);
}
