/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-coral-stick.h"

#include "base/tpu-clock.h"
#include "tpu-coral-firmware.h"

#define RETRY_INTERVAL (500 * G_TIME_SPAN_MILLISECOND)
#define LONGEST_REST G_TIME_SPAN_MINUTE

typedef enum {
  STATE_OPENING,
  STATE_READY,
  STATE_DOWN,
} State;

/* A run in the hands of the stick's thread. */
typedef struct {
  TpuCoralRun *run;
  gboolean is_done;
  GError *error;
} Ticket;

struct _TpuCoralStick {
  guint refs; /* under the lock of the list */
  TpuCoralSettings settings;
  GThread *thread;

  /* The thread's own; but while it is ready, others may interrupt the event handler. */
  TpuCoralUsb usb;
  guint64 token;
  GHashTable *cached; /* the digests of the packages whose parameters are on the chip */
  gint64 rest;        /* after the next fault; 0 unless no run has worked since the last */

  /* The lock is never held across a transfer. */
  GMutex lock;
  GCond changed;
  State state;
  Ticket *ticket;
  GError *error; /* why it was last not open */
};

G_LOCK_DEFINE_STATIC (sticks);
static GSList *sticks;

static gboolean
execute (TpuCoralPipes *pipes, TpuCoralRun *run, TpuEventKind kind, GError **error)
{
  gint64 submitted = tpu_now ();

  if (!tpu_coral_pipes_execute (pipes, kind == TPU_EVENT_INFERENCE ? run->inference : run->caching,
                                run->is_cancelled, run->user_data, error))
    return FALSE;
  run->spans[kind] = (TpuCoralSpan){ submitted, tpu_now () };
  return TRUE;
}

static gboolean
execute_run (TpuCoralStick *stick, TpuCoralPipes *pipes, TpuCoralRun *run, GError **error)
{
  const TpuCoralPackage *package = run->package;

  if (package->inference->token == 0 || package->inference->token != stick->token)
    g_hash_table_remove_all (stick->cached);
  if (package->caching && !g_hash_table_contains (stick->cached, package->digest)) {
    if (!execute (pipes, run, TPU_EVENT_PARAMETER_CACHING, error))
      return FALSE;
    stick->token = package->caching->token;
    g_hash_table_add (stick->cached, g_strdup (package->digest));
  }
  return execute (pipes, run, TPU_EVENT_INFERENCE, error);
}

/* With the lock held. */
static void
return_ticket (TpuCoralStick *stick, const GError *error)
{
  if (stick->ticket) {
    stick->ticket->is_done = TRUE;
    stick->ticket->error = error ? g_error_copy (error) : NULL;
    stick->ticket = NULL;
  }
  g_cond_broadcast (&stick->changed);
}

/* Returns: TRUE once the stick is let go, and FALSE at a fault */
static gboolean
serve (TpuCoralStick *stick, GError **error)
{
  TpuCoralPipes *pipes = tpu_coral_pipes_new (&stick->usb);
  gboolean ok = TRUE;

  g_hash_table_remove_all (stick->cached);
  g_mutex_lock (&stick->lock);
  stick->state = STATE_READY;
  g_cond_broadcast (&stick->changed);
  while (ok && !g_atomic_int_get (&stick->usb.stopping)) {
    Ticket *ticket = stick->ticket;

    g_mutex_unlock (&stick->lock);
    ok = ticket ? execute_run (stick, pipes, ticket->run, error)
                : tpu_coral_pipes_watch (pipes, error);
    g_mutex_lock (&stick->lock);
    if (ok && ticket) {
      stick->rest = 0;
      return_ticket (stick, NULL);
    }
  }
  if (ok)
    stick->state = STATE_DOWN;
  g_mutex_unlock (&stick->lock);
  tpu_coral_pipes_free (pipes);
  return ok;
}

/* @error: (transfer full). A stick that opens but cannot work rests ever longer: while it seems
 * ready, it takes requests from the other sticks and from the fallback. */
static void
go_down (TpuCoralStick *stick, GError *error, gboolean was_open)
{
  gint64 rest = was_open ? stick->rest : RETRY_INTERVAL;
  gint64 retry = g_get_monotonic_time () + rest;
  gboolean is_news;

  g_mutex_lock (&stick->lock);
  is_news = was_open || !g_str_equal (stick->error->message, error->message);
  g_clear_error (&stick->error);
  stick->error = error;
  stick->state = rest > 0 ? STATE_DOWN : STATE_OPENING;
  if (was_open)
    stick->rest = CLAMP (2 * rest, RETRY_INTERVAL, LONGEST_REST);
  return_ticket (stick, error);
  g_mutex_unlock (&stick->lock);

  if (is_news)
    g_log (G_LOG_DOMAIN, was_open ? G_LOG_LEVEL_MESSAGE : G_LOG_LEVEL_INFO, "%s", error->message);
  if (was_open && rest > 0)
    g_message ("The Coral edgetpu:%u keeps failing, and rests for %u ms", stick->usb.number,
               (guint) (rest / G_TIME_SPAN_MILLISECOND));
  tpu_coral_usb_close (&stick->usb, FALSE);
  stick->usb.has_failed |= was_open;

  g_mutex_lock (&stick->lock);
  while (stick->state == STATE_DOWN && !g_atomic_int_get (&stick->usb.stopping) &&
         g_cond_wait_until (&stick->changed, &stick->lock, retry))
    ;
  g_mutex_unlock (&stick->lock);
}

