/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Labels that come one to a line: bare, after an id, or in a table. */

#include "tpu-label-forms.h"

#include "base/tpu-error.h"
#include "base/tpu-text.h"

#include <string.h>

#define DELIMITERS "\t;,|"

/* A table's heading is looked for among this many lines, since a title may come first. */
#define HEADING_WITHIN 5

/* Fields after this many are not looked at. */
#define MAX_COLUMNS 64

/* A closing paragraph with this many words and a full stop is prose. */
#define PROSE_WORDS 10

/* A line of the file that is not blank. */
typedef struct {
  const gchar *text;
  guint number;
  gboolean after_blank;
} Line;

typedef struct {
  gchar delimiter;
  guint first;   /* line */
  gint id, name; /* columns; -1 for none */
} Table;

static guint
count_prose_lines (const Line *lines, guint count)
{
  guint words = 0;

  if (!g_str_has_suffix (lines[count - 1].text, "."))
    return 0;
  /* A closing paragraph is sought only in the second half: the list is the longer part. */
  for (guint i = count - 1; i > count / 2; i--) {
    words++;
    for (const gchar *at = lines[i].text; *at; at++)
      words += *at == ' ';
    if (lines[i].after_blank)
      return words >= MAX (PROSE_WORDS, 4 * (count - i)) ? count - i : 0;
  }
  return 0;
}

static gboolean
is_only (const gchar *text, const gchar *characters)
{
  return text[strspn (text, characters)] == '\0';
}

/* Cuts @text up in place. Returns: (transfer full): Line; at most one past the limit */
static GArray *
split_lines (gchar *text)
{
  GArray *lines = g_array_new (FALSE, FALSE, sizeof (Line));
  Line line = { 0 };
  gchar *start;
  /* A spreadsheet saves an empty row as its delimiters, but a comma or semicolon that occurs only
   * once in the file is the name of a class. */
  gboolean comma = strchr (text, ',') != strrchr (text, ',');
  gboolean semicolon = strchr (text, ';') != strrchr (text, ';');

  while ((start = strsep (&text, "\n")) && lines->len <= TPU_MAX_CLASSES + HEADING_WITHIN) {
    line.text = start + strspn (g_strchomp (start), " ");
    line.number++;
    if (!*line.text || (comma && is_only (line.text, ", ")) ||
        (semicolon && is_only (line.text, "; "))) {
      line.after_blank = TRUE;
    } else if (!g_str_has_prefix (line.text, "# ")) {
      g_array_append_val (lines, line);
      line.after_blank = FALSE;
    }
  }
  if (lines->len > 0)
    g_array_set_size (lines, lines->len - count_prose_lines ((Line *) lines->data, lines->len));
  return lines;
}

/* Splits as RFC 4180 says. Returns: (transfer full): at least one field, and up to @most */
static GPtrArray *
split_fields (const gchar *at, gchar delimiter, guint most)
{
  GPtrArray *fields = g_ptr_array_new_with_free_func (g_free);

  do {
    GString *field = g_string_new (NULL);
    gboolean quoted;

    at += strspn (at, " ");
    quoted = *at == '"' && strchr (at + 1, '"');
    for (at += quoted; *at && (quoted || *at != delimiter); at++) {
      if (quoted && *at == '"' && at[1] != '"')
        quoted = FALSE;
      else
        g_string_append_c (field, quoted && *at == '"' ? *at++ : *at);
    }
    g_ptr_array_add (fields, g_strstrip (g_string_free (field, FALSE)));
  } while (*at++ && fields->len < most);
  return fields;
}

static const gchar *
field_at (const GPtrArray *fields, gint column)
{
  return column >= 0 && (guint) column < fields->len ? fields->pdata[column] : "";
}

static gboolean
is_id (const gchar *text)
{
  guint id;

  return tpu_text_to_count (text, G_MAXINT, &id);
}

/* A WordNet synset or a Freebase id, which stands beside the name that people read. */
static gboolean
is_code (const gchar *text)
{
  return g_str_has_prefix (text, "/m/") || g_str_has_prefix (text, "/g/") ||
         (text[0] == 'n' && strlen (text) == 9 && is_id (text + 1));
}

/* Finds the columns by their values: a name, and an id or a code. */
static gboolean
read_first_row (const GPtrArray *row, Table *table)
{
  guint n_ids = 0, n_codes = 0;

  table->id = table->name = -1;
  for (gint i = (gint) row->len - 1; i >= 0; i--) {
    if (is_id (row->pdata[i])) {
      table->id = i;
      n_ids++;
    } else if (is_code (row->pdata[i])) {
      n_codes++;
    } else if (*field_at (row, i)) {
      table->name = i;
    }
  }
  /* Three numbers after a name are its colour. */
  if (n_ids == 3 && table->id > table->name)
    table->id = -1;
  return table->name >= 0 && n_ids + n_codes > 0;
}

