/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-player-video.h"

#include "base/tpu-error.h"
#include "gst/tpu/gsttpuupstream.h"
#include "store/tpu-address.h"
#include "tpu-commands.h"
#include "tpu-media-end.h"
#include "tpu-player-parts.h"
#include "tpu-progress.h"
#include "tpu-secrets.h"

#include <string.h>

#define TICK (100 * GST_MSECOND)

/* After an error, how long a source has to hand over the frames that it had decoded. */
#define GRACE G_TIME_SPAN_SECOND

#define UNDECODABLE "It is damaged, cut short, or of a kind that GStreamer cannot decode."

#define UNREACHABLE                                                                                \
  "The connection was refused or has failed. Check the address, and that the camera or the "       \
  "server is up."

typedef struct {
  const TpuPlayerSettings *settings;
  TpuPlayerElements *elements;
  const TpuMedia *media;
  TpuOutputFile *lines;
  GstElement *source;
  TpuSifter *sifter; /* (nullable): for --max-rate */

  GMutex lock;
  TpuOutcome outcome; /* its fault, picture and is_whole are the main thread's, and need no lock */
  GstElement *sink;   /* (nullable) */
  guint64 n_in;
  GstClockTime begin, end; /* of the frames so far */
  gint64 active_at;

  /* The main thread. */
  GPtrArray *tasks;   /* GstTask: the source's */
  gboolean was_ended; /* by us */
  gboolean is_over;
} Play;

/* Takes @error (nullable). */
static void
set_fatal (Play *play, GError *error)
{
  g_mutex_lock (&play->lock);
  if (!play->outcome.fatal)
    play->outcome.fatal = g_steal_pointer (&error);
  g_mutex_unlock (&play->lock);
  g_clear_error (&error);
}

static void
set_fault (Play *play, const gchar *fault)
{
  if (!play->outcome.fault)
    play->outcome.fault = g_strdup (fault);
}

/* Keeps an earlier run's lines if the source is a camera. One that sends over HTTP does not say
 * that it is live, and shows only by having no length. */
static void
keep_log_of_endless (Play *play, GstPad *pad)
{
  GError *error = NULL;

  if (!play->media->path && !tpu_pad_has_length (pad) &&
      !tpu_output_file_keep_lines (play->lines, &error))
    set_fatal (play, error);
}

static GstPadProbeReturn
on_frame (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  const GstBuffer *frame = info->data;
  Play *play = user_data;

  /* Only this thread changes n_in. */
  if (play->n_in == 0)
    keep_log_of_endless (play, pad);
  g_mutex_lock (&play->lock);
  if (GST_BUFFER_PTS_IS_VALID (frame) && GST_BUFFER_DURATION_IS_VALID (frame)) {
    play->begin = play->n_in == 0 ? GST_BUFFER_PTS (frame) : play->begin;
    play->end = GST_BUFFER_PTS (frame) + GST_BUFFER_DURATION (frame);
  }
  play->n_in++;
  play->active_at = g_get_monotonic_time ();
  g_mutex_unlock (&play->lock);
  return GST_PAD_PROBE_OK;
}

void
tpu_outcome_count_line (TpuOutcome *outcome, const gchar *json)
{
  outcome->n_frames++;
  outcome->n_failed += strstr (json, "\"status\":\"failed\"") != NULL;
}

static void
on_results (GstElement *meta, const gchar *json, Play *play)
{
  GError *error = NULL;

  if (!tpu_output_file_write_line (play->lines, json, &error))
    set_fatal (play, error);
  g_mutex_lock (&play->lock);
  tpu_outcome_count_line (&play->outcome, json);
  play->active_at = g_get_monotonic_time ();
  g_mutex_unlock (&play->lock);
}

static void
on_video (GstPad *pad, TpuCopyKind kind, gpointer user_data)
{
  Play *play = user_data;
  const TpuPlayerElements *elements = play->elements;
  g_autoptr (GstPad) first = gst_element_get_static_pad (elements->first, "sink");
  g_autofree gchar *copy = play->media->copy ? tpu_media_get_copy_path (play->media, kind) : NULL;
  GError *error = NULL;
  GstElement *sink = copy ? tpu_copy_sink_new (copy, kind, &error)
                          : gst_element_factory_make_full ("fakesink", "async", FALSE, NULL);

  if (!sink) {
    set_fatal (play, error);
    return;
  }
  gst_bin_add (GST_BIN (elements->pipeline), sink);
  gst_element_link_pads_full (elements->last, "src", sink, "sink", GST_PAD_LINK_CHECK_NOTHING);
  g_mutex_lock (&play->lock);
  play->sink = sink;
  play->outcome.kind = kind;
  play->outcome.copy = g_steal_pointer (&copy);
  g_mutex_unlock (&play->lock);
  gst_element_sync_state_with_parent (sink);
  gst_pad_link_full (pad, first, GST_PAD_LINK_CHECK_NOTHING);
}

