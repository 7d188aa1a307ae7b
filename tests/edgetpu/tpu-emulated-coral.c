/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-emulated-coral.h"

#include "tpu-coral-package.h"
#include "tpu-coral-ports.h"

#define SCU_CTRL_3 0x1a318
#define HIB_ERROR_STATUS 0x486f0
#define FIRST_WIDE 0x40000
#define DFU_BLOCK 64
#define THERMAL_WARNING 0x10

typedef struct {
  EmuCoral coral;
  GHashTable *registers;
  GByteArray *firmware;
  gboolean is_detached, has_firmware;
  EmuFault active; /* the fault that has struck */

  GHashTable *loaded; /* the packages whose parameters it holds */
  guint64 token;
  const TpuCoralExecutable *executable; /* NULL until its first instructions come */
  guint step;
  gsize done;    /* bytes of that step */
  gsize payload; /* bytes left of the message */
  GQueue events;
  guint8 echo[EMU_ECHO_SIZE];
  gsize echo_size;
  gboolean has_paced; /* the last read that was offered took its time */
} Stick;

static GSList *packages;

void
emu_coral_teach (const gchar *path)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GMappedFile) file = g_mapped_file_new (path, FALSE, &error);
  g_autoptr (GBytes) bytes = file ? g_mapped_file_get_bytes (file) : NULL;
  TpuCoralPackage *package;

  if (!bytes || !(package = tpu_coral_package_new (bytes, path, &error)))
    g_error ("%s", error->message);
  emu_bus_lock ();
  packages = g_slist_prepend (packages, package);
  emu_bus_unlock ();
}

static void
forget_work (Stick *stick)
{
  g_hash_table_remove_all (stick->loaded);
  g_queue_clear (&stick->events);
  stick->executable = NULL;
  stick->payload = stick->done = 0;
  stick->active = EMU_FAULT_NONE;
}

static void
power_cycle (Stick *stick, guint32 id)
{
  forget_work (stick);
  g_hash_table_remove_all (stick->registers);
  stick->coral.is_awake = stick->is_detached = stick->has_firmware = FALSE;
  emu_device_become (&stick->coral.device, id);
}

static void
on_reset (EmuDevice *device)
{
  Stick *stick = (Stick *) device;

  stick->coral.resets++;
  forget_work (stick);
  if (stick->coral.fault == EMU_FAULT_SLOW_START)
    device->fails_claim = device->fails_control = TRUE;
  if (stick->is_detached ||
      (stick->coral.fault == EMU_FAULT_LOSES_FIRMWARE && device->id == TPU_CORAL_ID_RUNNING))
    power_cycle (stick, TPU_CORAL_ID_BOOTLOADER);
  else if (stick->has_firmware && stick->coral.fault != EMU_FAULT_NEVER_BOOTS)
    power_cycle (stick, stick->coral.fault == EMU_FAULT_VANISHES ? 0 : TPU_CORAL_ID_RUNNING);
}

static gint
answer (const struct libusb_control_setup *setup, guint8 *data, gconstpointer bytes, gsize size)
{
  size = MIN (size, setup->wLength);
  memcpy (data, bytes, size);
  return (gint) size;
}

static gint
on_dfu (Stick *stick, const struct libusb_control_setup *setup, guint8 *data)
{
  GByteArray *firmware = stick->firmware;
  gsize at = MIN ((gsize) setup->wValue * DFU_BLOCK, firmware->len);
  guint8 status[6] = { stick->coral.fault == EMU_FAULT_DFU_REFUSED, [4] = stick->has_firmware ? 2
                                                                                              : 5 };

  switch (setup->bRequest) {
    case 0:
      stick->is_detached = TRUE;
      return 0;
    case 1:
      if (setup->wValue == 0)
        g_byte_array_set_size (firmware, 0);
      g_byte_array_append (firmware, data, setup->wLength);
      stick->has_firmware = setup->wLength == 0;
      stick->coral.firmware_loads += stick->has_firmware;
      firmware->data[0] ^= stick->has_firmware && stick->coral.fault == EMU_FAULT_DFU_CORRUPTED;
      return setup->wLength <= DFU_BLOCK ? setup->wLength : LIBUSB_ERROR_PIPE;
    case 2:
      return answer (setup, data, firmware->data + at, firmware->len - at);
    default:
      return answer (setup, data, status, sizeof status);
  }
}