/* Finds the columns by their headings, which @row's values must bear out. */
static gboolean
read_heading (const GPtrArray *heading, const GPtrArray *row, Table *table)
{
  guint best = 0;

  table->id = table->name = -1;
  for (gint i = 0; i < (gint) heading->len; i++) {
    const gchar *key = heading->pdata[i];
    guint rank = tpu_label_rank_name_key (key);

    if (table->id < 0 && tpu_label_is_id_key (key) && is_id (field_at (row, i)))
      table->id = i;
    if (rank > best && !is_code (field_at (row, i))) {
      best = rank;
      table->name = i;
    }
  }
  /* A column called "label" or "class" may hold the ids, with the names beside it. */
  if (table->id < 0 && table->name >= 0 && is_id (field_at (row, table->name)) &&
      !strcasestr (heading->pdata[table->name], "name")) {
    Table by_values;

    if (read_first_row (row, &by_values)) {
      table->id = table->name;
      table->name = by_values.name;
    }
  }
  /* "label,name" and ",name" head a column of ids too. */
  if (table->id < 0 && table->name > 0 && is_id (field_at (row, 0)))
    table->id = 0;
  return table->name >= 0 && heading->len > 1 && !is_id (field_at (heading, 0)) &&
         !is_id (field_at (heading, 1));
}

/* Whether @line is "7 seven", "7: seven" or a bare "7". */
static gboolean
split_id (const gchar *line, guint *id, const gchar **name)
{
  gsize digits = strspn (line, "0123456789");
  g_autofree gchar *number = g_strndup (line, digits);
  const gchar *at = line + digits;

  at += strspn (at, " \t");
  if (*at && (strchr (":=" DELIMITERS, *at) || (strchr (".)-", *at) && at[1] == ' ')))
    at++;
  *name = at + strspn (at, " \t");
  return (*name > line + digits || !**name) && tpu_text_to_count (number, G_MAXINT, id);
}

static gboolean
find_table (const Line *lines, guint count, Table *table)
{
  for (const gchar *delimiter = DELIMITERS; *delimiter; delimiter++) {
    table->delimiter = *delimiter;
    for (guint i = 0; i < MIN (count - 1, HEADING_WITHIN); i++) {
      g_autoptr (GPtrArray) heading = split_fields (lines[i].text, *delimiter, MAX_COLUMNS);
      g_autoptr (GPtrArray) row = split_fields (lines[i + 1].text, *delimiter, MAX_COLUMNS);

      table->first = i + 1;
      if (row->len > 1 && read_heading (heading, row, table))
        return TRUE;
    }
  }

  /* Without a heading, only the same columns on every line tell a table from names with commas. */
  table->first = 0;
  for (const gchar *delimiter = DELIMITERS; *delimiter; delimiter++) {
    g_autoptr (GPtrArray) first = split_fields (lines[0].text, *delimiter, MAX_COLUMNS);
    gboolean regular = read_first_row (first, table);

    for (guint i = 1; regular && i < count; i++) {
      g_autoptr (GPtrArray) row = split_fields (lines[i].text, *delimiter, MAX_COLUMNS);

      regular = row->len == first->len || is_code (row->pdata[0]);
    }
    table->delimiter = *delimiter;
    if (regular)
      return TRUE;
  }
  return FALSE;
}

static gboolean
set_from_line (TpuLabelReading *reading, guint id, const gchar *name, const Line *line,
               GError **error)
{
  if (tpu_label_reading_set (reading, id, name, error))
    return TRUE;
  g_prefix_error (error, "line %u: ", line->number);
  return FALSE;
}

static gboolean
refuse_id (const Line *line, GError **error)
{
  g_autofree gchar *start =
      g_utf8_substring (line->text, 0, MIN (g_utf8_strlen (line->text, -1), 40));

  g_set_error (error, TPU_ERROR, TPU_ERROR_LABELS,
               "line %u: '%s' has no id, though other lines have", line->number, start);
  return FALSE;
}

static gboolean
add_table (TpuLabels *labels, const Line *lines, guint count, const Table *table, GError **error)
{
  TpuLabelReading *reading = tpu_labels_add_reading (labels, table->id >= 0, NULL);

  for (guint i = table->first; i < count; i++) {
    g_autoptr (GPtrArray) row = split_fields (lines[i].text, table->delimiter, MAX_COLUMNS);
    guint id = i - table->first;

    if (table->id >= 0 && !tpu_text_to_count (field_at (row, table->id), G_MAXINT, &id))
      return refuse_id (&lines[i], error);
    if (!set_from_line (reading, id, field_at (row, table->name), &lines[i], error))
      return FALSE;
  }
  return TRUE;
}

