/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What an application adds, changes and removes with a GstTpuEditor, and what the elements then
 * make of it. Only the public API is used. */

#include "gst/tpu-test-element.h"

#define SIDE 96
#define CAPS "video/x-raw,framerate=25/1,format=RGB,width=96,height=96,pixel-aspect-ratio=1/1"
#define FIND "tpuinfer model=@bright-box.onnx@"
#define LABELLED FIND " labels=LABELS"
#define DROP " ! tputrack threshold=1"
#define APP "identity name=app"
#define CLASSIFY "tpuconvert regions=objects ! tpuinfer model=@colour.onnx@"
#define HIDE "tpuoverlay show-boxes=false show-labels=false show-trails=false hide="
#define EXPORT "tpumeta post-messages=true"

#define assert_refused(call, wanted, text)                                                         \
  G_STMT_START                                                                                     \
  {                                                                                                \
    g_autoptr (GError) error = NULL;                                                               \
                                                                                                   \
    fail_if (call);                                                                                \
    fail_unless (g_error_matches (error, GST_TPU_EDITOR_ERROR, GST_TPU_EDITOR_ERROR_##wanted));    \
    assert_contains (error->message, text);                                                        \
  }                                                                                                \
  G_STMT_END

/* The detector finds the bright square at 12,12. The application's objects are put on the blue one
 * at 60,60. Every other row is darker, so a place that is hidden has lost its stripes. */
static GstBuffer *
frame_new (guint index)
{
  guint8 *pixels = g_malloc (SIDE * SIDE * 3);
  GstBuffer *frame = gst_buffer_new_wrapped (pixels, SIDE * SIDE * 3);

  for (guint i = 0; i < SIDE * SIDE * 3; i++) {
    guint x = i / 3 % SIDE, y = i / 3 / SIDE;
    gboolean is_bright = x >= 12 && x < 36 && y >= 12 && y < 36;
    gboolean is_blue = x >= 60 && x < 84 && y >= 60 && y < 84 && i % 3 == 2;

    pixels[i] = (is_bright || is_blue ? 250 : 60) - y % 2 * 40;
  }
  GST_BUFFER_PTS (frame) = index * FRAME_TIME;
  return frame;
}

static gboolean
is_hidden (GstBuffer *frame, guint x, guint y)
{
  guint8 upper, lower;

  gst_buffer_extract (frame, (y * SIDE + x) * 3, &upper, 1);
  gst_buffer_extract (frame, ((y + 1) * SIDE + x) * 3, &lower, 1);
  return upper - lower != 40;
}

static gboolean
is_untouched (GstBuffer *frame)
{
  g_autoptr (GstBuffer) plain = frame_new (0);
  g_autofree guint8 *pixels = g_malloc (SIDE * SIDE * 3);

  gst_buffer_extract (plain, 0, pixels, SIDE * SIDE * 3);
  return gst_buffer_memcmp (frame, 0, pixels, SIDE * SIDE * 3) == 0;
}

static GstTpuEditor *
editor_new (GstBuffer *frame, const gchar *model)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (CAPS);
  GstTpuEditor *editor = gst_tpu_editor_new (frame, caps, model, NULL);

  fail_unless (editor != NULL);
  return editor;
}

/* Returns: (transfer full): a harness around @line, in which @func edits what leaves APP */
static GstHarness *
editing_harness_new (const gchar *line, GstTpuEditFunc func)
{
  g_autofree gchar *labels = test_write_file ("labels.txt", "person\n", -1);
  g_autoptr (GString) whole = g_string_new (line);
  g_autoptr (GstPad) pad = NULL;
  GstHarness *h;

  g_string_replace (whole, "LABELS", labels, 1);
  h = harness_new (whole->str, CAPS);
  pad = gst_element_get_static_pad (find_element (h, "identity"), "src");
  gst_tpu_pad_add_edit_probe (pad, "app", func, NULL, NULL);
  return h;
}

static GstBuffer *
next_frame (GstHarness *h)
{
  return gst_harness_push_and_pull (h, frame_new (gst_harness_buffers_received (h)));
}

static GstBuffer *
edit_one_frame (const gchar *line, GstTpuEditFunc func)
{
  g_autoptr (GstHarness) h = editing_harness_new (line, func);

  return next_frame (h);
}

static JsonNode *
next_json (GstHarness *h)
{
  g_autoptr (GstBus) bus = gst_element_get_bus (h->element);
  g_autoptr (GstMessage) message = NULL;

  gst_buffer_unref (next_frame (h));
  message = gst_bus_timed_pop_filtered (bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_ELEMENT);
  return parse_json (gst_structure_get_string (gst_message_get_structure (message), "json"));
}

static const GstTpuObject *
get_object (GstBuffer *frame, guint id)
{
  return gst_tpu_meta_get_object (gst_buffer_get_tpu_meta (frame), id);
}

static const gchar *
get_label (GstBuffer *frame, guint id)
{
  return gst_tpu_class_peek_label (gst_tpu_object_get_class (get_object (frame, id)));
}

static gint
add_box (GstTpuEditor *editor, const gchar *label, gfloat x)
{
  gint id = gst_tpu_editor_add_object (editor, label, -1, 0.9f, x, 60, 24, 24, NULL);

  fail_unless (id >= 0);
  return id;
}

static void
add_car (GstTpuEditor *editor, GstBuffer *frame, gpointer data)
{
  add_box (editor, "car", 60);
}

static void
add_driving_car (GstTpuEditor *editor, GstBuffer *frame, gpointer data)
{
  guint index = GST_BUFFER_PTS (frame) / FRAME_TIME;

  add_box (editor, "car", 4.f * (gfloat) index);
}

static void
remove_all (GstTpuEditor *editor, GstBuffer *frame, gpointer data)
{
  for (guint id = 0; id < gst_tpu_meta_get_n_objects (gst_tpu_editor_get_meta (editor)); id++)
    fail_unless (gst_tpu_editor_remove_object (editor, id, NULL));
}

static void
change_nothing (GstTpuEditor *editor, GstBuffer *frame, gpointer data)
{
}

GST_START_TEST (test_an_added_object_is_tracked_counted_and_exported)
{
  const gchar *lines[] = { "", FIND " ! ", FIND " interval=3 ! " };

  for (guint i = 0; i < G_N_ELEMENTS (lines); i++) {
    g_autofree gchar *line = g_strconcat (
        lines[i], APP " ! tputrack classes=car lines=\"gate: 48,0 48,96\" ! " EXPORT, NULL);
    g_autoptr (GstHarness) h = editing_harness_new (line, add_driving_car);
    g_autoptr (JsonNode) json = NULL;
    JsonNode *car;

    for (guint frame = 0; frame < 16; frame++) {
      g_clear_pointer (&json, json_node_unref);
      json = next_json (h);
    }
    car = json_at (json, i == 0 ? "objects/0" : "objects/1");
    fail_unless_equals_string (json_node_get_string (json_at (car, "model")), "app");
    fail_unless_equals_string (json_node_get_string (json_at (car, "label")), "car");
    fail_unless_equals_int (json_node_get_int (json_at (car, "track")), 1);
    assert_near (json_node_get_double (json_at (car, "box/x")), 60, 0.1);
    fail_unless_equals_int (json_node_get_int (json_at (json, "counts/0/in")) +
                                json_node_get_int (json_at (json, "counts/0/out")),
                            1);
  }
}
GST_END_TEST;

GST_START_TEST (test_an_added_object_is_cropped_and_drawn)
{
  g_autoptr (GstBuffer) classified = edit_one_frame (APP " ! " CLASSIFY, add_car);
  g_autoptr (GstBuffer) drawn = edit_one_frame (APP " ! tpuoverlay", add_car);

  fail_unless_equals_int (
      gst_tpu_class_get_index (gst_tpu_object_get_attribute (get_object (classified, 0), 0)), 2);
  fail_unless (is_hidden (drawn, 60, 72) || is_hidden (drawn, 59, 72));
  fail_if (is_hidden (drawn, 72, 72));
}
GST_END_TEST;

GST_START_TEST (test_a_removed_object_is_gone)
{
  const gchar *line = FIND " ! " APP " ! tputrack zones=0,0,96,96 ! " CLASSIFY " ! " EXPORT;

  for (guint is_removed = 0; is_removed < 2; is_removed++) {
    GstTpuEditFunc func = is_removed ? remove_all : change_nothing;
    g_autoptr (GstHarness) h = editing_harness_new (line, func);
    g_autoptr (JsonNode) json = next_json (h);
    g_autoptr (GstBuffer) drawn = edit_one_frame (FIND " ! " APP " ! tpuoverlay", func);

    fail_unless_equals_int (json_object_has_member (json_node_get_object (json), "objects"),
                            !is_removed);
    fail_unless_equals_int (json_node_get_int (json_at (json, "counts/0/inside")), !is_removed);
    fail_unless_equals_string (json_node_get_string (json_at (json, "inferences/1/status")),
                               is_removed ? "skipped" : "done");
    fail_unless_equals_int (is_untouched (drawn), is_removed);
    fail_unless_equals_int (
        gst_buffer_get_n_meta (drawn, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE), !is_removed);
  }
}
GST_END_TEST;

static void
find_nothing (GstTpuEditor *editor, GstBuffer *frame, gpointer data)
{
  gst_tpu_editor_mark_searched (editor);
}

static void
move_to_blue (GstTpuEditor *editor, GstBuffer *frame, gpointer data)
{
  fail_unless (gst_tpu_editor_set_box (editor, 0, 60, 60, 24, 24, NULL));
}

static void
relabel (GstTpuEditor *editor, GstBuffer *frame, gpointer data)
{
  fail_unless (gst_tpu_editor_set_class (editor, 0, "car", -1, 0.9f, NULL));
  gst_tpu_editor_mark_searched (editor);
}

static void
classify_object (GstTpuEditor *editor, GstBuffer *frame, gpointer data)
{
  fail_unless (gst_tpu_editor_add_class (editor, 0, "adult", 1, 0.2f, NULL));
  fail_unless (gst_tpu_editor_add_class (editor, 0, "child", 0, 0.4f, NULL));
  gst_tpu_editor_mark_searched (editor);
}

static void
classify_frame (GstTpuEditor *editor, GstBuffer *frame, gpointer data)
{
  fail_unless (gst_tpu_editor_add_class (editor, GST_TPU_FRAME, "night", 0, 1, NULL));
  gst_tpu_editor_mark_searched (editor);
}

GST_START_TEST (test_hiding_covers_all_that_was_found_or_added)
{
#define DROP " ! tputrack threshold=1"
  static const struct {
    const gchar *line;
    GstTpuEditFunc func;
    gboolean hides_bright, hides_blue;
  } cases[] = {
    { APP " ! " HIDE "car", add_car, FALSE, TRUE },
    { LABELLED " ! " APP DROP " ! " HIDE "car", add_car, FALSE, TRUE },
    { FIND " ! " APP " ! " HIDE "all", add_car, TRUE, TRUE },
    { APP " ! " HIDE "car", find_nothing, FALSE, FALSE },
    { APP " ! " HIDE "car", change_nothing, TRUE, TRUE },
    { FIND " ! " APP " ! " HIDE "0", remove_all, TRUE, FALSE },
    { FIND " ! " APP DROP " ! " HIDE "all", move_to_blue, TRUE, TRUE },
    { FIND " ! " APP " ! " HIDE "0", relabel, TRUE, FALSE },
    { LABELLED " ! " APP DROP " ! " HIDE "car", relabel, TRUE, FALSE },
    { LABELLED " ! " APP DROP " ! " HIDE "child", classify_object, TRUE, FALSE },
    { LABELLED " ! " APP " ! " HIDE "adult", classify_object, FALSE, FALSE },
    { APP " ! " HIDE "night", classify_frame, TRUE, TRUE },
    { FIND " ! " APP " ! " HIDE "all", classify_frame, TRUE, FALSE },
    { FIND " ! " APP " ! " HIDE "0", classify_frame, TRUE, FALSE },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GstBuffer) frame = edit_one_frame (cases[i].line, cases[i].func);

    fail_unless (is_hidden (frame, 24, 24) == cases[i].hides_bright &&
                     is_hidden (frame, 72, 72) == cases[i].hides_blue,
                 "case %u: %s", i, cases[i].line);
  }
}
GST_END_TEST;

