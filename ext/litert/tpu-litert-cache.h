/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Keeps XNNPACK's packed weights in the cache folder. It maps them from a copy in memory, which the
 * instances in a process share for as long as one of them keeps its TpuLiteRtCache. */

#pragma once

#include "tpu-host.h"

G_BEGIN_DECLS

typedef struct _TpuLiteRtCache TpuLiteRtCache;

/* Returns: (transfer full) (nullable): %NULL if @settings has no cache folder */
TpuLiteRtCache *tpu_litert_cache_new (const TpuLoadSettings *settings);

/* Adds the line to XNNPACK's @options that makes it read the entry, or build one. */
void tpu_litert_cache_append_option (TpuLiteRtCache *cache, GString *options);

/* To be called once the model is compiled. */
void tpu_litert_cache_save (TpuLiteRtCache *cache);

void tpu_litert_cache_free (TpuLiteRtCache *cache);

G_END_DECLS
