/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The picture changes after tpuinfer. Its one bright box shows where the object really is. */

#include "gst/tpu-test-element.h"
#include "gst/tpu/gsttpu-private.h"
#include "gst/tpu/gsttpuframeless.h"

#define CAPS "video/x-raw,framerate=25/1,format=RGB,width=128,height=64,pixel-aspect-ratio=1/1"
#define FIND "tpuinfer model=@bright-box.onnx@"
#define TRACK "tputrack evidence=0"
#define RGB "videoconvert ! video/x-raw,format=RGB ! identity"
#define SIZE(width, height) " ! video/x-raw,pixel-aspect-ratio=1/1,width=" #width ",height=" #height
#define MIRROR "videoflip name=mover video-direction=horiz"
#define BLUR "videoconvert ! videomedian ! videoconvert"

/* Those that only GStreamer 1.28 describes. */
static const gchar *const moves[] = {
  MIRROR,
  "videoflip name=mover video-direction=vert",
  "videoflip name=mover video-direction=180",
  "videoflip name=mover video-direction=90r",
  "videoflip name=mover video-direction=90l",
  "videoflip name=mover video-direction=ul-lr",
  "videoflip name=mover video-direction=ur-ll",
  "videocrop name=mover left=24 top=4",
  "videobox name=mover left=-40 right=40 top=-6",
  MIRROR " ! videoscale" SIZE (256, 128),
  "videoscale" SIZE (96, 96) " ! queue ! videocrop name=mover left=6 bottom=10",
};

static GstBuffer *
frame_new (guint index)
{
  GstBuffer *frame = box_frame_new (CAPS, 16, 8, 32, 16);

  GST_BUFFER_PTS (frame) = index * FRAME_TIME;
  GST_BUFFER_DURATION (frame) = FRAME_TIME;
  return frame;
}

/* Returns: the box around the bright pixels of @frame, which has left @h in RGB */
static TpuBox
find_bright (GstHarness *h, GstBuffer *frame)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (h->sinkpad);
  TpuBox bounds = { 0 };
  GstVideoFrame video;
  GstVideoInfo info;

  fail_unless (gst_video_info_from_caps (&info, caps));
  fail_unless (gst_video_frame_map (&video, &info, frame, GST_MAP_READ));
  for (gint y = 0; y < info.height; y++) {
    const guint8 *row = (guint8 *) video.data[0] + (gsize) y * video.info.stride[0];

    for (gint x = 0; x < info.width; x++, row += 3) {
      const TpuBox pixel = { x, y, 1, 1 };

      if (*row > 160)
        bounds = bounds.width > 0 ? tpu_box_join (&bounds, &pixel) : pixel;
    }
  }
  gst_video_frame_unmap (&video);
  return bounds;
}

static void
assert_same_box (const TpuBox *box, const TpuBox *expected, gfloat slack, const gchar *what)
{
  fail_unless (fabsf (box->x - expected->x) <= slack && fabsf (box->y - expected->y) <= slack &&
                   fabsf (box->width - expected->width) <= 2 * slack &&
                   fabsf (box->height - expected->height) <= 2 * slack,
               "%s: %g,%g %gx%g is not %g,%g %gx%g", what, box->x, box->y, box->width, box->height,
               expected->x, expected->y, expected->width, expected->height);
}

static const TpuObject *
get_object (const TpuResults *results, guint index)
{
  fail_unless (index < results->objects->len);
  return &g_array_index (results->objects, TpuObject, index);
}

/* Checks that, after FIND, @change and @reader, the one object lies on the bright box. */
static void
check_placed (const gchar *change, const gchar *reader, gfloat slack)
{
  g_autofree gchar *line = g_strdup_printf (FIND " ! %s ! %s ! " RGB, change, reader);
  g_autoptr (GstHarness) h = harness_new (line, CAPS);
  g_autoptr (GstBuffer) frame = gst_harness_push_and_pull (h, frame_new (0));
  const TpuBox bright = find_bright (h, frame);

  fail_unless_equals_int (tpu_buffer_get_results (frame)->objects->len, 1);
  assert_same_box (&get_object (tpu_buffer_get_results (frame), 0)->box, &bright, slack, line);
  fail_if (has_message (h, GST_MESSAGE_WARNING | GST_MESSAGE_ERROR));
}

