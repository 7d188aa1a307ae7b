/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The meta cannot learn two things by itself. A scaler before GStreamer 1.28 does not say whether
 * it added borders. And many elements that move no pixel drop the meta's witness, just as those do
 * that crop or turn. In both cases the sink pad goes back through the pipeline to the element that
 * attached the results, and looks at each element on the way. */

#include "gsttpuplacement.h"

#include "gst/tpu/gsttpu-private.h"
#include "gst/tpu/gsttpuframeless.h"
#include "gst/tpu/gsttpuvideo-private.h"

#include <gst/base/gstbasetransform.h>

GST_DEBUG_CATEGORY_STATIC (gst_tpu_placement_debug);
#define GST_CAT_DEFAULT gst_tpu_placement_debug

/* Ends the search in a pipeline that has a loop. */
#define MOST_LINKS 256

/* The way that results have come to a pad. */
typedef struct {
  gboolean is_found;      /* a pad on it has frames of the results' size */
  gboolean is_complete;   /* it starts at an element that attaches results */
  gboolean has_overlay;   /* a tpuoverlay is on it */
  TpuTransform transform; /* what the scalers since that pad do */
  GstElement *suspect;    /* (owned) (nullable): the nearest element that may move the picture */
} Way;

static void
way_clear (Way *way)
{
  gst_clear_object (&way->suspect);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Way, way_clear)

static gboolean
attaches_results (GstElement *element)
{
  return g_strv_contains ((const gchar *[]){ "GstTpuInfer", "GstTpuTrack", NULL },
                          G_OBJECT_TYPE_NAME (element));
}

static gboolean
has_any (const gchar *text, const gchar *const *words)
{
  while (*words && !strstr (text, *words))
    words++;
  return *words != NULL;
}

static gboolean
has_class (GstElement *element, const gchar *const *words)
{
  const gchar *klass = gst_element_get_metadata (element, GST_ELEMENT_METADATA_KLASS);

  return klass && has_any (klass, words);
}

/* Hardware converters can crop and turn too, each under its own names. */
static gboolean
is_set_to_move (GstElement *element)
{
  static const gchar *const words[] = { "flip", "rotat",    "direction", "orientation",
                                        "crop", "controls", NULL };
  guint count;
  g_autofree GParamSpec **specs =
      g_object_class_list_properties (G_OBJECT_GET_CLASS (element), &count);

  for (guint i = 0; i < count; i++) {
    g_auto (GValue) value = G_VALUE_INIT;

    if (!(specs[i]->flags & G_PARAM_READABLE) || !has_any (specs[i]->name, words))
      continue;
    g_object_get_property (G_OBJECT (element), specs[i]->name, &value);
    if (!g_param_value_defaults (specs[i], &value))
      return TRUE;
  }
  return FALSE;
}

/* Whether @element at most scales the picture. One that is not known to is taken to move it. */
static gboolean
keeps_places (GstElement *element, gboolean resizes)
{
  static const gchar *const classes[] = { "Generic",     "Converter", "Scaler",  "Colorspace",
                                          "Deinterlace", "Codec",     "Encoder", "Decoder",
                                          "Overlay",     "Analyzer",  NULL };
  static const gchar *const filters[] = {
    "alpha",       "clockoverlay", "gaussianblur", "glcolorbalance",
    "gldownload",  "glupload",     "glcolorscale", "smooth",
    "textoverlay", "timeoverlay",  "videoflip",    "videomedian",
    NULL
  };
  GstElementFactory *factory = gst_element_get_factory (element);

  /* An element that passes its buffers on has not dropped the witness. */
  if (!resizes && GST_IS_BASE_TRANSFORM (element) &&
      (gst_base_transform_is_passthrough (GST_BASE_TRANSFORM (element)) ||
       gst_base_transform_is_in_place (GST_BASE_TRANSFORM (element))))
    return TRUE;
  return (has_class (element, classes) ||
          (factory && g_strv_contains (filters, GST_OBJECT_NAME (factory)))) &&
         !is_set_to_move (element);
}

static gboolean
adds_borders (GstElement *element)
{
  const GParamSpec *spec =
      g_object_class_find_property (G_OBJECT_GET_CLASS (element), "add-borders");
  gboolean adds = FALSE;

  if (spec && spec->value_type == G_TYPE_BOOLEAN)
    g_object_get (element, spec->name, &adds, NULL);
  return adds;
}

/* Leaves @frame alone unless @caps (nullable) are of raw video. Returns: whether they are */
static gboolean
parse_frame (const GstCaps *caps, TpuFrameShape *frame)
{
  GstVideoInfo info;

  if (!caps || !gst_caps_is_fixed (caps) ||
      !gst_structure_has_name (gst_caps_get_structure (caps, 0), "video/x-raw") ||
      !(tpu_video_info_from_caps (&info, caps) || gst_video_info_from_caps (&info, caps)))
    return FALSE;
  *frame = tpu_frame_shape_from_info (&info);
  return TRUE;
}

