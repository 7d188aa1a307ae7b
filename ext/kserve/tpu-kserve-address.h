/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* kserve://HOST:PORT[,HOST:PORT...]/NAME[/versions/VERSION], and kserves:// for TLS. */

#pragma once

#include "tpu-host.h"

G_BEGIN_DECLS

#define TPU_KSERVE_MAX_SERVERS 64

typedef struct {
  gboolean uses_tls;
  GPtrArray *servers; /* "host:port" in lower case, each once */
  gchar *name;        /* for messages: valid UTF-8, and without the query */
  gchar *query;       /* (nullable): what follows a ?, # or ; in the path, and may be a secret */
  gchar *path;        /* the model's on each server, escaped: "/v2/models/NAME/versions/1" */
} TpuKserveAddress;

/* Whether @server, one of an address's, is this machine whatever a name server says. */
gboolean tpu_kserve_address_is_loopback (const gchar *server);

/* Returns: (transfer full) (nullable) */
TpuKserveAddress *tpu_kserve_address_parse (const gchar *text, GError **error);
void tpu_kserve_address_free (TpuKserveAddress *address);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuKserveAddress, tpu_kserve_address_free)

G_END_DECLS
