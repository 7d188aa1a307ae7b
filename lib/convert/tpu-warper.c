/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-warper.h"

#include "tpu-sampler.h"

#include <math.h>
#include <string.h>

#define POSITION_ONE (1 << TPU_POSITION_BITS)
/* The CPU does not foresee a slanted walk, so the kernels ask for what is this many lines on. */
#define LINES_AHEAD 8.0
/* The area filter averages at most this many samples each way. */
#define MOST_TAPS 8
/* A row's value for a sample of 0, and what a sample of 1 adds. */
#define ROW_ZERO (-32768)
#define ROW_UNIT 256

/* A group of components, and how its samples lie under the frame's pixels. */
typedef struct {
  TpuSampler sampler;
  const guint8 *components;
  gdouble scale_x, shift_x, scale_y, shift_y;
  TpuPosition step; /* from an output pixel to the next */
} Plane;

struct _TpuWarper {
  const TpuKernels *kernels;
  TpuSampleFunc sample;
  TpuScratch memory;

  TpuWarp warp;
  TpuRect target;
  Plane planes[3];
  guint n_planes, n_components, n_blocks;
  guint taps_across, taps_down;
  gint16 black[3];
  gint16 *rows[3];
  gint32 *sums[3];
};

TpuWarper *
tpu_warper_new (const TpuKernels *kernels, TpuCpuFlags cpu)
{
  TpuWarper *warper = g_new0 (TpuWarper, 1);

  warper->kernels = kernels;
  warper->sample = tpu_sample_c;
#ifdef HAVE_AVX2
  if (cpu & TPU_CPU_AVX2)
    warper->sample = tpu_sample_avx2;
#endif
#ifdef HAVE_NEON
  if (cpu & TPU_CPU_NEON)
    warper->sample = tpu_sample_neon;
#endif
  return warper;
}

void
tpu_warper_free (TpuWarper *warper)
{
  tpu_scratch_clear (&warper->memory);
  g_free (warper);
}

static void
make_shuffles (TpuSampler *sampler)
{
  const guint size = tpu_sample_type_size (sampler->type);
  const guint low_byte = tpu_sample_type_get_recipe (sampler->type).low_byte;

  sampler->is_paired =
      sampler->step + sampler->deltas[sampler->n_components - 1] + size <= TPU_SAMPLER_WORD;
  memset (sampler->shuffles, 0x80, sizeof sampler->shuffles);
  for (guint c = 0; c < sampler->n_components; c++) {
    for (guint side = 0; side < 2; side++) {
      const guint byte = sampler->deltas[c] + side * sampler->step, from = byte % TPU_SAMPLER_WORD;
      guint8 *shuffle = sampler->shuffles[c][byte / TPU_SAMPLER_WORD];

      for (guint word = 0; word < sizeof sampler->shuffles[0][0]; word += TPU_SAMPLER_WORD) {
        /* A sample of one byte becomes the high one. */
        shuffle[word + 2 * side + 1] = word + from + (size == 2 ? 1 - low_byte : 0);
        if (size == 2)
          shuffle[word + 2 * side] = word + from + low_byte;
      }
    }
  }
}

static TpuPosition
get_position (const TpuSampleGroup *group, guint x, guint y)
{
  return (TpuPosition){ (gint64) (x >> group->half_x) * POSITION_ONE,
                        (gint64) (y >> group->half_y) * POSITION_ONE };
}