static gboolean
read_frame (GstPad *pad, TpuFrameShape *frame)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);

  return parse_frame (caps, frame);
}

/* Returns: (transfer full) (nullable): the sink pad whose frames leave by @src of @element */
static GstPad *
find_input (GstElement *element, GstPad *src)
{
  GstPad *sink = gst_pad_get_single_internal_link (src);

  if (sink || !element)
    return sink;
  if (g_str_equal (G_OBJECT_TYPE_NAME (element), "GstInputSelector"))
    g_object_get (element, "active-pad", &sink, NULL);
  return sink ? sink : gst_element_get_static_pad (element, "video_sink");
}

/* Goes back from @pad to where results of the frame @base were attached or, if that is NULL, to
 * the source. */
static Way
trace (GstPad *pad, const TpuFrameShape *base)
{
  g_autoptr (GstPad) sink = gst_object_ref (pad);
  TpuTransform transform = TPU_TRANSFORM_IDENTITY;
  TpuFrameShape frame = { 1, 1, 1 };
  Way way = { 0 };

  read_frame (pad, &frame);
  for (guint i = 0; sink && i < MOST_LINKS; i++) {
    g_autoptr (GstPad) src = gst_pad_get_peer (sink);
    g_autoptr (GstElement) element = src ? gst_pad_get_parent_element (src) : NULL;
    const TpuFrameShape out = frame;

    if (base && frame.width == base->width && frame.height == base->height) {
      way.is_found = TRUE;
      way.transform = transform;
    }
    way.is_complete = base && element && attaches_results (element);
    if (!src || way.is_complete)
      break;
    way.has_overlay |= element && g_str_equal (G_OBJECT_TYPE_NAME (element), "GstTpuOverlay");
    gst_object_unref (sink);
    sink = find_input (element, src);
    if (sink && read_frame (sink, &frame)) {
      TpuTransform step = tpu_frame_shape_scale (&frame, &out, element && adds_borders (element));

      transform = tpu_transform_compose (&step, &transform);
    }
    /* A bin's pads lead to the elements inside it. */
    if (sink && element && !GST_IS_BIN (element) && !way.suspect &&
        !keeps_places (element, frame.width != out.width || frame.height != out.height))
      way.suspect = gst_object_ref (element);
  }
  return way;
}

/* Corrects @geometry, which is that of @buffer at @pad, by the way that the buffer has come.
 * Returns: whether the way has told more than the buffer does */
static gboolean
complete_geometry (GstPad *pad, GstBuffer *buffer, TpuGeometry *geometry)
{
  const TpuGeometry *noted = &gst_buffer_get_tpu_meta (buffer)->geometry;
  gboolean has_witness = tpu_buffer_has_witness (buffer);
  g_auto (Way) way = { 0 };

  if (noted->certainty >= TPU_CERTAINTY_LOST || noted->crop.width > 0 || geometry->crop.width > 0 ||
      (has_witness && !geometry->guesses_borders))
    return FALSE;
  way = trace (pad, &geometry->base);
  GST_LOG_OBJECT (pad, "%s; the nearest element that may move the picture is %" GST_PTR_FORMAT,
                  has_witness ? "A scaler has changed the shape"
                              : "An element has dropped the tagged metas",
                  way.suspect);
  if (!way.is_found || (!has_witness && (way.suspect || !way.is_complete)))
    return FALSE;
  geometry->to_frame = way.transform;
  geometry->guesses_borders = FALSE;
  geometry->certainty = TPU_CERTAINTY_INFERRED;
  return TRUE;
}

/* What the probes of one pad know. */
typedef struct {
  TpuFrameShape frame;
  gboolean has_last;
  TpuGeometry last; /* of the last buffer, if that had results */
} Follower;

static void
follow_buffer (Follower *self, GstPad *pad, GstPadProbeInfo *info)
{
  GstBuffer *buffer = GST_PAD_PROBE_INFO_BUFFER (info);
  g_autoptr (TpuResults) results = NULL;

  self->has_last =
      self->frame.width > 0 && tpu_buffer_get_geometry (buffer, &self->frame, &self->last);
  if (!self->has_last || !complete_geometry (pad, buffer, &self->last))
    return;
  results = tpu_results_ref (tpu_buffer_get_results (buffer));
  info->data = tpu_buffer_make_writable (buffer);
  tpu_buffer_store_results (info->data, results, &self->last);
}

static void
follow_frameless (Follower *self, GstPad *pad, GstPadProbeInfo *info)
{
  gboolean is_implied;
  const TpuResults *frameless = tpu_event_parse_frameless (info->data, &is_implied);
  g_autoptr (GstElement) element = frameless ? gst_pad_get_parent_element (pad) : NULL;
  g_autoptr (TpuResults) moved = NULL, placed = NULL;

  if (!element || !self->has_last || self->last.certainty >= TPU_CERTAINTY_LOST ||
      !attaches_results (element))
    return;
  moved = tpu_geometry_move_frameless (&self->last, frameless);
  /* Objects of an unknown tile are left out. */
  placed = moved ? tpu_geometry_place (&self->last, moved, NULL)
                 : tpu_geometry_place (&self->last, frameless, &(TpuBox){ 0 });
  gst_event_unref (info->data);
  info->data = tpu_event_new_frameless (placed, is_implied);
}

