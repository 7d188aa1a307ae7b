/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tpumeta's file: what becomes of old lines, other writers, rotation, crashes and other files. */

#include "gst/tpu-test-element.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define OLD "{\"version\":1,\"stream\":\"o\",\"frame\":0}"
#define LIVE TRUE
#define NOT_LIVE FALSE

/* Returns: (transfer full): a harness whose lines have the stream @id, and go to the file "log" */
static GstHarness *
writer_new (gchar id, gboolean is_live, const gchar *properties)
{
  g_autofree gchar *path = test_temp_path ("log");
  g_autofree gchar *line =
      g_strdup_printf ("tpumeta stream-id=%c location=%s %s", id, path, properties);

  return is_live ? live_harness_new (line) : harness_new (line, SMALL_CAPS);
}

static void
write_lines (gchar id, gboolean is_live, const gchar *properties, guint count)
{
  g_autoptr (GstHarness) h = writer_new (id, is_live, properties);

  push_small_frames (h, 0, count);
  gst_harness_push_event (h, gst_event_new_eos ());
}

static void
set_log (const gchar *text, gssize length)
{
  g_free (test_write_file ("log", text, length));
}

/* Returns: (transfer full): the stream of each line of @text, all of which must be whole */
static gchar *
list_streams (const gchar *text)
{
  g_auto (GStrv) lines = g_strsplit (text, "\n", 0);
  GString *ids = g_string_new (NULL);

  fail_unless (!*text || g_str_has_suffix (text, "\n"));
  for (guint i = 0; lines[i] && lines[i + 1]; i++) {
    g_autoptr (JsonNode) root = parse_json (lines[i]);

    g_string_append (ids, json_node_get_string (json_at (root, "stream")));
  }
  return g_string_free (ids, FALSE);
}

static gchar *
read_streams (const gchar *name)
{
  g_autofree gchar *path = test_temp_path (name), *text = NULL;

  fail_unless (g_file_get_contents (path, &text, NULL, NULL));
  return list_streams (text);
}

static void
assert_streams (const gchar *name, const gchar *expected)
{
  g_autofree gchar *ids = read_streams (name);

  fail_unless_equals_string (ids, expected);
}

GST_START_TEST (test_a_camera_appends_and_a_file_replaces_unless_told_otherwise)
{
  write_lines ('a', LIVE, "", 2);
  write_lines ('b', LIVE, "", 1);
  write_lines ('c', LIVE, "", 0);
  write_lines ('d', NOT_LIVE, "when-exists=append", 1);
  assert_streams ("log", "aabd");
  write_lines ('e', NOT_LIVE, "", 2);
  assert_streams ("log", "ee");
  write_lines ('f', LIVE, "when-exists=replace", 1);
  assert_streams ("log", "f");
  write_lines ('g', NOT_LIVE, "", 0);
  assert_streams ("log", "");
}
GST_END_TEST;

/* Plays @source into the log @times times, through NULL. */
static void
play (const gchar *source, guint times)
{
  g_autofree gchar *path = test_temp_path ("log");
  g_autofree gchar *line =
      g_strdup_printf ("%s ! queue ! tpumeta stream-id=p location=%s ! fakesink", source, path);
  g_autoptr (GstElement) pipeline = NULL;

  install_plugin ();
  pipeline = gst_parse_launch (line, NULL);
  for (guint i = 0; i < times; i++) {
    gst_element_set_state (pipeline, GST_STATE_PLAYING);
    gst_message_unref (gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (pipeline), GST_CLOCK_TIME_NONE,
                                                   GST_MESSAGE_EOS));
    gst_element_set_state (pipeline, GST_STATE_NULL);
  }
}