/* Checks that @reader lets no frame pass, and names the element to move. */
static void
check_refused (const gchar *change, const gchar *reader)
{
  g_autofree gchar *line = g_strdup_printf (FIND " ! %s ! %s ! " RGB, change, reader);
  g_autoptr (GstHarness) h = harness_new (line, CAPS);
  g_autofree gchar *error = NULL;

  gst_harness_push (h, frame_new (0));
  error = wait_for_message (h, GST_MESSAGE_ERROR);
  assert_contains (error, "mover may have cropped or turned");
  assert_contains (error, "Move it before the first tpuinfer");
  fail_unless_equals_int (gst_harness_buffers_received (h), 0);
}

GST_START_TEST (test_a_move_is_followed_or_else_refused)
{
  for (guint i = 0; i < G_N_ELEMENTS (moves); i++) {
    if (!gstreamer_tells_moves ()) {
      check_refused (moves[i], TRACK);
      continue;
    }
    check_placed (moves[i], TRACK, 1);
    /* An application reads them there too, without any element of ours after the move. */
    if (!strstr (moves[i], "videoscale"))
      check_placed (moves[i], "identity", 0.01f);
  }
}
GST_END_TEST;

GST_START_TEST (test_each_reader_refuses_a_move_that_is_not_told)
{
  static const gchar warp[] = "videoconvert ! warptv name=mover ! videoconvert";
  static const gchar *const readers[] = {
    TRACK,
    "tpumeta",
    "tpuconvert regions=objects ! tpuinfer model=@colour.onnx@",
    "tpuinfer model=@colour.onnx@ ! tpumeta",
  };

  for (guint i = 0; i < G_N_ELEMENTS (readers); i++)
    check_refused (gstreamer_tells_moves () ? warp : MIRROR, readers[i]);
  check_refused (gstreamer_tells_moves ()
                     ? "tpuconvert regions=objects ! videoconvert ! warptv name=mover"
                     : "tpuconvert regions=objects ! " MIRROR,
                 "videoconvert ! tpuinfer model=@colour.onnx@");
}
GST_END_TEST;

GST_START_TEST (test_scalers_and_filters_that_move_nothing_are_followed)
{
  static const gchar *const changes[] = {
    "videoscale" SIZE (96, 96),
    "videoscale add-borders=false" SIZE (96, 96),
    "videoscale" SIZE (96, 96) " ! queue ! videoscale add-borders=false" SIZE (192, 96),
    "videoscale add-borders=false" SIZE (96, 96) " ! tpumeta ! videoscale" SIZE (128, 64),
    BLUR,
    "videoscale" SIZE (96, 96) " ! " BLUR " ! tee ! queue ! videoscale" SIZE (192, 96),
    "( " BLUR " ! videoflip ) ! tpumeta",
    "videoconvert ! alpha ! videobalance saturation=0.5 ! videoconvert",
  };

  for (guint i = 0; i < G_N_ELEMENTS (changes); i++)
    check_placed (changes[i], TRACK, 1.5f);
}
GST_END_TEST;

static GstPadProbeReturn
offer_crop_meta (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  if (GST_QUERY_TYPE (info->data) == GST_QUERY_ALLOCATION) {
    gst_query_add_allocation_meta (info->data, GST_VIDEO_META_API_TYPE, NULL);
    gst_query_add_allocation_meta (info->data, GST_VIDEO_CROP_META_API_TYPE, NULL);
  }
  return GST_PAD_PROBE_OK;
}

GST_START_TEST (test_a_crop_meta_is_followed)
{
  g_autoptr (GstHarness) h = harness_new (FIND " ! videocrop left=24 top=4 ! " TRACK, CAPS);
  g_autoptr (GstBuffer) frame = NULL;

  gst_pad_add_probe (h->sinkpad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PUSH,
                     offer_crop_meta, NULL, NULL);
  gst_harness_push_upstream_event (h, gst_event_new_reconfigure ());
  frame = gst_harness_push_and_pull (h, frame_new (0));
  fail_unless (gst_buffer_get_video_crop_meta (frame));
  fail_unless_equals_int (tpu_buffer_get_results (frame)->width, 104);
  assert_box (frame, 0, 4, 24, 16, 0.01);
}
GST_END_TEST;

