/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Splitting a detector into a trunk and a tail. tests/models/cut_models.py has the graphs. */

#include "fixture.h"
#include "formats/onnx/tpu-onnx-resize.h"

#define N_COLUMNS 7

/* The code that reads files asks nothing of its host. */
const TpuHost *tpu_host;

static const TpuLayer input = { .name = "x", .shape = { 4, { 1, 3, 12, 16 } } };

static const struct {
  const gchar *stem;
  TpuScores scores;
  const gchar *channels; /* of each of the trunk's outputs */
} detectors[] = {
  { "split-branches", { "y", N_COLUMNS, 4, 3, TRUE }, "3 3 8 8 " },
  { "split-rectified", { "y", N_COLUMNS, 4, 3, TRUE }, "3 3 8 8 " },
  /* The tail starts after an operator that it does not have. */
  { "split-unknown", { "y", N_COLUMNS, 4, 3, TRUE }, "3 3 40 40 " },
  /* The trunk computes only the 3 channels of objectness, of 21. */
  { "split-anchors", { "y", N_COLUMNS, 4, 1, FALSE }, "3 8 " },
};

/* Returns: how many rows of @got have been left out; the others must be those of @want */
static guint
count_left_out (const TpuTensor *want, const gfloat *got, const TpuScores *scores, gfloat threshold)
{
  const guint rows = want->size / sizeof (gfloat) / N_COLUMNS;
  const gfloat *wanted = want->data;
  guint count = 0;

  for (guint row = 0; row < rows; row++) {
    const guint start = scores->is_planar ? row : row * N_COLUMNS;
    const guint step = scores->is_planar ? rows : 1;
    gboolean is_left_out = got[start + scores->first * step] == 0;

    for (guint column = 0; column < N_COLUMNS; column++) {
      const guint at = start + column * step;

      assert_near (got[at], is_left_out ? 0 : wanted[at], 1e-4);
      if (is_left_out && column - scores->first < scores->count)
        fail_unless (wanted[at] < threshold);
    }
    count += is_left_out;
  }
  fail_unless (count < rows);
  return count;
}

GST_START_TEST (test_rows_that_pass_are_those_of_the_whole_model)
{
  require_backend (ONNX);

  const TpuScores *scores = &detectors[__i__].scores;
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) file = read_model (ONNX, detectors[__i__].stem);
  TpuTail *tail = NULL;
  g_autoptr (GBytes) bytes = tpu_onnx_split (file, &input, scores, &tail, &error);
  assert_no_error (error);
  g_autoptr (TpuModel) trunk = tpu_model_open_source (&(TpuSource){ "trunk", .bytes = bytes },
                                                      &WITH (.instances = 1), &error);
  assert_no_error (error);
  g_autoptr (TpuModel) whole = open_model (ONNX, detectors[__i__].stem);
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  gfloat picture[3 * 12 * 16];

  for (guint i = 0; i < G_N_ELEMENTS (picture); i++)
    picture[i] = (gfloat) g_rand_double_range (random, -1, 1);

  g_autoptr (TpuRequest) wanted = run_model (whole, NULL, picture);
  g_autoptr (TpuRequest) done = run_model (trunk, NULL, picture);
  g_autoptr (GString) channels = g_string_new (NULL);
  const TpuTensor *want = tpu_request_get_output (wanted, "y", 0);
  g_autofree const gfloat **inputs = g_new (const gfloat *, tail->inputs->len);
  g_autofree gfloat *got = g_malloc (want->size);

  for (guint i = 0; i < tail->inputs->len; i++) {
    const TpuLayer *layer = &g_array_index (tail->inputs, TpuLayer, i);

    inputs[i] = tpu_request_get_output (done, layer->name, 0)->data;
    g_string_append_printf (channels, "%d ", (gint) layer->shape.dims[1]);
  }
  assert_equals_string (channels->str, detectors[__i__].channels);
  fail_unless (tpu_shape_equal (&tail->output.shape, &want->layer.shape));
  tail->run (tail, inputs, 0, got);
  assert_equals_int (count_left_out (want, got, scores, 0), 0);
  tail->run (tail, inputs, 0.6f, got);
  fail_unless (count_left_out (want, got, scores, 0.6f) > 10);
  tail->free (tail);
}
GST_END_TEST;

GST_START_TEST (test_scores_must_come_from_a_sigmoid)
{
  g_autoptr (GBytes) file = read_model (ONNX, "split-branches");
  g_autoptr (GError) error = NULL;
  TpuTail *tail = NULL;

  fail_if (
      tpu_onnx_split (file, &input, &(TpuScores){ "y", N_COLUMNS, 3, 4, TRUE }, &tail, &error));
  assert_contains (error->message, "sigmoid");
}
GST_END_TEST;

GST_START_TEST (test_a_graph_is_split_only_at_its_own_size)
{
  const TpuLayer smaller = { .name = "x", .shape = { 4, { 1, 3, 8, 16 } } };
  g_autoptr (GBytes) file = read_model (ONNX, detectors[0].stem);
  g_autoptr (GError) error = NULL;
  TpuTail *tail = NULL;

  fail_if (tpu_onnx_split (file, &smaller, &detectors[0].scores, &tail, &error));
  assert_contains (error->message, "another size");
}
GST_END_TEST;

static Suite *
split_suite (void)
{
  Suite *suite = suite_create ("split");
  TCase *tests = tcase_create ("general");

  suite_add_tcase (suite, tests);
  tcase_add_loop_test (tests, test_rows_that_pass_are_those_of_the_whole_model, 0,
                       G_N_ELEMENTS (detectors));
  tcase_add_test (tests, test_scores_must_come_from_a_sigmoid);
  tcase_add_test (tests, test_a_graph_is_split_only_at_its_own_size);
  return suite;
}

GST_CHECK_MAIN (split)
