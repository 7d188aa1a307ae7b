/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Many streams that share their models, under stress, and with a back end that hangs at times. */

#include "tpu-test-stress.h"
#include "tpu-test-tags.h"

typedef enum {
  KIND_FILE,   /* has every frame inferred */
  KIND_CAMERA, /* is live, has a small pool, and must never stall */
  KIND_ANY,
  N_KINDS,
} Kind;

static const Property properties[] = {
  { "tpuconvert", "regions", "frame|frame|tiles", 0 },
  { "tpuconvert", "regions", "objects|motion|zones", 1 << KIND_FILE },
  { "tpuconvert", "tiles", "2x1|2x2", 0 },
  { "tpuconvert", "zones", "a: 0,0,50%,50%|a: 0,0,50%,100%; b: 50%,0 100%,0 100%,100%", NEEDED },
  /* Without a fit a narrow crop gets bars, and the mock would read those. */
  { "tpuconvert", "fit", "stretch|crop", NEEDED },
  { "tpuconvert", "video-direction", "identity|90r|180", 0 },
  { "tpuinfer", "model", "scores|scores-batch|boxes|boxes-batch", NEEDED },
  { "tpuinfer", "device", "cpu|cpu|mock:0|cpu,mock:1", 0 },
  { "tpuinfer", "instances", "1|2", 0 },
  { "tpuinfer", "priority", "0|0|1|2", 0 },
  { "tpuinfer", "batch-size", "1|2|4", 0 },
  { "tpuinfer", "threshold", "-1|0.7", 0 },
  { "tpuinfer", "attach-tensors", "true|true|false", 0 },
  { "tpuinfer", "interval", "0|1|1|3", 1 << KIND_FILE },
  { "tpuinfer", "max-rate", "0|0|0.5|70", 1 << KIND_FILE },
  { "tpuinfer", "max-latency", "-1|0|1000000|20000000", 1 << KIND_FILE },
  { "tpuinfer", "mode", "sync|async|async", 1 << KIND_CAMERA },
  { "tpuinfer", "when-busy", "auto|wait|skip", 1 << KIND_FILE | 1 << KIND_CAMERA },
  { "tputrack", "zones", "|left: 0,0,50%,100%", 0 },
  { "tputrack", "lines", "|middle: 50%,0 50%,100%", 0 },
  { "tputrack", "max-age", "0|1000000000", 0 },
  { "tpumeta", "stream-id", "one|another", 0 },
  { "tpumeta", "post-messages", "true|false", 0 },
  { 0 },
};

static Line *
make_line (guint kind)
{
  gboolean is_live = kind == KIND_CAMERA || (kind == KIND_ANY && roll (2));
  guint pool_size = kind == KIND_CAMERA || roll (2) ? 3 + roll (4) : 0;
  Line *line = line_new (test_camera_new (&tags, is_live, pool_size, dice_new ()),
                         "tpuconvert tpuinfer tputrack tpumeta");

  watch_tags (line, kind == KIND_FILE);
  return line;
}

/* While no run ends, a camera's frames still flow, and nothing that is done to the others waits. */
static void
hang_back_end (Stress *stress)
{
  guint chosen = roll (stress->n_lines / N_KINDS) * N_KINDS + KIND_CAMERA;
  Line *line = stress->lines[chosen];

  line_settle (line);
  mock_hold ();
  stress->is_hung = TRUE;
  test_camera_request (line->camera, 30);
  for (guint i = 0; i < 20; i++)
    stress_take_step (stress, (chosen + 1 + roll (stress->n_lines - 1)) % stress->n_lines);
  test_camera_wait (line->camera);
  stress->is_hung = FALSE;
  mock_allow_all ();
}

GST_START_TEST (test_every_frame_leaves_once_and_in_order_whatever_happens)
{
  Stress stress = { 32, N_KINDS, properties, .make_line = make_line, .interlude = hang_back_end };
  Totals totals;

  write_model ("scores", "", NULL);
  write_model ("scores-batch", "batch", NULL);
  write_model ("boxes", "boxes", NULL);
  write_model ("boxes-batch", "boxes batch", NULL);
  mock_allow (FAILING_TAG, TRUE);
  stress_run (&stress, 600);

  totals = lines_get_totals ();
  fail_unless (totals.tracked > 0 && totals.inferences[GST_TPU_STATUS_DONE] > 0 &&
               totals.inferences[GST_TPU_STATUS_SKIPPED] > 0 &&
               totals.inferences[GST_TPU_STATUS_FAILED] > 0);
}
GST_END_TEST;

TEST_SUITE (streams, test_every_frame_leaves_once_and_in_order_whatever_happens);
