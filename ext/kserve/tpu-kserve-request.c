/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-kserve-request.h"

#include "base/tpu-json-writer.h"

void
tpu_kserve_request_write (GString *text, const TpuKserveMetadata *metadata, const TpuRun *run,
                          guint priority_levels, gint64 timeout)
{
  /* Triton's highest is 1. It takes 0, and any level that it does not have, for its default. */
  guint priority = MIN (run->priority, (priority_levels ? priority_levels : G_MAXINT) - 1) + 1;

  tpu_json_begin_object (g_string_truncate (text, 0), NULL);
  tpu_json_begin_object (text, "parameters");
  tpu_json_add_unsigned (text, "priority", priority);
  /* Each output says so too, but a model in KServe's Python server may look here alone. */
  tpu_json_add_flag (text, "binary_data_output", TRUE);
  if (timeout > 0)
    tpu_json_add_integer (text, "timeout", timeout);
  tpu_json_end_object (text);

  tpu_json_begin_list (text, "inputs");
  for (guint i = 0; i < metadata->inputs->len; i++) {
    const TpuLayer *layer = &g_array_index (metadata->inputs, TpuLayer, i);

    tpu_json_begin_object (text, NULL);
    tpu_json_add_text (text, "name", layer->name);
    tpu_json_add_text (text, "datatype", tpu_kserve_type_name (layer->type));
    tpu_json_add_integers (text, "shape", run->inputs[i].shape.dims, run->inputs[i].shape.rank);
    tpu_json_begin_object (text, "parameters");
    tpu_json_add_unsigned (text, "binary_data_size", run->inputs[i].size);
    tpu_json_end_object (text);
    tpu_json_end_object (text);
  }
  tpu_json_end_list (text);

  tpu_json_begin_list (text, "outputs");
  for (guint i = 0; i < metadata->outputs->len; i++) {
    if (!run->wanted[i])
      continue;
    tpu_json_begin_object (text, NULL);
    tpu_json_add_text (text, "name", g_array_index (metadata->outputs, TpuLayer, i).name);
    tpu_json_add_raw (text, "parameters", "{\"binary_data\":true}");
    tpu_json_end_object (text);
  }
  tpu_json_end_list (text);
  tpu_json_end_object (text);
}
