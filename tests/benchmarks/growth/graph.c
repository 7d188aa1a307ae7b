/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* bench-graph FILE: prints the CPU seconds that it takes to rewrite an ONNX or TFLite graph, whose
 * input `x` has 16 by 16 pixels, for half as many rows. */

#include "formats/onnx/tpu-onnx-resize.h"
#include "formats/tflite/tpu-tflite-resize.h"

#include <time.h>

#define REPEATS 5

/* The code that reads files asks nothing of its host. */
const TpuHost *tpu_host;

int
main (int argc, char **argv)
{
  g_autoptr (GMappedFile) mapped = argc == 2 ? g_mapped_file_new (argv[1], FALSE, NULL) : NULL;
  g_autoptr (GBytes) file = mapped ? g_mapped_file_get_bytes (mapped) : NULL;
  const gboolean is_onnx = file && g_str_has_suffix (argv[1], ".onnx");
  const TpuLayer input = {
    .name = "x",
    .shape = is_onnx ? (TpuShape){ 4, { 1, 3, 8, 16 } } : (TpuShape){ 4, { 1, 8, 16, 3 } },
  };
  const clock_t start = clock ();

  if (!file)
    return 2;
  for (guint i = 0; i < REPEATS; i++) {
    g_autoptr (GError) error = NULL;
    g_autoptr (GBytes) cut = (is_onnx ? tpu_onnx_resize : tpu_tflite_resize) (file, &input, &error);

    if (!cut)
      g_error ("The graph is not rewritten: %s", error->message);
  }
  g_print ("%g\n", (gdouble) (clock () - start) / CLOCKS_PER_SEC / REPEATS);
  return 0;
}
