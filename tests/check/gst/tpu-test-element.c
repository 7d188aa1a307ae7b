/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-test-element.h"

void
install_plugin (void)
{
  g_autoptr (GError) error = NULL;
  /* Not through the registry, whose scanner cannot load a plugin that was built with a sanitizer.
   */
  GstPlugin *plugin = gst_plugin_load_file (TEST_PLUGIN, &error);

  assert_no_error (error);
  gst_object_unref (plugin);
  mock_install ();
}

gchar *
expand_models (const gchar *line)
{
  g_auto (GStrv) parts = g_strsplit (line, "@", 0);

  install_plugin ();
  for (guint i = 0; parts[i] && parts[i + 1]; i += 2) {
    g_autofree gchar *name = parts[i + 1];
    g_autofree gchar *text = g_strconcat ("MOCK ", name, NULL);

    parts[i + 1] = g_str_has_prefix (name, "mock")
                       ? test_write_file (g_strdelimit (name, " ", '-'), text, -1)
                       : test_model_path (name);
  }
  return g_strjoinv ("", parts);
}

static GstElement *
make_bin (const gchar *line)
{
  g_autofree gchar *expanded = expand_models (line);
  g_autoptr (GstBus) bus = gst_bus_new ();
  g_autoptr (GError) error = NULL;
  GstElement *bin = gst_parse_bin_from_description (expanded, TRUE, &error);

  assert_no_error (error);
  gst_element_set_bus (bin, bus);
  return gst_object_ref_sink (bin);
}

/* Messages hold their source, which holds the bus. */
static void
flush_bus (gpointer bus)
{
  gst_bus_set_flushing (bus, TRUE);
  gst_object_unref (bus);
}

static GstHarness *
harness_new_full (const gchar *line, const gchar *caps, gboolean is_live)
{
  g_autoptr (GstElement) bin = make_bin (line);
  GstHarness *h = gst_harness_new_with_element (bin, "sink", "src");

  g_object_set_data_full (G_OBJECT (h->srcpad), "bus", gst_element_get_bus (bin), flush_bus);
  gst_harness_set_live (h, is_live);
  gst_harness_set_src_caps_str (h, caps);
  return h;
}

GstHarness *
harness_new (const gchar *line, const gchar *caps)
{
  return harness_new_full (line, caps, FALSE);
}

GstHarness *
live_harness_new (const gchar *line)
{
  return harness_new_full (line, SMALL_CAPS, TRUE);
}

GstElement *
find_element (GstHarness *h, const gchar *factory)
{
  GstElement *element = gst_harness_find_element (h, factory);

  gst_object_unref (element);
  return element;
}

static gchar *
wait_on_bus (GstBus *bus, GstMessageType type)
{
  g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (bus, GST_CLOCK_TIME_NONE, type);
  g_autoptr (GError) error = NULL;

  if (type != GST_MESSAGE_ERROR && type != GST_MESSAGE_WARNING && type != GST_MESSAGE_INFO)
    return NULL;
  gst_structure_get (gst_message_get_structure (message), "gerror", G_TYPE_ERROR, &error, NULL);
  return g_strdup (error->message);
}

gchar *
wait_for_message (GstHarness *h, GstMessageType type)
{
  return wait_on_bus (GST_ELEMENT_BUS (h->element), type);
}

gboolean
has_message (GstHarness *h, GstMessageType type)
{
  g_autoptr (GstMessage) message = gst_bus_pop_filtered (GST_ELEMENT_BUS (h->element), type);

  return message != NULL;
}

void
assert_start_fails (const gchar *line, ...)
{
  g_autoptr (GstElement) bin = make_bin (line);
  g_autofree gchar *text = NULL;
  const gchar *part;
  va_list parts;

  /* A server's answer comes after the state change. */
  fail_unless (gst_element_set_state (bin, GST_STATE_PAUSED) == GST_STATE_CHANGE_FAILURE ||
                   (strstr (line, "tpuinfer ") && strstr (line, " model=kserve")),
               "%s started", line);
  text = wait_on_bus (GST_ELEMENT_BUS (bin), GST_MESSAGE_ERROR);
  va_start (parts, line);
  while ((part = va_arg (parts, const gchar *)))
    assert_contains (text, part);
  va_end (parts);
  gst_bus_set_flushing (GST_ELEMENT_BUS (bin), TRUE);
  gst_element_set_state (bin, GST_STATE_NULL);
}

