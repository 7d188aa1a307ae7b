/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Reads labels that come one to a line: a table under a heading, or lines in one of the forms
 * below. */

#include "tpu-label-forms.h"

#include <string.h>

#define DELIMITERS "\t;,|"
#define TITLE_LINES 5
#define MAX_COLUMNS 64
#define MAX_LINE_SIZE (4 * TPU_MAX_LABEL_SIZE)

/* A last paragraph that is a long sentence, as Coral's PASCAL list has. */
#define PROSE "\\n\\n(?=(?:\\S++\\s){9})(?:[^\\n]{20,200}+\\n){0,2}[^\\n]{1,200}\\.\\s*+\\z"

#define D "[" DELIMITERS "]"
#define ID "\"?(?<id>\\d++)(?:\\.0++(?=" D "|$))?\"?"
#define QUOTED "\"(?:[^\"]|\"\")*+\""
/* A Freebase id or a WordNet synset, in a column before the name that people read. */
#define CODE "(?:\"?(?:/[gm]/\\w++|n\\d{8})\"?" D ")?"
#define COLOUR "(?:" D " *+\\d++){3}$"

/* The forms are tried in this order: an id and then a name; a name, a delimiter and an id; and a
 * name alone, perhaps with a colour. The group "d" is a table's delimiter. In a table, a comma
 * before a space and a word is part of the name. */
static const gchar *const forms[] = {
  "^" ID "(?: *+(?<d>" D ")| *+[:=]| ?[.)-] | |$)\\s*+(?:\\d++\\k<d>(?=\\D))?" CODE
  "(?<name>" QUOTED "|(?:, (?!\\d)|(?!\\k<d>).)*+)",
  "^" CODE "(?<name>" QUOTED "|(?:, (?!\\d)|(?!" D ").)++)(?!" COLOUR ")(?<d>" D ") *+" ID "(?:$|" D
  ")",
  "^" CODE "(?<name>.*?)(?:" COLOUR "|$)",
};

typedef struct {
  const gchar *text;
  guint number;
} Line;

/* Cuts @text up in place. Returns: (transfer full): each Line that says something */
static GArray *
split_lines (gchar *text)
{
  GArray *lines = g_array_new (FALSE, FALSE, sizeof (Line));
  /* A spreadsheet saves an empty row as its delimiters, but one that occurs once is a name. */
  const gchar blank[] = { ' ', strchr (text, ',') != strrchr (text, ',') ? ',' : ' ',
                          strchr (text, ';') != strrchr (text, ';') ? ';' : ' ', '\0' };

  for (guint number = 1; text && lines->len <= TPU_MAX_CLASSES + TITLE_LINES; number++) {
    const gchar *start = g_strchomp (strsep (&text, "\n"));
    Line line = { start + strspn (start, " "), number };

    if (line.text[strspn (line.text, blank)] && !g_str_has_prefix (line.text, "# "))
      g_array_append_val (lines, line);
  }
  return lines;
}

/* Reads a cell as RFC 4180 says, and moves @at past it, to NULL after the last. Python's single
 * quotes are dropped too. Returns: (transfer full) */
static gchar *
take_cell (const gchar **at, gchar delimiter)
{
  GString *cell = g_string_new (NULL);
  const gchar *c = *at ? *at + strspn (*at, " ") : "";
  const gchar *last = *c == '"' || *c == '\'' ? strchr (c + 1, *c) : NULL;
  gchar quote = last && (delimiter || (c[strlen (c) - 1] == *c && last > c + 1)) ? *c++ : '\0';

  for (; *c && (quote || *c != delimiter); c++) {
    if (*c == quote && c[1] != quote && (!c[1] || c[1] == delimiter || c[1] == ' '))
      quote = '\0';
    else
      g_string_append_c (cell, *c == quote && c[1] == quote ? *c++ : *c);
  }
  *at = *c ? c + 1 : NULL;
  return g_strstrip (g_string_free (cell, FALSE));
}

/* Returns: (transfer full) (nullable): the keys of a heading, which is the line before @first */
static GPtrArray *
find_heading (const Line *lines, guint count, guint *first, gchar *delimiter)
{
  for (*first = 1; *first < MIN (count, TITLE_LINES + 1); ++*first) {
    for (const gchar *d = DELIMITERS; (*delimiter = *d); d++) {
      g_autoptr (GPtrArray) keys = g_ptr_array_new_with_free_func (g_free);
      gboolean names = FALSE, numbers = FALSE;

      for (const gchar *at = lines[*first - 1].text; at && keys->len < MAX_COLUMNS;) {
        gchar *key = take_cell (&at, *d);

        names |= tpu_label_rank_key (key) > 0;
        numbers |= *key && !key[strspn (key, "0123456789")];
        g_ptr_array_add (keys, key);
      }
      if (names && !numbers && keys->len > 1 && strchr (lines[*first].text, *d))
        return g_steal_pointer (&keys);
    }
  }
  return NULL;
}

