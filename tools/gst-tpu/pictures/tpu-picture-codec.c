/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-picture-codec.h"

#include "base/tpu-error.h"

#include <gmodule.h>

#define MODULE "gst-tpu-pictures.so"

/* The module is beside the command in a build, and with the back ends once it is installed. */
static GModule *
open_module (GError **error)
{
  g_autofree gchar *program = g_file_read_link ("/proc/self/exe", error);
  g_autofree gchar *folder = program ? g_path_get_dirname (program) : NULL, *path = NULL;

  if (!folder)
    return NULL;
  path = g_build_filename (folder, MODULE, NULL);
  if (!g_file_test (path, G_FILE_TEST_EXISTS)) {
    g_free (path);
    path = g_build_filename (folder, "..", TPU_MODULE_DIR, MODULE, NULL);
  }
  return g_module_open_full (path, G_MODULE_BIND_LAZY | G_MODULE_BIND_LOCAL, error);
}

const TpuPictureCodec *
tpu_picture_codec_get (GError **error)
{
  static const TpuPictureCodec *codec;
  const TpuPictureCodec *(*start) (void);
  g_autoptr (GError) cause = NULL;
  GModule *module;

  if (codec)
    return codec;
  if ((module = open_module (&cause)) &&
      g_module_symbol (module, "tpu_picture_codec_start", (gpointer *) &start))
    codec = start ();
  if (!codec)
    g_set_error (error, TPU_ERROR, TPU_ERROR_BACKEND,
                 "Pictures cannot be read: %s. Install libvips, and a gst-tpu that was built with "
                 "it.",
                 cause ? cause->message : "libvips did not start");
  return codec;
}
