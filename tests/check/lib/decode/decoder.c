/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What all families share: the input, the order of precedence, notes, and bad input. */

#include "model/tpu-model-folder.h"
#include "support/tpu-test-attributes.h"
#include "tpu-fake-model.h"
#include "tpu-sound-results.h"

#define INPUT "x float32 1,3,32,64"
#define CLASSES "y float32 1,3"

GST_START_TEST (test_the_input_is_one_frame)
{
  static const struct {
    const gchar *layer, *shape;
    gboolean planar;
    guint channels;
  } inputs[] = {
    { "x float32 ?1,3,32,64", "[1,3,32,64]", TRUE, 3 },
    { "x float16 ?1,32,64,3", "[1,32,64,3]", FALSE, 3 },
    { "x uint8 1,32,64,1", "[1,32,64,1]", FALSE, 1 },
    { "x float32 1,1,32,64", "[1,1,32,64]", TRUE, 1 },
    { "x float32 ?1,?3,32,64", "[1,3,32,64]", TRUE, 3 },
    { "x float32 3,32,64", "[3,32,64]", TRUE, 3 },
  };

  for (guint i = 0; i < G_N_ELEMENTS (inputs); i++) {
    g_autoptr (Fake) fake = fake_new (inputs[i].layer, CLASSES, NULL);
    g_autofree gchar *shape = NULL;
    TpuConvertSpec spec;

    assert_family (fake, "classification");
    shape = tpu_shape_to_string (&tpu_decoder_get_input (fake->decoder)->shape);
    fail_unless_equals_string (shape, inputs[i].shape);
    spec = fake_spec (fake);
    fail_unless (spec.width == 64 && spec.height == 32);
    fail_unless (spec.planar == inputs[i].planar && spec.channels == inputs[i].channels);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_batch_that_was_fixed_at_export_is_decoded_frame_by_frame)
{
  g_autoptr (Fake) fake = fake_new ("x float32 4,3,32,64", "y float32 4,6,42", NULL);

  fake_reshape (fake, 0, "y float32 1,6,42");
  assert_family (fake, "yolov8");
  fail_unless_equals_int (tpu_decoder_get_input (fake->decoder)->shape.dims[0], 1);
  fake_put (fake, 0, 41, 42, 20, 10, 8, 4, 0, 0.9);
  fake_decode (fake);
  assert_object (fake, 0, 1, 0.9, 16, 8, 8, 4);
}
GST_END_TEST;

GST_START_TEST (test_other_models_are_refused_with_their_layers)
{
  static const gchar *const inputs[] = { "x int64 1,128", "x float32 1,80,3000",
                                         "x float32 1,8,8,8", "x bool 1,3,8,8",
                                         "x float32 1,3,0,8" };
  g_autoptr (Fake) two = fake_new (INPUT, CLASSES, NULL);
  TpuLayer second = { .name = "sizes", .type = TPU_TYPE_INT64, .shape = { 2, { 1, 2 } } };

  for (guint i = 0; i < G_N_ELEMENTS (inputs); i++) {
    g_autoptr (Fake) fake = fake_new (inputs[i], CLASSES, NULL);

    assert_refused (fake, TPU_ERROR_MODEL, "not a vision model");
    assert_contains (fake->error->message, "'y' float32 [1,3]");
  }
  g_array_append_val (two->signature.inputs, second);
  assert_refused (two, TPU_ERROR_MODEL, "'sizes' int64 [1,2]");
}
GST_END_TEST;

GST_START_TEST (test_a_detrs_other_inputs_are_constants)
{
  g_autoptr (Fake) fake = fake_new (INPUT, CLASSES, NULL);
  g_autoptr (GPtrArray) constants =
      g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_tensor_unref);
  TpuLayer layers[] = {
    { .name = "pixel_mask", .type = TPU_TYPE_INT64, .shape = { 3, { -1, -1, -1 } } },
    { .name = "orig_target_sizes", .type = TPU_TYPE_INT32, .shape = { 2, { -1, 2 } } },
  };
  const TpuTensor *mask, *size;

  g_array_prepend_vals (fake->signature.inputs, layers, 2);
  assert_refused (fake, TPU_ERROR_MODEL, "'pixel_mask'");
  fake->source.constants = constants;
  assert_family (fake, "classification");
  fail_unless_equals_string (tpu_decoder_get_input (fake->decoder)->name, "x");

  fail_unless_equals_int (constants->len, 2);
  mask = constants->pdata[0];
  size = constants->pdata[1];
  fail_unless (tpu_shape_equal (&mask->layer.shape, &(TpuShape){ 3, { 1, 32, 64 } }));
  fail_unless_equals_int64 (((const gint64 *) mask->data)[32 * 64 - 1], 1);
  fail_unless (((const gint32 *) size->data)[0] == 64 && ((const gint32 *) size->data)[1] == 32);
}
GST_END_TEST;

