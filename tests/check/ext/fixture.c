/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "fixture.h"

#include "runtime/tpu-modules.h"

const gchar *const backend_names[N_FORMATS] = { "onnxruntime", "litert" };
static const gchar *const extensions[N_FORMATS] = { ".onnx", ".tflite" };

G_LOCK_DEFINE_STATIC (log_text);
static GString *log_text;

static void
on_log (const gchar *domain, GLogLevelFlags level, const gchar *message, gpointer user_data)
{
  G_LOCK (log_text);
  g_string_append_printf (log_text, "%s: %s\n", domain, message);
  G_UNLOCK (log_text);
}

void
capture_log (void)
{
  if (!log_text)
    log_text = g_string_new (NULL);
  tpu_modules_set_log_func (on_log);
}

gchar *
take_log (void)
{
  G_LOCK (log_text);
  gchar *text = g_strdup (log_text->str);
  g_string_truncate (log_text, 0);
  G_UNLOCK (log_text);
  return text;
}

static void
ignore_device (const TpuDeviceInfo *info, gpointer user_data)
{
}

gboolean
backend_is_usable (guint format)
{
  g_autofree gchar *reason = g_strdup_printf ("the %s back end cannot run", backend_names[format]);

  capture_log ();

  const GPtrArray *backends = tpu_modules_list ();
  for (guint i = 0; i < backends->len; i++) {
    const TpuBackend *backend = backends->pdata[i];

    if (g_str_equal (backend->name, backend_names[format]) &&
        backend->list_devices (ignore_device, NULL, NULL))
      return TRUE;
  }
  test_skip (reason);
  return FALSE;
}

GBytes *
read_path (const gchar *path)
{
  gchar *data;
  gsize size;

  fail_unless (g_file_get_contents (path, &data, &size, NULL), "cannot read %s", path);
  return g_bytes_new_take (data, size);
}

GBytes *
read_model (guint format, const gchar *stem)
{
  g_autofree gchar *name = g_strconcat (stem, extensions[format], NULL);
  g_autofree gchar *path = test_model_path (name);

  return read_path (path);
}

TpuModel *
try_model (guint format, const gchar *stem, TpuModelSettings settings, GError **error)
{
  g_autofree gchar *name = g_strconcat (stem, extensions[format], NULL);
  g_autoptr (GBytes) bytes = read_model (format, stem);

  settings.instances = MAX (settings.instances, 1);
  settings.threads = MAX (settings.threads, 1);
  return tpu_model_open_source (&(TpuSource){ name, .bytes = bytes }, &settings, error);
}

TpuModel *
open_model (guint format, const gchar *stem)
{
  g_autoptr (GError) error = NULL;
  TpuModel *model = try_model (format, stem, DEFAULTS, &error);

  assert_no_error (error);
  return model;
}

gchar *
refusal (guint format, const gchar *stem, TpuModelSettings settings, TpuError code)
{
  g_autoptr (GError) error = NULL;

  fail_if (try_model (format, stem, settings, &error), "%s was accepted", stem);
  fail_unless (g_error_matches (error, TPU_ERROR, code), "code %d: %s", error->code,
               error->message);
  return g_strdup (error->message);
}

const TpuLayer *
input_layer (TpuModel *model, guint index)
{
  return &g_array_index (tpu_model_get_signature (model)->inputs, TpuLayer, index);
}

const TpuLayer *
output_layer (TpuModel *model, guint index)
{
  return &g_array_index (tpu_model_get_signature (model)->outputs, TpuLayer, index);
}

void
assert_layers (TpuModel *model, const gchar *inputs, const gchar *outputs)
{
  g_autofree gchar *actual_inputs = tpu_layers_to_string (tpu_model_get_signature (model)->inputs);
  g_autofree gchar *actual_outputs =
      tpu_layers_to_string (tpu_model_get_signature (model)->outputs);

  fail_unless_equals_string (actual_inputs, inputs);
  fail_unless_equals_string (actual_outputs, outputs);
}

static gboolean
try_input (TpuRequest *request, const TpuLayer *layer, const TpuShape *shape, gconstpointer data,
           GError **error)
{
  g_autoptr (TpuTensor) tensor = tpu_tensor_new (NULL, layer, shape, error);

  if (!tensor)
    return FALSE;
  if (data)
    memcpy (tensor->data, data, tensor->size);
  else
    memset (tensor->data, 0, tensor->size);
  return tpu_request_add_input (request, layer->name, tensor, error);
}

void
add_input (TpuRequest *request, const TpuLayer *layer, const TpuShape *shape, gconstpointer data)
{
  g_autoptr (GError) error = NULL;

  try_input (request, layer, shape, data, &error);
  assert_no_error (error);
}

gboolean
run_request (TpuModel *model, TpuRequest *request, GError **error)
{
  g_autoptr (TpuQueue) queue = tpu_queue_new (model, 0, NULL);

  for (guint i = 0; i < tpu_model_get_signature (model)->outputs->len; i++)
    fail_unless (tpu_request_add_output (request, output_layer (model, i)->name, NULL, NULL));
  return tpu_queue_run (queue, request, error);
}

TpuRequest *
run_model (TpuModel *model, const TpuShape *shape, gconstpointer data)
{
  g_autoptr (GError) error = NULL;
  TpuRequest *request = tpu_request_new (model);

  add_input (request, input_layer (model, 0), shape, data);
  run_request (model, request, &error);
  assert_no_error (error);
  return request;
}

gboolean
run_on_zeros (TpuModel *model, GError **error)
{
  g_autoptr (TpuRequest) request = tpu_request_new (model);

  for (guint i = 0; i < tpu_model_get_signature (model)->inputs->len; i++) {
    TpuShape shape = input_layer (model, i)->shape;

    for (guint dim = 0; dim < shape.rank; dim++) {
      if (shape.dims[dim] == TPU_DIM_FREE)
        shape.dims[dim] = dim == 0 ? 1 : 64;
    }
    if (!try_input (request, input_layer (model, i), &shape, NULL, error))
      return FALSE;
  }
  return run_request (model, request, error);
}

void
assert_output (TpuRequest *request, const gchar *name, const gchar *shape, gconstpointer data)
{
  const TpuTensor *tensor = tpu_request_get_output (request, name, 0);

  fail_unless (tensor != NULL, "no output '%s'", name);

  g_autofree gchar *actual = tpu_shape_to_string (&tensor->layer.shape);
  fail_unless_equals_string (actual, shape);
  fail_unless (tensor->size == 0 || memcmp (tensor->data, data, tensor->size) == 0,
               "'%s' has the wrong values", name);
}

void
assert_conv_gives (TpuModel *model, gfloat value)
{
  gfloat ones[4 * 4 * 8];

  fail_unless (model != NULL);
  for (guint i = 0; i < G_N_ELEMENTS (ones); i++)
    ones[i] = 1;

  g_autoptr (TpuRequest) request = run_model (model, NULL, ones);
  const gfloat *result = tpu_request_get_output (request, "y", 0)->data;

  for (guint i = 0; i < G_N_ELEMENTS (ones); i++)
    assert_near (result[i], value, 0);
}