static void
write_register (Stick *stick, guint address, guint32 value)
{
  EmuCoral *coral = &stick->coral;

  if (address == SCU_CTRL_3) {
    coral->is_awake = (value >> 22 & 3) == 2 && coral->fault != EMU_FAULT_NEVER_WAKES;
    coral->clock_bits = value >> 28;
    value = (value & ~0x300U) | (coral->is_awake ? 0 : 0x200);
    g_hash_table_remove_all (stick->registers);
  }
  coral->acknowledgements += address >= 0x4c068 && address <= 0x4c0a8 && address % 16 == 8;
  g_hash_table_insert (stick->registers, GUINT_TO_POINTER (address), GUINT_TO_POINTER (value));
}

static gint
on_control (EmuDevice *device, const struct libusb_control_setup *setup, guint8 *data)
{
  /* The configuration, its one interface, and that one's DFU descriptor. */
  static const guint8 configuration[3][9] = { { 9, 2, 27, 0, 1, 1, 0, 0x80, 50 },
                                              { 9, 4, 0, 0, 0, 0xfe, 1, 2, 0 },
                                              { 9, 0x21, 7, 0, 0, DFU_BLOCK, 0, 0x10, 1 } };
  Stick *stick = (Stick *) device;
  guint address = setup->wIndex << 16 | setup->wValue;
  guint64 value = 0;

  if (setup->bmRequestType == LIBUSB_ENDPOINT_IN)
    return answer (setup, data, configuration, sizeof configuration);
  if (setup->bmRequestType & LIBUSB_REQUEST_TYPE_CLASS)
    return on_dfu (stick, setup, data);
  if (stick->coral.fault == EMU_FAULT_CONTROL_SHORT)
    return 1;
  if (device->id != TPU_CORAL_ID_RUNNING || (address >= FIRST_WIDE && !stick->coral.is_awake))
    g_error ("Register 0x%x was used before it is valid", address);

  if (setup->bmRequestType & LIBUSB_ENDPOINT_IN) {
    value = GPOINTER_TO_UINT (g_hash_table_lookup (stick->registers, GUINT_TO_POINTER (address)));
    value = GUINT64_TO_LE (value);
    return answer (setup, data, &value, sizeof value);
  }
  memcpy (&value, data, setup->wLength);
  write_register (stick, address, GUINT64_FROM_LE (value));
  return setup->wLength;
}

/* Returns: (nullable) */
static const TpuCoralStep *
get_step (const Stick *stick)
{
  return stick->executable ? &g_array_index (stick->executable->steps, TpuCoralStep, stick->step)
                           : NULL;
}

static void
finish_step (Stick *stick)
{
  stick->done = 0;
  while (++stick->step < stick->executable->steps->len) {
    const TpuCoralStep *step = get_step (stick);

    if (step->kind == TPU_CORAL_STEP_EVENT)
      g_queue_push_tail (&stick->events, GUINT_TO_POINTER (4 + step->index));
    else if (step->kind != TPU_CORAL_STEP_FENCE)
      return;
  }
  stick->executable = NULL;
}

static gboolean
starts_with (const TpuCoralExecutable *executable, const struct libusb_transfer *transfer)
{
  const TpuCoralChunk *first = executable ? (TpuCoralChunk *) executable->chunks->data : NULL;

  return first && first->size == (gsize) transfer->length &&
         memcmp (first->data, transfer->buffer, first->size) == 0;
}

static void
strike (Stick *stick)
{
  EmuCoral *coral = &stick->coral;

  if (coral->fault >= EMU_FAULT_DFU_REFUSED)
    return;
  stick->active = coral->fault;
  coral->fault = EMU_FAULT_NONE;
  if (stick->active == EMU_FAULT_FATAL)
    write_register (stick, HIB_ERROR_STATUS, 0x20);
  coral->interrupts |= (stick->active == EMU_FAULT_FATAL) | (stick->active == EMU_FAULT_THERMAL)
                                                                << 1;
}

