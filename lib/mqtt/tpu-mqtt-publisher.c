/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-mqtt-publisher.h"

#include "base/tpu-error.h"
#include "tpu-mqtt-session.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define FIRST_RETRY (100 * G_TIME_SPAN_MILLISECOND)
#define LONGEST_RETRY (2 * G_TIME_SPAN_SECOND)
#define DRAIN_SILENCE (2 * G_TIME_SPAN_SECOND)
#define DRAIN_TIME (10 * G_TIME_SPAN_SECOND)
/* How long a stream that can wait bears with a broker that is silent, or that cannot be reached. */
#define PATIENCE (30 * G_TIME_SPAN_SECOND)
#define ABSENCE_PATIENCE (10 * G_TIME_SPAN_SECOND)
#define CLOSE_TIME (500 * G_TIME_SPAN_MILLISECOND)
#define JOIN_TIME (100 * G_TIME_SPAN_MILLISECOND)
#define LOSS_INTERVAL (10 * G_TIME_SPAN_SECOND)

/* An atomic GRcBox. The owner has one reference, and the thread another. */
struct _TpuMqttPublisher {
  TpuMqttTarget *target;
  gchar *client_id;
  gint wake_fd;
  GThread *thread;

  /* The lock is never held across a call to libmosquitto. */
  GMutex lock;
  GCond cond;
  TpuMqttOutbox outbox;
  TpuMqttBoard board;
  guint n_before_lock; /* what the board had to send when its user locked it */
  gchar *stream, *availability;
  gboolean is_connected, is_flushing, is_closed, has_ended, must_retry;
  gboolean is_away; /* the camera, not the broker */
  guint n_failures;
  gboolean is_absent;  /* there has been no connection since the last failure */
  gint64 silent_since; /* the last answer, or when the queue was last empty */

  /* The news. */
  gchar *fault;
  gboolean has_told_fault, has_recovered, has_backlog;
  guint64 n_told_dropped;
  gint64 next_loss_news;
};

/* With the lock. */
static void
settle (TpuMqttPublisher *self, gint id, const gchar *refusal)
{
  if (!tpu_mqtt_outbox_settle (&self->outbox, id, refusal))
    tpu_mqtt_board_settle (&self->board, id, refusal);
  g_cond_broadcast (&self->cond);
}

static void
on_answer (gint id, const gchar *refusal, gpointer user_data)
{
  TpuMqttPublisher *self = user_data;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  settle (self, id, refusal);
  self->silent_since = g_get_monotonic_time ();
}

static void
on_message (const TpuMqttMessage *message, gpointer user_data)
{
  TpuMqttPublisher *self = user_data;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  tpu_mqtt_board_hear (&self->board, message);
}

/* With the lock, which it drops meanwhile. */
static void
subscribe (TpuMqttPublisher *self, TpuMqttSession *session)
{
  g_autofree gchar *left = g_strdup (self->board.left_filter);
  const gchar *birth = self->board.birth_topic;

  self->board.must_subscribe = FALSE;
  g_mutex_unlock (&self->lock);
  if (left)
    tpu_mqtt_session_subscribe (session, left, TRUE);
  if (birth)
    tpu_mqtt_session_subscribe (session, birth, FALSE);
  g_mutex_lock (&self->lock);
}

/* With the lock, which it drops meanwhile. */
static void
send_messages (TpuMqttPublisher *self, TpuMqttSession *session)
{
  TpuMqttMessage message;
  gboolean is_line;

  for (;;) {
    const gchar *refusal = NULL;
    gint id;

    /* Whoever answers a camera's first message must find the subscriptions in place. */
    while (self->board.must_subscribe)
      subscribe (self, session);
    if (!(is_line = tpu_mqtt_outbox_start_next (&self->outbox, &message)) &&
        !tpu_mqtt_board_start_next (&self->board, &message))
      return;

    g_mutex_unlock (&self->lock);
    id = tpu_mqtt_session_send (session, &message, &refusal);
    g_bytes_unref (message.payload);
    g_free (message.topic);
    g_mutex_lock (&self->lock);
    if (is_line)
      tpu_mqtt_outbox_set_id (&self->outbox, id);
    else
      tpu_mqtt_board_set_id (&self->board, &message, id);
    if (id == 0)
      settle (self, id, refusal);
  }
}