/* Returns: (transfer full): what an element said, without the secrets of the source's URI */
static gchar *
quote (const Play *play, const gchar *words)
{
  g_autofree gchar *text = tpu_secrets_hide (words);

  return play->media->path ? g_steal_pointer (&text) : tpu_address_hide_in (text, play->media->uri);
}

static void
handle_error (Play *play, GstMessage *message)
{
  g_autoptr (GError) error = NULL;
  g_autofree gchar *words = NULL;

  gst_message_parse_error (message, &error, NULL);
  words = quote (play, error->message);
  if (gst_object_has_as_ancestor (message->src, GST_OBJECT (play->source))) {
    play->is_over = !tpu_source_may_go_on (play->source);
  } else {
    play->is_over = TRUE;
    if (GST_OBJECT_FLAG_IS_SET (message->src, GST_ELEMENT_FLAG_SINK))
      set_fatal (play,
                 g_error_new (TPU_ERROR, TPU_ERROR_WRITE,
                              "Cannot write the copy of '%s': %s Check the folder and its disk.",
                              play->media->name, error->message));
  }
  if (tpu_source_is_unreachable (play->source, message->src, error))
    set_fault (play, UNREACHABLE);
  set_fault (play, g_error_matches (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED) ? UNDECODABLE
                                                                                      : words);
}

static void
handle_remark (Play *play, GstMessage *message)
{
  g_autofree gchar *text = tpu_message_get_text (message), *words = quote (play, text);

  tpu_player_elements_tell (play->elements,
                            gst_object_has_as_ancestor (message->src, GST_OBJECT (play->source))
                                ? g_strdup_printf ("'%s': %s", play->media->name, words)
                                : g_steal_pointer (&text));
}

static void
note_task (Play *play, GstMessage *message)
{
  const GValue *task = gst_message_get_stream_status_object (message);

  if (task && G_VALUE_HOLDS (task, GST_TYPE_TASK) &&
      gst_object_has_as_ancestor (message->src, GST_OBJECT (play->source)))
    g_ptr_array_add (play->tasks, g_value_dup_object (task));
}

/* decodebin drops an error that a demuxer posts while it is being plugged in, and waits for ever.
 */
static gboolean
has_given_up (const Play *play)
{
  for (guint i = 0; i < play->tasks->len; i++) {
    if (gst_task_get_state (play->tasks->pdata[i]) == GST_TASK_STARTED)
      return FALSE;
  }
  return play->media->path && play->tasks->len > 0;
}

static void
handle (Play *play, GstMessage *message)
{
  switch (message->type) {
    case GST_MESSAGE_EOS:
      play->is_over = play->outcome.is_whole = TRUE;
      break;
    case GST_MESSAGE_ERROR:
      handle_error (play, message);
      break;
    case GST_MESSAGE_WARNING:
    case GST_MESSAGE_INFO:
      handle_remark (play, message);
      break;
    case GST_MESSAGE_STREAM_STATUS:
      note_task (play, message);
      break;
    case GST_MESSAGE_APPLICATION:
      if (gst_message_has_name (message, TPU_NO_VIDEO)) {
        g_clear_pointer (&play->outcome.fault, g_free);
        set_fault (play, "It has no picture or video that can be decoded.");
        play->is_over = TRUE;
      } else if (gst_message_has_name (message, TPU_PICTURE) && !play->outcome.picture) {
        gst_structure_get (gst_message_get_structure (message), "bytes", G_TYPE_BYTES,
                           &play->outcome.picture, NULL);
        play->is_over = TRUE;
      }
      break;
    default:
      break;
  }
}

/* Ends a stream that will not end by itself, so that its frames leave and its copy is whole. */
static void
watch (Play *play)
{
  gint64 patience = play->settings->timeout * G_TIME_SPAN_SECOND, silence;
  g_autoptr (GstPad) first = gst_element_get_static_pad (play->elements->first, "sink");
  gboolean has_frames;

  g_mutex_lock (&play->lock);
  if (play->sifter && !play->was_ended)
    play->active_at = MAX (play->active_at, tpu_sifter_get_activity (play->sifter));
  /* A slow model is no fault of the source. */
  silence = play->n_in > play->outcome.n_frames ? 0 : g_get_monotonic_time () - play->active_at;
  has_frames = play->n_in > 0;
  play->is_over |= play->outcome.fatal != NULL;
  g_mutex_unlock (&play->lock);

  if (!has_frames && silence >= GRACE && has_given_up (play))
    set_fault (play, UNDECODABLE);
  if (play->is_over || (silence < (play->outcome.fault && !play->was_ended ? GRACE : patience) &&
                        (play->was_ended || !tpu_progress_is_interrupted ())))
    return;
  if (silence >= patience)
    set_fault (play, "No frame came in time. If the source is only slow, raise --timeout.");
  play->is_over = play->was_ended || !has_frames;
  if (play->is_over)
    return;
  play->was_ended = TRUE;
  gst_pad_send_event (first, gst_event_new_eos ());
  g_mutex_lock (&play->lock);
  play->active_at = g_get_monotonic_time ();
  g_mutex_unlock (&play->lock);
}

