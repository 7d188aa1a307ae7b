/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-mqtt-outbox.h"

typedef struct {
  gchar *topic;
  GBytes *text;
  guint64 number;
  gboolean has_events;
  gint id;
} Line;

static void
forget (TpuMqttOutbox *self, Line *line)
{
  self->size -= g_bytes_get_size (line->text);
  g_bytes_unref (line->text);
  g_free (line->topic);
  g_free (line);
}

static void
drop (TpuMqttOutbox *self, Line *line, const gchar *refusal)
{
  forget (self, line);
  self->n_dropped++;
  self->refusal = refusal;
}

static GQueue *
get_queue (TpuMqttOutbox *self, const Line *line)
{
  return line->has_events ? &self->eventful : &self->plain;
}

/* Returns: (transfer full) (nullable): the oldest line that waits */
static Line *
pop_waiting (TpuMqttOutbox *self)
{
  const Line *plain = g_queue_peek_head (&self->plain);
  const Line *eventful = g_queue_peek_head (&self->eventful);

  return g_queue_pop_head (
      plain && (!eventful || plain->number < eventful->number) ? &self->plain : &self->eventful);
}

void
tpu_mqtt_outbox_add (TpuMqttOutbox *outbox, const gchar *topic, GBytes *text, gboolean has_events,
                     gsize limit)
{
  Line *line = g_new (Line, 1);

  *line = (Line){
    .topic = g_strdup (topic), .text = text, .number = outbox->n_added++, .has_events = has_events
  };
  outbox->size += g_bytes_get_size (text);
  while (outbox->size > limit && outbox->plain.length > 0)
    drop (outbox, g_queue_pop_head (&outbox->plain), NULL);
  while (outbox->size > limit && has_events && outbox->eventful.length > 0)
    drop (outbox, g_queue_pop_head (&outbox->eventful), NULL);
  g_queue_push_tail (get_queue (outbox, line), line);
}

gboolean
tpu_mqtt_outbox_start_next (TpuMqttOutbox *outbox, TpuMqttMessage *message)
{
  Line *line = outbox->sent.length < TPU_MQTT_MAX_SENT ? pop_waiting (outbox) : NULL;

  if (!line)
    return FALSE;
  g_queue_push_tail (&outbox->sent, line);
  *message =
      (TpuMqttMessage){ .topic = g_strdup (line->topic), .payload = g_bytes_ref (line->text) };
  return TRUE;
}

void
tpu_mqtt_outbox_set_id (TpuMqttOutbox *outbox, gint id)
{
  Line *line = g_queue_peek_tail (&outbox->sent);

  if (line)
    line->id = id;
}

gboolean
tpu_mqtt_outbox_settle (TpuMqttOutbox *outbox, gint id, const gchar *refusal)
{
  for (GList *link = outbox->sent.head; link; link = link->next) {
    Line *line = link->data;

    if (line->id != id)
      continue;
    g_queue_delete_link (&outbox->sent, link);
    if (refusal) {
      drop (outbox, line, refusal);
    } else {
      forget (outbox, line);
      outbox->n_delivered++;
    }
    return TRUE;
  }
  return FALSE;
}

void
tpu_mqtt_outbox_rewind (TpuMqttOutbox *outbox)
{
  while (outbox->sent.length > 0) {
    GList *link = g_queue_pop_tail_link (&outbox->sent);

    g_queue_push_head_link (get_queue (outbox, link->data), link);
  }
}

void
tpu_mqtt_outbox_drop_all (TpuMqttOutbox *outbox)
{
  tpu_mqtt_outbox_rewind (outbox);
  outbox->is_abandoned = tpu_mqtt_outbox_get_length (outbox) > 0;
  while (tpu_mqtt_outbox_get_length (outbox) > 0)
    drop (outbox, pop_waiting (outbox), NULL);
}

guint
tpu_mqtt_outbox_get_length (const TpuMqttOutbox *outbox)
{
  return outbox->sent.length + outbox->plain.length + outbox->eventful.length;
}
