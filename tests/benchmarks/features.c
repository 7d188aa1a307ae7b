/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* bench-features ROUNDS: the rows of features.py for the C interface. The peer does the same with
 * GStreamer's own meta for regions. */

#include "tpu-bench-report.h"

#include <gst/tpu/tpu.h>
#include <gst/video/video.h>
#include <time.h>

typedef struct {
  GstCaps *caps;
  GstBuffer *empty, *ours, *theirs;
  guint count;
} Scene;

/* Returns: the sum of all boxes' x, which both contenders must agree on; or 0 */
typedef gdouble (*Work) (const Scene *scene);

static GstBuffer *
add_objects (const Scene *scene)
{
  GstBuffer *buffer = gst_buffer_copy (scene->empty);
  g_autoptr (GstTpuEditor) editor = gst_tpu_editor_new (buffer, scene->caps, "app", NULL);

  for (guint i = 0; i < scene->count; i++)
    gst_tpu_editor_add_object (editor, "car", 2, 0.9f, i, 10, 40, 30, NULL);
  gst_tpu_editor_apply (editor, buffer, NULL);
  return buffer;
}

static GstBuffer *
add_regions (const Scene *scene)
{
  GstBuffer *buffer = gst_buffer_copy (scene->empty);

  for (guint i = 0; i < scene->count; i++)
    gst_video_region_of_interest_meta_add_param (
        gst_buffer_add_video_region_of_interest_meta (buffer, "car", i, 10, 40, 30),
        gst_structure_new ("detection", "confidence", G_TYPE_DOUBLE, 0.9, "label_id", G_TYPE_INT, 2,
                           "x_min", G_TYPE_DOUBLE, i / 640.0, "x_max", G_TYPE_DOUBLE,
                           (i + 40) / 640.0, "y_min", G_TYPE_DOUBLE, 10 / 480.0, "y_max",
                           G_TYPE_DOUBLE, 40 / 480.0, NULL));
  return buffer;
}

static gdouble
drop (GstBuffer *buffer)
{
  gst_buffer_unref (buffer);
  return 0;
}

static gdouble
write_ours (const Scene *scene)
{
  return drop (add_objects (scene));
}

static gdouble
write_theirs (const Scene *scene)
{
  return drop (add_regions (scene));
}

static gdouble
copy_ours (const Scene *scene)
{
  return drop (gst_buffer_copy (scene->ours));
}

static gdouble
copy_theirs (const Scene *scene)
{
  return drop (gst_buffer_copy (scene->theirs));
}

static gdouble
read_ours (const Scene *scene)
{
  const GstTpuMeta *meta = gst_buffer_get_tpu_meta (scene->ours);
  const GstTpuObject *object;
  gdouble sum = 0;

  for (guint i = 0; (object = gst_tpu_meta_get_object (meta, i)); i++) {
    const GstTpuClass *what = gst_tpu_object_get_class (object);
    gfloat x, y, width, height;

    gst_tpu_object_get_box (object, &x, &y, &width, &height);
    if (gst_tpu_class_get_score (what) > 0.5f && gst_tpu_class_get_label (what))
      sum += x;
  }
  return sum;
}

static gdouble
read_theirs (const Scene *scene)
{
  gpointer state = NULL;
  gdouble sum = 0, score;
  GstMeta *meta;

  while ((meta = gst_buffer_iterate_meta_filtered (scene->theirs, &state,
                                                   GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE))) {
    GstVideoRegionOfInterestMeta *region = (GstVideoRegionOfInterestMeta *) meta;

    if (gst_structure_get_double (gst_video_region_of_interest_meta_get_param (region, "detection"),
                                  "confidence", &score) &&
        score > 0.5 && g_quark_to_string (region->roi_type))
      sum += region->x;
  }
  return sum;
}

/* Returns: microseconds of CPU time */
static gdouble
measure (Work work, const Scene *scene)
{
  guint repeats = 20000 / scene->count;
  clock_t start = clock ();

  for (guint i = 0; i < repeats; i++)
    work (scene);
  return (gdouble) (clock () - start) * G_USEC_PER_SEC / CLOCKS_PER_SEC / repeats;
}

static void
compare (const gchar *what, Work ours, Work theirs, const Scene *scene, guint rounds)
{
  g_autofree gchar *figure = g_strdup_printf ("C: %s %u objects", what, scene->count);
  g_autofree gdouble *times = g_new (gdouble, 2 * (gsize) rounds);

  if (ours (scene) != theirs (scene))
    g_error ("The results differ: %s", figure);
  for (guint i = 0; i < rounds; i++) {
    times[i] = measure (ours, scene);
    times[rounds + i] = measure (theirs, scene);
  }
  tpu_bench_report (&(TpuBenchRow){ figure, "gst-tpu", "µs", times, .n_samples = rounds });
  tpu_bench_report (
      &(TpuBenchRow){ figure, "region metas", "µs", times + rounds, .n_samples = rounds });
}

int
main (int argc, char **argv)
{
  guint rounds;

  gst_init (&argc, &argv);
  if (argc != 2)
    return 2;
  rounds = g_ascii_strtoull (argv[1], NULL, 10);
  for (guint count = 3; count <= 300; count *= 100) {
    g_autoptr (GstCaps) caps =
        gst_caps_from_string ("video/x-raw,format=GRAY8,width=640,height=480");
    g_autoptr (GstBuffer) empty = gst_buffer_new_allocate (NULL, (gsize) 640 * 480, NULL);
    Scene scene = { caps, empty, .count = count };
    g_autoptr (GstBuffer) ours = add_objects (&scene), theirs = add_regions (&scene);

    scene.ours = ours;
    scene.theirs = theirs;
    compare ("reading", read_ours, read_theirs, &scene, rounds);
    compare ("adding", write_ours, write_theirs, &scene, rounds);
    compare ("copying a buffer with", copy_ours, copy_theirs, &scene, rounds);
  }
  return 0;
}
