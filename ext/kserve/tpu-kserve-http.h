/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* One kept-alive connection to a server. It uses no proxy and follows no redirect, so nothing that
 * it sends reaches another host. One thread at a time, but for tpu_kserve_http_wake(). */

#pragma once

#include "tpu-kserve-reply.h"

G_BEGIN_DECLS

typedef struct _TpuKserveHttp TpuKserveHttp;

typedef struct {
  const gchar *url;
  const gchar *token; /* (nullable) */
  guint timeout_ms;

  /* Asked at the start, and after each tpu_kserve_http_wake(). */
  gboolean (*is_cancelled) (gpointer user_data);
  gpointer user_data;

  /* With these it is an inference: @json and the inputs of @run are posted, and @reply reads the
   * answer. */
  const GString *json;
  TpuRun *run;
  guint n_inputs;
  TpuKserveReply *reply;

  /* Set by the exchange. */
  guint status;           /* 0 if the server did not answer, or not to the end */
  gboolean is_queue_full; /* the server works, but has no room for this inference */
  GTimeSpan duration;
} TpuKserveExchange;

/* @ca_file (nullable) replaces the system's authorities. Returns: (transfer full) (nullable) */
TpuKserveHttp *tpu_kserve_http_new (const gchar *ca_file, GError **error);
void tpu_kserve_http_free (TpuKserveHttp *self);

/* Blocks. Any status but 200 is an error, whose message may quote the server at any length. */
gboolean tpu_kserve_http_exchange (TpuKserveHttp *self, TpuKserveExchange *exchange,
                                   GError **error);

/* Returns: (transfer full) (nullable): the last answer that was not a reply's, if it is JSON */
JsonNode *tpu_kserve_http_get_json (TpuKserveHttp *self);

/* Any thread; never blocks. */
void tpu_kserve_http_wake (TpuKserveHttp *self);

G_END_DECLS