static gpointer
drive (gpointer data)
{
  TpuCoralStick *stick = data;
  TpuCoralUsb *usb = &stick->usb;
  gboolean reload = stick->settings.reload_firmware;

  while (!g_atomic_int_get (&usb->stopping)) {
    g_autoptr (GError) error = NULL;
    gboolean is_open = tpu_coral_firmware_boot (usb, reload, &error) &&
                       tpu_coral_chip_open (usb, stick->settings.clock, &error);

    reload &= !is_open;
    if (!is_open || !serve (stick, &error))
      go_down (stick, g_steal_pointer (&error), is_open);
    else if (!tpu_coral_chip_close (usb, &error))
      g_message ("%s", error->message);
  }
  tpu_coral_usb_close (usb, FALSE);
  return NULL;
}

static void
stick_free (TpuCoralStick *stick)
{
  if (stick->thread) {
    g_atomic_int_set (&stick->usb.stopping, TRUE);
    tpu_coral_stick_wake (stick);
    g_thread_join (stick->thread);
  }
  g_hash_table_unref (stick->cached);
  g_clear_error (&stick->error);
  g_cond_clear (&stick->changed);
  g_mutex_clear (&stick->lock);
  g_free (stick);
}

static TpuCoralStick *
stick_new (guint number, const TpuCoralSettings *settings, GError **error)
{
  TpuCoralStick *stick = g_new0 (TpuCoralStick, 1);

  stick->settings = *settings;
  stick->usb = (TpuCoralUsb){ .number = number, .timeout = settings->timeout };
  stick->cached = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  tpu_coral_usb_fail (&stick->usb, &stick->error, "is still being opened.");
  g_mutex_init (&stick->lock);
  g_cond_init (&stick->changed);

  if ((stick->thread = g_thread_try_new ("tpu-edgetpu", drive, stick, error)))
    return stick;
  stick_free (stick);
  return NULL;
}

TpuCoralStick *
tpu_coral_stick_acquire (guint number, const TpuCoralSettings *settings, GError **error)
{
  TpuCoralStick *stick = NULL;

  G_LOCK (sticks);
  for (GSList *link = sticks; link; link = link->next) {
    if (((TpuCoralStick *) link->data)->usb.number == number)
      stick = link->data;
  }
  if (!stick && (stick = stick_new (number, settings, error)))
    sticks = g_slist_prepend (sticks, stick);
  if (stick)
    stick->refs++;
  G_UNLOCK (sticks);
  return stick;
}

/* The lock is held while it closes, or the next user would find it claimed. */
void
tpu_coral_stick_release (TpuCoralStick *stick)
{
  G_LOCK (sticks);
  if (--stick->refs == 0) {
    sticks = g_slist_remove (sticks, stick);
    stick_free (stick);
  }
  G_UNLOCK (sticks);
}

const TpuCoralSettings *
tpu_coral_stick_get_settings (TpuCoralStick *stick)
{
  return &stick->settings;
}

/* With the lock held. */
static gboolean
check_ready (const TpuCoralStick *stick, GError **error)
{
  if (stick->state != STATE_READY && error)
    g_propagate_error (error, g_error_copy (stick->error));
  return stick->state == STATE_READY;
}

gboolean
tpu_coral_stick_wait (TpuCoralStick *stick, GError **error)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&stick->lock);

  if (stick->state == STATE_DOWN) {
    stick->state = STATE_OPENING;
    g_cond_broadcast (&stick->changed);
  }
  while (stick->state == STATE_OPENING)
    g_cond_wait (&stick->changed, &stick->lock);
  return check_ready (stick, error);
}

gboolean
tpu_coral_stick_is_ready (TpuCoralStick *stick, GError **error)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&stick->lock);

  return check_ready (stick, error);
}

gboolean
tpu_coral_stick_run (TpuCoralStick *stick, TpuCoralRun *run, GError **error)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&stick->lock);
  Ticket ticket = { .run = run };

  while (stick->state == STATE_OPENING || stick->ticket) {
    if (run->is_cancelled && run->is_cancelled (run->user_data)) {
      g_set_error_literal (error, TPU_ERROR, TPU_ERROR_CANCELLED, "The run was cancelled.");
      return FALSE;
    }
    g_cond_wait (&stick->changed, &stick->lock);
  }
  if (!check_ready (stick, error))
    return FALSE;

  stick->ticket = &ticket;
  libusb_interrupt_event_handler (stick->usb.context);
  while (!ticket.is_done)
    g_cond_wait (&stick->changed, &stick->lock);
  if (ticket.error)
    g_propagate_error (error, ticket.error);
  return ticket.error == NULL;
}

void
tpu_coral_stick_wake (TpuCoralStick *stick)
{
  g_mutex_lock (&stick->lock);
  g_cond_broadcast (&stick->changed);
  if (stick->state == STATE_READY)
    libusb_interrupt_event_handler (stick->usb.context);
  g_mutex_unlock (&stick->lock);
}