static void
start_executable (Stick *stick, const struct libusb_transfer *transfer)
{
  for (GSList *link = packages; link; link = link->next) {
    TpuCoralPackage *package = link->data;
    gboolean is_caching = starts_with (package->caching, transfer);

    if (!is_caching && !starts_with (package->inference, transfer))
      continue;
    stick->executable = is_caching ? package->caching : package->inference;
    stick->step = stick->echo_size = 0;
    if (stick->executable->token != stick->token)
      g_hash_table_remove_all (stick->loaded);
    stick->token = stick->executable->token;
    if (is_caching) {
      g_hash_table_add (stick->loaded, package);
      stick->coral.cachings++;
      return;
    }
    if (package->caching && !g_hash_table_contains (stick->loaded, package))
      g_error ("A model ran without its parameters");
    stick->coral.inferences++;
    strike (stick);
    return;
  }
  g_error ("The emulated Coral was not taught these instructions");
}

static void
take_header (Stick *stick, const struct libusb_transfer *transfer)
{
  static const guint64 tags[TPU_CORAL_STEP_FENCE] = {
    [TPU_CORAL_STEP_INPUT] = 1, [TPU_CORAL_STEP_SCRATCH] = 1, [TPU_CORAL_STEP_PARAMETERS] = 2
  };
  const TpuCoralStep *step = get_step (stick);
  guint64 header;

  if (transfer->length != sizeof header)
    g_error ("A header has %d bytes", transfer->length);
  memcpy (&header, transfer->buffer, sizeof header);
  header = GUINT64_FROM_LE (header);
  stick->payload = (guint32) header;
  if (step && (step->is_read || header != (tags[step->kind] << 32 | step->size)))
    g_error ("Message %u is not the one that is due", stick->step);
  if (step && step[-1].kind == TPU_CORAL_STEP_FENCE && stick->coral.device.n_writing > 0)
    g_error ("Message %u passed a fence", stick->step);
}

static gint
on_write (EmuDevice *device, struct libusb_transfer *transfer)
{
  Stick *stick = (Stick *) device;

  if (stick->active == EMU_FAULT_UNPLUG) {
    power_cycle (stick, 0);
    return EMU_PENDING;
  }
  if (stick->active == EMU_FAULT_WRITE_HANG)
    return EMU_PENDING;
  if (stick->active == EMU_FAULT_WRITE_STALL)
    return LIBUSB_TRANSFER_STALL;
  transfer->actual_length = transfer->length - (stick->active == EMU_FAULT_WRITE_SHORT);
  if (stick->payload == 0) {
    take_header (stick, transfer);
    return LIBUSB_TRANSFER_COMPLETED;
  }

  if (!stick->executable)
    start_executable (stick, transfer);
  if (get_step (stick)->kind == TPU_CORAL_STEP_INPUT && stick->echo_size == 0) {
    stick->echo_size = MIN (transfer->length, EMU_ECHO_SIZE);
    memcpy (stick->echo, transfer->buffer, stick->echo_size);
  }
  if ((stick->payload -= transfer->length) == 0)
    finish_step (stick);
  return LIBUSB_TRANSFER_COMPLETED;
}

/* Returns: FALSE for every second read, so that the host sees each piece before the next */
static gboolean
keep_pace (Stick *stick)
{
  gint64 due = g_get_monotonic_time () + stick->coral.pace;

  stick->has_paced = !stick->has_paced;
  while (stick->has_paced && emu_bus_wait (due))
    ;
  return stick->has_paced;
}

