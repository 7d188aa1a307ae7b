/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tpuoverlay hide= never shows what a model would have found, and leaves the rest sharp. */

#include "gst/tpu-test-element.h"

#include "gst/tpu/gsttpu-private.h"

#define SIDE 192
#define FACE 24
#define NOBODY (-1)
#define CAPS "video/x-raw,framerate=25/1,format=RGB,width=192,height=192,pixel-aspect-ratio=1/1"
#define FIND "tpuinfer model=@bright-box.onnx@ "
#define HIDE                                                                                       \
  "tpuoverlay show-boxes=false show-labels=false show-trails=false show-zones=false hide="
#define CROP " ! tpuconvert regions=objects "

typedef struct {
  gint x, y;          /* of the face; NOBODY for none */
  const guint8 *skin; /* (nullable): by default what the model takes for a face */
  gint light, noise;
} Scene;

static const Scene empty = { .x = NOBODY }, left = { .x = 24, .y = 72 },
                   right = { .x = 144, .y = 72 };

/* Every other row is darker, so whatever is not hidden can be told by its stripes. */
static GstBuffer *
frame_new (guint index, const Scene *scene)
{
  static const guint8 ground[] = { 100, 100, 100 }, bright[] = { 250, 250, 250 };
  g_autoptr (GRand) rng = g_rand_new_with_seed (index);
  guint8 *pixels = g_malloc (SIDE * SIDE * 3), *sample = pixels;
  GstBuffer *frame = gst_buffer_new_wrapped (pixels, SIDE * SIDE * 3);

  for (gint y = 0; y < SIDE; y++) {
    for (gint x = 0; x < SIDE; x++) {
      gboolean is_face = scene->x != NOBODY && x >= scene->x && x < scene->x + FACE &&
                         y >= scene->y && y < scene->y + FACE;
      const guint8 *colour = !is_face ? ground : scene->skin ? scene->skin : bright;

      for (guint i = 0; i < 3; i++) {
        gint noise = scene->noise ? g_rand_int_range (rng, -scene->noise, scene->noise + 1) : 0;

        *sample++ = CLAMP (colour[i] - y % 2 * 40 + scene->light + noise, 0, 255);
      }
    }
  }
  GST_BUFFER_PTS (frame) = index * FRAME_TIME;
  GST_BUFFER_DURATION (frame) = FRAME_TIME;
  return frame;
}

/* Returns: the share of a face's place at @x, @y that still has its stripes */
static gfloat
measure_stripes (GstBuffer *frame, gint x, gint y)
{
  guint count = 0;

  for (gint row = y / 2 * 2; row < y / 2 * 2 + FACE; row += 2) {
    for (gint column = x; column < x + FACE; column++) {
      guint8 upper, lower;

      gst_buffer_extract (frame, (row * SIDE + column) * 3 + 1, &upper, 1);
      gst_buffer_extract (frame, ((row + 1) * SIDE + column) * 3 + 1, &lower, 1);
      count += upper - lower > 25 && upper - lower < 55;
    }
  }
  return count / (FACE * FACE / 2.f);
}

/* Takes @taken. @expected has H for hidden or S for sharp, for the left place, the right place and
 * the top of the background. */
static void
assert_places (GstBuffer *taken, const gchar *expected, const gchar *what)
{
  g_autoptr (GstBuffer) frame = taken;
  const gint places[][2] = { { left.x, left.y }, { right.x, right.y }, { 84, 4 } };

  for (guint i = 0; i < G_N_ELEMENTS (places); i++) {
    gfloat share = measure_stripes (frame, places[i][0], places[i][1]);

    fail_unless (expected[i] == 'S' ? share > 0.95f : share < 0.15f,
                 "%s, frame %d: place %u of %s is %.2f sharp", what,
                 (gint) (GST_BUFFER_PTS (frame) / FRAME_TIME), i, expected, share);
  }
}

static void
check_next (GstHarness *h, const Scene *scene, const gchar *expected, const gchar *what)
{
  assert_places (gst_harness_push_and_pull (h, frame_new (gst_harness_buffers_received (h), scene)),
                 expected, what);
}

