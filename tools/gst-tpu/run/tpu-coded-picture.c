/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-coded-picture.h"

#include <string.h>

/* Where avcC and hvcC keep the size of the lengths. */
#define H264_LENGTH_AT 4
#define H265_LENGTH_AT 21

/* Types of NAL unit. */
#define H264_IDR 5
#define H265_LAST_TRAILING 14
#define H265_CRA 21
#define H265_LAST_SLICE 31

TpuCodedLayout
tpu_coded_layout_from_caps (const GstCaps *caps)
{
  const GstStructure *fields = gst_caps_get_structure (caps, 0);
  TpuCodedLayout layout = { .is_h264 = gst_structure_has_name (fields, "video/x-h264"),
                            .is_h265 = gst_structure_has_name (fields, "video/x-h265") };
  g_autoptr (GstBuffer) setup = NULL;
  guint8 byte;

  if (g_strcmp0 (gst_structure_get_string (fields, "stream-format"), "byte-stream") == 0)
    return layout;
  if (!gst_structure_get (fields, "codec_data", GST_TYPE_BUFFER, &setup, NULL) ||
      gst_buffer_extract (setup, layout.is_h264 ? H264_LENGTH_AT : H265_LENGTH_AT, &byte, 1) != 1)
    return (TpuCodedLayout){ 0 };
  layout.length_size = (byte & 3) + 1;
  return layout;
}

/* Moves @at past the next start code, or past the next unit. Returns: (nullable): the two bytes
 * with which that unit starts */
static const guint8 *
next_unit (const TpuCodedLayout *layout, const guint8 *data, gsize size, gsize *at)
{
  const guint8 *code;
  gsize start, length = 0;

  if (layout->length_size == 0) {
    code = memmem (data + *at, size - *at, "\0\0\1", 3);
    start = *at = code ? (gsize) (code - data) + 3 : size;
  } else {
    for (guint i = 0; i < layout->length_size && *at < size; i++)
      length = length << 8 | data[(*at)++];
    start = *at;
    *at += MIN (length, size - *at);
  }
  return size - start >= 2 ? data + start : NULL;
}

TpuCodedPicture
tpu_coded_picture_read (const TpuCodedLayout *layout, const guint8 *data, gsize size,
                        gboolean is_key)
{
  const guint8 *unit;
  gsize at = 0;

  while (size > 0 && (layout->is_h264 || layout->is_h265) &&
         (unit = next_unit (layout, data, size, &at))) {
    const guint type = layout->is_h264 ? unit[0] & 0x1f : unit[0] >> 1 & 0x3f;

    if (layout->is_h264 && type >= 1 && type <= H264_IDR)
      return (TpuCodedPicture){ .is_unreferenced = (unit[0] & 0x60) == 0,
                                .is_open_key = is_key && type != H264_IDR };
    if (layout->is_h265 && type <= H265_LAST_SLICE)
      return (TpuCodedPicture){ .is_unreferenced = type <= H265_LAST_TRAILING && type % 2 == 0,
                                .is_open_key = type == H265_CRA,
                                .layer = unit[1] & 7 };
  }
  return (TpuCodedPicture){ 0 };
}
