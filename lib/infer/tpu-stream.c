/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-stream.h"

#include "base/tpu-clock.h"
#include "regions/tpu-combiner.h"
#include "tpu-repeats.h"

#include <string.h>

/* Bounds the items that are not frames. */
#define MAX_OTHER_ITEMS 64

typedef struct {
  TpuStream *stream;
  gpointer item;
  TpuResults *results;   /* NULL unless it is a frame */
  TpuInference skipped;  /* what the frame says if it leaves without its result */
  TpuRegionSet *choice;  /* (nullable) */
  gboolean has_all;      /* @results start from those that the frame came with */
  TpuFrameRequest *task; /* (nullable) */
  gboolean is_running;   /* the task is not done */
  gboolean is_overdue;   /* the frame has left without it */
  gboolean is_abandoned; /* its stream has ended without it, so its result has nowhere to go */
  gboolean is_end;       /* see tpu_stream_push_end() */
  TpuLoan *loan;         /* (nullable): until the item has left, and the task has read the frame */
  gint is_read;          /* atomic: the task has no more use for the frame */
  gint64 deadline;
} Entry;

struct _TpuStream {
  GMutex lock;
  GCond can_pop, can_push;
  TpuVisionModel *vision;
  TpuPacing pacing;
  TpuStats stats;
  gboolean flushing, expects_vision;
  GPtrArray *fruitless; /* the TpuRegionSet of each task that has failed since the last frame */
  gboolean is_new;      /* the vision model is, since the last frame */

  GQueue fifo;          /* entries */
  GQueue overdue;       /* entries whose frame has left, and whose task is yet to be reported */
  guint n_frames;       /* in the FIFO */
  guint n_running;      /* tasks */
  gboolean can_release; /* an overdue task has finished with its frame */
  gboolean is_popped;   /* an item is out, and not released */

  /* The pushing thread's own. */
  guint64 n_pushed;
  TpuRequest *newest;          /* the last request, which the next frame may replace */
  TpuRegionSet *newest_choice; /* (nullable): its regions */
  TpuChooser *chooser;
  gint64 gather_deadline;

  /* The popping thread's own. */
  TpuCombiner *combiner;
  guint width, height; /* of the last frame */
  gfloat pixel_aspect;
};

TpuStream *
tpu_stream_new (void)
{
  TpuStream *stream = g_atomic_rc_box_new0 (TpuStream);

  g_mutex_init (&stream->lock);
  g_cond_init (&stream->can_pop);
  g_cond_init (&stream->can_push);
  stream->flushing = TRUE;
  stream->fruitless = g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_region_set_unref);
  stream->chooser = tpu_chooser_new ();
  stream->combiner = tpu_combiner_new ();
  return stream;
}

static void
clear_locks (gpointer data)
{
  TpuStream *stream = data;

  g_cond_clear (&stream->can_pop);
  g_cond_clear (&stream->can_push);
  g_mutex_clear (&stream->lock);
}

void
tpu_stream_free (TpuStream *stream)
{
  g_clear_pointer (&stream->vision, tpu_vision_model_unref);
  g_ptr_array_unref (stream->fruitless);
  tpu_chooser_free (stream->chooser);
  tpu_combiner_free (stream->combiner);
  g_atomic_rc_box_release_full (stream, clear_locks);
}

static void
wake_both (TpuStream *stream)
{
  g_cond_broadcast (&stream->can_pop);
  g_cond_broadcast (&stream->can_push);
}

static gdouble
update_utilisation (TpuStream *stream)
{
  const GPtrArray *devices = tpu_model_get_devices (stream->vision->model);
  gint64 busy = 0;

  for (guint i = 0; i < devices->len; i++)
    busy += tpu_device_get_busy_time (devices->pdata[i]) / devices->len;
  return tpu_stats_update_utilisation (&stream->stats, tpu_now (), busy);
}

