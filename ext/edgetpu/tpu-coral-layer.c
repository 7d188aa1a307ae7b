/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-coral-layer.h"

#include <math.h>

/* Fields, by their position in their table. */
enum {
  LAYER_NAME = 0,
  LAYER_SIZE = 1,
  LAYER_Y = 2,
  LAYER_NUMERICS = 5,
  LAYER_TYPE = 6,
  LAYER_OUTPUT = 8,
  LAYER_EXECUTIONS = 9,
  LAYER_CACHE_ON_DRAM = 10,
  LAYER_SHAPE = 11,
  NUMERICS_ZERO_POINT = 0,
  NUMERICS_SCALE = 1,
  SHAPE_RANGES = 0,
  OUTPUT_TILES = 0,
  OUTPUT_SLICES = 2,
  SLICES_LAYOUTS = 0,
  SLICES_OFFSETS = 1,
  LAYOUT_SHAPE = 0,
  LAYOUT_STRIDES = 1,
};

enum {
  TILES_Y_TILE,
  TILES_X_TILE,
  TILES_START,
  TILES_X_START,
  TILES_Y_ROW,
  TILES_ROW_SIZE,
  N_TILE_TABLES,
};

#define NOWHERE G_MAXUINT32

static const struct {
  const gchar *name;
  TpuDataType type;
  guint size;
  gboolean is_flipped;
} types[] = {
  [0] = { "FIXED_POINT8", TPU_TYPE_UINT8, 1, FALSE },
  [1] = { "FIXED_POINT16", TPU_TYPE_UINT16, 2, FALSE },
  [2] = { "SIGNED_FIXED_POINT32", TPU_TYPE_INT32, 4, FALSE },
  [3] = { "BFLOAT", TPU_TYPE_UINT16, 2, FALSE },
  [4] = { "HALF", TPU_TYPE_FLOAT16, 2, FALSE },
  [5] = { "SINGLE", TPU_TYPE_FLOAT32, 4, FALSE },
  [8] = { "SIGNED_FIXED_POINT8", TPU_TYPE_INT8, 1, TRUE },
  [9] = { "SIGNED_FIXED_POINT16", TPU_TYPE_INT16, 2, TRUE },
};

/* A range of positions in each dimension. */
typedef struct {
  guint rank;
  gint64 first[TPU_MAX_RANK], extent[TPU_MAX_RANK];
  gint64 count;
} Box;

static gboolean
add_dimension (Box *box, gint64 first, gint64 extent)
{
  if (box->rank == TPU_MAX_RANK || extent < 1 || extent > TPU_CORAL_MAX_BUFFER / box->count)
    return FALSE;
  box->first[box->rank] = first;
  box->extent[box->rank++] = extent;
  box->count *= extent;
  return TRUE;
}

static gboolean
read_box (TpuFlatTable shape, Box *box)
{
  TpuFlatVector ranges = tpu_flat_vector (shape, SHAPE_RANGES, 8);

  *box = (Box){ .count = 1 };
  for (guint i = 0; i < ranges.length; i++) {
    guint64 range = tpu_flat_uint_at (ranges, i, 0);
    gint64 first = (gint32) range, last = (gint32) (range >> 32);

    if (!add_dimension (box, first, last - first + 1))
      return FALSE;
  }
  return ranges.length > 0;
}

/* Returns: a negative number outside @vector */
static gint64
get_int (TpuFlatVector vector, gint64 index)
{
  return index < 0 || index >= vector.length ? -1 : (gint32) tpu_flat_uint_at (vector, index, 0);
}

static gboolean
add_piece (TpuCoralLayer *layer, gint64 from, gint64 length)
{
  if (from < 0 || from > (gint64) layer->layer.padded_size - length)
    return FALSE;
  tpu_coral_relayout_add (layer->relayout, from, length);
  return TRUE;
}

