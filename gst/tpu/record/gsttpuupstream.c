/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpuupstream.h"

/* Ends the search in a pipeline that has a loop. */
#define MOST_LINKS 256

/* Returns: (transfer full) (nullable): the nearest element upstream of @sinkpad that @stops the
 * search; NULL if the way forks or ends before one does */
static GstElement *
search (GstPad *sinkpad, gboolean (*stops) (GstElement *element))
{
  g_autoptr (GstPad) sink = gst_object_ref (sinkpad);

  for (guint i = 0; sink && i < MOST_LINKS; i++) {
    g_autoptr (GstPad) src = gst_pad_get_peer (sink);
    g_autoptr (GstElement) element = src ? gst_pad_get_parent_element (src) : NULL;

    if (element && stops (element))
      return g_steal_pointer (&element);
    gst_object_unref (sink);
    sink = src ? gst_pad_get_single_internal_link (src) : NULL;
  }
  return NULL;
}

static gboolean
is_one_of (GstElement *element, const gchar *const *names)
{
  GstElementFactory *factory = gst_element_get_factory (element);

  return factory && g_strv_contains (names, GST_OBJECT_NAME (factory));
}

/* An element that is not listed may hide something, or may be set to at any moment. */
static gboolean
is_camera_or_may_change_picture (GstElement *element)
{
  static const gchar *const harmless[] = {
    "queue",     "tpuinfer", "tputrack",   "tpuconvert",   "tpumeta",    "tpurecord",
    "tee",       "queue2",   "capsfilter", "videoconvert", "videoscale", "videoconvertscale",
    "videorate", "identity", "clocksync",  "multiqueue",   "watchdog",   NULL
  };

  /* A bin's pads lead to the elements inside it. */
  return gst_tpu_packet_feed_find (element) ||
         (!GST_IS_BIN (element) && !is_one_of (element, harmless));
}

GstElement *
gst_tpu_find_unchanged_camera (GstPad *sinkpad)
{
  g_autoptr (GstElement) element = search (sinkpad, is_camera_or_may_change_picture);

  return element && gst_tpu_packet_feed_find (element) ? g_steal_pointer (&element) : NULL;
}

static gboolean
is_tracker (GstElement *element)
{
  return is_one_of (element, (const gchar *[]){ "tputrack", NULL });
}

static gboolean
is_tracker_or_source (GstElement *element)
{
  return is_tracker (element) || element->numsinkpads == 0;
}

gboolean
gst_tpu_lacks_tracker (GstPad *sinkpad)
{
  g_autoptr (GstElement) element = search (sinkpad, is_tracker_or_source);

  return element && !is_tracker (element);
}
