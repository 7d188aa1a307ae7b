/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The protocol's JSON. Any bytes may be given, and the getters take NULL or a node of any kind. */

#pragma once

#include "base/tpu-json-reader.h"
#include "tpu-host.h"

G_BEGIN_DECLS

#define TPU_KSERVE_MAX_JSON (1 << 20)

/* Returns: (transfer full) (nullable): NULL unless @text is an object, within the limits */
JsonNode *tpu_kserve_json_parse (const gchar *text, gsize size);

/* FALSE unless @node lists at most TPU_MAX_RANK sizes, any of which may be free. */
gboolean tpu_kserve_json_shape (JsonNode *node, TpuShape *shape);

/* FALSE for a type that the runtime does not have, such as BYTES. */
gboolean tpu_kserve_json_type (JsonNode *node, TpuDataType *type);

const gchar *tpu_kserve_type_name (TpuDataType type);

/* Appends "[1,3,-1]" to a message. */
void tpu_kserve_describe_shape (GString *text, const TpuShape *shape);

G_END_DECLS
