/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The reader of packages, and the relayout, with no device. */

#include "support/tpu-test.h"
#include "tpu-coral-program.h"
#include "tpu-dry-run.h"
#include "tpu-recording.h"

static GBytes *
read_model (const gchar *folder, const gchar *name)
{
  g_autofree gchar *path = g_build_filename (folder, name, NULL);
  gchar *data;
  gsize size;

  fail_unless (g_file_get_contents (path, &data, &size, NULL), "cannot read %s", path);
  return g_bytes_new_take (data, size);
}

GST_START_TEST (test_damage_is_named)
{
  static const gchar *const cases[][2] = {
    { "no-package.tflite", "missing or cut short" },
    { "two-packages.tflite", "2 packages" },
    { "future.tflite", "runtime version 15, and this driver is version 14" },
    { "many-chips.tflite", "several chips" },
    { "other-chip.tflite", "another chip" },
    { "same-kind.tflite", "repeats another" },
    { "odd-pair.tflite", "do not make a whole" },
    { "no-token.tflite", "no token" },
    { "no-batch.tflite", "impossible batch" },
    { "no-chunks.tflite", "no instructions" },
    { "stray-field.tflite", "chunk 0 is damaged" },
    { "long-hint.tflite", "transfer 1" },
    { "stray-hint.tflite", "transfer 1" },
    { "reversed-hint.tflite", "transfer 1" },
    { "odd-type.tflite", "'scores' has the unknown type 7" },
    { "odd-scale.tflite", "'scores' has an impossible scale" },
    { "small-layer.tflite", "'scores' has impossible sizes" },
    { "far-tile.tflite", "'scores' has a layout" },
    { "overlapping-slices.tflite", "'scores' has a layout" },
    { "vast-tiles.tflite", "too many pieces" },
    { "vast-slices.tflite", "too many pieces" },
    { "vast-executions.tflite", "too many pieces" },
    { "shared-fields.tflite", "instruction chunk" },
    { "long-name.tflite", "transfer 2" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GBytes) bytes = read_model (CORAL_MODELS_DIR, cases[i][0]);
    g_autoptr (GError) error = NULL;

    fail_if (tpu_coral_package_new (bytes, cases[i][0], &error), "%s was read", cases[i][0]);
    fail_unless_equals_int (error->code, TPU_ERROR_MODEL);
    assert_contains (error->message, cases[i][0]);
    assert_contains (error->message, cases[i][1]);
  }
}
GST_END_TEST;

GST_START_TEST (test_any_changed_byte_is_refused_or_harmless)
{
  static const gchar *const names[] = { "tiled.tflite", "sliced.tflite", "fixed-batch.tflite" };
  static const guint8 changes[] = { 0x01, 0x10, 0xff };

  for (guint i = 0; i < G_N_ELEMENTS (names); i++) {
    g_autoptr (GBytes) sound = read_model (CORAL_MODELS_DIR, names[i]);
    gsize size = g_bytes_get_size (sound), refused = 0, count = size * G_N_ELEMENTS (changes);

    for (gsize round = 0; round < count; round++) {
      guint8 *data = g_memdup2 (g_bytes_get_data (sound, NULL), size);
      g_autoptr (GBytes) bytes = g_bytes_new_take (data, size);
      g_autoptr (GError) error = NULL;

      data[round % size] ^= changes[round / size];
      fail_unless (coral_dry_run (bytes, &error) == (error == NULL));
      refused += error != NULL;
    }
    fail_unless (refused > count / 10 && refused < count);
  }
}
GST_END_TEST;

GST_START_TEST (test_field_is_written_at_any_bit)
{
  const guint8 wanted[] = { 0xff, 0x3f, 0x9e, 0x15, 0x8d, 0xc4, 0xff };
  guint8 data[sizeof wanted];

  memset (data, 0xff, sizeof data);
  tpu_coral_set_field (data, 14, 0x12345678);
  fail_unless (memcmp (data, wanted, sizeof data) == 0);
}
GST_END_TEST;

GST_START_TEST (test_the_replay_tells_an_address_field_that_is_left_empty)
{
  static const guint fields[] = { 6, 70 };
  g_autoptr (GBytes) bytes = read_model (CORAL_MODELS_DIR, "classifier.tflite");
  g_autoptr (TpuCoralPackage) package = tpu_coral_package_new (bytes, "classifier", NULL);
  const TpuCoralChunk *chunk = &g_array_index (package->inference->chunks, TpuCoralChunk, 0);
  g_autofree guint8 *cleared = g_memdup2 (chunk->data, chunk->size);
  g_autoptr (JsonObject) record = json_object_new ();
  g_autofree gchar *digest = NULL;

  for (guint i = 0; i < G_N_ELEMENTS (fields); i++)
    tpu_coral_set_field (cleared, fields[i], 0);
  digest = g_compute_checksum_for_data (G_CHECKSUM_SHA256, cleared, chunk->size);
  json_object_set_string_member (record, "sha256", digest);

  fail_unless (record_matches_instructions (record, package->op, chunk->data, chunk->size));
  for (guint i = 0; i < G_N_ELEMENTS (fields); i++) {
    g_autofree guint8 *sent = g_memdup2 (chunk->data, chunk->size);

    tpu_coral_set_field (sent, fields[i], 0);
    fail_if (record_matches_instructions (record, package->op, sent, chunk->size));
  }
}
GST_END_TEST;

