/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpustream.h"

#include "base/tpu-clock.h"
#include "gst/tpu/gsttpudecoding-private.h"
#include "gsttpufifo.h"
#include "gsttpuinferdebug.h"
#include "gsttpustats.h"

#include <string.h>

struct _GstTpuStream {
  GstElement *element;
  GstTpuIntake *intake;       /* the pushing thread's own */
  GstTpuCollector *collector; /* the popping thread's own */

  GMutex lock; /* for all that follows */
  GCond can_pop, can_push;
  GstTpuFifo fifo;
  GstTpuPacing pacing;
  GstTpuStats stats;
  TpuVisionModel *model;
  TpuVisionModel *sized; /* takes the frames: @model, or that at another size */
  gboolean flushing, expects_model;
  gboolean can_release; /* an overdue request has finished with its frame */
  gboolean is_popped;   /* an output is out, and not released */

  /* What the intake must hear before the next frame. */
  gboolean has_new_model;
  GSList *failed_regions; /* the TpuRegionSet of each request that has failed, newest first */
};

GstTpuStream *
gst_tpu_stream_new (GstElement *element)
{
  GstTpuStream *stream = g_atomic_rc_box_new0 (GstTpuStream);

  stream->element = element;
  stream->intake = gst_tpu_intake_new (element);
  stream->collector = gst_tpu_collector_new ();
  g_mutex_init (&stream->lock);
  g_cond_init (&stream->can_pop);
  g_cond_init (&stream->can_push);
  stream->flushing = TRUE;
  return stream;
}

static void
clear_locks (gpointer data)
{
  GstTpuStream *stream = data;

  g_cond_clear (&stream->can_pop);
  g_cond_clear (&stream->can_push);
  g_mutex_clear (&stream->lock);
}

void
gst_tpu_stream_free (GstTpuStream *stream)
{
  g_clear_pointer (&stream->model, tpu_vision_model_unref);
  g_clear_pointer (&stream->sized, tpu_vision_model_unref);
  g_slist_free_full (stream->failed_regions, (GDestroyNotify) tpu_region_set_unref);
  gst_tpu_intake_free (stream->intake);
  gst_tpu_collector_free (stream->collector);
  g_atomic_rc_box_release_full (stream, clear_locks);
}

static void
wake_both (GstTpuStream *stream)
{
  g_cond_broadcast (&stream->can_pop);
  g_cond_broadcast (&stream->can_push);
}

static TpuModel *
get_loaded_model (const GstTpuStream *stream)
{
  return stream->model ? stream->model->model : NULL;
}

void
gst_tpu_stream_set_model (GstTpuStream *stream, TpuVisionModel *model)
{
  TpuVisionModel *old, *old_sized;

  g_mutex_lock (&stream->lock);
  old = stream->model;
  old_sized = stream->sized;
  stream->sized = model ? tpu_vision_model_ref (model) : NULL;
  stream->model = model ? tpu_vision_model_ref (model) : NULL;
  stream->has_new_model = TRUE;
  stream->expects_model = FALSE;
  stream->pacing.workers = model ? tpu_model_get_concurrency (model->model) : 0;
  gst_tpu_stats_set_devices (&stream->stats, tpu_now (), get_loaded_model (stream));
  g_mutex_unlock (&stream->lock);
  g_cond_broadcast (&stream->can_push);
  g_clear_pointer (&old, tpu_vision_model_unref);
  g_clear_pointer (&old_sized, tpu_vision_model_unref);
}

void
gst_tpu_stream_set_size (GstTpuStream *stream, TpuVisionModel *model, TpuVisionModel *sized)
{
  g_autoptr (TpuVisionModel) old = NULL;

  g_mutex_lock (&stream->lock);
  if (stream->model == model && stream->sized != sized) {
    old = stream->sized;
    stream->sized = tpu_vision_model_ref (sized);
  }
  g_mutex_unlock (&stream->lock);
  /* No more frames of the old size come to fill a batch. */
  if (old)
    tpu_queue_stop_gathering (old->queue);
}

gboolean
gst_tpu_stream_began_starving (GstTpuStream *stream)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&stream->lock);

  return stream->sized && tpu_queue_began_starving (stream->sized->queue);
}

