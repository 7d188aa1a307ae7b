/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What the self-test lets pass as rounding, and what it calls a disagreement. */

#include "support/tpu-test.h"

#include "devices/tpu-agreement.h"
#include "feed/tpu-values.h"

#include <math.h>

#define COUNT 200

/* Each has two channels, in planes. */
static const TpuLayer floats = { "y", .type = TPU_TYPE_FLOAT32, .shape = { 3, { 1, 2, COUNT } } };
static const TpuLayer halves = { "y", .type = TPU_TYPE_FLOAT16, .shape = { 3, { 1, 2, COUNT } } };
static const TpuLayer indexes = { "y", .type = TPU_TYPE_INT32, .shape = { 3, { 1, 2, COUNT } } };
static const TpuLayer steps = { "y", TPU_TYPE_INT16, { 3, { 1, 2, COUNT } }, .scale = 1 };

/* The first channel has boxes of 600 pixels. The second has @n values of @some, and then @rest. */
static TpuTensor *
make (const TpuLayer *layer, guint n, gdouble some, gdouble rest)
{
  g_autoptr (TpuTensor) real =
      tpu_tensor_new (NULL, &(TpuLayer){ "y", .type = TPU_TYPE_FLOAT64 }, &layer->shape, NULL);
  gdouble *values = real->data;

  for (guint i = 0; i < real->size / sizeof (gdouble); i++)
    values[i] = i < COUNT ? 600 : i - COUNT < n ? some : rest;
  return tpu_values_convert (NULL, real, layer, NULL);
}

static TpuTensor *
flat (const TpuLayer *layer, gdouble value)
{
  return make (layer, 0, 0, value);
}

/* Takes the tensors. With a NULL @nudged, no nudge moves the CPU's output. */
static gboolean
agrees (TpuTensor *exact, TpuTensor *nudged, TpuTensor *actual, gboolean is_fp32)
{
  const TpuExpectation expected = { exact, { exact, nudged ? nudged : exact, exact, exact } };
  gdouble share = tpu_agreement_measure (&expected, actual, is_fp32).share;

  fail_if (isnan (share));
  tpu_tensor_unref (exact);
  g_clear_pointer (&nudged, tpu_tensor_unref);
  tpu_tensor_unref (actual);
  return share <= 1;
}

GST_START_TEST (test_floats_are_held_to_their_precision)
{
  fail_unless (agrees (flat (&floats, 0.5), NULL, flat (&floats, 0.505), FALSE));
  fail_if (agrees (flat (&floats, 0.5), NULL, flat (&floats, 0.505), TRUE));
  fail_unless (agrees (flat (&floats, 0.5), NULL, flat (&floats, 0.5002), TRUE));
  fail_unless (agrees (flat (&halves, 0.5), NULL, flat (&halves, 0.505), TRUE));
}
GST_END_TEST;

GST_START_TEST (test_boxes_do_not_drown_wrong_scores)
{
  fail_if (agrees (flat (&floats, 0.5), NULL, flat (&floats, 0.45), FALSE));
  fail_if (agrees (make (&floats, 1, 0.9, 0), NULL, flat (&floats, 0), FALSE));
}
GST_END_TEST;

GST_START_TEST (test_quantised_values_may_be_two_steps_off)
{
  fail_unless (agrees (flat (&steps, 10), NULL, flat (&steps, 12), TRUE));
  fail_if (agrees (flat (&steps, 10), NULL, flat (&steps, 13), FALSE));
}
GST_END_TEST;

GST_START_TEST (test_one_index_in_a_hundred_may_differ_by_any_amount)
{
  fail_unless (agrees (flat (&indexes, 500), NULL, make (&indexes, 1, 9000, 500), FALSE));
  fail_if (agrees (flat (&indexes, 500), NULL, make (&indexes, 3, 501, 500), FALSE));
}
GST_END_TEST;

GST_START_TEST (test_a_model_that_magnifies_rounding_gets_more_room)
{
  fail_unless (agrees (flat (&steps, 50), flat (&steps, 55), flat (&steps, 72), FALSE));
  fail_if (agrees (flat (&steps, 50), flat (&steps, 55), flat (&steps, 85), FALSE));

  /* One value that moves shows the step of a float layer that was quantised inside the model. */
  fail_unless (agrees (flat (&floats, 0), make (&floats, 1, 0.1, 0), flat (&floats, 0.2), FALSE));
  fail_if (agrees (flat (&floats, 0), make (&floats, 1, 0.1, 0), flat (&floats, 0.3), FALSE));
}
GST_END_TEST;

GST_START_TEST (test_only_a_nan_that_the_cpu_gives_too_agrees)
{
  fail_if (agrees (flat (&floats, 1), NULL, make (&floats, 1, NAN, 1), FALSE));
  fail_if (agrees (flat (&floats, 1), NULL, make (&floats, 1, INFINITY, 1), FALSE));
  fail_unless (agrees (make (&floats, 1, NAN, 1), NULL, make (&floats, 1, NAN, 1), FALSE));
  fail_if (agrees (make (&floats, 1, NAN, 1), NULL, make (&floats, 1, NAN, 2), FALSE));
}
GST_END_TEST;

GST_START_TEST (test_another_shape_differs_unless_the_cpus_own_changes)
{
  TpuLayer shorter = floats;

  shorter.shape.dims[2]--;
  fail_if (agrees (flat (&floats, 1), NULL, flat (&shorter, 1), FALSE));
  fail_unless (agrees (flat (&floats, 1), flat (&shorter, 1), flat (&shorter, 1), FALSE));
}
GST_END_TEST;

TEST_SUITE (agreement, test_floats_are_held_to_their_precision,
            test_boxes_do_not_drown_wrong_scores, test_quantised_values_may_be_two_steps_off,
            test_one_index_in_a_hundred_may_differ_by_any_amount,
            test_a_model_that_magnifies_rounding_gets_more_room,
            test_only_a_nan_that_the_cpu_gives_too_agrees,
            test_another_shape_differs_unless_the_cpus_own_changes);
