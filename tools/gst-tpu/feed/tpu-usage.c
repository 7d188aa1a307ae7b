/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-usage.h"

gboolean
tpu_set_usage_error (GError **error, const gchar *format, ...)
{
  va_list args;

  va_start (args, format);
  g_propagate_error (error,
                     g_error_new_valist (G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, format, args));
  va_end (args);
  return FALSE;
}
