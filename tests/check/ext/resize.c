/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Rewriting a static graph for a smaller input. tests/models/cut_models.py has the graphs. */

#include "fixture.h"
#include "formats/onnx/tpu-onnx-resize.h"
#include "formats/tflite/tpu-tflite-resize.h"

#define SIDE 16

/* The code that reads files asks nothing of its host. */
const TpuHost *tpu_host;

static const struct {
  guint format;
  const gchar *stem;
} exports[] = {
  { ONNX, "cut-anchors" },   { ONNX, "cut-unsimplified" }, { ONNX, "cut-attention" },
  { ONNX, "cut-best" },      { ONNX, "cut-passing" },      { ONNX, "cut-quantised" },
  { ONNX, "cut-old" },       { ONNX, "cut-focus" },        { ONNX, "cut-suppressed" },
  { TFLITE, "cut-anchors" }, { TFLITE, "cut-quantised" },  { TFLITE, "cut-attention" },
  { TFLITE, "cut-best" },
};

static const struct {
  guint format;
  const gchar *stem, *reason;
} refusals[] = {
  { ONNX, "uncut-dense", "(MatMul) needs rows or columns" },
  { ONNX, "uncut-sum", "(ReduceSum) needs rows or columns" },
  { ONNX, "uncut-unknown", "(CumSum) is not known" },
  { ONNX, "uncut-numbered", "(Gather) reads cells by their numbers" },
  { ONNX, "uncut-scattered", "(Reshape) would mix" },
  { ONNX, "uncut-mirrored", "(Slice) needs rows or columns" },
  { ONNX, "uncut-turned", "(Add) joins tensors that would keep different cells" },
  { ONNX, "uncut-shifted", "shifts the picture" },
  { ONNX, "uncut-corners", "aligns the corners" },
  { ONNX, "uncut-blind", "do not depend on the picture" },
  { ONNX, "uncut-greedy", "(TopK) picks more cells" },
  { ONNX, "uncut-position", "outputs describes the cells" },
  { ONNX, "uncut-arithmetic", "(Mul) computes with the numbers of cells" },
  { ONNX, "uncut-misdeclared", "declares other shapes" },
  { TFLITE, "uncut-misdeclared", "declares other shapes" },
};

static GBytes *
resize (guint format, GBytes *file, gint64 rows, gint64 columns, GError **error)
{
  TpuLayer input = { .name = "x" };

  input.shape = format == ONNX ? *SHAPE (1, 3, rows, columns) : *SHAPE (1, rows, columns, 3);
  return (format == ONNX ? tpu_onnx_resize : tpu_tflite_resize) (file, &input, error);
}

static void
assert_equals_export (guint format, GBytes *file, const gchar *stem, const gchar *shape)
{
  g_autofree gchar *name = g_strconcat (stem, shape, NULL);
  g_autoptr (GError) error = NULL;
  g_autoptr (TpuModel) export = open_model (format, name);
  g_autoptr (TpuModel) model = tpu_model_open_source (&(TpuSource){ name, .bytes = file },
                                                      &WITH (.instances = 1, .threads = 1), &error);
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  gfloat picture[3 * SIDE * SIDE];

  assert_no_error (error);
  fail_unless (tpu_shape_equal (&input_layer (model, 0)->shape, &input_layer (export, 0)->shape));
  for (guint i = 0; i < G_N_ELEMENTS (picture); i++)
    picture[i] = (gfloat) g_rand_double (random);

  g_autoptr (TpuRequest) wanted = run_model (export, NULL, picture);
  g_autoptr (TpuRequest) done = run_model (model, NULL, picture);
  const TpuTensor *want = tpu_request_get_output (wanted, "y", 0);
  const TpuTensor *got = tpu_request_get_output (done, "y", 0);

  fail_unless (want->size > 0 && tpu_shape_equal (&got->layer.shape, &want->layer.shape), "%s",
               name);
  for (gsize i = 0; i < want->size / sizeof (gfloat); i++)
    assert_near (((const gfloat *) got->data)[i], ((const gfloat *) want->data)[i], 1e-4);
}

GST_START_TEST (test_rewritten_graph_equals_an_export_at_that_size)
{
  guint format = exports[__i__].format;

  require_backend (format);

  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) file = read_model (format, exports[__i__].stem);
  g_autoptr (GBytes) same = resize (format, file, SIDE, SIDE, &error);
  assert_no_error (error);
  g_autoptr (GBytes) wide = resize (format, file, 12, SIDE, &error);
  assert_no_error (error);
  g_autoptr (GBytes) tall = resize (format, file, SIDE, 8, &error);
  assert_no_error (error);

  assert_equals_export (format, same, exports[__i__].stem, "");
  assert_equals_export (format, wide, exports[__i__].stem, "-wide");
  assert_equals_export (format, tall, exports[__i__].stem, "-tall");
}
GST_END_TEST;

static void
assert_refused (guint format, GBytes *file, gint64 rows, const gchar *reason)
{
  g_autoptr (GError) error = NULL;

  fail_if (resize (format, file, rows, SIDE, &error), "no '%s'", reason);
  fail_unless (g_error_matches (error, TPU_ERROR, TPU_ERROR_MODEL));
  assert_contains (error->message, reason);
}

GST_START_TEST (test_what_cannot_be_proved_is_refused)
{
  for (guint i = 0; i < G_N_ELEMENTS (refusals); i++) {
    g_autoptr (GBytes) file = read_model (refusals[i].format, refusals[i].stem);

    assert_refused (refusals[i].format, file, 12, refusals[i].reason);
  }
}
GST_END_TEST;

GST_START_TEST (test_sizes_that_do_not_fit_are_refused)
{
  g_autoptr (GBytes) file = read_model (__i__, "cut-anchors");
  g_autoptr (GBytes) half = g_bytes_new_from_bytes (file, 0, g_bytes_get_size (file) / 2);

  assert_refused (__i__, file, SIDE + 4, "only be made smaller");
  assert_refused (__i__, file, 0, "only be made smaller");
  assert_refused (__i__, file, 10, __i__ == ONNX ? "different cells" : "shifts the picture");
  assert_refused (__i__, half, 12, "damaged");
}
GST_END_TEST;

static Suite *
resize_suite (void)
{
  Suite *suite = suite_create ("resize");
  TCase *tests = tcase_create ("general");

  suite_add_tcase (suite, tests);
  tcase_add_loop_test (tests, test_rewritten_graph_equals_an_export_at_that_size, 0,
                       G_N_ELEMENTS (exports));
  tcase_add_test (tests, test_what_cannot_be_proved_is_refused);
  tcase_add_loop_test (tests, test_sizes_that_do_not_fit_are_refused, 0, N_FORMATS);
  return suite;
}

GST_CHECK_MAIN (resize)
