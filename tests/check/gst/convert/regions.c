/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Tiles, zones, motion, and frames that are not upright or whose pixels are not square. */

#include "gst/tpu-test-element.h"
#include "support/tpu-test-attributes.h"

#include "gst/tpu/gsttpu-private.h"

#define CAPS "video/x-raw,framerate=25/1,format=I420,width=640,height=360"
#define DETECT " ! tpuinfer model=@bright-box.onnx@ "
#define IDENTITY "tpuinfer model=@identity.onnx@ decoder=none attach-tensors=true"

/* Returns: (transfer full): frame @index of CAPS with @count white rectangles */
static GstBuffer *
scene_new (guint index, const TpuRect *rects, guint count)
{
  GstBuffer *frame = gst_buffer_new_allocate (NULL, 640 * 540, NULL);

  gst_buffer_memset (frame, 0, 60, 640 * 360);
  gst_buffer_memset (frame, 640 * 360, 128, 640 * 180);
  for (const TpuRect *rect = rects; rect < rects + count; rect++) {
    for (guint y = rect->y; y < rect->y + rect->height; y++)
      gst_buffer_memset (frame, y * 640 + rect->x, 235, rect->width);
  }
  GST_BUFFER_PTS (frame) = index * FRAME_TIME;
  return frame;
}

static GstBuffer *
run (GstHarness *h, guint index, const TpuRect *rects, guint count)
{
  return gst_harness_push_and_pull (h, scene_new (index, rects, count));
}

static guint
count_objects (GstBuffer *frame)
{
  return tpu_buffer_get_results (frame)->objects->len;
}

static const TpuObject *
find_object (GstBuffer *frame, const TpuRect *rect)
{
  for (guint i = 0; i < count_objects (frame); i++) {
    const TpuObject *object =
        &g_array_index (tpu_buffer_get_results (frame)->objects, TpuObject, i);

    if (tpu_box_overlap (&object->box, &(TpuBox){ rect->x, rect->y, rect->width, rect->height }) >
        0.6f)
      return object;
  }
  ck_abort_msg ("there is no object at %u,%u", rect->x, rect->y);
  return NULL;
}

GST_START_TEST (test_tiles_find_what_is_too_small_for_the_frame)
{
  g_autoptr (GstHarness) whole = harness_new ("tpuconvert filter=area" DETECT, CAPS);
  g_autoptr (GstHarness) tiles =
      harness_new ("tpuconvert filter=area regions=tiles tiles=6x4" DETECT, CAPS);
  const TpuRect speck = { 305, 121, 6, 6 };
  g_autoptr (GstBuffer) missed = run (whole, 0, &speck, 1);
  g_autoptr (GstBuffer) found = run (tiles, 0, &speck, 1);

  fail_unless_equals_int (count_objects (missed), 0);
  assert_box (found, 305, 121, 6, 6, 2);
}
GST_END_TEST;

GST_START_TEST (test_an_object_is_listed_once_wherever_the_seams_cut_it)
{
  g_autoptr (GstHarness) h = harness_new ("tpuconvert regions=tiles tiles=4x3" DETECT, CAPS);
  g_autoptr (GRand) rng = g_rand_new_with_seed (7);

  for (guint i = 0; i < 80; i++) {
    guint width = g_rand_int_range (rng, 24, 400), height = g_rand_int_range (rng, 24, 300);
    const TpuRect rect = { g_rand_int_range (rng, 0, 640 - width),
                           g_rand_int_range (rng, 0, 360 - height), width, height };
    g_autoptr (GstBuffer) frame = run (h, i, &rect, 1);

    fail_unless (count_objects (frame) == 1, "%u,%u %ux%u is listed %u times", rect.x, rect.y,
                 width, height, count_objects (frame));
    assert_box (frame, rect.x, rect.y, width, height, 11);
  }
}
GST_END_TEST;

GST_START_TEST (test_tiles_are_read_as_users_type_them)
{
  static const gchar *const grids[] = { "3x2", "3X2", "\" 3 x 2 \"", "3×2", "3*2", "3,2" };

  for (guint i = 0; i < G_N_ELEMENTS (grids); i++) {
    g_autofree gchar *line =
        g_strdup_printf ("tpuconvert regions=tiles tiles=%s ! tpuinfer model=@mock@", grids[i]);
    g_autoptr (GstHarness) h = harness_new (line, CAPS);

    mock_hold ();
    mock_allow_all ();
    gst_buffer_unref (run (h, 0, NULL, 0));
    fail_unless_equals_int (mock_count_runs (), 7);
  }
}
GST_END_TEST;

