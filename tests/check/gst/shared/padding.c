/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Upstream may always pad its frames, and downstream always gets what it can read. */

#include "tpu-test-layout.h"

static gboolean
may_send (GstHarness *h, GType meta)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (PICTURE_CAPS);
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, TRUE);

  return gst_pad_peer_query (h->srcpad, query) &&
         gst_query_find_allocation_meta (query, meta, NULL);
}

/* As filesink, fakesink and appsink do. */
static GstPadProbeReturn
ignore_allocation (GstPad *pad, GstPadProbeInfo *probe, gpointer data)
{
  return GST_QUERY_TYPE (probe->data) == GST_QUERY_ALLOCATION ? GST_PAD_PROBE_DROP
                                                              : GST_PAD_PROBE_OK;
}

GST_START_TEST (test_a_reader_of_metas_gets_the_very_memory_through_every_element)
{
  g_auto (GStrv) lines = list_elements ();

  for (gchar **line = lines; *line; line++) {
    g_autoptr (GstHarness) h = harness_new (*line, PICTURE_CAPS);
    g_autoptr (GstBuffer) frame = padded_picture_new (30);
    const GstMemory *memory = gst_buffer_peek_memory (frame, 0);

    gst_harness_add_propose_allocation_meta (h, GST_VIDEO_META_API_TYPE, NULL);
    fail_unless (may_send (h, GST_VIDEO_META_API_TYPE), "%s", *line);
    frame = gst_harness_push_and_pull (h, frame);
    fail_unless (gst_buffer_peek_memory (frame, 0) == memory, "%s", *line);
    fail_unless_equals_int (gst_buffer_get_video_meta (frame)->stride[0], PADDED_STRIDE);
  }
}
GST_END_TEST;

GST_START_TEST (test_any_other_reader_gets_packed_frames_from_every_element)
{
  g_auto (GStrv) lines = list_elements ();

  for (guint i = 0; lines[i / 2]; i++) {
    g_autoptr (GstHarness) h = harness_new (lines[i / 2], PICTURE_CAPS);
    g_autoptr (GstBuffer) frame = NULL;

    if (i % 2)
      gst_pad_add_probe (h->sinkpad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, ignore_allocation, NULL,
                         NULL);
    gst_harness_add_propose_allocation_meta (h, GST_VIDEO_CROP_META_API_TYPE, NULL);
    fail_unless (may_send (h, GST_VIDEO_META_API_TYPE), "%s", lines[i / 2]);
    fail_if (may_send (h, GST_VIDEO_CROP_META_API_TYPE));
    frame = gst_harness_push_and_pull (h, padded_picture_new (30));
    fail_unless (is_packed_picture (frame, 30), "%s", lines[i / 2]);
    fail_if (gst_buffer_get_video_meta (frame));
    fail_unless_equals_uint64 (GST_BUFFER_PTS (frame), 0);
  }
}
GST_END_TEST;

GST_START_TEST (test_the_copy_is_made_only_when_read_and_outlives_the_pipeline)
{
  GstHarness *h = harness_new ("tpuconvert ! " FIND_BOX " ! tpumeta", PICTURE_CAPS);
  g_autoptr (GstBuffer) padded = padded_picture_new (30), frame = NULL, part = NULL, deep = NULL;
  guint8 pixel;

  fail_unless (may_send (h, GST_VIDEO_META_API_TYPE));
  frame = gst_harness_push_and_pull (h, gst_buffer_ref (padded));
  gst_harness_teardown (h);
  assert_box_of_picture (frame, 30);
  fail_if (gst_buffer_is_all_memory_writable (padded));

  part = gst_buffer_copy_region (frame, GST_BUFFER_COPY_MEMORY, 40 * 128 + 50, 10);
  fail_unless_equals_int (gst_buffer_extract (part, 0, &pixel, 1), 1);
  fail_unless_equals_int (pixel, 235);
  fail_unless (gst_buffer_is_all_memory_writable (padded));
  deep = gst_buffer_copy_deep (frame);
  fail_unless (is_packed_picture (deep, 30));
}
GST_END_TEST;

