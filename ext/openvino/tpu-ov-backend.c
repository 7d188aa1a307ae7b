/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The OpenVINO back end: its table, and runs. */

#include "base/tpu-clock.h"
#include "tpu-ov-devices.h"
#include "tpu-ov-offer.h"
#include "tpu-ov-program.h"

const TpuHost *tpu_host;

struct _TpuInstance {
  TpuOvProgram program;
  OvRequest *request;
  gchar *name;
  gpointer bound[TPU_MAX_LAYERS]; /* the memory that each output was last given, if any */
  TpuOperatorFunc on_operator;
  gpointer operator_data;

  GMutex lock;
  TpuRun *current; /* under @lock */
};

static void
ov_unload (TpuInstance *instance)
{
  g_clear_pointer (&instance->request, tpu_ov.infer_request_free);
  tpu_ov_program_clear (&instance->program);
  g_mutex_clear (&instance->lock);
  g_free (instance->name);
  g_free (instance);
}

static TpuInstance *
ov_load (const TpuLoadSettings *settings, GError **error)
{
  TpuInstance *instance = g_new0 (TpuInstance, 1);

  g_mutex_init (&instance->lock);
  instance->name = g_strdup (settings->name);
  instance->on_operator = settings->on_operator;
  instance->operator_data = settings->operator_data;
  if (!tpu_ov_program_init (&instance->program, settings, error) ||
      !tpu_ov_check (tpu_ov.compiled_model_create_infer_request (instance->program.compiled,
                                                                 &instance->request),
                     error))
    g_clear_pointer (&instance, ov_unload);
  return instance;
}

static gboolean
ov_describe (TpuInstance *instance, TpuSignature *signature, GError **error)
{
  const TpuOvProgram *program = &instance->program;
  GHashTableIter iter;
  gpointer key, value;

  g_array_append_vals (signature->inputs, program->inputs->data, program->inputs->len);
  g_array_append_vals (signature->outputs, program->outputs->data, program->outputs->len);
  g_hash_table_iter_init (&iter, program->source.properties);
  while (g_hash_table_iter_next (&iter, &key, &value))
    g_hash_table_insert (signature->properties, g_strdup (key), g_strdup (value));
  signature->batch_limit = program->source.batch_limit;
  return TRUE;
}

static const gchar *
ov_get_precision (TpuInstance *instance)
{
  return instance->program.precision;
}

static gboolean
bind_inputs (TpuInstance *instance, const TpuRun *run, GError **error)
{
  const GArray *layers = instance->program.inputs;

  for (guint i = 0; i < layers->len; i++) {
    g_autoptr (OvTensor) tensor = tpu_ov_wrap (g_array_index (layers, TpuLayer, i).type,
                                               &run->inputs[i].shape, run->inputs[i].data, error);

    if (!tensor ||
        !tpu_ov_check (
            tpu_ov.infer_request_set_input_tensor_by_index (instance->request, i, tensor), error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
is_written_in_place (const TpuLayer *output)
{
  for (guint i = 0; i < output->shape.rank; i++) {
    if (output->shape.dims[i] <= 0)
      return FALSE;
  }
  return !output->any_rank;
}

/* The library writes every output, to the memory that it was last given. So one that is not wanted
 * needs memory too, which the runtime drops after the run. */
static gboolean
bind_outputs (TpuInstance *instance, TpuRun *run, GError **error)
{
  const GArray *layers = instance->program.outputs;

  for (guint i = 0; i < layers->len; i++) {
    const TpuLayer *layer = &g_array_index (layers, TpuLayer, i);
    g_autoptr (OvTensor) tensor = NULL;
    gpointer data;
    gsize size;

    if (!is_written_in_place (layer))
      continue;
    if (!(instance->bound[i] = data = tpu_host->get_output (run, i, &layer->shape, &size, error)) ||
        !(tensor = tpu_ov_wrap (layer->type, &layer->shape, data, error)) ||
        !tpu_ov_check (
            tpu_ov.infer_request_set_output_tensor_by_index (instance->request, i, tensor), error))
      return FALSE;
  }
  return TRUE;
}

/* An output that is also an input, or another output, is not in the memory that it was given. */
static gboolean
copy_output (TpuInstance *instance, TpuRun *run, guint index, GError **error)
{
  g_autoptr (OvTensor) tensor = NULL;
  TpuShape shape = { 0 };
  gpointer from, to;
  OvShape actual;
  gsize size;

  if (!tpu_ov_check (
          tpu_ov.infer_request_get_output_tensor_by_index (instance->request, index, &tensor),
          error) ||
      !tpu_ov_check (tpu_ov.tensor_data (tensor, &from), error))
    return FALSE;
  if (from && from == instance->bound[index])
    return TRUE;
  if (!tpu_ov_check (tpu_ov.tensor_get_shape (tensor, &actual), error))
    return FALSE;
  for (; shape.rank < MIN (actual.rank, TPU_MAX_RANK); shape.rank++)
    shape.dims[shape.rank] = actual.dims[shape.rank];
  if (actual.rank > TPU_MAX_RANK) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_LIMIT, "an output has more than %d dimensions",
                 TPU_MAX_RANK);
    to = NULL;
  } else if ((to = tpu_host->get_output (run, index, &shape, &size, error)) && size > 0 && from) {
    memcpy (to, from, size);
  }
  tpu_ov.shape_free (&actual);
  return to != NULL;
}

static gboolean
copy_other_outputs (TpuInstance *instance, TpuRun *run, GError **error)
{
  const GArray *layers = instance->program.outputs;

  for (guint i = 0; i < layers->len; i++) {
    if (run->wanted[i] && !copy_output (instance, run, i, error))
      return FALSE;
  }
  return TRUE;
}

/* The library gives only each operator's mean duration, so they are laid end to end. */
static void
report_operators (TpuInstance *instance, gint64 start)
{
  OvProfile profile;

  if (!tpu_ov_check (tpu_ov.infer_request_get_profiling_info (instance->request, &profile), NULL))
    return;
  for (gsize i = 0; i < profile.count; i++) {
    const OvOperator *op = &profile.operators[i];
    g_autofree gchar *name = g_utf8_make_valid (op->type, -1);
    gint64 end = start + op->wall_us * 1000;

    if (op->state == OV_OPERATOR_RAN)
      instance->on_operator (name, start, end, instance->operator_data);
    start = end;
  }
  tpu_ov.profiling_info_list_free (&profile);
}

static void
ov_cancel (TpuInstance *instance)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&instance->lock);

  /* The run that this was meant for may be over, and the next one begun. */
  if (instance->current && tpu_host->is_cancelled (instance->current))
    tpu_ov.infer_request_cancel (instance->request);
}

