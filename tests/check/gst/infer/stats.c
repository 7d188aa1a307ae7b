/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What tpuinfer tells of its decisions: the `stats` property, and the debug log. */

#include "gst/tpu-test-element.h"
#include "support/tpu-test-leaks.h"

#define ONE_AT_A_TIME "tpuinfer name=net model=@mock@ instances=1"

static GstStructure *
get_stats (GstHarness *h)
{
  GstStructure *stats;

  g_object_get (find_element (h, "tpuinfer"), "stats", &stats, NULL);
  return stats;
}

static guint64
get_number (GstHarness *h, const gchar *name)
{
  g_autoptr (GstStructure) stats = get_stats (h);
  guint64 number = 0;

  fail_unless (gst_structure_get_uint64 (stats, name, &number), "%s", name);
  return number;
}

static gdouble
get_input_rate (GstHarness *h)
{
  g_autoptr (GstStructure) stats = get_stats (h);
  gdouble rate = -1;

  fail_unless (gst_structure_get_double (stats, "input-rate", &rate));
  return rate;
}

/* @expected has the skips by interval, overload, stillness, emptiness and flushes. */
static void
assert_skips (GstHarness *h, const guint expected[5])
{
  static const gchar *const names[] = { "skipped-interval", "skipped-overload", "skipped-still",
                                        "skipped-empty", "skipped-flush" };
  guint total = 0;

  for (guint i = 0; i < G_N_ELEMENTS (names); i++) {
    guint count = get_number (h, names[i]);

    fail_unless (count == expected[i], "%s is %u, not %u", names[i], count, expected[i]);
    total += count;
  }
  fail_unless_equals_int (get_number (h, "skipped"), total);
}

static void
pull_frames (GstHarness *h, guint count)
{
  for (guint i = 0; i < count; i++)
    gst_buffer_unref (gst_harness_pull (h));
}

/* Of nine frames, `interval` leaves out four, and newer frames replace three of the rest. */
static GstHarness *
overload_new (void)
{
  GstHarness *h = live_harness_new (ONE_AT_A_TIME " interval=2");

  mock_hold ();
  push_small_frames (h, 0, 1);
  mock_wait_for_run (0);
  push_small_frames (h, 1, 8);
  mock_allow_all ();
  pull_frames (h, 9);
  return h;
}

/* A frame leaves without its result, and then a flush drops its request. */
static void
flush_an_overdue_request (GstHarness *h)
{
  mock_hold ();
  push_small_frames (h, 0, 1);
  mock_wait_for_run (0);
  pull_frames (h, 1);
  gst_harness_push_event (h, gst_event_new_flush_start ());
  mock_allow_all ();
  gst_harness_push_event (h, gst_event_new_flush_stop (TRUE));
}

GST_START_TEST (test_skips_by_interval_are_told_from_skips_by_overload)
{
  g_autoptr (GstHarness) h = overload_new ();

  fail_unless_equals_int (get_number (h, "done"), 2);
  assert_skips (h, (guint[]){ 4, 3, 0, 0, 0 });
}
GST_END_TEST;

GST_START_TEST (test_still_and_empty_frames_are_no_overload)
{
  g_autoptr (GstHarness) still =
      harness_new ("tpuconvert regions=motion refresh-interval=-1 ! " ONE_AT_A_TIME, SMALL_CAPS);
  g_autoptr (GstHarness) empty =
      harness_new ("tpuconvert regions=objects ! " ONE_AT_A_TIME, SMALL_CAPS);

  for (guint i = 0; i < 4; i++) {
    GstBuffer *same = small_frame_new (i);

    gst_buffer_memset (same, 0, 100, gst_buffer_get_size (same));
    gst_buffer_unref (gst_harness_push_and_pull (still, same));
  }
  assert_skips (still, (guint[]){ 0, 0, 3, 0, 0 });

  push_small_frames (empty, 0, 3);
  pull_frames (empty, 3);
  assert_skips (empty, (guint[]){ 0, 0, 0, 3, 0 });
}
GST_END_TEST;

GST_START_TEST (test_a_flush_is_no_overload)
{
  g_autoptr (GstHarness) h = live_harness_new (ONE_AT_A_TIME " max-latency=0");

  flush_an_overdue_request (h);
  assert_skips (h, (guint[]){ 0, 0, 0, 0, 1 });
}
GST_END_TEST;