/* With a `piece`, the outputs are one stream; without, each ends in a short packet. */
static gint
read_outputs (Stick *stick, struct libusb_transfer *transfer)
{
  gsize room = stick->coral.piece ? MIN (stick->coral.piece, (guint) transfer->length)
                                  : (gsize) transfer->length;
  const TpuCoralStep *step = get_step (stick);
  gsize size = 0;

  if (!step || !step->is_read || stick->coral.is_held || stick->active >= EMU_FAULT_THERMAL ||
      (stick->active == EMU_FAULT_OUTPUT_SHORT && stick->done > 0))
    return EMU_PENDING;
  if (stick->active == EMU_FAULT_READ_STALL)
    return LIBUSB_TRANSFER_STALL;
  if (stick->active == EMU_FAULT_OUTPUT_SHORT)
    room = 1;
  if (stick->coral.pace && !keep_pace (stick))
    return EMU_PENDING;

  while (size < room && step && step->is_read) {
    gsize at = (step->offset + stick->done) % stick->echo_size;
    gsize length = MIN (room - size, step->size - stick->done);

    length = MIN (length, stick->echo_size - at);
    memcpy (transfer->buffer + size, stick->echo + at, length);
    size += length;
    if ((stick->done += length) == step->size) {
      finish_step (stick);
      step = stick->coral.piece ? get_step (stick) : NULL;
    }
  }
  transfer->actual_length = stick->active == EMU_FAULT_OUTPUT_LONG ? transfer->length : (gint) size;
  return LIBUSB_TRANSFER_COMPLETED;
}

static gint
on_read (EmuDevice *device, struct libusb_transfer *transfer)
{
  Stick *stick = (Stick *) device;

  if (transfer->endpoint == 0x81)
    return read_outputs (stick, transfer);

  if (stick->coral.fault == EMU_FAULT_STAYS_HOT)
    stick->coral.interrupts |= THERMAL_WARNING;
  memset (transfer->buffer, 0, transfer->length);
  if (transfer->endpoint == 0x83 && stick->coral.bad_reads > 0) {
    transfer->actual_length = 1;
    return stick->coral.bad_reads-- % 2 ? LIBUSB_TRANSFER_STALL : LIBUSB_TRANSFER_COMPLETED;
  }
  if (transfer->endpoint == 0x82 && stick->coral.stray_events > 0) {
    stick->coral.stray_events--;
    transfer->buffer[12] = 6;
    transfer->actual_length = 16;
  } else if (transfer->endpoint == 0x82 && stick->events.length &&
             stick->active != EMU_FAULT_EVENT_LOST) {
    transfer->buffer[12] = GPOINTER_TO_UINT (g_queue_pop_head (&stick->events)) +
                           (stick->active == EMU_FAULT_EVENT_WRONG);
    transfer->actual_length = stick->active == EMU_FAULT_EVENT_SHORT ? 8 : 16;
  } else if (transfer->endpoint == 0x83 && stick->coral.interrupts) {
    transfer->buffer[0] = stick->coral.interrupts;
    transfer->actual_length = 4;
    stick->coral.interrupts = 0;
  }
  return transfer->actual_length > 0 ? LIBUSB_TRANSFER_COMPLETED : EMU_PENDING;
}

EmuCoral *
emu_coral_new (guint8 port, guint32 id)
{
  Stick *stick = g_new0 (Stick, 1);

  stick->coral.device = (EmuDevice){ on_control, on_write,     on_read,
                                     on_reset,   .port = port, .speed = LIBUSB_SPEED_SUPER,
                                     .id = id };
  stick->registers = g_hash_table_new (NULL, NULL);
  stick->loaded = g_hash_table_new (NULL, NULL);
  stick->firmware = g_byte_array_new ();
  emu_bus_lock ();
  emu_bus_add (&stick->coral.device);
  emu_bus_unlock ();
  return &stick->coral;
}

void
emu_coral_replug (EmuCoral *coral, guint32 id)
{
  emu_bus_lock ();
  power_cycle ((Stick *) coral, id);
  emu_bus_unlock ();
}

__attribute__ ((constructor)) static void
plug_from_environment (void)
{
  const gchar *models = g_getenv ("EMULATED_CORAL_MODELS");
  g_auto (GStrv) paths = g_strsplit (models ? models : "", G_SEARCHPATH_SEPARATOR_S, 0);

  for (gchar **path = paths; *path; path++)
    emu_coral_teach (*path);
  if (*paths)
    emu_coral_new (1, TPU_CORAL_ID_RUNNING);
}