GST_START_TEST (test_wrong_settings_name_their_cure)
{
  assert_start_fails ("tpuconvert tiles=6", "tiles=6", "tiles=3x2", NULL);
  assert_start_fails ("tpuconvert tiles=0x2", "tiles=0x2", NULL);
  assert_start_fails ("tpuconvert tiles=640x640", "255", "not a size in pixels", NULL);
  assert_start_fails ("tpuconvert regions=tiles max-regions=6", "7 regions", "max-regions", NULL);
  assert_start_fails ("tpuconvert regions=zones zones=door", "door", NULL);
}
GST_END_TEST;

GST_START_TEST (test_only_zones_are_inferred_and_they_change_while_playing)
{
  g_autoptr (GstHarness) h =
      harness_new ("tpuconvert regions=zones zones=\"door: 0,0,200,200\"" DETECT, CAPS);
  const TpuRect rects[] = { { 40, 50, 60, 70 }, { 500, 250, 50, 60 } };
  g_autoptr (GstBuffer) before = run (h, 0, rects, 2);
  g_autoptr (GstBuffer) after = NULL, kept = NULL;
  g_autofree gchar *warning = NULL;
  const GArray *zones;

  assert_box (before, 40, 50, 60, 70, 4);
  fail_unless_equals_string (g_array_index (find_object (before, rects)->zones, gchar *, 0),
                             "door");

  g_object_set (find_element (h, "tpuconvert"), "zones",
                "yard: 50%,50%,50%,50%; gate: 480,200,160,160", NULL);
  after = run (h, 1, rects, 2);
  assert_box (after, 500, 250, 50, 60, 5);
  zones = find_object (after, &rects[1])->zones;
  fail_unless_equals_int (zones->len, 2);
  fail_unless_equals_string (g_array_index (zones, gchar *, 1), "gate");

  g_object_set (find_element (h, "tpuconvert"), "zones", "yard: 1,2,3", NULL);
  kept = run (h, 2, rects, 2);
  assert_box (kept, 500, 250, 50, 60, 5);
  warning = wait_for_message (h, GST_MESSAGE_WARNING);
  assert_contains (warning, "old setting stays");
}
GST_END_TEST;

GST_START_TEST (test_what_lies_beside_a_polygon_is_left_out)
{
  g_autoptr (GstHarness) h =
      harness_new ("tpuconvert regions=zones zones=\"0,0 600,0 0,340\"" DETECT, CAPS);
  g_autoptr (GstBuffer) inside = run (h, 0, &(TpuRect){ 50, 50, 60, 60 }, 1);
  g_autoptr (GstBuffer) beside = run (h, 1, &(TpuRect){ 480, 250, 60, 60 }, 1);

  fail_unless_equals_int (count_objects (inside), 1);
  fail_unless_equals_int (count_objects (beside), 0);
  fail_unless_equals_int (get_inference (beside, 0).status, GST_TPU_STATUS_DONE);
}
GST_END_TEST;

GST_START_TEST (test_zones_only_mark_objects_of_the_whole_frame)
{
  g_autoptr (GstHarness) h = harness_new ("tpuconvert zones=\"left: 0,0,320,360\"" DETECT, CAPS);
  const TpuRect rects[] = { { 40, 50, 100, 100 }, { 500, 250, 100, 100 } };
  g_autoptr (GstBuffer) inside = run (h, 0, &rects[0], 1);
  g_autoptr (GstBuffer) outside = run (h, 1, &rects[1], 1);

  fail_unless (find_object (inside, &rects[0])->zones != NULL);
  fail_unless (find_object (outside, &rects[1])->zones == NULL);
}
GST_END_TEST;

