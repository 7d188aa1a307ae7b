/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* An input is a model's file, which has a file of weights called "w" beside it. */

#include "base/tpu-onnx-tensors.h"
#include "model/tpu-fingerprint.h"
#include "model/tpu-onnx-weights.h"
#include "tpu-fuzz-model.h"

void
tpu_fuzz (GBytes *input)
{
  g_autoptr (GBytes) weights = g_bytes_new_static ("0123456789abcdef", 16);
  g_autofree gchar *path = g_strconcat (tpu_fuzz_write ("w", weights), ".onnx", NULL);
  g_autoptr (TpuTrust) trust = tpu_trust_new (NULL, NULL, NULL);
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) joined = tpu_onnx_join_weights (trust, path, input, &error);
  TpuPreset preset;

  g_assert_true (!joined != !error);
  if (joined && joined != input) {
    TpuOnnxSurvey survey =
        tpu_onnx_survey ((TpuProto){ g_bytes_get_data (joined, NULL), g_bytes_get_size (joined) });

    g_assert_true (survey.is_whole && !survey.external.data);
  }
  tpu_fingerprint_find (input, path, &preset);
}
