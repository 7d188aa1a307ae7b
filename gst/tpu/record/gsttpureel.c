/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpureel.h"

#include "gsttpumuxer.h"
#include "gsttpurecorddebug.h"
#include "gsttputimestamper.h"
#include "shared/gsttpumessages.h"

#define SECOND ((gint64) GST_SECOND)

/* A clip takes no event later than this after its first, so that a busy scene does not make one
 * endless file, which could never be deleted. */
#define LONGEST_CLIP (600 * SECOND)

/* A clip runs on for this long, which pushes the end of its post-roll out to the disk. */
#define RUN_ON (GST_TPU_FRAGMENT_TIME * 5 / 4)

/* Packets that are further apart than this have an outage between them. */
#define OUTAGE (2 * SECOND)

/* How long a clip waits for its last packets while frames come, since an encoder may hold many. */
#define LONGEST_DELAY (60 * SECOND)

/* So many packets, or a second of them, show the depth to which a stream reorders its frames. */
#define ENOUGH_PACKETS 8

typedef struct {
  GstTpuFile *file;
  gint64 first_event, end;
  GList *last; /* (nullable): the link of the last packet that it has dealt with */
  GstTpuTimestamper timestamper;
  gint64 origin;   /* the decoding time of its first packet */
  gint64 key_time; /* that of the key frame at which it started or resumed */
  gint64 last_pts; /* that of the last packet that it was given */
  gboolean needs_key;
  gboolean is_full; /* it has all packets up to its end */
} Clip;

struct _GstTpuReel {
  GstElement *element;
  GstTpuWriter *writer;
  gint64 pre_roll, post_roll;

  GQueue packets;
  gsize cost;
  GstCaps *caps;                 /* (nullable): of all @packets */
  GstTpuTimestamper timestamper; /* only learns the depth, before any clip needs it */
  GQueue clips;                  /* oldest first; only the last takes events */
  gboolean knows_depth;          /* until then, clips wait */
  gboolean warned_of_limit;
};

GstTpuReel *
gst_tpu_reel_new (GstElement *element, GstTpuWriter *writer, gint64 pre_roll, gint64 post_roll)
{
  GstTpuReel *reel = g_new (GstTpuReel, 1);

  *reel = (GstTpuReel){
    .element = element, .writer = writer, .pre_roll = pre_roll, .post_roll = post_roll
  };
  return reel;
}

void
gst_tpu_reel_free (GstTpuReel *reel)
{
  gst_tpu_reel_clear (reel);
  g_free (reel);
}

/* Returns: FALSE if @packet is past the end of @clip */
static gboolean
write_packet (GstTpuReel *reel, Clip *clip, const GstTpuPacket *packet)
{
  GstTpuTimestamper after = clip->timestamper;
  const gboolean is_first = !after.has_last;
  GstBuffer *buffer;
  gint64 dts, pts;

  clip->needs_key |= packet->follows_loss;
  if (clip->needs_key && packet->is_key) {
    clip->needs_key = FALSE;
    clip->key_time = packet->time;
  }
  /* Frames that follow a key frame but are shown before it refer to earlier ones. */
  if (clip->needs_key || packet->time < clip->key_time)
    return TRUE;
  after.depth = MAX (after.depth, reel->timestamper.depth);
  dts = gst_tpu_timestamper_next (&after, packet->time);
  if (dts > clip->end + RUN_ON)
    return FALSE;
  if (is_first)
    clip->origin = dts;
  pts = MAX (packet->time, dts);
  /* A parser removes a timestamp that repeats the last one, and the muxer would then give up. */
  if (!is_first && pts == clip->last_pts)
    pts += GST_MSECOND;
  clip->last_pts = pts;
  buffer = gst_buffer_copy (packet->buffer);
  GST_BUFFER_DTS (buffer) = dts - clip->origin;
  GST_BUFFER_PTS (buffer) = pts - clip->origin;
  /* Only the last packet's duration is used. */
  GST_BUFFER_DURATION (buffer) =
      is_first ? SECOND / 25 : MIN (dts - clip->timestamper.last, SECOND);
  if (!packet->is_key)
    GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DELTA_UNIT);
  clip->timestamper = after;
  gst_tpu_writer_add_packet (reel->writer, clip->file, packet->caps, buffer);
  return TRUE;
}

static void
fill_clip (GstTpuReel *reel, Clip *clip)
{
  GList *link = clip->last ? clip->last->next : reel->packets.head;

  if (!reel->knows_depth)
    return;
  for (; link && write_packet (reel, clip, link->data); link = link->next)
    clip->last = link;
  clip->is_full = link != NULL;
}

static void
fill_clips (GstTpuReel *reel)
{
  for (const GList *link = reel->clips.head; link; link = link->next)
    fill_clip (reel, link->data);
}

/* Lets the clips go on with the depth of reordering seen so far, as no more packets may come. */
static void
stop_learning (GstTpuReel *reel)
{
  reel->knows_depth |= reel->packets.length > 0;
  fill_clips (reel);
}

static gint64
get_time (const GList *link)
{
  return ((const GstTpuPacket *) link->data)->time;
}

static Clip *
open_clip (GstTpuReel *reel, gint64 now, gint64 end)
{
  GstTpuFile *file = gst_tpu_writer_open (reel->writer, NULL, NULL);
  Clip *clip;

  if (!file)
    return NULL;
  clip = g_new (Clip, 1);
  *clip = (Clip){ .file = file, .first_event = now, .end = end, .needs_key = TRUE };
  g_queue_push_tail (&reel->clips, clip);
  return clip;
}

