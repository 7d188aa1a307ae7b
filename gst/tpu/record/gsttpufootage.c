/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpufootage.h"

#include "gsttpuencoder.h"
#include "gsttpurecorddebug.h"
#include "gsttpuupstream.h"

#define GST_CAT_DEFAULT gst_tpu_record_debug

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

/* It looks before every frame, since an application may put in an element that hides. */
static void
follow_camera (GstTpuFootage *footage, gint64 now)
{
  g_autoptr (GstElement) camera =
      footage->chosen_encoder ? NULL : gst_tpu_find_unchanged_camera (footage->sinkpad);
  GstTpuPacketFeed *feed = camera ? gst_tpu_packet_feed_find (camera) : NULL;

  if (feed == footage->feed)
    return;
  GST_INFO_OBJECT (footage->sinkpad,
                   "The camera whose pictures arrive unchanged is %" GST_PTR_FORMAT, camera);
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
  g_autoptr (GstQuery) query = gst_query_new_latency ();

  gst_tpu_reel_cut (footage->reel, now);
  footage->is_live = FALSE;
  if (gst_pad_peer_query (footage->sinkpad, query))
    gst_query_parse_latency (query, &footage->is_live, NULL, NULL);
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