GST_START_TEST (test_no_zone_in_the_frame_is_a_warning)
{
  static const gchar *const cases[][2] = { { "", "there are none" },
                                           { "far: 1000,0,50,50", "far" } };
  g_autoptr (GstHarness) h = harness_new ("tpuconvert regions=zones" DETECT, CAPS);

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree gchar *warning = NULL;

    g_object_set (find_element (h, "tpuconvert"), "zones", cases[i][0], NULL);
    gst_harness_push (h, scene_new (i, NULL, 0));
    assert_next_frame (h, i, GST_TPU_STATUS_SKIPPED);
    warning = wait_for_message (h, GST_MESSAGE_WARNING);
    assert_contains (warning, cases[i][1]);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_classified_zone_is_listed_with_its_classes)
{
  g_autoptr (GstHarness) h = harness_new (
      "tpuconvert regions=zones zones=\"a: 0,0,90,90; b: 300,0,90,90\" ! tpuinfer model=@mock@",
      CAPS);
  const TpuRect rects[] = { { 300, 0, 90, 90 }, { 0, 0, 90, 90 } };
  g_autoptr (GstBuffer) frame = run (h, 0, rects, 1);
  const TpuObject *white = find_object (frame, &rects[0]), *dark = find_object (frame, &rects[1]);

  fail_unless_equals_string (white->what.label, "b");
  assert_near (class_of (white, 0)->score, 1, 0.01);
  assert_near (class_of (dark, 0)->score, 0.2, 0.01);
  assert_near (class_of (tpu_buffer_get_results (frame), 0)->score, 1, 0.01);
}
GST_END_TEST;

GST_START_TEST (test_a_still_scene_is_inferred_only_to_refresh_it)
{
  g_autoptr (GstHarness) h =
      harness_new ("tpuconvert regions=motion refresh-interval=400000000" DETECT, CAPS);
  const TpuRect parked = { 100, 100, 100, 100 };

  for (guint i = 0; i < 25; i++) {
    g_autoptr (GstBuffer) frame = run (h, i, &parked, 1);

    fail_unless_equals_int (get_inference (frame, 0).status,
                            i % 10 ? GST_TPU_STATUS_SKIPPED : GST_TPU_STATUS_DONE);
    fail_unless_equals_int (count_objects (frame), i % 10 == 0);
  }
}
GST_END_TEST;

GST_START_TEST (test_what_moves_is_found_and_what_stands_is_kept)
{
  g_autoptr (GstHarness) h = harness_new ("tpuconvert regions=motion" DETECT, CAPS);
  TpuRect rects[] = { { 40, 40, 100, 100 }, { 400, 200, 20, 30 } };
  g_autoptr (GstBuffer) gone = NULL;

  gst_buffer_unref (run (h, 0, rects, 1));
  for (guint i = 1; i < 20; i++, rects[1].x += 5) {
    g_autoptr (GstBuffer) frame = run (h, i, rects, 2);

    fail_unless_equals_int (count_objects (frame), 2);
    find_object (frame, &rects[0]);
    find_object (frame, &rects[1]);
  }
  gone = run (h, 20, rects, 1);
  assert_box (gone, 40, 40, 100, 100, 10);
}
GST_END_TEST;

GST_START_TEST (test_a_refresh_keeps_what_is_too_small_for_the_whole_frame)
{
  g_autoptr (GstHarness) h =
      harness_new ("tpuconvert regions=motion refresh-interval=200000000" DETECT, CAPS);
  TpuRect small = { 400, 200, 20, 30 };

  gst_buffer_unref (run (h, 0, NULL, 0));
  for (guint i = 1; i < 12; i++, small.x += 5) {
    g_autoptr (GstBuffer) frame = run (h, i, &small, 1);

    fail_unless_equals_int (count_objects (frame), 1);
    find_object (frame, &small);
  }
}
GST_END_TEST;

GST_START_TEST (test_things_far_apart_get_a_region_each_if_allowed)
{
  g_autoptr (GstHarness) h = harness_new ("tpuconvert regions=motion max-regions=4" DETECT, CAPS);
  const TpuRect rects[] = { { 20, 20, 20, 30 }, { 600, 300, 20, 30 } };
  g_autoptr (GstBuffer) frame = NULL;

  gst_buffer_unref (run (h, 0, NULL, 0));
  frame = run (h, 1, rects, 2);
  fail_unless_equals_int (count_objects (frame), 2);
  find_object (frame, &rects[0]);
  find_object (frame, &rects[1]);
}
GST_END_TEST;

GST_START_TEST (test_motion_on_a_frame_that_is_left_out_is_seen_on_the_next)
{
  g_autoptr (GstHarness) h = harness_new ("tpuconvert regions=motion" DETECT "interval=20", CAPS);
  const TpuRect rect = { 400, 200, 30, 30 };
  g_autoptr (GstBuffer) frame = NULL;

  for (guint i = 0; i < 20; i++)
    gst_buffer_unref (run (h, i, &rect, i > 0));
  frame = run (h, 20, &rect, 1);
  assert_box (frame, 400, 200, 30, 30, 2);
}
GST_END_TEST;

