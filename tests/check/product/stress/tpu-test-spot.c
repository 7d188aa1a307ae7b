/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-test-spot.h"

#include "gst/tpu-test-element.h"
#include "tpu-test-chance.h"

#define META_NAME "TestSpot"
#define FAILING_GREY 100
#define CORNER 6
#define CHEQUER 30
/* How many pixels the edge of a box may be off, since the model sees a scaled picture. */
#define TOLERANCE 3

void
write_spot_models (void)
{
  static const gchar detector[] = "[input]\nwidth=96\nheight=96\nfit=letterbox\nalign=top-left\n"
                                  "pad=0\n[output]\nlabels=spots.txt\nbox-format=xyxy\n"
                                  "box-units=pixels\ncolumns=box,score,angle,keypoints\n";
  static const gchar classifier[] = "[output]\nlabels=colours.txt\ntop-k=1\n";

  write_model ("spot", "spot", detector);
  write_model ("spot-batch", "spot batch", detector);
  write_model ("colour", "middle", classifier);
  write_model ("colour-batch", "middle batch", classifier);
  g_free (test_write_file ("spots.txt", "spot\n", -1));
  g_free (test_write_file ("colours.txt", "red\ngreen\nblue\n", -1));
  gst_meta_register_custom (META_NAME, (const gchar *[]){ NULL }, NULL, NULL, NULL);
  mock_allow (FAILING_GREY, TRUE);
}

/* Returns: the sample that component @index has at the pixel @x, @y, as @format stores it */
static guint
get_sample (const Spot *spot, const GstVideoFormatInfo *format, guint index, gint x, gint y)
{
  /* The spot's three colours, as RGB and as YUV of the full range. */
  static const guint8 rgb[3][3] = { { 250, 170, 170 }, { 170, 250, 170 }, { 170, 170, 250 } };
  static const guint8 yuv[3][3] = { { 194, 115, 168 }, { 217, 102, 95 }, { 179, 168, 121 } };
  gboolean is_rgb = GST_VIDEO_FORMAT_INFO_IS_RGB (format), is_chroma = !is_rgb && index > 0;
  guint dip = is_chroma ? 0 : (x + y) % 2 * CHEQUER, value = is_chroma ? 128 : 70 - dip;

  if (spot->is_there && x >= spot->x && x < spot->x + SPOT_SIDE && y >= spot->y &&
      y < spot->y + SPOT_SIDE)
    value = (is_rgb ? rgb : yuv)[spot->colour][index] - dip;
  else if (spot->fails && x < CORNER && y < CORNER && !is_chroma)
    value = FAILING_GREY;
  return value << (format->depth[index] - 8 + format->shift[index]);
}

static guint8 *
locate (const GstVideoFrame *video, guint index, gint column, gint row)
{
  const GstVideoFormatInfo *format = video->info.finfo;
  /* GStreamer 1.22 gives the V of P010 an offset of one byte, not two. */
  guint offset =
      format->depth[index] > 8 ? GST_ROUND_UP_2 (format->poffset[index]) : format->poffset[index];

  return (guint8 *) video->data[format->plane[index]] + offset +
         (gssize) row * GST_VIDEO_FRAME_COMP_STRIDE (video, index) +
         (gssize) column * GST_VIDEO_FRAME_COMP_PSTRIDE (video, index);
}

void
spot_paint (const Spot *spot, GstVideoFrame *video)
{
  const GstVideoFormatInfo *format = video->info.finfo;

  for (guint i = 0; i < format->n_components; i++) {
    gint width = GST_VIDEO_FRAME_COMP_WIDTH (video, i), step = format->pixel_stride[i];

    for (gint row = 0; row < GST_VIDEO_FRAME_COMP_HEIGHT (video, i); row++) {
      guint8 *at = locate (video, i, 0, row);

      for (gint column = 0; column < width; column++, at += step) {
        guint sample =
            get_sample (spot, format, i, column << format->w_sub[i], row << format->h_sub[i]);

        if (format->depth[i] > 8)
          GST_WRITE_UINT16_LE (at, sample);
        else
          *at = sample;
      }
    }
  }
}

static gboolean
is_as_painted (const Spot *spot, const GstVideoFrame *video, gint x, gint y)
{
  const guint8 *at = locate (video, 0, x, y);

  return (video->info.finfo->depth[0] > 8 ? GST_READ_UINT16_LE (at) : *at) ==
         get_sample (spot, video->info.finfo, 0, x, y);
}

