/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Offsets in a FlatBuffer only point forward, so new tables are put in front of the old file and
 * share all that does not change. */

#include "tpu-tflite-rewrite.h"

#include "tpu-tflite-tensor.h"

#define MAX_FIELDS 8
#define SLOT_SIZE 8 /* of every field: a narrower one is read from its little end */

/* A place in the new file, counted from the start of the old one. */
typedef gint64 Place;

typedef struct {
  enum {
    ABSENT,
    NUMBER,
    LINK
  } kind;
  gint64 value;
} Field;

#define FIELDS(...) ((const Field[MAX_FIELDS]){ __VA_ARGS__ })

typedef struct {
  GByteArray *room;                              /* the front fills it from the end */
  gsize length;                                  /* of the front */
  GArray *codes, *buffers, *tensors, *operators; /* the Place of each */
  GArray *parts;                                 /* guint32: the tensors for the sink's input */
  guint32 flat_shape;                            /* the tensor [-1] */
} Writer;

/* Returns: @size zeroed bytes at the front, aligned to @alignment once @skew are past */
static guint8 *
prepend (Writer *writer, gsize size, gsize alignment, gsize skew)
{
  GByteArray *room = writer->room;
  gsize old = writer->length, capacity = room->len;
  gsize added = size + (skew - old - size) % alignment;

  writer->length += added;
  if (writer->length > capacity) {
    g_byte_array_set_size (room, 2 * writer->length);
    memmove (room->data + room->len - old, room->data + capacity - old, old);
  }
  return memset (room->data + room->len - writer->length, 0, added);
}

static Place
get_front (const Writer *writer)
{
  return -(Place) writer->length;
}

static void
store (guint8 *at, guint64 value, gsize width)
{
  value = GUINT64_TO_LE (value);
  memcpy (at, &value, width);
}

static Place
write_table (Writer *writer, const Field fields[MAX_FIELDS])
{
  const gsize table_size = SLOT_SIZE * (1 + MAX_FIELDS), vtable_size = 4 + 2 * MAX_FIELDS;
  guint8 *vtable = prepend (writer, vtable_size + table_size, SLOT_SIZE, vtable_size);
  guint8 *table = vtable + vtable_size;
  Place place = get_front (writer) + (Place) vtable_size;

  store (vtable, vtable_size, 2);
  store (vtable + 2, table_size, 2);
  store (table, vtable_size, 4);
  for (guint i = 0; i < MAX_FIELDS; i++) {
    guint slot = SLOT_SIZE * (1 + i);

    store (vtable + 4 + 2 * i, fields[i].kind == ABSENT ? 0 : slot, 2);
    store (table + slot, fields[i].value - (fields[i].kind == LINK ? place + slot : 0), SLOT_SIZE);
  }
  return place;
}

static Field
write_numbers (Writer *writer, const guint32 *numbers, guint count)
{
  guint8 *vector = prepend (writer, 4 + 4 * count, 4, 0);

  store (vector, count, 4);
  for (guint i = 0; i < count; i++)
    store (vector + 4 + 4 * i, numbers[i], 4);
  return (Field){ LINK, get_front (writer) };
}

static Field
write_bytes (Writer *writer, const gchar *data, guint size)
{
  guint8 *vector = prepend (writer, 4 + size + 1, 16, 4);

  store (vector, size, 4);
  memcpy (vector + 4, data, size);
  return (Field){ LINK, get_front (writer) };
}

static Field
write_links (Writer *writer, const GArray *places)
{
  guint8 *vector = prepend (writer, 4 + 4 * places->len, 4, 0);

  store (vector, places->len, 4);
  for (guint i = 0; i < places->len; i++)
    store (vector + 4 + 4 * i, g_array_index (places, Place, i) - get_front (writer) - 4 - 4 * i,
           4);
  return (Field){ LINK, get_front (writer) };
}

/* Writes the table @root and the header. Returns: (transfer full): the front */
static GByteArray *
finish (Writer *writer, const Field root[MAX_FIELDS])
{
  Place place = write_table (writer, root);
  guint8 *header = prepend (writer, 8, TPU_TENSOR_ALIGN, 0);

  store (header, place - get_front (writer), 4);
  memcpy (header + 4, TFLITE_IDENTIFIER, 4); /* NOLINT(bugprone-not-null-terminated-result) */
  return g_byte_array_remove_range (writer->room, 0, writer->room->len - writer->length);
}

static Field
keep_field (TpuFlatTable table, guint field)
{
  TpuFlatTable target = tpu_flat_table (table, field);

  return (Field){ target.data ? LINK : ABSENT, (Place) target.at };
}

static GArray *
keep_tables (TpuFlatTable table, guint field)
{
  TpuFlatVector vector = tpu_flat_vector (table, field, 4);
  GArray *places = g_array_sized_new (FALSE, FALSE, sizeof (Place), vector.length);

  for (guint i = 0; i < vector.length; i++) {
    Place place = (Place) tpu_flat_table_at (vector, i).at;
    g_array_append_val (places, place);
  }
  return places;
}

