/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "convert.h"

#include "convert/tpu-axis.h"
#include "convert/tpu-pixel-layout.h"
#include "convert/tpu-prefetcher.h"

#include <string.h>

typedef struct {
  guint output; /* the first row of the target to need it */
  guint plane, row, size;
} Read;

static GArray *
list_reads (const Task *task, const TpuPlacement *placement)
{
  const TpuPixelLayout *layout = tpu_pixel_layout_get (task->image.format);
  GArray *reads = g_array_new (FALSE, FALSE, sizeof (Read));
  guint height = placement->target.height, next[3] = { 0 };

  for (guint y = 0; y < height; y++) {
    for (guint i = 0; i < layout->n_groups; i++) {
      const TpuSampleGroup *group = &layout->groups[i];
      TpuAxis axis = tpu_axis_make (0, placement->source.height, height, group->half_y,
                                    task->image.cosited_y, task->spec.filter == TPU_FILTER_AREA);
      g_autofree gint16 *weights = g_new (gint16, tpu_axis_get_max_taps (&axis));
      TpuSpan span = tpu_axis_get_span (&axis, y, 16384, weights);
      Read read = { y, group->plane, MAX (span.first, next[group->plane]),
                    (placement->source.width >> group->half_x) * group->step };

      for (; read.row < span.first + span.count; read.row++)
        g_array_append_val (reads, read);
      next[group->plane] = read.row;
    }
  }
  return reads;
}

static gpointer
prepare (const Task *task)
{
  GPtrArray *lists = g_ptr_array_new_with_free_func ((GDestroyNotify) g_array_unref);

  for (guint i = 0; i < task->n_regions; i++)
    g_ptr_array_add (lists, list_reads (task, &task->placements[i]));
  return lists;
}

/* Memory moves in cache lines, so one byte of each is as much traffic as all of them. */
static guint8
read_row (const guint8 *row, gsize size, const guint8 *later)
{
  guint8 bits = row[size - 1];

  for (gsize i = 0; i < size; i += TPU_CACHE_LINE) {
    __builtin_prefetch (later + i);
    bits ^= row[i];
  }
  return bits;
}

static const guint8 *
find_row (const TpuImage *image, const GArray *reads, guint index)
{
  const Read *read = &g_array_index (reads, Read, MIN (index, reads->len - 1));

  return image->planes[read->plane] + read->row * image->strides[read->plane];
}

static void
move (gpointer state, const Task *task, guint region, gpointer tensor, guint rows_ahead)
{
  const GArray *reads = g_ptr_array_index ((GPtrArray *) state, region);
  const TpuConvertSpec *spec = &task->spec;
  const TpuRect *target = &task->placements[region].target;
  const TpuImage crop = task_crop (task, region);
  guint n_planes = spec->planar ? 3 : 1, next = 0;
  gsize row_size = spec->width * 3 / n_planes * tpu_data_type_size (spec->type);
  guint8 bits = 0;

  task_write_bars (task, tensor);
  for (guint y = 0; y < target->height; y++) {
    for (; next < reads->len && g_array_index (reads, Read, next).output == y; next++)
      bits ^= read_row (find_row (&crop, reads, next), g_array_index (reads, Read, next).size,
                        find_row (&crop, reads, next + rows_ahead));
    for (guint plane = 0; plane < n_planes; plane++)
      memset ((guint8 *) tensor + (plane * spec->height + target->y + y) * row_size, bits,
              row_size);
  }
}

static void
run (gpointer state, const Task *task, guint region, gpointer tensor)
{
  move (state, task, region, tensor, 0);
}

static void
run_ahead (gpointer state, const Task *task, guint region, gpointer tensor)
{
  move (state, task, region, tensor, 4);
}

const Order floor_orders[] = {
  { "read the rows needed, fill the tensor", prepare, run, (GDestroyNotify) g_ptr_array_unref },
  { "prefetch the rows needed, fill the tensor", prepare, run_ahead,
    (GDestroyNotify) g_ptr_array_unref },
  { NULL },
};
