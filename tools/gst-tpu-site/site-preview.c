/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "site-preview.h"

#include "site-element.h"

#include <gst/app/app.h>

/* A camera that decodes only its key frames may take several seconds to give the next. */
#define FRESH_TIME (10 * G_TIME_SPAN_SECOND)
/* However many look, no more pictures are made than one in this time. */
#define LEAST_STEP (90 * G_TIME_SPAN_MILLISECOND)

struct _SitePreview {
  GstStructure *overlay;
  GstElement *pipeline, *source, *sink; /* NULL until somebody looks */
  gint is_wanted;                       /* atomic */
  gint64 offered_at;                    /* of the streaming thread */
  GBytes *picture;
  gint64 picture_time, asked_at;
  guint number;
};

SitePreview *
site_preview_new (const GstStructure *overlay)
{
  SitePreview *preview = g_new0 (SitePreview, 1);

  preview->overlay = gst_structure_copy (overlay);
  return preview;
}

void
site_preview_free (SitePreview *preview)
{
  if (preview->pipeline)
    gst_element_set_state (preview->pipeline, GST_STATE_NULL);
  gst_clear_object (&preview->pipeline);
  g_clear_pointer (&preview->picture, g_bytes_unref);
  gst_structure_free (preview->overlay);
  g_free (preview);
}

static gboolean
build (SitePreview *preview)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GstElement) front = gst_parse_bin_from_description (
      "videoconvertscale add-borders=false ! "
      "capsfilter caps=\"video/x-raw,format=I420,width=[16,960],pixel-aspect-ratio=1/1\"",
      TRUE, &error);
  g_autoptr (GstElement) encoder = gst_element_factory_make_full ("jpegenc", "quality", 75, NULL);
  GstElement *overlay;

  if (error || !encoder) {
    g_warning_once ("Live pictures need GStreamer's base and good plugins. Install those.");
    return FALSE;
  }
  overlay = site_element_make (preview->overlay);
  preview->pipeline = gst_object_ref_sink (gst_pipeline_new (NULL));
  preview->source = gst_element_factory_make_full (
      "appsrc", "name", "preview", "is-live", TRUE, "format", GST_FORMAT_TIME, "max-buffers",
      G_GUINT64_CONSTANT (1), "leaky-type", GST_APP_LEAKY_TYPE_DOWNSTREAM, NULL);
  preview->sink = gst_element_factory_make_full ("appsink", "sync", FALSE, "max-buffers", 1, "drop",
                                                 TRUE, "enable-last-sample", FALSE, NULL);
  gst_bin_add_many (GST_BIN (preview->pipeline), preview->source, gst_object_ref_sink (front),
                    overlay, gst_object_ref_sink (encoder), preview->sink, NULL);
  gst_element_link_many (preview->source, front, overlay, encoder, preview->sink, NULL);
  /* Nobody reads the bus, so its messages would pile up. */
  gst_pipeline_set_auto_flush_bus (GST_PIPELINE (preview->pipeline), FALSE);
  gst_bus_set_flushing (GST_ELEMENT_BUS (preview->pipeline), TRUE);
  gst_element_set_state (preview->pipeline, GST_STATE_PLAYING);
  return TRUE;
}

void
site_preview_offer (SitePreview *preview, GstPad *pad, GstBuffer *frame)
{
  g_autoptr (GstCaps) caps = NULL;
  g_autoptr (GstSample) sample = NULL;

  if (!g_atomic_int_get (&preview->is_wanted) ||
      g_get_monotonic_time () - preview->offered_at < LEAST_STEP)
    return;
  g_atomic_int_set (&preview->is_wanted, FALSE);
  preview->offered_at = g_get_monotonic_time ();
  caps = gst_pad_get_current_caps (pad);
  sample = gst_sample_new (frame, caps, NULL, NULL);
  gst_app_src_push_sample (GST_APP_SRC (preview->source), sample);
}

GBytes *
site_preview_look (SitePreview *preview, guint *number)
{
  g_autoptr (GstSample) sample = NULL;
  gint64 now = g_get_monotonic_time ();

  if (!preview->pipeline && !build (preview))
    return NULL;
  if ((sample = gst_app_sink_try_pull_sample (GST_APP_SINK (preview->sink), 0))) {
    gpointer data;
    gsize size;

    gst_buffer_extract_dup (gst_sample_get_buffer (sample), 0, -1, &data, &size);
    g_clear_pointer (&preview->picture, g_bytes_unref);
    preview->picture = g_bytes_new_take (data, size);
    preview->picture_time = preview->asked_at;
    preview->number++;
  }
  preview->asked_at = now;
  g_atomic_int_set (&preview->is_wanted, TRUE);
  *number = preview->number;
  return preview->picture && now - preview->picture_time < FRESH_TIME
             ? g_bytes_ref (preview->picture)
             : NULL;
}
