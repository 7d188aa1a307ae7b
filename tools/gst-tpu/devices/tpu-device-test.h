/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The self-test of one device: it runs the samples many times, holds the outputs to the CPU's, and
 * says what it finds in the report. */

#pragma once

#include "runtime/tpu-resolve.h"
#include "tpu-samples.h"

G_BEGIN_DECLS

/* What the tests of all devices share. */
typedef struct {
  const gchar *const *shapes; /* (nullable): as tpu-bindings.h reads them */
  guint n_runs;
  TpuVisionModel *reference; /* (nullable): the model on the CPU */

  /* The tests fill these in. */
  gint64 reference_time; /* the median, in nanoseconds */
  TpuSample samples[TPU_N_SAMPLES];
  gchar *digests[TPU_N_SAMPLES]; /* of the outputs, as they first came from any device */
} TpuTestBed;

/* Loads the model of @config as the reference, times it, and adds the figures to @json's open
 * object. */
gboolean tpu_test_bed_load_reference (TpuTestBed *bed, const TpuModelConfig *config, GString *json,
                                      GError **error);
void tpu_test_bed_clear (TpuTestBed *bed);

/* Tests @target, which @config opens, and adds the figures to @json's open object. With @is_fp32
 * the device was asked for single precision. */
gboolean tpu_device_test (TpuTestBed *bed, const TpuTarget *target, const TpuModelConfig *config,
                          gboolean is_fp32, GString *json, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TpuTestBed, tpu_test_bed_clear)

G_END_DECLS
