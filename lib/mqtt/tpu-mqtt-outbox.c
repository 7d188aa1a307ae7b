/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-mqtt-outbox.h"

/* As many as libmosquitto and its broker have under way by default. */
#define MAX_SENT 20

typedef struct {
  GBytes *text;
  gint id;
} Line;

static void
forget (TpuMqttOutbox *self, Line *line)
{
  self->size -= g_bytes_get_size (line->text);
  g_bytes_unref (line->text);
  g_free (line);
}

static void
drop (TpuMqttOutbox *self, Line *line, const gchar *refusal)
{
  forget (self, line);
  self->n_dropped++;
  self->refusal = refusal;
}

void
tpu_mqtt_outbox_add (TpuMqttOutbox *outbox, GBytes *text, gsize limit)
{
  Line *line = g_new0 (Line, 1);

  line->text = text;
  outbox->size += g_bytes_get_size (text);
  while (outbox->size > limit && outbox->waiting.length > 0)
    drop (outbox, g_queue_pop_head (&outbox->waiting), NULL);
  g_queue_push_tail (&outbox->waiting, line);
}

GBytes *
tpu_mqtt_outbox_start_next (TpuMqttOutbox *outbox)
{
  Line *line = outbox->sent.length < MAX_SENT ? g_queue_pop_head (&outbox->waiting) : NULL;

  if (!line)
    return NULL;
  g_queue_push_tail (&outbox->sent, line);
  return g_bytes_ref (line->text);
}

void
tpu_mqtt_outbox_set_id (TpuMqttOutbox *outbox, gint id)
{
  Line *line = g_queue_peek_tail (&outbox->sent);

  if (line)
    line->id = id;
}

void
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
    return;
  }
}

void
tpu_mqtt_outbox_rewind (TpuMqttOutbox *outbox)
{
  while (outbox->sent.length > 0)
    g_queue_push_head_link (&outbox->waiting, g_queue_pop_tail_link (&outbox->sent));
}

void
tpu_mqtt_outbox_drop_all (TpuMqttOutbox *outbox)
{
  tpu_mqtt_outbox_rewind (outbox);
  outbox->is_abandoned = outbox->waiting.length > 0;
  while (outbox->waiting.length > 0)
    drop (outbox, g_queue_pop_head (&outbox->waiting), NULL);
}

guint
tpu_mqtt_outbox_get_length (const TpuMqttOutbox *outbox)
{
  return outbox->sent.length + outbox->waiting.length;
}
