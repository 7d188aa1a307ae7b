/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tpurecord as an application and the next element see it. files.py and cameras.py read its files.
 */

#include "../../../../gst/tpu/shared/gsttpupackets.h"
#include "gst/tpu-test-element.h"

#include <glib/gstdio.h>

#define CAPS "video/x-raw,framerate=25/1,format=RGB,width=64,height=64"
#define TRACK "tpuinfer model=@bright-box.onnx@ ! tputrack"

static GBytes *
read_file (const gchar *folder, const gchar *name)
{
  g_autofree gchar *path = g_build_filename (folder, name, NULL);
  gchar *data;
  gsize size;

  fail_unless (g_file_get_contents (path, &data, &size, NULL), "%s", path);
  return g_bytes_new_take (data, size);
}

/* Returns: (transfer full): the frame as it comes out */
static GstBuffer *
pass_frame (GstHarness *h, guint index, gboolean has_box)
{
  GstBuffer *frame = box_frame_new (CAPS, 16, 16, has_box ? 24 : 0, has_box ? 24 : 0);

  GST_BUFFER_PTS (frame) = index * FRAME_TIME;
  return gst_harness_push_and_pull (h, frame);
}

/* Returns: (transfer full): the first frame, from @index on, in which the box has an event */
static GstBuffer *
pass_until_event (GstHarness *h, guint index)
{
  for (;; index++) {
    g_autoptr (GstBuffer) frame = pass_frame (h, index, TRUE);

    if (gst_tpu_meta_get_event_id (gst_buffer_get_tpu_meta (frame), 0))
      return g_steal_pointer (&frame);
  }
}

/* Returns: (transfer full): what downstream is told once @file is complete */
static GstStructure *
pull_completion (GstHarness *h, const gchar *file)
{
  for (;;) {
    g_autoptr (GstEvent) event = gst_harness_pull_event (h);
    const GstStructure *news = gst_event_get_structure (event);

    fail_if (GST_EVENT_TYPE (event) == GST_EVENT_EOS);
    if (gst_event_has_name (event, "tpu-recording") &&
        g_str_equal (gst_structure_get_string (news, "file"), file) &&
        g_str_equal (gst_structure_get_string (news, "state"), "complete"))
      return gst_structure_copy (news);
  }
}

GST_START_TEST (test_the_event_names_its_files_and_downstream_gets_the_jpeg)
{
  g_autofree gchar *folder = test_temp_path ("events");
  g_autofree gchar *line =
      g_strdup_printf (TRACK " ! tpurecord encoder=jpegenc location=%s", folder);
  g_autoptr (GstHarness) h = harness_new (line, CAPS);
  g_autoptr (GstBuffer) frame = pass_until_event (h, 0);
  const GstTpuMeta *meta = gst_buffer_get_tpu_meta (frame);
  g_autoptr (GBytes) jpeg = NULL, snapshot = NULL, clip = NULL;
  g_autoptr (GstStructure) news = NULL;

  fail_unless (gst_harness_push_event (h, gst_event_new_eos ()));
  news = pull_completion (h, gst_tpu_meta_get_event_snapshot (meta, 0));
  fail_unless_equals_string (gst_structure_get_string (news, "kind"), "snapshot");
  fail_unless_equals_string (gst_structure_get_string (news, "event"),
                             gst_tpu_meta_get_event_id (meta, 0));
  fail_unless (gst_structure_get (news, "jpeg", G_TYPE_BYTES, &jpeg, NULL));
  snapshot = read_file (folder, gst_tpu_meta_get_event_snapshot (meta, 0));
  fail_unless (g_bytes_equal (jpeg, snapshot));
  clip = read_file (folder, gst_tpu_meta_get_event_clip (meta, 0));
  fail_unless (memcmp ((const gchar *) g_bytes_get_data (clip, NULL) + 4, "ftyp", 4) == 0);
  fail_if (gst_tpu_meta_get_event_clip (meta, 1));
  assert_box (frame, 16, 16, 24, 24, 1);
}
GST_END_TEST;

GST_START_TEST (test_a_snapshot_that_is_reported_as_complete_exists)
{
  g_autofree gchar *folder = test_temp_path ("events");
  g_autofree gchar *line =
      g_strdup_printf (TRACK " ! tpurecord encoder=jpegenc location=%s", folder);
  g_autoptr (GstHarness) h = harness_new (line, CAPS);
  g_autoptr (GstBuffer) frame = pass_until_event (h, 0);
  const gchar *name = gst_tpu_meta_get_event_snapshot (gst_buffer_get_tpu_meta (frame), 0);
  g_autofree gchar *path = g_build_filename (folder, name, NULL);

  /* The first message says that the snapshot has been written. */
  g_free (wait_for_message (h, GST_MESSAGE_ELEMENT));
  fail_unless (g_remove (path) == 0);
  fail_unless (gst_harness_push_event (h, gst_event_new_eos ()));
  gst_structure_free (pull_completion (h, name));
  g_bytes_unref (read_file (folder, name));
}
GST_END_TEST;

