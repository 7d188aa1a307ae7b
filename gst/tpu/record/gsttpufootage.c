/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpufootage.h"

#include "gsttpuencoder.h"
#include "gsttpurecorddebug.h"

#include "gst/tpu/gsttpuupstream.h"

struct _GstTpuFootage {
  GstPad *sinkpad;
  GstTpuReel *reel;
  gchar *chosen_encoder; /* (nullable) */

  GstTpuPacketFeed *feed;  /* (nullable): only to be compared */
  GstTpuPacketTap *camera; /* (nullable): on @feed */

  GstTpuPacketTap *encoded;
  GstTpuEncoder *encoder; /* (nullable): for frames of @info and @turn */
  GstVideoInfo info;
  GstVideoOrientationMethod turn;
  gboolean is_live;
};

static void
move_packets (GstTpuFootage *footage, GstTpuPacketTap *tap, gint64 until)
{
  GstTpuPacket *packet;

  while (tap && (packet = gst_tpu_packet_tap_pop (tap, until)))
    gst_tpu_reel_add (footage->reel, packet);
}

/* An element that is not listed may hide something, or may be set to at any moment. */
static gboolean
may_change_picture (GstElement *element)
{
  static const gchar *const harmless[] = {
    "queue",     "tpuinfer", "tputrack",   "tpuconvert",   "tpumeta",    "tpurecord",
    "tee",       "queue2",   "capsfilter", "videoconvert", "videoscale", "videoconvertscale",
    "videorate", "identity", "clocksync",  "multiqueue",   "watchdog",   NULL
  };

  /* A bin's pads lead to the elements inside it. */
  return gst_tpu_packet_feed_find (element) ||
         (!GST_IS_BIN (element) && !g_strv_contains (harmless, tpu_element_get_kind (element)));
}

/* Taps the camera whose pictures arrive unchanged, if there is one. This is done before every
 * frame, since an application may put in an element that hides. */
static void
follow_camera (GstTpuFootage *footage, gint64 now)
{
  g_autoptr (GstElement) origin =
      footage->chosen_encoder ? NULL
                              : tpu_pad_search_upstream (footage->sinkpad, may_change_picture);
  GstTpuPacketFeed *feed = origin ? gst_tpu_packet_feed_find (origin) : NULL;

  if (feed == footage->feed)
    return;
  GST_INFO_OBJECT (footage->sinkpad,
                   "The camera whose pictures arrive unchanged is %" GST_PTR_FORMAT,
                   feed ? origin : NULL);
  if (footage->camera)
    gst_tpu_reel_cut (footage->reel, now);
  g_clear_pointer (&footage->camera, gst_tpu_packet_tap_free);
  footage->feed = feed;
  footage->camera = feed ? gst_tpu_packet_tap_new (feed) : NULL;
}

GstTpuFootage *
gst_tpu_footage_new (GstPad *sinkpad, GstTpuReel *reel, const gchar *encoder)
{
  GstTpuFootage *footage = g_new0 (GstTpuFootage, 1);

  footage->sinkpad = sinkpad;
  footage->reel = reel;
  footage->chosen_encoder = g_strdup (encoder);
  footage->encoded = gst_tpu_packet_tap_new (NULL);
  follow_camera (footage, 0);
  return footage;
}

void
gst_tpu_footage_free (GstTpuFootage *footage)
{
  g_clear_pointer (&footage->encoder, gst_tpu_encoder_free);
  g_clear_pointer (&footage->camera, gst_tpu_packet_tap_free);
  gst_tpu_packet_tap_free (footage->encoded);
  g_free (footage->chosen_encoder);
  g_free (footage);
}

static void
finish_encoding (GstTpuFootage *footage)
{
  g_clear_pointer (&footage->encoder, gst_tpu_encoder_free);
  move_packets (footage, footage->encoded, G_MAXINT64);
}

static gboolean
fits_encoder (const GstTpuFootage *footage, const GstTpuPassingFrame *frame)
{
  return frame->info->width == footage->info.width && frame->info->height == footage->info.height &&
         frame->turn == footage->turn;
}

static void
start_encoding (GstTpuFootage *footage, const GstTpuPassingFrame *frame, gint64 now)
{
  gst_tpu_reel_cut (footage->reel, now);
  footage->is_live = FALSE;
  tpu_pad_query_live (footage->sinkpad, &footage->is_live);
  footage->info = *frame->info;
  footage->turn = frame->turn;
  footage->encoder = gst_tpu_encoder_new (GST_PAD_PARENT (footage->sinkpad),
                                          footage->chosen_encoder, footage->encoded);
}

void
gst_tpu_footage_advance (GstTpuFootage *footage, const GstTpuPassingFrame *frame, gint64 now)
{
  gboolean uses_camera;

  follow_camera (footage, now);
  uses_camera = footage->camera && gst_tpu_packet_tap_is_flowing (footage->camera);
  if (footage->encoder && (uses_camera || (frame && !fits_encoder (footage, frame)))) {
    finish_encoding (footage);
    gst_tpu_reel_cut (footage->reel, now);
  }
  move_packets (footage, footage->camera, now);
  if (frame && !uses_camera) {
    if (!footage->encoder)
      start_encoding (footage, frame, now);
    /* A file loses nothing by waiting for the encoder, which never waits for the disk. */
    gst_tpu_encoder_push (footage->encoder, frame, now, !footage->is_live);
  }
  move_packets (footage, footage->encoded, G_MAXINT64);
}

void
gst_tpu_footage_drain (GstTpuFootage *footage)
{
  finish_encoding (footage);
  move_packets (footage, footage->camera, G_MAXINT64);
}

void
gst_tpu_footage_discard (GstTpuFootage *footage, gint64 now)
{
  g_clear_pointer (&footage->encoder, gst_tpu_encoder_free);
  gst_tpu_packet_tap_free (footage->encoded);
  footage->encoded = gst_tpu_packet_tap_new (NULL);
  gst_tpu_reel_cut (footage->reel, now);
}
