/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The debug log has the elements' decisions, and their errors and warnings with their place. */

#include "gst/tpu-test-element.h"
#include "gst/tpu-test-log.h"

#include <glib/gstdio.h>

#define CAPS "video/x-raw,framerate=25/1,format=GRAY8,width=128,height=128"

#define assert_logged(...)                                                                         \
  G_STMT_START                                                                                     \
  {                                                                                                \
    g_autofree gchar *logged = take_debug_log ();                                                  \
    for (const gchar *const *part = (const gchar *const[]){ __VA_ARGS__, NULL }; *part; part++)    \
      assert_contains (logged, *part);                                                             \
  }                                                                                                \
  G_STMT_END

/* Sends frame @index through, with a 20-pixel square at @x that another element found. */
static void
push_square (GstHarness *h, guint index, guint x)
{
  GstBuffer *frame = box_frame_new (CAPS, 0, 0, 0, 0);

  GST_BUFFER_PTS (frame) = index * FRAME_TIME;
  gst_buffer_add_video_region_of_interest_meta (frame, "car", x, 50, 20, 20);
  gst_buffer_unref (gst_harness_push_and_pull (h, frame));
}

static void
flush (GstHarness *h)
{
  fail_unless (gst_harness_push_event (h, gst_event_new_flush_start ()));
  fail_unless (gst_harness_push_event (h, gst_event_new_flush_stop (TRUE)));
}

GST_START_TEST (test_convert_logs_regions_and_orientation)
{
  g_autoptr (GstHarness) h =
      harness_new ("tpuconvert name=it regions=tiles fit=crop model=@colour.onnx@", CAPS);

  gst_harness_push_event (
      h, gst_event_new_tag (gst_tag_list_new (GST_TAG_IMAGE_ORIENTATION, "rotate-90", NULL)));
  push_square (h, 0, 10);
  flush (h);
  assert_logged ("tpuconvert:4 <it> Planning regions=tiles", "regions=tiles fit=crop",
                 "tpuconvert:6 <it> Converted 7 regions",
                 "tpupad:6 <sink> The orientation tag asks for 90r",
                 "tpuconvert:5 <it> Forgetting the earlier frames at flush-stop");
}
GST_END_TEST;

GST_START_TEST (test_track_logs_its_events)
{
  g_autoptr (GstHarness) h = harness_new ("tputrack name=it lines=\"gate: 50%,0 50%,100%\"", CAPS);

  for (guint i = 0; i < 20; i++)
    push_square (h, i, 10 + 4 * i);
  assert_logged ("tputrack:4 <it> The lines are: gate", "tputrack:5 <it> Track 1 (", ") appears",
                 ") crosses gate");
  flush (h);
  assert_logged ("tputrack:5 <it> A flush ends all tracks");
}
GST_END_TEST;

GST_START_TEST (test_meta_logs_what_becomes_of_its_file)
{
  g_autofree gchar *path = test_temp_path ("log"), *old = test_temp_path ("log.1");
  g_autofree gchar *line = g_strdup_printf ("tpumeta name=it when-exists=%s location=%s",
                                            __i__ ? "append" : "replace", path);
  g_autoptr (GstHarness) h = harness_new (line, CAPS);

  push_square (h, 0, 10);
  assert_logged (__i__ ? "tpumeta:4 <it> Appending to" : "tpumeta:4 <it> Replacing",
                 "tpumeta:6 <it> A line for frame 0");
  fail_unless (g_rename (path, old) == 0);
  push_square (h, 1, 10);
  assert_logged ("was rotated");
}
GST_END_TEST;

GST_START_TEST (test_a_message_and_its_log_line_name_the_caller)
{
  g_autoptr (GstHarness) h = harness_new ("tputrack name=it", CAPS);
  g_autoptr (GstMessage) message = NULL;
  g_autoptr (GstBus) bus = gst_element_get_bus (h->element);
  g_autofree gchar *debug = NULL;

  g_object_set (find_element (h, "tputrack"), "zones", "nonsense", NULL);
  push_square (h, 0, 10);
  message = gst_bus_timed_pop_filtered (bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_WARNING);
  gst_message_parse_warning (message, NULL, &debug);
  fail_unless (g_regex_match_simple ("gsttputrack\\w*\\.c\\(\\d+\\): gst_tpu_track_update_places",
                                     debug, 0, 0),
               "%s", debug);
  assert_logged ("tputrack:2 <it> warning: ", ".c gst_tpu_track_update_places)");

  assert_start_fails ("tpumeta name=it location=/absent/log", "/absent/log", NULL);
  assert_logged ("tpumeta:2 <it> error: ", ".c gst_tpu_meta_writer_start)");
}
GST_END_TEST;

#ifdef HAVE_OVERLAY
GST_START_TEST (test_overlay_logs_why_it_hides_all_and_copies)
{
  g_autoptr (GstHarness) h = harness_new ("tpuoverlay name=it hide=all", CAPS);
  g_autoptr (GstBuffer) shared = box_frame_new (CAPS, 0, 0, 0, 0);

  gst_buffer_unref (gst_harness_push_and_pull (h, gst_buffer_ref (shared)));
  assert_logged ("tpuoverlay:4 <it> The frame at", "hidden whole", "nothing upstream has looked",
                 "tpupad:6 <src> Copying the frame");
  push_square (h, 1, 10);
  assert_logged ("tpuoverlay:4 <it> The frame at 0:00:00.040000000 is shown");
}
GST_END_TEST;
#endif

static Suite *
debug_log_suite (void)
{
  Suite *suite = suite_create ("debug_log");
  TCase *general = tcase_create ("general");

  suite_add_tcase (suite, general);
  tcase_add_checked_fixture (general, capture_debug_log, NULL);
  tcase_add_test (general, test_convert_logs_regions_and_orientation);
  tcase_add_test (general, test_track_logs_its_events);
  tcase_add_loop_test (general, test_meta_logs_what_becomes_of_its_file, 0, 2);
  tcase_add_test (general, test_a_message_and_its_log_line_name_the_caller);
#ifdef HAVE_OVERLAY
  tcase_add_test (general, test_overlay_logs_why_it_hides_all_and_copies);
#endif
  return suite;
}

GST_CHECK_MAIN (debug_log);
