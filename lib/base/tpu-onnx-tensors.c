/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-onnx-tensors.h"

/* Every way from a model down to a tensor. */
static const struct {
  TpuOnnxMessage parent;
  guint field;
  TpuOnnxMessage child;
} nesting[] = {
  { TPU_ONNX_MODEL, ONNX_MODEL_GRAPH, TPU_ONNX_GRAPH },
  { TPU_ONNX_MODEL, ONNX_MODEL_FUNCTION, TPU_ONNX_FUNCTION },
  { TPU_ONNX_GRAPH, ONNX_GRAPH_NODE, TPU_ONNX_NODE },
  { TPU_ONNX_GRAPH, ONNX_GRAPH_INITIALIZER, TPU_ONNX_TENSOR },
  { TPU_ONNX_GRAPH, ONNX_GRAPH_SPARSE_INITIALIZER, TPU_ONNX_SPARSE },
  { TPU_ONNX_FUNCTION, ONNX_FUNCTION_NODE, TPU_ONNX_NODE },
  { TPU_ONNX_FUNCTION, ONNX_FUNCTION_ATTRIBUTE, TPU_ONNX_ATTRIBUTE },
  { TPU_ONNX_NODE, ONNX_NODE_ATTRIBUTE, TPU_ONNX_ATTRIBUTE },
  { TPU_ONNX_ATTRIBUTE, ONNX_ATTRIBUTE_TENSOR, TPU_ONNX_TENSOR },
  { TPU_ONNX_ATTRIBUTE, ONNX_ATTRIBUTE_TENSORS, TPU_ONNX_TENSOR },
  { TPU_ONNX_ATTRIBUTE, ONNX_ATTRIBUTE_GRAPH, TPU_ONNX_GRAPH },
  { TPU_ONNX_ATTRIBUTE, ONNX_ATTRIBUTE_GRAPHS, TPU_ONNX_GRAPH },
  { TPU_ONNX_ATTRIBUTE, ONNX_ATTRIBUTE_SPARSE, TPU_ONNX_SPARSE },
  { TPU_ONNX_ATTRIBUTE, ONNX_ATTRIBUTE_SPARSES, TPU_ONNX_SPARSE },
  { TPU_ONNX_SPARSE, ONNX_SPARSE_VALUES, TPU_ONNX_TENSOR },
  { TPU_ONNX_SPARSE, ONNX_SPARSE_INDICES, TPU_ONNX_TENSOR },
};

gboolean
tpu_onnx_leads_to_tensors (TpuOnnxMessage parent, const TpuProtoField *field, TpuOnnxMessage *child)
{
  for (guint i = 0; field->delimited && i < G_N_ELEMENTS (nesting); i++) {
    if (nesting[i].parent == parent && nesting[i].field == field->number) {
      *child = nesting[i].child;
      return TRUE;
    }
  }
  return FALSE;
}

gboolean
tpu_onnx_tensor_is_external (TpuProto tensor)
{
  TpuProtoField field;

  /* A field may come several times, so the first is not enough. */
  while (tpu_proto_take_field (&tensor, &field)) {
    if (field.number == ONNX_TENSOR_LOCATION && field.value != 0)
      return TRUE;
  }
  return FALSE;
}

/* Returns: FALSE if @message cannot be read to its end */
static gboolean
walk (TpuProto message, TpuOnnxMessage kind, guint depth, TpuOnnxSurvey *survey)
{
  TpuOnnxMessage child;
  TpuProtoField field;

  if ((survey->is_too_deep = depth > TPU_ONNX_MAX_NESTING))
    return FALSE;
  if (kind == TPU_ONNX_TENSOR && tpu_onnx_tensor_is_external (message))
    survey->external = message;
  while (tpu_proto_take_field (&message, &field)) {
    if (tpu_onnx_leads_to_tensors (kind, &field, &child) &&
        !walk (field.bytes, child, depth + 1, survey))
      return FALSE;
  }
  return message.size == 0;
}

TpuOnnxSurvey
tpu_onnx_survey (TpuProto model)
{
  TpuOnnxSurvey survey = { 0 };

  survey.is_whole = walk (model, TPU_ONNX_MODEL, 0, &survey);
  return survey;
}
