/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The LiteRT back end: its table, and runs. */

#include "formats/tflite/tpu-tflite-check.h"
#include "formats/tflite/tpu-tflite-file.h"
#include "formats/tflite/tpu-tflite-prune.h"
#include "formats/tflite/tpu-tflite-resize.h"
#include "formats/tflite/tpu-tflite-rewrite.h"
#include "formats/tflite/tpu-tflite-tensor.h"
#include "tpu-litert-compile.h"
#include "tpu-litert-profile.h"

const TpuHost *tpu_host;

/* Memory for an output that LiteRT must write and nobody wants. */
typedef struct {
  gpointer data;
  gsize capacity;
} Scratch;

struct _TpuInstance {
  const gchar *precision; /* (nullable) */
  gchar *name;
  TpuTfliteFile file;
  TpuLiteRtProgram program;
  TpuLiteRtProfile profile;
  TpuLiteRtSink sink; /* its run is the current one, whether or not the graph has the operator */

  /* One for each input. */
  TpuShape *input_shapes; /* what the program is sized for, where the layer leaves a choice */
  LiteRtBuffer **inputs;

  /* One for each of the program's outputs: the file's own, or only the sink's. */
  guint n_outputs;
  LiteRtLayout *layouts;
  gboolean layouts_stale;
  Scratch *scratch;
  LiteRtBuffer **outputs;
};

static void
litert_unload (TpuInstance *instance)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = tpu_litert_device_lock (instance->program.device);

  tpu_litert_program_clear (&instance->program);
  tpu_tflite_file_clear (&instance->file);
  for (guint i = 0; i < instance->n_outputs; i++)
    g_aligned_free (instance->scratch[i].data);
  g_free (instance->outputs);
  g_free (instance->scratch);
  g_free (instance->layouts);
  g_free (instance->inputs);
  g_free (instance->input_shapes);
  g_free (instance->name);
  g_free (instance);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuInstance, litert_unload)

static TpuShape
layout_to_shape (const LiteRtLayout *layout)
{
  TpuShape shape = { .rank = MIN (layout->rank, TPU_MAX_RANK) };

  for (guint i = 0; i < shape.rank; i++)
    shape.dims[i] = layout->dims[i];
  return shape;
}

static gboolean
has_free_inputs (const TpuTfliteFile *file)
{
  for (guint i = 0; i < file->inputs->len; i++) {
    if (!tpu_shape_is_fixed (&g_array_index (file->inputs, TpuLayer, i).shape))
      return TRUE;
  }
  return FALSE;
}

/* Takes the outputs' shapes from the compiled graph, since the file may be wrong: it gives SSD's
 * outputs no shape at all. This also finds out whether the layers are batched. */
static void
settle_layers (TpuInstance *instance)
{
  gboolean inputs_fixed = !has_free_inputs (&instance->file),
           batched = instance->file.inputs->len > 0;
  GArray *inputs = instance->file.inputs, *outputs = instance->file.outputs;

  for (guint i = 0; i < inputs->len; i++) {
    const TpuShape *shape = &g_array_index (inputs, TpuLayer, i).shape;

    batched &= shape->rank > 1 && shape->dims[0] == TPU_DIM_FREE;
  }

  for (guint i = 0; i < outputs->len; i++) {
    TpuLayer *layer = &g_array_index (outputs, TpuLayer, i);
    TpuShape actual = layout_to_shape (&instance->layouts[i]);

    for (guint dim = 0; !inputs_fixed && dim < actual.rank; dim++) {
      if (layer->shape.rank != actual.rank || layer->shape.dims[dim] == TPU_DIM_FREE)
        actual.dims[dim] = TPU_DIM_FREE;
    }

    /* The program is sized for a batch of 1, so a larger first dimension counts something else. */
    batched &= layer->shape.rank > 0 && layer->shape.dims[0] == TPU_DIM_FREE &&
               instance->layouts[i].dims[0] == 1;
    layer->shape = actual;
    layer->any_rank = FALSE;
  }

  for (guint i = 0; i < inputs->len; i++)
    g_array_index (inputs, TpuLayer, i).batched = batched;
  for (guint i = 0; i < outputs->len; i++)
    g_array_index (outputs, TpuLayer, i).batched = batched;
}

