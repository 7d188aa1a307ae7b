/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Finds the model in a folder, such as one that `hf download` left. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/**
 * tpu_model_folder_find:
 * @path: a model file, or a folder that holds one
 *
 * Returns: (transfer full) (nullable): the path of the file
 */
gchar *tpu_model_folder_find (const gchar *path, GError **error);

/* Whether @path ends in .onnx, .tflite or .xml, sealed or not. */
gboolean tpu_is_named_as_model (const gchar *path);

/* Returns: (transfer full) (nullable): the path of the .bin file, if @path names the .xml half of a
 * model in OpenVINO's format */
gchar *tpu_model_name_weights (const gchar *path);

G_END_DECLS
