/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-npy.h"

#include "base/tpu-error.h"

#include <string.h>

#define MAGIC "\x93NUMPY"
#define MAGIC_SIZE 6
#define MAX_HEADER_SIZE (1 << 20)
#define ALIGNMENT 64
#define GROWTH_DIGITS 21
#define OWN_ORDER (G_BYTE_ORDER == G_LITTLE_ENDIAN ? '<' : '>')

static const gchar *const codes[] = {
  [TPU_TYPE_FLOAT32] = "f4", [TPU_TYPE_FLOAT16] = "f2", [TPU_TYPE_FLOAT64] = "f8",
  [TPU_TYPE_UINT8] = "u1",   [TPU_TYPE_INT8] = "i1",    [TPU_TYPE_UINT16] = "u2",
  [TPU_TYPE_INT16] = "i2",   [TPU_TYPE_UINT32] = "u4",  [TPU_TYPE_INT32] = "i4",
  [TPU_TYPE_UINT64] = "u8",  [TPU_TYPE_INT64] = "i8",   [TPU_TYPE_BOOL] = "b1",
};

static gboolean
refuse (GError **error, const gchar *cause)
{
  g_set_error (error, TPU_ERROR, TPU_ERROR_READ, "%s. Save it again with numpy.save().", cause);
  return FALSE;
}

gboolean
tpu_npy_has_magic (gconstpointer data, gsize size)
{
  return size >= MAGIC_SIZE && memcmp (data, MAGIC, MAGIC_SIZE) == 0;
}

gsize
tpu_npy_measure_header (gconstpointer data, gsize size, GError **error)
{
  const guint8 *bytes = data;
  guint64 total;

  if (!tpu_npy_has_magic (data, size))
    return refuse (error, "it does not start as a .npy file does");
  if (size < TPU_NPY_PREFIX_SIZE)
    return refuse (error, "its header is cut short");
  if (bytes[6] < 1 || bytes[6] > 3)
    return refuse (error, "it is not of version 1, 2 or 3 of the .npy format");
  total = 10 + (bytes[8] | bytes[9] << 8);
  if (bytes[6] > 1)
    total += 2 + ((guint64) bytes[10] << 16 | (guint64) bytes[11] << 24);
  if (total <= TPU_NPY_PREFIX_SIZE || total > MAX_HEADER_SIZE)
    return refuse (error, "its header is damaged");
  return total;
}

/* Steps over @word, and the space around it, if that comes next. */
static gboolean
take (const gchar **at, const gchar *word)
{
  *at += strspn (*at, " \t\r\n");
  if (!g_str_has_prefix (*at, word))
    return FALSE;
  *at += strlen (word);
  *at += strspn (*at, " \t\r\n");
  return TRUE;
}

/* Returns: (transfer full) (nullable) */
static gchar *
take_string (const gchar **at)
{
  const gchar *start = *at,
              *end = *start == '\'' || *start == '"' ? strchr (start + 1, *start) : NULL;

  if (!end)
    return NULL;
  *at = end + 1;
  return g_utf8_make_valid (start + 1, end - start - 1);
}

static gboolean
take_type (const gchar **at, TpuNpyArray *array, GError **error)
{
  g_autofree gchar *text = take_string (at);
  const gchar *code = text && *text && strchr ("<>|=", *text) ? text + 1 : text;

  for (TpuDataType type = 0; code && type < G_N_ELEMENTS (codes); type++) {
    if (g_str_equal (code, codes[type])) {
      array->type = type;
      array->swapped = (*text == '<' || *text == '>') && *text != OWN_ORDER;
      return TRUE;
    }
  }
  g_set_error (error, TPU_ERROR, TPU_ERROR_READ,
               "its dtype is %s, which no layer has. Convert it with astype() to bool, integers, "
               "or floats of up to 64 bits.",
               text ? text : "a record");
  return FALSE;
}

