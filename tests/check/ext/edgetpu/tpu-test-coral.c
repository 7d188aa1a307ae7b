/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-test-coral.h"

#include "runtime/tpu-modules.h"
#include "store/tpu-file.h"

void
await_count (const guint *counter, guint count)
{
  ON_BUS (while (*counter < count) emu_bus_wait (G_MAXINT64));
}

guint
get_count (const guint *counter)
{
  guint count;

  ON_BUS (count = *counter);
  return count;
}

static void
ignore_log (const gchar *domain, GLogLevelFlags level, const gchar *message, gpointer user_data)
{
}

EmuCoral *
plug (guint8 port, guint32 id)
{
  g_autofree gchar *image = g_strnfill (1000, 'f');
  g_autofree gchar *path = test_write_file ("firmware.bin", image, -1);

  tpu_modules_set_log_func (ignore_log);
  g_setenv ("GST_TPU_EDGETPU_FIRMWARE", path, FALSE);
  return emu_coral_new (port, id);
}

gchar *
coral_model_path (const gchar *name)
{
  return g_path_is_absolute (name) ? g_strdup (name)
                                   : g_strdup_printf (CORAL_MODELS_DIR "/%s.tflite", name);
}

static TpuModel *
open_model (const gchar *name, const TpuModelSettings *settings, GError **error)
{
  g_autofree gchar *path = coral_model_path (name);
  g_autoptr (GBytes) bytes = tpu_file_read (path, "model", TPU_MAX_MODEL_SIZE, NULL);

  fail_unless (bytes != NULL, "cannot read %s", path);
  return tpu_model_open_source (&(TpuSource){ name, .bytes = bytes }, settings, error);
}

gboolean
litert_is_usable (void)
{
  g_autoptr (TpuModel) model = open_model ("uncompiled", WITH (.instances = 1), NULL);

  if (!model)
    test_skip ("the litert back end cannot run");
  return model != NULL;
}

Client *
client_new (const gchar *name, const TpuModelSettings *settings)
{
  g_autofree gchar *path = coral_model_path (name);
  Client *client = g_new (Client, 1);
  g_autoptr (GError) error = NULL;

  emu_coral_teach (path);
  client->model = open_model (name, settings, &error);
  assert_no_error (error);
  client->queue = tpu_queue_new (client->model, settings ? settings->priority : 0, NULL);
  return client;
}

void
client_free (Client *client)
{
  tpu_queue_free (client->queue);
  tpu_model_unref (client->model);
  g_free (client);
}

static void
assert_error (const GError *error, TpuError code, const gchar *const *parts)
{
  fail_unless (error != NULL, "there was no error");
  fail_unless (g_error_matches (error, TPU_ERROR, code), "code %d: %s", error->code,
               error->message);
  for (; *parts; parts++)
    assert_contains (error->message, *parts);
}

void
check_open_fails (const gchar *name, const TpuModelSettings *settings, TpuError code,
                  const gchar *const *parts)
{
  g_autoptr (GError) error = NULL;

  fail_if (open_model (name, settings, &error), "%s opened", name);
  assert_error (error, code, parts);
}

TpuRequest *
request_new (Client *client, guint8 first, guint n_elements)
{
  const TpuSignature *signature = tpu_model_get_signature (client->model);
  TpuRequest *request = tpu_request_new (client->model);

  for (guint i = 0; i < n_elements * signature->inputs->len; i++) {
    const TpuLayer *layer = &g_array_index (signature->inputs, TpuLayer, i / n_elements);
    g_autoptr (TpuTensor) tensor = tpu_tensor_new (NULL, layer, NULL, NULL);
    gboolean is_float = layer->type == TPU_TYPE_FLOAT32;

    for (gsize at = 0; at < tensor->size / (is_float ? sizeof (gfloat) : 1); at++) {
      guint8 value = first + i % n_elements + at;

      if (is_float)
        ((gfloat *) tensor->data)[at] = value / 256.0F;
      else
        ((guint8 *) tensor->data)[at] = value;
    }
    fail_unless (tpu_request_add_input (request, layer->name, tensor, NULL));
  }
  for (guint i = 0; i < signature->outputs->len; i++)
    tpu_request_add_output (request, g_array_index (signature->outputs, TpuLayer, i).name, NULL,
                            NULL);
  return request;
}

TpuRequest *
client_submit (Client *client, guint8 first)
{
  TpuRequest *request = request_new (client, first, 1);

  fail_unless (tpu_queue_submit (client->queue, request, NULL, NULL, NULL));
  return request;
}

TpuRequest *
client_run (Client *client, guint8 first)
{
  TpuRequest *request = request_new (client, first, 1);
  g_autoptr (GError) error = NULL;

  tpu_queue_run (client->queue, request, &error);
  assert_no_error (error);
  return request;
}

void
check_run_fails (Client *client, const gchar *const *parts)
{
  g_autoptr (TpuRequest) request = request_new (client, 0, 1);
  g_autoptr (GError) error = NULL;

  tpu_queue_run (client->queue, request, &error);
  assert_error (error, TPU_ERROR_UNAVAILABLE, parts);
}

/* The bus tells of most changes, but the runtime has no signal for this one. */
void
await_readiness (Client *client, gboolean is_ready)
{
  while (tpu_model_is_ready (client->model, NULL) != is_ready)
    ON_BUS (emu_bus_wait (g_get_monotonic_time () + 10 * G_TIME_SPAN_MILLISECOND));
}

void
assert_bytes (TpuRequest *request, const gchar *name, gconstpointer wanted, gsize size)
{
  const TpuTensor *tensor = tpu_request_get_output (request, name, 0);

  fail_unless (tensor != NULL, "there is no output '%s'", name);
  fail_unless_equals_int (tensor->size, size);
  for (gsize i = 0; i < size; i++)
    fail_unless_equals_int (((const guint8 *) tensor->data)[i], ((const guint8 *) wanted)[i]);
}

void
assert_events (TpuRequest *request, const gchar *kinds)
{
  const TpuTiming *timing = tpu_request_get_timing (request);
  g_autoptr (GString) found = g_string_new (NULL);
  gint64 time = timing->submitted;

  for (guint i = 0; i < timing->events->len; i++) {
    const TpuEvent *event = &g_array_index (timing->events, TpuEvent, i);

    g_string_append_c (found, event->kind == TPU_EVENT_INFERENCE ? 'i' : 'c');
    fail_unless (time <= event->submitted && event->submitted < event->completed);
    time = event->completed;
  }
  fail_unless (time <= timing->completed);
  fail_unless_equals_string (found->str, kinds);
}

const gchar *
get_device (TpuRequest *request)
{
  return tpu_device_get_id (tpu_request_get_timing (request)->device);
}
