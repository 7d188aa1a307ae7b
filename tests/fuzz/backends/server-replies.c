/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A model's address; or what a server says, with a zero byte after each part but the last: the
 * model's metadata, its configuration, the JSON of a reply, and the reply's tensors. */

#include "tpu-fuzz.h"
#include "tpu-kserve-address.h"
#include "tpu-kserve-reply.h"
#include "tpu-kserve-request.h"

#include <string.h>

#define MAX_OUTPUT 65536

typedef struct {
  const gchar *data;
  gsize size;
} Span;

typedef struct {
  TpuRun run;
  const GArray *layers;
  guint8 filler; /* what an output holds until it is written */
  GBytes *outputs[TPU_MAX_LAYERS];
} Run;

static gpointer
get_output (TpuRun *base, guint index, const TpuShape *shape, gsize *size, GError **error)
{
  Run *run = (Run *) base;
  gpointer data;

  *size = tpu_data_type_size (g_array_index (run->layers, TpuLayer, index).type);
  for (guint i = 0; i < shape->rank; i++) {
    g_assert_cmpint (shape->dims[i], >=, 0);
    *size = MIN (*size * shape->dims[i], MAX_OUTPUT + 1);
  }
  if (*size > MAX_OUTPUT) {
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_LIMIT, "too large");
    return NULL;
  }
  g_assert_null (run->outputs[index]);
  data = memset (g_malloc (MAX (*size, 1)), run->filler, *size);
  run->outputs[index] = g_bytes_new_take (data, *size);
  return data;
}

static TpuHost host = { .get_output = get_output };
const TpuHost *tpu_host = &host;

static void
check_verdict (gboolean ok, const GError *error)
{
  g_assert_true (ok ? error == NULL : g_utf8_validate (error->message, -1, NULL));
}

/* Whether the path in the valid address @text has a part that may be a secret. */
static gboolean
has_query (const gchar *text)
{
  g_auto (GStrv) parts = g_strsplit (text, "/", 4);

  return strpbrk (parts[3], "?#;") != NULL;
}

/* Whatever was typed, a request goes to a server that was named, below /v2/models/. */
static void
fuzz_address (const gchar *text)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (TpuKserveAddress) address = tpu_kserve_address_parse (text, &error);

  check_verdict (address != NULL, error);
  for (guint i = 0; address && i < address->servers->len; i++) {
    g_autofree gchar *url =
        g_strconcat ("http://", address->servers->pdata[i], address->path, NULL);
    g_autoptr (GUri) uri = g_uri_parse (url, G_URI_FLAGS_ENCODED | G_URI_FLAGS_NON_DNS, NULL);
    g_auto (GStrv) segments = g_strsplit (address->path, "/", 0);
    g_autofree gchar *name = g_uri_unescape_string (segments[3], NULL);

    g_assert_true (uri && g_uri_get_port (uri) > 0 && !g_uri_get_userinfo (uri));
    g_assert_cmpstr (g_uri_get_path (uri), ==, address->path);
    /* The name for messages leaves out a query. */
    if (!has_query (text))
      g_assert_cmpstr (name, ==, address->name);
    g_assert_true (g_utf8_validate (name, -1, NULL) && g_utf8_validate (address->name, -1, NULL));
  }
}

static void
check_request (const TpuKserveMetadata *metadata, const gboolean *wanted)
{
  g_autofree TpuRunInput *inputs = g_new0 (TpuRunInput, metadata->inputs->len);
  g_autoptr (GString) text = g_string_new (NULL);
  g_autoptr (JsonNode) request = NULL;

  tpu_kserve_request_write (text, metadata, &(TpuRun){ inputs, wanted, .priority = 5 },
                            metadata->priority_levels, 1);
  request = json_from_string (text->str, NULL);
  for (guint i = 0; i < metadata->inputs->len; i++) {
    JsonNode *input = tpu_tree_at (tpu_tree_get (request, "inputs"), i);

    g_assert_cmpstr (tpu_tree_string (tpu_tree_get (input, "name")), ==,
                     g_array_index (metadata->inputs, TpuLayer, i).name);
  }
}

static gboolean
feed (TpuKserveReply *reply, Span span, gsize step, GError **error)
{
  for (gsize at = 0; at < span.size; at += step) {
    if (!tpu_kserve_reply_feed (reply, span.data + at, MIN (step, span.size - at), error))
      return FALSE;
  }
  return TRUE;
}

