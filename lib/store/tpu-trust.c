/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-trust.h"

#include "base/tpu-error.h"
#include "base/tpu-text.h"
#include "tpu-bundle.h"
#include "tpu-file.h"
#include "tpu-minisign.h"
#include "tpu-model-bytes.h"
#include "tpu-seal.h"

/* One search for a side file, or one reading of it. */
typedef struct {
  gchar *path;
  gchar *found;  /* (nullable) */
  GBytes *bytes; /* (nullable) */
  gboolean is_reading;
} Look;

/* Each pointer may be NULL. */
struct _TpuTrust {
  GArray *public_keys;
  TpuKey *key;
  GHashTable *bundle;
  GPtrArray *journal; /* Look */
  gboolean is_sealed, has_sealed_weights;
};

static const TpuTrust no_keys;

static void
look_free (gpointer data)
{
  Look *look = data;

  g_free (look->path);
  g_free (look->found);
  g_clear_pointer (&look->bytes, g_bytes_unref);
  g_free (look);
}

static void
note (const TpuTrust *trust, const gchar *path, const gchar *found, GBytes *bytes,
      gboolean is_reading)
{
  Look *look;

  if (!trust || !trust->journal)
    return;
  look = g_new (Look, 1);
  *look =
      (Look){ g_strdup (path), g_strdup (found), bytes ? g_bytes_ref (bytes) : NULL, is_reading };
  g_ptr_array_add (trust->journal, look);
}

TpuTrust *
tpu_trust_new (const gchar *trusted_key, const gchar *key_file, GError **error)
{
  g_autoptr (TpuTrust) trust = g_new0 (TpuTrust, 1);

  trust->journal = g_ptr_array_new_with_free_func (look_free);
  if ((trusted_key && !(trust->public_keys = tpu_minisign_read_keys (trusted_key, error))) ||
      (key_file && *key_file && !(trust->key = tpu_key_read (key_file, error))))
    return NULL;
  return g_steal_pointer (&trust);
}

void
tpu_trust_free (TpuTrust *trust)
{
  g_clear_pointer (&trust->public_keys, g_array_unref);
  g_clear_pointer (&trust->key, tpu_key_free);
  g_clear_pointer (&trust->bundle, g_hash_table_unref);
  g_ptr_array_unref (trust->journal);
  g_free (trust);
}

/* @comment gets the trusted comment, if there is a signature to check. */
static gboolean
verify (const TpuTrust *trust, const gchar *path, GBytes *bytes, gchar **comment, GError **error)
{
  if (!trust->public_keys)
    return TRUE;
  if (!(*comment = tpu_minisign_verify_file (trust->public_keys, bytes, path, NULL, error)))
    return FALSE;
  g_info ("The signature of '%s' is good", path);
  return TRUE;
}

static GBytes *
unseal (const TpuTrust *trust, const gchar *path, GBytes *bytes, GError **error)
{
  return tpu_seal_detect (bytes) ? tpu_seal_open (trust->key, bytes, path, error)
                                 : g_bytes_ref (bytes);
}

GBytes *
tpu_trust_read_model (TpuTrust *trust, const gchar *path, GError **error)
{
  g_autoptr (GBytes) bytes = tpu_model_bytes_read (path, "model", error);
  g_autofree gchar *comment = NULL;

  if (!bytes)
    return NULL;
  if (!trust)
    return unseal (&no_keys, path, bytes, error);

  g_clear_pointer (&trust->bundle, g_hash_table_unref);
  if (!verify (trust, path, bytes, &comment, error) ||
      (comment && !tpu_bundle_parse (comment, path, &trust->bundle, error)))
    return NULL;
  trust->is_sealed = tpu_seal_detect (bytes);
  return unseal (trust, path, bytes, error);
}

/* Returns: (transfer full) (nullable): a side file as it is stored, so perhaps sealed */
static GBytes *
read_verified (const TpuTrust *trust, const gchar *path, const gchar *what, gsize limit,
               GError **error)
{
  g_autoptr (GError) cause = NULL;
  g_autoptr (GBytes) bytes = tpu_file_read (path, what, limit, &cause);
  g_autofree gchar *comment = NULL;

  if (!bytes) {
    if (trust->bundle && tpu_bundle_has (trust->bundle, path))
      g_prefix_error (&cause, "The model was signed together with a file that it now lacks. ");
    /* So that no caller takes a file that was emptied for one that it can do without. */
    if (trust->public_keys)
      cause->code = TPU_ERROR_UNTRUSTED;
    g_propagate_error (error, g_steal_pointer (&cause));
    return NULL;
  }
  if (!verify (trust, path, bytes, &comment, error) ||
      (trust->bundle && !tpu_bundle_check (trust->bundle, path, bytes, error)))
    return NULL;
  return g_steal_pointer (&bytes);
}