GST_START_TEST (test_motion_outside_the_zones_is_ignored)
{
  g_autoptr (GstHarness) h =
      harness_new ("tpuconvert regions=motion zones=\"0,0,320,360\"" DETECT, CAPS);
  const TpuRect rects[] = { { 500, 200, 30, 30 }, { 100, 100, 30, 30 } };

  for (guint i = 0; i < 3; i++) {
    gst_harness_push (h, scene_new (i, rects, i));
    assert_next_frame (h, i, i == 1 ? GST_TPU_STATUS_SKIPPED : GST_TPU_STATUS_DONE);
  }
}
GST_END_TEST;

static const gchar *const directions[][2] = {
  { "90r", "rotate-90" },        { "180", "rotate-180" },       { "90l", "rotate-270" },
  { "horiz", "flip-rotate-0" },  { "vert", "flip-rotate-180" }, { "ul-lr", "flip-rotate-270" },
  { "ur-ll", "flip-rotate-90" }, { "identity", "rotate-0" },
};

#define NOISE_CAPS "video/x-raw,framerate=25/1,format=RGBx,width=24,height=16"

static void
push_tag (GstHarness *h, GstTagScope scope, const gchar *name, const gchar *value)
{
  GstTagList *tags = gst_tag_list_new (name, value, NULL);

  gst_tag_list_set_scope (tags, scope);
  gst_harness_push_event (h, gst_event_new_tag (tags));
}

/* Returns: (transfer full): the last input that @h makes of a frame of noise */
static GBytes *
pull_input (GstHarness *h)
{
  GstBuffer *noise = gst_buffer_new_allocate (NULL, 24 * 16 * 4, NULL);
  g_autoptr (GRand) rng = g_rand_new_with_seed (1);
  g_autoptr (GstBuffer) frame = NULL;

  for (guint i = 0; i < 24 * 16 * 4; i++)
    gst_buffer_memset (noise, i, g_rand_int (rng), 1);
  frame = gst_harness_push_and_pull (h, noise);
  return gst_tpu_tensor_meta_get_data (gst_buffer_get_tpu_tensor_meta (frame, NULL, "copy"));
}

static GstHarness *
input_harness_new (const gchar *head)
{
  g_autofree gchar *line = g_strconcat (head, " ! " IDENTITY, NULL);

  return harness_new (line, NOISE_CAPS);
}

/* Returns: (transfer full): the input that @head makes of a frame of noise */
static GBytes *
make_input (const gchar *head, const gchar *tag)
{
  g_autoptr (GstHarness) h = input_harness_new (head);

  if (tag)
    push_tag (h, GST_TAG_SCOPE_STREAM, GST_TAG_IMAGE_ORIENTATION, tag);
  return pull_input (h);
}

/* Checks that @input, which it takes, is the noise turned by @direction. */
static void
assert_turned (GBytes *input, const gchar *direction, const gchar *what)
{
  g_autofree gchar *head = g_strconcat ("tpuconvert video-direction=", direction, NULL);
  g_autoptr (GBytes) wanted = make_input (head, NULL);
  const gfloat *want = g_bytes_get_data (wanted, NULL), *got = g_bytes_get_data (input, NULL);
  gfloat most = 0, worst = 0;

  for (guint i = 0; i < 3 * 24 * 32; i++) {
    most = MAX (most, want[i]);
    worst = MAX (worst, ABS (got[i] - want[i]));
  }
  fail_unless (worst < most / 100, "%s is not turned by %s", what, direction);
  g_bytes_unref (input);
}

GST_START_TEST (test_each_tag_is_followed_once_by_default)
{
  static const gchar *const heads[] = {
    "identity",
    "videoflip video-direction=auto",
    "tpuconvert",
    "tpuconvert model=@identity.onnx@",
    "tpuinfer model=@bright-box.onnx@",
    "tpuconvert video-direction=vert ! tpuinfer model=@bright-box.onnx@",
    "videoflip",
    "videoflip method=automatic ! queue ! tee ! tpuconvert model=@identity.onnx@",
    "identity ! ( videoflip video-direction=auto ! identity ) ! identity",
    "tpuconvert model=@identity.onnx@ ! videoflip video-direction=auto",
  };

  for (guint head = 0; head < G_N_ELEMENTS (heads); head++) {
    /* Each tag meets no element and a flip; the other heads share them out. */
    for (guint i = head < 2 ? 0 : head % 3; i < G_N_ELEMENTS (directions); i += head < 2 ? 1 : 3)
      assert_turned (make_input (heads[head], directions[i][1]), directions[i][0], heads[head]);
  }
}
GST_END_TEST;