/* With the lock, which it drops meanwhile. Ends without @error to close, or to change the will. */
static void
run_session (TpuMqttPublisher *self, GError **error)
{
  g_autofree gchar *availability = g_strdup (self->availability);
  TpuMqttSession *session = tpu_mqtt_session_new (self->target, self->client_id, availability,
                                                  on_answer, on_message, self);

  while (!self->is_closed) {
    gboolean is_alive, is_away;
    eventfd_t count;

    if (!g_str_equal (availability, self->availability)) {
      if (self->outbox.sent.length + self->board.events.sent.length == 0)
        break;
    } else if (self->is_connected) {
      send_messages (self, session);
    }

    is_away = self->is_away;
    g_mutex_unlock (&self->lock);
    is_alive = tpu_mqtt_session_turn (session, self->wake_fd, is_away, error);
    eventfd_read (self->wake_fd, &count);
    g_mutex_lock (&self->lock);
    if (!is_alive)
      break;
    self->is_connected = tpu_mqtt_session_is_ready (session);
    self->is_absent &= !self->is_connected;
    self->has_recovered = self->is_connected && self->fault;
  }

  self->is_connected = self->has_recovered = FALSE;
  tpu_mqtt_outbox_rewind (&self->outbox);
  tpu_mqtt_board_rewind (&self->board);
  g_mutex_unlock (&self->lock);
  tpu_mqtt_session_free (session);
  g_mutex_lock (&self->lock);
}

/* With the lock. Notes why a session has failed, and waits for @time before the next. */
static void
rest (TpuMqttPublisher *self, const GError *error, GTimeSpan time)
{
  gint64 end = g_get_monotonic_time () + time;

  if (g_strcmp0 (self->fault, error->message) != 0) {
    g_free (self->fault);
    self->fault = g_strdup (error->message);
    self->has_told_fault = FALSE;
  }
  /* An attempt that began before a drain does not tell whether the broker is back. */
  self->n_failures += !self->must_retry;
  self->is_absent = TRUE;
  g_cond_broadcast (&self->cond);
  while (!self->is_closed && !self->must_retry &&
         g_cond_wait_until (&self->cond, &self->lock, end)) {
  }
}

static gpointer
run (gpointer data)
{
  TpuMqttPublisher *self = data;
  GTimeSpan delay = FIRST_RETRY;
  sigset_t signals;

  sigemptyset (&signals);
  sigaddset (&signals, SIGPIPE);
  pthread_sigmask (SIG_BLOCK, &signals, NULL);

  g_mutex_lock (&self->lock);
  while (!self->is_closed) {
    g_autoptr (GError) error = NULL;
    gint64 start = g_get_monotonic_time ();

    self->must_retry = FALSE;
    run_session (self, &error);
    if (g_get_monotonic_time () - start > LONGEST_RETRY)
      delay = FIRST_RETRY;
    if (error && !self->is_closed) {
      rest (self, error, delay);
      delay = MIN (2 * delay, LONGEST_RETRY);
    }
  }
  self->has_ended = TRUE;
  g_cond_broadcast (&self->cond);
  g_mutex_unlock (&self->lock);
  tpu_mqtt_publisher_unref (self);
  return NULL;
}

static void
clear (gpointer data)
{
  TpuMqttPublisher *self = data;

  if (self->wake_fd >= 0)
    close (self->wake_fd);
  tpu_mqtt_target_unref (self->target);
  tpu_mqtt_board_clear (&self->board);
  g_free (self->client_id);
  g_free (self->stream);
  g_free (self->availability);
  g_free (self->fault);
  g_cond_clear (&self->cond);
  g_mutex_clear (&self->lock);
}

void
tpu_mqtt_publisher_unref (TpuMqttPublisher *publisher)
{
  g_atomic_rc_box_release_full (publisher, clear);
}

static gboolean
start (TpuMqttPublisher *self, GError **error)
{
  if (self->wake_fd >= 0) {
    self->thread = g_thread_try_new ("tpu-mqtt", run, g_atomic_rc_box_acquire (self), NULL);
    if (self->thread)
      return TRUE;
    tpu_mqtt_publisher_unref (self);
  }
  g_set_error_literal (error, TPU_ERROR, TPU_ERROR_LIMIT,
                       "Cannot start publishing: the process is out of threads or of open files. "
                       "Raise its limits.");
  return FALSE;
}

TpuMqttPublisher *
tpu_mqtt_publisher_new (TpuMqttTarget *target, const gchar *stream, gboolean is_away,
                        GError **error)
{
  TpuMqttPublisher *self = g_atomic_rc_box_new0 (TpuMqttPublisher);
  /* Not the shared generator, which an application may seed, or have forked with. */
  g_autoptr (GRand) generator = g_rand_new ();

  g_mutex_init (&self->lock);
  g_cond_init (&self->cond);
  self->target = tpu_mqtt_target_ref (target);
  tpu_mqtt_board_init (&self->board);
  self->is_away = is_away;
  self->wake_fd = eventfd (0, EFD_CLOEXEC | EFD_NONBLOCK);
  /* Every broker takes an id of up to 23 letters and digits. The id stays the same, so that the
   * broker ends a dead connection when the next one comes. */
  self->client_id =
      g_strdup_printf ("gsttpu%08x%08x", g_rand_int (generator), g_rand_int (generator));
  if (tpu_mqtt_publisher_set_stream (self, stream, error) && start (self, error))
    return self;
  tpu_mqtt_publisher_unref (self);
  return NULL;
}