GST_START_TEST (test_a_clip_outlasts_timestamps_that_step_back_and_repeat)
{
  static const guint times[] = { 10, 12, 11, 13, 14, 14, 14, 15, 16, 16, 17, 18 };
  g_autofree gchar *folder = test_temp_path ("events");
  g_autofree gchar *line = g_strdup_printf (TRACK " ! tpurecord location=%s", folder);
  g_autoptr (GstHarness) h = harness_new (line, CAPS);
  g_autoptr (GstBuffer) frame = pass_until_event (h, 0);

  for (guint i = 0; i < G_N_ELEMENTS (times); i++)
    gst_buffer_unref (pass_frame (h, times[i], TRUE));
  fail_unless (gst_harness_push_event (h, gst_event_new_eos ()));
  gst_structure_free (
      pull_completion (h, gst_tpu_meta_get_event_clip (gst_buffer_get_tpu_meta (frame), 0)));
}
GST_END_TEST;

GST_START_TEST (test_ids_differ_even_if_the_application_seeds_glib)
{
  g_autoptr (GHashTable) ids = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  for (guint i = 0; i < 2; i++) {
    g_autoptr (GstHarness) h = harness_new (TRACK, CAPS);
    g_autoptr (GstBuffer) frame = NULL;

    g_random_set_seed (1);
    frame = pass_until_event (h, 0);
    fail_unless (g_hash_table_add (
        ids, g_strdup (gst_tpu_meta_get_event_id (gst_buffer_get_tpu_meta (frame), 0))));
  }
}
GST_END_TEST;

static void
feed_packet (GstTpuPacketFeed *feed, guint index, gint width, gsize size)
{
  g_autoptr (GstCaps) caps = gst_caps_new_simple ("image/jpeg", "width", G_TYPE_INT, width,
                                                  "height", G_TYPE_INT, 64, NULL);
  g_autoptr (GstBuffer) packet = gst_buffer_new_wrapped (g_malloc0 (size), size);
  g_autofree gchar *text = g_strdup_printf ("<packet %u>", index);

  gst_buffer_fill (packet, 0, text, strlen (text));
  gst_tpu_packet_feed_push (feed, caps, packet, index * FRAME_TIME);
}

static gboolean
has_packet (GBytes *clip, guint index)
{
  g_autofree gchar *text = g_strdup_printf ("<packet %u>", index);

  return memmem (g_bytes_get_data (clip, NULL), g_bytes_get_size (clip), text, strlen (text)) !=
         NULL;
}

/* The identity stands for a camera that is idle: it has a packet for each frame time, but sends
 * few frames. Then it goes away, and sends only gaps. */
GST_START_TEST (test_a_clip_has_the_packets_that_were_never_decoded)
{
  g_autofree gchar *folder = test_temp_path ("events");
  g_autofree gchar *line = g_strdup_printf (
      "identity ! queue ! " TRACK " ! tpurecord pre-roll=1000000000 location=%s", folder);
  g_autoptr (GstHarness) h = harness_new (line, CAPS);
  GstTpuPacketFeed *feed = gst_tpu_packet_feed_new (find_element (h, "identity"));
  g_autoptr (GstBuffer) frame = NULL;
  g_autoptr (GBytes) clip = NULL;
  g_autoptr (GstMessage) message = NULL;
  const gchar *name;
  guint at;

  gst_buffer_unref (pass_frame (h, 0, FALSE));
  for (guint i = 1; i < 120; i++)
    feed_packet (feed, i, 64, 100);
  gst_buffer_unref (pass_frame (h, 50, FALSE));
  frame = pass_until_event (h, 100);
  at = GST_BUFFER_PTS (frame) / FRAME_TIME;
  name = gst_tpu_meta_get_event_clip (gst_buffer_get_tpu_meta (frame), 0);
  gst_harness_push_event (h, gst_event_new_gap (20 * GST_SECOND, GST_SECOND));
  do {
    gst_clear_message (&message);
    message = gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (h->element), GST_CLOCK_TIME_NONE,
                                          GST_MESSAGE_ELEMENT);
  } while (
      g_strcmp0 (gst_structure_get_string (gst_message_get_structure (message), "file"), name));
  clip = read_file (folder, name);
  for (guint i = 1; i < 120; i++)
    fail_unless (has_packet (clip, i) == (i >= at - 25), "packet %u", i);
}
GST_END_TEST;