static void
search_first_frame (GstTpuEditor *editor, GstBuffer *frame, gpointer data)
{
  if (GST_BUFFER_PTS (frame) == 0)
    gst_tpu_editor_mark_searched (editor);
}

/* The overlay holds a model's results over the frames that it skips, but not the mark. */
GST_START_TEST (test_a_frame_that_was_not_searched_is_hidden_whole)
{
  g_autoptr (GstHarness) h =
      editing_harness_new (LABELLED " interval=2 ! " APP " ! " HIDE "car", search_first_frame);

  for (guint i = 0; i < 3; i++) {
    g_autoptr (GstBuffer) frame = next_frame (h);

    fail_unless (is_hidden (frame, 72, 24) == (i > 0), "frame %u", i);
  }
}
GST_END_TEST;

/* An application that only filters has not looked for the class, so the misspelling is still
 * caught. */
GST_START_TEST (test_a_change_alone_does_not_excuse_a_wrong_hide)
{
  g_autoptr (GstHarness) h =
      editing_harness_new (LABELLED " ! " APP " ! " HIDE "car", move_to_blue);
  g_autofree gchar *text = NULL;

  gst_harness_push (h, frame_new (0));
  text = wait_for_message (h, GST_MESSAGE_ERROR);
  assert_contains (text, "hide= names 'car'");
  fail_unless_equals_int (gst_harness_buffers_received (h), 0);
}
GST_END_TEST;

