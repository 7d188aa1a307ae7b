/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* An input is a byte that picks the kind of file, one that picks the model, and then the file. */

#include "tpu-fuzz-model.h"

#include <glib/gstdio.h>

static const gchar *const names[] = {
  "labels.txt",        "labels.csv",      "labels.json", "labels.yaml",
  "model.description", "model.modelinfo", "config.json", "preprocessor_config.json",
};

void
tpu_fuzz (GBytes *input)
{
  gsize size;
  const guint8 *data = g_bytes_get_data (input, &size);
  g_autoptr (FuzzModel) model = NULL;
  g_autoptr (GBytes) content = NULL;
  g_autofree gchar *folder = NULL, *model_path = NULL;
  const gchar *name, *path;

  if (size < 2)
    return;
  name = names[data[0] % G_N_ELEMENTS (names)];
  content = g_bytes_new_from_bytes (input, 2, size - 2);
  path = tpu_fuzz_write (name, content);
  folder = g_path_get_dirname (path);
  model_path = g_build_filename (folder, "model.onnx", NULL);

  model = fuzz_model_new_usual (data[1]);
  model->source.path = model_path;
  model->source.is_remote = FALSE;
  /* In place of any file that a description names. */
  if (g_str_has_suffix (name, ".description"))
    model->source.labels = tpu_fuzz_write_text ("names", "a\nb\nc");
  else if (g_str_has_prefix (name, "labels"))
    model->source.labels = path;
  fuzz_model_check (model);
  g_assert_no_errno (g_unlink (path));
}