void
tpu_stream_set_vision (TpuStream *stream, TpuVisionModel *vision)
{
  TpuVisionModel *old;

  g_mutex_lock (&stream->lock);
  old = stream->vision;
  stream->vision = vision ? tpu_vision_model_ref (vision) : NULL;
  stream->is_new = TRUE;
  stream->expects_vision = FALSE;
  stream->pacing.workers = vision ? tpu_model_get_concurrency (vision->model) : 0;
  stream->stats.older.time = 0;
  if (vision)
    update_utilisation (stream);
  g_mutex_unlock (&stream->lock);
  g_cond_broadcast (&stream->can_push);
  g_clear_pointer (&old, tpu_vision_model_unref);
}

void
tpu_stream_expect_vision (TpuStream *stream)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&stream->lock);

  stream->expects_vision = TRUE;
}

gboolean
tpu_stream_await_vision (TpuStream *stream)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&stream->lock);

  while (!stream->flushing && stream->expects_vision)
    g_cond_wait (&stream->can_push, &stream->lock);
  return !stream->flushing;
}

TpuVisionModel *
tpu_stream_get_vision (TpuStream *stream)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&stream->lock);

  return stream->vision ? tpu_vision_model_ref (stream->vision) : NULL;
}

void
tpu_stream_set_settings (TpuStream *stream, const TpuStreamSettings *settings)
{
  g_mutex_lock (&stream->lock);
  stream->pacing.settings = *settings;
  g_mutex_unlock (&stream->lock);
  wake_both (stream);
}

/* Calls @func on the queues of the tasks that are running: several, after a change of model. */
static void
for_each_queue (TpuStream *stream, void (*func) (TpuQueue *))
{
  g_autoptr (GPtrArray) visions =
      g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_vision_model_unref);
  const GQueue *lists[] = { &stream->fifo, &stream->overdue };

  g_mutex_lock (&stream->lock);
  for (guint i = 0; i < G_N_ELEMENTS (lists); i++) {
    for (const GList *link = lists[i]->head; link; link = link->next) {
      const Entry *entry = link->data;

      if (entry->is_running && !g_ptr_array_find (visions, entry->task->vision, NULL))
        g_ptr_array_add (visions, tpu_vision_model_ref (entry->task->vision));
    }
  }
  g_mutex_unlock (&stream->lock);

  for (guint i = 0; i < visions->len; i++)
    func (((TpuVisionModel *) visions->pdata[i])->queue);
}

void
tpu_stream_set_flushing (TpuStream *stream, gboolean flushing)
{
  g_mutex_lock (&stream->lock);
  stream->flushing = flushing;
  g_mutex_unlock (&stream->lock);
  wake_both (stream);
  if (flushing)
    for_each_queue (stream, tpu_queue_cancel);
}

void
tpu_stream_stop_gathering (TpuStream *stream)
{
  for_each_queue (stream, tpu_queue_stop_gathering);
}

static void
entry_free (Entry *entry)
{
  g_clear_pointer (&entry->task, tpu_frame_request_free);
  g_clear_pointer (&entry->results, tpu_results_unref);
  g_clear_pointer (&entry->choice, tpu_region_set_unref);
  g_clear_pointer (&entry->loan, tpu_loan_release);
  g_free (entry);
}

/* The pushing and the popping thread may both be here, and only one must release the loan. */
static void
release_overdue_frame (Entry *entry)
{
  gboolean is_read = g_atomic_int_get (&entry->is_read);
  TpuLoan *loan = g_atomic_pointer_get (&entry->loan);

  tpu_frame_request_release_frame (entry->task);
  if (is_read && loan && g_atomic_pointer_compare_and_exchange (&entry->loan, loan, NULL))
    tpu_loan_release (loan);
}

/* Without the lock, while nothing is being popped: only that changes the list. */
static void
release_overdue_frames (TpuStream *stream)
{
  for (const GList *link = stream->overdue.head; link; link = link->next)
    release_overdue_frame (link->data);
}

void
tpu_stream_let_go (TpuStream *stream)
{
  for_each_queue (stream, tpu_queue_cancel);

  g_mutex_lock (&stream->lock);
  while (stream->n_running > 0)
    g_cond_wait (&stream->can_push, &stream->lock);
  g_mutex_unlock (&stream->lock);

  release_overdue_frames (stream);
}

void
tpu_stream_start_afresh (TpuStream *stream)
{
  g_clear_pointer (&stream->newest_choice, tpu_region_set_unref);
  tpu_chooser_reset (stream->chooser);
}

