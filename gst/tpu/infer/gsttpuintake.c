/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpuintake.h"

#include "base/tpu-clock.h"
#include "gsttpuinferdebug.h"
#include "infer/tpu-rate.h"

struct _GstTpuIntake {
  GstElement *element;
  TpuChooser *chooser;
  guint64 n_frames;
  TpuRate rate;
  TpuRequest *newest;           /* (nullable): the last request, which the next frame may replace */
  TpuRegionSet *newest_regions; /* (nullable): the regions of that request */
  gint64 gather_deadline;       /* until when that request waits to fill a batch */
};

GstTpuIntake *
gst_tpu_intake_new (GstElement *element)
{
  GstTpuIntake *intake = g_new0 (GstTpuIntake, 1);

  intake->element = element;
  intake->chooser = tpu_chooser_new ();
  return intake;
}

void
gst_tpu_intake_free (GstTpuIntake *intake)
{
  gst_tpu_intake_reset (intake);
  tpu_chooser_free (intake->chooser);
  g_free (intake);
}

void
gst_tpu_intake_start_afresh (GstTpuIntake *intake)
{
  g_clear_pointer (&intake->newest_regions, tpu_region_set_unref);
  tpu_chooser_reset (intake->chooser);
  intake->rate = (TpuRate){ 0 };
}

void
gst_tpu_intake_reset (GstTpuIntake *intake)
{
  intake->n_frames = 0;
  g_clear_pointer (&intake->newest, tpu_request_unref);
  gst_tpu_intake_start_afresh (intake);
}

void
gst_tpu_intake_take_back (GstTpuIntake *intake, const TpuRegionSet *regions)
{
  tpu_chooser_take_back (intake->chooser, regions);
}

/* Whether a new request would take the place of the last one. */
static gboolean
would_replace (GstTpuIntake *intake, TpuVisionModel *model, const GstTpuPacing *pacing)
{
  return pacing->settings.skip && intake->newest &&
         tpu_queue_is_waiting (model->queue, intake->newest);
}

static void
choose_regions (GstTpuIntake *intake, GstTpuEntry *entry, TpuFrame *frame, TpuVisionModel *model,
                const GstTpuPacing *pacing)
{
  gboolean is_due = entry->skip_reason == GST_TPU_SKIP_NONE;

  if (is_due && intake->newest_regions && would_replace (intake, model, pacing))
    gst_tpu_intake_take_back (intake, intake->newest_regions);
  entry->regions = tpu_frame_choose (frame, intake->chooser, model->decoder, is_due);
  if (is_due && entry->regions->regions->len == 0)
    entry->skip_reason = frame->plan.regions->options.mode == TPU_REGIONS_MOTION
                             ? GST_TPU_SKIP_STILL
                             : GST_TPU_SKIP_EMPTY;
}

static void
prepare_results (GstTpuEntry *entry, TpuFrame *frame, TpuVisionModel *model, guint priority)
{
  entry->has_all = frame->known != NULL;
  entry->results = frame->known ? g_steal_pointer (&frame->known)
                                : tpu_results_new (frame->area.width, frame->area.height);
  entry->results->pixel_aspect = frame->pixel_aspect;
  entry->skipped =
      (TpuInference){ .model = tpu_results_find_free_name (frame->earlier, model->name),
                      .labels = tpu_label_set_ref (tpu_decoder_get_labels (model->decoder)),
                      .scope = tpu_frame_get_scope (frame, model->decoder),
                      .priority = priority,
                      .status = TPU_STATUS_SKIPPED,
                      .pts = frame->pts,
                      .created = entry->arrived };
}