GST_START_TEST (test_a_restart_keeps_the_lines_of_a_camera_even_in_a_pipe)
{
  const guint8 pixels[8 * 8 * 3] = { 0 };
  g_autofree gchar *source = NULL;
  gint ends[2];

  play ("videotestsrc is-live=true num-buffers=2 ! " SMALL_CAPS, 2);
  assert_streams ("log", "pppp");

  fail_if (pipe (ends) || write (ends[1], pixels, sizeof pixels) < 0 || close (ends[1]));
  source = g_strdup_printf ("fdsrc fd=%d ! " SMALL_CAPS, ends[0]);
  play (source, 1);
  close (ends[0]);
  assert_streams ("log", "ppppp");

  play ("videotestsrc num-buffers=2 ! " SMALL_CAPS, 2);
  assert_streams ("log", "pp");
}
GST_END_TEST;

static GstPadProbeReturn
refuse (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  return GST_QUERY_TYPE (info->data) == GST_QUERY_LATENCY ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
}

GST_START_TEST (test_old_lines_stay_until_the_stream_is_known_to_be_a_file)
{
  g_autoptr (GstHarness) h = NULL;
  gulong probe;

  set_log (OLD "\n", -1);
  h = writer_new ('a', NOT_LIVE, "");
  probe = gst_pad_add_probe (h->srcpad, GST_PAD_PROBE_TYPE_QUERY_UPSTREAM, refuse, NULL, NULL);
  push_small_frames (h, 0, 2);
  assert_streams ("log", "oaa");
  gst_pad_remove_probe (h->srcpad, probe);
  push_small_frames (h, 2, 1);
  assert_streams ("log", "aaa");
}
GST_END_TEST;

GST_START_TEST (test_streams_of_one_process_replace_only_if_all_are_files)
{
  for (gboolean is_live = FALSE; is_live <= TRUE; is_live++) {
    g_autoptr (GstHarness) first = NULL, second = NULL;

    set_log (OLD "\n", -1);
    first = writer_new ('a', NOT_LIVE, "");
    second = writer_new ('b', is_live, "");
    push_small_frames (first, 0, 2);
    push_small_frames (second, 0, 1);
    push_small_frames (first, 2, 1);
    assert_streams ("log", is_live ? "oaaba" : "aaba");
  }
}
GST_END_TEST;

GST_START_TEST (test_a_file_run_spares_the_log_of_another_process)
{
  g_autoptr (GstHarness) h = NULL;
  g_autofree gchar *ids = NULL, *warning = NULL;
  gint ready[2], go[2], status;
  gchar byte = 0;
  pid_t child;

  set_log (OLD "\n", -1);
  fail_if (pipe (ready) || pipe (go));
  if ((child = fork ()) == 0) {
    h = writer_new ('a', LIVE, "");
    if (write (ready[1], &byte, 1) == 1 && read (go[0], &byte, 1) == 1)
      push_small_frames (h, 0, 300);
    _exit (0);
  }
  fail_unless (read (ready[0], &byte, 1) == 1);
  h = writer_new ('b', NOT_LIVE, "");
  push_small_frames (h, 0, 1);
  fail_unless (write (go[1], &byte, 1) == 1);
  push_small_frames (h, 1, 299);
  fail_unless (waitpid (child, &status, 0) == child && status == 0);

  ids = read_streams ("log");
  fail_unless (g_str_has_prefix (ids, "ob") && strlen (ids) == 601);
  warning = wait_for_message (h, GST_MESSAGE_WARNING);
  assert_contains (warning, "Another process");
}
GST_END_TEST;

GST_START_TEST (test_lines_follow_the_name_through_each_kind_of_rotation)
{
  g_autofree gchar *path = test_temp_path ("log"), *old = test_temp_path ("log.1");
  g_autoptr (GstHarness) h = writer_new ('a', LIVE, "");

  push_small_frames (h, 0, 3);
  fail_if (g_rename (path, old));
  push_small_frames (h, 3, 2);
  assert_streams ("log.1", "aaa");
  assert_streams ("log", "aa");

  set_log (OLD "\n", -1);
  push_small_frames (h, 5, 1);
  assert_streams ("log", "oa");

  fail_if (g_unlink (path));
  push_small_frames (h, 6, 3);
  assert_streams ("log", "aaa");

  fail_if (truncate (path, 0));
  push_small_frames (h, 9, 1);
  assert_streams ("log", "a");

  /* A name that cannot be opened leaves the old file in use, for as long as that exists. */
  fail_if (g_rename (path, old) || g_mkdir (path, 0700));
  push_small_frames (h, 10, 1);
  assert_streams ("log.1", "aa");
  fail_if (g_unlink (old));
  fail_unless_equals_int (gst_harness_push (h, small_frame_new (11)), GST_FLOW_ERROR);
}
GST_END_TEST;

