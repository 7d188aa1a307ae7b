/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A precedent remembers an open vision model for as long as a client uses it. Whoever opens the
 * same model with the same settings gets a twin, which has a queue of its own and shares all else.
 * So a further stream needs no trial run, no rewriting and no comparison. Safe from any thread. */

#pragma once

#include "store/tpu-trust.h"
#include "tpu-vision-model.h"

G_BEGIN_DECLS

/* Returns: (transfer full): a draft, which stands for opening @source as @config and @settings say.
 * With @only_reads, its model is unloaded once it is set, and twins have just the decoder. */
TpuPrecedent *tpu_precedent_new (const TpuSource *source, const TpuModelConfig *config,
                                 const TpuModelSettings *settings, gboolean only_reads);

/* Returns: (transfer full): a draft, which stands for making @from take pictures of @size */
TpuPrecedent *tpu_precedent_new_for_size (const TpuVisionModel *from, TpuSize size);

/**
 * tpu_precedent_follow:
 * @trust: (nullable): must find and read the same side files as the precedent's did
 *
 * Returns: (transfer full) (nullable): a twin of the model that was set for a draft like this one
 */
TpuVisionModel *tpu_precedent_follow (const TpuPrecedent *draft, TpuTrust *trust, guint priority);

/**
 * tpu_precedent_set:
 * @model: (transfer full) (nullable): what the work of @draft has made
 * @trust: (nullable): what has read its side files
 *
 * Lets others follow @draft. That is not done for a model without a decoder, nor for one on a
 * server or an accelerator, since what those told once may no longer hold.
 *
 * Returns: (transfer full) (nullable): what to use in the place of @model
 */
TpuVisionModel *tpu_precedent_set (TpuPrecedent *draft, TpuVisionModel *model,
                                   const TpuTrust *trust);

void tpu_precedent_unref (TpuPrecedent *precedent);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuPrecedent, tpu_precedent_unref)

G_END_DECLS