void
tpu_stream_clear (TpuStream *stream, GFunc func, gpointer user_data)
{
  GQueue fifo, overdue;
  Entry *entry;

  /* This cancels again: a frame may have been on its way in when flushing began. */
  tpu_stream_let_go (stream);

  g_mutex_lock (&stream->lock);
  fifo = stream->fifo;
  overdue = stream->overdue;
  g_queue_init (&stream->fifo);
  g_queue_init (&stream->overdue);
  stream->n_frames = 0;
  stream->n_pushed = 0;
  stream->pacing.behind_until = 0;
  stream->stats.counts[TPU_STATUS_SKIPPED] += overdue.length;
  g_mutex_unlock (&stream->lock);

  g_clear_pointer (&stream->newest, tpu_request_unref);
  tpu_stream_start_afresh (stream);
  while ((entry = g_queue_pop_head (&fifo))) {
    func (entry->item, user_data);
    entry_free (entry);
  }
  g_queue_clear_full (&overdue, (GDestroyNotify) entry_free);
}

static gboolean
is_full (const TpuStream *stream, gboolean for_frame)
{
  guint max_frames = tpu_pacing_get_max_frames (&stream->pacing);

  if (!for_frame)
    return stream->fifo.length - stream->n_frames >= MAX_OTHER_ITEMS;
  /* Unless they replace each other, tasks that outlive their frames would pile up. */
  return stream->n_frames >= max_frames ||
         (!stream->pacing.settings.skip && stream->n_running >= max_frames);
}

static void
on_frame_read (TpuFrameRequest *task, gpointer user_data)
{
  Entry *entry = user_data;
  TpuStream *stream = entry->stream;
  gboolean is_overdue;

  g_mutex_lock (&stream->lock);
  g_atomic_int_set (&entry->is_read, TRUE);
  is_overdue = entry->is_overdue;
  stream->can_release |= is_overdue;
  g_mutex_unlock (&stream->lock);
  if (is_overdue)
    g_cond_broadcast (&stream->can_pop);
}

/* A background thread that woke others with the lock held would be preempted with it. So it wakes
 * them afterwards, when the stream may have been freed but for this reference. */
static void
on_task_done (TpuFrameRequest *task, gpointer user_data)
{
  Entry *entry = user_data;
  TpuStream *stream = g_atomic_rc_box_acquire (entry->stream);

  g_mutex_lock (&stream->lock);
  g_atomic_int_set (&entry->is_read, TRUE);
  entry->is_running = FALSE;
  stream->n_running--;
  stream->can_release |= entry->is_overdue;
  g_mutex_unlock (&stream->lock);

  wake_both (stream);
  g_atomic_rc_box_release_full (stream, clear_locks);
}

/* Lets go of the lock meanwhile, since this may read the picture. */
static TpuRegionSet *
choose_regions (TpuStream *stream, TpuFrame *frame, gboolean is_wanted)
{
  g_autoptr (TpuVisionModel) vision = tpu_vision_model_ref (stream->vision);
  gboolean replaces = is_wanted && stream->pacing.settings.skip, is_new = stream->is_new;
  TpuRegionSet *choice;

  for (guint i = 0; i < stream->fruitless->len; i++)
    tpu_chooser_take_back (stream->chooser, stream->fruitless->pdata[i]);
  g_ptr_array_set_size (stream->fruitless, 0);
  stream->is_new = FALSE;
  g_mutex_unlock (&stream->lock);
  if (is_new)
    tpu_stream_start_afresh (stream);
  if (replaces && stream->newest_choice && tpu_queue_is_waiting (vision->queue, stream->newest))
    tpu_chooser_take_back (stream->chooser, stream->newest_choice);
  choice = tpu_frame_choose (frame, stream->chooser, vision->decoder, is_wanted);
  g_clear_pointer (&vision, tpu_vision_model_unref);
  g_mutex_lock (&stream->lock);
  return choice;
}

