/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The cells of a detector's feature maps, in the order of its rows: level by level, row by row. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

#define TPU_MAX_LEVELS 5

typedef struct {
  guint stride; /* in input pixels; 0 after the last level */
  guint per_cell;
} TpuLevel;

typedef struct {
  guint width, height; /* of the input */
  TpuLevel levels[TPU_MAX_LEVELS + 1];
} TpuGrid;

typedef struct {
  guint level, stride;
  guint x, y;          /* in cells */
  guint columns, rows; /* of the level */
  guint anchor;        /* within the cell */
} TpuCell;

/* Returns: the cells along a side of @pixels. One that is cut short counts. */
guint tpu_grid_cells (guint pixels, guint stride);

guint tpu_grid_count (const TpuGrid *grid);

/* Makes @grid a usual one that has @count rows. If there is none, it has no levels. */
gboolean tpu_grid_find (TpuGrid *grid, guint width, guint height, guint count);

/* @row is below tpu_grid_count(). */
TpuCell tpu_grid_locate (const TpuGrid *grid, guint row);

G_END_DECLS
