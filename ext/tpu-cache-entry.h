/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A back end's file in the cache folder, kept as base/tpu-cache.h describes.
 *
 * The file is never mapped, and no inference library is given it, since anyone may overwrite it at
 * any time. What is checked and used is a copy in memory. */

#pragma once

#include "tpu-host.h"

G_BEGIN_DECLS

typedef struct _TpuCacheEntry TpuCacheEntry;

/**
 * tpu_cache_entry_new:
 * @library: any address in the inference library
 * @extension: ends the file's name
 *
 * The entry is particular to the model's content, the options, the library's file and the CPU.
 *
 * Returns: (transfer full) (nullable): %NULL if @settings has no cache folder
 */
TpuCacheEntry *tpu_cache_entry_new (const TpuLoadSettings *settings, gconstpointer library,
                                    const gchar *extension);

/* Returns: (transfer none) */
const gchar *tpu_cache_entry_get_path (const TpuCacheEntry *entry);

/* Returns: (transfer full) (nullable): the content, unless the entry is absent or damaged */
GBytes *tpu_cache_entry_read (TpuCacheEntry *entry);

/* Returns: (transfer none) (nullable): the path of an empty file in memory, for the new content.
 * XNNPACK aborts if a write fails, as on a full disk. */
const gchar *tpu_cache_entry_begin (TpuCacheEntry *entry);

/* Makes a copy of that file the entry. Does nothing unless tpu_cache_entry_begin() succeeded. */
void tpu_cache_entry_commit (TpuCacheEntry *entry);

void tpu_cache_entry_free (TpuCacheEntry *entry);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuCacheEntry, tpu_cache_entry_free)

G_END_DECLS