GST_START_TEST (test_coordinates_are_those_of_the_pad)
{
  g_autoptr (GstBuffer) frame =
      edit_one_frame (FIND " ! videoscale ! video/x-raw,width=192,height=192 ! " APP, add_car);
  gfloat x, y, width, height;

  gst_tpu_object_get_box (get_object (frame, 0), &x, &y, &width, &height);
  assert_near (x, 24, 6);
  assert_near (width, 48, 6);
  gst_tpu_object_get_box (get_object (frame, 1), &x, &y, &width, &height);
  assert_near (x, 60, 0);
}
GST_END_TEST;

GST_START_TEST (test_ids_parents_and_regions_follow_a_removal)
{
  g_autoptr (GstBuffer) frame = frame_new (0);
  g_autoptr (GstTpuEditor) adder = editor_new (frame, "app"), remover = NULL;
  const gchar *labels[] = { "gone", "orphan", "car", "plate" };
  GstVideoRegionOfInterestMeta *plate;
  guint parent;

  for (guint i = 0; i < 4; i++)
    fail_unless_equals_int (add_box (adder, labels[i], 10.f * i), i);
  fail_unless (gst_tpu_editor_set_parent (adder, 1, 0, NULL));
  fail_unless (gst_tpu_editor_set_parent (adder, 3, 2, NULL));
  fail_unless (gst_tpu_editor_apply (adder, frame, NULL));

  remover = editor_new (frame, "rules");
  fail_unless (gst_tpu_editor_remove_object (remover, 0, NULL));
  fail_unless (gst_tpu_editor_set_box (remover, 3, 90, -5, 20, 15, NULL));
  fail_unless (gst_tpu_editor_set_track (remover, 3, 77, NULL));
  assert_refused (gst_tpu_editor_set_parent (remover, 2, 0, &error), NO_OBJECT, "no object 0");
  assert_refused (gst_tpu_editor_set_parent (remover, 2, 3, &error), VALUE, "before its children");
  fail_unless (gst_tpu_editor_apply (remover, frame, NULL));

  fail_unless_equals_int (gst_tpu_meta_get_n_objects (gst_buffer_get_tpu_meta (frame)), 3);
  for (guint id = 0; id < 3; id++) {
    fail_unless_equals_int (gst_tpu_object_get_id (get_object (frame, id)), id);
    fail_unless_equals_string (get_label (frame, id), labels[id + 1]);
    fail_unless_equals_int (gst_tpu_object_get_parent (get_object (frame, id), &parent), id == 2);
  }
  fail_unless_equals_int (parent, 1);
  fail_unless_equals_uint64 (gst_tpu_object_get_track (get_object (frame, 2)), 77);

  fail_unless_equals_int (gst_buffer_get_n_meta (frame, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE),
                          3);
  plate = gst_buffer_get_video_region_of_interest_meta_id (frame, 2);
  fail_unless_equals_string (g_quark_to_string (plate->roi_type), "plate");
  fail_unless (plate->parent_id == 1 && plate->x == 90 && plate->y == 0 && plate->w == 6 &&
               plate->h == 10);
}
GST_END_TEST;

