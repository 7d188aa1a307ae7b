/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a server says of a model. */

#pragma once

#include "tpu-kserve-json.h"

G_BEGIN_DECLS

typedef struct {
  GArray *inputs, *outputs; /* TpuLayer */
  guint batch_limit;        /* 0 if it is not told */
  guint priority_levels;    /* 0 if it is not told */
} TpuKserveMetadata;

/**
 * tpu_kserve_metadata_read:
 * @model: (nullable): the answer to GET /v2/models/NAME
 * @config: (nullable): Triton's answer to GET /v2/models/NAME/config
 *
 * Outputs of a type that the runtime does not have, such as strings, are left out.
 *
 * Returns: (transfer full) (nullable)
 */
TpuKserveMetadata *tpu_kserve_metadata_read (JsonNode *model, JsonNode *config, GError **error);
void tpu_kserve_metadata_free (TpuKserveMetadata *metadata);

/* Whether both have the same layers, in any order. */
gboolean tpu_kserve_metadata_equal (const TpuKserveMetadata *a, const TpuKserveMetadata *b);

/* Returns: (transfer full): the layers, for messages */
gchar *tpu_kserve_metadata_to_string (const TpuKserveMetadata *metadata);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuKserveMetadata, tpu_kserve_metadata_free)

G_END_DECLS
