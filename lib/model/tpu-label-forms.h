/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What the readers of each form of label file share. Their errors name no file. */

#pragma once

#include "tpu-labels.h"

G_BEGIN_DECLS

/* The fields of a table's row, of a JSON object or of a label map's item. Starts as zeroes. */
typedef struct {
  gchar *id, *name;
  gchar *number; /* under a key such as "label", which people use for both ids and names */
  guint rank;    /* of the name's key */
} TpuLabelEntry;

/* Returns: a rank above 0 if @key is a usual heading for names; the best has the highest */
guint tpu_label_rank_key (const gchar *key);
void tpu_label_entry_offer (TpuLabelEntry *entry, const gchar *key, const gchar *value);

/* Adds the entry at @position in its list, and clears @entry. All must have an id, or none. */
gboolean tpu_labels_add (TpuLabels *labels, guint position, TpuLabelEntry *entry, GError **error);

/* Reads lines and tables. @is_csv: as the file's name says. */
gboolean tpu_labels_add_lines (TpuLabels *labels, const gchar *text, gboolean is_csv,
                               GError **error);

G_END_DECLS
