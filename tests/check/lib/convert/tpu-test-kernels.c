/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Outputs are prefilled and longer than needed, so that comparing them whole catches overruns;
 * inputs end at a guard page. Each draw of a random number is a statement of its own, since
 * compilers evaluate arguments in any order. */

#include "tpu-test-kernels.h"

#include "convert/tpu-coefficients.h"
#include "convert/tpu-convert-private.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define N_SEEDS 2000
#define MAX_BLOCKS 6
#define ROW (MAX_BLOCKS * TPU_BLOCK)
#define MAX_HEIGHT 4

/* Multiples of any page size. */
#define INPUT_SIZE ((gsize) 1 << 18)
#define GUARD_SIZE ((gsize) 1 << 16)

typedef union {
  struct {
    _Alignas(32) gint16 rows[3][ROW + TPU_BLOCK];
    gint32 sums[ROW + TPU_BLOCK];
  };
  guint8 bytes[(3 * ROW * MAX_HEIGHT + TPU_BLOCK) * sizeof (gfloat)];
} Outputs;

typedef struct {
  TpuKernels kernels;
  TpuConverter *converter;
  guint32 random;
  guint n_inputs;
  Outputs outputs;
} Side;

static guint32
draw (Side *side, guint32 count)
{
  side->random = side->random * 1664525 + 1013904223;
  return (guint64) (side->random ^ side->random >> 13) * count >> 32;
}

/* Returns: from 1 to 2 to the @bits, with tiny sizes as likely as large ones */
static guint
draw_size (Side *side, guint bits)
{
  return 1 + draw (side, 2 << draw (side, bits));
}

