/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-model-folder.h"

#include "base/tpu-error.h"
#include "store/tpu-seal.h"
#include "store/tpu-trust.h"

#include <string.h>

/* The most files that an error lists. */
#define MAX_LISTED 12

static gint
compare_names (gconstpointer a, gconstpointer b)
{
  return g_strcmp0 (*(const gchar *const *) a, *(const gchar *const *) b);
}

gboolean
tpu_is_named_as_model (const gchar *path)
{
  g_autofree gchar *clear = tpu_seal_strip_suffix (path);

  return g_str_has_suffix (clear, ".onnx") || g_str_has_suffix (clear, ".tflite") ||
         g_str_has_suffix (clear, ".xml");
}

gchar *
tpu_model_name_weights (const gchar *path)
{
  g_autofree gchar *clear = tpu_seal_strip_suffix (path);

  if (!g_str_has_suffix (clear, ".xml"))
    return NULL;
  return g_strdup_printf ("%.*s.bin", (gint) (strlen (clear) - strlen (".xml")), clear);
}

/* Many files end in .xml, but only a model has weights beside it. */
static gboolean
lacks_weights (const gchar *path)
{
  g_autofree gchar *weights = tpu_model_name_weights (path);
  g_autofree gchar *found = weights ? tpu_trust_find_file (NULL, weights) : NULL;

  return weights && !found;
}

/* Adds the models in @folder's @subfolder to @names, relative to @folder. */
static void
list_models (const gchar *folder, const gchar *subfolder, GPtrArray *names)
{
  g_autofree gchar *path = g_build_filename (folder, subfolder, NULL);
  g_autoptr (GDir) dir = g_dir_open (path, 0, NULL);
  const gchar *name;

  while (dir && (name = g_dir_read_name (dir))) {
    g_autofree gchar *clear = tpu_seal_strip_suffix (name);
    g_autofree gchar *twin = g_build_filename (path, clear, NULL);

    /* A sealed copy beside its original is no second model. */
    if (name[0] != '.' && tpu_is_named_as_model (name) && !lacks_weights (twin) &&
        (g_str_equal (name, clear) || !g_file_test (twin, G_FILE_TEST_EXISTS)))
      g_ptr_array_add (names, g_build_filename (subfolder, name, NULL));
  }
}

gchar *
tpu_model_folder_find (const gchar *path, GError **error)
{
  static const gchar *const usual[] = { "model.onnx", "onnx/model.onnx", "model.tflite" };
  g_autoptr (GPtrArray) names = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GString) list = g_string_new (NULL);
  g_autofree gchar *shown = g_filename_display_name (path);

  if (!g_file_test (path, G_FILE_TEST_IS_DIR))
    return g_strdup (path);
  list_models (path, "", names);
  list_models (path, "onnx", names);
  for (guint i = 0; i < G_N_ELEMENTS (usual); i++) {
    g_autofree gchar *sealed = g_strconcat (usual[i], TPU_SEAL_SUFFIX, NULL);
    guint index;

    if (g_ptr_array_find_with_equal_func (names, usual[i], g_str_equal, &index) ||
        g_ptr_array_find_with_equal_func (names, sealed, g_str_equal, &index))
      return g_build_filename (path, names->pdata[index], NULL);
  }
  if (names->len == 1)
    return g_build_filename (path, names->pdata[0], NULL);

  if (names->len == 0) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_NOT_FOUND,
                 "The folder '%s' has no .onnx or .tflite file, and no .xml file with its .bin, at "
                 "its top or in onnx/. Give the path of one. PyTorch weights must be exported "
                 "first, for example with "
                 "'optimum-cli export onnx'.",
                 shown);
    return NULL;
  }
  g_ptr_array_sort (names, compare_names);
  for (guint i = 0; i < MIN (names->len, MAX_LISTED); i++) {
    g_autofree gchar *name = g_filename_display_name (names->pdata[i]);

    g_string_append_printf (list, "%s%s", i > 0 ? ", " : "", name);
  }
  g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
               "The folder '%s' has %u models (%s%s). Give the path of one.", shown, names->len,
               list->str, names->len > MAX_LISTED ? ", ..." : "");
  return NULL;
}