GST_START_TEST (test_a_free_size_must_be_stated)
{
  g_autoptr (Fake) fake = fake_new ("x float32 ?1,3,?1,?1", CLASSES, NULL);

  assert_refused (fake, TPU_ERROR_SETTINGS, "[?,3,?,?], has no fixed size");
  fake_describe (fake, "[input]\nwidth=320\nheight=192\n");
  assert_family (fake, "classification");
  fail_unless (fake_spec (fake).width == 320 && fake_spec (fake).height == 192);
  fail_if (strstr (fake_notes (fake, NULL), "any size"));
}
GST_END_TEST;

GST_START_TEST (test_sizes_that_cannot_be)
{
  g_autoptr (Fake) fixed = fake_new (INPUT, CLASSES, NULL);
  g_autoptr (Fake) huge = fake_new ("x float32 1,3,9000,4294967297", CLASSES, NULL);

  assert_refused (huge, TPU_ERROR_LIMIT, "8192");
  g_array_index (fixed->signature.outputs, TpuLayer, 0).shape.dims[1] = G_MAXINT64;
  assert_refused (fixed, TPU_ERROR_LIMIT, "1 GiB");
  fake_describe (fixed, "[input]\nwidth=32\nheight=64\n");
  assert_refused (fixed, TPU_ERROR_SETTINGS, "is fixed at");
}
GST_END_TEST;