static void
start_plane (Plane *plane, const TpuImage *image, const TpuSampleGroup *group, const TpuWarp *warp)
{
  const TpuRect *bounds = &warp->bounds;
  TpuSampler *sampler = &plane->sampler;

  *sampler = (TpuSampler){
    .samples = image->planes[group->plane] + group->offsets[0],
    .stride = image->strides[group->plane],
    .step = group->step,
    .n_components = group->n_components,
    .type = tpu_pixel_layout_get (image->format)->sample_type,
    .first = get_position (group, bounds->x, bounds->y),
    .last = get_position (group, bounds->x + bounds->width - 1, bounds->y + bounds->height - 1),
  };
  for (guint c = 0; c < group->n_components; c++)
    sampler->deltas[c] = group->offsets[c] - group->offsets[0];
  make_shuffles (sampler);
  /* What is loaded reaches up to three samples on, and the kernels count bytes in 32 bits. */
  if (ABS ((gint64) sampler->stride) * (image->height + 1) < G_MAXINT32)
    sampler->end = (TpuPosition){ sampler->last.x - (gint64) 2 * POSITION_ONE, sampler->last.y };

  plane->components = group->components;
  plane->scale_x = group->half_x ? 0.5 : 1;
  plane->scale_y = group->half_y ? 0.5 : 1;
  plane->shift_x = group->half_x && image->cosited_x ? -0.25 : -0.5;
  plane->shift_y = group->half_y && image->cosited_y ? -0.25 : -0.5;
  plane->step = (TpuPosition){ llrint (warp->xx * plane->scale_x * POSITION_ONE),
                               llrint (warp->yx * plane->scale_y * POSITION_ONE) };
  sampler->ahead = lrint (LINES_AHEAD * warp->xy * plane->scale_x) * sampler->step +
                   lrint (LINES_AHEAD * warp->yy * plane->scale_y) * sampler->stride;
}

/* Returns: how many samples the area filter takes along a step of @x and @y pixels */
static guint
count_taps (const TpuConvertSpec *spec, gdouble x, gdouble y)
{
  return spec->filter == TPU_FILTER_AREA ? CLAMP (ceil (sqrt (x * x + y * y) - 0.25), 1, MOST_TAPS)
                                         : 1;
}

void
tpu_warper_start (TpuWarper *warper, const TpuImage *image, const TpuConvertSpec *spec,
                  const TpuWarp *warp, const TpuRect *target)
{
  const TpuPixelLayout *layout = tpu_pixel_layout_get (image->format);
  const gsize length = (gsize) tpu_count_blocks (target->width) * TPU_BLOCK;
  gint32 *sums =
      tpu_scratch_reserve (&warper->memory, 3 * length * (sizeof (gint32) + sizeof (gint16)));

  warper->warp = *warp;
  warper->target = *target;
  warper->n_blocks = length / TPU_BLOCK;
  warper->n_planes = spec->channels == 1 ? 1 : layout->n_groups; /* grey needs no chroma */
  warper->n_components = 0;
  warper->taps_across = count_taps (spec, warp->xx, warp->yx);
  warper->taps_down = count_taps (spec, warp->xy, warp->yy);
  for (guint i = 0; i < warper->n_planes; i++) {
    start_plane (&warper->planes[i], image, &layout->groups[i], warp);
    warper->n_components += layout->groups[i].n_components;
  }
  memset (sums, 0, 3 * length * sizeof (gint32));
  for (guint c = 0; c < 3; c++) {
    const gboolean is_chroma = layout->model == TPU_COLOUR_YUV && c > 0;

    warper->sums[c] = sums + c * length;
    warper->rows[c] = (gint16 *) (sums + 3 * length) + c * length;
    warper->black[c] = ROW_ZERO + ROW_UNIT * (is_chroma ? 128 : image->full_range ? 0 : 16);
  }
}

/* Returns: where (@x, @y) of the target lies in the frame, along the axis with the given row of the
 * warp. Each product is a statement of its own, so that no compiler fuses it on one CPU only. */
static gdouble
locate (const TpuWarper *warper, gdouble x, gdouble y, gdouble per_x, gdouble per_y, gdouble shift)
{
  const gdouble across = per_x * (warper->target.x + x), down = per_y * (warper->target.y + y);

  return across + down + shift;
}

static gboolean
is_inside (const TpuSampler *sampler, TpuPosition at)
{
  return at.x >= sampler->first.x && at.x < sampler->end.x && at.y >= sampler->first.y &&
         at.y < sampler->end.y;
}

/* The fast kernel takes the middle of a line, and plain C any ends that come near the edge. */
static void
sample_plane (const TpuWarper *warper, const Plane *plane, gint16 *const *rows, TpuPosition start)
{
  const TpuSampler *sampler = &plane->sampler;
  const guint length = warper->n_blocks * TPU_BLOCK;
  guint first = 0, end = length;

  while (first < end && !is_inside (sampler, tpu_position_advance (start, plane->step, first)))
    first += TPU_HALF_BLOCK;
  while (first < end && !is_inside (sampler, tpu_position_advance (start, plane->step, end - 1)))
    end -= TPU_HALF_BLOCK;
  if (first > 0)
    tpu_sample_c (rows, sampler, start, plane->step, 0, first);
  warper->sample (rows, sampler, start, plane->step, first, end);
  if (end < length)
    tpu_sample_c (rows, sampler, start, plane->step, end, length);
}

