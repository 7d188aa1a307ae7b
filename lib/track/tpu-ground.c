/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Perspective multiplies each of a point's three barycentric coordinates by a constant. Three known
 * points are the triangle of those coordinates, and the fourth gives the constants. */

#include "tpu-ground.h"

#include "base/tpu-error.h"
#include "result/tpu-zones.h"

#include <math.h>
#include <string.h>

#define N_POINTS 4
#define MAX_TEXT 1024
#define MAX_METRES 1e8
/* Three points are in line if their triangle is less than this share of the four triangles. */
#define LEAST_SHARE 0.001

struct _TpuGround {
  TpuZones *outline; /* the one polygon of the points in the frame, as they were given */
  TpuPoint pixels[N_POINTS], metres[N_POINTS];
  gdouble weights[N_POINTS - 1];
};

/* Returns: twice the signed area of the triangle of the first three @points, with @point in the
 * place of number @index */
static gdouble
get_area (const TpuPoint *points, guint index, TpuPoint point)
{
  TpuPoint a = points[(index + 1) % 3], b = points[(index + 2) % 3];

  return ((gdouble) a.x - point.x) * ((gdouble) b.y - point.y) -
         ((gdouble) a.y - point.y) * ((gdouble) b.x - point.x);
}

/* Gives the @areas of the four triangles that @points make. Returns: FALSE if one is flat */
static gboolean
get_areas (const TpuPoint *points, gdouble *areas)
{
  gdouble sum = 0, least = G_MAXDOUBLE;

  for (guint i = 0; i < N_POINTS; i++) {
    areas[i] = i < 3 ? get_area (points, i, points[3]) : get_area (points, 0, points[0]);
    sum += fabs (areas[i]);
    least = MIN (least, fabs (areas[i]));
  }
  return least > LEAST_SHARE * sum;
}

static gboolean
read_metres (TpuGround *ground, const gchar *text)
{
  g_auto (GStrv) words = g_strsplit_set (text, " \t\r\n,;()[]xXm", -1);
  gdouble numbers[2 * N_POINTS];
  guint count = 0;

  for (gchar **word = words; *word; word++) {
    gchar *end;

    if (!**word)
      continue;
    if (count == G_N_ELEMENTS (numbers))
      return FALSE;
    numbers[count] = g_ascii_strtod (*word, &end);
    if (*end || !(fabs (numbers[count++]) <= MAX_METRES))
      return FALSE;
  }
  if (strpbrk (text, "xX")) {
    if (count != 2 || numbers[0] <= 0 || numbers[1] <= 0)
      return FALSE;
    ground->metres[1].x = ground->metres[2].x = numbers[0];
    ground->metres[2].y = ground->metres[3].y = numbers[1];
    return TRUE;
  }
  /* A map's coordinates are too large for a float, but their differences are not. */
  for (gsize i = 0; i < count / 2; i++)
    ground->metres[i] = (TpuPoint){ numbers[2 * i] - numbers[0], numbers[2 * i + 1] - numbers[1] };
  return count == G_N_ELEMENTS (numbers);
}

static gboolean
place_points (TpuGround *ground, guint width, guint height)
{
  g_autoptr (TpuZones) resolved = tpu_zones_resolve (ground->outline, width, height);
  const TpuOutline *outline = tpu_zones_get_outline (resolved, 0);

  if (outline->n_points != N_POINTS)
    return FALSE;
  memcpy (ground->pixels, outline->points, sizeof ground->pixels);
  return TRUE;
}

/* Returns: (nullable): what is wrong with @text */
static const gchar *
read_text (TpuGround *ground, const gchar *text)
{
  g_autoptr (GString) plain = g_string_new (text);
  g_auto (GStrv) halves = NULL;
  gdouble in_frame[N_POINTS], on_ground[N_POINTS];

  g_string_replace (plain, "\xc2\xa0", " ", 0);
  g_string_replace (plain, "\xc3\x97", "x", 0);
  halves = g_strsplit (g_strdelimit (plain->str, "\r\n", ' '), "=", 2);
  if (g_strv_length (halves) != 2)
    return "has no '='";
  ground->outline = tpu_zones_parse_lines (halves[0], NULL);
  /* Any size of frame shows whether the points are in order. */
  if (tpu_zones_get_count (ground->outline) != 1 || !place_points (ground, 1920, 1080))
    return "needs four points before the '=', all in pixels or all in percentages";
  if (!read_metres (ground, halves[1]))
    return "needs a size or four points after the '=', in metres, with a point for decimals";
  if (!get_areas (ground->pixels, in_frame) || !get_areas (ground->metres, on_ground))
    return "has three points in a line";
  for (guint i = 1; i < N_POINTS; i++) {
    if ((in_frame[i] * on_ground[i] > 0) != (in_frame[0] * on_ground[0] > 0))
      return "has its points in one order in the frame and in another on the ground";
  }
  return NULL;
}

TpuGround *
tpu_ground_parse (const gchar *text, GError **error)
{
  g_autoptr (TpuGround) ground = g_new0 (TpuGround, 1);
  const gchar *fault = strnlen (text, MAX_TEXT + 1) > MAX_TEXT
                           ? "has more than " G_STRINGIFY (MAX_TEXT) " bytes"
                           : read_text (ground, text);

  if (!fault)
    return g_steal_pointer (&ground);
  g_set_error (
      error, TPU_ERROR, TPU_ERROR_SETTINGS,
      "ground= %s. Go round a rectangle on the ground, and give its size in metres, as in "
      "ground=\"100,700 1100,700 800,300 400,300 = 7x30\". For any other four points, give "
      "the X,Y of each in metres, as in \"... = 0,0 7,0 7.5,30 0,28\".",
      fault);
  return NULL;
}

void
tpu_ground_free (TpuGround *ground)
{
  g_clear_pointer (&ground->outline, tpu_zones_unref);
  g_free (ground);
}

void
tpu_ground_fit (TpuGround *ground, guint width, guint height)
{
  gdouble in_frame[N_POINTS], on_ground[N_POINTS];
  gboolean is_usable;

  tpu_zones_tie (ground->outline, width, height);
  is_usable = place_points (ground, width, height) && get_areas (ground->pixels, in_frame) &&
              get_areas (ground->metres, on_ground);
  /* The weights of the fourth point add up to 1, so below the horizon their sum is positive. */
  for (guint i = 0; i < G_N_ELEMENTS (ground->weights); i++)
    ground->weights[i] = is_usable ? on_ground[i] / on_ground[3] / in_frame[i] : 0;
}

gboolean
tpu_ground_locate (const TpuGround *ground, TpuPoint point, TpuPoint *metres)
{
  gdouble x = 0, y = 0, sum = 0;

  for (guint i = 0; i < G_N_ELEMENTS (ground->weights); i++) {
    gdouble weight = ground->weights[i] * get_area (ground->pixels, i, point);

    x += weight * ground->metres[i].x;
    y += weight * ground->metres[i].y;
    sum += weight;
  }
  if (!(sum > 1e-6))
    return FALSE;
  *metres = (TpuPoint){ x / sum, y / sum };
  return TRUE;
}
