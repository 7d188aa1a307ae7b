/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The parsers of the command's feeds, on bytes that have gone wrong. */

#include "support/tpu-test.h"

#include "feed/tpu-checkpoint.h"
#include "feed/tpu-npy.h"
#include "feed/tpu-paths.h"
#include "feed/tpu-tensor-file.h"
#include "feed/tpu-values.h"

#include <math.h>

static const TpuLayer layer = { "x", TPU_TYPE_INT8, { 3, { 1, 2, TPU_DIM_FREE } }, .scale = 0.5f };

/* Returns: how many tensors there were, or -1 if the file was refused */
static gint
read_all (GString *content)
{
  FILE *stream = fmemopen (content->str, content->len, "rb");
  g_autoptr (GError) error = NULL;
  g_autoptr (TpuTensorFile) file =
      tpu_tensor_file_new (stream, "x.npy", &layer, layer.type, &error);

  for (gint count = 0; file; count++) {
    g_autoptr (TpuTensor) tensor = NULL;

    if (!tpu_tensor_file_read (file, NULL, &tensor, &error))
      break;
    if (!tensor)
      return count;
    fail_unless (tensor->layer.type == layer.type &&
                 tpu_layer_accepts (&layer, &tensor->layer.shape));
  }
  assert_contains (error->message, "x.npy");
  fail_unless (g_utf8_validate (error->message, -1, NULL));
  return -1;
}

GST_START_TEST (test_a_damaged_npy_file_is_read_or_refused)
{
  static const gchar parts[] = "0123456789(),'{}: <>|fiuLT\n\0\xff";
  const TpuNpyArray array = { TPU_TYPE_FLOAT32, .rank = 3, .dims = { 4, 2, 3 } };
  g_autoptr (GString) good = tpu_npy_make_header (&array, 0);
  g_autoptr (GRand) rng = g_rand_new_with_seed (8);
  guint n_refused = 0;

  for (guint i = 0; i < 24; i++)
    g_string_append_len (good, (const gchar *) &(gfloat){ i }, sizeof (gfloat));
  fail_unless_equals_int (read_all (good), 4);
  for (guint round = 0; round < 5000; round++) {
    g_autoptr (GString) bad = g_string_new_len (good->str, (gssize) good->len);

    if (round % 2)
      g_string_overwrite (bad, strstr (bad->str + 10, "False") - bad->str, "True ");
    for (gint n = g_rand_int_range (rng, 1, 3); n > 0; n--)
      bad->str[g_rand_int_range (rng, 6, 80)] = parts[g_rand_int_range (rng, 0, sizeof parts)];
    n_refused += read_all (bad) < 0;
  }
  fail_unless (n_refused > 2500 && n_refused < 5000, "%u", n_refused);
  while (good->len > 1)
    fail_unless_equals_int (read_all (g_string_truncate (good, good->len - 1)), -1);
}
GST_END_TEST;

static void
check_every_byte (const gchar *name, const TpuKey *key)
{
  g_autofree gchar *path = test_temp_path (name), *text = NULL;
  const TpuCheckpointSettings settings = { path, .key = key };
  g_autoptr (TpuTensor) state = tpu_tensor_new (NULL, &layer, &(TpuShape){ 3, { 1, 2, 2 } }, NULL);
  g_autoptr (TpuCheckpoint) saved = NULL, found = NULL;
  g_autoptr (TpuTensor) again = NULL;
  g_auto (TpuRunIdentity) identity = { 0 };
  gsize size;

  memcpy (state->data, "\0\1\xfe\xff", 4);
  tpu_run_identity_init (&identity);
  saved = tpu_checkpoint_open (&settings, &identity, NULL);
  tpu_checkpoint_set_tensor (saved, "state", state);
  fail_unless (tpu_checkpoint_save (saved, 7, FALSE, NULL));
  found = tpu_checkpoint_open (&settings, &identity, NULL);
  fail_unless_equals_uint64 (tpu_checkpoint_get_position (found), 7);
  again = tpu_checkpoint_get_tensor (found, "state", &layer, NULL);
  fail_unless (again->size == 4 && memcmp (again->data, state->data, 4) == 0);

  fail_unless (g_file_get_contents (path, &text, &size, NULL));
  for (gsize at = 0; at < size; at++) {
    g_autoptr (GBytes) cut = g_bytes_new (text, at), changed = NULL;

    text[at] ^= 1;
    changed = g_bytes_new (text, size);
    text[at] ^= 1;
    fail_if (tpu_checkpoint_parse (cut, &settings, &identity, NULL), "cut at %zu", at);
    fail_if (tpu_checkpoint_parse (changed, &settings, &identity, NULL), "byte %zu", at);
  }
}

