/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Runs models on servers of the Open Inference Protocol, such as Triton and KServe. An instance is
 * a connection. */

#include "tpu-kserve-address.h"
#include "tpu-kserve-request.h"
#include "tpu-kserve-service.h"

#include <string.h>

const TpuHost *tpu_host;

struct _TpuInstance {
  TpuService *service;
  TpuKserveServer *server;
  TpuKserveHttp *http;
  GString *json;
  TpuKserveReply *reply; /* made at the first run, when the layers are known */
};

static gboolean
list_servers (const gchar *text, TpuDeviceFunc func, gpointer user_data, GError **error)
{
  g_autoptr (TpuKserveAddress) address = tpu_kserve_address_parse (text, error);

  for (guint i = 0; address && i < address->servers->len; i++) {
    g_autofree gchar *id = g_strconcat ("kserve:", address->servers->pdata[i], NULL);

    func (
        &(TpuDeviceInfo){ id, "server", "", .flags = TPU_DEVICE_IS_REMOTE | TPU_DEVICE_MAY_VANISH },
        user_data);
  }
  return address != NULL;
}

static TpuInstance *
load (const TpuLoadSettings *settings, GError **error)
{
  TpuKserveServer *server = tpu_kserve_service_get_server (settings->service, settings->server);
  TpuKserveHttp *http =
      tpu_kserve_http_new (tpu_kserve_server_get_options (server)->ca_file, error);
  TpuInstance *self;

  if (!http)
    return NULL;
  self = g_new (TpuInstance, 1);
  *self = (TpuInstance){ settings->service, server, http, g_string_new (NULL), NULL };
  return self;
}

static gboolean
describe (TpuInstance *self, TpuSignature *signature, GError **error)
{
  const TpuKserveMetadata *metadata = tpu_kserve_service_get_metadata (self->service);

  g_array_append_vals (signature->inputs, metadata->inputs->data, metadata->inputs->len);
  g_array_append_vals (signature->outputs, metadata->outputs->data, metadata->outputs->len);
  signature->batch_limit = tpu_kserve_service_get_batch_limit (self->service);
  return tpu_kserve_options_quantise (tpu_kserve_server_get_options (self->server), signature,
                                      error);
}

static gboolean
is_cancelled (gpointer run)
{
  return tpu_host->is_cancelled (run);
}

/* Returns: microseconds, or 0 for none. A run that is late already has none: its result is still
 * wanted, for a later frame, and the server would drop it even when idle. */
static gint64
get_time_left (const TpuRun *run)
{
  return run->deadline == G_MAXINT64 ? 0 : MAX (run->deadline / 1000 - g_get_monotonic_time (), 0);
}

static gboolean
run_model (TpuInstance *self, TpuRun *run, GError **error)
{
  const TpuKserveMetadata *metadata = tpu_kserve_service_get_metadata (self->service);
  gint64 time_left = get_time_left (run);
  g_autoptr (GError) cause = NULL;
  g_autofree gchar *token = NULL, *renewed = NULL;
  TpuKserveExchange exchange;
  guint priority_levels;

  if (!tpu_kserve_server_begin_run (self->server, &token, &priority_levels, error))
    return FALSE;
  if (!self->reply)
    self->reply = tpu_kserve_reply_new (metadata->outputs);
  tpu_kserve_request_write (self->json, metadata, run, priority_levels, time_left);
  exchange = (TpuKserveExchange){
    .url = tpu_kserve_server_get_infer_url (self->server),
    .token = token,
    .timeout_ms = tpu_kserve_server_get_options (self->server)->timeout_ms,
    .is_cancelled = is_cancelled,
    .user_data = run,
    .json = self->json,
    .run = run,
    .n_inputs = metadata->inputs->len,
    .reply = self->reply,
  };

  /* A token that is refused may have expired, with its successor in the file already. */
  if (!tpu_kserve_http_exchange (self->http, &exchange, &cause) &&
      cause->code == TPU_ERROR_SETTINGS &&
      (renewed = tpu_kserve_server_renew_token (self->server)) && !g_str_equal (renewed, token)) {
    g_clear_error (&cause);
    exchange.token = renewed;
    tpu_kserve_http_exchange (self->http, &exchange, &cause);
  }

  /* A server that drops a request at its deadline has done as it was asked. Triton has no status
   * for that, only these words. */
  if (cause &&
      (cause->code == TPU_ERROR_CANCELLED ||
       (time_left > 0 && exchange.status >= 400 && strstr (cause->message, "timeout expired")))) {
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_CANCELLED,
                         "The request was cancelled, or its deadline passed.");
    return FALSE;
  }
  tpu_kserve_server_end_run (self->server, &exchange, cause, error);
  return cause == NULL;
}

static void
cancel (TpuInstance *self)
{
  tpu_kserve_http_wake (self->http);
}

static void
unload (TpuInstance *self)
{
  tpu_kserve_http_free (self->http);
  g_clear_pointer (&self->reply, tpu_kserve_reply_free);
  g_string_free (self->json, TRUE);
  g_free (self);
}

const TpuBackend *
tpu_backend_entry (const TpuHost *host)
{
  static const gchar *const schemes[] = { "kserve", "kserves", NULL };
  static const TpuRemote remote = {
    .schemes = schemes,
    .list_servers = list_servers,
    .open = tpu_kserve_service_open,
    .attach = tpu_kserve_service_attach,
    .is_ready = tpu_kserve_service_is_ready,
    .close = tpu_kserve_service_close,
  };
  static const TpuBackend backend = {
    .abi_version = TPU_BACKEND_ABI,
    .name = "kserve",
    .format = "kserve:// addresses",
    .remote = &remote,
    .load = load,
    .describe = describe,
    .run = run_model,
    .cancel = cancel,
    .unload = unload,
  };

  tpu_host = host;
  return &backend;
}