GstElement *
element_new (const gchar *line)
{
  g_autofree gchar *expanded = expand_models (line);
  g_autoptr (GError) error = NULL;
  GstElement *element = gst_parse_launch (expanded, &error);

  assert_no_error (error);
  return gst_object_ref_sink (element);
}

void
stop_and_wait_for_free (GstElement *element)
{
  g_autoptr (GAsyncQueue) freed = g_async_queue_new ();

  g_object_weak_ref (G_OBJECT (element), (GWeakNotify) g_async_queue_push, freed);
  fail_unless_equals_int (gst_element_set_state (element, GST_STATE_NULL),
                          GST_STATE_CHANGE_SUCCESS);
  gst_object_unref (element);
  g_async_queue_pop (freed);
}

GstBuffer *
small_frame_new (guint index)
{
  GstBuffer *buffer = gst_buffer_new_allocate (NULL, 8 * 8 * 3, NULL);

  gst_buffer_memset (buffer, 0, index, 8 * 8 * 3);
  GST_BUFFER_PTS (buffer) = index * FRAME_TIME;
  GST_BUFFER_DURATION (buffer) = FRAME_TIME;
  return buffer;
}

GstBuffer *
broken_frame_new (guint index)
{
  static const GstVideoMeta lies[] = {
    { .format = GST_VIDEO_FORMAT_RGB, 0, 8, 4, 1, { 0 }, { 24 } },
    { .format = GST_VIDEO_FORMAT_RGB, 0, 0, 0, 1, { 0 }, { 24 } },
    { .format = GST_VIDEO_FORMAT_RGB, 0, 8, 8, 1, { 0 }, { 25 } },
    { .format = GST_VIDEO_FORMAT_RGB, 0, 8, 8, 1, { 0 }, { 8 } },
    { .format = GST_VIDEO_FORMAT_RGB, 0, 8, 8, 1, { 0 }, { -24 } },
    { .format = GST_VIDEO_FORMAT_RGB, 0, 8, 8, 1, { 0 }, { G_MININT } },
    { .format = GST_VIDEO_FORMAT_RGB, 0, 8, 8, 1, { 1 }, { 24 } },
    { .format = GST_VIDEO_FORMAT_RGB, 0, 8, 8, 1, { G_MAXSIZE }, { 24 } },
    { .format = GST_VIDEO_FORMAT_RGB, 0, 8, 8, 0, { 0 }, { 24 } },
    { .format = GST_VIDEO_FORMAT_RGB, 0, 8, G_MAXINT, 1, { 0 }, { 0 } },
    { .format = GST_VIDEO_FORMAT_GRAY8, 0, 8, 8, 1, { 0 }, { 24 } },
  };
  g_autoptr (GstBuffer) frame = small_frame_new (index);
  const GstVideoMeta *lie;

  if (index == 0) {
    gst_buffer_remove_all_memory (frame);
  } else if (index == 1) {
    gst_buffer_set_size (frame, 8 * 8 * 3 - 1);
  } else if (index - 2 < G_N_ELEMENTS (lies)) {
    lie = &lies[index - 2];
    gst_buffer_add_video_meta_full (frame, GST_VIDEO_FRAME_FLAG_NONE, lie->format, lie->width,
                                    lie->height, lie->n_planes, (gsize[4]){ lie->offset[0] },
                                    (gint[4]){ lie->stride[0] });
  } else {
    return NULL;
  }
  return g_steal_pointer (&frame);
}

void
push_small_frames (GstHarness *h, guint first, guint count)
{
  for (guint i = first; i < first + count; i++)
    fail_unless_equals_int (gst_harness_push (h, small_frame_new (i)), GST_FLOW_OK);
}

static GstVideoInfo
parse_info (const gchar *text)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (text);
  GstVideoInfo info;

  fail_unless (gst_video_info_from_caps (&info, caps), "%s", text);
  return info;
}

