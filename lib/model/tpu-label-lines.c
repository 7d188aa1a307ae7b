/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Labels that come one to a line: bare, after an id, or in a table. */

#include "tpu-label-forms.h"

#include "base/tpu-error.h"
#include "base/tpu-text.h"

#include <string.h>

#define DELIMITERS "\t;,|"

/* A heading or a title is looked for among this many lines. */
#define HEADING_WITHIN 5

/* Fields after this many are not looked at. */
#define MAX_COLUMNS 64

/* A last paragraph of up to three lines that is a long sentence, as Coral's PASCAL list has. */
#define PROSE "\\n\\n(?=(?:\\S++\\s){9})(?:[^\\n]{20,200}+\\n){0,2}[^\\n]{1,200}\\.\\s*+\\z"

/* A line of the file that is not blank. */
typedef struct {
  const gchar *text;
  guint number;
} Line;

/* Without a delimiter, a line is a name, or an id and a name. */
typedef struct {
  gchar delimiter;
  guint first;   /* line */
  gint id, name; /* columns; -1 for none */
} Table;

/* Cuts @text up in place. Returns: (transfer full): Line; a few past the limit at most */
static GArray *
split_lines (gchar *text)
{
  g_autoptr (GRegex) prose = g_regex_new (PROSE, G_REGEX_RAW, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;
  GArray *lines = g_array_new (FALSE, FALSE, sizeof (Line));
  /* A spreadsheet saves an empty row as its delimiters, but one that occurs once is a name. */
  const gchar blank[] = { ' ', strchr (text, ',') != strrchr (text, ',') ? ',' : ' ',
                          strchr (text, ';') != strrchr (text, ';') ? ';' : ' ', '\0' };
  gchar *start;
  gint end;

  if (g_regex_match (prose, text, 0, &match) && g_match_info_fetch_pos (match, 0, &end, NULL))
    text[end] = '\0';
  for (guint number = 1;
       (start = strsep (&text, "\n")) && lines->len <= TPU_MAX_CLASSES + HEADING_WITHIN; number++) {
    Line line = { start + strspn (g_strchomp (start), " "), number };

    if (line.text[strspn (line.text, blank)] && !g_str_has_prefix (line.text, "# "))
      g_array_append_val (lines, line);
  }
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
  return fields && column >= 0 && (guint) column < fields->len ? fields->pdata[column] : "";
}

/* Finds the columns of @row, by its values and any @heading. Returns: whether it is a table's */
static gboolean
find_columns (const GPtrArray *heading, const GPtrArray *row, Table *table)
{
  guint best = 0, n_numbers = 0, n_codes = 0, id;
  gboolean is_headed = FALSE;

  table->id = table->name = -1;
  for (gint i = 0; i < (gint) row->len; i++) {
    const gchar *key = field_at (heading, i), *value = row->pdata[i];
    guint rank = tpu_label_rank_name_key (key);
    gboolean is_number = tpu_text_to_count (value, G_MAXINT, &id);

    if (tpu_text_to_count (key, G_MAXINT, &id))
      return FALSE;
    is_headed |= rank > 0;
    n_numbers += is_number;
    if (is_number && table->id < 0 &&
        (!*key || tpu_label_is_id_key (key) || (rank > 0 && !strcasestr (key, "name")))) {
      table->id = i;
    } else if (g_regex_match_simple ("^(/[gm]/|n\\d{8}$)", value, G_REGEX_RAW, 0)) {
      /* A Freebase id or a WordNet synset stands beside the name that people read. */
      n_codes++;
    } else if (rank > best || (table->name < 0 && *value && !is_number)) {
      table->name = i;
      best = rank;
    }
  }
  /* Three numbers after a name are its colour. */
  if (!heading && n_numbers == 3 && table->id > table->name)
    table->id = -1;
  return table->name >= 0 && row->len > 1 &&
         (heading ? is_headed && heading->len > 1 : n_numbers + n_codes > 0);
}

static gboolean
find_table (const Line *lines, guint count, Table *table)
{
  for (guint first = 1; first < MIN (count, HEADING_WITHIN + 1); first++) {
    for (const gchar *delimiter = DELIMITERS; *delimiter; delimiter++) {
      g_autoptr (GPtrArray) heading = split_fields (lines[first - 1].text, *delimiter, MAX_COLUMNS);
      g_autoptr (GPtrArray) row = split_fields (lines[first].text, *delimiter, MAX_COLUMNS);

      *table = (Table){ *delimiter, .first = first };
      if (find_columns (heading, row, table))
        return TRUE;
    }
  }
  /* Without a heading, only the same columns on every line tell a table from names with commas. */
  for (const gchar *delimiter = DELIMITERS; *delimiter; delimiter++) {
    g_autoptr (GPtrArray) top = split_fields (lines[0].text, *delimiter, MAX_COLUMNS);
    gboolean is_regular;

    *table = (Table){ .delimiter = *delimiter };
    is_regular = find_columns (NULL, top, table);
    for (guint i = 1; is_regular && i < count; i++) {
      g_autoptr (GPtrArray) row = split_fields (lines[i].text, *delimiter, MAX_COLUMNS);

      is_regular = row->len == top->len || lines[i].text[0] == '/';
    }
    if (is_regular)
      return TRUE;
  }
  return FALSE;
}

/* Returns: (nullable): the name in "7 seven", "7: seven" or a bare "7" */
static const gchar *
split_id (const gchar *line, guint *id)
{
  gsize digits = strspn (line, "0123456789");
  g_autofree gchar *number = g_strndup (line, digits);
  const gchar *at = line + digits + strspn (line + digits, " \t");

  if (*at && (strchr (":=" DELIMITERS, *at) || (strchr (".)-", *at) && at[1] == ' ')))
    at++;
  at += strspn (at, " \t");
  return (at > line + digits || !*at) && tpu_text_to_count (number, G_MAXINT, id) ? at : NULL;
}

/* Lines have ids if most start with a number, and the lowest is 0 or 1, unlike "30 km/h". */
static Table
find_ids (const Line *lines, guint count, gboolean spreadsheet)
{
  guint n_named = 0, first = count, lowest = G_MAXUINT, id;

  for (guint i = 0; i < count; i++) {
    const gchar *name = split_id (lines[i].text, &id);

    if (name) {
      n_named += *name != '\0';
      first = MIN (first, i);
      lowest = MIN (lowest, id);
    }
  }
  /* In "1 euro" and "2 euro", the number is what tells the names apart. */
  if (lowest <= 1 && first < HEADING_WITHIN && n_named > count / 2 &&
      !(lowest == 1 && first + 1 < count &&
        g_strcmp0 (split_id (lines[first].text, &id), split_id (lines[first + 1].text, &id)) == 0))
    return (Table){ .first = first, .id = 0 };
  /* "label" on the first line of a text file may well be a class. */
  return (Table){ .first = spreadsheet && count > 1 && tpu_label_rank_name_key (lines[0].text) > 0,
                  .id = -1 };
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

/* Returns: (transfer full) (nullable): the name on @line, unless it lacks an @id that it needs */
static gchar *
read_line (const gchar *line, const Table *table, guint *id)
{
  g_autoptr (GPtrArray) row = NULL;

  if (!table->delimiter)
    return table->id < 0 || (line = split_id (line, id)) ? unquote (line) : NULL;
  row = split_fields (line, table->delimiter, MAX_COLUMNS);
  return table->id < 0 || tpu_text_to_count (field_at (row, table->id), G_MAXINT, id)
             ? g_strdup (field_at (row, table->name))
             : NULL;
}

static gboolean
add_row (TpuLabels *labels, const gchar *line, GError **error)
{
  g_autoptr (GPtrArray) row = split_fields (line, *strpbrk (line, DELIMITERS), TPU_MAX_CLASSES + 1);

  for (guint i = 0; i < row->len; i++) {
    g_autofree gchar *name = unquote (row->pdata[i]);

    if (!tpu_labels_set (labels->names, i, name, error))
      return FALSE;
  }
  return TRUE;
}

gboolean
tpu_labels_add_lines (TpuLabels *labels, const gchar *text, gboolean spreadsheet, GError **error)
{
  g_autofree gchar *copy = g_strdup (text);
  g_autoptr (GArray) array = split_lines (copy);
  const Line *lines = (const Line *) array->data;
  const guint count = array->len;
  gboolean has_blank_inside;
  Table table;

  if (count == 0)
    return TRUE;
  has_blank_inside = lines[count - 1].number - lines[0].number >= count;
  if (!find_table (lines, count, &table))
    table = find_ids (lines, count, spreadsheet);
  labels->numbered = table.id >= 0;
  if (!table.delimiter && !labels->numbered) {
    g_autofree gchar *top = unquote (lines[0].text);

    if (count == 1 && strpbrk (top, DELIMITERS))
      return add_row (labels, lines[0].text, error);
    if (has_blank_inside && lines[count - 1].number <= TPU_MAX_CLASSES)
      labels->by_line = g_ptr_array_new_with_free_func (g_free);
  }
  for (guint i = table.first; i < count; i++) {
    guint id = i - table.first;
    g_autofree gchar *name = read_line (lines[i].text, &table, &id);

    if (!name) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_LABELS, "line %u has no id, though other lines have",
                   lines[i].number);
      return FALSE;
    }
    if (!tpu_labels_set (labels->names, id, name, error)) {
      g_prefix_error (error, "line %u: ", lines[i].number);
      return FALSE;
    }
    if (labels->by_line)
      tpu_labels_set (labels->by_line, lines[i].number - 1 - table.first, name, NULL);
  }
  return TRUE;
}
