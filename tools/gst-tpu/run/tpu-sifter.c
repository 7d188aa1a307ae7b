/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-sifter.h"

#include "infer/tpu-rate.h"
#include "tpu-coded-picture.h"

/* A group that is larger goes to the decoder in parts. */
#define MOST_HELD_BYTES (16 << 20)
#define MOST_HELD_PACKETS 4096

/* Key frames alone will do if they come at least this many times in a period. It is below 1, so
 * that a key frame in 30 at 29.97 frames a second counts as one a second. */
#define ENOUGH_KEYS 0.9

/* Where packets have only their decoding times, a frame may be shown so many packets later. */
#define MOST_REORDERED 4

#define USUAL_FRAME_TIME (GST_SECOND / 25)

typedef struct {
  GstBuffer *buffer;
  GstClockTime time;
  TpuCodedPicture picture;
  gboolean is_chosen;
} Packet;

struct _TpuSifter {
  gdouble per_second;

  /* The thread of the packets. */
  GArray *held; /* Packet, in decoding order */
  gsize held_bytes;
  TpuCodedLayout layout;
  GstSegment coded_segment;
  GstClockTime group_length; /* of the last whole group */
  gboolean is_feeding;       /* the probe is seeing its own packets */
  gboolean has_fed;          /* since the caps, after which a key frame brings the parameters */
  gboolean has_cut;          /* the decoder lacks the end of the last group */

  /* The thread of the frames. */
  GstSegment segment;
  GstClockTime recorded; /* when the recording began, since 1970 */
  GstClockTime untimed;  /* the time that is assumed for the next frame without one */

  GMutex lock;
  gconstpointer decoder; /* the pad whose packets are watched, and only to be compared */
  TpuRate rate;
  GArray *chosen;       /* GstClockTime: of the frames that are awaited from the decoder */
  gboolean sifts_coded; /* frames are chosen as packets, and not after they are decoded */
  gint64 active_at;
  GstClockTime end;
};

static void
packet_clear (gpointer data)
{
  gst_clear_buffer (&((Packet *) data)->buffer);
}

TpuSifter *
tpu_sifter_new (gdouble per_second)
{
  TpuSifter *self = g_new (TpuSifter, 1);

  *self = (TpuSifter){ per_second, g_array_new (FALSE, FALSE, sizeof (Packet)),
                       .group_length = GST_CLOCK_TIME_NONE, .recorded = GST_CLOCK_TIME_NONE,
                       .chosen = g_array_new (FALSE, FALSE, sizeof (GstClockTime)) };
  g_array_set_clear_func (self->held, packet_clear);
  gst_segment_init (&self->coded_segment, GST_FORMAT_TIME);
  gst_segment_init (&self->segment, GST_FORMAT_TIME);
  g_mutex_init (&self->lock);
  return self;
}

void
tpu_sifter_free (TpuSifter *sifter)
{
  g_array_unref (sifter->held);
  g_array_unref (sifter->chosen);
  g_mutex_clear (&sifter->lock);
  g_free (sifter);
}

static GstClockTime
get_duration (const GstBuffer *buffer)
{
  return GST_BUFFER_DURATION_IS_VALID (buffer) ? GST_BUFFER_DURATION (buffer) : USUAL_FRAME_TIME;
}

static void
note_arrival (TpuSifter *self, const GstBuffer *buffer, GstClockTime time)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  self->active_at = g_get_monotonic_time ();
  if (GST_CLOCK_TIME_IS_VALID (time))
    self->end = MAX (self->end, time + get_duration (buffer));
}

gint64
tpu_sifter_get_activity (TpuSifter *sifter)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&sifter->lock);

  return sifter->active_at;
}

GstClockTime
tpu_sifter_get_end (TpuSifter *sifter)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&sifter->lock);

  return sifter->end;
}

/* With the lock held. */
static gboolean
take_turn (TpuSifter *self, GstClockTime time)
{
  if (!tpu_rate_is_due (&self->rate, self->per_second, time))
    return FALSE;
  tpu_rate_choose (&self->rate, self->per_second, time);
  return TRUE;
}

