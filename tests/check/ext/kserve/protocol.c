/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What reads an address or a server's words, on memory. */

#include "support/tpu-test.h"
#include "tpu-kserve-address.h"
#include "tpu-kserve-reply.h"
#include "tpu-kserve-request.h"

#define LAYER(name, type, shape) "{`name`:`" name "`,`datatype`:`" type "`,`shape`:" shape "}"
#define PART(name, type, shape, size)                                                              \
  "{`name`:`" name "`,`datatype`:`" type "`,`shape`:" shape                                        \
  ",`parameters`:{`binary_data_size`:" size "}}"
#define MODEL(inputs, outputs) "{`inputs`:[" inputs "],`outputs`:[" outputs "]}"
#define REPLY(parts) "{`outputs`:[" parts "]}"

#define IMAGE LAYER ("image", "FP32", "[-1,3,2,2]")
#define DETECTOR MODEL (IMAGE, LAYER ("a", "INT16", "[1,2]") "," LAYER ("b", "UINT8", "[-1,3]"))
#define PART_A PART ("a", "INT16", "[1,2]", "4")
#define PART_B PART ("b", "UINT8", "[2,3]", "6")

/* Of exactly the size asked for, so that a sanitizer sees any overrun. */
static gpointer outputs[2];
static TpuRun run_for_both = { .wanted = (const gboolean[]){ TRUE, TRUE } };

static gpointer
get_output (TpuRun *run, guint index, const TpuShape *shape, gsize *size, GError **error)
{
  *size = (index == 0 ? 2 : 1) * shape->dims[0] * shape->dims[1];
  g_free (outputs[index]);
  return outputs[index] = g_malloc (MAX (*size, 1));
}

static TpuHost host = { .get_output = get_output };
const TpuHost *tpu_host = &host;

/* Returns: (transfer full): @text with each backquote a double one */
static gchar *
requote (const gchar *text)
{
  return g_strdelimit (g_strdup (text), "`", '"');
}

static TpuKserveMetadata *
read_metadata (const gchar *model, const gchar *config, GError **error)
{
  g_autofree gchar *model_text = requote (model), *config_text = requote (config);
  g_autoptr (JsonNode) model_node = tpu_kserve_json_parse (model_text, strlen (model));
  g_autoptr (JsonNode) config_node = tpu_kserve_json_parse (config_text, strlen (config));

  return tpu_kserve_metadata_read (model_node, config_node, error);
}

/* Feeds @json and then @n_bytes that count from 0, @step at a time, with no Content-Length. */
static gboolean
read_reply (TpuKserveReply *reply, const gchar *json, guint n_bytes, gsize step, GError **error)
{
  g_autofree gchar *text = requote (json), *json_size = g_strdup_printf ("%zu", strlen (json));
  g_autoptr (GString) body = g_string_new (text);
  gboolean ok = tpu_kserve_reply_begin (reply, &run_for_both, json_size, -1, error);

  for (guint i = 0; i < n_bytes; i++)
    g_string_append_c (body, (gchar) i);
  for (gsize at = 0; ok && at < body->len; at += step)
    ok = tpu_kserve_reply_feed (reply, body->str + at, MIN (step, body->len - at), error);
  return ok && tpu_kserve_reply_end (reply, error);
}

GST_START_TEST (test_addresses)
{
  static const gchar *const cases[][3] = {
    { "kserve://gpu:8000/yolo", "gpu:8000", "/v2/models/yolo" },
    { "KServe://GPU/Yolo/ \r\n", "gpu:80", "/v2/models/Yolo" },
    { "kserves://a, b:1;a:443/m/versions/2", "a:443 b:1", "/v2/models/m/versions/2" },
    { "kserve://[::1]:8000,[FE80::2]/m", "[::1]:8000 [fe80::2]:80", "/v2/models/m" },
    { "kserve://h/a b?c#d@e", "h:80", "/v2/models/a%20b%3Fc%23d%40e" },
    { "kserve://h/100%", "h:80", "/v2/models/100%25" },
    { "kserve://h/..%2f%0d%0aX/versions/?", "h:80", "/v2/models/..%2F%0D%0AX/versions/%3F" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GError) error = NULL;
    g_autoptr (TpuKserveAddress) address = tpu_kserve_address_parse (cases[i][0], &error);
    g_autofree gchar *servers = NULL;

    assert_no_error (error);
    g_ptr_array_add (address->servers, NULL);
    servers = g_strjoinv (" ", (gchar **) address->servers->pdata);
    fail_unless_equals_string (servers, cases[i][1]);
    fail_unless_equals_string (address->path, cases[i][2]);
  }
}
GST_END_TEST;

