/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-player.h"

#include "tpu-coral-ports.h"
#include "tpu-usb-stand-in.h"

#include <stdio.h>
#include <unistd.h>

#define PATIENCE (10 * G_TIME_SPAN_SECOND)
#define REGISTER_READ 0xc0
#define REGISTER_WRITE 0x40
#define MAX_WRITE (1 << 20)
#define PACKET 1024

/* All under the bus's lock. */
static struct {
  EmuDevice device;
  GPtrArray *records;
  GBytes *firmware;
  const TpuCoralPackage *package;

  guint cursor;       /* the next record whose order matters, or the end */
  guint window;       /* the register reads from here up to @cursor may come in any order */
  gboolean *is_used;  /* for each record: a read that was answered, or an event that was sent */
  GHashTable *state;  /* a register's address to the record that last showed its value */
  GByteArray *sent;   /* (nullable): the payload so far of the message at @cursor */
  gsize delivered;    /* of the bulk-in at @cursor */
  gboolean has_begun; /* a message has come since the last event */
} player;

void
player_disagree (guint index, const gchar *format, ...)
{
  g_autofree gchar *text = NULL;
  va_list args;

  va_start (args, format);
  text = g_strdup_vprintf (format, args);
  va_end (args);
  printf ("Disagrees at line %u: %s\n", index + 1, text);
  fflush (stdout);
  _exit (1);
}

static gboolean
is (guint index, const gchar *type)
{
  return index < player.records->len && record_has (player.records->pdata[index], "type", type);
}

static gint64
get_int (guint index, const gchar *key)
{
  return record_get_int (player.records->pdata[index], key);
}

static gboolean
is_request (guint index, guint type)
{
  return is (index, "control") && get_int (index, "request_type") == type;
}

static gboolean
is_call (guint index, const gchar *call)
{
  return is (index, "usb") && record_has (player.records->pdata[index], "call", call);
}

static gboolean
has_setup (guint index, const struct libusb_control_setup *setup)
{
  return is_request (index, setup->bmRequestType) &&
         get_int (index, "request") == setup->bRequest &&
         get_int (index, "value") == setup->wValue && get_int (index, "index") == setup->wIndex;
}

static gboolean
is_ordered (guint index)
{
  if (is (index, "control"))
    return !is_request (index, REGISTER_READ) && !is_request (index, LIBUSB_ENDPOINT_IN);
  if (is (index, "usb"))
    return is_call (index, "reset");
  return !is (index, "event") && !is (index, "output") && !is (index, "firmware");
}

static void
note_state (guint index)
{
  guint address = get_int (index, "index") << 16 | get_int (index, "value");

  g_hash_table_insert (player.state, GUINT_TO_POINTER (address), player.records->pdata[index]);
}

static void
go_to (guint index)
{
  player.window = player.cursor = index;
  while (player.cursor < player.records->len && !is_ordered (player.cursor))
    player.cursor++;
}

/* The host has come to the cursor, so the waits before it must be over. */
static void
close_window (void)
{
  for (guint i = player.window; i < player.cursor; i++) {
    if (!is_request (i, REGISTER_READ))
      continue;
    if (get_int (i, "poll") && !player.is_used[i])
      player_disagree (i, "the driver did not wait for this register");
    note_state (i);
  }
}

static void
advance (void)
{
  close_window ();
  if (is_request (player.cursor, REGISTER_WRITE))
    note_state (player.cursor);
  go_to (player.cursor + 1);
}

/* Takes the id of the next "open" in the recording. */
static void
enumerate (void)
{
  for (guint i = player.window; i < player.records->len; i++) {
    if (is_call (i, "open")) {
      guint32 id = record_has (player.records->pdata[i], "id", "1a6e:089a")
                       ? TPU_CORAL_ID_BOOTLOADER
                       : TPU_CORAL_ID_RUNNING;

      if (id != player.device.id)
        emu_device_become (&player.device, id);
      return;
    }
  }
}

static void
on_reset (EmuDevice *device)
{
  if (!is_call (player.cursor, "reset"))
    player_disagree (player.cursor, "the driver reset the port");
  advance ();
  enumerate ();
}

static void
on_closed (EmuDevice *device)
{
  if (is (player.cursor, "result") &&
      record_has (player.records->pdata[player.cursor], "status", "fatal"))
    emu_device_become (device, 0);
}