/* Takes @frame, unless it is to be skipped. */
static void
prepare_frame (TpuStream *stream, Entry *entry, TpuFrame *frame, gboolean is_wanted)
{
  const TpuStreamSettings *settings = &stream->pacing.settings;
  gint64 now = tpu_now ();

  tpu_pacing_see_frame (&stream->pacing, frame->pts);
  is_wanted = is_wanted && tpu_pacing_is_due (&stream->pacing, stream->n_pushed, frame->pts);
  if (frame->plan.regions) {
    entry->choice = choose_regions (stream, frame, is_wanted);
    is_wanted = entry->choice->regions->len > 0;
  }
  stream->n_pushed++;
  stream->n_frames++;
  entry->has_all = frame->known != NULL;
  entry->results = frame->known ? g_steal_pointer (&frame->known)
                                : tpu_results_new (frame->area.width, frame->area.height);
  entry->results->pixel_aspect = frame->pixel_aspect;
  entry->skipped =
      (TpuInference){ .model = tpu_results_find_free_name (frame->earlier, stream->vision->name),
                      .labels = stream->vision->labels,
                      .scope = tpu_frame_get_scope (frame, stream->vision->decoder),
                      .priority = settings->priority,
                      .status = TPU_STATUS_SKIPPED,
                      .pts = frame->pts,
                      .created = now };

  entry->deadline = tpu_pacing_get_deadline (&stream->pacing, now);
  if (!is_wanted)
    return;

  entry->task = tpu_frame_request_new (stream->vision, frame, entry->choice, &settings->decode,
                                       settings->keep_tensors);
  entry->is_running = TRUE;
  stream->n_running++;
  /* A frame that replaces another takes its deadline too, or frames could do so for ever. */
  if (settings->batch_size > 1 && !(settings->skip && stream->newest &&
                                    tpu_queue_is_waiting (stream->vision->queue, stream->newest)))
    stream->gather_deadline = now + tpu_pacing_get_gather_time (&stream->pacing, frame->duration);
  tpu_request_set_gathering (entry->task->request, settings->batch_size, stream->gather_deadline);
  tpu_request_set_deadline (entry->task->request, entry->deadline);
  if (settings->skip)
    tpu_request_set_replaceable (entry->task->request);
}

/* With the lock held. Returns: FALSE if flushing */
static gboolean
wait_for_room (TpuStream *stream, gboolean for_frame)
{
  const TpuStreamSettings *settings = &stream->pacing.settings;

  /* The frames that would fill the batch are waiting behind this one. */
  if (is_full (stream, for_frame) && !settings->skip && stream->n_running > 0 &&
      stream->n_running < settings->batch_size) {
    g_mutex_unlock (&stream->lock);
    tpu_stream_stop_gathering (stream);
    g_mutex_lock (&stream->lock);
  }
  while (!stream->flushing && is_full (stream, for_frame))
    g_cond_wait (&stream->can_push, &stream->lock);
  return !stream->flushing;
}

gboolean
tpu_stream_push (TpuStream *stream, gpointer item, TpuFrame *frame, TpuLoan *loan,
                 gboolean is_wanted)
{
  g_autoptr (TpuFrame) unused = frame;
  g_autoptr (TpuVisionModel) vision = NULL;
  g_autoptr (TpuRequest) previous = NULL;
  gboolean skip;
  Entry *entry;
  TpuFrameRequest *task;

  g_mutex_lock (&stream->lock);
  if (!wait_for_room (stream, frame != NULL)) {
    g_mutex_unlock (&stream->lock);
    return FALSE;
  }
  entry = g_new0 (Entry, 1);
  entry->stream = stream;
  entry->item = item;
  entry->loan = tpu_loan_hold (loan);
  if (frame)
    prepare_frame (stream, entry, frame, is_wanted);
  task = entry->task;
  skip = stream->pacing.settings.skip;
  if (task) {
    unused = NULL;
    vision = tpu_vision_model_ref (task->vision);
    previous = g_steal_pointer (&stream->newest);
    stream->newest = tpu_request_ref (task->request);
    g_clear_pointer (&stream->newest_choice, tpu_region_set_unref);
    stream->newest_choice = entry->choice ? tpu_region_set_ref (entry->choice) : NULL;
  } else if (frame) {
    /* Before the item can leave, which must find it unshared. */
    g_clear_pointer (&unused, tpu_frame_free);
  }
  g_queue_push_tail (&stream->fifo, entry);
  g_mutex_unlock (&stream->lock);

  /* The new one goes in first, so that the stream keeps its place in the line. */
  if (task)
    tpu_frame_request_start (task, on_frame_read, on_task_done, entry);
  if (previous && skip)
    tpu_queue_withdraw (vision->queue, previous);
  g_cond_broadcast (&stream->can_pop);
  return TRUE;
}

