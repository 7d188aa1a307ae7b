/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpuencoder.h"

#include "gsttpuchain.h"
#include "gsttpurecorddebug.h"
#include "shared/gsttpumessages.h"

#include "base/tpu-error.h"

/* A clip starts at a key frame, so this is the most by which its pre-roll is too long. */
#define KEY_INTERVAL ((gint64) GST_SECOND)

/* The bytes of frames that may wait. A camera that has been idle sends a burst of them. */
#define MOST_WAITING ((gssize) 64 << 20)

struct _GstTpuEncoder {
  GstElement *element;
  gchar *description;
  GstTpuPacketTap *tap;
  GThreadPool *thread;

  GMutex lock;
  GCond has_room;  /* with @lock */
  guint n_waiting; /* lock */
  gssize waiting;  /* atomic: their bytes */
  gboolean warned_of_pace;

  /* The encoder's thread. */
  gboolean warned_of_failure;
  GstTpuChain *chain; /* (nullable) */
  gint64 next_key;
};

/* H.264 comes first, since all browsers play it. Each encoder is set to hold no frame back. */
static const gchar *
choose_encoder (void)
{
  static const gchar *const choices[][2] = {
    { "x264enc", "x264enc speed-preset=superfast tune=zerolatency pass=qual quantizer=23 "
                 "bitrate=20000" },
    { "openh264enc", "openh264enc rate-control=off qp-min=24 qp-max=28" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (choices); i++) {
    g_autoptr (GstElementFactory) factory = gst_element_factory_find (choices[i][0]);

    if (factory)
      return choices[i][1];
  }
  return "jpegenc";
}

static void
take_packet (GstPad *pad, GstBuffer *buffer, gpointer data)
{
  GstTpuEncoder *encoder = data;
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  g_autoptr (GstEvent) event = gst_pad_get_sticky_event (pad, GST_EVENT_SEGMENT, 0);
  const GstSegment *segment;

  /* Encoders shift their timestamps, and make up for that in the segment. */
  gst_event_parse_segment (event, &segment);
  gst_tpu_packet_tap_push (
      encoder->tap, caps, buffer,
      gst_segment_to_running_time (segment, GST_FORMAT_TIME, GST_BUFFER_PTS (buffer)));
}

/* Browsers play only 4:2:0, which needs an even size. */
static GstTpuChain *
chain_new (GstTpuEncoder *encoder, const gchar *elements, gint width, gint height,
           GstVideoOrientationMethod turn, GError **error)
{
  g_autofree gchar *description = g_strdup_printf (
      "videoconvert ! videoscale add-borders=false ! "
      "video/x-raw,format={I420,NV12},width=%d,height=%d ! videoflip video-direction=%d ! %s ! "
      "capsfilter caps=\"video/x-h264;video/x-h265;image/jpeg\"",
      MAX (width & ~1, 16), MAX (height & ~1, 16), turn, elements);

  return gst_tpu_chain_new (description, take_packet, encoder, error);
}

gboolean
gst_tpu_encoder_check (const gchar *description, GError **error)
{
  g_autoptr (GError) cause = NULL;
  g_autoptr (GstTpuChain) chain =
      chain_new (NULL, description, 640, 480, GST_VIDEO_ORIENTATION_IDENTITY, &cause);

  if (!chain)
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                 "encoder=%s cannot be used (%s). Name an element that makes H.264, H.265 or "
                 "JPEG, such as x264enc.",
                 description, cause->message);
  return chain != NULL;
}

static gboolean
encode (GstTpuEncoder *encoder, GstTpuPicture *picture, GError **error)
{
  const gint64 time = (gint64) GST_BUFFER_PTS (picture->pixels);
  const gboolean wants_key = time >= encoder->next_key;
  GstVideoInfo info;

  if (wants_key)
    encoder->next_key = time + KEY_INTERVAL;
  /* An encoder that has failed is tried again when a key frame is due. */
  if (!encoder->chain && !wants_key)
    return TRUE;
  if (!encoder->chain && gst_video_info_from_caps (&info, picture->caps))
    encoder->chain =
        chain_new (encoder, encoder->description, info.width, info.height, picture->turn, error);
  return encoder->chain &&
         gst_tpu_chain_push (encoder->chain, picture->caps, g_steal_pointer (&picture->pixels),
                             wants_key, error);
}

static void
run (gpointer picture, gpointer data)
{
  GstTpuEncoder *encoder = data;
  g_autoptr (GError) error = NULL;

  if (!encode (encoder, picture, &error)) {
    g_clear_pointer (&encoder->chain, gst_tpu_chain_free);
    if (error && !encoder->warned_of_failure)
      gst_tpu_post (encoder->element, GST_MESSAGE_WARNING, error,
                    "There are no clips until it works. Choose another with encoder=.");
    encoder->warned_of_failure = TRUE;
  }
  gst_tpu_picture_unref (picture);
  g_mutex_lock (&encoder->lock);
  encoder->n_waiting--;
  g_cond_signal (&encoder->has_room);
  g_mutex_unlock (&encoder->lock);
}

GstTpuEncoder *
gst_tpu_encoder_new (GstElement *element, const gchar *description, GstTpuPacketTap *tap)
{
  GstTpuEncoder *encoder = g_new0 (GstTpuEncoder, 1);

  encoder->element = element;
  encoder->description = g_strdup (description ? description : choose_encoder ());
  encoder->tap = tap;
  g_mutex_init (&encoder->lock);
  g_cond_init (&encoder->has_room);
  encoder->thread = g_thread_pool_new (run, encoder, 1, TRUE, NULL);
  GST_INFO_OBJECT (element, "Clips are encoded here, by %s", encoder->description);
  return encoder;
}

void
gst_tpu_encoder_free (GstTpuEncoder *encoder)
{
  g_thread_pool_free (encoder->thread, FALSE, TRUE);
  if (encoder->chain) {
    gst_tpu_chain_finish (encoder->chain, NULL);
    gst_tpu_chain_free (encoder->chain);
  }
  g_mutex_clear (&encoder->lock);
  g_cond_clear (&encoder->has_room);
  g_free (encoder->description);
  g_free (encoder);
}

void
gst_tpu_encoder_push (GstTpuEncoder *encoder, const GstTpuPassingFrame *frame, gint64 time,
                      gboolean may_wait)
{
  GstTpuPicture *picture;

  if (!may_wait && (gssize) g_atomic_pointer_get (&encoder->waiting) > MOST_WAITING) {
    gst_tpu_warn_once (encoder->element, &encoder->warned_of_pace,
                       "The encoder is too slow, so clips lack some frames. Scale the video down, "
                       "or choose a faster one with encoder=.");
    return;
  }
  if (!(picture = gst_tpu_picture_new (frame, &encoder->waiting)))
    return;
  GST_BUFFER_PTS (picture->pixels) = time;
  GST_BUFFER_DURATION (picture->pixels) = GST_BUFFER_DURATION (frame->buffer);
  g_mutex_lock (&encoder->lock);
  while (may_wait && encoder->n_waiting > 1)
    g_cond_wait (&encoder->has_room, &encoder->lock);
  encoder->n_waiting++;
  g_mutex_unlock (&encoder->lock);
  g_thread_pool_push (encoder->thread, picture, NULL);
}
