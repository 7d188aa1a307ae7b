/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-class-values.h"

#include "base/tpu-error.h"
#include "base/tpu-text.h"

#include <string.h>

#define MAX_TEXT 65536
#define MAX_QUOTED 60
#define MAX_PIXELS 1e6
#define ASSIGNERS ":="

typedef struct {
  /* Reads @text, which it may change, into @value. */
  gboolean (*read) (gchar *text, TpuClassValue *value);
  const gchar *form;
} Kind;

/* Cuts @suffix off @text. Returns: whether it was there */
static gboolean
cut_suffix (gchar *text, const gchar *suffix)
{
  if (!g_str_has_suffix (g_strstrip (text), suffix))
    return FALSE;
  text[strlen (text) - strlen (suffix)] = '\0';
  return TRUE;
}

static gboolean
read_score (gchar *text, TpuClassValue *value)
{
  gdouble whole = cut_suffix (text, "%") ? 100 : 1, number;

  if (!tpu_text_to_number (text, &number) || number < 0 || number > whole)
    return FALSE;
  value->score = number / whole;
  return TRUE;
}

static gboolean
read_length (gchar *text, TpuLength *length)
{
  gboolean is_percent = cut_suffix (text, "%"), is_pixels = !is_percent && cut_suffix (text, "p");
  gdouble number;

  if (!tpu_text_to_number (text, &number) || number < 0 || number > (is_percent ? 100 : MAX_PIXELS))
    return FALSE;
  if (is_percent)
    length->fraction = number / 100;
  else if (is_pixels || number >= 2)
    length->pixels = number;
  else if (number < 1)
    length->fraction = number;
  else
    return FALSE; /* A plain 1 could be one pixel or the whole frame. */
  return TRUE;
}

static gboolean
read_size (gchar *text, TpuClassValue *value)
{
  g_autoptr (GString) plain = g_string_ascii_down (g_string_new (text));
  g_auto (GStrv) sides = NULL;

  /* The x of the unit must not be taken for the one between the sides. */
  g_string_replace (plain, "px", "p", 0);
  g_string_replace (plain, "\xc3\x97", "x", 0);
  sides = g_strsplit (plain->str, "x", 2);
  if (!sides[0] || (sides[1] && strchr (sides[1], 'x')) || !read_length (sides[0], &value->width))
    return FALSE;
  if (sides[1])
    return read_length (sides[1], &value->height);
  value->height = value->width;
  return TRUE;
}

static void
value_clear (gpointer data)
{
  g_clear_pointer (&((TpuClassValue *) data)->classes, tpu_class_filter_unref);
}

/* Returns: whether @classes, or all classes if that is NULL, have one of @values already */
static gboolean
is_repeated (const GArray *values, const TpuClassFilter *classes)
{
  const GPtrArray *names = classes ? tpu_class_filter_get_names (classes) : NULL;

  for (guint i = 0; i < values->len; i++) {
    const TpuClassFilter *other = g_array_index (values, TpuClassValue, i).classes;

    if (!other && !classes)
      return TRUE;
    for (guint j = 0; other && names && j < names->len; j++) {
      if (tpu_class_filter_admits (other, &(TpuClass){ .index = -1, .label = names->pdata[j] }))
        return TRUE;
    }
  }
  return FALSE;
}

/* Returns: (transfer none) (nullable): what is wrong with @entry */
static const gchar *
add_entry (GArray *values, const Kind *kind, const gchar *entry)
{
  gsize length = strcspn (entry, ASSIGNERS);
  gboolean is_named = entry[length] != '\0';
  g_autofree gchar *names = g_strndup (entry, is_named ? length : 0);
  g_autofree gchar *text = g_strdup (is_named ? entry + length + 1 : entry);
  g_autoptr (TpuClassFilter) classes = tpu_class_filter_new (names);
  TpuClassValue value = { 0 };

  /* Quotes, and a comma that ends the list, mean nothing. */
  cut_suffix (g_strdelimit (text, "\"'", ' '), ",");
  if (!is_named && !*text)
    return NULL;
  if ((is_named && !classes) || !kind->read (text, &value))
    return "cannot be read";
  if (classes && tpu_class_filter_admits (classes, &(TpuClass){ .index = -1 }))
    g_clear_pointer (&classes, tpu_class_filter_unref);
  if (is_repeated (values, classes))
    return "gives a class a second value";
  value.classes = g_steal_pointer (&classes);
  if (value.classes)
    g_array_prepend_val (values, value);
  else
    g_array_append_val (values, value);
  return NULL;
}

/* Makes a semicolon of each comma that stands between one entry's value and the next one's names.
 */
static void
separate_entries (gchar *text)
{
  gboolean is_in_value = FALSE;

  for (gchar *c = text; *c; c++) {
    if (*c == ',' && is_in_value && strcspn (c, ASSIGNERS) < strcspn (c, ";"))
      *c = ';';
    is_in_value = *c != ';' && (is_in_value || strchr (ASSIGNERS, *c));
  }
}

static GArray *
parse (const Kind *kind, const gchar *name, const gchar *text, GError **error)
{
  g_autoptr (GArray) values = g_array_new (FALSE, FALSE, sizeof (TpuClassValue));
  g_autofree gchar *valid = NULL;
  g_auto (GStrv) entries = NULL;

  g_array_set_clear_func (values, value_clear);
  if (text && strnlen (text, MAX_TEXT + 1) > MAX_TEXT) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_LIMIT,
                 "%s= has more than %d bytes. Name the classes that share a value together.", name,
                 MAX_TEXT);
    return NULL;
  }
  /* Text from a web page may have spaces that do not break. */
  valid = g_utf8_make_valid (text ? text : "", -1);
  for (gchar *space = valid; (space = strstr (space, "\xc2\xa0"));)
    space[0] = space[1] = ' ';
  /* A script may give a dictionary, in braces. */
  separate_entries (g_strdelimit (g_strdelimit (valid, "\r\n", ';'), "{}", ' '));
  entries = g_strsplit (valid, ";", -1);
  for (gchar **entry = entries; *entry; entry++) {
    const gchar *fault = *g_strstrip (*entry) ? add_entry (values, kind, *entry) : NULL;
    g_autofree gchar *quoted = NULL;

    if (!fault)
      continue;
    quoted = g_utf8_substring (*entry, 0, MIN (g_utf8_strlen (*entry, -1), MAX_QUOTED));
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS, "In %s=, '%s' %s. %s", name, quoted, fault,
                 kind->form);
    return NULL;
  }
  return g_steal_pointer (&values);
}

GArray *
tpu_class_values_parse_scores (const gchar *name, const gchar *text, GError **error)
{
  static const Kind scores = { read_score, "Write 'person: 0.6; car, truck: 0.4', with scores from "
                                           "0 to 1 and a decimal point." };

  return parse (&scores, name, text, error);
}

GArray *
tpu_class_values_parse_sizes (const gchar *name, const gchar *text, GError **error)
{
  static const Kind sizes = { read_size, "Write WIDTHxHEIGHT or one number for both, in pixels or "
                                         "percentages: '20x40', '1px' or '5%'. For some classes "
                                         "alone, write 'person: 20x40; car, truck: 5%x5%'." };

  return parse (&sizes, name, text, error);
}

const TpuClassValue *
tpu_class_values_find (const GArray *values, const TpuClass *what)
{
  for (guint i = 0; i < values->len; i++) {
    const TpuClassValue *value = &g_array_index (values, TpuClassValue, i);

    if (!value->classes || tpu_class_filter_admits (value->classes, what))
      return value;
  }
  return NULL;
}
