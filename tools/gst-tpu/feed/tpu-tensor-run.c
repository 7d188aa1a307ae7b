/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-tensor-run.h"

#include "tpu-step-inputs.h"
#include "tpu-usage.h"
#include "tpu-values.h"

typedef struct {
  TpuTensorRun *run;
  TpuRequest *request;
  gboolean is_done; /* under the run's lock */
  GError *error;
} Step;

struct _TpuTensorRun {
  TpuTensorRunSettings settings;
  TpuStepInputs *inputs;
  TpuTensorWriter *writer;
  TpuCheckpoint *checkpoint;
  GPtrArray *warnings;
  guint64 position;

  TpuQueue *queue;
  GQueue steps; /* submitted, the oldest first */
  guint depth;
  GMutex lock;
  GCond progress;

  gboolean ended;    /* no step is left to submit */
  GError *failure;   /* why, unless the feeds just ended; told after the steps before it */
  gboolean is_torn;  /* the files and the state are not all at @position */
  gboolean finished; /* by an earlier run */
};

static gboolean
open_checkpoint (TpuTensorRun *run, GError **error)
{
  const TpuTensorRunSettings *settings = &run->settings;
  g_autofree gchar *outputs = tpu_layers_to_string (settings->outputs);

  tpu_digest_add_text (settings->identity->settings, "tensors %s %s %d %d", outputs,
                       settings->folder ? tpu_format_name (settings->format) : "none",
                       settings->quantise, settings->dequantise);
  if (!tpu_step_inputs_identify (run->inputs, settings->identity, error) ||
      !(run->checkpoint = tpu_checkpoint_open (&settings->checkpoint, settings->identity, error)))
    return FALSE;
  run->position = tpu_checkpoint_get_position (run->checkpoint);
  run->finished = tpu_checkpoint_is_finished (run->checkpoint);
  return tpu_step_inputs_resume (run->inputs, run->checkpoint, error);
}

static gboolean
open_writer (TpuTensorRun *run, GError **error)
{
  const TpuTensorRunSettings *settings = &run->settings;
  g_autoptr (GArray) layers = g_array_copy ((GArray *) settings->outputs);

  for (guint i = 0; settings->dequantise && i < layers->len; i++) {
    TpuLayer *layer = &g_array_index (layers, TpuLayer, i);

    if (tpu_layer_is_quantised (layer))
      *layer = (TpuLayer){ layer->name, TPU_TYPE_FLOAT32, .shape = layer->shape };
  }
  run->writer = tpu_tensor_writer_new (settings->folder, settings->format, layers,
                                       tpu_tensor_run_get_count (run), settings->read,
                                       run->checkpoint, error);
  return run->writer != NULL;
}

/* A second run would take what the first wrote there for tensors. */
static gboolean
check_places (const TpuTensorRunSettings *settings, GError **error)
{
  const gchar *checkpoint = settings->checkpoint.path;
  g_autofree gchar *folder = checkpoint ? g_path_get_dirname (checkpoint) : NULL;

  if (!tpu_file_set_contains (settings->read, settings->folder) &&
      !tpu_file_set_contains (settings->read, folder))
    return TRUE;
  return tpu_set_usage_error (
      error, "The outputs and the checkpoint cannot go where the inputs are read from. Choose "
             "another folder for them.");
}

/* The outputs reach the disk before the checkpoint that vouches for them. */
static gboolean
save (TpuTensorRun *run, gboolean finished, GError **error)
{
  tpu_step_inputs_record (run->inputs, run->checkpoint);
  return (!run->writer || tpu_tensor_writer_record (run->writer, error)) &&
         tpu_checkpoint_save (run->checkpoint, run->position, finished, error);
}

TpuTensorRun *
tpu_tensor_run_new (const TpuTensorRunSettings *settings, GError **error)
{
  g_autoptr (TpuTensorRun) run = g_new0 (TpuTensorRun, 1);

  run->settings = *settings;
  run->warnings = g_ptr_array_new_with_free_func (g_free);
  g_mutex_init (&run->lock);
  g_cond_init (&run->progress);
  if (!(run->inputs = tpu_step_inputs_new (&run->settings, run->warnings, error)) ||
      !check_places (settings, error) ||
      (settings->checkpoint.path && !open_checkpoint (run, error)) ||
      (settings->folder && !open_writer (run, error)) ||
      (run->checkpoint && run->position == 0 && !save (run, FALSE, error)) ||
      !(run->queue = tpu_queue_new (settings->model, 0, error)))
    return NULL;

  /* Whoever writes to a pipe may be waiting for the answer to its last tensor. */
  if (settings->states || (!run->writer && tpu_tensor_run_get_count (run) == TPU_COUNT_UNKNOWN))
    run->depth = 1;
  else
    run->depth = 2 * tpu_model_get_concurrency (settings->model);
  return g_steal_pointer (&run);
}

static void
step_free (Step *step)
{
  tpu_request_unref (step->request);
  g_clear_error (&step->error);
  g_free (step);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Step, step_free)

