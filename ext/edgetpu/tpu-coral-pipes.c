/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-coral-pipes.h"

#include "tpu-coral-chip.h"

enum {
  ENDPOINT_MESSAGES = 0x01,
  ENDPOINT_OUTPUTS = 0x81,
  ENDPOINT_EVENTS = 0x82,
  ENDPOINT_INTERRUPTS = 0x83,
};

enum {
  TAG_INSTRUCTIONS,
  TAG_INPUT,
  TAG_PARAMETERS,
  TAG_FIRST_EVENT = 4,
  TAG_LAST_EVENT = 7,
};

#define HEADER_SIZE 8
#define EVENT_SIZE 16
#define EVENT_TAG_BYTE 12
#define INTERRUPT_SIZE 4
#define MAX_WRITE (1 << 20)
#define MAX_READ 1024

/* The writes come first, then the reads of outputs, and one each of events and interrupts. */
#define N_WRITES 3
#define N_SLOTS (N_WRITES + 32 + 2)

/* Reads of interrupts that fail this often, each within the gap of the last, are a fault. */
#define MOST_MISSED_INTERRUPTS 8
#define MISS_GAP G_TIME_SPAN_SECOND

#define CANCEL_GRACE (500 * G_TIME_SPAN_MILLISECOND)
#define IDLE_WAIT G_TIME_SPAN_HOUR
#define LOG_INTERVAL G_TIME_SPAN_MINUTE

typedef struct {
  TpuCoralPipes *pipes;
  struct libusb_transfer *transfer;
  gboolean in_flight;
  guint8 buffer[MAX_READ];
} Slot;

/* Sending, reading and events each go through the transfers at their own pace. */
typedef struct {
  const TpuCoralTransfer *transfers;
  guint count;
  guint sending, reading, awaiting; /* the transfer that each is at, or @count */
  gboolean header_is_sent;
  gsize sent, received; /* of those transfers */
} Execution;

struct _TpuCoralPipes {
  TpuCoralUsb *usb;
  Slot slots[N_SLOTS];
  guint n_writing;
  Execution execution; /* without transfers while idle */
  gboolean has_moved;  /* the execution got further */
  guint32 interrupts;  /* yet to be acknowledged */
  guint32 logged;      /* interrupts that are not logged again before @quiet_until */
  gint64 quiet_until;
  guint n_missed; /* reads of interrupts that failed in a row */
  gint64 missed_at;
  gboolean is_closing;
  GError *error; /* the first */
};

static gboolean
is_live (const TpuCoralPipes *pipes)
{
  return !pipes->error && !pipes->is_closing;
}

static void
submit (Slot *slot)
{
  TpuCoralPipes *pipes = slot->pipes;
  gint code;

  if (!is_live (pipes))
    return;
  code = libusb_submit_transfer (slot->transfer);
  slot->in_flight = code == 0;
  if (code != 0)
    tpu_coral_usb_explain (pipes->usb, code, "a transfer", &pipes->error);
}

/* Moves the reading and the events on to the next transfer that is theirs. */
static void
seek (Execution *execution)
{
  const TpuCoralTransfer *transfers = execution->transfers;

  while (execution->reading < execution->count &&
         (!transfers[execution->reading].step->is_read ||
          execution->received == transfers[execution->reading].step->size)) {
    execution->reading++;
    execution->received = 0;
  }
  while (execution->awaiting < execution->count &&
         transfers[execution->awaiting].step->kind != TPU_CORAL_STEP_EVENT)
    execution->awaiting++;
}

/* The outputs are a stream: a read may hold part of one transfer, or span several. */
static void
take_outputs (TpuCoralPipes *pipes, const guint8 *data, gsize size)
{
  Execution *execution = &pipes->execution;

  while (size > 0 && execution->reading < execution->count) {
    const TpuCoralTransfer *transfer = &execution->transfers[execution->reading];
    gsize length = MIN (size, transfer->step->size - execution->received);

    memcpy (transfer->data + execution->received, data, length);
    execution->received += length;
    data += length;
    size -= length;
    pipes->has_moved = TRUE;
    seek (execution);
  }
  if (size > 0)
    tpu_coral_usb_fail (pipes->usb, &pipes->error,
                        "sent more bytes than the model gives, by %" G_GSIZE_FORMAT
                        ". " TPU_CORAL_CHECK_POWER,
                        size);
}