static gboolean
is_key (const GstBuffer *buffer)
{
  return !GST_BUFFER_FLAG_IS_SET (buffer, GST_BUFFER_FLAG_DELTA_UNIT);
}

/* An edit list leaves frames out, which are only there for others to refer to. */
static gboolean
is_shown (const TpuSifter *self, GstClockTime time)
{
  return time >= self->coded_segment.start && time < self->coded_segment.stop;
}

static gint
compare_times (gconstpointer a, gconstpointer b)
{
  const Packet *first = *(Packet *const *) a, *second = *(Packet *const *) b;

  return (first->time > second->time) - (first->time < second->time);
}

/* Marks the packets whose frames are to be inferred. Those shown before the first one refer to the
 * group before, which may not have been decoded, so they are never chosen. */
static void
choose (TpuSifter *self, GstClockTime length)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  const Packet *first = &g_array_index (self->held, Packet, 0);
  const gboolean keys_will_do = is_key (first->buffer) && is_shown (self, first->time) &&
                                (gdouble) length * self->per_second * ENOUGH_KEYS <= GST_SECOND;
  g_autoptr (GPtrArray) by_time = g_ptr_array_new ();
  GstClockTime last = GST_CLOCK_TIME_NONE;

  for (guint i = 0; i < self->held->len; i++) {
    Packet *packet = &g_array_index (self->held, Packet, i);

    if (is_shown (self, packet->time) &&
        (keys_will_do ? packet->time == first->time : packet->time >= first->time))
      g_ptr_array_add (by_time, packet);
  }
  g_ptr_array_sort (by_time, compare_times);
  for (guint i = 0; self->sifts_coded && i < by_time->len; i++) {
    Packet *packet = by_time->pdata[i];

    if (packet->time != last && take_turn (self, packet->time)) {
      last = packet->time;
      g_array_append_val (self->chosen, last);
    }
    /* One frame may come in several packets. */
    packet->is_chosen = packet->time == last;
  }
}

static GstFlowReturn
feed (TpuSifter *self, GstPad *pad, Packet *packet)
{
  GstFlowReturn flow;

  self->is_feeding = TRUE;
  /* This empties the decoder, which would else look for the pictures that were left out. */
  if (self->has_cut && packet->picture.is_open_key)
    gst_pad_send_event (pad, gst_event_new_segment_done (GST_FORMAT_TIME, (gint64) packet->time));
  flow = gst_pad_chain (pad, g_steal_pointer (&packet->buffer));
  self->is_feeding = self->has_cut = FALSE;
  self->has_fed = TRUE;
  return flow;
}

/* Gives the decoder those of the held packets that the chosen frames need. Unless the group
 * @has_ended, later packets may need any of them. @length is the group's, if that is known. */
static GstFlowReturn
release (TpuSifter *self, GstPad *pad, gboolean has_ended, GstClockTime length)
{
  Packet *packets = (Packet *) self->held->data;
  guint needed = has_ended ? !self->has_fed : self->held->len, top_layer = 0;
  GstFlowReturn flow = GST_FLOW_OK;
  gboolean knows_order = TRUE;

  if (self->held->len == 0)
    return flow;
  choose (self, length);
  for (guint i = 0; i < self->held->len; i++) {
    needed = packets[i].is_chosen ? MAX (needed, i + 1) : needed;
    top_layer = MAX (top_layer, packets[i].picture.layer);
    knows_order &= GST_BUFFER_PTS_IS_VALID (packets[i].buffer);
  }
  if (!knows_order && needed > 1)
    needed = MIN (needed + MOST_REORDERED, self->held->len);
  for (guint i = 0; i < needed && flow == GST_FLOW_OK; i++) {
    const TpuCodedPicture *picture = &packets[i].picture;

    if (packets[i].is_chosen || !knows_order || !picture->is_unreferenced ||
        picture->layer < top_layer)
      flow = feed (self, pad, &packets[i]);
  }
  self->has_cut |= needed < self->held->len;
  g_array_set_size (self->held, 0);
  self->held_bytes = 0;
  return flow;
}

