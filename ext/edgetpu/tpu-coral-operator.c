/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-coral-operator.h"

#include "base/tpu-tflite-graph.h"

#define PACKAGE_KEY "4"

guint
tpu_coral_operator_find (GBytes *file, TpuFlatTable *first)
{
  TpuTfliteGraph graph = tpu_tflite_get_graph (tpu_tflite_get_model (file), 0);
  guint count = 0;

  *first = (TpuFlatTable){ 0 };
  for (guint i = 0; i < graph.operators.length; i++) {
    TpuFlatTable op = tpu_flat_table_at (graph.operators, i);

    if (g_str_equal (tpu_tflite_get_custom_name (&graph, op), TFLITE_EDGETPU_OPERATOR) &&
        count++ == 0)
      *first = op;
  }
  return count;
}

TpuFlatVector
tpu_coral_operator_get_package (TpuFlatTable op)
{
  return tpu_flex_lookup_string (tpu_flat_vector (op, OPERATOR_CUSTOM_OPTIONS, 1), PACKAGE_KEY);
}