static GstBuffer *
convert_between (GstBuffer *frame, const GstVideoInfo *from, const GstVideoInfo *to)
{
  GstBuffer *converted = gst_buffer_new_allocate (NULL, to->size, NULL);
  GstVideoConverter *converter = gst_video_converter_new (
      from, to,
      gst_structure_new ("options", GST_VIDEO_CONVERTER_OPT_DITHER_METHOD,
                         GST_TYPE_VIDEO_DITHER_METHOD, GST_VIDEO_DITHER_NONE, NULL));
  GstVideoFrame in, out;

  gst_buffer_memset (converted, 0, 0, to->size);
  fail_unless (gst_video_frame_map (&in, from, frame, GST_MAP_READ));
  fail_unless (gst_video_frame_map (&out, to, converted, GST_MAP_WRITE));
  gst_video_converter_frame (converter, &in, &out);
  gst_video_frame_unmap (&in);
  gst_video_frame_unmap (&out);
  gst_video_converter_free (converter);
  GST_BUFFER_PTS (converted) = 0;
  return converted;
}

GstBuffer *
convert_frame (GstBuffer *frame, const gchar *from, const gchar *to)
{
  GstVideoInfo in = parse_info (from), out = parse_info (to);

  return convert_between (frame, &in, &out);
}

GstBuffer *
box_frame_new (const gchar *caps, gint x, gint y, gint width, gint height)
{
  GstVideoInfo info = parse_info (caps), rgbx;
  g_autoptr (GstBuffer) frame = NULL;

  gst_video_info_set_format (&rgbx, GST_VIDEO_FORMAT_RGBx, info.width, info.height);
  rgbx.fps_n = info.fps_n;
  frame = gst_buffer_new_allocate (NULL, rgbx.size, NULL);
  gst_buffer_memset (frame, 0, 32, rgbx.size);
  for (gint row = y; row < y + height; row++)
    gst_buffer_memset (frame, row * rgbx.stride[0] + x * 4, 255, width * 4);
  return convert_between (frame, &rgbx, &info);
}

GstTpuInference
get_inference (GstBuffer *buffer, guint index)
{
  const GstTpuMeta *meta = gst_buffer_get_tpu_meta (buffer);
  GstTpuInference inference = { 0 };

  fail_unless (meta && gst_tpu_meta_get_inference (meta, index, &inference));
  return inference;
}

void
assert_next_frame (GstHarness *h, guint index, GstTpuStatus status)
{
  g_autoptr (GstBuffer) frame = gst_harness_pull (h);
  GstTpuInference other;

  fail_unless (frame != NULL, "frame %u never came", index);
  fail_unless_equals_uint64 (GST_BUFFER_PTS (frame), index * FRAME_TIME);
  fail_unless (get_inference (frame, 0).status == status, "frame %u has status %d, not %d", index,
               get_inference (frame, 0).status, status);
  fail_unless_equals_uint64 (get_inference (frame, 0).pts, index * FRAME_TIME);
  fail_if (gst_tpu_meta_get_inference (gst_buffer_get_tpu_meta (frame), 1, &other));
}

void
assert_box (GstBuffer *buffer, gfloat x, gfloat y, gfloat width, gfloat height, gfloat tolerance)
{
  const GstTpuMeta *meta = gst_buffer_get_tpu_meta (buffer);
  gfloat left, top, got_width, got_height;

  fail_unless_equals_int (gst_tpu_meta_get_n_objects (meta), 1);
  gst_tpu_object_get_box (gst_tpu_meta_get_object (meta, 0), &left, &top, &got_width, &got_height);
  assert_near (left, x, tolerance);
  assert_near (top, y, tolerance);
  assert_near (left + got_width, x + width, tolerance);
  assert_near (top + got_height, y + height, tolerance);
}

JsonNode *
parse_json (const gchar *text)
{
  g_autoptr (GError) error = NULL;
  JsonNode *root = json_from_string (text, &error);

  fail_unless (root != NULL, "not JSON: %s", text);
  return root;
}

JsonNode *
json_at (JsonNode *root, const gchar *path)
{
  g_auto (GStrv) steps = g_strsplit (path, "/", 0);

  for (gchar **step = steps; *step; step++) {
    root = JSON_NODE_HOLDS_ARRAY (root)
               ? json_array_get_element (json_node_get_array (root),
                                         g_ascii_strtoull (*step, NULL, 10))
               : json_object_get_member (json_node_get_object (root), *step);
    fail_unless (root != NULL, "there is no %s", path);
  }
  return root;
}
