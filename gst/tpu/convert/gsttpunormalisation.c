/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpunormalisation.h"

#include "base/tpu-error.h"
#include "base/tpu-text.h"

static gboolean
parse (const gchar *name, const gchar *text, gdouble least, gboolean *is_set, gfloat values[3],
       GError **error)
{
  *is_set = text && *text;
  if (!*is_set || tpu_text_to_channels (text, least, values))
    return TRUE;
  g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
               "%s=%s is not one number or three%s. Write it as 127.5 or 123.7,116.3,103.5, in "
               "pixel values of 0 to 255.",
               name, text, least > 0 ? ", above 0" : "");
  return FALSE;
}

gboolean
gst_tpu_normalisation_parse (TpuInputSettings *settings, const gchar *mean, const gchar *std,
                             GError **error)
{
  return parse ("mean", mean, -G_MAXFLOAT, &settings->has_mean, settings->mean, error) &&
         parse ("std", std, G_MINFLOAT, &settings->has_std, settings->std, error);
}
