/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What tpuoverlay draws of tracks, zones and other elements' objects. */

#include "gst/tpu-test-element.h"

#include "gst/tpu/gsttpu-private.h"

#include <sys/mman.h>
#include <unistd.h>

#define WIDTH 320
/* Of the first class, and of the first track. */
#define BOX_GREY 162
#define CAPS "video/x-raw,framerate=25/1,format=GRAY8,width=320,height=128"

/* Returns: (transfer full): drawn frame @index, with a 20-pixel square at @x, 60 unless that is
 * negative, when the model skipped it */
static GstBuffer *
draw (GstHarness *h, guint index, gint x, const gchar *second_label)
{
  g_autoptr (TpuResults) results = tpu_results_new (WIDTH, 128);
  GstBuffer *frame = box_frame_new (CAPS, 0, 0, 0, 0);
  TpuObject object = { .what = { "m", 0, "cat", 0.9f, NULL }, .box = { x, 60, 20, 20 } };
  TpuInference inference = { .model = "m", .status = x < 0 ? TPU_STATUS_SKIPPED : TPU_STATUS_DONE };

  if (second_label)
    tpu_attributes_add_class (&object.attributes, &(TpuClass){ "c", 1, second_label, 0.5f, NULL });
  if (x >= 0)
    tpu_results_add_object (results, &object);
  g_array_append_val (results->inferences, inference);
  tpu_buffer_add_results (frame, results);
  GST_BUFFER_PTS (frame) = index * FRAME_TIME;
  return gst_harness_push_and_pull (h, frame);
}

static gboolean
is_drawn (GstBuffer *frame, gint x, gint y)
{
  guint8 value;

  gst_buffer_extract (frame, y * WIDTH + x, &value, 1);
  return value > 80;
}

/* Returns: the column after the last that is drawn on in row @y */
static gint
find_end (GstBuffer *frame, gint y)
{
  gint x = WIDTH;

  while (x > 0 && !is_drawn (frame, x - 1, y))
    x--;
  return x;
}

static gint
measure_plate (const gchar *line, const gchar *second_label, gint y)
{
  g_autoptr (GstHarness) h = harness_new (line, CAPS);
  g_autoptr (GstBuffer) frame = draw (h, 0, 10, second_label);

  return find_end (frame, y);
}

GST_START_TEST (test_a_label_has_the_track_and_the_second_stage)
{
  gint plain = measure_plate ("tpuoverlay", NULL, 55);

  fail_unless (measure_plate ("tputrack ! tpuoverlay", NULL, 55) > plain + 10);
  fail_unless (measure_plate ("tpuoverlay", "tabby", 55) > plain + 40);
  fail_unless_equals_int (measure_plate ("tputrack ! tpuoverlay show-ids=false", NULL, 55), plain);
}
GST_END_TEST;

/* Returns: where the plate in row @y ends, when a cat, or else the frame, has the text @text */
static gint
measure_text (const gchar *line, const gchar *text, gboolean of_object, gint y)
{
  g_autoptr (GstHarness) h = harness_new (line, CAPS);
  g_autoptr (TpuResults) results = tpu_results_new (WIDTH, 128);
  g_autoptr (GstBuffer) frame = box_frame_new (CAPS, 0, 0, 0, 0);
  TpuObject object = { .what = { "m", 0, "cat", 0.9f, NULL }, .box = { 10, 60, 20, 20 } };

  tpu_attributes_add (of_object ? &object.attributes : &results->attributes,
                      tpu_attribute_new_text ("app", text, 1));
  if (of_object)
    tpu_results_add_object (results, &object);
  g_array_append_vals (results->inferences, &(TpuInference){ .model = "m" }, 1);
  tpu_buffer_add_results (frame, results);
  frame = gst_harness_push_and_pull (h, frame);
  return find_end (frame, y);
}

