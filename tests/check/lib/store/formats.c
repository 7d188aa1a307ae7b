/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Key files, seals and signatures, in memory. */

#include "support/tpu-test.h"

#include "base/tpu-error.h"
#include "store/tpu-file.h"
#include "store/tpu-seal.h"
#include "trust/tpu-signing-key.h"

#define KEY_HEX "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"
#define KEY_BASE64 "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="
#define CONTENT "What is stored opens for ever."

/* Made from the format's description by other code than ours. Never change it. */
#define CHECKPOINT_TAG "0890c24050be4d1032dee59e0257415475063342a806467313bcb878a69e309d"

/* The one that made the stored text.minisig, for CONTENT. */
#define PUBLIC_KEY "RWTN0CBR4Y6ma6c7EEWd5Zi9JICwoopgcOiGbx26rHaNTat4JnKuD8rz"

static GBytes *
read_stored (const gchar *name)
{
  g_autofree gchar *path = g_build_filename (TEST_STORED_DIR, name, NULL);
  g_autoptr (GError) error = NULL;
  GBytes *bytes = tpu_file_read (path, "sample", TPU_MAX_KEY_FILE_SIZE, &error);

  assert_no_error (error);
  return bytes;
}

static GBytes *
bytes_of (const gchar *text)
{
  return g_bytes_new (text, strlen (text));
}

static GBytes *
decode (const gchar *base64)
{
  gsize size;
  guchar *data = g_base64_decode (base64, &size);

  return g_bytes_new_take (data, size);
}

static GBytes *
flip (GBytes *bytes, gsize at)
{
  gsize size;
  guint8 *data = g_bytes_unref_to_data (g_bytes_ref (bytes), &size);

  data[at] ^= 1;
  return g_bytes_new_take (data, size);
}

static TpuKey *
parse_key (const gchar *text, GError **error)
{
  g_autoptr (GBytes) bytes = bytes_of (text);

  return tpu_key_parse (bytes, "the.key", error);
}

static void
assert_does_not_open (const TpuKey *key, GBytes *sealed, const gchar *part)
{
  g_autoptr (GError) error = NULL;

  fail_if (tpu_seal_open (key, sealed, "m.sealed", &error));
  fail_unless (g_error_matches (error, TPU_ERROR, TPU_ERROR_UNTRUSTED));
  assert_contains (error->message, part);
}

static gchar *
verify (const gchar *keys_text, GBytes *data, GBytes *signature, GError **error)
{
  g_autoptr (GArray) keys = tpu_minisign_read_keys (keys_text, NULL);

  fail_unless (keys != NULL, "not a key: %s", keys_text);
  return tpu_minisign_verify (keys, data, signature, "m", NULL, error);
}

GST_START_TEST (test_a_key_is_the_same_however_it_was_saved)
{
  static const gchar *const forms[] = {
    KEY_HEX,
    KEY_HEX "\n",
    "\xef\xbb\xbf# Door cameras\r\n\r\n  " KEY_HEX " \r\n\r\n",
    "000102030405060708090A0B0C0D0E0F101112131415161718191A1B1C1D1E1F",
    KEY_BASE64 "\r",
    KEY_HEX "\u00a0\n",
  };
  g_autoptr (GBytes) raw = decode (KEY_BASE64);

  for (guint i = 0; i <= G_N_ELEMENTS (forms); i++) {
    g_autoptr (GError) error = NULL;
    g_autoptr (TpuKey) key =
        i < G_N_ELEMENTS (forms) ? parse_key (forms[i], &error) : tpu_key_parse (raw, "", &error);

    assert_no_error (error);
    fail_unless (tpu_key_check (key, "checkpoint", CONTENT, strlen (CONTENT), CHECKPOINT_TAG));
  }
}
GST_END_TEST;

GST_START_TEST (test_what_is_no_key_is_refused_and_not_quoted)
{
  static const gchar *const texts[] = {
    "",
    "hunter2\n",
    KEY_HEX "20",
    KEY_HEX "x",
    KEY_HEX "\n" KEY_HEX,
    "0001020304\n",
    "\xff"
    "AECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=",
    "untrusted comment: minisign public key\n" PUBLIC_KEY,
  };
  g_autoptr (GError) as_path = NULL, as_public = NULL;

  for (guint i = 0; i < G_N_ELEMENTS (texts); i++) {
    g_autoptr (GError) error = NULL;

    fail_if (parse_key (texts[i], &error), "took %s", texts[i]);
    assert_contains (error->message, "'the.key' is not a key file");
    fail_if (strstr (error->message, "0102") || strstr (error->message, "hunter"));
  }
  fail_if (tpu_key_read (KEY_HEX, &as_path));
  fail_if (tpu_minisign_read_keys ("untrusted comment: secret\n" KEY_BASE64 "\n", &as_public));
  fail_if (strstr (as_path->message, "0102") || strstr (as_public->message, "AAEC"));
}
GST_END_TEST;

GST_START_TEST (test_a_tag_is_for_one_key_purpose_and_content)
{
  g_autoptr (TpuKey) key = parse_key (KEY_HEX, NULL);
  g_autoptr (GBytes) fresh = tpu_key_generate ();
  g_autoptr (TpuKey) other = tpu_key_parse (fresh, "", NULL);
  gsize size = strlen (CONTENT);

  fail_if (tpu_key_check (other, "checkpoint", CONTENT, size, CHECKPOINT_TAG));
  fail_if (tpu_key_check (key, "seal", CONTENT, size, CHECKPOINT_TAG));
  fail_if (tpu_key_check (key, "checkpoint", CONTENT, size - 1, CHECKPOINT_TAG));
  fail_if (tpu_key_check (key, "checkpoint", CONTENT, size, ""));
  fail_if (tpu_key_check (key, "checkpoint", CONTENT, size, NULL));
}
GST_END_TEST;

