/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a check at load found out about a model, kept in the cache so that the next start need not
 * repeat it. Nothing is kept for a model that is verified or sealed. Safe from any thread. */

#pragma once

#include "runtime/tpu-model.h"

G_BEGIN_DECLS

/* An answer is particular to the model's bytes, the CPU, the wanted outputs and @question, which
 * must name all else that it depends on. Returns: (transfer full) (nullable): NULL if unknown */
gchar *tpu_verdict_recall (const TpuSource *source, const TpuModelSettings *settings,
                           const gchar *question);
void tpu_verdict_keep (const TpuSource *source, const TpuModelSettings *settings,
                       const gchar *question, const gchar *answer);

/* For an answer that is no text. Returns: (transfer full) (nullable): NULL if nothing is kept */
gchar *tpu_verdict_make_path (const TpuSource *source, const TpuModelSettings *settings,
                              const gchar *question);

G_END_DECLS
