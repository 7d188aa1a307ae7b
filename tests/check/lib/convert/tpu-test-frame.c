/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-test-frame.h"

#include <sys/mman.h>
#include <unistd.h>

static const GstVideoFormat video_formats[TPU_N_PIXEL_FORMATS] = {
  [TPU_PIXELS_NV12] = GST_VIDEO_FORMAT_NV12,
  [TPU_PIXELS_NV21] = GST_VIDEO_FORMAT_NV21,
  [TPU_PIXELS_NV16] = GST_VIDEO_FORMAT_NV16,
  [TPU_PIXELS_NV61] = GST_VIDEO_FORMAT_NV61,
  [TPU_PIXELS_NV24] = GST_VIDEO_FORMAT_NV24,
  [TPU_PIXELS_I420] = GST_VIDEO_FORMAT_I420,
  [TPU_PIXELS_YV12] = GST_VIDEO_FORMAT_YV12,
  [TPU_PIXELS_Y42B] = GST_VIDEO_FORMAT_Y42B,
  [TPU_PIXELS_Y444] = GST_VIDEO_FORMAT_Y444,
  [TPU_PIXELS_YUY2] = GST_VIDEO_FORMAT_YUY2,
  [TPU_PIXELS_UYVY] = GST_VIDEO_FORMAT_UYVY,
  [TPU_PIXELS_P010_10LE] = GST_VIDEO_FORMAT_P010_10LE,
  [TPU_PIXELS_I420_10LE] = GST_VIDEO_FORMAT_I420_10LE,
  [TPU_PIXELS_I422_10LE] = GST_VIDEO_FORMAT_I422_10LE,
  [TPU_PIXELS_Y444_10LE] = GST_VIDEO_FORMAT_Y444_10LE,
  [TPU_PIXELS_RGB] = GST_VIDEO_FORMAT_RGB,
  [TPU_PIXELS_BGR] = GST_VIDEO_FORMAT_BGR,
  [TPU_PIXELS_RGBX] = GST_VIDEO_FORMAT_RGBx,
  [TPU_PIXELS_BGRX] = GST_VIDEO_FORMAT_BGRx,
  [TPU_PIXELS_XRGB] = GST_VIDEO_FORMAT_xRGB,
  [TPU_PIXELS_XBGR] = GST_VIDEO_FORMAT_xBGR,
  [TPU_PIXELS_GRAY8] = GST_VIDEO_FORMAT_GRAY8,
  [TPU_PIXELS_GRAY16_LE] = GST_VIDEO_FORMAT_GRAY16_LE,
  [TPU_PIXELS_GRAY16_BE] = GST_VIDEO_FORMAT_GRAY16_BE,
};

