/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-checkpoint.h"

#include "base/tpu-clock.h"
#include "base/tpu-error.h"
#include "store/tpu-file.h"
#include "tpu-paths.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define GROUP "gst-tpu checkpoint"
#define START "[" GROUP "]\nversion="
#define PURPOSE "checkpoint"

/* The last line is one of these and 64 digits, for all that comes before it. */
#define DIGEST_LINE "# digest "
#define TAG_LINE "# tag    "
#define LAST_LINE_SIZE (sizeof DIGEST_LINE + 64)

#define MAX_SIZE ((gsize) G_MAXINT32)

struct _TpuCheckpoint {
  gchar *path;
  const TpuKey *key;
  gint64 interval, saved_at;
  gboolean exists;
  GKeyFile *values;
};

void
tpu_run_identity_init (TpuRunIdentity *identity)
{
  *identity = (TpuRunIdentity){ tpu_digest_new (), tpu_digest_new (), tpu_digest_new () };
}

void
tpu_run_identity_clear (TpuRunIdentity *identity)
{
  g_clear_pointer (&identity->model, tpu_digest_free);
  g_clear_pointer (&identity->inputs, tpu_digest_free);
  g_clear_pointer (&identity->settings, tpu_digest_free);
}

gboolean
tpu_checkpoint_refuse (TpuCheckpoint *checkpoint, GError **error, const gchar *format, ...)
{
  g_autofree gchar *name = g_filename_display_name (checkpoint->path), *cause = NULL;
  va_list args;

  va_start (args, format);
  cause = g_strdup_vprintf (format, args);
  va_end (args);
  g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
               "Cannot resume from the checkpoint '%s': %s. To start afresh, remove it or name "
               "another.",
               name, cause);
  return FALSE;
}

static gchar *
make_digest (gconstpointer data, gsize size)
{
  g_autoptr (TpuDigest) digest = tpu_digest_new ();

  tpu_digest_add (digest, data, size);
  return tpu_digest_to_string (digest);
}

/* Returns: (nullable): why the file cannot be believed */
static const gchar *
load (TpuCheckpoint *self, const gchar *text, gsize size)
{
  static const gchar start[] = START G_STRINGIFY (TPU_CHECKPOINT_VERSION) "\n";
  g_autofree gchar *line = NULL, *digest = NULL;

  if (size < strlen (start) || memcmp (text, START, strlen (START)) != 0)
    return "it is some other kind of file";
  if (memcmp (text, start, strlen (start)) != 0)
    return "its version is not " G_STRINGIFY (
        TPU_CHECKPOINT_VERSION) ", so it needs the release that wrote it";
  if (size < strlen (start) + LAST_LINE_SIZE || text[size - 1] != '\n')
    return "it is damaged";

  size -= LAST_LINE_SIZE;
  line = g_strndup (text + size, LAST_LINE_SIZE - 1);
  if (g_str_has_prefix (line, TAG_LINE)) {
    if (!self->key)
      return "it was made with a key, so give the same --key-file";
    if (!tpu_key_check (self->key, PURPOSE, text, size, line + strlen (TAG_LINE)))
      return "it was changed, or made with another key";
  } else {
    digest = make_digest (text, size);
    if (!g_str_has_prefix (line, DIGEST_LINE) || !g_str_equal (line + strlen (DIGEST_LINE), digest))
      return "it is damaged";
    if (self->key)
      return "it was made without a key, so --key-file cannot authenticate it";
  }
  return g_key_file_load_from_data (self->values, text, size, G_KEY_FILE_NONE, NULL)
             ? NULL
             : "it is damaged";
}

