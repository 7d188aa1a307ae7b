/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Finds and loads the back ends: from each folder in $GST_TPU_BACKEND_PATH, then from beside this
 * library. Safe from any thread. */

#pragma once

#include "tpu-backend.h"

G_BEGIN_DECLS

/* Sends the log of the runtime and of each back end to @func instead of the terminal. Only the
 * first call counts. */
void tpu_modules_set_log_func (GLogFunc func);

/* Returns: (transfer none): each TpuBackend, by falling rank and then by name; all are loaded by
 * the first call */
const GPtrArray *tpu_modules_list (void);

/* Returns: (transfer none): a sentence for each module that did not load, each after a space */
const gchar *tpu_modules_get_problems (void);

/* Whether @text starts with one of @backend's schemes, in any case, and "://". */
gboolean tpu_backend_reads_address (const TpuBackend *backend, const gchar *text);

G_END_DECLS
