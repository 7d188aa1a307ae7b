/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpucapturetime.h"

/* Seconds from 1900, where NTP counts from, to 1970. */
#define NTP_TO_UNIX G_GINT64_CONSTANT (2208988800)

gint64
gst_tpu_get_capture_time (GstBaseTransform *element, GstBuffer *buffer, gboolean is_live)
{
  const GstSegment *segment = &element->segment;
  gint64 now = g_get_real_time ();
  GstReferenceTimestampMeta *meta;
  GstClockTime captured, current;
  gpointer state = NULL;

  while ((meta = (GstReferenceTimestampMeta *) gst_buffer_iterate_meta_filtered (
              buffer, &state, GST_REFERENCE_TIMESTAMP_META_API_TYPE))) {
    const GstStructure *clock = gst_caps_get_size (meta->reference) > 0
                                    ? gst_caps_get_structure (meta->reference, 0)
                                    : NULL;

    if (clock && gst_structure_has_name (clock, "timestamp/x-unix"))
      return GST_TIME_AS_USECONDS (meta->timestamp);
    if (clock && gst_structure_has_name (clock, "timestamp/x-ntp"))
      return (gint64) GST_TIME_AS_USECONDS (meta->timestamp) - NTP_TO_UNIX * G_USEC_PER_SEC;
  }

  if (!is_live || segment->format != GST_FORMAT_TIME)
    return now;
  captured = gst_segment_to_running_time (segment, GST_FORMAT_TIME, GST_BUFFER_PTS (buffer));
  current = gst_element_get_current_running_time (GST_ELEMENT (element));
  if (!GST_CLOCK_TIME_IS_VALID (captured) || !GST_CLOCK_TIME_IS_VALID (current) ||
      current < captured)
    return now;
  return now - GST_TIME_AS_USECONDS (current - captured);
}
