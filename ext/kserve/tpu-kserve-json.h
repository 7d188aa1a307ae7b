/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The protocol's JSON. Any bytes may be given, and the getters take NULL or a node of any kind. */

#pragma once

#include "tpu-host.h"

#include <json-glib/json-glib.h>

G_BEGIN_DECLS

#define TPU_KSERVE_MAX_JSON (1 << 20)

/* Returns: (transfer full) (nullable): NULL unless @text is an object, within the limits */
JsonNode *tpu_kserve_json_parse (const gchar *text, gsize size);

/* These return (transfer none) (nullable). */
JsonNode *tpu_kserve_json_get (JsonNode *node, const gchar *key);
JsonNode *tpu_kserve_json_at (JsonNode *node, guint index);

/* Returns: (transfer none): "" for anything but a string */
const gchar *tpu_kserve_json_string (JsonNode *node);
gint64 tpu_kserve_json_integer (JsonNode *node, gint64 fallback);

/* FALSE unless @node lists at most TPU_MAX_RANK sizes, any of which may be free. */
gboolean tpu_kserve_json_shape (JsonNode *node, TpuShape *shape);

/* FALSE for a type that the runtime does not have, such as BYTES. */
gboolean tpu_kserve_json_type (JsonNode *node, TpuDataType *type);

const gchar *tpu_kserve_type_name (TpuDataType type);
guint tpu_kserve_type_size (TpuDataType type);

/* Appends "[1,3,-1]". */
void tpu_kserve_json_append_shape (GString *text, const TpuShape *shape);

G_END_DECLS
