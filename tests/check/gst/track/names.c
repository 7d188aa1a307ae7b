/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* How long labels, texts and the names of zones last. */

#include "gst/tpu-test-element.h"
#include "support/tpu-test-allocations.h"

#include "gst/tpu/gsttpu-private.h"

/* Past the limits on what is kept, which are 4096 each. */
#define WARM_UP 5000
#define MEASURED 2000
/* One name kept for each frame would take more than twice this. */
#define SLACK (MEASURED * 16)

static gchar *
make_name (const gchar *kind, guint index)
{
  return g_strdup_printf ("%s-%040u", kind, index);
}

/* Returns: (transfer full): frame @index after the tracker. Its object has a label, a class, a text
 * and values that no other frame's has, and stands in a zone with a new name. */
static GstBuffer *
track_new_names (GstHarness *h, guint index)
{
  const gchar *model = g_intern_static_string ("app");
  g_autofree gchar *label = make_name ("label", index), *zone = make_name ("zone", index);
  g_autofree gchar *zones = g_strdup_printf ("%s: 0,0,8,8", zone);
  g_autoptr (TpuResults) results = tpu_results_new (8, 8);
  TpuObject object = { .what = tpu_class_new (model, -1, label, 1), .box = { 2, 2, 4, 4 } };
  GstBuffer *frame = small_frame_new (index);

  tpu_attributes_add_class (&object.attributes, &object.what);
  tpu_attributes_add (&object.attributes, tpu_attribute_new_text (model, label, 1));
  tpu_attributes_add (&object.attributes,
                      tpu_attribute_new_values (model, label, &(gfloat){ 1 }, 1));
  tpu_results_add_object (results, &object);
  tpu_buffer_add_results (frame, results);
  g_object_set (find_element (h, "tputrack"), "zones", zones, NULL);
  return gst_harness_push_and_pull (h, frame);
}

GST_START_TEST (test_names_that_never_repeat_do_not_grow_the_process)
{
  g_autoptr (GstHarness) h = harness_new ("tputrack ! tpumeta location=/dev/null", SMALL_CAPS);
  gssize before = 0, growth;

  for (guint i = 0; i < WARM_UP + MEASURED; i++) {
    g_autoptr (GstBuffer) frame = track_new_names (h, i);

    if (i == WARM_UP)
      before = count_heap ();
    if (i + 1 < WARM_UP + MEASURED)
      continue;
    fail_unless_equals_int (((TpuCount *) tpu_buffer_get_results (frame)->counts->data)->inside, 1);
    fail_unless_equals_string (
        g_quark_to_string (gst_buffer_get_video_region_of_interest_meta (frame)->roi_type), "app");
  }
  growth = (gssize) count_heap () - before;
  fail_unless (growth < SLACK, "%zd more bytes are in use", growth);
}
GST_END_TEST;

GST_START_TEST (test_the_strings_of_the_getters_outlive_the_buffer_and_the_element)
{
  g_autofree gchar *label = make_name ("label", 0), *zone = make_name ("zone", 0);
  GstHarness *h = harness_new ("tputrack", SMALL_CAPS);
  GstBuffer *frame = track_new_names (h, 0);
  const GstTpuMeta *meta = gst_buffer_get_tpu_meta (frame);
  const GstTpuObject *object = gst_tpu_meta_get_object (meta, 0);
  const gchar *got_label = gst_tpu_class_get_label (gst_tpu_object_get_class (object));
  const gchar *got_zone = gst_tpu_object_get_zone (object, 0);
  GstTpuEvent entry;
  GstTpuCount count;

  fail_unless (gst_tpu_meta_get_event (meta, 1, &entry) &&
               gst_tpu_meta_get_count (meta, 0, &count));
  gst_buffer_unref (frame);
  gst_harness_teardown (h);

  /* A string that was freed could still read the same, so the addresses are compared. */
  fail_unless (got_label == g_intern_string (label));
  fail_unless (got_zone == g_intern_string (zone));
  fail_unless (entry.name == got_zone && count.name == got_zone);
}
GST_END_TEST;

TEST_SUITE (names, test_names_that_never_repeat_do_not_grow_the_process,
            test_the_strings_of_the_getters_outlive_the_buffer_and_the_element)