void
gst_tpu_stream_set_settings (GstTpuStream *stream, const GstTpuStreamSettings *settings)
{
  g_mutex_lock (&stream->lock);
  if (settings->skip != stream->pacing.settings.skip)
    GST_INFO_OBJECT (stream->element, "When the model is busy, %s",
                     settings->skip ? "frames are skipped" : "upstream waits");
  stream->pacing.settings = *settings;
  g_mutex_unlock (&stream->lock);
  wake_both (stream);
}

TpuVisionModel *
gst_tpu_stream_get_model (GstTpuStream *stream)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&stream->lock);

  return stream->model ? tpu_vision_model_ref (stream->model) : NULL;
}

void
gst_tpu_stream_restart (GstTpuStream *stream)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&stream->lock);

  memset (&stream->stats, 0, sizeof stream->stats);
  stream->pacing = (GstTpuPacing){ .settings = stream->pacing.settings };
  stream->expects_model = TRUE;
}

gboolean
gst_tpu_stream_await_model (GstTpuStream *stream)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&stream->lock);

  while (!stream->flushing && stream->expects_model)
    g_cond_wait (&stream->can_push, &stream->lock);
  return !stream->flushing;
}

/* Cancels the requests that have not ended, or else lets them start without a full batch. After a
 * change of model they are in several queues. */
static void
stop_waiting (GstTpuStream *stream, gboolean cancel)
{
  g_autoptr (GPtrArray) models =
      g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_vision_model_unref);
  g_autoptr (GPtrArray) running = NULL;

  g_mutex_lock (&stream->lock);
  running = gst_tpu_fifo_list_running (&stream->fifo);
  for (guint i = 0; i < running->len; i++) {
    GstTpuEntry *entry = running->pdata[i];

    if (cancel)
      entry->skip_reason = GST_TPU_SKIP_FLUSH;
    if (!g_ptr_array_find (models, entry->request->model, NULL))
      g_ptr_array_add (models, tpu_vision_model_ref (entry->request->model));
  }
  if (running->len > 0 && (cancel || stream->pacing.settings.batch_size > 1))
    GST_DEBUG_OBJECT (stream->element, "%u requests %s", running->len,
                      cancel ? "are cancelled" : "stop waiting for a full batch");
  g_mutex_unlock (&stream->lock);

  for (guint i = 0; i < models->len; i++) {
    const TpuVisionModel *model = models->pdata[i];

    if (cancel)
      tpu_queue_cancel (model->queue);
    else
      tpu_queue_stop_gathering (model->queue);
  }
}

static void
cancel_requests (GstTpuStream *stream)
{
  stop_waiting (stream, TRUE);
}

static void
stop_gathering (GstTpuStream *stream)
{
  stop_waiting (stream, FALSE);
}

void
gst_tpu_stream_set_flushing (GstTpuStream *stream, gboolean flushing)
{
  g_mutex_lock (&stream->lock);
  stream->flushing = flushing;
  g_mutex_unlock (&stream->lock);
  wake_both (stream);
  if (flushing)
    cancel_requests (stream);
}

/* Without the lock, while nothing is being popped: only popping changes the list. */
static void
release_overdue_frames (GstTpuStream *stream)
{
  for (const GList *link = stream->fifo.overdue.head; link; link = link->next)
    gst_tpu_entry_release_frame (link->data);
}

void
gst_tpu_stream_let_go (GstTpuStream *stream)
{
  cancel_requests (stream);

  g_mutex_lock (&stream->lock);
  while (stream->fifo.n_running > 0)
    g_cond_wait (&stream->can_push, &stream->lock);
  g_mutex_unlock (&stream->lock);

  release_overdue_frames (stream);
}

GList *
gst_tpu_stream_clear (GstTpuStream *stream)
{
  GList *events = NULL;
  GstTpuEntry *entry;
  GstTpuFifo fifo;

  /* This cancels again: a frame may have been on its way in when flushing began. */
  gst_tpu_stream_let_go (stream);

  g_mutex_lock (&stream->lock);
  fifo = stream->fifo;
  stream->fifo = (GstTpuFifo){ 0 };
  stream->pacing.behind_until = 0;
  gst_tpu_stats_add_flushed (&stream->stats, fifo.overdue.length);
  g_mutex_unlock (&stream->lock);

  GST_INFO_OBJECT (stream->element, "Flushed %u frames, and the results of %u that had left",
                   fifo.n_frames, fifo.overdue.length);
  gst_tpu_intake_reset (stream->intake);
  while ((entry = g_queue_pop_tail (&fifo.entries))) {
    if (entry->event)
      events = g_list_prepend (events, g_steal_pointer (&entry->event));
    gst_tpu_entry_free (entry);
  }
  g_queue_clear_full (&fifo.overdue, (GDestroyNotify) gst_tpu_entry_free);
  return events;
}