GST_START_TEST (test_outputs_past_a_limit_are_refused_with_it)
{
  static const gchar *const cases[][4] = {
    { "y uint8 1,262145", NULL, "auto", "at most 262144 classes." },
    { "y uint8 1,65537", NULL, "embedding", "at most 65536 values" },
    { "y uint8 1,4097,4,8", NULL, "auto", "at most 4096 classes in a segmentation" },
    { "y uint8 1,262,42", "p uint8 1,257,8,16", "auto", "at most 256 prototypes" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (Fake) fake = fake_new (INPUT, cases[i][0], cases[i][1], NULL);

    fake->source.family = cases[i][2];
    fake->source.path = "caf\xe9.onnx";
    assert_refused (fake, TPU_ERROR_DECODER, cases[i][3]);
    fail_unless (g_utf8_validate (fake->error->message, -1, NULL));
  }
}
GST_END_TEST;

GST_START_TEST (test_assumptions_are_noted_until_they_are_set)
{
  g_autoptr (Fake) fake = fake_new (INPUT, CLASSES, NULL);
  TpuInputSettings settings = {
    .fit = TPU_FIT_CROP, .order = TPU_ORDER_BGR, .has_mean = TRUE, .mean = { 1, 2, 3 }
  };
  TpuConvertSpec spec;

  assert_family (fake, "classification");
  assert_contains (fake_notes (fake, NULL), "assumed mean=0 std=255");
  assert_contains (fake->notes, "assumed order=rgb");
  assert_contains (fake->notes, "assumed fit=stretch");

  tpu_decoder_get_spec (fake->decoder, &settings, &spec);
  fail_unless (spec.fit == TPU_FIT_CROP && spec.order == TPU_ORDER_BGR);
  fail_unless (spec.mean[2] == 3 && spec.std[2] == 255);
  assert_contains (fake_notes (fake, &settings), "assumed std=255.");
  settings.has_std = TRUE;
  fail_unless_equals_string (fake_notes (fake, &settings), "");
}
GST_END_TEST;

GST_START_TEST (test_property_beats_description_beats_metadata)
{
  g_autoptr (Fake) fake = fake_new ("x float32 1,32,64,3", CLASSES, NULL);
  TpuConvertSpec spec;

  fake_use_file (fake, "classifier.tflite");
  fake_put (fake, 0, 0, 1, 0.1, 0.3, 0.6);
  assert_family (fake, "classification");
  fail_unless (fake_spec (fake).mean[2] == 104 && fake_spec (fake).std[0] == 58);
  fail_unless_equals_int (count_of (fake_decode (fake), CLASSES), 2);
  fail_unless_equals_string (tpu_label_set_get (tpu_decoder_get_labels (fake->decoder), 2), "dog");

  fake_write (fake, "own.txt", "a\nb\nc\n");
  fake_describe (fake, "[input]\nmean=5\n[output]\nthreshold=0.5\nlabels=own.txt\ndecoder=none\n");
  assert_family (fake, "none");
  fake->source.family = "classification";
  assert_family (fake, "classification");
  fail_unless (fake_spec (fake).mean[2] == 5 && fake_spec (fake).std[0] == 58);
  fail_unless_equals_int (count_of (fake_decode (fake), CLASSES), 1);
  fail_unless_equals_string (tpu_label_set_get (tpu_decoder_get_labels (fake->decoder), 2), "c");

  fake_set_labels (fake, NULL, 3);
  fake->settings.threshold = 0;
  assert_family (fake, "classification");
  tpu_decoder_get_spec (fake->decoder, &(TpuInputSettings){ .has_mean = TRUE }, &spec);
  fail_unless (spec.mean[2] == 0);
  fail_unless_equals_int (count_of (fake_decode (fake), CLASSES), 3);
  fail_unless_equals_string (tpu_label_set_get (tpu_decoder_get_labels (fake->decoder), 2), "c2");
}
GST_END_TEST;

/* Returns: what the first channel stores for @pixel */
static gdouble
stored_for (const TpuConvertSpec *spec, gdouble pixel)
{
  return round ((pixel - spec->mean[0]) / spec->std[0] / (spec->scale > 0 ? spec->scale : 1)) +
         spec->zero_point;
}

GST_START_TEST (test_byte_inputs)
{
  static const struct {
    const gchar *layer;
    gboolean ultralytics; /* which states 0..1 */
    gint black, white;
  } inputs[] = {
    { "x uint8 1,32,64,3", FALSE, 0, 255 },
    { "x uint8 1,32,64,3", TRUE, 0, 255 },
    { "x uint8 1,32,64,3 0.0078125 128", FALSE, 0, 255 },
    { "x int8 1,32,64,3 0.00392157 -128", TRUE, -128, 127 },
    { "x int8 1,32,64,3 0.01865845 -14", TRUE, -14, 40 },
    { "x int8 1,32,64,3 0.00787402 0", TRUE, 0, 127 },
    { "x uint8 1,32,64,3 0.001 0", TRUE, 0, 255 }, /* would saturate */
    { "x int16 1,32,64,3 0.001 0", TRUE, 0, 1000 },
  };

  for (guint i = 0; i < G_N_ELEMENTS (inputs); i++) {
    g_autoptr (Fake) fake = fake_new (inputs[i].layer, CLASSES, NULL);
    TpuConvertSpec spec;

    if (inputs[i].ultralytics)
      fake_set_metadata (fake, "task", "classify", "names", "['a', 'b', 'c']", NULL);
    assert_family (fake, "classification");
    fail_if (strstr (fake_notes (fake, NULL), "normalisation"), "%s", inputs[i].layer);
    spec = fake_spec (fake);
    assert_near (stored_for (&spec, 0), inputs[i].black, 0);
    assert_near (stored_for (&spec, 255), inputs[i].white, 0);
  }
}
GST_END_TEST;

GST_START_TEST (test_the_users_normalisation_is_quantised)
{
  g_autoptr (Fake) fake = fake_new ("x int8 1,32,64,3 0.02 -14", CLASSES, NULL);
  TpuInputSettings settings = {
    .has_mean = TRUE, .has_std = TRUE, .mean = { 100 }, .std = { 100 }
  };
  TpuConvertSpec spec;

  assert_family (fake, "classification");
  assert_contains (fake_notes (fake, NULL), "assumed mean=114 std=50");
  tpu_decoder_get_spec (fake->decoder, &settings, &spec);
  assert_near (stored_for (&spec, 200), 36, 0);
}
GST_END_TEST;

static GPtrArray *
fail_trial (TpuTensor *input, gpointer user_data, GError **error)
{
  g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE, "No device.");
  return NULL;
}

