/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-address.h"

#include "runtime/tpu-source.h"

#include <string.h>

#define SCHEME "[a-z][a-z0-9+.-]*://"
#define HOST "(?:[\\w.-]+|\\[[0-9a-f:.]+\\])(?::\\d{1,5})?"

/* The words of which cameras' makers build their paths. */
#define WORD                                                                                       \
  "(?:api|av|avc|axis|bin|cam|camera|cgi|ch|channels?|dev|h26[45]|hevc|high|image|img|index|"      \
  "isapi|jpe?g|live|low|main|media|mjpe?g|mpeg|onvif|picture|preview|profile|realmonitor|snap|"    \
  "snapshot|stream|streaming|sub|tracks?|unicast|video|videos)"
#define EXTENSION                                                                                  \
  "\\.(?:amp|avi|cgi|flv|h26[45]|jpe?g|m3u8|mjpe?g|mkv|mov|mp4|mpd|png|sdp|smp|ts|webm)"
#define CHANNEL_KEY "(?:cam|camera|ch|chn|channel|profile|stream|subtype|track)"

/* The pieces of a path or a query that are shown. A number alone could be a PIN, so it needs a word
 * before it that says what it counts. */
static const gchar safe_piece[] =
    "(?<=/)(?:channels?|tracks?)/\\d{1,4}(?=$|[/?])|"
    "(?<=/)(?:" WORD "(?:[_-]?\\d{1,2})?[_-]?){1,4}(?:" EXTENSION ")?(?=$|[/?])|"
    "(?<=[/?&;_])" CHANNEL_KEY "=(?:\\d{1,3}|main|sub)(?=$|[/?&;_.])";

typedef enum {
  PATTERN_ADDRESS,
  PATTERN_SERVERS,
  PATTERN_START,
  PATTERN_HOST,
  PATTERN_SAFE_PIECE,
  PATTERN_EXTENSION,
  PATTERN_QUOTED_URI,
  PATTERN_PHRASE,
  PATTERN_BETWEEN_WORDS,
  N_PATTERNS,
} Pattern;

static const GRegex *
get_regex (Pattern pattern)
{
  static const gchar *const texts[N_PATTERNS] = {
    [PATTERN_ADDRESS] = ":/|^[^/]*:.*@|^[\\w.-]+:\\d+/|^\\d+(?:\\.\\d+){3}/|\\?.*=",
    [PATTERN_SERVERS] = "^(" SCHEME "(?:[,; ]*+(?>" HOST "))+[,; ]*"
                        "/[^/?#;]*(?:/versions/[^/?#;]*)?/?)([?#;][^@]*)?$",
    [PATTERN_START] = "^(" SCHEME ")([^/?#]*)(.*)",
    [PATTERN_HOST] = "^(?:" HOST ")?$",
    [PATTERN_SAFE_PIECE] = safe_piece,
    [PATTERN_EXTENSION] = "^[^?=]*\\K" EXTENSION "$",
    [PATTERN_QUOTED_URI] = SCHEME "\\S*[^\\s'\",.)]",
    [PATTERN_PHRASE] = "\\S+",
    [PATTERN_BETWEEN_WORDS] = "(?:%[0-9a-f]{2}|[^a-z0-9\\x80-\\xff])+",
  };
  static GRegex *regexes[N_PATTERNS];

  if (g_once_init_enter (&regexes[pattern])) {
    GRegex *regex = g_regex_new (
        texts[pattern], G_REGEX_CASELESS | G_REGEX_RAW | G_REGEX_DOTALL | G_REGEX_DOLLAR_ENDONLY, 0,
        NULL);

    g_once_init_leave (&regexes[pattern], regex);
  }
  return regexes[pattern];
}

gboolean
tpu_address_detect (const gchar *text)
{
  return g_regex_match (get_regex (PATTERN_ADDRESS), text, 0, NULL);
}

/* @gap lies between safe pieces. The separators at its ends are kept, for the address's shape. */
static void
append_gap (GString *shown, const gchar *gap, gsize length, gboolean is_last)
{
  gboolean has_lead = length > 0 && strchr ("/?&;_", gap[0]);
  gboolean has_trail = !is_last && length > (gsize) has_lead;

  g_string_append_len (shown, gap, has_lead);
  if (length > (gsize) has_lead + has_trail)
    g_string_append (shown, TPU_HIDDEN);
  if (has_trail)
    g_string_append_c (shown, gap[length - 1]);
}

