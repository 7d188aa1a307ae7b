/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tpucamerasrc's settings, its timestamps and files. The Python suites beside this have servers. */

#include "gst/tpu-test-element.h"

#include "../../../../gst/tpu/camera/gsttpupacketclock.h"

#include <glib/gstdio.h>

#define STEP ((gint64) FRAME_TIME)

GST_START_TEST (test_an_address_reads_back_without_its_secrets)
{
  static const gchar *const cases[][3] = {
    { "rtsp://admin:p@ss@door:554/live", "rtsp://door:554/live", "door:554" },
    { " RTSP://admin:p#s/s@door/live\n", "rtsp://door/live", "door" },
    { "http://door/video?pwd=secret", "http://door/video?***", "door" },
    { "rtsp://admin:12/ss@door/live", "***", "***" },
    { "admin:secret@door/live", "***", "***" },
    { "/dev/video0", "/dev/video0", "video0" },
    { "file:///clips/a.mp4", "file:///clips/a.mp4", "a.mp4" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GstElement) camera = element_new ("tpucamerasrc");
    g_autofree gchar *uri = NULL, *name = NULL;

    g_object_set (camera, "uri", cases[i][0], NULL);
    g_object_get (camera, "uri", &uri, "display-name", &name, NULL);
    fail_unless_equals_string (uri, cases[i][1]);
    fail_unless_equals_string (name, cases[i][2]);
  }
}
GST_END_TEST;

GST_START_TEST (test_wrong_settings_are_errors_with_a_cure)
{
  assert_start_fails ("tpucamerasrc", "Give a URI", NULL);
  assert_start_fails ("tpucamerasrc uri=rtps://127.0.0.1/live", "rtps://", NULL);
  assert_start_fails ("tpucamerasrc uri=rtsp://127.0.0.1/live password-file=/absent", "no user",
                      NULL);
  assert_start_fails ("tpucamerasrc uri=rtsp://127.0.0.1/live idle-ignore=clock", "clock", NULL);
}
GST_END_TEST;

GST_START_TEST (test_timestamps_follow_a_clock_that_drifts_and_jumps)
{
  for (gint drift = -1; drift <= 1; drift++) {
    GstTpuPacketClock clock = { 0 };
    gint64 last = 0, stamp = 1000 * GST_SECOND;

    for (gint64 i = 1; i < 100000; i++) {
      gint64 taken = i * STEP, now = taken + i * 7 % 4 * (gint64) GST_MSECOND * 10, time;

      stamp += STEP + drift * STEP / 1000;
      stamp += i == 30000 ? 3600 * (gint64) GST_SECOND : i == 60000 ? -stamp : 0;
      time = gst_tpu_packet_clock_map (&clock, stamp, STEP, now, FALSE);
      if (ABS (time - taken) > 3 * STEP || (i > 1 && ABS (time - last - STEP) >= STEP * 3))
        fail ("Packet %d is out of place", (gint) i);
      if (time <= last)
        fail ("Packet %d goes back", (gint) i);
      last = time;
    }
  }
}
GST_END_TEST;

/* Returns: (transfer full): the message that ends @line */
static GstMessage *
play_to_end (const gchar *line, guint64 *n_frames)
{
  g_autoptr (GstElement) pipeline = gst_parse_launch (line, NULL);
  g_autoptr (GstElement) camera = gst_bin_get_by_name (GST_BIN (pipeline), "camera");
  g_autoptr (GstStructure) stats = NULL;
  GstMessage *end;

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  end = gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (pipeline), GST_CLOCK_TIME_NONE,
                                    GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  if (camera) {
    g_object_get (camera, "stats", &stats, NULL);
    gst_structure_get_uint64 (stats, "frames", n_frames);
  }
  return end;
}

GST_START_TEST (test_a_file_plays_in_time_and_ends_or_loops_and_a_missing_one_is_an_error)
{
  g_autofree gchar *folder = g_dir_make_tmp (NULL, NULL);
  g_autofree gchar *path = g_build_filename (folder, "clip.avi", NULL);
  g_autofree gchar *film = g_strdup_printf (
      "videotestsrc num-buffers=6 ! video/x-raw,format=I420,width=64,height=48,framerate=25/1 ! "
      "jpegenc ! avimux ! filesink location=%s",
      path);
  g_autofree gchar *line = g_strdup_printf (
      "tpucamerasrc name=camera uri=%s idle=keyframes ! video/x-raw,format=RGB,width=32 ! fakesink",
      path);
  g_autoptr (GstMessage) end = NULL, third_end = NULL, error = NULL;
  g_autofree gchar *looped = g_strdup_printf (
      "tpucamerasrc name=camera uri=%s loop=true ! identity eos-after=15 ! fakesink", path);
  guint64 n_frames = 0;
  GstClockTime start;

  install_plugin ();
  gst_message_unref (play_to_end (film, &n_frames));
  start = gst_util_get_timestamp ();
  end = play_to_end (line, &n_frames);
  fail_unless (gst_util_get_timestamp () - start >= 5 * FRAME_TIME);
  fail_unless_equals_int (GST_MESSAGE_TYPE (end), GST_MESSAGE_EOS);
  fail_unless_equals_uint64 (n_frames, 6);

  third_end = play_to_end (looped, &n_frames);
  fail_unless_equals_int (GST_MESSAGE_TYPE (third_end), GST_MESSAGE_EOS);
  fail_unless (n_frames >= 15);

  g_remove (path);
  g_rmdir (folder);
  error = play_to_end (line, &n_frames);
  fail_unless_equals_int (GST_MESSAGE_TYPE (error), GST_MESSAGE_ERROR);
}
GST_END_TEST;

TEST_SUITE (source, test_an_address_reads_back_without_its_secrets,
            test_wrong_settings_are_errors_with_a_cure,
            test_timestamps_follow_a_clock_that_drifts_and_jumps,
            test_a_file_plays_in_time_and_ends_or_loops_and_a_missing_one_is_an_error)