TpuCheckpoint *
tpu_checkpoint_parse (GBytes *bytes, const TpuCheckpointSettings *settings,
                      const TpuRunIdentity *identity, GError **error)
{
  const struct {
    const gchar *key, *cause;
    const TpuDigest *digest;
  } parts[] = {
    { "model", "it was made with another model", identity->model },
    { "inputs", "it was made with other inputs", identity->inputs },
    { "settings", "it was made with other options", identity->settings },
  };
  g_autoptr (TpuCheckpoint) self = g_new (TpuCheckpoint, 1);
  const gchar *cause = NULL;

  *self = (TpuCheckpoint){ g_strdup (settings->path), settings->key,
                           settings->interval,        tpu_now (),
                           .exists = bytes != NULL,   .values = g_key_file_new () };
  if (bytes)
    cause = load (self, g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes));
  g_key_file_set_integer (self->values, GROUP, "version", TPU_CHECKPOINT_VERSION);

  for (guint i = 0; !cause && i < G_N_ELEMENTS (parts); i++) {
    g_autofree gchar *now = tpu_digest_to_string (parts[i].digest);
    g_autofree gchar *then = g_key_file_get_value (self->values, GROUP, parts[i].key, NULL);

    if (bytes && g_strcmp0 (now, then) != 0)
      cause = parts[i].cause;
    g_key_file_set_value (self->values, GROUP, parts[i].key, now);
  }
  if (!cause)
    return g_steal_pointer (&self);
  tpu_checkpoint_refuse (self, error, "%s", cause);
  return NULL;
}

gboolean
tpu_checkpoint_lacks (const gchar *path, const gchar *group, const gchar *key)
{
  g_autoptr (GKeyFile) values = g_key_file_new ();

  return g_file_test (path, G_FILE_TEST_IS_REGULAR) && !tpu_file_is_foreign (path, START) &&
         g_key_file_load_from_file (values, path, G_KEY_FILE_NONE, NULL) &&
         !g_key_file_has_key (values, group, key, NULL);
}

TpuCheckpoint *
tpu_checkpoint_open (const TpuCheckpointSettings *settings, const TpuRunIdentity *identity,
                     GError **error)
{
  g_autoptr (GBytes) bytes = NULL;
  struct stat status;

  /* No run leaves an empty one, but mktemp does. */
  if (lstat (settings->path, &status) == 0 && S_ISREG (status.st_mode) && status.st_size == 0)
    bytes = g_bytes_new_static ("", 0);
  else if (g_file_test (settings->path, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK) &&
           !(bytes = tpu_file_read (settings->path, "checkpoint", MAX_SIZE, error)))
    return NULL;
  return tpu_checkpoint_parse (bytes, settings, identity, error);
}

void
tpu_checkpoint_free (TpuCheckpoint *checkpoint)
{
  g_key_file_unref (checkpoint->values);
  g_free (checkpoint->path);
  g_free (checkpoint);
}

void
tpu_checkpoint_set_inputs (TpuCheckpoint *checkpoint, const TpuDigest *digest)
{
  g_autofree gchar *text = tpu_digest_to_string (digest);

  g_key_file_set_value (checkpoint->values, GROUP, "inputs", text);
}

guint64
tpu_checkpoint_get_position (TpuCheckpoint *checkpoint)
{
  return g_key_file_get_uint64 (checkpoint->values, GROUP, "position", NULL);
}

gboolean
tpu_checkpoint_is_finished (TpuCheckpoint *checkpoint)
{
  return g_key_file_get_boolean (checkpoint->values, GROUP, "finished", NULL);
}

GKeyFile *
tpu_checkpoint_get_values (TpuCheckpoint *checkpoint)
{
  return checkpoint->values;
}

void
tpu_checkpoint_set_shape (TpuCheckpoint *checkpoint, const gchar *group, const TpuShape *shape)
{
  g_autoptr (GString) text = g_string_new (NULL);

  for (guint i = 0; i < shape->rank; i++)
    g_string_append_printf (text, "%s%" G_GINT64_FORMAT, i > 0 ? "," : "", shape->dims[i]);
  g_key_file_set_value (checkpoint->values, group, "shape", text->str);
}

