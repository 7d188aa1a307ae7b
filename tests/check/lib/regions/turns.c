/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Grids and inputs in each of the eight directions, against a formula for one cell. */

#include "../convert/tpu-test-frame.h"
#include "regions/tpu-view.h"

#include <string.h>

/* @width and @height are those of @from. */
static gboolean
is_turned (TpuTurn turn, const guint8 *from, const guint8 *to, guint width, guint height,
           gsize size)
{
  gboolean swaps = turn & TPU_TURN_TRANSPOSE;
  guint columns = swaps ? height : width, rows = swaps ? width : height;

  for (guint i = 0; i < width * height; i++) {
    guint x = swaps ? i / width : i % width, y = swaps ? i % width : i / width;

    x = turn & TPU_TURN_FLIP_X ? columns - 1 - x : x;
    y = turn & TPU_TURN_FLIP_Y ? rows - 1 - y : y;
    if (memcmp (from + i * size, to + (y * columns + x) * size, size) != 0)
      return FALSE;
  }
  return TRUE;
}

GST_START_TEST (test_a_grid_of_any_cell_size_is_turned_every_way)
{
  g_autoptr (GRand) rng = g_rand_new_with_seed (1);

  for (guint i = 0; i < 8 * 12 * 5; i++) {
    guint most = i < 8 * 12 ? 4 : 100, size = 1 + i / 8 % 12;
    guint width = g_rand_int_range (rng, 1, most), height = g_rand_int_range (rng, 1, most);
    g_autoptr (Guarded) from = guarded_new (width * height * size, rng);
    g_autoptr (Guarded) to = guarded_new (from->size, rng);

    tpu_turn_grid (i % 8, from->data, to->data, width, height, size);
    fail_unless (is_turned (i % 8, from->data, to->data, width, height, size), "case %u", i);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_turned_input_is_the_lying_one_turned)
{
  g_autoptr (TpuConverter) converter = tpu_converter_new ();

  for (guint seed = 0; seed < 100; seed++) {
    g_autoptr (GRand) rng = g_rand_new_with_seed (seed);
    g_autoptr (Conversion) lying = conversion_new_random (rng);
    g_autoptr (Guarded) want = conversion_run (lying, converter, rng);
    const TpuConvertSpec *spec = &lying->spec;
    const TpuLayer layer = { "x", spec->type, .shape = { 1, { spec_count (spec) } } };
    gsize n_planes = spec->planar ? spec->channels : 1, plane_size = want->size / n_planes;
    /* The pool gives a tensor back with the bars of the direction before. */
    g_autoptr (TpuTensorPool) pool = tpu_tensor_pool_new ();

    for (TpuTurn turn = 0; turn < 8; turn++) {
      TpuView view = { *spec, turn, .placement = lying->placement };
      g_autoptr (TpuTensor) got = NULL;

      if (turn & TPU_TURN_TRANSPOSE) {
        view.spec.width = spec->height;
        view.spec.height = spec->width;
      }
      got = tpu_view_convert (&view, &lying->frame->image, &layer, pool, NULL);
      for (gsize at = 0; at < want->size; at += plane_size) {
        fail_unless (is_turned (turn, want->data + at, (guint8 *) got->data + at, spec->width,
                                spec->height, plane_size / spec->width / spec->height),
                     "seed %u, turn %u", seed, turn);
      }
    }
  }
}
GST_END_TEST;

TEST_SUITE (turns, test_a_grid_of_any_cell_size_is_turned_every_way,
            test_a_turned_input_is_the_lying_one_turned);
