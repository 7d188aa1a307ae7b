/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpuidlegate.h"

#include "gsttpucameradebug.h"

#include "gst/tpu/gsttpuvideo-private.h"
#include "regions/tpu-motion.h"

#define MOST_HELD_BYTES ((gsize) 32 << 20)
#define MOST_HELD_PACKETS 1200
#define LOOK_INTERVAL (200 * GST_MSECOND)
/* The least change of brightness, of 255. */
#define THRESHOLD 10
/* A packet has grown if it is half as large again as a still scene's, and these bytes more. */
#define GROWTH_BYTES 16
/* A still scene's packets hold noise if they average more than this share of a key frame, and more
 * than these bytes. */
#define NOISY_SHARE 30
#define NOISY_BYTES 500

struct _GstTpuIdleGate {
  GstTpuPacketDecoder *decoder;
  GstClockTime calm;
  TpuZones *ignored;

  GstCaps *caps;
  GPtrArray *held; /* while idle: the last key frame, and the packets after it */
  gsize held_size;
  GArray *sizes;       /* gsize: of the packets since the last key frame */
  GArray *still_sizes; /* the same, of the last group in which nothing moved */
  GstClockTime last_key, delay;

  /* Under the lock, since a hardware decoder has a thread of its own. Times are timestamps. */
  GMutex lock;
  GstClockTime last_motion; /* GST_CLOCK_TIME_NONE if there was none */
  GstClockTime next_look;
  GstClockTime next_new; /* earlier frames have been sent on */
  gboolean is_judging, is_still;

  /* The thread that the frames come on. */
  TpuMotion *motion;
  TpuRect watched;
};

GstTpuIdleGate *
gst_tpu_idle_gate_new (GstTpuPacketDecoder *decoder, GstClockTime calm, TpuZones *ignored)
{
  GstTpuIdleGate *self = g_new0 (GstTpuIdleGate, 1);

  self->decoder = decoder;
  self->calm = calm;
  self->ignored = ignored;
  self->held = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_mini_object_unref);
  self->sizes = g_array_new (FALSE, FALSE, sizeof (gsize));
  self->still_sizes = g_array_new (FALSE, FALSE, sizeof (gsize));
  self->last_key = self->last_motion = GST_CLOCK_TIME_NONE;
  g_mutex_init (&self->lock);
  return self;
}

void
gst_tpu_idle_gate_free (GstTpuIdleGate *gate)
{
  gst_clear_caps (&gate->caps);
  g_ptr_array_unref (gate->held);
  g_array_unref (gate->sizes);
  g_array_unref (gate->still_sizes);
  g_clear_pointer (&gate->motion, tpu_motion_free);
  g_mutex_clear (&gate->lock);
  g_free (gate);
}

static gboolean
has_changed_cell (GstTpuIdleGate *self, const TpuMotionMap *map)
{
  guint width = self->watched.width, height = self->watched.height;
  g_autoptr (TpuZones) ignored =
      self->ignored ? tpu_zones_resolve (self->ignored, width, height) : NULL;

  for (guint row = 0; row < map->rows; row++) {
    for (guint column = 0; column < map->columns; column++) {
      gboolean counts = map->cells[row * map->columns + column];

      for (guint i = 0; counts && i < tpu_zones_get_count (ignored); i++)
        counts = !tpu_outline_contains (tpu_zones_get_outline (ignored, i),
                                        (TpuPoint){ (column + 0.5f) * width / map->columns,
                                                    (row + 0.5f) * height / map->rows });
      if (counts) {
        GST_LOG ("Something moves at %u,%u", column * width / map->columns,
                 row * height / map->rows);
        return TRUE;
      }
    }
  }
  return FALSE;
}

/* A frame that cannot be read counts as movement. */
static gboolean
shows_motion (GstTpuIdleGate *self, GstBuffer *frame, const GstVideoInfo *info)
{
  gboolean is_first = !self->motion, has_moved;
  TpuRect area, region;
  GstVideoFrame video;
  TpuMotionMap map;
  TpuImage image;

  if (GST_VIDEO_INFO_FORMAT (info) == GST_VIDEO_FORMAT_UNKNOWN ||
      !tpu_video_map (frame, info, GST_MAP_READ, &video, &image, NULL))
    return TRUE;
  tpu_video_get_geometry (frame, info, &area, &region);
  if (is_first || region.width != self->watched.width || region.height != self->watched.height) {
    g_clear_pointer (&self->motion, tpu_motion_free);
    self->motion = tpu_motion_new (region.width, region.height);
    tpu_motion_read_all_pixels (self->motion);
    self->watched = region;
  }
  has_moved = tpu_motion_update (self->motion, &image, &region, THRESHOLD,
                                 (gint64) GST_BUFFER_PTS (frame), &map)
                  ? has_changed_cell (self, &map)
                  : !is_first;
  gst_video_frame_unmap (&video);
  return has_moved;
}

gboolean
gst_tpu_idle_gate_admit (GstTpuIdleGate *gate, GstBuffer *frame, const GstVideoInfo *info)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&gate->lock);
  GstClockTime pts = GST_BUFFER_PTS (frame);
  gboolean has_moved;

  if (!GST_CLOCK_TIME_IS_VALID (pts))
    return !gate->is_judging;
  if (pts < gate->next_new)
    return FALSE;
  if (!gate->is_judging && pts < gate->next_look)
    return TRUE;
  gate->next_look = pts + LOOK_INTERVAL;
  if ((has_moved = shows_motion (gate, frame, info)))
    gate->last_motion = pts;
  if (!gate->is_judging)
    return TRUE;
  gate->is_still = !has_moved;
  if (gate->is_still)
    gate->next_new = pts + 1;
  return gate->is_still;
}

