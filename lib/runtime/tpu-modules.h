/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Finds and loads the back ends: from each folder in $GST_TPU_BACKEND_PATH, then from beside this
 * library. Safe from any thread. */

#pragma once

#include "tpu-backend.h"

G_BEGIN_DECLS

/* Sends the log of the runtime and of each back end to @func instead of the terminal. Only the
 * first call counts, and only before any back end is loaded. */
void tpu_modules_set_log_func (GLogFunc func);

/* Returns: (transfer none): each TpuBackend, all loaded by the first call */
const GPtrArray *tpu_modules_list (void);

/* Returns: (transfer none): a sentence for each module that did not load, each after a space */
const gchar *tpu_modules_get_problems (void);

/* Returns: (transfer none) (nullable): the back end for @model, chosen by its content */
const TpuBackend *tpu_modules_find_for_model (GBytes *model, const gchar *name, GError **error);

/* Returns: (transfer none) (nullable): the back end for the operators around @model's package */
const TpuBackend *tpu_modules_find_host (GBytes *model, const gchar *name, GError **error);

G_END_DECLS