/* LiteRT asks between operators. It is also the only way to stop after a package has failed. */
static bool
is_cancelled (gpointer data)
{
  const TpuInstance *instance = data;

  return instance->program.package.error ||
         (instance->sink.run && tpu_host->is_cancelled (instance->sink.run));
}

static GBytes *
get_bytes_to_run (const TpuInstance *instance, const TpuLoadSettings *settings, GError **error)
{
  if (settings->sibling)
    return g_bytes_ref (settings->sibling->program.bytes);
  if (instance->file.outputs_bindable)
    return g_bytes_ref (settings->model);

  /* The GPU would take the operators that pack the outputs, and does not keep their bits. */
  if (instance->program.device == TPU_LITERT_GPU) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' cannot run on the GPU: it computes sizes as it runs, or has an output that "
                 "no operator writes. Export it with fixed sizes and without loops or NMS, or set "
                 "device=cpu.",
                 settings->name);
    return NULL;
  }

  g_info ("The outputs of '%s' are copied after each run", settings->name);
  return tpu_tflite_add_sink (settings->model, settings->name, error);
}

/* Returns: (transfer none): interned */
static const gchar *
describe_share (const TpuInstance *instance)
{
  const TpuLiteRtShare *share = &instance->program.share;
  g_autofree gchar *text =
      g_strdup_printf ("%u of %u operators", share->taken, share->taken + share->left);

  return g_intern_string (text);
}

/* Returns: (nullable): NULL where a delegate chooses for itself */
static const gchar *
find_precision (const TpuLoadSettings *settings, TpuLiteRtDevice device)
{
  const gchar *asked =
      settings->options ? g_hash_table_lookup (settings->options, "precision") : NULL;

  if (asked && g_ascii_strcasecmp (asked, "fp16") == 0)
    return "fp16";
  /* The GPU computes a quantised graph in floats. */
  if (device != TPU_LITERT_GPU && tpu_tflite_file_is_quantised (settings->model))
    return "int8";
  return device == TPU_LITERT_DELEGATE ? NULL : "fp32";
}

static const gchar *
litert_get_precision (TpuInstance *instance)
{
  return instance->precision;
}

static TpuInstance *
litert_load (const TpuLoadSettings *settings, GError **error)
{
  g_autoptr (TpuInstance) instance = g_new0 (TpuInstance, 1);
  TpuLiteRtDevice device = tpu_litert_device_from_id (settings->device);

  instance->name = g_strdup (settings->name);
  instance->program.device = device;
  if (!tpu_tflite_file_read (&instance->file, settings->model, settings->name, error) ||
      (!settings->package && device != TPU_LITERT_DELEGATE &&
       !tpu_tflite_check_is_for_cpu (settings->model, settings->name, error)) ||
      !tpu_litert_device_open (device, error))
    return NULL;

  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = tpu_litert_device_lock (device);
  gboolean bindable = instance->file.outputs_bindable;

  instance->precision = find_precision (settings, device);
  tpu_litert_share_init (&instance->program.share, instance->file.n_operators,
                         has_free_inputs (&instance->file));
  instance->sink.layers = instance->file.outputs;
  instance->input_shapes = g_new0 (TpuShape, instance->file.inputs->len);
  instance->inputs = g_new0 (LiteRtBuffer *, instance->file.inputs->len);
  instance->n_outputs = bindable ? instance->file.outputs->len : 1;
  instance->layouts = g_new0 (LiteRtLayout, instance->n_outputs);
  instance->scratch = g_new0 (Scratch, instance->n_outputs);
  instance->outputs = g_new0 (LiteRtBuffer *, instance->n_outputs);
  instance->profile.func = settings->on_operator;
  instance->profile.user_data = settings->operator_data;

  g_autoptr (GBytes) bytes = get_bytes_to_run (instance, settings, error);
  if (!bytes ||
      !tpu_litert_compile (&instance->program, settings, bytes, bindable ? NULL : &instance->sink,
                           instance->layouts, instance->n_outputs, error) ||
      !tpu_litert_check (tpu_litert.SetCompiledModelCancellationFunction (
                             instance->program.compiled, instance, is_cancelled),
                         error))
    return NULL;

  if (settings->on_operator &&
      !tpu_litert_check (tpu_litert.CompiledModelGetProfiler (instance->program.compiled,
                                                              &instance->profile.profiler),
                         error))
    return NULL;

  if (device != TPU_LITERT_CPU && !settings->sibling)
    g_info ("%s runs %s of '%s'", settings->device, describe_share (instance), settings->name);
  if (bindable)
    settle_layers (instance);
  return g_steal_pointer (&instance);
}

