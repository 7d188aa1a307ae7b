/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-ir-file.h"

/* The root element begins within this many bytes. */
#define LONGEST_PROLOGUE 512

/* Of elements; each loop in a loop takes three. OpenVINO reads them by recursion. */
#define MAX_DEPTH 100

/* A constant of fewer bytes is no layer's weights, and may be a NaN on purpose. */
#define LEAST_WEIGHTS 64

guint
tpu_ir_file_probe (GBytes *xml)
{
  gsize size;
  const gchar *data = g_bytes_get_data (xml, &size);
  g_autofree gchar *start = g_strndup (size ? data : "", MIN (size, LONGEST_PROLOGUE));

  return g_regex_match_simple ("^(\xef\xbb\xbf)?\\s*(<\\?xml[^>]*>\\s*)?<net\\s", start,
                               G_REGEX_RAW, 0)
             ? 60
             : 0;
}

typedef struct {
  guint64 offset, size;
  /* Of a float type: its bytes, and the bits of infinity, above which lie the NaNs. Else 0. */
  guint32 width, infinity;
} Constant;

typedef struct {
  TpuIrFile *file;
  GArray *constants; /* (nullable): Constant */
  gboolean is_in_constant, is_in_input;
} Reading;

/* Returns: "" if there is no such attribute */
static const gchar *
get_attribute (const gchar **names, const gchar **values, const gchar *name)
{
  while (*names && !g_str_equal (*names, name))
    names++, values++;
  return *names ? *values : "";
}

static void
read_constant (Reading *reading, const gchar **names, const gchar **values)
{
  const gchar *type = get_attribute (names, values, "element_type");
  Constant constant = g_str_equal (type, "f32")    ? (Constant){ .width = 4, 0x7f800000 }
                      : g_str_equal (type, "f16")  ? (Constant){ .width = 2, 0x7c00 }
                      : g_str_equal (type, "bf16") ? (Constant){ .width = 2, 0x7f80 }
                                                   : (Constant){ 0 };

  constant.size = g_ascii_strtoull (get_attribute (names, values, "size"), NULL, 10);
  constant.offset = g_ascii_strtoull (get_attribute (names, values, "offset"), NULL, 10);
  constant.offset = MIN (constant.offset, G_MAXUINT64 - constant.size);
  reading->file->weights_size = MAX (reading->file->weights_size, constant.offset + constant.size);
  if (reading->constants && constant.size > 0)
    g_array_append_val (reading->constants, constant);
}

static void
read_element (GMarkupParseContext *context, const gchar *element, const gchar **names,
              const gchar **values, gpointer user_data, GError **error)
{
  Reading *reading = user_data;
  TpuIrFile *file = reading->file;
  guint depth = g_slist_length ((GSList *) g_markup_parse_context_get_element_stack (context));

  if (depth > MAX_DEPTH) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_LIMIT, "it nests more than %d deep", MAX_DEPTH);
  } else if (g_str_equal (element, "layer")) {
    const gchar *type = get_attribute (names, values, "type");

    reading->is_in_constant = g_str_equal (type, "Const");
    /* A loop's body has parameters too, which lie deeper than net, layers and layer. */
    reading->is_in_input = g_str_equal (type, "Parameter") && depth == 3;
    file->is_quantised |= g_str_equal (type, "FakeQuantize");
    file->has_suppression |= strstr (type, "NonMaxSuppression") || strstr (type, "NMS");
    file->has_state |= g_str_equal (type, "ReadValue");
  } else if (g_str_equal (element, "data") && reading->is_in_input) {
    file->has_free_input |= strpbrk (get_attribute (names, values, "shape"), "?-.") != NULL;
  } else if (g_str_equal (element, "data") && reading->is_in_constant) {
    read_constant (reading, names, values);
  }
}

static gboolean
parse (Reading *reading, GBytes *xml, GError **error)
{
  static const GMarkupParser parser = { .start_element = read_element };
  g_autoptr (GMarkupParseContext) context = g_markup_parse_context_new (&parser, 0, reading, NULL);
  gsize size;
  const gchar *text = g_bytes_get_data (xml, &size);
  const gchar *start = size ? memchr (text, '<', size) : NULL; /* past any byte order mark */

  *reading->file = (TpuIrFile){ 0 };
  return (!start || g_markup_parse_context_parse (context, start, text + size - start, error)) &&
         g_markup_parse_context_end_parse (context, error);
}

