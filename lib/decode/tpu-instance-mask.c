/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-instance-mask.h"

/* The sum is interpolated before it is cut, which gives smooth edges. This is how many cells of a
 * mask lie along one of a prototype. */
#define REFINEMENT 4

/* One axis of a mask. */
typedef struct {
  guint cells;
  guint first, count;  /* the prototype's cells that are needed */
  gfloat origin, step; /* where the centre of each cell falls among those */
} Axis;

/* The mask runs from @start for @length. The prototype's @prototype_cells cover @reach pixels, from
 * @edge. */
static gboolean
axis_init (Axis *axis, gfloat start, gfloat length, gfloat edge, gfloat reach,
           guint prototype_cells)
{
  const gfloat scale = prototype_cells / reach, from = (start - edge) * scale;

  if (!(length > 0 && from < prototype_cells && isfinite (scale)))
    return FALSE;
  axis->cells = ceilf (length * MIN (scale * REFINEMENT, 1));
  axis->first = MAX (from - 0.5f, 0);
  axis->count = MIN (from + length * scale + 1.5f, prototype_cells) - axis->first;
  axis->step = length * scale / axis->cells;
  axis->origin = from + axis->step / 2 - 0.5f - axis->first;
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

/* Prototypes, and where they lie in the input. */
typedef struct {
  TpuTable table; /* a column for each */
  guint width, height;
  TpuBox area;
  gfloat threshold;
} Maps;

static TpuBox
get_input (const TpuDecoding *decoding)
{
  return (TpuBox){ 0, 0, decoding->results->width, decoding->results->height };
}

static void
add_mask (const TpuDecoding *decoding, const Maps *maps, const gfloat *weights, TpuObject *object)
{
  const TpuBox input = get_input (decoding), box = tpu_box_intersect (&object->box, &input);
  g_autofree gfloat *sums = NULL;
  TpuAttribute *attribute;
  gfloat *line;
  guint8 *cells;
  gsize stride;
  Axis x, y;

  if (!axis_init (&x, box.x, box.width, maps->area.x, maps->area.width, maps->width) ||
      !axis_init (&y, box.y, box.height, maps->area.y, maps->area.height, maps->height))
    return;

  /* A spare column and row of zeros, which get no weight, then one line to work in. */
  stride = x.count + 1;
  sums = g_new0 (gfloat, stride * (y.count + 2));
  line = sums + stride * (y.count + 1);
  for (guint row = 0; row < y.count; row++)
    sum_row (&maps->table, (y.first + row) * maps->width + x.first, x.count, weights,
             sums + row * stride, line);

  cells = g_malloc ((gsize) x.cells * y.cells);
  for (guint row = 0; row < y.cells; row++) {
    gfloat share;
    const gfloat *above = sums + axis_locate (&y, row, &share) * stride;

    for (guint i = 0; i < x.count; i++)
      line[i] = above[i] + (above[i + stride] - above[i]) * share;
    for (guint i = 0; i < x.cells; i++) {
      const gfloat *left = line + axis_locate (&x, i, &share);

      cells[row * x.cells + i] = left[0] + (left[1] - left[0]) * share > maps->threshold;
    }
  }
  attribute = tpu_attribute_new (TPU_ATTRIBUTE_MASK, decoding->model, NULL, 1);
  *(TpuMask *) attribute->items =
      (TpuMask){ g_bytes_new_take (cells, (gsize) x.cells * y.cells), x.cells, y.cells, box };
  tpu_attributes_add (&object->attributes, attribute);
}

void
tpu_instance_mask_add (const TpuDecoding *decoding, const TpuPrototypes *prototypes,
                       const gfloat *weights, TpuObject *object)
{
  const Maps maps = {
    .table =
        tpu_table_of (decoding->outputs[prototypes->layer], prototypes->count, prototypes->planar),
    .width = prototypes->width,
    .height = prototypes->height,
    .area = get_input (decoding),
  };

  add_mask (decoding, &maps, weights, object);
}

void
tpu_instance_mask_add_row (const TpuDecoding *decoding, const TpuRowMasks *masks, guint row,
                           TpuObject *object)
{
  const gsize cells = (gsize) masks->width * masks->height;
  const gfloat weight = 1;
  Maps maps = {
    .table = tpu_table_of (decoding->outputs[masks->layer], 1, TRUE),
    .width = masks->width,
    .height = masks->height,
    .area = masks->covers_box ? object->box : get_input (decoding),
    .threshold = masks->threshold,
  };

  if (row >= maps.table.rows / cells)
    return;
  maps.table.data =
      (const guint8 *) maps.table.data + row * cells * tpu_data_type_size (maps.table.type);
  add_mask (decoding, &maps, &weight, object);
}