GST_START_TEST (test_a_torn_line_does_not_spoil_the_next)
{
  const gchar text[] = OLD "\n{\"version\":1,\"stream\":\"\\\"}\",\"box\":{}}";

  for (gsize length = 1; length < sizeof text; length++) {
    set_log (text, length);
    write_lines ('a', LIVE, "", 1);
    assert_streams ("log", length < strlen (OLD) ? "a" : length < strlen (text) ? "oa" : "o\"}a");
  }
  set_log (OLD "\n\0\0\0", strlen (OLD) + 4);
  write_lines ('a', LIVE, "", 1);
  assert_streams ("log", "oa");
}
GST_END_TEST;

GST_START_TEST (test_a_file_that_is_not_ours_is_refused)
{
  const struct {
    const gchar *name, *content;
    gsize size;
  } files[] = { { "a.png", "\x89PNG\r\n\x1a\n", 8 },   { "a.jsonl", "\0\0\0\030ftypisom", 12 },
                { "model", "\x1c\0\0\0TFL3", 8 },      { "labels.txt", "cat\ndog\n", 8 },
                { "a.json", "{\"version\":2}\n", 14 }, { "black.raw", "\0\0\0\0", 4 } };

  for (guint i = 0; i < 3 * G_N_ELEMENTS (files); i++) {
    g_autofree gchar *path =
        test_write_file (files[i / 3].name, files[i / 3].content, files[i / 3].size);
    g_autofree gchar *line = g_strdup_printf ("tpumeta location=%s when-exists=%u", path, i % 3);
    g_autofree gchar *content = NULL;
    gsize size;

    assert_start_fails (line, path, "something other than results", "another name", NULL);
    fail_unless (g_file_get_contents (path, &content, &size, NULL));
    fail_unless (size == files[i / 3].size && memcmp (content, files[i / 3].content, size) == 0);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_fifo_and_a_descriptor_are_only_written_to)
{
  g_autofree gchar *path = test_temp_path ("log"), *ids = NULL, *line = NULL;
  g_autoptr (GstHarness) h = NULL;
  gchar text[1024] = { 0 };
  gint fd;

  fail_if (mkfifo (path, 0600));
  fd = open (path, O_RDONLY | O_NONBLOCK);
  write_lines ('a', NOT_LIVE, "", 2);
  fail_unless (read (fd, text, sizeof text - 1) > 0);
  ids = list_streams (text);
  fail_unless_equals_string (ids, "aa");
  close (fd);

  set_log (OLD "\n", -1);
  fd = open (path, O_WRONLY | O_APPEND);
  line = g_strdup_printf ("tpumeta stream-id=b location=/dev/fd/%d", fd);
  h = harness_new (line, SMALL_CAPS);
  push_small_frames (h, 0, 1);
  close (fd);
  assert_streams ("log", "ob");
}
GST_END_TEST;

TEST_SUITE (meta_log, test_a_camera_appends_and_a_file_replaces_unless_told_otherwise,
            test_a_restart_keeps_the_lines_of_a_camera_even_in_a_pipe,
            test_old_lines_stay_until_the_stream_is_known_to_be_a_file,
            test_streams_of_one_process_replace_only_if_all_are_files,
            test_a_file_run_spares_the_log_of_another_process,
            test_lines_follow_the_name_through_each_kind_of_rotation,
            test_a_torn_line_does_not_spoil_the_next, test_a_file_that_is_not_ours_is_refused,
            test_a_fifo_and_a_descriptor_are_only_written_to);