static void
on_frame_read (TpuFrameRequest *request, gpointer user_data)
{
  GstTpuEntry *entry = user_data;
  GstTpuStream *stream = entry->stream;
  gboolean has_left;

  g_mutex_lock (&stream->lock);
  g_atomic_int_set (&entry->is_read, TRUE);
  has_left = entry->state != GST_TPU_ENTRY_RUNNING;
  stream->can_release |= has_left;
  g_mutex_unlock (&stream->lock);
  if (has_left)
    g_cond_broadcast (&stream->can_pop);
}

/* A background thread that woke others with the lock held would be preempted with it. So it wakes
 * them afterwards, when the stream may have been freed but for this reference. */
static void
on_request_done (TpuFrameRequest *request, gpointer user_data)
{
  GstTpuEntry *entry = user_data;
  GstTpuStream *stream = g_atomic_rc_box_acquire (entry->stream);

  g_mutex_lock (&stream->lock);
  stream->can_release |= entry->state != GST_TPU_ENTRY_RUNNING;
  gst_tpu_fifo_finish (&stream->fifo, entry);
  g_mutex_unlock (&stream->lock);

  wake_both (stream);
  g_atomic_rc_box_release_full (stream, clear_locks);
}

/* With the lock held. Returns: FALSE if flushing */
static gboolean
wait_for_room (GstTpuStream *stream, gboolean for_frame)
{
  const GstTpuStreamSettings *settings = &stream->pacing.settings;
  const GstTpuFifo *fifo = &stream->fifo;

  /* The frames that would fill the batch are waiting behind this one. */
  if (gst_tpu_fifo_is_full (fifo, &stream->pacing, for_frame) && !settings->skip &&
      fifo->n_running > 0 && fifo->n_running < settings->batch_size) {
    g_mutex_unlock (&stream->lock);
    stop_gathering (stream);
    g_mutex_lock (&stream->lock);
  }
  while (!stream->flushing && gst_tpu_fifo_is_full (fifo, &stream->pacing, for_frame))
    g_cond_wait (&stream->can_push, &stream->lock);
  return !stream->flushing;
}

gboolean
gst_tpu_stream_push_frame (GstTpuStream *stream, const GstTpuArrival *arrival)
{
  g_autoptr (TpuVisionModel) model = NULL;
  g_autoslist (TpuRegionSet) failed = NULL;
  gboolean has_new_model, has_request;
  GstTpuPacing pacing;
  GstTpuEntry *entry;

  g_mutex_lock (&stream->lock);
  if (!wait_for_room (stream, TRUE)) {
    g_mutex_unlock (&stream->lock);
    tpu_frame_free (arrival->frame);
    gst_buffer_unref (arrival->buffer);
    return FALSE;
  }
  gst_tpu_stats_add_arrivals (&stream->stats, tpu_now (), 1);
  gst_tpu_pacing_see_frame (&stream->pacing, arrival->frame->pts);
  pacing = stream->pacing;
  model = tpu_vision_model_ref (pacing.settings.keep_tensors ? stream->model : stream->sized);
  failed = g_slist_reverse (g_steal_pointer (&stream->failed_regions));
  has_new_model = stream->has_new_model;
  stream->has_new_model = FALSE;
  g_mutex_unlock (&stream->lock);

  for (const GSList *link = failed; link; link = link->next)
    gst_tpu_intake_take_back (stream->intake, link->data);
  if (has_new_model)
    gst_tpu_intake_start_afresh (stream->intake);
  entry = gst_tpu_intake_admit (stream->intake, arrival, model, &pacing);
  entry->stream = stream;
  has_request = entry->request != NULL;

  g_mutex_lock (&stream->lock);
  gst_tpu_fifo_push (&stream->fifo, entry);
  g_mutex_unlock (&stream->lock);

  if (has_request)
    gst_tpu_intake_start (stream->intake, entry, pacing.settings.skip, on_frame_read,
                          on_request_done);
  g_cond_broadcast (&stream->can_pop);
  return TRUE;
}