GST_START_TEST (test_a_failed_trial_matters_only_for_open_shapes)
{
  g_autoptr (Fake) known = fake_new (INPUT, "y float32 ?1,3", NULL);
  g_autoptr (Fake) open = fake_new (INPUT, "y float32 1,?3", NULL);

  known->source.trial = open->source.trial = fail_trial;
  assert_family (known, "classification");
  assert_refused (open, TPU_ERROR_DEVICE, "'y' float32 [1,?], and one at 64x32 failed. No device.");
  open->source.family = "none";
  assert_family (open, "none");
  fail_unless_equals_int (count_of (fake_decode (open), CLASSES), 0);
}
GST_END_TEST;

GST_START_TEST (test_naming_a_family)
{
  g_autoptr (Fake) fake = fake_new (INPUT, CLASSES, NULL);
  const gchar *about = NULL;

  fail_unless_equals_string (tpu_decoder_list_family (0, &about), "none");
  assert_contains (about, "attach-tensors");
  fake->source.family = "auto";
  assert_family (fake, "classification");
  fake->source.family = "yolo9000";
  assert_refused (fake, TPU_ERROR_SETTINGS, "'yolo9000'. Use auto, none, classification");
  fake->source.family = "ssd";
  assert_refused (fake, TPU_ERROR_DECODER, "'y' float32 [1,3], for an input of 64x32) do not fit");
}
GST_END_TEST;

GST_START_TEST (test_an_output_that_changes_shape_is_an_error)
{
  g_autoptr (Fake) fake = fake_new (INPUT, "y float32 1,?3", NULL);

  assert_family (fake, "classification");
  fake_reshape (fake, 0, "y float32 1,2");
  fail_unless (fake_decode (fake) == NULL);
  assert_contains (fake->error->message, "[1,2] was [1,3]");
}
GST_END_TEST;

GST_START_TEST (test_labels_that_do_not_fit)
{
  g_autoptr (Fake) fake = fake_new (INPUT, CLASSES, NULL);

  fake_set_metadata (fake, "names", "['a', 'b']", NULL);
  assert_family (fake, "classification");
  assert_contains (fake_notes (fake, NULL), "WARNING No labels are used. There are 2 labels");
  fail_unless (tpu_decoder_get_labels (fake->decoder) == NULL);

  fake_set_labels (fake, NULL, 5);
  assert_refused (fake, TPU_ERROR_LABELS, "but the model has 3 classes");
  fake_describe (fake, "[output]\nlabel-offset=2\n");
  assert_family (fake, "classification");
  fail_unless_equals_string (tpu_label_set_get (tpu_decoder_get_labels (fake->decoder), 0), "c2");
}
GST_END_TEST;

static void
assert_found (const gchar *folder, const gchar *want)
{
  g_autofree gchar *path = test_temp_path (folder);
  g_autoptr (GError) error = NULL;
  g_autofree gchar *found = tpu_model_folder_find (path, &error);
  const gchar *answer = found ? found : error->message;

  assert_contains (answer, want);
}

