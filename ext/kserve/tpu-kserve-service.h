/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A model's servers, and which of them can be used. A server is left out from any failure on, and a
 * thread of its own asks it until it is ready with the same layers again. Safe from any thread. */

#pragma once

#include "tpu-kserve-http.h"
#include "tpu-kserve-options.h"

G_BEGIN_DECLS

typedef struct _TpuKserveServer TpuKserveServer;

/* These four are TpuRemote's. */
TpuService *tpu_kserve_service_open (const gchar *text, GHashTable *const *options, GError **error);
gboolean tpu_kserve_service_attach (TpuService *service, GCancellable *cancellable, GError **error);
gboolean tpu_kserve_service_is_ready (TpuService *service, guint index, GError **error);
void tpu_kserve_service_close (TpuService *service);

/* After a good attach. These return (transfer none) what never changes. */
const TpuKserveMetadata *tpu_kserve_service_get_metadata (TpuService *service);

/* Returns: the least of the servers' limits, or 0 */
guint tpu_kserve_service_get_batch_limit (TpuService *service);

TpuKserveServer *tpu_kserve_service_get_server (TpuService *service, guint index);
const TpuKserveOptions *tpu_kserve_server_get_options (TpuKserveServer *server);
const gchar *tpu_kserve_server_get_infer_url (TpuKserveServer *server);

/* Reads the token-file again, and keeps the old token if that fails.
 * Returns: (transfer full) (nullable) */
gchar *tpu_kserve_server_renew_token (TpuKserveServer *server);

/**
 * tpu_kserve_server_begin_run:
 * @token: (out) (transfer full) (nullable)
 * @priority_levels: (out): as in TpuKserveMetadata
 *
 * A server that was left out for one bad reply is still tried, by those who have no other.
 *
 * Returns: %FALSE if trying is pointless
 */
gboolean tpu_kserve_server_begin_run (TpuKserveServer *server, gchar **token,
                                      guint *priority_levels, GError **error);

/**
 * tpu_kserve_server_end_run:
 * @exchange: one that was not cancelled
 * @cause: (nullable): why it failed
 * @error: gets @cause, as the user should see it
 */
void tpu_kserve_server_end_run (TpuKserveServer *server, const TpuKserveExchange *exchange,
                                const GError *cause, GError **error);

G_END_DECLS