/* Returns: the new table's index in @list */
static guint32
add_table (Writer *writer, GArray *list, const Field fields[MAX_FIELDS])
{
  Place place = write_table (writer, fields);

  g_array_append_val (list, place);
  return list->len - 1;
}

/* Its shape is one element, until the operator that makes it says better. */
static guint32
add_tensor (Writer *writer, guint type, guint32 buffer)
{
  Field shape = write_numbers (writer, (const guint32[]){ 1 }, 1);
  Field name = write_bytes (writer, TPU_TFLITE_SINK, strlen (TPU_TFLITE_SINK));

  return add_table (writer, writer->tensors,
                    FIELDS ([TENSOR_SHAPE] = shape, [TENSOR_TYPE] = { NUMBER, type },
                            [TENSOR_BUFFER] = { NUMBER, buffer }, [TENSOR_NAME] = name));
}

/* Returns: the operator's output */
static guint32
add_operator (Writer *writer, guint builtin, const guint32 *inputs, guint n_inputs, guint type)
{
  Field code[MAX_FIELDS] = {
    [CODE_OLD_BUILTIN] = { NUMBER, MIN (builtin, G_MAXINT8) },
    [CODE_BUILTIN] = { NUMBER, builtin },
  };
  Field op[MAX_FIELDS] = { 0 };
  guint32 output = add_tensor (writer, type, 0);

  if (builtin == OP_CUSTOM)
    code[CODE_CUSTOM] = write_bytes (writer, TPU_TFLITE_SINK, strlen (TPU_TFLITE_SINK));
  if (builtin == OP_SHAPE) {
    op[OPERATOR_OPTIONS_TYPE] = (Field){ NUMBER, TFLITE_SHAPE_OPTIONS };
    op[OPERATOR_OPTIONS] = (Field){ LINK, write_table (writer, FIELDS ({ NUMBER, type })) };
  }
  op[OPERATOR_CODE] = (Field){ NUMBER, add_table (writer, writer->codes, code) };
  op[OPERATOR_INPUTS] = write_numbers (writer, inputs, n_inputs);
  op[OPERATOR_OUTPUTS] = write_numbers (writer, &output, 1);
  add_table (writer, writer->operators, op);
  return output;
}

static void
add_part (Writer *writer, guint32 tensor)
{
  guint32 reshape[] = { add_operator (writer, OP_BITCAST, &tensor, 1, TFLITE_UINT8),
                        writer->flat_shape };
  guint32 part = add_operator (writer, OP_RESHAPE, reshape, G_N_ELEMENTS (reshape), TFLITE_UINT8);

  g_array_append_val (writer->parts, part);
}

/* Returns: the sink's output */
static guint32
add_sink (Writer *writer, TpuFlatVector outputs)
{
  Field minus_one = write_bytes (writer, "\xff\xff\xff\xff", 4);

  writer->flat_shape =
      add_tensor (writer, TFLITE_INT32,
                  add_table (writer, writer->buffers, FIELDS ([BUFFER_DATA] = minus_one)));

  for (guint i = 0; i < outputs.length; i++) {
    guint32 output = tpu_flat_uint_at (outputs, i, 0);

    add_part (writer, add_operator (writer, OP_RANK, &output, 1, TFLITE_INT32));
    add_part (writer, add_operator (writer, OP_SHAPE, &output, 1, TFLITE_INT32));
    add_part (writer, output);
  }

  guint32 packed = add_operator (writer, OP_CONCATENATION, (const guint32 *) writer->parts->data,
                                 writer->parts->len, TFLITE_UINT8);
  return add_operator (writer, OP_CUSTOM, &packed, 1, TFLITE_UINT8);
}

/* Weights may follow the FlatBuffer, at offsets from the start of the file. */
static void
shift_buffers (Writer *writer, TpuFlatVector buffers, gsize shift)
{
  for (guint i = 0; i < buffers.length; i++) {
    TpuFlatTable buffer = tpu_flat_table_at (buffers, i);
    Field offset = { NUMBER, (gint64) tpu_flat_uint (buffer, BUFFER_OFFSET, 8, 0) };
    Field size = { NUMBER, (gint64) tpu_flat_uint (buffer, BUFFER_SIZE, 8, 0) };

    if (offset.value > 1) {
      offset.value += (gint64) shift;
      g_array_index (writer->buffers, Place, i) =
          write_table (writer, FIELDS ([BUFFER_OFFSET] = offset, [BUFFER_SIZE] = size));
    }
  }
}

