/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Once it is running, a pipeline allocates no frames or tensors, and without frames it sleeps. */

#include "gst/shared/tpu-test-layout.h"
#include "support/tpu-test-allocations.h"

#define N_FRAMES 50

/* identity.onnx has float32 [1,3,24,32] at both ends, which is half of a frame. */
#define TENSOR_SIZE (3 * 24 * 32 * 4)
#define IDENTITY "model=@identity.onnx@"

/* Returns: the large allocations that @n frames took. They are padded and shared, and what leaves
 * is read, so that every copy there is has to be made. */
static gint
run_frames (GstHarness *h, GstBuffer *frame, guint n, gint size)
{
  watch_allocations (size);
  for (guint i = 0; i < n; i++) {
    g_autoptr (GstBuffer) result = gst_harness_push_and_pull (h, gst_buffer_ref (frame));
    guint8 pixel;

    if (!result || gst_buffer_extract (result, 0, &pixel, 1) != 1)
      fail ("frame %u is lost", i);
  }
  return count_allocations ();
}

static void
assert_settles (const gchar *line, const gchar *caps, GstBuffer *frame, gint size)
{
  g_autoptr (GstHarness) h = harness_new (line, caps);
  gint count;

  fail_unless (run_frames (h, frame, 10, size) > 0, "allocations are not seen");
  /* A pool grows a little whenever threads overlap in a new way, but then that is over. */
  for (guint round = 0; (count = run_frames (h, frame, N_FRAMES, size)) > 0; round++)
    fail_unless (round < 4, "%s: %d large allocations in %d frames", line, count, N_FRAMES);
}

GST_START_TEST (test_no_frame_or_tensor_is_allocated)
{
  static const gchar *const lines[] = {
    "tpuinfer " IDENTITY " decoder=none ! tpumeta location=/dev/null",
    "tpuinfer " IDENTITY " decoder=none mode=sync attach-tensors=true",
    "tpuconvert fit=letterbox filter=area " IDENTITY " ! tpuinfer " IDENTITY " decoder=none",
#ifdef HAVE_OVERLAY
    FIND_BOX " ! tpuoverlay ! tpumeta location=/dev/null",
#endif
  };
  g_autoptr (GstBuffer) frame = padded_picture_new (30);

  for (guint i = 0; i < G_N_ELEMENTS (lines); i++)
    assert_settles (lines[i], PICTURE_CAPS, frame, TENSOR_SIZE);
}
GST_END_TEST;

GST_START_TEST (test_upstream_is_offered_memory_that_comes_back)
{
  g_autoptr (GstHarness) h = harness_new (FIND_BOX, PICTURE_CAPS);
  g_autoptr (GstCaps) caps = gst_caps_from_string (PICTURE_CAPS);
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, TRUE);
  GstAllocationParams params = { GST_MEMORY_FLAG_ZERO_PADDED, .align = 4095, .padding = 8 };
  g_autoptr (GstAllocator) allocator = NULL;

  fail_unless (gst_pad_peer_query (h->srcpad, query));
  gst_query_parse_nth_allocation_param (query, 0, &allocator, NULL);
  watch_allocations (PADDED_SIZE);
  for (guint i = 0; i < N_FRAMES; i++) {
    g_autoptr (GstMemory) memory = gst_allocator_alloc (allocator, PADDED_SIZE, &params);
    g_autoptr (GstMemory) copy = NULL, part = NULL;
    GstMapInfo map;

    fail_unless (gst_memory_map (memory, &map, GST_MAP_WRITE));
    fail_unless (map.size == PADDED_SIZE && (guintptr) map.data % 4096 == 0 &&
                 map.data[PADDED_SIZE + 7] == 0);
    memset (map.data, 1, map.maxsize);
    map.data[9] = i;
    /* As a decoder's frame is copied while the decoder has it mapped. */
    copy = gst_memory_copy (memory, 4, -1);
    map.data[9] = 255;
    gst_memory_unmap (memory, &map);

    part = gst_memory_share (copy, 5, -1);
    fail_unless (gst_memory_map (part, &map, GST_MAP_READ));
    fail_unless (map.size == PADDED_SIZE - 9 && map.data[0] == i);
    gst_memory_unmap (part, &map);
  }
  fail_unless_equals_int (count_allocations (), 2);
}
GST_END_TEST;

GST_START_TEST (test_no_thread_wakes_without_frames)
{
  g_autoptr (GstHarness) h = harness_new (
      FIND_BOX " threads=2 ! " FIND_BOX " priority=1 ! tpumeta location=/dev/null", PICTURE_CAPS);
  g_autoptr (GstBuffer) frame = padded_picture_new (30);
  guint64 before = 0;

  run_frames (h, frame, 5, G_MAXINT);
  if (count_others_cpu () == 0) {
    test_skip ("the kernel does not count what threads run");
    return;
  }
  /* That nothing happens cannot be waited for. Threads may take a while to go to sleep, but one
   * that polls or spins would spoil every try. */
  for (guint tries = 0; count_others_cpu () != before; tries++) {
    fail_unless (tries < 20, "threads keep waking");
    before = count_others_cpu ();
    g_usleep (G_USEC_PER_SEC / 4);
  }
}
GST_END_TEST;

TEST_SUITE (steady_state, test_no_frame_or_tensor_is_allocated,
            test_upstream_is_offered_memory_that_comes_back, test_no_thread_wakes_without_frames);