gboolean
tpu_checkpoint_get_shape (TpuCheckpoint *checkpoint, const gchar *group, TpuShape *shape,
                          GError **error)
{
  g_autofree gchar *text = g_key_file_get_value (checkpoint->values, group, "shape", NULL);
  g_auto (GStrv) dims = g_strsplit (text ? text : "none", ",", TPU_MAX_RANK);

  for (shape->rank = 0; dims[shape->rank]; shape->rank++) {
    if (!g_ascii_string_to_signed (dims[shape->rank], 10, 0, G_MAXINT64, &shape->dims[shape->rank],
                                   NULL))
      return tpu_checkpoint_refuse (checkpoint, error, "its [%s] is damaged", group);
  }
  return TRUE;
}

void
tpu_checkpoint_set_tensor (TpuCheckpoint *checkpoint, const gchar *group, const TpuTensor *tensor)
{
  g_autofree gchar *text = g_base64_encode (tensor->data, tensor->size);

  tpu_checkpoint_set_shape (checkpoint, group, &tensor->layer.shape);
  g_key_file_set_value (checkpoint->values, group, "data", text);
}

TpuTensor *
tpu_checkpoint_get_tensor (TpuCheckpoint *checkpoint, const gchar *group, const TpuLayer *layer,
                           GError **error)
{
  g_autofree gchar *text = g_key_file_get_value (checkpoint->values, group, "data", NULL);
  gsize size = 0, wanted;
  g_autofree guint8 *data = g_base64_decode (text ? text : "", &size);
  TpuTensor *tensor;
  TpuShape shape;

  if (!tpu_checkpoint_get_shape (checkpoint, group, &shape, error))
    return NULL;
  if (!tpu_shape_get_size (&shape, layer->type, &wanted) || size != wanted) {
    tpu_checkpoint_refuse (checkpoint, error, "its [%s] is damaged", group);
    return NULL;
  }
  if ((tensor = tpu_tensor_new (NULL, layer, &shape, error)))
    memcpy (tensor->data, data, size);
  return tensor;
}

gboolean
tpu_checkpoint_is_due (TpuCheckpoint *checkpoint)
{
  return tpu_now () - checkpoint->saved_at >= checkpoint->interval;
}

/* g_file_set_contents() would leave a new draft behind at each kill. */
static gboolean
replace_file (const gchar *path, const gchar *text, GError **error)
{
  g_autofree gchar *draft = tpu_get_draft_path (path);
  FILE *file;
  gboolean ok;

  unlink (draft);
  if (!(file = fopen (draft, "wxe")))
    return tpu_set_write_error (error, path);
  ok = (fputs (text, file) >= 0 && fflush (file) == 0 && fsync (fileno (file)) == 0 &&
        rename (draft, path) == 0 && tpu_folder_sync_entry (path)) ||
       tpu_set_write_error (error, path);
  fclose (file);
  if (!ok)
    unlink (draft);
  return ok;
}

gboolean
tpu_checkpoint_save (TpuCheckpoint *checkpoint, guint64 position, gboolean finished, GError **error)
{
  g_autofree gchar *body = NULL, *check = NULL, *text = NULL;
  gsize size;

  if (!checkpoint->exists && g_file_test (checkpoint->path, G_FILE_TEST_EXISTS))
    return tpu_checkpoint_refuse (checkpoint, error,
                                  "it is also an output of this run, or in use by another");
  g_key_file_set_uint64 (checkpoint->values, GROUP, "position", position);
  g_key_file_set_boolean (checkpoint->values, GROUP, "finished", finished);
  body = g_key_file_to_data (checkpoint->values, &size, NULL);
  if (size > MAX_SIZE - LAST_LINE_SIZE) {
    g_set_error_literal (
        error, TPU_ERROR, TPU_ERROR_LIMIT,
        "The state is too large for a checkpoint, whose limit is 2 GiB. Leave out --checkpoint.");
    return FALSE;
  }
  check = checkpoint->key ? tpu_key_authenticate (checkpoint->key, PURPOSE, body, size)
                          : make_digest (body, size);
  text = g_strconcat (body, checkpoint->key ? TAG_LINE : DIGEST_LINE, check, "\n", NULL);
  if (!replace_file (checkpoint->path, text, error))
    return FALSE;
  checkpoint->exists = TRUE;
  checkpoint->saved_at = tpu_now ();
  return TRUE;
}
