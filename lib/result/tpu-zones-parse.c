/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Reads the text of a `zones` or `lines` property. */

#include "tpu-zones-private.h"

#include "base/tpu-error.h"

#include <math.h>
#include <string.h>

#define MAX_TEXT 65536
#define MAX_NAME 64
#define MAX_QUOTED 60
#define MAX_PIXELS 1e6
/* Plain numbers that reach past 1, but not past this, are neither plausible fractions nor pixels.
 */
#define LEAST_PIXELS 2

#define BRACKETS "()[]{}"
#define SPACES " \t"

typedef enum {
  UNIT_NONE,
  UNIT_PIXELS,
  UNIT_FRACTION
} Unit;

typedef struct {
  gdouble value;
  Unit unit;
  gboolean starts_group; /* a bracket, or a space without a comma, comes before it */
} Number;

/* One zone or line. */
typedef struct {
  gboolean is_line;
  const gchar *text; /* all of it, for messages */
  Number numbers[2 * TPU_MAX_ZONE_POINTS];
  guint count;
} Entry;

G_GNUC_PRINTF (3, 4)
static gboolean
refuse (const Entry *entry, GError **error, const gchar *format, ...)
{
  glong length = g_utf8_strlen (entry->text, -1);
  g_autofree gchar *quoted = g_utf8_substring (entry->text, 0, MIN (length, MAX_QUOTED));
  g_autofree gchar *reason = NULL;
  va_list arguments;

  va_start (arguments, format);
  reason = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS, "The %s '%s%s' %s",
               entry->is_line ? "line" : "zone", quoted, length > MAX_QUOTED ? "..." : "", reason);
  return FALSE;
}

static const gchar *
get_form (const Entry *entry)
{
  return entry->is_line ? "Write a line as 'NAME: X,Y X,Y', with ';' between lines."
                        : "Write a rectangle as 'NAME: X,Y,WIDTH,HEIGHT' and a polygon as "
                          "'NAME: X,Y X,Y X,Y', with ';' between zones.";
}

/* Returns: what follows the unit, if @text starts with one */
static const gchar *
read_unit (const gchar *text, Number *number)
{
  const gchar *unit = text + strspn (text, SPACES);

  if (*unit == '%') {
    number->unit = UNIT_FRACTION;
    number->value /= 100;
    return unit + 1;
  }
  if (g_ascii_strncasecmp (unit, "px", 2) != 0)
    return text;
  number->unit = UNIT_PIXELS;
  return unit + 2;
}

static gboolean
read_numbers (Entry *entry, const gchar *text, GError **error)
{
  for (;;) {
    gsize gap = strspn (text, SPACES BRACKETS ",");
    Number number = { .starts_group = strcspn (text, BRACKETS) < gap || !memchr (text, ',', gap) };
    gchar *end;

    text += gap;
    if (!*text)
      return TRUE;
    number.value = g_ascii_strtod (text, &end);
    /* This keeps out "nan", and "0x480", which is no hexadecimal number. */
    if (end == text || end > text + strspn (text, "0123456789+-.eE") || (gap == 0 && entry->count))
      return refuse (entry, error, "has something other than a number in it. %s", get_form (entry));
    if (fabs (number.value) > MAX_PIXELS)
      return refuse (entry, error, "has a number beyond %d.", (gint) MAX_PIXELS);
    if (entry->count == G_N_ELEMENTS (entry->numbers))
      return refuse (entry, error, "has more than %d points.", TPU_MAX_ZONE_POINTS);
    text = read_unit (end, &number);
    entry->numbers[entry->count++] = number;
  }
}

/* Whether each x is parted from its y as other numbers are, or less: not so in "0 0,5 1 0,5". */
static gboolean
has_whole_pairs (const Entry *entry)
{
  gboolean all_apart = TRUE, any_split = FALSE;

  for (guint i = 1; i < entry->count; i++) {
    all_apart &= entry->numbers[i].starts_group;
    any_split |= i % 2 == 1 && entry->numbers[i].starts_group;
  }
  return all_apart || !any_split;
}