gboolean
tpu_stream_push_end (TpuStream *stream, gpointer item)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = NULL;
  gint64 now;
  Entry *end;

  tpu_stream_stop_gathering (stream);
  locker = g_mutex_locker_new (&stream->lock);
  if (!wait_for_room (stream, FALSE))
    return FALSE;
  now = tpu_now ();
  end = g_new (Entry, 1);
  *end = (Entry){ .stream = stream,
                  .item = item,
                  .skipped.created = now,
                  .is_end = TRUE,
                  .deadline = now + tpu_pacing_get_end_wait (&stream->pacing, stream->n_running) };
  /* No more frames come to push these out. */
  for (GList *link = stream->fifo.head; link && stream->pacing.settings.skip; link = link->next) {
    Entry *entry = link->data;

    entry->deadline = MIN (entry->deadline, end->deadline);
  }
  g_queue_push_tail (&stream->fifo, end);
  g_cond_broadcast (&stream->can_pop);
  return TRUE;
}

gboolean
tpu_stream_drain (TpuStream *stream, gboolean in_time)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = NULL;

  tpu_stream_stop_gathering (stream);
  locker = g_mutex_locker_new (&stream->lock);
  if (in_time && stream->pacing.settings.skip) {
    gint64 longest = tpu_pacing_get_capacity (&stream->pacing);

    for (GList *link = stream->fifo.head; link; link = link->next) {
      Entry *entry = link->data;

      entry->deadline = MIN (entry->deadline, entry->skipped.created + longest);
    }
    g_cond_broadcast (&stream->can_pop);
  }
  while (!stream->flushing && (stream->fifo.length > 0 || stream->is_popped))
    g_cond_wait (&stream->can_push, &stream->lock);
  return !stream->flushing;
}

static gboolean
awaits_result (const TpuStream *stream, const Entry *head)
{
  for (const GList *link = stream->overdue.head; link && head->is_end; link = link->next) {
    const Entry *late = link->data;

    if (late->is_running && !late->is_abandoned)
      return TRUE;
  }
  return head->is_running;
}

/* Returns: when the head may leave: 0 if now, and G_MAXINT64 if only an event can tell */
static gint64
get_leaving_time (TpuStream *stream)
{
  const Entry *head = g_queue_peek_head (&stream->fifo);

  if (!head)
    return G_MAXINT64;
  /* A full live stream makes room for what comes next. */
  if (!awaits_result (stream, head) ||
      (stream->pacing.settings.skip && (is_full (stream, TRUE) || is_full (stream, FALSE))))
    return 0;
  return head->deadline;
}

/* Counts the task of @entry, which is done, lists it in @results, and moves it to @output. */
static void
report (TpuStream *stream, Entry *entry, TpuResults *results, TpuStreamOutput *output)
{
  TpuFrameRequest *task = entry->task;
  TpuInference inference;

  /* One that was replaced has been made up for already. */
  if (task->choice && task->error && task->convert_start)
    g_ptr_array_add (stream->fruitless, tpu_region_set_ref (task->choice));
  if (entry->is_abandoned)
    g_clear_pointer (&task->found, g_ptr_array_unref);
  if (entry->is_abandoned || tpu_frame_request_was_cancelled (task)) {
    inference = entry->skipped;
  } else {
    inference = tpu_inference_copy (&task->inference);
    if (task->found) {
      stream->stats.n_regions += task->found->len;
      inference.status = entry->is_overdue ? TPU_STATUS_LATE : TPU_STATUS_DONE;
      tpu_pacing_learn (&stream->pacing, tpu_now (), task->pts,
                        task->finished - entry->skipped.created,
                        task->finished - task->convert_start);
      output->task = task;
    }
  }
  tpu_stats_add (&stream->stats, &inference);
  if (!entry->is_overdue || inference.status != TPU_STATUS_SKIPPED)
    g_array_append_val (results->inferences, inference);
  g_ptr_array_add (output->tasks, g_steal_pointer (&entry->task));
}