static void
set_current (TpuInstance *instance, TpuRun *run)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&instance->lock);

  instance->current = run;
}

static gboolean
ov_run (TpuInstance *instance, TpuRun *run, GError **error)
{
  g_autoptr (GError) cause = NULL;
  gint64 start = tpu_now ();
  gboolean ok;

  set_current (instance, run);
  /* The inputs go last, since the library has one place for a tensor that is on both sides. */
  ok = bind_outputs (instance, run, &cause) && bind_inputs (instance, run, &cause) &&
       !tpu_host->is_cancelled (run) &&
       tpu_ov_check (tpu_ov.infer_request_infer (instance->request), &cause) &&
       copy_other_outputs (instance, run, &cause);
  set_current (instance, NULL);

  if (ok && instance->on_operator)
    report_operators (instance, start);
  if (ok)
    return TRUE;
  if (!cause || tpu_host->is_cancelled (run))
    g_set_error (error, TPU_ERROR, TPU_ERROR_CANCELLED, "The run of '%s' was cancelled.",
                 instance->name);
  else
    g_set_error (error, TPU_ERROR, cause->code,
                 "OpenVINO failed to run '%s': %s. Check that the inputs have the sizes and values "
                 "that the model was made for.",
                 instance->name, cause->message);
  return FALSE;
}

static gboolean
ov_is_safe_option (const gchar *name)
{
  return g_str_equal (name, "precision");
}

const TpuBackend *
tpu_backend_entry (const TpuHost *host)
{
  static const TpuBackend backend = {
    .abi_version = TPU_BACKEND_ABI,
    .name = "openvino",
    .format = "OpenVINO IR",
    .rank = -1, /* a file's own runtime comes first, until a check has shown that both agree */
    .compiles_slowly = TRUE,
    .probe = tpu_ov_source_probe,
    .offer = tpu_ov_offer,
    .prune = tpu_ov_source_prune,
    .resize = tpu_ov_source_resize,
    .split = tpu_ov_source_split,
    .get_fixing = tpu_ov_source_get_fixing,
    .fix_shapes = tpu_ov_source_fix_shapes,
    .list_devices = tpu_ov_list_devices,
    .list_costly_devices = tpu_ov_list_costly_devices,
    .find_devices = tpu_ov_find_devices,
    .is_safe_option = ov_is_safe_option,
    .load = ov_load,
    .describe = ov_describe,
    .get_precision = ov_get_precision,
    .run = ov_run,
    .cancel = ov_cancel,
    .unload = ov_unload,
  };

  tpu_host = host;
  return &backend;
}
