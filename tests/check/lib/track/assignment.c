/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "support/tpu-test.h"
#include "track/tpu-assignment.h"

#define MOST 6

/* Tries every way. */
static gdouble
find_best (gfloat worths[MOST][MOST], guint row, guint taken)
{
  gdouble best = row < MOST ? find_best (worths, row + 1, taken) : 0;

  for (guint column = 0; row < MOST && column < MOST; column++) {
    if (worths[row][column] > 0 && !(taken >> column & 1))
      best = fmax (best, worths[row][column] + find_best (worths, row + 1, taken | 1 << column));
  }
  return best;
}

GST_START_TEST (test_no_other_assignment_is_worth_more)
{
  g_autoptr (GRand) rng = g_rand_new_with_seed (1);

  for (guint round = 0; round < 2000; round++) {
    guint n_rows = g_rand_int_range (rng, 0, MOST + 1), n_pairs = 0, taken = 0, columns[MOST];
    guint n_columns = g_rand_int_range (rng, 0, MOST + 1);
    gdouble density = g_rand_double (rng), total = 0;
    gfloat worths[MOST][MOST] = { 0 };
    TpuPair pairs[MOST * MOST];

    for (guint i = 0; i < n_rows * n_columns; i++) {
      /* Every other round is full of ties. */
      gfloat worth = round % 2 ? g_rand_int_range (rng, 1, 4) : g_rand_double_range (rng, 0.01, 1);

      if (g_rand_double (rng) < density) {
        pairs[n_pairs++] = (TpuPair){ i / n_columns, i % n_columns, worth };
        worths[i / n_columns][i % n_columns] = worth;
      }
    }
    tpu_assign (pairs, n_pairs, n_rows, n_columns, columns);
    for (guint row = 0; row < n_rows; row++) {
      if (columns[row] == TPU_UNASSIGNED)
        continue;
      fail_unless (worths[row][columns[row]] > 0 && !(taken >> columns[row] & 1));
      taken |= 1 << columns[row];
      total += worths[row][columns[row]];
    }
    assert_near (total, find_best (worths, 0, 0), 1e-5);
  }
}
GST_END_TEST;

TEST_SUITE (assignment, test_no_other_assignment_is_worth_more);