GST_START_TEST (test_the_input_rate_counts_every_frame_by_the_wall_clock)
{
  g_autoptr (GstHarness) h = harness_new (ONE_AT_A_TIME " interval=10", SMALL_CAPS);
  gint64 before_first, after_first, before_reading, after_reading;
  gdouble rate;

  fail_unless_equals_float (get_input_rate (h), 0);
  before_first = g_get_monotonic_time ();
  push_small_frames (h, 0, 1);
  after_first = g_get_monotonic_time ();
  push_small_frames (h, 1, 20);
  pull_frames (h, 21);
  before_reading = g_get_monotonic_time ();
  rate = get_input_rate (h);
  after_reading = g_get_monotonic_time ();

  /* These bounds hold however slow the machine is. The clock is read to a microsecond. */
  fail_unless (rate * (after_reading - before_first + 1) >= 20 * G_USEC_PER_SEC);
  fail_unless (rate * (before_reading - after_first - 1) <= 20 * G_USEC_PER_SEC);
  /* The rate of a camera that has stopped falls. */
  fail_unless (get_input_rate (h) < rate);
}
GST_END_TEST;

GST_START_TEST (test_the_lag_of_a_live_frame_counts_from_its_capture)
{
  for (guint live = 0; live < 2; live++) {
    g_autoptr (GstHarness) h =
        live ? live_harness_new (ONE_AT_A_TIME) : harness_new (ONE_AT_A_TIME, SMALL_CAPS);
    const guint64 hour = 3600 * GST_SECOND;
    guint64 age = live ? hour - 5 * FRAME_TIME : 0;
    gint64 start = g_get_monotonic_time ();

    gst_harness_use_testclock (h);
    gst_harness_set_time (h, hour);
    push_small_frames (h, 5, 1);
    assert_next_frame (h, 5, GST_TPU_STATUS_DONE);
    fail_unless (get_number (h, "lag-p50") >= age + get_number (h, "total-p50"));
    fail_unless (get_number (h, "lag-p99") <=
                 age + (g_get_monotonic_time () - start + 1) * GST_USECOND);
  }
}
GST_END_TEST;

G_LOCK_DEFINE_STATIC (heard);
static GString *heard;

static void
hear (GstDebugCategory *category, GstDebugLevel level, const gchar *file, const gchar *function,
      gint line, GObject *object, GstDebugMessage *message, gpointer user_data)
{
  if (!g_str_equal (gst_debug_category_get_name (category), "tpuinfer"))
    return;
  G_LOCK (heard);
  g_string_append_printf (heard, "<%s> %s\n", object ? GST_OBJECT_NAME (object) : "",
                          gst_debug_message_get (message));
  G_UNLOCK (heard);
}

GST_START_TEST (test_each_decision_is_in_the_log_with_its_element)
{
  static const gchar *const lines[] = {
    "is of the family classification",
    "runs on cpu, with the back end mock",
    "<net> When the model is busy, frames are skipped",
    "<net> Frame 0:00:00.040000000 is skipped: interval",
    "<net> Frame 0:00:00.080000000 is skipped: overload",
    "<net> Frame 0:00:00.320000000 is done: 1 regions on cpu in a batch of 1",
    "<net> Swapping the model",
    "for a batch of 2",
    "<net> The latency changes to",
    "<net> Frame 0:00:00.000000000 leaves before its result: its time is up",
    "<net> Flushed 0 frames, and the results of 1 that had left",
  };
  GstHarness *h;

  heard = g_string_new (NULL);
  test_set_log_function (hear, NULL);
  gst_debug_set_threshold_for_name ("tpuinfer", GST_LEVEL_LOG);

  h = overload_new ();
  g_object_set (find_element (h, "tpuinfer"), "threads", 1, "batch-size", 2, NULL);
  g_free (wait_for_message (h, GST_MESSAGE_ELEMENT));
  push_small_frames (h, 9, 2);
  pull_frames (h, 2);
  gst_harness_teardown (h);
  h = live_harness_new (ONE_AT_A_TIME " max-latency=0");
  flush_an_overdue_request (h);
  gst_harness_teardown (h);

  gst_debug_remove_log_function (hear);
  G_LOCK (heard);
  for (guint i = 0; i < G_N_ELEMENTS (lines); i++)
    assert_contains (heard->str, lines[i]);
  fail_if (strstr (heard->str, "<>"), "%s", heard->str);
  G_UNLOCK (heard);
}
GST_END_TEST;

TEST_SUITE (infer_stats, test_skips_by_interval_are_told_from_skips_by_overload,
            test_still_and_empty_frames_are_no_overload, test_a_flush_is_no_overload,
            test_the_input_rate_counts_every_frame_by_the_wall_clock,
            test_the_lag_of_a_live_frame_counts_from_its_capture,
            test_each_decision_is_in_the_log_with_its_element);