/* One pixel may keep its value by chance, but hardly its neighbour too. */
gfloat
spot_measure_sharpness (const Spot *spot, const GstVideoFrame *video, GstVideoRectangle area)
{
  guint n_sharp = 0, n_pairs = 0;

  for (gint y = area.y; y < area.y + area.h; y++) {
    for (gint x = area.x; x + 1 < area.x + area.w; x += 2, n_pairs++)
      n_sharp += is_as_painted (spot, video, x, y) && is_as_painted (spot, video, x + 1, y);
  }
  return (gfloat) n_sharp / MAX (n_pairs, 1);
}

/* Makes the rows of @frame longer, and moves its planes apart, by whole samples. */
static void
pad_planes (GstBuffer *frame, GstVideoInfo *info, GRand *faults)
{
  gint unit = info->finfo->depth[0] > 8 ? 2 : 1;

  info->size = 0;
  for (guint i = 0; i < GST_VIDEO_INFO_N_PLANES (info); i++) {
    info->stride[i] += unit * roll_fault (faults, 8);
    info->offset[i] = info->size + unit * roll_fault (faults, 8);
    info->size = info->offset[i] + (gsize) info->stride[i] * GST_VIDEO_INFO_COMP_HEIGHT (info, i);
  }
  gst_buffer_add_video_meta_full (frame, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_INFO_FORMAT (info),
                                  info->width, info->height, GST_VIDEO_INFO_N_PLANES (info),
                                  info->offset, info->stride);
}

/* The spot rests for a frame, creeps to the right, now and then jumps, and is at times away. */
static void
film (GstBuffer *frame, const GstVideoInfo *info, guint64 number, GRand *faults)
{
  guint step = number / 2 % G_MAXUINT16, jumps = step / 8;
  Spot spot = { (step + 17 * jumps) % (info->width - SPOT_SIDE + 1),
                13 * jumps % (info->height - SPOT_SIDE + 1), step % 3, step % 16 < 14,
                number % 23 == 22 };
  g_autoptr (GBytes) note = g_bytes_new (&spot, sizeof spot);
  GstVideoInfo layout = *info;
  GstVideoFrame video;

  if (roll_fault (faults, 2))
    pad_planes (frame, &layout, faults);
  gst_buffer_set_size (frame, layout.size);
  /* Whatever reads the padding finds it bright. */
  gst_buffer_memset (frame, 0, 255, layout.size);
  g_assert_true (gst_video_frame_map (&video, &layout, frame, GST_MAP_WRITE));
  spot_paint (&spot, &video);
  gst_video_frame_unmap (&video);
  gst_structure_set (gst_custom_meta_get_structure (gst_buffer_add_custom_meta (frame, META_NAME)),
                     "spot", G_TYPE_BYTES, note, NULL);
}

const TestSubject spots = {
  "I420 I420 NV12 NV12 YV12 NV21 NV16 Y42B Y444 P010_10LE I420_10LE YUY2 RGB BGRx GRAY8", 30, 99,
  film
};

Spot
spot_recall (GstBuffer *frame)
{
  GstStructure *fields =
      gst_custom_meta_get_structure (gst_buffer_get_custom_meta (frame, META_NAME));

  return *(const Spot *) g_bytes_get_data (
      g_value_get_boxed (gst_structure_get_value (fields, "spot")), NULL);
}

gboolean
spot_check_object (const Spot *spot, const GstTpuObject *object)
{
  gfloat x, y, width, height, left, top, right, bottom;

  gst_tpu_object_get_box (object, &x, &y, &width, &height);
  left = x - spot->x;
  top = y - spot->y;
  right = SPOT_SIDE - left - width;
  bottom = SPOT_SIDE - top - height;
  if (!spot->is_there || MIN (MIN (left, right), MIN (top, bottom)) < -TOLERANCE)
    g_error ("An object at %g,%g,%g,%g is not on the spot, which is %s %d,%d", x, y, width, height,
             spot->is_there ? "at" : "away from", spot->x, spot->y);
  return MAX (MAX (left, right), MAX (top, bottom)) <= TOLERANCE;
}

GstVideoInfo
get_video_info (GstPad *pad)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  GstVideoInfo info;

  g_assert_true (gst_video_info_from_caps (&info, caps));
  return info;
}