GST_START_TEST (test_wrong_addresses)
{
  static const gchar *const cases[][2] = {
    { "kserve://", "no server" },
    { "kserve://h:1", "no model" },
    { "kserve://h/%2e%2e/x", "no model" },
    { "kserve://h/\xff", "no model" },
    { "kserve://h/m/versions/..", "only /versions" },
    { "kserve://h/v2/models/m", "only /versions" },
    { "kserve://a/m,kserve://b/m", "HOST:PORT,HOST:PORT/NAME" },
    { "kserve://h:0/m", "a port" },
    { "kserve://h:65536/m", "a port" },
    { "kserve://::1:80/m", "in brackets" },
    { "kserve://h#x/m", "a host" },
    { "kserve://me:secret@h/m", "token-file" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GError) error = NULL;

    fail_if (tpu_kserve_address_parse (cases[i][0], &error), "%s", cases[i][0]);
    assert_contains (error->message, cases[i][1]);
    fail_if (strstr (error->message, "me:secret"));
  }
}
GST_END_TEST;

GST_START_TEST (test_a_free_first_dimension_is_not_always_a_batch)
{
  static const struct {
    const gchar *model, *config;
    gboolean batched;
    guint limit;
  } cases[] = {
    { MODEL (IMAGE, LAYER ("y", "FP32", "[-1,6]")), "{`max_batch_size`:4}", TRUE, 4 },
    { MODEL (IMAGE, LAYER ("y", "FP32", "[-1,6]")), "{`max_batch_size`:0}", FALSE, 0 },
    { MODEL (IMAGE, LAYER ("y", "FP32", "[`-1`,`6`]")), "", TRUE, 0 },
    { MODEL (IMAGE, LAYER ("y", "FP32", "[-1]") "," LAYER ("z", "BYTES", "[1]")), "", TRUE, 0 },
    { DETECTOR, "", FALSE, 0 },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (TpuKserveMetadata) metadata = read_metadata (cases[i].model, cases[i].config, NULL);

    fail_unless_equals_int (g_array_index (metadata->inputs, TpuLayer, 0).batched,
                            cases[i].batched);
    fail_unless_equals_int (metadata->batch_limit, cases[i].limit);
  }
}
GST_END_TEST;