/* Reads it whole with its length stated, or in small pieces without.
 * Returns: (transfer full) (nullable): the wanted outputs, one after the other */
static GByteArray *
read_reply (TpuKserveReply *reply, Run run, const gchar *json_size, Span json, Span tensors,
            gboolean is_whole)
{
  gsize size = json.size + tensors.size, step = is_whole ? size : 1 + size % 7;
  g_autoptr (GByteArray) outputs = g_byte_array_new ();
  g_autoptr (GError) error = NULL;
  gboolean ok;

  run.filler = is_whole;
  ok = tpu_kserve_reply_begin (reply, &run.run, json_size, is_whole ? (gint64) size : -1, &error) &&
       feed (reply, json, step, &error) && feed (reply, tensors, step, &error) &&
       tpu_kserve_reply_end (reply, &error);
  check_verdict (ok, error);
  for (guint i = 0; i < run.layers->len; i++) {
    g_autoptr (GBytes) output = run.outputs[i];

    g_assert_true (!ok || run.run.wanted[i] == (output != NULL));
    if (output)
      g_byte_array_append (outputs, g_bytes_get_data (output, NULL), g_bytes_get_size (output));
  }
  return ok ? g_steal_pointer (&outputs) : NULL;
}

/* The fillers differ, so outputs that agree have been written. */
static void
fuzz_reply (const Run *run, const gchar *json_size, Span json, Span tensors, TpuKserveReply *used)
{
  g_autoptr (TpuKserveReply) fresh = tpu_kserve_reply_new (run->layers);
  g_autoptr (GByteArray) whole = read_reply (fresh, *run, json_size, json, tensors, TRUE);
  g_autoptr (GByteArray) pieces = read_reply (used, *run, json_size, json, tensors, FALSE);

  g_assert_true (!whole == !pieces);
  if (whole)
    g_assert_cmpmem (whole->data, whole->len, pieces->data, pieces->len);
}

static Span
take_part (Span *rest)
{
  Span part = { rest->data, rest->size ? strnlen (rest->data, rest->size) : 0 };
  gsize taken = MIN (part.size + 1, rest->size);

  if (taken > 0)
    *rest = (Span){ rest->data + taken, rest->size - taken };
  return part;
}

static void
fuzz_server (Span rest)
{
  Span model_text = take_part (&rest), config_text = take_part (&rest), json = take_part (&rest);
  g_autoptr (JsonNode) model = tpu_kserve_json_parse (model_text.data, model_text.size);
  g_autoptr (JsonNode) config = tpu_kserve_json_parse (config_text.data, config_text.size);
  g_autoptr (GError) error = NULL;
  g_autoptr (TpuKserveMetadata) metadata = tpu_kserve_metadata_read (model, config, &error);
  g_autofree gchar *json_size = g_strdup_printf ("%zu", json.size), *shown = NULL;
  g_autoptr (TpuKserveReply) reply = NULL;
  gboolean wanted[TPU_MAX_LAYERS];
  Run run = { .run.wanted = wanted };

  check_verdict (metadata != NULL, error);
  if (!metadata)
    return;
  shown = tpu_kserve_metadata_to_string (metadata);
  g_assert_true (g_utf8_validate (shown, -1, NULL));
  g_assert_true (tpu_kserve_metadata_equal (metadata, metadata));
  for (guint i = 0; i < TPU_MAX_LAYERS; i++)
    wanted[i] = i % 3 != 2;
  check_request (metadata, wanted);

  run.layers = metadata->outputs;
  reply = tpu_kserve_reply_new (metadata->outputs);
  fuzz_reply (&run, json_size, json, rest, reply);
  fuzz_reply (&run, json_size, json, rest, reply);
  fuzz_reply (&run, NULL, json, (Span){ 0 }, reply);
}

void
tpu_fuzz (GBytes *input)
{
  g_autofree gchar *text = g_strndup (g_bytes_get_data (input, NULL), g_bytes_get_size (input));

  if (text && g_ascii_strncasecmp (text, "kserve", strlen ("kserve")) == 0)
    fuzz_address (text);
  else
    fuzz_server ((Span){ g_bytes_get_data (input, NULL), g_bytes_get_size (input) });
}