GST_START_TEST (test_tpumeta_gives_the_size_of_the_frame_that_its_boxes_are_in)
{
  g_autoptr (GstHarness) h =
      harness_new (FIND " ! videoflip video-direction=90r ! tpumeta post-messages=true", CAPS);
  g_autoptr (GstBuffer) frame = gst_harness_push_and_pull (h, frame_new (0));
  g_autoptr (GstMessage) message =
      gst_bus_pop_filtered (GST_ELEMENT_BUS (h->element), GST_MESSAGE_ELEMENT);
  const gchar *json = gst_structure_get_string (gst_message_get_structure (message), "json");

  assert_contains (json, gstreamer_tells_moves () ? "\"width\":64,\"height\":128"
                                                  : "\"width\":128,\"height\":64");
  assert_contains (json, gstreamer_tells_moves () ? "{\"x\":40.0,\"y\":16.0,\"width\":16.0"
                                                  : "{\"x\":16.0,\"y\":8.0,\"width\":32.0");
}
GST_END_TEST;

GST_START_TEST (test_classes_of_the_frame_need_no_place)
{
  g_autoptr (GstHarness) h =
      harness_new ("tpuinfer model=@colour.onnx@ ! " MIRROR " ! " FIND " ! " TRACK, CAPS);
  g_autoptr (GstBuffer) frame = gst_harness_push_and_pull (h, frame_new (0));

  assert_box (frame, 80, 8, 32, 16, 0.5);
}
GST_END_TEST;

GST_START_TEST (test_results_after_the_last_frame_follow_it)
{
  g_autofree gchar *line =
      g_strdup_printf ("%s ! videoscale add-borders=false" SIZE (64, 64) " ! " TRACK,
                       gstreamer_tells_moves () ? MIRROR : "identity");
  g_autoptr (GstHarness) h = harness_new (line, CAPS);
  g_autoptr (TpuResults) none = tpu_results_new (128, 64), late = tpu_results_new (128, 64);
  const TpuBox expected = { gstreamer_tells_moves () ? 40 : 8, 8, 16, 16 };
  GstBuffer *frame = frame_new (0);

  tpu_buffer_add_results (frame, none);
  gst_buffer_unref (gst_harness_push_and_pull (h, frame));
  tpu_results_add_object (
      late, &(TpuObject){ .what = { .model = "m", .score = 1 }, .box = { 16, 8, 32, 16 } });
  g_array_append_vals (late->inferences, (&(TpuInference){ .model = "m" }), 1);
  gst_harness_push_event (h, tpu_event_new_frameless (late, FALSE));
  gst_harness_push_event (h, gst_event_new_eos ());
  for (const TpuResults *results = NULL; !results;) {
    g_autoptr (GstEvent) event = gst_harness_pull_event (h);

    if ((results = tpu_event_parse_frameless (event, NULL)))
      assert_same_box (&get_object (results, 0)->box, &expected, 0.01f, line);
  }
}
GST_END_TEST;

/* Two cameras side by side, each with a tracker, and the second mirrored and at half size. */
#define MOSAIC                                                                                     \
  "tee name=t ! queue ! " FIND " ! tpuconvert regions=objects ! " FIND " ! " TRACK                 \
  " ! mix.sink_0 "                                                                                 \
  "t. ! queue ! " MIRROR " ! " FIND " ! tpuconvert regions=objects ! " FIND " ! " TRACK            \
  " ! mix.sink_1 compositor name=mix sink_1::xpos=128 sink_1::width=64 sink_1::height=32 "         \
  "! " NO_ALLOCATOR RGB

