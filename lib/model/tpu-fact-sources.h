/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The readers behind tpu_facts_gather(). Each overwrites only what its source states. Damage within
 * a model is a warning, since the user cannot mend it; damage in a side file is an error. */

#pragma once

#include "store/tpu-trust.h"
#include "tpu-facts.h"

G_BEGIN_DECLS

/* Returns: whether @model has such metadata */
gboolean tpu_facts_read_tflite (TpuFacts *facts, GBytes *model);
gboolean tpu_facts_read_ultralytics (TpuFacts *facts, GBytes *model, GHashTable *properties);

/* The same metadata, as the file at @path in a folder that the exporter made. */
gboolean tpu_facts_read_ultralytics_file (TpuFacts *facts, const TpuTrust *trust, const gchar *path,
                                          GError **error);
gboolean tpu_facts_read_hugging_face (TpuFacts *facts, const TpuTrust *trust,
                                      const gchar *model_path, GError **error);
gboolean tpu_facts_read_modelinfo (TpuFacts *facts, const TpuTrust *trust, const gchar *path,
                                   const TpuSignature *signature, GError **error);
gboolean tpu_facts_read_description (TpuFacts *facts, const TpuTrust *trust, const gchar *path,
                                     GError **error);

/* Returns: FALSE, changing nothing, unless all are finite and no deviation is 0 */
gboolean tpu_facts_set_normalisation (TpuFacts *facts, const gdouble mean[3], const gdouble std[3]);

/* Takes @labels. If it is NULL, warns of any @cause instead. */
void tpu_facts_take_labels (TpuFacts *facts, TpuLabels *labels, const GError *cause);

/* Replaces the string in @field by a copy of @text, made valid UTF-8. */
void tpu_facts_set_text (gchar **field, const gchar *text);

void tpu_facts_warn (TpuFacts *facts, const gchar *format, ...) G_GNUC_PRINTF (2, 3);

/* Returns: (transfer full) (nullable): the key file at @path */
GKeyFile *tpu_facts_load_key_file (const TpuTrust *trust, const gchar *path, const gchar *what,
                                   GError **error);

G_END_DECLS