/* Returns: (transfer full): no results, for a frame like the last that has left */
static TpuResults *
new_results (const TpuStream *stream)
{
  TpuResults *results = tpu_results_new (stream->width, stream->height);

  results->pixel_aspect = stream->pixel_aspect;
  return results;
}

/* Reports the overdue tasks that are done: on the frame that is leaving, or else each by itself. */
static void
report_overdue (TpuStream *stream, TpuStreamOutput *output)
{
  for (GList *link = stream->overdue.head, *next; link; link = next) {
    Entry *late = link->data;
    TpuResults *results = output->results;

    next = link->next;
    if (late->is_running)
      continue;
    if (!results) {
      results = new_results (stream);
      g_ptr_array_add (output->frameless, results);
    }
    report (stream, late, results, output);
    g_queue_delete_link (&stream->overdue, link);
    entry_free (late);
  }
}

static void
pop_end (TpuStream *stream, TpuStreamOutput *output)
{
  output->frameless = g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_results_unref);
  report_overdue (stream, output);
  for (GList *link = stream->overdue.head; link; link = link->next) {
    Entry *late = link->data;

    output->n_abandoned += !late->is_abandoned;
    late->is_abandoned = TRUE;
  }
}

static void
pop_frame (TpuStream *stream, Entry *entry, TpuStreamOutput *output)
{
  stream->n_frames--;
  stream->width = entry->results->width;
  stream->height = entry->results->height;
  stream->pixel_aspect = entry->results->pixel_aspect;
  output->results = g_steal_pointer (&entry->results);
  output->loan = tpu_loan_hold (entry->loan);
  output->has_all = entry->has_all;
  if (entry->choice && entry->choice->n_dropped > 0) {
    if (stream->stats.n_dropped_regions == 0)
      output->outgrown_cap = entry->choice->regions->len;
    stream->stats.n_dropped_regions += entry->choice->n_dropped;
  }
  report_overdue (stream, output);
  if (entry->task && !entry->is_running) {
    report (stream, entry, output->results, output);
  } else {
    g_array_append_val (output->results->inferences, entry->skipped);
    if (!entry->task)
      tpu_stats_add (&stream->stats, &entry->skipped);
  }
  if (stream->n_running == 0)
    tpu_latency_rest (&stream->pacing.latency, tpu_now ());
  if (tpu_stats_needs_utilisation (&stream->stats, tpu_now ()))
    update_utilisation (stream);
}

static void
add_found (TpuStream *stream, const TpuFrameRequest *task, TpuResults *results, gboolean is_late)
{
  guint first = results->objects->len;

  if (task->choice)
    tpu_combiner_add (stream->combiner, task->choice, task->model, task->found, results, is_late);
  else
    tpu_results_merge_scaled (results, task->found->pdata[0]);
  for (guint i = first; i < results->objects->len; i++)
    g_array_index (results->objects, TpuObject, i).is_late = is_late;
}

/* The frame gets all of the newest result, and the objects that only older ones have. @own
 * (nullable) is its own task. */
static void
fill_frame (TpuStream *stream, TpuStreamOutput *output, const TpuFrameRequest *own)
{
  g_autoslist (TpuResults) older = NULL;
  guint first = output->results->objects->len;

  for (guint i = 0; i < output->tasks->len; i++) {
    const TpuFrameRequest *task = output->tasks->pdata[i];

    if (!task->found)
      continue;
    if (task == output->task) {
      add_found (stream, task, output->results, task != own);
    } else {
      older = g_slist_prepend (older, new_results (stream));
      add_found (stream, task, older->data, TRUE);
    }
  }
  for (const GSList *link = older; link; link = link->next)
    tpu_results_add_unrepeated (output->results, first, link->data);
}