static void
take_event (TpuCoralPipes *pipes, guint tag)
{
  Execution *execution = &pipes->execution;

  if (tag < TAG_FIRST_EVENT || tag > TAG_LAST_EVENT)
    return;
  /* As in Google's driver, an event that is not due does nothing. If it took the place of one that
   * is, the execution times out. */
  if (execution->awaiting == execution->count ||
      execution->transfers[execution->awaiting].step->index != tag - TAG_FIRST_EVENT) {
    g_debug ("The Coral edgetpu:%u sent an event that was not due, with the tag %u",
             pipes->usb->number, tag);
    return;
  }
  execution->awaiting++;
  pipes->has_moved = TRUE;
  seek (execution);
}

static gint
get_error_code (enum libusb_transfer_status status)
{
  switch (status) {
    case LIBUSB_TRANSFER_NO_DEVICE:
      return LIBUSB_ERROR_NO_DEVICE;
    case LIBUSB_TRANSFER_STALL:
      return LIBUSB_ERROR_PIPE;
    case LIBUSB_TRANSFER_OVERFLOW:
      return LIBUSB_ERROR_OVERFLOW;
    default:
      return LIBUSB_ERROR_IO;
  }
}

/* Google's driver only reads again when a read of interrupts fails, as no data of a run is lost.
 * Returns: whether @transfer is such a read, and there have not been too many */
static gboolean
forgive (TpuCoralPipes *pipes, const struct libusb_transfer *transfer)
{
  gint64 now;

  if (transfer->endpoint != ENDPOINT_INTERRUPTS || transfer->status == LIBUSB_TRANSFER_NO_DEVICE)
    return FALSE;
  if (transfer->status == LIBUSB_TRANSFER_COMPLETED &&
      transfer->actual_length == transfer->length) {
    pipes->n_missed = 0;
    return FALSE;
  }
  now = g_get_monotonic_time ();
  pipes->n_missed = now - pipes->missed_at < MISS_GAP ? pipes->n_missed + 1 : 1;
  pipes->missed_at = now;
  return pipes->n_missed < MOST_MISSED_INTERRUPTS;
}

static void LIBUSB_CALL
on_transfer_done (struct libusb_transfer *transfer)
{
  Slot *slot = transfer->user_data;
  TpuCoralPipes *pipes = slot->pipes;
  gboolean is_write = transfer->endpoint == ENDPOINT_MESSAGES;
  guint32 bits;

  slot->in_flight = FALSE;
  if (!is_live (pipes))
    return;

  if (forgive (pipes, transfer)) {
    g_debug ("The Coral edgetpu:%u failed a read of its interrupts", pipes->usb->number);
  } else if (transfer->status != LIBUSB_TRANSFER_COMPLETED) {
    tpu_coral_usb_explain (pipes->usb, get_error_code (transfer->status),
                           is_write ? "a write" : "a read", &pipes->error);
  } else if (transfer->endpoint == ENDPOINT_OUTPUTS) {
    take_outputs (pipes, transfer->buffer, transfer->actual_length);
  } else if (transfer->actual_length != transfer->length) {
    tpu_coral_usb_fail (pipes->usb, &pipes->error,
                        "made a short %s, of %d bytes out of %d. " TPU_CORAL_CHECK_POWER,
                        is_write ? "write" : "read", transfer->actual_length, transfer->length);
  } else if (transfer->endpoint == ENDPOINT_EVENTS) {
    take_event (pipes, transfer->buffer[EVENT_TAG_BYTE] & 0xf);
  } else if (transfer->endpoint == ENDPOINT_INTERRUPTS) {
    /* Acknowledging blocks, which a callback must not. */
    memcpy (&bits, transfer->buffer, sizeof bits);
    pipes->interrupts |= GUINT32_FROM_LE (bits);
  } else {
    pipes->n_writing--;
    pipes->has_moved = TRUE;
  }
  if (!is_write)
    submit (slot);
}