/* Gives a unit to the numbers that have none, where only one makes sense. */
static gboolean
settle_units (Entry *entry, GError **error)
{
  gboolean has_percent = FALSE, has_pixels = FALSE, has_fraction = FALSE;
  gdouble most = 0;

  for (guint i = 0; i < entry->count; i++) {
    const Number *number = &entry->numbers[i];
    gdouble size = number->unit == UNIT_NONE ? fabs (number->value) : 0;

    has_percent |= number->unit == UNIT_FRACTION;
    has_pixels |= number->unit == UNIT_PIXELS;
    has_fraction |= size > 0 && size < 1;
    most = MAX (most, size);
  }
  if (has_percent && most > 0)
    return refuse (entry, error, "mixes percentages with plain numbers. Put %% or px after each.");
  has_pixels |= most > LEAST_PIXELS;
  if (has_pixels ? has_fraction : most > 1)
    return refuse (entry, error,
                   "could be in pixels or in fractions of the frame, which go from 0 to 1. Put %% "
                   "or px after each number.");
  for (guint i = 0; i < entry->count; i++) {
    if (entry->numbers[i].unit == UNIT_NONE)
      entry->numbers[i].unit = has_pixels ? UNIT_PIXELS : UNIT_FRACTION;
  }
  return TRUE;
}

static TpuPlace
get_place (const Number *x, const Number *y)
{
  TpuPlace place = { { 0, 0 }, { 0, 0 } };

  (x->unit == UNIT_PIXELS ? &place.pixels : &place.fraction)->x = x->value;
  (y->unit == UNIT_PIXELS ? &place.pixels : &place.fraction)->y = y->value;
  return place;
}

/* Turns the two @places of a rectangle into its four corners. */
static gboolean
make_rectangle (const Entry *entry, TpuPlace *places, GError **error)
{
  const Number *numbers = entry->numbers;
  TpuPlace a = places[0], b = places[1];

  /* Two pairs are two opposite corners; else the second is a size. */
  if (numbers[1].starts_group || !numbers[2].starts_group) {
    if (numbers[2].value <= 0 || numbers[3].value <= 0)
      return refuse (entry, error, "needs a width and a height above 0. %s", get_form (entry));
    b = (TpuPlace){ { a.pixels.x + b.pixels.x, a.pixels.y + b.pixels.y },
                    { a.fraction.x + b.fraction.x, a.fraction.y + b.fraction.y } };
  }
  places[1] = (TpuPlace){ { b.pixels.x, a.pixels.y }, { b.fraction.x, a.fraction.y } };
  places[2] = b;
  places[3] = (TpuPlace){ { a.pixels.x, b.pixels.y }, { a.fraction.x, b.fraction.y } };
  return TRUE;
}

/* Returns: from @from to @to, in a frame of a size that no pixels typed will cancel */
static TpuPoint
get_step (const TpuPlace *from, const TpuPlace *to)
{
  return (TpuPoint){ to->pixels.x - from->pixels.x + (to->fraction.x - from->fraction.x) * 1009,
                     to->pixels.y - from->pixels.y + (to->fraction.y - from->fraction.y) * 1013 };
}

static gboolean
has_extent (const TpuPlace *places, guint count, gboolean is_line)
{
  for (guint i = 1; i < count; i++) {
    TpuPoint a = get_step (places, &places[i - 1]), b = get_step (places, &places[i]);

    if (is_line ? b.x != 0 || b.y != 0 : fabsf (a.x * b.y - a.y * b.x) >= 1)
      return TRUE;
  }
  return FALSE;
}

