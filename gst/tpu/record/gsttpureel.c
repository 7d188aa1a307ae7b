/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpureel.h"

#include "gsttpumuxer.h"
#include "gsttpurecorddebug.h"
#include "gsttputimestamper.h"
#include "shared/gsttpumessages.h"

#define GST_CAT_DEFAULT gst_tpu_record_debug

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

typedef struct {
  GstTpuFile *file;
  gint64 first_event, end;
  GList *last; /* (nullable): the link of the last packet that it has dealt with */
  GstTpuTimestamper timestamper;
  gint64 origin;   /* the decoding time of its first packet */
  gint64 key_time; /* that of the key frame at which it started or resumed */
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
  gboolean warned_of_limit;
};

GstTpuReel *
gst_tpu_reel_new (GstElement *element, GstTpuWriter *writer, gint64 pre_roll, gint64 post_roll)
{
  GstTpuReel *self = g_new (GstTpuReel, 1);

  *self = (GstTpuReel){
    .element = element, .writer = writer, .pre_roll = pre_roll, .post_roll = post_roll
  };
  return self;
}

void
gst_tpu_reel_free (GstTpuReel *self)
{
  gst_tpu_reel_clear (self);
  g_free (self);
}

/* Returns: FALSE if @packet is past the end of @clip */
static gboolean
write_packet (GstTpuReel *self, Clip *clip, const GstTpuPacket *packet)
{
  GstTpuTimestamper after = clip->timestamper;
  const gboolean is_first = !after.has_last;
  GstBuffer *buffer;
  gint64 dts;

  clip->needs_key |= packet->follows_loss;
  if (clip->needs_key && packet->is_key) {
    clip->needs_key = FALSE;
    clip->key_time = packet->time;
  }
  /* Frames that follow a key frame but are shown before it refer to earlier ones. */
  if (clip->needs_key || packet->time < clip->key_time)
    return TRUE;
  after.depth = MAX (after.depth, self->timestamper.depth);
  dts = gst_tpu_timestamper_next (&after, packet->time);
  if (dts > clip->end + RUN_ON)
    return FALSE;
  if (is_first)
    clip->origin = dts;
  buffer = gst_buffer_copy (packet->buffer);
  GST_BUFFER_DTS (buffer) = dts - clip->origin;
  GST_BUFFER_PTS (buffer) = MAX (packet->time, dts) - clip->origin;
  /* Only the last packet's duration is used. */
  GST_BUFFER_DURATION (buffer) =
      is_first ? SECOND / 25 : MIN (dts - clip->timestamper.last, SECOND);
  if (!packet->is_key)
    GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DELTA_UNIT);
  clip->timestamper = after;
  gst_tpu_writer_add_packet (self->writer, clip->file, packet->caps, buffer);
  return TRUE;
}

static void
fill_clip (GstTpuReel *self, Clip *clip)
{
  GList *link = clip->last ? clip->last->next : self->packets.head;

  for (; link && write_packet (self, clip, link->data); link = link->next)
    clip->last = link;
  clip->is_full = link != NULL;
}

static Clip *
open_clip (GstTpuReel *self, gint64 now, gint64 end)
{
  GstTpuFile *file = gst_tpu_writer_open (self->writer, NULL, NULL);
  Clip *clip;

  if (!file)
    return NULL;
  clip = g_new (Clip, 1);
  *clip = (Clip){ .file = file, .first_event = now, .end = end, .needs_key = TRUE };
  g_queue_push_tail (&self->clips, clip);
  return clip;
}

static void
close_clip (GstTpuReel *self, Clip *clip)
{
  g_queue_remove (&self->clips, clip);
  gst_tpu_writer_close (self->writer, clip->file, NULL);
  g_free (clip);
}