/* No transfer has a timeout of its own: a read may idle for ever, and an execution has a deadline.
 */
TpuCoralPipes *
tpu_coral_pipes_new (TpuCoralUsb *usb)
{
  TpuCoralPipes *pipes = g_new0 (TpuCoralPipes, 1);

  pipes->usb = usb;
  for (guint i = 0; i < N_SLOTS && !pipes->error; i++) {
    Slot *slot = &pipes->slots[i];

    slot->pipes = pipes;
    if (!(slot->transfer = libusb_alloc_transfer (0))) {
      tpu_coral_usb_explain (usb, LIBUSB_ERROR_NO_MEM, "opening", &pipes->error);
      break;
    }
    if (i == N_SLOTS - 1)
      libusb_fill_interrupt_transfer (slot->transfer, usb->handle, ENDPOINT_INTERRUPTS,
                                      slot->buffer, INTERRUPT_SIZE, on_transfer_done, slot, 0);
    else if (i == N_SLOTS - 2)
      libusb_fill_bulk_transfer (slot->transfer, usb->handle, ENDPOINT_EVENTS, slot->buffer,
                                 EVENT_SIZE, on_transfer_done, slot, 0);
    else
      libusb_fill_bulk_transfer (
          slot->transfer, usb->handle, i < N_WRITES ? ENDPOINT_MESSAGES : ENDPOINT_OUTPUTS,
          slot->buffer, (gint) tpu_coral_chip_get_read_size (usb), on_transfer_done, slot, 0);
    if (i >= N_WRITES)
      submit (slot);
  }
  return pipes;
}

static void
handle_events (TpuCoralPipes *pipes, gint64 microseconds)
{
  struct timeval most = { microseconds / G_USEC_PER_SEC, microseconds % G_USEC_PER_SEC };
  gint code = libusb_handle_events_timeout_completed (pipes->usb->context, &most, NULL);

  if (code != 0 && code != LIBUSB_ERROR_INTERRUPTED && is_live (pipes))
    tpu_coral_usb_explain (pipes->usb, code, "a wait", &pipes->error);
}

void
tpu_coral_pipes_free (TpuCoralPipes *pipes)
{
  pipes->is_closing = TRUE;
  for (guint i = 0; i < N_SLOTS; i++) {
    if (pipes->slots[i].in_flight)
      libusb_cancel_transfer (pipes->slots[i].transfer);
  }
  for (guint i = 0; i < N_SLOTS; i++) {
    while (pipes->slots[i].in_flight)
      handle_events (pipes, G_USEC_PER_SEC);
    libusb_free_transfer (pipes->slots[i].transfer);
  }
  g_clear_error (&pipes->error);
  g_free (pipes);
}

static void
log_interrupts (TpuCoralPipes *pipes, guint32 bits)
{
  gint64 now = g_get_monotonic_time ();

  if (now >= pipes->quiet_until) {
    pipes->logged = 0;
    pipes->quiet_until = now + LOG_INTERVAL;
  }
  tpu_coral_chip_log_interrupts (pipes->usb, bits & ~pipes->logged);
  pipes->logged |= bits;
}

static gboolean
advance (TpuCoralPipes *pipes, gint64 microseconds, GError **error)
{
  gboolean is_busy = pipes->execution.count > 0;

  if (!pipes->error)
    handle_events (pipes, pipes->interrupts ? 0 : microseconds);

  /* Only once: control transfers run the callbacks, so a hot chip refills the bits for ever. */
  if (pipes->interrupts && !pipes->error) {
    guint32 bits = pipes->interrupts;

    pipes->interrupts = 0;
    log_interrupts (pipes, bits);
    if (!tpu_coral_chip_acknowledge (pipes->usb, bits, is_busy, error))
      return FALSE;
  }
  if (pipes->error)
    g_propagate_error (error, g_error_copy (pipes->error));
  return pipes->error == NULL;
}

gboolean
tpu_coral_pipes_watch (TpuCoralPipes *pipes, GError **error)
{
  return advance (pipes, IDLE_WAIT, error);
}

