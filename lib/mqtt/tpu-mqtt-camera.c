/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-mqtt-camera.h"

#include "tpu-mqtt-discovery.h"

#include <string.h>

struct _TpuMqttCamera {
  TpuMqttPublisher *publisher;
  gchar *events, *state, *picture; /* topics; a row's path follows @state */
  TpuMqttTally *tally;
  TpuMqttDiscovery *discovery; /* (nullable) */
  TpuMqttBoard *board;         /* while it is locked */
  gboolean has_pictures, must_announce;
};

TpuMqttCamera *
tpu_mqtt_camera_new (TpuMqttPublisher *publisher, const gchar *name, gboolean is_announced,
                     GError **error)
{
  const TpuMqttTarget *target = tpu_mqtt_publisher_get_target (publisher);
  g_autofree gchar *availability = tpu_mqtt_target_get_availability (target, name, error);
  g_autofree gchar *level = tpu_mqtt_escape_level (name);
  TpuMqttCamera *self;
  TpuMqttBoard *board;

  if (!availability)
    return NULL;
  self = g_new0 (TpuMqttCamera, 1);
  self->publisher = publisher;
  self->events = g_strconcat (target->topic, "/events/", level, NULL);
  self->state = g_strconcat (target->topic, "/state/", level, "/", NULL);
  self->picture = g_strconcat (target->topic, "/picture/", level, NULL);
  self->tally = tpu_mqtt_tally_new ();
  if (is_announced)
    self->discovery =
        tpu_mqtt_discovery_new (target->topic, name, availability, self->state, self->picture);

  board = tpu_mqtt_publisher_lock_board (publisher);
  g_free (board->left_filter);
  board->left_filter = g_strconcat (self->state, "#", NULL);
  board->birth_topic = is_announced ? TPU_MQTT_BIRTH_TOPIC : NULL;
  board->must_subscribe = TRUE;
  tpu_mqtt_publisher_unlock_board (publisher);
  return self;
}

void
tpu_mqtt_camera_free (TpuMqttCamera *camera)
{
  tpu_mqtt_camera_empty (camera);
  tpu_mqtt_board_retire (tpu_mqtt_publisher_lock_board (camera->publisher));
  tpu_mqtt_publisher_unlock_board (camera->publisher);
  g_clear_pointer (&camera->discovery, tpu_mqtt_discovery_free);
  tpu_mqtt_tally_free (camera->tally);
  g_free (camera->events);
  g_free (camera->state);
  g_free (camera->picture);
  g_free (camera);
}

static void
adopt (gpointer topic, gpointer payload, gpointer user_data)
{
  TpuMqttCamera *self = user_data;

  if (g_str_has_prefix (topic, self->state))
    tpu_mqtt_tally_adopt (self->tally, (const gchar *) topic + strlen (self->state), payload);
}

/* Locks the board until end(), and takes over the rows that an earlier run left at the broker. */
static void
begin (TpuMqttCamera *self)
{
  g_autoptr (GHashTable) left = NULL;

  self->board = tpu_mqtt_publisher_lock_board (self->publisher);
  if ((left = tpu_mqtt_board_take_left (self->board)))
    g_hash_table_foreach (left, adopt, self);
}

static void
publish_row (const TpuMqttRow *row, gpointer user_data)
{
  TpuMqttCamera *self = user_data;
  g_autofree gchar *topic = g_strconcat (self->state, row->path, NULL);

  tpu_mqtt_board_set (self->board, topic, row->is_gone ? NULL : tpu_mqtt_row_to_json (row));
  self->must_announce |= row->is_new || row->is_gone;
  if (row->is_gone && self->discovery)
    tpu_mqtt_discovery_remove (self->discovery, row);
}

static void
announce (TpuMqttCamera *self)
{
  const gchar *topic = tpu_mqtt_discovery_get_topic (self->discovery);

  if (!self->must_announce && tpu_mqtt_discovery_has_removals (self->discovery) &&
      tpu_mqtt_board_is_settled (self->board, topic)) {
    tpu_mqtt_discovery_forget_removals (self->discovery);
    self->must_announce = TRUE;
  }
  if (self->must_announce)
    tpu_mqtt_board_set (
        self->board, topic,
        tpu_mqtt_discovery_write (self->discovery, self->tally, self->has_pictures));
  self->must_announce = FALSE;
}

/* Puts the rows that have changed on the board, and unlocks it. */
static void
end (TpuMqttCamera *self)
{
  tpu_mqtt_tally_report (self->tally, publish_row, self);
  if (self->discovery)
    announce (self);
  self->board = NULL;
  tpu_mqtt_publisher_unlock_board (self->publisher);
}

void
tpu_mqtt_camera_add_frame (TpuMqttCamera *camera, const TpuFrameInfo *frame,
                           const TpuResults *results)
{
  begin (camera);
  for (guint i = 0; i < results->events->len; i++) {
    GString *json = g_string_new (NULL);

    tpu_json_append_event (json, frame, results, i);
    tpu_mqtt_board_add_event (camera->board, camera->events, g_string_free_to_bytes (json));
  }
  tpu_mqtt_tally_update (camera->tally, results,
                         frame->pts != G_MAXUINT64 ? frame->pts : (guint64) frame->time * 1000,
                         frame->is_frameless);
  end (camera);
}

void
tpu_mqtt_camera_empty (TpuMqttCamera *camera)
{
  begin (camera);
  tpu_mqtt_tally_empty (camera->tally);
  end (camera);
}

void
tpu_mqtt_camera_offer_pictures (TpuMqttCamera *camera, gboolean has_pictures)
{
  camera->must_announce |= camera->has_pictures != has_pictures;
  camera->has_pictures = has_pictures;
}

void
tpu_mqtt_camera_set_picture (TpuMqttCamera *camera, GBytes *jpeg)
{
  if (!camera->discovery)
    return;
  tpu_mqtt_board_set (tpu_mqtt_publisher_lock_board (camera->publisher), camera->picture,
                      jpeg ? g_bytes_ref (jpeg) : NULL);
  tpu_mqtt_publisher_unlock_board (camera->publisher);
}