/* Returns: (transfer full): what goes before the old file, given that it is @size bytes long */
static GByteArray *
write_front (TpuFlatTable model, TpuFlatTable subgraph, gsize size)
{
  g_autoptr (GArray) subgraphs = keep_tables (model, MODEL_SUBGRAPHS);
  g_autoptr (GArray) codes = keep_tables (model, MODEL_CODES);
  g_autoptr (GArray) buffers = keep_tables (model, MODEL_BUFFERS);
  g_autoptr (GArray) tensors = keep_tables (subgraph, SUBGRAPH_TENSORS);
  g_autoptr (GArray) operators = keep_tables (subgraph, SUBGRAPH_OPERATORS);
  g_autoptr (GArray) parts = g_array_new (FALSE, FALSE, sizeof (guint32));
  Writer writer = { g_byte_array_new (), 0, codes, buffers, tensors, operators, parts, 0 };
  Field graph[MAX_FIELDS] = { [SUBGRAPH_INPUTS] = keep_field (subgraph, SUBGRAPH_INPUTS) };
  Field root[MAX_FIELDS] = {
    [MODEL_VERSION] = { NUMBER, TFLITE_SCHEMA_VERSION },
    [MODEL_METADATA] = keep_field (model, MODEL_METADATA),
  };
  guint32 output = add_sink (&writer, tpu_flat_vector (subgraph, SUBGRAPH_OUTPUTS, 4));

  shift_buffers (&writer, tpu_flat_vector (model, MODEL_BUFFERS, 4), size);
  graph[SUBGRAPH_TENSORS] = write_links (&writer, tensors);
  graph[SUBGRAPH_OUTPUTS] = write_numbers (&writer, &output, 1);
  graph[SUBGRAPH_OPERATORS] = write_links (&writer, operators);
  g_array_index (subgraphs, Place, 0) = write_table (&writer, graph);

  root[MODEL_CODES] = write_links (&writer, codes);
  root[MODEL_SUBGRAPHS] = write_links (&writer, subgraphs);
  root[MODEL_BUFFERS] = write_links (&writer, buffers);

  return finish (&writer, root);
}

static gboolean
has_detached_options (TpuFlatVector subgraphs)
{
  for (guint i = 0; i < subgraphs.length; i++) {
    TpuFlatVector ops = tpu_flat_vector (tpu_flat_table_at (subgraphs, i), SUBGRAPH_OPERATORS, 4);

    for (guint j = 0; j < ops.length; j++) {
      if (tpu_flat_uint (tpu_flat_table_at (ops, j), OPERATOR_CUSTOM_OPTIONS_OFFSET, 8, 0) > 1)
        return TRUE;
    }
  }
  return FALSE;
}

GBytes *
tpu_tflite_add_sink (GBytes *bytes, const gchar *name, GError **error)
{
  gsize size;
  const guint8 *data = g_bytes_get_data (bytes, &size);
  TpuFlatTable model = tpu_flat_root (data, size, TFLITE_IDENTIFIER);
  TpuFlatVector subgraphs = tpu_flat_vector (model, MODEL_SUBGRAPHS, 4);
  TpuFlatTable subgraph = tpu_flat_table_at (subgraphs, 0);

  if (has_detached_options (subgraphs)) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' has outputs of varying size, and keeps a custom operator's options outside "
                 "its FlatBuffer. Export it without buffer offsets, or with fixed sizes.",
                 name);
    return NULL;
  }

  /* The front holds offsets that depend on its own length. */
  g_autoptr (GByteArray) draft = write_front (model, subgraph, 0);
  g_autoptr (GByteArray) front = write_front (model, subgraph, draft->len);
  guint8 *file = g_malloc0 (front->len + size + TPU_TENSOR_ALIGN);

  memcpy (file, front->data, front->len);
  memcpy (file + front->len, data, size);
  return g_bytes_new_take (file, front->len + size);
}

/* Returns: a list of one new table */
static Field
write_list_of_one (Writer *writer, const Field fields[MAX_FIELDS])
{
  g_autoptr (GArray) list = g_array_new (FALSE, FALSE, sizeof (Place));

  add_table (writer, list, fields);
  return write_links (writer, list);
}

GBytes *
tpu_tflite_declare_only (TpuTfliteOperator op)
{
  Writer writer = { .room = g_byte_array_new () };
  Field none = write_numbers (&writer, NULL, 0);
  Field root[MAX_FIELDS] = { [MODEL_VERSION] = { NUMBER, TFLITE_SCHEMA_VERSION } };

  root[MODEL_CODES] = write_list_of_one (
      &writer,
      FIELDS ([CODE_OLD_BUILTIN] = { NUMBER, MIN (op.code, G_MAXINT8) },
              [CODE_VERSION] = { NUMBER, op.version }, [CODE_BUILTIN] = { NUMBER, op.code }));
  root[MODEL_SUBGRAPHS] =
      write_list_of_one (&writer, FIELDS ([SUBGRAPH_TENSORS] = none, [SUBGRAPH_INPUTS] = none,
                                          [SUBGRAPH_OUTPUTS] = none, [SUBGRAPH_OPERATORS] = none));
  root[MODEL_BUFFERS] = write_list_of_one (&writer, FIELDS ([BUFFER_DATA] = none));
  return g_byte_array_free_to_bytes (finish (&writer, root));
}
