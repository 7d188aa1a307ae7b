/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-player.h"

#include "base/tpu-error.h"
#include "tpu-album.h"
#include "tpu-commands.h"
#include "tpu-player-parts.h"
#include "tpu-player-video.h"
#include "tpu-progress.h"

struct _TpuPlayer {
  TpuPlayerSettings settings;
  TpuPlayerElements elements;
  const GPtrArray *list;
  TpuAlbum *album; /* (nullable): until the first picture */
};

TpuPlayer *
tpu_player_new (const TpuPlayerSettings *settings, const GPtrArray *list, GError **error)
{
  g_autoptr (TpuPlayer) player = g_new (TpuPlayer, 1);

  *player = (TpuPlayer){ *settings, .list = list };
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
  g_free (player);
}

/* Returns: FALSE if the file is no picture for libvips */
static gboolean
play_picture (TpuPlayer *player, guint index, TpuOutputFile *lines, TpuOutcome *outcome)
{
  const TpuPictureCodec *codec = tpu_picture_codec_get (&outcome->fatal);
  g_autoptr (GstBus) bus = gst_element_get_bus (player->elements.pipeline);
  g_autoptr (TpuAlbumPage) page = NULL;

  if (!codec)
    return TRUE;
  if (!player->album)
    player->album = tpu_album_new (codec, &player->settings, &player->elements);
  page = tpu_album_take (player->album, player->list, index, outcome->picture);
  for (GstMessage *remark;
       (remark = gst_bus_pop_filtered (bus, GST_MESSAGE_WARNING | GST_MESSAGE_INFO));
       gst_message_unref (remark))
    tpu_player_elements_tell (&player->elements, tpu_message_get_text (remark));
  if (page->is_foreign && !outcome->picture)
    return FALSE;

  if (page->n_pages > 1)
    tpu_command_say ("'%s' has %u pages, and only the first is read.", page->media->name,
                     page->n_pages);
  if (page->line) {
    tpu_output_file_write_line (lines, page->line->str, &outcome->fatal);
    tpu_outcome_count_line (outcome, page->line->str);
  }
  outcome->is_whole = !page->error;
  outcome->kind = page->kind;
  outcome->copy = g_steal_pointer (&page->copy);
  g_clear_pointer (&outcome->fault, g_free);
  if (page->error && g_error_matches (page->error, TPU_ERROR, TPU_ERROR_READ))
    outcome->fault = g_strdup (page->error->message);
  else if (!outcome->fatal)
    outcome->fatal = g_steal_pointer (&page->error);
  return TRUE;
}

/* Keeps or removes the copy, and turns @outcome into an error. */
static gboolean
conclude (const TpuPlayer *player, const TpuMedia *media, TpuOutcome *outcome, GError **error)
{
  if (outcome->copy &&
      (outcome->fatal || !outcome->is_whole || outcome->n_frames == 0 ||
       !tpu_copy_keep (outcome->copy, outcome->kind, player->settings.is_durable, &outcome->fatal)))
    tpu_copy_discard (outcome->copy);
  if (outcome->n_frames == 0 && !outcome->fault)
    outcome->fault = g_strdup ("It has no frame that can be decoded.");

  if (outcome->fatal)
    g_propagate_error (error, g_steal_pointer (&outcome->fatal));
  else if (tpu_progress_is_interrupted ())
    g_set_error (error, TPU_ERROR, TPU_ERROR_CANCELLED, "Interrupted in '%s'.", media->name);
  else if (outcome->fault && outcome->n_frames > 0)
    g_set_error (error, TPU_ERROR, TPU_ERROR_READ,
                 "Cannot read '%s' past frame %" G_GUINT64_FORMAT ": %s", media->name,
                 outcome->n_frames - 1, outcome->fault);
  else if (outcome->fault)
    g_set_error (error, TPU_ERROR, TPU_ERROR_READ, "Cannot read '%s': %s", media->name,
                 outcome->fault);
  else if (outcome->n_failed > 0)
    g_set_error (error, TPU_ERROR, TPU_ERROR_UNAVAILABLE,
                 "The model failed on %" G_GUINT64_FORMAT " frames of '%s'.", outcome->n_failed,
                 media->name);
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
  TpuOutcome outcome = { .fault = g_strdup (media->problem) };
  gboolean ok;

  progress (0, -1, user_data);
  if (!outcome.fault &&
      !(tpu_media_may_be_picture (media) && play_picture (player, index, lines, &outcome))) {
    if (player->album)
      tpu_album_pause (player->album);
    outcome =
        tpu_play_video (&player->settings, &player->elements, media, lines, progress, user_data);
  }
  if (outcome.picture && !outcome.fatal)
    play_picture (player, index, lines, &outcome);
  ok = conclude (player, media, &outcome, error);
  *n_frames = outcome.n_frames;
  g_clear_pointer (&outcome.picture, g_bytes_unref);
  g_free (outcome.copy);
  g_free (outcome.fault);
  return ok;
}
