/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The checks of what an application hands to a GstTpuEditor. Such values come from its data, so a
 * bad one is an error to be handled and not a critical. */

#include "gsttpueditor-private.h"

#include <math.h>

/* So many pixels are far outside any frame, yet safe to scale and to round to an integer. */
#define FARTHEST 1e6f

G_DEFINE_QUARK (gst - tpu - editor - error - quark, gst_tpu_editor_error)

gboolean
tpu_editor_refuse (GError **error, GstTpuEditorError code, const gchar *format, ...)
{
  va_list args;

  va_start (args, format);
  g_propagate_error (error, g_error_new_valist (GST_TPU_EDITOR_ERROR, (gint) code, format, args));
  va_end (args);
  return FALSE;
}

gboolean
tpu_editor_check_text (const gchar *what, const gchar *text, gsize longest, GError **error)
{
  gsize length = text ? strlen (text) : 0;

  if (length == 0 || length > longest)
    return tpu_editor_refuse (error, GST_TPU_EDITOR_ERROR_VALUE,
                              "The %s has %" G_GSIZE_FORMAT " bytes. Give 1 to %" G_GSIZE_FORMAT
                              ".",
                              what, length, longest);
  return g_utf8_validate (text, -1, NULL) ||
         tpu_editor_refuse (error, GST_TPU_EDITOR_ERROR_VALUE,
                            "The %s is not UTF-8. Convert it, for example with g_convert().", what);
}

gboolean
tpu_editor_check_score (gfloat score, GError **error)
{
  return (score >= 0 && score <= 1) ||
         tpu_editor_refuse (error, GST_TPU_EDITOR_ERROR_VALUE,
                            "The score is %g. Give one from 0 to 1.", (gdouble) score);
}

gboolean
tpu_editor_check_class (const gchar *label, gint index, gfloat score, GError **error)
{
  if (index < (label ? -1 : 0))
    return tpu_editor_refuse (error, GST_TPU_EDITOR_ERROR_VALUE,
                              "The class number is %d. Give one from 0, or -1 and a label.", index);
  return (!label || tpu_editor_check_text ("label", label, TPU_LONGEST_NAME, error)) &&
         tpu_editor_check_score (score, error);
}

gboolean
tpu_editor_check_point (gfloat x, gfloat y, GError **error)
{
  return (fabsf (x) <= FARTHEST && fabsf (y) <= FARTHEST) ||
         tpu_editor_refuse (error, GST_TPU_EDITOR_ERROR_VALUE,
                            "The place %g,%g is nowhere near the frame. Give it in pixels.",
                            (gdouble) x, (gdouble) y);
}

gboolean
tpu_editor_check_box (const TpuBox *box, GError **error)
{
  if (!tpu_editor_check_point (box->x, box->y, error))
    return FALSE;
  /* The sums also refuse a size that is too small to move a coordinate. */
  return (box->x + box->width > box->x && box->width <= FARTHEST && box->y + box->height > box->y &&
          box->height <= FARTHEST) ||
         tpu_editor_refuse (error, GST_TPU_EDITOR_ERROR_VALUE,
                            "The size is %gx%g. Give a width and a height in pixels, above 0.",
                            (gdouble) box->width, (gdouble) box->height);
}