TpuMqttTarget *
tpu_mqtt_publisher_get_target (TpuMqttPublisher *publisher)
{
  return publisher->target;
}

TpuMqttBoard *
tpu_mqtt_publisher_lock_board (TpuMqttPublisher *publisher)
{
  g_mutex_lock (&publisher->lock);
  publisher->n_before_lock = tpu_mqtt_board_get_length (&publisher->board);
  return &publisher->board;
}

void
tpu_mqtt_publisher_unlock_board (TpuMqttPublisher *publisher)
{
  if (tpu_mqtt_board_get_length (&publisher->board) > publisher->n_before_lock) {
    if (publisher->n_before_lock + tpu_mqtt_outbox_get_length (&publisher->outbox) == 0)
      publisher->silent_since = g_get_monotonic_time ();
    eventfd_write (publisher->wake_fd, 1);
  }
  g_mutex_unlock (&publisher->lock);
}

gboolean
tpu_mqtt_publisher_set_stream (TpuMqttPublisher *publisher, const gchar *stream, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&publisher->lock);
  gchar *availability;

  if (g_strcmp0 (stream, publisher->stream) == 0)
    return TRUE;
  g_free (publisher->stream);
  publisher->stream = g_strdup (stream);
  if (!(availability = tpu_mqtt_target_get_availability (publisher->target, stream, error)))
    return FALSE;
  g_free (publisher->availability);
  publisher->availability = availability;
  eventfd_write (publisher->wake_fd, 1);
  return TRUE;
}

void
tpu_mqtt_publisher_set_away (TpuMqttPublisher *publisher, gboolean is_away)
{
  g_mutex_lock (&publisher->lock);
  if (publisher->is_away != is_away)
    eventfd_write (publisher->wake_fd, 1);
  publisher->is_away = is_away;
  g_mutex_unlock (&publisher->lock);
}

/* With the lock. Waits until no more than @size bytes of lines and @event_size of events are
 * queued. Patience is counted from the last answer, so a broker that has used it up holds up
 * nothing more until it answers again. */
static void
wait_patiently (TpuMqttPublisher *self, gsize size, gsize event_size)
{
  while ((self->outbox.size > size || self->board.events.size > event_size) && !self->is_flushing) {
    gint64 deadline = self->silent_since + (self->is_absent ? ABSENCE_PATIENCE : PATIENCE);

    if (g_get_monotonic_time () >= deadline)
      break;
    g_cond_wait_until (&self->cond, &self->lock, deadline);
  }
}

void
tpu_mqtt_publisher_push (TpuMqttPublisher *publisher, const gchar *line, gsize length, gsize limit,
                         gboolean has_events, gboolean can_wait)
{
  GBytes *copy = g_bytes_new (line, length);
  TpuMqttOutbox *outbox = &publisher->outbox;
  gboolean must_wake;

  g_mutex_lock (&publisher->lock);
  if (can_wait)
    wait_patiently (publisher, limit - MIN (length, limit), TPU_MQTT_MAX_EVENT_BYTES / 2);
  if (tpu_mqtt_outbox_get_length (outbox) == 0)
    publisher->silent_since = g_get_monotonic_time ();
  /* If lines are waiting already, the broker's next answer wakes the thread. */
  must_wake = tpu_mqtt_outbox_get_length (outbox) == outbox->sent.length;
  tpu_mqtt_outbox_add (outbox, publisher->target->topic, copy, has_events,
                       can_wait && publisher->is_flushing ? G_MAXSIZE : limit);
  g_mutex_unlock (&publisher->lock);
  if (must_wake)
    eventfd_write (publisher->wake_fd, 1);
}

/* With the lock. Silence from before @since is not held against the broker. */
static void
wait_for_queue (TpuMqttPublisher *self, gint64 since, GTimeSpan silence, GTimeSpan total)
{
  gint64 end = g_get_monotonic_time () + total;
  guint n_failures = self->n_failures;

  self->must_retry = TRUE;
  g_cond_broadcast (&self->cond);
  while (tpu_mqtt_outbox_get_length (&self->outbox) + tpu_mqtt_board_get_length (&self->board) >
             0 &&
         !self->is_flushing && self->n_failures == n_failures) {
    gint64 deadline = MIN (end, MAX (since, self->silent_since) + silence);

    if (g_get_monotonic_time () >= deadline)
      break;
    g_cond_wait_until (&self->cond, &self->lock, deadline);
  }
  self->next_loss_news = 0;
}

