/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-tensor-file.h"

#include "base/tpu-error.h"
#include "tpu-npy.h"
#include "tpu-values.h"

#include <errno.h>
#include <math.h>
#include <string.h>

/* In Fortran order the tensors are interleaved, so this much of them is gathered at a time. */
#define BLOCK_SIZE ((gsize) 16 << 20)
#define SAMPLE_SIZE 256

struct _TpuTensorFile {
  FILE *stream;
  gchar *name;
  TpuLayer layer;  /* the model's, with one tensor's shape */
  TpuLayer stored; /* the same in the file's type */
  gsize size;      /* of one stored tensor */
  gint64 length;   /* of the file; -1 for a pipe */
  gsize start;     /* of the values */
  guint64 count, next;
  gboolean is_npy, swapped, fortran;

  /* What was read to tell the format, and how much of it has been handed on. */
  guint8 head[SAMPLE_SIZE];
  gsize head_size, head_used;

  /* Fortran order: for each element, its values in these tensors. */
  guint8 *block;
  guint64 block_first, block_count;
};

G_GNUC_PRINTF (2, 3)
static gboolean
refuse (GError **error, const gchar *format, ...)
{
  va_list args;

  va_start (args, format);
  g_propagate_error (error, g_error_new_valist (TPU_ERROR, TPU_ERROR_READ, format, args));
  va_end (args);
  return FALSE;
}

static gboolean
refuse_short (const TpuTensorFile *file, GError **error)
{
  if (ferror (file->stream))
    return refuse (error, "%s. Check the file and its disk.", g_strerror (errno));
  return refuse (error, "it is cut short, at tensor %" G_GUINT64_FORMAT ". Copy or save it again.",
                 file->next);
}

static gsize
read_bytes (TpuTensorFile *file, guint8 *to, gsize size)
{
  gsize kept = MIN (size, file->head_size - file->head_used);

  memcpy (to, file->head + file->head_used, kept);
  file->head_used += kept;
  return kept + fread (to + kept, 1, size - kept, file->stream);
}

static gboolean
seek_to (TpuTensorFile *file, guint64 offset, GError **error)
{
  file->head_used = file->head_size;
  return fseeko (file->stream, (off_t) (file->start + offset), SEEK_SET) == 0 ||
         refuse (error, "%s. Give a file, not a pipe.", g_strerror (errno));
}

static gboolean
measure_tensor (TpuTensorFile *file, GError **error)
{
  file->stored.shape = file->layer.shape;
  return tpu_shape_get_size (&file->stored.shape, file->stored.type, &file->size) ||
         refuse (error, "one tensor of it is over the limit of 1 GiB. Give the shape of a "
                        "smaller one with --shape.");
}

/* The layer's dimensions are the array's last. The array may lack leading ones, and may have one
 * axis in front, or in their place, that counts tensors. */
static gboolean
fit_array (TpuShape *shape, const TpuNpyArray *array, guint64 *count)
{
  gboolean is_leading = FALSE;

  *count = 1;
  for (guint i = 1; i <= MAX (shape->rank, array->rank); i++) {
    gint64 given = i <= array->rank ? array->dims[array->rank - i] : 1;
    gint64 *wanted = i <= shape->rank ? &shape->dims[shape->rank - i] : NULL;

    if (wanted && *wanted < 0 && !is_leading)
      *wanted = given;
    if (given == (wanted ? *wanted : 1))
      continue;
    if (is_leading || (wanted && *wanted != 1))
      return FALSE;
    is_leading = TRUE;
    *count = given;
  }
  /* The axis that counts must have only ones before it. */
  for (guint i = 0; is_leading && i < array->rank; i++) {
    if (array->dims[i] != 1)
      return (guint64) array->dims[i] == *count &&
             (i + shape->rank < array->rank || shape->dims[i + shape->rank - array->rank] == 1);
  }
  return TRUE;
}