static gboolean
plan_tiles (TpuCoralLayer *layer, TpuFlatTable tiles)
{
  const gint64 *dims = layer->layer.shape.dims;
  gint64 length = dims[3] * layer->element_size;
  TpuFlatVector tables[N_TILE_TABLES];

  if (dims[1] * dims[2] * length != (gint64) layer->actual_size)
    return FALSE;
  for (guint i = 0; i < N_TILE_TABLES; i++)
    tables[i] = tpu_flat_vector (tiles, i, 4);
  for (gint64 y = 0; y < dims[1]; y++) {
    gint64 y_tile = get_int (tables[TILES_Y_TILE], y), row = get_int (tables[TILES_Y_ROW], y);

    for (gint64 x = 0; x < dims[2]; x++) {
      gint64 x_tile = get_int (tables[TILES_X_TILE], x),
             column = get_int (tables[TILES_X_START], x);
      gint64 start = get_int (tables[TILES_START], y_tile + x_tile);
      gint64 row_size = get_int (tables[TILES_ROW_SIZE], x);
      gint64 element = start + row * row_size + column;

      if ((y_tile | x_tile | start | row | row_size | column) < 0 ||
          element > TPU_CORAL_MAX_BUFFER ||
          !add_piece (layer, element * layer->element_size, length))
        return FALSE;
    }
  }
  return TRUE;
}

/* Notes in @sources where each element of one slice is. No element may be in two. */
static gboolean
map_slice (const TpuCoralLayer *layer, const Box *whole, TpuFlatTable layout, gint64 offset,
           guint32 *sources)
{
  TpuFlatVector strides = tpu_flat_vector (layout, LAYOUT_STRIDES, 4);
  Box box;

  if (!read_box (tpu_flat_table (layout, LAYOUT_SHAPE), &box) || box.rank != whole->rank ||
      offset < 0)
    return FALSE;
  for (gint64 i = 0; i < box.count; i++) {
    gint64 rest = i, from = offset, to = 0, scale = 1;

    for (guint d = box.rank; d-- > 0; rest /= box.extent[d], scale *= whole->extent[d]) {
      gint64 step = rest % box.extent[d], position = box.first[d] + step - whole->first[d];

      if (position < 0 || position >= whole->extent[d] || get_int (strides, d) < 0)
        return FALSE;
      from += step * get_int (strides, d) * layer->element_size;
      to += position * scale;
    }
    if (sources[to] != NOWHERE || from > TPU_CORAL_MAX_BUFFER)
      return FALSE;
    sources[to] = from;
  }
  return TRUE;
}

static gboolean
plan_slices (TpuCoralLayer *layer, const Box *whole, TpuFlatTable slices)
{
  TpuFlatVector layouts = tpu_flat_vector (slices, SLICES_LAYOUTS, 4);
  TpuFlatVector offsets = tpu_flat_vector (slices, SLICES_OFFSETS, 4);
  g_autofree guint32 *sources = NULL;

  if (layer->layer.execution_count != 1 || layouts.length == 0)
    return FALSE;
  sources = g_new (guint32, whole->count);
  memset (sources, 0xff, whole->count * sizeof *sources);
  for (guint i = 0; i < layouts.length; i++) {
    if (!map_slice (layer, whole, tpu_flat_table_at (layouts, i), get_int (offsets, i), sources))
      return FALSE;
  }
  for (gint64 i = 0; i < whole->count; i++) {
    if (!add_piece (layer, sources[i], layer->element_size))
      return FALSE;
  }
  return TRUE;
}

/* Takes from @budget the pieces that plan_relayout() would go through. */
static gboolean
afford_pieces (const TpuCoralLayer *layer, const Box *whole, TpuFlatTable output, gint64 *budget)
{
  const gint64 *dims = layer->layer.shape.dims;

  *budget -= tpu_flat_table (output, OUTPUT_SLICES).data
                 ? whole->count
                 : dims[1] * dims[2] * layer->layer.execution_count;
  return *budget >= 0;
}

static gboolean
plan_relayout (TpuCoralLayer *layer, const Box *whole, TpuFlatTable output)
{
  TpuFlatTable slices = tpu_flat_table (output, OUTPUT_SLICES);
  guint executions = layer->layer.execution_count;

  layer->relayout = tpu_coral_relayout_new ();
  if (slices.data)
    return plan_slices (layer, whole, slices);
  if (layer->layer.shape.dims[1] > 1 || layer->layer.shape.dims[2] > 1)
    return plan_tiles (layer, tpu_flat_table (output, OUTPUT_TILES));
  for (guint i = 0; i < executions; i++)
    tpu_coral_relayout_add (layer->relayout, i * (layer->layer.padded_size / executions),
                            layer->actual_size / executions);
  return TRUE;
}

