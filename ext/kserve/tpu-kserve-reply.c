/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-kserve-reply.h"

#include <string.h>

#define MAX_TENSORS_SIZE ((gint64) 1 << 30)

#define CHECK_THE_MODEL " Check the model's configuration and the log on the server."
#define NOT_BINARY                                                                                 \
  "Its reply has no binary tensors. Use a server with the extension binary_tensor_data, and no "   \
  "proxy that drops the header Inference-Header-Content-Length. In KServe's Python server, "       \
  "give the InferResponse use_binary_outputs=True."

/* A tensor in the body. */
typedef struct {
  guint layer;
  TpuShape shape;
  gsize size;
  guint8 *data; /* (nullable): where it goes, if it is wanted */
} Part;

struct _TpuKserveReply {
  const GArray *layers;

  /* Most models give the same JSON every time, so what it said is kept. */
  GString *known_json;
  GArray *parts;
  gint64 tensors_size;

  TpuRun *run;
  gint64 json_size, body_size; /* -1 if not stated */
  GString *json;
  gboolean has_json;
  gint64 received; /* of the tensors */
  guint part;
  gsize offset; /* in that part */
};

TpuKserveReply *
tpu_kserve_reply_new (const GArray *outputs)
{
  TpuKserveReply *self = g_new0 (TpuKserveReply, 1);

  self->layers = outputs;
  self->known_json = g_string_new (NULL);
  self->json = g_string_new (NULL);
  self->parts = g_array_new (FALSE, FALSE, sizeof (Part));
  return self;
}

void
tpu_kserve_reply_free (TpuKserveReply *self)
{
  g_string_free (self->known_json, TRUE);
  g_string_free (self->json, TRUE);
  g_array_unref (self->parts);
  g_free (self);
}

/* Returns: FALSE */
G_GNUC_PRINTF (2, 3)
static gboolean
fail (GError **error, const gchar *format, ...)
{
  va_list args;

  va_start (args, format);
  g_propagate_error (error, g_error_new_valist (TPU_ERROR, TPU_ERROR_FAILED, format, args));
  va_end (args);
  return FALSE;
}

static gboolean
fail_on_size (const TpuKserveReply *self, gint64 size, GError **error)
{
  return fail (error,
               "Its reply is %s: it has %" G_GINT64_FORMAT " bytes of tensors, and their shapes "
               "take %" G_GINT64_FORMAT "." CHECK_THE_MODEL,
               size < self->tensors_size ? "short" : "oversized", size, self->tensors_size);
}

static gboolean
has_part (const TpuKserveReply *self, guint layer)
{
  for (guint i = 0; i < self->parts->len; i++) {
    if (g_array_index (self->parts, Part, i).layer == layer)
      return TRUE;
  }
  return FALSE;
}

/* Returns: the bytes of a tensor, or more than the limit */
static gint64
measure (const TpuShape *shape, TpuDataType type)
{
  gint64 size = tpu_data_type_size (type);

  for (guint i = 0; i < shape->rank; i++)
    size = MIN (size * shape->dims[i], MAX_TENSORS_SIZE + 1);
  return size;
}

static gboolean
add_part (TpuKserveReply *self, JsonNode *item, GError **error)
{
  const gchar *name = tpu_tree_string (tpu_tree_get (item, "name"));
  JsonNode *type_node = tpu_tree_get (item, "datatype");
  JsonNode *size_node = tpu_tree_get (tpu_tree_get (item, "parameters"), "binary_data_size");
  gint index = tpu_layers_find (self->layers, name);
  const TpuLayer *layer;
  TpuDataType type;
  Part part = { .layer = index };
  gint64 size, stated;

  if (index < 0 || has_part (self, index))
    return fail (error, "Its reply is malformed: it has %s output '%s'." CHECK_THE_MODEL,
                 index < 0 ? "the unknown" : "a second", name);
  if (!tpu_kserve_json_shape (tpu_tree_get (item, "shape"), &part.shape))
    return fail (error, "Its reply is malformed: '%s' has no valid shape." CHECK_THE_MODEL, name);

  layer = &g_array_index (self->layers, TpuLayer, index);
  if (!tpu_kserve_json_type (type_node, &type) || type != layer->type ||
      !tpu_shape_is_fixed (&part.shape) || !tpu_layer_accepts (layer, &part.shape)) {
    g_autoptr (GString) got = g_string_new (NULL), want = g_string_new (NULL);

    tpu_kserve_describe_shape (got, &part.shape);
    tpu_kserve_describe_shape (want, &layer->shape);
    return fail (error, "Its reply has '%s' as %s %s, but its metadata said %s %s." CHECK_THE_MODEL,
                 name, tpu_tree_string (type_node), got->str, tpu_kserve_type_name (layer->type),
                 want->str);
  }

  size = measure (&part.shape, type);
  stated = size_node ? tpu_tree_integer (size_node, -1) : 0;
  if ((self->tensors_size += size) > MAX_TENSORS_SIZE)
    return fail (error,
                 "Its reply is oversized: with '%s' it is over the limit of 1 GiB." CHECK_THE_MODEL,
                 name);
  if (size > 0 && !size_node)
    return fail (error, NOT_BINARY);
  if (stated != size)
    return fail (error,
                 "Its reply is %s: it gives '%s' %" G_GINT64_FORMAT " bytes, and its shape takes "
                 "%" G_GINT64_FORMAT "." CHECK_THE_MODEL,
                 stated < 0      ? "malformed"
                 : stated < size ? "short"
                                 : "oversized",
                 name, stated, size);
  part.size = size;
  g_array_append_val (self->parts, part);
  return TRUE;
}