static gboolean
start_npy (TpuTensorFile *file, GError **error)
{
  g_autofree gchar *wanted = tpu_layer_to_string (&file->layer), *given = NULL;
  g_autofree guint8 *header = NULL;
  TpuShape *shape = &file->layer.shape;
  TpuNpyArray array;
  guint64 size;

  if (!(file->start = tpu_npy_measure_header (file->head, file->head_size, error)))
    return FALSE;
  header = g_malloc (file->start);
  if (!tpu_npy_parse_header (header, read_bytes (file, header, file->start), &array, error))
    return FALSE;

  size = tpu_npy_get_data_size (&array);
  given = tpu_npy_shape_to_string (&array);
  if (file->length >= 0 && (guint64) file->length - file->start != size)
    return refuse (error,
                   "its header promises %" G_GUINT64_FORMAT
                   " bytes of values, but %" G_GUINT64_FORMAT
                   " follow. Copy it again, or save one whole array to it.",
                   size, (guint64) file->length - file->start);
  if (!tpu_values_can_take (&file->layer, array.type))
    return refuse (error, "it holds %s, but the layer is %s. Save it as %s%s.",
                   tpu_data_type_name (array.type), wanted, tpu_data_type_name (file->layer.type),
                   tpu_layer_is_quantised (&file->layer) ? ", or as floats to be quantised" : "");
  if (file->layer.any_rank) {
    shape->rank = MIN (array.rank, TPU_MAX_RANK);
    for (guint i = 0; i < shape->rank; i++)
      shape->dims[i] = TPU_DIM_FREE;
  }
  if (!fit_array (shape, &array, &file->count))
    return refuse (error,
                   "it has the shape %s, but the layer is %s. Save that shape, or many of it along "
                   "a first axis.",
                   given, wanted);
  file->stored.type = array.type;
  file->swapped = array.swapped;
  file->fortran = array.fortran && size > 0;
  return measure_tensor (file, error);
}

static gboolean
start_raw (TpuTensorFile *file, GError **error)
{
  g_autofree gchar *wanted = tpu_layer_to_string (&file->layer);
  TpuShape *shape = &file->layer.shape;
  gint64 *free_dim = NULL;
  guint n_free = 0;

  for (guint i = 0; i < shape->rank; i++) {
    if (shape->dims[i] < 0) {
      free_dim = &shape->dims[i];
      *free_dim = 1;
      n_free++;
    }
  }
  if (file->layer.any_rank || n_free > (file->length >= 0 ? 1 : 0))
    return refuse (error,
                   "the layer is %s, and raw values do not tell their shape. Give it with --shape, "
                   "or use a .npy file.",
                   wanted);
  if (!measure_tensor (file, error))
    return FALSE;
  if (file->size == 0 || (file->length >= 0 && file->length % file->size != 0))
    return refuse (error,
                   "it has %" G_GINT64_FORMAT " bytes, but the layer %s takes a multiple of "
                   "%" G_GSIZE_FORMAT " as %s. Give raw values of that type and shape, or a .npy "
                   "file.",
                   file->length, wanted, file->size, tpu_data_type_name (file->stored.type));

  file->count = file->length < 0 ? TPU_COUNT_UNKNOWN : file->length / file->size;
  if (!free_dim)
    return TRUE;
  *free_dim = (gint64) file->count;
  file->count = 1;
  return measure_tensor (file, error);
}

static gboolean
start (TpuTensorFile *file, GError **error)
{
  g_autofree gchar *lower = g_ascii_strdown (file->name, -1);
  off_t at = ftello (file->stream);

  file->length = -1;
  if (at == 0 && fseeko (file->stream, 0, SEEK_END) == 0) {
    file->length = ftello (file->stream);
    if (!seek_to (file, 0, error))
      return FALSE;
  }
  /* Of a pipe no more is asked than a raw tensor has, or its writer might wait for our answer. */
  file->head_size = fread (file->head, 1, file->length < 0 ? 1 : SAMPLE_SIZE, file->stream);
  if (file->length < 0 && file->head_size == 1 && file->head[0] == 0x93)
    file->head_size += fread (file->head + 1, 1, TPU_NPY_PREFIX_SIZE - 1, file->stream);
  if (ferror (file->stream))
    return refuse_short (file, error);
  if (file->head_size == 0)
    return refuse (error, "it is empty. Copy or save it again.");
  if (g_str_has_suffix (lower, ".npz"))
    return refuse (error, "it is an archive of arrays. Unzip it, and give one of its .npy files.");

  file->is_npy =
      tpu_npy_has_magic (file->head, file->head_size) || g_str_has_suffix (lower, ".npy");
  if (!(file->is_npy ? start_npy (file, error) : start_raw (file, error)))
    return FALSE;
  if (file->stored.type != file->layer.type)
    file->stored.scale = 0;
  return file->count > 0 || refuse (error, "it holds no tensor. Save at least one.");
}

static void
name_error (const TpuTensorFile *file, GError **error)
{
  g_prefix_error (error, "Cannot read '%s' as the input '%s': ", file->name, file->layer.name);
}

TpuTensorFile *
tpu_tensor_file_new (FILE *stream, const gchar *name, const TpuLayer *layer, TpuDataType raw_type,
                     GError **error)
{
  g_autoptr (TpuTensorFile) file = g_new (TpuTensorFile, 1);

  *file = (TpuTensorFile){ stream, g_filename_display_name (name), *layer, .stored = *layer };
  file->stored.type = raw_type;
  if (start (file, error))
    return g_steal_pointer (&file);
  name_error (file, error);
  return NULL;
}

