/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-usb-stand-in.h"

#define ENDPOINT_OUTPUTS 0x81
#define LAST_ENDPOINT 0x83
#define BUS_NUMBER 2

struct libusb_context {
  GArray *listed;       /* libusb_device */
  GQueue pending, done; /* transfers */
  gboolean is_interrupted;
  guint n_objects; /* devices and handles */
};

struct libusb_device {
  libusb_context *context;
  EmuDevice *emulated;
  guint32 id;
  guint generation, refs;
};

struct libusb_device_handle {
  libusb_device device;
};

static GMutex lock;
static GCond changed;
static GQueue devices;

#define LOCK_BUS() G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock)

void
emu_bus_lock (void)
{
  g_mutex_lock (&lock);
}

void
emu_bus_unlock (void)
{
  g_cond_broadcast (&changed);
  g_mutex_unlock (&lock);
}

gboolean
emu_bus_wait (gint64 deadline)
{
  return g_cond_wait_until (&changed, &lock, deadline);
}

/* The newest first, so that a host which relies on the order of the list is found out. */
void
emu_bus_add (EmuDevice *device)
{
  g_queue_push_head (&devices, device);
}

void
emu_device_become (EmuDevice *device, guint32 id)
{
  device->id = id;
  device->generation++;
  device->claimer = NULL;
}

/* Returns: (nullable): NULL if it has left the bus since it was listed */
static EmuDevice *
reach (const libusb_device *device)
{
  return device->generation == device->emulated->generation ? device->emulated : NULL;
}

static gboolean
take (gboolean *flag)
{
  gboolean was_set = *flag;

  *flag = FALSE;
  return was_set;
}

int
libusb_init (libusb_context **ctx)
{
  LOCK_BUS ();

  *ctx = g_new0 (libusb_context, 1);
  (*ctx)->listed = g_array_new (FALSE, FALSE, sizeof (libusb_device));
  for (GList *link = devices.head; link; link = link->next) {
    EmuDevice *device = link->data;
    libusb_device listed = { *ctx, device, device->id, device->generation, 1 };

    if (device->id)
      g_array_append_val ((*ctx)->listed, listed);
  }
  return 0;
}

void
libusb_exit (libusb_context *ctx)
{
  if (ctx->n_objects > 0)
    g_error ("libusb_exit() with %u devices or handles left", ctx->n_objects);
  g_array_unref (ctx->listed);
  g_free (ctx);
}

const char *
libusb_error_name (int errcode)
{
  g_autofree gchar *name = g_strdup_printf ("emulated error %d", errcode);

  return g_intern_string (name);
}

ssize_t
libusb_get_device_list (libusb_context *ctx, libusb_device ***list)
{
  guint count = ctx->listed->len;

  *list = g_new0 (libusb_device *, count + 1);
  for (guint i = 0; i < count; i++)
    (*list)[i] = g_memdup2 (&g_array_index (ctx->listed, libusb_device, i), sizeof (libusb_device));
  ctx->n_objects += count;
  return count;
}

void
libusb_free_device_list (libusb_device **list, int unref_devices)
{
  for (guint i = 0; unref_devices && list[i]; i++)
    libusb_unref_device (list[i]);
  g_free (list);
}

libusb_device *
libusb_ref_device (libusb_device *dev)
{
  dev->refs++;
  return dev;
}

void
libusb_unref_device (libusb_device *dev)
{
  if (--dev->refs == 0) {
    dev->context->n_objects--;
    g_free (dev);
  }
}

int
libusb_get_device_descriptor (libusb_device *dev, struct libusb_device_descriptor *desc)
{
  *desc = (struct libusb_device_descriptor){ .idVendor = dev->id >> 16, .idProduct = dev->id };
  return 0;
}

uint8_t
libusb_get_bus_number (libusb_device *dev)
{
  return BUS_NUMBER;
}

int
libusb_get_port_numbers (libusb_device *dev, uint8_t *port_numbers, int port_numbers_len)
{
  port_numbers[0] = dev->emulated->port;
  return 1;
}

int
libusb_get_device_speed (libusb_device *dev)
{
  return dev->emulated->speed;
}

int
libusb_open (libusb_device *dev, libusb_device_handle **dev_handle)
{
  LOCK_BUS ();

  if (!reach (dev) || dev->emulated->nodeless == dev->id)
    return LIBUSB_ERROR_NO_DEVICE;
  if (dev->emulated->forbidden == dev->id)
    return LIBUSB_ERROR_ACCESS;
  *dev_handle = g_new (libusb_device_handle, 1);
  (*dev_handle)->device = *dev;
  dev->context->n_objects++;
  return 0;
}

void
libusb_close (libusb_device_handle *dev_handle)
{
  libusb_context *context = dev_handle->device.context;
  EmuDevice *device = dev_handle->device.emulated;

  emu_bus_lock ();
  if (context->pending.length > 0 || context->done.length > 0 || device->claimer == dev_handle)
    g_error ("libusb_close() with transfers in flight, or an interface claimed");
  if (device->closed)
    device->closed (device);
  context->n_objects--;
  emu_bus_unlock ();
  g_free (dev_handle);
}

int
libusb_claim_interface (libusb_device_handle *dev_handle, int interface_number)
{
  LOCK_BUS ();
  EmuDevice *device = reach (&dev_handle->device);

  if (!device || interface_number != 0)
    return device ? LIBUSB_ERROR_NOT_FOUND : LIBUSB_ERROR_NO_DEVICE;
  if (take (&device->fails_claim))
    return LIBUSB_ERROR_NO_DEVICE;
  if (device->is_seized || (device->claimer && device->claimer != dev_handle))
    return LIBUSB_ERROR_BUSY;
  device->claimer = dev_handle;
  return 0;
}

