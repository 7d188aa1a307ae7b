/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Writes TensorFlow Lite files. Offsets in a FlatBuffer only point forward, so new tables are put
 * in front of the old file and share all that does not change. */

#pragma once

#include "tpu-tflite-tensor.h"

G_BEGIN_DECLS

#define TPU_TFLITE_MAX_FIELDS 9

/* A place in the new file, counted from the start of the old one. */
typedef gint64 TpuTflitePlace;

typedef struct {
  enum {
    FIELD_ABSENT,
    FIELD_NUMBER,
    FIELD_LINK
  } kind;
  gint64 value;
} TpuTfliteField;

#define TPU_TFLITE_FIELDS(...) ((const TpuTfliteField[TPU_TFLITE_MAX_FIELDS]){ __VA_ARGS__ })

typedef struct {
  GByteArray *room;      /* the front fills it from the end */
  gsize length;          /* of the front */
  TpuFlatTable subgraph; /* the first, as it was */

  /* These start as the file has them. */
  GArray *codes, *buffers, *tensors, *operators; /* the place of each table */
  TpuTfliteField outputs, signatures;
} TpuTfliteWriter;

/* Is called twice, and must write the same each time. */
typedef void (*TpuTfliteEdit) (TpuTfliteWriter *writer, gpointer data);

/* Changes the first subgraph of @bytes, which tpu_tflite_check() has accepted.
 * Returns: (transfer full) (nullable): the new file, or NULL if a custom operator has its options
 * outside the FlatBuffer */
GBytes *tpu_tflite_edit (GBytes *bytes, TpuTfliteEdit edit, gpointer data);

TpuTflitePlace tpu_tflite_write_table (TpuTfliteWriter *writer,
                                       const TpuTfliteField fields[TPU_TFLITE_MAX_FIELDS]);

/* Returns: the new table's index in @list */
guint32 tpu_tflite_add_table (TpuTfliteWriter *writer, GArray *list,
                              const TpuTfliteField fields[TPU_TFLITE_MAX_FIELDS]);

/* These write a vector, and return the link to it. */
TpuTfliteField tpu_tflite_write_numbers (TpuTfliteWriter *writer, const guint32 *numbers,
                                         guint count);
TpuTfliteField tpu_tflite_write_bytes (TpuTfliteWriter *writer, const gchar *data, guint size);
TpuTfliteField tpu_tflite_write_links (TpuTfliteWriter *writer, const GArray *places);

/* Returns: a link to what @field of the old @table links to */
TpuTfliteField tpu_tflite_keep_field (TpuFlatTable table, guint field);

/* Writes the table @root and the header. Returns: (transfer full): the front */
GByteArray *tpu_tflite_finish (TpuTfliteWriter *writer,
                               const TpuTfliteField root[TPU_TFLITE_MAX_FIELDS]);

G_END_DECLS
