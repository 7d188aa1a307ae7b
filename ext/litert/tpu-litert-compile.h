/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Makes a file ready to run, with the user's options and the cache. */

#pragma once

#include "tpu-litert-cache.h"
#include "tpu-litert-package.h"
#include "tpu-litert-sink.h"

G_BEGIN_DECLS

typedef struct {
  GBytes *bytes;
  LiteRtModel *model;
  LiteRtOptions *options;
  LiteRtCompiled *compiled;
  TpuLiteRtCache *cache;
  TpuLiteRtPackage package;
} TpuLiteRtProgram;

/**
 * tpu_litert_compile:
 * @program: zeroed, and never moved. Clear it whatever this returns.
 * @bytes: the model in @settings, or what tpu_tflite_add_sink() made of it
 * @sink: (nullable): for a file with that operator; it must outlive @program
 * @layouts: (out): those of the @n_outputs outputs, for the input shapes in the file
 */
gboolean tpu_litert_compile (TpuLiteRtProgram *program, const TpuLoadSettings *settings,
                             GBytes *bytes, TpuLiteRtSink *sink, LiteRtLayout *layouts,
                             guint n_outputs, GError **error);

void tpu_litert_program_clear (TpuLiteRtProgram *program);

G_END_DECLS
