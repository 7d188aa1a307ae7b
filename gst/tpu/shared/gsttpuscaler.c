/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A scaler that changes the picture's shape does not tell a meta whether it added borders or
 * stretched the picture. So the sink pads find that scaler, and read its setting. */

#include "gsttpuscaler.h"

#include "gst/tpu/gsttpu-private.h"
#include "gst/tpu/gsttpuvideo-private.h"

/* Bounds the search in a pipeline that has a loop. */
#define MOST_LINKS 256

static gboolean
changes_shape (GstPad *sink, GstPad *src)
{
  g_autoptr (GstCaps) in = gst_pad_get_current_caps (sink);
  g_autoptr (GstCaps) out = gst_pad_get_current_caps (src);
  GstVideoInfo in_info, out_info;

  return in && out && tpu_video_info_from_caps (&in_info, in) &&
         tpu_video_info_from_caps (&out_info, out) &&
         !tpu_video_has_same_shape (&in_info, &out_info);
}

/* Returns: (transfer full) (nullable): the nearest element before @pad that changes the shape */
static GstElement *
find_scaler (GstPad *pad)
{
  g_autoptr (GstPad) sink = gst_object_ref (pad);

  for (guint i = 0; sink && i < MOST_LINKS; i++) {
    g_autoptr (GstPad) src = gst_pad_get_peer (sink);

    gst_clear_object (&sink);
    sink = src ? gst_pad_get_single_internal_link (src) : NULL;
    if (sink && changes_shape (sink, src))
      return gst_pad_get_parent_element (src);
  }
  return NULL;
}

static gboolean
adds_borders (GstElement *scaler)
{
  const GParamSpec *spec =
      g_object_class_find_property (G_OBJECT_GET_CLASS (scaler), "add-borders");
  gboolean adds = FALSE;

  if (spec && spec->value_type == G_TYPE_BOOLEAN)
    g_object_get (scaler, spec->name, &adds, NULL);
  return adds;
}

static GstPadProbeReturn
on_buffer (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  GstBuffer *buffer = GST_PAD_PROBE_INFO_BUFFER (info);
  g_autoptr (GstElement) scaler = tpu_buffer_may_be_stretched (buffer) ? find_scaler (pad) : NULL;

  if (!scaler || adds_borders (scaler))
    return GST_PAD_PROBE_OK;
  if (!gst_buffer_is_writable (buffer)) {
    info->data = tpu_buffer_share (buffer);
    gst_buffer_unref (buffer);
  }
  tpu_buffer_mark_stretched (info->data);
  return GST_PAD_PROBE_OK;
}

void
gst_tpu_follow_scalers (GstPad *sink)
{
  gst_pad_add_probe (sink, GST_PAD_PROBE_TYPE_BUFFER, on_buffer, NULL, NULL);
}
