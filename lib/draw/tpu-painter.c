/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-painter.h"

#include "tpu-arranger.h"
#include "tpu-color-map.h"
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
  TpuArranger *arranger;
};

/* Draws the attributes of one object, or of the frame. */
typedef struct {
  TpuPen parent;
  TpuSheet *sheet;
  const TpuStyle *style;
  const TpuResults *results;
  TpuBox bounds;      /* of masks */
  TpuColor color;     /* of masks and keypoints */
  GPtrArray *words;   /* (nullable): an object's label, which its text is added to */
  gboolean is_hidden; /* whether that object is */
} Pen;

TpuPainter *
tpu_painter_new (void)
{
  TpuPainter *painter = g_new (TpuPainter, 1);

  painter->lettering = tpu_lettering_new ();
  painter->arranger = tpu_arranger_new ();
  return painter;
}

void
tpu_painter_free (TpuPainter *painter)
{
  tpu_lettering_free (painter->lettering);
  tpu_arranger_free (painter->arranger);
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

/* An object is hidden by its own class, or by one that a later stage gave it, or by lying in
 * something that is hidden. Each of these puts a hidden box over its middle. */
static gboolean
is_object_hidden (const TpuStyle *style, const TpuObject *object)
{
  TpuPoint middle = tpu_box_get_anchor (&object->box, TPU_BOX_POINT_CENTER);

  for (guint i = 0; style->hidden_boxes && i < style->hidden_boxes->len; i++) {
    const TpuBox *box = &g_array_index (style->hidden_boxes, TpuBox, i);

    if (middle.x >= box->x && middle.x <= box->x + box->width && middle.y >= box->y &&
        middle.y <= box->y + box->height)
      return TRUE;
  }
  return tpu_screens_cover (style->screens, middle) || is_hidden (style, &object->what);
}

static void
hide (const TpuSheet *sheet, const TpuStyle *style, const TpuStencil *stencil)
{
  tpu_canvas_obscure (sheet->canvas, stencil, HIDING_CELLS, style->hide_method == TPU_HIDE_BLUR);
}

static void
hide_box (const TpuSheet *sheet, const TpuStyle *style, const TpuBox *box)
{
  TpuStencil stencil = { .x = floorf (box->x), .y = floorf (box->y) };

  stencil.width = (gint) ceilf (box->x + box->width) - stencil.x;
  stencil.height = (gint) ceilf (box->y + box->height) - stencil.y;
  hide (sheet, style, &stencil);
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
pen_draw_keypoints (TpuPen *pen, const TpuKeypoint *points, guint count)
{
  const Pen *self = (Pen *) pen;

  if (self->style->keypoints)
    tpu_draw_skeleton (self->sheet->canvas, points, count, self->sheet->line, self->color);
}

static void
pen_draw_mask (TpuPen *pen, const TpuMask *mask)
{
  const Pen *self = (Pen *) pen;

  if (self->style->masks)
    tpu_draw_mask (self->sheet->canvas, mask, 1, &self->bounds, self->color);
}

static void
pen_draw_segment (TpuPen *pen, const TpuSegment *segment)
{
  const Pen *self = (Pen *) pen;
  TpuBox bounds;

  if (!self->style->masks || is_hidden (self->style, &segment->what) ||
      (segment->what.label && g_ascii_strcasecmp (segment->what.label, "background") == 0))
    return;
  bounds = tpu_mask_get_bounds (&segment->mask, segment->value);
  tpu_draw_mask (self->sheet->canvas, &segment->mask, segment->value, &bounds,
                 get_color (&segment->what));
}

static gboolean
saw_this_frame (const TpuResults *results, const gchar *model)
{
  gboolean saw = FALSE;

  for (guint i = 0; i < results->inferences->len; i++) {
    const TpuInference *inference = &g_array_index (results->inferences, TpuInference, i);

    if (inference->model == model && inference->status != TPU_STATUS_DONE)
      return FALSE;
    saw |= inference->model == model;
  }
  return saw;
}

/* A map shows the shape of what is hidden. One from an earlier frame shows it where it was then,
 * which is not known, so that map is not drawn at all. */
static void
pen_draw_map (TpuPen *pen, const TpuMap *map, const gchar *model)
{
  const Pen *self = (Pen *) pen;

  if (self->style->masks && (!self->style->hide || saw_this_frame (self->results, model)))
    tpu_draw_color_map (self->sheet->canvas, map, &self->bounds, self->style->hidden_boxes);
}

static gchar *
describe_caption (const TpuCaption *caption)
{
  return caption->what ? describe_class (caption->what) : g_strdup (caption->text);
}

/* An object's label has room only for the main things. The frame's go in its corner, a line each.
 */
static void
pen_write (TpuPen *pen, const TpuCaption *caption)
{
  const Pen *self = (Pen *) pen;
  const TpuClass *what = caption->what;

  if (self->words) {
    /* Text that was read from a hidden thing, such as a number plate, would give it away. */
    if (caption->is_main && (what || !self->is_hidden)) {
      g_ptr_array_add (self->words, g_strdup (", "));
      g_ptr_array_add (self->words, describe_caption (caption));
    }
  } else if (caption->is_main || !what || what->score >= LEAST_CAPTION_SCORE) {
    draw_caption (self->sheet, describe_caption (caption),
                  what && caption->is_legend ? get_color (what) : TPU_CAPTION_COLOR);
  }
}

static Pen
make_pen (TpuSheet *sheet, const TpuStyle *style, const TpuBox *bounds, TpuColor color)
{
  return (Pen){ .parent = { pen_draw_keypoints, pen_draw_mask, pen_draw_segment, pen_write,
                            pen_draw_map },
                .sheet = sheet,
                .style = style,
                .bounds = *bounds,
                .color = color };
}

/* Returns: (transfer full): the object's track, its class, the best class from each later stage,
 * and its texts */
static GStrv
describe_object (TpuSheet *sheet, const TpuStyle *style, const TpuObject *object)
{
  GPtrArray *words = g_ptr_array_new ();
  Pen pen = make_pen (sheet, style, &object->box, get_object_color (object));

  if (style->ids && object->track)
    g_ptr_array_add (words, g_strdup_printf ("[%" G_GUINT64_FORMAT "] ", object->track));
  g_ptr_array_add (words, describe_class (&object->what));
  pen.words = words;
  pen.is_hidden = object->attributes && is_object_hidden (style, object);
  tpu_attributes_write (object->attributes, &pen.parent);
  g_ptr_array_add (words, NULL);
  return (GStrv) g_ptr_array_free (words, FALSE);
}

/* Joins a label that stands off from its box to that box. */
static void
draw_leader (const TpuSheet *sheet, const TpuLabel *label, TpuColor color)
{
  const TpuBox *box = &label->object, *plate = &label->plate;
  const TpuBox shared = tpu_box_intersect (box, plate);
  const gfloat x = shared.x + shared.width / 2;
  const gfloat top = MIN (plate->y + plate->height, box->y + box->height);

  if (shared.y - top > 1)
    tpu_draw_path (sheet->canvas, (TpuPoint[]){ { x, top }, { x, shared.y } }, 2, sheet->line,
                   color);
}

/* Returns: the box on whose top left the label stands. That of a turned object starts at its
 * highest corner, since the corner of its upright box may be far from it. */
static TpuBox
get_labelled_box (const TpuObject *object)
{
  const TpuPoint *points = object->corners.points, *highest = points;
  TpuBox box = object->box;
  gfloat indent;

  if (!object->has_corners)
    return box;
  for (guint i = 1; i < 4; i++)
    highest = points[i].y < highest->y ? &points[i] : highest;
  /* One that is nearly level is labelled as an upright one, so that its label does not jump. */
  if (tpu_quad_get_shared_area (&object->corners, &object->corners, &box) >
      0.7f * box.width * box.height)
    return box;
  indent = CLAMP (highest->x - box.x, 0, MAX (box.width - 1, 0));
  box.x += indent;
  box.width -= indent;
  return box;
}

static void
draw_labels (TpuPainter *painter, TpuSheet *sheet, const TpuStyle *style, const GArray *list)
{
  const TpuObject *objects = (const TpuObject *) list->data;
  g_autoptr (GPtrArray) texts = g_ptr_array_new_full (list->len, (GDestroyNotify) g_strfreev);
  g_autofree TpuLabel *labels = g_new (TpuLabel, list->len);

  for (guint i = 0; i < list->len; i++) {
    TpuStencil plate;

    g_ptr_array_add (texts, describe_object (sheet, style, &objects[i]));
    plate = tpu_sheet_measure_plate (sheet, texts->pdata[i]);
    labels[i] = (TpuLabel){ get_labelled_box (&objects[i]),
                            objects[i].track,
                            { 0, 0, plate.width, plate.height } };
  }
  tpu_arranger_place (painter->arranger, labels, list->len,
                      &(TpuBox){ 0, 0, sheet->canvas->width, sheet->canvas->height });
  for (guint i = 0; i < list->len; i++)
    draw_leader (sheet, &labels[i], get_object_color (&objects[i]));
  for (guint i = list->len; i-- > 0;)
    tpu_sheet_draw_plate (sheet, texts->pdata[i], labels[i].plate.x, labels[i].plate.y, FALSE,
                          get_object_color (&objects[i]));
}

static void
draw_object (TpuSheet *sheet, const TpuStyle *style, const TpuResults *results,
             const TpuObject *object, const TpuTrails *trails)
{
  TpuColor color = get_object_color (object);
  Pen pen = make_pen (sheet, style, &object->box, color);
  TpuPoint trail[TPU_TRAIL_POINTS];

  pen.results = results;
  if (style->trails && object->track)
    tpu_draw_path (sheet->canvas, trail, tpu_trails_get (trails, object->track, trail), sheet->line,
                   color);
  /* An outline or a pose would give back some of what was hidden. */
  if (!is_hidden (style, &object->what))
    tpu_attributes_draw (object->attributes, &pen.parent);
  if (style->boxes && object->has_corners) {
    const TpuPoint *at = object->corners.points;

    tpu_draw_path (sheet->canvas, (TpuPoint[]){ at[0], at[1], at[2], at[3], at[0] }, 5, sheet->line,
                   color);
  } else if (style->boxes) {
    tpu_draw_frame (sheet->canvas, &object->box, sheet->line, color);
  }
}

gboolean
tpu_painter_has_work (const TpuStyle *style, const TpuResults *results)
{
  return results->objects->len > 0 ||
         tpu_attributes_are_visible (results->attributes, style->labels) ||
         (style->zones && (results->zones || results->lines)) || style->timing ||
         style->screens->stencils || (style->hidden_boxes && style->hidden_boxes->len > 0);
}

void
tpu_painter_draw (TpuPainter *painter, const TpuCanvas *canvas, const TpuStyle *style,
                  const TpuResults *results, const TpuTrails *trails)
{
  gfloat size = sqrtf ((gfloat) canvas->width * canvas->height);
  TpuSheet sheet = { painter->lettering, canvas, lroundf (size / 450) + 1, 0 };
  const TpuObject *objects = (const TpuObject *) results->objects->data;
  Pen pen =
      make_pen (&sheet, style, &(TpuBox){ 0, 0, canvas->width, canvas->height }, pick_color (0));

  pen.results = results;
  tpu_lettering_set_font (painter->lettering, style->font,
                          MAX (lroundf (size / 60) + 6, SMALLEST_LETTERS));

  for (guint i = 0; style->hidden_boxes && i < style->hidden_boxes->len; i++)
    hide_box (&sheet, style, &g_array_index (style->hidden_boxes, TpuBox, i));
  tpu_attributes_draw (results->attributes, &pen.parent);
  if (style->zones)
    tpu_draw_places (&sheet, results);

  /* The best come first in the list, and so last here, on top. */
  for (guint i = results->objects->len; i-- > 0;)
    draw_object (&sheet, style, results, &objects[i], trails);
  /* These come after the outlines and poses, which would give back some of what is behind them. */
  for (guint i = 0; style->screens->stencils && i < style->screens->stencils->len; i++)
    hide (&sheet, style, &g_array_index (style->screens->stencils, TpuStencil, i));
  if (style->labels)
    draw_labels (painter, &sheet, style, results->objects);
  if (style->zones)
    tpu_draw_place_names (&sheet, results, style->counts);

  for (guint i = 0; style->timing && i < results->inferences->len; i++)
    draw_caption (&sheet,
                  describe_inference (&g_array_index (results->inferences, TpuInference, i)),
                  TPU_CAPTION_COLOR);
  if (style->labels)
    tpu_attributes_write (results->attributes, &pen.parent);
}
