/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Usage: bench-kserve-client ADDRESS TENSOR-FILE COUNT
 *
 * Runs one tensor COUNT times, one at a time. Prints the process's CPU time for each, in
 * milliseconds, and the SHA-256 of the last output. */

#include "runtime/tpu-queue.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WARM_UP 10

static void
check (gboolean ok, GError **error)
{
  if (!ok) {
    g_printerr ("%s\n", (*error)->message);
    exit (1);
  }
}

/* Returns: (transfer full): the output */
static TpuTensor *
infer (TpuModel *model, TpuQueue *queue, TpuTensor *input)
{
  const gchar *name = g_array_index (tpu_model_get_signature (model)->outputs, TpuLayer, 0).name;
  g_autoptr (TpuRequest) request = tpu_request_new (model);
  g_autoptr (GError) error = NULL;

  check (tpu_request_add_input (request, input->layer.name, input, &error) &&
             tpu_request_add_output (request, name, NULL, &error) &&
             tpu_queue_run (queue, request, &error),
         &error);
  return tpu_tensor_ref (tpu_request_get_output (request, name, 0));
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) queue = NULL;
  g_autoptr (TpuTensor) input = NULL, output = NULL;
  g_autofree gchar *data = NULL, *checksum = NULL;
  guint64 count;
  gdouble time;
  gsize size;

  if (argc != 4 || !g_ascii_string_to_unsigned (argv[3], 10, 1, G_MAXINT, &count, NULL))
    return 2;
  check (g_file_get_contents (argv[2], &data, &size, &error), &error);
  model = tpu_model_open_source (&(TpuSource){ argv[1], .address = argv[1] }, NULL, &error);
  check (model != NULL, &error);
  check ((queue = tpu_queue_new (model, 0, &error)) != NULL, &error);
  input = tpu_tensor_new (
      NULL, &g_array_index (tpu_model_get_signature (model)->inputs, TpuLayer, 0), NULL, NULL);
  if (!input || input->size != size)
    return 2;
  memcpy (input->data, data, size);

  for (guint i = 0; i < WARM_UP; i++)
    tpu_tensor_unref (infer (model, queue, input));
  time = (gdouble) clock ();
  for (guint64 i = 0; i < count; i++) {
    g_clear_pointer (&output, tpu_tensor_unref);
    output = infer (model, queue, input);
  }
  time = ((gdouble) clock () - time) * 1000 / CLOCKS_PER_SEC / (gdouble) count;

  checksum =
      output ? g_compute_checksum_for_data (G_CHECKSUM_SHA256, output->data, output->size) : NULL;
  printf ("%f %s\n", time, checksum ? checksum : "");
  return 0;
}
