/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Which frames `max-rate` chooses, and how many frames a sparsely inferred file holds. */

#include "gst/tpu-test-element.h"

#define INFER "tpuinfer model=@mock@ instances=1 mode=sync "

static gboolean
is_inferred (GstHarness *h, GstClockTime pts)
{
  GstBuffer *frame = small_frame_new (0);
  g_autoptr (GstBuffer) out = NULL;

  GST_BUFFER_PTS (frame) = pts;
  out = gst_harness_push_and_pull (h, frame);
  return get_inference (out, 0).status == GST_TPU_STATUS_DONE;
}

/* @expected has an x for each frame that is inferred, and a dot for each that is not. The
 * timestamps are cut to whole milliseconds, as Matroska has them. */
static void
assert_choice (GstHarness *h, GstClockTime start, guint frame_rate, const gchar *expected)
{
  g_autoptr (GString) chosen = g_string_new (NULL);

  for (guint i = 0; expected[i]; i++) {
    GstClockTime pts = start + (guint64) (i * 1000 / frame_rate) * GST_MSECOND;

    g_string_append_c (chosen, is_inferred (h, pts) ? 'x' : '.');
  }
  fail_unless_equals_string (chosen->str, expected);
}

GST_START_TEST (test_the_rate_is_reached_whatever_the_frame_rate)
{
  static const struct {
    const gchar *line;
    guint frame_rate;
    const gchar *chosen;
  } cases[] = {
    { INFER "max-rate=5", 30, "x.....x.....x.....x" },
    { INFER "max-rate=15", 30, "x.x.x.x.x.x.x" },
    { INFER "max-rate=10", 25, "x..x.x..x.x..x.x" },
    { INFER "max-rate=0.5", 2, "x...x...x" },
    { INFER "max-rate=30", 30, "xxxxxxxxxx" },
    { INFER "max-rate=100", 10, "xxxxx" },
    { INFER "max-rate=5 interval=4", 25, "x.......x...x...x" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GstHarness) h = harness_new (cases[i].line, SMALL_CAPS);

    assert_choice (h, 7 * GST_SECOND, cases[i].frame_rate, cases[i].chosen);
  }
}
GST_END_TEST;

GST_START_TEST (test_gaps_and_jumps_back_start_afresh)
{
  g_autoptr (GstHarness) h = harness_new (INFER "max-rate=5", SMALL_CAPS);

  assert_choice (h, GST_SECOND, 25, "x....x.");
  assert_choice (h, 60 * GST_SECOND + 1, 25, "x....x.");
  assert_choice (h, 0, 25, "x....x.");
  fail_unless (is_inferred (h, GST_CLOCK_TIME_NONE));
  fail_unless (is_inferred (h, GST_CLOCK_TIME_NONE));
}
GST_END_TEST;

GST_START_TEST (test_a_jittery_camera_at_the_rate_loses_one_frame_at_most)
{
  g_autoptr (GstHarness) h = harness_new (INFER "max-rate=5", SMALL_CAPS);
  g_autoptr (GRand) rng = g_rand_new_with_seed (5);
  guint inferred = 0;

  for (guint i = 0; i < 200; i++)
    inferred += is_inferred (h, (i * 200 + g_rand_int_range (rng, 0, 20)) * GST_MSECOND);
  fail_unless (inferred >= 199, "%u", inferred);
}
GST_END_TEST;

GST_START_TEST (test_the_rate_can_change_while_playing)
{
  g_autoptr (GstHarness) h = harness_new (INFER "max-rate=0.01", SMALL_CAPS);

  assert_choice (h, 0, 25, "x.........");
  g_object_set (find_element (h, "tpuinfer"), "max-rate", 12.5, NULL);
  assert_choice (h, GST_SECOND, 25, "x.x.x");
}
GST_END_TEST;

/* Returns: how many buffers @line asks of its source, which follows the frames that it holds */
static guint
count_buffers (const gchar *line)
{
  g_autoptr (GstHarness) h = harness_new (line, SMALL_CAPS);
  g_autoptr (GstCaps) caps = gst_caps_from_string (SMALL_CAPS);
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, TRUE);
  guint least = 0;

  fail_unless (gst_pad_peer_query (h->srcpad, query));
  gst_query_parse_nth_allocation_pool (query, 0, NULL, NULL, &least, NULL);
  return least;
}

GST_START_TEST (test_a_large_interval_holds_no_more_than_every_frame)
{
  guint usual = count_buffers ("tpuinfer model=@mock@ instances=1");

  fail_unless (count_buffers ("tpuinfer model=@mock@ instances=1 interval=2") > usual);
  fail_unless_equals_int (count_buffers ("tpuinfer model=@mock@ instances=1 interval=30"), usual);
  fail_unless_equals_int (count_buffers ("tpuinfer model=@mock@ instances=1 max-rate=1"), usual);
}
GST_END_TEST;

TEST_SUITE (infer_rate, test_the_rate_is_reached_whatever_the_frame_rate,
            test_gaps_and_jumps_back_start_afresh,
            test_a_jittery_camera_at_the_rate_loses_one_frame_at_most,
            test_the_rate_can_change_while_playing,
            test_a_large_interval_holds_no_more_than_every_frame);