/* Takes the frame of @arrival. */
static void
make_request (GstTpuIntake *intake, GstTpuEntry *entry, const GstTpuArrival *arrival,
              TpuVisionModel *model, const GstTpuPacing *pacing)
{
  const GstTpuStreamSettings *settings = &pacing->settings;
  TpuDecodeSettings decode = settings->decode;
  TpuFrame *frame = arrival->frame;
  TpuRequest *request;

  /* A frame that replaces another inherits its deadline, or a batch could wait for ever. */
  if (settings->batch_size > 1 && !would_replace (intake, model, pacing))
    intake->gather_deadline =
        entry->arrived + gst_tpu_pacing_get_gather_time (pacing, frame->duration);
  if (settings->batch_size > 1)
    GST_DEBUG_OBJECT (
        intake->element,
        "Frame %" GST_TIME_FORMAT " waits up to %" GST_STIME_FORMAT " for a batch of %u",
        GST_TIME_ARGS (frame->pts), GST_STIME_ARGS (intake->gather_deadline - entry->arrived),
        settings->batch_size);

  decode.selection = arrival->selection;
  entry->request =
      tpu_frame_request_new (model, frame, entry->regions, &decode, settings->keep_tensors);
  request = entry->request->request;
  tpu_request_set_gathering (request, settings->batch_size, intake->gather_deadline);
  tpu_request_set_deadline (request, entry->deadline);
  if (settings->skip)
    tpu_request_set_replaceable (request);
}

GstTpuEntry *
gst_tpu_intake_admit (GstTpuIntake *intake, const GstTpuArrival *arrival, TpuVisionModel *model,
                      const GstTpuPacing *pacing)
{
  TpuFrame *frame = arrival->frame;
  gdouble max_rate = pacing->settings.max_rate;
  GstTpuEntry *entry = g_new0 (GstTpuEntry, 1);

  entry->buffer = arrival->buffer;
  entry->loan = gst_tpu_loan_hold (arrival->loan);
  entry->captured = arrival->captured;
  entry->arrived = tpu_now ();
  entry->deadline = gst_tpu_pacing_get_deadline (pacing, entry->arrived);
  entry->skip_reason = gst_tpu_pacing_judge (pacing, intake->n_frames++, frame->pts);
  if (!tpu_rate_is_due (&intake->rate, max_rate, frame->pts))
    entry->skip_reason = GST_TPU_SKIP_INTERVAL;
  if (entry->skip_reason == GST_TPU_SKIP_NONE && arrival->is_too_late)
    entry->skip_reason = GST_TPU_SKIP_OVERLOAD;
  if (frame->plan.regions)
    choose_regions (intake, entry, frame, model, pacing);
  prepare_results (entry, frame, model, pacing->settings.priority);
  /* A frame without objects to crop does not count against max-rate, but a look for motion does. */
  if (entry->skip_reason == GST_TPU_SKIP_NONE || entry->skip_reason == GST_TPU_SKIP_STILL)
    tpu_rate_choose (&intake->rate, max_rate, frame->pts);

  if (entry->skip_reason != GST_TPU_SKIP_NONE) {
    entry->state = GST_TPU_ENTRY_SKIPPED;
    /* The frame holds the buffer, which must be unshared by the time that it leaves. */
    tpu_frame_free (frame);
    return entry;
  }
  entry->state = GST_TPU_ENTRY_RUNNING;
  /* Unless a flush cancels the request, only a model that is too slow leaves it without a result.
   */
  entry->skip_reason = GST_TPU_SKIP_OVERLOAD;
  make_request (intake, entry, arrival, model, pacing);
  return entry;
}

void
gst_tpu_intake_start (GstTpuIntake *intake, GstTpuEntry *entry, gboolean replaces,
                      TpuFrameRequestFunc read, TpuFrameRequestFunc done)
{
  TpuFrameRequest *request = entry->request;
  g_autoptr (TpuVisionModel) model = tpu_vision_model_ref (request->model);
  g_autoptr (TpuRequest) previous = intake->newest;

  intake->newest = tpu_request_ref (request->request);
  g_clear_pointer (&intake->newest_regions, tpu_region_set_unref);
  intake->newest_regions = request->regions ? tpu_region_set_ref (request->regions) : NULL;

  /* The new request goes in first, so that the stream keeps its place in the line. */
  tpu_frame_request_start (request, read, done, entry);
  if (previous && replaces)
    tpu_queue_withdraw (model->queue, previous);
}
