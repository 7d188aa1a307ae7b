/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-coral-package.h"

#include "tpu-coral-operator.h"

#define PACKAGE_IDENTIFIER "DWN1"
#define RUNTIME_VERSION 14
#define CHIP_NAME "beagle"
#define MAX_NAME 4096 /* it is looked up for each field and transfer */
#define N_INTERRUPTS 4

/* Over USB the chip cannot reach the host's memory, but it is used to being told of some. */
#define FIRST_ADDRESS G_GUINT64_CONSTANT (0x7f0000001000)

/* Fields, by their position in their table. */
enum {
  PACKAGE_RUNTIME_VERSION = 0,
  PACKAGE_EXECUTABLES = 1,
  PACKAGE_VIRTUAL_CHIP = 5,
  MULTI_EXECUTABLES = 0,
  EXECUTABLE_BATCH_SIZE = 3,
  EXECUTABLE_SCRATCH_SIZE = 4,
  EXECUTABLE_CHUNKS = 5,
  EXECUTABLE_PARAMETERS = 6,
  EXECUTABLE_HINTS = 7,
  EXECUTABLE_INPUTS = 8,
  EXECUTABLE_OUTPUTS = 9,
  EXECUTABLE_CHIP = 10,
  EXECUTABLE_TYPE = 13,
  EXECUTABLE_TOKEN = 14,
  CHUNK_INSTRUCTIONS = 0,
  CHUNK_FIELDS = 1,
  FIELD_META = 0,
  FIELD_BIT = 1,
  META_TARGET = 0,
  META_ELEMENT = 1,
  META_LAYER = 2,
  META_HALF = 3,
  HINTS_LIST = 0,
  HINTS_DETERMINISTIC = 1,
  HINT_TYPE = 0,
  HINT_VALUE = 1,
  HINT_DIRECTION = 2,
  DATA_META = 0,
  DATA_OFFSET = 1,
  DATA_SIZE = 2,
  INSTRUCTIONS_CHUNK = 0,
  INTERRUPT_NUMBER = 0,
};

enum {
  HINT_DATA = 1,
  HINT_INSTRUCTIONS,
  HINT_INTERRUPT,
  HINT_FENCE,
};

enum {
  STAND_ALONE,
  CACHING,
  EXECUTION_ONLY,
  N_TYPES,
};

#define refuse(error, ...) (g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL, __VA_ARGS__), FALSE)

gint
tpu_coral_find_layer (const GArray *layers, const gchar *name)
{
  gint index = (gint) layers->len;

  while (--index >= 0 &&
         !g_str_equal (g_array_index (layers, TpuCoralLayer, index).layer.name, name))
    ;
  return index;
}

void
tpu_coral_set_field (guint8 *instructions, guint32 bit, guint32 value)
{
  guint64 bits = (guint64) value << bit % 8, mask = (guint64) G_MAXUINT32 << bit % 8;

  for (guint8 *byte = instructions + bit / 8; mask; byte++, bits >>= 8, mask >>= 8)
    *byte = (*byte & ~mask) | bits;
}

static void
chunk_clear (TpuCoralChunk *chunk)
{
  g_free (chunk->data);
}

static void
executable_free (TpuCoralExecutable *executable)
{
  g_array_unref (executable->inputs);
  g_array_unref (executable->outputs);
  g_array_unref (executable->chunks);
  g_array_unref (executable->steps);
  g_free (executable);
}

static GArray *
array_new (guint element_size, GDestroyNotify clear)
{
  GArray *array = g_array_new (FALSE, TRUE, element_size);

  g_array_set_clear_func (array, clear);
  return array;
}

static gboolean
read_layers (GArray *layers, TpuFlatTable table, guint field, GError **error)
{
  TpuFlatVector list = tpu_flat_vector (table, field, 4);
  gint64 pieces = TPU_CORAL_MAX_PIECES;
  gsize total = 0;

  if (list.length > TPU_MAX_LAYERS)
    return refuse (error, "it has %u layers, over the limit of %d", list.length, TPU_MAX_LAYERS);
  g_array_set_size (layers, list.length);
  for (guint i = 0; i < list.length; i++) {
    TpuCoralLayer *layer = &g_array_index (layers, TpuCoralLayer, i);

    if (!tpu_coral_layer_read (layer, tpu_flat_table_at (list, i), field == EXECUTABLE_OUTPUTS,
                               &pieces, error))
      return FALSE;
    if ((total += layer->layer.padded_size) > TPU_CORAL_MAX_BUFFER)
      return refuse (error, "its layers are over the limit of %d MiB", TPU_CORAL_MAX_BUFFER >> 20);
  }
  return TRUE;
}

