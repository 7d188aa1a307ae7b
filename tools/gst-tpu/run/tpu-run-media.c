/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* `gst-tpu run` on pictures and videos: one after another, with a checkpoint between any two. */

#include "tpu-run-command.h"

#include "base/tpu-clock.h"
#include "base/tpu-error.h"
#include "store/tpu-output.h"
#include "tpu-account.h"
#include "tpu-commands.h"
#include "tpu-progress.h"

#define GROUP "media"

/* The first file that was done with safe names for URIs and with marked copies. A checkpoint
 * without this key has neither. */
#define SAFE_FROM "uri-names"

typedef struct {
  const TpuRunBasis *basis;
  const TpuMediaRunSettings *settings;
  GPtrArray *list; /* TpuMedia */
  TpuPlayer *player;
  TpuOutputFile *lines;
  TpuCheckpoint *checkpoint; /* (nullable) */
  TpuDigest *copies;         /* those of the files that are done */
  guint first, position;
  guint64 n_frames, n_failed;
} Run;

static void
run_clear (Run *run)
{
  g_clear_pointer (&run->player, tpu_player_free);
  g_clear_pointer (&run->lines, tpu_output_file_free);
  g_clear_pointer (&run->checkpoint, tpu_checkpoint_free);
  g_clear_pointer (&run->copies, tpu_digest_free);
  g_clear_pointer (&run->list, g_ptr_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Run, run_clear)

/* Adds to @digest how the model is read. That is taken from the loaded model, and not from its side
 * files, so that no such file can be overlooked. */
static gboolean
identify_settings (const Run *run, TpuDigest *digest, GError **error)
{
  g_autoptr (TpuVisionModel) loaded = tpu_vision_model_open (run->basis->config, NULL, error);
  g_autofree gchar *outputs = NULL;
  g_autoptr (GArray) account = NULL;
  const TpuLabelSet *labels;

  if (!loaded)
    return FALSE;
  outputs = tpu_layers_to_string (loaded->outputs);
  tpu_digest_add_text (digest, "media %s %s %d", loaded->name, outputs,
                       run->settings->copy_folder != NULL);
  account = tpu_account_new (loaded->decoder, run->basis->config);
  for (guint i = 0; i < account->len; i++) {
    const TpuAccountEntry *entry = &g_array_index (account, TpuAccountEntry, i);

    if (!g_str_equal (entry->key, "labels"))
      tpu_digest_add_text (digest, "%s=%s", entry->key, entry->value);
  }
  labels = tpu_decoder_get_labels (loaded->decoder);
  for (guint i = 0; i < tpu_label_set_get_size (labels); i++)
    tpu_digest_add_text (digest, "%s",
                         tpu_label_set_get (labels, i) ? tpu_label_set_get (labels, i) : "");
  if (run->settings->player.tracks)
    tpu_digest_add_text (digest, "--track");
  for (const TpuPlayerProperty *given = run->settings->player.properties; given->element; given++)
    tpu_digest_add_text (digest, "--%s=%s", given->name, given->value);
  return TRUE;
}

static void
identify_inputs (const Run *run, void (*identify) (const TpuMedia *, TpuDigest *),
                 TpuDigest *digest)
{
  for (guint i = 0; i < run->list->len; i++) {
    tpu_progress_show ((gdouble) i / run->list->len, "Checking the inputs");
    identify (run->list->pdata[i], digest);
  }
}

static gboolean
open_checkpoint (Run *run, GError **error)
{
  TpuRunIdentity identity = *run->basis->identity;
  g_autoptr (TpuDigest) unsafe = NULL;

  identify_inputs (run, tpu_media_identify, identity.inputs);
  if (tpu_checkpoint_lacks (run->basis->checkpoint.path, GROUP, SAFE_FROM)) {
    identity.inputs = unsafe = tpu_digest_new ();
    identify_inputs (run, tpu_media_identify_unsafely, unsafe);
  }
  if (!identify_settings (run, identity.settings, error) ||
      !(run->checkpoint = tpu_checkpoint_open (&run->basis->checkpoint, &identity, error)))
    return FALSE;
  tpu_checkpoint_set_inputs (run->checkpoint, run->basis->identity->inputs);
  return TRUE;
}

static void
place_copies (const Run *run, guint n_unmarked)
{
  if (run->settings->copy_folder)
    tpu_media_list_place_copies (run->list, run->settings->copy_folder, run->basis->read,
                                 n_unmarked);
}

static gboolean
resume (Run *run, GError **error)
{
  g_autofree gchar *now = NULL, *then = NULL;
  GKeyFile *values;

  if (!open_checkpoint (run, error))
    return FALSE;
  if (tpu_checkpoint_get_position (run->checkpoint) > run->list->len)
    return tpu_checkpoint_refuse (run->checkpoint, error, "it is past the end of the inputs");

  values = tpu_checkpoint_get_values (run->checkpoint);
  run->first = run->position = tpu_checkpoint_get_position (run->checkpoint);
  run->n_frames = g_key_file_get_uint64 (values, GROUP, "frames", NULL);
  run->n_failed = g_key_file_get_uint64 (values, GROUP, "failed", NULL);
  if (!g_key_file_has_key (values, GROUP, SAFE_FROM, NULL))
    g_key_file_set_uint64 (values, GROUP, SAFE_FROM, run->position);
  place_copies (run, g_key_file_get_uint64 (values, GROUP, SAFE_FROM, NULL));
  run->copies = tpu_digest_new ();
  for (guint i = 0; i < run->position; i++)
    tpu_media_identify_copies (run->list->pdata[i], run->copies);
  now = tpu_digest_to_string (run->copies);
  then = g_key_file_get_value (values, GROUP, "copies", NULL);
  return run->position == 0 || g_strcmp0 (now, then) == 0 ||
         tpu_checkpoint_refuse (run->checkpoint, error,
                                "annotated copies have changed or are missing");
}

/* The lines reach the disk before the checkpoint that vouches for them, as each copy has. */
static gboolean
save (Run *run, GError **error)
{
  GKeyFile *values = tpu_checkpoint_get_values (run->checkpoint);
  g_autofree gchar *copies = tpu_digest_to_string (run->copies);

  g_key_file_set_uint64 (values, GROUP, "frames", run->n_frames);
  g_key_file_set_uint64 (values, GROUP, "failed", run->n_failed);
  g_key_file_set_value (values, GROUP, "copies", copies);
  return tpu_output_file_record (run->lines, error) &&
         tpu_checkpoint_save (run->checkpoint, run->position, run->position == run->list->len,
                              error);
}

/* Adds to an earlier run's lines if this run could not make them again. */
static gboolean
keep_log (Run *run, GError **error)
{
  for (guint i = 0; i < run->list->len; i++) {
    if (tpu_media_is_fleeting (run->list->pdata[i]))
      return tpu_output_file_keep_lines (run->lines, error);
  }
  return TRUE;
}

static gboolean
start (Run *run, GError **error)
{
  const TpuMediaRunSettings *settings = run->settings;
  guint n_left_out;

  if (!(run->list = tpu_media_list_new (settings->words, settings->copy_folder, run->basis->read,
                                        &n_left_out, error)) ||
      !(run->player = tpu_player_new (&settings->player, run->list, error)) ||
      (run->basis->checkpoint.path && !resume (run, error)) ||
      (settings->copy_folder && !tpu_folder_make (settings->copy_folder, error)) ||
      !(run->lines = tpu_output_file_open (settings->output ? settings->output : "-", TRUE,
                                           run->basis->read, run->checkpoint, "output 0", error)) ||
      (settings->output && run->position == 0 &&
       !tpu_output_check_ours (settings->output, TPU_OUTPUT_RESULTS, error)) ||
      !keep_log (run, error) || (run->checkpoint && run->position == 0 && !save (run, error)))
    return FALSE;
  if (!run->checkpoint)
    place_copies (run, 0);
  if (n_left_out > 0)
    tpu_command_say ("Left out %u file%s not named as a picture or a video is.", n_left_out,
                     n_left_out == 1 ? " that is" : "s that are");
  return TRUE;
}

static void
show_progress (guint64 n_frames, gdouble share, gpointer user_data)
{
  const Run *run = user_data;

  tpu_progress_show ((run->position + CLAMP (share, 0, 1)) / run->list->len,
                     "file %u of %u, frame %" G_GUINT64_FORMAT "  %s", run->position + 1,
                     run->list->len, n_frames,
                     ((TpuMedia *) run->list->pdata[run->position])->name);
}

static gboolean
play_next (Run *run, GError **error)
{
  const TpuMedia *media = run->list->pdata[run->position];
  g_autoptr (GError) cause = NULL;
  guint64 n_frames;

  if (!tpu_player_play (run->player, run->position, run->lines, show_progress, run, &n_frames,
                        &cause)) {
    /* A device may come back, so a checkpoint must not call that file done. */
    if (!g_error_matches (cause, TPU_ERROR, TPU_ERROR_READ) &&
        (run->checkpoint || !g_error_matches (cause, TPU_ERROR, TPU_ERROR_UNAVAILABLE))) {
      g_propagate_error (error, g_steal_pointer (&cause));
      return FALSE;
    }
    tpu_command_say ("%s", cause->message);
    run->n_failed++;
    /* An address that gives no frame may be that of a camera that is down. */
    if (n_frames == 0 && !media->path && !media->problem &&
        !tpu_output_file_keep_lines (run->lines, error))
      return FALSE;
  }
  run->n_frames += n_frames;
  run->position++;
  if (!run->checkpoint)
    return TRUE;
  tpu_media_identify_copies (media, run->copies);
  if (run->position < run->list->len && !tpu_checkpoint_is_due (run->checkpoint))
    return TRUE;
  /* Lines that a killed run left go, even if no file since has had a frame. */
  return tpu_output_file_write (run->lines, "", 0, error) && save (run, error);
}

static void
print_summary (const Run *run, gint64 elapsed)
{
  g_autoptr (GString) json = tpu_command_begin_json ();

  if (!run->basis->json) {
    printf ("Wrote %s: files %u, frames %" G_GUINT64_FORMAT ", %.1f s\n", run->settings->output,
            run->list->len, run->n_frames, (gdouble) elapsed / TPU_SECOND);
    return;
  }
  tpu_json_add_count (json, "files", run->list->len);
  tpu_json_add_count (json, "failed", (gint64) run->n_failed);
  tpu_json_add_count (json, "frames", (gint64) run->n_frames);
  tpu_json_add_count (json, "resumed_at", run->first);
  tpu_json_add_count (json, "elapsed_ns", elapsed);
  tpu_command_print_json (json);
}

gint
tpu_run_media (const TpuRunBasis *basis, const TpuMediaRunSettings *settings)
{
  g_auto (Run) run = { basis, .settings = settings };
  g_autoptr (GError) error = NULL;
  gint64 started;

  if (!start (&run, &error))
    return tpu_command_fail (error);
  if (!settings->output)
    tpu_progress_give_way ();
  tpu_progress_catch_interrupts ();
  started = tpu_now ();
  while (run.position < run.list->len) {
    if (!play_next (&run, &error))
      return tpu_command_fail (error);
  }
  /* If no file had a frame, an earlier run's lines would pass for this one's. */
  if (!tpu_output_file_write (run.lines, "", 0, &error))
    return tpu_command_fail (error);
  tpu_progress_clear ();
  if (settings->output && (run.n_frames > 0 || basis->json))
    print_summary (&run, tpu_now () - started);
  if (run.n_failed > 0 && (run.list->len > 1 || run.first > 0))
    tpu_command_say ("%" G_GUINT64_FORMAT " of %u files failed.", run.n_failed, run.list->len);
  return run.n_failed > 0 ? TPU_EXIT_FAILED : TPU_EXIT_OK;
}
