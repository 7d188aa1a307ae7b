/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpupacketdecoder.h"

#include "gsttpucameradebug.h"

#include "convert/tpu-convert-spec.h"
#include "gst/tpu/gsttpuvideo-private.h"

/* Up to this size one thread keeps up, and costs least. */
#define MOST_PIXELS_FOR_ONE_THREAD ((gint64) 2560 * 1440)

struct _GstTpuPacketDecoder {
  GstPad *pad;
  GstTpuCpuMeter *meter;
  const GstTpuDecoderCallbacks *callbacks;
  gpointer user_data;

  GstCaps *caps;      /* (nullable): of the packets */
  GList *untried;     /* GstElementFactory, the best first */
  const gchar *name;  /* (nullable) */
  GstElement *chain;  /* (nullable): a pipeline of the decoder and a converter */
  GstPad *in, *out;   /* linked to the two ends of the chain */
  gboolean needs_key; /* a decoder has taken another's place */
  gint has_worked;    /* atomic */
  gchar *complaint;   /* atomic: the chain's first error */
  GstVideoInfo info;
};

static GstBusSyncReply
on_message (GstBus *bus, GstMessage *message, gpointer data)
{
  GstTpuPacketDecoder *self = data;
  g_autoptr (GError) error = NULL;
  gchar *complaint;

  gst_tpu_cpu_meter_follow (self->meter, message);
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR) {
    gst_message_parse_error (message, &error, NULL);
    complaint = g_strdup (error->message);
    if (!g_atomic_pointer_compare_and_exchange (&self->complaint, NULL, complaint))
      g_free (complaint);
  }
  gst_message_unref (message);
  return GST_BUS_DROP;
}

static GstFlowReturn
on_frame (GstPad *pad, GstObject *parent, GstBuffer *frame)
{
  GstTpuPacketDecoder *self = gst_pad_get_element_private (pad);

  g_atomic_int_set (&self->has_worked, TRUE);
  self->callbacks->frame (frame, &self->info, self->user_data);
  return GST_FLOW_OK;
}

static gboolean
on_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstTpuPacketDecoder *self = gst_pad_get_element_private (pad);
  GstCaps *caps;

  if (GST_EVENT_TYPE (event) == GST_EVENT_CAPS) {
    gst_event_parse_caps (event, &caps);
    if (!tpu_video_info_from_caps (&self->info, caps))
      gst_video_info_init (&self->info);
    self->callbacks->caps (caps, self->user_data);
  }
  gst_event_unref (event);
  return TRUE;
}

static gboolean
on_downstream_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstTpuPacketDecoder *self = gst_pad_get_element_private (pad);

  return gst_pad_peer_query (self->pad, query) || gst_pad_query_default (pad, NULL, query);
}

/* A decoder that knows the stream to be live holds no frames back for its threads. */
static gboolean
on_upstream_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  if (GST_QUERY_TYPE (query) != GST_QUERY_LATENCY)
    return gst_pad_query_default (pad, NULL, query);
  gst_query_set_latency (query, TRUE, 0, GST_CLOCK_TIME_NONE);
  return TRUE;
}

static GstPad *
new_pad (GstTpuPacketDecoder *self, GstPadDirection direction, GstElement *element)
{
  GstPad *pad = gst_object_ref_sink (gst_pad_new (NULL, direction));
  g_autoptr (GstPad) peer =
      gst_element_get_static_pad (element, direction == GST_PAD_SRC ? "sink" : "src");

  gst_pad_set_element_private (pad, self);
  if (direction == GST_PAD_SRC) {
    gst_pad_set_query_function (pad, on_upstream_query);
    gst_pad_link_full (pad, peer, GST_PAD_LINK_CHECK_NOTHING);
  } else {
    gst_pad_set_chain_function (pad, on_frame);
    gst_pad_set_event_function (pad, on_event);
    gst_pad_set_query_function (pad, on_downstream_query);
    gst_pad_link_full (peer, pad, GST_PAD_LINK_CHECK_NOTHING);
  }
  gst_pad_set_active (pad, TRUE);
  return pad;
}

static void
close_chain (GstTpuPacketDecoder *self)
{
  if (!self->chain)
    return;
  gst_element_set_state (self->chain, GST_STATE_NULL);
  gst_clear_object (&self->chain);
  gst_clear_object (&self->in);
  gst_clear_object (&self->out);
}