gboolean
tpu_mqtt_publisher_drain (TpuMqttPublisher *publisher, gboolean can_wait, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&publisher->lock);
  const TpuMqttOutbox *outbox = &publisher->outbox;

  wait_for_queue (publisher, g_get_monotonic_time (), DRAIN_SILENCE, DRAIN_TIME);
  if (can_wait)
    wait_patiently (publisher, 0, 0);
  publisher->has_backlog = !can_wait && !publisher->is_flushing;
  if (!can_wait || publisher->is_flushing || outbox->n_delivered == outbox->n_added)
    return TRUE;
  g_set_error (error, TPU_ERROR, TPU_ERROR_WRITE,
               "%" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT
               " lines were not delivered to the MQTT broker %s: %s. Check the broker, and run "
               "this again.",
               outbox->n_added - outbox->n_delivered, outbox->n_added, publisher->target->name,
               outbox->refusal ? outbox->refusal : "it was absent or silent for too long");
  return FALSE;
}

void
tpu_mqtt_publisher_set_flushing (TpuMqttPublisher *publisher, gboolean flushing)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&publisher->lock);

  publisher->is_flushing = flushing;
  g_cond_broadcast (&publisher->cond);
}

void
tpu_mqtt_publisher_close (TpuMqttPublisher *publisher)
{
  gboolean has_ended;
  gint64 end;

  g_mutex_lock (&publisher->lock);
  publisher->is_flushing = FALSE;
  /* Earlier silence counts, or the streams of a pipeline would each wait for one dead broker. */
  wait_for_queue (publisher, 0, CLOSE_TIME, CLOSE_TIME);
  tpu_mqtt_outbox_drop_all (&publisher->outbox);
  publisher->is_closed = TRUE;
  g_cond_broadcast (&publisher->cond);
  eventfd_write (publisher->wake_fd, 1);

  end = g_get_monotonic_time () + JOIN_TIME;
  while (!publisher->has_ended && g_cond_wait_until (&publisher->cond, &publisher->lock, end)) {
  }
  has_ended = publisher->has_ended;
  g_mutex_unlock (&publisher->lock);

  /* A thread in getaddrinfo() or connect() cannot be woken. It ends by itself. */
  if (has_ended)
    g_thread_join (publisher->thread);
  else
    g_thread_unref (publisher->thread);
}

TpuMqttStats
tpu_mqtt_publisher_get_stats (TpuMqttPublisher *publisher)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&publisher->lock);

  return (TpuMqttStats){ .delivered = publisher->outbox.n_delivered,
                         .dropped = publisher->outbox.n_dropped,
                         .queued = tpu_mqtt_outbox_get_length (&publisher->outbox),
                         .is_connected = publisher->is_connected && !publisher->is_closed };
}

static gchar *
describe_loss (TpuMqttPublisher *self)
{
  const TpuMqttOutbox *outbox = &self->outbox;
  g_autofree gchar *cause =
      outbox->refusal
          ? g_strdup_printf (
                "it refuses them with '%s'. Check its access rules and its limit on size.",
                outbox->refusal)
          : g_strdup (outbox->is_abandoned
                          ? "it had not taken them when the element stopped."
                          : "it is absent or too slow. Raise mqtt-queue-bytes to keep more.");

  self->n_told_dropped = outbox->n_dropped;
  self->next_loss_news = g_get_monotonic_time () + LOSS_INTERVAL;
  return g_strdup_printf ("Dropped %" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT
                          " lines for the MQTT broker %s: %s",
                          outbox->n_dropped, outbox->n_added, self->target->name, cause);
}

gchar *
tpu_mqtt_publisher_take_news (TpuMqttPublisher *publisher, gboolean *is_bad)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&publisher->lock);
  guint queued = tpu_mqtt_outbox_get_length (&publisher->outbox);
  g_autofree gchar *complaint = NULL;

  *is_bad = TRUE;
  if (publisher->fault && !publisher->has_told_fault) {
    publisher->has_told_fault = TRUE;
    return g_strconcat (
        publisher->fault,
        publisher->is_closed ? NULL : " Results are queued while it is tried again.", NULL);
  }
  if (publisher->outbox.n_dropped > publisher->n_told_dropped &&
      g_get_monotonic_time () >= publisher->next_loss_news)
    return describe_loss (publisher);
  if ((complaint = tpu_mqtt_board_take_complaint (&publisher->board)))
    return g_strdup_printf ("The MQTT broker %s %s", publisher->target->name, complaint);
  if (publisher->has_backlog) {
    publisher->has_backlog = FALSE;
    if (queued > 0)
      return g_strdup_printf ("The stream has ended, and the MQTT broker %s has not taken its last "
                              "%u lines. They are dropped when the element stops.",
                              publisher->target->name, queued);
  }
  if (publisher->has_recovered) {
    publisher->has_recovered = *is_bad = FALSE;
    g_clear_pointer (&publisher->fault, g_free);
    return g_strdup_printf ("Connected to the MQTT broker %s.", publisher->target->name);
  }
  return NULL;
}
