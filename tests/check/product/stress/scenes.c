/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A detector, a second stage on its objects and the overlay, under stress. The frames keep changing
 * their format and shape, so the detector keeps changing its size. Whatever happens, a box is on
 * its own frame's spot, a class is that spot's colour, and what is to be hidden is hidden. */

#include "gst/tpu/gsttpu-private.h"
#include "support/tpu-test-attributes.h"
#include "tpu-test-hiding.h"
#include "tpu-test-spot.h"
#include "tpu-test-stress.h"

typedef enum {
  KIND_FILE,    /* has every frame inferred by both stages */
  KIND_CAMERA,  /* is live */
  KIND_TRACKED, /* has the tracker before the second stage, which then reuses its classes */
  KIND_ANY,     /* may look at parts of the frame only, and have a detector as its second stage */
  N_KINDS,
} Kind;

#define NOT_FILE (1 << KIND_FILE)
#define NOT_ANY (1 << KIND_ANY)
#define ONLY_ANY (NOT_ANY - 1)

static const Property properties[] = {
  { "tpuconvert", "regions", "frame|frame|tiles", 0 },
  { "tpuconvert", "regions", "motion|zones", ONLY_ANY },
  { "tpuconvert", "tiles", "2x1|1x2", NEEDED },
  { "tpuconvert", "zones", "a: 0,0,70%,100%|a: 0,0,100%,50%", ONLY_ANY | NEEDED },
  { "tpuconvert", "fit", "auto|auto|stretch", 0 },
  { "tpuconvert", "fit", "crop", ONLY_ANY },
  { "tpuconvert", "video-direction", "identity|90r|180|horiz", 0 },
  { "tpuinfer", "model", "spot|spot-batch", NEEDED },
  { "tpuinfer", "input-size", "auto|auto|model|64x64|96x64", 0 },
  { "tpuinfer", "input-size", "auto", 0 },
  { "tpuinfer", "device", "cpu|cpu|mock:0", 0 },
  { "tpuinfer", "priority", "0|1", 0 },
  { "tpuinfer", "batch-size", "1|2", 0 },
  { "tpuinfer", "interval", "1|1|2", NOT_FILE },
  { "tpuinfer", "max-rate", "0|0|70", NOT_FILE },
  { "tpuinfer", "max-latency", "-1|-1|0|2000000", NOT_FILE },
  { "tpuinfer", "when-busy", "auto|wait|skip", NOT_FILE },
  { "tpuconvert2", "regions", "objects", NEEDED },
  { "tpuconvert2", "warp", "auto|face|none", NEEDED },
  { "tpuconvert2", "margin", "0|0.25", 0 },
  { "tpuconvert2", "refresh-interval", "-1|0|20000000", 0 },
  { "tpuinfer2", "model", "colour|colour-batch", NEEDED },
  { "tpuinfer2", "model", "spot", ONLY_ANY },
  { "tpuinfer2", "batch-size", "1|4", 0 },
  { "tpuinfer2", "max-rate", "0|0|70", NOT_FILE },
  { "tpuinfer2", "max-latency", "-1|-1|0", NOT_FILE },
  { "tputrack", "zones", "|left: 0,0,50%,100%", 0 },
  { "tputrack", "lines", "|middle: 50%,0 50%,100%", 0 },
  { "tpuoverlay", "hide", "|all|spot|0", NEEDED },
  { "tpuoverlay", "hide", "|red,green,blue", NOT_ANY },
  { "tpuoverlay", "hide-areas", "|" HIDDEN_AREA "|" HIDDEN_AREA "; b: 0,0 30%,0 0,30%", 0 },
  { "tpuoverlay", "hide-method", "blur|pixelate", 0 },
  { "tpuoverlay", "hold", "-1|0|20000000", 0 },
  { "tpuoverlay", "font", "Sans|Serif 6", 0 },
  { "tpuoverlay", "show-boxes", "true|false", 0 },
  { "tpuoverlay", "show-labels", "true|false|false", 0 },
  { "tpuoverlay", "show-keypoints", "true|false", 0 },
  { "tpuoverlay", "show-trails", "true|false", 0 },
  { "tpuoverlay", "show-zones", "true|false", 0 },
  { "tpuoverlay", "show-timing", "true|false|false|false", 0 },
  { 0 },
};

/* Atomic. They show that the checks below had something to check. */
static gint n_boxes, n_colours, n_resized;

static gboolean
is_late (const GstTpuObject *object)
{
  return ((const TpuObject *) object)->is_late;
}

