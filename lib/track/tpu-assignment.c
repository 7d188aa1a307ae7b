/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The Hungarian method by shortest augmenting paths. A search visits only the columns that compete
 * with its row, so objects that stand apart cost next to nothing.
 *
 * Each column has a price, and a row's profit is its pair's worth less that price. Every row holds
 * its most profitable column, or none if none is profitable. */

#include "tpu-assignment.h"

typedef struct {
  gdouble price;
  guint row;    /* that holds it */
  gfloat worth; /* to that row */

  /* Of the current search. */
  guint search;
  gdouble loss;       /* the least that giving it to a new row costs all rows on the way */
  const TpuPair *via; /* the last step of that way */
} Column;

typedef struct {
  const TpuPair *pairs;
  guint *starts; /* where each row's pairs begin */
  Column *columns;
  guint *reached; /* columns: first those whose loss is final */
  guint n_final, n_reached;
  guint search;
} Solver;

/* Tries each column of @row, which costs @loss to leave without one. */
static void
reach_from (Solver *solver, guint row, gdouble loss, gdouble least)
{
  for (guint i = solver->starts[row]; i < solver->starts[row + 1]; i++) {
    const TpuPair *pair = &solver->pairs[i];
    Column *column = &solver->columns[pair->column];
    /* Rounding must not reopen a column that is final. */
    gdouble total = MAX (loss - (pair->worth - column->price), least);

    if (column->search != solver->search) {
      column->search = solver->search;
      solver->reached[solver->n_reached++] = pair->column;
    } else if (total >= column->loss) {
      continue;
    }
    column->loss = total;
    column->via = pair;
  }
}

/* Returns: the open column of least loss, now final; unassigned if none is under @bound */
static guint
take_nearest (Solver *solver, gdouble bound)
{
  guint best = TPU_UNASSIGNED, column;

  for (guint i = solver->n_final; i < solver->n_reached; i++) {
    if (solver->columns[solver->reached[i]].loss < bound) {
      bound = solver->columns[solver->reached[i]].loss;
      best = i;
    }
  }
  if (best == TPU_UNASSIGNED)
    return best;
  column = solver->reached[best];
  solver->reached[best] = solver->reached[solver->n_final];
  return solver->reached[solver->n_final++] = column;
}

static void
add_row (Solver *solver, guint row, guint *assigned)
{
  /* The best way so far ends at a free column, or at one whose row goes without. */
  guint end = TPU_UNASSIGNED, next;
  gdouble loss = 0;

  solver->search++;
  solver->n_final = solver->n_reached = 0;
  reach_from (solver, row, 0, -G_MAXDOUBLE);
  while ((next = take_nearest (solver, loss)) != TPU_UNASSIGNED) {
    const Column *column = &solver->columns[next];
    gboolean is_free = column->row == TPU_UNASSIGNED;
    gdouble total = column->loss + (is_free ? 0 : column->worth - column->price);

    if (total < loss) {
      loss = total;
      end = next;
    }
    if (!is_free)
      reach_from (solver, column->row, total, column->loss);
  }
  for (guint i = 0; i < solver->n_final; i++) {
    Column *column = &solver->columns[solver->reached[i]];

    column->price += loss - column->loss;
  }

  if (end != TPU_UNASSIGNED && solver->columns[end].row != TPU_UNASSIGNED)
    assigned[solver->columns[end].row] = TPU_UNASSIGNED;
  while (end != TPU_UNASSIGNED) {
    Column *column = &solver->columns[end];

    column->row = column->via->row;
    column->worth = column->via->worth;
    next = assigned[column->row];
    assigned[column->row] = end;
    end = next;
  }
}

void
tpu_assign (const TpuPair *pairs, guint n_pairs, guint n_rows, guint n_columns, guint *columns)
{
  g_autofree guint *starts = g_new (guint, n_rows + 1 + n_columns);
  g_autofree Column *states = g_new (Column, n_columns);
  Solver solver = { pairs, starts, states, starts + n_rows + 1, 0, 0, 0 };

  for (guint i = 0; i < n_columns; i++)
    states[i] = (Column){ .row = TPU_UNASSIGNED };
  for (guint row = 0, i = 0; row <= n_rows; row++) {
    while (i < n_pairs && pairs[i].row < row)
      i++;
    starts[row] = i;
  }
  for (guint row = 0; row < n_rows; row++) {
    columns[row] = TPU_UNASSIGNED;
    add_row (&solver, row, columns);
  }
}