/* Sends the header of the current message, or the next part of its payload. */
static void
write_next (TpuCoralPipes *pipes)
{
  Execution *execution = &pipes->execution;
  const TpuCoralTransfer *transfer = &execution->transfers[execution->sending];
  const TpuCoralStep *step = transfer->step;
  Slot *slot = pipes->slots;

  while (slot->in_flight)
    slot++;
  if (execution->header_is_sent) {
    slot->transfer->buffer = transfer->data + execution->sent;
    slot->transfer->length = MIN (step->size - execution->sent, MAX_WRITE);
    execution->sent += slot->transfer->length;
  } else {
    guint64 tag = step->kind == TPU_CORAL_STEP_INSTRUCTIONS ? TAG_INSTRUCTIONS
                  : step->kind == TPU_CORAL_STEP_PARAMETERS ? TAG_PARAMETERS
                                                            : TAG_INPUT;
    guint64 header = GUINT64_TO_LE (tag << 32 | step->size);

    slot->transfer->buffer = memcpy (slot->buffer, &header, HEADER_SIZE);
    slot->transfer->length = HEADER_SIZE;
    execution->header_is_sent = TRUE;
  }
  if (execution->sent == step->size) {
    execution->sending++;
    execution->sent = 0;
    execution->header_is_sent = FALSE;
  }
  pipes->n_writing++;
  submit (slot);
}

static void
write_all_that_may_go (TpuCoralPipes *pipes)
{
  Execution *execution = &pipes->execution;

  /* A write that overtakes an earlier read can deadlock the chip. */
  while (execution->sending < execution->reading && !pipes->error) {
    const TpuCoralStep *step = execution->transfers[execution->sending].step;
    gboolean is_fence = step->kind == TPU_CORAL_STEP_FENCE;

    if (pipes->n_writing >= (is_fence ? 1 : N_WRITES))
      return;
    if (is_fence || step->is_read || step->kind == TPU_CORAL_STEP_EVENT)
      execution->sending++;
    else
      write_next (pipes);
  }
}

static gboolean
time_out (TpuCoralPipes *pipes, GError **error)
{
  const Execution *execution = &pipes->execution;

  if (pipes->n_writing == 0 && execution->reading < execution->count)
    return tpu_coral_usb_fail (pipes->usb, error,
                               "timed out after a short read, of %" G_GSIZE_FORMAT
                               " bytes out of %" G_GSIZE_FORMAT ". " TPU_CORAL_CHECK_POWER,
                               execution->received,
                               execution->transfers[execution->reading].step->size);
  return tpu_coral_usb_explain (pipes->usb, LIBUSB_ERROR_TIMEOUT,
                                pipes->n_writing > 0 ? "a write" : "an inference", error);
}

gboolean
tpu_coral_pipes_execute (TpuCoralPipes *pipes, const GArray *transfers,
                         TpuCoralCancelFunc is_cancelled, gpointer user_data, GError **error)
{
  Execution *execution = &pipes->execution;
  gint64 patience = pipes->usb->timeout * G_TIME_SPAN_MILLISECOND, deadline = 0;
  gboolean is_hurried = FALSE;

  *execution = (Execution){ (const TpuCoralTransfer *) transfers->data, .count = transfers->len };
  seek (execution);
  pipes->has_moved = TRUE;
  for (;;) {
    gint64 now = g_get_monotonic_time ();

    write_all_that_may_go (pipes);
    if (execution->sending == execution->count && execution->awaiting == execution->count &&
        pipes->n_writing == 0)
      break;

    if (patience > CANCEL_GRACE && is_cancelled && is_cancelled (user_data)) {
      is_hurried = TRUE;
      patience = CANCEL_GRACE;
      deadline = MIN (deadline, now + patience);
    }
    if (pipes->has_moved)
      deadline = now + patience;
    pipes->has_moved = FALSE;
    if (now >= deadline && is_hurried)
      return tpu_coral_usb_fail (pipes->usb, error, "was silent in a cancelled run, and is reset.");
    if (now >= deadline)
      return time_out (pipes, error);
    if (!advance (pipes, deadline - now, error))
      return FALSE;
  }
  *execution = (Execution){ 0 };
  return TRUE;
}
