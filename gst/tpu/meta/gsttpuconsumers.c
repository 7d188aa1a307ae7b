/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpuconsumers.h"

#include "gsttpumetadebug.h"
#include "gsttpusnapshots.h"
#include "shared/gsttpumessages.h"
#include "shared/gsttpupresence.h"
#include "shared/gsttpurecording.h"

#include <gst/base/gstbasetransform.h>

struct _GstTpuConsumers {
  GstElement *element;
  GstPad *sinkpad;
  TpuMqttPublisher *publisher;
  /* (nullable) A connection has one will, and that of @publisher is for the stream's name. Where
   * Home Assistant knows the camera by another, this connection holds the will for that. */
  TpuMqttPublisher *presence;
  gchar *stream, *name;
  TpuMqttCamera *camera; /* (nullable) */
  GstTpuSnapshots snapshots;
  gboolean is_announced, is_away;
};

GstTpuConsumers *
gst_tpu_consumers_new (GstElement *element, TpuMqttPublisher *publisher, gboolean is_announced,
                       gboolean is_away)
{
  GstTpuConsumers *self = g_new (GstTpuConsumers, 1);

  *self = (GstTpuConsumers){ .element = element,
                             .sinkpad = GST_BASE_TRANSFORM_SINK_PAD (element),
                             .publisher = publisher,
                             .is_announced = is_announced,
                             .is_away = is_away };
  return self;
}

static void
drop_camera (GstTpuConsumers *self)
{
  g_clear_pointer (&self->camera, tpu_mqtt_camera_free);
  g_clear_pointer (&self->name, g_free);
  if (self->presence)
    tpu_mqtt_publisher_close (self->presence);
  g_clear_pointer (&self->presence, tpu_mqtt_publisher_unref);
}

void
gst_tpu_consumers_free (GstTpuConsumers *consumers)
{
  drop_camera (consumers);
  gst_tpu_snapshots_clear (&consumers->snapshots);
  g_free (consumers->stream);
  g_free (consumers);
}

/* Every process has a tpumeta0, so a name that GStreamer made up tells no camera from another. */
static gchar *
choose_name (GstTpuConsumers *self, const gchar *stream)
{
  g_autofree gchar *id = NULL;
  gchar *name;

  g_object_get (self->element, "stream-id", &id, NULL);
  if (id || !g_regex_match_simple ("^tpumeta\\d+$", stream, G_REGEX_RAW, 0))
    return g_strdup (stream);
  /* A batch of files must not leave retained topics for each, unless it asks for devices. */
  name = gst_tpu_pad_name_source (self->sinkpad, self->is_announced);
  return name ? name : g_strconcat (g_get_host_name (), "-", stream, NULL);
}

static gboolean
offer_pictures (GstTpuConsumers *self)
{
  gboolean has_pictures = self->is_announced && gst_tpu_may_show_snapshots (self->sinkpad);

  tpu_mqtt_camera_offer_pictures (self->camera, has_pictures);
  return has_pictures;
}

/* Makes the camera that is published the one for @stream. Returns: whether there is one */
static gboolean
follow_name (GstTpuConsumers *self, const gchar *stream)
{
  g_autoptr (GError) error = NULL;
  g_autofree gchar *name = NULL;

  if (g_strcmp0 (stream, self->stream) == 0)
    return self->camera != NULL;
  g_free (self->stream);
  self->stream = g_strdup (stream);
  name = choose_name (self, stream);
  if (g_strcmp0 (name, self->name) == 0)
    return self->camera != NULL;

  drop_camera (self);
  self->name = g_steal_pointer (&name);
  GST_INFO_OBJECT (self->element, "Events and state are published for the camera '%s'", self->name);
  self->camera = tpu_mqtt_camera_new (self->publisher, self->name, self->is_announced, &error);
  if (self->camera && self->is_announced && !g_str_equal (self->name, stream))
    self->presence = tpu_mqtt_publisher_new (tpu_mqtt_publisher_get_target (self->publisher),
                                             self->name, self->is_away, &error);
  /* The stream's own name is warned of where the availability topic is made. */
  if (error && !g_str_equal (self->name, stream))
    gst_tpu_post (self->element, GST_MESSAGE_WARNING, error, NULL);
  if (self->camera && !offer_pictures (self) && self->is_announced)
    GST_INFO_OBJECT (self->element, "Home Assistant gets no picture: that takes a tpurecord before "
                                    "this element, and after any tpuoverlay that hides");
  return self->camera != NULL;
}

static void
set_away (GstTpuConsumers *self, gboolean is_away)
{
  self->is_away = is_away;
  tpu_mqtt_publisher_set_away (self->publisher, is_away);
  if (self->presence)
    tpu_mqtt_publisher_set_away (self->presence, is_away);
}

void
gst_tpu_consumers_add_frame (GstTpuConsumers *consumers, const TpuFrameInfo *frame,
                             const TpuResults *results)
{
  if (!frame->is_frameless)
    set_away (consumers, FALSE);
  if (follow_name (consumers, frame->stream))
    tpu_mqtt_camera_add_frame (consumers->camera, frame, results);
}

void
gst_tpu_consumers_follow_event (GstTpuConsumers *consumers, const gchar *stream, GstEvent *event)
{
  g_autoptr (GBytes) jpeg = gst_tpu_snapshots_take_newest (&consumers->snapshots, event);
  gboolean is_away = gst_tpu_event_is_away (consumers->sinkpad, event);
  gboolean begins_hiding = gst_event_has_name (event, GST_TPU_HIDING_BEGINS);
  GstEventType type = GST_EVENT_TYPE (event);
  gboolean has_no_picture = is_away || (type == GST_EVENT_GAP && consumers->is_away) ||
                            (type == GST_EVENT_EOS && consumers->camera);

  if (is_away)
    set_away (consumers, TRUE);
  if (type == GST_EVENT_STREAM_START) {
    /* The new stream may come from another source, so its name is chosen again. */
    g_clear_pointer (&consumers->stream, g_free);
  } else if (has_no_picture && follow_name (consumers, stream)) {
    tpu_mqtt_camera_empty (consumers->camera);
  } else if (begins_hiding && consumers->is_announced && follow_name (consumers, stream)) {
    gst_tpu_snapshots_outdate (&consumers->snapshots);
    tpu_mqtt_camera_set_picture (consumers->camera, NULL);
  } else if (jpeg && follow_name (consumers, stream) && offer_pictures (consumers)) {
    tpu_mqtt_camera_set_picture (consumers->camera, jpeg);
  }
}