GST_START_TEST (test_a_text_is_written_unless_its_object_is_hidden)
{
  gint plain = measure_plate ("tpuoverlay", NULL, 55);

  fail_unless (measure_text ("tpuoverlay", "KL 1234", TRUE, 55) > plain + 30);
  fail_unless_equals_int (measure_text ("tpuoverlay", "", TRUE, 55), plain);
  fail_unless_equals_int (measure_text ("tpuoverlay hide=cat", "KL 1234", TRUE, 55), plain);
  fail_unless (measure_text ("tpuoverlay", "HHHHHHHH", FALSE, 7) > 30);
  fail_unless_equals_int (measure_text ("tpuoverlay show-labels=false", "HHHHHHHH", FALSE, 7), 0);
}
GST_END_TEST;

/* Returns: (transfer full): a frame with a cat at 100, 60, and a map that rises in four steps */
static GstBuffer *
draw_map (const gchar *line, TpuStatus status)
{
  static const gfloat depths[] = { 1, 2, 3, 4 };
  g_autoptr (GstHarness) h = harness_new (line, CAPS);
  g_autoptr (TpuResults) results = tpu_results_new (WIDTH, 128);
  GstBuffer *frame = box_frame_new (CAPS, 0, 0, 0, 0);
  TpuObject object = { .what = { "m", 0, "cat", 0.9f, NULL }, .box = { 100, 60, 20, 20 } };
  TpuInference inferences[] = { { .model = "m" }, { .model = "depth", .status = status } };
  TpuAttribute *map = tpu_attribute_new (TPU_ATTRIBUTE_MAP, inferences[1].model, NULL, 1);

  map->name = g_ref_string_new ("metres");
  *(TpuMap *) map->items =
      tpu_map_make (g_memdup2 (depths, sizeof depths), 4, 1, &(TpuBox){ 0, 0, WIDTH, 128 });
  tpu_attributes_add (&results->attributes, map);
  tpu_results_add_object (results, &object);
  inferences[1].scope.gives = TPU_GIVES_NOTHING;
  g_array_append_vals (results->inferences, inferences, G_N_ELEMENTS (inferences));
  tpu_buffer_add_results (frame, results);
  return gst_harness_push_and_pull (h, frame);
}

static guint8
get_grey (GstBuffer *frame, gint x, gint y)
{
  guint8 value;

  gst_buffer_extract (frame, y * WIDTH + x, &value, 1);
  return value;
}

GST_START_TEST (test_a_map_brightens_with_its_values_and_is_in_the_meta)
{
  g_autoptr (GstBuffer) frame = draw_map ("tpuoverlay", TPU_STATUS_DONE);
  const GstTpuMeta *meta = gst_buffer_get_tpu_meta (frame);
  const gchar *model, *name;
  const gfloat *cells;
  guint width, height, length;
  TpuBox area;

  for (gint x = 40; x < 280; x += 80)
    fail_unless (get_grey (frame, x + 80, 120) > get_grey (frame, x, 120) + 20);
  fail_unless (gst_tpu_meta_get_map (meta, 0, &model, &name, &width, &height, &cells, &length));
  fail_unless_equals_string (name, "metres");
  fail_unless (width == 4 && height == 1 && length == 4 && cells[3] == 4);
  fail_unless (gst_tpu_meta_get_map_area (meta, 0, &area.x, &area.y, &area.width, &area.height));
  fail_unless (area.width == WIDTH);
  fail_if (gst_tpu_meta_get_map (meta, 1, &model, &name, &width, &height, &cells, &length));
}
GST_END_TEST;

GST_START_TEST (test_a_map_does_not_show_what_is_hidden)
{
  g_autoptr (GstBuffer) bare = draw_map ("tpuoverlay hide=cat show-masks=false", TPU_STATUS_DONE);
  g_autoptr (GstBuffer) fresh = draw_map ("tpuoverlay hide=cat", TPU_STATUS_DONE);
  g_autoptr (GstBuffer) late = draw_map ("tpuoverlay hide=cat", TPU_STATUS_LATE);

  fail_unless_equals_int (get_grey (fresh, 110, 70), get_grey (bare, 110, 70));
  fail_unless (get_grey (fresh, 300, 120) > get_grey (bare, 300, 120) + 20);
  fail_unless_equals_int (get_grey (late, 300, 120), get_grey (bare, 300, 120));
}
GST_END_TEST;

