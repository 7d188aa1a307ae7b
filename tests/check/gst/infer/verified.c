/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tpuinfer with trusted-key and key-file. */

#include "gst/tpu-test-element.h"

#include "store/tpu-bundle.h"
#include "store/tpu-file.h"
#include "store/tpu-seal.h"
#include "trust/tpu-signing-key.h"

#include <glib/gstdio.h>

#define DESCRIPTION "[description]\nversion=1\n[output]\nlabels=names.txt\n"
#define TRUSTING "tpuinfer trusted-key=owner.pub "

static TpuSigningKey *owner;

static void
put (const gchar *name, const gchar *text)
{
  fail_unless (g_file_set_contents (name, text, -1, NULL));
}

static void
put_bytes (const gchar *name, GBytes *bytes)
{
  fail_unless (g_file_set_contents (name, g_bytes_get_data (bytes, NULL),
                                    (gssize) g_bytes_get_size (bytes), NULL));
}

static GBytes *
get (const gchar *path)
{
  GBytes *bytes = tpu_file_read (path, "file", TPU_MAX_MODEL_SIZE, NULL);

  fail_unless (bytes != NULL, "no %s", path);
  return bytes;
}

static void
copy_model (const gchar *model, const gchar *name)
{
  g_autofree gchar *path = test_model_path (model);
  g_autoptr (GBytes) bytes = get (path);

  put_bytes (name, bytes);
}

static void
sign_with (const TpuSigningKey *key, const gchar *name, const gchar *comment)
{
  g_autoptr (GBytes) bytes = get (name);
  g_autofree gchar *text = tpu_signing_key_sign (key, bytes, comment, NULL);
  g_autofree gchar *beside = g_strconcat (name, ".minisig", NULL);

  put (beside, text);
}

static void
put_signed (const gchar *name, const gchar *text)
{
  put (name, text);
  sign_with (owner, name, "");
}

static void
seal (const gchar *name, const gchar *output)
{
  g_autoptr (TpuKey) key = tpu_key_read ("seal.key", NULL);
  g_autoptr (GBytes) clear = get (name), sealed = tpu_seal_make (key, clear, NULL);

  put_bytes (output, sealed);
}

/* Enters an empty folder, and puts there owner.pub, seal.key, and m.onnx with its signature. */
static void
begin (void)
{
  g_autofree gchar *folder = test_temp_path (""), *text = NULL;
  g_autoptr (GBytes) key = tpu_key_generate ();
  TpuPublicKey public_key;

  install_plugin ();
  fail_unless (g_chdir (folder) == 0);
  g_clear_pointer (&owner, tpu_signing_key_free);
  owner = tpu_signing_key_generate ();
  tpu_signing_key_get_public (owner, &public_key);
  text = g_base64_encode ((const guint8 *) &public_key, sizeof public_key);
  put ("owner.pub", text);
  put_bytes ("seal.key", key);
  copy_model ("colour.onnx", "m.onnx");
  sign_with (owner, "m.onnx", "");
}

/* Checks the @model, and the @label (nullable) that it gives to a red frame. */
static void
assert_red_is (GstHarness *h, const gchar *model, const gchar *label)
{
  static const guint8 red[] = { 255, 0, 0 };
  g_autoptr (GstBuffer) out = NULL;
  const GstTpuClass *best;
  GstBuffer *frame = small_frame_new (0);

  for (gsize at = 0; at < gst_buffer_get_size (frame); at += sizeof red)
    gst_buffer_fill (frame, at, red, sizeof red);
  out = gst_harness_push_and_pull (h, frame);
  best = gst_tpu_meta_get_class (gst_buffer_get_tpu_meta (out), 0);
  fail_unless_equals_string (gst_tpu_class_get_model (best), model);
  fail_unless_equals_int (gst_tpu_class_get_index (best), 0);
  if (label)
    fail_unless_equals_string (gst_tpu_class_get_label (best), label);
}

static void
assert_runs (const gchar *line, const gchar *label)
{
  g_autoptr (GstHarness) h = harness_new (line, SMALL_CAPS);

  assert_red_is (h, "m", label);
}

GST_START_TEST (test_a_model_runs_only_with_the_owners_signature)
{
  g_autoptr (TpuSigningKey) stranger = tpu_signing_key_generate ();

  begin ();
  assert_runs (TRUSTING "model=m.onnx", NULL);
  assert_start_fails ("tpuinfer model=m.onnx trusted-key=\"\"", "empty", NULL);
  assert_start_fails ("tpuinfer model=m.onnx trusted-key=none.pub", "none.pub", NULL);
  assert_start_fails ("tpuinfer model=m.onnx trusted-key=seal.key", "not a public key", NULL);
  copy_model ("colour-batch.onnx", "m.onnx");
  assert_start_fails (TRUSTING "model=m.onnx", "m.onnx", "does not match its signature", NULL);
  sign_with (stranger, "m.onnx", "");
  assert_start_fails (TRUSTING "model=m.onnx", "but the trusted key is", NULL);
  g_unlink ("m.onnx.minisig");
  assert_start_fails (TRUSTING "model=m.onnx", "'m.onnx.minisig' is missing", NULL);
}
GST_END_TEST;

