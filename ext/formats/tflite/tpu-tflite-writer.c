/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-tflite-writer.h"

#define SLOT_SIZE 8 /* of every field: a narrower one is read from its little end */

/* Returns: @size zeroed bytes at the front, of which byte @skew is aligned to @alignment */
static guint8 *
prepend (TpuTfliteWriter *writer, gsize size, gsize alignment, gsize skew)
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

static TpuTflitePlace
get_front (const TpuTfliteWriter *writer)
{
  return -(TpuTflitePlace) writer->length;
}

static void
store (guint8 *at, guint64 value, gsize width)
{
  value = GUINT64_TO_LE (value);
  memcpy (at, &value, width);
}

TpuTflitePlace
tpu_tflite_write_table (TpuTfliteWriter *writer, const TpuTfliteField fields[TPU_TFLITE_MAX_FIELDS])
{
  const gsize table_size = SLOT_SIZE * (1 + TPU_TFLITE_MAX_FIELDS),
              vtable_size = 4 + 2 * TPU_TFLITE_MAX_FIELDS;
  guint8 *vtable = prepend (writer, vtable_size + table_size, SLOT_SIZE, vtable_size);
  guint8 *table = vtable + vtable_size;
  TpuTflitePlace place = get_front (writer) + (TpuTflitePlace) vtable_size;

  store (vtable, vtable_size, 2);
  store (vtable + 2, table_size, 2);
  store (table, vtable_size, 4);
  for (guint i = 0; i < TPU_TFLITE_MAX_FIELDS; i++) {
    guint slot = SLOT_SIZE * (1 + i);

    store (vtable + 4 + 2 * i, fields[i].kind == FIELD_ABSENT ? 0 : slot, 2);
    store (table + slot, fields[i].value - (fields[i].kind == FIELD_LINK ? place + slot : 0),
           SLOT_SIZE);
  }
  return place;
}

TpuTfliteField
tpu_tflite_write_numbers (TpuTfliteWriter *writer, const guint32 *numbers, guint count)
{
  guint8 *vector = prepend (writer, 4 + 4 * count, 4, 0);

  store (vector, count, 4);
  for (guint i = 0; i < count; i++)
    store (vector + 4 + 4 * i, numbers[i], 4);
  return (TpuTfliteField){ FIELD_LINK, get_front (writer) };
}

TpuTfliteField
tpu_tflite_write_bytes (TpuTfliteWriter *writer, const gchar *data, guint size)
{
  guint8 *vector = prepend (writer, 4 + size + 1, 16, 4);

  store (vector, size, 4);
  memcpy (vector + 4, data, size);
  return (TpuTfliteField){ FIELD_LINK, get_front (writer) };
}

TpuTfliteField
tpu_tflite_write_links (TpuTfliteWriter *writer, const GArray *places)
{
  guint8 *vector = prepend (writer, 4 + 4 * places->len, 4, 0);

  store (vector, places->len, 4);
  for (guint i = 0; i < places->len; i++)
    store (vector + 4 + 4 * i,
           g_array_index (places, TpuTflitePlace, i) - get_front (writer) - 4 - 4 * i, 4);
  return (TpuTfliteField){ FIELD_LINK, get_front (writer) };
}

GByteArray *
tpu_tflite_finish (TpuTfliteWriter *writer, const TpuTfliteField root[TPU_TFLITE_MAX_FIELDS])
{
  TpuTflitePlace place = tpu_tflite_write_table (writer, root);
  guint8 *header = prepend (writer, 8, TPU_TENSOR_ALIGN, 0);

  store (header, place - get_front (writer), 4);
  memcpy (header + 4, TFLITE_IDENTIFIER, 4); /* NOLINT(bugprone-not-null-terminated-result) */
  return g_byte_array_remove_range (writer->room, 0, writer->room->len - writer->length);
}

TpuTfliteField
tpu_tflite_keep_field (TpuFlatTable table, guint field)
{
  TpuFlatTable target = tpu_flat_table (table, field);

  return (TpuTfliteField){ target.data ? FIELD_LINK : FIELD_ABSENT, (TpuTflitePlace) target.at };
}

static GArray *
keep_tables (TpuFlatTable table, guint field)
{
  TpuFlatVector vector = tpu_flat_vector (table, field, 4);
  GArray *places = g_array_sized_new (FALSE, FALSE, sizeof (TpuTflitePlace), vector.length);

  for (guint i = 0; i < vector.length; i++) {
    TpuTflitePlace place = (TpuTflitePlace) tpu_flat_table_at (vector, i).at;
    g_array_append_val (places, place);
  }
  return places;
}