GST_START_TEST (test_only_frames_that_differ_from_the_caps_are_packed)
{
  g_autoptr (GstHarness) h = harness_new ("tpumeta", PICTURE_CAPS);
  g_autoptr (GstBuffer) frame = picture_new (30);
  const GstMemory *memory = gst_buffer_peek_memory (frame, 0);

  fail_unless (may_send (h, GST_VIDEO_META_API_TYPE));
  gst_buffer_add_video_meta (frame, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_NV12, 128, 96);
  frame = gst_harness_push_and_pull (h, frame);
  fail_unless (gst_buffer_peek_memory (frame, 0) == memory);

  /* Bytes after the last row would shift every later frame of a raw file. */
  gst_buffer_append_memory (frame, gst_allocator_alloc (NULL, 64, NULL));
  frame = gst_harness_push_and_pull (h, frame);
  fail_unless (is_packed_picture (frame, 30));
}
GST_END_TEST;

GST_START_TEST (test_a_frame_whose_meta_lies_is_packed_as_a_blank_one)
{
  g_autoptr (GstHarness) h = harness_new ("tpumeta", PICTURE_CAPS);
  g_autoptr (GstBuffer) frame = padded_picture_new (30);
  static const guint8 zeros[128 * 96 * 3 / 2];

  fail_unless (may_send (h, GST_VIDEO_META_API_TYPE));
  gst_buffer_get_video_meta (frame)->stride[1] = 4096;
  frame = gst_harness_push_and_pull (h, frame);
  fail_unless (gst_buffer_memcmp (frame, 0, zeros, sizeof zeros) == 0);
}
GST_END_TEST;

GST_START_TEST (test_a_model_is_not_run_on_such_a_blank)
{
  g_autoptr (GstHarness) packer = harness_new ("tpumeta", PICTURE_CAPS);
  g_autoptr (GstHarness) h = harness_new (FIND_BOX, PICTURE_CAPS);
  g_autoptr (GstBuffer) frame = padded_picture_new (30), copy = NULL;

  fail_unless (may_send (packer, GST_VIDEO_META_API_TYPE));
  gst_buffer_get_video_meta (frame)->stride[1] = 4096;
  frame = gst_harness_push_and_pull (h, gst_harness_push_and_pull (packer, frame));
  fail_unless_equals_int (get_inference (frame, 0).status, GST_TPU_STATUS_FAILED);

  copy = gst_buffer_new ();
  gst_buffer_append_memory (copy, gst_memory_copy (gst_buffer_peek_memory (frame, 0), 0, -1));
  copy = gst_harness_push_and_pull (h, copy);
  fail_unless_equals_int (get_inference (copy, 0).status, GST_TPU_STATUS_FAILED);
}
GST_END_TEST;

GST_START_TEST (test_a_shared_frame_is_drawn_on_in_a_copy)
{
#ifdef HAVE_OVERLAY
  g_autoptr (GstHarness) h = harness_new (FIND_BOX " ! tpuoverlay", PICTURE_CAPS);
  g_autoptr (GstBuffer) shared = padded_picture_new (30), drawn = NULL, expected = NULL;
  guint8 bytes[PADDED_SIZE];
  gsize size;

  fail_unless (may_send (h, GST_VIDEO_META_API_TYPE));
  expected = gst_harness_push_and_pull (h, picture_new (30));
  fail_if (is_packed_picture (expected, 30));
  gst_buffer_extract (shared, 0, bytes, sizeof bytes);
  drawn = gst_harness_push_and_pull (h, gst_buffer_ref (shared));
  fail_unless (gst_buffer_memcmp (shared, 0, bytes, sizeof bytes) == 0);
  size = gst_buffer_extract (expected, 0, bytes, sizeof bytes);
  fail_unless (gst_buffer_get_size (drawn) == size &&
               gst_buffer_memcmp (drawn, 0, bytes, size) == 0);
#else
  test_skip ("tpuoverlay is not built");
#endif
}
GST_END_TEST;

TEST_SUITE (padding, test_a_reader_of_metas_gets_the_very_memory_through_every_element,
            test_any_other_reader_gets_packed_frames_from_every_element,
            test_the_copy_is_made_only_when_read_and_outlives_the_pipeline,
            test_only_frames_that_differ_from_the_caps_are_packed,
            test_a_frame_whose_meta_lies_is_packed_as_a_blank_one,
            test_a_model_is_not_run_on_such_a_blank, test_a_shared_frame_is_drawn_on_in_a_copy);