GST_START_TEST (test_each_side_file_must_be_signed)
{
  static const struct {
    const gchar *name, *text, *properties;
  } files[] = {
    { "config.json", "{\"id2label\": {\"0\": \"red\", \"1\": \"g\", \"2\": \"b\"}}", "" },
    { "preprocessor_config.json", "{\"do_normalize\": false}", "" },
    { "m.onnx.modelinfo", "[modelinfo]\nversion=1.0\n", "" },
    { "names.txt", "red\ng\nb\n", "labels=names.txt" },
    { "m.description", DESCRIPTION, "" },
    { "other.ini", DESCRIPTION, "description=other.ini" },
  };

  begin ();
  for (guint i = 0; i < G_N_ELEMENTS (files); i++) {
    g_autofree gchar *line = g_strconcat (TRUSTING "model=m.onnx ", files[i].properties, NULL);
    g_autofree gchar *changed = g_strconcat (files[i].text, "\n", NULL);

    put (files[i].name, files[i].text);
    assert_start_fails (line, files[i].name, "not signed", NULL);
    sign_with (owner, files[i].name, "");
    assert_runs (line, "red");
    put (files[i].name, changed);
    assert_start_fails (line, files[i].name, "does not match", NULL);
    put (files[i].name, "");
    assert_start_fails (line, files[i].name, "empty", NULL);
    put (files[i].name, files[i].text);
  }
  g_unlink ("names.txt.minisig");
  assert_start_fails (TRUSTING "model=m.onnx", "names.txt", "not signed", NULL);
}
GST_END_TEST;

GST_START_TEST (test_files_signed_together_cannot_be_swapped_removed_or_added)
{
  static const gchar *const names[] = { "m.onnx.description", "names.txt" };
  g_autoptr (GString) comment = g_string_new ("release 2");

  begin ();
  put_signed (names[0], DESCRIPTION);
  put_signed (names[1], "red\ng\nb\n");
  tpu_bundle_begin (comment, "m.onnx");
  for (guint i = 0; i < G_N_ELEMENTS (names); i++) {
    g_autoptr (GBytes) bytes = get (names[i]);

    tpu_bundle_add (comment, "m.onnx", names[i], bytes);
  }
  sign_with (owner, "m.onnx", comment->str);
  assert_runs (TRUSTING "model=m.onnx", "red");

  put_signed ("m.modelinfo", "[modelinfo]\nversion=1.0\n");
  assert_start_fails (TRUSTING "model=m.onnx", "m.modelinfo", "this is not one", NULL);
  g_unlink ("m.modelinfo");
  put_signed (names[1], "b\ng\nred\n");
  assert_start_fails (TRUSTING "model=m.onnx", names[1], "another version", NULL);
  g_unlink (names[0]);
  assert_start_fails (TRUSTING "model=m.onnx", names[0], "lacks", NULL);
  g_rename ("m.onnx", "n.onnx");
  g_rename ("m.onnx.minisig", "n.onnx.minisig");
  assert_start_fails (TRUSTING "model=n.onnx", "as 'm.onnx'", NULL);
}
GST_END_TEST;

GST_START_TEST (test_the_fallback_must_be_signed_and_a_server_cannot_be)
{
  begin ();
  copy_model ("colour.tflite", "f.tflite");
  assert_start_fails (TRUSTING "model=m.onnx fallback-model=f.tflite", "f.tflite.minisig", NULL);
  sign_with (owner, "f.tflite", "");
  assert_runs (TRUSTING "model=m.onnx fallback-model=f.tflite", NULL);

  /* With no host, so that a fault here connects to nothing. */
  assert_start_fails (TRUSTING "model=kserve:///my%20net", "'kserve:///***'", "on a server", NULL);
  put ("uri.onnx", "kserve:///net");
  assert_start_fails ("tpuinfer model=uri.onnx", "holds a server's URI", NULL);
}
GST_END_TEST;

static void
assert_change_is_refused (GstHarness *h, const gchar *property, const gchar *value,
                          const gchar *part)
{
  g_autofree gchar *warning = NULL;

  while (has_message (h, GST_MESSAGE_WARNING))
    continue;
  g_object_set (find_element (h, "tpuinfer"), property, value, NULL);
  warning = wait_for_message (h, GST_MESSAGE_WARNING);
  assert_contains (warning, part);
}

GST_START_TEST (test_a_refusal_while_playing_leaves_the_checks_on)
{
  g_autoptr (GstHarness) h = NULL;

  begin ();
  copy_model ("colour.onnx", "unsigned.onnx");
  copy_model ("colour.onnx", "next.onnx");
  h = harness_new ("tpuinfer model=unsigned.onnx", SMALL_CAPS);
  assert_red_is (h, "unsigned", NULL);
  assert_change_is_refused (h, "trusted-key", "owner.pub", "unsigned.onnx.minisig");
  assert_change_is_refused (h, "model", "next.onnx", "next.onnx.minisig");
  assert_red_is (h, "unsigned", NULL);
  g_object_set (find_element (h, "tpuinfer"), "model", "m.onnx", NULL);
  g_free (wait_for_message (h, GST_MESSAGE_ELEMENT));
  assert_red_is (h, "m", NULL);
}
GST_END_TEST;

