/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* bench-bare-loop MODULE MODEL SECONDS: the floor for throughput. One thread for each core calls a
 * back end in a loop, with no scheduler, conversion or decoding. Prints the runs a second. */

#include "base/tpu-clock.h"
#include "base/tpu-error.h"
#include "runtime/tpu-cpu.h"
#include "runtime/tpu-tensor.h"
#include "store/tpu-file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_LAYERS 32

typedef struct {
  TpuRun run;
  TpuRunInput input;
  gboolean wanted[MAX_LAYERS];
  TpuTensor *outputs[MAX_LAYERS];
  TpuInstance *instance;
  GThread *thread;
  gdouble rate;
} Loop;

static const TpuBackend *backend;
static TpuSignature signature;
static gchar *module_folder;
static gint64 duration;

static void
check (gboolean ok, GError **error)
{
  if (ok)
    return;
  g_printerr ("%s\n", *error ? (*error)->message : g_module_error ());
  exit (1);
}

static GModule *
open_library (const gchar *name, const gchar *const *files, const gchar *cure, GError **error)
{
  g_autofree gchar *beside = g_build_filename (module_folder, files[0], NULL);
  GModule *module = g_module_open (g_file_test (beside, G_FILE_TEST_EXISTS) ? beside : files[0],
                                   G_MODULE_BIND_LOCAL);

  check (module != NULL, error);
  return module;
}

static gpointer
get_output (TpuRun *run, guint index, const TpuShape *shape, gsize *size, GError **error)
{
  TpuTensor **tensor = &((Loop *) run)->outputs[index];

  if (*tensor && !tpu_shape_equal (shape, &(*tensor)->layer.shape))
    g_clear_pointer (tensor, tpu_tensor_unref);
  if (!*tensor)
    *tensor =
        tpu_tensor_new (NULL, &g_array_index (signature.outputs, TpuLayer, index), shape, error);
  check (*tensor != NULL, error);
  *size = (*tensor)->size;
  return (*tensor)->data;
}

static void
add_event (TpuRun *run, TpuEventKind kind, gint64 submitted, gint64 completed)
{
}

static gboolean
is_cancelled (TpuRun *run)
{
  return FALSE;
}

static gpointer
run_loop (gpointer data)
{
  Loop *loop = data;
  GError *error = NULL;
  g_autoptr (TpuTensor) input =
      tpu_tensor_new (NULL, (TpuLayer *) signature.inputs->data, NULL, &error);
  gint64 start = 0;
  gint runs;

  check (input != NULL, &error);
  memset (input->data, 0x40, input->size);
  loop->input = (TpuRunInput){ input->layer.shape, input->data, input->size };
  loop->run = (TpuRun){ .inputs = &loop->input, .wanted = loop->wanted };
  for (guint i = 0; i < MAX_LAYERS; i++)
    loop->wanted[i] = TRUE;

  /* The runs before the first are to warm up. */
  for (runs = -3; runs <= 0 || tpu_now () - start < duration; runs++) {
    if (runs == 0)
      start = tpu_now ();
    check (backend->run (loop->instance, &loop->run, &error), &error);
  }
  loop->rate = (gdouble) runs * TPU_SECOND / (tpu_now () - start);
  return NULL;
}

int
main (int argc, char **argv)
{
  static TpuHost host = { open_library, get_output, add_event, is_cancelled, NULL };
  TpuLoadSettings settings = { .device = "cpu",
                               .threads = 1,
                               .options = g_hash_table_new (g_str_hash, g_str_equal) };
  guint cores = tpu_cpu_count_cores ();
  g_autofree Loop *loops = g_new0 (Loop, cores);
  const TpuBackend *(*entry) (const TpuHost *) = NULL;
  GError *error = NULL;
  gdouble rate = 0;
  GModule *module;

  if (argc != 4)
    return 2;
  duration = g_ascii_strtod (argv[3], NULL) * TPU_SECOND;
  module_folder = g_path_get_dirname (argv[1]);
  module = g_module_open (argv[1], G_MODULE_BIND_LOCAL);
  check (module && g_module_symbol (module, "tpu_backend_entry", (gpointer *) &entry), &error);
  backend = entry (&host);

  settings.name = argv[2];
  settings.model = tpu_file_read (argv[2], "model", TPU_MAX_MODEL_SIZE, &error);
  check (settings.model != NULL, &error);
  for (guint i = 0; i < cores; i++)
    check ((loops[i].instance = backend->load (&settings, &error)) != NULL, &error);
  tpu_signature_init (&signature);
  check (backend->describe (loops[0].instance, &signature, &error), &error);
  if (signature.inputs->len != 1 || signature.outputs->len > MAX_LAYERS)
    return 2;

  for (guint i = 0; i < cores; i++)
    loops[i].thread = g_thread_new ("loop", run_loop, &loops[i]);
  for (guint i = 0; i < cores; i++) {
    g_thread_join (loops[i].thread);
    rate += loops[i].rate;
  }
  printf ("%f\n", rate);
  return 0;
}
