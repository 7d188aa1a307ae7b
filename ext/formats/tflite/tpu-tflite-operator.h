/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The built-in operators that a TensorFlow Lite file declares. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef struct {
  guint code, version;
} TpuTfliteOperator;

/* Returns: (transfer full): each TpuTfliteOperator in the file @bytes */
GArray *tpu_tflite_list_operators (GBytes *bytes);

/* Returns: (transfer full) (nullable): the schema's name, such as "CONV_2D" */
gchar *tpu_tflite_name_operator (guint code);

/* Returns: (transfer full): words for a message, such as "'CONV_2D' version '9'" */
gchar *tpu_tflite_describe_operator (TpuTfliteOperator op);

G_END_DECLS
