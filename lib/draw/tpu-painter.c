/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-painter.h"

#include "tpu-places.h"
#include "tpu-shapes.h"

#include <math.h>

#define SMALLEST_LETTERS 10
/* Blocks along the longer side of what is hidden. Faces are recognised from about a dozen. */
#define HIDING_CELLS 6
/* Less would read as 0%. */
#define LEAST_CAPTION_SCORE 0.005f

struct _TpuPainter {
  TpuLettering *lettering;
};

TpuPainter *
tpu_painter_new (void)
{
  TpuPainter *painter = g_new (TpuPainter, 1);

  painter->lettering = tpu_lettering_new ();
  return painter;
}

void
tpu_painter_free (TpuPainter *painter)
{
  tpu_lettering_free (painter->lettering);
  g_free (painter);
}

/* All are light, so that black letters stand out on each. */
static TpuColor
pick_color (guint64 number)
{
  static const TpuColor palette[] = { 0x3ddc84, 0xffb020, 0x4fc3ff, 0xff7a90, 0xe6e040, 0xc59cff,
                                      0x40e8d8, 0xff9455, 0xa8e060, 0xff90e8, 0x9fb4ff };

  return palette[number % G_N_ELEMENTS (palette)];
}

/* Other elements' objects have labels, but no class numbers. */
static TpuColor
get_color (const TpuClass *what)
{
  return pick_color (what->index < 0 && what->label ? g_str_hash (what->label)
                                                    : (guint) what->index);
}

static TpuColor
get_object_color (const TpuObject *object)
{
  return object->track ? pick_color (object->track - 1) : get_color (&object->what);
}

static gboolean
is_hidden (const TpuStyle *style, const TpuClass *what)
{
  return style->hide && tpu_class_filter_may_admit (style->hide, what);
}

static void
hide (const TpuSheet *sheet, const TpuStyle *style, const TpuBox *box)
{
  gint x = floorf (box->x), y = floorf (box->y);

  tpu_canvas_obscure (sheet->canvas, x, y, (gint) ceilf (box->x + box->width) - x,
                      (gint) ceilf (box->y + box->height) - y, HIDING_CELLS,
                      style->hide_method == TPU_HIDE_BLUR);
}

static gchar *
describe_class (const TpuClass *what)
{
  gint percent = lroundf (what->score * 100);

  if (what->label)
    return g_strdup_printf ("%s %d%%", what->label, percent);
  return what->index < 0 ? g_strdup_printf ("%d%%", percent)
                         : g_strdup_printf ("#%d %d%%", what->index, percent);
}

/* Writes its track, its class, and the best class from each later stage. */
static void
draw_label (const TpuSheet *sheet, const TpuStyle *style, const TpuObject *object)
{
  g_autoptr (GPtrArray) words = g_ptr_array_new_with_free_func (g_free);

  if (style->ids && object->track)
    g_ptr_array_add (words, g_strdup_printf ("[%" G_GUINT64_FORMAT "] ", object->track));
  g_ptr_array_add (words, describe_class (&object->what));
  for (guint i = 0; object->classes && i < object->classes->len; i++) {
    const TpuClass *classes = (const TpuClass *) object->classes->data;

    if (i > 0 && classes[i].model == classes[i - 1].model)
      continue;
    g_ptr_array_add (words, g_strdup (", "));
    g_ptr_array_add (words, describe_class (&classes[i]));
  }
  g_ptr_array_add (words, NULL);
  tpu_sheet_draw_plate (sheet, (const gchar *const *) words->pdata, lroundf (object->box.x),
                        lroundf (object->box.y), TRUE, get_object_color (object));
}

static void
append_time (GString *text, const gchar *before, gint64 time)
{
  gchar number[G_ASCII_DTOSTR_BUF_SIZE];

  g_string_append (text, before);
  g_string_append (text, g_ascii_formatd (number, sizeof number, "%.1f", time / 1e6));
}

static gchar *
describe_inference (const TpuInference *inference)
{
  GString *text;

  if (!inference->submitted)
    return g_strdup_printf ("%s: %s", inference->model, tpu_status_name (inference->status));
  text = g_string_new (inference->model);
  g_string_append_printf (text, " on %s%s", inference->device,
                          inference->status == TPU_STATUS_LATE ? " (late)" : "");
  append_time (text, ": wait ", inference->submitted - inference->created - inference->convert_ns);
  append_time (text, ", convert ", inference->convert_ns);
  append_time (text, ", device ", inference->device_ns);
  append_time (text, ", decode ", inference->decode_ns);
  return g_string_free (g_string_append (text, " ms"), FALSE);
}