GST_START_TEST (test_fixed_flips_count_towards_the_tag)
{
  /* The last of the directions is the tag that asks for no turn. */
  for (guint i = 0; i + 1 < G_N_ELEMENTS (directions); i++) {
    g_autofree gchar *one = g_strdup_printf ("videoflip video-direction=%s", directions[i][0]);
    g_autofree gchar *two = g_strdup_printf ("%s ! videoflip video-direction=90l", one);

    assert_turned (make_input (one, directions[i][1]), directions[i][0], one);
    assert_turned (make_input (one, "rotate-90"), "90r", one);
    assert_turned (make_input (two, "flip-rotate-0"), "horiz", two);
    assert_turned (make_input (one, "rotate-0"), directions[i][0], one);
  }
  assert_turned (
      make_input ("videoflip video-direction=90l ! taginject tags=image-orientation=rotate-90",
                  NULL),
      "identity", "a tag that is added after a flip");
}
GST_END_TEST;

GST_START_TEST (test_a_given_direction_overrules_the_tag)
{
  assert_turned (make_input ("tpuconvert video-direction=identity", "rotate-90"), "identity", "it");
  assert_turned (make_input ("tpuconvert video-direction=180", "rotate-90"), "180", "it");
}
GST_END_TEST;

GST_START_TEST (test_a_tag_holds_until_the_next_or_a_new_stream)
{
  g_autoptr (GstHarness) h = input_harness_new ("identity");

  push_tag (h, GST_TAG_SCOPE_GLOBAL, GST_TAG_IMAGE_ORIENTATION, "rotate-180");
  assert_turned (pull_input (h), "180", "a global tag");
  push_tag (h, GST_TAG_SCOPE_STREAM, GST_TAG_IMAGE_ORIENTATION, "rotate-90");
  push_tag (h, GST_TAG_SCOPE_GLOBAL, GST_TAG_IMAGE_ORIENTATION, "flip-rotate-0");
  push_tag (h, GST_TAG_SCOPE_STREAM, GST_TAG_TITLE, "other tags");
  assert_turned (pull_input (h), "90r", "the stream's tag");
  push_tag (h, GST_TAG_SCOPE_STREAM, GST_TAG_IMAGE_ORIENTATION, "rotate-270");
  assert_turned (pull_input (h), "90l", "a changed tag");
  gst_harness_push_event (h, gst_event_new_stream_start ("next"));
  assert_turned (pull_input (h), "identity", "a new stream");
}
GST_END_TEST;

GST_START_TEST (test_each_direction_and_tag_gives_the_input_that_videoflip_does)
{
  const gchar *plain = "tpuconvert fit=letterbox mean=0 std=1";

  for (guint i = 0; i < G_N_ELEMENTS (directions); i++) {
    g_autofree gchar *flip = g_strdup_printf ("videoflip video-direction=auto ! %s", plain);
    g_autofree gchar *named = g_strdup_printf ("%s video-direction=%s", plain, directions[i][0]);
    g_autofree gchar *by_tag = g_strdup_printf ("%s video-direction=auto", plain);
    g_autoptr (GBytes) flipped = make_input (flip, directions[i][1]);
    g_autoptr (GBytes) turned = make_input (named, NULL);
    g_autoptr (GBytes) tagged = make_input (by_tag, directions[i][1]);
    const gfloat *want = g_bytes_get_data (flipped, NULL), *got = g_bytes_get_data (turned, NULL);

    fail_unless (g_bytes_equal (turned, tagged), "%s", directions[i][1]);
    for (guint j = 0; j < 3 * 24 * 32; j++)
      assert_near (got[j], want[j], 1);
  }
}
GST_END_TEST;

GST_START_TEST (test_boxes_of_a_turned_frame_come_back_in_its_own_pixels)
{
  static const gchar *const fits[] = { "stretch", "letterbox", "crop" };
  g_autoptr (GstHarness) h = harness_new ("tpuconvert" DETECT, CAPS);
  GObject *convert = G_OBJECT (find_element (h, "tpuconvert"));

  for (guint i = 0; i < 3 * G_N_ELEMENTS (directions); i++) {
    g_autoptr (GstBuffer) frame = NULL;

    gst_util_set_object_arg (convert, "video-direction", directions[i / 3][0]);
    gst_util_set_object_arg (convert, "fit", fits[i % 3]);
    frame = run (h, i, &(TpuRect){ 170, 40, 130, 70 }, 1);
    assert_box (frame, 170, 40, 130, 70, 10);
  }
}
GST_END_TEST;