/* Forgets the packets before @kept (nullable), which is a link in the queue. */
static void
forget_until (GstTpuReel *self, const GList *kept)
{
  while (self->packets.head != kept) {
    GstTpuPacket *packet = self->packets.head->data;

    for (const GList *link = self->clips.head; link; link = link->next) {
      Clip *clip = link->data;

      /* A clip without a last packet would have taken this one next. */
      clip->needs_key |= !clip->last;
      if (clip->last == self->packets.head)
        clip->last = NULL;
    }
    self->cost -= packet->cost;
    gst_tpu_packet_unref (g_queue_pop_head (&self->packets));
  }
}

/* Returns: (nullable): the link of the first key frame that is not the first packet */
static const GList *
find_second_group (const GstTpuReel *self)
{
  const GList *link = self->packets.head ? self->packets.head->next : NULL;

  while (link && !((const GstTpuPacket *) link->data)->is_key)
    link = link->next;
  return link;
}

static gint64
get_time (const GList *link)
{
  return ((const GstTpuPacket *) link->data)->time;
}

void
gst_tpu_reel_cut (GstTpuReel *self, gint64 now)
{
  gint64 end = G_MININT64;

  for (GList *link = self->clips.head, *next; link; link = next) {
    Clip *clip = link->data;

    next = link->next;
    if (clip->timestamper.has_last) {
      end = clip->end;
      close_clip (self, clip);
    }
  }
  if (end > now && self->clips.length == 0)
    open_clip (self, now, end);
  forget_until (self, NULL);
  gst_clear_caps (&self->caps);
  self->timestamper = (GstTpuTimestamper){ 0 };
}

void
gst_tpu_reel_clear (GstTpuReel *self)
{
  while (self->clips.head)
    close_clip (self, self->clips.head->data);
  gst_tpu_reel_cut (self, 0);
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
gst_tpu_reel_add (GstTpuReel *self, GstTpuPacket *packet)
{
  if (self->caps && self->caps != packet->caps && !are_alike (self->caps, packet->caps)) {
    GST_INFO_OBJECT (self->element, "Another kind of video begins: %" GST_PTR_FORMAT, packet->caps);
    gst_tpu_reel_cut (self, packet->time);
  }
  gst_caps_replace (&self->caps, packet->caps);
  gst_tpu_timestamper_next (&self->timestamper, packet->time);
  g_queue_push_tail (&self->packets, packet);
  self->cost += packet->cost;
  for (const GList *link = self->clips.head; link; link = link->next)
    fill_clip (self, link->data);
  while (self->cost > GST_TPU_MOST_PACKET_BYTES) {
    gst_tpu_warn_once (
        self->element, &self->warned_of_limit,
        "The pre-roll does not fit in 64 MiB, so clips start later. Lower pre-roll=, "
        "or the camera's bit rate or its time between key frames.");
    forget_until (self, find_second_group (self));
  }
}

void
gst_tpu_reel_advance (GstTpuReel *self, gint64 now, gboolean is_gap)
{
  const gint64 horizon = now - self->pre_roll;
  const GList *second;

  for (GList *link = self->clips.head, *next; link; link = next) {
    Clip *clip = link->data;
    const gboolean has_all = clip->is_full || now > clip->end + (is_gap ? OUTAGE : LONGEST_DELAY);

    next = link->next;
    if (gst_tpu_file_has_failed (clip->file) || (has_all && (next || horizon > clip->end)))
      close_clip (self, clip);
  }
  /* A gap may run ahead of frames that are decoded later, and those need their pre-roll. */
  while (!is_gap && (second = find_second_group (self)) &&
         (get_time (second) <= horizon || get_time (second->prev) < horizon - OUTAGE))
    forget_until (self, second);
}

GRefString *
gst_tpu_reel_mark (GstTpuReel *self, gint64 now)
{
  Clip *clip = g_queue_peek_tail (&self->clips);

  if (!clip || now - self->pre_roll > clip->end || now - clip->first_event > LONGEST_CLIP ||
      gst_tpu_file_has_failed (clip->file))
    clip = open_clip (self, now, now);
  if (!clip)
    return NULL;
  clip->end = MAX (clip->end, now + self->post_roll);
  fill_clip (self, clip);
  return gst_tpu_file_get_name (clip->file);
}
