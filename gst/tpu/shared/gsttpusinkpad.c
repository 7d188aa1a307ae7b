/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Says why frames of a format that we do not read will not come. GStreamer itself says only
 * "not-linked" or "not-negotiated". The pad merely watches the queries, and changes no answer, so
 * that a converter upstream negotiates as it would without it. */

#include "gsttpusinkpad.h"
#include "gsttpuplacement.h"

#include "gsttpupaddebug.h"

#include "gst/tpu/gsttpuvideo-private.h"

#define GST_CAT_DEFAULT gst_tpu_pad_debug

struct _GstTpuSinkPad {
  GstPad parent;

  gint is_asking; /* atomic: upstream is being asked what it has */
  gint has_told;  /* atomic: until the caps change */
};

G_DEFINE_TYPE (GstTpuSinkPad, gst_tpu_sink_pad, GST_TYPE_PAD);

/* Whether @caps (nullable) are of raw video, none of which @pad takes. */
static gboolean
is_unreadable (GstPad *pad, const GstCaps *caps)
{
  g_autoptr (GstCaps) taken = gst_pad_get_pad_template_caps (pad);

  return caps && gst_caps_get_size (caps) > 0 &&
         gst_structure_has_name (gst_caps_get_structure (caps, 0), "video/x-raw") &&
         !gst_caps_can_intersect (caps, taken);
}

/* Returns: (transfer full): what is wrong with the first of @caps, and its cure */
static gchar *
explain (const GstCaps *caps)
{
  g_autoptr (GstCaps) first = gst_caps_fixate (gst_caps_copy_nth (caps, 0));
  const GstStructure *frames = gst_caps_get_structure (first, 0);
  const GstCapsFeatures *features = gst_caps_get_features (first, 0);
  const gchar *name = gst_structure_get_string (frames, "format");
  const gchar *drm_name = gst_structure_get_string (frames, "drm-format");
  const GstVideoFormatInfo *format =
      gst_video_format_get_info (gst_video_format_from_string (name ? name : ""));
  gint width = 0, height = 0;

  gst_structure_get_int (frames, "width", &width);
  gst_structure_get_int (frames, "height", &height);
  if (MAX (width, height) > TPU_MAX_FRAME_SIDE)
    return g_strdup_printf (
        "Frames of %dx%d are over the limit of %d pixels a side. Put videoscale "
        "before this element.",
        width, height, TPU_MAX_FRAME_SIDE);
  if (drm_name)
    return g_strdup_printf (
        "The frames are DMA-BUFs of the format %s, which this element cannot read%s. Put "
        "\"glupload ! glcolorconvert ! gldownload\" or the board's own converter before it.",
        drm_name,
        strchr (drm_name, ':') ? ", nor can videoconvert: they are tiled or compressed" : "");
  if (!gst_caps_features_contains (features, GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY) &&
      !tpu_video_caps_are_dma_buf (first)) {
    g_autofree gchar *memory = gst_caps_features_to_string (features);

    return g_strdup_printf ("The frames are in %s, which this element cannot read. Put an element "
                            "before it that brings them to system memory, such as gldownload.",
                            memory);
  }
  return g_strdup_printf (
      "The frames are %s, a %sformat that this element cannot read. Put videoconvert before it.",
      name ? name : "unnamed",
      GST_VIDEO_FORMAT_INFO_IS_TILED (format)         ? "tiled "
      : format->flags & GST_VIDEO_FORMAT_FLAG_COMPLEX ? "packed "
                                                      : "");
}

/* An error and not a warning: the stream is about to stop, and gst-launch may end before it has
 * printed a warning. */
static void
refuse_if_unreadable (GstPad *pad, const GstCaps *caps)
{
  g_autoptr (GstElement) element = gst_pad_get_parent_element (pad);
  g_autofree gchar *text = NULL;

  if (!element || !is_unreadable (pad, caps) ||
      !g_atomic_int_compare_and_exchange (&GST_TPU_SINK_PAD (pad)->has_told, FALSE, TRUE))
    return;
  text = explain (caps);
  GST_ELEMENT_ERROR (element, STREAM, FORMAT, ("%s", text), (NULL));
}