static gboolean
litert_describe (TpuInstance *instance, TpuSignature *signature, GError **error)
{
  const TpuTfliteFile *file = &instance->file;

  g_array_append_vals (signature->inputs, file->inputs->data, file->inputs->len);
  g_array_append_vals (signature->outputs, file->outputs->data, file->outputs->len);
  if (instance->program.device != TPU_LITERT_CPU) {
    signature->device_share = describe_share (instance);

    /* Each new size of batch would compile the graph again. */
    signature->batch_limit = 1;
  }
  return TRUE;
}

static gboolean
resize_input (TpuInstance *instance, guint index, const TpuShape *shape, GError **error)
{
  TpuShape *current = &instance->input_shapes[index];
  gint dims[TPU_MAX_RANK];

  if (tpu_shape_equal (current, shape))
    return TRUE;

  for (guint i = 0; i < shape->rank; i++)
    dims[i] = (gint) shape->dims[i];
  instance->layouts_stale = TRUE;
  tpu_litert_program_begin_resize (&instance->program);
  if (!tpu_litert_check_compiled (instance->program.compiled,
                                  tpu_litert.CompiledModelResizeInputTensor (
                                      instance->program.compiled, 0, index, dims, shape->rank),
                                  error))
    return FALSE;
  *current = *shape;
  return TRUE;
}

static gboolean
bind_inputs (TpuInstance *instance, TpuRun *run, GError **error)
{
  for (guint i = 0; i < instance->file.inputs->len; i++) {
    const TpuLayer *layer = &g_array_index (instance->file.inputs, TpuLayer, i);
    const TpuRunInput *input = &run->inputs[i];

    if (input->size == 0) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_REQUEST, "the input '%s' is empty", layer->name);
      return FALSE;
    }
    if (!tpu_shape_is_fixed (&layer->shape) && !resize_input (instance, i, &input->shape, error))
      return FALSE;
    instance->inputs[i] =
        tpu_litert_wrap (layer->type, &input->shape, input->data, input->size, error);
    if (!instance->inputs[i])
      return FALSE;
  }
  return TRUE;
}

/* Returns: (nullable): where the program's output @index goes */
static gpointer
get_output_memory (TpuInstance *instance, TpuRun *run, guint index, gsize *size, GError **error)
{
  const TpuLayer *layer = &g_array_index (instance->file.outputs, TpuLayer, index);
  TpuShape shape = layout_to_shape (&instance->layouts[index]);
  Scratch *scratch = &instance->scratch[index];

  if (!instance->file.outputs_bindable) {
    *size = 1;
  } else if (run->wanted[index]) {
    return tpu_host->get_output (run, index, &shape, size, error);
  } else if (!tpu_tflite_get_size (layer->type, &shape, size)) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_LIMIT, "the output '%s' is too large", layer->name);
    return NULL;
  }

  if (scratch->capacity < *size + TPU_TENSOR_ALIGN) {
    scratch->capacity = (*size / TPU_TENSOR_ALIGN + 2) * TPU_TENSOR_ALIGN;
    g_aligned_free (scratch->data);
    scratch->data = g_aligned_alloc (1, scratch->capacity, TPU_TENSOR_ALIGN);
  }
  return scratch->data;
}

