/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Runs the tracker, with its default settings, over detections on standard input:
 *
 *   bench-tracking WIDTH HEIGHT FRAME_NS [ZONES LINES]
 *
 * Each input line is a frame: "-" if it was skipped, else X Y WIDTH HEIGHT SCORE for each object.
 * Each output line has the CPU nanoseconds of the frame, then X Y WIDTH HEIGHT TRACK for each
 * object that has a track. */

#include "track/tpu-tracker.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static TpuResults *
read_frame (const gchar *line, guint width, guint height)
{
  TpuResults *results = tpu_results_new (width, height);
  TpuInference inference = { .model = "detector",
                             .status = *line == '-' ? TPU_STATUS_SKIPPED : TPU_STATUS_DONE };
  TpuObject object = { .what.model = inference.model };
  TpuBox *box = &object.box;
  gfloat *fields[] = { &box->x, &box->y, &box->width, &box->height, &object.what.score };

  g_array_append_val (results->inferences, inference);
  for (guint i = 0;; i = (i + 1) % G_N_ELEMENTS (fields)) {
    gchar *end;

    *fields[i] = g_ascii_strtod (line, &end);
    if (end == line)
      return results;
    if (i == G_N_ELEMENTS (fields) - 1)
      tpu_results_add_object (results, &object);
    line = end;
  }
}

static gint64
get_time (void)
{
  struct timespec time;

  clock_gettime (CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * G_GINT64_CONSTANT (1000000000) + time.tv_nsec;
}

int
main (int argc, char **argv)
{
  g_autoptr (TpuTracker) tracker = tpu_tracker_new ();
  g_autoptr (TpuZones) zones = argc == 6 ? tpu_zones_parse (argv[4], NULL) : NULL;
  g_autoptr (TpuZones) lines = argc == 6 ? tpu_zones_parse_lines (argv[5], NULL) : NULL;
  TpuTrackSettings settings = TPU_TRACK_DEFAULTS;
  gchar *line = NULL;
  gsize room = 0;
  gint64 frame_time;

  if (argc != 4 && !(zones && lines)) {
    g_printerr ("Usage: %s WIDTH HEIGHT FRAME_NS [ZONES LINES]\n", argv[0]);
    return 2;
  }
  settings.zones = zones;
  settings.lines = lines;
  frame_time = g_ascii_strtoll (argv[3], NULL, 10);
  for (guint64 pts = 0; getline (&line, &room, stdin) > 0; pts += frame_time) {
    g_autoptr (TpuResults) results = read_frame (line, g_ascii_strtoull (argv[1], NULL, 10),
                                                 g_ascii_strtoull (argv[2], NULL, 10));
    gint64 start = get_time ();

    tpu_tracker_update (tracker, &settings, results, pts, frame_time);
    printf ("%" G_GINT64_FORMAT, get_time () - start);
    for (guint i = 0; i < results->objects->len; i++) {
      const TpuObject *object = &g_array_index (results->objects, TpuObject, i);

      if (object->track)
        printf (" %g %g %g %g %" G_GUINT64_FORMAT, object->box.x, object->box.y, object->box.width,
                object->box.height, object->track);
    }
    putchar ('\n');
  }
  free (line);
  return 0;
}