guint32
tpu_tflite_add_table (TpuTfliteWriter *writer, GArray *list,
                      const TpuTfliteField fields[TPU_TFLITE_MAX_FIELDS])
{
  TpuTflitePlace place = tpu_tflite_write_table (writer, fields);

  g_array_append_val (list, place);
  return list->len - 1;
}

/* Weights may follow the FlatBuffer, at offsets from the start of the file. */
static void
shift_buffers (TpuTfliteWriter *writer, TpuFlatVector buffers, gsize shift)
{
  for (guint i = 0; i < buffers.length; i++) {
    TpuFlatTable buffer = tpu_flat_table_at (buffers, i);
    TpuTfliteField offset = { FIELD_NUMBER, (gint64) tpu_flat_uint (buffer, BUFFER_OFFSET, 8, 0) };
    TpuTfliteField size = { FIELD_NUMBER, (gint64) tpu_flat_uint (buffer, BUFFER_SIZE, 8, 0) };

    if (offset.value > 1) {
      offset.value += (gint64) shift;
      g_array_index (writer->buffers, TpuTflitePlace, i) = tpu_tflite_write_table (
          writer, TPU_TFLITE_FIELDS ([BUFFER_OFFSET] = offset, [BUFFER_SIZE] = size));
    }
  }
}

/* Returns: (transfer full): what goes before the old file, given that it is @size bytes long */
static GByteArray *
write_front (TpuFlatTable model, gsize size, TpuTfliteEdit edit, gpointer data)
{
  TpuFlatTable subgraph = tpu_flat_table_at (tpu_flat_vector (model, MODEL_SUBGRAPHS, 4), 0);
  g_autoptr (GArray) subgraphs = keep_tables (model, MODEL_SUBGRAPHS);
  g_autoptr (GArray) codes = keep_tables (model, MODEL_CODES);
  g_autoptr (GArray) buffers = keep_tables (model, MODEL_BUFFERS);
  g_autoptr (GArray) tensors = keep_tables (subgraph, SUBGRAPH_TENSORS);
  g_autoptr (GArray) operators = keep_tables (subgraph, SUBGRAPH_OPERATORS);
  TpuTfliteWriter writer = { g_byte_array_new (),
                             0,
                             subgraph,
                             codes,
                             buffers,
                             tensors,
                             operators,
                             tpu_tflite_keep_field (subgraph, SUBGRAPH_OUTPUTS),
                             tpu_tflite_keep_field (model, MODEL_SIGNATURES) };
  TpuTfliteField graph[TPU_TFLITE_MAX_FIELDS] = { [SUBGRAPH_INPUTS] = tpu_tflite_keep_field (
                                                      subgraph, SUBGRAPH_INPUTS) };
  TpuTfliteField root[TPU_TFLITE_MAX_FIELDS] = {
    [MODEL_VERSION] = { FIELD_NUMBER, TFLITE_SCHEMA_VERSION },
    [MODEL_METADATA] = tpu_tflite_keep_field (model, MODEL_METADATA),
  };

  edit (&writer, data);
  shift_buffers (&writer, tpu_flat_vector (model, MODEL_BUFFERS, 4), size);
  graph[SUBGRAPH_TENSORS] = tpu_tflite_write_links (&writer, tensors);
  graph[SUBGRAPH_OUTPUTS] = writer.outputs;
  graph[SUBGRAPH_OPERATORS] = tpu_tflite_write_links (&writer, operators);
  g_array_index (subgraphs, TpuTflitePlace, 0) = tpu_tflite_write_table (&writer, graph);

  root[MODEL_CODES] = tpu_tflite_write_links (&writer, codes);
  root[MODEL_SUBGRAPHS] = tpu_tflite_write_links (&writer, subgraphs);
  root[MODEL_BUFFERS] = tpu_tflite_write_links (&writer, buffers);
  root[MODEL_SIGNATURES] = writer.signatures;

  return tpu_tflite_finish (&writer, root);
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
tpu_tflite_edit (GBytes *bytes, TpuTfliteEdit edit, gpointer data)
{
  gsize size;
  const guint8 *old = g_bytes_get_data (bytes, &size);
  TpuFlatTable model = tpu_tflite_get_model (bytes);

  if (has_detached_options (tpu_flat_vector (model, MODEL_SUBGRAPHS, 4)))
    return NULL;

  /* The front holds offsets that depend on its own length. */
  g_autoptr (GByteArray) draft = write_front (model, 0, edit, data);
  g_autoptr (GByteArray) front = write_front (model, draft->len, edit, data);
  guint8 *file = g_malloc0 (front->len + size + TPU_TENSOR_ALIGN);

  memcpy (file, front->data, front->len);
  memcpy (file + front->len, old, size);
  return g_bytes_new_take (file, front->len + size);
}