static void
send_segment (GstTpuPacketDecoder *self)
{
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_pad_push_event (self->in, gst_event_new_segment (&segment));
}

static void
limit_threads (GstElement *decoder, const GstCaps *caps)
{
  const GstStructure *fields = gst_caps_get_structure (caps, 0);
  gint width, height;

  if (g_object_class_find_property (G_OBJECT_GET_CLASS (decoder), "max-threads") &&
      gst_structure_get_int (fields, "width", &width) &&
      gst_structure_get_int (fields, "height", &height) &&
      (gint64) width * height <= MOST_PIXELS_FOR_ONE_THREAD)
    gst_util_set_object_arg (G_OBJECT (decoder), "max-threads", "1");
}

/* The converter does nothing unless the next element refuses the frames as they are. A decoder that
 * cannot start shows that by refusing its first packet. */
static void
open_chain (GstTpuPacketDecoder *self, GstElementFactory *factory)
{
  GstElement *decoder = gst_element_factory_create (factory, NULL), *converter;

  if (!decoder)
    return;
  self->name = g_intern_string (GST_OBJECT_NAME (factory));
  g_clear_pointer (&self->complaint, g_free);
  GST_DEBUG_OBJECT (self->pad, "Trying %s for %" GST_PTR_FORMAT, self->name, self->caps);
  limit_threads (decoder, self->caps);
  self->chain = gst_object_ref_sink (gst_pipeline_new ("decoder"));
  gst_bus_set_sync_handler (GST_ELEMENT_BUS (self->chain), on_message, self, NULL);
  gst_bin_add (GST_BIN (self->chain), decoder);
  if ((converter = gst_element_factory_make ("videoconvertscale", NULL))) {
    gst_bin_add (GST_BIN (self->chain), converter);
    gst_element_link_pads_full (decoder, "src", converter, "sink", GST_PAD_LINK_CHECK_NOTHING);
  }
  self->in = new_pad (self, GST_PAD_SRC, decoder);
  self->out = new_pad (self, GST_PAD_SINK, converter ? converter : decoder);
  gst_element_set_state (self->chain, GST_STATE_PLAYING);
  gst_pad_push_event (self->in, gst_event_new_stream_start ("packets"));
  gst_pad_push_event (self->in, gst_event_new_caps (self->caps));
  send_segment (self);
}

static GList *
list_decoders (const GstCaps *caps)
{
  GList *all, *fitting;

  if (gst_structure_has_name (gst_caps_get_structure (caps, 0), "video/x-raw"))
    return g_list_append (NULL, gst_element_factory_find ("identity"));
  all = gst_element_factory_list_get_elements (GST_ELEMENT_FACTORY_TYPE_DECODER |
                                                   GST_ELEMENT_FACTORY_TYPE_MEDIA_VIDEO |
                                                   GST_ELEMENT_FACTORY_TYPE_MEDIA_IMAGE,
                                               GST_RANK_MARGINAL);
  fitting = gst_element_factory_list_filter (all, caps, GST_PAD_SINK, FALSE);
  gst_plugin_feature_list_free (all);
  return g_list_sort (fitting, gst_plugin_feature_rank_compare_func);
}

static gboolean
have_same_field (const GstCaps *a, const GstCaps *b, const gchar *name)
{
  const GValue *first = gst_structure_get_value (gst_caps_get_structure (a, 0), name);
  const GValue *second = gst_structure_get_value (gst_caps_get_structure (b, 0), name);

  return first && second ? gst_value_compare (first, second) == GST_VALUE_EQUAL : first == second;
}

/* A decoder follows a new frame rate by itself, while a new size may be beyond it. */
static void
follow_caps (GstTpuPacketDecoder *self, GstCaps *caps)
{
  gboolean can_stay =
      self->chain &&
      gst_structure_has_name (gst_caps_get_structure (caps, 0),
                              gst_structure_get_name (gst_caps_get_structure (self->caps, 0))) &&
      have_same_field (caps, self->caps, "width") && have_same_field (caps, self->caps, "height");

  gst_caps_replace (&self->caps, caps);
  if (can_stay) {
    gst_pad_push_event (self->in, gst_event_new_caps (caps));
    return;
  }
  gst_tpu_packet_decoder_drain (self);
  close_chain (self);
  gst_plugin_feature_list_free (self->untried);
  self->untried = list_decoders (caps);
  self->name = NULL;
  g_atomic_int_set (&self->has_worked, FALSE);
}