gboolean
gst_tpu_stream_push_event (GstTpuStream *stream, GstEvent *event)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = NULL;
  GstEventType type = GST_EVENT_TYPE (event);
  gboolean is_end = type == GST_EVENT_EOS || type == GST_EVENT_STREAM_GROUP_DONE ||
                    type == GST_EVENT_STREAM_START;
  GstTpuEntry *entry;

  if (type == GST_EVENT_STREAM_START)
    gst_tpu_intake_start_afresh (stream->intake);
  /* No frame follows these events for now, so none should wait to fill a batch. */
  if (is_end || type == GST_EVENT_GAP || type == GST_EVENT_SEGMENT_DONE)
    stop_gathering (stream);

  locker = g_mutex_locker_new (&stream->lock);
  if (!wait_for_room (stream, FALSE)) {
    gst_event_unref (event);
    return FALSE;
  }
  entry = g_new0 (GstTpuEntry, 1);
  entry->state = is_end ? GST_TPU_ENTRY_END : GST_TPU_ENTRY_EVENT;
  entry->event = event;
  entry->arrived = tpu_now ();
  entry->deadline =
      entry->arrived + gst_tpu_pacing_get_end_wait (&stream->pacing, stream->fifo.n_running);
  /* After an end, no more frames come to push the older ones out. */
  if (is_end && stream->pacing.settings.skip)
    gst_tpu_fifo_hurry (&stream->fifo, entry->deadline, G_MAXINT64);
  gst_tpu_fifo_push (&stream->fifo, entry);
  g_cond_broadcast (&stream->can_pop);
  return TRUE;
}

gboolean
gst_tpu_stream_drain (GstTpuStream *stream, gboolean in_time)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = NULL;

  stop_gathering (stream);
  locker = g_mutex_locker_new (&stream->lock);
  if (in_time && stream->pacing.settings.skip) {
    gst_tpu_fifo_hurry (&stream->fifo, G_MAXINT64, gst_tpu_pacing_get_capacity (&stream->pacing));
    g_cond_broadcast (&stream->can_pop);
  }
  while (!stream->flushing && (stream->fifo.entries.length > 0 || stream->is_popped))
    g_cond_wait (&stream->can_push, &stream->lock);
  return !stream->flushing;
}

/* With the lock held. Returns: FALSE if flushing */
static gboolean
wait_for_oldest (GstTpuStream *stream)
{
  gint64 time;

  while (!stream->flushing &&
         (time = gst_tpu_fifo_get_leaving_time (&stream->fifo, &stream->pacing)) > tpu_now ()) {
    if (!stream->can_release) {
      tpu_cond_wait_until (&stream->can_pop, &stream->lock, time);
      continue;
    }
    /* The source may be waiting for just the buffers that the overdue requests have read. */
    stream->can_release = FALSE;
    g_mutex_unlock (&stream->lock);
    release_overdue_frames (stream);
    g_mutex_lock (&stream->lock);
  }
  return !stream->flushing;
}

/* With the lock held. Counts the frame of @entry, which is finished, and learns from its request.
 */
static void
note_finished (GstTpuStream *stream, const GstTpuEntry *entry)
{
  const TpuFrameRequest *request = entry->request;
  TpuStatus status = gst_tpu_entry_get_status (entry);

  gst_tpu_stats_add_frame (&stream->stats, stream->element, entry);
  if (status == TPU_STATUS_DONE || status == TPU_STATUS_LATE)
    gst_tpu_pacing_learn (&stream->pacing, tpu_now (), request->pts,
                          request->finished - entry->arrived,
                          request->finished - request->convert_start);
  /* The intake has already taken back the regions of a request that was replaced unbegun. */
  else if (request && request->regions && request->error && request->convert_start)
    stream->failed_regions =
        g_slist_prepend (stream->failed_regions, tpu_region_set_ref (request->regions));
}

