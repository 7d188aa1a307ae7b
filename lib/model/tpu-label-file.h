/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Finds out which form a label file has, and reads it. */

#pragma once

#include "base/tpu-json-reader.h"
#include "store/tpu-trust.h"
#include "tpu-labels.h"

G_BEGIN_DECLS

/* Reads any form in docs/labels.md. Only a model's family tells a list of names from an alphabet,
 * so @alphabet (optional) gets tpu_alphabet_parse() of the file, even on failure. Returns:
 * (transfer full) (nullable) */
TpuLabels *tpu_labels_read (const TpuTrust *trust, const gchar *path, GPtrArray **alphabet,
                            GError **error);

/* As tpu_labels_read(), for the content of the file called @name. */
TpuLabels *tpu_labels_parse (const gchar *text, const gchar *name, GError **error);

/* As tpu_labels_read(), for a list or a map within a document. */
TpuLabels *tpu_labels_from_tree (JsonNode *node, const gchar *origin, GError **error);

G_END_DECLS
