/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-instance-mask.h"

/* The sum is interpolated before it is cut, which gives smooth edges. This is how many cells of a
 * mask lie along one of a prototype. */
#define REFINEMENT 4

/* One axis of a mask. */
typedef struct {
  gfloat start, length; /* in input pixels */
  guint cells;
  guint first, count;  /* the prototype's cells that are needed */
  gfloat origin, step; /* where the centre of each cell falls among those */
} Axis;

static gboolean
axis_init (Axis *axis, gfloat start, gfloat length, guint pixels, guint prototype_cells)
{
  gfloat end = MIN (start + length, pixels), scale = (gfloat) prototype_cells / pixels;

  axis->start = MAX (start, 0);
  axis->length = end - axis->start;
  if (axis->length <= 0)
    return FALSE;
  axis->cells = ceilf (axis->length * MIN (scale * REFINEMENT, 1));
  axis->first = MAX (axis->start * scale - 0.5f, 0);
  axis->count = MIN ((guint) (end * scale + 1.5f), prototype_cells) - axis->first;
  axis->step = axis->length * scale / axis->cells;
  axis->origin = axis->start * scale + axis->step / 2 - 0.5f - axis->first;
  return axis->cells > 0;
}

/* Returns: the first of the two prototype cells around @cell. @share is the second's weight. */
static guint
axis_locate (const Axis *axis, guint cell, gfloat *share)
{
  gfloat at = CLAMP (axis->origin + cell * axis->step, 0, axis->count - 1.0f);

  *share = at - (guint) at;
  return at;
}

static void
sum_row (const TpuTable *table, guint row, guint count, const gfloat *weights, gfloat *restrict sum,
         gfloat *restrict scratch)
{
  for (guint k = 0; k < table->columns; k++) {
    tpu_table_read (table, row, count, k, scratch);
    for (guint i = 0; i < count; i++)
      sum[i] += weights[k] * scratch[i];
  }
}

void
tpu_instance_mask_add (const TpuDecoding *decoding, const TpuPrototypes *prototypes,
                       const gfloat *weights, TpuObject *object)
{
  TpuTable table =
      tpu_table_of (decoding->outputs[prototypes->layer], prototypes->count, prototypes->planar);
  const TpuBox *box = &object->box;
  g_autofree gfloat *sums = NULL;
  TpuAttribute *attribute;
  gfloat *line;
  guint8 *cells;
  gsize stride;
  Axis x, y;

  if (!axis_init (&x, box->x, box->width, decoding->results->width, prototypes->width) ||
      !axis_init (&y, box->y, box->height, decoding->results->height, prototypes->height))
    return;

  /* A spare column and row of zeros, which get no weight, then one line to work in. */
  stride = x.count + 1;
  sums = g_new0 (gfloat, stride * (y.count + 2));
  line = sums + stride * (y.count + 1);
  for (guint row = 0; row < y.count; row++)
    sum_row (&table, (y.first + row) * prototypes->width + x.first, x.count, weights,
             sums + row * stride, line);

  cells = g_malloc ((gsize) x.cells * y.cells);
  for (guint row = 0; row < y.cells; row++) {
    gfloat share;
    const gfloat *above = sums + axis_locate (&y, row, &share) * stride;

    for (guint i = 0; i < x.count; i++)
      line[i] = above[i] + (above[i + stride] - above[i]) * share;
    for (guint i = 0; i < x.cells; i++) {
      const gfloat *left = line + axis_locate (&x, i, &share);

      cells[row * x.cells + i] = left[0] + (left[1] - left[0]) * share > 0;
    }
  }
  attribute = tpu_attribute_new (TPU_ATTRIBUTE_MASK, decoding->model, NULL, 1);
  *(TpuMask *) attribute->items = (TpuMask){ g_bytes_new_take (cells, (gsize) x.cells * y.cells),
                                             x.cells,
                                             y.cells,
                                             { x.start, y.start, x.length, y.length } };
  tpu_attributes_add (&object->attributes, attribute);
}