GST_START_TEST (test_every_changed_byte_of_a_checkpoint_is_refused)
{
  g_autoptr (GBytes) secret = tpu_key_generate ();
  g_autoptr (TpuKey) key = tpu_key_parse (secret, "key", NULL);

  check_every_byte ("plain", NULL);
  check_every_byte ("keyed", key);
}
GST_END_TEST;

GST_START_TEST (test_a_folder_is_listed_by_its_numbers)
{
  static const gchar *const names[] = {
    "0", "01", "1", "2", "09", "010", "11", "a2b", "a2c", "a10"
  };
  g_autofree gchar *folder = test_temp_path ("folder");
  g_autoptr (GPtrArray) listed = NULL;

  g_free (test_write_file ("folder/.hidden", "", 0));
  for (guint i = G_N_ELEMENTS (names); i-- > 0;) {
    g_autofree gchar *name = g_build_filename ("folder", names[i], NULL);

    g_free (test_write_file (name, "", 0));
  }
  listed = tpu_folder_list (folder, NULL);
  fail_unless_equals_int (listed->len, G_N_ELEMENTS (names));
  for (guint i = 0; i < listed->len; i++)
    fail_unless_equals_string (listed->pdata[i], names[i]);
}
GST_END_TEST;

GST_START_TEST (test_long_tensors_are_quantised_and_back_by_the_formula)
{
  const TpuShape shape = { 1, { 1000 } };

  for (guint seed = 0; seed < 40; seed++) {
    g_autoptr (GRand) rng = g_rand_new_with_seed (seed);
    gboolean is_signed = seed & 1, is_double = seed & 2;
    gint lowest = is_signed ? -128 : 0;
    const TpuLayer real = { "x", is_double ? TPU_TYPE_FLOAT64 : TPU_TYPE_FLOAT32, .shape = shape };
    const TpuLayer bytes = { "x", is_signed ? TPU_TYPE_INT8 : TPU_TYPE_UINT8, .shape = shape,
                             .scale = seed & 4 ? 0.25f : g_rand_double_range (rng, 0.01, 1),
                             .zero_point = lowest + g_rand_int_range (rng, 0, 256) };
    g_autoptr (TpuTensor) from = tpu_tensor_new (NULL, &real, NULL, NULL), to = NULL, back = NULL;
    g_autoptr (GError) error = NULL;
    gfloat values[1000];

    /* Half of them lie half way between two levels. */
    for (guint i = 0; i < G_N_ELEMENTS (values); i++) {
      values[i] =
          i < 2 ? (i - 0.5f) * INFINITY : g_rand_int_range (rng, -600, 600) * bytes.scale / 2;
      if (is_double)
        ((gdouble *) from->data)[i] = values[i];
      else
        ((gfloat *) from->data)[i] = values[i];
    }
    to = tpu_values_convert (NULL, from, &bytes, NULL);
    back = tpu_values_dequantise (NULL, to, NULL);
    for (guint i = 0; i < G_N_ELEMENTS (values); i++) {
      gfloat level =
          CLAMP (nearbyintf (values[i] / bytes.scale) + bytes.zero_point, lowest, lowest + 255);

      fail_unless_equals_int (((guint8 *) to->data)[i], (guint8) (gint) level);
      fail_unless (((gfloat *) back->data)[i] == (level - bytes.zero_point) * bytes.scale);
    }

    if (is_double)
      ((gdouble *) from->data)[130] = NAN;
    else
      ((gfloat *) from->data)[130] = NAN;
    fail_if (tpu_values_convert (NULL, from, &bytes, &error));
    assert_contains (error->message, "value 130 is nan");
  }
}
GST_END_TEST;

TEST_SUITE (feed, test_long_tensors_are_quantised_and_back_by_the_formula,
            test_a_damaged_npy_file_is_read_or_refused,
            test_every_changed_byte_of_a_checkpoint_is_refused,
            test_a_folder_is_listed_by_its_numbers);