GST_START_TEST (test_a_model_that_is_loaded_already_is_no_way_round)
{
  g_autoptr (GstHarness) careless = NULL, careful = NULL, twin = NULL;
  guint loads;

  begin ();
  put ("m.mock", "MOCK");
  careless = harness_new ("tpuinfer model=m.mock instances=1 cache-dir=cache", SMALL_CAPS);
  loads = mock_get_counts ().loads;
  assert_start_fails (TRUSTING "model=m.mock instances=1", "not signed", NULL);

  /* What the first one runs may have come from its cache. */
  sign_with (owner, "m.mock", "");
  careful = harness_new (TRUSTING "model=m.mock instances=1 cache-dir=cache", SMALL_CAPS);
  fail_unless_equals_int (mock_get_counts ().loads, loads + 1);
  twin = harness_new (TRUSTING "model=m.mock instances=1", SMALL_CAPS);
  fail_unless_equals_int (mock_get_counts ().loads, loads + 1);
  assert_red_is (careless, "m", NULL);
  assert_red_is (careful, "m", NULL);
  assert_red_is (twin, "m", NULL);
}
GST_END_TEST;

GST_START_TEST (test_a_sealed_model_runs_with_its_key_and_its_side_files)
{
  g_autoptr (GBytes) other = tpu_key_generate ();

  begin ();
  copy_model ("colour.tflite", "clear");
  seal ("clear", "m.tflite.sealed");
  put ("m.description", DESCRIPTION);
  put ("names.txt", "red\ng\nb\n");
  seal ("names.txt", "names.txt");
  put_bytes ("other.key", other);
  g_unlink ("m.onnx");
  assert_runs ("tpuinfer model=m.tflite.sealed key-file=seal.key", "red");
  assert_start_fails ("tpuinfer model=m.tflite.sealed", "sealed", "key-file=", NULL);
  assert_start_fails ("tpuinfer model=. key-file=other.key", "m.tflite.sealed", "wrong key", NULL);

  sign_with (owner, "m.description", "");
  sign_with (owner, "names.txt", "");
  assert_start_fails (TRUSTING "model=m.tflite.sealed key-file=seal.key", "not signed", NULL);
  sign_with (owner, "m.tflite.sealed", "");
  assert_runs (TRUSTING "model=m.tflite.sealed key-file=seal.key", "red");
}
GST_END_TEST;

GST_START_TEST (test_tpuconvert_checks_its_own_model)
{
  const gchar *line =
      "tpuconvert model=m.onnx.sealed trusted-key=owner.pub key-file=seal.key ! " TRUSTING
      "model=m.onnx.sealed key-file=seal.key";

  begin ();
  seal ("m.onnx", "m.onnx.sealed");
  assert_start_fails ("tpuconvert model=m.onnx.sealed", "key-file=", NULL);
  assert_start_fails ("tpuconvert model=m.onnx.sealed trusted-key=owner.pub key-file=seal.key",
                      "not signed", NULL);
  sign_with (owner, "m.onnx.sealed", "");
  assert_runs (line, NULL);
}
GST_END_TEST;

GST_START_TEST (test_neither_the_cache_nor_an_option_leads_to_files)
{
  begin ();
  seal ("m.onnx", "m.onnx.sealed");
  assert_runs (TRUSTING "model=m.onnx cache-dir=cache options=optimisation=basic", NULL);
  assert_runs ("tpuinfer model=m.onnx.sealed key-file=seal.key cache-dir=cache", NULL);
  fail_if (g_file_test ("cache", G_FILE_TEST_EXISTS));
  assert_runs ("tpuinfer model=m.onnx key-file=seal.key cache-dir=cache", NULL);
  fail_unless (g_file_test ("cache", G_FILE_TEST_EXISTS));

  assert_start_fails (TRUSTING "model=m.onnx options=\"precision=fp32, trt_engine_cache_enable=1\"",
                      "'trt_engine_cache_enable' could", NULL);
  assert_start_fails ("tpuinfer model=m.onnx.sealed key-file=seal.key options=cpu/backend_path=x",
                      "backend_path' could", NULL);
}
GST_END_TEST;

TEST_SUITE (verified, test_a_model_runs_only_with_the_owners_signature,
            test_each_side_file_must_be_signed,
            test_files_signed_together_cannot_be_swapped_removed_or_added,
            test_the_fallback_must_be_signed_and_a_server_cannot_be,
            test_a_refusal_while_playing_leaves_the_checks_on,
            test_a_model_that_is_loaded_already_is_no_way_round,
            test_a_sealed_model_runs_with_its_key_and_its_side_files,
            test_tpuconvert_checks_its_own_model,
            test_neither_the_cache_nor_an_option_leads_to_files)
