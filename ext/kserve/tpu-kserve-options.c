/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-kserve-options.h"

#include "base/tpu-text.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_TIMEOUT_MS 10000
#define MAX_TOKEN_FILE 16384
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static gboolean
read_number (const gchar *text, gdouble least, gdouble most, gdouble *number)
{
  return tpu_text_to_number (text, number) && *number >= least && *number <= most;
}

/* Returns: what is wrong with the file, or NULL. A pipe could not be read twice, and may block. */
static const gchar *
check_file (const gchar *path, goffset most)
{
  GStatBuf status;

  if (g_stat (path, &status) != 0 || g_access (path, R_OK) != 0)
    return g_strerror (errno);
  if (!S_ISREG (status.st_mode))
    return "it is not a regular file";
  return status.st_size > most ? "it is too large" : NULL;
}

/* Returns: (nullable): the cure */
static const gchar *
read_flag (const gchar *text, gboolean *flag)
{
  *flag = g_ascii_strcasecmp (text, "true") == 0;
  return *flag || g_ascii_strcasecmp (text, "false") == 0 ? NULL : "Set it to true or false.";
}

/* Returns: (nullable): the cure. No value is quoted: one may be a token in the wrong place. */
static const gchar *
read_option (TpuKserveOptions *options, const gchar *name, const gchar *value)
{
  gdouble seconds;

  if (g_str_equal (name, "token-file")) {
    options->token_file = g_strdup (value);
  } else if (g_str_equal (name, "ca-file")) {
    options->ca_file = g_strdup (value);
  } else if (g_str_equal (name, "quantisation")) {
    options->quantisation = g_strdup (value);
  } else if (g_str_equal (name, "timeout")) {
    if (!read_number (value, 0.001, 3600, &seconds))
      return "Set it to a number of seconds from 0.001 to 3600.";
    options->timeout_ms = lround (seconds * 1000);
  } else if (g_str_equal (name, "assume-binary")) {
    return read_flag (value, &options->assumes_binary);
  } else if (g_str_equal (name, "allow-plain-token")) {
    return read_flag (value, &options->allows_plain_token);
  } else {
    return "A server's options are: token-file, ca-file, timeout, quantisation, assume-binary, "
           "allow-plain-token.";
  }
  return NULL;
}

gboolean
tpu_kserve_options_read (TpuKserveOptions *options, GHashTable *given, gboolean uses_tls,
                         GError **error)
{
  GHashTableIter iter;
  gpointer name, value;
  const gchar *fault;

  options->timeout_ms = DEFAULT_TIMEOUT_MS;
  g_hash_table_iter_init (&iter, given);
  while (g_hash_table_iter_next (&iter, &name, &value)) {
    if ((fault = read_option (options, name, value))) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS, "The option '%s' cannot be used. %s",
                   (const gchar *) name, fault);
      return FALSE;
    }
  }

  if (options->ca_file && !uses_tls) {
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                         "A ca-file is given, but kserve:// is not encrypted. Write the address "
                         "with kserves://, or drop the option.");
    return FALSE;
  }
  if (options->ca_file && (fault = check_file (options->ca_file, G_MAXINT))) {
    g_autofree gchar *shown = g_filename_display_name (options->ca_file);

    g_set_error (error, TPU_ERROR, TPU_ERROR_READ,
                 "Cannot read the ca-file '%s': %s. Name a file of PEM certificates.", shown,
                 fault);
    return FALSE;
  }
  return TRUE;
}

void
tpu_kserve_options_clear (TpuKserveOptions *options)
{
  g_clear_pointer (&options->token_file, g_free);
  g_clear_pointer (&options->ca_file, g_free);
  g_clear_pointer (&options->quantisation, g_free);
}

/* Returns: (transfer none) (nullable): the one word in @text, which is changed */
static const gchar *
find_token (gchar *text)
{
  text =
      g_strstrip (text + (g_str_has_prefix (text, BYTE_ORDER_MARK) ? strlen (BYTE_ORDER_MARK) : 0));
  if (g_ascii_strncasecmp (text, "Bearer ", strlen ("Bearer ")) == 0)
    text = g_strchug (text + strlen ("Bearer "));
  for (const gchar *at = text; *at; at++) {
    if (!g_ascii_isgraph (*at))
      return NULL;
  }
  return *text ? text : NULL;
}

gchar *
tpu_kserve_options_read_token (const TpuKserveOptions *options, GError **error)
{
  const gchar *fault = check_file (options->token_file, MAX_TOKEN_FILE), *token;
  g_autofree gchar *text = NULL;
  gsize size;

  if (!fault && g_file_get_contents (options->token_file, &text, &size, NULL) &&
      strlen (text) == size && (token = find_token (text)))
    return g_strdup (token);
  g_set_error (error, TPU_ERROR, TPU_ERROR_READ,
               "Cannot read the token-file: %s. Name a file that holds the token alone, on one "
               "line, in ASCII or UTF-8.",
               fault ? fault : "it does not hold one word");
  return NULL;
}

/* @item is LAYER:SCALE:ZERO-POINT, and a layer's name may have colons too. */
static gboolean
quantise_layer (gchar *item, TpuSignature *signature)
{
  GArray *sides[] = { signature->inputs, signature->outputs };
  gchar *fields[2];
  gdouble scale;
  gint64 zero_point;
  gboolean found = FALSE;

  for (guint i = 0; i < G_N_ELEMENTS (fields); i++) {
    if (!(fields[i] = strrchr (item, ':')))
      return FALSE;
    *fields[i]++ = '\0';
  }
  if (!read_number (g_strstrip (fields[1]), G_MINFLOAT, G_MAXFLOAT, &scale) ||
      !g_ascii_string_to_signed (g_strstrip (fields[0]), 10, G_MININT32, G_MAXINT32, &zero_point,
                                 NULL))
    return FALSE;

  for (guint i = 0; i < G_N_ELEMENTS (sides); i++) {
    gint index = tpu_layers_find (sides[i], g_strstrip (item));
    TpuLayer *layer = index >= 0 ? &g_array_index (sides[i], TpuLayer, index) : NULL;

    if (layer && strstr (tpu_kserve_type_name (layer->type), "INT")) {
      layer->scale = scale;
      layer->zero_point = zero_point;
      found = TRUE;
    }
  }
  return found;
}

gboolean
tpu_kserve_options_quantise (const TpuKserveOptions *options, TpuSignature *signature,
                             GError **error)
{
  g_auto (GStrv) items = g_strsplit (options->quantisation ? options->quantisation : "", ";", 0);

  for (gchar **item = items; *item; item++) {
    g_autofree gchar *copy = g_strdup (g_strstrip (*item)), *layers = NULL;

    if (!*copy || quantise_layer (copy, signature))
      continue;
    layers = tpu_kserve_metadata_to_string (
        &(TpuKserveMetadata){ .inputs = signature->inputs, .outputs = signature->outputs });
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                 "The quantisation '%s' cannot be used. Write it as LAYER:SCALE:ZERO-POINT, with "
                 "semicolons between, for layers of integers. The model is from %s.",
                 *item, layers);
    return FALSE;
  }
  return TRUE;
}