GST_START_TEST (test_another_plugins_object_can_be_removed)
{
  g_autoptr (GstHarness) h = editing_harness_new (APP " ! tputrack", remove_all);
  g_autoptr (GstBuffer) frame = frame_new (0);

  gst_buffer_add_video_region_of_interest_meta (frame, "car", 60, 60, 24, 24);
  frame = gst_harness_push_and_pull (h, frame);
  fail_unless (get_object (frame, 0) == NULL);
}
GST_END_TEST;

GST_START_TEST (test_shared_results_never_change)
{
  g_autoptr (GstBuffer) frame = edit_one_frame (FIND " ! " APP, add_car);
  g_autoptr (GstBuffer) copy = gst_buffer_copy (frame);
  G_GNUC_UNUSED g_autoptr (GstBuffer) held = gst_buffer_ref (frame);
  g_autoptr (GstTpuEditor) editor = editor_new (frame, "rules");

  fail_unless (gst_tpu_editor_set_class (editor, 1, "van", 3, 0.5f, NULL));
  fail_unless (gst_tpu_editor_add_class (editor, 1, "red", 0, 1, NULL));
  assert_refused (gst_tpu_editor_apply (editor, frame, &error), BUFFER, "not writable");
  fail_unless (gst_tpu_editor_apply (editor, copy, NULL));
  fail_unless (gst_tpu_editor_set_class (editor, 1, "bus", 4, 0.5f, NULL));
  assert_refused (gst_tpu_editor_apply (editor, copy, &error), BUFFER, "other results");

  fail_unless_equals_string (get_label (copy, 1), "van");
  fail_unless_equals_string (get_label (frame, 1), "car");
  fail_unless (gst_tpu_object_get_attribute (get_object (frame, 1), 0) == NULL);
  fail_unless (gst_tpu_object_get_attribute (
                   gst_tpu_meta_get_object (gst_tpu_editor_get_meta (editor), 1), 0) == NULL);
}
GST_END_TEST;

