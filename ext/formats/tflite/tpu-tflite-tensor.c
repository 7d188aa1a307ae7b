/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-tflite-tensor.h"

static const guint type_codes[] = {
  [TPU_TYPE_FLOAT32] = TFLITE_FLOAT32, [TPU_TYPE_FLOAT16] = TFLITE_FLOAT16,
  [TPU_TYPE_FLOAT64] = TFLITE_FLOAT64, [TPU_TYPE_UINT8] = TFLITE_UINT8,
  [TPU_TYPE_INT8] = TFLITE_INT8,       [TPU_TYPE_UINT16] = TFLITE_UINT16,
  [TPU_TYPE_INT16] = TFLITE_INT16,     [TPU_TYPE_UINT32] = TFLITE_UINT32,
  [TPU_TYPE_INT32] = TFLITE_INT32,     [TPU_TYPE_UINT64] = TFLITE_UINT64,
  [TPU_TYPE_INT64] = TFLITE_INT64,     [TPU_TYPE_BOOL] = TFLITE_BOOL,
};

gboolean
tpu_tflite_read_shape (TpuFlatTable tensor, guint field, TpuShape *shape)
{
  TpuFlatVector dims = tpu_flat_vector (tensor, field, 4);

  *shape = (TpuShape){ .rank = MIN (dims.length, TPU_MAX_RANK) };
  for (guint i = 0; i < shape->rank; i++)
    shape->dims[i] = (gint32) tpu_flat_uint_at (dims, i, 0);
  return dims.length <= TPU_MAX_RANK;
}

gboolean
tpu_tflite_read_type (TpuFlatTable tensor, TpuDataType *type)
{
  for (guint i = 0; i < G_N_ELEMENTS (type_codes); i++) {
    if (type_codes[i] == tpu_flat_uint (tensor, TENSOR_TYPE, 1, 0)) {
      *type = i;
      return TRUE;
    }
  }
  return FALSE;
}

gboolean
tpu_tflite_get_size (TpuDataType type, const TpuShape *shape, gsize *size)
{
  *size = tpu_data_type_size (type);
  for (guint i = 0; i < shape->rank; i++) {
    if (shape->dims[i] < 0 || !g_size_checked_mul (size, *size, shape->dims[i]))
      return FALSE;
  }
  return *size <= G_MAXINT32;
}