GST_START_TEST (test_each_camera_of_a_mosaic_keeps_its_objects_in_its_tile)
{
  static const TpuBox expected[] = { { 16, 8, 32, 16 }, { 168, 4, 16, 8 } };
  g_autoptr (GstHarness) h =
      harness_new (gstreamer_tells_moves () ? MOSAIC " ! tpumeta" : MOSAIC, CAPS);
  g_autoptr (TpuResults) results = NULL;
  g_autoptr (GstBuffer) frame = NULL;
  GstVideoInfo info;

  gst_harness_push (h, frame_new (0));
  gst_harness_push_event (h, gst_event_new_eos ());
  frame = gst_harness_pull (h);
  /* An older compositor drops every meta. */
  if (!gstreamer_tells_moves ()) {
    fail_if (gst_buffer_get_tpu_meta (frame));
    return;
  }
  fail_unless_equals_int (tpu_buffer_get_results (frame)->width, 192);
  gst_video_info_set_format (&info, GST_VIDEO_FORMAT_RGB, 192, 64);
  results = tpu_buffer_collect_results (frame, &info);
  fail_unless_equals_int (results->objects->len, 4);
  fail_if (results->upstream);
  for (guint i = 0; i < 4; i += 2) {
    assert_same_box (&get_object (results, i)->box, &expected[i / 2], 0.5f, "a tile");
    fail_unless_equals_int (get_object (results, i + 1)->id, i + 1);
    fail_unless (get_object (results, i + 1)->has_parent);
    fail_unless_equals_int (get_object (results, i + 1)->parent, i);
  }
  fail_unless_equals_uint64 (get_object (results, 0)->track, 1);
  fail_unless_equals_uint64 (get_object (results, 2)->track, 100000001);
  fail_if (get_object (results, 0)->what.model == get_object (results, 2)->what.model);
}
GST_END_TEST;

#define MIXER "compositor name=mover ! " NO_ALLOCATOR "videoconvert ! queue ! "

/* Returns: (transfer full): a harness of @line that has had one frame, and its end */
static GstHarness *
mix_one_frame (const gchar *line)
{
  GstHarness *h = harness_new (line, CAPS);

  gst_harness_push (h, frame_new (0));
  gst_harness_push_event (h, gst_event_new_eos ());
  return h;
}

GST_START_TEST (test_a_mixer_keeps_results_or_else_is_refused)
{
  static const gchar *const lines[] = {
    FIND " ! " MIXER TRACK,
    FIND " ! " MIXER "tpumeta",
    FIND " ! " MIXER "tpuoverlay",
    FIND " ! " MIXER "tpuconvert regions=objects ! tpuinfer model=@colour.onnx@",
  };

  for (guint i = 0; i < G_N_ELEMENTS (lines); i++) {
    g_autoptr (GstHarness) h = mix_one_frame (lines[i]);

    if (gstreamer_tells_moves ()) {
      g_autoptr (GstBuffer) frame = gst_harness_pull (h);

      fail_unless_equals_int (tpu_buffer_get_results (frame)->objects->len, 1);
    } else {
      g_autofree gchar *error = wait_for_message (h, GST_MESSAGE_ERROR);

      assert_contains (error, "mover drops the results");
      fail_unless_equals_int (gst_harness_buffers_received (h), 0);
    }
  }
}
GST_END_TEST;

GST_START_TEST (test_a_mixer_is_no_error_where_nothing_is_missed)
{
  static const gchar *const lines[] = {
    "identity ! " MIXER "tpumeta",
    FIND " ! " MIXER FIND " ! " TRACK,
    FIND " ! " MIXER "tpuoverlay hide=all ! tpumeta",
  };

  for (guint i = 0; i < G_N_ELEMENTS (lines); i++) {
    g_autoptr (GstHarness) h = mix_one_frame (lines[i]);
    g_autoptr (GstBuffer) frame = gst_harness_pull (h);

    fail_unless (frame);
    fail_if (has_message (h, GST_MESSAGE_ERROR));
  }
}
GST_END_TEST;

TEST_SUITE (placement, test_a_move_is_followed_or_else_refused,
            test_each_reader_refuses_a_move_that_is_not_told,
            test_scalers_and_filters_that_move_nothing_are_followed, test_a_crop_meta_is_followed,
            test_tpumeta_gives_the_size_of_the_frame_that_its_boxes_are_in,
            test_classes_of_the_frame_need_no_place, test_results_after_the_last_frame_follow_it,
            test_each_camera_of_a_mosaic_keeps_its_objects_in_its_tile,
            test_a_mixer_keeps_results_or_else_is_refused,
            test_a_mixer_is_no_error_where_nothing_is_missed);