/* The camera is away from packet 20 to 70, and from packet 90 it has another size. */
GST_START_TEST (test_a_clip_outlasts_an_outage_and_goes_on_in_a_new_file_at_a_new_size)
{
  g_autofree gchar *folder = test_temp_path ("events");
  g_autofree gchar *line = g_strdup_printf ("identity ! " TRACK " ! tpurecord location=%s", folder);
  g_autoptr (GstHarness) h = harness_new (line, CAPS);
  GstTpuPacketFeed *feed = gst_tpu_packet_feed_new (find_element (h, "identity"));
  g_autoptr (GPtrArray) clips = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);

  gst_buffer_unref (pass_frame (h, 0, FALSE));
  for (guint i = 1; i < 20; i++)
    feed_packet (feed, i, 64, 100);
  gst_buffer_unref (pass_until_event (h, 10));
  gst_harness_push_event (h, gst_event_new_gap (60 * FRAME_TIME, FRAME_TIME));
  for (guint i = 70; i < 110; i++)
    feed_packet (feed, i, i < 90 ? 64 : 128, 100);
  gst_harness_push_event (h, gst_event_new_eos ());
  for (gboolean has_ended = FALSE; !has_ended;) {
    g_autoptr (GstEvent) event = gst_harness_pull_event (h);
    const GstStructure *news = gst_event_get_structure (event);

    has_ended = GST_EVENT_TYPE (event) == GST_EVENT_EOS;
    if (gst_event_has_name (event, "tpu-recording") &&
        g_str_equal (gst_structure_get_string (news, "kind"), "clip"))
      g_ptr_array_add (clips, read_file (folder, gst_structure_get_string (news, "file")));
  }
  fail_unless_equals_int (clips->len, 2);
  for (guint i = 1; i < 110; i++) {
    fail_unless (has_packet (clips->pdata[0], i) == (i < 20 || (i >= 70 && i < 90)), "packet %u",
                 i);
    fail_unless (has_packet (clips->pdata[1], i) == (i >= 90), "packet %u", i);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_tap_that_is_not_read_drops_its_oldest_packets)
{
  g_autoptr (GstElement) camera = gst_object_ref_sink (gst_bin_new (NULL));
  GstTpuPacketFeed *feed = gst_tpu_packet_feed_new (camera);
  GstTpuPacketTap *tap = gst_tpu_packet_tap_new (feed);
  GstTpuPacket *packet;

  for (guint i = 0; i < 5; i++)
    feed_packet (feed, i, 64, 20 << 20);
  packet = gst_tpu_packet_tap_pop (tap, G_MAXINT64);
  fail_unless_equals_int64 (packet->time, 2 * FRAME_TIME);
  fail_unless (packet->follows_loss);
  gst_tpu_packet_free (packet);
  gst_clear_object (&camera);
  gst_tpu_packet_tap_free (tap);
}
GST_END_TEST;

GST_START_TEST (test_wrong_settings_say_why)
{
  assert_start_fails ("tpurecord", "location=", NULL);
  assert_start_fails ("tpurecord location=/dev/null/events", "/dev/null/events", NULL);
  assert_start_fails ("tpurecord events=crossing", "'crossing'", "cross,", NULL);
  assert_start_fails ("tpurecord pre-roll=5", "pre-roll=5", "nanoseconds", NULL);
  assert_start_fails ("tpurecord keep-time=604800", "keep-time=", "nanoseconds", NULL);
  assert_start_fails ("tpurecord keep-bytes=500", "keep-bytes=", "bytes", NULL);
  assert_start_fails ("tpurecord encoder=absentenc", "absentenc", "x264enc", NULL);
}
GST_END_TEST;

TEST_SUITE (record, test_a_clip_outlasts_an_outage_and_goes_on_in_a_new_file_at_a_new_size,
            test_the_event_names_its_files_and_downstream_gets_the_jpeg,
            test_a_snapshot_that_is_reported_as_complete_exists,
            test_a_clip_outlasts_timestamps_that_step_back_and_repeat,
            test_ids_differ_even_if_the_application_seeds_glib,
            test_a_clip_has_the_packets_that_were_never_decoded,
            test_a_tap_that_is_not_read_drops_its_oldest_packets, test_wrong_settings_say_why)