/* Returns: (transfer none): bytes that are noise, black or white */
static gpointer
draw_input (Side *side, gsize size)
{
  static guint8 *arenas[TPU_SQUASH_ROWS];
  guint8 **arena = &arenas[side->n_inputs++ % G_N_ELEMENTS (arenas)], *bytes;
  guint kind = draw (side, 8);

  if (!*arena) {
    *arena = mmap (NULL, INPUT_SIZE + GUARD_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (*arena == MAP_FAILED || mprotect (*arena, INPUT_SIZE, PROT_READ | PROT_WRITE) != 0)
      abort ();
  }
  if (size > INPUT_SIZE)
    abort ();
  bytes = memset (*arena + INPUT_SIZE - size, kind ? 255 : 0, size);
  for (gsize i = 0; kind > 1 && i < size; i++)
    bytes[i] = draw (side, 256);
  return bytes;
}

/* A quarter of them sit at the ends of the range. */
static const gint16 *
draw_samples (Side *side, guint n_blocks)
{
  const guint range = 1023 * 64;
  gint16 *row = draw_input (side, n_blocks * TPU_BLOCK * sizeof (gint16));

  for (guint i = 0; i < n_blocks * TPU_BLOCK; i++)
    row[i] = (gint) (draw (side, 4) ? draw (side, range) : draw (side, 2) * range) - 32768;
  return row;
}

static TpuImage
draw_encoding (Side *side)
{
  static const gfloat matrices[][2] = { { 0.299f, 0.114f },
                                        { 0.2126f, 0.0722f },
                                        { 0.2627f, 0.0593f } };
  const gfloat *matrix = matrices[draw (side, G_N_ELEMENTS (matrices))];
  guint flags = draw (side, 16);

  return (TpuImage){ .format = draw (side, TPU_N_PIXEL_FORMATS),
                     .kr = matrix[0],
                     .kb = matrix[1],
                     .full_range = flags & 1,
                     .cosited_x = flags >> 1 & 1,
                     .cosited_y = flags >> 2 & 1,
                     .cached = flags >> 3 };
}

static TpuConvertSpec
draw_spec (Side *side, guint width, guint height)
{
  static const TpuDataType types[] = { TPU_TYPE_FLOAT32, TPU_TYPE_FLOAT32, TPU_TYPE_FLOAT16,
                                       TPU_TYPE_UINT8,   TPU_TYPE_INT8,    TPU_TYPE_UINT16,
                                       TPU_TYPE_INT16,   TPU_TYPE_INT32 };
  TpuConvertSpec spec = {
    .width = width, .height = height, .crop_fraction = 1, .std = { 1, 1, 1 }
  };
  gfloat mean_step = draw (side, 2) ? 0.5f : 0.37f;

  spec.type = types[draw (side, G_N_ELEMENTS (types))];
  spec.channels = draw (side, 4) ? 3 : 1;
  spec.planar = draw (side, 2);
  spec.order = TPU_ORDER_RGB + draw (side, 2);
  spec.fit = TPU_FIT_STRETCH + draw (side, 3);
  spec.filter = TPU_FILTER_BILINEAR + draw (side, 2);
  spec.pad = draw (side, 256);
  spec.zero_point = spec.type == TPU_TYPE_INT8 ? -128 : 0;
  if (draw (side, 3) == 0)
    return spec;

  /* Powers of two make ties, and the far ones overflow or underflow every type. */
  spec.zero_point = (gint) draw (side, 400) - 200;
  mean_step *= draw (side, 3) > 0;
  for (guint c = 0; c < 3; c++) {
    guint reach = draw (side, 2) ? 3 : 31;

    spec.mean[c] = draw (side, 511) * mean_step;
    spec.std[c] = (gfloat) (G_GUINT64_CONSTANT (1) << draw (side, 2 * reach)) / (1u << reach);
    if (draw (side, 2))
      spec.std[c] *= (draw (side, 4000) - 1999.5f) / 1000;
  }
  return spec;
}

static void
exercise_squash (Side *side)
{
  gsize n = TPU_SQUASH_BLOCK + draw (side, 200);
  TpuStack stack = { .n_rows = 2 + 2 * draw (side, TPU_SQUASH_ROWS / 2) };
  guint left = 256;

  for (guint i = 0; i < stack.n_rows; i++) {
    stack.rows[i] = draw_input (side, n);
    stack.weights[i] = i == 0                 ? 1 + draw (side, 255)
                       : i + 1 < stack.n_rows ? draw (side, left / 2 + 1)
                                              : left;
    left -= stack.weights[i];
  }
  side->kernels.squash (side->outputs.bytes + 1, side->outputs.bytes + 500, &stack, n,
                        tpu_fetch_nothing ());
}

static void
exercise_scale (Side *side)
{
  const TpuPixelLayout *layout = tpu_pixel_layout_get (draw (side, TPU_N_PIXEL_FORMATS));
  const TpuSampleGroup *group = &layout->groups[draw (side, layout->n_groups)];
  guint n_outputs = 1 + draw (side, ROW), size = 1 + n_outputs * (3 + draw_size (side, 9)) / 16;
  guint origin = draw (side, 4), choice = draw (side, 4);
  TpuAxis axis = tpu_axis_make (origin, size, n_outputs, group->half_x, choice & 1, choice & 2);
  gint16 *const rows[3] = { side->outputs.rows[0], side->outputs.rows[1], side->outputs.rows[2] };
  TpuRowFilter filter = { 0 };
  TpuScaleFunc scale;

  tpu_row_filter_setup (&filter, &axis, group, layout->sample_type, 0);
  scale = side->kernels.choose_scale (&filter);
  scale (rows, draw_input (side, filter.reach), &filter, tpu_fetch_nothing ());
  tpu_row_filter_clear (&filter);
}

static void
exercise_sums (Side *side)
{
  guint n_blocks = 1 + draw (side, MAX_BLOCKS);

  memset (side->outputs.sums, 0, n_blocks * TPU_BLOCK * sizeof (gint32));
  for (guint left = TPU_WEIGHT_ONE; left > 0;) {
    const gint16 *rows[2];
    gint16 weights[2];

    for (guint i = 0; i < 2; i++) {
      guint weight = draw (side, TPU_WEIGHT_ONE / 2);

      rows[i] = draw_samples (side, n_blocks);
      weights[i] = MIN (weight, left);
      left -= weights[i];
    }
    side->kernels.accumulate (side->outputs.sums, rows, weights, n_blocks);
  }
  if (draw (side, 2))
    side->kernels.drain (side->outputs.rows[0], side->outputs.sums, n_blocks);
}

static void
exercise_emit (Side *side)
{
  const TpuImage image = draw_encoding (side);
  const TpuConvertSpec spec = draw_spec (side, ROW + 1, 1);
  TpuOutput output = tpu_output_make (&image, &spec);
  TpuBlend inputs[3];

  output.n_blocks = draw (side, MAX_BLOCKS + 1);
  for (guint k = 0; k < 3; k++) {
    for (guint i = 0; i < 2; i++)
      inputs[k].rows[i] = draw_samples (side, output.n_blocks);
    inputs[k].weights[0] =
        k < 2 ? 1 + (gint) draw (side, TPU_WEIGHT_ONE - 1) : inputs[1].weights[0];
    inputs[k].weights[1] = TPU_WEIGHT_ONE - inputs[k].weights[0];
  }
  side->kernels.choose_emit (&output) (side->outputs.bytes + tpu_data_type_size (spec.type), inputs,
                                       &output, tpu_fetch_nothing ());
}

static void
draw_planes (Side *side, TpuImage *image)
{
  const TpuPixelLayout *layout = tpu_pixel_layout_get (image->format);

  for (guint i = 0; i < layout->n_groups; i++) {
    const TpuSampleGroup *group = &layout->groups[i];
    gint stride = ((image->width + group->half_x) >> group->half_x) * group->step;

    image->strides[group->plane] = stride;
    image->planes[group->plane] =
        draw_input (side, stride * ((image->height + group->half_y) >> group->half_y));
  }
}

/* The converter is kept throughout, so tables that outlived their geometry would show too. */
static void
exercise_conversion (Side *side)
{
  TpuImage image = draw_encoding (side);
  guint width = 1 + draw (side, ROW), height = 1 + draw (side, MAX_HEIGHT);
  const TpuConvertSpec spec = draw_spec (side, width, height);
  TpuPlacement placement;
  TpuRect region;

  region.x = draw (side, 4);
  region.y = draw (side, 4);
  region.width = draw (side, 2) ? draw_size (side, 9) : 120 + draw (side, 200);
  region.height = draw_size (side, 6);
  image.width = region.x + region.width;
  image.height = region.y + region.height;
  draw_planes (side, &image);
  placement = tpu_convert_place (&spec, &region);
  tpu_converter_run (side->converter, &image, &spec, &placement, side->outputs.bytes);
}

/* Returns: from -@reach to @reach, and now and then a whole number */
static gfloat
draw_step (Side *side, guint reach)
{
  guint parts = draw (side, 4) ? 1024 : 1;

  return ((gfloat) draw (side, 2 * reach * parts + 1) - reach * parts) / parts;
}

static void
exercise_warp (Side *side)
{
  TpuImage image = draw_encoding (side);
  guint width = 1 + draw (side, ROW), height = 1 + draw (side, MAX_HEIGHT);
  const TpuConvertSpec spec = draw_spec (side, width, height);
  guint reach = 1 + draw (side, 2);
  TpuWarp warp = { .repeats_edge = draw (side, 2) };

  warp.bounds.x = draw (side, 4);
  warp.bounds.y = draw (side, 4);
  warp.bounds.width = 1 + draw (side, 80);
  warp.bounds.height = 1 + draw (side, 40);
  image.width = warp.bounds.x + warp.bounds.width;
  image.height = warp.bounds.y + warp.bounds.height;
  draw_planes (side, &image);
  warp.xx = draw_step (side, reach);
  warp.xy = draw_step (side, reach);
  warp.yx = draw_step (side, reach) / 2;
  warp.yy = draw_step (side, reach);
  warp.x0 = draw (side, 4 * image.width) / 4.0f;
  warp.y0 = draw (side, 4 * image.height) / 4.0f;
  tpu_converter_warp (side->converter, &image, &spec, &warp, &(TpuRect){ 0, 0, width, height },
                      side->outputs.bytes);
}

static const struct {
  const gchar *name;
  void (*exercise) (Side *side);
} checks[N_KERNEL_CHECKS] = {
  [KERNEL_SQUASH] = { "squash", exercise_squash },
  [KERNEL_SCALE] = { "scale", exercise_scale },
  [KERNEL_SUMS] = { "sums", exercise_sums },
  [KERNEL_EMIT] = { "emit", exercise_emit },
  [KERNEL_CONVERSION] = { "conversion", exercise_conversion },
  [KERNEL_WARP] = { "warp", exercise_warp },
};

const gchar *
kernel_check_name (KernelCheck check)
{
  return checks[check].name;
}

gint
kernel_check_run (KernelCheck check, guint32 *digest)
{
  static Side sides[2];
  gint failed = -1;

  for (guint i = 0; i < 2; i++) {
    tpu_kernels_init (&sides[i].kernels, i ? tpu_cpu_get_flags () : 0);
    sides[i].converter = tpu_converter_new_for_cpu (i ? tpu_cpu_get_flags () : 0);
  }
  *digest = 0;
  for (gint seed = 0; seed < N_SEEDS && failed < 0; seed++) {
    for (guint i = 0; i < 2; i++) {
      sides[i].random = seed * 2654435761u;
      memset (&sides[i].outputs, seed, sizeof (Outputs));
      checks[check].exercise (&sides[i]);
    }
    if (memcmp (sides[0].outputs.bytes, sides[1].outputs.bytes, sizeof sides[0].outputs.bytes) != 0)
      failed = seed;
    for (gsize i = 0; i < sizeof sides[1].outputs.bytes; i++)
      *digest = *digest * 31 + sides[1].outputs.bytes[i];
  }
  for (guint i = 0; i < 2; i++)
    tpu_converter_free (sides[i].converter);
  return failed;
}
