/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* replay FOLDER...: gives a fuzz target each file of the folders that exist. */

#include "tpu-fuzz.h"

#include <stdlib.h>

int
main (int argc, char **argv)
{
  guint count = 0;

  LLVMFuzzerInitialize (&argc, &argv);
  for (gint i = 1; i < argc; i++) {
    g_autoptr (GDir) folder = g_dir_open (argv[i], 0, NULL);
    const gchar *name;

    while (folder && (name = g_dir_read_name (folder))) {
      g_autofree gchar *path = g_build_filename (argv[i], name, NULL);
      g_autofree gchar *data = NULL;
      gsize size = 0;

      g_printerr ("%s\n", path);
      g_assert_true (g_file_get_contents (path, &data, &size, NULL));
      LLVMFuzzerTestOneInput ((const guint8 *) data, size);
      count++;
    }
  }
  g_assert_cmpuint (count, >, 0);
  /* As the other suites end, for scripts/test to count. */
  g_print ("%u inputs: Checks: 1, Failures: 0, Errors: 0\n", count);
  return EXIT_SUCCESS;
}
