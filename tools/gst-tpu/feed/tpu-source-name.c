/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-source-name.h"

#include "store/tpu-address.h"
#include "store/tpu-key.h"

#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#define TAG_DIGITS 8

/* Of two runs that make a key at once, link() lets the first one's stand. */
static void
store_key (const gchar *path, GBytes *content)
{
  g_autofree gchar *folder = g_path_get_dirname (path);
  g_autofree gchar *draft = g_strdup_printf ("%s.%08x", path, g_random_int ());

  if (g_mkdir_with_parents (folder, 0700) != 0 ||
      !g_file_set_contents_full (draft, g_bytes_get_data (content, NULL),
                                 (gssize) g_bytes_get_size (content), G_FILE_SET_CONTENTS_DURABLE,
                                 0600, NULL))
    return;
  if (link (draft, path) != 0 && !g_file_test (path, G_FILE_TEST_EXISTS))
    g_rename (draft, path);
  g_unlink (draft);
}

static const TpuKey *
get_key (void)
{
  static TpuKey *key;
  g_autofree gchar *path = NULL;
  g_autoptr (GBytes) fresh = NULL;

  if (key)
    return key;
  path = g_build_filename (g_get_user_state_dir (), "gst-tpu", "names.key", NULL);
  fresh = tpu_key_generate ();
  if (!g_file_test (path, G_FILE_TEST_EXISTS))
    store_key (path, fresh);
  if (!(key = tpu_key_read (path, NULL))) {
    g_printerr ("%s: The key '%s' cannot be used, so the tags in the names of URIs hold for this "
                "run alone. Set XDG_STATE_HOME to a folder that this user can write to.\n",
                g_get_prgname (), path);
    key = tpu_key_parse (fresh, path, NULL);
  }
  return key;
}

/* Returns: (transfer full): @text without what @pattern matches */
static gchar *
cut_out (const gchar *text, const gchar *pattern)
{
  g_autoptr (GRegex) regex = g_regex_new (pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);

  return g_regex_replace_literal (regex, text, -1, 0, "", 0, NULL);
}

/* Returns: (transfer full) */
static gchar *
add_tag (const gchar *shown, const gchar *text)
{
  g_autofree gchar *tag = tpu_key_authenticate (get_key (), "name", text, strlen (text));

  return g_strdup_printf ("%s#%.*s", shown, TAG_DIGITS, tag);
}

gchar *
tpu_source_name_new (const gchar *uri, GHashTable *taken)
{
  g_autofree gchar *raw = tpu_address_show (uri), *shown = g_utf8_make_valid (raw, -1);
  /* A camera keeps its name when it gets a new password, where it is plain which part that is. */
  g_autofree gchar *channel = cut_out (uri, "://\\K[^/?#]*@|(?:pass(?:word|wd)?|pwd)=\\K[^/&;_]*");
  gchar *name = strstr (shown, TPU_HIDDEN) ? add_tag (shown, channel) : g_strdup (shown);
  const gchar *owner = g_hash_table_lookup (taken, name);

  /* Some recorders choose the channel by the user. */
  if (owner && !g_str_equal (owner, uri)) {
    g_free (name);
    return add_tag (shown, uri);
  }
  g_hash_table_insert (taken, g_strdup (name), g_strdup (uri));
  return name;
}

gchar *
tpu_source_name_to_stem (const gchar *name)
{
  g_autofree gchar *bare = cut_out (name, "^[^:]*://");
  g_auto (GStrv) words = g_regex_split_simple ("[^A-Za-z0-9.]+\\.?", bare, G_REGEX_RAW, 0);
  g_autofree gchar *stem = g_strjoinv ("-", words);

  return cut_out (stem, "^[-.]+|-$");
}

gchar *
tpu_source_name_new_unsafe (const gchar *uri)
{
  return cut_out (
      uri, "^[^:]+://[^:/@]*\\K:(?!\\d+[/?]).*(?=@)|"
           "[?&;][\\w-]*(?:pass|pwd|token|secret|key|sig|auth|credential)[\\w-]*=\\K[^&;#]+");
}