/* Makes @step the whole of the buffer that @meta names. */
static gboolean
read_target (const TpuCoralExecutable *executable, TpuFlatTable meta, TpuCoralStep *step)
{
  guint target = tpu_flat_uint (meta, META_TARGET, 2, 0);
  const GArray *layers = target == TPU_CORAL_STEP_INPUT ? executable->inputs : executable->outputs;
  const gchar *raw = tpu_flat_string (meta, META_LAYER);
  g_autofree gchar *name = NULL;
  gint index;

  if (strnlen (raw, MAX_NAME + 1) > MAX_NAME)
    return FALSE;
  name = g_utf8_make_valid (raw, -1);
  index = tpu_coral_find_layer (layers, name);
  *step = (TpuCoralStep){ .kind = target };
  if (target == TPU_CORAL_STEP_PARAMETERS) {
    step->size = executable->parameters_size;
  } else if (target == TPU_CORAL_STEP_SCRATCH) {
    step->size = executable->scratch_size;
  } else if (target <= TPU_CORAL_STEP_INPUT && index >= 0) {
    step->index = index;
    step->size = g_array_index (layers, TpuCoralLayer, index).layer.padded_size;
    step->is_dummy = tpu_flat_uint (meta, META_ELEMENT, 4, 0) != 0;
  } else {
    return FALSE;
  }
  return TRUE;
}

/* Returns: a page boundary, with room for any buffer before the next one */
static guint64
make_address (const TpuCoralStep *target)
{
  guint64 slot = ((guint64) target->index * 2 + target->is_dummy) * 4 + target->kind;

  return FIRST_ADDRESS + slot * (TPU_CORAL_MAX_BUFFER + 4096);
}

/* @room: (inout): the executable's bytes that no chunk has used. Chunks that share theirs could
 * otherwise ask for the square of the file's size. */
static gboolean
read_chunk (TpuCoralExecutable *executable, TpuFlatTable table, gint64 *room)
{
  TpuFlatVector bytes = tpu_flat_vector (table, CHUNK_INSTRUCTIONS, 1);
  TpuFlatVector fields = tpu_flat_vector (table, CHUNK_FIELDS, 4);
  TpuCoralChunk chunk;

  *room -= bytes.length + (gint64) fields.length * fields.stride;
  if (bytes.length == 0 || *room < 0)
    return FALSE;
  chunk = (TpuCoralChunk){ g_memdup2 (bytes.data + bytes.at, bytes.length), bytes.length };
  g_array_append_val (executable->chunks, chunk);

  for (guint i = 0; i < fields.length; i++) {
    TpuFlatTable field = tpu_flat_table_at (fields, i), meta = tpu_flat_table (field, FIELD_META);
    guint32 bit = tpu_flat_uint (field, FIELD_BIT, 4, 0);
    TpuCoralStep target;

    if ((guint64) bit + 32 > (guint64) chunk.size * 8 || !read_target (executable, meta, &target))
      return FALSE;
    tpu_coral_set_field (chunk.data, bit,
                         make_address (&target) >>
                             (tpu_flat_uint (meta, META_HALF, 2, 0) ? 32 : 0));
  }
  return TRUE;
}

static gboolean
read_data_hint (const TpuCoralExecutable *executable, TpuFlatTable hint, TpuCoralStep *step)
{
  TpuFlatTable data = tpu_flat_table (hint, HINT_VALUE);
  guint64 offset = tpu_flat_uint (data, DATA_OFFSET, 4, 0);
  guint64 size = tpu_flat_uint (data, DATA_SIZE, 4, 0);

  if (!read_target (executable, tpu_flat_table (data, DATA_META), step) ||
      offset + size > step->size)
    return FALSE;
  step->offset = offset;
  step->size = size;
  step->is_read = tpu_flat_uint (hint, HINT_DIRECTION, 2, 0) != 0;
  return step->kind == TPU_CORAL_STEP_SCRATCH ||
         step->is_read == (step->kind == TPU_CORAL_STEP_OUTPUT);
}