GST_START_TEST (test_finding_the_model_in_a_folder)
{
  static const gchar *const files[] = { "hub/onnx/model.onnx", "hub/onnx/model_fp16.onnx",
                                        "lone/a.tflite",       "two/b.onnx",
                                        "two/onnx/a.onnx",     "weights/model.safetensors" };

  for (guint i = 0; i < G_N_ELEMENTS (files); i++)
    g_free (test_write_file (files[i], "x", -1));
  assert_found ("hub", "hub/onnx/model.onnx");
  assert_found ("lone", "lone/a.tflite");
  assert_found ("two/b.onnx", "two/b.onnx");
  assert_found ("two", "2 models (b.onnx, onnx/a.onnx)");
  assert_found ("weights", "must be exported first");
}
GST_END_TEST;

static void
fill_with_anything (Fake *fake, GRand *random)
{
  static const gdouble odd[] = { NAN, INFINITY, -INFINITY, 3e38, -3e38, 1e8, 1e-40, -1, 0, 1 };

  for (guint i = 0; i < fake->outputs->len; i++) {
    TpuTensor *tensor = fake->outputs->pdata[i];
    gdouble reach = g_rand_boolean (random) ? 1 : 40;

    for (gsize at = 0; at < tensor->size; at++)
      ((guint8 *) tensor->data)[at] = g_rand_int (random);
    for (gsize at = 0; tensor->layer.type == TPU_TYPE_FLOAT32 && at < tensor->size / 4; at++) {
      guint pick = g_rand_int_range (random, 0, 8 * G_N_ELEMENTS (odd));

      fake_store (fake, i, at,
                  pick < G_N_ELEMENTS (odd) ? odd[pick] : reach * g_rand_double (random));
    }
  }
}

/* Offers the outputs to each family by name, and to auto. Returns: a bit for each that took them */
static guint
decode_with_all (Fake *fake, GRand *random)
{
  guint took = 0, index = 0;

  do {
    fake->source.family = tpu_decoder_list_family (index++, NULL);
    fill_with_anything (fake, random);
    fake_open (fake);
    /* A family that checks the trial's values takes only zeros, and then decodes anything too. */
    if (!fake->decoder) {
      for (guint i = 0; i < fake->outputs->len; i++)
        fake_fill (fake, i, 0);
      fake_open (fake);
    }
    for (guint i = 0; fake->decoder && i < 3; i++) {
      fake->settings.threshold = i / 2.0f;
      if (fake_decode (fake))
        assert_sound_results (fake->results);
      else
        assert_contains (fake->error->message, "read a score of");
      took |= 1U << (index - 1);
      fill_with_anything (fake, random);
    }
  } while (fake->source.family);
  return took;
}