void
tpu_tensor_file_free (TpuTensorFile *file)
{
  fclose (file->stream);
  g_free (file->name);
  g_free (file->block);
  g_free (file);
}

guint64
tpu_tensor_file_get_count (const TpuTensorFile *file)
{
  return file->count;
}

gboolean
tpu_tensor_file_looks_like_floats (const TpuTensorFile *file)
{
  gboolean varies = FALSE;

  if (file->is_npy || !tpu_layer_is_quantised (&file->stored) || file->length < 0 ||
      file->count % (sizeof (gfloat) / MIN (tpu_data_type_size (file->layer.type), 2)) != 0)
    return FALSE;
  for (gsize at = 0; at + sizeof (gfloat) <= file->head_size; at += sizeof (gfloat)) {
    gfloat value;

    memcpy (&value, file->head + at, sizeof value);
    if (value != 0 && !(fabsf (value) > 1e-6f && fabsf (value) < 1e4f))
      return FALSE;
    varies |= ABS (file->head[at] - file->head[at + 3]) > 32;
  }
  return varies;
}

gboolean
tpu_tensor_file_seek (TpuTensorFile *file, guint64 index, GError **error)
{
  file->next = index;
  if (seek_to (file, index * file->size, error))
    return TRUE;
  name_error (file, error);
  return FALSE;
}

static gboolean
load_block (TpuTensorFile *file, GError **error)
{
  gsize width = tpu_data_type_size (file->stored.type), run;
  guint64 most = CLAMP (BLOCK_SIZE / file->size, 1, file->count);

  file->block_first = file->next;
  file->block_count = MIN (most, file->count - file->next);
  if (!file->block && !(file->block = g_try_malloc (most * file->size)))
    return refuse (error, "there is no memory to reorder it. Save it in C order.");

  run = file->block_count * width;
  for (gsize element = 0; element < file->size / width; element++) {
    if (file->block_count < file->count &&
        !seek_to (file, (element * file->count + file->next) * width, error))
      return FALSE;
    if (read_bytes (file, file->block + element * run, run) != run)
      return refuse_short (file, error);
  }
  return TRUE;
}

static gboolean
read_fortran (TpuTensorFile *file, guint8 *to, GError **error)
{
  const TpuShape *shape = &file->stored.shape;
  gsize width = tpu_data_type_size (file->stored.type), strides[TPU_MAX_RANK], from;
  gint64 index[TPU_MAX_RANK] = { 0 };

  if (file->next - file->block_first >= file->block_count && !load_block (file, error))
    return FALSE;
  for (guint axis = 0; axis < shape->rank; axis++)
    strides[axis] = axis == 0 ? file->block_count : strides[axis - 1] * shape->dims[axis - 1];

  from = file->next - file->block_first;
  for (gsize at = 0; at < file->size; at += width) {
    memcpy (to + at, file->block + from * width, width);
    for (guint axis = shape->rank; axis-- > 0;) {
      from += strides[axis];
      if (++index[axis] < shape->dims[axis])
        break;
      from -= strides[axis] * index[axis];
      index[axis] = 0;
    }
  }
  return TRUE;
}

static void
swap_bytes (guint8 *data, gsize size, gsize width)
{
  for (guint8 *value = data; value < data + size; value += width) {
    for (gsize i = 0; i < width / 2; i++) {
      guint8 byte = value[i];

      value[i] = value[width - 1 - i];
      value[width - 1 - i] = byte;
    }
  }
}

static gboolean
read_tensor (TpuTensorFile *file, TpuTensorPool *pool, TpuTensor **tensor, GError **error)
{
  g_autoptr (TpuTensor) stored = tpu_tensor_new (pool, &file->stored, NULL, error);
  gsize size;

  if (!stored || (file->fortran && !read_fortran (file, stored->data, error)))
    return FALSE;
  if (!file->fortran && (size = read_bytes (file, stored->data, file->size)) != file->size)
    return (size == 0 && file->count == TPU_COUNT_UNKNOWN && !ferror (file->stream)) ||
           refuse_short (file, error);
  if (file->swapped)
    swap_bytes (stored->data, stored->size, tpu_data_type_size (file->stored.type));

  if (file->stored.type == file->layer.type)
    *tensor = g_steal_pointer (&stored);
  else if (!(*tensor = tpu_values_convert (pool, stored, &file->layer, error)))
    g_prefix_error (error, "in tensor %" G_GUINT64_FORMAT ", ", file->next);
  file->next++;
  return *tensor != NULL;
}

gboolean
tpu_tensor_file_read (TpuTensorFile *file, TpuTensorPool *pool, TpuTensor **tensor, GError **error)
{
  *tensor = NULL;
  if (file->next >= file->count || read_tensor (file, pool, tensor, error))
    return TRUE;
  name_error (file, error);
  return FALSE;
}
