/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Makes a file ready to run, with the user's options and the cache. */

#pragma once

#include "tpu-litert-cache.h"
#include "tpu-litert-delegate.h"
#include "tpu-litert-device.h"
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

  TpuLiteRtDevice device;
  TpuLiteRtDelegate delegate;
  TpuLiteRtShare share; /* not counted on the CPU */
} TpuLiteRtProgram;

/**
 * tpu_litert_compile:
 * @program: zeroed but for its device and share, and never moved. Clear it whatever this returns.
 * @bytes: the model in @settings, or what tpu_tflite_add_sink() made of it
 * @sink: (nullable): for a file with that operator; it must outlive @program
 * @layouts: (out): those of the @n_outputs outputs, for the input shapes in the file
 */
gboolean tpu_litert_compile (TpuLiteRtProgram *program, const TpuLoadSettings *settings,
                             GBytes *bytes, TpuLiteRtSink *sink, LiteRtLayout *layouts,
                             guint n_outputs, GError **error);

/* To be called before an input of @program gets a new size. */
void tpu_litert_program_begin_resize (TpuLiteRtProgram *program);

/* Fails if @program is for a GPU or a delegate that left every operator to the CPU. */
gboolean tpu_litert_program_check_share (const TpuLiteRtProgram *program, const gchar *name,
                                         GError **error);

void tpu_litert_program_clear (TpuLiteRtProgram *program);

G_END_DECLS
