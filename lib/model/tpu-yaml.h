/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* YAML and Python literals, read into the same tree as JSON and within the same limits. Their
 * scalars become strings, whatever they spell, and the tree's getters read those too. */

#pragma once

#include "base/tpu-json-reader.h"

G_BEGIN_DECLS

/* The error says where the fault is, but names no file. Returns: (transfer full) (nullable) */
JsonNode *tpu_tree_from_yaml (const gchar *text, GError **error);
JsonNode *tpu_tree_from_python (const gchar *text, GError **error);

G_END_DECLS