/* Fills the rows with the line whose first pixel is taken at (@x, @y) of the target. */
static void
sample_line (TpuWarper *warper, gdouble x, gdouble y)
{
  const TpuWarp *warp = &warper->warp;
  const gdouble frame_x = locate (warper, x, y, warp->xx, warp->xy, warp->x0);
  const gdouble frame_y = locate (warper, x, y, warp->yx, warp->yy, warp->y0);

  for (const Plane *plane = warper->planes; plane < warper->planes + warper->n_planes; plane++) {
    const TpuPosition start = {
      llrint ((frame_x * plane->scale_x + plane->shift_x) * POSITION_ONE),
      llrint ((frame_y * plane->scale_y + plane->shift_y) * POSITION_ONE),
    };
    gint16 *rows[3];

    for (guint c = 0; c < plane->sampler.n_components; c++)
      rows[c] = warper->rows[plane->components[c]];
    sample_plane (warper, plane, rows, start);
  }
}

/* Fills the rows with the mean of lines that are spread evenly over each pixel of row @y. */
static void
average_lines (TpuWarper *warper, guint y)
{
  const guint count = warper->taps_across * warper->taps_down;

  for (guint i = 0; i < count; i++) {
    const gint16 weights[2] = { TPU_WEIGHT_ONE * (i + 1) / count - TPU_WEIGHT_ONE * i / count, 0 };
    const guint column = i % warper->taps_across, row = i / warper->taps_across;

    sample_line (warper, (column + 0.5) / warper->taps_across, y + (row + 0.5) / warper->taps_down);
    for (guint c = 0; c < warper->n_components; c++)
      warper->kernels->accumulate (warper->sums[c],
                                   (const gint16 *[]){ warper->rows[c], warper->rows[c] }, weights,
                                   warper->n_blocks);
  }
  for (guint c = 0; c < warper->n_components; c++)
    warper->kernels->drain (warper->rows[c], warper->sums[c], warper->n_blocks);
}

/* Narrows @span to the pixels i for which @start + i * @step is within @size from @origin. */
static void
narrow (gdouble span[2], gdouble start, gdouble step, guint origin, guint size)
{
  const gdouble to_low = origin - start, to_high = to_low + size;

  if (step != 0) {
    span[0] = MAX (span[0], (step > 0 ? to_low : to_high) / step);
    span[1] = MIN (span[1], (step > 0 ? to_high : to_low) / step);
  } else if (to_low > 0 || to_high < 0) {
    span[1] = 0;
  }
}

static void
blacken_outside (TpuWarper *warper, guint y)
{
  const TpuWarp *warp = &warper->warp;
  const guint width = warper->target.width;
  gdouble span[2] = { 0, width };
  guint first, end;

  narrow (span, locate (warper, 0.5, y + 0.5, warp->xx, warp->xy, warp->x0), warp->xx,
          warp->bounds.x, warp->bounds.width);
  narrow (span, locate (warper, 0.5, y + 0.5, warp->yx, warp->yy, warp->y0), warp->yx,
          warp->bounds.y, warp->bounds.height);
  first = ceil (MIN (span[0], width));
  end = ceil (MAX (span[1], 0));
  for (guint c = 0; c < warper->n_components; c++) {
    for (guint i = 0; i < first; i++)
      warper->rows[c][i] = warper->black[c];
    for (guint i = end; i < width; i++)
      warper->rows[c][i] = warper->black[c];
  }
}

void
tpu_warper_pull (TpuWarper *warper, guint y, TpuBlend blends[3])
{
  if (warper->taps_across * warper->taps_down > 1)
    average_lines (warper, y);
  else
    sample_line (warper, 0.5, y + 0.5);
  if (!warper->warp.repeats_edge)
    blacken_outside (warper, y);
  for (guint c = 0; c < warper->n_components; c++)
    blends[c] = (TpuBlend){ { warper->rows[c], warper->rows[c] },
                            { TPU_WEIGHT_ONE / 2, TPU_WEIGHT_ONE / 2 } };
}
