/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-player.h"

#include "base/tpu-error.h"
#include "store/tpu-address.h"
#include "tpu-album.h"
#include "tpu-commands.h"
#include "tpu-media-end.h"
#include "tpu-player-elements.h"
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

struct _TpuPlayer {
  TpuPlayerSettings settings;
  TpuPlayerElements elements;
  const GPtrArray *list;
  TpuAlbum *album;  /* (nullable): until the first picture */
  GHashTable *said; /* each warning and note comes once */
};

/* One file. */
typedef struct {
  TpuPlayer *player;
  const TpuMedia *media;
  TpuOutputFile *lines;
  GstElement *source;
  TpuSifter *sifter; /* (nullable): for --max-rate */

  GMutex lock;
  GstElement *sink; /* (nullable) */
  gchar *copy;      /* (nullable) */
  TpuCopyKind kind;
  guint64 n_in, n_out, n_failed;
  GstClockTime begin, end; /* of the frames so far */
  gint64 active_at;
  GError *fatal;

  /* The main thread. */
  gchar *fault;
  GBytes *picture;    /* (nullable): what the source turned out to be */
  GPtrArray *tasks;   /* GstTask: the source's */
  gboolean was_ended; /* by us */
  gboolean is_over, is_whole;
} Play;

TpuPlayer *
tpu_player_new (const TpuPlayerSettings *settings, const GPtrArray *list, GError **error)
{
  g_autoptr (TpuPlayer) player = g_new (TpuPlayer, 1);

  *player = (TpuPlayer){ *settings, .list = list,
                         .said = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL) };
  /* libvips starts before the model's threads do. If it cannot, the first picture says so. */
  for (guint i = 0; i < list->len; i++) {
    if (tpu_media_may_be_picture (list->pdata[i])) {
      tpu_picture_codec_get (NULL);
      break;
    }
  }
  return tpu_player_elements_init (&player->elements, settings, error) ? g_steal_pointer (&player)
                                                                       : NULL;
}

void
tpu_player_free (TpuPlayer *player)
{
  g_clear_pointer (&player->album, tpu_album_free);
  tpu_player_elements_clear (&player->elements);
  g_hash_table_unref (player->said);
  g_free (player);
}

/* Takes @error (nullable). */
static void
set_fatal (Play *play, GError *error)
{
  g_mutex_lock (&play->lock);
  if (!play->fatal)
    play->fatal = g_steal_pointer (&error);
  g_mutex_unlock (&play->lock);
  g_clear_error (&error);
}

static void
set_fault (Play *play, const gchar *fault)
{
  if (!play->fault)
    play->fault = g_strdup (fault);
}

