/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-bundle.h"

#include "base/tpu-error.h"

#include <string.h>

/* Among the comment's fields, which have tabs between them: together:MODEL and with:SHA256:PATH.
 * Names are percent-encoded, and start at the model's folder. */
#define MODEL_FIELD "together:"
#define FILE_FIELD "with:"
#define DIGEST_LENGTH 64

static gchar *
find_folder (const gchar *model_path)
{
  g_autofree gchar *whole = g_canonicalize_filename (model_path, NULL);

  return g_path_get_dirname (whole);
}

void
tpu_bundle_begin (GString *comment, const gchar *model_path)
{
  g_autofree gchar *name = g_path_get_basename (model_path);

  g_string_append (comment, "\t" MODEL_FIELD);
  g_string_append_uri_escaped (comment, name, NULL, FALSE);
}

void
tpu_bundle_add (GString *comment, const gchar *model_path, const gchar *path, GBytes *bytes)
{
  g_autofree gchar *digest = g_compute_checksum_for_bytes (G_CHECKSUM_SHA256, bytes);
  g_autofree gchar *from = g_canonicalize_filename (model_path, NULL);
  g_autofree gchar *to = g_canonicalize_filename (path, NULL);
  gsize shared = 0;

  for (gsize i = 0; from[i] && from[i] == to[i]; i++) {
    if (from[i] == '/')
      shared = i + 1;
  }
  g_string_append_printf (comment, "\t" FILE_FIELD "%s:", digest);
  for (gsize i = shared; from[i]; i++) {
    if (from[i] == '/')
      g_string_append (comment, "../");
  }
  g_string_append_uri_escaped (comment, to + shared, "/", FALSE);
}

static gboolean
parse_file (GHashTable *bundle, const gchar *folder, const gchar *text)
{
  g_autofree gchar *name = NULL;

  if (strspn (text, "0123456789abcdef") != DIGEST_LENGTH || text[DIGEST_LENGTH] != ':' ||
      !(name = g_uri_unescape_string (text + DIGEST_LENGTH + 1, NULL)))
    return FALSE;
  g_hash_table_insert (bundle, g_canonicalize_filename (name, folder),
                       g_strndup (text, DIGEST_LENGTH));
  return TRUE;
}

gboolean
tpu_bundle_parse (const gchar *comment, const gchar *model_path, GHashTable **bundle,
                  GError **error)
{
  g_auto (GStrv) fields = g_strsplit (comment, "\t", 0);
  g_autoptr (GHashTable) files = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  g_autofree gchar *folder = find_folder (model_path), *name = g_path_get_basename (model_path);
  g_autofree gchar *shown = g_filename_display_name (model_path), *signed_name = NULL;
  gchar **field = fields;

  *bundle = NULL;
  while (*field && !g_str_has_prefix (*field, MODEL_FIELD))
    field++;
  if (!*field)
    return TRUE;

  /* Side files are found by the model's name, so another name would leave them behind. */
  signed_name = g_uri_unescape_string (*field + strlen (MODEL_FIELD), NULL);
  if (g_strcmp0 (signed_name, name) != 0) {
    g_autofree gchar *other = g_filename_display_name (signed_name ? signed_name : *field);

    g_set_error (error, TPU_ERROR, TPU_ERROR_UNTRUSTED,
                 "'%s' is refused: it was signed together with its side files as '%s'. Give it "
                 "that name, or sign it again.",
                 shown, other);
    return FALSE;
  }
  for (; *field; field++) {
    if (g_str_has_prefix (*field, FILE_FIELD) &&
        !parse_file (files, folder, *field + strlen (FILE_FIELD))) {
      g_set_error (
          error, TPU_ERROR, TPU_ERROR_UNTRUSTED,
          "'%s' is refused: its trusted comment has a field that is not of the form " FILE_FIELD
          "SHA256:PATH. Sign it with 'gst-tpu sign --together'.",
          shown);
      return FALSE;
    }
  }
  *bundle = g_steal_pointer (&files);
  return TRUE;
}

static const gchar *
find_digest (GHashTable *bundle, const gchar *path)
{
  g_autofree gchar *whole = g_canonicalize_filename (path, NULL);

  return g_hash_table_lookup (bundle, whole);
}

gboolean
tpu_bundle_has (GHashTable *bundle, const gchar *path)
{
  return find_digest (bundle, path) != NULL;
}

gboolean
tpu_bundle_check (GHashTable *bundle, const gchar *path, GBytes *bytes, GError **error)
{
  g_autofree gchar *digest = g_compute_checksum_for_bytes (G_CHECKSUM_SHA256, bytes);
  g_autofree gchar *shown = g_filename_display_name (path);
  const gchar *listed = find_digest (bundle, path);

  if (g_strcmp0 (listed, digest) == 0)
    return TRUE;
  g_set_error (error, TPU_ERROR, TPU_ERROR_UNTRUSTED,
               "'%s' is refused: the model was signed together with %s. Copy the model and its "
               "side files again, or sign them all again with 'gst-tpu sign --together'.",
               shown, listed ? "another version of it" : "its side files, and this is not one");
  return FALSE;
}
