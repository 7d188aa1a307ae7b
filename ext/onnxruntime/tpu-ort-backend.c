/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The ONNX Runtime back end: its table, and runs. */

#include "formats/onnx/tpu-onnx-file.h"
#include "formats/onnx/tpu-onnx-prune.h"
#include "formats/onnx/tpu-onnx-resize.h"
#include "formats/onnx/tpu-onnx-shapes.h"
#include "formats/onnx/tpu-onnx-traits.h"
#include "tpu-ort-layers.h"
#include "tpu-ort-provider.h"
#include "tpu-ort-session.h"

const TpuHost *tpu_host;

/* The arguments of one side of a run, kept so that a run allocates no arrays. */
typedef struct {
  const gchar **names;
  OrtValue **values;
  guint count;
} Binding;

struct _TpuInstance {
  TpuOrtSession *session;
  OrtRunOptions *run_options;
  const gchar *precision; /* (nullable) */
  Binding inputs;
  Binding outputs; /* the wanted ones; a value starts as NULL where the library must size it */

  GMutex lock;
  TpuRun *current; /* under @lock, as is the terminate flag in @run_options */
};

static void
binding_init (Binding *binding, guint capacity)
{
  binding->names = g_new0 (const gchar *, capacity);
  binding->values = g_new0 (OrtValue *, capacity);
}

static void
binding_add (Binding *binding, const TpuLayer *layer, OrtValue *value)
{
  binding->names[binding->count] = layer->name;
  binding->values[binding->count++] = value;
}

static void
binding_reset (Binding *binding)
{
  for (guint i = 0; i < binding->count; i++)
    g_clear_pointer (&binding->values[i], tpu_ort.ReleaseValue);
  binding->count = 0;
}

static void
ort_unload (TpuInstance *instance)
{
  g_clear_pointer (&instance->run_options, tpu_ort.ReleaseRunOptions);
  tpu_ort_session_unref (instance->session);
  g_free (instance->inputs.names);
  g_free (instance->inputs.values);
  g_free (instance->outputs.names);
  g_free (instance->outputs.values);
  g_mutex_clear (&instance->lock);
  g_free (instance);
}

/* Returns: (nullable): NULL where a provider chooses for itself */
static const gchar *
find_precision (const TpuLoadSettings *settings, const GArray *inputs)
{
  const gchar *asked =
      settings->options ? g_hash_table_lookup (settings->options, "precision") : NULL;

  if (tpu_onnx_is_quantised (settings->model))
    return "int8";
  if (asked && g_ascii_strcasecmp (asked, "fp16") == 0)
    return "fp16";
  /* The CPU computes a float16 graph in 32 bits. */
  if (g_str_equal (settings->device, "cpu"))
    return "fp32";
  if (inputs->len > 0 && g_array_index (inputs, TpuLayer, 0).type == TPU_TYPE_FLOAT16)
    return "fp16";
  return asked && g_ascii_strcasecmp (asked, "fp32") == 0 ? "fp32" : NULL;
}

static const gchar *
ort_get_precision (TpuInstance *instance)
{
  return instance->precision;
}

static TpuInstance *
ort_load (const TpuLoadSettings *settings, GError **error)
{
  /* Instances that shared a pool of threads, a GPU's stream or a profile would not be apart. */
  gboolean share = settings->sibling && settings->threads == 1 && !settings->on_operator &&
                   g_str_equal (settings->device, "cpu");
  TpuOrtSession *session = share ? tpu_ort_session_ref (settings->sibling->session)
                                 : tpu_ort_session_new (settings, error);

  if (!session)
    return NULL;

  TpuInstance *instance = g_new0 (TpuInstance, 1);
  instance->session = session;
  instance->precision = find_precision (settings, session->inputs);
  g_mutex_init (&instance->lock);
  binding_init (&instance->inputs, session->inputs->len);
  binding_init (&instance->outputs, session->outputs->len);

  if (!tpu_ort_check (tpu_ort.CreateRunOptions (&instance->run_options), error))
    g_clear_pointer (&instance, ort_unload);
  return instance;
}

static void
copy_property (gpointer key, gpointer value, gpointer properties)
{
  g_hash_table_insert (properties, g_strdup (key), g_strdup (value));
}

static gboolean
ort_describe (TpuInstance *instance, TpuSignature *signature, GError **error)
{
  const TpuOrtSession *session = instance->session;

  g_array_append_vals (signature->inputs, session->inputs->data, session->inputs->len);
  g_array_append_vals (signature->outputs, session->outputs->data, session->outputs->len);
  g_hash_table_foreach (session->properties, copy_property, signature->properties);
  signature->batch_limit = tpu_onnx_find_batch_limit (session->properties);
  return TRUE;
}

/* The library leaves the memory untouched for an output that is an input too. */
static gboolean
is_written_in_place (const TpuOrtSession *session, const TpuLayer *output)
{
  return !output->any_rank && tpu_shape_is_fixed (&output->shape) &&
         tpu_layers_find (session->inputs, output->name) < 0;
}

static gboolean
bind_inputs (TpuInstance *instance, TpuRun *run, GError **error)
{
  const GArray *layers = instance->session->inputs;

  for (guint i = 0; i < layers->len; i++) {
    const TpuLayer *layer = &g_array_index (layers, TpuLayer, i);
    const TpuRunInput *input = &run->inputs[i];
    OrtValue *value = tpu_ort_wrap (layer->type, &input->shape, input->data, input->size, error);

    if (!value)
      return FALSE;
    binding_add (&instance->inputs, layer, value);
  }
  return TRUE;
}