/* From here on, all packets are decoded, and the frames are chosen afterwards. */
static GstPadProbeReturn
stop_sifting (TpuSifter *self, GstPad *pad)
{
  release (self, pad, FALSE, GST_CLOCK_TIME_NONE);
  g_mutex_lock (&self->lock);
  self->sifts_coded = FALSE;
  g_mutex_unlock (&self->lock);
  return GST_PAD_PROBE_REMOVE;
}

static GstPadProbeReturn
on_packet (TpuSifter *self, GstPad *pad, GstPadProbeInfo *info)
{
  GstBuffer *buffer = info->data;
  Packet packet = { buffer, .time = GST_BUFFER_PTS_IS_VALID (buffer) ? GST_BUFFER_PTS (buffer)
                                                                     : GST_BUFFER_DTS (buffer) };
  GstFlowReturn flow = GST_FLOW_OK;
  GstMapInfo map;

  if (!GST_CLOCK_TIME_IS_VALID (packet.time) || !gst_buffer_map (buffer, &map, GST_MAP_READ))
    return stop_sifting (self, pad);
  packet.picture = tpu_coded_picture_read (&self->layout, map.data, map.size, is_key (buffer));
  gst_buffer_unmap (buffer, &map);
  note_arrival (self, buffer, packet.time);

  if (self->held->len > 0 && is_key (buffer)) {
    self->group_length = packet.time - g_array_index (self->held, Packet, 0).time;
    flow = release (self, pad, TRUE, self->group_length);
  } else if (self->held_bytes > MOST_HELD_BYTES || self->held->len >= MOST_HELD_PACKETS) {
    flow = release (self, pad, FALSE, GST_CLOCK_TIME_NONE);
  }
  self->held_bytes += gst_buffer_get_size (buffer);
  g_array_append_val (self->held, packet);
  GST_PAD_PROBE_INFO_FLOW_RETURN (info) = flow;
  return GST_PAD_PROBE_HANDLED;
}

/* The two fields of an interlaced frame may be two packets, with different times. */
static gboolean
is_progressive (const GstCaps *caps)
{
  const gchar *mode = gst_structure_get_string (gst_caps_get_structure (caps, 0), "interlace-mode");

  return !mode || g_str_equal (mode, "progressive");
}

static GstPadProbeReturn
on_coded (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  TpuSifter *self = user_data;
  GstCaps *caps;

  if (self->is_feeding)
    return GST_PAD_PROBE_OK;
  if (info->type & GST_PAD_PROBE_TYPE_BUFFER)
    return on_packet (self, pad, info);
  switch (GST_EVENT_TYPE (info->data)) {
    case GST_EVENT_EOS:
      release (self, pad, TRUE, self->group_length);
      break;
    case GST_EVENT_SEGMENT:
      release (self, pad, FALSE, GST_CLOCK_TIME_NONE);
      gst_event_copy_segment (info->data, &self->coded_segment);
      return self->coded_segment.format == GST_FORMAT_TIME ? GST_PAD_PROBE_OK
                                                           : stop_sifting (self, pad);
    case GST_EVENT_CAPS:
      release (self, pad, FALSE, GST_CLOCK_TIME_NONE);
      gst_event_parse_caps (info->data, &caps);
      self->layout = tpu_coded_layout_from_caps (caps);
      self->has_fed = FALSE;
      return is_progressive (caps) ? GST_PAD_PROBE_OK : stop_sifting (self, pad);
    default:
      break;
  }
  return GST_PAD_PROBE_OK;
}

void
tpu_sifter_watch_packets (TpuSifter *sifter, GstPad *pad)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&sifter->lock);

  if (sifter->decoder)
    return;
  sifter->decoder = pad;
  sifter->sifts_coded = TRUE;
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, on_coded,
                     sifter, NULL);
}

