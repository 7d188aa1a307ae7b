/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a check at load found out about a model, kept in the cache so that the next start need not
 * repeat it. Nothing is kept for a model that is verified or sealed. Safe from any thread. */

#pragma once

#include "tpu-vision-model.h"

G_BEGIN_DECLS

/* Returns: (transfer full): the part of a question that says how @model runs and is decoded */
gchar *tpu_verdict_describe_model (const TpuVisionModel *model);

/* An answer is particular to the model's bytes, the CPU, the wanted outputs and @question, which
 * must name all else that it depends on.
 * Returns: (transfer full) (nullable): where the answer is kept; NULL if it may not be */
gchar *tpu_verdict_make_path (const TpuSource *source, const TpuModelSettings *settings,
                              const gchar *question);

/* @path is nullable in both. Returns: (transfer full) (nullable): NULL if no answer is known */
gchar *tpu_verdict_recall (const gchar *path);
void tpu_verdict_keep (const gchar *path, const gchar *answer);

G_END_DECLS
