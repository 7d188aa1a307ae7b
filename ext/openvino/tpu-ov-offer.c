/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Where OpenVINO is faster than a file's own runtime. This is a rule, and no race between the two,
 * so that a machine's load cannot change its results. A file's size stands for how much of its time
 * goes into dense convolutions, which is where OpenVINO gains. docs/performance.md has the
 * measurements, which are of x86 alone. */

#include "tpu-ov-offer.h"

#include "formats/ir/tpu-ir-file.h"
#include "formats/onnx/tpu-onnx-traits.h"
#include "formats/tflite/tpu-tflite-file.h"
#include "tpu-ov-devices.h"

#ifdef __x86_64__

#define LEAST_QUANTISED_ONNX (2 << 20)
#define LEAST_FLOAT_ONNX (8 << 20)
#define LEAST_FLOAT_ONNX_WITH_AVX512 (1 << 20)
/* XNNPACK is as fast in fp32, so only bf16 gains. */
#define LEAST_FLOAT_TFLITE (5 << 19)

static const gchar *const both[] = { "bf16", "fp32", NULL };
static const gchar *const fp32[] = { "fp32", NULL };
static const gchar *const bf16[] = { "bf16", NULL };

static const gchar *const *
offer_onnx (GBytes *model, gsize size)
{
  /* OpenVINO refuses ONNX Runtime's own operators for integers. A QDQ graph gains only if it stays
   * in integers, and one that is quantised as it runs gains anyway. */
  if (tpu_onnx_is_quantised (model))
    return size >= LEAST_QUANTISED_ONNX && !tpu_onnx_has_operator (model, "QLinear*") &&
                   (tpu_ov_cpu_has_int8 () || tpu_onnx_has_operator (model, "ConvInteger"))
               ? fp32
               : NULL;
  if (size < (__builtin_cpu_supports ("avx512f") ? LEAST_FLOAT_ONNX_WITH_AVX512 : LEAST_FLOAT_ONNX))
    return NULL;
  return tpu_ov_cpu_has_bf16 () ? both : fp32;
}

const gchar *const *
tpu_ov_offer (GBytes *model)
{
  gsize size = g_bytes_get_size (model);
  gboolean may_gain;
  TpuIrFile ir;

  if (tpu_ir_file_probe (model) > 0)
    may_gain = tpu_ir_file_read (&ir, model, "", NULL) && !ir.is_quantised;
  else if (tpu_tflite_file_probe (model) > 0)
    may_gain = size >= LEAST_FLOAT_TFLITE && !tpu_tflite_file_is_quantised (model);
  else
    return offer_onnx (model, size);
  return may_gain && tpu_ov_cpu_has_bf16 () ? bf16 : NULL;
}

#else

const gchar *const *
tpu_ov_offer (GBytes *model)
{
  return NULL;
}

#endif
