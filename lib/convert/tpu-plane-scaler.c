/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-plane-scaler.h"

#include <string.h>

/* One call of a kernel for each source row. */
typedef struct {
  TpuScaleFunc scale;
  const TpuRowFilter *filter;
  guint plane; /* of the scaler's */
  guint work;  /* for each block, as tpu_prefetcher_deal() counts it */
} Pass;

typedef struct {
  guint number;
  guint8 *copy;     /* of the latest source row, or the mean of the latest span */
  guint8 *edges[2]; /* [output row % 2]: the last source row of a span that was squashed */

  /* The frame in progress */
  const guint8 *pixels;
  gssize stride;
  guint first_direct, n_direct; /* the rows that need no copy */
} Plane;

struct _TpuPlaneScaler {
  const TpuKernels *kernels;
  TpuPrefetcher *prefetcher;
  guint n_planes;
  Plane planes[2];
  guint n_components;
  guint components[3];

  /* Along a row */
  TpuRowFilter filters[2];
  guint n_passes;
  Pass passes[2];
  guint n_blocks;
  guint skipped, n_bytes; /* the part of a source row that the region covers */
  gsize spill;            /* the bytes after those that a kernel may load */

  /* Down the rows */
  TpuSpan *spans;  /* [output row] */
  gint16 *weights; /* [output row][max_taps] */
  guint max_taps;
  guint first_row, n_rows; /* of the region */
  gboolean squashes;       /* spans are averaged before they are scaled, with weights of 8 bits */

  gint16 *scaled[2][3]; /* [source row % 2][component]: the latest two, scaled */
  gint32 *sums[3];      /* for spans of more than two rows; zero between output rows */
  gint16 *summed[3];

  /* The frame in progress: the rows after those that have been dealt with */
  guint unread, unannounced;

  TpuScratch span_memory, weight_memory, copy_memory, row_memory;
};

TpuPlaneScaler *
tpu_plane_scaler_new (const TpuKernels *kernels, TpuPrefetcher *prefetcher)
{
  TpuPlaneScaler *scaler = g_new0 (TpuPlaneScaler, 1);

  scaler->kernels = kernels;
  scaler->prefetcher = prefetcher;
  return scaler;
}

void
tpu_plane_scaler_free (TpuPlaneScaler *scaler)
{
  for (guint i = 0; i < G_N_ELEMENTS (scaler->filters); i++)
    tpu_row_filter_clear (&scaler->filters[i]);
  tpu_scratch_clear (&scaler->span_memory);
  tpu_scratch_clear (&scaler->weight_memory);
  tpu_scratch_clear (&scaler->copy_memory);
  tpu_scratch_clear (&scaler->row_memory);
  g_free (scaler);
}

static void
setup_planes (TpuPlaneScaler *scaler, const TpuAxis *axes, const TpuSampleGroup *groups,
              guint n_groups, TpuSampleType sample_type)
{
  guint start = G_MAXUINT, end = 0;

  scaler->n_planes = groups[n_groups - 1].plane == groups[0].plane ? 1 : 2;
  scaler->n_components = 0;
  for (guint i = 0; i < n_groups; i++) {
    const TpuSampleGroup *group = &groups[i];
    guint last = axes[i].last * group->step + group->offsets[group->n_components - 1];

    scaler->planes[i].number = group->plane;
    start = MIN (start, axes[i].first * group->step + group->offsets[0]);
    end = MAX (end, last + tpu_sample_type_size (sample_type));
    for (guint c = 0; c < group->n_components; c++)
      scaler->components[scaler->n_components++] = group->components[c];
  }
  scaler->skipped = start;
  scaler->n_bytes = end - start;
}

static void
setup_across (TpuPlaneScaler *scaler, const TpuAxis *axes, const TpuSampleGroup *groups,
              guint n_groups, TpuSampleType sample_type)
{
  gsize reach = scaler->n_bytes;
  guint8 *memory;

  scaler->n_passes = n_groups;
  for (guint i = 0; i < n_groups / scaler->n_planes; i++) {
    TpuRowFilter *filter = &scaler->filters[i];

    tpu_row_filter_setup (filter, &axes[i], &groups[i], sample_type, scaler->skipped);
    scaler->passes[i] =
        (Pass){ scaler->kernels->choose_scale (filter), filter, 0,
                3 + filter->n_pairs * filter->n_windows * (1 + filter->n_components) };
    reach = MAX (reach, filter->reach);
  }
  /* Planar U and V are alike, and share their tables. */
  if (scaler->n_planes == 2) {
    scaler->passes[1] = scaler->passes[0];
    scaler->passes[1].plane = 1;
  }

  scaler->spill = reach - scaler->n_bytes;
  reach = (reach + TPU_CACHE_LINE - 1) / TPU_CACHE_LINE * TPU_CACHE_LINE;
  memory = tpu_scratch_reserve (&scaler->copy_memory, 3 * scaler->n_planes * reach);
  for (guint i = 0; i < scaler->n_planes; i++, memory += 3 * reach) {
    scaler->planes[i].copy = memory;
    scaler->planes[i].edges[0] = memory + reach;
    scaler->planes[i].edges[1] = memory + 2 * reach;
  }
}

