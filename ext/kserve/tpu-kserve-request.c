/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-kserve-request.h"

static void
append_name (GString *text, const gchar *name)
{
  g_string_append (text, text->str[text->len - 1] == '[' ? "{\"name\":\"" : ",{\"name\":\"");
  for (const guchar *at = (const guchar *) name; *at; at++) {
    if (*at < ' ' || *at == '"' || *at == '\\')
      g_string_append_printf (text, "\\u%04x", *at);
    else
      g_string_append_c (text, *at);
  }
  g_string_append_c (text, '"');
}

void
tpu_kserve_request_write (GString *text, const TpuKserveMetadata *metadata, const TpuRun *run,
                          guint priority_levels, gint64 timeout)
{
  /* Triton's highest is 1. It takes 0, and any level that it does not have, for its default. */
  guint priority = MIN (run->priority, (priority_levels ? priority_levels : G_MAXINT) - 1) + 1;

  g_string_printf (text, "{\"parameters\":{\"priority\":%u", priority);
  if (timeout > 0)
    g_string_append_printf (text, ",\"timeout\":%" G_GINT64_FORMAT, timeout);

  g_string_append (text, "},\"inputs\":[");
  for (guint i = 0; i < metadata->inputs->len; i++) {
    const TpuLayer *layer = &g_array_index (metadata->inputs, TpuLayer, i);

    append_name (text, layer->name);
    g_string_append_printf (text,
                            ",\"datatype\":\"%s\",\"shape\":", tpu_kserve_type_name (layer->type));
    tpu_kserve_json_append_shape (text, &run->inputs[i].shape);
    g_string_append_printf (text, ",\"parameters\":{\"binary_data_size\":%zu}}",
                            run->inputs[i].size);
  }

  g_string_append (text, "],\"outputs\":[");
  for (guint i = 0; i < metadata->outputs->len; i++) {
    if (run->wanted[i]) {
      append_name (text, g_array_index (metadata->outputs, TpuLayer, i).name);
      g_string_append (text, ",\"parameters\":{\"binary_data\":true}}");
    }
  }
  g_string_append (text, "]}");
}
