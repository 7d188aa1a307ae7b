/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-kserve-question.h"

#define TIMEOUT_MS 3000

static gboolean
is_set (gpointer flag)
{
  return g_atomic_int_get ((gint *) flag);
}

/* Returns: the HTTP status, or 0; with anything but 200 @error is set */
static guint
get (const TpuKserveQuestion *question, TpuKserveHttp *http, const gchar *path, const gchar *suffix,
     GError **error)
{
  g_autofree gchar *url = g_strconcat (question->origin, path, suffix, NULL);
  TpuKserveExchange exchange = { .url = url,
                                 .token = question->token,
                                 .timeout_ms = TIMEOUT_MS,
                                 .is_cancelled = is_set,
                                 .user_data = question->is_cancelled };

  return tpu_kserve_http_exchange (http, &exchange, error) || exchange.status != 200
             ? exchange.status
             : 0;
}

static gboolean
has_extension (JsonNode *server, const gchar *name)
{
  JsonNode *extensions = tpu_tree_get (server, "extensions");

  for (guint i = 0; i < tpu_tree_length (extensions); i++) {
    if (g_str_equal (tpu_tree_string (tpu_tree_at (extensions, i)), name))
      return TRUE;
  }
  return FALSE;
}

/* @has_config: whether it tells a model's configuration, as Triton does */
static gboolean
check_server (const TpuKserveQuestion *question, TpuKserveHttp *http, gboolean *has_config,
              GError **error)
{
  g_autoptr (GError) cause = NULL;
  guint status = get (question, http, "/v2", "", &cause);
  g_autoptr (JsonNode) server = status == 200 ? tpu_kserve_http_get_json (http) : NULL;

  *has_config = has_extension (server, "model_configuration");
  if (cause && cause->code != TPU_ERROR_NOT_FOUND)
    g_propagate_error (error, g_steal_pointer (&cause));
  else if (question->assumes_binary || has_extension (server, "binary_tensor_data"))
    return TRUE;
  else if (server)
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_DEVICE,
                         "It does not list the extension binary_tensor_data. Use a server that has "
                         "it or, if this one does and does not say so, set "
                         "options=assume-binary=true.");
  else
    g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
                 "It does not speak the Open Inference Protocol: its answer to GET /v2 (HTTP %u) "
                 "is missing or malformed. Check the port, and whether it needs kserves://.",
                 status);
  return FALSE;
}

TpuKserveMetadata *
tpu_kserve_question_ask (const TpuKserveQuestion *question, TpuKserveHttp *http, GError **error)
{
  g_autoptr (JsonNode) model = NULL, config = NULL;
  g_autoptr (GError) cause = NULL;
  gboolean has_config;
  guint status;

  if (!check_server (question, http, &has_config, error) ||
      get (question, http, question->path, "", error) != 200)
    return NULL;
  model = tpu_kserve_http_get_json (http);

  /* A gateway may keep the configuration to itself. */
  if (has_config && get (question, http, question->path, "/config", NULL) == 200)
    config = tpu_kserve_http_get_json (http);

  if ((status = get (question, http, question->path, "/ready", &cause)) == 200)
    return tpu_kserve_metadata_read (model, config, error);
  if (status == 0 || cause->code == TPU_ERROR_SETTINGS)
    g_propagate_error (error, g_steal_pointer (&cause));
  else
    g_set_error (error, TPU_ERROR, TPU_ERROR_UNAVAILABLE,
                 "The model is not ready there (HTTP %u). Wait for it to load, or check the "
                 "server's log.",
                 status);
  return NULL;
}