static void
setup_down (TpuPlaneScaler *scaler, const TpuAxis *axis, gboolean may_squash)
{
  scaler->first_row = axis->first;
  scaler->n_rows = axis->last - axis->first + 1;
  scaler->max_taps = tpu_axis_get_max_taps (axis);
  scaler->squashes = may_squash && axis->box > 2 && scaler->max_taps <= TPU_SQUASH_ROWS;
  scaler->spans = tpu_scratch_reserve (&scaler->span_memory, axis->n_outputs * sizeof (TpuSpan));
  scaler->weights = tpu_scratch_reserve (&scaler->weight_memory,
                                         axis->n_outputs * scaler->max_taps * sizeof (gint16));
  tpu_axis_get_spans (axis, scaler->squashes ? 256 : TPU_WEIGHT_ONE, scaler->spans,
                      scaler->weights);
}

static void
setup_rows (TpuPlaneScaler *scaler, guint width)
{
  gsize length = tpu_count_blocks (width) * TPU_BLOCK;
  gsize size = length * (3 * sizeof (gint16) + sizeof (gint32));
  guint8 *memory = tpu_scratch_reserve (&scaler->row_memory, scaler->n_components * size);

  scaler->n_blocks = tpu_count_blocks (width);
  for (guint c = 0; c < scaler->n_components; c++) {
    gint16 *rows = (gpointer) (memory + c * size);

    scaler->scaled[0][c] = rows;
    scaler->scaled[1][c] = rows + length;
    scaler->summed[c] = rows + 2 * length;
    scaler->sums[c] = memset (rows + 3 * length, 0, length * sizeof (gint32));
  }
}

void
tpu_plane_scaler_setup (TpuPlaneScaler *scaler, const TpuImage *image, const TpuSampleGroup *groups,
                        guint n_groups, const TpuPlacement *placement, gboolean area)
{
  const TpuRect *source = &placement->source, *target = &placement->target;
  TpuSampleType sample_type = tpu_pixel_layout_get (image->format)->sample_type;
  TpuAxis down = tpu_axis_make (source->y, source->height, target->height, groups[0].half_y,
                                image->cosited_y, area);
  TpuAxis across[G_N_ELEMENTS (scaler->filters)] = { 0 };

  for (guint i = 0; i < n_groups; i++) {
    across[i] = tpu_axis_make (source->x, source->width, target->width, groups[i].half_x,
                               image->cosited_x, area);
  }
  setup_planes (scaler, across, groups, n_groups, sample_type);
  setup_across (scaler, across, groups, n_groups, sample_type);
  /* By the region's pixels, not its bytes, so that RGB and RGBx give the same tensor. */
  setup_down (scaler, &down, sample_type == TPU_SAMPLE_8 && source->width >= 2 * TPU_SQUASH_BLOCK);
  setup_rows (scaler, target->width);
}

void
tpu_plane_scaler_start (TpuPlaneScaler *scaler, const TpuImage *image)
{
  for (Plane *plane = scaler->planes; plane < scaler->planes + scaler->n_planes; plane++) {
    plane->pixels = image->planes[plane->number] + scaler->skipped;
    plane->stride = image->strides[plane->number];
    plane->first_direct = plane->n_direct = 0;
    if (image->cached && plane->stride != 0) {
      /* From the last rows in memory, a load could spill past the plane's end. */
      gsize pitch = ABS (plane->stride),
            n_unsafe = MIN ((scaler->spill + pitch - 1) / pitch, scaler->n_rows);

      plane->first_direct = scaler->first_row + (plane->stride < 0 ? n_unsafe : 0);
      plane->n_direct = scaler->n_rows - n_unsafe;
    }
  }
  scaler->unread = scaler->unannounced = 0;
}

static inline const guint8 *
get_row (const Plane *plane, guint row)
{
  return plane->pixels + (gssize) row * plane->stride;
}

void
tpu_plane_scaler_announce (TpuPlaneScaler *scaler, guint y)
{
  guint first = MAX (scaler->unannounced, scaler->spans[y].first);
  guint end = scaler->spans[y].first + scaler->spans[y].count;

  for (const Plane *plane = scaler->planes;
       first < end && plane < scaler->planes + scaler->n_planes; plane++) {
    /* Rows with little between them are one range. */
    guint run = (gsize) (plane->stride - scaler->n_bytes) <= scaler->n_bytes / 8 ? end - first : 1;

    for (guint row = first; row < end; row += run)
      tpu_prefetcher_add (scaler->prefetcher, get_row (plane, row),
                          (run - 1) * plane->stride + scaler->n_bytes);
  }
  scaler->unannounced = end;
}

