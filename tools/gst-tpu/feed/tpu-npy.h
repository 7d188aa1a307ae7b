/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The header of NumPy's .npy files, versions 1 to 3. Any bytes may be given. */

#pragma once

#include "runtime/tpu-layer.h"

G_BEGIN_DECLS

/* How much of a file tells the size of its header. */
#define TPU_NPY_PREFIX_SIZE 12

/* One more than a layer has, for the axis that counts tensors. */
#define TPU_NPY_MAX_RANK (TPU_MAX_RANK + 1)

typedef struct {
  TpuDataType type;
  gboolean swapped; /* not in this machine's byte order */
  gboolean fortran; /* the first axis runs fastest */
  guint rank;
  gint64 dims[TPU_NPY_MAX_RANK];
} TpuNpyArray;

gboolean tpu_npy_has_magic (gconstpointer data, gsize size);

/* Returns: where the values start, which is past TPU_NPY_PREFIX_SIZE; or 0 with @error set */
gsize tpu_npy_measure_header (gconstpointer data, gsize size, GError **error);

/* @data is the start of a file. The size of @array's values fits a gint64. */
gboolean tpu_npy_parse_header (gconstpointer data, gsize size, TpuNpyArray *array, GError **error);

guint64 tpu_npy_get_data_size (const TpuNpyArray *array);

/* Returns: (transfer full): "[2,3]" */
gchar *tpu_npy_shape_to_string (const TpuNpyArray *array);

/* Returns: (transfer full): a header of version 1 and at least @least_size bytes, for values in C
 * order and this machine's byte order. Its size does not depend on the first dimension. */
GString *tpu_npy_make_header (const TpuNpyArray *array, gsize least_size);

G_END_DECLS
