/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Whether a device's output agrees with the CPU's. Correct devices round differently, and models
 * magnify that by very different amounts. So the tolerance has a part for the layer's type and the
 * precision, and a part for how far the CPU's own output moves when the input is nudged.
 * The man page has the rule, under self-test. */

#pragma once

#include "runtime/tpu-tensor.h"

G_BEGIN_DECLS

#define TPU_N_NUDGES 4

/* One output layer on the CPU, for one input. */
typedef struct {
  TpuTensor *exact;
  TpuTensor *nudged[TPU_N_NUDGES];
} TpuExpectation;

typedef struct {
  gdouble largest; /* the largest difference in one real value */
  gdouble share;   /* of the tolerance, in the channel that uses most; above 1 is a disagreement */
} TpuDifference;

/* @actual has the expected type. With @is_fp32 the device was asked for single precision; without,
 * it may compute in half. Both figures are infinite for another shape, or a NaN that is not due. */
TpuDifference tpu_agreement_measure (const TpuExpectation *expected, const TpuTensor *actual,
                                     gboolean is_fp32);

G_END_DECLS