/* Returns: (transfer full) (nullable). @text is moved past the name. */
static gchar *
read_name (const Entry *entry, const TpuZones *zones, const gchar **text, GError **error)
{
  gsize length = strcspn (*text, ":=");
  g_autofree gchar *name = g_strndup (*text, (*text)[length] ? length : 0);

  *text += (*text)[length] ? length + 1 : 0;
  g_strstrip (name);
  length = strlen (name);
  if (length >= 2 && strchr ("\"'", name[0]) && name[length - 1] == name[0]) {
    memmove (name, name + 1, length - 2);
    name[length - 2] = 0;
  }
  if (!*name) {
    g_free (name);
    name =
        g_strdup_printf ("%s%u", entry->is_line ? "line" : "zone", tpu_zones_get_count (zones) + 1);
  }
  if (g_utf8_strlen (name, -1) > MAX_NAME) {
    refuse (entry, error, "has a name of more than %d characters.", MAX_NAME);
    return NULL;
  }
  for (guint i = 0; i < tpu_zones_get_count (zones); i++) {
    if (g_str_equal (name, tpu_zones_get_name (zones, i))) {
      refuse (entry, error, "is the second one named '%s'. Give each its own name.", name);
      return NULL;
    }
  }
  return g_steal_pointer (&name);
}

static gboolean
read_entry (TpuZones *zones, const gchar *text, gboolean is_line, GError **error)
{
  Entry entry = { .is_line = is_line, .text = text };
  TpuPlace places[TPU_MAX_ZONE_POINTS];
  g_autofree gchar *name = NULL;
  guint count;

  if (tpu_zones_get_count (zones) == TPU_MAX_ZONES)
    return refuse (&entry, error, "is one too many: the most is %d.", TPU_MAX_ZONES);
  if (!(name = read_name (&entry, zones, &text, error)) || !read_numbers (&entry, text, error))
    return FALSE;
  if (entry.count < 4 || entry.count % 2 != 0)
    return refuse (&entry, error, "has %u number%s. %s", entry.count, entry.count == 1 ? "" : "s",
                   get_form (&entry));
  if (!has_whole_pairs (&entry))
    return refuse (&entry, error, "is not in pairs. %s Decimals take a point, as in 0.5.",
                   get_form (&entry));
  if (!settle_units (&entry, error))
    return FALSE;

  count = entry.count / 2;
  for (gsize i = 0; i < count; i++)
    places[i] = get_place (&entry.numbers[2 * i], &entry.numbers[2 * i + 1]);
  if (count == 2 && !is_line) {
    if (!make_rectangle (&entry, places, error))
      return FALSE;
    count = 4;
  }
  if (!has_extent (places, count, is_line))
    return refuse (&entry, error, "has no %s. %s Decimals take a point, as in 0.5.",
                   is_line ? "length" : "area", get_form (&entry));
  /* 0,5 for a half, in each number, reads as points down the frame's left edge. */
  for (guint i = 0; count > 2 && places[i].pixels.x + places[i].fraction.x == 0; i++) {
    if (i == count - 1)
      return refuse (&entry, error, "lies on the frame's edge. Decimals take a point, as in 0.5.");
  }
  tpu_zones_add (zones, name, places, count);
  return TRUE;
}

static TpuZones *
parse (const gchar *text, gboolean is_line, GError **error)
{
  g_autoptr (TpuZones) zones = tpu_zones_new ();
  g_autofree gchar *valid = NULL;
  g_autoptr (GString) plain = NULL;
  g_auto (GStrv) entries = NULL;

  if (text && strnlen (text, MAX_TEXT + 1) > MAX_TEXT) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_LIMIT,
                 "The %s take more than %d bytes to write. Use fewer points, or round them.",
                 is_line ? "lines" : "zones", MAX_TEXT);
    return NULL;
  }
  /* Text from a file or a web page may have a byte order mark, or spaces that do not break. */
  valid = g_utf8_make_valid (text ? text : "", -1);
  plain = g_string_new (valid);
  g_string_replace (plain, "\xef\xbb\xbf", "", 0);
  g_string_replace (plain, "\xc2\xa0", " ", 0);
  entries = g_strsplit_set (plain->str, ";\r\n", -1);
  for (gchar **entry = entries; *entry; entry++) {
    if (*g_strstrip (*entry) && !read_entry (zones, *entry, is_line, error))
      return NULL;
  }
  return g_steal_pointer (&zones);
}

TpuZones *
tpu_zones_parse (const gchar *text, GError **error)
{
  return parse (text, FALSE, error);
}

TpuZones *
tpu_zones_parse_lines (const gchar *text, GError **error)
{
  return parse (text, TRUE, error);
}