/* Adds an inference of the model "m" on frame @index, which found a face if @face is given. */
static void
add_inference (GstBuffer *frame, TpuStatus status, guint index, const Scene *face)
{
  g_autoptr (TpuResults) results = tpu_results_new (SIDE, SIDE);
  TpuInference inference = { .model = "m", .status = status, .scope.frame = index + 1 };

  if (face)
    tpu_results_add_object (results, &(TpuObject){ .what = { "m", 0, "face", 0.9f, NULL },
                                                   .box = { face->x, face->y, FACE, FACE } });
  g_array_append_val (results->inferences, inference);
  tpu_buffer_add_results (frame, results);
}

static void
check_status (GstHarness *h, const Scene *scene, TpuStatus status, const gchar *expected)
{
  guint index = gst_harness_buffers_received (h);
  GstBuffer *frame = frame_new (index, scene);

  add_inference (frame, status, index, NULL);
  assert_places (gst_harness_push_and_pull (h, frame), expected, tpu_status_name (status));
}

GST_START_TEST (test_whoever_comes_between_two_results_is_hidden)
{
  static const gchar *const lines[] = {
    FIND "interval=3 ! " HIDE "all",
    FIND "interval=3 ! " HIDE "0 hold=0 hide-method=pixelate",
    FIND "interval=3 ! tputrack ! " HIDE "all",
    FIND "interval=3 ! tputrack threshold=0.95 ! " HIDE "all",
    "tpuconvert regions=tiles tiles=2x2 ! " FIND "interval=3 ! " HIDE "all",
  };

  for (guint i = 0; i < G_N_ELEMENTS (lines); i++) {
    g_autoptr (GstHarness) h = harness_new (lines[i], CAPS);

    check_next (h, &empty, "SSS", lines[i]);
    check_next (h, &empty, "SSS", lines[i]);
    for (guint frame = 0; frame < 3; frame++)
      check_next (h, &left, "HSS", lines[i]);
    check_next (h, &right, "HHS", lines[i]);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_failing_model_hides_changes_of_colour_and_drift_but_not_noise)
{
  /* As bright as the ground, and only a little brighter. */
  static const guint8 tinted[] = { 130, 88, 83 }, faint[] = { 108, 108, 108 };
  g_autoptr (GstHarness) h = harness_new (HIDE "face", CAPS);

  check_status (h, &empty, TPU_STATUS_FAILED, "HHH");
  check_status (h, &empty, TPU_STATUS_DONE, "SSS");
  check_status (h, &(Scene){ left.x, left.y, tinted, 0, 0 }, TPU_STATUS_FAILED, "HSS");
  check_status (h, &(Scene){ right.x, right.y, faint, 0, 0 }, TPU_STATUS_FAILED, "SHS");

  /* A face that fades in differs little from each frame before. */
  for (guint8 level = 101; level < 125; level++) {
    const guint8 skin[] = { level, level, level };

    if (level < 104 || level > 107)
      check_status (h, &(Scene){ left.x, left.y, skin, 0, 0 }, TPU_STATUS_FAILED,
                    level < 104 ? "SSS" : "HSS");
  }

  check_status (h, &(Scene){ .x = NOBODY, .noise = 7 }, TPU_STATUS_DONE, "SSS");
  for (guint i = 0; i < 10; i++)
    check_status (h, &(Scene){ left.x, left.y, tinted, 0, 7 }, TPU_STATUS_SKIPPED, "HSS");
  check_status (h, &(Scene){ .x = NOBODY, .light = 40 }, TPU_STATUS_SKIPPED, "HHH");
}
GST_END_TEST;

GST_START_TEST (test_a_late_result_speaks_only_for_the_frame_that_it_saw)
{
  g_autoptr (GstHarness) h = harness_new (HIDE "face", CAPS);
  const struct {
    const Scene *scene, *found;
    guint of_frame;
    const gchar *expected;
  } steps[] = {
    { &left, NULL, 0, "HSS" },   /* the room was empty, but somebody has come since */
    { &left, NULL, 999, "HSS" }, /* a frame that never came here */
    { &right, &left, 2, "HHS" },
    { &right, &right, 4, "SHS" },
  };

  check_status (h, &empty, TPU_STATUS_SKIPPED, "HHH");
  check_status (h, &left, TPU_STATUS_SKIPPED, "HHH");
  for (guint i = 0; i < G_N_ELEMENTS (steps); i++) {
    GstBuffer *frame = frame_new (i + 2, steps[i].scene);

    add_inference (frame, TPU_STATUS_LATE, steps[i].of_frame, steps[i].found);
    add_inference (frame, TPU_STATUS_SKIPPED, i + 2, NULL);
    assert_places (gst_harness_push_and_pull (h, frame), steps[i].expected, "late");
  }
}
GST_END_TEST;

GST_START_TEST (test_all_is_hidden_after_a_flush_a_new_stream_or_a_new_model)
{
  for (guint i = 0; i < 3; i++) {
    g_autoptr (GstHarness) h = harness_new (HIDE "all", CAPS);
    GstBuffer *frame = frame_new (1, &empty);
    GstSegment segment;

    check_status (h, &empty, TPU_STATUS_DONE, "SSS");
    add_inference (frame, TPU_STATUS_SKIPPED, 1, NULL);
    gst_segment_init (&segment, GST_FORMAT_TIME);
    if (i == 0) {
      gst_harness_push_event (h, gst_event_new_flush_start ());
      gst_harness_push_event (h, gst_event_new_flush_stop (TRUE));
    } else if (i == 1) {
      gst_harness_push_event (h, gst_event_new_stream_start ("next"));
    } else {
      ((TpuInference *) tpu_buffer_get_results (frame)->inferences->data)->scope.decoder = h;
    }
    gst_harness_push_event (h, gst_event_new_segment (&segment));
    assert_places (gst_harness_push_and_pull (h, frame), "HHH", "afresh");
  }
}
GST_END_TEST;

GST_START_TEST (test_what_the_model_is_not_shown_is_hidden)
{
  static const gchar motion[] =
      "tpuconvert regions=motion motion-threshold=250 ! " FIND "! " HIDE "all";
  g_autoptr (GstHarness) zones = harness_new (
      "tpuconvert regions=zones zones=0,0,120,192 margin=0 ! " FIND "! " HIDE "all", CAPS);
  g_autoptr (GstHarness) still = harness_new (motion, CAPS);

  check_next (zones, &empty, "SHS", "zones");
  check_next (zones, &left, "HHS", "zones");
  check_next (still, &empty, "SSS", motion);
  check_next (still, &right, "SHS", motion);
}
GST_END_TEST;

GST_START_TEST (test_what_top_k_cuts_is_hidden)
{
  g_autoptr (GstHarness) h =
      harness_new ("tpuinfer model=@mock boxes@ threshold=0.1 top-k=1 ! " HIDE "all", CAPS);
  g_autoptr (GstHarness) uncut =
      harness_new ("tpuinfer model=@mock boxes@ threshold=0.1 ! " HIDE "all", CAPS);
  g_autoptr (GstBuffer) frame = gst_harness_push_and_pull (h, frame_new (0, &empty));
  g_autoptr (GstBuffer) all = gst_harness_push_and_pull (uncut, frame_new (0, &empty));
  const GArray *objects = tpu_buffer_get_results (all)->objects;

  fail_unless_equals_int (tpu_buffer_get_results (frame)->objects->len, 1);
  fail_unless_equals_int (objects->len, 3);
  for (guint i = 0; i < objects->len; i++) {
    const TpuBox *box = &g_array_index (objects, TpuObject, i).box;

    fail_unless (measure_stripes (frame, box->x, box->y) < 0.15f, "object %u is shown", i);
  }
}
GST_END_TEST;

GST_START_TEST (test_what_a_filter_removes_is_hidden)
{
  static const gchar *const lines[] = {
    FIND "classes=1 ! " HIDE "0",
    FIND "class-thresholds=0:0.95 ! " HIDE "all",
    FIND "min-size=50 ! tputrack ! " HIDE "all",
    FIND "max-size=10 interval=2 ! " HIDE "all",
    "tpuconvert regions=tiles tiles=2x2 ! " FIND "ignore-areas=0,0,50%,100% ! " HIDE "all",
  };

  for (guint i = 0; i < G_N_ELEMENTS (lines); i++) {
    g_autoptr (GstHarness) h = harness_new (lines[i], CAPS);

    for (guint j = 0; j < 2; j++) {
      GstBuffer *frame = gst_harness_push_and_pull (h, frame_new (j, &left));

      fail_unless_equals_int (tpu_buffer_get_results (frame)->objects->len, 0);
      assert_places (frame, "HSS", lines[i]);
    }
  }
}
GST_END_TEST;

GST_START_TEST (test_a_classifier_hides_by_its_best_class_whatever_it_reports)
{
  static const guint8 red[] = { 250, 100, 100 };
  const Scene scene = { left.x, left.y, red, 0, 0 };
  g_autoptr (GstHarness) unreported =
      harness_new ("tpuinfer model=@colour.onnx@ classes=1 ! " HIDE "0", CAPS);
  g_autoptr (GstHarness) reported =
      harness_new ("tpuinfer model=@colour.onnx@ classes=1 ! " HIDE "1", CAPS);

  check_next (unreported, &scene, "HHH", "the best class");
  check_next (reported, &scene, "SSS", "a lesser class");
}
GST_END_TEST;

#define AREAS "tpuoverlay show-boxes=false show-labels=false hide-areas="

GST_START_TEST (test_fixed_areas_are_hidden_with_a_model_or_without)
{
  static const gchar *const cases[][2] = {
    { AREAS "24,72,24,24", "HSS" },
    { AREAS "\"a: 70%,30%,30%,30%; b: 0.1,0.3,0.2,0.3\" hide-method=pixelate", "HHS" },
    /* The box around this polygon holds all three places. */
    { AREAS "\"0,0 60,0 60,130 192,130 192,192 0,192\"", "HSS" },
    { FIND "! " AREAS "24,72,24,24", "HSS" },
    { FIND "! " AREAS "24,72,24,24 hide=all", "HHS" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GstHarness) h = harness_new (cases[i][0], CAPS);

    check_next (h, &right, cases[i][1], cases[i][0]);
  }
}
GST_END_TEST;

GST_START_TEST (test_fixed_areas_in_pixels_are_hidden_both_ways_after_a_change_of_size)
{
  static const gchar *const half = "video/x-raw,framerate=25/1,format=RGB,width=96,height=96";
  g_autoptr (GstHarness) h = harness_new (AREAS "\"12,36,12,12; 84,4,24,24\"", half);

  gst_buffer_unref (gst_harness_push_and_pull (h, box_frame_new (half, 0, 0, 0, 0)));
  gst_harness_set_src_caps_str (h, CAPS);
  check_next (h, &empty, "HSH", "twice the size");
}
GST_END_TEST;

GST_START_TEST (test_no_frame_passes_unless_its_fixed_areas_are_hidden)
{
  static const gchar *const wrong[][2] = { { "24,72,24", "X,Y,WIDTH,HEIGHT" },
                                           { ";", "no area" },
                                           { "200,0,10,10", "outside the frame" } };
  g_autoptr (GstHarness) small = harness_new (AREAS "0,0,4,4", SMALL_CAPS);

  assert_start_fails (AREAS "window", "hide-areas=", "X,Y,WIDTH,HEIGHT", NULL);
  for (guint i = 0; i < G_N_ELEMENTS (wrong); i++) {
    g_autoptr (GstHarness) h = harness_new (AREAS "24,72,24,24", CAPS);
    GstElement *overlay = find_element (h, "tpuoverlay");
    g_autofree gchar *error = NULL;

    check_next (h, &empty, "HSS", "at first");
    g_object_set (overlay, "hide-areas", "144,72,24,24", NULL);
    check_next (h, &empty, "SHS", "moved");
    g_object_set (overlay, "hide-areas", wrong[i][0], NULL);
    fail_unless_equals_int (gst_harness_push (h, frame_new (2, &empty)), GST_FLOW_ERROR);
    error = wait_for_message (h, GST_MESSAGE_ERROR);
    assert_contains (error, wrong[i][1]);
  }
  gst_harness_push (small, broken_frame_new (0));
  fail_unless_equals_int (gst_harness_buffers_received (small), 0);
}
GST_END_TEST;

/* Returns: (transfer full): the line with LABELS made a file that holds @text */
static gchar *
with_labels (const gchar *line, const gchar *text)
{
  g_autofree gchar *path = test_temp_path ("labels.txt");
  GString *filled = g_string_new (line);

  fail_unless (g_file_set_contents (path, text, -1, NULL));
  g_string_replace (filled, "LABELS", path, 0);
  return g_string_free (filled, FALSE);
}

/* Runs a frame on which a first stage has found a person at both places. */
static void
check_people (GstHarness *h, const Scene *scene, const gchar *expected, const gchar *what)
{
  static TpuLabelSet *labels; /* a model has the same set for every frame */
  guint index = gst_harness_buffers_received (h);
  g_autoptr (TpuResults) results = tpu_results_new (SIDE, SIDE);
  TpuInference inference = { .model = "first",

                             .scope.n_classes = 1 };
  GstBuffer *frame = frame_new (index, scene);

  if (!labels)
    labels = tpu_label_set_new ((const gchar *[]){ "person" }, 1);
  inference.labels = tpu_label_set_ref (labels);
  tpu_results_add_object (results, &(TpuObject){ .what = { "first", 0, "person", 0.9f, NULL },
                                                 .box = { left.x - 10.4f, 56, 48, 96 } });
  tpu_results_add_object (results, &(TpuObject){ .what = { "first", 0, "person", 0.6f, NULL },
                                                 .box = { right.x - 4, 64, 32, 64 } });
  g_array_append_val (results->inferences, inference);
  tpu_buffer_add_results (frame, results);
  assert_places (gst_harness_push_and_pull (h, frame), expected, what);
}

GST_START_TEST (test_an_object_that_a_second_stage_has_not_seen_is_hidden)
{
  static const struct {
    const gchar *crop, *infer, *first, *second;
  } cases[] = {
    { "", "", "SSS", "SHS" },
    { "margin=0", "", "SSS", "SHS" },
    { "", "interval=2", "SSS", "SHS" },
    { "max-regions=1", "", "SHS", "SHS" },
    { "min-size=40", "", "SHS", "SHS" },
    { "min-size=100", "", "HHS", "HHS" },
    { "zones=0,0,96,192", "", "SHS", "SHS" },
    { "classes=person,persn min-size=40", "", "SHS", "SHS" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree gchar *pattern =
        g_strconcat ("identity" CROP, cases[i].crop, " ! " FIND "labels=LABELS ", cases[i].infer,
                     " ! " HIDE "face", NULL);
    g_autofree gchar *line = with_labels (pattern, "face\n");
    g_autoptr (GstHarness) h = harness_new (line, CAPS);

    check_people (h, &empty, cases[i].first, line);
    check_people (h, &right, cases[i].second, line);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_class_that_is_reused_does_not_speak_for_a_changed_object)
{
  static const guint8 blue[] = { 60, 100, 200 };
  const Scene changed = { right.x, right.y, blue, 0, 0 };

  /* The ground is as red as it is green or blue, and so counts as the first class. */
  for (guint i = 0; i < 2; i++) {
    g_autofree gchar *line = with_labels (
        i ? "tputrack" CROP "! tpuinfer model=@colour.onnx@ labels=LABELS ! " HIDE "red"
          : "tputrack" CROP "! tpuinfer model=@colour.onnx@ labels=LABELS ! " HIDE "blue",
        "red\ngreen\nblue\n");
    g_autoptr (GstHarness) h = harness_new (line, CAPS);

    check_people (h, &empty, i ? "HHS" : "SSS", line);
    check_people (h, &empty, i ? "HHS" : "SSS", line);
    check_people (h, &changed, i ? "HHS" : "SHS", line);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_skipped_first_stage_and_an_unrelated_model)
{
  g_autofree gchar *cascade = with_labels (
      FIND "interval=2 ! tputrack" CROP "! " FIND "labels=LABELS ! " HIDE "face", "face\n");
  g_autoptr (GstHarness) h = harness_new (cascade, CAPS);
  g_autoptr (GstHarness) unrelated =
      harness_new (FIND "! tpuinfer model=@colour.onnx@ interval=9 ! " HIDE "0", CAPS);

  check_next (h, &empty, "SSS", cascade);
  check_next (h, &left, "HSS", cascade);
  check_next (unrelated, &empty, "SSS", "unrelated");
  check_next (unrelated, &(Scene){ .x = NOBODY, .light = 40 }, "SSS", "unrelated");
}
GST_END_TEST;

GST_START_TEST (test_a_weak_region_of_another_element_is_hidden_after_a_tracker)
{
  g_autoptr (GstHarness) h = harness_new ("tputrack ! " HIDE "face", CAPS);
  GstBuffer *frame = frame_new (0, &left);

  gst_video_region_of_interest_meta_add_param (
      gst_buffer_add_video_region_of_interest_meta (frame, "face", left.x, left.y, FACE, FACE),
      gst_structure_new ("detection", "confidence", G_TYPE_DOUBLE, 0.1, NULL));
  assert_places (gst_harness_push_and_pull (h, frame), "HSS", "a weak region");
  check_next (h, &right, "HHH", "no region");
}
GST_END_TEST;

GST_START_TEST (test_all_is_hidden_where_results_cannot_be_placed)
{
  static const struct {
    const gchar *line;
    gboolean is_never_told, is_lost;
  } changes[] = {
    { "videoflip video-direction=horiz", FALSE, TRUE },
    { "videoflip video-direction=180", FALSE, TRUE },
    { "videoflip video-direction=90r ! videoflip video-direction=ur-ll", FALSE, TRUE },
    { "videocrop left=4 top=4 ! videoscale method=nearest-neighbour ! " CAPS, FALSE, TRUE },
    { "videobox left=40 right=-40", FALSE, TRUE },
    { "videoscale ! video/x-raw,width=256,height=192,pixel-aspect-ratio=1/1 ! videoscale ! " CAPS,
      FALSE, FALSE },
    { "identity name=crop", TRUE, FALSE },
    { "videoconvert ! warptv ! videoconvert ! " CAPS, TRUE, TRUE },
    { "videoflip name=region video-direction=horiz", TRUE, TRUE },
  };

  for (guint i = 0; i < 2 * G_N_ELEMENTS (changes); i++) {
    const gchar *change = changes[i / 2].line;
    g_autofree gchar *line =
        g_strconcat (change, i % 2 ? " ! tputrack" : "", " ! " HIDE "all ! tpumeta", NULL);
    g_autoptr (GstHarness) h = NULL;
    g_autofree gchar *warning = NULL;
    GstBuffer *frame;

    if (gstreamer_tells_moves () && !changes[i / 2].is_never_told)
      continue;
    h = harness_new (line, CAPS);
    frame = frame_new (0, &left);
    add_inference (frame, TPU_STATUS_DONE, 0, &left);
    if (strstr (change, "name=crop")) {
      GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (frame);

      crop->x = crop->y = 16;
      crop->width = crop->height = 128;
    }
    /* GStreamer 1.28 drops a region that touches the edge, although it tells of the flip. */
    if (strstr (change, "name=region"))
      gst_buffer_add_video_region_of_interest_meta (frame, "face", right.x, right.y, SIDE - right.x,
                                                    FACE);
    if (i % 2 && changes[i / 2].is_lost &&
        !(gstreamer_tells_moves () && strstr (change, "name=region"))) {
      fail_unless_equals_int (gst_harness_push (h, frame), GST_FLOW_ERROR);
      fail_unless_equals_int (gst_harness_buffers_received (h), 0);
      continue;
    }
    assert_places (gst_harness_push_and_pull (h, frame), "HHH", line);
    warning = wait_for_message (h, GST_MESSAGE_WARNING);
    assert_contains (warning, "so all of it is hidden");
  }
}
GST_END_TEST;

GST_START_TEST (test_hiding_follows_a_move_that_is_told)
{
  /* Each change, and what undoes it. */
  static const gchar *const changes[][2] = {
    { "videoflip video-direction=horiz", "videoflip video-direction=horiz" },
    { "videoflip video-direction=180", "videoflip video-direction=180" },
    { "videoflip video-direction=90r", "videoflip video-direction=90l" },
    { "videocrop left=30 bottom=40", "videobox left=-30 bottom=-40" },
    { "videobox left=-20 right=20", "videobox left=20 right=-20" },
    { "videoscale method=nearest-neighbour ! "
      "video/x-raw,width=256,height=192,pixel-aspect-ratio=1/1",
      "videocrop left=32 right=32" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (changes); i++) {
    g_autofree gchar *line =
        g_strdup_printf (FIND "interval=2 ! %s ! " HIDE "all ! %s ! " CAPS " ! identity",
                         changes[i][0], changes[i][1]);
    g_autoptr (GstHarness) h = harness_new (line, CAPS);

    check_next (h, &left, gstreamer_tells_moves () ? "HSS" : "HHH", line);
    check_next (h, &right, gstreamer_tells_moves () ? "HHS" : "HHH", line);
    fail_unless_equals_int (has_message (h, GST_MESSAGE_WARNING), !gstreamer_tells_moves ());
  }
}
GST_END_TEST;

GST_START_TEST (test_a_camera_without_a_model_is_not_shown_over_one_with)
{
  static const gchar line[] =
      "tee name=t ! queue ! " FIND "! mix.sink_0 t. ! queue ! videoflip video-direction=horiz ! "
      "mix.sink_1 compositor name=mix sink_1::width=190 sink_1::height=192 ! " NO_ALLOCATOR
      "videoconvert ! " CAPS " ! " HIDE "all";
  g_autoptr (GstHarness) h = harness_new (line, CAPS);

  gst_harness_push (h, frame_new (0, &left));
  gst_harness_push_event (h, gst_event_new_eos ());
  assert_places (gst_harness_pull (h), "HHH", line);
}
GST_END_TEST;

GST_START_TEST (test_a_tensor_that_was_made_before_a_flip_is_not_used)
{
  static const gchar line[] =
      "tpuconvert model=@bright-box.onnx@ ! videoflip video-direction=horiz ! " FIND "! " HIDE
      "all";
  g_autoptr (GstHarness) h = harness_new (line, CAPS);

  check_next (h, &left, "SHS", line);
}
GST_END_TEST;

GST_START_TEST (test_converting_and_scaling_leave_the_background_sharp)
{
  static const gchar line[] = FIND
      "interval=2 ! videoconvert ! video/x-raw,format=NV12 ! "
      "videoscale method=nearest-neighbour ! video/x-raw,width=384,height=384 ! tputrack ! " HIDE
      "all ! videoscale method=nearest-neighbour ! videoconvert ! " CAPS " ! identity";
  g_autoptr (GstHarness) h = harness_new (line, CAPS);

  check_next (h, &left, "HSS", line);
  check_next (h, &right, "HHS", line);
  fail_if (has_message (h, GST_MESSAGE_WARNING));
}
GST_END_TEST;

GST_START_TEST (test_a_name_that_can_match_nothing_is_an_error_also_while_playing)
{
  static const struct {
    const gchar *hide, *named;
  } cases[] = { { "1", "'1'" },
                { "Faces", "'Faces'" },
                { "face,true", "'true'" },
                { "0,7", "'7'" },
                { ",", "names no class" } };
  g_autofree gchar *line = with_labels (FIND "labels=LABELS ! " HIDE "face,0", "face\n");

  for (guint i = 0; i < 2 * G_N_ELEMENTS (cases); i++) {
    g_autoptr (GstHarness) h = harness_new (line, CAPS);
    g_autofree gchar *error = NULL;

    if (i % 2)
      check_next (h, &empty, "SSS", line);
    g_object_set (find_element (h, "tpuoverlay"), "hide", cases[i / 2].hide, NULL);
    gst_harness_push (h, frame_new (1, &left));
    error = wait_for_message (h, GST_MESSAGE_ERROR);
    assert_contains (error, cases[i / 2].named);
    fail_unless_equals_int (gst_harness_buffers_in_queue (h), 0);
  }
}
GST_END_TEST;

GST_START_TEST (test_the_background_is_no_class_to_hide)
{
  static const gchar *const names[] = { "0", "background" };

  for (guint i = 0; i < G_N_ELEMENTS (names); i++) {
    g_autofree gchar *pattern = g_strconcat (
        "tpuinfer model=@no-faces.onnx@ decoder=ultraface labels=LABELS ! " HIDE, names[i], NULL);
    g_autofree gchar *line = with_labels (pattern, "background\nface\n");
    g_autoptr (GstHarness) h = harness_new (line, CAPS);
    g_autofree gchar *error = NULL;

    gst_harness_push (h, frame_new (0, &left));
    error = wait_for_message (h, GST_MESSAGE_ERROR);
    assert_contains (error, "other than the background's");
  }
}
GST_END_TEST;

GST_START_TEST (test_hiding_all_needs_a_model_that_gives_places)
{
  g_autoptr (GstHarness) h = harness_new ("tpuinfer model=@colour.onnx@ ! " HIDE "all", CAPS);
  g_autofree gchar *error = NULL;

  gst_harness_push (h, frame_new (0, &left));
  error = wait_for_message (h, GST_MESSAGE_ERROR);
  assert_contains (error, "with a detector");
}
GST_END_TEST;

GST_START_TEST (test_what_lies_just_outside_a_zone_is_hidden)
{
  for (guint edge = 96; edge < 100; edge++) {
    g_autofree gchar *line = g_strdup_printf (
        "tpuconvert regions=zones zones=\"top: 0,0,192,%u\" ! " FIND "! " HIDE "all", edge);
    g_autoptr (GstHarness) h = harness_new (line, CAPS);
    g_autoptr (GstBuffer) frame = gst_harness_push_and_pull (h, frame_new (0, &empty));
    guint8 inside, outside;

    /* The rows were 100 and 60, and their mean is 80. */
    gst_buffer_extract (frame, (edge - 5) * SIDE * 3, &inside, 1);
    gst_buffer_extract (frame, edge * SIDE * 3, &outside, 1);
    assert_near (ABS (inside - 80), 20, 0);
    assert_near (outside, 80, 10);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_classified_object_in_a_corner_is_hidden_up_to_the_edge)
{
  g_autofree gchar *labels = test_write_file ("colours.txt", "red\ngreen\nblue\n", -1);
  g_autofree gchar *faces = test_write_file ("faces.txt", "face\n", -1);
  g_autofree gchar *line =
      g_strdup_printf (FIND "labels=%s" CROP "margin=0.25 ! tpuinfer model=@mock@ labels=%s ! " HIDE
                            "red,green,blue",
                       faces, labels);
  g_autoptr (GstHarness) h = harness_new (line, CAPS);
  g_autoptr (GstBuffer) frame = gst_harness_push_and_pull (h, frame_new (0, &(Scene){ .x = 0 }));
  guint8 corner;

  /* The rows were 250 and 210, and their mean is 230. */
  gst_buffer_extract (frame, 0, &corner, 1);
  assert_near (corner, 230, 10);
}
GST_END_TEST;

TEST_SUITE (hiding, test_whoever_comes_between_two_results_is_hidden,
            test_a_failing_model_hides_changes_of_colour_and_drift_but_not_noise,
            test_a_late_result_speaks_only_for_the_frame_that_it_saw,
            test_all_is_hidden_after_a_flush_a_new_stream_or_a_new_model,
            test_what_the_model_is_not_shown_is_hidden, test_what_top_k_cuts_is_hidden,
            test_what_a_filter_removes_is_hidden,
            test_a_classifier_hides_by_its_best_class_whatever_it_reports,
            test_fixed_areas_are_hidden_with_a_model_or_without,
            test_fixed_areas_in_pixels_are_hidden_both_ways_after_a_change_of_size,
            test_no_frame_passes_unless_its_fixed_areas_are_hidden,
            test_an_object_that_a_second_stage_has_not_seen_is_hidden,
            test_a_class_that_is_reused_does_not_speak_for_a_changed_object,
            test_a_skipped_first_stage_and_an_unrelated_model,
            test_a_weak_region_of_another_element_is_hidden_after_a_tracker,
            test_all_is_hidden_where_results_cannot_be_placed,
            test_hiding_follows_a_move_that_is_told,
            test_a_camera_without_a_model_is_not_shown_over_one_with,
            test_a_tensor_that_was_made_before_a_flip_is_not_used,
            test_converting_and_scaling_leave_the_background_sharp,
            test_a_name_that_can_match_nothing_is_an_error_also_while_playing,
            test_the_background_is_no_class_to_hide,
            test_hiding_all_needs_a_model_that_gives_places,
            test_what_lies_just_outside_a_zone_is_hidden,
            test_a_classified_object_in_a_corner_is_hidden_up_to_the_edge);
