/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The planes are scaled before colour is converted, so only the tensor's pixels go through the
 * matrix, and nothing of the frame's size is allocated. Each row of the target takes four steps:
 *
 *   squash             averages the source rows, where `area` does that first
 *   scale              scales a row across, and separates its components
 *   accumulate, drain  sum the scaled rows, if `area` spans more than two that were not averaged
 *   emit               blends two rows, converts colour, normalises, quantises and writes
 *
 * A warp replaces the first three with `sample`, which takes bilinear samples along a slanted line.
 *
 * Horizontal weights have 8 bits when the samples do and the filter has at most 8 taps. Rows are
 * squashed where `area` spans more than 2 and up to 31 rows of 8-bit samples, in a region at least
 * 128 pixels wide. That uses 8-bit weights too, and rounds the mean to a whole sample. All other
 * weights have 14 bits. Pixels come out in steps of 1/64, so full-range RGB and 8-bit grey at their
 * own size are exact, and a flat picture stays flat.
 *
 * With s source pixels for each target pixel, target pixel i is centred on the source position
 * (i + 0.5) s - 0.5, and the region's edge repeats beyond it. Subsampled chroma is scaled straight
 * from its own grid. Colours are clipped to 0..255, but not rounded. docs/conversion.md has the
 * formulas for placement and normalisation. */

#include "tpu-convert-private.h"

#include "tpu-coefficients.h"
#include "tpu-convert-rows.h"
#include "tpu-plane-scaler.h"
#include "tpu-warper.h"

#include <string.h>

/* For each block, as tpu_prefetcher_deal() counts it. */
#define EMIT_WORK 20

/* All that the scalers' tables depend on. Without padding, so that two compare with memcmp(). */
typedef struct {
  TpuPixelFormat format;
  gboolean cosited_x, cosited_y;
  gboolean area;
  guint n_groups;
  TpuPlacement placement;
} Geometry;

/* A tensor as planes of rows. An interleaved one has a single plane. */
typedef struct {
  guint n_planes;
  gsize pixel_size, row_size, plane_size;
} TensorLayout;

struct _TpuConverter {
  TpuKernels kernels;
  TpuPrefetcher prefetcher;
  Geometry geometry;
  TpuPlaneScaler *scalers[2];
  guint n_scalers;
  TpuWarper *warper;
  TpuScratch bar_memory;
};

TpuConverter *
tpu_converter_new_for_cpu (TpuCpuFlags cpu)
{
  TpuConverter *converter = g_new0 (TpuConverter, 1);

  tpu_kernels_init (&converter->kernels, cpu);
  for (guint i = 0; i < G_N_ELEMENTS (converter->scalers); i++)
    converter->scalers[i] = tpu_plane_scaler_new (&converter->kernels, &converter->prefetcher);
  converter->warper = tpu_warper_new (&converter->kernels, cpu);
  return converter;
}

TpuConverter *
tpu_converter_new (void)
{
  return tpu_converter_new_for_cpu (tpu_cpu_get_flags ());
}

void
tpu_converter_free (TpuConverter *converter)
{
  for (guint i = 0; i < G_N_ELEMENTS (converter->scalers); i++)
    tpu_plane_scaler_free (converter->scalers[i]);
  tpu_warper_free (converter->warper);
  tpu_scratch_clear (&converter->bar_memory);
  g_free (converter);
}

static gboolean
rect_is_within (const TpuRect *rect, guint width, guint height)
{
  return rect->width > 0 && rect->x < width && rect->width <= width - rect->x && rect->height > 0 &&
         rect->y < height && rect->height <= height - rect->y;
}

static gboolean
can_convert (const TpuConverter *converter, const TpuImage *image, const TpuConvertSpec *spec,
             const TpuPlacement *placement)
{
  return (spec->channels == 1 || spec->channels == 3) &&
         converter->kernels.choose_emit (&(TpuOutput){ .type = spec->type }) &&
         rect_is_within (&placement->source, image->width, image->height) &&
         rect_is_within (&placement->target, spec->width, spec->height);
}

static TensorLayout
get_tensor_layout (const TpuConvertSpec *spec)
{
  TensorLayout layout = { .n_planes = spec->planar ? spec->channels : 1 };

  layout.pixel_size = spec->channels / layout.n_planes * tpu_data_type_size (spec->type);
  layout.row_size = layout.pixel_size * spec->width;
  layout.plane_size = layout.row_size * spec->height;
  return layout;
}

