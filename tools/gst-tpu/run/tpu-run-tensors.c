/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* `gst-tpu run` on tensors: what the terminal sees of a TpuTensorRun. */

#include "tpu-run-command.h"

#include "base/tpu-clock.h"
#include "base/tpu-error.h"
#include "feed/tpu-values.h"
#include "tpu-commands.h"
#include "tpu-progress.h"

#define LINE_VERSION 1

typedef struct {
  const TpuVisionModel *loaded;
  TpuTensorRun *run;
  guint64 first; /* the step that this run began with */
  gint64 start;
} Report;

static gdouble
get_seconds (const Report *report)
{
  return (gdouble) MAX (tpu_now () - report->start, 1) / TPU_SECOND;
}

static gdouble
get_rate (const Report *report)
{
  return (gdouble) (tpu_tensor_run_get_position (report->run) - report->first) /
         get_seconds (report);
}

static gboolean
print_step (guint64 step, const GPtrArray *outputs, GError **error)
{
  g_autoptr (GString) line = g_string_new (NULL);

  tpu_json_begin_object (line, NULL);
  tpu_json_add_integer (line, "version", LINE_VERSION);
  tpu_json_add_unsigned (line, "step", step);
  tpu_json_begin_object (line, "outputs");
  for (guint i = 0; i < outputs->len; i++) {
    const TpuTensor *tensor = outputs->pdata[i];

    tpu_values_add_json (line, tensor->layer.name, tensor);
  }
  tpu_json_end_object (line);
  tpu_json_end_object (line);
  return (puts (line->str) >= 0 && fflush (stdout) == 0) || tpu_set_write_error (error, "-");
}

static void
run_steps (const Report *report, gboolean print, GError **error)
{
  guint64 count = tpu_tensor_run_get_count (report->run);

  while (!tpu_progress_is_interrupted ()) {
    guint64 step = tpu_tensor_run_get_position (report->run);
    g_autoptr (GPtrArray) outputs = NULL;

    tpu_progress_show (count == TPU_COUNT_UNKNOWN ? -1 : (gdouble) step / (gdouble) count,
                       "%" G_GUINT64_FORMAT " steps, %.1f a second", step, get_rate (report));
    if (!tpu_tensor_run_step (report->run, &outputs, error) ||
        (outputs && print && !print_step (step, outputs, error)))
      break;
    if (!outputs)
      return;
  }
  if (!tpu_progress_is_interrupted ())
    return;
  /* A signal also makes a read or a write that is waiting on a pipe fail. */
  g_clear_error (error);
  g_set_error (error, TPU_ERROR, TPU_ERROR_CANCELLED,
               "Interrupted after %" G_GUINT64_FORMAT " steps.",
               tpu_tensor_run_get_position (report->run));
}

static void
add_written (GString *json, const TpuWritten *written)
{
  const TpuLayer *layer = &written->layer;

  tpu_json_begin_object (json, NULL);
  tpu_json_add_text (json, "name", layer->name);
  tpu_json_add_text (json, "file", written->path);
  tpu_json_add_text (json, "type", tpu_data_type_name (layer->type));
  if (written->varies)
    tpu_json_add_null (json, "shape");
  else
    tpu_json_add_integers (json, "shape", layer->shape.dims, layer->shape.rank);
  tpu_json_add_double (json, "scale", layer->scale);
  tpu_json_add_integer (json, "zero_point", layer->zero_point);
  tpu_json_end_object (json);
}

static void
print_json (const Report *report)
{
  const TpuTensorWriter *writer = tpu_tensor_run_get_writer (report->run);
  g_autoptr (GString) json = tpu_command_begin_json ();

  tpu_json_add_text (json, "model", report->loaded->name);
  tpu_json_add_count (json, "steps", (gint64) tpu_tensor_run_get_position (report->run));
  tpu_json_add_count (json, "resumed_at", (gint64) report->first);
  tpu_json_add_count (json, "elapsed_ns", tpu_now () - report->start);
  tpu_json_add_double (json, "throughput", get_rate (report));
  tpu_json_begin_list (json, "outputs");
  for (guint i = 0; writer && i < report->loaded->outputs->len; i++)
    add_written (json, tpu_tensor_writer_get_written (writer, i));
  tpu_json_end_list (json);
  tpu_command_print_json (json);
}

static void
print_text (const Report *report)
{
  const TpuTensorWriter *writer = tpu_tensor_run_get_writer (report->run);
  guint64 count = tpu_tensor_run_get_position (report->run) - report->first;

  printf ("Ran %" G_GUINT64_FORMAT " step%s in %.3f s, %.1f a second", count, count == 1 ? "" : "s",
          get_seconds (report), get_rate (report));
  if (report->first > 0)
    printf (", after the checkpoint's %" G_GUINT64_FORMAT, report->first);
  putchar ('\n');
  for (guint i = 0; writer && i < report->loaded->outputs->len; i++) {
    const TpuWritten *written = tpu_tensor_writer_get_written (writer, i);
    g_autofree gchar *layer = tpu_layer_to_string (&written->layer);
    g_autoptr (GString) line = g_string_new (layer);

    if (tpu_layer_is_quantised (&written->layer))
      g_string_append_printf (line, ", scale %g, zero point %d", written->layer.scale,
                              written->layer.zero_point);
    tpu_command_print ("  %s: %s%s", written->path, line->str,
                       written->varies ? ", then other shapes, which only --format=json tells"
                                       : "");
  }
}

gint
tpu_run_tensors (const TpuRunBasis *basis, TpuTensorRunSettings settings, gboolean print)
{
  TpuModelConfig undecoded = *basis->config;
  g_autoptr (GError) error = NULL;
  g_autoptr (TpuVisionModel) loaded = NULL;
  g_autoptr (TpuTensorRun) run = NULL;
  const GPtrArray *warnings;
  Report report;

  undecoded.decoder = "none";
  if (!(loaded = tpu_vision_model_open_any (&undecoded, &(TpuModelSettings){ .keeps_shapes = TRUE },
                                            NULL, &error)))
    return tpu_command_fail (error);
  settings.model = loaded->model;
  settings.outputs = loaded->outputs;
  settings.read = basis->read;
  settings.checkpoint = basis->checkpoint;
  settings.identity = basis->identity;
  tpu_progress_clear ();
  tpu_progress_show (-1, "Checking the inputs");
  if (!(run = tpu_tensor_run_new (&settings, &error))) {
    if (!settings.inputs && loaded->decoder)
      g_prefix_error (&error, "Give pictures or videos after the model, or else its tensors. ");
    return tpu_command_fail (error);
  }
  warnings = tpu_tensor_run_get_warnings (run);
  for (guint i = 0; i < warnings->len; i++)
    tpu_command_say ("%s", (const gchar *) warnings->pdata[i]);

  if (print)
    tpu_progress_give_way ();
  tpu_progress_catch_interrupts ();
  report = (Report){ loaded, run, tpu_tensor_run_get_position (run), tpu_now () };
  run_steps (&report, print, &error);
  tpu_tensor_run_close (run, error ? NULL : &error);
  if (error)
    return tpu_command_fail (error);
  tpu_progress_clear ();
  if (!print)
    (basis->json ? print_json : print_text) (&report);
  return TPU_EXIT_OK;
}