gboolean
gst_tpu_idle_gate_is_idle (GstTpuIdleGate *gate)
{
  return gate->held->len > 0;
}

GstClockTime
gst_tpu_idle_gate_get_delay (GstTpuIdleGate *gate)
{
  return gate->delay;
}

static void
drop_held (GstTpuIdleGate *self)
{
  g_ptr_array_set_size (self->held, 0);
  self->held_size = 0;
}

static void
hold (GstTpuIdleGate *self, GstBuffer *packet)
{
  g_ptr_array_add (self->held, gst_buffer_ref (packet));
  self->held_size += gst_buffer_get_size (packet);
}

gboolean
gst_tpu_idle_gate_wake (GstTpuIdleGate *gate, GError **error)
{
  gboolean ok = TRUE;

  for (guint i = 0; ok && i < gate->held->len; i++)
    ok = gst_tpu_packet_decoder_push (gate->decoder, gate->caps, gate->held->pdata[i], error);
  drop_held (gate);
  return ok;
}

/* Encoders spend more on the frames just after a key frame, so a packet is compared with those that
 * had about its place in their group. Where noise fills the packets, their sizes swing widely
 * whatever their place. */
static gboolean
has_grown (GstTpuIdleGate *self, guint place, gsize size)
{
  const GArray *still = self->still_sizes;
  gsize usual = 0, largest = 0, sum = 0;

  if (still->len == 0)
    return FALSE;
  for (guint i = 0; i < still->len; i++) {
    largest = MAX (largest, g_array_index (still, gsize, i));
    sum += g_array_index (still, gsize, i);
  }
  if (sum / still->len >
      MAX (gst_buffer_get_size (self->held->pdata[0]) / NOISY_SHARE, NOISY_BYTES))
    return size > 2 * largest;
  place = MIN (place, still->len - 1);
  for (guint i = MAX (place, 3) - 3; i < MIN (place + 4, still->len); i++)
    usual = MAX (usual, g_array_index (still, gsize, i));
  return size > usual + usual / 2 + GROWTH_BYTES;
}

static gboolean
push_delta (GstTpuIdleGate *self, GstBuffer *packet, GError **error)
{
  gsize size = gst_buffer_get_size (packet);
  guint place = self->sizes->len;

  if (place < MOST_HELD_PACKETS)
    g_array_append_val (self->sizes, size);
  if (!gst_tpu_idle_gate_is_idle (self))
    return gst_tpu_packet_decoder_push (self->decoder, self->caps, packet, error);

  hold (self, packet);
  if (has_grown (self, place, size))
    GST_DEBUG ("Packet %u of its group has grown to %" G_GSIZE_FORMAT " bytes", place + 1, size);
  else if (GST_BUFFER_PTS (packet) > self->last_key + GST_TPU_LONGEST_HOLD ||
           self->held_size > MOST_HELD_BYTES || place >= MOST_HELD_PACKETS)
    GST_DEBUG ("The key frames are too far apart to hold what lies between them");
  else
    return TRUE;
  return gst_tpu_idle_gate_wake (self, error);
}

/* Decodes @key by itself, to learn whether the scene @is_still. Only then is its frame sent on. */
static gboolean
judge (GstTpuIdleGate *self, GstBuffer *key, gboolean *is_still, GError **error)
{
  gboolean ok;

  if (!gst_tpu_idle_gate_is_idle (self))
    gst_tpu_packet_decoder_drain (self->decoder);
  g_mutex_lock (&self->lock);
  self->is_judging = TRUE;
  self->is_still = FALSE;
  g_mutex_unlock (&self->lock);
  ok = gst_tpu_packet_decoder_push (self->decoder, self->caps, key, error);
  gst_tpu_packet_decoder_drain (self->decoder);
  g_mutex_lock (&self->lock);
  self->is_judging = FALSE;
  *is_still = self->is_still;
  g_mutex_unlock (&self->lock);
  return ok;
}

static gboolean
push_key (GstTpuIdleGate *self, GstBuffer *key, GError **error)
{
  GstClockTime pts = GST_BUFFER_PTS (key), last_motion;
  gboolean may_idle =
      self->sizes->len > 0 && pts > self->last_key && pts - self->last_key <= GST_TPU_LONGEST_HOLD;
  gboolean is_still = FALSE;

  if (may_idle)
    self->delay = MAX (self->delay, pts - self->last_key);
  g_mutex_lock (&self->lock);
  last_motion = self->last_motion;
  g_mutex_unlock (&self->lock);
  if (may_idle && (!GST_CLOCK_TIME_IS_VALID (last_motion) || last_motion + self->calm <= pts) &&
      !judge (self, key, &is_still, error))
    return FALSE;

  if (is_still && (!GST_CLOCK_TIME_IS_VALID (last_motion) || last_motion < self->last_key))
    g_array_append_vals (g_array_set_size (self->still_sizes, 0), self->sizes->data,
                         self->sizes->len);
  g_array_set_size (self->sizes, 0);
  self->last_key = pts;
  if (!is_still)
    return gst_tpu_idle_gate_wake (self, error) &&
           gst_tpu_packet_decoder_push (self->decoder, self->caps, key, error);
  drop_held (self);
  hold (self, key);
  return TRUE;
}

gboolean
gst_tpu_idle_gate_push (GstTpuIdleGate *gate, GstCaps *caps, GstBuffer *packet, GError **error)
{
  if (gate->caps && !gst_caps_is_equal (caps, gate->caps) && !gst_tpu_idle_gate_wake (gate, error))
    return FALSE;
  gst_caps_replace (&gate->caps, caps);
  return GST_BUFFER_FLAG_IS_SET (packet, GST_BUFFER_FLAG_DELTA_UNIT)
             ? push_delta (gate, packet, error)
             : push_key (gate, packet, error);
}
