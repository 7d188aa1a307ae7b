/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Times the host's work for one inference of each compiled model given, on the emulated stick, and
 * the relayout of its outputs beside memcpy().
 *
 * Times are the CPU time of the whole process, so they include the emulator's own work. They leave
 * out the kernel's work on real transfers, and the model's CPU operators. */

#include "tpu-coral-stick.h"
#include "tpu-emulated-coral.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define N_ROUNDS 51
#define N_REPEATS 20

typedef struct {
  const TpuCoralPackage *package;
  TpuCoralProgram *program;
  TpuCoralStick *stick;
  guint8 *source, *target; /* each as large as any layer */
} Bench;

static const TpuCoralLayer *
get_layer (const GArray *layers, guint index)
{
  return &g_array_index (layers, TpuCoralLayer, index);
}

static void
relayout (const Bench *bench)
{
  for (guint i = 0; i < bench->package->inference->outputs->len; i++)
    tpu_coral_program_get_output (bench->program, i, bench->target);
}

static void
copy (const Bench *bench)
{
  const GArray *outputs = bench->package->inference->outputs;

  for (guint i = 0; i < outputs->len; i++)
    memcpy (bench->target, bench->source, get_layer (outputs, i)->actual_size);
}

static void
infer (const Bench *bench)
{
  const GArray *inputs = bench->package->inference->inputs;
  TpuCoralRun run = { .package = bench->package };
  g_autoptr (GError) error = NULL;

  for (guint i = 0; i < inputs->len; i++)
    tpu_coral_program_set_input (bench->program, i, bench->source,
                                 get_layer (inputs, i)->actual_size);
  run.caching = tpu_coral_program_get_caching (bench->program);
  run.inference = tpu_coral_program_get_inference (bench->program);
  if (!tpu_coral_stick_run (bench->stick, &run, &error))
    g_error ("%s", error->message);
  relayout (bench);
}

static gdouble
get_cpu_microseconds (void)
{
  struct timespec now;

  clock_gettime (CLOCK_PROCESS_CPUTIME_ID, &now);
  return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

static int
compare_times (const void *a, const void *b)
{
  return (*(const gdouble *) a > *(const gdouble *) b) -
         (*(const gdouble *) a < *(const gdouble *) b);
}

/* Returns: the median, in microseconds */
static gdouble
measure (void (*func) (const Bench *), const Bench *bench)
{
  gdouble times[N_ROUNDS];

  for (guint round = 0; round < N_ROUNDS; round++) {
    gdouble start = get_cpu_microseconds ();

    for (guint i = 0; i < N_REPEATS; i++)
      func (bench);
    times[round] = (get_cpu_microseconds () - start) / N_REPEATS;
  }
  qsort (times, N_ROUNDS, sizeof times[0], compare_times);
  return times[N_ROUNDS / 2];
}

static void
report (TpuCoralStick *stick, const TpuCoralPackage *package, const gchar *name)
{
  g_autoptr (TpuCoralProgram) program = tpu_coral_program_new (package);
  const GArray *steps = package->inference->steps;
  gsize moved[2] = { 0 };
  Bench bench = { .package = package, .program = program, .stick = stick };

  for (guint i = 0; i < steps->len; i++)
    moved[g_array_index (steps, TpuCoralStep, i).is_read] +=
        g_array_index (steps, TpuCoralStep, i).size;
  bench.source = memset (g_malloc (moved[0] + moved[1]), 1, moved[0] + moved[1]);
  bench.target = g_malloc (moved[1]);

  printf ("%-28.28s %8zu %8zu %10.1f", name, moved[0] / 1024, moved[1] / 1024,
          measure (infer, &bench));
  printf (" %10.2f %10.2f\n", measure (relayout, &bench), measure (copy, &bench));
  g_free (bench.source);
  g_free (bench.target);
}

int
main (int argc, char **argv)
{
  const TpuCoralSettings settings = { .timeout = TPU_CORAL_DEFAULT_TIMEOUT };
  TpuCoralStick *stick;

  emu_coral_new (1, TPU_CORAL_ID_RUNNING);
  if (argc < 2 || !(stick = tpu_coral_stick_acquire (0, &settings, NULL))) {
    fputs ("Usage: bench-edgetpu MODEL_edgetpu.tflite...\n", stderr);
    return 2;
  }
  printf ("%-28s %8s %8s %10s %10s %10s\n", "model", "KiB out", "KiB in", "total us", "relayout us",
          "memcpy us");
  for (gint i = 1; i < argc; i++) {
    g_autofree gchar *name = g_path_get_basename (argv[i]);
    g_autoptr (GError) error = NULL;
    g_autoptr (GMappedFile) file = g_mapped_file_new (argv[i], FALSE, &error);
    g_autoptr (GBytes) bytes = file ? g_mapped_file_get_bytes (file) : NULL;
    g_autoptr (TpuCoralPackage) package =
        bytes ? tpu_coral_package_new (bytes, name, &error) : NULL;

    if (package && tpu_coral_package_check (package, name, &error)) {
      emu_coral_teach (argv[i]);
      report (stick, package, name);
    } else {
      fprintf (stderr, "%s\n", error->message);
    }
  }
  tpu_coral_stick_release (stick);
  return 0;
}