/* With the lock held. */
static void
note_leaving_frame (GstTpuStream *stream, const GstTpuEntry *entry, GstTpuOutput *output)
{
  gint64 now = tpu_now ();

  if (entry->state == GST_TPU_ENTRY_OVERDUE)
    GST_DEBUG_OBJECT (stream->element, "Frame %" GST_TIME_FORMAT " leaves before its result: %s",
                      GST_TIME_ARGS (entry->skipped.pts),
                      now >= entry->deadline ? "its time is up" : "the stream is full");
  if (entry->regions && entry->regions->n_dropped > 0) {
    if (stream->stats.n_dropped_regions == 0)
      output->outgrown_cap = entry->regions->regions->len;
    stream->stats.n_dropped_regions += entry->regions->n_dropped;
  }
  if (stream->fifo.n_running == 0)
    gst_tpu_latency_rest (&stream->pacing.latency, now);
  gst_tpu_stats_read_devices (&stream->stats, now, get_loaded_model (stream), FALSE);
}

/* With the lock held, which is dropped while the application decodes what only it can. */
static void
decode_by_signal (GstTpuStream *stream, const GstTpuEntry *entry)
{
  if (!entry->request || entry->state == GST_TPU_ENTRY_DISCARDED ||
      !tpu_frame_request_is_undecoded (entry->request))
    return;
  g_mutex_unlock (&stream->lock);
  tpu_frame_request_decode (entry->request, tpu_decoding_emit, stream->element);
  g_mutex_lock (&stream->lock);
}

gboolean
gst_tpu_stream_pop (GstTpuStream *stream, GstTpuOutput *output)
{
  GstTpuEntry *leaving;
  GPtrArray *finished;

  g_mutex_lock (&stream->lock);
  if (!wait_for_oldest (stream)) {
    g_mutex_unlock (&stream->lock);
    return FALSE;
  }
  finished = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_tpu_entry_free);
  *output = (GstTpuOutput){ .finished = finished };
  leaving = gst_tpu_fifo_pop (&stream->fifo, finished, &output->n_abandoned);
  stream->is_popped = TRUE;
  for (guint i = 0; i < finished->len; i++) {
    const GstTpuEntry *entry = finished->pdata[i];

    if (entry->event)
      continue;
    decode_by_signal (stream, entry);
    note_finished (stream, entry);
  }
  if (leaving->buffer)
    note_leaving_frame (stream, leaving, output);
  g_mutex_unlock (&stream->lock);
  g_cond_broadcast (&stream->can_push);

  output->loan = gst_tpu_loan_hold (leaving->loan);
  gst_tpu_entry_release_frame (leaving);
  for (guint i = 0; i < finished->len; i++)
    gst_tpu_entry_release_frame (finished->pdata[i]);
  output->event = g_steal_pointer (&leaving->event);
  if (!output->event)
    gst_tpu_collector_fill_frame (stream->collector, leaving, output);
  else if (leaving->state == GST_TPU_ENTRY_END)
    gst_tpu_collector_fill_end (stream->collector, output);
  return TRUE;
}

void
gst_tpu_stream_release (GstTpuStream *stream, GstTpuOutput *output)
{
  gst_tpu_output_clear (output);

  g_mutex_lock (&stream->lock);
  stream->is_popped = FALSE;
  g_mutex_unlock (&stream->lock);
  g_cond_broadcast (&stream->can_push);
}

guint
gst_tpu_stream_count_buffers (GstTpuStream *stream)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&stream->lock);

  return gst_tpu_pacing_count_buffers (&stream->pacing);
}

gint64
gst_tpu_stream_get_latency (GstTpuStream *stream, gint64 *capacity)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&stream->lock);

  return gst_tpu_pacing_get_latency (&stream->pacing, capacity);
}

GstStructure *
gst_tpu_stream_get_stats (GstTpuStream *stream)
{
  g_autofree GstTpuStats *copy = NULL;
  guint depth;

  g_mutex_lock (&stream->lock);
  gst_tpu_stats_add_arrivals (&stream->stats, tpu_now (), 0);
  gst_tpu_stats_read_devices (&stream->stats, tpu_now (), get_loaded_model (stream), TRUE);
  copy = g_memdup2 (&stream->stats, sizeof *copy);
  depth = stream->fifo.n_running;
  g_mutex_unlock (&stream->lock);
  return gst_tpu_stats_to_structure (copy, depth);
}