static inline void
scale_row (TpuPlaneScaler *scaler, gint16 *const *rows, const guint8 *const sources[2])
{
  for (const Pass *pass = scaler->passes; pass < scaler->passes + scaler->n_passes; pass++) {
    pass->scale (rows, sources[pass->plane], pass->filter,
                 tpu_prefetcher_deal (scaler->prefetcher, scaler->n_blocks, pass->work));
    rows += pass->filter->n_components;
  }
}

/* Scales those of the rows from @first to @last that have not been. */
static inline void
read_rows (TpuPlaneScaler *scaler, guint first, guint last)
{
  for (guint row = MAX (first, scaler->unread); row <= last; row++) {
    const guint8 *sources[2] = { NULL };

    for (guint i = 0; i < scaler->n_planes; i++) {
      const Plane *plane = &scaler->planes[i];

      sources[i] = get_row (plane, row);
      if (row - plane->first_direct >= plane->n_direct)
        sources[i] = memcpy (plane->copy, sources[i], scaler->n_bytes);
    }
    scale_row (scaler, scaler->scaled[row % 2], sources);
    scaler->unread = row + 1;
  }
}

/* Averages the rows first, so that only one has to be scaled. */
static void
squash_span (TpuPlaneScaler *scaler, guint y, TpuSpan span, const gint16 *weights)
{
  TpuStack stack;

  /* An odd count is made up with a row that has no weight, and is in the cache. */
  stack.n_rows = span.count + span.count % 2;
  for (Plane *plane = scaler->planes; plane < scaler->planes + scaler->n_planes; plane++) {
    stack.rows[0] = plane->edges[1 - y % 2];
    stack.weights[0] = 0;
    for (guint tap = 0, i = span.count % 2; tap < span.count; tap++, i++) {
      guint row = span.first + tap;

      stack.rows[i] = row < scaler->unread ? plane->edges[1 - y % 2] : get_row (plane, row);
      stack.weights[i] = weights[tap];
    }
    scaler->kernels->squash (
        plane->copy, plane->edges[y % 2], &stack, scaler->n_bytes,
        tpu_prefetcher_deal (scaler->prefetcher,
                             scaler->n_bytes / TPU_SQUASH_BLOCK * (stack.n_rows / 2), 9));
  }
  scaler->unread = span.first + span.count;
  scale_row (scaler, scaler->summed,
             (const guint8 *[]){ scaler->planes[0].copy, scaler->planes[1].copy });
}

static TpuBlend
blend_of_one (const gint16 *row)
{
  return (TpuBlend){ { row, row }, { TPU_WEIGHT_ONE / 2, TPU_WEIGHT_ONE / 2 } };
}

static void
sum_span (TpuPlaneScaler *scaler, TpuSpan span, const gint16 *weights)
{
  for (guint tap = 0; tap < span.count; tap += 2) {
    gboolean alone = tap + 1 == span.count;
    guint top = span.first + tap, bottom = alone ? top : top + 1;
    const gint16 pair[2] = { weights[tap], alone ? 0 : weights[tap + 1] };

    read_rows (scaler, top, bottom);
    for (guint c = 0; c < scaler->n_components; c++) {
      const gint16 *rows[2] = { scaler->scaled[top % 2][c], scaler->scaled[bottom % 2][c] };

      scaler->kernels->accumulate (scaler->sums[c], rows, pair, scaler->n_blocks);
    }
  }
  for (guint c = 0; c < scaler->n_components; c++)
    scaler->kernels->drain (scaler->summed[c], scaler->sums[c], scaler->n_blocks);
}

void
tpu_plane_scaler_pull (TpuPlaneScaler *scaler, guint y, TpuBlend blends[3])
{
  TpuSpan span = scaler->spans[y];
  const gint16 *weights = scaler->weights + y * scaler->max_taps;
  gint16 *const *rows = scaler->summed;

  if (!scaler->squashes && span.count <= 2) {
    read_rows (scaler, span.first, span.first + span.count - 1);
    rows = scaler->scaled[span.first % 2];
  } else if (scaler->squashes) {
    squash_span (scaler, y, span, weights);
  } else {
    sum_span (scaler, span, weights);
  }

  for (guint c = 0; c < scaler->n_components; c++) {
    const gint16 *bottom = scaler->scaled[(span.first + 1) % 2][c];
    TpuBlend *blend = &blends[scaler->components[c]];

    if (!scaler->squashes && span.count == 2)
      *blend = (TpuBlend){ { rows[c], bottom }, { weights[0], weights[1] } };
    else
      *blend = blend_of_one (rows[c]);
  }
}
