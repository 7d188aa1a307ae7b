/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The vectorised searches of a table, against looking at each of its values in turn. */

#include "decode/tpu-decoding.h"
#include "decode/tpu-suppressor.h"
#include "support/tpu-test.h"

static const TpuDataType types[] = { TPU_TYPE_FLOAT32, TPU_TYPE_FLOAT16, TPU_TYPE_UINT8,
                                     TPU_TYPE_INT8, TPU_TYPE_INT16 };

/* Mostly low values, of so few kinds that they tie with one another and with the threshold. */
static void
store_random (TpuTensor *tensor, gsize at, GRand *rng, gint rarity)
{
  static const gfloat floats[] = { 0, -INFINITY, -1, 0.25f, 0.5f, 1, 2, INFINITY, NAN };
  static const guint16 halves[] = { 0,      0xfc00, 0xbc00, 0x3400, 0x3800,
                                    0x3c00, 0x4000, 0x7c00, 0x7e00 };
  static const gint integers[] = { 0, -128, -4, 1, 2, 4, 8, 126, 127 };
  guint kind =
      g_rand_int_range (rng, 0, g_rand_int_range (rng, 0, rarity) ? 3 : G_N_ELEMENTS (floats));

  if (tensor->layer.type == TPU_TYPE_FLOAT32)
    ((gfloat *) tensor->data)[at] = floats[kind];
  else if (tensor->layer.type == TPU_TYPE_FLOAT16)
    ((guint16 *) tensor->data)[at] = halves[kind];
  else if (tensor->layer.type == TPU_TYPE_INT16)
    ((gint16 *) tensor->data)[at] = integers[kind];
  else
    ((gint8 *) tensor->data)[at] = integers[kind] + tensor->layer.zero_point;
}

/* Returns: (transfer full): the memory of @table, of just its size, so that ASan sees overruns */
static gpointer
random_table (TpuTable *table, TpuDataType type, guint rows, guint columns, GRand *rng)
{
  TpuTensor tensor = {
    .layer = { .type = type, .scale = 0.25f, .zero_point = type == TPU_TYPE_UINT8 ? 128 : 0 },
    .size = rows * columns * tpu_data_type_size (type)
  };
  gint rarity = g_rand_int_range (rng, 1, 3 * columns + 2);

  tensor.data = g_malloc (tensor.size);
  for (gsize i = 0; i < rows * columns; i++)
    store_random (&tensor, i, rng, rarity);
  *table = tpu_table_of (&tensor, columns, g_rand_boolean (rng));
  return tensor.data;
}

static guint
find_best (const TpuTable *table, guint row, guint first, guint count, gfloat *highest)
{
  guint best = 0;

  *highest = -INFINITY;
  for (guint i = 0; i < count; i++) {
    if (tpu_table_get (table, row, first + i) > *highest) {
      *highest = tpu_table_get (table, row, first + i);
      best = i;
    }
  }
  return best;
}

/* Returns: how many rows passed */
static guint
check_scan (const TpuTable *table, guint first, guint count, gfloat threshold, guint seed)
{
  guint n_found = 0, found;
  TpuScan scan;

  tpu_scan_init (&scan, table, first, count, threshold);
  for (guint row = 0; row < table->rows; row++) {
    gfloat highest, value;
    guint best = find_best (table, row, first, count, &highest);

    if (highest < threshold)
      continue;
    if (!tpu_scan_next (&scan, &found) || found != row || tpu_scan_best (&scan, &value) != best ||
        value != highest)
      ck_abort_msg ("seed %u, row %u", seed, row);
    n_found++;
  }
  fail_if (tpu_scan_next (&scan, &found), "seed %u: row %u is one too many", seed, found);
  return n_found;
}

GST_START_TEST (test_a_scan_finds_the_rows_that_pass_and_their_best)
{
  static const gfloat thresholds[] = { -100, 0.25f, 0.3f, 1, 100 };
  guint n_found = 0;

  for (guint seed = 0; seed < 600; seed++) {
    g_autoptr (GRand) rng = g_rand_new_with_seed (seed);
    gboolean tall = seed % 20 == 0;
    guint rows = tall ? TPU_SCAN_BLOCK - 2 + seed / 20 * (seed / 20)
                      : (guint) g_rand_int_range (rng, 1, 600);
    guint columns = g_rand_int_range (rng, 1, tall || seed % 3 == 0 ? 4 : 45);
    guint first = g_rand_int_range (rng, 0, MIN (columns, 6));
    guint count = g_rand_int_range (rng, 1, columns - first + 1);
    TpuTable table;
    g_autofree gpointer memory =
        random_table (&table, types[seed / 7 % G_N_ELEMENTS (types)], rows, columns, rng);

    n_found += check_scan (&table, first, count,
                           thresholds[g_rand_int_range (rng, 0, G_N_ELEMENTS (thresholds))], seed);
  }
  fail_unless (n_found > 10000);
}
GST_END_TEST;

