/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-layer-text.h"

gboolean
layer_from_text (const gchar *text, TpuLayer *layer, TpuShape *actual)
{
  g_auto (GStrv) words = g_strsplit (text, " ", 5);
  g_auto (GStrv) dims = NULL;

  if (g_strv_length (words) < 3 || !g_utf8_validate (words[0], -1, NULL))
    return FALSE;
  *layer = (TpuLayer){ .name = g_intern_string (words[0]) };
  while (!g_str_equal (tpu_data_type_name (layer->type), words[1])) {
    if (layer->type++ == TPU_TYPE_BOOL)
      return FALSE;
  }
  dims = g_strsplit (words[2], ",", TPU_MAX_RANK);
  *actual = (TpuShape){ .rank = layer->shape.rank = g_strv_length (dims) };
  for (guint i = 0; dims[i]; i++) {
    actual->dims[i] = g_ascii_strtoll (dims[i] + (dims[i][0] == '?'), NULL, 10);
    layer->shape.dims[i] = dims[i][0] == '?' ? TPU_DIM_FREE : actual->dims[i];
  }
  if (words[3] && words[4]) {
    layer->scale = g_ascii_strtod (words[3], NULL);
    layer->zero_point = g_ascii_strtoll (words[4], NULL, 10);
  }
  return tpu_shape_is_fixed (actual);
}
