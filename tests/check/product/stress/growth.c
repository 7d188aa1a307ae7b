/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Two streams run for a long time, and use no more at the end. TEST_SOAK_FRAMES asks for more. */

#include "support/tpu-test-allocations.h"
#include "tpu-test-chance.h"
#include "tpu-test-spot.h"
#include "tpu-test-tags.h"

#define N_ROUNDS 10
/* Pools and windows still grow a little whenever threads overlap in a new way. */
#define HEAP_SLACK (100 * 1024)
/* Two pools that pack padded frames, which come and go with the caps. */
#define DESCRIPTOR_SLACK 4

typedef struct {
  gsize heap;
  guint threads, descriptors;
} Usage;

/* Returns: what the process uses after @count more frames of each of the two @lines */
static Usage
soak (Line *const *lines, guint count)
{
  Usage usage;

  for (guint i = 0; i < 2; i++)
    test_camera_request (lines[i]->camera, count - 1);
  for (guint i = 0; i < 2; i++)
    line_settle (lines[i]);
  usage = (Usage){ count_heap (), test_count_entries ("/proc/self/task"),
                   test_count_entries ("/proc/self/fd") };
  g_print ("after %" G_GUINT64_FORMAT " frames: %" G_GSIZE_FORMAT
           " bytes, %u threads, %u descriptors\n",
           lines_get_totals ().frames, usage.heap, usage.threads, usage.descriptors);
  return usage;
}

/* Frees the two @lines, whose pools and windows are full after @warm_up frames of each. */
static void
assert_flat (Line *const *lines, guint warm_up, guint usual_frames)
{
  guint64 n_frames = get_setting ("TEST_SOAK_FRAMES", usual_frames);
  Usage warm;

  for (guint i = 0; i < 2; i++) {
    g_object_set (get_element (lines[i]->pipeline, "tputrack"), "lines", "middle: 50%,0 50%,100%",
                  "max-age", (gint64) (100 * GST_MSECOND), NULL);
    line_set_state (lines[i], GST_STATE_PLAYING);
  }
  warm = soak (lines, warm_up);
  for (guint round = 0; round < N_ROUNDS; round++) {
    Usage now = soak (lines, n_frames / 2 / N_ROUNDS);

    fail_unless (now.heap <= warm.heap + HEAP_SLACK && now.threads <= warm.threads &&
                 now.descriptors <= warm.descriptors + DESCRIPTOR_SLACK);
  }
  fail_unless (lines_get_totals ().tracked > 0);
  for (guint i = 0; i < 2; i++)
    line_free (lines[i]);
  lines_wait_for_free ();
}

GST_START_TEST (test_memory_threads_and_descriptors_stay_flat)
{
  static const gchar elements[] = "tpuconvert tpuinfer tputrack tpumeta";
  Line *lines[2];

  write_model ("boxes", "boxes batch", NULL);
  mock_allow (FAILING_TAG, TRUE);
  lines[0] = line_new (test_camera_new (&tags, FALSE, 0, NULL), elements);
  lines[1] = line_new (test_camera_new (&tags, TRUE, 6, g_rand_new_with_seed (1)), elements);
  gst_util_set_object_arg (G_OBJECT (get_element (lines[0]->pipeline, "tpuconvert")), "regions",
                           "tiles");
  g_object_set (get_element (lines[0]->pipeline, "tpuconvert"), "tiles", "2x1", NULL);
  /* Copies of the camera's frames, whose size changes, would outweigh a small leak. */
  g_object_set (lines[1]->infer, "max-frames", 4, NULL);
  for (guint i = 0; i < 2; i++) {
    g_object_set (lines[i]->infer, "model", "boxes", "instances", 2, "batch-size", 2, NULL);
    watch_tags (lines[i], i == 0);
  }
  assert_flat (lines, 1500, 10000);
}
GST_END_TEST;

GST_START_TEST (test_a_cascade_that_draws_and_hides_stays_flat)
{
  static const Property properties[] = {
    { "tpuinfer", "model", "spot", NEEDED },
    { "tpuinfer", "input-size", "32x32", NEEDED },
    { "tpuinfer", "interval", "2", NEEDED },
    { "tpuinfer", "mode", "sync", NEEDED },
    { "tpuconvert", "regions", "objects", NEEDED },
    { "tpuinfer2", "model", "colour-batch", NEEDED },
    { "tpuinfer2", "mode", "sync", NEEDED },
    { "tpuoverlay", "hide", "red", NEEDED },
    /* Labels are kept for a while, and that store would outweigh a small leak. */
    { "tpuoverlay", "show-labels", "false", NEEDED },
    { "tpuoverlay", "show-ids", "false", NEEDED },
    { "tpuoverlay", "show-counts", "false", NEEDED },
    { 0 },
  };
  TestSubject small = spots;
  Line *lines[2];

  small.most_side = 40;
  write_spot_models ();
  /* A second stage remembers a track for two minutes, so both cameras need their jumps in time. */
  for (guint i = 0; i < 2; i++) {
    lines[i] = line_new (test_camera_new (&small, FALSE, 0, g_rand_new_with_seed (i)),
                         "tpuinfer tputrack tpuconvert tpuinfer2 tpuoverlay tpumeta");
    choose_properties (lines[i]->pipeline, 0, properties);
  }
  assert_flat (lines, 550, 800);
}
GST_END_TEST;

TEST_SUITE (growth, test_memory_threads_and_descriptors_stay_flat,
            test_a_cascade_that_draws_and_hides_stays_flat);