int
libusb_release_interface (libusb_device_handle *dev_handle, int interface_number)
{
  LOCK_BUS ();
  EmuDevice *device = dev_handle->device.emulated;

  if (device->claimer != dev_handle)
    return LIBUSB_ERROR_NOT_FOUND;
  device->claimer = NULL;
  return 0;
}

int
libusb_reset_device (libusb_device_handle *dev_handle)
{
  LOCK_BUS ();
  EmuDevice *device = reach (&dev_handle->device);

  if (device)
    device->reset (device);
  g_cond_broadcast (&changed);
  return reach (&dev_handle->device) ? 0 : LIBUSB_ERROR_NOT_FOUND;
}

int
libusb_control_transfer (libusb_device_handle *dev_handle, uint8_t request_type, uint8_t bRequest,
                         uint16_t wValue, uint16_t wIndex, unsigned char *data, uint16_t wLength,
                         unsigned int timeout)
{
  const struct libusb_control_setup setup = { request_type, bRequest, wValue, wIndex, wLength };
  EmuDevice *device;
  gint result;

  emu_bus_lock ();
  device = reach (&dev_handle->device);
  result = device && !take (&device->fails_control) ? device->control (device, &setup, data)
                                                    : LIBUSB_ERROR_NO_DEVICE;
  emu_bus_unlock ();

  /* The real one waits in the event loop, which runs the callbacks of other transfers. */
  libusb_handle_events_timeout_completed (dev_handle->device.context, &(struct timeval){ 0 }, NULL);
  return result;
}

struct libusb_transfer *
libusb_alloc_transfer (int iso_packets)
{
  return g_new0 (struct libusb_transfer, 1);
}

void
libusb_free_transfer (struct libusb_transfer *transfer)
{
  g_free (transfer);
}

static gboolean
is_write (const struct libusb_transfer *transfer)
{
  return !(transfer->endpoint & LIBUSB_ENDPOINT_IN);
}

static void
settle (struct libusb_transfer *transfer, gint status)
{
  libusb_context *context = transfer->dev_handle->device.context;

  if (status == EMU_PENDING)
    return;
  transfer->status = status;
  g_queue_remove (&context->pending, transfer);
  g_queue_push_tail (&context->done, transfer);
}

int
libusb_submit_transfer (struct libusb_transfer *transfer)
{
  LOCK_BUS ();
  EmuDevice *device = reach (&transfer->dev_handle->device);

  if (!device)
    return LIBUSB_ERROR_NO_DEVICE;
  if (device->claimer != transfer->dev_handle ||
      (transfer->type == LIBUSB_TRANSFER_TYPE_INTERRUPT) != (transfer->endpoint == LAST_ENDPOINT))
    g_error ("A transfer on endpoint 0x%02x has the wrong type, or no claim", transfer->endpoint);
  if (device->fails_submit) {
    device->fails_submit = FALSE;
    return LIBUSB_ERROR_NO_MEM;
  }
  transfer->actual_length = 0;
  g_queue_push_tail (&transfer->dev_handle->device.context->pending, transfer);
  if (is_write (transfer)) {
    settle (transfer, device->write (device, transfer));
    device->n_writing++;
  }
  return 0;
}

int
libusb_cancel_transfer (struct libusb_transfer *transfer)
{
  LOCK_BUS ();

  if (!g_queue_find (&transfer->dev_handle->device.context->pending, transfer))
    return LIBUSB_ERROR_NOT_FOUND;
  settle (transfer, LIBUSB_TRANSFER_CANCELLED);
  return 0;
}

/* Offers the reads on @endpoint in order, until one stays pending. */
static void
pump (libusb_context *context, guint endpoint)
{
  for (GList *link = context->pending.head, *next; link; link = next) {
    struct libusb_transfer *transfer = link->data;
    EmuDevice *device = reach (&transfer->dev_handle->device);
    gint status;

    next = link->next;
    if (device && transfer->endpoint != endpoint)
      continue;
    status = device ? device->read (device, transfer) : LIBUSB_TRANSFER_NO_DEVICE;
    if (status == EMU_PENDING)
      return;
    settle (transfer, status);
  }
}

int
libusb_handle_events_timeout_completed (libusb_context *ctx, struct timeval *tv, int *completed)
{
  gint64 deadline = g_get_monotonic_time () + tv->tv_sec * G_USEC_PER_SEC + tv->tv_usec;
  struct libusb_transfer *transfer;
  GQueue done;

  emu_bus_lock ();
  do {
    pump (ctx, ENDPOINT_OUTPUTS);
    for (guint endpoint = ENDPOINT_OUTPUTS + 1; endpoint <= LAST_ENDPOINT && !ctx->done.length;
         endpoint++)
      pump (ctx, endpoint);
  } while (ctx->done.length == 0 && !ctx->is_interrupted && g_get_monotonic_time () < deadline &&
           emu_bus_wait (deadline));
  ctx->is_interrupted = FALSE;
  done = ctx->done;
  g_queue_init (&ctx->done);
  for (GList *link = done.head; link; link = link->next) {
    transfer = link->data;
    transfer->dev_handle->device.emulated->n_writing -= is_write (transfer);
  }
  emu_bus_unlock ();

  while ((transfer = g_queue_pop_head (&done)))
    transfer->callback (transfer);
  return 0;
}

void
libusb_interrupt_event_handler (libusb_context *ctx)
{
  emu_bus_lock ();
  ctx->is_interrupted = TRUE;
  emu_bus_unlock ();
}
