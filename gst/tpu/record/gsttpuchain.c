/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpuchain.h"

#include "base/tpu-error.h"

#include <gst/video/video.h>

/* How long the elements may take to give out what they hold. */
#define PATIENCE (30 * GST_SECOND)

struct _GstTpuChain {
  GstElement *pipeline;
  GstPad *pad;   /* (nullable): feeds the first element */
  GstCaps *caps; /* (nullable): the last that were sent */
  GstTpuChainFunc func;
  gpointer user_data;
};

static void
on_handoff (GstElement *sink, GstBuffer *buffer, GstPad *pad, GstTpuChain *chain)
{
  chain->func (pad, buffer, chain->user_data);
}

/* Sets @error to what an element has posted, or else to @otherwise. Returns: FALSE */
static gboolean
fail (GstTpuChain *chain, GstMessage *message, const gchar *otherwise, GError **error)
{
  g_autoptr (GstMessage) posted =
      message ? gst_message_ref (message)
              : gst_bus_pop_filtered (GST_ELEMENT_BUS (chain->pipeline), GST_MESSAGE_ERROR);
  g_autoptr (GError) cause = NULL;

  if (posted)
    gst_message_parse_error (posted, &cause, NULL);
  g_set_error (error, TPU_ERROR, TPU_ERROR_FAILED, "%s has failed: %s",
               posted ? GST_MESSAGE_SRC_NAME (posted) : "An element",
               cause ? cause->message : otherwise);
  return FALSE;
}

/* Keeps other messages from piling up on a bus that has no watch. */
static GstBusSyncReply
filter_message (GstBus *bus, GstMessage *message, gpointer data)
{
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR ||
      GST_MESSAGE_TYPE (message) == GST_MESSAGE_EOS)
    return GST_BUS_PASS;
  gst_message_unref (message);
  return GST_BUS_DROP;
}

GstTpuChain *
gst_tpu_chain_new (const gchar *description, GstTpuChainFunc func, gpointer user_data,
                   GError **error)
{
  g_autofree gchar *text =
      g_strdup_printf ("identity name=first ! %s ! fakesink name=last sync=false async=false "
                       "enable-last-sample=false signal-handoffs=true",
                       description);
  GstElement *pipeline = gst_parse_launch_full (text, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);
  g_autoptr (GstTpuChain) chain = NULL;
  g_autoptr (GstElement) first = NULL, last = NULL;

  if (!pipeline)
    return NULL;
  chain = g_new0 (GstTpuChain, 1);
  *chain = (GstTpuChain){ .pipeline = gst_object_ref_sink (pipeline),
                          .pad = gst_object_ref_sink (gst_pad_new ("src", GST_PAD_SRC)),
                          .func = func,
                          .user_data = user_data };
  gst_bus_set_sync_handler (GST_ELEMENT_BUS (pipeline), filter_message, NULL, NULL);
  first = gst_bin_get_by_name (GST_BIN (pipeline), "first");
  last = gst_bin_get_by_name (GST_BIN (pipeline), "last");
  g_signal_connect (last, "handoff", G_CALLBACK (on_handoff), chain);
  gst_pad_link_full (chain->pad, first->sinkpads->data, GST_PAD_LINK_CHECK_NOTHING);
  gst_pad_set_active (chain->pad, TRUE);
  if (gst_element_set_state (pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE) {
    fail (chain, NULL, "it does not start.", error);
    return NULL;
  }
  gst_pad_push_event (chain->pad, gst_event_new_stream_start ("recording"));
  return g_steal_pointer (&chain);
}

void
gst_tpu_chain_free (GstTpuChain *chain)
{
  gst_element_set_state (chain->pipeline, GST_STATE_NULL);
  gst_pad_set_active (chain->pad, FALSE);
  gst_object_unref (chain->pipeline);
  gst_object_unref (chain->pad);
  gst_clear_caps (&chain->caps);
  g_free (chain);
}

gboolean
gst_tpu_chain_push (GstTpuChain *chain, GstCaps *caps, GstBuffer *buffer, gboolean wants_key,
                    GError **error)
{
  const gboolean is_first = !chain->caps;
  GstSegment segment;

  if (is_first || !gst_caps_is_equal (caps, chain->caps)) {
    gst_caps_replace (&chain->caps, caps);
    gst_pad_push_event (chain->pad, gst_event_new_caps (caps));
  }
  if (is_first) {
    gst_segment_init (&segment, GST_FORMAT_TIME);
    gst_pad_push_event (chain->pad, gst_event_new_segment (&segment));
  }
  if (wants_key)
    gst_pad_push_event (
        chain->pad, gst_video_event_new_downstream_force_key_unit (
                        GST_CLOCK_TIME_NONE, GST_CLOCK_TIME_NONE, GST_CLOCK_TIME_NONE, TRUE, 0));
  return gst_pad_push (chain->pad, buffer) == GST_FLOW_OK ||
         fail (chain, NULL, "it does not take this video.", error);
}

gboolean
gst_tpu_chain_finish (GstTpuChain *chain, GError **error)
{
  g_autoptr (GstMessage) message = NULL;
  const gboolean is_sent = gst_pad_push_event (chain->pad, gst_event_new_eos ());

  message = gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (chain->pipeline), is_sent ? PATIENCE : 0,
                                        GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  return (message && GST_MESSAGE_TYPE (message) == GST_MESSAGE_EOS) ||
         fail (chain, message, "it does not finish.", error);
}