GST_START_TEST (test_the_probe_edits_shared_buffers_and_lists)
{
  g_autoptr (GstHarness) h = harness_new (APP, CAPS);
  g_autoptr (GstBuffer) held = frame_new (0);
  GstBufferList *list = gst_buffer_list_new ();

  gst_tpu_pad_add_edit_probe (h->srcpad, "app", add_car, NULL, NULL);
  gst_buffer_list_add (list, gst_buffer_ref (held));
  gst_buffer_list_add (list, frame_new (1));
  fail_unless_equals_int (gst_pad_push_list (h->srcpad, list), GST_FLOW_OK);
  fail_unless_equals_int (gst_harness_push (h, gst_buffer_ref (held)), GST_FLOW_OK);
  for (guint i = 0; i < 3; i++) {
    g_autoptr (GstBuffer) frame = gst_harness_pull (h);

    assert_box (frame, 60, 60, 24, 24, 0);
    fail_unless_equals_int (gst_buffer_peek_memory (frame, 0) == gst_buffer_peek_memory (held, 0),
                            i != 1);
  }
  fail_unless (gst_buffer_get_tpu_meta (held) == NULL);
}
GST_END_TEST;

GST_START_TEST (test_a_frame_that_cannot_be_edited_does_not_pass)
{
  const gchar *lines[] = { "jpegenc ! " APP, FIND " ! videocrop left=8 ! " APP };
  const gchar *cures[] = { "video/x-raw", "tpuinfer" };

  /* From GStreamer 1.28 the results follow a crop. */
  for (guint i = 0; i < (GST_CHECK_VERSION (1, 28, 0) ? 1 : 2); i++) {
    g_autoptr (GstHarness) h = editing_harness_new (lines[i], add_car);
    g_autofree gchar *text = NULL;

    gst_harness_push (h, frame_new (0));
    text = wait_for_message (h, GST_MESSAGE_ERROR);
    assert_contains (text, cures[i]);
    fail_unless_equals_int (gst_harness_buffers_received (h), 0);
  }
}
GST_END_TEST;