/* @whole: (out): the layer's shape, or its y, x and z if it has none */
static gboolean
read_sizes (TpuCoralLayer *layer, TpuFlatTable table, Box *whole)
{
  TpuFlatTable shape = tpu_flat_table (table, LAYER_SHAPE);
  guint64 size = tpu_flat_uint (table, LAYER_SIZE, 4, 0);
  guint64 executions = tpu_flat_uint (table, LAYER_EXECUTIONS, 4, 1);
  TpuShape *extent = &layer->layer.shape;

  *extent = (TpuShape){ 4, { 1 } };
  *whole = (Box){ .count = 1 };
  for (guint i = 0; i < 3; i++) {
    extent->dims[i + 1] = (gint32) tpu_flat_uint (table, LAYER_Y + i, 4, 0);
    if (!add_dimension (whole, 0, extent->dims[i + 1]))
      return FALSE;
  }
  if (shape.data && !read_box (shape, whole))
    return FALSE;
  if (shape.data && whole->rank > 1)
    extent->dims[0] = whole->extent[0];
  if (executions == 0 || size * executions > TPU_CORAL_MAX_BUFFER ||
      (guint64) whole->count * layer->element_size > size)
    return FALSE;

  layer->layer.execution_count = executions;
  layer->layer.padded_size = size * executions;
  layer->actual_size = whole->count * layer->element_size * executions;
  return TRUE;
}

gboolean
tpu_coral_layer_read (TpuCoralLayer *layer, TpuFlatTable table, gboolean is_output, gint64 *pieces,
                      GError **error)
{
  g_autofree gchar *name = g_utf8_make_valid (tpu_flat_string (table, LAYER_NAME), -1);
  TpuFlatTable numerics = tpu_flat_table (table, LAYER_NUMERICS);
  TpuFlatTable output = tpu_flat_table (table, LAYER_OUTPUT);
  guint type = tpu_flat_uint (table, LAYER_TYPE, 2, 0);
  const gchar *flaw = NULL;
  Box whole;

  if (type >= G_N_ELEMENTS (types) || !types[type].name) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL, "its layer '%s' has the unknown type %u", name,
                 type);
    return FALSE;
  }
  layer->layer = (TpuLayer){
    .name = g_intern_string (name),
    .type = types[type].type,
    .device_type = types[type].name,
    .scale = tpu_flat_float (numerics, NUMERICS_SCALE, 0),
    .zero_point = (gint32) tpu_flat_uint (numerics, NUMERICS_ZERO_POINT, 4, 0),
    .cache_on_dram = tpu_flat_uint (table, LAYER_CACHE_ON_DRAM, 1, 0) != 0,
  };
  layer->element_size = types[type].size;
  layer->flip = types[type].is_flipped ? types[type].size : 0;

  if (!read_sizes (layer, table, &whole))
    flaw = "impossible sizes";
  else if (!isfinite (layer->layer.scale))
    flaw = "an impossible scale";
  else if (is_output && !afford_pieces (layer, &whole, output, pieces))
    flaw = "a layout of too many pieces";
  else if (is_output && !plan_relayout (layer, &whole, output))
    flaw = "a layout that does not fit it";
  if (flaw)
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL, "its layer '%s' has %s", name, flaw);
  return !flaw;
}

void
tpu_coral_layer_clear (TpuCoralLayer *layer)
{
  g_clear_pointer (&layer->relayout, tpu_coral_relayout_free);
}

const guint8 *
tpu_coral_layer_pack (const TpuCoralLayer *layer, const guint8 *data, gsize size, guint8 *staging)
{
  guint executions = layer->layer.execution_count;
  gsize padded = layer->layer.padded_size;

  if (size == padded && layer->flip == 0)
    return data;
  for (guint i = 0; i < executions; i++)
    tpu_coral_copy (staging + i * (padded / executions), data + i * (size / executions),
                    layer->actual_size / executions, layer->flip);
  return staging;
}