static void
tell_progress (Play *play, TpuPlayerProgressFunc progress, gpointer user_data)
{
  GstElement *first = play->elements->first;
  gint64 position = -1, duration = -1;
  guint64 n_frames;

  g_mutex_lock (&play->lock);
  n_frames = play->outcome.n_frames;
  g_mutex_unlock (&play->lock);
  if (n_frames > 1 && (duration = tpu_source_get_length (play->source, first)) > 0)
    gst_element_query_position (first, GST_FORMAT_TIME, &position);
  progress (n_frames, duration > 0 ? (gdouble) position / (gdouble) duration : -1, user_data);
}

/* This is for sources whose end tpu_media_lacks_end() cannot see. Sound may be longer than the
 * video, so with sound a short video is no failure. */
static void
check_length (Play *play)
{
  const GstClockTime end = play->sifter ? tpu_sifter_get_end (play->sifter) : play->end;
  gint64 stated, played = GST_CLOCK_DIFF (play->begin, end), slack;
  g_autofree gchar *text = NULL;

  if (!play->outcome.is_whole || play->outcome.fault || play->was_ended || played <= 0 ||
      (stated = tpu_source_get_length (play->source, play->elements->first)) <= 0)
    return;
  slack = stated / 10 + GST_SECOND / 2;
  if (stated - played <= slack)
    return;
  text = g_strdup_printf ("its video ends after %.1f of %.1f seconds.",
                          (gdouble) played / GST_SECOND, (gdouble) stated / GST_SECOND);
  /* Some containers count their length from 0, wherever the first frame is. */
  if (tpu_source_has_video_alone (play->source) && stated - (gint64) end > slack)
    play->outcome.fault = g_strconcat ("It is cut short: ", text, NULL);
  else
    tpu_command_say ("'%s' may be cut short: %s", play->media->name, text);
}

static void
stream (Play *play, TpuPlayerProgressFunc progress, gpointer user_data)
{
  TpuPlayerElements *elements = play->elements;
  g_autoptr (GstBus) bus = gst_element_get_bus (elements->pipeline);
  g_autoptr (GstPad) pad = gst_element_get_static_pad (elements->infer, "sink");
  gulong probe = gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, on_frame, play, NULL);
  gulong handler = g_signal_connect (elements->meta, "results", G_CALLBACK (on_results), play);
  GstMessage *message;

  g_object_set (elements->meta, "stream-id", play->media->name, NULL);
  gst_bin_add (GST_BIN (elements->pipeline), play->source);
  play->active_at = g_get_monotonic_time ();
  play->is_over =
      gst_element_set_state (elements->pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE;

  while (!play->is_over) {
    if ((message = gst_bus_timed_pop (bus, TICK))) {
      handle (play, message);
      gst_message_unref (message);
    }
    watch (play);
    tell_progress (play, progress, user_data);
  }
  for (; (message = gst_bus_pop (bus)); gst_message_unref (message))
    handle (play, message);
  check_length (play);
  tpu_player_elements_reset (elements);

  g_signal_handler_disconnect (elements->meta, handler);
  gst_pad_remove_probe (pad, probe);
  gst_element_set_state (play->source, GST_STATE_NULL);
  gst_bin_remove (GST_BIN (elements->pipeline), play->source);
  if (play->sink) {
    gst_element_set_state (play->sink, GST_STATE_NULL);
    gst_bin_remove (GST_BIN (elements->pipeline), play->sink);
  }
}

TpuOutcome
tpu_play_video (const TpuPlayerSettings *settings, TpuPlayerElements *elements,
                const TpuMedia *media, TpuOutputFile *lines, TpuPlayerProgressFunc progress,
                gpointer user_data)
{
  g_autoptr (GPtrArray) tasks = g_ptr_array_new_with_free_func (gst_object_unref);
  Play play = { settings, elements, media, lines, .tasks = tasks };

  g_mutex_init (&play.lock);
  if (elements->max_rate > 0)
    play.sifter = tpu_sifter_new (elements->max_rate);
  if ((play.source = tpu_source_new (media, play.sifter, on_video, &play)))
    stream (&play, progress, user_data);
  else
    set_fatal (&play,
               g_error_new_literal (TPU_ERROR, TPU_ERROR_BACKEND,
                                    "GStreamer has no uridecodebin. Install its base plugins."));
  if (play.outcome.n_frames > 0 && media->path && tpu_media_lacks_end (media->path))
    set_fault (&play, "It is cut short. Copy it again.");
  g_clear_pointer (&play.sifter, tpu_sifter_free);
  g_mutex_clear (&play.lock);
  return play.outcome;
}