GST_START_TEST (test_each_model_keeps_its_own_attributes)
{
  g_autoptr (GstBuffer) frame = edit_one_frame (APP, add_car);
  g_autoptr (GstTpuEditor) remover = NULL;
  const gchar *models[] = { "one", "two" }, *model, *text;
  const gfloat *values;
  guint length;
  gfloat score;

  for (guint i = 0; i < 2; i++) {
    g_autoptr (GstTpuEditor) editor = editor_new (frame, models[i]);

    fail_unless (gst_tpu_editor_set_embedding (editor, 0, (gfloat[]){ 9 }, 1, NULL));
    fail_unless (gst_tpu_editor_set_embedding (editor, 0, (gfloat[]){ i, 2 }, 2, NULL));
    fail_unless (gst_tpu_editor_add_text (editor, 0, models[i], 0.5f, NULL));
    fail_unless (gst_tpu_editor_apply (editor, frame, NULL));
  }
  for (guint i = 0; i < 2; i++) {
    fail_unless (
        gst_tpu_object_get_nth_embedding (get_object (frame, 0), i, &model, &values, &length));
    fail_unless (g_str_equal (model, models[i]) && length == 2 && values[0] == i);
  }
  fail_if (gst_tpu_object_get_nth_embedding (get_object (frame, 0), 2, &model, &values, &length));

  remover = editor_new (frame, "three");
  fail_unless (gst_tpu_editor_remove_attributes (remover, 0, GST_TPU_ATTRIBUTE_TEXT, "one", NULL));
  fail_unless (
      gst_tpu_editor_remove_attributes (remover, 0, GST_TPU_ATTRIBUTE_EMBEDDING, NULL, NULL));
  fail_unless (gst_tpu_editor_apply (remover, frame, NULL));
  fail_unless (gst_tpu_object_get_embedding (get_object (frame, 0), &length) == NULL);
  fail_unless (gst_tpu_object_get_text (get_object (frame, 0), 0, &model, &text, &score));
  fail_unless (g_str_equal (model, "two") && g_str_equal (text, "two") && score == 0.5f);
  fail_if (gst_tpu_object_get_text (get_object (frame, 0), 1, &model, &text, &score));
}
GST_END_TEST;

