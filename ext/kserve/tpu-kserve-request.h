/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The JSON that goes before the tensors of an inference request. */

#pragma once

#include "tpu-kserve-metadata.h"

G_BEGIN_DECLS

/**
 * tpu_kserve_request_write:
 * @text: is replaced
 * @priority_levels: how many the server has, or 0 if that is not known
 * @timeout: how many microseconds the server may keep the request waiting, or 0 for its default
 */
void tpu_kserve_request_write (GString *text, const TpuKserveMetadata *metadata, const TpuRun *run,
                               guint priority_levels, gint64 timeout);

G_END_DECLS