GST_START_TEST (test_the_best_of_each_row_is_the_first_of_its_highest)
{
  for (guint seed = 0; seed < 600; seed++) {
    g_autoptr (GRand) rng = g_rand_new_with_seed (seed);
    guint rows = g_rand_int_range (rng, 1, 300), columns = g_rand_int_range (rng, 1, 45);
    TpuTable table;
    g_autofree gpointer memory =
        random_table (&table, types[seed % G_N_ELEMENTS (types)], rows, columns, rng);
    guint best[TPU_TABLE_BLOCK];
    gfloat highest;

    tpu_table_best_of_rows (&table, 0, rows, best);
    for (guint row = 0; row < rows; row++) {
      if (best[row] != find_best (&table, row, 0, columns, &highest))
        ck_abort_msg ("seed %u, row %u", seed, row);
    }
  }
}
GST_END_TEST;

GST_START_TEST (test_candidates_are_ranked_by_score_and_then_by_arrival)
{
  g_autoptr (GArray) candidates = g_array_new (FALSE, FALSE, sizeof (TpuCandidate));
  g_autoptr (TpuResults) results = tpu_results_new (100, 100);
  g_autoptr (GRand) rng = g_rand_new_with_seed (1);
  TpuDecoding decoding = {
    .plan = &(TpuPlan){ 0 }, .iou_threshold = 1, .results = results, .candidates = candidates
  };
  const TpuCandidate *ranked;

  for (guint row = 0; row < 3000; row++)
    tpu_decoding_propose (&decoding, row, 0,
                          row % 2 ? g_rand_int_range (rng, 0, 9) / 8.0
                                  : exp (-g_rand_double_range (rng, 0, 30)),
                          (TpuBox){ 5, 5, 5, 5 });
  tpu_decoding_add_objects (&decoding);
  ranked = (gpointer) candidates->data;
  fail_unless_equals_int (candidates->len, 3000);
  for (guint i = 1; i < candidates->len; i++)
    fail_unless (ranked[i - 1].score > ranked[i].score ||
                 (ranked[i - 1].score == ranked[i].score && ranked[i - 1].row < ranked[i].row));
}
GST_END_TEST;

GST_START_TEST (test_the_suppressor_finds_what_comparing_every_box_finds)
{
  g_autoptr (GRand) rng = g_rand_new_with_seed (1);

  for (guint tenths = 0; tenths < 9; tenths += 4) {
    g_auto (TpuSuppressor) suppressor = { 0 };
    TpuBox boxes[600];
    guint classes[G_N_ELEMENTS (boxes)], n_found = 0;

    tpu_suppressor_init (&suppressor, 64, 32, tenths / 10.0f);
    for (guint i = 0; i < G_N_ELEMENTS (boxes); i++) {
      gint want = -1;

      /* Edges fall on those of the bands too, and outside the picture. */
      boxes[i] = (TpuBox){ g_rand_int_range (rng, -8, 36) * 2, g_rand_double_range (rng, -12, 36),
                           g_rand_int_range (rng, 1, 24), g_rand_double_range (rng, 8, 10) };
      classes[i] = 32 * g_rand_int_range (rng, 0, 3);
      for (guint k = i; k-- > 0;) {
        if (classes[k] == classes[i] && tpu_box_overlap (&boxes[k], &boxes[i]) > tenths / 10.0f)
          want = (gint) k;
      }
      fail_unless_equals_int (tpu_suppressor_find (&suppressor, &boxes[i], NULL, classes[i]), want);
      tpu_suppressor_add (&suppressor, &boxes[i], NULL, classes[i]);
      n_found += want >= 64;
    }
    fail_unless (n_found > 0);
  }
}
GST_END_TEST;

TEST_SUITE (scan, test_a_scan_finds_the_rows_that_pass_and_their_best,
            test_the_best_of_each_row_is_the_first_of_its_highest,
            test_candidates_are_ranked_by_score_and_then_by_arrival,
            test_the_suppressor_finds_what_comparing_every_box_finds);