GST_START_TEST (test_bad_values_are_refused_and_change_nothing)
{
  g_autoptr (GstBuffer) frame = frame_new (0);
  g_autoptr (GstTpuEditor) e = editor_new (frame, "app");
  g_autofree gchar *endless = g_strnfill (65537, 'a');
  const guint8 cells[6] = { 0 };

  add_box (e, "car", 60);
  assert_refused (gst_tpu_editor_new (frame, NULL, "app", &error), VALUE, "video/x-raw");
  assert_refused (gst_tpu_editor_new (frame, NULL, "", &error), VALUE, "model's name");
  assert_refused (gst_tpu_editor_add_object (e, "a", 0, 1, 96, 0, 9, 9, &error) >= 0, VALUE,
                  "outside the frame of 96x96");
  assert_refused (gst_tpu_editor_add_object (e, NULL, -1, 1, 0, 0, 9, 9, &error) >= 0, VALUE,
                  "-1 and a label");
  assert_refused (gst_tpu_editor_set_box (e, 0, NAN, 0, 9, 9, &error), VALUE, "place");
  assert_refused (gst_tpu_editor_set_box (e, 0, 9, 9, -4, 9, &error), VALUE, "size");
  assert_refused (gst_tpu_editor_set_box (e, 0, 9, 9, 9, INFINITY, &error), VALUE, "size");
  assert_refused (gst_tpu_editor_set_box (e, 1, 0, 0, 9, 9, &error), NO_OBJECT, "object 1");
  assert_refused (gst_tpu_editor_remove_object (e, GST_TPU_FRAME, &error), NO_OBJECT, "object -1");
  assert_refused (gst_tpu_editor_set_class (e, 0, "a", 0, 90, &error), VALUE, "score is 90");
  assert_refused (gst_tpu_editor_set_class (e, 0, "\xe9", 0, 1, &error), VALUE, "UTF-8");
  assert_refused (gst_tpu_editor_add_class (e, 0, "a", 0, NAN, &error), VALUE, "score");
  assert_refused (gst_tpu_editor_add_class (e, -2, "a", 0, 1, &error), NO_OBJECT, "object -2");
  assert_refused (gst_tpu_editor_add_text (e, 0, endless, 1, &error), VALUE, "1 to 65536");
  assert_refused (gst_tpu_editor_set_values (e, 0, "a", (gfloat[]){ 1, NAN }, 2, &error), VALUE,
                  "Number 1");
  assert_refused (gst_tpu_editor_set_embedding (e, 0, NULL, 0, &error), VALUE, "0 numbers");
  assert_refused (gst_tpu_editor_add_keypoint (e, 0, NULL, 1e30f, 0, 1, &error), VALUE, "place");
  assert_refused (gst_tpu_editor_set_mask (e, 0, cells, 6, 4, 0, 0, 9, 9, &error), VALUE, "rows");
  assert_refused (gst_tpu_editor_remove_attributes (e, 0, 8, NULL, &error), VALUE, "no kind");

  fail_unless (gst_tpu_editor_apply (e, frame, NULL));
  assert_box (frame, 60, 60, 24, 24, 0);
  fail_unless_equals_string (get_label (frame, 0), "car");
  fail_unless (gst_tpu_object_get_attribute (get_object (frame, 0), 0) == NULL);
}
GST_END_TEST;

GST_START_TEST (test_limits_hold)
{
  g_autoptr (GstBuffer) frame = frame_new (0);
  g_autoptr (GstTpuEditor) e = editor_new (frame, "app");

  for (guint i = 0; i < 4096; i++)
    add_box (e, "car", 60);
  assert_refused (gst_tpu_editor_add_object (e, "a", 0, 1, 0, 0, 9, 9, &error) >= 0, LIMIT, "4096");
  fail_unless (gst_tpu_editor_remove_object (e, 9, NULL));
  add_box (e, "car", 60);

  for (guint i = 0; i < 1024; i++)
    fail_unless (gst_tpu_editor_add_text (e, 0, "a", 1, NULL) &&
                 gst_tpu_editor_add_class (e, 1, NULL, i, 1, NULL) &&
                 gst_tpu_editor_add_keypoint (e, 2, NULL, 0, 0, -1, NULL));
  assert_refused (gst_tpu_editor_add_text (e, 0, "a", 1, &error), LIMIT, "1024 attributes");
  assert_refused (gst_tpu_editor_add_class (e, 1, "a", 0, 1, &error), LIMIT, "1024 classes");
  assert_refused (gst_tpu_editor_add_keypoint (e, 2, NULL, 0, 0, 1, &error), LIMIT, "keypoints");
}
GST_END_TEST;

TEST_SUITE (editor, test_an_added_object_is_tracked_counted_and_exported,
            test_an_added_object_is_cropped_and_drawn, test_a_removed_object_is_gone,
            test_hiding_covers_all_that_was_found_or_added,
            test_a_frame_that_was_not_searched_is_hidden_whole,
            test_a_change_alone_does_not_excuse_a_wrong_hide, test_coordinates_are_those_of_the_pad,
            test_ids_parents_and_regions_follow_a_removal,
            test_another_plugins_object_can_be_removed, test_shared_results_never_change,
            test_the_probe_edits_shared_buffers_and_lists,
            test_a_frame_that_cannot_be_edited_does_not_pass,
            test_each_model_keeps_its_own_attributes,
            test_bad_values_are_refused_and_change_nothing, test_limits_hold)