/* Cameras send video over HTTP as a download without a length, and do not say that it is live. */
static void
keep_log_of_endless (Play *play, GstPad *pad)
{
  GError *error = NULL;
  gint64 length;

  if (!play->media->path &&
      !(gst_pad_peer_query_duration (pad, GST_FORMAT_TIME, &length) && length > 0) &&
      !(gst_pad_peer_query_duration (pad, GST_FORMAT_BYTES, &length) && length > 0) &&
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

static void
on_results (GstElement *meta, const gchar *json, Play *play)
{
  GError *error = NULL;

  if (!tpu_output_file_write_line (play->lines, json, &error))
    set_fatal (play, error);
  g_mutex_lock (&play->lock);
  play->n_out++;
  play->n_failed += strstr (json, "\"status\":\"failed\"") != NULL;
  play->active_at = g_get_monotonic_time ();
  g_mutex_unlock (&play->lock);
}

static void
on_video (GstPad *pad, TpuCopyKind kind, gpointer user_data)
{
  Play *play = user_data;
  const TpuPlayerElements *elements = &play->player->elements;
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
  play->kind = kind;
  play->copy = g_steal_pointer (&copy);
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
  g_autoptr (GError) remark = NULL;
  g_autofree gchar *words = NULL;
  gchar *text;

  (message->type == GST_MESSAGE_INFO ? gst_message_parse_info
                                     : gst_message_parse_warning) (message, &remark, NULL);
  words = quote (play, remark->message);
  text = play->source && gst_object_has_as_ancestor (message->src, GST_OBJECT (play->source))
             ? g_strdup_printf ("'%s': %s", play->media->name, words)
             : g_strdup (remark->message);
  if (!g_hash_table_contains (play->player->said, text))
    tpu_command_say ("%s", text);
  g_hash_table_add (play->player->said, text);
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
      play->is_over = play->is_whole = TRUE;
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
        g_clear_pointer (&play->fault, g_free);
        set_fault (play, "It has no picture or video that can be decoded.");
        play->is_over = TRUE;
      } else if (gst_message_has_name (message, TPU_PICTURE) && !play->picture) {
        gst_structure_get (gst_message_get_structure (message), "bytes", G_TYPE_BYTES,
                           &play->picture, NULL);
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
  gint64 patience = play->player->settings.timeout * G_TIME_SPAN_SECOND, silence;
  g_autoptr (GstPad) first = gst_element_get_static_pad (play->player->elements.first, "sink");
  gboolean has_frames;

  g_mutex_lock (&play->lock);
  if (play->sifter && !play->was_ended)
    play->active_at = MAX (play->active_at, tpu_sifter_get_activity (play->sifter));
  /* A slow model is no fault of the source. */
  silence = play->n_in > play->n_out ? 0 : g_get_monotonic_time () - play->active_at;
  has_frames = play->n_in > 0;
  play->is_over |= play->fatal != NULL;
  g_mutex_unlock (&play->lock);

  if (!has_frames && silence >= GRACE && has_given_up (play))
    set_fault (play, UNDECODABLE);
  if (play->is_over || (silence < (play->fault && !play->was_ended ? GRACE : patience) &&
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
  GstElement *first = play->player->elements.first;
  gint64 position = -1, duration = -1;
  guint64 n_frames;

  g_mutex_lock (&play->lock);
  n_frames = play->n_out;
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

  if (!play->is_whole || play->fault || play->was_ended || played <= 0 ||
      (stated = tpu_source_get_length (play->source, play->player->elements.first)) <= 0)
    return;
  slack = stated / 10 + GST_SECOND / 2;
  if (stated - played <= slack)
    return;
  text = g_strdup_printf ("its video ends after %.1f of %.1f seconds.",
                          (gdouble) played / GST_SECOND, (gdouble) stated / GST_SECOND);
  /* Some containers count their length from 0, wherever the first frame is. */
  if (tpu_source_has_video_alone (play->source) && stated - (gint64) end > slack)
    play->fault = g_strconcat ("It is cut short: ", text, NULL);
  else
    tpu_command_say ("'%s' may be cut short: %s", play->media->name, text);
}

static void
stream (Play *play, TpuPlayerProgressFunc progress, gpointer user_data)
{
  TpuPlayerElements *elements = &play->player->elements;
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

static void
play_video (Play *play, TpuPlayerProgressFunc progress, gpointer user_data)
{
  if (play->player->album)
    tpu_album_pause (play->player->album);
  if (play->player->elements.max_rate > 0)
    play->sifter = tpu_sifter_new (play->player->elements.max_rate);
  if (!(play->source = tpu_source_new (play->media, play->sifter, on_video, play))) {
    play->fatal = g_error_new_literal (TPU_ERROR, TPU_ERROR_BACKEND,
                                       "GStreamer has no uridecodebin. Install its base plugins.");
    return;
  }
  stream (play, progress, user_data);
  play->source = NULL;
  if (play->n_out > 0 && play->media->path && tpu_media_lacks_end (play->media->path))
    set_fault (play, "It is cut short. Copy it again.");
}

/* Returns: FALSE if the file is no picture for libvips */
static gboolean
play_picture (Play *play, guint index)
{
  TpuPlayer *player = play->player;
  const TpuPictureCodec *codec = tpu_picture_codec_get (&play->fatal);
  g_autoptr (GstBus) bus = gst_element_get_bus (player->elements.pipeline);
  g_autoptr (TpuAlbumPage) page = NULL;

  if (!codec)
    return TRUE;
  if (!player->album)
    player->album = tpu_album_new (codec, &player->settings, &player->elements);
  page = tpu_album_take (player->album, player->list, index, play->picture);
  for (GstMessage *remark;
       (remark = gst_bus_pop_filtered (bus, GST_MESSAGE_WARNING | GST_MESSAGE_INFO));
       gst_message_unref (remark))
    handle_remark (play, remark);
  if (page->is_foreign && !play->picture)
    return FALSE;

  if (page->n_pages > 1)
    tpu_command_say ("'%s' has %u pages, and only the first is read.", play->media->name,
                     page->n_pages);
  if (page->line)
    on_results (NULL, page->line->str, play);
  play->is_whole = !page->error;
  play->kind = page->kind;
  play->copy = g_steal_pointer (&page->copy);
  g_clear_pointer (&play->fault, g_free);
  if (page->error && g_error_matches (page->error, TPU_ERROR, TPU_ERROR_READ))
    set_fault (play, page->error->message);
  else
    set_fatal (play, g_steal_pointer (&page->error));
  return TRUE;
}

static gboolean
conclude (Play *play, GError **error)
{
  if (play->copy &&
      (play->fatal || !play->is_whole || play->n_out == 0 ||
       !tpu_copy_keep (play->copy, play->kind, play->player->settings.is_durable, &play->fatal)))
    tpu_copy_discard (play->copy);
  if (play->n_out == 0)
    set_fault (play, "It has no frame that can be decoded.");

  if (play->fatal)
    g_propagate_error (error, g_steal_pointer (&play->fatal));
  else if (tpu_progress_is_interrupted ())
    g_set_error (error, TPU_ERROR, TPU_ERROR_CANCELLED, "Interrupted in '%s'.", play->media->name);
  else if (play->fault && play->n_out > 0)
    g_set_error (error, TPU_ERROR, TPU_ERROR_READ,
                 "Cannot read '%s' past frame %" G_GUINT64_FORMAT ": %s", play->media->name,
                 play->n_out - 1, play->fault);
  else if (play->fault)
    g_set_error (error, TPU_ERROR, TPU_ERROR_READ, "Cannot read '%s': %s", play->media->name,
                 play->fault);
  else if (play->n_failed > 0)
    g_set_error (error, TPU_ERROR, TPU_ERROR_UNAVAILABLE,
                 "The model failed on %" G_GUINT64_FORMAT " frames of '%s'.", play->n_failed,
                 play->media->name);
  else
    return TRUE;
  return FALSE;
}

gboolean
tpu_player_play (TpuPlayer *player, guint index, TpuOutputFile *lines,
                 TpuPlayerProgressFunc progress, gpointer user_data, guint64 *n_frames,
                 GError **error)
{
  const TpuMedia *media = player->list->pdata[index];
  g_autoptr (GPtrArray) tasks = g_ptr_array_new_with_free_func (gst_object_unref);
  Play play = { player, media, lines, .fault = g_strdup (media->problem), .tasks = tasks };
  gboolean ok;

  g_mutex_init (&play.lock);
  progress (0, -1, user_data);
  if (!play.fault && !(tpu_media_may_be_picture (media) && play_picture (&play, index)))
    play_video (&play, progress, user_data);
  if (play.picture && !play.fatal)
    play_picture (&play, index);
  ok = conclude (&play, error);
  *n_frames = play.n_out;
  g_mutex_clear (&play.lock);
  g_clear_pointer (&play.picture, g_bytes_unref);
  g_clear_pointer (&play.sifter, tpu_sifter_free);
  g_free (play.copy);
  g_free (play.fault);
  return ok;
}
