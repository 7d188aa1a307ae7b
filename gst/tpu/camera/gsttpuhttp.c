/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpuhttp.h"

#define HEADERS "http-headers"

static GstElementClass *parent_class;

static gboolean
post_message (GstElement *element, GstMessage *message)
{
  if (!gst_message_has_name (message, HEADERS))
    return parent_class->post_message (element, message);
  gst_message_unref (message);
  return TRUE;
}

/* hlsdemux reads the headers of the response, so the event goes on. */
static GstPadProbeReturn
on_event (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  if (gst_event_has_name (info->data, HEADERS)) {
    info->data = gst_event_make_writable (info->data);
    gst_structure_remove_field (gst_event_writable_structure (info->data), "request-headers");
  }
  return GST_PAD_PROBE_OK;
}

static void
class_init (gpointer klass, gpointer data)
{
  parent_class = g_type_class_peek_parent (klass);
  GST_ELEMENT_CLASS (klass)->post_message = post_message;
}

/* No header declares souphttpsrc, so its sizes are asked for. */
static gpointer
register_subclass (gpointer source)
{
  GTypeQuery parent;

  g_type_query (G_OBJECT_TYPE (source), &parent);
  return g_type_class_ref (g_type_register_static_simple (
      parent.type, "GstTpuHttpSrc", parent.class_size, class_init, parent.instance_size, NULL, 0));
}

GstElement *
gst_tpu_make_discreet_source (const gchar *location)
{
  static GOnce once = G_ONCE_INIT;
  GstElement *source = gst_element_make_from_uri (GST_URI_SRC, location, NULL, NULL);
  gpointer klass;

  if (!source || !g_str_equal (G_OBJECT_TYPE_NAME (source), "GstSoupHTTPSrc"))
    return source;
  klass = g_once (&once, register_subclass, source);
  gst_object_unref (gst_object_ref_sink (source));
  source = g_object_new (G_TYPE_FROM_CLASS (klass), "location", location, NULL);
  gst_pad_add_probe (source->srcpads->data, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, on_event, NULL,
                     NULL);
  return source;
}
