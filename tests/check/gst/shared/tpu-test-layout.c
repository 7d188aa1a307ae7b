/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-test-layout.h"

GstBuffer *
picture_new (gint x)
{
  return box_frame_new (PICTURE_CAPS, x, 20, 60, 40);
}

void
assert_box_of_picture (GstBuffer *buffer, gint x)
{
  assert_box (buffer, x, 20, 60, 40, 2.1);
}

void
pad_picture (GstBuffer *buffer, gint x)
{
  g_autoptr (GstBuffer) picture = picture_new (x);
  gsize offsets[GST_VIDEO_MAX_PLANES] = { 0, PADDED_CHROMA };
  gint strides[GST_VIDEO_MAX_PLANES] = { PADDED_STRIDE, PADDED_STRIDE };
  guint8 padded[PADDED_SIZE];

  memset (padded, 255, sizeof padded);
  for (gsize row = 0; row < 96 + 48; row++)
    gst_buffer_extract (picture, row * 128, padded + (row < 96 ? row : row + 16) * PADDED_STRIDE,
                        128);
  fail_unless_equals_int (gst_buffer_fill (buffer, 0, padded, sizeof padded), sizeof padded);
  gst_buffer_add_video_meta_full (buffer, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_NV12, 128, 96,
                                  2, offsets, strides);
  GST_BUFFER_PTS (buffer) = 0;
}

GstBuffer *
padded_picture_new (gint x)
{
  GstBuffer *buffer = gst_buffer_new_allocate (NULL, PADDED_SIZE, NULL);

  pad_picture (buffer, x);
  return buffer;
}

gboolean
is_packed_picture (GstBuffer *buffer, gint x)
{
  g_autoptr (GstBuffer) picture = picture_new (x);
  guint8 bytes[128 * 96 * 3 / 2];

  gst_buffer_extract (picture, 0, bytes, sizeof bytes);
  return gst_buffer_get_size (buffer) == sizeof bytes &&
         gst_buffer_memcmp (buffer, 0, bytes, sizeof bytes) == 0;
}

GStrv
list_elements (void)
{
  g_autoptr (GStrvBuilder) lines = g_strv_builder_new ();
  GList *features;

  install_plugin ();
  features = gst_registry_get_feature_list_by_plugin (gst_registry_get (), "tpu");
  fail_unless (g_list_length (features) >= 3);
  for (GList *link = features; link; link = link->next) {
    const gchar *name = GST_OBJECT_NAME (link->data);

    if (!GST_IS_ELEMENT_FACTORY (link->data) || g_str_equal (name, "tpucamerasrc"))
      continue;
    /* With no events, the recorder writes nothing. */
    g_strv_builder_add (lines, g_str_equal (name, "tpuinfer") ? FIND_BOX
                               : g_str_equal (name, "tpurecord")
                                   ? "tpurecord location=. encoder=jpegenc"
                                   : name);
  }
  gst_plugin_feature_list_free (features);
  return g_strv_builder_end (lines);
}