/* Fills @entry, with no id unless @line has @form. Returns: whether it is a table's row */
static gboolean
read_line (const GRegex *form, const gchar *line, TpuLabelEntry *entry)
{
  g_autoptr (GMatchInfo) match = NULL;
  const gboolean fits = strlen (line) < MAX_LINE_SIZE && g_regex_match (form, line, 0, &match);
  g_autofree gchar *name = fits ? g_match_info_fetch_named (match, "name") : g_strdup (line);
  g_autofree gchar *delimiter = fits ? g_match_info_fetch_named (match, "d") : NULL;
  const gchar *at = name;

  for (gsize size = strlen (name); size > 1 && strchr (",;", name[size - 1]);)
    name[--size] = '\0';
  *entry = (TpuLabelEntry){ fits ? g_match_info_fetch_named (match, "id") : NULL,
                            take_cell (&at, '\0'), .rank = 1 };
  return delimiter && *delimiter;
}

/* Returns: whether most lines have an id in @form, from line @first on. Outside a table, a leading
 * number may be part of a name, as in "30 km/h" or in "1 euro" and "2 euro". So there the lowest id
 * must be 0, or be 1 with a different name on the next line. */
static gboolean
has_ids (const GRegex *form, const Line *lines, guint count, guint *first)
{
  g_autofree gchar *top = NULL;
  guint n_named = 0, n_cells = 0;
  guint64 lowest = G_MAXUINT64;
  gboolean repeats = FALSE;

  *first = count;
  for (guint i = 0; i < count; i++) {
    TpuLabelEntry entry;

    n_cells += read_line (form, lines[i].text, &entry);
    if (entry.id) {
      lowest = MIN (lowest, g_ascii_strtoull (entry.id, NULL, 10));
      n_named += *entry.name != '\0';
      repeats |= i == *first + 1 && g_strcmp0 (entry.name, top) == 0;
      *first = MIN (*first, i);
      top = top ? top : g_strdup (entry.name);
    }
    g_free (entry.id);
    g_free (entry.name);
  }
  /* Where class 0 is missing, a line before the ids may be that class rather than a title. */
  if (*first > 0 && *first < MIN (count, TITLE_LINES) && lowest > 0 &&
      !g_regex_match_simple ("name|label|class", lines[*first - 1].text, G_REGEX_CASELESS, 0))
    *first = 0;
  return *first < TITLE_LINES && n_named > count / 2 &&
         (n_cells > count / 2 || lowest == 0 || (lowest == 1 && !repeats));
}

static gboolean
add_row (TpuLabels *labels, const gchar *at, gchar delimiter, GError **error)
{
  for (guint i = 0; at; i++) {
    if (!tpu_labels_add (labels, i, &(TpuLabelEntry){ NULL, take_cell (&at, delimiter), .rank = 1 },
                         error))
      return FALSE;
  }
  return TRUE;
}

gboolean
tpu_labels_add_lines (TpuLabels *labels, const gchar *text, gboolean is_csv, GError **error)
{
  g_autoptr (GRegex) prose = g_regex_new (PROSE, G_REGEX_RAW, 0, NULL), form = NULL;
  g_autofree gchar *copy = g_regex_replace_literal (prose, text, -1, 0, "", 0, NULL);
  g_autofree gchar *kept = g_strdup (copy ? copy : text);
  g_autoptr (GArray) array = split_lines (kept);
  const Line *lines = (const Line *) array->data;
  guint count = array->len, first;
  gchar delimiter;
  g_autoptr (GPtrArray) keys = find_heading (lines, count, &first, &delimiter);
  gboolean is_plain = FALSE;

  for (guint i = 0; !keys && !form && i < G_N_ELEMENTS (forms); i++) {
    form = g_regex_new (forms[i], G_REGEX_RAW | G_REGEX_DOTALL | G_REGEX_DOLLAR_ENDONLY, 0, NULL);
    is_plain = i + 1 == G_N_ELEMENTS (forms);
    if (!is_plain && !has_ids (form, lines, count, &first))
      g_clear_pointer (&form, g_regex_unref);
  }
  if (is_plain && count == 1 && strpbrk (lines->text, DELIMITERS))
    return add_row (labels, lines->text, *strpbrk (lines->text, DELIMITERS), error);
  /* "label" on the first line of a text file may well be a class. */
  if (is_plain)
    first = is_csv && count > 1 && tpu_label_rank_key (lines->text) > 0;
  if (is_plain && count > 0 && lines[count - 1].number - lines->number >= count &&
      lines[count - 1].number <= TPU_MAX_CLASSES)
    labels->by_line = g_ptr_array_new ();

  for (guint i = first; i < count; i++) {
    const gchar *at = lines[i].text;
    TpuLabelEntry entry = { 0 };

    if (form)
      read_line (form, at, &entry);
    for (guint column = 0; keys && column < keys->len; column++) {
      g_autofree gchar *cell = take_cell (&at, delimiter);

      tpu_label_entry_offer (&entry, keys->pdata[column], cell);
    }
    if (!tpu_labels_add (labels, i - first, &entry, error)) {
      g_prefix_error (error, "line %u: ", lines[i].number);
      return FALSE;
    }
    if (labels->by_line) {
      g_ptr_array_set_size (labels->by_line, (gint) (lines[i].number - 1 - first));
      g_ptr_array_add (labels->by_line, labels->names->pdata[i - first]);
    }
  }
  return TRUE;
}
