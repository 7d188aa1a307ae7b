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
move_packets (GstTpuFootage *self, GstTpuPacketTap *tap, gint64 until)
{
  GstTpuPacket *packet;

  while (tap && (packet = gst_tpu_packet_tap_pop (tap, until)))
    gst_tpu_reel_add (self->reel, packet);
}

/* It looks before every frame, since an application may put in an element that hides. */
static void
follow_camera (GstTpuFootage *self, gint64 now)
{
  g_autoptr (GstElement) camera =
      self->chosen_encoder ? NULL : gst_tpu_find_unchanged_camera (self->sinkpad);
  GstTpuPacketFeed *feed = camera ? gst_tpu_packet_feed_find (camera) : NULL;

  if (feed == self->feed)
    return;
  GST_INFO_OBJECT (self->sinkpad, "The camera whose pictures arrive unchanged is %" GST_PTR_FORMAT,
                   camera);
  if (self->camera)
    gst_tpu_reel_cut (self->reel, now);
  g_clear_pointer (&self->camera, gst_tpu_packet_tap_free);
  self->feed = feed;
  self->camera = feed ? gst_tpu_packet_tap_new (feed) : NULL;
}

GstTpuFootage *
gst_tpu_footage_new (GstPad *sinkpad, GstTpuReel *reel, const gchar *encoder)
{
  GstTpuFootage *self = g_new0 (GstTpuFootage, 1);

  self->sinkpad = sinkpad;
  self->reel = reel;
  self->chosen_encoder = g_strdup (encoder);
  self->encoded = gst_tpu_packet_tap_new (NULL);
  follow_camera (self, 0);
  return self;
}

void
gst_tpu_footage_free (GstTpuFootage *self)
{
  g_clear_pointer (&self->encoder, gst_tpu_encoder_free);
  g_clear_pointer (&self->camera, gst_tpu_packet_tap_free);
  gst_tpu_packet_tap_free (self->encoded);
  g_free (self->chosen_encoder);
  g_free (self);
}

static void
finish_encoding (GstTpuFootage *self)
{
  g_clear_pointer (&self->encoder, gst_tpu_encoder_free);
  move_packets (self, self->encoded, G_MAXINT64);
}

static gboolean
fits_encoder (const GstTpuFootage *self, const GstTpuPassingFrame *frame)
{
  return frame->info->width == self->info.width && frame->info->height == self->info.height &&
         frame->turn == self->turn;
}

static void
start_encoding (GstTpuFootage *self, const GstTpuPassingFrame *frame, gint64 now)
{
  g_autoptr (GstQuery) query = gst_query_new_latency ();

  gst_tpu_reel_cut (self->reel, now);
  self->is_live = FALSE;
  if (gst_pad_peer_query (self->sinkpad, query))
    gst_query_parse_latency (query, &self->is_live, NULL, NULL);
  self->info = *frame->info;
  self->turn = frame->turn;
  self->encoder =
      gst_tpu_encoder_new (GST_PAD_PARENT (self->sinkpad), self->chosen_encoder, self->encoded);
}

void
gst_tpu_footage_advance (GstTpuFootage *self, const GstTpuPassingFrame *frame, gint64 now)
{
  gboolean uses_camera;

  follow_camera (self, now);
  uses_camera = self->camera && gst_tpu_packet_tap_is_flowing (self->camera);
  if (self->encoder && (uses_camera || (frame && !fits_encoder (self, frame)))) {
    finish_encoding (self);
    gst_tpu_reel_cut (self->reel, now);
  }
  move_packets (self, self->camera, now);
  if (frame && !uses_camera) {
    if (!self->encoder)
      start_encoding (self, frame, now);
    /* A file loses nothing by waiting for the encoder, which never waits for the disk. */
    gst_tpu_encoder_push (self->encoder, frame, now, !self->is_live);
  }
  move_packets (self, self->encoded, G_MAXINT64);
}

void
gst_tpu_footage_drain (GstTpuFootage *self)
{
  finish_encoding (self);
  move_packets (self, self->camera, G_MAXINT64);
}

void
gst_tpu_footage_discard (GstTpuFootage *self, gint64 now)
{
  g_clear_pointer (&self->encoder, gst_tpu_encoder_free);
  gst_tpu_packet_tap_free (self->encoded);
  self->encoded = gst_tpu_packet_tap_new (NULL);
  gst_tpu_reel_cut (self->reel, now);
}