/* A register that the window reads several times goes through those values, and keeps the last. */
static JsonObject *
find_register (const struct libusb_control_setup *setup)
{
  JsonObject *found =
      g_hash_table_lookup (player.state, GUINT_TO_POINTER (setup->wIndex << 16 | setup->wValue));

  for (guint i = player.window; i < player.cursor; i++) {
    if (!has_setup (i, setup))
      continue;
    found = player.records->pdata[i];
    if (!player.is_used[i]) {
      player.is_used[i] = TRUE;
      break;
    }
  }
  return found;
}

static gint
answer_free_read (const struct libusb_control_setup *setup, guint8 *data)
{
  JsonObject *found = setup->bmRequestType == REGISTER_READ ? find_register (setup) : NULL;

  for (guint i = 0; !found && i < player.records->len; i++) {
    guint index = (player.window + i) % player.records->len;

    if (has_setup (index, setup))
      found = player.records->pdata[index];
  }
  if (!found)
    player_disagree (player.cursor, "the driver read 0x%x%04x, which the recording never does",
                     setup->wIndex, setup->wValue);
  return (gint) record_get_bytes (found, "data", data, setup->wLength);
}

/* Returns: how many of the bytes of a control record there are */
static gsize
get_control_data (JsonObject *record, guint8 *data, gsize size)
{
  gsize offset = record_get_int (record, "firmware_offset"), length;
  const guint8 *image = g_bytes_get_data (player.firmware, &length);

  if (!json_object_has_member (record, "firmware_offset"))
    return record_get_bytes (record, "data", data, size);
  if (json_object_has_member (record, "actual"))
    size = MIN (size, (gsize) record_get_int (record, "actual"));
  for (gsize i = 0; i < size; i++)
    data[i] = offset + i < length ? image[offset + i] : 0xff;
  return size;
}

static gint
on_control (EmuDevice *device, const struct libusb_control_setup *setup, guint8 *data)
{
  gboolean is_in = setup->bmRequestType & LIBUSB_ENDPOINT_IN;
  g_autofree guint8 *wanted = g_malloc0 (setup->wLength + 1);
  guint64 value = 0;
  gsize size;

  if (setup->bmRequestType == REGISTER_READ || setup->bmRequestType == LIBUSB_ENDPOINT_IN)
    return answer_free_read (setup, data);

  if (has_setup (player.cursor, setup) && get_int (player.cursor, "length") == setup->wLength) {
    size = get_control_data (player.records->pdata[player.cursor], is_in ? data : wanted,
                             setup->wLength);
    if (is_in || (size == setup->wLength && (size == 0 || memcmp (data, wanted, size) == 0))) {
      advance ();
      return (gint) size;
    }
  }
  if (!is_in && setup->wLength > 0)
    memcpy (&value, data, MIN (setup->wLength, sizeof value));
  player_disagree (player.cursor,
                   "the driver sent request %u of type 0x%02x to 0x%x%04x, with %u bytes from "
                   "0x%" G_GINT64_MODIFIER "x",
                   setup->bRequest, setup->bmRequestType, setup->wIndex, setup->wValue,
                   setup->wLength, GUINT64_FROM_LE (value));
}

static void
finish_message (JsonObject *record)
{
  gboolean agrees = record_get_int (record, "tag") != 0
                        ? record_matches (record, player.sent->data, player.sent->len)
                        : record_matches_instructions (record, player.package->op,
                                                       player.sent->data, player.sent->len);

  if (!agrees)
    player_disagree (player.cursor, "the driver sent another payload");
  g_clear_pointer (&player.sent, g_byte_array_unref);
  player.has_begun = TRUE;
  advance ();
}

static gint
on_write (EmuDevice *device, struct libusb_transfer *transfer)
{
  JsonObject *record;
  guint8 header[8];
  gint64 left;

  if (!is (player.cursor, "bulk-out") || !player.package ||
      get_int (player.cursor, "endpoint") != transfer->endpoint)
    player_disagree (player.cursor, "the driver wrote %d bytes", transfer->length);
  record = player.records->pdata[player.cursor];
  left = record_get_int (record, "length");

  if (!player.sent) {
    if (record_get_bytes (record, "header", header, sizeof header) != (gsize) transfer->length ||
        memcmp (header, transfer->buffer, transfer->length) != 0)
      player_disagree (player.cursor, "the driver sent another header");
    player.sent = g_byte_array_new ();
  } else {
    g_byte_array_append (player.sent, transfer->buffer, transfer->length);
    left -= player.sent->len;
    if (left < 0 || transfer->length == 0 || transfer->length > MAX_WRITE ||
        (left > 0 && transfer->length % PACKET != 0))
      player_disagree (player.cursor, "the driver cut the payload after %u bytes",
                       player.sent->len);
  }
  if (left == 0)
    finish_message (record);
  transfer->actual_length = transfer->length;
  return LIBUSB_TRANSFER_COMPLETED;
}