Guarded *
guarded_new (gsize size, GRand *rng)
{
  Guarded *memory = g_new (Guarded, 1);
  gsize page = sysconf (_SC_PAGESIZE);
  gsize usable = (size + page - 1) / page * page;
  guint32 noise = g_rand_int (rng);

  memory->mapping_size = usable + 2 * page;
  memory->mapping =
      mmap (NULL, memory->mapping_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  fail_unless (memory->mapping != MAP_FAILED &&
               mprotect (memory->mapping + page, usable, PROT_READ | PROT_WRITE) == 0);
  memory->data = memory->mapping + page + usable - size;
  memory->size = size;
  for (gsize i = 0; i < size; i++) {
    noise = noise * 1664525 + 1013904223;
    memory->data[i] = noise >> 24;
  }
  return memory;
}

void
guarded_free (Guarded *memory)
{
  munmap (memory->mapping, memory->mapping_size);
  g_free (memory);
}

/* GStreamer 1.22 gives the offset of P010's V in samples, not in bytes. */
static guint
get_offset (const GstVideoFormatInfo *info, guint component)
{
  return info->bits > 8 ? GST_ROUND_UP_2 (info->poffset[component]) : info->poffset[component];
}

static guint
count_across (const Frame *frame, guint component)
{
  return GST_VIDEO_FORMAT_INFO_SCALE_WIDTH (frame->info, component, (gint) frame->image.width);
}

static guint
count_down (const Frame *frame, guint component)
{
  return GST_VIDEO_FORMAT_INFO_SCALE_HEIGHT (frame->info, component, (gint) frame->image.height);
}

Frame *
frame_new (TpuPixelFormat format, guint width, guint height, guint spare, gboolean flipped,
           GRand *rng)
{
  const GstVideoFormatInfo *info = gst_video_format_get_info (video_formats[format]);
  Frame *frame = g_new0 (Frame, 1);

  frame->info = info;
  frame->image = (TpuImage){ .format = format,
                             .width = width,
                             .height = height,
                             .kr = 0.2126f,
                             .kb = 0.0722f,
                             .full_range = !GST_VIDEO_FORMAT_INFO_IS_YUV (info) };

  for (guint plane = 0; plane < info->n_planes; plane++) {
    gsize row_size = 0, n_rows = 0, stride;

    for (guint c = 0; c < info->n_components; c++) {
      gsize last = get_offset (info, c) + (count_across (frame, c) - 1) * info->pixel_stride[c];

      if (info->plane[c] == plane) {
        row_size = MAX (row_size, last + (info->bits > 8 ? 2 : 1));
        n_rows = count_down (frame, c);
      }
    }
    stride = row_size + spare;
    frame->memory[plane] = guarded_new ((n_rows - 1) * stride + row_size, rng);
    frame->image.planes[plane] = frame->memory[plane]->data + (flipped ? (n_rows - 1) * stride : 0);
    frame->image.strides[plane] = flipped ? -(gint) stride : (gint) stride;
  }
  return frame;
}

void
frame_free (Frame *frame)
{
  for (guint plane = 0; plane < frame->info->n_planes; plane++)
    guarded_free (frame->memory[plane]);
  g_free (frame);
}

static guint8 *
locate (const Frame *frame, guint component, guint x, guint y)
{
  const GstVideoFormatInfo *info = frame->info;
  guint plane = info->plane[component];

  return (guint8 *) frame->image.planes[plane] + (gssize) y * frame->image.strides[plane] +
         get_offset (info, component) + x * info->pixel_stride[component];
}

guint
frame_get (const Frame *frame, guint component, guint x, guint y)
{
  const guint8 *sample = locate (frame, component, x, y);
  guint high = GST_VIDEO_FORMAT_INFO_IS_LE (frame->info) ? 1 : 0;

  if (frame->info->bits == 8)
    return *sample;
  /* Byte by byte, since rows may start at odd addresses. */
  return (guint) (sample[high] << 8 | sample[1 - high]) >> frame->info->shift[component] &
         ((1 << frame->info->depth[component]) - 1);
}

void
frame_set (Frame *frame, guint component, guint x, guint y, guint value)
{
  guint8 *sample = locate (frame, component, x, y);
  guint high = GST_VIDEO_FORMAT_INFO_IS_LE (frame->info) ? 1 : 0;

  value <<= frame->info->shift[component];
  if (frame->info->bits == 8) {
    *sample = value;
  } else {
    sample[high] = value >> 8;
    sample[1 - high] = value;
  }
}

/* Returns: a component of the waves at a pixel: 0..1, or -0.5..0.5 for chroma */
static gdouble
get_wave (const Frame *frame, guint component, gdouble x, gdouble y)
{
  const gdouble rgb[3] = { 0.5 + 0.4 * sin (x / 19 + y / 47), 0.5 + 0.4 * cos (x / 53 - y / 17),
                           0.5 + 0.4 * sin (1 + y / 23 - x / 29) };
  gdouble kr = frame->image.kr, kb = frame->image.kb;
  gdouble luma = kr * rgb[0] + (1 - kr - kb) * rgb[1] + kb * rgb[2];

  if (GST_VIDEO_FORMAT_INFO_IS_RGB (frame->info))
    return rgb[component];
  if (component == 0)
    return luma;
  return component == 1 ? (rgb[2] - luma) / (2 - 2 * kb) : (rgb[0] - luma) / (2 - 2 * kr);
}

void
frame_paint (Frame *frame)
{
  const GstVideoFormatInfo *info = frame->info;
  const TpuImage *image = &frame->image;

  for (guint c = 0; c < info->n_components; c++) {
    gboolean chroma = GST_VIDEO_FORMAT_INFO_IS_YUV (info) && c > 0;
    gdouble shift_x = info->w_sub[c] && !image->cosited_x ? 0.5 : 0;
    gdouble shift_y = info->h_sub[c] && !image->cosited_y ? 0.5 : 0;
    gint unit = 1 << (info->depth[c] - 8);
    gint range = image->full_range ? 256 * unit - 1 : (chroma ? 224 : 219) * unit;
    gint zero = (chroma ? 128 : image->full_range ? 0 : 16) * unit;

    for (guint y = 0; y < count_down (frame, c); y++) {
      for (guint x = 0; x < count_across (frame, c); x++) {
        gdouble wave =
            get_wave (frame, c, (x << info->w_sub[c]) + shift_x, (y << info->h_sub[c]) + shift_y);

        frame_set (frame, c, x, y, lround (zero + wave * range));
      }
    }
  }
}

TpuConvertSpec
spec_make (guint width, guint height)
{
  return (TpuConvertSpec){ .width = width,
                           .height = height,
                           .channels = 3,
                           .type = TPU_TYPE_FLOAT32,
                           .fit = TPU_FIT_STRETCH,
                           .crop_fraction = 1,
                           .order = TPU_ORDER_RGB,
                           .std = { 1, 1, 1 } };
}

gsize
spec_count (const TpuConvertSpec *spec)
{
  return (gsize) spec->width * spec->height * spec->channels;
}

static gdouble
read_half (guint16 bits)
{
  gint exponent = bits >> 10 & 31, fraction = bits & 1023;
  gdouble size = exponent == 0 ? ldexp (fraction, -24) : ldexp (1024 + fraction, exponent - 25);

  return bits & 0x8000 ? -size : size;
}

gdouble
tensor_get (const TpuConvertSpec *spec, const Guarded *tensor, guint channel, guint x, guint y)
{
  gconstpointer data = tensor->data;
  gsize i = spec->planar ? (channel * spec->height + y) * spec->width + x
                         : (y * spec->width + x) * spec->channels + channel;

  switch (spec->type) {
    case TPU_TYPE_FLOAT16:
      return read_half (((const guint16 *) data)[i]);
    case TPU_TYPE_UINT8:
      return ((const guint8 *) data)[i];
    case TPU_TYPE_INT8:
      return ((const gint8 *) data)[i];
    case TPU_TYPE_UINT16:
      return ((const guint16 *) data)[i];
    case TPU_TYPE_INT16:
      return ((const gint16 *) data)[i];
    case TPU_TYPE_INT32:
      return ((const gint32 *) data)[i];
    default:
      return ((const gfloat *) data)[i];
  }
}

static Guarded *
tensor_new (const TpuConvertSpec *spec, GRand *rng)
{
  return guarded_new (spec_count (spec) * tpu_data_type_size (spec->type), rng);
}

Guarded *
convert_image (const TpuImage *image, const TpuConvertSpec *spec)
{
  g_autoptr (TpuConverter) converter = tpu_converter_new ();
  g_autoptr (GRand) rng = g_rand_new_with_seed (1);
  TpuPlacement placement =
      tpu_convert_place (spec, &(TpuRect){ 0, 0, image->width, image->height });
  Guarded *tensor = tensor_new (spec, rng);

  tpu_converter_run (converter, image, spec, &placement, tensor->data);
  return tensor;
}

/* Tiny sides are as likely as large ones. */
static guint
random_side (GRand *rng, guint max)
{
  return (guint) exp (g_rand_double_range (rng, 0, log (max + 1)));
}

static TpuConvertSpec
random_spec (GRand *rng)
{
  static const struct {
    TpuDataType type;
    gfloat scale; /* fine enough that some values saturate */
    gint zero_point;
  } types[] = {
    { TPU_TYPE_FLOAT32, 0, 0 },        { TPU_TYPE_FLOAT16, 0, 0 },
    { TPU_TYPE_UINT8, 0.02f, 120 },    { TPU_TYPE_INT8, 0.02f, -7 },
    { TPU_TYPE_UINT16, 1e-4f, 30000 }, { TPU_TYPE_INT16, 1e-4f, 11 },
    { TPU_TYPE_INT32, 1e-5f, -1000 },
  };
  static const TpuFit fits[] = { TPU_FIT_STRETCH, TPU_FIT_LETTERBOX, TPU_FIT_CROP };
  guint type = g_rand_int_range (rng, 0, G_N_ELEMENTS (types));
  TpuConvertSpec spec = spec_make (random_side (rng, 150), 1);

  spec.height = random_side (rng, 40);
  spec.channels = g_rand_int_range (rng, 0, 4) ? 3 : 1;
  spec.planar = g_rand_boolean (rng);
  spec.type = types[type].type;
  spec.scale = types[type].scale;
  spec.zero_point = types[type].zero_point;
  spec.fit = fits[g_rand_int_range (rng, 0, G_N_ELEMENTS (fits))];
  spec.top_left = g_rand_boolean (rng);
  spec.pad = g_rand_int_range (rng, 0, 256);
  spec.crop_fraction = g_rand_double_range (rng, 0.5, 1);
  spec.filter = g_rand_int_range (rng, TPU_FILTER_AUTO, TPU_FILTER_AREA + 1);
  spec.order = g_rand_boolean (rng) ? TPU_ORDER_RGB : TPU_ORDER_BGR;
  for (guint c = 0; c < 3; c++) {
    spec.mean[c] = g_rand_double_range (rng, 90, 160);
    spec.std[c] = g_rand_double_range (rng, 30, 130);
  }
  return spec;
}

Conversion *
conversion_new_random (GRand *rng)
{
  static const gfloat matrices[][2] = { { 0.299f, 0.114f },
                                        { 0.2126f, 0.0722f },
                                        { 0.2627f, 0.0593f } };
  const gfloat *matrix = matrices[g_rand_int_range (rng, 0, G_N_ELEMENTS (matrices))];
  TpuPixelFormat format = g_rand_int_range (rng, 0, TPU_N_PIXEL_FORMATS);
  guint width = random_side (rng, 700), height = random_side (rng, 120);
  guint spare = g_rand_boolean (rng) ? g_rand_int_range (rng, 1, 40) : 0;
  TpuRect region = { 0, 0, width, height };
  Conversion *conversion = g_new (Conversion, 1);

  conversion->frame = frame_new (format, width, height, spare, g_rand_boolean (rng), rng);
  conversion->frame->image.kr = matrix[0];
  conversion->frame->image.kb = matrix[1];
  conversion->frame->image.full_range = g_rand_boolean (rng);
  conversion->frame->image.cosited_x = g_rand_boolean (rng);
  conversion->frame->image.cosited_y = g_rand_boolean (rng);
  if (g_rand_boolean (rng)) {
    region.width = g_rand_int_range (rng, 1, width + 1);
    region.height = g_rand_int_range (rng, 1, height + 1);
    region.x = g_rand_int_range (rng, 0, width - region.width + 1);
    region.y = g_rand_int_range (rng, 0, height - region.height + 1);
  }
  conversion->spec = random_spec (rng);
  conversion->placement = tpu_convert_place (&conversion->spec, &region);
  return conversion;
}

void
conversion_free (Conversion *conversion)
{
  frame_free (conversion->frame);
  g_free (conversion);
}

Guarded *
conversion_run (const Conversion *conversion, TpuConverter *converter, GRand *rng)
{
  Guarded *tensor = tensor_new (&conversion->spec, rng);

  tpu_converter_run (converter, &conversion->frame->image, &conversion->spec,
                     &conversion->placement, tensor->data);
  return tensor;
}