GstTpuPacketDecoder *
gst_tpu_packet_decoder_new (GstPad *pad, GstTpuCpuMeter *meter,
                            const GstTpuDecoderCallbacks *callbacks, gpointer user_data)
{
  GstTpuPacketDecoder *self = g_new0 (GstTpuPacketDecoder, 1);

  self->pad = pad;
  self->meter = meter;
  self->callbacks = callbacks;
  self->user_data = user_data;
  return self;
}

void
gst_tpu_packet_decoder_free (GstTpuPacketDecoder *decoder)
{
  close_chain (decoder);
  gst_plugin_feature_list_free (decoder->untried);
  gst_clear_caps (&decoder->caps);
  g_free (decoder->complaint);
  g_free (decoder);
}

static gboolean
give_up (GstTpuPacketDecoder *self, GError **error)
{
  const gchar *type = gst_structure_get_name (gst_caps_get_structure (self->caps, 0));

  if (self->name)
    g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_DECODE, "%s cannot decode its %s. %s",
                 self->name, type,
                 self->complaint ? self->complaint
                                 : "Check that the next element takes raw video of any size.");
  else
    g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_CODEC_NOT_FOUND,
                 "There is no decoder for its %s. Install GStreamer's libav plugin.", type);
  return FALSE;
}

/* A decoder allocates the frame that a header asks for, before any element can turn it down. */
static gboolean
check_size (const GstCaps *caps, GError **error)
{
  gint width = 0, height = 0;

  gst_structure_get (gst_caps_get_structure (caps, 0), "width", G_TYPE_INT, &width, "height",
                     G_TYPE_INT, &height, NULL);
  if (MAX (width, height) <= TPU_MAX_FRAME_SIDE)
    return TRUE;
  g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
               "Its frames are %dx%d, which is over the limit of %d pixels a side. Have it send "
               "smaller ones.",
               width, height, TPU_MAX_FRAME_SIDE);
  return FALSE;
}

gboolean
gst_tpu_packet_decoder_push (GstTpuPacketDecoder *decoder, GstCaps *caps, GstBuffer *packet,
                             GError **error)
{
  if (!decoder->caps || !gst_caps_is_equal (caps, decoder->caps)) {
    if (!check_size (caps, error))
      return FALSE;
    follow_caps (decoder, caps);
  }
  if (gst_pad_check_reconfigure (decoder->pad) && decoder->chain)
    gst_pad_push_event (decoder->out, gst_event_new_reconfigure ());
  for (;;) {
    while (!decoder->chain && decoder->untried) {
      g_autoptr (GstElementFactory) factory = decoder->untried->data;

      decoder->untried = g_list_delete_link (decoder->untried, decoder->untried);
      decoder->needs_key = TRUE;
      open_chain (decoder, factory);
    }
    if (!decoder->chain)
      return give_up (decoder, error);
    decoder->needs_key &= GST_BUFFER_FLAG_IS_SET (packet, GST_BUFFER_FLAG_DELTA_UNIT);
    if (decoder->needs_key || gst_pad_push (decoder->in, gst_buffer_ref (packet)) == GST_FLOW_OK)
      return TRUE;
    close_chain (decoder);
    if (g_atomic_int_get (&decoder->has_worked))
      return give_up (decoder, error);
  }
}

/* An EOS would drain it too, but is an error if the packets gave no picture. */
void
gst_tpu_packet_decoder_drain (GstTpuPacketDecoder *decoder)
{
  if (!decoder->chain)
    return;
  gst_pad_push_event (decoder->in, gst_video_event_new_still_frame (TRUE));
  gst_pad_push_event (decoder->in, gst_event_new_flush_start ());
  gst_pad_push_event (decoder->in, gst_event_new_flush_stop (TRUE));
  send_segment (decoder);
}

const gchar *
gst_tpu_packet_decoder_get_name (GstTpuPacketDecoder *decoder)
{
  return decoder->name;
}
