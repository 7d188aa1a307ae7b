/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Which engine may run a model faster than the one that its settings resolve to. The answer depends
 * on the model's content, the CPU and the settings, and never on a timing. Safe from any thread. */

#pragma once

#include "runtime/tpu-model.h"

G_BEGIN_DECLS

/* The strings are interned. */
typedef struct {
  const gchar *backend, *options; /* for TpuModelSettings */
  const gchar *versions;          /* of all the libraries that could run the model */
  /* The settings name this engine. So it runs unless it is shown to be wrong, which is an error. */
  gboolean is_demanded;
} TpuEngine;

/* Returns: (transfer full): each TpuEngine to check against the file's own runtime, the fastest
 * first */
GArray *tpu_engine_list_checked (const TpuSource *source, const TpuModelSettings *settings);

/* Returns: (nullable): the back end for @settings: theirs, unless they leave it open and ask for a
 * precision that only one has */
const gchar *tpu_engine_get_backend (const TpuSource *source, const TpuModelSettings *settings);

G_END_DECLS