GST_START_TEST (test_any_values_give_sound_results)
{
  /* The input has 42 cells at strides 8 to 32. */
  static const gchar *const models[][13] = {
    { "1,9" },
    { "1,56,42" },
    { "1,42,9" },
    { "1,126,11", "1,4,8,16" },
    { "1,30,10", "1,8,16,4" },
    { "1,30,57" },
    { "3,7" },
    { "1,1,17,3" },
    { "1,6,56" },
    { "1,9,2,4" },
    { "1,16,32" },
    { "1,5,4", "1,5", "1,5", "1" },
    { "1,112,16", "1,112,1" },
    { "1,119,2", "1,119,4" },
    { "1,32,1", "1,8,1", "1,2,1", "1,32,1", "1,8,1", "1,2,1", "1,32,4", "1,8,4", "1,2,4", "1,32,10",
      "1,8,10", "1,2,10" },
    { "1,64,4,8", "1,3,4,8", "1,64,2,4", "1,3,2,4", "1,64,1,2", "1,3,1,2", "1,1,42" },
    { "1,1,9,7" },
    { "1,5,4", "1,5", "1,5", "5,1,6,6" },
    { "1,63", "1,1" },
    { "1,195", "1,1", "1,8,16,1", "1,4,4,39" },
    { "1,5,8,16" },
    { "1,5,128", "1,5,64" },
    { "1,16,7" },
    { "1,0,6" },
    { "1,6,0" },
    { "0,0" },
    { "1,0,4", "1,0,0" },
    { "1,0,4", "1,0,2" },
    { "1,0,4", "1,0", "1,0", "0" },
    { "1,0,0,0" },
    { "1,1,1,1,1,1,1,1" },
    { NULL },
  };
  static const gchar *const types[] = { "float32", "float32", "float16", "int64", "int8" };
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  guint took = 0;

  for (guint i = 0; i < G_N_ELEMENTS (models) * G_N_ELEMENTS (types); i++) {
    const gchar *const *shapes = models[i / G_N_ELEMENTS (types)];
    g_autoptr (Fake) fake = fake_new (INPUT, NULL);

    for (guint k = 0; shapes[k]; k++) {
      g_autofree gchar *layer =
          g_strdup_printf ("y%u %s %s 0.02 -9", k, types[i % G_N_ELEMENTS (types)], shapes[k]);

      fake_reshape (fake, k, layer);
      g_array_append_val (fake->signature.outputs, ((TpuTensor *) fake->outputs->pdata[k])->layer);
    }
    fake_set_metadata (fake, "character", "blank\na\nb\nc\nd\ne", NULL);
    took |= decode_with_all (fake, random);
  }
  for (guint i = 0; tpu_decoder_list_family (i, NULL); i++)
    fail_unless (took & 1U << i, "no shape suits %s", tpu_decoder_list_family (i, NULL));
}
GST_END_TEST;

GST_START_TEST (test_the_best_of_very_many_candidates_are_kept)
{
  g_autoptr (Fake) fake = fake_new ("x float32 1,3,640,640", "y float32 1,25200,6", NULL);

  assert_family (fake, "yolov5");
  for (guint row = 0; row < 25200; row++)
    fake_put (fake, 0, 6 * row, 1, 10 * row, 10, 5, 5, row == 9 ? 1 : 0.3 + row * 2e-5, 1);
  fail_unless_equals_int (fake_decode (fake)->objects->len, 300);
  assert_object (fake, 0, 0, 1, 87.5, 7.5, 5, 5);
  assert_object (fake, 1, 0, 0.804, 251987.5, 7.5, 5, 5);
}
GST_END_TEST;

static Suite *
decoder_suite (void)
{
  Suite *suite = suite_create ("decoder");
  TCase *general = tcase_create ("general");

  suite_add_tcase (suite, general);
  tcase_add_test (general, test_the_input_is_one_frame);
  tcase_add_test (general, test_a_batch_that_was_fixed_at_export_is_decoded_frame_by_frame);
  tcase_add_test (general, test_other_models_are_refused_with_their_layers);
  tcase_add_test (general, test_a_detrs_other_inputs_are_constants);
  tcase_add_test (general, test_a_free_size_must_be_stated);
  tcase_add_test (general, test_sizes_that_cannot_be);
  tcase_add_test (general, test_outputs_past_a_limit_are_refused_with_it);
  tcase_add_test (general, test_assumptions_are_noted_until_they_are_set);
  tcase_add_test (general, test_property_beats_description_beats_metadata);
  tcase_add_test (general, test_byte_inputs);
  tcase_add_test (general, test_the_users_normalisation_is_quantised);
  tcase_add_test (general, test_a_failed_trial_matters_only_for_open_shapes);
  tcase_add_test (general, test_naming_a_family);
  tcase_add_test (general, test_an_output_that_changes_shape_is_an_error);
  tcase_add_test (general, test_labels_that_do_not_fit);
  tcase_add_test (general, test_finding_the_model_in_a_folder);
  tcase_add_test (general, test_any_values_give_sound_results);
  tcase_add_test (general, test_the_best_of_very_many_candidates_are_kept);
  return suite;
}

GST_CHECK_MAIN (decoder);