static void
close_clip (GstTpuReel *reel, Clip *clip)
{
  g_queue_remove (&reel->clips, clip);
  gst_tpu_writer_close (reel->writer, clip->file, NULL);
  g_free (clip);
}

/* Forgets the packets before @kept (nullable), which is a link in the queue. */
static void
forget_until (GstTpuReel *reel, const GList *kept)
{
  while (reel->packets.head != kept) {
    GstTpuPacket *packet = reel->packets.head->data;

    for (const GList *link = reel->clips.head; link; link = link->next) {
      Clip *clip = link->data;

      /* A clip without a last packet has yet to take this one, and so loses a part of a group. */
      clip->needs_key |= !clip->last;
      if (clip->last == reel->packets.head)
        clip->last = NULL;
    }
    reel->cost -= packet->cost;
    gst_tpu_packet_free (g_queue_pop_head (&reel->packets));
  }
}

/* Returns: (nullable): the link of the first key frame that is not the first packet */
static const GList *
find_second_group (const GstTpuReel *reel)
{
  const GList *link = reel->packets.head ? reel->packets.head->next : NULL;

  while (link && !((const GstTpuPacket *) link->data)->is_key)
    link = link->next;
  return link;
}

void
gst_tpu_reel_cut (GstTpuReel *reel, gint64 now)
{
  gint64 end = G_MININT64;

  stop_learning (reel);
  for (GList *link = reel->clips.head, *next; link; link = next) {
    Clip *clip = link->data;

    next = link->next;
    if (clip->timestamper.has_last) {
      end = clip->end;
      close_clip (reel, clip);
    }
  }
  if (end > now && reel->clips.length == 0)
    open_clip (reel, now, end);
  forget_until (reel, NULL);
  gst_clear_caps (&reel->caps);
  reel->timestamper = (GstTpuTimestamper){ 0 };
  reel->knows_depth = FALSE;
}

void
gst_tpu_reel_clear (GstTpuReel *reel)
{
  stop_learning (reel);
  while (reel->clips.head)
    close_clip (reel, reel->clips.head->data);
  gst_tpu_reel_cut (reel, 0);
}

/* Whether one file can hold packets of both. A parser may learn the rest, such as the rate, late.
 */
static gboolean
are_alike (const GstCaps *one, const GstCaps *other)
{
  static const gchar *const fields[] = { "width", "height", "stream-format", "codec_data",
                                         "profile" };
  const GstStructure *a = gst_caps_get_structure (one, 0), *b = gst_caps_get_structure (other, 0);

  for (guint i = 0; i < G_N_ELEMENTS (fields); i++) {
    const GValue *x = gst_structure_get_value (a, fields[i]);
    const GValue *y = gst_structure_get_value (b, fields[i]);

    if (x && y && gst_value_compare (x, y) != GST_VALUE_EQUAL)
      return FALSE;
  }
  return gst_structure_has_name (a, gst_structure_get_name (b));
}

void
gst_tpu_reel_add (GstTpuReel *reel, GstTpuPacket *packet)
{
  if (reel->caps && reel->caps != packet->caps && !are_alike (reel->caps, packet->caps)) {
    GST_INFO_OBJECT (reel->element, "Another kind of video begins: %" GST_PTR_FORMAT, packet->caps);
    gst_tpu_reel_cut (reel, packet->time);
  }
  gst_caps_replace (&reel->caps, packet->caps);
  gst_tpu_timestamper_next (&reel->timestamper, packet->time);
  g_queue_push_tail (&reel->packets, packet);
  reel->cost += packet->cost;
  reel->knows_depth |= reel->packets.length >= ENOUGH_PACKETS;
  fill_clips (reel);
  while (reel->cost > GST_TPU_MOST_PACKET_BYTES) {
    gst_tpu_warn_once (
        reel->element, &reel->warned_of_limit,
        "The pre-roll does not fit in 64 MiB, so clips start later. Lower pre-roll=, "
        "or the camera's bit rate or its time between key frames.");
    forget_until (reel, find_second_group (reel));
  }
}

void
gst_tpu_reel_advance (GstTpuReel *reel, gint64 now, gboolean is_gap)
{
  const gint64 horizon = now - reel->pre_roll;
  const GList *second;

  if (reel->packets.head && now - get_time (reel->packets.head) > SECOND)
    stop_learning (reel);
  for (GList *link = reel->clips.head, *next; link; link = next) {
    Clip *clip = link->data;
    const gboolean has_all = clip->is_full || now > clip->end + (is_gap ? OUTAGE : LONGEST_DELAY);

    next = link->next;
    if (gst_tpu_file_has_failed (clip->file) || (has_all && (next || horizon > clip->end)))
      close_clip (reel, clip);
  }
  /* A gap may run ahead of frames that are decoded later, and those need their pre-roll. */
  while (!is_gap && reel->knows_depth && (second = find_second_group (reel)) &&
         (get_time (second) <= horizon || get_time (second->prev) < horizon - OUTAGE))
    forget_until (reel, second);
}

GRefString *
gst_tpu_reel_mark (GstTpuReel *reel, gint64 now)
{
  Clip *clip = g_queue_peek_tail (&reel->clips);

  if (!clip || now - reel->pre_roll > clip->end || now - clip->first_event > LONGEST_CLIP ||
      gst_tpu_file_has_failed (clip->file))
    clip = open_clip (reel, now, now);
  if (!clip)
    return NULL;
  clip->end = MAX (clip->end, now + reel->post_roll);
  fill_clip (reel, clip);
  return gst_tpu_file_get_name (clip->file);
}