/* A decoder may lose a frame or shift its time, so the next frame stands in for one that is late.
 */
static gboolean
wants_frame (TpuSifter *self, GstClockTime time)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  const GstClockTime *chosen = (GstClockTime *) self->chosen->data;
  guint n_met = 0;

  if (self->chosen->len == 0)
    return !self->sifts_coded && take_turn (self, time);
  /* Times can jump back, where recordings were joined, so the very frame is looked for first. */
  for (guint i = 0; i < self->chosen->len; i++) {
    if (chosen[i] == time) {
      g_array_remove_range (self->chosen, 0, i + 1);
      return TRUE;
    }
  }
  while (n_met < self->chosen->len && chosen[n_met] <= time + GST_MSECOND)
    n_met++;
  g_array_remove_range (self->chosen, 0, n_met);
  return n_met > 0;
}

static GstPadProbeReturn
on_frame (TpuSifter *self, GstPadProbeInfo *info)
{
  static GstStaticCaps unix_clock = GST_STATIC_CAPS ("timestamp/x-unix");
  const GstClockTime pts = GST_BUFFER_PTS (info->data);
  const GstClockTime time = GST_CLOCK_TIME_IS_VALID (pts) ? pts : self->untimed;
  g_autoptr (GstCaps) clock = NULL;
  GstClockTime played;

  self->untimed = time + get_duration (info->data);
  note_arrival (self, info->data, pts);
  if (!wants_frame (self, time))
    return GST_PAD_PROBE_DROP;
  info->data = gst_buffer_make_writable (info->data);
  GST_BUFFER_PTS (info->data) = time;
  if (!GST_CLOCK_TIME_IS_VALID (self->recorded) || self->segment.format != GST_FORMAT_TIME)
    return GST_PAD_PROBE_OK;
  played = gst_segment_to_stream_time (&self->segment, GST_FORMAT_TIME, time);
  clock = gst_static_caps_get (&unix_clock);
  if (GST_CLOCK_TIME_IS_VALID (played))
    gst_buffer_add_reference_timestamp_meta (info->data, clock, self->recorded + played,
                                             GST_CLOCK_TIME_NONE);
  return GST_PAD_PROBE_OK;
}

static void
read_date (TpuSifter *self, GstEvent *event)
{
  g_autoptr (GstDateTime) tagged = NULL;
  g_autoptr (GDateTime) date = NULL;
  GstTagList *tags;

  gst_event_parse_tag (event, &tags);
  if (gst_tag_list_get_date_time (tags, GST_TAG_DATE_TIME, &tagged) &&
      gst_date_time_has_second (tagged) && (date = gst_date_time_to_g_date_time (tagged)) &&
      g_date_time_to_unix (date) > 0)
    self->recorded =
        g_date_time_to_unix (date) * GST_SECOND + g_date_time_get_microsecond (date) * GST_USECOND;
}

static GstPadProbeReturn
on_decoded (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  TpuSifter *self = user_data;

  if (info->type & GST_PAD_PROBE_TYPE_BUFFER)
    return on_frame (self, info);
  if (GST_EVENT_TYPE (info->data) == GST_EVENT_TAG)
    read_date (self, info->data);
  else if (GST_EVENT_TYPE (info->data) == GST_EVENT_SEGMENT)
    gst_event_copy_segment (info->data, &self->segment);
  return GST_EVENT_TYPE (info->data) == GST_EVENT_SEGMENT_DONE ? GST_PAD_PROBE_DROP
                                                               : GST_PAD_PROBE_OK;
}

void
tpu_sifter_watch_frames (TpuSifter *sifter, GstPad *pad, GstPad *decoder)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&sifter->lock);

  if (decoder != sifter->decoder) {
    sifter->sifts_coded = FALSE;
    sifter->rate = (TpuRate){ 0 };
    g_array_set_size (sifter->chosen, 0);
  }
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
                     on_decoded, sifter, NULL);
}
