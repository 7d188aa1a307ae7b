/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-test-film.h"

#include "gst/tpu-test-element.h"
#include "mock/tpu-mock-spot.h"

#define TOP 8
#define REST_START 20
#define REST_LENGTH 20

static Spot
place_spot (gint x)
{
  return (Spot){ x, TOP, .colour = 1, .is_there = TRUE };
}

Spot
film_get_spot (guint index)
{
  return place_spot (index - CLAMP (index, REST_START, REST_START + REST_LENGTH) + REST_START);
}

GPtrArray *
film_encode (const gchar *elements, gboolean larger)
{
  GPtrArray *parts = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  g_autoptr (GstHarness) h = gst_harness_new_parse (elements);
  GstBuffer *buffer;
  GstVideoInfo info;

  gst_video_info_set_format (&info, GST_VIDEO_FORMAT_I420, larger ? 80 : 64, larger ? 48 : 32);
  info.fps_n = GST_SECOND / FILM_FRAME_TIME;
  gst_harness_set_src_caps (h, gst_video_info_to_caps (&info));
  for (guint i = 0; i < FILM_LENGTH; i++) {
    const Spot spot = film_get_spot (i);
    GstVideoFrame video;

    buffer = gst_buffer_new_allocate (NULL, info.size, NULL);
    fail_unless (gst_video_frame_map (&video, &info, buffer, GST_MAP_WRITE));
    spot_paint (&spot, &video);
    gst_video_frame_unmap (&video);
    GST_BUFFER_PTS (buffer) = i * FILM_FRAME_TIME;
    GST_BUFFER_DURATION (buffer) = FILM_FRAME_TIME;
    fail_unless_equals_int (gst_harness_push (h, buffer), GST_FLOW_OK);
  }
  gst_harness_push_event (h, gst_event_new_eos ());
  while (gst_harness_pull_until_eos (h, &buffer) && buffer) {
    gpointer data;
    gsize size;

    gst_buffer_extract_dup (buffer, 0, gst_buffer_get_size (buffer), &data, &size);
    g_ptr_array_add (parts, g_bytes_new_take (data, size));
    gst_buffer_unref (buffer);
  }
  return parts;
}

Spot
film_find_spot (GstPad *pad, GstBuffer *frame)
{
  const GstVideoInfo info = get_video_info (pad);
  GstVideoFrame video;
  const guint8 *row;
  gint x = 0;

  g_assert_true (gst_video_frame_map (&video, &info, frame, GST_MAP_READ));
  row = GST_VIDEO_FRAME_COMP_DATA (&video, 0) +
        (TOP + SPOT_SIDE / 2) * GST_VIDEO_FRAME_COMP_STRIDE (&video, 0);
  while (x < info.width && row[x * GST_VIDEO_FRAME_COMP_PSTRIDE (&video, 0)] <= MOCK_BRIGHT)
    x++;
  gst_video_frame_unmap (&video);
  return place_spot (x);
}