GST_START_TEST (test_a_trail_covers_the_last_two_seconds)
{
  for (guint show = 0; show < 2; show++) {
    g_autoptr (GstHarness) h = harness_new ("tputrack ! tpuoverlay", CAPS);
    g_autoptr (GstBuffer) frame = NULL;

    g_object_set (find_element (h, "tpuoverlay"), "show-trails", show, NULL);
    for (guint i = 0; i <= 80; i++) {
      gst_clear_buffer (&frame);
      frame = draw (h, i, 3 * i, NULL);
    }
    for (gint x = 115; x < 238; x++)
      fail_unless_equals_int (is_drawn (frame, x, 70), show);
    fail_if (is_drawn (frame, 95, 70));
  }
}
GST_END_TEST;

GST_START_TEST (test_a_carried_box_is_drawn_in_place_of_the_one_last_seen)
{
  g_autoptr (GstHarness) h = harness_new ("tputrack ! tpuoverlay", CAPS);
  g_autoptr (GstBuffer) frame = NULL;

  for (guint i = 0; i < 20; i++) {
    gst_clear_buffer (&frame);
    frame = draw (h, i, i < 10 ? (gint) (5 * i) : -1, NULL);
  }
  assert_near (find_end (frame, 75), 115, 2);
  for (gint x = 0; x < 90; x++)
    fail_if (is_drawn (frame, x, 75));
}
GST_END_TEST;

GST_START_TEST (test_zones_and_lines_are_drawn_with_their_counts)
{
  static const gchar line[] = "tputrack zones=z:200,30,50,50 lines=l:100,100,200,100 ! tpuoverlay";
  g_autofree gchar *bare = g_strconcat (line, " show-counts=false", NULL);
  g_autofree gchar *none = g_strconcat (line, " show-zones=false", NULL);
  g_autoptr (GstHarness) h = harness_new (line, CAPS);
  g_autoptr (GstBuffer) frame = draw (h, 0, -1, NULL);

  fail_unless (is_drawn (frame, 200, 50) && is_drawn (frame, 250, 50) && is_drawn (frame, 225, 80));
  fail_if (is_drawn (frame, 225, 50));
  fail_unless (is_drawn (frame, 190, 100), "there is no line");
  fail_unless (is_drawn (frame, 150, 104), "no arrow points down");
  fail_unless (measure_plate (line, NULL, 25) > measure_plate (bare, NULL, 25) + 40);
  fail_unless_equals_int (measure_plate (none, NULL, 25) + measure_plate (none, NULL, 100), 0);
}
GST_END_TEST;

GST_START_TEST (test_the_regions_of_another_element_are_drawn_and_hidden)
{
  g_autoptr (GstHarness) h = harness_new ("tpuoverlay hide=face", CAPS);
  g_autoptr (GstBuffer) frame = box_frame_new (CAPS, 0, 70, WIDTH, 1);

  gst_buffer_add_video_region_of_interest_meta (frame, "face", 100, 40, 60, 60);
  frame = gst_harness_push_and_pull (h, frame);
  fail_unless_equals_int (find_end (frame, 90), 160);
  fail_unless (is_drawn (frame, 50, 70) && !is_drawn (frame, 130, 70));

  g_object_set (find_element (h, "tpuoverlay"), "hide", "0", NULL);
  gst_buffer_unref (frame);
  frame = box_frame_new (CAPS, 0, 70, WIDTH, 1);
  gst_buffer_add_video_region_of_interest_meta (frame, NULL, 100, 40, 60, 60);
  frame = gst_harness_push_and_pull (h, frame);
  fail_unless (is_drawn (frame, 50, 70) && !is_drawn (frame, 130, 70));
}
GST_END_TEST;

