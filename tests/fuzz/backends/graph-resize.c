/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Rewriting an ONNX or TFLite graph for a smaller input, which has the seeds' name and size, and
 * splitting it. */

#include "base/tpu-onnx-tensors.h"
#include "formats/onnx/tpu-onnx-resize.h"
#include "formats/tflite/tpu-tflite-file.h"
#include "formats/tflite/tpu-tflite-resize.h"
#include "tpu-fuzz.h"

#define MOST_ELEMENTS 10000

const TpuHost *tpu_host;

static void
try_split (GBytes *file, const TpuLayer *input, const TpuScores *scores)
{
  g_autoptr (GPtrArray) tensors = g_ptr_array_new_with_free_func (g_free);
  TpuTail *tail = NULL;
  g_autoptr (GBytes) trunk = tpu_onnx_split (file, input, scores, &tail, NULL);

  if (!trunk)
    return;
  g_assert_true (tpu_onnx_survey (tpu_proto_from_bytes (trunk)).is_whole ||
                 !tpu_onnx_survey (tpu_proto_from_bytes (file)).is_whole);
  for (guint i = 0; i <= tail->inputs->len; i++) {
    const TpuLayer *layer =
        i < tail->inputs->len ? &g_array_index (tail->inputs, TpuLayer, i) : &tail->output;
    gsize count = 1;

    for (guint axis = 0; axis < layer->shape.rank; axis++)
      count *= layer->shape.dims[axis];
    if (count > MOST_ELEMENTS)
      break;
    g_ptr_array_add (tensors, g_new0 (gfloat, count));
  }
  if (tensors->len > tail->inputs->len)
    tail->run (tail, (const gfloat *const *) tensors->pdata, 0, tensors->pdata[tensors->len - 1]);
  tail->free (tail);
}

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
  if (!is_tflite) {
    try_split (cut, &input, &(TpuScores){ "y", 7, 4, 3, TRUE });
    try_split (cut, &input, &(TpuScores){ "y", 7, 4, 1, FALSE });
  }
}

void
tpu_fuzz (GBytes *input)
{
  try_size (input, 12, 16);
  try_size (input, 8, 8);
  /* This is smaller than the input of any seed. */
  try_split (input, &(TpuLayer){ .name = "x", .shape = { 4, { 1, 3, 8, 12 } } },
             &(TpuScores){ "y", 7, 4, 3, TRUE });
}