GST_START_TEST (test_version_1_of_the_sealed_format_opens)
{
  g_autoptr (TpuKey) key = parse_key (KEY_HEX, NULL);
  g_autoptr (GBytes) sealed = read_stored ("text.sealed"), want = bytes_of (CONTENT);
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) clear = tpu_seal_open (key, sealed, "", &error);

  assert_no_error (error);
  fail_unless (g_bytes_equal (clear, want));
}
GST_END_TEST;

GST_START_TEST (test_a_seal_refuses_any_change_and_any_other_key)
{
  g_autoptr (GBytes) fresh = tpu_key_generate (), content = bytes_of (CONTENT);
  g_autoptr (TpuKey) key = tpu_key_parse (fresh, "", NULL), other = parse_key (KEY_HEX, NULL);
  g_autoptr (GBytes) sealed = tpu_seal_make (key, content, NULL),
                     again = tpu_seal_make (key, content, NULL);
  g_autoptr (GBytes) clear = tpu_seal_open (key, sealed, "", NULL), later = flip (sealed, 9);

  fail_unless (clear && g_bytes_equal (clear, content));
  fail_if (g_bytes_equal (sealed, again), "the nonce was used twice");
  for (gsize i = 0; i < g_bytes_get_size (sealed); i++) {
    g_autoptr (GBytes) changed = flip (sealed, i), cut = g_bytes_new_from_bytes (sealed, 0, i);

    assert_does_not_open (key, changed, "m.sealed");
    assert_does_not_open (key, cut, "damaged");
  }
  assert_does_not_open (key, later, "upgrade");
  assert_does_not_open (other, sealed, "wrong key");
  assert_does_not_open (NULL, sealed, "key-file=");
}
GST_END_TEST;

GST_START_TEST (test_a_signature_verifies_however_it_was_saved)
{
  static const gchar *const keys[] = {
    PUBLIC_KEY,
    " " PUBLIC_KEY " \n",
    "\xef\xbb\xbfuntrusted comment: ours\r\n" PUBLIC_KEY "\r\n\r\n",
    "untrusted\u00a0comment:\u00a0pasted\n\u00a0" PUBLIC_KEY "\u00a0",
    "# Old and new\nRWQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA\n" PUBLIC_KEY,
  };
  g_autoptr (GBytes) content = bytes_of (CONTENT), plain = read_stored ("text.minisig"),
                     windows = NULL;
  g_autoptr (GString) text =
      g_string_new_len (g_bytes_get_data (plain, NULL), (gssize) g_bytes_get_size (plain));

  g_string_append_c (g_string_prepend (text, "\xef\xbb\xbf"), '\n');
  g_string_replace (text, "\n", "\r\n", 0);
  windows = bytes_of (text->str);
  for (guint i = 0; i < 2 * G_N_ELEMENTS (keys); i++) {
    g_autoptr (GError) error = NULL;
    g_autofree gchar *comment = verify (keys[i / 2], content, i % 2 ? windows : plain, &error);

    assert_no_error (error);
    fail_unless_equals_string (comment, "release 1 ");
  }
}
GST_END_TEST;

GST_START_TEST (test_a_signature_refuses_any_change)
{
  g_autoptr (GBytes) content = bytes_of (CONTENT), signature = read_stored ("text.minisig");
  gsize size;
  const gchar *text = g_bytes_get_data (signature, &size);

  for (gsize i = 0; i < strlen (CONTENT); i++) {
    g_autoptr (GBytes) changed = flip (content, i);

    fail_if (verify (PUBLIC_KEY, changed, signature, NULL), "byte %zu", i);
  }
  /* All but the untrusted comment, and the last line's end. */
  for (gsize i = strcspn (text, "\n"); i < size - 1; i++) {
    g_autoptr (GBytes) changed = flip (signature, i), cut = g_bytes_new (text, i);

    fail_if (verify (PUBLIC_KEY, content, changed, NULL), "byte %zu", i);
    fail_if (verify (PUBLIC_KEY, content, cut, NULL), "%zu bytes", i);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_damaged_secret_key_signs_nothing)
{
  g_autoptr (TpuSigningKey) key = tpu_signing_key_generate ();
  g_autoptr (GBytes) saved = tpu_signing_key_save (key);
  g_autoptr (TpuSigningKey) loaded = tpu_signing_key_parse (saved, "", NULL);
  g_autofree gchar *text = g_strndup (g_bytes_get_data (saved, NULL), g_bytes_get_size (saved));
  g_autoptr (GBytes) damaged = NULL;
  g_autoptr (GError) error = NULL;
  gchar *in_key = strchr (text, '\n') + 100;

  fail_unless (loaded && !tpu_signing_key_is_locked (loaded));
  fail_if (tpu_signing_key_sign (loaded, saved, "two\nlines", NULL));
  *in_key = *in_key == 'A' ? 'B' : 'A';
  damaged = bytes_of (text);
  fail_if (tpu_signing_key_parse (damaged, "s.key", &error));
  assert_contains (error->message, "damaged");
}
GST_END_TEST;

TEST_SUITE (formats, test_a_key_is_the_same_however_it_was_saved,
            test_what_is_no_key_is_refused_and_not_quoted,
            test_a_tag_is_for_one_key_purpose_and_content,
            test_version_1_of_the_sealed_format_opens,
            test_a_seal_refuses_any_change_and_any_other_key,
            test_a_signature_verifies_however_it_was_saved, test_a_signature_refuses_any_change,
            test_a_damaged_secret_key_signs_nothing)