/* There is one TpuResults for each task, until those of the cancelled ones are dropped here. */
static void
fill_frameless (TpuStream *stream, TpuStreamOutput *output)
{
  for (guint i = 0; i < output->tasks->len; i++) {
    const TpuFrameRequest *task = output->tasks->pdata[i];

    if (task->found)
      add_found (stream, task, output->frameless->pdata[i], TRUE);
    if (task->found && task->choice)
      tpu_combiner_finish (stream->combiner, task->choice, output->frameless->pdata[i]);
  }
  for (guint i = output->frameless->len; i-- > 0;) {
    if (((TpuResults *) output->frameless->pdata[i])->inferences->len == 0)
      g_ptr_array_remove_index (output->frameless, i);
  }
}

gboolean
tpu_stream_pop (TpuStream *stream, TpuStreamOutput *output)
{
  g_autoptr (TpuRegionSet) choice = NULL;
  Entry *entry, *overdue = NULL;
  TpuFrameRequest *own;
  gint64 time;

  g_mutex_lock (&stream->lock);
  while (!stream->flushing && (time = get_leaving_time (stream)) > tpu_now ()) {
    if (!stream->can_release) {
      tpu_cond_wait_until (&stream->can_pop, &stream->lock, time);
      continue;
    }
    /* The source may be waiting for just these buffers. */
    stream->can_release = FALSE;
    g_mutex_unlock (&stream->lock);
    release_overdue_frames (stream);
    g_mutex_lock (&stream->lock);
  }
  if (stream->flushing) {
    g_mutex_unlock (&stream->lock);
    return FALSE;
  }
  entry = g_queue_pop_head (&stream->fifo);
  *output = (TpuStreamOutput){ .item = entry->item,
                               .tasks = g_ptr_array_new_with_free_func (
                                   (GDestroyNotify) tpu_frame_request_free) };
  own = entry->task;
  if (entry->results)
    pop_frame (stream, entry, output);
  else if (entry->is_end)
    pop_end (stream, output);
  choice = g_steal_pointer (&entry->choice);
  if (entry->task) {
    overdue = entry;
    entry->is_overdue = TRUE;
    g_queue_push_tail (&stream->overdue, entry);
  } else {
    entry_free (entry);
  }
  stream->is_popped = TRUE;
  g_mutex_unlock (&stream->lock);
  g_cond_broadcast (&stream->can_push);

  if (overdue)
    release_overdue_frame (overdue);
  for (guint i = 0; i < output->tasks->len; i++)
    tpu_frame_request_release_frame (output->tasks->pdata[i]);
  if (output->results)
    fill_frame (stream, output, own);
  else if (output->frameless)
    fill_frameless (stream, output);
  if (choice)
    tpu_combiner_finish (stream->combiner, choice, output->results);
  return TRUE;
}

void
tpu_stream_release (TpuStream *stream, TpuStreamOutput *output)
{
  g_clear_pointer (&output->results, tpu_results_unref);
  g_clear_pointer (&output->tasks, g_ptr_array_unref);
  g_clear_pointer (&output->frameless, g_ptr_array_unref);
  g_clear_pointer (&output->loan, tpu_loan_release);

  g_mutex_lock (&stream->lock);
  stream->is_popped = FALSE;
  g_mutex_unlock (&stream->lock);
  g_cond_broadcast (&stream->can_push);
}

guint
tpu_stream_count_buffers (TpuStream *stream)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&stream->lock);

  return tpu_pacing_count_buffers (&stream->pacing);
}

gint64
tpu_stream_get_latency (TpuStream *stream, gint64 *capacity)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&stream->lock);

  return tpu_pacing_get_latency (&stream->pacing, capacity);
}

void
tpu_stream_get_stats (TpuStream *stream, TpuStats *stats, guint *depth, gdouble *utilisation)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&stream->lock);

  *utilisation = stream->vision ? update_utilisation (stream) : 0;
  *stats = stream->stats;
  *depth = stream->n_running;
}

void
tpu_stream_reset_stats (TpuStream *stream)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&stream->lock);

  memset (&stream->stats, 0, sizeof stream->stats);
  stream->pacing =
      (TpuPacing){ .settings = stream->pacing.settings, .workers = stream->pacing.workers };
}