gboolean
tpu_ir_file_read (TpuIrFile *file, GBytes *xml, const gchar *name, GError **error)
{
  g_autoptr (GError) cause = NULL;
  g_autofree gchar *valid = NULL, *reason = NULL;

  if (parse (&(Reading){ .file = file }, xml, &cause))
    return TRUE;
  valid = g_utf8_make_valid (cause->message, -1);
  reason =
      g_strdup_printf (cause->domain == G_MARKUP_ERROR ? "it is not whole XML (%s)" : "%s", valid);
  g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
               "'%s' is truncated or damaged: %s. Download or export it again.", name, reason);
  return FALSE;
}

static gint
compare_offsets (gconstpointer a, gconstpointer b)
{
  guint64 x = ((const Constant *) a)->offset, y = ((const Constant *) b)->offset;

  return (x > y) - (x < y);
}

static gboolean
has_nan (const Constant *constant, const guint8 *weights)
{
  const guint8 *at = weights + constant->offset, *end = at + constant->size;

  if (constant->width == 0 || constant->size < LEAST_WEIGHTS)
    return FALSE;
  for (; end - at >= constant->width; at += constant->width) {
    guint32 bits = constant->width == 2 ? at[0] | (at[1] & 0x7f) << 8
                                        : at[0] | at[1] << 8 | at[2] << 16 | (at[3] & 0x7f) << 24;

    if (bits > constant->infinity)
      return TRUE;
  }
  return FALSE;
}

gboolean
tpu_ir_file_check_weights (GBytes *xml, GBytes *weights, GError **error)
{
  g_autoptr (GArray) constants = g_array_new (FALSE, FALSE, sizeof (Constant));
  const gchar *fault = NULL;
  const Constant *last = NULL;
  TpuIrFile file;

  if (!parse (&(Reading){ .file = &file, .constants = constants }, xml, NULL) ||
      file.weights_size > g_bytes_get_size (weights))
    fault = "its .xml and .bin files do not belong together";
  g_array_sort (constants, compare_offsets);
  for (guint i = 0; !fault && i < constants->len; i++) {
    const Constant *constant = &g_array_index (constants, Constant, i);

    /* Equal constants are stored once. */
    if (last && constant->offset == last->offset && constant->size == last->size)
      continue;
    if (last && constant->offset < last->offset + last->size)
      fault = "its .xml file is damaged, since two of its constants overlap";
    else if (has_nan (constant, g_bytes_get_data (weights, NULL)))
      fault = "its .bin file is damaged, since some of its weights are not numbers";
    last = constant;
  }
  if (fault)
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_MODEL, fault);
  return !fault;
}

static gboolean
write_shape (const GMatchInfo *match, GString *out, gpointer user_data)
{
  const TpuLayer **next = user_data;
  const TpuShape *shape = &(*next)++->shape;
  g_autofree gchar *before = g_match_info_fetch (match, 1);

  g_string_append (out, before);
  for (guint i = 0; i < shape->rank; i++) {
    g_string_append (out, i > 0 ? "," : "");
    if (shape->dims[i] == TPU_DIM_FREE)
      g_string_append_c (out, '?');
    else
      g_string_append_printf (out, "%" G_GINT64_FORMAT, shape->dims[i]);
  }
  return FALSE;
}

/* The library works out every other shape from those of the parameters, which are the inputs in
 * their order. A file in which they do not pair off, as when a loop has its own, stays free. */
GBytes *
tpu_ir_file_fix_shapes (GBytes *xml, const GArray *inputs)
{
  g_autoptr (GRegex) regex = g_regex_new (
      "( type=\"Parameter\"[^<]*+<data[^<>]*? shape=\")[^\"<]*+", G_REGEX_RAW, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;
  const TpuLayer *next = (const TpuLayer *) inputs->data;
  gsize size, count = 0;
  const gchar *text = g_bytes_get_data (xml, &size);
  gchar *fixed;

  if (size == 0)
    return g_bytes_ref (xml);
  for (g_regex_match_full (regex, text, (gssize) size, 0, 0, &match, NULL);
       g_match_info_matches (match); g_match_info_next (match, NULL))
    count++;
  fixed = count == inputs->len
              ? g_regex_replace_eval (regex, text, (gssize) size, 0, 0, write_shape, &next, NULL)
              : NULL;
  return fixed ? g_bytes_new_take (fixed, strlen (fixed)) : g_bytes_ref (xml);
}
