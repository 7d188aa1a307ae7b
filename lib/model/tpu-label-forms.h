/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What the readers of each form of label file share. Their errors name no file. */

#pragma once

#include "base/tpu-json-reader.h"
#include "tpu-labels.h"

G_BEGIN_DECLS

/* @origin: (transfer full). Returns: (transfer full): labels without any name */
TpuLabels *tpu_labels_new (gchar *origin);

/* Names row or id @id in @names. An empty name, or one such as "n/a", leaves a gap. */
gboolean tpu_labels_set (GPtrArray *names, guint id, const gchar *name, GError **error);

/* Returns: a rank above 0 if @key is a usual heading for names; the best has the highest */
guint tpu_label_rank_name_key (const gchar *key);
gboolean tpu_label_is_id_key (const gchar *key);

/* Lines and tables. @spreadsheet: the file's name says that it is CSV. */
gboolean tpu_labels_add_lines (TpuLabels *labels, const gchar *text, gboolean spreadsheet,
                               GError **error);
gboolean tpu_labels_add_pbtxt (TpuLabels *labels, const gchar *text, GError **error);
gboolean tpu_labels_add_tree (TpuLabels *labels, JsonNode *node, GError **error);

G_END_DECLS