static GstPadProbeReturn
on_data (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Follower *self = data;
  GstCaps *caps;

  if (info->type & GST_PAD_PROBE_TYPE_BUFFER) {
    follow_buffer (self, pad, info);
  } else if (GST_EVENT_TYPE (info->data) == GST_EVENT_CAPS) {
    gst_event_parse_caps (info->data, &caps);
    parse_frame (caps, &self->frame);
  } else {
    follow_frameless (self, pad, info);
  }
  return GST_PAD_PROBE_OK;
}

void
gst_tpu_follow_geometry (GstPad *sink)
{
  GST_DEBUG_CATEGORY_INIT (gst_tpu_placement_debug, "tpuplacement", 0,
                           "Where results lie in the picture");
  gst_pad_add_probe (sink, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, on_data,
                     g_new0 (Follower, 1), g_free);
}

gboolean
gst_tpu_has_passed_overlay (GstPad *sink, const TpuGeometry *geometry)
{
  g_auto (Way) way = trace (sink, &geometry->base);

  return way.has_overlay;
}

void
gst_tpu_post_lost_place (GstPad *sink)
{
  g_autoptr (GstElement) element = gst_pad_get_parent_element (sink);
  g_auto (Way) way = trace (sink, NULL);
  g_autofree gchar *suspect = way.suspect ? gst_element_get_name (way.suspect) : NULL;

  GST_ELEMENT_ERROR (
      element, STREAM, FAILED,
      ("%s may have cropped or turned the picture since tpuinfer saw it, and does not say how, so "
       "the results cannot be placed. Move it before the first tpuinfer, or after %s. From "
       "GStreamer 1.28, videoflip, videocrop and videobox may stand between them.",
       suspect ? suspect : "An element", GST_OBJECT_NAME (element)),
      (NULL));
}

/* Returns: (transfer full) (nullable): the mixer that feeds @pad, unless an element between them
 * may bring objects of its own or, as an overlay that hides does, has dealt with their loss */
static GstElement *
find_mixer (GstPad *pad)
{
  g_autoptr (GstPad) sink = gst_object_ref (pad);

  for (guint i = 0; sink && i < MOST_LINKS; i++) {
    g_autoptr (GstPad) src = gst_pad_get_peer (sink);
    g_autoptr (GstElement) element = src ? gst_pad_get_parent_element (src) : NULL;

    if (element && !GST_IS_BIN (element)) {
      if (has_class (element, (const gchar *[]){ "Compositor", NULL }))
        return g_steal_pointer (&element);
      if (!has_class (element, (const gchar *[]){ "Generic", "Converter", "Scaler", NULL }) &&
          !g_str_equal (G_OBJECT_TYPE_NAME (element), "GstTpuConvert"))
        return NULL;
    }
    gst_object_unref (sink);
    sink = src ? find_input (element, src) : NULL;
  }
  return NULL;
}

/* A GstElementForeachPadFunc, which stops at the first @pad that results come to. */
static gboolean
gets_no_results (GstElement *mixer, GstPad *pad, gpointer has_results)
{
  g_auto (Way) way = trace (pad, &(TpuFrameShape){ 0 });

  *(gboolean *) has_results = way.is_complete;
  return !way.is_complete;
}

gboolean
gst_tpu_require_unmixed (GstPad *sink)
{
  g_autoptr (GstElement) mixer = NULL, element = NULL;
  g_autofree gchar *name = NULL;
  gboolean had_results = FALSE;
  guint major, minor, micro, nano;

  /* A newer mixer keeps results, and its frame has none only while its inputs bring none. */
  gst_version (&major, &minor, &micro, &nano);
  if (minor >= 28 || !(mixer = find_mixer (sink)))
    return TRUE;
  gst_element_foreach_sink_pad (mixer, gets_no_results, &had_results);
  if (!had_results)
    return TRUE;
  element = gst_pad_get_parent_element (sink);
  name = gst_element_get_name (mixer);
  GST_ELEMENT_ERROR (element, STREAM, FAILED,
                     ("%s drops the results of tpuinfer, as mixers do before GStreamer 1.28. Move "
                      "it before the first tpuinfer, or give each of its inputs a %s of its own.",
                      name, GST_OBJECT_NAME (gst_element_get_factory (element))),
                     (NULL));
  return FALSE;
}

gboolean
gst_tpu_require_place (GstPad *sink, GstBuffer *buffer, const GstVideoInfo *info)
{
  if (!tpu_buffer_get_results (buffer))
    return gst_tpu_require_unmixed (sink);
  if (tpu_buffer_can_place_results (buffer, info))
    return TRUE;
  gst_tpu_post_lost_place (sink);
  return FALSE;
}