static gboolean
bind_outputs (TpuInstance *instance, TpuRun *run, GError **error)
{
  const GArray *layers = instance->session->outputs;

  for (guint i = 0; i < layers->len; i++) {
    const TpuLayer *layer = &g_array_index (layers, TpuLayer, i);
    OrtValue *value = NULL;

    if (!run->wanted[i])
      continue;
    if (is_written_in_place (instance->session, layer)) {
      gsize size;
      gpointer data = tpu_host->get_output (run, i, &layer->shape, &size, error);

      value = data ? tpu_ort_wrap (layer->type, &layer->shape, data, size, error) : NULL;
      if (!value)
        return FALSE;
    }
    binding_add (&instance->outputs, layer, value);
  }
  return TRUE;
}

static gboolean
copy_output (TpuRun *run, guint index, OrtValue *value, GError **error)
{
  OrtTensorTypeAndShapeInfo *info;
  TpuShape shape;
  gpointer source;
  gsize size;

  if (!tpu_ort_check (tpu_ort.GetTensorTypeAndShape (value, &info), error))
    return FALSE;

  gboolean ok = tpu_ort_read_shape (info, &shape, error);
  tpu_ort.ReleaseTensorTypeAndShapeInfo (info);
  if (!ok || !tpu_ort_check (tpu_ort.GetTensorMutableData (value, &source), error))
    return FALSE;

  gpointer data = tpu_host->get_output (run, index, &shape, &size, error);
  if (data && size > 0)
    memcpy (data, source, size);
  return data != NULL;
}

static gboolean
copy_other_outputs (TpuInstance *instance, TpuRun *run, GError **error)
{
  const GArray *layers = instance->session->outputs;

  for (guint i = 0, bound = 0; i < layers->len; i++) {
    if (!run->wanted[i])
      continue;

    OrtValue *value = instance->outputs.values[bound++];
    if (!is_written_in_place (instance->session, &g_array_index (layers, TpuLayer, i)) &&
        !copy_output (run, i, value, error))
      return FALSE;
  }
  return TRUE;
}

static void
ort_cancel (TpuInstance *instance)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&instance->lock);

  /* The run that this was meant for may be over, and the next one begun. */
  if (instance->current && tpu_host->is_cancelled (instance->current))
    tpu_ort_check (tpu_ort.RunOptionsSetTerminate (instance->run_options), NULL);
}

static void
set_current (TpuInstance *instance, TpuRun *run)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&instance->lock);

  instance->current = run;
  tpu_ort_check (tpu_ort.RunOptionsUnsetTerminate (instance->run_options), NULL);
}

/* The library has no code for this, and words it in two ways: as in 1.24, and as in 1.32. */
static gboolean
says_wrong_shape (const gchar *message)
{
  return strstr (message, "OrtValue shape verification failed") ||
         strstr (message, "The output OrtValue provided for output");
}

static gboolean
invoke (TpuInstance *instance, TpuRun *run, GError **error)
{
  const TpuOrtSession *session = instance->session;
  g_autoptr (GError) cause = NULL;

  set_current (instance, run);
  ort_cancel (instance); /* for a cancel that came before the run was current */
  OrtStatus *status =
      tpu_ort.Run (session->handle, instance->run_options, instance->inputs.names,
                   (const OrtValue *const *) instance->inputs.values, instance->inputs.count,
                   instance->outputs.names, instance->outputs.count, instance->outputs.values);
  set_current (instance, NULL);

  if (session->profile)
    tpu_ort_profile_count_run (session->profile, session->handle);
  if (tpu_ort_check (status, &cause))
    return TRUE;

  if (tpu_host->is_cancelled (run)) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_CANCELLED, "The run of '%s' was cancelled.",
                 session->name);
  } else if (says_wrong_shape (cause->message)) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' computes an output in another shape than its file declares: %s. Export it "
                 "again, or correct the declared shape.",
                 session->name, cause->message);
  } else {
    g_set_error (error, TPU_ERROR, TPU_ERROR_FAILED,
                 "ONNX Runtime failed to run '%s': %s. Check that the inputs have the sizes and "
                 "values that the model was made for.",
                 session->name, cause->message);
  }
  return FALSE;
}

static gboolean
ort_run (TpuInstance *instance, TpuRun *run, GError **error)
{
  gboolean ok = bind_inputs (instance, run, error) && bind_outputs (instance, run, error) &&
                invoke (instance, run, error) && copy_other_outputs (instance, run, error);

  binding_reset (&instance->inputs);
  binding_reset (&instance->outputs);
  return ok;
}

const TpuBackend *
tpu_backend_entry (const TpuHost *host)
{
  static const TpuBackend backend = {
    .abi_version = TPU_BACKEND_ABI,
    .name = "onnxruntime",
    .format = "ONNX",
    .probe = tpu_onnx_file_probe,
    .prune = tpu_onnx_prune,
    .resize = tpu_onnx_resize,
    .split = tpu_onnx_split,
    .get_fixing = tpu_ort_get_fixing,
    .fix_shapes = tpu_onnx_shapes_fix,
    .list_devices = tpu_ort_list_devices,
    .find_devices = tpu_ort_find_devices,
    .is_safe_option = tpu_ort_is_safe_option,
    .load = ort_load,
    .describe = ort_describe,
    .get_precision = ort_get_precision,
    .run = ort_run,
    .cancel = ort_cancel,
    .unload = ort_unload,
  };

  tpu_host = host;
  return &backend;
}