static gboolean
read_hint (const TpuCoralExecutable *executable, TpuFlatTable hint, TpuCoralStep *step)
{
  TpuFlatTable value = tpu_flat_table (hint, HINT_VALUE);

  switch (tpu_flat_uint (hint, HINT_TYPE, 1, 0)) {
    case HINT_DATA:
      return read_data_hint (executable, hint, step);
    case HINT_INSTRUCTIONS:
      step->kind = TPU_CORAL_STEP_INSTRUCTIONS;
      step->index = tpu_flat_uint (value, INSTRUCTIONS_CHUNK, 4, 0);
      if (step->index >= executable->chunks->len)
        return FALSE;
      step->size = g_array_index (executable->chunks, TpuCoralChunk, step->index).size;
      return TRUE;
    case HINT_INTERRUPT:
      step->kind = TPU_CORAL_STEP_EVENT;
      step->index = tpu_flat_uint (value, INTERRUPT_NUMBER, 2, 0);
      return step->index < N_INTERRUPTS;
    case HINT_FENCE:
      step->kind = TPU_CORAL_STEP_FENCE;
      return TRUE;
    default:
      return FALSE;
  }
}

/* @result is set whatever this returns. */
static gboolean
read_executable (TpuFlatTable table, TpuCoralExecutable **result, GError **error)
{
  TpuFlatVector parameters = tpu_flat_vector (table, EXECUTABLE_PARAMETERS, 1);
  TpuFlatVector chunks = tpu_flat_vector (table, EXECUTABLE_CHUNKS, 4);
  TpuFlatTable hints = tpu_flat_table (table, EXECUTABLE_HINTS);
  TpuFlatVector list = tpu_flat_vector (hints, HINTS_LIST, 4);
  const gchar *chip = tpu_flat_string (table, EXECUTABLE_CHIP);
  TpuCoralExecutable *executable = *result = g_new (TpuCoralExecutable, 1);
  gint64 room = (gint64) table.size;

  *executable = (TpuCoralExecutable){
    .inputs = array_new (sizeof (TpuCoralLayer), (GDestroyNotify) tpu_coral_layer_clear),
    .outputs = array_new (sizeof (TpuCoralLayer), (GDestroyNotify) tpu_coral_layer_clear),
    .chunks = array_new (sizeof (TpuCoralChunk), (GDestroyNotify) chunk_clear),
    .steps = array_new (sizeof (TpuCoralStep), NULL),
    .parameters = parameters.length ? parameters.data + parameters.at : NULL,
    .parameters_size = parameters.length,
    .scratch_size = tpu_flat_uint (table, EXECUTABLE_SCRATCH_SIZE, 4, 0),
    .token = tpu_flat_uint (table, EXECUTABLE_TOKEN, 8, 0),
    .is_deterministic = tpu_flat_uint (hints, HINTS_DETERMINISTIC, 1, 0) != 0,
  };
  if (*chip && !g_str_equal (chip, CHIP_NAME))
    return refuse (error, "it is for another chip than the Coral's '" CHIP_NAME "'");
  if ((gint32) tpu_flat_uint (table, EXECUTABLE_BATCH_SIZE, 4, 0) < 1 ||
      executable->scratch_size > TPU_CORAL_MAX_BUFFER || chunks.length == 0)
    return refuse (error, "it has no instructions, or an impossible batch or scratch size");
  if (!read_layers (executable->inputs, table, EXECUTABLE_INPUTS, error) ||
      !read_layers (executable->outputs, table, EXECUTABLE_OUTPUTS, error))
    return FALSE;

  for (guint i = 0; i < chunks.length; i++) {
    if (!read_chunk (executable, tpu_flat_table_at (chunks, i), &room))
      return refuse (error, "its instruction chunk %u is damaged", i);
  }
  g_array_set_size (executable->steps, list.length);
  for (guint i = 0; i < list.length; i++) {
    if (!read_hint (executable, tpu_flat_table_at (list, i),
                    &g_array_index (executable->steps, TpuCoralStep, i)))
      return refuse (error, "its transfer %u refers to what is not in the file", i);
  }
  return TRUE;
}

/* Returns: the root of the buffer that is string @index of @strings */
static TpuFlatTable
get_nested (TpuFlatVector strings, guint index)
{
  TpuFlatTable head = tpu_flat_table_at (strings, index);
  guint64 size = tpu_flat_uint_at ((TpuFlatVector){ head.data, head.size, head.at, 1, 4 }, 0, 0);

  if (size == 0 || size > head.size - head.at - 4)
    return (TpuFlatTable){ 0 };
  return tpu_flat_root (head.data + head.at + 4, size, NULL);
}

