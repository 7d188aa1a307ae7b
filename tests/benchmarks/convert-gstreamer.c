/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* GstVideoConverter, which does the work of videoconvertscale, set as that element sets it for
 * method=bilinear, or bilinear2 in place of area, with dither=none and chroma-mode=none. Each
 * region keeps its converters, though the element would build them for every new size. */

#include "convert.h"

#include <gst/video/video.h>

/* A converter and the frame that it writes. */
typedef struct {
  GstVideoConverter *converter;
  GstVideoFrame out;
} Stage;

typedef struct {
  GstVideoFrame in[MAX_REGIONS];
  Stage stages[MAX_REGIONS][2];
  guint n_stages;
  guint8 *memory[2];
} Chain;

static GstVideoFormat
get_format (const Task *task)
{
  switch (task->image.format) {
    case TPU_PIXELS_NV12:
      return GST_VIDEO_FORMAT_NV12;
    case TPU_PIXELS_I420:
      return GST_VIDEO_FORMAT_I420;
    case TPU_PIXELS_YUY2:
      return GST_VIDEO_FORMAT_YUY2;
    case TPU_PIXELS_RGB:
      return GST_VIDEO_FORMAT_RGB;
    default:
      return GST_VIDEO_FORMAT_BGRx;
  }
}

static GstVideoFormat
get_last_format (const Task *task)
{
  return task->spec.type == TPU_TYPE_UINT8 ? GST_VIDEO_FORMAT_RGB : GST_VIDEO_FORMAT_BGRx;
}

static void
describe_frame (GstVideoFrame *frame, GstVideoFormat format, const TpuRect *size, guint8 *memory)
{
  gst_video_info_set_format (&frame->info, format, size->width, size->height);
  if (GST_VIDEO_INFO_IS_YUV (&frame->info))
    gst_video_colorimetry_from_string (&frame->info.colorimetry, GST_VIDEO_COLORIMETRY_BT601);
  for (guint plane = 0; memory && plane < GST_VIDEO_FRAME_N_PLANES (frame); plane++)
    frame->data[plane] = memory + frame->info.offset[plane];
}

static GstStructure *
make_config (const Task *task)
{
  GstStructure *config = gst_structure_new_empty ("config");

  gst_structure_set (config, GST_VIDEO_CONVERTER_OPT_RESAMPLER_METHOD,
                     GST_TYPE_VIDEO_RESAMPLER_METHOD, GST_VIDEO_RESAMPLER_METHOD_LINEAR, NULL);
  gst_structure_set (config, GST_VIDEO_CONVERTER_OPT_DITHER_METHOD, GST_TYPE_VIDEO_DITHER_METHOD,
                     GST_VIDEO_DITHER_NONE, NULL);
  gst_structure_set (config, GST_VIDEO_CONVERTER_OPT_CHROMA_MODE, GST_TYPE_VIDEO_CHROMA_MODE,
                     GST_VIDEO_CHROMA_MODE_NONE, NULL);
  if (task->spec.filter != TPU_FILTER_AREA)
    gst_structure_set (config, GST_VIDEO_RESAMPLER_OPT_MAX_TAPS, G_TYPE_INT, 2, NULL);
  return config;
}

static gpointer
chain_new (const Task *task, guint n_stages)
{
  Chain *chain = g_new0 (Chain, 1);

  gst_init (NULL, NULL);
  chain->n_stages = n_stages;
  for (guint i = 0; i < n_stages; i++)
    chain->memory[i] = g_aligned_alloc (task->spec.width * task->spec.height, 4, 64);
  for (guint region = 0; region < task->n_regions; region++) {
    const TpuPlacement *placement = &task->placements[region];
    GstVideoFrame *in = &chain->in[region];

    describe_frame (in, get_format (task), &placement->source, NULL);
    for (guint i = 0; i < n_stages; i++) {
      Stage *stage = &chain->stages[region][i];

      describe_frame (&stage->out, i + 1 == n_stages ? get_last_format (task) : get_format (task),
                      &placement->target, chain->memory[i]);
      stage->converter = gst_video_converter_new (&in->info, &stage->out.info, make_config (task));
      in = &stage->out;
    }
  }
  return chain;
}

static void
chain_free (gpointer state)
{
  Chain *chain = state;

  for (guint i = 0; i < chain->n_stages; i++) {
    for (guint region = 0; region < MAX_REGIONS; region++)
      g_clear_pointer (&chain->stages[region][i].converter, gst_video_converter_free);
    g_aligned_free (chain->memory[i]);
  }
  g_free (chain);
}

static gpointer
prepare_one (const Task *task)
{
  return chain_new (task, 1);
}

static gpointer
prepare_two (const Task *task)
{
  return get_format (task) == get_last_format (task) ? NULL : chain_new (task, 2);
}

static void
run (gpointer state, const Task *task, guint region, gpointer tensor)
{
  Chain *chain = state;
  const TpuImage crop = task_crop (task, region);
  GstVideoFrame *in = &chain->in[region];
  Stage *stages = chain->stages[region];

  for (guint plane = 0; plane < GST_VIDEO_FRAME_N_PLANES (in); plane++) {
    in->data[plane] = (gpointer) crop.planes[plane];
    in->info.stride[plane] = crop.strides[plane];
  }
  if (task->spec.type == TPU_TYPE_UINT8)
    stages[chain->n_stages - 1].out.data[0] = tensor;
  for (guint i = 0; i < chain->n_stages; in = &stages[i++].out)
    gst_video_converter_frame (stages[i].converter, in, &stages[i].out);
  if (task->spec.type != TPU_TYPE_UINT8)
    task_write_floats (task, in->data[0], tensor);
}

const Order gstreamer_orders[] = {
  { "one element", prepare_one, run, chain_free },
  { "one element scales, a second converts", prepare_two, run, chain_free },
  { NULL },
};