static void
check_bulk_in (guint index)
{
  gsize size = get_int (index, "length");
  g_autofree guint8 *data = g_malloc (size);

  recording_fill_pattern (get_int (index, "seed"), 0, data, size);
  if (!record_matches (player.records->pdata[index], data, size))
    player_disagree (index, "the bytes of this seed have another hash");
}

static void
read_outputs (struct libusb_transfer *transfer)
{
  gsize left = get_int (player.cursor, "length") - player.delivered;

  if (transfer->length != get_int (player.cursor, "packet"))
    player_disagree (player.cursor, "the driver reads %d bytes at a time", transfer->length);
  if (player.delivered == 0)
    check_bulk_in (player.cursor);
  transfer->actual_length = MIN (left, (gsize) transfer->length);
  recording_fill_pattern (get_int (player.cursor, "seed"), player.delivered, transfer->buffer,
                          transfer->actual_length);
  player.delivered += transfer->actual_length;
  if (left == (gsize) transfer->actual_length) {
    player.delivered = 0;
    advance ();
  }
}

/* An event is due once the cursor has passed it. Where Google's driver sent the next execution
 * first, it is due when the host has sent all that it will, and waits. */
static gboolean
find_event (guint *index)
{
  gboolean may_overtake = player.has_begun && !player.sent && is (player.cursor, "bulk-out");

  for (*index = 0; *index < player.records->len; (*index)++) {
    if (*index >= player.cursor && (!may_overtake || is (*index, "result")))
      break;
    if (is (*index, "event") && !player.is_used[*index])
      return TRUE;
  }
  return FALSE;
}

static gint
on_read (EmuDevice *device, struct libusb_transfer *transfer)
{
  guint index = player.cursor;

  if (transfer->endpoint == 0x81 && is (index, "bulk-in")) {
    read_outputs (transfer);
    return LIBUSB_TRANSFER_COMPLETED;
  }
  if (transfer->endpoint == 0x82 && find_event (&index)) {
    player.is_used[index] = TRUE;
    player.has_begun = FALSE;
  } else if (transfer->endpoint == 0x83 && is (player.cursor, "interrupt")) {
    advance ();
  } else {
    return EMU_PENDING;
  }
  transfer->actual_length = (gint) record_get_bytes (player.records->pdata[index], "data",
                                                     transfer->buffer, transfer->length);
  return LIBUSB_TRANSFER_COMPLETED;
}

void
player_start (GPtrArray *records, GBytes *firmware)
{
  gboolean is_usb2 = record_has (records->pdata[0], "speed", "high");

  player.records = g_ptr_array_ref (records);
  player.firmware = g_bytes_ref (firmware);
  player.is_used = g_new0 (gboolean, records->len);
  player.state = g_hash_table_new (NULL, NULL);
  player.device = (EmuDevice){ on_control,
                               on_write,
                               on_read,
                               on_reset,
                               on_closed,
                               .port = 1,
                               .speed = is_usb2 ? LIBUSB_SPEED_HIGH : LIBUSB_SPEED_SUPER };
  emu_bus_lock ();
  go_to (1);
  enumerate ();
  emu_bus_add (&player.device);
  emu_bus_unlock ();
}

void
player_reach (guint index)
{
  gint64 deadline = g_get_monotonic_time () + PATIENCE;

  emu_bus_lock ();
  while (player.cursor < index) {
    if (!emu_bus_wait (deadline))
      player_disagree (player.cursor, "the driver never did this");
  }
  emu_bus_unlock ();
}

void
player_resume (guint index, const TpuCoralPackage *package)
{
  emu_bus_lock ();
  close_window ();
  for (guint i = 0; i < index; i++) {
    if (is (i, "event") && !player.is_used[i])
      player_disagree (i, "the driver did not wait for this event");
  }
  player.package = package;
  go_to (index);
  emu_bus_unlock ();
}

void
player_await_drop (void)
{
  gint64 deadline = g_get_monotonic_time () + PATIENCE;

  emu_bus_lock ();
  while (player.device.id != 0) {
    if (!emu_bus_wait (deadline))
      player_disagree (player.cursor, "the driver carried on after a fatal error");
  }
  emu_bus_unlock ();
}