static void
start_scalers (TpuConverter *converter, const TpuImage *image, const TpuConvertSpec *spec,
               const TpuPlacement *placement)
{
  const TpuPixelLayout *layout = tpu_pixel_layout_get (image->format);
  const Geometry geometry = {
    .format = image->format,
    .cosited_x = image->cosited_x,
    .cosited_y = image->cosited_y,
    .area = spec->filter == TPU_FILTER_AREA,
    .n_groups = spec->channels == 1 ? 1 : layout->n_groups, /* grey needs no chroma */
    .placement = *placement,
  };

  if (memcmp (&geometry, &converter->geometry, sizeof geometry) != 0) {
    /* Packed YUV has one plane. Otherwise luma has one scaler, and all of chroma the other. */
    guint n_first = geometry.n_groups > 1 && layout->groups[1].plane == 0 ? 2 : 1;

    converter->geometry = geometry;
    converter->n_scalers = geometry.n_groups > n_first ? 2 : 1;
    for (guint i = 0; i < converter->n_scalers; i++) {
      tpu_plane_scaler_setup (converter->scalers[i], image, layout->groups + i * n_first,
                              i == 0 ? n_first : geometry.n_groups - n_first, placement,
                              geometry.area);
    }
  }
  for (guint i = 0; i < converter->n_scalers; i++)
    tpu_plane_scaler_start (converter->scalers[i], image);
}

/* Kernels write whole blocks, so the last few pixels of a row are made in a buffer. */
static void
emit_rest (TpuEmitFunc emit, const TpuBlend inputs[3], const TpuOutput *whole,
           const TensorLayout *layout, guint8 *row, guint n_pixels)
{
  gfloat buffer[3 * TPU_BLOCK];
  gsize x = whole->n_blocks * TPU_BLOCK;
  TpuOutput output = *whole;
  TpuBlend rest[3];

  output.n_blocks = 1;
  output.plane_size = whole->plane_size ? sizeof buffer / 3 : 0;
  for (guint k = 0; k < 3; k++) {
    rest[k] = inputs[k];
    rest[k].rows[0] += x;
    rest[k].rows[1] += x;
  }
  emit ((guint8 *) buffer, rest, &output, tpu_fetch_nothing ());
  for (guint plane = 0; plane < layout->n_planes; plane++) {
    memcpy (row + plane * layout->plane_size + x * layout->pixel_size, buffer + plane * TPU_BLOCK,
            n_pixels * layout->pixel_size);
  }
}

void
tpu_converter_write_rows (TpuConverter *converter, const TpuImage *image,
                          const TpuConvertSpec *spec, const TpuPlacement *placement,
                          const TpuTargetRows *rows)
{
  TpuPrefetcher *prefetcher = &converter->prefetcher;
  const TpuRect *target = &placement->target;
  TensorLayout layout = get_tensor_layout (spec);
  TpuOutput output = tpu_output_make (image, spec);
  TpuEmitFunc emit = converter->kernels.choose_emit (&output);
  const guint *components = output.matrix.components;
  guint8 *row = rows->data;

  g_return_if_fail (can_convert (converter, image, spec, placement));

  layout.plane_size = rows->plane_size;
  output.plane_size = output.plane_size ? rows->plane_size : 0;
  output.n_blocks = target->width / TPU_BLOCK;
  if (rows->first == 0)
    start_scalers (converter, image, spec, placement);

  for (guint y = rows->first; y < rows->first + rows->count; y++, row += rows->row_size) {
    TpuBlend blends[3], inputs[3];

    tpu_prefetcher_turn (prefetcher);

    for (guint i = 0; y + 1 < target->height && i < converter->n_scalers; i++)
      tpu_plane_scaler_announce (converter->scalers[i], y + 1);
    for (guint i = 0; i < converter->n_scalers; i++)
      tpu_plane_scaler_pull (converter->scalers[i], y, blends);
    for (guint k = 0; k < 3; k++)
      inputs[k] = blends[components[k]];
    emit (row, inputs, &output, tpu_prefetcher_deal (prefetcher, output.n_blocks, EMIT_WORK));
    if (target->width % TPU_BLOCK)
      emit_rest (emit, inputs, &output, &layout, row, target->width % TPU_BLOCK);
  }
}