/* The first frame shows whether @srcpad was left unlinked, while our pad still has no source. */
static GstPadProbeReturn
on_first_frame (GstPad *srcpad, GstPadProbeInfo *probe, gpointer weak_pad)
{
  g_autoptr (GstPad) pad = gst_pad_is_linked (srcpad) ? NULL : g_weak_ref_get (weak_pad);
  g_autoptr (GstCaps) offered = pad ? gst_pad_peer_query_caps (pad, NULL) : NULL;
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (srcpad);

  if (offered && gst_caps_is_any (offered) && !gst_pad_has_current_caps (pad))
    refuse_if_unreadable (pad, caps);
  return GST_PAD_PROBE_REMOVE;
}

static void
weak_pad_free (gpointer weak_pad)
{
  g_weak_ref_clear (weak_pad);
  g_free (weak_pad);
}

static gboolean
watch_if_unlinked (GstElement *element, GstPad *srcpad, gpointer pad)
{
  GWeakRef *weak_pad;

  if (gst_pad_is_linked (srcpad))
    return TRUE;
  weak_pad = g_new (GWeakRef, 1);
  g_weak_ref_init (weak_pad, pad);
  gst_pad_add_probe (srcpad, GST_PAD_PROBE_TYPE_BUFFER, on_first_frame, weak_pad, weak_pad_free);
  return TRUE;
}

/* A decodebin tries its link when it knows the format, and the query that this sends does not say
 * whose it is. So all unlinked pads in the bin are watched. */
static void
watch_unlinked_pads (GstPad *pad)
{
  g_autoptr (GstElement) element = gst_pad_get_parent_element (pad);
  g_autoptr (GstObject) bin = element ? gst_object_get_parent (GST_OBJECT (element)) : NULL;
  g_autoptr (GstIterator) siblings =
      GST_IS_BIN (bin) ? gst_bin_iterate_elements (GST_BIN (bin)) : NULL;
  g_auto (GValue) sibling = G_VALUE_INIT;

  while (siblings && gst_iterator_next (siblings, &sibling) == GST_ITERATOR_OK)
    gst_element_foreach_src_pad (g_value_get_object (&sibling), watch_if_unlinked, pad);
}

/* Whether @query may be the last that @pad hears of a stream that it cannot take. */
static gboolean
is_suspect (GstPad *pad, GstQuery *query)
{
  GstCaps *caps;

  if (GST_QUERY_TYPE (query) == GST_QUERY_ACCEPT_CAPS)
    gst_query_parse_accept_caps (query, &caps);
  else if (GST_QUERY_TYPE (query) == GST_QUERY_CAPS)
    gst_query_parse_caps (query, &caps);
  else
    return FALSE;
  return gst_pad_is_active (pad) &&
         (caps ? is_unreadable (pad, caps) : !gst_pad_has_current_caps (pad));
}

static GstPadProbeReturn
on_query (GstPad *pad, GstPadProbeInfo *probe, gpointer data)
{
  GstTpuSinkPad *self = GST_TPU_SINK_PAD (pad);
  g_autoptr (GstCaps) offered = NULL;

  if (!is_suspect (pad, probe->data) ||
      !g_atomic_int_compare_and_exchange (&self->is_asking, FALSE, TRUE))
    return GST_PAD_PROBE_OK;
  /* The query alone means nothing, as upstream may only be trying its formats in turn. */
  offered = gst_pad_peer_query_caps (pad, NULL);
  g_atomic_int_set (&self->is_asking, FALSE);
  if (gst_caps_is_any (offered))
    watch_unlinked_pads (pad);
  else
    refuse_if_unreadable (pad, offered);
  return GST_PAD_PROBE_OK;
}

static void
on_caps (GstTpuSinkPad *self, GParamSpec *pspec, gpointer data)
{
  g_atomic_int_set (&self->has_told, FALSE);
}

static void
gst_tpu_sink_pad_init (GstTpuSinkPad *self)
{
  g_signal_connect (self, "notify::caps", G_CALLBACK (on_caps), NULL);
  gst_pad_add_probe (GST_PAD (self), GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PUSH,
                     on_query, NULL, NULL);
  gst_tpu_follow_geometry (GST_PAD (self));
}

static void
gst_tpu_sink_pad_class_init (GstTpuSinkPadClass *klass)
{
}
