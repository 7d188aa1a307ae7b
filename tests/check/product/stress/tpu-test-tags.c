/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-test-tags.h"

#define MOST_SIDE 40

static void
film (GstBuffer *frame, const GstVideoInfo *info, guint64 number, GRand *faults)
{
  GstVideoCropMeta *crop;

  gst_buffer_set_size (frame, info->size);
  gst_buffer_memset (frame, 0, 128 + number % 128, info->size);
  for (guint i = roll_fault (faults, 3); i > 0; i--)
    gst_buffer_add_video_region_of_interest_meta (frame, "thing", i * 4, i, 8, 8);
  if (roll_fault (faults, 60) == 1) {
    crop = gst_buffer_add_video_crop_meta (frame);
    crop->x = roll_fault (faults, 2 * MOST_SIDE);
    crop->width = crop->height = roll_fault (faults, 2 * MOST_SIDE);
  }
}

const TestSubject tags = { "RGB BGRx GRAY8", 1, MOST_SIDE, film };

/* The mock's first score is the frame's first byte. */
static GstPadProbeReturn
on_frame (GstPad *pad, GstPadProbeInfo *info, gpointer infers_all)
{
  GstBuffer *frame = info->data;
  GstTpuStatus status = get_own_inference (frame).status;
  const GstTpuTensorMeta *meta;
  guint8 tag = 0;

  g_assert_false (infers_all && status == GST_TPU_STATUS_SKIPPED);
  if (status != GST_TPU_STATUS_DONE)
    return GST_PAD_PROBE_OK;
  gst_buffer_extract (frame, 0, &tag, 1);
  for (guint i = 0; (meta = gst_buffer_get_nth_tpu_tensor_meta (frame, i)); i++) {
    g_autoptr (GBytes) data = gst_tpu_tensor_meta_get_data (meta);

    if (g_str_equal (gst_tpu_tensor_meta_get_name (meta), "scores"))
      g_assert_cmpint (lroundf (*(const gfloat *) g_bytes_get_data (data, NULL) * 255), ==, tag);
  }
  return GST_PAD_PROBE_OK;
}

void
watch_tags (Line *line, gboolean infers_all)
{
  gst_pad_add_probe (line->infer->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, on_frame,
                     GINT_TO_POINTER (infers_all), NULL);
}