GBytes *
tpu_trust_read_side_file (const TpuTrust *trust, const gchar *path, const gchar *what,
                          GError **error)
{
  const TpuTrust *keys = trust ? trust : &no_keys;
  g_autoptr (GBytes) bytes = read_verified (keys, path, what, TPU_MAX_SIDE_FILE_SIZE, error);
  GBytes *clear = bytes ? unseal (keys, path, bytes, error) : NULL;

  note (trust, path, NULL, clear, TRUE);
  return clear;
}

GBytes *
tpu_trust_read_weights (TpuTrust *trust, const gchar *path, GError **error)
{
  g_autoptr (GBytes) bytes = read_verified (trust, path, "weights file", TPU_MAX_MODEL_SIZE, error);
  g_autofree gchar *shown = g_filename_display_name (path);

  if (!bytes)
    return NULL;
  /* Whoever sealed the graph alone would believe the model to be secret. */
  if (trust->is_sealed && !tpu_seal_detect (bytes)) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_UNTRUSTED,
                 "The model is sealed, but its weights in '%s' are not sealed. Run 'gst-tpu seal' "
                 "on that file too.",
                 shown);
    return NULL;
  }
  trust->has_sealed_weights |= tpu_seal_detect (bytes);
  return unseal (trust, path, bytes, error);
}

/* A link that leads nowhere was meant to be a file, so reading it must fail. */
static gboolean
is_expected (const TpuTrust *trust, const gchar *path)
{
  return (trust && trust->bundle && tpu_bundle_has (trust->bundle, path)) ||
         g_file_test (path, G_FILE_TEST_EXISTS) || g_file_test (path, G_FILE_TEST_IS_SYMLINK);
}

gchar *
tpu_trust_find_file (const TpuTrust *trust, const gchar *path)
{
  g_autofree gchar *sealed = g_strconcat (path, TPU_SEAL_SUFFIX, NULL);
  const gchar *found = is_expected (trust, path)     ? path
                       : is_expected (trust, sealed) ? sealed
                                                     : NULL;

  note (trust, path, found, NULL, FALSE);
  return g_strdup (found);
}

GPtrArray *
tpu_trust_get_journal (const TpuTrust *trust)
{
  return g_ptr_array_ref (trust->journal);
}

/* A reading that failed is never taken to fail in the same way again. */
static gboolean
repeats (const TpuTrust *trust, const Look *look)
{
  g_autofree gchar *found = look->is_reading ? NULL : tpu_trust_find_file (trust, look->path);
  g_autoptr (GBytes) bytes =
      look->bytes ? tpu_trust_read_side_file (trust, look->path, "side file", NULL) : NULL;

  return look->is_reading ? bytes && g_bytes_equal (bytes, look->bytes)
                          : g_strcmp0 (found, look->found) == 0;
}

gboolean
tpu_trust_repeats (TpuTrust *trust, const GPtrArray *journal)
{
  guint own = trust->journal->len, count = 0;

  while (count < journal->len && repeats (trust, journal->pdata[count]))
    count++;
  g_ptr_array_set_size (trust->journal, (gint) own);
  return count == journal->len;
}

gchar *
tpu_trust_find_weights (const TpuTrust *trust, const gchar *path)
{
  g_autofree gchar *sealed = g_strconcat (path, TPU_SEAL_SUFFIX, NULL);

  if (trust->is_sealed && is_expected (trust, sealed))
    return g_steal_pointer (&sealed);
  return tpu_trust_find_file (trust, path);
}

gboolean
tpu_trust_is_guarded (const TpuTrust *trust)
{
  return trust && (trust->public_keys || trust->is_sealed || trust->has_sealed_weights);
}

gchar *
tpu_trust_read_text (const TpuTrust *trust, const gchar *path, const gchar *what, GError **error)
{
  g_autoptr (GBytes) bytes = tpu_trust_read_side_file (trust, path, what, error);

  return bytes ? tpu_text_from_bytes (bytes, path, error) : NULL;
}