void
tpu_tensor_run_free (TpuTensorRun *run)
{
  g_clear_pointer (&run->queue, tpu_queue_free);
  g_queue_clear_full (&run->steps, (GDestroyNotify) step_free);
  g_clear_pointer (&run->writer, tpu_tensor_writer_free);
  g_clear_pointer (&run->checkpoint, tpu_checkpoint_free);
  g_clear_pointer (&run->inputs, tpu_step_inputs_free);
  g_ptr_array_unref (run->warnings);
  g_clear_error (&run->failure);
  g_mutex_clear (&run->lock);
  g_cond_clear (&run->progress);
  g_free (run);
}

guint64
tpu_tensor_run_get_count (const TpuTensorRun *run)
{
  return tpu_step_inputs_get_count (run->inputs);
}

guint64
tpu_tensor_run_get_position (const TpuTensorRun *run)
{
  return run->position;
}

const GPtrArray *
tpu_tensor_run_get_warnings (const TpuTensorRun *run)
{
  return run->warnings;
}

const TpuTensorWriter *
tpu_tensor_run_get_writer (const TpuTensorRun *run)
{
  return run->writer;
}

static void
on_done (TpuRequest *request, const GError *error, gpointer user_data)
{
  Step *step = user_data;
  TpuTensorRun *run = step->run;

  g_mutex_lock (&run->lock);
  step->error = error ? g_error_copy (error) : NULL;
  step->is_done = TRUE;
  g_cond_signal (&run->progress);
  g_mutex_unlock (&run->lock);
}

/* A step that nothing overlaps is run at once, which spares it two switches between threads. */
static gboolean
start (TpuTensorRun *run, Step *step)
{
  if (run->depth > 1)
    return tpu_queue_submit (run->queue, step->request, on_done, step, &run->failure);
  tpu_queue_run (run->queue, step->request, &step->error);
  step->is_done = TRUE;
  return TRUE;
}

static void
submit (TpuTensorRun *run)
{
  const GArray *outputs = run->settings.outputs;
  g_autoptr (Step) step = g_new (Step, 1);

  *step = (Step){ run, .request = tpu_request_new (run->settings.model) };
  for (guint i = 0; i < outputs->len; i++)
    tpu_request_add_output (step->request, g_array_index (outputs, TpuLayer, i).name, NULL, NULL);
  if (tpu_step_inputs_fill (run->inputs, step->request, &run->ended, &run->failure) &&
      !run->ended && start (run, step))
    g_queue_push_tail (&run->steps, g_steal_pointer (&step));
  else
    run->ended = TRUE;
}

static GPtrArray *
get_outputs (const TpuTensorRun *run, TpuRequest *request, GError **error)
{
  const TpuTensorRunSettings *settings = &run->settings;
  g_autoptr (GPtrArray) outputs =
      g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_tensor_unref);

  for (guint i = 0; i < settings->outputs->len; i++) {
    TpuTensor *tensor =
        tpu_request_get_output (request, g_array_index (settings->outputs, TpuLayer, i).name, 0);

    tensor =
        settings->dequantise
            ? tpu_values_dequantise (tpu_model_get_tensor_pool (settings->model), tensor, error)
            : tpu_tensor_ref (tensor);
    if (!tensor)
      return NULL;
    g_ptr_array_add (outputs, tensor);
  }
  return g_steal_pointer (&outputs);
}

gboolean
tpu_tensor_run_step (TpuTensorRun *run, GPtrArray **outputs, GError **error)
{
  g_autoptr (GPtrArray) tensors = NULL;
  g_autoptr (Step) step = NULL;

  *outputs = NULL;
  while (!run->ended && run->steps.length < run->depth)
    submit (run);
  if (!(step = g_queue_pop_head (&run->steps))) {
    if (run->failure)
      g_propagate_error (error, g_error_copy (run->failure));
    return !run->failure;
  }

  g_mutex_lock (&run->lock);
  while (!step->is_done)
    g_cond_wait (&run->progress, &run->lock);
  g_mutex_unlock (&run->lock);
  if (step->error) {
    g_propagate_prefixed_error (error, g_steal_pointer (&step->error),
                                "At step %" G_GUINT64_FORMAT ": ", run->position);
    return FALSE;
  }
  if (!(tensors = get_outputs (run, step->request, error)) ||
      !tpu_step_inputs_advance (run->inputs, step->request, error))
    return FALSE;

  run->is_torn = TRUE;
  if (run->writer && !tpu_tensor_writer_write (run->writer, tensors, error))
    return FALSE;
  run->position++;
  if (run->checkpoint && tpu_checkpoint_is_due (run->checkpoint) && !save (run, FALSE, error))
    return FALSE;
  run->is_torn = FALSE;
  *outputs = g_steal_pointer (&tensors);
  return TRUE;
}

gboolean
tpu_tensor_run_close (TpuTensorRun *run, GError **error)
{
  gboolean is_complete = run->position == tpu_tensor_run_get_count (run);

  if (run->finished || (run->checkpoint && run->is_torn))
    return TRUE;
  if (run->writer && (is_complete || !run->checkpoint) &&
      !tpu_tensor_writer_finish (run->writer, error))
    return FALSE;
  return !run->checkpoint || save (run, is_complete, error);
}
