/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-source.h"

#include "tpu-modules.h"

#include <string.h>

gboolean
tpu_source_is_address (const gchar *text)
{
  /* A plain path loads no module. */
  const GPtrArray *backends = text && strstr (text, "://") ? tpu_modules_list () : NULL;

  for (guint i = 0; backends && i < backends->len; i++) {
    if (tpu_backend_reads_address (backends->pdata[i], text))
      return TRUE;
  }
  return FALSE;
}