static gboolean
take_shape (const gchar **at, TpuNpyArray *array, GError **error)
{
  guint64 size = sizeof (gdouble);

  array->rank = 0;
  if (!take (at, "("))
    return refuse (error, "its shape is damaged");
  while (!take (at, ")")) {
    gchar *end;
    guint64 dim = g_ascii_strtoull (*at, &end, 10);

    if (!g_ascii_isdigit (**at) || !g_uint64_checked_mul (&size, size, MAX (dim, 1)) ||
        size > G_MAXINT64)
      return refuse (error, "its shape is damaged");
    if (array->rank == TPU_NPY_MAX_RANK)
      return refuse (error, "it has more dimensions than a layer can");
    array->dims[array->rank++] = (gint64) dim;
    *at = end;
    take (at, "L"); /* as Python 2 wrote it */
    if (!take (at, ",") && **at != ')')
      return refuse (error, "its shape is damaged");
  }
  return TRUE;
}

gboolean
tpu_npy_parse_header (gconstpointer data, gsize size, TpuNpyArray *array, GError **error)
{
  gsize total = tpu_npy_measure_header (data, size, error), start;
  gboolean has_type = FALSE, has_order = FALSE, has_shape = FALSE;
  g_autofree gchar *text = NULL;
  const gchar *at;

  if (total == 0)
    return FALSE;
  if (size < total)
    return refuse (error, "its header is cut short");
  start = ((const guint8 *) data)[6] == 1 ? 10 : 12;
  text = g_strndup ((const gchar *) data + start, total - start);
  at = text;

  *array = (TpuNpyArray){ 0 };
  if (!take (&at, "{"))
    return refuse (error, "its header is damaged");
  while (!take (&at, "}")) {
    g_autofree gchar *key = take_string (&at);

    if (!key || !take (&at, ":"))
      return refuse (error, "its header is damaged");
    if (g_str_equal (key, "descr")) {
      if (!(has_type = take_type (&at, array, error)))
        return FALSE;
    } else if (g_str_equal (key, "shape")) {
      if (!(has_shape = take_shape (&at, array, error)))
        return FALSE;
    } else if (g_str_equal (key, "fortran_order")) {
      array->fortran = take (&at, "True");
      has_order = array->fortran || take (&at, "False");
    }
    if (!take (&at, ",") && *at != '}')
      return refuse (error, "its header is damaged");
  }
  return (has_type && has_order && has_shape) || refuse (error, "its header is damaged");
}

guint64
tpu_npy_get_data_size (const TpuNpyArray *array)
{
  guint64 size = tpu_data_type_size (array->type);

  for (guint i = 0; i < array->rank; i++)
    size *= array->dims[i];
  return size;
}

static void
append_dims (GString *text, const TpuNpyArray *array, const gchar *separator)
{
  for (guint i = 0; i < array->rank; i++)
    g_string_append_printf (text, "%s%" G_GINT64_FORMAT, i > 0 ? separator : "", array->dims[i]);
}

gchar *
tpu_npy_shape_to_string (const TpuNpyArray *array)
{
  GString *text = g_string_new ("[");

  append_dims (text, array, ",");
  return g_string_free (g_string_append_c (text, ']'), FALSE);
}

GString *
tpu_npy_make_header (const TpuNpyArray *array, gsize least_size)
{
  GString *header = g_string_new_len (MAGIC "\1\0\0\0", 10);
  gsize size;

  g_string_append_printf (header, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                          tpu_data_type_size (array->type) == 1 ? '|' : OWN_ORDER,
                          codes[array->type]);
  append_dims (header, array, ", ");
  g_string_append (header, array->rank == 1 ? ",), }" : "), }");

  size = header->len + 1;
  if (array->rank > 0)
    size += GROWTH_DIGITS - g_snprintf (NULL, 0, "%" G_GINT64_FORMAT, array->dims[0]);
  size = MAX ((size / ALIGNMENT + 1) * ALIGNMENT, least_size);
  g_string_append_printf (header, "%*s", (gint) (size - header->len), "\n");
  header->str[8] = (gchar) ((size - 10) & 0xff);
  header->str[9] = (gchar) ((size - 10) >> 8);
  return header;
}
