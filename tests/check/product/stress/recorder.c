/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tpurecord under stress, encoding frames that keep changing their format and shape, and with a
 * disk that comes and goes. Every file that an event names is finished, and each on the disk is
 * whole. */

#include "tpu-test-ledger.h"
#include "tpu-test-spot.h"
#include "tpu-test-stress.h"

typedef enum {
  KIND_FILE,
  KIND_CAMERA,
  KIND_OUTAGES, /* loses its disk at times */
  N_KINDS,
} Kind;

static const Property properties[] = {
  { "tpuinfer", "model", "spot|spot-batch", NEEDED },
  { "tpuinfer", "input-size", "64x64", NEEDED },
  { "tpuinfer", "interval", "1|2", 0 },
  { "tpuinfer", "max-latency", "-1|0", 0 },
  { "tputrack", "lines", "|middle: 50%,0 50%,100%", 0 },
  { "tputrack", "max-age", "20000000|1000000000", 0 },
  { "tpuoverlay", "hide", "|all", 0 },
  { "tpuoverlay", "show-labels", "false", NEEDED },
  { "tpurecord", "encoder", "jpegenc|jpegenc|x264enc speed-preset=ultrafast threads=1", NEEDED },
  { "tpurecord", "events", "appear|appear,cross,end", 0 },
  { "tpurecord", "pre-roll", "0|50000000", 0 },
  { "tpurecord", "post-roll", "0|50000000", 0 },
  { "tpurecord", "stream-id", "one|another", 0 },
  { "tpurecord", "keep-bytes", "10000", NEEDED | 1 << KIND_FILE | 1 << KIND_OUTAGES },
  { 0 },
};

static Line *
make_line (guint kind)
{
  Line *line = line_new (test_camera_new (&spots, kind == KIND_CAMERA, 0, dice_new ()),
                         "tpuinfer tputrack tpuoverlay tpurecord tpumeta");

  ledger_open (get_element (line->pipeline, "tpurecord"));
  return line;
}

/* The video goes on while nothing can be written. */
static void
lose_disk (Stress *stress)
{
  Line *line = stress->lines[KIND_OUTAGES];
  GstElement *recorder = get_element (line->pipeline, "tpurecord");

  line_settle (line);
  for (guint i = 0; i < 4; i++) {
    test_camera_request (line->camera, roll (24));
    ledger_set_outage (recorder, i % 2 == 0);
    line_settle (line);
  }
}

GST_START_TEST (test_every_recording_is_accounted_for_whatever_happens)
{
  Stress stress = { N_KINDS, N_KINDS, properties, .make_line = make_line, .interlude = lose_disk };
  LedgerTotals totals;

  write_spot_models ();
  stress_run (&stress, 100);

  totals = ledger_get_totals ();
  g_print ("%u snapshots, %u clips, %u failed, %u deleted\n", totals.snapshots, totals.clips,
           totals.failed, totals.deleted);
  fail_unless (totals.snapshots > 0 && totals.clips > 0);
}
GST_END_TEST;

TEST_SUITE (recorder, test_every_recording_is_accounted_for_whatever_happens);
