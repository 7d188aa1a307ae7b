/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Finds what a model and the files beside it state, and reads each source in turn. */

#pragma once

#include "runtime/tpu-backend.h"
#include "store/tpu-trust.h"
#include "tpu-facts.h"

G_BEGIN_DECLS

/**
 * tpu_facts_gather:
 * @trust: (nullable): checks the side files as it checked the model
 * @path: (nullable): of the model; NULL if it is not a file
 * @description: (nullable): a path; by default the one beside the model, if there is one
 *
 * A description beats a .modelinfo file, which beats the model's metadata. Hugging Face's files
 * count only for a model that has no metadata.
 *
 * Returns: (transfer full) (nullable)
 */
TpuFacts *tpu_facts_gather (const TpuTrust *trust, const gchar *path, GBytes *model,
                            const TpuSignature *signature, const gchar *description,
                            GError **error);

/* Returns: (transfer full) (nullable): MODEL.onnx@suffix or MODEL@suffix, whichever exists first */
gchar *tpu_facts_find_beside (const TpuTrust *trust, const gchar *model_path, const gchar *suffix);

G_END_DECLS