/* Each row is two pages, and those with nothing to draw on cannot even be read. */
GST_START_TEST (test_only_the_pixels_that_are_drawn_are_touched)
{
  gsize page = sysconf (_SC_PAGESIZE), stride = 2 * page, size = 256 * stride;
  g_autofree gchar *caps = g_strdup_printf (
      "video/x-raw,framerate=25/1,format=RGBx,width=%u,height=256", (guint) stride / 4);
  g_autoptr (GstHarness) h = harness_new ("tputrack lines=5%,100px,95%,200px ! tpuoverlay", caps);
  guint8 *pixels = mmap (NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  GstBuffer *frame = gst_buffer_new_wrapped_full (0, pixels, size, 0, size, NULL, NULL);

  for (gsize y = 0; y < 256; y++) {
    if (y < 20 || y > 210)
      fail_if (mprotect (pixels + y * stride, stride, PROT_NONE));
    else if (y < 135 || y > 195)
      fail_if (mprotect (pixels + y * stride + (y < 135 ? page : 0), page, PROT_NONE));
  }
  gst_buffer_add_video_region_of_interest_meta (frame, "cat", 20, 120, 40, 60);
  gst_buffer_unref (gst_harness_push_and_pull (h, frame));
  fail_unless (pixels[150 * stride + page] > 0 && pixels[150 * stride + 80] > 0);
  munmap (pixels, size);
}
GST_END_TEST;

/* Returns: (transfer full): a frame with a timed inference, and a region of interest of @label */
static GstBuffer *
draw_text (const gchar *label, const gchar *zones)
{
  g_autoptr (GstHarness) h =
      harness_new ("tputrack ! tpuoverlay show-timing=true show-counts=false", CAPS);
  g_autoptr (TpuResults) results = tpu_results_new (WIDTH, 128);
  GstBuffer *frame = box_frame_new (CAPS, 0, 0, 0, 0);

  g_object_set (find_element (h, "tputrack"), "zones", zones, NULL);
  g_array_append_vals (
      results->inferences,
      (&(TpuInference){ .model = "m", .device = "cpu", .created = 1, .submitted = 1500000 }), 1);
  tpu_buffer_add_results (frame, results);
  gst_buffer_add_video_region_of_interest_meta (frame, label, 10, 60, 20, 20);
  frame = gst_harness_push_and_pull (h, frame);
  fail_if (has_message (h, GST_MESSAGE_WARNING));
  return frame;
}

static gboolean
are_alike (GstBuffer *a, GstBuffer *b)
{
  guint8 pixels[WIDTH * 128];

  gst_buffer_extract (a, 0, pixels, sizeof pixels);
  return gst_buffer_memcmp (b, 0, pixels, sizeof pixels) == 0;
}

GST_START_TEST (test_labels_and_zone_names_are_only_ever_text)
{
  g_autoptr (GstBuffer) plain = draw_text ("i", "i: 10,110,9,9");
  g_autoptr (GstBuffer) marked = draw_text ("<b>i</b>\n%s%n\"", "<b>i</b>%s%n\": 10,110,9,9");
  g_autoptr (GstBuffer) invalid = draw_text ("a\xff", "b\xc3: 10,110,9,9");
  g_autoptr (GstBuffer) replaced = draw_text ("a\uFFFD", "b\uFFFD: 10,110,9,9");

  fail_unless (find_end (marked, 55) > find_end (plain, 55) + 60);
  fail_unless (find_end (marked, 105) > find_end (plain, 105) + 60);
  fail_unless_equals_int (find_end (marked, 35), 0);
  fail_unless (are_alike (invalid, replaced));
}
GST_END_TEST;

GST_START_TEST (test_a_decimal_comma_changes_no_pixel)
{
  g_autoptr (GstBuffer) point = draw_text ("cat", "0.25,0.75,0.5,0.125"), comma = NULL;

  if (!test_use_decimal_comma ())
    return;
  comma = draw_text ("cat", "0.25,0.75,0.5,0.125");
  fail_unless (is_drawn (comma, 240, 104) && are_alike (point, comma));
}
GST_END_TEST;

GST_START_TEST (test_a_thing_that_has_stopped_stays_drawn_while_the_scene_is_still)
{
  static const gchar *const tails[] = { "tpuoverlay", "tputrack ! tpuoverlay show-trails=false" };

  for (guint i = 0; i < G_N_ELEMENTS (tails); i++) {
    g_autofree gchar *line = g_strconcat ("tpuconvert regions=motion refresh-interval=-1 ! "
                                          "tpuinfer model=@bright-box.onnx@ ! ",
                                          tails[i], " show-labels=false", NULL);
    g_autoptr (GstHarness) h = harness_new (line, CAPS);

    /* It moves for two seconds, and stands for a minute. */
    for (guint step = 0; step < 124; step++) {
      gint x = 40 + 10 * MIN (step, 4);
      g_autoptr (GstBuffer) frame = box_frame_new (CAPS, x, 40, 60, 60);
      guint8 edge[4];

      GST_BUFFER_PTS (frame) = step * GST_SECOND / 2;
      frame = gst_harness_push_and_pull (h, frame);
      fail_unless_equals_int (get_inference (frame, 0).status,
                              step <= 4 ? GST_TPU_STATUS_DONE : GST_TPU_STATUS_SKIPPED);
      gst_buffer_extract (frame, 70 * WIDTH + x - 2, edge, sizeof edge);
      fail_unless (step < 4 || memchr (edge, BOX_GREY, sizeof edge), "step %u of %u", step, i);
    }
  }
}
GST_END_TEST;

GST_START_TEST (test_a_second_stage_with_nothing_to_crop_has_nothing_to_show_or_hide)
{
  static const gchar *const tails[] = { "tpuoverlay hide=0", "tputrack ! tpuoverlay" };

  for (guint i = 0; i < G_N_ELEMENTS (tails); i++) {
    g_autofree gchar *line = g_strconcat (
        "tpuconvert regions=objects ! tpuinfer model=@bright-box.onnx@ ! ", tails[i], NULL);
    g_autoptr (GstHarness) h = harness_new (line, CAPS);

    /* The first stage finds nothing, something, is skipped, and finds nothing. */
    for (guint step = 0; step < 4; step++) {
      g_autoptr (GstBuffer) bare = box_frame_new (CAPS, 100, 50, 40, 40);
      g_autoptr (GstBuffer) frame = gst_buffer_copy_deep (bare);
      g_autoptr (TpuResults) results = tpu_results_new (WIDTH, 128);
      TpuInference first = { "first", .status = step == 2 ? TPU_STATUS_SKIPPED : TPU_STATUS_DONE };

      if (step == 1)
        tpu_results_add_object (results,
                                &(TpuObject){ .what = { "first", 1 }, .box = { 90, 40, 60, 60 } });
      g_array_append_val (results->inferences, first);
      tpu_buffer_add_results (frame, results);
      GST_BUFFER_PTS (frame) = step * 5 * FRAME_TIME;
      frame = gst_harness_push_and_pull (h, frame);
      fail_unless (are_alike (frame, bare) == (step % 3 == 0), "step %u of %u", step, i);
    }
  }
}
GST_END_TEST;

TEST_SUITE (drawing, test_a_label_has_the_track_and_the_second_stage,
            test_a_text_is_written_unless_its_object_is_hidden,
            test_a_map_brightens_with_its_values_and_is_in_the_meta,
            test_a_map_does_not_show_what_is_hidden, test_a_trail_covers_the_last_two_seconds,
            test_a_carried_box_is_drawn_in_place_of_the_one_last_seen,
            test_zones_and_lines_are_drawn_with_their_counts,
            test_the_regions_of_another_element_are_drawn_and_hidden,
            test_only_the_pixels_that_are_drawn_are_touched,
            test_labels_and_zone_names_are_only_ever_text, test_a_decimal_comma_changes_no_pixel,
            test_a_thing_that_has_stopped_stays_drawn_while_the_scene_is_still,
            test_a_second_stage_with_nothing_to_crop_has_nothing_to_show_or_hide);
