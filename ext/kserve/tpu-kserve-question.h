/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Asks a server whether it can run a model now, and what the model is. */

#pragma once

#include "tpu-kserve-http.h"

G_BEGIN_DECLS

typedef struct {
  const gchar *origin; /* "http://host:port" */
  const gchar *path;   /* of the model */
  const gchar *token;  /* (nullable) */
  gboolean assumes_binary;
  gint *is_cancelled; /* atomic */
} TpuKserveQuestion;

/* Blocks, for 3 seconds at most for each of four requests.
 * Returns: (transfer full) (nullable): NULL unless the model is ready */
TpuKserveMetadata *tpu_kserve_question_ask (const TpuKserveQuestion *question, TpuKserveHttp *http,
                                            GError **error);

G_END_DECLS
