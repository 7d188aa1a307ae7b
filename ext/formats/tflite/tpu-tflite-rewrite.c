/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-tflite-rewrite.h"

#include "tpu-tflite-writer.h"

typedef struct {
  TpuTfliteWriter *writer;
  GArray *parts;      /* guint32: the tensors for the sink's input */
  guint32 flat_shape; /* the tensor [-1] */
} Sink;

/* Its shape is one element, until the operator that makes it says better. */
static guint32
add_tensor (TpuTfliteWriter *writer, guint type, guint32 buffer)
{
  TpuTfliteField shape = tpu_tflite_write_numbers (writer, (const guint32[]){ 1 }, 1);
  TpuTfliteField name = tpu_tflite_write_bytes (writer, TPU_TFLITE_SINK, strlen (TPU_TFLITE_SINK));

  return tpu_tflite_add_table (
      writer, writer->tensors,
      TPU_TFLITE_FIELDS ([TENSOR_SHAPE] = shape, [TENSOR_TYPE] = { FIELD_NUMBER, type },
                         [TENSOR_BUFFER] = { FIELD_NUMBER, buffer }, [TENSOR_NAME] = name));
}

/* Returns: the operator's output */
static guint32
add_operator (TpuTfliteWriter *writer, guint builtin, const guint32 *inputs, guint n_inputs,
              guint type)
{
  TpuTfliteField code[TPU_TFLITE_MAX_FIELDS] = {
    [CODE_OLD_BUILTIN] = { FIELD_NUMBER, MIN (builtin, G_MAXINT8) },
    [CODE_BUILTIN] = { FIELD_NUMBER, builtin },
  };
  TpuTfliteField op[TPU_TFLITE_MAX_FIELDS] = { 0 };
  guint32 output = add_tensor (writer, type, 0);

  if (builtin == OP_CUSTOM)
    code[CODE_CUSTOM] = tpu_tflite_write_bytes (writer, TPU_TFLITE_SINK, strlen (TPU_TFLITE_SINK));
  if (builtin == OP_SHAPE) {
    op[OPERATOR_OPTIONS_TYPE] = (TpuTfliteField){ FIELD_NUMBER, TFLITE_SHAPE_OPTIONS };
    op[OPERATOR_OPTIONS] = (TpuTfliteField){
      FIELD_LINK, tpu_tflite_write_table (writer, TPU_TFLITE_FIELDS ({ FIELD_NUMBER, type }))
    };
  }
  op[OPERATOR_CODE] =
      (TpuTfliteField){ FIELD_NUMBER, tpu_tflite_add_table (writer, writer->codes, code) };
  op[OPERATOR_INPUTS] = tpu_tflite_write_numbers (writer, inputs, n_inputs);
  op[OPERATOR_OUTPUTS] = tpu_tflite_write_numbers (writer, &output, 1);
  tpu_tflite_add_table (writer, writer->operators, op);
  return output;
}

static void
add_part (Sink *sink, guint32 tensor)
{
  TpuTfliteWriter *writer = sink->writer;
  guint32 reshape[] = { add_operator (writer, OP_BITCAST, &tensor, 1, TFLITE_UINT8),
                        sink->flat_shape };
  guint32 part = add_operator (writer, OP_RESHAPE, reshape, G_N_ELEMENTS (reshape), TFLITE_UINT8);

  g_array_append_val (sink->parts, part);
}

static void
add_sink (TpuTfliteWriter *writer, gpointer unused)
{
  TpuFlatVector outputs = tpu_flat_vector (writer->subgraph, SUBGRAPH_OUTPUTS, 4);
  g_autoptr (GArray) parts = g_array_new (FALSE, FALSE, sizeof (guint32));
  Sink sink = { writer, parts, 0 };
  TpuTfliteField minus_one = tpu_tflite_write_bytes (writer, "\xff\xff\xff\xff", 4);

  sink.flat_shape =
      add_tensor (writer, TFLITE_INT32,
                  tpu_tflite_add_table (writer, writer->buffers,
                                        TPU_TFLITE_FIELDS ([BUFFER_DATA] = minus_one)));

  for (guint i = 0; i < outputs.length; i++) {
    guint32 output = tpu_flat_uint_at (outputs, i, 0);

    add_part (&sink, add_operator (writer, OP_RANK, &output, 1, TFLITE_INT32));
    add_part (&sink, add_operator (writer, OP_SHAPE, &output, 1, TFLITE_INT32));
    add_part (&sink, output);
  }

  guint32 packed = add_operator (writer, OP_CONCATENATION, (const guint32 *) parts->data,
                                 parts->len, TFLITE_UINT8);
  guint32 output = add_operator (writer, OP_CUSTOM, &packed, 1, TFLITE_UINT8);

  /* The signatures name the former outputs. */
  writer->outputs = tpu_tflite_write_numbers (writer, &output, 1);
  writer->signatures = (TpuTfliteField){ FIELD_ABSENT, 0 };
}

GBytes *
tpu_tflite_add_sink (GBytes *bytes, const gchar *name, GError **error)
{
  GBytes *file = tpu_tflite_edit (bytes, add_sink, NULL);

  if (!file)
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' has outputs of varying size, and keeps a custom operator's options outside "
                 "its FlatBuffer. Export it without buffer offsets, or with fixed sizes.",
                 name);
  return file;
}

/* Returns: a list of one new table */
static TpuTfliteField
write_list_of_one (TpuTfliteWriter *writer, const TpuTfliteField fields[TPU_TFLITE_MAX_FIELDS])
{
  g_autoptr (GArray) list = g_array_new (FALSE, FALSE, sizeof (TpuTflitePlace));

  tpu_tflite_add_table (writer, list, fields);
  return tpu_tflite_write_links (writer, list);
}

GBytes *
tpu_tflite_declare_only (TpuTfliteOperator op)
{
  TpuTfliteWriter writer = { .room = g_byte_array_new () };
  TpuTfliteField none = tpu_tflite_write_numbers (&writer, NULL, 0);
  TpuTfliteField root[TPU_TFLITE_MAX_FIELDS] = { [MODEL_VERSION] = { FIELD_NUMBER,
                                                                     TFLITE_SCHEMA_VERSION } };

  root[MODEL_CODES] = write_list_of_one (
      &writer, TPU_TFLITE_FIELDS ([CODE_OLD_BUILTIN] = { FIELD_NUMBER, MIN (op.code, G_MAXINT8) },
                                  [CODE_VERSION] = { FIELD_NUMBER, op.version },
                                  [CODE_BUILTIN] = { FIELD_NUMBER, op.code }));
  root[MODEL_SUBGRAPHS] = write_list_of_one (
      &writer, TPU_TFLITE_FIELDS ([SUBGRAPH_TENSORS] = none, [SUBGRAPH_INPUTS] = none,
                                  [SUBGRAPH_OUTPUTS] = none, [SUBGRAPH_OPERATORS] = none));
  root[MODEL_BUFFERS] = write_list_of_one (&writer, TPU_TFLITE_FIELDS ([BUFFER_DATA] = none));
  return g_byte_array_free_to_bytes (tpu_tflite_finish (&writer, root));
}