/* Returns: (transfer full): @text without the quotes around it, or an empty cell after it */
static gchar *
unquote (const gchar *text)
{
  g_autofree gchar *name = g_strdup (text);
  g_autoptr (GPtrArray) fields = NULL;
  gsize size = strlen (name);

  while (size > 1 && strchr (",;", name[size - 1]))
    name[--size] = '\0';
  if (size > 2 && name[0] == '\'' && name[size - 1] == '\'')
    return g_strndup (name + 1, size - 2);
  if (size < 2 || name[0] != '"' || name[size - 1] != '"')
    return g_steal_pointer (&name);
  fields = split_fields (name, '\n', 1);
  return g_ptr_array_steal_index (fields, 0);
}

/* Whether most lines are an id and a name, with ids that start at 0 or 1, unlike "30 km/h".
 * @first: (out): the first such line, after any title or heading */
static gboolean
is_numbered (const Line *lines, guint count, guint *first, guint *lowest)
{
  guint n_named = 0, id;
  const gchar *name;

  *first = count;
  *lowest = G_MAXUINT;
  for (guint i = 0; i < count; i++) {
    if (!split_id (lines[i].text, &id, &name))
      continue;
    n_named += *name != '\0';
    *first = MIN (*first, i);
    *lowest = MIN (*lowest, id);
  }
  return *lowest <= 1 && *first < HEADING_WITHIN && n_named > count / 2;
}

static gboolean
add_numbered (TpuLabels *labels, const Line *lines, guint count, GError **error)
{
  TpuLabelReading *reading = tpu_labels_add_reading (labels, TRUE, NULL);

  for (guint i = 0; i < count; i++) {
    g_autofree gchar *name = NULL;
    const gchar *rest;
    guint id;

    if (!split_id (lines[i].text, &id, &rest))
      return refuse_id (&lines[i], error);
    name = unquote (rest);
    if (!set_from_line (reading, id, name, &lines[i], error))
      return FALSE;
  }
  return TRUE;
}

/* @spaced: each blank line is a gap */
static gboolean
add_bare (TpuLabels *labels, const Line *lines, guint count, gboolean spaced, const gchar *remark,
          GError **error)
{
  TpuLabelReading *reading = tpu_labels_add_reading (labels, FALSE, remark);

  for (guint i = 0; i < count; i++) {
    g_autofree gchar *name = unquote (lines[i].text);

    if (!set_from_line (reading, spaced ? lines[i].number - 1 : i, name, &lines[i], error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
add_row (TpuLabels *labels, const Line *line, GError **error)
{
  gchar delimiter = *strpbrk (line->text, DELIMITERS);
  g_autoptr (GPtrArray) fields = split_fields (line->text, delimiter, TPU_MAX_CLASSES + 1);
  TpuLabelReading *reading = tpu_labels_add_reading (labels, FALSE, NULL);

  for (guint i = 0; i < fields->len; i++) {
    if (!set_from_line (reading, i, fields->pdata[i], line, error))
      return FALSE;
  }
  return TRUE;
}

/* For a reading that is only a possibility: drops the last one unless it was @added whole. */
static void
keep_if (TpuLabels *labels, gboolean added)
{
  if (!added)
    g_array_set_size (labels->readings, labels->readings->len - 1);
}

static gboolean
add_unnumbered (TpuLabels *labels, const Line *lines, guint count, gboolean spreadsheet,
                GError **error)
{
  g_autofree gchar *first = unquote (lines[0].text);
  gboolean headed = count > 1 && tpu_label_rank_name_key (first) > 0;

  if (count == 1 && strpbrk (first, DELIMITERS) && !add_row (labels, lines, error))
    return FALSE;
  /* "label" on the first line of a text file may well be a class. */
  if (headed && spreadsheet && !add_bare (labels, lines + 1, count - 1, FALSE, NULL, error))
    return FALSE;
  if (labels->readings->len > 0)
    keep_if (labels, add_bare (labels, lines, count, FALSE, "taking each line whole", NULL));
  else if (!add_bare (labels, lines, count, FALSE, NULL, error))
    return FALSE;
  if (headed && !spreadsheet)
    keep_if (labels, add_bare (labels, lines + 1, count - 1, FALSE, "below its heading", NULL));
  if (lines[count - 1].number > count)
    keep_if (labels, add_bare (labels, lines, count, TRUE, "counting blank lines as gaps", NULL));
  return TRUE;
}

gboolean
tpu_labels_add_lines (TpuLabels *labels, const gchar *text, gboolean spreadsheet, GError **error)
{
  g_autofree gchar *copy = g_strdup (text);
  g_autoptr (GArray) array = split_lines (copy);
  const Line *lines = (const Line *) array->data;
  guint count = array->len, first, lowest;
  Table table;

  if (count == 0)
    return TRUE;
  if (find_table (lines, count, &table))
    return add_table (labels, lines, count, &table, error);
  if (is_numbered (lines, count, &first, &lowest)) {
    /* "1 euro" may be a name, but a list that has a 0 is numbered. */
    if (lowest == 0)
      return add_numbered (labels, lines + first, count - first, error);
    keep_if (labels, add_numbered (labels, lines + first, count - first, NULL));
  }
  return add_unnumbered (labels, lines, count, spreadsheet, error);
}