GST_START_TEST (test_input_may_come_padded_or_not)
{
  g_autoptr (GBytes) bytes = read_model (CORAL_MODELS_DIR, "tiled.tflite");
  g_autoptr (TpuCoralPackage) package = tpu_coral_package_new (bytes, "tiled", NULL);
  TpuCoralLayer layer = g_array_index (package->inference->inputs, TpuCoralLayer, 0);
  guint8 data[200], staging[200] = { 0 };

  for (gsize size = layer.actual_size; size <= sizeof data; size += 8) {
    recording_fill_pattern (size, 0, data, sizeof data);
    fail_unless (tpu_coral_layer_pack (&layer, data, size, staging) == staging);
    for (guint i = 0; i < sizeof data; i++)
      fail_unless_equals_int (staging[i], i < layer.actual_size ? data[i] ^ 0x80 : 0);
  }
  layer.flip = 0;
  fail_unless (tpu_coral_layer_pack (&layer, data, sizeof data, staging) == data);
}
GST_END_TEST;

GST_START_TEST (test_relayout_equals_copying_byte_by_byte)
{
  g_autoptr (GRand) rng = g_rand_new_with_seed (1);
  guint8 tiled[32768];

  recording_fill_pattern (1, 0, tiled, sizeof tiled);
  for (guint round = 0; round < 300; round++) {
    g_autoptr (GArray) sources = g_array_new (FALSE, FALSE, sizeof (guint));
    TpuCoralRelayout *relayout = tpu_coral_relayout_new ();
    guint flip = round % 3, unit = MAX (flip, 1), wrong = 0;
    g_autofree guint8 *plain = NULL;

    for (guint run = 0; run < 6; run++) {
      guint length = unit * g_rand_int_range (rng, 1, round % 2 ? 50 : 300);
      guint from = g_rand_int_range (rng, 0, 20000), gap = g_rand_int_range (rng, 0, 3);

      for (gint count = g_rand_int_range (rng, 1, 8); count > 0; count--, from += gap) {
        tpu_coral_relayout_add (relayout, from, length);
        for (guint end = from + length; from < end; from++)
          g_array_append_val (sources, from);
      }
    }
    plain = g_malloc0 (sources->len + 1);
    tpu_coral_relayout_apply (relayout, flip, tiled, plain);
    for (guint i = 0; i < sources->len; i++) {
      guint from = g_array_index (sources, guint, i);

      wrong += plain[i] != (tiled[from] ^ (flip && i % flip == flip - 1 ? 0x80 : 0));
    }
    fail_unless (wrong == 0 && plain[sources->len] == 0, "round %u", round);
    tpu_coral_relayout_free (relayout);
  }
}
GST_END_TEST;

static void
check_relayout (const TpuCoralLayer *layer, JsonObject *wanted)
{
  g_autofree guint8 *tiled = g_malloc0 (layer->layer.padded_size + TPU_CORAL_RELAYOUT_SLACK);
  g_autofree guint8 *plain = g_malloc (layer->actual_size);

  recording_fill_pattern (record_get_int (wanted, "seed"), 0, tiled, layer->layer.padded_size);
  tpu_coral_relayout_apply (layer->relayout, layer->flip, tiled, plain);
  fail_unless (record_matches (wanted, plain, layer->actual_size), "%s", layer->layer.name);
}

GST_START_TEST (test_real_outputs_equal_their_tables)
{
  g_autofree gchar *tables = test_shared_path ("edgetpu/layers");
  g_autofree gchar *models = tables ? test_shared_path ("edgetpu/models") : NULL;
  g_autoptr (GDir) dir = models ? g_dir_open (tables, 0, NULL) : NULL;
  guint checked = 0;

  if (!dir)
    return;
  for (const gchar *name; (name = g_dir_read_name (dir));) {
    g_autofree gchar *path = g_build_filename (tables, name, NULL);
    g_autoptr (JsonParser) parser = json_parser_new ();
    g_autoptr (TpuCoralPackage) package = NULL;
    g_autoptr (GBytes) bytes = NULL;
    JsonObject *table;

    fail_unless (json_parser_load_from_file (parser, path, NULL));
    table = json_node_get_object (json_parser_get_root (parser));
    bytes = read_model (models, record_get_text (table, "model"));
    fail_unless ((package = tpu_coral_package_new (bytes, name, NULL)) != NULL);
    for (guint i = 0; i < package->inference->outputs->len; i++) {
      JsonObject *output =
          json_array_get_object_element (json_object_get_array_member (table, "outputs"), i);

      if (json_object_has_member (output, "relayout")) {
        check_relayout (&g_array_index (package->inference->outputs, TpuCoralLayer, i),
                        json_object_get_object_member (output, "relayout"));
        checked++;
      }
    }
  }
  fail_unless (checked > 0);
}
GST_END_TEST;

GST_START_TEST (test_models_with_the_same_caching_are_told_apart)
{
  g_autoptr (GBytes) one = read_model (CORAL_MODELS_DIR, "classifier.tflite");
  g_autoptr (GBytes) other = read_model (CORAL_MODELS_DIR, "twin.tflite");
  g_autoptr (TpuCoralPackage) classifier = tpu_coral_package_new (one, "classifier", NULL);
  g_autoptr (TpuCoralPackage) twin = tpu_coral_package_new (other, "twin", NULL);

  fail_if (g_str_equal (classifier->digest, twin->digest));
}
GST_END_TEST;

TEST_SUITE (package, test_damage_is_named, test_any_changed_byte_is_refused_or_harmless,
            test_field_is_written_at_any_bit,
            test_the_replay_tells_an_address_field_that_is_left_empty,
            test_input_may_come_padded_or_not, test_relayout_equals_copying_byte_by_byte,
            test_real_outputs_equal_their_tables, test_models_with_the_same_caching_are_told_apart);