static gboolean
bind_outputs (TpuInstance *instance, TpuRun *run, GError **error)
{
  if (instance->layouts_stale &&
      !tpu_litert_check_compiled (
          instance->program.compiled,
          tpu_litert.GetCompiledModelOutputTensorLayouts (
              instance->program.compiled, 0, instance->n_outputs, instance->layouts, true),
          error))
    return FALSE;
  instance->layouts_stale = FALSE;
  if (!tpu_litert_program_check_share (&instance->program, instance->name, error))
    return FALSE;

  for (guint i = 0; i < instance->n_outputs; i++) {
    gsize size;
    gpointer data = get_output_memory (instance, run, i, &size, error);

    if (!data)
      return FALSE;

    /* Of an output's buffer LiteRT heeds only the size, which may not be 0. */
    size = MAX (size, 1);
    instance->outputs[i] =
        tpu_litert_wrap (TPU_TYPE_UINT8, &(TpuShape){ 1, { (gint64) size } }, data, size, error);
    if (!instance->outputs[i])
      return FALSE;
  }
  return TRUE;
}

static gboolean
invoke (TpuInstance *instance, TpuRun *run, GError **error)
{
  instance->sink.run = instance->program.package.run = run;
  if (instance->profile.func)
    tpu_litert_profile_start (&instance->profile);

  gint status =
      tpu_litert.RunCompiledModel (instance->program.compiled, 0, instance->file.inputs->len,
                                   instance->inputs, instance->n_outputs, instance->outputs);

  if (instance->profile.func)
    tpu_litert_profile_report (&instance->profile);
  instance->sink.run = instance->program.package.run = NULL;

  if (instance->sink.error) {
    tpu_litert_check_compiled (instance->program.compiled, status, NULL);
    g_propagate_error (error, g_steal_pointer (&instance->sink.error));
    return FALSE;
  }
  return tpu_litert_check_compiled (instance->program.compiled, status, error);
}

static void
release_buffers (LiteRtBuffer **buffers, guint count)
{
  for (guint i = 0; i < count; i++)
    g_clear_pointer (&buffers[i], tpu_litert.DestroyTensorBuffer);
}

static gboolean
litert_run (TpuInstance *instance, TpuRun *run, GError **error)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = tpu_litert_device_lock (instance->program.device);
  g_autoptr (GError) cause = NULL;

  if (bind_inputs (instance, run, &cause) && bind_outputs (instance, run, &cause))
    invoke (instance, run, &cause);
  release_buffers (instance->inputs, instance->file.inputs->len);
  release_buffers (instance->outputs, instance->n_outputs);

  if (instance->program.package.error) {
    g_propagate_error (error, g_steal_pointer (&instance->program.package.error));
    return FALSE;
  }
  if (!cause)
    return TRUE;

  if (tpu_host->is_cancelled (run)) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_CANCELLED, "The run of '%s' was cancelled.",
                 instance->name);
  } else if (strstr (cause->message, "Stub operation")) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' has a custom operator that only XNNPACK runs, and XNNPACK did not take it. "
                 "Leave the option kernels= out, or export the model without that operator.",
                 instance->name);
  } else if (instance->program.device != TPU_LITERT_CPU && cause->code == TPU_ERROR_FAILED) {
    g_set_error (error, TPU_ERROR, cause->code,
                 "LiteRT failed to run '%s': %s. The device may have failed, or be too slow for "
                 "this model: see what its driver printed, and try device=cpu.",
                 instance->name, cause->message);
  } else {
    g_set_error (error, TPU_ERROR, cause->code,
                 "LiteRT failed to run '%s': %s. Check that the inputs have the sizes and values "
                 "that the model was made for.",
                 instance->name, cause->message);
  }
  return FALSE;
}

static gboolean
litert_is_safe_option (const gchar *name)
{
  return g_strv_contains ((const gchar *const[]){ "kernels", "precision", NULL }, name);
}

const TpuBackend *
tpu_backend_entry (const TpuHost *host)
{
  static const TpuBackend backend = {
    .abi_version = TPU_BACKEND_ABI,
    .name = "litert",
    .format = "TFLite",
    .hosts_packages = TRUE,
    .probe = tpu_tflite_file_probe,
    .prune = tpu_tflite_prune,
    .resize = tpu_tflite_resize,
    .list_devices = tpu_litert_list_devices,
    .list_costly_devices = tpu_litert_list_costly_devices,
    .find_devices = tpu_litert_find_devices,
    .is_safe_option = litert_is_safe_option,
    .load = litert_load,
    .describe = litert_describe,
    .get_precision = litert_get_precision,
    .run = litert_run,
    .unload = litert_unload,
  };

  tpu_host = host;
  return &backend;
}