/* Takes @text. */
static void
draw_caption (TpuSheet *sheet, gchar *text, TpuColor color)
{
  if (sheet->caption_y < sheet->canvas->height)
    sheet->caption_y += tpu_sheet_draw_plate (sheet, (const gchar *[]){ text, NULL }, 0,
                                              sheet->caption_y, FALSE, color);
  g_free (text);
}

static void
draw_segments (TpuSheet *sheet, const TpuStyle *style, const GArray *segments)
{
  for (guint i = 0; i < segments->len; i++) {
    const TpuSegment *segment = &g_array_index (segments, TpuSegment, i);
    TpuBox bounds;

    if (!segment->mask.cells || !style->masks || is_hidden (style, &segment->what) ||
        (segment->what.label && g_ascii_strcasecmp (segment->what.label, "background") == 0))
      continue;
    bounds = tpu_segment_get_bounds (segment);
    tpu_draw_mask (sheet->canvas, &segment->mask, segment->value, &bounds,
                   get_color (&segment->what));
  }
}

static void
draw_object (const TpuSheet *sheet, const TpuStyle *style, const TpuObject *object,
             const TpuTrails *trails)
{
  TpuColor color = get_object_color (object);
  TpuPoint trail[TPU_TRAIL_POINTS];

  if (style->trails && object->track)
    tpu_draw_path (sheet->canvas, trail, tpu_trails_get (trails, object->track, trail), sheet->line,
                   color);
  /* An outline or a pose would give back some of what was hidden. */
  if (!is_hidden (style, &object->what)) {
    if (style->masks && object->mask.cells)
      tpu_draw_mask (sheet->canvas, &object->mask, 1, &object->box, color);
    if (style->keypoints && object->keypoints)
      tpu_draw_skeleton (sheet->canvas, object->keypoints, sheet->line, color);
  }
  if (style->boxes)
    tpu_draw_frame (sheet->canvas, &object->box, sheet->line, color);
}

gboolean
tpu_painter_has_work (const TpuStyle *style, const TpuResults *results)
{
  return results->objects->len > 0 || results->segments->len > 0 ||
         (style->labels && results->classes->len > 0) ||
         (style->zones && (results->zones || results->lines)) || style->timing ||
         (style->hidden_boxes && style->hidden_boxes->len > 0);
}

void
tpu_painter_draw (TpuPainter *painter, const TpuCanvas *canvas, const TpuStyle *style,
                  const TpuResults *results, const TpuTrails *trails)
{
  gfloat size = sqrtf ((gfloat) canvas->width * canvas->height);
  TpuSheet sheet = { painter->lettering, canvas, lroundf (size / 450) + 1, 0 };
  const TpuObject *objects = (const TpuObject *) results->objects->data;

  tpu_lettering_set_font (painter->lettering, style->font,
                          MAX (lroundf (size / 60) + 6, SMALLEST_LETTERS));

  for (guint i = 0; style->hidden_boxes && i < style->hidden_boxes->len; i++)
    hide (&sheet, style, &g_array_index (style->hidden_boxes, TpuBox, i));
  draw_segments (&sheet, style, results->segments);
  if (style->zones)
    tpu_draw_places (&sheet, results);

  /* The best come first in the list, and so last here, on top. */
  for (guint i = results->objects->len; i-- > 0;)
    draw_object (&sheet, style, &objects[i], trails);
  for (guint i = results->objects->len; style->labels && i-- > 0;)
    draw_label (&sheet, style, &objects[i]);
  if (style->zones)
    tpu_draw_place_names (&sheet, results, style->counts);

  for (guint i = 0; style->timing && i < results->inferences->len; i++)
    draw_caption (&sheet,
                  describe_inference (&g_array_index (results->inferences, TpuInference, i)),
                  TPU_CAPTION_COLOR);
  for (guint i = 0; style->labels && i < results->classes->len; i++) {
    const TpuClass *what = &g_array_index (results->classes, TpuClass, i);

    if (i == 0 || what->score >= LEAST_CAPTION_SCORE)
      draw_caption (&sheet, describe_class (what), TPU_CAPTION_COLOR);
  }
  for (guint i = 0; style->labels && i < results->segments->len; i++) {
    const TpuClass *what = &g_array_index (results->segments, TpuSegment, i).what;

    if (what->score >= LEAST_CAPTION_SCORE)
      draw_caption (&sheet, describe_class (what), get_color (what));
  }
}
