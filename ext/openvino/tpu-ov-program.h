/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A model, compiled for a device. Each instance has its own, since the requests of one compiled
 * model would run in turn. */

#pragma once

#include "tpu-ov-source.h"

G_BEGIN_DECLS

typedef struct {
  TpuOvSource source;
  GBytes *blob; /* (nullable): from the cache. A model that is imported points into it. */
  OvCore *core;
  OvCompiled *compiled;
  GArray *inputs, *outputs; /* TpuLayer */
  const gchar *precision;   /* (nullable): see TpuBackend.get_precision */
} TpuOvProgram;

/* Fills @program, which starts as zeros and must be cleared even after a failure. */
gboolean tpu_ov_program_init (TpuOvProgram *program, const TpuLoadSettings *settings,
                              GError **error);
void tpu_ov_program_clear (TpuOvProgram *program);

G_END_DECLS