/* @rest is all that follows the host. */
static void
append_rest (GString *shown, const gchar *rest)
{
  g_autofree gchar *sent = g_strndup (rest, strcspn (rest, "#"));
  g_autoptr (GMatchInfo) piece = NULL, extension = NULL;
  gint done = 0, start, end;

  for (g_regex_match (get_regex (PATTERN_SAFE_PIECE), sent, 0, &piece);
       g_match_info_matches (piece); g_match_info_next (piece, NULL)) {
    g_match_info_fetch_pos (piece, 0, &start, &end);
    append_gap (shown, rest + done, start - done, FALSE);
    g_string_append_len (shown, rest + start, end - start);
    done = end;
  }
  append_gap (shown, rest + done, strlen (rest + done), TRUE);
  if (rest[done] && g_regex_match (get_regex (PATTERN_EXTENSION), rest, 0, &extension) &&
      g_match_info_fetch_pos (extension, 0, &start, &end))
    g_string_append (shown, rest + start);
}

/* A model's name is safe: the address of a server has no place for a secret, and what could be a
 * query is hidden. Returns: (transfer full) (nullable) */
static gchar *
show_servers (const gchar *address)
{
  g_autoptr (GMatchInfo) match = NULL;
  g_autofree gchar *safe = NULL;

  if (!tpu_source_is_address (address) ||
      !g_regex_match (get_regex (PATTERN_SERVERS), address, 0, &match))
    return NULL;
  safe = g_match_info_fetch (match, 1);
  return g_strconcat (safe, address[strlen (safe)] ? TPU_HIDDEN : "", NULL);
}

gchar *
tpu_address_show (const gchar *address)
{
  g_autoptr (GMatchInfo) match = NULL;
  g_auto (GStrv) parts = NULL;
  gchar *servers = show_servers (address);
  const gchar *authority, *host, *rest;
  GString *shown;

  if (servers)
    return servers;
  if (!g_regex_match (get_regex (PATTERN_START), address, 0, &match))
    return g_strdup (TPU_HIDDEN);
  parts = g_match_info_fetch_all (match);
  authority = parts[2];
  rest = parts[3];
  host = strchr (authority, '@') ? strrchr (authority, '@') + 1 : authority;
  shown = g_string_new (parts[1]);

  /* After a later @, nothing tells a password with a slash in it from a path with an @ in it. */
  if (strchr (rest, '@') || !g_regex_match (get_regex (PATTERN_HOST), host, 0, NULL))
    g_string_append (shown, TPU_HIDDEN);
  else
    append_rest (g_string_append (shown, host), rest);
  return g_string_free (shown, FALSE);
}

gchar *
tpu_address_show_if_uri (const gchar *text)
{
  return text && strstr (text, "://") ? tpu_address_show (text) : g_strdup (text);
}

/* Returns: (transfer full): the runs of letters and digits in @text, in lower case */
static GStrv
split_words (const gchar *text)
{
  g_autofree gchar *lower = g_ascii_strdown (text, -1);

  return g_regex_split (get_regex (PATTERN_BETWEEN_WORDS), lower, 0);
}

static gboolean
show_match (const GMatchInfo *match, GString *result, gpointer user_data)
{
  g_autofree gchar *uri = g_match_info_fetch (match, 0), *shown = tpu_address_show (uri);

  g_string_append (result, shown);
  return FALSE;
}

/* All between two spaces goes, so that a password's punctuation goes with its words. */
static gboolean
hide_phrase (const GMatchInfo *match, GString *result, gpointer hidden_words)
{
  g_autofree gchar *phrase = g_match_info_fetch (match, 0);
  g_auto (GStrv) words = split_words (phrase);
  gboolean is_safe = TRUE;

  for (gchar **word = words; *word; word++)
    is_safe &= !g_hash_table_contains (hidden_words, *word);
  g_string_append (result, is_safe ? phrase : TPU_HIDDEN);
  return FALSE;
}

/* Returns: (transfer full): the set of words that @address has, escaped or not, and @shown lacks */
static GHashTable *
find_hidden_words (const gchar *address, const gchar *shown)
{
  GHashTable *hidden = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autofree gchar *plain = g_uri_unescape_string (address, NULL);
  g_autofree gchar *bare = g_strdelimit (g_strdup (address), "%", ' ');
  g_autofree gchar *forms = g_strjoin (" ", address, bare, plain, NULL);
  g_auto (GStrv) words = split_words (forms), safe = split_words (shown);

  for (gchar **word = words; *word; word++) {
    if (**word && !g_strv_contains ((const gchar *const *) safe, *word))
      g_hash_table_add (hidden, g_strdup (*word));
  }
  return hidden;
}

gchar *
tpu_address_hide_in (const gchar *text, const gchar *address)
{
  g_autofree gchar *shown = tpu_address_show (address), *without_uris = NULL;
  g_autoptr (GHashTable) hidden = find_hidden_words (address, shown);

  without_uris =
      g_regex_replace_eval (get_regex (PATTERN_QUOTED_URI), text, -1, 0, 0, show_match, NULL, NULL);
  return g_regex_replace_eval (get_regex (PATTERN_PHRASE), without_uris ? without_uris : TPU_HIDDEN,
                               -1, 0, 0, hide_phrase, hidden, NULL);
}