GST_START_TEST (test_wrong_metadata)
{
  g_autofree gchar *brackets = g_strnfill (500000, '['),
                   *deep = g_strconcat ("{`a`:", brackets, NULL);
  const gchar *const cases[][2] = {
    { "[]", "not a JSON object" },
    { DETECTOR DETECTOR, "not a JSON object" },
    { deep, "not a JSON object" },
    { "{`name`:`\\ud800\\u0041`}", "not a JSON object" },
    { "{`name`:`\\ud83d\\udc08`}", "no numeric input" },
    { MODEL (IMAGE, ""), "no numeric output" },
    { MODEL (LAYER ("jpeg", "BYTES", "[1]"), IMAGE), "'jpeg' has the type 'BYTES'" },
    { MODEL (IMAGE "," IMAGE, IMAGE), "at input 1" },
    { MODEL (IMAGE, LAYER ("y", "FP32", "[-2]")), "at output 0" },
    { MODEL (IMAGE, LAYER ("y", "FP32", "[1,null,3]")), "at output 0" },
    { MODEL (IMAGE, IMAGE ",null"), "at output 1" },
    { MODEL (IMAGE, LAYER ("y", "FP32", "[1,1,1,1,1,1,1,1,1]")), "at output 0" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GError) error = NULL;

    fail_if (read_metadata (cases[i][0], "", &error));
    assert_contains (error->message, cases[i][1]);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_request_keeps_names_as_text)
{
  g_autoptr (TpuKserveMetadata) metadata = read_metadata (
      MODEL (LAYER ("\\`\\\\\\n", "INT8", "[-1]"), IMAGE "," LAYER ("y", "BOOL", "[]")), "", NULL);
  const TpuRun run = { &(TpuRunInput){ { 1, { 5 } }, NULL, 5 }, (gboolean[]){ FALSE, TRUE }, 2, 0 };
  g_autoptr (GString) text = g_string_new (NULL);
  g_autofree gchar *want =
      requote ("{`parameters`:{`priority`:3,`binary_data_output`:true,"
               "`timeout`:70},`inputs`:[" PART (
                   "\\`\\\\\\u000a", "INT8", "[5]",
                   "5") "],`outputs`:[{`name`:`y`,`parameters`:{`binary_data`:true}}]}");

  tpu_kserve_request_write (text, metadata, &run, 0, 70);
  fail_unless_equals_string (text->str, want);
}
GST_END_TEST;

GST_START_TEST (test_a_reply_in_any_order_and_any_pieces)
{
  g_autoptr (TpuKserveMetadata) metadata = read_metadata (DETECTOR, "", NULL);
  g_autoptr (TpuKserveReply) reply = tpu_kserve_reply_new (metadata->outputs);

  for (gsize step = 1; step < 250; step++) {
    fail_unless (read_reply (reply, REPLY (PART_B "," PART_A), 10, step, NULL));
    fail_unless (memcmp (outputs[0], "\6\7\10\11", 4) == 0 &&
                 memcmp (outputs[1], "\0\1\2\3\4\5", 6) == 0);
    if (step % 3 == 0) {
      fail_unless (
          read_reply (reply, REPLY (LAYER ("b", "UINT8", "[0,3]") "," PART_A), 4, step, NULL));
      fail_unless (memcmp (outputs[0], "\0\1\2\3", 4) == 0);
    }
  }
}
GST_END_TEST;

GST_START_TEST (test_wrong_replies)
{
  static const struct {
    const gchar *json;
    guint n_bytes;
    const gchar *error;
  } cases[] = {
    { REPLY (PART_A "," PART_B), 9, "short: it has 9 bytes" },
    { REPLY (PART_A "," PART_B), 11, "oversized: it has 11 bytes" },
    { REPLY (PART_A), 4, "lacks the output 'b'" },
    { REPLY (PART_A "," PART_A), 8, "a second output 'a'" },
    { REPLY (PART ("c", "UINT8", "[1]", "1")), 1, "the unknown output 'c'" },
    { REPLY (PART ("a", "FP16", "[1,2]", "4")), 4, "as FP16 [1,2], but its metadata said INT16" },
    { REPLY (PART ("a", "INT16", "[2,1]", "4")), 4, "as INT16 [2,1], but" },
    { REPLY (PART ("a", "INT16", "[1]", "2")), 2, "as INT16 [1], but" },
    { REPLY (PART ("b", "UINT8", "[-1,3]", "3")), 3, "as UINT8 [-1,3], but" },
    { REPLY (PART ("b", "UINT8", "[1.5,3]", "3")), 3, "no valid shape" },
    { REPLY (PART ("b", "UINT8", "[2147483647,3]", "6442450941")), 0, "limit of 1 GiB" },
    { REPLY (PART ("a", "INT16", "[1,2]", "3")), 3, "short: it gives 'a' 3 bytes" },
    { REPLY (PART ("a", "INT16", "[1,2]", "-4")), 4, "malformed" },
    { REPLY (LAYER ("a", "INT16", "[1,2]")), 0, "binary_tensor_data" },
    { "{`outputs`:7}", 0, "lacks the output 'a'" },
    { "<html>", 0, "malformed" },
    { "", 10, "Inference-Header-Content-Length is '0'" },
  };
  g_autoptr (TpuKserveMetadata) metadata = read_metadata (DETECTOR, "", NULL);
  g_autoptr (TpuKserveReply) reply = tpu_kserve_reply_new (metadata->outputs);

  /* Twice, since a reply's JSON is remembered. */
  for (guint i = 0; i < 2 * G_N_ELEMENTS (cases); i++) {
    g_autoptr (GError) error = NULL;

    fail_if (read_reply (reply, cases[i / 2].json, cases[i / 2].n_bytes, 1000, &error), "%u",
             i / 2);
    assert_contains (error->message, cases[i / 2].error);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_known_reply_needs_its_tensors_too)
{
  g_autoptr (TpuKserveMetadata) metadata = read_metadata (DETECTOR, "", NULL);
  g_autoptr (TpuKserveReply) reply = tpu_kserve_reply_new (metadata->outputs);
  g_autofree gchar *json = requote (REPLY (PART_A "," PART_B));
  g_autoptr (GError) error = NULL;

  fail_unless (read_reply (reply, json, 10, 1000, NULL));
  fail_unless (tpu_kserve_reply_begin (reply, &run_for_both, NULL, -1, NULL) &&
               tpu_kserve_reply_feed (reply, json, strlen (json), NULL));
  fail_if (tpu_kserve_reply_end (reply, &error));
  assert_contains (error->message, "no binary tensors");
}
GST_END_TEST;

GST_START_TEST (test_damaged_replies_are_read_or_refused)
{
  static const gchar alphabet[] = "{}[]`:,\\ud8091-.e \xff";
  g_autoptr (TpuKserveMetadata) metadata = read_metadata (DETECTOR, "", NULL);
  g_autoptr (TpuKserveReply) reply = tpu_kserve_reply_new (metadata->outputs);
  g_autoptr (GRand) rng = g_rand_new_with_seed (11);

  for (guint i = 0; i < 5000; i++) {
    gchar json[] = REPLY (PART_A "," PART_B);
    g_autoptr (GError) error = NULL;

    for (gint n = g_rand_int_range (rng, 1, 4); n > 0; n--)
      json[g_rand_int_range (rng, 0, sizeof json - 1)] =
          alphabet[g_rand_int_range (rng, 0, sizeof alphabet)];
    if (read_reply (reply, json, 10, g_rand_int_range (rng, 1, 300), &error))
      fail_unless (memcmp (outputs[1], "\4\5\6\7\10\11", 6) == 0, "%s", json);
    else
      fail_unless (g_utf8_validate (error->message, -1, NULL), "%s", json);
  }
}
GST_END_TEST;

TEST_SUITE (kserve_protocol, test_addresses, test_wrong_addresses,
            test_a_free_first_dimension_is_not_always_a_batch, test_wrong_metadata,
            test_a_request_keeps_names_as_text, test_a_reply_in_any_order_and_any_pieces,
            test_wrong_replies, test_a_known_reply_needs_its_tensors_too,
            test_damaged_replies_are_read_or_refused)
