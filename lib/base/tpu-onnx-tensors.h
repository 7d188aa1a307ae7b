/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The ways from an ONNX model down to its tensors. Any bytes are safe to give. */

#pragma once

#include "tpu-onnx-schema.h"
#include "tpu-protobuf.h"

G_BEGIN_DECLS

/* How deep messages may nest, as in the protobuf library. A graph within a graph adds three. */
#define TPU_ONNX_MAX_NESTING 100

typedef enum {
  TPU_ONNX_MODEL,
  TPU_ONNX_GRAPH,
  TPU_ONNX_FUNCTION,
  TPU_ONNX_NODE,
  TPU_ONNX_ATTRIBUTE,
  TPU_ONNX_SPARSE,
  TPU_ONNX_TENSOR,
} TpuOnnxMessage;

/* Whether @field of a @parent is a tensor, or may hold some. @child gets what it is. */
gboolean tpu_onnx_leads_to_tensors (TpuOnnxMessage parent, const TpuProtoField *field,
                                    TpuOnnxMessage *child);

gboolean tpu_onnx_tensor_is_external (TpuProto tensor);

typedef struct {
  TpuProto external; /* a tensor that is stored in another file, if there is one */
  gboolean is_whole; /* every message on those ways can be read to its end */
  gboolean is_too_deep;
} TpuOnnxSurvey;

TpuOnnxSurvey tpu_onnx_survey (TpuProto model);

G_END_DECLS
