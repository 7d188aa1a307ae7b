/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-mqtt-board.h"

#include <string.h>

/* Others can publish under our topics, so what is kept of their messages is bounded. */
#define MAX_LEFT 4096
#define MAX_LEFT_SIZE 1024

typedef struct {
  gchar *topic;
  GBytes *payload; /* (nullable) */
  gint id;
  gboolean is_due, is_sent; /* whether it is in those queues */
  gboolean is_last;         /* it is forgotten once the broker has it */
} Note;

static void
note_free (gpointer data)
{
  Note *note = data;

  g_free (note->topic);
  g_bytes_unref (note->payload);
  g_free (note);
}

void
tpu_mqtt_board_init (TpuMqttBoard *board)
{
  *board =
      (TpuMqttBoard){ .notes = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, note_free) };
}

void
tpu_mqtt_board_clear (TpuMqttBoard *board)
{
  tpu_mqtt_outbox_drop_all (&board->events);
  g_queue_clear (&board->due);
  g_queue_clear (&board->sent);
  g_hash_table_unref (board->notes);
  g_clear_pointer (&board->left, g_hash_table_unref);
  g_free (board->left_filter);
  g_free (board->complaint);
}

void
tpu_mqtt_board_add_event (TpuMqttBoard *board, const gchar *topic, GBytes *payload)
{
  guint64 n_dropped = board->events.n_dropped;

  tpu_mqtt_outbox_add (&board->events, topic, payload, TRUE, TPU_MQTT_MAX_EVENT_BYTES);
  if (board->events.n_dropped > n_dropped && !board->complaint)
    board->complaint = g_strdup_printf (
        "is absent or too slow, so the oldest messages for '%s' are dropped. Check it.", topic);
}

static void
make_due (TpuMqttBoard *self, Note *note)
{
  if (!note->is_due)
    g_queue_push_tail (&self->due, note);
  note->is_due = TRUE;
}

static void
make_all_due (TpuMqttBoard *self)
{
  GHashTableIter iter;
  gpointer note;

  g_hash_table_iter_init (&iter, self->notes);
  while (g_hash_table_iter_next (&iter, NULL, &note))
    make_due (self, note);
}

void
tpu_mqtt_board_set (TpuMqttBoard *board, const gchar *topic, GBytes *payload)
{
  Note *note = g_hash_table_lookup (board->notes, topic);

  if (!note) {
    note = g_new0 (Note, 1);
    note->topic = g_strdup (topic);
    g_hash_table_insert (board->notes, note->topic, note);
  }
  if (!payload || !note->payload || !g_bytes_equal (payload, note->payload))
    make_due (board, note);
  g_bytes_unref (note->payload);
  note->payload = payload;
  note->is_last = !payload;
}

static gboolean
retire_note (gpointer topic, gpointer data, gpointer unused)
{
  Note *note = data;

  note->is_last = TRUE;
  return !note->is_due && !note->is_sent;
}

void
tpu_mqtt_board_retire (TpuMqttBoard *board)
{
  g_hash_table_foreach_remove (board->notes, retire_note, NULL);
}

gboolean
tpu_mqtt_board_is_settled (const TpuMqttBoard *board, const gchar *topic)
{
  const Note *note = g_hash_table_lookup (board->notes, topic);

  return !note || (!note->is_due && !note->is_sent);
}

GHashTable *
tpu_mqtt_board_take_left (TpuMqttBoard *board)
{
  return g_steal_pointer (&board->left);
}

gboolean
tpu_mqtt_board_start_next (TpuMqttBoard *board, TpuMqttMessage *message)
{
  Note *note = g_queue_peek_head (&board->due);

  if (tpu_mqtt_outbox_start_next (&board->events, message))
    return TRUE;
  if (!note || note->is_sent || board->sent.length >= TPU_MQTT_MAX_SENT)
    return FALSE;
  g_queue_push_tail_link (&board->sent, g_queue_pop_head_link (&board->due));
  note->is_due = FALSE;
  note->is_sent = TRUE;
  *message = (TpuMqttMessage){
    .topic = g_strdup (note->topic),
    .payload = note->payload ? g_bytes_ref (note->payload) : g_bytes_new (NULL, 0),
    .is_retained = TRUE,
  };
  return TRUE;
}

void
tpu_mqtt_board_set_id (TpuMqttBoard *board, const TpuMqttMessage *message, gint id)
{
  if (message->is_retained)
    ((Note *) g_queue_peek_tail (&board->sent))->id = id;
  else
    tpu_mqtt_outbox_set_id (&board->events, id);
}

static void
complain (TpuMqttBoard *self, const gchar *what, const gchar *refusal)
{
  if (refusal && !self->complaint)
    self->complaint = g_strdup_printf (
        "refuses %s with '%s'. Check its access rules and its limit on size.", what, refusal);
}

void
tpu_mqtt_board_settle (TpuMqttBoard *board, gint id, const gchar *refusal)
{
  if (tpu_mqtt_outbox_settle (&board->events, id, refusal))
    complain (board, "the messages of events", refusal);
  for (GList *link = board->sent.head; link; link = link->next) {
    Note *note = link->data;

    if (note->id != id)
      continue;
    g_queue_delete_link (&board->sent, link);
    complain (board, note->topic, refusal);
    note->is_sent = FALSE;
    if (note->is_last && !note->is_due)
      g_hash_table_remove (board->notes, note->topic);
    return;
  }
}

guint
tpu_mqtt_board_get_length (const TpuMqttBoard *board)
{
  return tpu_mqtt_outbox_get_length (&board->events) + board->due.length + board->sent.length;
}

void
tpu_mqtt_board_rewind (TpuMqttBoard *board)
{
  Note *note;

  tpu_mqtt_outbox_rewind (&board->events);
  while ((note = g_queue_pop_head (&board->sent)))
    note->is_sent = FALSE;
  make_all_due (board);
  board->must_subscribe = TRUE;
}

void
tpu_mqtt_board_hear (TpuMqttBoard *board, const TpuMqttMessage *message)
{
  gsize size;
  const gchar *data = g_bytes_get_data (message->payload, &size);

  if (g_strcmp0 (message->topic, board->birth_topic) == 0) {
    if (!message->is_retained && size == strlen ("online") && memcmp (data, "online", size) == 0)
      make_all_due (board);
  } else if (message->is_retained && size <= MAX_LEFT_SIZE &&
             !g_hash_table_contains (board->notes, message->topic)) {
    if (!board->left)
      board->left =
          g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) g_bytes_unref);
    if (g_hash_table_size (board->left) < MAX_LEFT)
      g_hash_table_insert (board->left, g_strdup (message->topic), g_bytes_ref (message->payload));
  }
}

gchar *
tpu_mqtt_board_take_complaint (TpuMqttBoard *board)
{
  if (!board->complaint || board->has_complained)
    return NULL;
  board->has_complained = TRUE;
  return g_strdup (board->complaint);
}
