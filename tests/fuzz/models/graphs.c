/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* An input is a model's file. Its folder has the weights "w", "sub/w" and "empty", and the links
 * "in" and "out", of which the second leads to a file outside. */

#include "../tpu-fuzz.h"
#include "base/tpu-onnx-tensors.h"
#include "model/tpu-fingerprint.h"
#include "model/tpu-onnx-weights.h"

#include <string.h>
#include <unistd.h>

#define SECRET "What no model may read"

/* Returns: (transfer none): the path of the model, which is never read */
static const gchar *
fill_folder (void)
{
  const gchar *path = tpu_fuzz_write_text ("folder/model.onnx", "");
  g_autofree gchar *folder = g_path_get_dirname (path);
  g_autofree gchar *in = g_build_filename (folder, "in", NULL);
  g_autofree gchar *out = g_build_filename (folder, "out", NULL);

  tpu_fuzz_write_text ("folder/w", "0123456789abcdef");
  tpu_fuzz_write_text ("folder/empty", "");
  g_assert_no_errno (symlink (tpu_fuzz_write_text ("folder/sub/w", "0123"), in));
  g_assert_no_errno (symlink (tpu_fuzz_write_text ("folder-secret", SECRET), out));
  return path;
}

static gboolean
has_secret (GBytes *file)
{
  const TpuProto bytes = tpu_proto_from_bytes (file);

  return memmem (bytes.data, bytes.size, SECRET, strlen (SECRET)) != NULL;
}

void
tpu_fuzz (GBytes *input)
{
  static const gchar *path;
  g_autoptr (TpuTrust) trust = tpu_trust_new (NULL, NULL, NULL);
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) joined = NULL;
  TpuPreset preset;

  if (!path)
    path = fill_folder ();
  joined = tpu_onnx_join_weights (trust, path, input, &error);
  g_assert_true (joined ? !error : g_utf8_validate (error->message, -1, NULL));
  if (joined && joined != input) {
    const TpuOnnxSurvey survey = tpu_onnx_survey (tpu_proto_from_bytes (joined));

    g_assert_true (survey.is_whole && !survey.external.data);
    g_assert_true (!has_secret (joined) || has_secret (input));
  }
  tpu_fingerprint_find (input, path, &preset);
}
