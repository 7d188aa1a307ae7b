/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Rewriting an ONNX or TFLite graph for a smaller input, which has the seeds' name and size. */

#include "formats/onnx/tpu-onnx-resize.h"
#include "formats/tflite/tpu-tflite-file.h"
#include "formats/tflite/tpu-tflite-resize.h"
#include "tpu-fuzz.h"

const TpuHost *tpu_host;

static void
try_size (GBytes *file, gint64 rows, gint64 columns)
{
  gboolean is_tflite = tpu_tflite_file_probe (file) > 0;
  TpuLayer input = { .name = "x", .shape = { 4, { 1, 3, rows, columns } } };
  g_autoptr (GError) error = NULL;

  if (is_tflite)
    input.shape = (TpuShape){ 4, { 1, rows, columns, 3 } };

  g_autoptr (GBytes) cut = (is_tflite ? tpu_tflite_resize : tpu_onnx_resize) (file, &input, &error);
  if (!cut) {
    g_assert_true (g_utf8_validate (error->message, -1, NULL));
    return;
  }

  /* What comes out is a whole graph of that size. */
  g_autoptr (GBytes) again =
      (is_tflite ? tpu_tflite_resize : tpu_onnx_resize) (cut, &input, &error);
  g_assert_no_error (error);
  g_assert_nonnull (again);
}

void
tpu_fuzz (GBytes *input)
{
  try_size (input, 12, 16);
  try_size (input, 16, 8);
}