/* No setting above has a size that is taller than it is wide, or as flat as this. */
static void
count_resized (GstBuffer *frame)
{
  const GArray *inferences = tpu_buffer_get_results (frame)->inferences;
  const TpuInference *own = &g_array_index (inferences, TpuInference, inferences->len - 1);

  g_atomic_int_add (&n_resized, own->input_width < own->input_height || own->input_height == 32);
}

static GstPadProbeReturn
check_boxes (GstPad *pad, GstPadProbeInfo *info, gpointer kind)
{
  const GstTpuMeta *meta = gst_buffer_get_tpu_meta (info->data);
  const GstTpuStatus status = get_own_inference (info->data).status;
  const Spot spot = spot_recall (info->data);
  const GstTpuObject *object;
  gboolean is_found = FALSE;

  g_assert_false (GPOINTER_TO_UINT (kind) == KIND_FILE && status == GST_TPU_STATUS_SKIPPED);
  for (guint i = 0; (object = gst_tpu_meta_get_object (meta, i)); i++) {
    if (!is_late (object))
      is_found |= spot_check_object (&spot, object);
  }
  g_assert_cmpint (is_found, ==, spot.is_there && status == GST_TPU_STATUS_DONE);
  g_atomic_int_add (&n_boxes, is_found);
  count_resized (info->data);
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn
check_colours (GstPad *pad, GstPadProbeInfo *info, gpointer kind)
{
  const GstTpuMeta *meta = gst_buffer_get_tpu_meta (info->data);
  const GstTpuStatus status = get_own_inference (info->data).status;
  const gboolean is_due = status == GST_TPU_STATUS_DONE || (status == GST_TPU_STATUS_SKIPPED &&
                                                            GPOINTER_TO_UINT (kind) == KIND_FILE);
  const GstVideoInfo video = get_video_info (pad);
  const Spot spot = spot_recall (info->data);
  const GstTpuObject *object;

  for (guint i = 0; (object = gst_tpu_meta_get_object (meta, i)); i++) {
    const TpuClass *colour = class_of ((const TpuObject *) object, 0);

    if (is_late (object) || !is_due) {
      g_assert_null (colour);
    } else if (spot_check_object (&spot, object) && !GST_VIDEO_INFO_IS_GRAY (&video)) {
      g_assert (colour != NULL);
      g_assert_cmpint (colour->index, ==, spot.colour);
      g_atomic_int_inc (&n_colours);
    }
  }
  return GST_PAD_PROBE_OK;
}

static void
add_check (GstElement *element, GstPadProbeCallback check, guint kind)
{
  gst_pad_add_probe (element->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, check,
                     GUINT_TO_POINTER (kind), NULL);
}

static Line *
make_line (guint kind)
{
  gboolean is_live = kind == KIND_CAMERA || (kind != KIND_FILE && roll (2));
  guint pool_size = roll (2) ? 4 + roll (4) : 0;
  Line *line =
      line_new (test_camera_new (&spots, is_live, pool_size, dice_new ()),
                kind == KIND_TRACKED
                    ? "tpuconvert tpuinfer tputrack tpuconvert2 tpuinfer2 tpuoverlay tpumeta"
                    : "tpuconvert tpuinfer tpuconvert2 tpuinfer2 tputrack tpuoverlay tpumeta");

  if (kind != KIND_ANY)
    add_check (line->infer, check_boxes, kind);
  if (kind == KIND_FILE || kind == KIND_CAMERA)
    add_check (get_element (line->pipeline, "tpuinfer2"), check_colours, kind);
  watch_hiding (get_element (line->pipeline, "tpuoverlay"));
  return line;
}

static gboolean
has_checked_all (void)
{
  const HidingTotals hidden = get_hiding_totals ();

  g_print ("%d boxes, %d colours, %d resized; %d spots hidden, %d sparingly, %d areas; %d drawn\n",
           n_boxes, n_colours, n_resized, hidden.spots, hidden.sparing, hidden.areas, hidden.drawn);
  return n_boxes > 0 && n_colours > 0 && n_resized > 0 && hidden.spots > 0 && hidden.sparing > 0 &&
         hidden.areas > 0 && hidden.drawn > 0;
}

GST_START_TEST (test_results_are_right_and_the_hidden_stays_hidden_whatever_happens)
{
  Stress stress = { 8, N_KINDS, properties, .make_line = make_line };
  guint n_runs = 0;

  write_spot_models ();
  /* A run may lack some case by chance. */
  do {
    fail_unless (n_runs++ < 5);
    stress_run (&stress, 200);
  } while (!has_checked_all ());
}
GST_END_TEST;

TEST_SUITE (scenes, test_results_are_right_and_the_hidden_stays_hidden_whatever_happens);
