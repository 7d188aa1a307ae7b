/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The tag alone does not say which way up a frame is. A videoflip with a fixed direction passes it
 * on unchanged, and so does one at auto in GStreamer 1.22. So we follow the stream back to where
 * the tag came from, and ask each element on the way how it turns the picture. */

#include "gsttpuorientation.h"

#include "gsttpupaddebug.h"

#define GST_CAT_DEFAULT gst_tpu_pad_debug

/* Ends the search in a pipeline that has a loop. */
#define MOST_LINKS 256

static const TpuTurn turns[] = {
  [GST_VIDEO_ORIENTATION_90R] = TPU_TURN_TRANSPOSE | TPU_TURN_FLIP_X,
  [GST_VIDEO_ORIENTATION_180] = TPU_TURN_FLIP_X | TPU_TURN_FLIP_Y,
  [GST_VIDEO_ORIENTATION_90L] = TPU_TURN_TRANSPOSE | TPU_TURN_FLIP_Y,
  [GST_VIDEO_ORIENTATION_HORIZ] = TPU_TURN_FLIP_X,
  [GST_VIDEO_ORIENTATION_VERT] = TPU_TURN_FLIP_Y,
  [GST_VIDEO_ORIENTATION_UL_LR] = TPU_TURN_TRANSPOSE,
  [GST_VIDEO_ORIENTATION_UR_LL] = TPU_TURN_TRANSPOSE | TPU_TURN_FLIP_X | TPU_TURN_FLIP_Y,
};

TpuTurn
gst_tpu_turn_from_method (GstVideoOrientationMethod method)
{
  return (guint) method < G_N_ELEMENTS (turns) ? turns[method] : TPU_TURN_NONE;
}

/* Returns: the value of video-direction that does @turn */
static const gchar *
name_turn (TpuTurn turn)
{
  g_autoptr (GEnumClass) methods = g_type_class_ref (GST_TYPE_VIDEO_ORIENTATION_METHOD);
  gint method = 0;

  while (turns[method] != turn)
    method++;
  return g_enum_get_value (methods, method)->value_nick;
}

/* Returns: whether the tag @event has an orientation, which it then puts in @tagged */
static gboolean
read_tag (GstEvent *event, GstTpuOrientation *tagged)
{
  GstVideoOrientationMethod method;
  GstTagList *tags;

  gst_event_parse_tag (event, &tags);
  if (!gst_video_orientation_from_tag (tags, &method))
    return FALSE;
  tagged->turn = gst_tpu_turn_from_method (method);
  tagged->is_of_stream = gst_tag_list_get_scope (tags) == GST_TAG_SCOPE_STREAM;
  return TRUE;
}

void
gst_tpu_orientation_follow (GstTpuOrientation *orientation, GstEvent *event)
{
  GstTpuOrientation tagged;

  if (GST_EVENT_TYPE (event) == GST_EVENT_STREAM_START)
    *orientation = (GstTpuOrientation){ 0 };
  else if (GST_EVENT_TYPE (event) == GST_EVENT_TAG && read_tag (event, &tagged) &&
           (tagged.is_of_stream || !orientation->is_of_stream))
    *orientation = tagged;
}

static gboolean
has_tag (GstPad *pad)
{
  GstTpuOrientation tagged;

  for (guint i = 0;; i++) {
    g_autoptr (GstEvent) event = gst_pad_get_sticky_event (pad, GST_EVENT_TAG, i);

    if (!event || read_tag (event, &tagged))
      return event != NULL;
  }
}

/* Whether the tag began between @sinkpad and @srcpad of one element, so that it already allows for
 * all that was done before. The pads of a queue tell nothing, as they are at different frames. */
static gboolean
adds_tag (GstPad *sinkpad, GstPad *srcpad)
{
  return gst_pad_get_task_state (srcpad) == GST_TASK_STOPPED && has_tag (srcpad) &&
         !has_tag (sinkpad);
}

/* Returns: (transfer full) (nullable): the sink pad that feeds @srcpad; of several, the one with
 * the same stream */
static GstPad *
find_input (GstPad *srcpad)
{
  g_autoptr (GstIterator) links = gst_pad_iterate_internal_links (srcpad);
  g_autofree gchar *wanted = gst_pad_get_stream_id (srcpad);
  g_auto (GValue) link = G_VALUE_INIT;
  GstPad *input = NULL;

  while (links && gst_iterator_next (links, &link) == GST_ITERATOR_OK) {
    g_autofree gchar *id = gst_pad_get_stream_id (g_value_get_object (&link));

    if (!input || g_strcmp0 (id, wanted) == 0)
      g_set_object (&input, g_value_get_object (&link));
  }
  return input;
}

/* Returns: how @element (nullable) turns its frames; auto if it sets them upright */
static GstVideoOrientationMethod
get_method (GstElement *element)
{
  GstVideoOrientationMethod method = GST_VIDEO_ORIENTATION_IDENTITY;
  GParamSpec *spec =
      element ? g_object_class_find_property (G_OBJECT_GET_CLASS (element), "video-direction")
              : NULL;

  /* tpuconvert has the property too, but turns only what the model sees. */
  if (spec && spec->value_type == GST_TYPE_VIDEO_ORIENTATION_METHOD &&
      !g_str_equal (G_OBJECT_TYPE_NAME (element), "GstTpuConvert"))
    g_object_get (element, "video-direction", &method, NULL);
  return method;
}

TpuTurn
gst_tpu_orientation_get_turn (const GstTpuOrientation *orientation, GstPad *sinkpad)
{
  g_autoptr (GstPad) pad = NULL;
  TpuTurn undo = TPU_TURN_NONE, turn;

  /* Without a turn in the tag, a flip is how the user sets a camera upright, and it stands. */
  if (orientation->turn == TPU_TURN_NONE)
    return TPU_TURN_NONE;

  pad = gst_object_ref (sinkpad);
  for (guint i = 0; i < MOST_LINKS; i++) {
    g_autoptr (GstPad) srcpad = gst_pad_get_peer (pad);
    g_autoptr (GstElement) element = srcpad ? gst_pad_get_parent_element (srcpad) : NULL;
    GstVideoOrientationMethod method = get_method (element);

    gst_clear_object (&pad);
    /* A bin that turns is passed whole, or the element inside it would count again. */
    if (method != GST_VIDEO_ORIENTATION_IDENTITY)
      pad = gst_element_get_static_pad (element, "sink");
    else if (srcpad)
      pad = find_input (srcpad);
    if (!pad || adds_tag (pad, srcpad))
      break;
    if (method == GST_VIDEO_ORIENTATION_AUTO) {
      GST_LOG_OBJECT (sinkpad,
                      "The orientation tag is ignored, as %" GST_PTR_FORMAT
                      " has set the picture upright",
                      element);
      return TPU_TURN_NONE;
    }
    undo = tpu_turn_chain (undo, tpu_turn_invert (gst_tpu_turn_from_method (method)));
  }
  turn = tpu_turn_chain (undo, orientation->turn);
  GST_LOG_OBJECT (sinkpad,
                  "The orientation tag asks for %s; after the flips upstream, the model sees %s",
                  name_turn (orientation->turn), name_turn (turn));
  return turn;
}