/* Returns: (transfer none): a row of the bars' grey for each plane, @stride bytes apart */
static const guint8 *
make_bar (TpuConverter *converter, const TpuImage *image, const TpuConvertSpec *spec, gsize *stride)
{
  const TensorLayout layout = get_tensor_layout (spec);
  TpuOutput output = tpu_output_make (image, spec);
  TpuEmitFunc emit = converter->kernels.choose_emit (&output);
  gsize length = tpu_count_blocks (spec->width) * TPU_BLOCK;
  guint8 *memory = tpu_scratch_reserve (
      &converter->bar_memory, length * (sizeof (gint16) + layout.n_planes * layout.pixel_size));
  const gint16 *any = (gpointer) memory;
  const TpuBlend input = { { any, any }, { TPU_WEIGHT_ONE / 2, TPU_WEIGHT_ONE / 2 } };
  guint8 *bar = memory + length * sizeof (gint16);

  *stride = length * layout.pixel_size;
  output.n_blocks = length / TPU_BLOCK;
  output.plane_size = output.plane_size ? *stride : 0;
  /* Without gains, any samples give the offset. */
  memset (output.matrix.gains, 0, sizeof output.matrix.gains);
  output.matrix.offset = MIN (spec->pad, 255) * TPU_LEVEL_ONE;
  emit (bar, (const TpuBlend[]){ input, input, input }, &output, tpu_fetch_nothing ());
  return bar;
}

void
tpu_converter_write_bars (TpuConverter *converter, const TpuImage *image,
                          const TpuConvertSpec *spec, const TpuRect *target, gpointer tensor)
{
  const TensorLayout layout = get_tensor_layout (spec);
  gsize left = target->x * layout.pixel_size;
  gsize right = left + target->width * layout.pixel_size, stride;
  guint8 *row = tensor;
  const guint8 *bar;

  if (target->width == spec->width && target->height == spec->height)
    return;
  bar = make_bar (converter, image, spec, &stride);
  for (guint plane = 0; plane < layout.n_planes; plane++, bar += stride) {
    for (guint y = 0; y < spec->height; y++, row += layout.row_size) {
      if (y < target->y || y >= target->y + target->height) {
        memcpy (row, bar, layout.row_size);
      } else if (target->width < spec->width) {
        memcpy (row, bar, left);
        memcpy (row + right, bar, layout.row_size - right);
      }
    }
  }
}

void
tpu_converter_run (TpuConverter *converter, const TpuImage *image, const TpuConvertSpec *spec,
                   const TpuPlacement *placement, gpointer tensor)
{
  g_return_if_fail (can_convert (converter, image, spec, placement));

  tpu_converter_write_bars (converter, image, spec, &placement->target, tensor);
  tpu_converter_run_keeping_bars (converter, image, spec, placement, tensor);
}

void
tpu_converter_run_keeping_bars (TpuConverter *converter, const TpuImage *image,
                                const TpuConvertSpec *spec, const TpuPlacement *placement,
                                gpointer tensor)
{
  const TensorLayout layout = get_tensor_layout (spec);
  const TpuRect *target = &placement->target;
  guint8 *first = (guint8 *) tensor + target->y * layout.row_size + target->x * layout.pixel_size;

  tpu_converter_write_rows (
      converter, image, spec, placement,
      &(TpuTargetRows){ first, layout.row_size, layout.plane_size, 0, target->height });
}

void
tpu_converter_warp (TpuConverter *converter, const TpuImage *image, const TpuConvertSpec *spec,
                    const TpuWarp *warp, const TpuRect *target, gpointer tensor)
{
  const TensorLayout layout = get_tensor_layout (spec);
  TpuOutput output = tpu_output_make (image, spec);
  TpuEmitFunc emit = converter->kernels.choose_emit (&output);
  guint8 *row = (guint8 *) tensor + target->y * layout.row_size + target->x * layout.pixel_size;

  g_return_if_fail (can_convert (converter, image, spec, &(TpuPlacement){ warp->bounds, *target }));

  tpu_converter_write_bars (converter, image, spec, target, tensor);
  output.n_blocks = target->width / TPU_BLOCK;
  tpu_warper_start (converter->warper, image, spec, warp, target);
  for (guint y = 0; y < target->height; y++, row += layout.row_size) {
    TpuBlend blends[3], inputs[3];

    tpu_warper_pull (converter->warper, y, blends);
    for (guint k = 0; k < 3; k++)
      inputs[k] = blends[output.matrix.components[k]];
    emit (row, inputs, &output, tpu_fetch_nothing ());
    if (target->width % TPU_BLOCK)
      emit_rest (emit, inputs, &output, &layout, row, target->width % TPU_BLOCK);
  }
}