static gboolean
read_parts (TpuKserveReply *self, GError **error)
{
  g_autoptr (JsonNode) root = tpu_kserve_json_parse (self->json->str, self->json->len);

  g_string_truncate (self->known_json, 0);
  g_array_set_size (self->parts, 0);
  self->tensors_size = 0;
  if (!root && self->json_size < 0)
    return fail (error, "Its reply is malformed: it is not JSON, and lacks the header "
                        "Inference-Header-Content-Length. Check the server, and any proxy.");
  if (!root)
    return fail (error,
                 "Its reply is malformed: it does not start with a JSON object." CHECK_THE_MODEL);
  for (guint i = 0; i < tpu_tree_length (tpu_tree_get (root, "outputs")); i++) {
    if (!add_part (self, tpu_tree_at (tpu_tree_get (root, "outputs"), i), error))
      return FALSE;
  }
  g_string_assign (self->known_json, self->json->str);
  return TRUE;
}

static gboolean
end_json (TpuKserveReply *self, GError **error)
{
  gsize size;

  self->has_json = TRUE;
  if ((self->json->len == 0 || !g_string_equal (self->json, self->known_json)) &&
      !read_parts (self, error))
    return FALSE;
  if (self->json_size < 0 && self->tensors_size > 0)
    return fail (error, NOT_BINARY);
  for (guint i = 0; i < self->layers->len; i++) {
    if (self->run->wanted[i] && !has_part (self, i))
      return fail (error, "Its reply is malformed: it lacks the output '%s'." CHECK_THE_MODEL,
                   g_array_index (self->layers, TpuLayer, i).name);
  }
  if (self->body_size >= 0 && self->body_size - (gint64) self->json->len != self->tensors_size)
    return fail_on_size (self, self->body_size - (gint64) self->json->len, error);

  for (guint i = 0; i < self->parts->len; i++) {
    Part *part = &g_array_index (self->parts, Part, i);

    part->data = NULL;
    if (self->run->wanted[part->layer] &&
        !(part->data = tpu_host->get_output (self->run, part->layer, &part->shape, &size, error)))
      return FALSE;
  }
  return TRUE;
}

gboolean
tpu_kserve_reply_begin (TpuKserveReply *self, TpuRun *run, const gchar *json_size, gint64 body_size,
                        GError **error)
{
  self->run = run;
  self->json_size = -1;
  self->body_size = body_size;
  self->has_json = FALSE;
  self->received = 0;
  self->part = 0;
  self->offset = 0;
  g_string_truncate (self->json, 0);

  if (json_size && !g_ascii_string_to_signed (json_size, 10, 1, G_MAXINT64, &self->json_size, NULL))
    return fail (error,
                 "Its reply is malformed: Inference-Header-Content-Length is '%s'. Check the "
                 "server, and any proxy.",
                 json_size);
  if (self->json_size > TPU_KSERVE_MAX_JSON)
    return fail (error,
                 "Its reply is oversized: its JSON is over the limit of 1 MiB." CHECK_THE_MODEL);
  return TRUE;
}

gboolean
tpu_kserve_reply_feed (TpuKserveReply *self, const gchar *data, gsize size, GError **error)
{
  if (self->json_size < 0) {
    if (size > TPU_KSERVE_MAX_JSON - self->json->len)
      return fail (error, NOT_BINARY);
    g_string_append_len (self->json, data, size);
    return TRUE;
  }

  if (!self->has_json) {
    gsize taken = MIN (size, self->json_size - self->json->len);

    g_string_append_len (self->json, data, taken);
    data += taken;
    size -= taken;
    if (self->json->len < (gsize) self->json_size)
      return TRUE;
    if (!end_json (self, error))
      return FALSE;
  }

  self->received += size;
  if (self->received > self->tensors_size)
    return fail_on_size (self, self->received, error);
  while (size > 0) {
    const Part *part = &g_array_index (self->parts, Part, self->part);
    gsize taken = MIN (size, part->size - self->offset);

    if (part->data)
      memcpy (part->data + self->offset, data, taken);
    data += taken;
    size -= taken;
    if ((self->offset += taken) == part->size) {
      self->part++;
      self->offset = 0;
    }
  }
  return TRUE;
}

gboolean
tpu_kserve_reply_end (TpuKserveReply *self, GError **error)
{
  if (self->json_size < 0)
    return end_json (self, error);
  if (!self->has_json)
    return fail (error,
                 "Its reply is short: it ends after %zu of the %" G_GINT64_FORMAT
                 " bytes of its JSON." CHECK_THE_MODEL,
                 self->json->len, self->json_size);
  return self->received == self->tensors_size || fail_on_size (self, self->received, error);
}