GST_START_TEST (test_wide_pixels_are_letterboxed_as_they_are_shown)
{
  /* 32x24 pixels, twice as wide as high, fill the middle 12 rows of an input of 32x24. */
  const gchar *caps =
      "video/x-raw,framerate=25/1,format=RGB,width=32,height=24,pixel-aspect-ratio=2/1";
  g_autoptr (GstHarness) h =
      harness_new ("tpuconvert fit=letterbox mean=0 std=1 ! " IDENTITY, caps);
  g_autoptr (GstHarness) detector =
      harness_new ("tpuconvert fit=crop" DETECT, CAPS ",pixel-aspect-ratio=2/1");
  g_autoptr (GstBuffer) found = run (detector, 0, &(TpuRect){ 100, 100, 400, 100 }, 1);
  GstBuffer *white = gst_buffer_new_allocate (NULL, 32 * 24 * 3, NULL);
  g_autoptr (GstBuffer) frame = NULL;
  g_autoptr (GBytes) input = NULL;

  gst_buffer_memset (white, 0, 255, 32 * 24 * 3);
  frame = gst_harness_push_and_pull (h, white);
  input = gst_tpu_tensor_meta_get_data (gst_buffer_get_tpu_tensor_meta (frame, NULL, "copy"));
  for (guint y = 0; y < 24; y++)
    fail_unless_equals_int (((const gfloat *) g_bytes_get_data (input, NULL))[32 * y] == 255,
                            y >= 6 && y < 18);
  assert_box (found, 230, 100, 180, 100, 6);
}
GST_END_TEST;

GST_START_TEST (test_bars_that_are_kept_follow_the_frames_shape)
{
  g_autoptr (GstHarness) h = harness_new ("tpuconvert fit=letterbox" DETECT, CAPS);

  /* A white frame would leave its pixels where the next shape has its bars. */
  for (guint i = 0; i < 8; i++) {
    guint width = i & 2 ? 64 : 32, height = 96 - width;
    g_autofree gchar *caps =
        g_strdup_printf ("video/x-raw,framerate=25/1,format=RGB,width=%u,height=%u", width, height);
    g_autoptr (GstBuffer) frame = NULL;

    gst_harness_set_src_caps_str (h, caps);
    frame = gst_harness_push_and_pull (h, i & 1 ? box_frame_new (caps, 0, 0, width, height)
                                                : box_frame_new (caps, 8, 8, 10, 10));
    if (!(i & 1))
      assert_box (frame, 8, 8, 10, 10, 1);
  }
}
GST_END_TEST;

TEST_SUITE (regions, test_tiles_find_what_is_too_small_for_the_frame,
            test_an_object_is_listed_once_wherever_the_seams_cut_it,
            test_tiles_are_read_as_users_type_them, test_wrong_settings_name_their_cure,
            test_only_zones_are_inferred_and_they_change_while_playing,
            test_what_lies_beside_a_polygon_is_left_out,
            test_zones_only_mark_objects_of_the_whole_frame, test_no_zone_in_the_frame_is_a_warning,
            test_a_classified_zone_is_listed_with_its_classes,
            test_a_still_scene_is_inferred_only_to_refresh_it,
            test_what_moves_is_found_and_what_stands_is_kept,
            test_things_far_apart_get_a_region_each_if_allowed,
            test_motion_on_a_frame_that_is_left_out_is_seen_on_the_next,
            test_motion_outside_the_zones_is_ignored,
            test_a_refresh_keeps_what_is_too_small_for_the_whole_frame,
            test_each_tag_is_followed_once_by_default, test_fixed_flips_count_towards_the_tag,
            test_a_given_direction_overrules_the_tag,
            test_a_tag_holds_until_the_next_or_a_new_stream,
            test_each_direction_and_tag_gives_the_input_that_videoflip_does,
            test_boxes_of_a_turned_frame_come_back_in_its_own_pixels,
            test_wide_pixels_are_letterboxed_as_they_are_shown,
            test_bars_that_are_kept_follow_the_frames_shape)
