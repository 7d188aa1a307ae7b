/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-test-views.h"
#include "support/tpu-test-attributes.h"

GstBuffer *
view_frame_new (void)
{
  return box_frame_new (VIEW_CAPS, 0, 0, 0, 0);
}

TpuObject *
add_object (TpuResults *results, const gchar *label, TpuBox box)
{
  TpuObject object = { .what = { g_intern_string ("m"), 3, g_intern_string (label), 0.75f, NULL },
                       .box = box };

  tpu_results_add_object (results, &object);
  return &g_array_index (results->objects, TpuObject, object.id);
}

void
add_class (TpuObject *object, const gchar *label, gfloat score)
{
  TpuClass what = { g_intern_string ("second"), 1, g_intern_string (label), score, NULL };

  tpu_attributes_add_class (&object->attributes, &what);
}

void
attach_object (GstBuffer *frame, const gchar *label, TpuBox box)
{
  g_autoptr (TpuResults) results = tpu_results_new (200, 100);

  add_object (results, label, box);
  tpu_buffer_add_results (frame, results);
}

TpuResults *
collect (GstBuffer *frame, guint width, guint height)
{
  GstVideoInfo info;

  gst_video_info_set_format (&info, GST_VIDEO_FORMAT_RGBx, width, height);
  return tpu_buffer_collect_results (frame, &info);
}

GstBuffer *
pass_through (const gchar *line, GstBuffer *frame)
{
  g_autofree gchar *whole = g_strconcat (line, " ! identity", NULL);
  g_autoptr (GstHarness) h = harness_new (whole, VIEW_CAPS);

  return gst_buffer_make_writable (gst_harness_push_and_pull (h, frame));
}

gboolean
skips_leaking (const gchar *element)
{
#ifdef __SANITIZE_ADDRESS__
  g_autofree gchar *reason = g_strdup_printf ("upstream's %s leaks", element);

  test_skip (reason);
  return TRUE;
#else
  return FALSE;
#endif
}

void
forgive_live_objects (void)
{
  g_autolist (GstTracer) tracers = gst_tracing_get_active_tracers ();
  g_autoptr (GstStructure) report = NULL;
  const GValue *list;

  g_signal_emit_by_name (tracers->data, "get-live-objects", &report);
  list = gst_structure_get_value (report, "live-objects-list");
  for (guint i = 0; i < gst_value_list_get_size (list); i++) {
    const GValue *object = gst_structure_get_value (
        gst_value_get_structure (gst_value_list_get_value (list, i)), "object");

    /* The report will drop a reference that it never took. */
    if (G_VALUE_HOLDS_OBJECT (object))
      g_object_ref (g_value_get_object (object));
    else
      GST_MINI_OBJECT_FLAG_SET (gst_mini_object_ref (g_value_get_boxed (object)),
                                GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  }
}

void
assert_objects (const TpuResults *results, const gchar *want)
{
  g_autoptr (GString) text = g_string_new (NULL);

  for (guint i = 0; i < results->objects->len; i++) {
    const TpuObject *object = &g_array_index (results->objects, TpuObject, i);

    g_string_append_printf (text, "%s%s %g,%g %gx%g", i ? "; " : "",
                            object->what.label ? object->what.label : "?", object->box.x,
                            object->box.y, object->box.width, object->box.height);
    if (object->has_parent)
      g_string_append_printf (text, " in %u", object->parent);
    if (object->track)
      g_string_append_printf (text, " track %" G_GUINT64_FORMAT, object->track);
    for (guint c = 0; c < count_of (object, CLASSES); c++)
      g_string_append_printf (text, " +%s", class_of (object, c)->label);
  }
  fail_unless_equals_string (text->str, want);
}

void
assert_regions (GstBuffer *frame, const gchar *want)
{
  g_autoptr (GString) text = g_string_new (NULL);
  GstVideoRegionOfInterestMeta *meta;
  gpointer state = NULL;

  while ((meta = (GstVideoRegionOfInterestMeta *) gst_buffer_iterate_meta_filtered (
              frame, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE))) {
    g_string_append_printf (text, "%s%d %s %d,%d %ux%u", text->len ? "; " : "", meta->id,
                            g_quark_to_string (meta->roi_type), (gint) meta->x, (gint) meta->y,
                            meta->w, meta->h);
    if (meta->parent_id > 0 || (meta->parent_id == 0 && meta->params && meta->id != 0))
      g_string_append_printf (text, " in %d", meta->parent_id);
  }
  fail_unless_equals_string (text->str, want);
}