static gboolean
read_executables (TpuCoralPackage *package, TpuFlatVector strings, GError **error)
{
  TpuFlatTable tables[N_TYPES] = { 0 };

  for (guint i = 0; i < strings.length; i++) {
    TpuFlatTable table = get_nested (strings, i);
    guint type = strings.length == 1 ? STAND_ALONE : tpu_flat_uint (table, EXECUTABLE_TYPE, 2, 0);

    if (!table.data || type >= N_TYPES || tables[type].data)
      return refuse (error, "its executable %u is damaged, or repeats another", i);
    tables[type] = table;
  }
  if (tables[STAND_ALONE].data ? strings.length == 2 : strings.length != 2)
    return refuse (error, "its %u executables do not make a whole", strings.length);
  if (tables[STAND_ALONE].data)
    return read_executable (tables[STAND_ALONE], &package->inference, error);

  if (!read_executable (tables[EXECUTION_ONLY], &package->inference, error) ||
      !read_executable (tables[CACHING], &package->caching, error))
    return FALSE;
  if (package->caching->token == 0 || package->caching->inputs->len > 0 ||
      package->caching->outputs->len > 0)
    return refuse (error, "its parameter caching has no token, or has layers");
  return TRUE;
}

static gboolean
read_package (TpuCoralPackage *package, GError **error)
{
  guint count = tpu_coral_operator_find (package->file, &package->op);
  TpuFlatTable root =
      tpu_flat_nested (tpu_coral_operator_get_package (package->op), PACKAGE_IDENTIFIER);
  TpuFlatTable multi = tpu_flat_nested (tpu_flat_vector (root, PACKAGE_EXECUTABLES, 1), NULL);
  gint version = (gint32) tpu_flat_uint (root, PACKAGE_RUNTIME_VERSION, 4, 0);

  if (count > 1)
    return refuse (error, "it has %u packages, as the compiler's option -a makes, not one", count);
  if (!multi.data)
    return refuse (error, "its package is missing or cut short");
  if (version > RUNTIME_VERSION)
    return refuse (error, "it needs runtime version %d, and this driver is version %d", version,
                   RUNTIME_VERSION);
  if ((gint32) tpu_flat_uint (root, PACKAGE_VIRTUAL_CHIP, 4, 0) == -1)
    return refuse (error, "it is made for several chips at once");
  if (!read_executables (package, tpu_flat_vector (multi, MULTI_EXECUTABLES, 4), error))
    return FALSE;
  if (package->caching)
    package->digest = g_compute_checksum_for_data (G_CHECKSUM_SHA256, root.data, root.size);
  return TRUE;
}

TpuCoralPackage *
tpu_coral_package_new (GBytes *file, const gchar *name, GError **error)
{
  g_autoptr (TpuCoralPackage) package = g_new0 (TpuCoralPackage, 1);
  g_autoptr (GError) cause = NULL;

  package->file = g_bytes_ref (file);
  if (read_package (package, &cause))
    return g_steal_pointer (&package);
  g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
               "The Edge TPU model '%s' cannot be used: %s. Download it again, or compile it again "
               "with edgetpu_compiler.",
               name, cause->message);
  return NULL;
}

void
tpu_coral_package_free (TpuCoralPackage *package)
{
  g_clear_pointer (&package->inference, executable_free);
  g_clear_pointer (&package->caching, executable_free);
  g_bytes_unref (package->file);
  g_free (package->digest);
  g_free (package);
}

static gboolean
is_complete (const TpuCoralExecutable *executable)
{
  const GArray *steps = executable->steps;

  return executable->is_deterministic && steps->len > 0 &&
         g_array_index (steps, TpuCoralStep, steps->len - 1).kind == TPU_CORAL_STEP_EVENT;
}

gboolean
tpu_coral_package_check (const TpuCoralPackage *package, const gchar *name, GError **error)
{
  if (is_complete (package->inference) && (!package->caching || is_complete (package->caching)))
    return TRUE;
  return refuse (error,
                 "'%s' cannot run on a USB Coral: the transfers of its package are not fully "
                 "deterministic, as with an LSTM, and Google's driver refuses it too. Run the "
                 "uncompiled file on the CPU.",
                 name);
}
